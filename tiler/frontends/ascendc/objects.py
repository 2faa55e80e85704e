"""Makes objects, finds their members, and converts and stores values."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import FALSE, Number, convert
from tiler.frontends.ascendc.declarations import Class, Variable, find_words
from tiler.frontends.ascendc.events import Assumption
from tiler.frontends.ascendc.names import MAX_DEPTH, Frame, Names
from tiler.frontends.ascendc.syntax import child, text
from tiler.frontends.ascendc.values import (
    AUTO,
    LOOSE,
    NULL,
    UNSET,
    AnyElement,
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


class Objects(Names):
    @abstractmethod
    def construct(self, name: str, kind: Type, arguments: Braces) -> Value: ...

    def make_object(self, name: str, kind: Type, from_outside: bool = False) -> Object:
        """With its bases found and its template arguments bound. No constructor is run."""
        made = Object(name, kind, self.state.clock)
        if kind.cls:
            self._add_class(made, kind, from_outside)
        return made

    def _add_class(self, made: Object, kind: Type, from_outside: bool = False) -> None:
        cls = kind.cls
        assert cls
        with self.inside(Frame(cls.space, [kind.outer])):
            made.scopes[cls] = self.bind(cls.template, kind.arguments, from_outside)
            self.frame.blocks.append(made.scopes[cls])
            bases = [(node, self.as_type(self.evaluate(node))) for node in cls.bases]
        made.bases[cls] = []
        for node, base in bases:
            if base.cls is None or len(made.scopes) > MAX_DEPTH:
                made.incomplete = True
                if base.unfollowed or "..." in text(cls.template):
                    self.refuse_unseen_object(base.name)
            elif base.cls in made.scopes:
                made.incomplete = True
                self.refuse_unseen_object(base.name)
                made.lost = self.state.make_unknown(made.name, "it has one base twice")
            else:
                depends = not find_words(node.text).isdisjoint(cls.template_names)
                made.bases[cls].append((base.cls, depends))
                self._add_class(made, base)

    def refuse_unseen_object(self, name: str) -> None:
        """An object of a type that is not followed may hold one of any of the kernel's classes."""
        if self.index.has_allocating_class:
            self.state.decline(f"making this {name} may allocate, and its type is not followed")

    def open_object(self, cell: Cell) -> Object | None:
        """The object in a cell. An input turns out to be a struct when a field of it is used."""
        value = self.state.read(cell)
        if isinstance(value, Input):
            opened = self.make_object(cell.name, cell.type or AUTO)
            opened.origin, opened.born, opened.constant = value, cell.born, cell.constant
            if cell.value is value:
                cell.value = opened
            else:
                self.state.lose(cell, "it is one of two structs, picked at run time")
            return opened
        return value if isinstance(value, Object) else None

    def list_classes(self, cell: Cell, owner: Object) -> list[Class]:
        """Those whose members can be named through the cell, which may have a base's type."""
        seen_as = cell.type.cls if cell.type else None
        return owner.list_family(seen_as if seen_as in owner.scopes else owner.type.cls)

    def name_field(self, owner: Object, cls: Class, name: str) -> str:
        """Its key among the cells. A member that another hides is told apart by its class."""
        first = next(each for each in owner.scopes if name in each.members)
        return name if first is cls else f"{cls.name}::{name}"

    def find_member(self, owner: Object, name: str, classes: Sequence[Class]) -> Cell | None:
        cls = next((each for each in classes if name in each.members), None)
        if cls is None:
            return None
        key, member = self.name_field(owner, cls, name), cls.members[name]
        if key in owner.cells:
            return owner.cells[key]
        owner.cells[key] = self.state.make_unknown_cell(name, "it is defined in terms of itself")
        if not isinstance(member, Variable) or member.static:
            cell = self.resolve([member], None, {**owner.type.outer, **owner.scopes[cls]}, owner)
        elif member.overlaps or member.shape.unusual or self.too_deep:
            cell = self.state.make_unknown_cell(name, "it is a bit-field, or in a union")
        elif member.shape.reference and not isinstance(owner.origin, Input):
            cell = self.state.make_unknown_cell(name, "what it refers to was not followed")
        else:
            with self.inside(Frame(cls.space, [owner.scopes[cls]], owner, cls)):
                kind = self.find_declared_type(member.type, member.shape)
                sizes = self.find_sizes(member)
            cell = self._make_part(owner, name, kind, sizes)
        owner.cells[key] = cell
        return cell

    def find_sizes(self, variable: Variable) -> tuple[int | None, ...]:
        numbers = (self.evaluate(size) if size else UNSET for size in variable.shape.sizes)
        sizes = (each.value if isinstance(each, Number) else None for each in numbers)
        return tuple(None if size is None or size.names else size.at({}) for size in sizes)

    def find_field(self, cell: Cell, name: str, start: Class | None = None) -> Cell:
        """What `cell.name` is. With `start`, it is `cell.start::name`."""
        owner = self.open_object(cell)
        if owner is None:
            value = self.state.read(cell)
            why = value.why if isinstance(value, Unknown) else "it is part of something unknown"
            return self.state.make_unknown_cell(name, why)
        classes = owner.list_family(start) if start else self.list_classes(cell, owner)
        if found := self.find_member(owner, name, classes):
            return found
        if owner.incomplete and not isinstance(owner.origin, Input):
            return self.state.make_unknown_cell(name, "the base that declares it was not found")
        if owner.type.cls is None and not isinstance(owner.origin, Input):
            return self.state.make_unknown_cell(name, f"{owner.type.name} is not followed")
        if name not in owner.cells:
            owner.cells[name] = self._make_part(owner, name, AUTO)
        return owner.cells[name]

    def find_static(self, kind: Type, name: str, arguments: Sequence[Value] | None) -> Cell:
        """What `kind::name` is."""
        if kind.enum:
            return self.find_enumerator(kind, name)
        if kind.cls and not self.too_deep:
            owner = self.make_object(kind.name, kind)
            for cls in owner.list_family(kind.cls):
                member = cls.members.get(name)
                if member and (not isinstance(member, Variable) or member.static):
                    return self.resolve([member], arguments, owner.scopes[cls], owner)
        elif kind.code is not None and kind.code.op == "var":
            if self.state.symbols[kind.code.value].kind == "input":
                return self.hold(Input((kind.name, name)), name)
        elif name in ("type", "Type") and kind.code is not None:  # of `conditional`
            return self.hold(kind, name)
        return self.state.make_unknown_cell(name, f"{kind.name}::{name} was not found")

    def find_element(self, array: Object, index: Expr) -> Cell:
        if not index.names:
            key = str(index.at({}))
            if key not in array.cells:
                array.cells[key] = self._make_part(array, key, array.type, array.sizes[1:])
                array.cells[key].array = array
            return array.cells[key]
        why = "its index is not a constant"
        name = f"{array.name}_i"
        if array.type.name in toolkit.QUEUES and len(array.sizes) == 1:
            return self.hold(self._pick_queue(array, name), name)
        if array.type.cls or len(array.sizes) > 1 or array.type.target:
            self.state.lose_value(array, why)
            part = self._make_part(array, "i", array.type, array.sizes[1:])
            self.state.lose(part, why)
            return part
        unknown = self.state.make_unknown(name, why)
        return AnyElement(name, unknown, array.type, lost=unknown, array=array)

    def _pick_queue(self, array: Object, name: str) -> Object:
        queues = tuple(
            cell.value for cell in array.cells.values() if isinstance(cell.value, Object)
        )
        return Object(name, array.type, self.state.clock, twins=queues)

    def _make_part(
        self, owner: Object, key: str, kind: Type, sizes: tuple[int | None, ...] = ()
    ) -> Cell:
        """A field or an element that no code has set."""
        name = f"{owner.name}_{key}" if owner.sizes else key
        origin = owner.origin
        if isinstance(origin, Input) and owner.sizes:
            origin = Input((*origin.path[:-1], f"{origin.path[-1]}_{key}"))
        elif isinstance(origin, Input):
            origin = Input((key,) if origin.root else (*origin.path, key))
        elif origin is not UNSET:
            origin = Unknown(name, origin.why, origin.node)
        cell = Cell(name, origin, kind, owner.born, owner.constant)
        if sizes or kind.cls or kind.name in toolkit.ALLOCATORS:
            part = self.make_object(name, kind) if not sizes else Object(name, kind, sizes=sizes)
            part.born, part.origin, part.constant = owner.born, origin, owner.constant
            part.lost = part.lost or owner.lost
            cell.value = part
        elif owner.lost and not owner.constant:
            cell.lost = owner.lost
        elif isinstance(origin, Input):
            cell.value = self.receive(origin, kind, owner.constant)
        return cell

    def receive(self, given: Input, kind: Type, constant: bool) -> Value:
        """The value of a parameter or a field that comes from outside."""
        name = given.path[-1]
        if kind.target and not kind.target.dtype:
            inner = self.receive(replace(given, root=True), kind.target, constant)
            return Pointer(Cell(name, inner, kind.target, constant=constant))
        if kind.name == "TPipe":
            return self.pipe
        if kind.name in toolkit.ALLOCATORS:
            return Object(name, kind)
        if kind.name in toolkit.TENSORS:
            return self.store(name, self.state.make_unknown(name, "it is a tensor"), kind)
        if kind.dtype and "int" in kind.dtype.name:
            return self._receive_integer(given, kind)
        return self.store(name, given, kind) if kind.dtype or kind.enum else given

    def _receive_integer(self, given: Input, kind: Type) -> Value:
        assert kind.dtype
        value = self.state.as_number(given).expr
        bits, signed = 8 * kind.dtype.size, not kind.dtype.name.startswith("u")
        least = -(1 << (bits - 1)) if signed else 0
        holds = (value >= least) & (value < least + (1 << bits))
        if bits < 64 or not signed:
            message = f"the value of {given.path[-1]} does not fit its type, {kind.name}"
            place = self.state.find_place()
            self.state.events.append(
                Assumption(value, holds, message, "use a wider type", ~FALSE, place, "field-range")
            )
        return Number(value, bits, signed)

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

    def find_room(self, queue: Object) -> Cell:
        """Holds the bytes of one slot of a queue or buffer, or of a whole pool."""
        if "room" not in queue.cells:
            queue.cells["room"] = Cell(queue.name, UNSET, born=queue.born)
        return queue.cells["room"]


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
