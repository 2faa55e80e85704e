"""Makes objects, and finds their members and elements."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import FALSE, Number
from tiler.frontends.ascendc.declarations import Class, Variable, find_words
from tiler.frontends.ascendc.events import Assumption
from tiler.frontends.ascendc.frames import MAX_DEPTH, Frame
from tiler.frontends.ascendc.names import Names
from tiler.frontends.ascendc.syntax import text
from tiler.frontends.ascendc.values import (
    AUTO,
    UNSET,
    AnyElement,
    Cell,
    Input,
    Object,
    Pointer,
    Type,
    Unknown,
    Value,
)
from tiler.ir.expr import Expr


class Objects(Names):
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
            stand_in = replace(array, born=self.state.clock)
            part = self._make_part(stand_in, "i", array.type, array.sizes[1:])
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

    def find_room(self, queue: Object) -> Cell:
        """Holds the bytes of one slot of a queue or buffer, or of a whole pool."""
        if "room" not in queue.cells:
            queue.cells["room"] = Cell(queue.name, UNSET, born=queue.born)
        return queue.cells["room"]
