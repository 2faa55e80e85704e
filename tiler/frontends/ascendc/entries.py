"""Finds where a file's code starts, and runs it from there.

A `__global__` function is a whole kernel. A header has none, so the order of its calls is taken
from convention: a class's constructor, then its methods that set it up, then the rest.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import Number, is_false
from tiler.frontends.ascendc.constructors import NOTHING, is_tiling
from tiler.frontends.ascendc.declarations import Class, Function, find_called
from tiler.frontends.ascendc.events import Allocation, Event, Reset, Symbol
from tiler.frontends.ascendc.frames import Build, Frame
from tiler.frontends.ascendc.index import Index
from tiler.frontends.ascendc.loops import Machine
from tiler.frontends.ascendc.names import KEY
from tiler.frontends.ascendc.state import State
from tiler.frontends.ascendc.values import UNSET, Cell, Input, Object, Type

_SETS_UP = re.compile(r"init|pars|set|prepar|tiling", re.IGNORECASE)
_RUNS = re.compile(r"process|run|exec|launch|operator|(compute|copy)(in|out)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Run:
    """What one entry point does in one build."""

    entry: str
    events: list[Event]
    calls: tuple[str, ...] = ()
    """The methods that were taken to be called, in order."""
    shares_pipe: bool = False
    """Whether it adds to a pipe from outside, as other entry points may too."""
    doubtful: bool = False
    """Whether it runs methods together that may be alternatives."""
    owners: dict[Allocation, Function] = field(default_factory=dict)
    """The method that each allocation is made under."""


class Entries:
    def __init__(self, index: Index, symbols: dict[str, Symbol], build: Build, file: str) -> None:
        self.index, self.symbols, self.build = index, symbols, build
        self.own = [each for each in index.every_function if index.find_file(each.node) == file]
        self.runs: list[Run] = []
        self.called = {name for each in self.own for name in each.calls}

    def run(self) -> list[Run]:
        free = [f for f in self.own if f.owner is None and self.index.may_allocate(f.source)]
        kernels = [f for f in self.own if toolkit.ENTRY_MARK in f.node.text.partition("(")[0]]
        may_be_empty = self.build.core == "cube" or KEY in self.index.unit.tested
        if any(each in free or may_be_empty for each in kernels):
            return [self._run_function(each, is_whole=True) for each in kernels if each in free]
        called = {name for each in self.own for name in each.own_calls}
        for function in (each for each in free if each.name not in called):
            self.runs.append(self._run_function(function, is_whole=False))
        classes = list(dict.fromkeys(each.owner for each in self.own if each.owner))
        for cls in reversed(classes):  # a derived class follows its base, and runs it
            methods = [each for overloads in cls.methods.values() for each in overloads]
            if not self._has_allocated() or self._needs_run(methods):
                self._run_class(cls)
        for function in free:
            if self.index.list_allocations(function) and function not in self.build.invoked:
                self.runs.append(self._run_function(function, is_whole=False))
        return self.runs

    def _has_allocated(self) -> bool:
        return any(isinstance(each, Allocation) for run in self.runs for each in run.events)

    def _needs_run(self, methods: Sequence[Function]) -> bool:
        """Whether none of those that allocate has run, or one has not and nothing calls it."""
        allocating = [each for each in methods if self._allocates(each)]
        left = [each for each in allocating if each not in self.build.invoked]
        is_unused = bool(left) and len(left) == len(allocating)
        return is_unused or any(each.name not in self.called for each in left)

    def _start(self) -> Machine:
        return Machine(State(self.index, self.symbols), self.build)

    def _run_function(self, function: Function, is_whole: bool) -> Run:
        machine = self._start()
        outside = machine.pipe
        machine.invoke(function, None, None)
        shares_pipe = not is_whole and _adds_to(outside, machine)
        name = function.name
        if not is_whole and len(self.index.functions[name]) > 1:
            name += f" (overload {self.index.functions[name].index(function) + 1})"
        return Run(name, _list_events(machine), shares_pipe=shares_pipe)

    def _run_class(self, cls: Class) -> None:
        roots = self._list_roots(cls)
        own = cls.methods.get(cls.name, [])
        busy = [each for each in own if each.initialisers or (each.body and each.body.parts)]
        constructors: Sequence[Function | None] = busy or own[:1] or [None]
        for constructor in constructors:
            together = self._run_methods(cls, constructor, roots)
            groups = _group_compatible(cls, together)
            if len(groups) > 1 or (groups and len(groups[0]) < len(set(together.owners.values()))):
                self.runs.append(replace(together, doubtful=True))
                for group in groups:
                    left_out = set(together.owners.values()) - set(group)
                    chosen = [each for each in roots if each not in left_out]
                    self.runs.append(self._run_methods(cls, constructor, chosen))
            else:
                self.runs.append(together)
            setups = [f for f in roots if _SETS_UP.match(f.name) and self._allocates(f)]
            if len(setups) > 1:
                backwards = iter(reversed(setups))
                self._guess(
                    cls, constructor, [next(backwards) if f in setups else f for f in roots]
                )
        if busy and (len(busy) < len(own) or re.search(r"\(\s*\)\s*=\s*default", cls.node.text)):
            self._guess(cls, None, roots)

    def _guess(self, cls: Class, constructor: Function | None, roots: Sequence[Function]) -> None:
        """Adds a less likely use of the class. Buffers whose sizes it leaves unset are left out."""
        run = self._run_methods(cls, constructor, roots)

        def is_set(each: Allocation) -> bool:
            names = each.count.names | each.length.names
            return all(self.symbols[name].kind != "unknown" for name in names)

        events: list[Event] = [
            each
            for each in run.events
            if isinstance(each, Reset)
            or (isinstance(each, Allocation) and not each.arena.is_pool and is_set(each))
        ]
        self.runs.append(replace(run, events=events, doubtful=True, shares_pipe=False))

    def _list_roots(self, cls: Class) -> list[Function]:
        """The methods that no other method calls, in the order that they are taken to run."""
        machine = self._start()
        family = machine.make_object(cls.name, Type(cls.name, cls=cls), from_outside=True).scopes
        methods: dict[str, list[Function]] = {}
        for each in family:
            for name, overloads in each.methods.items():
                is_operator = name.startswith("operator") and name != "operator()"
                if name != each.name and not name.startswith("~") and not is_operator:
                    if name not in methods:
                        methods[name] = list(overloads)
                    elif not self._is_qualified(name):  # it is hidden, but may yet be called
                        methods[name] += filter(self.index.list_allocations, overloads)
        everything = (
            f for each in family for overloads in each.methods.values() for f in overloads
        )
        inner = {name for function in everything for name in function.own_calls}
        # What only another chip's code calls is no entry point on this one.
        left_out = (line for each in self.index.unit.conditionals for line in each.left_out)
        elsewhere = find_called("\n".join(left_out))
        inner |= {
            name
            for name in elsewhere
            if len(self.index.functions.get(name, ())) == 1 and not _SETS_UP.fullmatch(name)
        }
        roots = [f for name, overloads in methods.items() for f in overloads if name not in inner]
        return sorted(roots, key=lambda f: (not _SETS_UP.match(f.name), self._allocates(f)))

    def _is_qualified(self, name: str) -> bool:
        """Whether any code names it with its class, as in `Base::Init()`."""
        pattern = re.compile(rf"::\s*(template\s+)?{name}\b")
        return any(pattern.search(each.source) for each in self.index.every_function)

    def _allocates(self, function: Function) -> bool:
        return self.index.may_allocate(function.source)

    def _find_assigned(self, functions: Sequence[Function]) -> set[str]:
        return {name for each in self.index.find_reachable(functions) for name in each.assigned}

    def _is_sure(self, function: Function, roots: Sequence[Function]) -> bool:
        """Whether it is taken to be called. Others are run as if they may be."""
        if self._allocates(function):
            return True
        if not _SETS_UP.match(function.name):
            return [f for f in roots if not _SETS_UP.match(f.name)] == [function] or (
                function.name == "Process"
            )
        rivals = (f for f in roots if _SETS_UP.match(f.name) and not self._allocates(f))
        return not any(f.assigned & function.assigned for f in rivals if f is not function)

    def _run_methods(
        self, cls: Class, constructor: Function | None, roots: Sequence[Function]
    ) -> Run:
        machine = self._start()
        state, outside = machine.state, machine.pipe
        state.node = cls.node
        with machine.inside(Frame(cls.space)):
            this = machine.make_object(cls.name, Type(cls.name, cls=cls), from_outside=True)
            if constructor:
                machine.invoke(constructor, this, None)
            else:
                machine.run_constructor(this, cls, NOTHING)
        sure = [each for each in roots if self._is_sure(each, roots)]
        setters = [f for f in roots if f in sure or _SETS_UP.match(f.name)]
        set_here = self._find_assigned([*setters, *filter(None, [constructor])])
        set_here |= {named.text for f in self.own for named, _ in f.initialisers}
        unordered = [
            f
            for f in roots
            if not (_SETS_UP.match(f.name) or _RUNS.match(f.name) or self._allocates(f))
        ]
        self._distrust(machine, this, set_here)
        # They may change a default through a reference, which no assignment shows.
        named = {word for f in self.index.find_reachable(unordered) for word in f.words}
        _forget_members(machine, this, (named & _list_defaulted(this)) - set_here)
        owners: dict[Allocation, Function] = {}
        for function in roots:
            start = len(state.events)
            if self._allocates(function):
                _forget_members(machine, this, self._find_assigned(unordered))
            call = partial(machine.invoke, function, this, None)
            if function in sure:
                call()
            elif function.owner is cls or function in setters:
                state.node = function.node
                state.run_if(state.make_test(function.name, "it may not be called"), call)
            made = (each for each in state.events[start:] if isinstance(each, Allocation))
            owners |= dict.fromkeys(made, function)
        calls = tuple(each.name for each in sure)
        return Run(
            cls.name, _list_events(machine), calls, _adds_to(outside, machine), owners=owners
        )

    def _distrust(self, machine: Machine, owner: Object, set_here: set[str]) -> None:
        """A member that no code here sets is set from outside, unless it has a fixed value."""
        for cls in owner.scopes:
            for member in (each for each in cls.fields if each.name not in set_here):
                machine.state.node = member.node
                cell = machine.find_member(owner, member.name, [cls])
                if cell and not cell.constant and not member.shape.reference:
                    self._distrust_member(machine, cell, set_here)

    def _distrust_member(self, machine: Machine, cell: Cell, set_here: set[str]) -> None:
        value, kind = cell.value, cell.type or Type("")
        is_allocator = (kind.target or kind).name in toolkit.ALLOCATORS
        if is_tiling(kind) or (is_allocator and kind.target):
            cell.value = machine.receive(Input((cell.name,), root=True), kind, constant=False)
        elif isinstance(value, Object):
            self._distrust(machine, value, set_here)
        elif value is UNSET or (isinstance(value, Number) and not value.expr.names):
            is_blank = not isinstance(value, Number) or is_false(value.truth)
            if is_blank or cell.name in self.index.ever_assigned:
                machine.state.forget(cell, "no code in this file sets it before it is used")


def _list_events(machine: Machine) -> list[Event]:
    return [*machine.state.events, *machine.state.hidden.values()]


def _list_defaulted(owner: Object) -> set[str]:
    """The numbers among its members that have a default value."""
    return {name for name, cell in owner.cells.items() if isinstance(cell.value, Number)}


def _forget_members(machine: Machine, this: Object, names: set[str]) -> None:
    for name in sorted(names):
        cell = machine.find_member(this, name, list(this.scopes))
        if cell and not cell.constant:
            machine.state.forget(cell, "a method that may be called at any time sets it")


def _adds_to(pipe: Object, machine: Machine) -> bool:
    """Whether the run allocates from that pipe before it resets it."""
    arena = machine.arenas.get(pipe)
    events = (e for e in machine.state.events if isinstance(e, Allocation | Reset))
    return isinstance(next((each for each in events if each.arena is arena), None), Allocation)


def _group_compatible(cls: Class, together: Run) -> list[list[Function]]:
    """Sets of the methods that allocate, each of which surely runs as a whole.

    Two ways to set up the same queue may be alternatives, and so may two overloads. A base's
    method that the class does not call may go unused.
    """
    targets: dict[Function, set[int]] = {}
    for allocation, function in together.owners.items():
        targets.setdefault(function, set()).add(id(allocation.target))
    resets = [at for at, each in enumerate(together.events) if isinstance(each, Reset)]

    def clash(one: Function, other: Function) -> bool:
        alike = bool(_SETS_UP.search(one.name)) == bool(_SETS_UP.search(other.name))
        alike |= not (_RUNS.match(one.name) or _RUNS.match(other.name))  # as Init and Update
        return one.name == other.name or (
            alike and not resets and bool(targets[one] & targets[other])
        )

    candidates = [each for each in targets if each.owner is cls] or list(targets)
    groups: dict[frozenset[Function], list[Function]] = {}
    for first in candidates:
        group = [first]
        for other in candidates:
            if not any(clash(each, other) for each in group):
                group.append(other)
        groups.setdefault(frozenset(group), group)
    return list(groups.values())
