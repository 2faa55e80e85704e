"""Calls whose code is not here: the vendor's pipes, pools and tensors, and what is not found."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import FALSE, TRUE, Number, is_false
from tiler.frontends.ascendc.constructors import Constructors
from tiler.frontends.ascendc.events import Allocation, Arena, Declined, Reset, Symbol, ViewMade
from tiler.frontends.ascendc.state import BY_HAND, DESCRIBE
from tiler.frontends.ascendc.syntax import Node, child, parts
from tiler.frontends.ascendc.values import (
    UNSET,
    Cell,
    Input,
    Object,
    Pointer,
    Type,
    Unknown,
    Value,
    View,
    measure_dtype,
)
from tiler.ir.chip import BLOCK_BYTES
from tiler.ir.expr import Expr, align_up, as_expr, var

_FIND_IT = "add -I for the header that defines it"


class Library(Constructors):
    def call_function(
        self, name: str, template: Sequence[Value], arguments: Sequence[Cell], node: Node
    ) -> Cell:
        """A function that is no method, and has no definition here."""
        if name == "tiling_key_is__" and len(arguments) == 1:
            return self.hold(self._test_key(arguments[0]))
        if name in toolkit.LAUNCH_VALUES:
            self.state.symbols[name] = Symbol("launch", name)
            return self.hold(Number(var(name), 64, loose=True), name)
        if name == "GetTPipePtr":
            return self.hold(Pointer(self.hold(self.pipe)))
        if name in toolkit.PLACING_BY_HAND:
            self.state.decline(f"not analysed: {BY_HAND}", DESCRIBE)
            return self.state.make_unknown_cell(name, "it is an address")
        if name in self.index.prototypes and not self.index.functions.get(name):
            self.warn_undefined(name)
        has_tensor = any(map(self._is_tensor, arguments))
        second = template[1] if len(template) > 1 else None
        is_high_level = second is not None and not (isinstance(second, Number) and second.bits == 1)
        if name in toolkit.SCRATCH_TAKERS or (name in toolkit.SCRATCH_TEMPLATES and is_high_level):
            self.build.library_calls.add(name)
        takes_values = has_tensor or bool(toolkit.TAKES_VALUES.fullmatch(name))
        self.hand_over(name, arguments, takes_values and name != "PopStackBuffer")
        self._refuse_if_allocating(name, [self.hold(each) for each in template])
        return self.state.make_unknown_cell(name, "its definition was not found")

    def _test_key(self, argument: Cell) -> Value:
        key = self.state.as_number(self.state.read(argument)).value
        if key.names:
            return self.state.make_unknown("TILING_KEY_IS", "its key is not a constant")
        self.build.keys_seen.add(key.at({}) % (1 << 64))
        return Number(as_expr(key.at({}) % (1 << 64) == self.build.key), 1)

    def _is_tensor(self, cell: Cell) -> bool:
        return isinstance(cell.value, View) or bool(cell.type and cell.type.name in toolkit.TENSORS)

    def hand_over(self, name: str, arguments: Sequence[Cell], takes_values: bool) -> None:
        """Gives arguments to code that is not followed.

        If it `takes_values`, it can change only what they point to.
        """
        why = f"{name} may change it, and its code was not found"
        self._refuse_if_allocating(name, arguments)
        for cell in arguments:
            if not takes_values:
                self.state.lose(cell, why)
            elif not isinstance(cell.value, Object) or cell.value.sizes:
                self.state.lose_value(self.state.read(cell), why)
        if self.state.hides_reset and not takes_values:
            self.state.reset_perhaps(why)

    def _refuse_if_allocating(self, name: str, arguments: Sequence[Cell]) -> None:
        has_means = any(self._can_allocate(self.state.read(cell)) for cell in arguments)
        last_word = name.rpartition(".")[2]
        if has_means and self.index.uses_matmul and last_word in toolkit.MATMUL_SETUP:
            return  # the result says that the library's memory is left out
        is_unknown_setup = "Init" in last_word and bool(
            self.index.unit.missing or self.index.stray_allocations
        )
        if has_means or is_unknown_setup or self.index.may_allocate(last_word):
            self.state.decline(f"{name} may allocate, and its code was not found", _FIND_IT)

    def _can_allocate(self, value: Value) -> bool:
        """Whether it is a pipe, a pool, a queue, or an object with a method that allocates."""
        if isinstance(value, Pointer):
            value = value.cell.value
        if isinstance(value, Type) and value.cls:
            value = self.make_object(value.name, value)
        if not isinstance(value, Object):
            return False
        methods = (name for cls in value.scopes for name in cls.methods)
        return value.type.name in toolkit.ALLOCATORS or any(map(self.index.may_allocate, methods))

    def call_method(
        self,
        owner: Cell,
        name: str,
        template: Sequence[Value],
        arguments: Sequence[Cell],
        node: Node,
    ) -> Cell:
        """A method that has no definition here."""
        value = self.state.read(owner)
        kind = value.type.name if isinstance(value, Object) and not value.sizes else ""
        is_own = isinstance(value, Object) and value.type.cls is not None
        if name in toolkit.PLACING_BY_HAND or (name == "InitBuffer" and self._is_tensor(owner)):
            self.state.decline(f"not analysed: {BY_HAND}", DESCRIBE)
        elif name in ("InitBuffer", "InitBufPool") and len(arguments) > 1:
            self._allocate(value, name, arguments, node)
            return self.hold(Number(TRUE, 1))
        elif name == "InitSpmBuffer" and len(arguments) == 1:
            self.state.decline("InitSpmBuffer may take L1, which is not followed", DESCRIBE)
        elif kind in ("TPipe", "TBufPool"):
            assert isinstance(value, Object)
            if name in ("Reset", "Destroy", "DestroyWithoutPipeAll", "Init"):
                self._reset(value)
        elif kind in toolkit.QUEUES:
            assert isinstance(value, Object)
            return self._take_slot(value, name, template, arguments, node)
        elif self._is_tensor(owner):
            return self._use_tensor(owner, name, template, arguments, node)
        elif name in ("Reset", "Destroy") and not arguments and not is_own:
            known_as = f"{owner.name} {owner.type.name if owner.type else ''}"
            if re.search("(?i)pipe(?!l)", known_as):  # else to ignore it can only overstate
                self.state.reset_perhaps("what it resets was not found")
        elif name.startswith("get_") and not arguments and _is_given(value):
            return self.find_field(owner, name.removeprefix("get_"))
        else:
            is_vendors = not is_own and not self.index.functions.get(name)
            called = f"{owner.name}.{name}"
            is_declared = isinstance(value, Object) and any(c.declares(name) for c in value.scopes)
            if is_declared and not self.index.functions.get(name):
                self.warn_undefined(name)
            self.hand_over(called, arguments, is_vendors and not _is_unfollowed(owner))
            self.state.lose_value(value, f"{called} may change it, and its code was not found")
        return self.state.make_unknown_cell(name, "its definition was not found")

    def start_pipe(self, pipe: Object) -> None:
        self.pipe = pipe
        self._find_arena(pipe)

    def _find_arena(self, owner: Object) -> Arena:
        if owner not in self.arenas:
            arena = self.arenas[owner] = Arena(owner.name, owner.born, owner.type.name != "TPipe")
            if arena.is_pool:
                slots = owner.type.arguments[1:] or [Number(as_expr(toolkit.POOL_SLOTS))]
                arena.slots = self.state.as_number(slots[0]).value
            else:
                owner.cells["overlapped"] = Cell("overlapped", Number(FALSE, 1), born=owner.born)
        return self.arenas[owner]

    def _reset(self, owner: Object) -> None:
        # What may outlive it is copied, under a condition that grows with each Reset.
        self.resets += 1
        self.state.take_steps(self.resets**2 // 16 if self.state.reached.names else 0)
        self.state.events.append(Reset(self._find_arena(owner), self.state.reached))
        if "overlapped" in owner.cells:
            self.state.write(owner.cells["overlapped"], Number(FALSE, 1))

    def _find_allocator(self, owner: Value) -> Object:
        """The pipe or pool that a call is made on. One that was not found is the current pipe."""
        state = self.state
        if isinstance(owner, Object) and owner.type.name == "TBufPool":
            if self.find_room(owner).value is not UNSET:
                return owner
            message = f"the length of the pool {owner.name} is set elsewhere, and was not checked"
            fix = "check the file that calls InitBufPool"
            state.events.append(
                Declined(message, fix, state.reached, state.find_place(), "warning")
            )
        elif isinstance(owner, Object) and owner.type.name == "TPipe":
            return owner
        elif any(arena.is_pool for arena in self.arenas.values()):
            state.decline("which pipe or pool this allocates from could not be followed")
        return self.pipe

    def _claim(self, pipe: Object) -> None:
        """Every pipe hands out the same addresses, so one may not be used after a later one."""
        state = self.state
        overlapped = state.as_number(pipe.cells["overlapped"].value).truth
        if not is_false(overlapped):
            message = "two TPipes are in use at once, and their buffers overlap"
            state.events.append(
                Declined(message, "use one pipe", state.reached & overlapped, state.find_place())
            )
        for other, arena in self.arenas.items():
            if other is not pipe and not arena.is_pool:
                state.write(other.cells["overlapped"], Number(TRUE, 1))

    def _allocate(self, owner: Value, method: str, arguments: Sequence[Cell], node: Node) -> None:
        state = self.state
        target, *sizes = map(state.read, arguments)
        if isinstance(target, Number) or any(_is_tuple(cell) for cell in arguments):
            state.decline(f"not analysed: {BY_HAND}", DESCRIBE)
            return
        allocator = self._find_allocator(owner)
        arena = self._find_arena(allocator)
        if not arena.is_pool:
            self._claim(allocator)
        is_queue = method == "InitBuffer" and len(sizes) > 1
        length = state.as_number(sizes[1] if is_queue else sizes[0]).value
        made = Allocation(
            arena,
            _name_buffer(target, arguments[0], node),
            _find_position(target),
            count=state.as_number(sizes[0]).value if is_queue else as_expr(1),
            length=length,
            when=state.reached,
            place=state.find_place(node),
            queue=is_queue,
            room=self._read_room(allocator) if arena.is_pool else None,
            target=target,
            is_pool=method == "InitBufPool",
            per_vector_core=_is_taken_by_each_core(target),
        )
        if method == "InitBufPool" and len(sizes) > 1:  # it takes the space of another pool
            room = self._read_room(sizes[1])
            made = replace(made, arena=Arena(arguments[2].name, state.clock, True), room=room)
        state.events.append(made)
        if isinstance(target, Object):
            state.write(self.find_room(target), Number(align_up(length, BLOCK_BYTES), 64))
            if sized := self._find_sized_type(parts(child(node, "arguments"))[-1]):
                self.build.sized_as.setdefault(made.name, sized)
            for twin in target.twins:
                state.forget(self.find_room(twin), "its queue is picked at run time")
            if target.type.name == "TBufPool":
                self._reset(target)

    def _find_sized_type(self, length: Node) -> Type | None:
        """The `T` of a length such as `n * sizeof(T)`."""
        names = set(re.findall(r"sizeof\s*\(\s*(\w+)\s*\)", length.text))
        found = self.look_up((), names.pop(), None, length).value if len(names) == 1 else None
        return found if isinstance(found, Type) else None

    def _read_room(self, owner: Value) -> Expr:
        room = self.find_room(owner).value if isinstance(owner, Object) else UNSET
        if room is UNSET:
            room = self.state.make_unknown("length", "where it is allocated was not followed")
        return self.state.as_number(room).value

    def _take_slot(
        self,
        queue: Object,
        method: str,
        template: Sequence[Value],
        arguments: Sequence[Cell],
        node: Node,
    ) -> Cell:
        """The methods of a queue or a buffer. Those that give a tensor give a view of a slot."""
        if method not in toolkit.GIVES_VIEW:
            return self.state.make_unknown_cell(method, "its definition was not found")
        in_place = arguments[0] if method in ("AllocTensor", "DeQue") and arguments else None
        given = template or (in_place.type.arguments if in_place and in_place.type else ())
        element = self.as_type(given[-1] if given else UNSET)
        view = View(queue.name, self._read_room(queue), as_expr(0), element)
        if isinstance(queue.cells.get("room"), Cell) and element.code is not None:
            self.build.used_as.setdefault(queue.name, element)
        if in_place:
            self.state.write(in_place, view)
        elif arguments:
            count, *offset = (self.state.as_number(self.state.read(c)).value for c in arguments)
            view = replace(view, start=offset[0] if offset else view.start)
            self._record(view, count * self._measure_element(view), node)
        return self.state.make_cell(queue.name, view, Type("LocalTensor", arguments=(element,)))

    def _use_tensor(
        self,
        owner: Cell,
        method: str,
        template: Sequence[Value],
        arguments: Sequence[Cell],
        node: Node,
    ) -> Cell:
        view = self.state.read(owner)
        if method == "ReinterpretCast" and template:
            element = self.as_type(template[0])
            kind = Type(owner.type.name if owner.type else "LocalTensor", arguments=(element,))
            cast = replace(view, element=element) if isinstance(view, View) else view
            return self.state.make_cell(owner.name, cast, kind)
        if isinstance(view, View) and method in ("SetSize", "SetBufferLen") and arguments:
            count = self.state.as_number(self.state.read(arguments[0])).value
            unit = self._measure_element(view) if method == "SetSize" else 1
            self._record(view, count * unit, node)
        return self.state.make_unknown_cell(method, "it is read from a tensor")

    def offset_view(self, view: View, index: Value, node: Node) -> Value:
        offset = self.state.as_number(index).value * self._measure_element(view)
        moved = replace(view, start=view.start + offset)
        self._record(moved, None, node)
        return moved

    def _measure_element(self, view: View) -> Expr:
        if view.element.code is not None:
            return measure_dtype(view.element)
        why = f"the size of {view.element.name} is not known"
        return self.state.as_number(self.state.make_unknown("sizeof", why)).value

    def _record(self, view: View, length: Expr | None, node: Node) -> None:
        state = self.state
        if length is not None or view.start.names or view.start.at({}):
            place = state.find_place(node)
            made = ViewMade(view.buffer, view.room, view.start, length, state.reached, place)
            state.events.append(made)


def _is_given(value: Value) -> bool:
    return isinstance(value.origin if isinstance(value, Object) else value, Input)


def _is_unfollowed(cell: Cell) -> bool:
    return bool(cell.type and cell.type.unfollowed)


def _is_tuple(cell: Cell) -> bool:
    value = cell.value
    made_by = value.why if isinstance(value, Unknown) else ""
    return value is not UNSET and "tuple" in f"{made_by} {getattr(value, 'label', '')}"


def _name_buffer(target: Value, cell: Cell, call: Node) -> str:
    """As its class declares it, or else as the call spells it."""
    if isinstance(target, Object):
        return target.name
    spelled = parts(child(call, "arguments"))[0].text
    return "".join(spelled.split()).removeprefix("this->") or cell.name


def _list_positions(kind: Type) -> list[str]:
    return [each.name if isinstance(each, Type) else "" for each in kind.arguments]


def _find_position(target: Value) -> str | None:
    """Where a queue's buffers are. A bound one lives at its target, unless that is off chip."""
    if not isinstance(target, Object) or target.type.name not in toolkit.ALLOCATORS:
        return None
    named = _list_positions(target.type)
    if target.type.name == "TSCM":
        return "TSCM"
    if target.type.name == "TQueBind" and len(named) > 1 and named[1] not in ("GM", "CO2"):
        named = named[1:]
    position = named[0] if named else "VECCALC"
    return position if position in toolkit.POSITIONS else None


def _is_taken_by_each_core(target: Value) -> bool:
    """Each vector core has its own copy of a TSCM queue, unless the queue's mask shares one."""
    if not isinstance(target, Object) or _find_position(target) != "TSCM":
        return False
    mask = target.type.arguments[3 if target.type.name == "TQueBind" else 2 :]
    if mask and isinstance(mask[0], Number) and not mask[0].expr.names:
        return not mask[0].value.at({}) & toolkit.SHARED_TSCM_BIT
    return target.type.name != "TBuf"
