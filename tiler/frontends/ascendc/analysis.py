"""Reads a file once for each kind of core and each tiling key, and gathers what it allocates."""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import TRUE, is_false
from tiler.frontends.ascendc.entries import Entries, Run
from tiler.frontends.ascendc.events import Declined, Symbol
from tiler.frontends.ascendc.frames import Build
from tiler.frontends.ascendc.index import Index
from tiler.frontends.ascendc.loops import Machine
from tiler.frontends.ascendc.names import KEY
from tiler.frontends.ascendc.preprocess import Preprocessor, Reached, Unit, stamp_file
from tiler.frontends.ascendc.state import State, TooLong
from tiler.frontends.ascendc.syntax import parse
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError
from tiler.ir.opened import record_input

MOST_ENTRY_FILES = 4
MOST_KEYS = 2000
_EQUALITY = re.compile(r"[(\s]*([1-9]\d*)U?L\s*==[(\s]*([1-9]\d*)U?L[)\s]*")
_STACK = 20_000
_KEPT_ANALYSES = 8


@dataclass(frozen=True)
class Source:
    file: str
    folders: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    """Each as `NAME` or `NAME=VALUE`."""
    keys: frozenset[int] | None = None
    """The tiling keys to read, if not all."""


@dataclass(frozen=True)
class Version:
    """The file as it is built for one kind of core and one tiling key."""

    cores: tuple[str, ...]
    """More than one, if it is the same for each."""
    build: Build
    runs: list[Run]


@dataclass
class Analysis:
    versions: list[Version] = field(default_factory=list)
    symbols: dict[str, Symbol] = field(default_factory=dict)
    indexes: list[Index] = field(default_factory=list)
    keys: set[int] = field(default_factory=set)
    """The tiling keys that the file names."""
    gaps: list[Declined] = field(default_factory=list)
    """What was not read, whichever code runs."""

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(file for index in self.indexes for file in index.unit.files))


_recent: dict[object, tuple[list[object], Analysis]] = {}


def analyse(source: Source, chip: Chip, overridden: frozenset[str] = frozenset()) -> Analysis:
    """`overridden` names variables that are inputs, whatever the code assigns to them."""
    request = (source, chip, overridden, os.getcwd())
    stamps, analysis = _recent.get(request, ([], None))
    if analysis is None or stamps != _stamp(analysis) or _lacks_headers(analysis, source):
        analysis = _analyse_deep(source, chip, overridden)
        _recent[request] = _stamp(analysis), analysis
        for old in list(_recent)[:-_KEPT_ANALYSES]:
            del _recent[old]
    for file in analysis.files:
        record_input(file)
    return analysis


def _stamp(analysis: Analysis) -> list[object]:
    return [os.path.exists(file) and stamp_file(file) for file in analysis.files]


def _lacks_headers(analysis: Analysis, source: Source) -> bool:
    """Whether a header that was missing has been written since."""
    missing = (name for index in analysis.indexes for name in index.unit.missing)
    folders = (os.path.dirname(source.file), *source.folders)
    return any(os.path.isfile(os.path.join(each, name)) for name in missing for each in folders)


def _analyse_deep(source: Source, chip: Chip, overridden: frozenset[str]) -> Analysis:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _STACK))
    try:
        return _Reader(source, chip, overridden).read()
    except RecursionError:
        raise InputError(
            f"{source.file}:1: its code or its macros nest too deep to follow."
        ) from None
    finally:
        sys.setrecursionlimit(limit)


class _Reader:
    def __init__(self, source: Source, chip: Chip, overridden: frozenset[str]) -> None:
        self.source, self.chip, self.overridden = source, chip, overridden
        self.analysis = Analysis()
        self.cores = toolkit.list_cores(chip)
        self._indexes: dict[tuple[str, int | None], Index] = {}

    def read(self) -> Analysis:
        analysis, done = self.analysis, set[int]()
        self._read_key(None)
        while waiting := analysis.keys - done:
            if len(analysis.keys) > MOST_KEYS:
                raise InputError(
                    f"{self.source.file}:1: more than the limit of {MOST_KEYS:,} tiling keys."
                )
            done |= waiting
            wanted = self.source.keys
            for key in sorted(waiting if wanted is None else waiting & wanted):
                self._read_key(key)
        gaps = (gap for index in analysis.indexes for gap in _list_gaps(index, self.source.file))
        analysis.gaps += _drop_repeats(gaps)
        return analysis

    def _read_key(self, key: int | None) -> None:
        first = self.cores[0]
        for core in self.cores:
            index = self._find_index(core, key)
            build = Build(core, key, self.overridden)
            runs = self._run(index, build)
            self.analysis.keys |= build.keys_seen | index.unit.keys
            if core == first and not build.core_matters and not self._tests_core(index):
                self.analysis.versions.append(Version(self.cores, build, runs))
                return
            self.analysis.versions.append(Version((core,), build, runs))

    def _run(self, index: Index, build: Build) -> list[Run]:
        try:
            return Entries(index, self.analysis.symbols, build, self.source.file).run()
        except TooLong:
            pass
        message = "not analysed: its code takes too many steps to follow"
        gap = Declined(
            message, "describe its buffers in a kernel file", TRUE, f"{self.source.file}:1"
        )
        return [Run("", [gap])]

    def _tests_core(self, index: Index) -> bool:
        macros = (m for core in self.cores for m in toolkit.list_core_macros(self.chip, core))
        return not index.unit.tested.isdisjoint(macros)

    def _find_index(self, core: str, key: int | None) -> Index:
        """The preprocessor runs again only for a core or a key that an `#if` asks about."""
        first = self._indexes.get((self.cores[0], None))
        if first and KEY not in self._find_tested():
            key = None
        if first and key is None and not self._tests_core(first):
            return first
        if (core, key) not in self._indexes:
            unit = self._preprocess(core, key)
            alike = (each for each in self.analysis.indexes if each.unit == unit)
            self._indexes[core, key] = next(alike, None) or Index(unit)
            if self._indexes[core, key].unit is unit:
                self.analysis.indexes.append(self._indexes[core, key])
        return self._indexes[core, key]

    def _find_tested(self) -> set[str]:
        return {name for index in self._indexes.values() for name in index.unit.tested}

    def _preprocess(self, core: str, key: int | None) -> Unit:
        """A header is read after what its entry file includes before it, as the compiler does."""
        for entry in _list_entry_files(self.source.file):
            reader = self._start_preprocessor(core, key)
            try:
                reader.read_file(entry)
            except Reached:
                break
            except InputError:
                continue  # that file is not the one being checked
        else:
            reader = self._start_preprocessor(core, key)
        reader.read_file(self.source.file)
        return reader.unit

    def _start_preprocessor(self, core: str, key: int | None) -> Preprocessor:
        reader = Preprocessor(self.source.file, self.source.folders, key, _decide)
        for line in toolkit.list_macros(self.chip, core):
            reader.macros.define(line)
        for define in self.source.defines:
            name, equals, value = define.partition("=")
            reader.macros.define(f"{name} {value if equals else 1}")
        reader.read_lines("<std>", list(enumerate(toolkit.STANDARD.splitlines(), 1)))
        return reader


@lru_cache(maxsize=1024)
def _decide(condition: str) -> bool | None:
    """The value of an `#if`, once its names are replaced. None if it has none."""
    if plain := _EQUALITY.fullmatch(condition):  # as most tests of the tiling key are
        return plain[1] == plain[2]
    root = parse(f"int x = ({condition});")
    if root.broken or len(root.parts) != 1:
        return None
    state = State(Index(Unit([""], [("", 1)])), {})
    test = Machine(state, Build("both", None)).number(root.parts[0].declarator.value).truth
    return None if test.names or state.events else not is_false(test)


def _list_entry_files(file: str) -> list[str]:
    if not file.endswith((".h", ".hpp")):
        return []
    folders = [os.path.dirname(file)]
    parent = os.path.normpath(os.path.join(folders[0], ".."))
    if os.path.basename(os.path.abspath(parent)) == "op_kernel":
        folders.append(parent)
    patterns = (os.path.join(glob.escape(each), "*.cpp") for each in folders)
    return [each for pattern in patterns for each in sorted(glob.glob(pattern))][:MOST_ENTRY_FILES]


def _drop_repeats(gaps: Iterable[Declined]) -> list[Declined]:
    """The first of each that says the same."""
    first: dict[str, Declined] = {}
    for gap in gaps:
        first.setdefault(gap.message, gap)
    return list(first.values())


def _list_gaps(index: Index, file: str) -> Iterator[Declined]:
    """What the text alone shows to have been left out."""
    unit = index.unit
    for name, place in unit.missing.items():
        message = f"the header {name} was not found, so what it declares was not read"
        yield Declined(message, "add -I with the folder that has it", TRUE, place, "warning")
    for place, message in unit.refused.items():
        yield Declined(message, "define what it needs, with -D", TRUE, place)
    for each in unit.conditionals:
        left_out = "\n".join(each.left_out)
        if each.undefined and index.may_allocate(left_out):
            names, effect = each.undefined, "left out code that may allocate"
        elif each.guessed:
            names, effect = each.guessed, "may take the wrong side"
        else:
            continue
        message = f"nothing defines {', '.join(names)}, so this #if {effect}"
        fix = f"give the build's value, as in -D {next(iter(names))}=1"
        yield Declined(message, fix, TRUE, each.place, "warning")
    for place in index.stray_allocations:
        if place.rpartition(":")[0] == file:
            message = "the code around this allocation could not be followed"
            yield Declined(message, "define the macros that it uses, with -D or -I", TRUE, place)
    for function in index.every_function:
        is_implicit = function.name.startswith("operator") and function.name != "operator()"
        if is_implicit and index.may_allocate(function.source):
            message = f"{function.name} allocates, and operators are not followed"
            yield Declined(message, "call a named function", TRUE, index.find_place(function.node))
