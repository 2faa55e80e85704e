"""What C++ expressions evaluate to, and C++'s arithmetic on integers that may be symbols."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import TypeAlias
from zlib import crc32

from tiler.model.dtypes import DTYPES, DType, find_dtype
from tiler.model.expr import COMPARISONS, Expr, apply, as_expr, ceil_div, let, where
from tiler.source.index import Class, Function

TRUE, FALSE = as_expr(True), as_expr(False)
_SIZES = 16
"""A type is a number, whose remainder by this is its size."""
_SPELLINGS = {
    **{"int": "int32", "unsigned": "uint32", "unsigned int": "uint32", "signed": "int32"},
    **{"long": "int64", "long long": "int64", "unsigned long": "uint64", "size_t": "uint64"},
    **{"unsigned long long": "uint64", "short": "int16", "unsigned short": "uint16"},
    **{"char": "int8", "signed char": "int8", "unsigned char": "uint8", "uint": "uint32"},
}


@dataclass(frozen=True)
class Number:
    expr: Expr
    bits: int = 64
    """1 for a condition."""
    signed: bool = True

    @property
    def value(self) -> Expr:
        return where(self.expr, 1, 0) if self.bits == 1 else self.expr

    @property
    def truth(self) -> Expr:
        return self.expr if self.bits == 1 else apply("!=", self.expr, 0)


@dataclass(frozen=True, eq=False)
class Type:
    name: str
    code: Expr | None = None
    """For a dtype, or a parameter that stands for one."""
    arguments: tuple[Value, ...] = ()
    cls: Class | None = None

    @property
    def dtype(self) -> DType | None:
        return builtin(self.name) if self.code is not None and not self.code.names else None

    @property
    def identity(self) -> Expr:
        return as_expr(_SIZES * crc32(self.name.encode())) if self.code is None else self.code


@dataclass(eq=False)
class Cell:
    """A variable or a member."""

    name: str
    value: Value
    type: Type | None = None
    written: bool = True
    """If not, it holds what its class gives it, which code that was not run may replace."""


@dataclass(eq=False)
class Object:
    """Of a class of the kernel's, one of the vendor's, or an array."""

    name: str
    type: Type
    cells: dict[str, Cell] = field(default_factory=dict)
    array: bool = False
    scopes: dict[Class, dict[str, Cell]] = field(default_factory=dict)
    """The template arguments of its class and of each base."""
    closure: tuple[Function, dict[str, Cell], Object | None] | None = None
    """For a lambda: its code, the variables that it captures, and `this`."""

    def classes(self, start: Class | None) -> list[Class]:
        """In the order that code in `start` looks for a name."""
        every = list(self.scopes)
        at = every.index(start) if start in every and start and not start.virtual else 0
        return every[at:] + every[:at]

    def copy(self) -> Object:
        cells = {name: replace(cell) for name, cell in self.cells.items()}
        for cell in cells.values():
            inner = cell.value  # a pointer's cell has no type
            if isinstance(inner, Object) and (inner.array or (cell.type and inner.type.cls)):
                cell.value = inner.copy()
        return replace(self, cells=cells)


@dataclass(frozen=True)
class Given:
    """Something from outside, such as the TilingData or a field of it."""

    path: tuple[str, ...]
    kind: str = "input"
    """Or `unknown`, if it is only something that could not be followed."""
    root: bool = False


Value: TypeAlias = "Number | Type | Object | Given"


def builtin(name: str) -> DType | None:
    name = _SPELLINGS.get(name, name)
    exact = name.endswith("_t") or name in ("half", "float", "double", "bool", *_SPELLINGS.values())
    return find_dtype(name) if exact else None


def dtype_code(dtype: DType) -> int:
    return _SIZES * DTYPES.index(dtype) + dtype.size


def builtin_type(name: str) -> Type | None:
    dtype = builtin(name)
    return Type(name, as_expr(dtype_code(dtype))) if dtype else None


def size_of(kind: Type) -> Number:
    assert kind.code is not None
    size = kind.code % _SIZES
    return Number(let(f"sizeof({kind.name})", size) if size.names else size, 64, False)


def literal(text: str) -> Number | None:
    found = re.fullmatch(
        r"(-?)(0[xX][\da-fA-F]+|0[bB][01]+|\d{1,20})([uUlL]*)", text.replace("'", "")
    )
    if not found or re.fullmatch(r"0\d*[89]\d*", found[2]):
        return None
    digits, suffix = found[2], found[3].lower()
    value = int(digits, 8) if re.fullmatch(r"0\d+", digits) else int(digits, 0)
    unsigned = "u" in suffix or (
        digits[0] == "0" and 1 << 31 <= value < 1 << 32 and "l" not in suffix
    )
    bits = 64 if "l" in suffix or value >> (31 + unsigned) else 32
    return Number(as_expr(-value if found[1] else value), bits, not unsigned)


def _shown(display: Expr, actual: Expr) -> Expr:
    return apply("shown", display, actual) if actual.names else actual


def converted(number: Number, bits: int, signed: bool) -> Number:
    if bits == 1:
        return Number(number.truth, 1)
    value, half = number.value, signed << bits - 1
    kept = (number.bits < bits and (signed or not number.signed)) or (
        number.bits,
        number.signed,
    ) == (bits, signed)
    if not (kept or number.bits == 1 or (bits == 64 and value.names)):
        value = _shown(value, (value + half) % (1 << bits) - half)
    return Number(value, bits, signed)


def cast(number: Number, kind: Type | None) -> Number | None:
    """None if the result is no integer."""
    dtype = kind.dtype if kind else None
    if dtype is None:
        return number
    if dtype.name == "bool":
        return converted(number, 1, True)
    return converted(number, 8 * dtype.size, dtype.name[0] != "u") if "int" in dtype.name else None


def _common(a: Number, b: Number) -> tuple[int, bool]:
    kinds = [(n.bits, n.signed) if n.bits >= 32 else (32, True) for n in (a, b)]
    bits = max(bits for bits, _ in kinds)
    return bits, all(signed for width, signed in kinds if width == bits)


def operate(op: str, a: Number, b: Number) -> Number:
    bits, signed = _common(a, a if op in ("<<", ">>") else b)
    x, y = (
        converted(a, bits, signed).value,
        (b if op in ("<<", ">>") else converted(b, bits, signed)).value,
    )
    if bits == 64 and not signed and op in ("/", "%", ">>", *COMPARISONS):
        x, y = (_shown(each, each % (1 << 64)) for each in (x, y))  # sums and products need not
    if op in COMPARISONS:
        return Number(apply(op, x, y), 1)
    if op in ("/", "%"):
        y = apply("nonzero", y)
        result = x // y if op == "/" else x % y
        if signed:  # C++ rounds toward zero
            quotient = where(apply("!=", x < 0, y < 0), ceil_div(x, y), x // y)
            result = _shown(result, quotient if op == "/" else x - quotient * y)
        return Number(result, bits, signed)
    result = x // apply("<<", 1, y) if op == ">>" else apply(op, x, y)
    if not signed and op in ("+", "-", "*", "<<") and (bits == 32 or op == "-" or not result.names):
        result = _shown(result, result % (1 << bits))
    if not result.names and abs(result.at({})) >> 64:
        result = as_expr(result.at({}) % (1 << 64))
    return Number(result, bits, signed)


def chosen(test: Expr, yes: Number, no: Number) -> Number:
    if yes.expr is no.expr:
        return yes
    if yes.bits == no.bits == 1:
        return Number((test & yes.expr) | (~test & no.expr), 1)
    bits, signed = (
        (yes.bits, yes.signed)
        if (yes.bits, yes.signed) == (no.bits, no.signed)
        else _common(yes, no)
    )
    return Number(where(test, *(converted(n, bits, signed).value for n in (yes, no))), bits, signed)
