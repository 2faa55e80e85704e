"""Evaluates C++ expressions and types. Any kind that is not listed here is given up on."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import (
    SEES_WRAPPING,
    Number,
    is_false,
    operate,
    read_literal,
)
from tiler.frontends.ascendc.declarations import Class, Function, find_words
from tiler.frontends.ascendc.events import Assumption
from tiler.frontends.ascendc.objects import MAY_WRAP, Objects
from tiler.frontends.ascendc.syntax import (
    ON_CHIP,
    Node,
    child,
    first_part,
    parts,
    read_declarator,
    text,
)
from tiler.frontends.ascendc.values import (
    AUTO,
    NULL,
    UNSET,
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
    find_type_of,
    measure_dtype,
)
from tiler.ir.expr import apply, as_expr

BY_HAND = "it places tensors by hand or with LocalMemAllocator"
DESCRIBE = "describe its buffers in a kernel file"
_NAMES = ("identifier", "type_identifier", "field_identifier", "namespace_identifier")
_TYPE_WORDS = ("primitive_type", "sized_type_specifier")
_TEMPLATES = ("template_type", "template_function", "template_method")
_TAGGED = ("struct_specifier", "class_specifier", "enum_specifier")
_TEXTS = ("string_literal", "char_literal", "concatenated_string", "raw_string_literal")
_WORDS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "compl": "~"}
_OPERATORS = ("+", "-", "*", "&", "|", "^", "<<", *SEES_WRAPPING)
_ONE = Number(as_expr(1))


class Expressions(Objects):
    @abstractmethod
    def call(self, node: Node) -> Cell: ...

    @abstractmethod
    def offset_view(self, view: View, index: Value, node: Node) -> Value: ...

    def evaluate(self, node: Node | None) -> Value:
        return UNSET if node is None else self.state.read(self.locate(node))

    def number(self, node: Node | None) -> Number:
        return self.state.as_number(self.evaluate(node))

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
                if isinstance(cell.value, View):
                    self.build.unchecked_views.add(self.state.find_place(node))
                self.state.lose(cell, why)
        if this and ("this" in words or any(words & cls.methods.keys() for cls in this.scopes)):
            self.state.lose_value(this, why)
        if self.index.may_allocate(node.text):
            self.state.decline(f"code that may allocate could not be followed: {why}", node=node)
        elif self.state.hides_reset or self.index.may_reset(node.text):
            self.state.reset_perhaps(why)
        return self.state.make_unknown_cell(_name_after(node), why)

    @abstractmethod
    def destroy(self, value: Value) -> None: ...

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
                return self._assign(node)
            case "conditional_expression" if child(node, "consequence"):
                return self._choose(node)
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
                value = self._compute_binary(node)
            case "unary_expression":
                value = self._compute_unary(node)
            case "sizeof_expression":
                value = self._measure(node)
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
            case kind if kind in _TAGGED and child(node, "body") is None:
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
            return self.state.make_unknown(_name_after(node), why)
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

    def _assign(self, node: Node) -> Cell:
        op = text(child(node, "operator"))
        steps = op in ("++", "--")
        if text(child(node.parts[0], "field")) == toolkit.ADDRESS_FIELD:
            self.state.decline(f"not analysed: {BY_HAND}", DESCRIBE, node)
        given = self.hold(_ONE) if steps else self.locate(node.roles["right"])
        value = self.state.read(given)
        cell = self.locate(node.parts[0])
        if op == "=":
            self.assign(cell, value)
            return cell
        self._lose_if_overloaded(op, cell, given)
        before = self.state.read(cell)
        self.assign(cell, self.operate(op[0] if steps else op[:-1], before, value))
        return self.hold(before) if steps and node.text.endswith(op) else cell

    def _lose_if_overloaded(self, op: str, *operands: Cell) -> None:
        """An operator of the kernel's own may change either operand."""
        if any(isinstance(cell.value, Object) and cell.value.type.cls for cell in operands):
            for cell in operands:
                self.state.lose(cell, f"the operator {op} of a class is not followed")

    def operate(self, op: str, left: Value, right: Value) -> Value:
        if op in ("==", "!=") and NULL in (left, right):
            is_set = self.test(right if left is NULL else left)
            return Number(is_set if op == "!=" else ~is_set, 1)
        if op in ("==", "!=") and isinstance(left, Unknown) and left is right:
            return Number(as_expr(op == "=="), 1)
        a, b = self.state.as_number(left), self.state.as_number(right)
        overloads = self.index.functions.get(f"operator{op}", ()) if a.enum or b.enum else ()
        if op not in _OPERATORS or any(each.owner is None for each in overloads):
            return self.state.make_unknown("value", f"the operator {op} is not followed")
        result = operate(op, a, b)
        if not result.expr.names and _may_wrap(op, a, b):
            return self.state.make_unknown("value", MAY_WRAP)
        if (a.loose or b.loose) and result.expr.names:
            for operand in (a, b):
                if op in SEES_WRAPPING or (operand.loose and operand.bits < result.bits):
                    self.assume_unwrapped(operand, result.expr)
        if op in ("/", "%") and (b.value.names or not b.value.at({})):
            nonzero, state = apply("!=", b.value, 0), self.state
            message, fix = "a size divides by zero here", "keep its divisor from being 0"
            state.events.append(
                Assumption(result.expr, nonzero, message, fix, state.reached, state.find_place())
            )
        return result

    def _compute_binary(self, node: Node) -> Value:
        spelled = text(child(node, "operator"))
        op, right = _WORDS.get(spelled, spelled), node.roles["right"]
        left = self.state.read(one := self.locate(node.roles["left"]))
        if op not in ("&&", "||"):
            self._lose_if_overloaded(op, one, other := self.locate(right))
            return self.operate(op, left, self.state.read(other))
        first = self.test(left)
        goes_on = first if op == "&&" else ~first
        if is_false(goes_on):
            return Number(first, 1)
        results: list[Value] = []
        self.state.run_if(goes_on, lambda: results.append(self.evaluate(right)))
        second = self.test(results[0])
        return Number(first & second if op == "&&" else first | second, 1)

    def _compute_unary(self, node: Node) -> Value:
        spelled = text(child(node, "operator"))
        op, operand = _WORDS.get(spelled, spelled), self.evaluate(child(node, "argument"))
        if op == "!":
            return Number(~self.test(operand), 1)
        start = Number(as_expr(-1 if op == "~" else 0))
        return self.operate("+" if op == "+" else "-", start, operand)

    def _choose(self, node: Node) -> Cell:
        test = self.test(self.evaluate(child(node, "condition")))
        yes, no = node.parts[1:]
        if not test.names:
            chosen, other = (no, yes) if is_false(test) else (yes, no)
            return self._promote(self.locate(chosen), other)
        sides = self.state.branch(test, lambda: self._freeze(yes), lambda: self._freeze(no))
        return self.state.make_choice(test, *sides)

    def _freeze(self, node: Node) -> Cell:
        """As `locate`, in a branch whose changes are about to be undone and merged."""
        cell = self.locate(node)
        return self.hold(self.state.read(cell)) if node.type == "update_expression" else cell

    def _promote(self, chosen: Cell, other: Node) -> Cell:
        """The side of a `?:` that is not taken still has a say in the result's type."""
        value = self.state.read(chosen)
        if not isinstance(value, Number) or value.loose or value.bits == 1:
            return chosen
        kept = len(self.state.events)
        with self.state.try_out(as_expr(False)):
            unused = (
                self.evaluate(other) if "(" not in other.text or len(self.frames) < 8 else value
            )
        del self.state.events[kept:]
        if not isinstance(unused, Number | Input) or unused == value:
            return chosen
        unused = self.state.as_number(unused)
        if (unused.bits, unused.signed, unused.loose) == (value.bits, value.signed, False):
            return chosen
        return self.hold(operate("+", value, replace(unused, expr=as_expr(0), bits=unused.bits)))

    def cast(self, cell: Cell, to: Node | Type, node: Node) -> Cell:
        meant = to if isinstance(to, Type) else self.evaluate(child(to, "type") or to)
        if not isinstance(meant, Type | Input | Unknown):
            return self.give_up(node, "brackets round a value look like a cast")
        kind = to if isinstance(to, Type) else self.as_type(self.evaluate(to))
        value, name = self.state.read(cell), _name_after(node)
        if isinstance(to, Node) and ON_CHIP in to.qualifiers and self._is_formula(value):
            self.state.decline(f"not analysed: {BY_HAND}", DESCRIBE, node)
        if kind.reference:
            return self.bind_reference(name, cell, kind, const=kind.const)
        if kind.name == "void":
            return self.hold(UNSET)
        return self._make_temporary(name, value, kind)

    def _make_temporary(self, name: str, value: Value, kind: Type) -> Cell:
        made = self.convert(name, value, kind)
        self.destroy(made)
        return self.state.make_cell(name, made, kind)

    def _is_formula(self, value: Value) -> bool:
        """Whether it is a number that does not come from a tensor's own address."""
        if not isinstance(value, Number) or value is NULL:
            return False
        return all(self.state.symbols[name].kind != "unknown" for name in value.expr.names)

    def bind_reference(self, name: str, cell: Cell, kind: Type, const: bool) -> Cell:
        """The cell that a reference of that type stands for."""
        value, plain = self.state.read(cell), replace(kind, reference=False)
        if kind.unfollowed:
            self.state.lose(cell, "it is bound to a type that is not followed")
            return self.state.make_unknown_cell(name, "its type is not followed")
        if isinstance(value, Object) and kind.cls in value.scopes:
            return Cell(cell.name, value, plain, cell.born, cell.constant, array=cell.array)
        if isinstance(value, Input) and self.may_convert(value, kind):
            return self._make_temporary(name, value, plain)
        if isinstance(value, Input) and kind.cls and not (cell.type and cell.type.cls):
            cell.type = plain  # the struct of a TilingData is learnt from its first use
            return cell
        is_temporary = cell.type is None and not cell.lost and not isinstance(value, Object)
        if isinstance(value, Braces) or (kind.cls and isinstance(value, Number | Pointer | Object)):
            return self._make_temporary(name, value, plain)
        held = find_type_of(value) if isinstance(value, Number) else cell.type
        if kind.dtype and (held is None or held.dtype is not kind.dtype):
            if not const and not is_temporary and held and held.dtype:
                self.state.lose(cell, "it is bound to a reference of another type")
            if const or is_temporary:
                copy = self.state.make_cell(name, self.store(name, value, plain), plain)
                if not is_temporary and not (held and held.dtype):
                    cell.doubles += (copy,)
                return copy
        return cell

    def _measure(self, node: Node) -> Value:
        """`sizeof` of a dtype, of a pointer, or of a plain variable of either."""
        operand = child(node, "type") or child(node, "value")
        while operand is not None and operand.type == "parenthesized_expression":
            operand = first_part(operand)
        kind = None
        if (
            operand is not None
            and "..." not in node.text
            and not re.search(r"[+=(]|-(?!>)", operand.text)
        ):
            is_array_type = operand.type == "type_descriptor" and operand.declarator.sizes
            kind = None if is_array_type else self._find_measured_type(self.locate(operand))
        if kind is not None and kind.target:
            return Number(as_expr(8), 64, signed=False)
        if kind is None or kind.code is None:
            why = "only the size of a dtype or a pointer is worked out"
            return self.state.make_unknown(f"sizeof_{_name_after(node)}", why)
        return Number(measure_dtype(kind), 64, signed=False)

    def _find_measured_type(self, cell: Cell) -> Type | None:
        value = cell.value
        if cell.type is not None:
            return None if isinstance(value, Object) else cell.type
        if isinstance(value, Type | Input) or (isinstance(value, Unknown) and not cell.lost):
            return self.as_type(value)
        return None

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


def _may_wrap(op: str, a: Number, b: Number) -> bool:
    """Whether a result of two constants would differ if a type that is not known were unsigned."""
    if not (a.loose or b.loose) or op not in SEES_WRAPPING or op in ("==", "!="):
        return False
    return any(each.value.at({}) < 0 for each in (a, b))


def _name_after(node: Node) -> str:
    """A name for its value: its last word."""
    return str(["value", *re.findall(r"[A-Za-z_]\w*", node.text)][-1])


def _describe(node: Node) -> str:
    words = node.type.replace("_", " ").lower()
    return "code that could not be parsed" if words == "error" else f"a {words}"
