"""Turns what a source file allocates into the buffers and checks of a kernel."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from tiler.model.check import Breach, Check, Values
from tiler.model.chip import BLOCK_BYTES, Chip
from tiler.model.dtypes import UINT8, DType
from tiler.model.errors import InputError
from tiler.model.expr import Expr, align_up, apply, as_expr, signature, total, walk, where
from tiler.model.kernel import Kernel
from tiler.model.program import Buffer
from tiler.rules.limits import only_if, within
from tiler.source.analysis import Analysis, Source, analyse
from tiler.source.branches import bytes_of, given, larger_sides, names_of, rewritten, size_names
from tiler.source.names import SIDES
from tiler.source.state import Allocation, Arena
from tiler.source.values import FALSE, TRUE, dtype_code

MISSING = "missing values"
"""The subject of the check that fails for want of values."""
ALIASES = {"GetBlockNum": "block_dim", "TILING_KEY_VAR": "tiling_key"}
SHOWN_NAMES = 8


@dataclass(frozen=True)
class Reading:
    """What a source still lacks, and which of the given names it uses."""

    numbers: list[str]
    types: list[str]
    used: set[str]
    text: str


def allocations(analysis: Analysis) -> list[Allocation]:
    return [each for arena in analysis.state.arenas for phase in arena.phases for each in phase]


def variables(analysis: Analysis) -> set[str]:
    lengths = (arena.length.names for arena in analysis.state.arenas if arena.length is not None)
    return set().union(*map(names_of, allocations(analysis)), *lengths) - set(SIDES)


def spellings(variable: str) -> list[str]:
    """A field may be given by its bare name or, to tell it from another, with its path."""
    words = variable.split(".")
    return [
        *("_".join(words[at:]) for at in range(len(words))),
        *filter(None, [ALIASES.get(variable)]),
    ]


def add_source(
    kernel: Kernel,
    source: Source,
    numbers: Mapping[str, Expr],
    dtypes: Mapping[str, DType],
    override: bool,
) -> Reading:
    """With `override`, a given name that is no input replaces a local or a member of that name."""
    supplied = {**numbers, **{name: as_expr(dtype_code(dtype)) for name, dtype in dtypes.items()}}
    analysis = analyse(source, kernel.chip)
    inputs = {name for variable in variables(analysis) for name in spellings(variable)}
    others = frozenset(name for name in (supplied if override else dtypes) if name not in inputs)
    if others:
        analysis = analyse(source, kernel.chip, others)
    keys = {v: name for v in variables(analysis) for name in spellings(v)[::-1] if name in supplied}
    for variable, key in keys.items():
        if key in dtypes and variable not in analysis.state.types:
            raise InputError(f"{source.file}:1: {key} is a number there, and was given a dtype.")
    builder = _Builder(
        kernel, source, analysis, {variable: supplied[key] for variable, key in keys.items()}
    )
    numbers_missing, types_missing = builder.build()
    used = {*keys.values(), *others & analysis.state.overrode}
    return Reading(numbers_missing, types_missing, used, "\n".join(analysis.unit.lines))


class _Builder:
    def __init__(
        self, kernel: Kernel, source: Source, analysis: Analysis, values: dict[str, Expr]
    ) -> None:
        self.kernel, self.chip = kernel, kernel.chip
        self.file, self.analysis = source.file, analysis
        self.phased = sum(map(bool, analysis.state.pipe.phases)) > 1
        self.values = values
        self.known = {name for value in values.values() for name in value.names}
        self.types = {name for name, kind in analysis.state.kinds.items() if "type" in kind}
        self.missing: dict[str, Allocation] = {}
        self.undecided: set[str] = set()
        self.needed = FALSE
        """Where a buffer with a missing size may exist."""
        self.seen: set[int] = set()

    def build(self) -> tuple[list[str], list[str]]:
        analysis = self.analysis
        for arena in analysis.state.arenas:
            for number, phase in enumerate(filter(None, arena.phases), 1):
                for memory in self.chip.memories:
                    self.add_phase(
                        arena,
                        number,
                        memory,
                        [each for each in phase if _memory(each, self.chip) == memory],
                    )
        for each in (each for each in allocations(analysis) if each.position is None):
            when = _decided_part(rewritten(each.when, self.values), self.known)
            message = f"the position of {each.name} is not known, so neither is its memory"
            self.unresolved(
                "position", message, "check a file that declares it, or add -I", each.place, ~when
            )
        self.guard_divisions()
        self.add_notes()
        if analysis.failure or not allocations(analysis):
            self.not_analysed()
        elif analysis.unreached:
            self.unresolved(
                "unreached",
                "the code around this allocation could not be followed",
                "define the macros that it uses, with -D or -I, or describe it in a kernel file",
                analysis.unreached[0],
            )
        for place, name in analysis.state.handed_over.items():
            message = f"{' '.join(name.split())} may allocate, and its code was not found"
            self.unresolved("unseen", message, "add -I for the header that defines it", place)
        short = {name: self.short(name) for name in self.missing}
        numbers, types = (
            sorted({s for n, s in short.items() if (n in self.types) == wanted})
            for wanted in (False, True)
        )
        if self.missing:
            self.ask_for(numbers, types)
        return numbers, types

    def short(self, variable: str) -> str:
        bare = variable.rpartition(".")[2]
        shared = sum(other.rpartition(".")[2] == bare for other in variables(self.analysis)) > 1
        return spellings(variable)[0] if shared else bare

    def add_phase(self, arena: Arena, number: int, memory: str, phase: list[Allocation]) -> None:
        on_vector = memory == "ub" or not self.chip.split
        sides = dict(
            zip(
                SIDES, map(as_expr, (on_vector, memory != "ub" or not self.chip.split)), strict=True
            )
        )
        values = {**self.values, **sides}
        phase = [
            each
            for each in (given(each, values) for each in phase)
            if each.when.names or each.when.at({})
        ]
        length = None if arena.length is None else rewritten(arena.length, values)
        lacking = size_names(phase) | (length.names if length is not None and phase else set())
        lacking -= self.known
        for each in phase:
            for name in lacking & (
                names_of(each) | (length.names if length is not None else set())
            ):
                self.missing.setdefault(name, each)
                self.needed |= _decided_part(each.when, self.known)
        phase = [each for each in phase if lacking.isdisjoint(each.count.names | each.length.names)]
        self.undecided |= {name for each in phase for name in names_of(each)} - self.known
        settled = larger_sides(phase, self.known, self.types)
        if settled is None:
            self.missing.update(
                {name: each for each in phase for name in names_of(each) - self.known}
            )
            self.needed = TRUE
        elif (
            settled
            and (key := hash((arena.name, *((e.place, signature(bytes_of(e))) for e in settled))))
            not in self.seen
        ):
            self.seen.add(key)
            if length is None:
                self.add_buffers(memory, settled, number)
            elif length.names <= self.known:
                self.kernel.checks.append(_pool_check(arena, settled, length))

    def add_buffers(self, memory: str, phase: list[Allocation], number: int) -> None:
        whole = self.chip.memories[memory].safe
        if (
            sum(not e.queue and e.length.op == "const" and e.length.value >= whole for e in phase)
            > 1
        ):
            self.not_analysed(f"it claims all of {memory.upper()} twice, just for its address")
            return
        for each in phase:
            self.kernel.buffers.append(
                Buffer(
                    each.name,
                    memory,
                    UINT8,
                    (each.length,),
                    align_up(each.length, BLOCK_BYTES),
                    where(each.when, each.count, 0),
                    align=BLOCK_BYTES,
                    lives=frozenset({str(number)} if self.phased else ()),
                    queue=each.position if each.queue else None,
                    place=each.place,
                )
            )
            what = f"the length of {each.name}"
            checks = [
                within("limit", what, each.length, 0, None, each.place),
                within("limit", f"the count of {each.name}", each.count, 0, None, each.place),
                replace(
                    within(
                        "limit",
                        f"{what}, for a CPU debug build,",
                        apply("max", each.length, 0 - each.length),
                        1,
                        None,
                        each.place,
                    ),
                    severity="warning",
                ),
            ]
            self.kernel.checks += (only_if(each.when, check) for check in checks)

    def guard_divisions(self) -> None:
        sizes = (part for each in allocations(self.analysis) for part in (each.count, each.length))
        divisors = {node.args[0] for node in walk(sizes) if node.op == "nonzero"}
        for divisor, reached, place in self.analysis.state.divisions:
            if divisor in divisors or not divisor.names:
                holds = rewritten(apply("!=", divisor, 0) | ~reached, self.values)
                if holds.names <= self.known:
                    self.unresolved(
                        "division",
                        "a size divides by zero here",
                        f"change {' or '.join(sorted(holds.names)) or 'the values'}",
                        place,
                        holds,
                    )

    def add_notes(self) -> None:
        notes = list(self.analysis.notes)
        if undecided := self.undecided - self.missing.keys():
            notes.append(
                f"took the larger side of branches on {_listed(map(self.short, undecided))}"
            )
        if self.missing:
            notes.append("the totals leave out the buffers that lack values")
        if self.analysis.unit.hidden:
            notes.append(
                f"an #if on {_listed(self.analysis.unit.hidden)} left allocations out; see -D"
            )
        if zeroed := self.analysis.unit.zeroed.keys() - self.analysis.unit.hidden.keys():
            notes.append(f"an #if took {_listed(zeroed)} for 0; see -D")
        self.kernel.notes += [(TRUE, note.replace("{", "{{").replace("}", "}}")) for note in notes]

    def unresolved(
        self, subject: str, message: str, fix: str, place: str, holds: Expr = FALSE
    ) -> None:
        breach = Breach(message, fix)
        self.kernel.checks.append(Check("unresolved", subject, holds, lambda _: breach, place))

    def not_analysed(self, why: str = "") -> None:
        why = why or self.analysis.failure or f"no InitBuffer call is reached on {self.chip.name}"
        fix = "describe its buffers in a kernel file"
        if hidden := self.analysis.unit.hidden:
            fix = f"define {' or '.join(hidden)} with -D, or {fix}"
        self.unresolved("not analysed", f"not analysed: {why}", fix, f"{self.file}:1")

    def ask_for(self, numbers: list[str], types: list[str]) -> None:
        line = " ".join(
            [*(f"--set {name}=half" for name in types), *(f"--set {name}=N" for name in numbers)]
        )
        unseen = any("unknown" in self.analysis.state.kinds.get(name, "") for name in self.missing)
        headers = [
            name
            for name in dict.fromkeys(self.analysis.unit.missing)
            if "." in name and "kernel_tiling" not in name
        ]
        hint = f"; or add -I for {_listed(headers[:3])}, not found" * bool(unseen and headers)
        place = min((each.place for each in self.missing.values()), key=lambda p: (len(p), p))
        message = f"the sizes need values for {', '.join([*types, *numbers])}"
        self.unresolved(MISSING, message, f"fill in {line}{hint}", place, ~self.needed)


def _memory(each: Allocation, chip: Chip) -> str | None:
    """A bound queue lives at its target, unless that is off chip or CO2."""
    position = each.position
    if each.bound:
        source, target = each.bound
        position = source if target in ("GM", "CO2") else target
    return None if position in (None, "GM") else chip.memory_at(str(position))


def _decided_part(when: Expr, known: Collection[str]) -> Expr:
    if when.op == "and":
        return _decided_part(when.args[0], known) & _decided_part(when.args[1], known)
    return when if when.names <= set(known) else TRUE


def _pool_check(pool: Arena, phase: list[Allocation], length: Expr) -> Check:
    used, room = total(map(bytes_of, phase)), align_up(length, BLOCK_BYTES)

    def explain(values: Values) -> Breach:
        need, most = used.at(values), room.at(values)
        names = ", ".join(each.name for each in phase if each.when.at(values))
        message = (
            f"the pool {pool.name} needs {need:,} B, {need - most:,} B more than its {most:,} B"
        )
        return Breach(f"{message}, for {names}", "shrink those, or lengthen the pool")

    return Check("overflow", pool.name, used <= room, explain, phase[-1].place, excess=used - room)


def _listed(names: Iterable[str]) -> str:
    first = sorted(set(names))
    return ", ".join(first[:SHOWN_NAMES]) + ", ..." * (len(first) > SHOWN_NAMES)
