"""Arithmetic over shape and tiling parameters, written once and evaluated or printed later."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any, TypeAlias

Value: TypeAlias = "Expr | int | float"

SCALAR_OPS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "and": operator.and_,
    "or": operator.or_,
    "min": min,
    "max": max,
    "ceil": math.ceil,
    "ceil_div": lambda a, b: -(-a // b),
    "align_up": lambda a, b: -(-a // b) * b,
    "align_down": lambda a, b: a // b * b,
    "low_bit": lambda a: a & -a,
    "where": lambda test, yes, no: yes if test else no,
}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_PRECEDENCE = {
    **{"or": 1, "and": 2, "+": 4, "-": 4, "*": 5, "/": 5, "//": 5, "%": 5},
    **dict.fromkeys(_COMPARISONS, 3),
}


class Expr:
    """A node of an expression.

    Arithmetic and `<` work as on ints. Conditions combine with `&`, `|` and `~`, and equality is
    `.eq()`, which leaves `==` to mean identity. Conditions are not numbers: use `where`.
    """

    __slots__ = ("args", "names", "op", "value")

    def __init__(self, op: str, args: tuple[Expr, ...] = (), value: Any = None) -> None:
        self.op = op
        self.args = args
        self.value = value
        """A constant's number, a variable's name, or the numbers of `each`."""
        self.names: frozenset[str] = (
            frozenset((value,)) if op == "var" else frozenset().union(*(a.names for a in args))
        )
        """The variables that it depends on."""

    def __add__(self, other: Value) -> Expr:
        return apply("+", self, other)

    def __radd__(self, other: Value) -> Expr:
        return apply("+", other, self)

    def __sub__(self, other: Value) -> Expr:
        return apply("-", self, other)

    def __rsub__(self, other: Value) -> Expr:
        return apply("-", other, self)

    def __mul__(self, other: Value) -> Expr:
        return apply("*", self, other)

    def __rmul__(self, other: Value) -> Expr:
        return apply("*", other, self)

    def __truediv__(self, other: Value) -> Expr:
        return apply("/", self, other)

    def __floordiv__(self, other: Value) -> Expr:
        return apply("//", self, other)

    def __rfloordiv__(self, other: Value) -> Expr:
        return apply("//", other, self)

    def __mod__(self, other: Value) -> Expr:
        return apply("%", self, other)

    def __lt__(self, other: Value) -> Expr:
        return apply("<", self, other)

    def __le__(self, other: Value) -> Expr:
        return apply("<=", self, other)

    def __gt__(self, other: Value) -> Expr:
        return apply(">", self, other)

    def __ge__(self, other: Value) -> Expr:
        return apply(">=", self, other)

    def __and__(self, other: Value) -> Expr:
        return apply("and", self, other)

    def __or__(self, other: Value) -> Expr:
        return apply("or", self, other)

    def __invert__(self) -> Expr:
        return self.eq(False)

    def eq(self, other: Value) -> Expr:
        return apply("==", self, other)

    def __bool__(self) -> bool:
        raise TypeError(f"'{self}' has no value yet: use where(), minimum(), & or |")

    def __str__(self) -> str:
        return self.text()

    __repr__ = __str__

    def text(self, within: int = 0) -> str:
        """As a person would write it, in brackets if it binds less tightly than `within`."""
        if not self.args:
            return str(self.value)
        if self.op == "where":
            test, yes, no = (arg.text(1) for arg in self.args)
            level, text = 0, f"{yes} if {test} else {no}"
        elif self.op in _PRECEDENCE:
            level = _PRECEDENCE[self.op]
            left, right = self.args
            sign = "×" if self.op == "*" else self.op
            text = f"{left.text(level + (self.op in _COMPARISONS))} {sign} {right.text(level + 1)}"
        else:
            return f"{self.op}({', '.join(map(str, self.args))})"
        return f"({text})" if level < within else text

    def at(self, values: Mapping[str, Any]) -> Any:
        """Its exact value. To evaluate it many times, or on arrays, use a `Tape`."""
        if self.op == "var":
            return values[self.value]
        if self.op == "const":
            return self.value
        return SCALAR_OPS[self.op](*(arg.at(values) for arg in self.args))

    def given(self, values: Mapping[str, Value]) -> Expr:
        """The same expression with some variables replaced."""
        if self.names.isdisjoint(values):
            return self
        if self.op == "var":
            return as_expr(values[self.value])
        return apply(self.op, *(arg.given(values) for arg in self.args))


def var(name: str) -> Expr:
    return Expr("var", value=name)


def each(numbers: Iterable[int]) -> Expr:
    """Every one of `numbers` in turn. Only a parameter's choices may use it."""
    return Expr("each", value=tuple(numbers))


def as_expr(value: Value) -> Expr:
    return value if isinstance(value, Expr) else Expr("const", value=value)


def apply(op: str, *values: Value) -> Expr:
    """The node for `op`, with constants folded so that formulas print without `× 1`."""
    args = tuple(map(as_expr, values))
    known = [arg.value if arg.op == "const" else None for arg in args]
    if None not in known:
        return as_expr(SCALAR_OPS[op](*known))
    if op == "where" and known[0] is not None:
        return args[1] if known[0] else args[2]
    if op in _NEUTRAL:
        if _is(known[1], _NEUTRAL[op]):
            return args[0]
        if op in ("+", "*", "and", "or") and _is(known[0], _NEUTRAL[op]):
            return args[1]
    return Expr(op, args)


_NEUTRAL = {"+": 0, "-": 0, "*": 1, "//": 1, "ceil_div": 1, "align_up": 1, "and": True, "or": False}


def _is(known: object, neutral: int) -> bool:
    return type(known) is type(neutral) and known == neutral  # × 1.0 makes a float: it stays


def minimum(*values: Value) -> Expr:
    return reduce(lambda a, b: apply("min", a, b), map(as_expr, values))


def maximum(*values: Value) -> Expr:
    return reduce(lambda a, b: apply("max", a, b), map(as_expr, values))


def product(values: Iterable[Value]) -> Expr:
    return reduce(Expr.__mul__, values, as_expr(1))


def total(values: Iterable[Value]) -> Expr:
    return reduce(Expr.__add__, values, as_expr(0))


def ceil_div(value: Value, divisor: Value) -> Expr:
    return apply("ceil_div", value, divisor)


def align_up(value: Value, unit: Value) -> Expr:
    return apply("align_up", value, unit)


def align_down(value: Value, unit: Value) -> Expr:
    return apply("align_down", value, unit)


def where(test: Value, yes: Value, no: Value) -> Expr:
    return apply("where", test, yes, no)


def tail(extent: Value, tile: Value) -> Expr:
    """The size of the last tile: from 1 to `tile`."""
    return (as_expr(extent) - 1) % tile + 1
