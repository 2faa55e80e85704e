"""Prices the work of a dry run, with the step costs and the memory system of descriptions."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from tiler.ir.chip import REPEAT_BYTES, Chip
from tiler.ir.dtypes import FP16, FP32, INT8
from tiler.ir.expr import as_expr, var
from tiler.ir.program import Buffer, Compute, Copy, Instruction, Mmad, Place, Tensor
from tiler.ir.tape import Tape
from tiler.sim.costs import miss_name, price_launch, price_step, share_name
from tiler.sim.memory import Rates, find_misses

_TENSOR = Tensor("traced", "input", INT8, as_expr(0))
_CUBE_DTYPES = {8: INT8, 16: FP16, 32: FP32}


class Copied(NamedTuple):
    source: str
    target: str
    rows: int
    row_bytes: int
    pitch: int = 0
    """Of the rows in global memory. It is 0 if they make one run."""
    alignment: int = 0
    """The largest power of two that divides the first row's address."""
    is_atomic: bool = False
    bypasses_l2: bool = False

    @property
    def size(self) -> int:
        return self.rows * self.row_bytes


class Computed(NamedTuple):
    instruction: str
    """A key of the chip's `vector.cycles`."""
    repeats: int
    bits: int


class Multiplied(NamedTuple):
    m: int
    n: int
    k: int
    bits: int


class Accessed(NamedTuple):
    """The scalar unit reads or writes one value."""

    is_fetched: bool
    """Whether it is in global memory, and not yet in the unit's cache."""


Task: TypeAlias = Copied | Computed | Multiplied | Accessed


class Work(NamedTuple):
    task: Task | None
    """None if its cost is not known."""
    count_run: int
    """How often it runs, over all cores."""
    missed_bytes: int = 0
    """What L2 had to fetch for it, or to find a place for."""


@dataclass(frozen=True)
class Census:
    """Each distinct piece of work in one launch."""

    works: tuple[Work, ...]
    blocks: int
    footprint: int
    """The distinct bytes that pass through L2."""
    sharers: float
    """How many cores draw on the chip's bandwidth, on average."""
    uses_cube: bool
    uses_vector: bool


class Price(NamedTuple):
    cycles: int
    """For which it holds its pipe."""
    latency: int = 0
    drains: bool = False
    """Whether it holds the pipe for its latency too, if it ends a run of loads."""


def is_global(task: Task | None) -> bool:
    return isinstance(task, Copied) and "gm" in (task.source, task.target)


class Pricer:
    """The costs in one launch. Times are in cycles."""

    def __init__(self, census: Census, chip: Chip, cache: str) -> None:
        self._census, self._chip, self._rates = census, chip, Rates(chip)
        fits = census.footprint <= self._rates.room
        self._missed = find_misses(chip, cache) if fits else 1.0
        self._evicted = 0.0 if fits else 1 - self._rates.room / census.footprint
        if cache == "model":  # a dry run cannot tell weights, so all count as activations
            self._evicted = max(self._evicted, chip.bandwidth.model_misses)
        self.l2_bytes = l2_load = read = written = 0.0
        for work in census.works:
            if isinstance(work.task, Copied) and is_global(work.task):
                moved = work.task.size * work.count_run
                self.l2_bytes += moved
                l2_load += moved * self._find_l2_cost(work)
                missed = moved * self._find_miss(work.task, work)
                read += missed * (work.task.source == "gm")
                written += missed * (work.task.target == "gm")
        self.memory_bytes = read + written
        self._crowding = 1 + min(written / max(read, 1), 1)
        self.l2_floor = l2_load / self._rates.l2_rate
        self.memory_floor = self.memory_bytes / self._rates.memory_rate

    def price_launch(self, blocks: int | None = None) -> float:
        census = self._census
        us = price_launch(self._chip, blocks or census.blocks, census.uses_cube, census.uses_vector)
        return float(us.at({})) * self._chip.clock_mhz

    def price(self, work: Work) -> Price | None:
        """None if the chip's profile has no cost for it."""
        task, chip = work.task, self._chip
        if isinstance(task, Copied):
            return self.price_copy(task, work)
        if isinstance(task, Computed):
            return _price_vector(chip, task)
        if isinstance(task, Multiplied):
            return _price_mmad(chip, task)
        if isinstance(task, Accessed) and chip.overheads.scalar_cycles:
            fetching = chip.path("gm", "ub").latency if task.is_fetched else 0
            return Price(chip.overheads.scalar_cycles + fetching)
        return None

    def price_copy(self, copy: Copied, work: Work) -> Price | None:
        """It misses L2 as often as `work` does."""
        if copy.source == copy.target == "ub":
            repeats = math.ceil(copy.size / REPEAT_BYTES)
            return _price_vector(self._chip, Computed("scalar", repeats, 32))
        if not self._chip.has_path(copy.source, copy.target):
            return None
        miss = self._find_miss(work.task, work) if isinstance(work.task, Copied) else 1.0
        crowding = self._crowding if copy.source == "gm" else 1.0
        values = {
            **copy._asdict(),
            miss_name(_TENSOR): miss,
            share_name(_TENSOR): self._rates.share(miss, self._census.sharers, crowding),
        }
        tape = _lower_copy(self._chip, copy.source, copy.target, copy.pitch > 0, copy.is_atomic)
        cycles, drained = map(int, tape(values))
        path = self._chip.path(copy.source, copy.target)
        return Price(cycles, drained - cycles if path.drains else path.latency, path.drains)

    def _find_l2_cost(self, work: Work) -> float:
        """How much of L2's bandwidth a byte takes."""
        copy = work.task
        if not isinstance(copy, Copied) or copy.target != "gm":
            return 1.0
        return 1 + _find_placed(copy, work) * (self._rates.write_cost - 1)

    def _find_miss(self, copy: Copied, work: Work) -> float:
        """Writes land in L2, and reach memory only as they are pushed out."""
        if copy.bypasses_l2:
            return 1.0
        placed = _find_placed(copy, work)
        if copy.target == "gm":
            return placed * self._evicted
        return self._missed * placed


def _find_placed(copy: Copied, work: Work) -> float:
    """The share of a copy's bytes that had no line in L2."""
    return min(work.missed_bytes / max(copy.size * work.count_run, 1), 1.0)


def _make_place(memory: str) -> Place:
    if memory == "gm":
        return _TENSOR
    return Buffer(memory, memory, INT8, (), as_expr(0), as_expr(1)).tile()


@lru_cache(maxsize=256)
def _lower_copy(chip: Chip, source: str, target: str, is_strided: bool, is_atomic: bool) -> Tape:
    strides = (var("pitch"), var("alignment")) if is_strided else ()
    ends = _make_place(source), _make_place(target)
    step = Copy(*ends, var("rows"), var("row_bytes"), strides, is_atomic)
    return Tape(price_step(step, chip, issuers=1, drains=drains) for drains in (False, True))


@lru_cache(maxsize=256)
def _lower_vector(chip: Chip, name: str, bits: int) -> Tape:
    elements = 1 if name == "reduce" else 8 * REPEAT_BYTES // bits
    step = Compute((), (Instruction(name, elements, var("repeats"), bits // 8),))
    return Tape([price_step(step, chip, issuers=1)])


def _price_vector(chip: Chip, task: Computed) -> Price:
    tape = _lower_vector(chip, task.instruction, max(task.bits, 8))
    return Price(int(tape({"repeats": task.repeats})[0]))


def _price_mmad(chip: Chip, task: Multiplied) -> Price | None:
    dtype = _CUBE_DTYPES.get(task.bits)
    if dtype is None or dtype.name not in chip.cube.cycles:
        return None
    step = Mmad((), as_expr(task.m), as_expr(task.n), as_expr(task.k), dtype)
    return Price(int(price_step(step, chip, issuers=1).at({})))
