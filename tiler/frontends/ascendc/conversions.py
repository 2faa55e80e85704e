"""Converts values to types, and copies and assigns them."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import FALSE, Number, convert
from tiler.frontends.ascendc.events import Assumption
from tiler.frontends.ascendc.objects import Objects
from tiler.frontends.ascendc.syntax import child, text
from tiler.frontends.ascendc.values import (
    AUTO,
    LOOSE,
    NULL,
    UNSET,
    Braces,
    Cell,
    Input,
    Object,
    Pointer,
    Type,
    Unknown,
    Value,
    View,
    encode_dtype,
    find_type_of,
    make_builtin,
    measure_dtype,
)
from tiler.ir.dtypes import DTYPES
from tiler.ir.expr import Expr, apply, let

MAY_WRAP = "it is negative, and its type may be unsigned"
_WIDTH_FIX = (
    "declare the TilingData struct where tiler sees it, with REGISTER_TILING_DEFAULT or -I, "
    "or cast the fields to their type"
)


class Conversions(Objects):
    @abstractmethod
    def construct(self, name: str, kind: Type, arguments: Braces) -> Value: ...

    def store(self, name: str, value: Value, kind: Type) -> Value:
        """What a new variable of that name and type holds once it is given the value."""
        value = self.convert(name, self.override(name, value), kind)
        if isinstance(value, Number | Input | Unknown):
            self.build.variables.add(name)
        if isinstance(value, Number) and value.bits > 1:
            bare = value.expr.args[0] if value.expr.op == "shown" else value.expr
            if bare.args:
                return replace(value, expr=let(name, value.expr))
        return value

    def convert(self, name: str, value: Value, kind: Type) -> Value:
        if value is UNSET or isinstance(value, Type):
            return value
        if isinstance(value, Braces):
            is_number = len(value.cells) == 1 and isinstance(value.cells[0].value, Number | Input)
            is_scalar = kind.dtype or kind.target or kind.enum or kind is LOOSE
            if not is_scalar and not (kind.code is not None and is_number):
                return self.construct(name, kind, value)
            if len(value.cells) > 1:
                return self._give_up(name, value, "it is a list")
            return self.convert(
                name, self.state.read(value.cells[0]) if value.cells else NULL, kind
            )
        if isinstance(value, Object) and value.sizes:  # an array is passed as a pointer
            value = Pointer(self.find_element(value, NULL.expr))
        if kind.target:
            return self._convert_to_pointer(name, value, kind.target)
        if kind.unfollowed:
            return self._give_up(name, value, "its type is not followed")
        if self.may_convert(value, kind):
            if self.index.may_allocate(kind.name):
                self.state.decline(f"a {kind.name} may allocate when it is made from this value")
            return self.state.make_unknown(name, "it may be made by a converting constructor")
        if kind.dtype:
            return self._convert_to_dtype(name, value, kind)
        if kind.enum and (base := make_builtin(text(child(kind.enum.node, "base")))):
            value = self._convert_to_dtype(name, value, base)
        if isinstance(value, Object):
            if kind.cls and kind.cls not in value.scopes and value.type.cls:
                return self.construct(name, kind, Braces((self.hold(value),)))
            return self.copy_object(name, value, kind)
        if isinstance(value, Number | Pointer) and kind.cls:
            return self.construct(name, kind, Braces((self.hold(value),)))
        if not isinstance(value, Number) or kind.name == "auto":
            return value
        if kind.enum or kind is LOOSE:
            return Number(value.value, max(value.bits, 32), loose=True, enum=bool(kind.enum))
        return self._convert_to_open_type(name, value, kind)

    def may_convert(self, value: Value, kind: Type) -> bool:
        """Whether a value of unknown type may be a number that a constructor of `kind` takes."""
        is_open = isinstance(value, Unknown) or (isinstance(value, Input) and not value.root)
        if not is_open or kind.cls is None:
            return False
        return bool(self.index.select_callable(kind.cls.methods.get(kind.cls.name, ()), 1))

    def _convert_to_dtype(self, name: str, value: Value, kind: Type) -> Value:
        assert kind.dtype
        dtype = kind.dtype.name
        if dtype == "bool":
            return Number(self.test(value), 1)
        if "int" not in dtype:
            if isinstance(value, Input):  # a value that is given by its name is for the input
                self.state.as_number(value)
            return self._give_up(name, value, "it is a floating-point number")
        number, bits = self.state.as_number(value), 8 * kind.dtype.size
        if number.loose and number.bits < bits:
            if number.expr.names:
                self.assume_unwrapped(number, number.value)
            elif number.value.at({}) < 0 and not number.enum:
                return self.state.make_unknown(name, MAY_WRAP)
        return convert(number, bits, not dtype.startswith("u"))

    def _convert_to_open_type(self, name: str, number: Number, kind: Type) -> Value:
        """To a type that the user will give. The value stays if that is an integer wide enough."""
        if kind.code is None:
            return self._give_up(name, number, f"its type, {kind.name}, was not found")
        integers = (encode_dtype(each) for each in DTYPES if "int" in each.name)
        is_integer = FALSE
        for code in integers:
            is_integer |= kind.code.eq(code)
        value = let(name, number.value)
        fits = (value >= 0) & (value < apply("<<", 1, 8 * measure_dtype(kind) - 1))
        message = f"{name} is converted to {kind.name}, which may not hold it"
        self._assume(value, is_integer & fits, message, f"give {name} a fixed integer type")
        return Number(value, max(number.bits, 32), loose=True)

    def _convert_to_pointer(self, name: str, value: Value, target: Type) -> Value:
        why = "it is reached through a pointer of another type"
        if isinstance(value, Input) and not target.dtype:
            return self.receive(value, Type(f"{target.name}*", target=target), constant=False)
        if isinstance(value, Number) and not value.expr.names and not value.expr.at({}):
            return NULL
        if not isinstance(value, Pointer):
            return value
        cell = value.cell
        if isinstance(cell.value, Input) and target.cls and not (cell.type and cell.type.cls):
            cell.type = target  # the struct of a TilingData is learnt from its first use
        if isinstance(cell.value, Object) and target.cls in cell.value.scopes:
            is_same = cell.type is not None and cell.type.cls is target.cls
            return value if is_same else replace(value, cell=replace(cell, type=target))
        if isinstance(cell.value, Object | Input) and not target.dtype:
            is_open = isinstance(cell.value, Input) or cell.value.type.cls is None
            if is_open or target.cls is None:
                return value
        elif _may_be(cell.type, target):
            return value
        return self._give_up(name, value, why)

    def _give_up(self, name: str, value: Value, why: str) -> Unknown:
        self.state.lose_value(value, why)
        return self.state.make_unknown(name, why)

    def deduce_type(self, cell: Cell, value: Value) -> Type:
        """The type of an expression, given its cell and its value."""
        if cell.type and cell.type.name not in ("auto", ""):
            return cell.type
        if isinstance(value, Number):
            return find_type_of(value)
        if isinstance(value, Pointer):
            target = self.deduce_type(value.cell, value.cell.value)
            return Type(f"{target.name}*", target=target)
        if isinstance(value, View):
            return Type("LocalTensor", arguments=(value.element,))
        if isinstance(value, Object):
            return value.type
        return LOOSE if isinstance(value, Input | Unknown) else AUTO

    def test(self, value: Value) -> Expr:
        """Whether it counts as true."""
        if isinstance(value, Pointer):
            return (
                self.state.make_test("pointer", "it may be null") if value.may_be_null else ~FALSE
            )
        return self.state.as_number(value).truth

    def assume_unwrapped(self, number: Number, result: Expr) -> None:
        """Where the type of an operand is not known, `result` is right only if no type that it
        may have would wrap the number."""
        value = number.value
        holds = value >= 0
        if number.loose and value.op != "var" and number.bits < 64:
            holds &= value < 1 << 31
        elif value.op not in ("var", "const"):
            holds &= value < 1 << 62
        message = (
            "a value here is negative or past 31 bits, so it depends on types that are unknown"
        )
        self._assume(result, holds, message, _WIDTH_FIX)

    def _assume(self, value: Expr, holds: Expr, message: str, fix: str) -> None:
        if holds.names or not holds.at({}):
            state = self.state
            state.events.append(
                Assumption(value, holds, message, fix, state.reached, state.find_place())
            )

    def copy_object(self, name: str, original: Object, kind: Type) -> Value:
        if original.type.name in ("TPipe", "TBufPool"):
            return self._give_up(name, original, "it is a copy of a pipe or a pool")
        if any(cls.copies_itself for cls in original.scopes):
            if self.index.may_allocate(original.type.name):
                self.state.decline(f"copying a {original.type.name} may allocate")
            return self._give_up(name, original, "its class has its own code for copying")
        new_type = kind if kind.cls in original.scopes else original.type
        copy = replace(original, name=name, type=new_type, born=self.state.clock, cells={})
        copy.constant = False
        for key, cell in original.cells.items():
            if key in original.references or cell.name in _list_statics(original):
                copy.cells[key] = cell
                continue
            value = self.state.read(cell)
            if isinstance(value, Object):
                value = self.copy_object(cell.name, value, AUTO)
            array = copy if copy.sizes else None
            copy.cells[key] = Cell(cell.name, value, cell.type, copy.born, array=array)
        return copy

    def assign(self, cell: Cell, value: Value) -> None:
        """As `=` does."""
        kind = cell.type or AUTO
        is_struct = isinstance(cell.value, Object) or (kind.cls and isinstance(cell.value, Input))
        target = self.open_object(cell) if is_struct else self.state.read(cell)
        if not isinstance(target, Object):
            stored = self.store(cell.name, value, kind)
            if isinstance(stored, Object) and not stored.sizes and stored.type.cls is not None:
                stored = self._give_up(cell.name, stored, "a struct is put where none was seen")
            self.state.write(cell, stored)
            return
        if isinstance(value, Input) and not self.may_convert(value, target.type):
            value = self.open_object(self.state.make_cell(cell.name, value, target.type)) or value
        elif not isinstance(value, Object):
            value = self.convert(cell.name, value, target.type)
        self._assign_fields(target, value)

    def _assign_fields(self, target: Object, source: Value) -> None:
        """In place, so that references to the target's fields stay good."""
        why = "its struct is assigned in a way that is not followed"
        if target.type.name in toolkit.ALLOCATORS and not target.sizes:
            room = source.cells.get("room") if isinstance(source, Object) else None
            unknown = self.state.make_unknown(target.name, why)
            self.state.write(self.find_room(target), self.state.read(room) if room else unknown)
            return
        is_alike = isinstance(source, Object) and source.type.cls in (target.type.cls, None)
        if not is_alike or any(cls.copies_itself for cls in target.scopes):
            if self.index.may_allocate(target.type.name):
                self.state.decline(f"assigning a {target.type.name} may allocate")
            self.state.lose_value(target, why)
            self.state.lose_value(source, why)
            return
        assert isinstance(source, Object)
        for key in {**target.cells, **source.cells}:
            if key not in _list_statics(target):
                mine, theirs = (self._find_by_key(each, key) for each in (target, source))
                self.assign(mine, self.state.read(theirs))
        origins = (target.origin, source.origin)
        are_roots = all(isinstance(each, Input) and each.root for each in origins)
        if source.lost or not (are_roots or target.origin in (UNSET, source.origin)):
            target.origin = self.state.make_unknown(target.name, why)
        else:
            target.origin = source.origin

    def _find_by_key(self, owner: Object, key: str) -> Cell:
        if key in owner.cells:
            return owner.cells[key]
        if owner.sizes:
            return self.find_element(owner, NULL.expr + int(key))
        prefix, _, name = key.rpartition("::")
        start = next((cls for cls in owner.scopes if cls.name == prefix), None)
        return self.find_field(self.hold(owner), name, start)


def _list_statics(owner: Object) -> set[str]:
    """The members that belong to its class, and not to it."""
    names = {name for cls in owner.scopes for name in cls.members}
    return names - {each.name for cls in owner.scopes for each in cls.fields}


def _may_be(actual: Type | None, wanted: Type) -> bool:
    """Whether a pointer to `wanted` sees an `actual` as it is."""
    if actual is None or "auto" in (actual.name, wanted.name):
        return wanted.dtype is None
    if actual.dtype or wanted.dtype:
        return actual.dtype is wanted.dtype
    return actual.name == wanted.name
