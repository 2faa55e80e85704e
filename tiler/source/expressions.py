"""Evaluates C++ expressions and types."""

from __future__ import annotations

import re
from abc import abstractmethod

from tree_sitter import Node

from tiler.model.expr import as_expr
from tiler.source.index import Class, Function, child, declarator, parts, text
from tiler.source.names import Names
from tiler.source.state import NOTHING, Frame
from tiler.source.values import (
    Cell,
    Given,
    Number,
    Object,
    Type,
    Value,
    cast,
    literal,
    operate,
    size_of,
)

_NAMES = (
    "identifier",
    "type_identifier",
    "field_identifier",
    "namespace_identifier",
    "primitive_type",
)
_TEMPLATES = ("template_type", "template_function", "template_method")
_WORDS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!="}
_ONE = Number(as_expr(1), 32)


class Expressions(Names):
    @abstractmethod
    def call(self, node: Node) -> Value: ...

    def place(self, node: Node) -> str:
        return "{}:{}".format(*self.index.place(node))

    def number(self, node: Node | None) -> Number:
        return self.state.number(self.evaluate(node))

    def skip(self, node: Node | None) -> None:
        """Code that is not run must not hide an allocation."""
        if node is not None and "(" in text(node) and self.index.allocates(text(node)):
            self.state.skipped[self.place(node)] = None

    def opaque(self, node: Node | None) -> Given:
        """Named after its last word."""
        return self.state.unknown([*"x", *re.findall(r"[A-Za-z_]\w*", text(node))][-1], text(node))

    def evaluate(self, node: Node | None) -> Value:
        if node is None:
            return NOTHING
        self.state.step()
        kind, inner = node.type, parts(node)
        if kind in _NAMES or kind == "sized_type_specifier":
            return self.lookup((), " ".join(text(node).split()))
        if kind in _TEMPLATES or kind == "qualified_identifier":
            return self.qualified(node)
        match kind:
            case "number_literal":
                return literal(text(node)) or self.opaque(node)
            case "true" | "false":
                return Number(as_expr(kind == "true"), 1)
            case "this" if self.frame.this:
                return self.frame.this
            case "type_descriptor":
                meant = self.evaluate(child(node, "type"))
                compound = text(child(node, "declarator")).strip("& ")  # a pointer or an array
                is_dtype = isinstance(meant, Type) and meant.code is not None
                return Type(text(node)) if compound and is_dtype else meant
            case "condition_clause":
                return self.evaluate(child(node, "value"))
            case "lambda_expression":
                return self.closure(node)
            case (
                "parenthesized_expression"
                | "comma_expression"
                | "dependent_type"
                | "dependent_name"
            ):
                return [NOTHING, *map(self.evaluate, inner)][-1]
            case "pointer_expression":
                return self.evaluate(child(node, "argument"))
            case "field_expression" | "subscript_expression":
                owner, name = self.part(node)
                return self.element(owner, name) if kind[0] == "s" else self.field(owner, name)
            case "binary_expression":
                return self.binary(node)
            case "unary_expression":
                return self.unary(
                    text(child(node, "operator")), self.number(child(node, "argument"))
                )
            case "conditional_expression":
                return self.conditional(node)
            case "assignment_expression" | "update_expression":
                return self.assignment(node)
            case "cast_expression":
                return self.cast(self.evaluate(child(node, "value")), child(node, "type"), node)
            case "sizeof_expression":
                return self.size(child(node, "type") or child(node, "value"), node)
            case "call_expression":
                return self.call(node)
            case "compound_literal_expression" if len(parts(child(node, "value"))) == 1:
                return self.cast(
                    self.evaluate(parts(child(node, "value"))[0]), child(node, "type"), node
                )
            case "placeholder_type_specifier":
                return Type("auto")
        self.skip(node)
        return self.opaque(node)

    def closure(self, node: Node) -> Object:
        function = Function("lambda", node, self.frame.space)
        function.parameters = parts(declarator(child(node, "declarator")).parameters)
        captures = text(child(node, "captures"))
        cells = {
            name: cell if "&" in captures else Cell(name, cell.value, cell.type)
            for block in self.frame.blocks
            for name, cell in block.items()
        }
        return Object("lambda", Type("lambda"), closure=(function, cells, self.frame.this))

    def split(self, node: Node | None) -> tuple[list[Node], str, list[Value] | None]:
        """A name's qualifiers, its last word, and that word's template arguments."""
        scope: list[Node] = []
        while node is not None and node.type in ("qualified_identifier", "dependent_name"):
            scope += filter(None, [child(node, "scope")])
            node = child(node, "name") or parts(node)[-1]
        if node is not None and node.type in _TEMPLATES:
            arguments = [self.evaluate(each) for each in parts(child(node, "arguments"))]
            return scope, text(child(node, "name")), arguments
        return scope, text(node), None

    def owner(self, scope: list[Node]) -> Value | None:
        """What qualifies a name, unless that is only a namespace or an enum."""
        found: Value | None = None
        for at, node in enumerate(scope):
            _, name, arguments = self.split(node)
            if found is not None:
                found = self.field(found, name)
                continue
            found = self.lookup([text(each) for each in scope[:at]], name, arguments)
            if isinstance(found, Given) and not self.cell(name):
                found = None
        if isinstance(found, Type) and self.frame.this and found.cls in self.frame.this.scopes:
            return self.frame.this
        return found

    def qualified(self, node: Node) -> Value:
        scope, name, arguments = self.split(node)
        if not scope and text(node).startswith("::"):
            with self.inside(Frame(())):
                return self.lookup((), name, arguments)
        owner = self.owner(scope)
        if owner is None:
            return self.lookup([text(each) for each in scope], name, arguments)
        return self.field(owner, name, self.class_named(scope))

    def class_named(self, scope: list[Node]) -> Class | None:
        named = self.evaluate(scope[-1]) if scope else None
        return named.cls if isinstance(named, Type) else None

    def part(self, node: Node) -> tuple[Value, str]:
        """For `a.b` or `a[i]`: the whole, and the name of the part. An unknown index is `?`."""
        owner = self.evaluate(child(node, "argument"))
        if node.type == "field_expression":
            return owner, self.split(child(node, "field"))[1]
        index = self.number(next(iter(parts(child(node, "indices"))), None)).value
        return owner, "?" if index.names else str(index.at({}))

    def element(self, owner: Value, index: str) -> Value:
        if isinstance(owner, Object) and owner.array:
            cell = self.element_cell(owner, index)
            return cell.value
        if isinstance(owner, Given) and index != "?":
            return Given((*owner.path[:-1], f"{owner.path[-1]}_{index}"), owner.kind)
        return self.state.unknown(
            f"{owner.path[-1] if isinstance(owner, Given) else 'element'}_i", object()
        )

    def element_cell(self, array: Object, index: str) -> Cell:
        name = f"{array.name}_{index.replace('?', 'i')}"
        if index not in array.cells or index == "?":
            plain = array.type.code is not None
            value = self.state.unknown(name, object()) if plain else self.instance(name, array.type)
            array.cells[index] = Cell(name, value, array.type)
        return array.cells[index]

    def variable(self, node: Node | None) -> Cell | None:
        """As `target`, for an expression that may only be read."""
        if node is None or re.search(r"[(]|\+\+|--", text(node)):
            return None
        if node.type == "subscript_expression" and self.part(node)[1] == "?":
            return None
        return self.target(node)

    def target(self, node: Node | None) -> Cell | None:
        """The variable that an expression names, if it is one that is followed."""
        while node is not None and node.type in ("parenthesized_expression", "pointer_expression"):
            node = parts(node)[-1]
        if node is None:
            return None
        if node.type not in ("field_expression", "subscript_expression"):
            return self.cell(self.split(node)[1]) if "identifier" in node.type else None
        owner, name = self.part(node)
        if isinstance(owner, Given) and owner.kind == "input" and node.type == "field_expression":
            cell = Cell(name, self.field(owner, name))
            return self.state.fields.setdefault((*owner.path, name), cell)
        if not isinstance(owner, Object):
            return None
        if owner.array and name == "?":
            for cell in owner.cells.values():
                self.state.assign(
                    cell,
                    self.state.unknown(cell.name, object())
                    if isinstance(cell.value, Number)
                    else cell.value,
                )
        if owner.array:
            return self.element_cell(owner, name)
        return self.member(owner, name) or owner.cells.setdefault(name, Cell(name, NOTHING))

    def assignment(self, node: Node) -> Value:
        op, left = text(child(node, "operator")), child(node, "left") or child(node, "argument")
        value = _ONE if op in ("++", "--") else self.evaluate(child(node, "right"))
        cell = self.target(left)
        if cell is None and left is not None and left.type == "identifier" and self.frame.this:
            # A member of a base that was not found.
            cell = self.frame.this.cells[text(left)] = Cell(text(left), NOTHING)
        if cell is None:
            return value
        before = cell.value
        if op != "=":
            value = self.operate(op[0] if op in ("++", "--") else op[:-1], before, value, node)
        if not (isinstance(before, Object) and before.type.name.startswith("TQue")):
            self.state.assign(cell, self.state.stored(cell.name, value, cell.type))
        return before if op in ("++", "--") and text(node).endswith(op) else cell.value

    def operate(self, op: str, a: Value, b: Value, node: Node) -> Number:
        result = operate(op, self.state.number(a), self.state.number(b))
        if op in ("/", "%"):
            divisor = self.state.number(b).value
            if divisor.names or not divisor.at({}):
                self.state.divisions.append((divisor, self.state.reached, self.place(node)))
        return result

    def binary(self, node: Node) -> Value:
        op, left, right = (
            text(child(node, "operator")),
            self.evaluate(child(node, "left")),
            child(node, "right"),
        )
        op = _WORDS.get(op, op)
        if op not in ("&&", "||"):
            return (
                self.operate(op, left, self.evaluate(right), node)
                if op != "<=>"
                else self.opaque(node)
            )
        first = self.state.number(left).truth
        goes_on = first if op == "&&" else ~first
        if not goes_on.names and not goes_on.at({}):
            return Number(first, 1)
        second = self.state.branch(goes_on, lambda: self.number(right), lambda: _ONE)[0].truth
        return Number(first & second if op == "&&" else first | second, 1)

    def unary(self, op: str, operand: Number) -> Number:
        if _WORDS.get(op, op) == "!":
            return Number(~operand.truth, 1)
        return operand if op == "+" else operate("-", Number(as_expr(-(op == "~")), 32), operand)

    def conditional(self, node: Node) -> Value:
        test = self.number(child(node, "condition")).truth
        yes, no = child(node, "consequence"), child(node, "alternative")
        if not test.names:
            return self.evaluate(yes if test.at({}) else no)
        sides = self.state.branch(test, lambda: self.evaluate(yes), lambda: self.evaluate(no))
        return self.state.merged(test, *sides)

    def cast(self, value: Value, to: Node | Type | None, node: Node) -> Value:
        kind = to if isinstance(to, Type) else self.type(to)
        pointer = isinstance(to, Node) and child(to, "declarator") is not None
        if pointer and isinstance(value, Given) and kind and not kind.dtype:
            return Given(value.path, value.kind, root=True)
        if pointer or kind is None or not kind.dtype or isinstance(value, Object):
            return value
        return cast(self.state.number(value), kind) or self.opaque(node)

    def size(self, operand: Node | None, node: Node) -> Value:
        cell = self.target(operand)
        value = (
            cell.type
            if cell and cell.type and not isinstance(cell.value, Type | Object)
            else self.evaluate(operand)
        )
        if text(operand).rstrip(") ").endswith("*"):
            return Number(as_expr(8), 64, False)
        kind = self.as_type(value) if isinstance(value, Type | Given) else None
        if kind is None or kind.code is None:
            return self.state.unknown("sizeof_" + self.opaque(node).path[0], text(node))
        return size_of(kind)
