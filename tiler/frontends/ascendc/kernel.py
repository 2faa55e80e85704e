"""Adds a source file to a kernel: its buffers, its views, and all that could not be followed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce

from tiler.checks.limits import only_if
from tiler.frontends.ascendc.analysis import Analysis, Source, analyse
from tiler.frontends.ascendc.arithmetic import FALSE, TRUE
from tiler.frontends.ascendc.branches import choose_larger_sides, find_size_names, keep_decided
from tiler.frontends.ascendc.buffers import Buffers, Lack, fail_unless
from tiler.frontends.ascendc.coverage import list_notes
from tiler.frontends.ascendc.events import Allocation, Assumption, Declined
from tiler.frontends.ascendc.names import KEY
from tiler.frontends.ascendc.supplied import KEY_NAMES, Supplied, join_names, list_input_names
from tiler.frontends.ascendc.values import Type, encode_dtype
from tiler.frontends.ascendc.views import Views
from tiler.ir.check import Breach, Check, Values
from tiler.ir.dtypes import DType
from tiler.ir.errors import InputError
from tiler.ir.expr import Expr, as_expr, signature, walk, where
from tiler.ir.kernel import Kernel
from tiler.ir.program import Buffer

MISSING = "missing values"
"""The subject of the check that fails for want of values."""
MOST_CAUSES = 5
"""Of the places where code that a size depends on was not followed."""


@dataclass(frozen=True)
class Reading:
    """What a source gave, and what it still lacks."""

    analysis: Analysis
    buffers: dict[str, Buffer]
    """By name. One that is allocated in several places has the size of whichever applies."""
    dtypes: dict[str, DType]
    """What each buffer is used as, by its name, where that is known."""
    lacking: dict[str, Expr]
    """The names that need values, each with where it is needed. Types are among them."""
    lacking_types: set[str]
    used: set[str]
    """The given names that it uses."""
    settable: set[str]
    """The names that could be given."""
    is_reduced: bool
    """Whether every size is a formula of tiling fields, template parameters and arguments."""


def add_source(
    kernel: Kernel,
    source: Source,
    numbers: Mapping[str, Expr],
    dtypes: Mapping[str, DType],
    override: bool,
) -> Reading:
    """Reads the source's buffers. With `override`, a supplied value may also replace a local or a
    member that the code assigns."""
    given = {**numbers, **{name: as_expr(encode_dtype(dtype)) for name, dtype in dtypes.items()}}
    analysis = analyse(source, kernel.chip)
    inputs = list_input_names(analysis)
    others = frozenset(name for name in (given if override else dtypes) if name not in inputs)
    if others:
        analysis = analyse(source, kernel.chip, others)
    supplied = Supplied(analysis, given, inputs)
    reading = _Adder(kernel, source.file, supplied).add()
    for variable in supplied.used:
        name = supplied.names[variable]
        if name in dtypes and variable not in supplied.types:
            raise InputError(f"{source.file}:1: {name} is a number there, and was given a dtype.")
        if name in numbers and variable in supplied.types:
            raise InputError(f"{source.file}:1: {name} is a type there. Give it one, such as half.")
    return reading


class _Adder:
    def __init__(self, kernel: Kernel, file: str, supplied: Supplied) -> None:
        self.kernel, self.file, self.supplied = kernel, file, supplied
        self.analysis = supplied.analysis
        self._first_check = len(kernel.checks)
        self.buffers, self.views = Buffers(kernel, supplied), Views(kernel, supplied)
        self.is_declined = False
        self.size_premises: dict[int, Expr] = {}
        self.view_premises: dict[int, Expr] = {}
        """Where each assumption behind a size or a view holds. Alike ones are kept once."""

    def add(self) -> Reading:
        supplied, buffers, checks = self.supplied, self.buffers, self.kernel.checks
        for version in self.analysis.versions:
            buffers.add_version(version)
        for version in self.analysis.versions:
            self.views.add_version(version)
        checks += self._check_events()
        checks += (self._check_declined(gap, TRUE) for gap in self.analysis.gaps)
        checks += self._check_something_runs()
        lacking = buffers.lacking
        checks += self._ask_for_values(lacking) if lacking else self.views.gaps
        made = self._revise(buffers.made)
        self._silence_unfounded()
        notes = list_notes(self.kernel.chip, supplied, buffers, self.views)
        self.kernel.notes += [(TRUE, note.replace("{", "{{").replace("}", "}}")) for note in notes]
        variables = {name for each in self.analysis.versions for name in each.build.variables}
        if any("tiling_key_is__" in index.source for index in self.analysis.indexes):
            variables |= set(KEY_NAMES)  # even if no test of the key is reached
        is_formula = all(supplied.symbols[name].kind == "input" for name in lacking)
        return Reading(
            self.analysis,
            _merge_namesakes(made),
            self._find_dtypes(),
            {supplied.spell(name): lack.when for name, lack in lacking.items()},
            {supplied.spell(name) for name in lacking if supplied.symbols[name].is_type},
            {supplied.names[variable] for variable in supplied.used},
            supplied.inputs | variables,
            is_reduced=is_formula and not self.is_declined,
        )

    def _revise(self, made: list[Buffer]) -> list[Buffer]:
        """A finding names no phase where there is only one. Where an assumption fails, the sizes
        may be wrong: that is `unresolved`, and no overflow."""
        has_phases = len({each.lives for each in made}) > 1
        revised = {}
        for each in made:
            holds = _join_bearing(self.size_premises, each.count.names | each.bytes.names)
            exists, count = TRUE, each.count
            if count.op == "where" and count.args[2].value == 0:
                exists, count, _ = count.args
            lives = each.lives if has_phases else frozenset()
            revised[each] = replace(each, lives=lives, count=where(exists & holds, count, 0))
        self.kernel.buffers[:] = [revised.get(each, each) for each in self.kernel.buffers]
        return list(revised.values())

    def _silence_unfounded(self) -> None:
        """Nor is a pool or a view called too small there."""
        every = self.size_premises | self.view_premises
        premises = {"overflow": self.size_premises, "out-of-bounds": every}
        checks = self.kernel.checks
        for at, check in enumerate(checks[self._first_check :], self._first_check):
            if holds := premises.get(check.rule):
                checks[at] = only_if(_join_bearing(holds, check.holds.names), check)

    def _find_dtypes(self) -> dict[str, DType]:
        found: dict[str, DType] = {}
        for version in self.analysis.versions:
            for name, kind in (version.build.sized_as | version.build.used_as).items():
                code = kind.code.given(self.supplied.values) if kind.code is not None else None
                if dtype := Type(kind.name, code).dtype:
                    found.setdefault(name, dtype)
        return found

    def _check_events(self) -> Iterator[Check]:
        """What was declined, and the assumptions behind the formulas that are checked."""
        runs = (run for version in self.analysis.versions for run in version.runs)
        declined = (each.when for run in runs for each in run.events if isinstance(each, Declined))
        in_sizes = set(walk([*self.buffers.formulas, *declined]))
        relevant = in_sizes | set(walk(self.views.formulas))
        for version in self.analysis.versions:
            runs_here = self.supplied.test_key(version)
            for event in (event for run in version.runs for event in run.events):
                if isinstance(event, Declined):
                    yield self._check_declined(event, runs_here)
                elif isinstance(event, Assumption):
                    is_plainly_wrong = not event.holds.names
                    if event.value in relevant or is_plainly_wrong:
                        for_size = event.value in in_sizes or is_plainly_wrong
                        yield from self._check_assumption(event, runs_here, for_size)

    def _check_declined(self, event: Declined, runs_here: Expr) -> Check:
        supplied = self.supplied
        when = runs_here & supplied.fill(event.when)
        fix = event.fix
        last = when.args[1] if when.op == "and" else when
        deciders = last.names - supplied.known
        if deciders and not supplied.find_unfollowed(deciders):
            fix += f"; whether it is reached depends on {supplied.write_options(deciders)}"
        reached = keep_decided(when, supplied.known)
        is_error = event.severity == "error"
        self.is_declined |= is_error and bool(reached.names or reached.at({}))
        check = fail_unless(~reached, event.message, Breach(event.message, fix), event.place)
        return check if is_error else replace(check, rule="unchecked", severity="warning")

    def _check_assumption(
        self, event: Assumption, runs_here: Expr, for_size: bool
    ) -> Iterator[Check]:
        """One that only a view rests on gives a warning."""
        supplied, known = self.supplied, self.supplied.known
        if not find_size_names([event.value]) <= supplied.values.keys():
            return  # it is asked for, or both sides of its branch are taken
        holds, when = supplied.fill(event.holds), runs_here & supplied.fill(event.when)
        is_branching = holds.names - known <= event.value.names
        fails = where(holds, 0, 1)
        if is_branching and (sides := choose_larger_sides([fails], known, supplied.types)):
            holds = sides.apply(holds)  # on the side where it fails, if it can
        if lacking := set(holds.names - known):
            if for_size:
                self.buffers.note_lack(lacking, when, event.place, [])
            return
        holds |= ~keep_decided(when, known)
        breach = Breach(event.message, event.fix)
        check = fail_unless(holds, event.message, breach, event.place)
        if event.rule == "field-range":
            yield replace(check, rule="field-range")
        elif for_size:
            self.size_premises[signature(holds)] = holds
            yield check
        else:
            self.view_premises[signature(holds)] = holds
            yield replace(check, rule="unchecked", severity="warning")

    def _check_something_runs(self) -> Iterator[Check]:
        """A file, or a tiling key, that allocates nothing has not been checked at all."""
        allocates, keys = FALSE, []
        for version in self.analysis.versions:
            events = (event for run in version.runs for event in run.events)
            if any(isinstance(event, Allocation | Declined) for event in events):
                allocates |= self.supplied.test_key(version)
                keys.append(version.build.key)
        chip, place = self.kernel.chip.name, f"{self.file}:1"
        if KEY in self.supplied.values:
            named = join_names(map(str, self.analysis.keys))
            message = f"not analysed: no InitBuffer call is reached on {chip} under this tiling key"
            yield fail_unless(allocates, "key", Breach(message, f"the file names {named}"), place)
        elif not keys:
            self.is_declined = True
            message = f"not analysed: no InitBuffer call is reached on {chip}"
            breach = Breach(message, "describe its buffers in a kernel file")
            yield fail_unless(FALSE, "nothing", breach, place)

    def _ask_for_values(self, lacking: dict[str, Lack]) -> Iterator[Check]:
        symbols = self.supplied.symbols
        inputs = {name: lack for name, lack in lacking.items() if symbols[name].kind != "unknown"}
        if inputs:
            yield self._ask_for_inputs(inputs)
        causes: dict[tuple[str, str], tuple[str, Lack]] = {}
        for name in (each for each in lacking if each not in inputs):
            symbol, lack = symbols[name], lacking[name]
            _, earlier = causes.get((symbol.place, symbol.label), (name, replace(lack, when=FALSE)))
            causes[symbol.place, symbol.label] = (
                name,
                replace(earlier, when=earlier.when | lack.when),
            )
        rest = FALSE
        for _, lack in list(causes.values())[MOST_CAUSES - 1 :]:
            rest |= lack.when
        for at, (name, lack) in enumerate(list(causes.values())[:MOST_CAUSES], 1):
            yield self._explain_unfollowed(
                name, lack if at < MOST_CAUSES else replace(lack, when=rest)
            )

    def _ask_for_inputs(self, lacking: dict[str, Lack]) -> Check:
        supplied, needed = self.supplied, FALSE
        for lack in lacking.values():
            needed |= lack.when

        def explain(values: Values) -> Breach:
            names = [name for name, lack in lacking.items() if lack.when.at(values)]
            by_kind = sorted({(name not in supplied.types, supplied.spell(name)) for name in names})
            return Breach(
                f"the sizes need values for {', '.join(name for _, name in by_kind)}",
                f"fill in {supplied.write_options(names)}",
            )

        place = min((each.place for each in lacking.values()), key=lambda p: (len(p), p))
        return Check("unresolved", MISSING, ~needed, explain, place)

    def _explain_unfollowed(self, variable: str, lack: Lack) -> Check:
        supplied = self.supplied
        symbol = supplied.symbols[variable]
        stored = {name for each in self.analysis.versions for name in each.build.variables}
        is_named = symbol.label in stored or symbol.is_type or symbol.label.isupper()
        name = symbol.label if is_named or not lack.holder else lack.holder
        fixes = []
        if (is_named or lack.holder) and name not in supplied.inputs:
            fixes.append(f"fill in --set {name}={'half' if symbol.is_type and is_named else 'N'}")
        if missing := [name for index in self.analysis.indexes for name in index.unit.missing]:
            fixes.append(f"add -I for {join_names(missing[:3])}, not found")
        message = f"the sizes need values for {symbol.label}, which was not followed: {symbol.why}"
        breach = Breach(message, "; or ".join(fixes) or "describe its buffers in a kernel file")
        is_here = symbol.place and not symbol.place.startswith("<")
        return fail_unless(
            ~lack.when, symbol.label, breach, symbol.place if is_here else lack.place
        )


def _join_bearing(premises: Mapping[int, Expr], names: frozenset[str]) -> Expr:
    """Where all the premises hold that are about those variables alone."""
    bearing = (each for each in premises.values() if each.names and each.names <= names)
    return reduce(Expr.__and__, bearing, TRUE)


def _merge_namesakes(buffers: list[Buffer]) -> dict[str, Buffer]:
    """Where several of one name exist, the smallest is what can be relied on."""
    merged: dict[str, Buffer] = {}
    for buffer in buffers:
        first = merged.setdefault(buffer.name, buffer)
        if first is not buffer:
            is_smaller = (buffer.count > 0) & (first.count.eq(0) | (buffer.bytes < first.bytes))
            size = where(is_smaller, buffer.bytes, first.bytes)
            count = where(is_smaller, buffer.count, first.count)
            merged[buffer.name] = replace(first, shape=(size,), bytes=size, count=count)
    return merged
