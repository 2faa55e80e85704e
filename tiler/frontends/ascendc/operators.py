"""Evaluates C++'s operators, with `=` and `?:` among them."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import (
    SEES_WRAPPING,
    Number,
    is_false,
    operate,
)
from tiler.frontends.ascendc.conversions import MAY_WRAP, Conversions
from tiler.frontends.ascendc.events import Assumption
from tiler.frontends.ascendc.state import BY_HAND, DESCRIBE
from tiler.frontends.ascendc.syntax import (
    Node,
    child,
    text,
)
from tiler.frontends.ascendc.values import (
    NULL,
    UNSET,
    Cell,
    Input,
    Object,
    Unknown,
    Value,
)
from tiler.ir.expr import apply, as_expr

_WORDS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "compl": "~"}
_OPERATORS = ("+", "-", "*", "&", "|", "^", "<<", *SEES_WRAPPING)
_ONE = Number(as_expr(1))


class Operators(Conversions):
    @abstractmethod
    def locate(self, node: Node) -> Cell: ...

    def evaluate(self, node: Node | None) -> Value:
        return UNSET if node is None else self.state.read(self.locate(node))

    def number(self, node: Node | None) -> Number:
        return self.state.as_number(self.evaluate(node))

    def compute_assignment(self, node: Node) -> Cell:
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
        is_flag_test = op in ("==", "!=") and a.expr.op == "var" and b.expr.op == "const"
        is_flag_test = is_flag_test and 0 <= b.expr.value < 1 << 31
        if (a.loose or b.loose) and result.expr.names and not is_flag_test:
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

    def compute_binary(self, node: Node) -> Value:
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

    def compute_unary(self, node: Node) -> Value:
        spelled = text(child(node, "operator"))
        op, operand = _WORDS.get(spelled, spelled), self.evaluate(child(node, "argument"))
        if op == "!":
            return Number(~self.test(operand), 1)
        start = Number(as_expr(-1 if op == "~" else 0))
        return self.operate("+" if op == "+" else "-", start, operand)

    def choose_side(self, node: Node) -> Cell:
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


def _may_wrap(op: str, a: Number, b: Number) -> bool:
    """Whether a result of two constants would differ if a type that is not known were unsigned."""
    if not (a.loose or b.loose) or op not in SEES_WRAPPING or op in ("==", "!="):
        return False
    return any(each.value.at({}) < 0 for each in (a, b))
