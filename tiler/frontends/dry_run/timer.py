"""Times one launch of a kernel, in the two runs that `cpp/runtime/timing.h` describes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tiler.frontends.dry_run.device import MEMORIES, Device, Ran
from tiler.frontends.dry_run.places import find_place, look_up
from tiler.frontends.dry_run.records import Launch, Launching, Place
from tiler.ir.chip import INSTRUCTIONS
from tiler.ir.plan import Timing
from tiler.sim import traced
from tiler.sim.memory import Rates
from tiler.sim.traced import Census, Price, Pricer, Work

SORTS = ("copy", "vector", "mmad", "scalar", "unpriced", "barrier", "one slot", "wait")
CAUSES = ("load", "slot", "result", "other_core", "issue", "barrier")
PIPES = ("scalar", "vector", "cube", "mte1", "mte2", "mte3", "fixpipe")
"""These three are in the order of the runtime's."""
_CENSUS, _CLOCKS = 1, 2
_FREE = Price(0)


class Entry(NamedTuple):
    """A call in the source, with one set of sizes. A wait is one too."""

    sort: str
    name: str
    pipe: str
    library: str
    site: int
    work: Work
    cause: str = "busy"
    awaited: str = ""
    """The pipe that a wait is for."""

    @property
    def place(self) -> Place | None:
        return find_place(self.library, [self.site])


class SlowestCore(NamedTuple):
    """Of one kind: the vector cores, or the cubes. Times are in cycles."""

    number: int
    steps: int
    start: int
    end: int
    spent: Sequence[int]
    """On each entry."""
    worked: int
    """By all the cores of its kind."""


class Stretch(NamedTuple):
    is_cube: bool
    entry: int
    start: int
    end: int


@dataclass(frozen=True)
class Clocked:
    timing: Timing
    entries: Sequence[Entry]
    slowest: dict[bool, SlowestCore]
    """By whether it is a cube."""
    spans: Sequence[Sequence[Stretch]] = ()
    """Of the slowest cores, in each window that was asked for."""


class Trial(NamedTuple):
    """A change to how the kernel runs, which the source does not have."""

    doubles_slots: bool = False
    drops_barriers: bool = False


class Timer:
    """Takes the census at once. The device must run nothing else until `run_clocks` is done."""

    def __init__(
        self, device: Device, libraries: tuple[str, ...], launch: Launch, cache: str, trial: Trial
    ) -> None:
        self.chip = chip = device.chip
        self._device, self._libraries, self._launch, self._trial = device, libraries, launch, trial
        self.ran = self._run(_CENSUS, Rates(chip).room)
        counted = self.ran.timed or {}
        launching = Launching(counted.get("launching", Launching.VECTOR))
        self._launch = launch._replace(launching=launching)  # which spares the probes
        self.is_mixed = launching in (Launching.ONE_TO_ONE, Launching.ONE_TO_TWO)
        self.cores: int = counted.get("cores", 0)
        self.room: int = counted.get("room", 0)
        """How many cores the chip can run at once."""
        self.entries = [self._read_entry(each) for each in counted.get("entries", ())]
        self.pricer = Pricer(self._make_census(counted), chip, cache)
        prices = [self.pricer.price(entry.work) for entry in self.entries]
        self.prices = [price or _FREE for price in prices]
        self.unpriced = [
            entry
            for entry, price in zip(self.entries, prices, strict=True)
            if price is None and entry.sort not in ("barrier", "one slot")
        ]

    def look_up_places(self, entries: Sequence[Entry]) -> None:
        """Makes their `place` quick."""
        for library in self._libraries:
            look_up(library, (entry.site for entry in entries if entry.library == library))

    def run_clocks(
        self,
        prices: Sequence[Price] | None = None,
        watched: Clocked | None = None,
        windows: Sequence[tuple[int, int]] = (),
    ) -> Clocked | None:
        """None if the launch does not run to its end.

        With `watched`, an earlier result, it keeps its slowest cores' spans within the windows.
        """
        if not self.ran.is_whole:
            return None
        costs, slowest = self.chip.overheads, watched.slowest if watched else {}
        words = [costs.issue_cycles, costs.flag_cycles, costs.barrier_us * self.chip.clock_mhz]
        words += [slowest[kind].number if kind in slowest else -1 for kind in (False, True)]
        for records in (windows, prices or self.prices):
            words += [len(records), *(int(number) for record in records for number in record)]
        ran = self._run(_CLOCKS, *words)
        if not ran.is_whole:
            return None
        entries = [*self.entries, *map(self._read_entry, ran.timed["waits"])]
        cores = {
            bool(is_cube): SlowestCore(**core)
            for is_cube, core in enumerate(ran.timed["slowest"])
            if core["number"] >= 0
        }
        spans = [[Stretch(*span) for span in window] for window in ran.timed["spans"]]
        return Clocked(self._make_timing(entries, cores), entries, cores, spans)

    def _run(self, mode: int, *figures: float) -> Ran:
        words = " ".join(str(round(figure)) for figure in (mode, *self._trial, *figures))
        return self._device.run(self._libraries, self._launch, words)

    def name_pipe(self, pipe: str, is_cube: bool) -> str:
        """Where both kinds of core run, those that both have are told apart."""
        if self.is_mixed and not is_cube and pipe in ("mte2", "scalar"):
            return f"vector_{pipe}"
        return "cube_mte3" if self.is_mixed and is_cube and pipe == "mte3" else pipe

    def _read_entry(self, fields: Any) -> Entry:
        sort, facts, is_cube = SORTS[fields["sort"]], fields["facts"], fields["build"] == 1
        work = Work(_read_task(sort, facts), fields["count"], fields["missed"])
        pipe = self.name_pipe(PIPES[fields["pipe"]], is_cube)
        library = self._libraries[fields["build"]]
        entry = Entry(sort, fields["name"], pipe, library, fields["site"], work)
        if sort == "wait":
            awaited = self.name_pipe(PIPES[facts[1]], is_cube)
            return entry._replace(cause=CAUSES[facts[0]], awaited=awaited)
        return entry

    def _make_census(self, counted: Any) -> Census:
        works = tuple(entry.work for entry in self.entries)
        moved = sum(
            work.task.size * work.count_run
            for work in works
            if isinstance(work.task, traced.Copied) and traced.is_global(work.task)
        )
        sharers = min(moved / max(counted.get("busiest", 0), 1), self.room)
        sorts = {entry.sort for entry in self.entries}
        return Census(
            works,
            self._launch.blocks,
            counted.get("footprint", 0),
            max(sharers, 1.0),
            uses_cube=self._launch.launching != Launching.VECTOR or "mmad" in sorts,
            uses_vector="vector" in sorts,
        )

    def _make_timing(self, entries: Sequence[Entry], cores: dict[bool, SlowestCore]) -> Timing:
        busy: dict[str, float] = defaultdict(float)
        for is_cube, core in cores.items():
            for entry, cycles in zip(entries, core.spent, strict=False):
                if cycles and entry.cause == "busy":
                    busy[entry.pipe] += cycles
            issuing = core.steps * self.chip.overheads.issue_cycles
            busy[self.name_pipe("scalar", is_cube)] += issuing
        pricer = self.pricer
        return Timing(
            self.chip.clock_mhz,
            launch=pricer.price_launch(),
            core=max((core.end for core in cores.values()), default=0),
            l2=pricer.l2_floor,
            memory=pricer.memory_floor,
            busy=dict(busy),
            l2_bytes=pricer.l2_bytes,
            memory_bytes=pricer.memory_bytes,
        )


def _read_task(sort: str, facts: Sequence[int]) -> traced.Task | None:
    if sort == "copy":
        rows, row_bytes, pitch, alignment, source, target, is_atomic, bypasses_l2 = facts
        memories = ("gm", *MEMORIES, "none")
        ends = memories[source], memories[target]
        flags = bool(is_atomic), bool(bypasses_l2)
        return traced.Copied(*ends, rows, row_bytes, pitch, alignment, *flags)
    if sort == "vector" and facts[2] < len(INSTRUCTIONS):
        return traced.Computed(INSTRUCTIONS[facts[2]], facts[0], facts[1])
    if sort == "mmad":
        return traced.Multiplied(*facts[:4])
    return traced.Accessed(bool(facts[0])) if sort == "scalar" else None
