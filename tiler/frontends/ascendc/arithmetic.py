"""C++'s arithmetic, on integers that may be formulas.

A 64-bit result is kept as its mathematical value, and wrapped only where that shows: in a
comparison, a division or a shift to the right.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from tiler.ir.expr import COMPARISONS, Expr, apply, as_expr, ceil_div, where

TRUE, FALSE = as_expr(True), as_expr(False)
SEES_WRAPPING = ("/", "%", ">>", *COMPARISONS)
"""Sums and products have the same low bits in every type. These operators depend on the type."""


@dataclass(frozen=True)
class Number:
    expr: Expr
    bits: int = 32
    """1 for a condition."""
    signed: bool = True
    loose: bool = False
    """Whether its type is not known, other than that it has at least `bits` bits."""
    enum: bool = False

    @property
    def value(self) -> Expr:
        return where(self.expr, 1, 0) if self.bits == 1 else self.expr

    @property
    def truth(self) -> Expr:
        if self.bits == 1:
            return self.expr
        may_wrap = self.bits == 64 and not self.signed and bool(self.expr.args)
        return apply("!=", as_unsigned(self.expr) if may_wrap else self.expr, 0)


def is_false(test: Expr) -> bool:
    """Whether it is so whatever the values."""
    return not test.names and not test.at({})


@lru_cache(maxsize=4096)
def read_literal(text: str) -> Number | None:
    """None if it is no integer."""
    pattern = r"([-+]?)(0[xX][\da-fA-F]+|0[bB][01]+|\d{1,20})([uUlL]*)"
    found = re.fullmatch(pattern, text.replace("'", ""))
    if not found or re.fullmatch(r"0\d*[89]\d*", found[2]):
        return None
    digits, suffix = found[2], found[3].lower()
    value = int(digits, 8) if re.fullmatch(r"0\d+", digits) else int(digits, 0)
    is_decimal = digits[0] != "0"
    bits = 64 if "l" in suffix or value >> (31 if is_decimal and "u" not in suffix else 32) else 32
    signed = "u" not in suffix and not value >> (bits - 1)
    return Number(_wrap(as_expr(-value if found[1] == "-" else value), bits, signed), bits, signed)


def _print_as(display: Expr, actual: Expr) -> Expr:
    return apply("shown", display, actual) if actual.names else actual


def _wrap(value: Expr, bits: int, signed: bool) -> Expr:
    if bits == 64 and value.names:
        return value
    half = 1 << (bits - 1) if signed or bits == 64 else 0
    if value.op == "const":  # the same as below, and quicker
        return as_expr((value.value + half) % (1 << bits) - half)
    return _print_as(value, (value + half) % (1 << bits) - half)


def as_unsigned(value: Expr) -> Expr:
    """What a `uint64_t` holds."""
    return _print_as(value, value % (1 << 64))


def convert(number: Number, bits: int, signed: bool) -> Number:
    if bits == 1:
        return Number(number.truth, 1)
    widens = number.bits < bits and (signed or not number.signed)
    is_same = (number.bits, number.signed) == (bits, signed)
    if number.bits == 1 or ((widens or is_same) and not number.loose):
        return Number(number.value, bits, signed)
    return Number(_wrap(number.value, bits, signed), bits, signed)


def _find_common_type(a: Number, b: Number) -> tuple[int, bool]:
    promoted = [(n.bits, n.signed) if n.bits >= 32 else (32, True) for n in (a, b)]
    bits = max(bits for bits, _ in promoted)
    return bits, all(signed for width, signed in promoted if width == bits)


def operate(op: str, a: Number, b: Number) -> Number:
    """With a loose operand the result is the mathematical one, which the caller must justify."""
    is_shift = op in ("<<", ">>")
    bits, signed = _find_common_type(a, a if is_shift else b)
    loose = a.loose or (b.loose and not is_shift)
    if loose:
        x, y, signed = a.value, b.value, True
    else:
        x = convert(a, bits, signed).value
        y = b.value if is_shift else convert(b, bits, signed).value
    if bits == 64 and not signed and op in SEES_WRAPPING:
        x, y = as_unsigned(x), as_unsigned(y)
    if op in COMPARISONS:
        return Number(apply(op, x, y), 1)
    if op in ("/", "%"):
        result = _divide(op, x, apply("nonzero", y), signed and not loose)
        if bits == 64 and not signed and not (y.op == "const" and y.value > 1):
            result = _print_as(result, (result + (1 << 63)) % (1 << 64) - (1 << 63))
        return Number(result, bits, signed, loose)
    result = x // apply("<<", 1, y) if op == ">>" else apply(op, x, y)
    if not loose and op in ("+", "-", "*", "<<") and (bits == 64 or not signed):
        result = _wrap(result, bits, signed)
    return Number(result, bits, signed, loose)


def _divide(op: str, x: Expr, y: Expr, signed: bool) -> Expr:
    floored = x // y if op == "/" else x % y
    if not signed:
        return floored
    quotient = where(apply("!=", x < 0, y < 0), ceil_div(x, y), x // y)  # toward zero
    return _print_as(floored, quotient if op == "/" else x - quotient * y)


def choose(test: Expr, yes: Number, no: Number) -> Number:
    """As `test ? yes : no`."""
    if yes.bits == no.bits == 1:
        return yes if yes.expr is no.expr else Number((test & yes.expr) | (~test & no.expr), 1)
    if replace(yes, expr=no.expr) == no:
        return yes if yes.expr is no.expr else replace(yes, expr=where(test, yes.expr, no.expr))
    bits, signed = _find_common_type(yes, no)
    if yes.loose or no.loose:
        return Number(where(test, yes.value, no.value), bits, True, loose=True)
    sides = (convert(each, bits, signed).value for each in (yes, no))
    return Number(where(test, *sides), bits, signed)
