"""Where to tune first: each kernel of a profiled model against the best plan for its shape."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median_high

from tiler.frontends.targets import open_target
from tiler.inputs.chip_profile import bundled_chips, bundled_parts
from tiler.inputs.table import Row
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, NoTilingError, TilerError
from tiler.ir.operator import Shape
from tiler.ir.plan import Plan
from tiler.measure.profiled_ops import Match, match
from tiler.measure.profiler import Call, Launch, read_calls
from tiler.search.plan import find_plan

SAME_CLOCK = 0.01
MAX_NAMED_CHIPS = 5
PIPE_COLUMNS = {"cube": "mac_us", "mte1": "mte1_us", "mte2": "mte2_us", "fixpipe": "fixpipe_us"}


@dataclass(frozen=True)
class CallGroup:
    """The calls of one type and shape."""

    calls: list[Call]
    match: Match
    shape: Shape
    plan: Plan

    @property
    def total_us(self) -> float:
        return sum(call.time_us for call in self.calls)

    @property
    def measured_us(self) -> float:
        return self.total_us / len(self.calls)

    @property
    def gain_us(self) -> float:
        return max(self.total_us - float(self.plan.time_us) * len(self.calls), 0.0)

    @property
    def measured_pipes(self) -> dict[str, float]:
        """The share of the time for which each was busy."""
        busy: dict[str, float] = defaultdict(float)
        for call in self.calls:
            for pipe, us in call.pipes.items():
                busy[pipe] += us
        time = sum(call.time_us for call in self.calls if call.pipes)
        return {pipe: round(us / time, 4) for pipe, us in busy.items()}

    @property
    def measured_pipe(self) -> str | None:
        pipes = self.measured_pipes
        return max(pipes, key=pipes.__getitem__, default=None)

    @property
    def predicted_pipe(self) -> str:
        """The busiest, even where a bandwidth is the limit: the profiler sees only pipes."""
        return str(max(self.plan.pipes, key=self.plan.pipes.__getitem__))


@dataclass(frozen=True)
class Unmodelled:
    reason: str
    calls: list[Call]

    @property
    def total_us(self) -> float:
        return sum(call.time_us for call in self.calls)

    @property
    def types(self) -> dict[str, float]:
        """The time of each, longest first."""
        times: dict[str, float] = defaultdict(float)
        for call in self.calls:
            times[call.type or "no type"] += call.time_us
        return dict(sorted(times.items(), key=lambda item: -item[1]))


@dataclass(frozen=True)
class Survey:
    file: str
    chip: Chip
    inferred: bool
    notes: list[str]
    kernels: list[CallGroup]
    """From the most time to be gained to the least."""
    unmodelled: list[Unmodelled]


def survey(file: str, chip: Chip | None = None) -> Survey:
    """Without `chip`, it is inferred. Raises InputError if the capture leaves that in doubt."""
    calls = read_calls(file)
    clock, notes = _find_clock(calls), []
    chosen, alike = (chip, []) if chip else _infer_chip(file, calls)
    if alike:
        notes.append(
            f"the chip is taken as {chosen.name}, but {_describe_evidence(calls)} fit "
            f"{_name_chips(alike)} just as well; name yours with --chip"
        )
    elif chip is None:
        notes.append(f"the chip is inferred from {_describe_evidence(calls)}; --chip overrides it")
    elif clock and not _is_same_clock(clock, chip.clock_mhz):
        notes.append(
            f"the profile ran at {clock:.0f} MHz, but {chip.name} has {chip.clock_mhz:.0f} MHz"
        )
    kernels = []
    left: dict[str, list[Call]] = defaultdict(list)
    for found, group in _group_calls(calls):
        kernel = found if isinstance(found, str) else _plan_calls(found, group, chosen)
        if isinstance(kernel, str):
            left[kernel] += group
        else:
            kernels.append(kernel)
    kernels.sort(key=lambda kernel: (-kernel.gain_us, -kernel.total_us))
    unmodelled = sorted(map(Unmodelled, left, left.values()), key=lambda each: -each.total_us)
    return Survey(file, chosen, chip is None, notes, kernels, unmodelled)


def measurement_rows(file: str, chip: Chip | None = None) -> list[Row]:
    """A row of measurements for each call, in the file's order.

    One that cannot be modelled, or whose amount of work is not recorded, has a `reason` and no
    `op`.
    """
    result = survey(file, chip)
    for note in result.notes:
        logging.getLogger("tiler").warning("note: %s: %s.", file, note)
    common = {"chip": result.chip.file or result.chip.name, "source": os.path.basename(file)}
    described = [(each.calls, {"reason": each.reason}) for each in result.unmodelled]
    described += [(kernel.calls, _make_cells(kernel)) for kernel in result.kernels]
    rows = []
    for calls, cells in described:
        for call in calls:
            time = {"time_us": str(call.time_us)} if call.time_us else {}
            pipes = {
                name: str(call.pipes[p]) for p, name in PIPE_COLUMNS.items() if p in call.pipes
            }
            rows.append(Row(call.place, cells | common | time, {"type": call.type, **pipes}))
    return sorted(rows, key=lambda row: int(row.place.rpartition(":")[2]))


def _make_cells(kernel: CallGroup) -> dict[str, str]:
    if not kernel.match.known_work:
        return {"reason": "the amount of work is not recorded"}
    cells = {name: str(int(v) if isinstance(v, bool) else v) for name, v in kernel.shape.items()}
    return {"op": kernel.match.op, **cells}


def _group_calls(calls: Sequence[Call]) -> Iterator[tuple[Match | str, list[Call]]]:
    groups: dict[tuple[str, str], tuple[Match | str, list[Call]]] = {}
    for call in calls:
        found = match(call)
        groups.setdefault((call.type, repr(found)), (found, []))[1].append(call)
    yield from groups.values()


def _plan_calls(found: Match, calls: list[Call], chip: Chip) -> CallGroup | str:
    """Plans each shape that the calls may have had, and keeps the slowest."""
    kernels = []
    for shape in found.shapes:
        try:
            plan = find_plan(
                open_target(found.op).overridden(chip, shape, settings={"cache": "model"})
            )
        except NoTilingError:
            return f"no tiling of {found.op} fits {chip.name}"
        except TilerError as error:
            return error.drop_place("--dtype").split(". ")[0].rstrip(".")
        kernels.append(CallGroup(calls, found, shape, plan))
    return max(kernels, key=lambda kernel: kernel.plan.time_us)


def _is_same_clock(clock: float, other: float) -> bool:
    return abs(clock - other) <= SAME_CLOCK * other


def _find_clock(calls: Sequence[Call]) -> float:
    """0 if no cycles were counted."""
    clocks = [launch.clock_mhz for call in calls for launch in call.launches]
    return median_high(clocks) if clocks else 0.0


def _list_launches(calls: Sequence[Call]) -> list[tuple[str, Launch]]:
    """The launches that had a core for each block, with their kernel's type.

    They are known by their clock: where blocks outnumber cores, the clock appears lower.
    """
    clock = _find_clock(calls)
    return [
        (c.type, each)
        for c in calls
        for each in c.launches
        if _is_same_clock(each.clock_mhz, clock)
    ]


def _describe_evidence(calls: Sequence[Call]) -> str:
    widest: Counter[str] = Counter()
    for _, launch in _list_launches(calls):
        widest[launch.unit] = max(widest[launch.unit], launch.blocks)
    blocks = " and ".join(f"{count} {unit}" for unit, count in sorted(widest.items()))
    return f"up to {blocks} blocks at {_find_clock(calls):.0f} MHz"


def _name_chips(chips: Sequence[Chip]) -> str:
    names = [chip.name for chip in chips[:MAX_NAMED_CHIPS]]
    if len(chips) > MAX_NAMED_CHIPS:
        names.append(f"{len(chips) - MAX_NAMED_CHIPS} more")
    return " or ".join(names)


def _infer_chip(file: str, calls: Sequence[Call]) -> tuple[Chip, list[Chip]]:
    """The chip, and the other parts that fit as well. A main chip goes before those."""
    main = bundled_chips()
    launches, clock = _list_launches(calls), _find_clock(calls)
    possible, filled = [], []
    for chip in (chip for chip in main + bundled_parts() if not chip.gpu):
        cores = {"cube": chip.cores, "vector": chip.vector_cores}
        if _is_same_clock(clock, chip.clock_mhz) and all(
            x.blocks <= cores[x.unit] for _, x in launches
        ):
            possible.append(chip)
            # One type of kernel may well stop short of a larger chip's cores.
            if len({kind for kind, x in launches if x.blocks == cores[x.unit]}) > 1:
                filled.append(chip)
    likeliest = [chip for chip in filled if chip in main] or filled
    if len(likeliest) == 1:
        return likeliest[0], [chip for chip in filled if chip not in likeliest]
    candidates = filled or possible
    if not launches:
        why = "it counts no cycles"
    else:
        fits = f"may be {_name_chips(candidates)}" if candidates else "fits no bundled chip"
        why = f"it has {_describe_evidence(calls)}, which {fits}"
    example = candidates[0].name if candidates else "910b"
    raise InputError(
        f"{file}: cannot tell the chip: {why}. "
        f"Name it, as in: --chip {example} (see `tiler chips`)."
    )
