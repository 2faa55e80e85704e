"""Evaluates C++ expressions and types. Any kind that is not listed here is given up on."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import (
    Number,
    is_false,
    read_literal,
)
from tiler.frontends.ascendc.casts import Casts
from tiler.frontends.ascendc.declarations import Class, Function, find_words
from tiler.frontends.ascendc.syntax import (
    Node,
    child,
    first_part,
    name_after,
    parts,
    read_declarator,
    text,
)
from tiler.frontends.ascendc.values import (
    AUTO,
    NULL,
    Braces,
    Cell,
    Closure,
    Input,
    Object,
    Pointer,
    Type,
    Unknown,
    Value,
    View,
)
from tiler.ir.expr import apply, as_expr

_NAMES = ("identifier", "type_identifier", "field_identifier", "namespace_identifier")
_TYPE_WORDS = ("primitive_type", "sized_type_specifier")
_TEMPLATES = ("template_type", "template_function", "template_method")
_TAGGED = ("struct_specifier", "class_specifier", "enum_specifier")
_TEXTS = ("string_literal", "char_literal", "concatenated_string", "raw_string_literal")


class Expressions(Casts):
    @abstractmethod
    def call(self, node: Node) -> Cell: ...

    @abstractmethod
    def offset_view(self, view: View, index: Value, node: Node) -> Value: ...

    def give_up(self, node: Node, why: str) -> Cell:
        """Stands in for running code: all that it names is lost, and it must not allocate."""
        words, this = find_words(node.text), self.frame.this
        if not words.isdisjoint(toolkit.GIVES_VIEW):
            self.build.unchecked_views.add(self.state.find_place(node))
        if "new" in words:
            self.refuse_unseen_object("object")
        for word in sorted(words):
            if cell := self.find_nearby(word):
                self.state.note_fields(cell, node.text)
                if isinstance(cell.value, Type) and cell.value.cls:  # a template's argument
                    words.add(cell.value.cls.name)
                if isinstance(cell.value, View):
                    self.build.unchecked_views.add(self.state.find_place(node))
                self.state.lose(cell, why)
        if this and ("this" in words or any(words & cls.methods.keys() for cls in this.scopes)):
            self.state.lose_value(this, why)
        if self.index.may_allocate(" ".join([node.text, *sorted(words)])):
            self.state.decline(f"code that may allocate could not be followed: {why}", node=node)
        elif self.state.hides_reset or self.index.may_reset(node.text):
            self.state.reset_perhaps(why)
        return self.state.make_unknown_cell(name_after(node), why)

    def locate(self, node: Node) -> Cell:
        """The variable that an expression names, or a temporary that holds its value."""
        self.state.take_steps()
        kind = node.type
        if kind in _NAMES or kind in _TYPE_WORDS:
            return self.look_up((), " ".join(node.text.split()), None, node)
        if kind in _TEMPLATES or kind == "qualified_identifier":
            return self._locate_qualified(node)
        match kind:
            case "field_expression" if text(child(node, "operator")) != ".*":
                scope, name, _ = self.split(child(node, "field"))
                return self.find_field(self.locate_owner(node), name, self.find_class(scope))
            case "call_expression":
                return self.call(node)
            case "subscript_expression" if len(parts(child(node, "indices"))) == 1:
                return self._locate_element(node)
            case "pointer_expression":
                inner = self.locate(node.parts[-1])
                return self.hold(Pointer(inner)) if node.text[0] == "&" else self.follow(inner)
            case "parenthesized_expression" | "comma_expression" | "dependent_type" if node.parts:
                return [self.locate(each) for each in node.parts][-1]
            case "assignment_expression" | "update_expression":
                return self.compute_assignment(node)
            case "conditional_expression" if child(node, "consequence"):
                return self.choose_side(node)
            case "cast_expression":
                return self.cast(self.locate(node.parts[-1]), node.parts[0], node)
            case "compound_literal_expression":
                return self.cast(self.locate(node.parts[-1]), node.parts[0], node)
        value = self._compute(node)
        return self.give_up(node, f"{_describe(node)} is not followed") if value is None else value

    def _compute(self, node: Node) -> Cell | None:
        """The expressions that name no variable. None for one that is not followed."""
        value: Value | None = None
        match node.type:
            case "number_literal":
                why = "it is a floating-point number"
                value = read_literal(node.text) or self.state.make_unknown("number", why)
            case "true" | "false":
                value = Number(as_expr(node.type == "true"), 1)
            case "null" | "nullptr":
                value = NULL
            case kind if kind in _TEXTS:
                value = self.state.make_unknown("text", "it is text")
            case "this" if self.frame.this:
                seen_as = Type("", cls=self.frame.cls)
                value = Pointer(self.state.make_cell("this", self.frame.this, seen_as))
            case "binary_expression":
                value = self.compute_binary(node)
            case "unary_expression":
                value = self.compute_unary(node)
            case "sizeof_expression":
                value = self.compute_sizeof(node)
            case "initializer_list":
                value = self.read_braces(node.parts)
            case "lambda_expression":
                value = self._make_closure(node)
            case "type_descriptor":
                value = self._evaluate_descriptor(node)
            case "placeholder_type_specifier" if node.text == "auto":
                value = AUTO
            case "decltype" | "placeholder_type_specifier":
                value = Type("decltype", reference=True, unfollowed=True)
            case kind if kind in _TAGGED and child(node, "name"):
                value = self.evaluate(child(node, "name"))
        return None if value is None else self.hold(value)

    def read_braces(self, nodes: Sequence[Node]) -> Braces:
        pairs = [each for each in nodes if each.type == "initializer_pair"]
        names = tuple(each.parts[0].text.lstrip(". ") for each in pairs)
        values = (each.parts[-1] if each in pairs else each for each in nodes)
        located = [(cell, cell.value) for cell in map(self.locate, values)]
        for cell, value in located:
            if cell.value is not value and not isinstance(cell.value, Object):
                self.state.lose(cell, "a list both holds it and changes it")
        return Braces(tuple(cell for cell, _ in located), names)

    def _evaluate_descriptor(self, node: Node) -> Value:
        """A type, or a template argument that only looks like one."""
        meant, shape = self.evaluate(child(node, "type")), node.declarator
        if shape.sizes and isinstance(meant, Type) and meant.cls:
            return Type(f"{meant.name}[]", unfollowed=True)
        if shape.sizes or shape.parameters or shape.unusual:
            why = "it is an array type, or a call that looks like a type"
            return self.state.make_unknown(name_after(node), why)
        if not shape.indirect and "const" not in node.qualifiers:
            return meant
        kind = replace(self.as_type(meant), const="const" in node.qualifiers)
        for _ in range(shape.pointers):
            kind = Type(f"{kind.name}*", target=kind)
        return replace(kind, reference=shape.reference)

    def split(self, node: Node | None) -> tuple[list[Node | None], str, list[Value] | None]:
        """A name's qualifiers, its last word, and that word's template arguments.

        A leading `::` is a qualifier of None.
        """
        scope: list[Node | None] = []
        while node is not None and node.type in ("qualified_identifier", "dependent_name"):
            if node.type == "qualified_identifier":
                scope.append(child(node, "scope"))
            node = child(node, "name") or node.parts[-1]
        if node is not None and node.type in _TEMPLATES:
            arguments = [self.evaluate(each) for each in parts(child(node, "arguments"))]
            return scope, text(child(node, "name")), arguments
        return scope, text(node), None

    def find_qualifier(self, scope: Sequence[Node | None]) -> Value | None:
        """What stands before the last `::`, unless that is a namespace or was not found."""
        found: Value | None = None
        for at, node in enumerate(scope):
            if node is None:
                continue
            if node.type == "decltype":
                return self.state.make_unknown("decltype", "decltype is not followed")
            _, name, arguments = self.split(node)
            if found is not None:
                found = self.state.read(self.find_static(self.as_type(found), name, arguments))
                continue
            outer, view = [text(each) for each in scope[:at]], self.view_from(node)
            nearby = not outer and self.find_nearby(name, arguments)
            if nearby or arguments is not None or self.index.namespaces.find(outer, name, view):
                found = self.state.read(nearby or self.look_up(outer, name, arguments, node))
        return found

    def find_class(self, scope: Sequence[Node | None]) -> Class | None:
        qualifier = self.find_qualifier(scope)
        return qualifier.cls if isinstance(qualifier, Type) else None

    def _locate_qualified(self, node: Node) -> Cell:
        scope, name, arguments = self.split(node)
        qualifier, this = self.find_qualifier(scope), self.frame.this
        if qualifier is None:
            cell = self.look_up([text(each) for each in scope], name, arguments, node)
            is_misread = not scope and arguments is not None and cell is self.find_local(name)
            return self.give_up(node, "`<` and `>` look like a template") if is_misread else cell
        if isinstance(qualifier, Number) and name == "value":  # of a trait
            return self.hold(qualifier)
        kind = self.as_type(qualifier)
        if this and kind.cls in this.scopes:
            fields = (each.name for cls in this.list_family(kind.cls) for each in cls.fields)
            if name in fields:
                return self.find_field(self.hold(this), name, kind.cls)
        return self.find_static(kind, name, arguments)

    def locate_owner(self, node: Node) -> Cell:
        """The `a` of `a.b`, or the `*a` of `a->b`."""
        cell = self.locate(node.parts[0])
        return self.follow(cell) if text(child(node, "operator")) == "->" else cell

    def follow(self, cell: Cell) -> Cell:
        """What a pointer points to."""
        value = self.state.read(cell)
        if isinstance(value, Pointer):
            return value.cell
        if isinstance(value, Object) and value.sizes:
            return self.find_element(value, as_expr(0))
        if isinstance(value, Input) and not (cell.type and cell.type.target):
            return cell  # a field of a type that is not known
        why = value.why if isinstance(value, Unknown) else "it is read through a pointer"
        self.state.lose_value(value, why)
        unknown = self.state.make_unknown_cell(cell.name, why)
        if cell.type and cell.type.target and cell.type.target.name == "TPipe":
            unknown.type = cell.type.target
        return unknown

    def _locate_element(self, node: Node) -> Cell:
        cell = self.locate(node.parts[0])
        index, whole = self.evaluate(first_part(child(node, "indices"))), self.state.read(cell)
        if isinstance(whole, View):
            return self.state.make_cell(cell.name, self.offset_view(whole, index, node), cell.type)
        if cell.type and cell.type.name in toolkit.TENSORS and not isinstance(whole, Object):
            if cell.type.name == "LocalTensor":
                self.build.unchecked_views.add(self.state.find_place(node))
            return self.state.make_cell(cell.name, whole, cell.type)
        position = self.state.as_number(index).value
        if isinstance(whole, Input) and not (cell.type and cell.type.target):
            whole = self.open_object(cell) or whole
            if isinstance(whole, Object) and whole.type.cls is None:
                whole.sizes = (None,)  # a field of a type that is not known
        if isinstance(whole, Object) and whole.sizes:
            return self.find_element(whole, position)
        if isinstance(whole, Pointer) and is_false(apply("!=", position, 0)):
            return whole.cell
        if isinstance(whole, Pointer) and (array := whole.cell.array):
            for key, element in array.cells.items():
                if element is whole.cell and key.isdigit():
                    return self.find_element(array, position + int(key))
        why = "it is indexed in a way that is not followed"
        self.state.lose_value(whole, why)
        return self.state.make_unknown_cell(f"{cell.name}_i", why)

    def _make_closure(self, node: Node) -> Closure | None:
        """None if it captures in a way that is not followed."""
        captures = [each.strip() for each in text(child(node, "captures"))[1:-1].split(",")]
        is_plain = all(re.fullmatch(r"[=&]?|&?\s*\w+", each) for each in captures)
        if not is_plain or child(node, "template_parameters"):
            return None
        shared = {each.lstrip("& ") for each in captures if each.startswith("&")}
        function = Function("lambda", node, self.frame.space)
        function.parameters = parts(read_declarator(child(node, "declarator")).parameters)
        visible = {name: cell for block in self.frame.blocks for name, cell in block.items()}
        captured = {}
        for name in sorted(find_words(node.text) & visible.keys()):
            cell = visible[name]
            by_reference = name in shared or ("&" in captures and name not in captures)
            if not by_reference and not cell.constant and not isinstance(cell.value, Type):
                copy = self.state.read(cell)
                if isinstance(copy, Object):
                    copy = self.copy_object(name, copy, AUTO)
                cell = self.state.make_cell(name, copy, cell.type)
                if re.search(r"\)\s*mutable\b", node.text):  # each copy of it has its own
                    self.state.lose(cell, "a mutable lambda holds it")
            captured[name] = cell
        return Closure(function, captured, self.frame.this, self.frame.cls)


def _describe(node: Node) -> str:
    words = node.type.replace("_", " ").lower()
    return "code that could not be parsed" if words == "error" else f"a {words}"
