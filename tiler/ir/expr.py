"""Arithmetic over shape and tiling parameters, written once and evaluated or printed later."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from typing import Any, TypeAlias

Value: TypeAlias = "Expr | int | float"

LONGEST_SHIFT = 255
PRINTED_NODES = 120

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
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "shown": lambda _, actual: actual,  # printed as the first, which is simpler
    "min": min,
    "max": max,
    "ceil": math.ceil,
    "sqrt": math.sqrt,
    "ceil_div": lambda a, b: -(-a // b),
    "align_up": lambda a, b: -(-a // b) * b,
    "align_down": lambda a, b: a // b * b,
    "low_bit": lambda a: a & -a,
    "where": lambda test, yes, no: yes if test else no,
    "listed": lambda lookup, *numbers: lookup(*numbers),  # see listing.py
    "next_pow2": lambda a: 1 << (max(a, 1) - 1).bit_length(),
    # Both sides of a `where` are evaluated, so these two never fail. Whoever builds them also
    # checks the divisor and the count wherever they are reached.
    "nonzero": lambda a: a or 1,
    "<<": lambda a, b: a << min(max(b, 0), LONGEST_SHIFT),
}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_PRECEDENCE = {
    **{
        "or": 1,
        "and": 2,
        "&": 4,
        "|": 4,
        "^": 4,
        "<<": 4,
        "+": 5,
        "-": 5,
        "*": 6,
        "/": 6,
        "//": 6,
        "%": 6,
    },
    **dict.fromkeys(COMPARISONS, 3),
}
FACTOR = _PRECEDENCE["*"]
_NO_NAMES: frozenset[str] = frozenset()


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
        """A constant's number, the name of a variable or a `let`, or the numbers of `each`."""
        names = frozenset((value,)) if op == "var" else _NO_NAMES
        for arg in args:  # most nodes share a set with an argument, which saves making one
            if not arg.names <= names:
                names = arg.names if names <= arg.names else names | arg.names
        self.names: frozenset[str] = names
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

    def __rtruediv__(self, other: Value) -> Expr:
        return apply("/", other, self)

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

    def text(self, within: int = 0, budget: Iterator[int] | None = None) -> str:
        """As a person would write it, in brackets if it binds less tightly than `within`."""
        budget = budget or iter(range(1, PRINTED_NODES))
        if not self.args or self.op == "let":
            return str(self.value)
        if not next(budget, 0):
            return "..."
        if self.op in ("nonzero", "shown", "listed"):
            return self.args[0].text(within, budget)
        if self.op == "where":
            test, yes, no = (arg.text(1, budget) for arg in self.args)
            level, text = 0, f"{yes} if {test} else {no}"
        elif self.op in _PRECEDENCE:
            level = _PRECEDENCE[self.op]
            left = self.args[0].text(level + (self.op in COMPARISONS), budget)
            sign = "×" if self.op == "*" else self.op
            text = f"{left} {sign} {self.args[1].text(level + 1, budget)}"
        else:
            return f"{self.op}({', '.join(arg.text(0, budget) for arg in self.args)})"
        return f"({text})" if level < within else text

    def at(self, values: Mapping[str, Any]) -> Any:
        """Its exact value. To evaluate it many times, or on arrays, use a `Tape`."""
        known: dict[Expr, Any] = {}
        for node in walk([self]):
            if not node.args:
                known[node] = values[node.value] if node.op == "var" else node.value
            elif node.op == "let":
                known[node] = known[node.args[0]]
            else:
                known[node] = SCALAR_OPS[node.op](*map(known.__getitem__, node.args))
        return known[self]

    def given(self, values: Mapping[str, Value]) -> Expr:
        """The same expression with some variables replaced."""
        if self.names.isdisjoint(values):
            return self
        new: dict[Expr, Expr] = {}
        for node in walk([self]):
            if node.names.isdisjoint(values):
                new[node] = node
            elif node.op == "var":
                new[node] = as_expr(values[node.value])
            elif node.op == "let":
                new[node] = let(node.value, new[node.args[0]])
            else:
                new[node] = apply(node.op, *[new[arg] for arg in node.args])
        return new[self]


def substitute(expr: Expr, nodes: Mapping[Expr, Expr]) -> Expr:
    """The same expression with whole nodes replaced."""
    new = dict(nodes)
    for node in walk([expr]):
        if node not in new:
            args = tuple(new[arg] for arg in node.args)
            is_same = all(a is b for a, b in zip(args, node.args, strict=True))
            new[node] = node if is_same else Expr(node.op, args, node.value)
    return new[expr]


def walk(roots: Iterable[Expr]) -> Iterator[Expr]:
    """Every node once, each after its arguments."""
    seen: set[Expr] = set()
    stack: list[tuple[Expr | None, Iterator[Expr]]] = [(None, iter(roots))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                if node.args:
                    stack.append((node, iter(node.args)))
                    break
                yield node
        else:
            if (finished := stack.pop()[0]) is not None:
                yield finished


def signature(value: Value) -> int:
    """The same for expressions that are built alike."""
    seen: dict[Expr, int] = {}
    for node in walk([as_expr(value)]):
        parts = [seen[arg] for arg in node.args]
        seen[node] = parts[0] if node.op == "let" else hash((node.op, repr(node.value), *parts))
    return seen[node]


def let(name: str, value: Value) -> Expr:
    """The same value, printed by its name."""
    return Expr("let", (as_expr(value),), name)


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
    if args[0].op != "const" and (op not in _NEUTRAL or args[1].op != "const"):
        return Expr(op, args)
    known = [arg.value if arg.op == "const" else None for arg in args]
    if None not in known:
        return as_expr(SCALAR_OPS[op](*known))
    if op == "where" and known[0] is not None:
        return args[1] if known[0] else args[2]
    if op in ("and", "or") and any(_is(each, op == "or") for each in known):
        return as_expr(op == "or")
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


def square_root(value: Value) -> Expr:
    """For the operand of an instruction. It is no whole number, so it cannot be a size."""
    return apply("sqrt", value)


def where(test: Value, yes: Value, no: Value) -> Expr:
    return apply("where", test, yes, no)


def tail(extent: Value, tile: Value) -> Expr:
    """The size of the last tile: from 1 to `tile`."""
    return (as_expr(extent) - 1) % tile + 1
