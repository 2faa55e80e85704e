"""Finds a file's entry points, runs them, and gives what they allocate."""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from tiler.model.chip import Chip
from tiler.model.errors import InputError
from tiler.source import toolkit
from tiler.source.index import Class, Function, Index, called, child, parse, parts
from tiler.source.preprocess import ALLOCATION, Preprocessor, Reached, Unit
from tiler.source.state import Frame, State, TooLong
from tiler.source.statements import Machine
from tiler.source.values import TRUE, Type

_FIRST_ARGUMENT = re.compile(r"InitBuffer\s*\(\s*(?:this->)?([^,()]+),")
_WITH_ARGUMENTS = re.compile(ALLOCATION.pattern + r"\s*(<[^(]*>)?\((?!\s*\))")
_SETS_UP = re.compile(r"init|pars|set|prepar|tiling", re.IGNORECASE)
MOST_ENTRIES = 4
_STACK = 6000


@dataclass(frozen=True)
class Source:
    file: str
    folders: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    """Each as `NAME` or `NAME=VALUE`."""


@dataclass(frozen=True)
class Analysis:
    state: State
    unit: Unit
    unreached: list[str]
    """The file's allocations in code that could not be parsed or followed."""
    notes: list[str]
    failure: str = ""


def analyse(source: Source, chip: Chip, overridden: frozenset[str] = frozenset()) -> Analysis:
    modified = os.path.getmtime(source.file) if os.path.exists(source.file) else 0
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _STACK))
    try:
        return _analyse(source, chip, overridden, modified)
    except RecursionError:
        raise InputError(
            f"{source.file}:1: its code or its macros nest too deep to follow."
        ) from None
    finally:
        sys.setrecursionlimit(limit)


@lru_cache(maxsize=1024)
def _holds(condition: str) -> bool:
    value = child(child(parts(parse(f"int x = {condition};"))[0], "declarator"), "value")
    test = Machine(Index(Unit([""], [("", 1)])), State(frozenset())).number(value).truth
    return not test.names and bool(test.at({}))


def _index(source: Source, chip: Chip) -> Index:
    """A header is read after whatever its entry file includes before it, as the compiler does."""
    for entry in _entry_files(source.file):
        reader = _reader(source, chip)
        try:
            reader.read_file(entry)
        except Reached:
            break
    else:
        reader = _reader(source, chip)
    reader.read_file(source.file)
    return Index(reader.unit)


def _entry_files(file: str) -> list[str]:
    folder = os.path.dirname(file)
    if not file.endswith((".h", ".hpp")):
        return []
    parent = os.path.normpath(os.path.join(folder, ".."))
    folders = [folder, *[parent] * (os.path.basename(os.path.abspath(parent)) == "op_kernel")]
    return [
        f for each in folders for f in sorted(glob.glob(os.path.join(glob.escape(each), "*.cpp")))
    ][:MOST_ENTRIES]


def _reader(source: Source, chip: Chip) -> Preprocessor:
    reader = Preprocessor(source.file, source.folders, toolkit.HEADERS, _holds, toolkit.SETTLED)
    for line in toolkit.predefined(chip):
        reader.define(line)
    for define in source.defines:
        name, equals, value = define.partition("=")
        reader.define(f"{name} {value if equals else 1}")
    reader.read_lines("<std>", list(enumerate(toolkit.STANDARD.splitlines(), 1)))
    return reader


@lru_cache(maxsize=8)
def _analyse(source: Source, chip: Chip, overridden: frozenset[str], _modified: float) -> Analysis:
    index, state = _index(source, chip), State(overridden)
    try:
        _Entries(Machine(index, state), source.file).run()
    except TooLong:
        failure = "its code takes too many steps to follow"
        return Analysis(State(overridden), index.unit, [], [], failure)
    own = [
        (line, place)
        for line, place in zip(index.unit.lines, index.unit.places, strict=True)
        if place[0] == source.file
    ]
    text = "\n".join(line for line, _ in own)
    notes, failure = [], ""
    if found := toolkit.SCRATCH_TAKERS.search(text):
        notes.append(
            f"{found[1]} takes the rest of UB if it is given no scratch tensor, "
            "which this check cannot see"
        )
    if state.handed_over and toolkit.MATMUL.search(index.source):
        notes += sorted(
            {
                f"{name} may allocate, and its code was not found"
                for name in state.handed_over.values()
            }
        )
        state.handed_over.clear()  # that is how the library is set up
    if toolkit.MATMUL.search(text):
        notes.append("the Matmul library takes L1 and L0 for itself, which this check cannot see")
    if state.by_hand or toolkit.OTHER_ALLOCATORS.search(text):
        failure = "it places tensors by hand or with LocalMemAllocator"
    if any(map(toolkit.STATIC_ARRAY.search, index.unit.written)):
        failure = "it declares arrays in UB"
    parsed = {
        place
        for function in (f for each in index.functions.values() for f in each)
        if index.place(function.node)[0] == source.file
        for places in [_allocations(index, function)]
        if not function.node.has_error or not state.visited.isdisjoint(places)
        for place in places
    }
    calls = ("{}:{}".format(*place) for line, place in own if _WITH_ARGUMENTS.search(line))
    unreached = [place for place in calls if place not in parsed and place not in state.visited]
    return Analysis(state, index.unit, [*unreached, *state.skipped], notes, failure)


def _allocations(index: Index, function: Function) -> list[str]:
    """Their places. A call with no arguments is the kernel's own method."""
    rows = range(function.node.start_point[0], function.node.end_point[0] + 1)
    lines = ((index.unit.lines[row], index.unit.places[row]) for row in rows)
    return ["{}:{}".format(*place) for line, place in lines if _WITH_ARGUMENTS.search(line)]


class _Entries:
    """Functions that nothing else calls come first; then each class that they did not use."""

    def __init__(self, machine: Machine, file: str) -> None:
        self.machine, self.index, self.state = machine, machine.index, machine.state
        every = [f for each in self.index.functions.values() for f in each]
        self.own = sorted(
            (f for f in every if self.index.place(f.node)[0] == file),
            key=lambda f: f.node.start_byte,
        )
        self.called = {name for f in self.own for name in f.own_calls - {f.name}}
        # What only another chip's code calls is no entry point on this one.
        self.elsewhere = called("\n".join(self.index.unit.skipped))

    def run(self) -> None:
        owners = self.index.owners
        free = [f for f in self.own if f not in owners and self.index.allocates(f.source)]
        classes = list(dict.fromkeys(owners[f] for f in self.own if f in owners))
        for function in (f for f in free if f.name not in self.called):
            self.scenario(None, [function])
        for cls in reversed(classes):  # a derived class follows its base, and runs it
            if not self.state.visited or self.unvisited(
                [f for each in cls.methods.values() for f in each]
            ):
                self.run_class(cls)
        for function in free:
            if self.unvisited([function]):
                self.scenario(None, [function])

    def unvisited(self, functions: Sequence[Function]) -> bool:
        """Whether it has allocations of its own, and none has been run."""
        places = {place for f in functions for place in _allocations(self.index, f)}
        return bool(places) and places.isdisjoint(self.state.visited)

    def run_class(self, cls: Class) -> None:
        family = self.machine.instance(cls.name, Type(cls.name, cls=cls), free=True).scopes
        methods: dict[str, list[Function]] = {}
        for each in family:
            for name, overloads in each.methods.items():
                if name != each.name and not name.startswith(("~", "operator")):
                    methods.setdefault(name, overloads)
        everything = [
            f for each in family for overloads in each.methods.values() for f in overloads
        ]
        inner = {name for f in everything for name in f.own_calls - {f.name}}
        inner |= {
            name
            for name in self.elsewhere
            if len(self.index.functions.get(name, ())) == 1 and not _SETS_UP.fullmatch(name)
        }
        roots = [f for name, overloads in methods.items() for f in overloads if name not in inner]
        own = [f for f in roots if self.index.owners[f] is cls]
        roots = own if any(self.index.allocates(f.source) for f in own) else roots
        roots.sort(key=lambda f: not _SETS_UP.match(f.name))
        allocating = [f for f in roots if self.index.allocates(f.source)]
        setup = [f for f in roots if f not in allocating and _SETS_UP.match(f.name)]
        scenarios = []
        for function in allocating or [None]:  # type: ignore[list-item]
            chosen = [function] if function else []
            for other in allocating:
                if not any(self.are_alternatives(f, other) for f in chosen):
                    chosen.append(other)
            scenarios.append(tuple(f for f in roots if f in chosen or f in setup))
        for steps in dict.fromkeys(scenarios):
            self.scenario(cls, steps)

    def are_alternatives(self, one: Function, other: Function) -> bool:
        """Two ways to set up the same queue are, or two ways to run. One of each follow in turn."""
        alike = bool(_SETS_UP.search(one.name)) == bool(_SETS_UP.search(other.name))
        return one.name == other.name or (alike and bool(self.queues(one) & self.queues(other)))

    def queues(self, function: Function) -> set[str]:
        if self.index.resets(function.source):
            return set()
        return {
            name
            for source in self.index.with_callees(function.source)
            for name in _FIRST_ARGUMENT.findall(source)
        }

    def scenario(self, cls: Class | None, functions: Sequence[Function]) -> None:
        self.state.pipe.reset(TRUE)
        this = None
        if cls:
            with self.machine.inside(Frame(cls.space)):
                this = self.machine.instance(cls.name, Type(cls.name, cls=cls), free=True)
            constructors = sorted(cls.methods.get(cls.name, ()), key=lambda f: len(f.parameters))
            functions = [*constructors[-1:], *functions]
        for function in functions:
            self.machine.invoke(function, this, None)
