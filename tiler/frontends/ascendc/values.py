"""What C++ expressions evaluate to, and the variables that hold those values."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeAlias

from tiler.frontends.ascendc.arithmetic import Number
from tiler.frontends.ascendc.declarations import Class, Enum, Function
from tiler.frontends.ascendc.syntax import Node
from tiler.ir.dtypes import DTYPES, DType, find_dtype
from tiler.ir.expr import Expr, as_expr, let, signature

_SIZES = 16
"""A dtype is coded as a number, whose remainder by this is its size."""
_SIGNS = ("signed", "unsigned")
_WIDTHS = {"char": 8, "short": 16, "long": 64, "int": 32}


@dataclass(eq=False)
class Unknown:
    """A value that was not followed. It is never taken to equal another."""

    label: str
    """What the source calls it."""
    why: str
    node: Node | None = None
    variable: str = ""
    """Its name in formulas, once it is in one."""


UNSET = Unknown("value", "it is never given a value")
"""Held by a variable that is not initialised. No sound kernel reads one."""


@dataclass(frozen=True)
class Input:
    """Something from outside, such as the TilingData or a field of it: a number, or a struct."""

    path: tuple[str, ...]
    root: bool = False
    """Whether its fields go by their bare names."""


@dataclass(frozen=True, eq=False)
class Type:
    name: str
    code: Expr | None = None
    """For a dtype, or a template parameter that may stand for one."""
    arguments: tuple[Value, ...] = ()
    cls: Class | None = None
    enum: Enum | None = None
    target: Type | None = None
    """What it points to."""
    reference: bool = False
    const: bool = False
    outer: dict[str, Cell] = field(default_factory=dict)
    """For an inner class, the template arguments of the class around it."""
    unfollowed: bool = False
    """Whether it is the kernel's own, or the standard library's, and its code is not followed."""

    @property
    def dtype(self) -> DType | None:
        if self.code is None or self.code.op != "const":
            return None
        return DTYPES[int(self.code.value) // _SIZES]


AUTO = Type("auto")
LOOSE = Type("an integer")
"""The type of a loose number."""


@dataclass(frozen=True)
class View:
    """A LocalTensor: the part of a buffer's slot from some byte on."""

    buffer: str
    room: Expr
    """The bytes of the whole slot."""
    start: Expr
    element: Type


@dataclass(eq=False)
class Cell:
    """A variable, a member, an element or a temporary."""

    name: str
    value: Value
    type: Type | None = None
    born: int = 0
    """When it was made. A branch need not track a cell that is made inside it."""
    constant: bool = False
    lost: Unknown | None = None
    """Set for good once code that is not followed can reach it."""
    array: Object | None = None
    """The array that it is an element of."""
    is_result: bool = False
    """Whether it is what a call gave by value. A variable takes that over, and makes no copy."""
    doubles: tuple[Cell, ...] = ()
    """The const references that are this cell if it has their type, and else copies of it."""


@dataclass(eq=False)
class Choice(Cell):
    """What `test ? yes : no` names."""

    test: Expr = field(default_factory=lambda: as_expr(True))
    sides: tuple[Cell, ...] = ()


@dataclass(eq=False)
class AnyElement(Cell):
    """An element of `array`, at an index that is not a constant."""


@dataclass(frozen=True)
class Pointer:
    cell: Cell
    may_be_null: bool = False


@dataclass(frozen=True)
class Braces:
    """A list in braces, whose type is yet to be learnt."""

    cells: tuple[Cell, ...]
    names: tuple[str, ...] = ()
    """The fields that it names, as in `{.n = 1}`."""


@dataclass(frozen=True, eq=False)
class Closure:
    function: Function
    captured: dict[str, Cell]
    this: Object | None
    cls: Class | None


@dataclass(eq=False)
class Object:
    """An array, or an object of a class. Its cells are made when they are first needed."""

    name: str
    type: Type
    """For an array, that of an element."""
    born: int = 0
    cells: dict[str, Cell] = field(default_factory=dict)
    sizes: tuple[int | None, ...] = ()
    """For an array: its sizes, where they are constants."""
    scopes: dict[Class, dict[str, Cell]] = field(default_factory=dict)
    """The template arguments of its class and of each base."""
    bases: dict[Class, list[tuple[Class, bool]]] = field(default_factory=dict)
    """The direct bases of each of those, and whether each depends on a template parameter."""
    references: frozenset[str] = frozenset()
    """The keys of its members that are references. Their cells are shared with other variables."""
    incomplete: bool = False
    """Whether it has a base that was not found."""
    origin: Input | Unknown = UNSET
    """Where a field that no code has set gets its value."""
    constant: bool = False
    lost: Unknown | None = None
    twins: tuple[Object, ...] = ()
    """For a queue that was picked at run time: those that it may be."""

    def list_family(self, start: Class | None, dependent: bool = True) -> list[Class]:
        """`start` and its bases, in the order that a name is looked for."""
        found = [start] if start else []
        for cls in found:  # the list grows meanwhile
            for base, depends in self.bases.get(cls, ()):
                if base not in found and (dependent or not depends):
                    found.append(base)
        return found


Value: TypeAlias = "Number | Type | Object | Input | Unknown | Pointer | View | Braces | Closure"

NULL = Number(as_expr(0), 64)


@lru_cache(maxsize=4096)
def find_builtin(name: str) -> DType | None:
    """The dtype that C++ spells so."""
    words = name.split()
    if words and all(word in _WIDTHS or word in _SIGNS for word in words):
        bits = next((bits for word, bits in _WIDTHS.items() if word in words), 32)
        return find_dtype(f"uint{bits}" if "unsigned" in words else f"int{bits}")
    name = {"size_t": "uint64_t", "uint": "uint32_t", "uintptr_t": "uint64_t"}.get(name, name)
    is_spelling = name.endswith("_t") or name in ("half", "float", "double", "bool")
    return find_dtype(name) if is_spelling and name.islower() else None


def encode_dtype(dtype: DType) -> int:
    return _SIZES * DTYPES.index(dtype) + dtype.size


@lru_cache(maxsize=4096)
def make_builtin(name: str) -> Type | None:
    dtype = find_builtin(name)
    return Type(name, as_expr(encode_dtype(dtype))) if dtype else None


def measure_dtype(kind: Type) -> Expr:
    """Its `sizeof`."""
    assert kind.code is not None
    size = kind.code % _SIZES
    return let(f"sizeof({kind.name})", size) if size.names else size


def differs(before: Value, after: Value) -> bool:
    """Whether they may be different values."""
    if isinstance(before, Number) and isinstance(after, Number):
        return before.expr is not after.expr and signature(before.expr) != signature(after.expr)
    return before is not after and before != after


def find_type_of(number: Number) -> Type:
    if number.loose or number.enum:
        return LOOSE
    name = "bool" if number.bits == 1 else f"{'' if number.signed else 'u'}int{number.bits}_t"
    return make_builtin(name) or LOOSE
