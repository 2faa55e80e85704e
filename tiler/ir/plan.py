"""A tiling, with all that follows from it."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from tiler.ir.problem import Problem


@dataclass(frozen=True)
class Neighbour:
    """A tiling one change away from a plan's."""

    change: dict[str, int]
    time_us: float | None
    """None if it is not legal."""
    outcome: str
    """How its time compares with the plan's, or the rule that it breaks."""
    remarks: tuple[str, ...] = ()
    also: dict[str, int | str] = field(default_factory=dict)
    """The other parameters that were chosen afresh and came out different."""

    @property
    def reason(self) -> str:
        return ", ".join((self.outcome, *self.remarks))

    def to_dict(self) -> dict[str, Any]:
        changes = {"change": dict(self.change), "also": dict(self.also)}
        return {**changes, "time_us": self.time_us, "reason": self.reason}


@dataclass(frozen=True)
class Advice:
    """A shape next to a plan's, or another kernel, that is predicted to run faster."""

    kind: str
    """`pad` for larger sizes, `wave` for a smaller one that needs a wave fewer, or `kernel` for a
    flag that chooses another kernel."""
    change: dict[str, int]
    time_us: float
    gain: float
    """The share of the plan's time that it saves."""


@dataclass(frozen=True)
class Taker:
    """A public kernel, and the best tiling that it can run: a plan's own, if it can run that."""

    library: str
    form: str
    """For `tiler emit --as`."""
    tiling: dict[str, int | str]
    time_us: float


@dataclass(frozen=True)
class Timing:
    """The simulator's result, in cycles."""

    clock_mhz: float
    launch: float
    core: float
    """The slowest core."""
    l2: float
    memory: float
    busy: dict[str, float]
    """Each pipe of the slowest core."""
    l2_bytes: float
    memory_bytes: float
    habits: float = 0.0
    """What the vendor's kernels of this family take beyond the chip's time, at any tiling."""

    @property
    def cycles(self) -> float:
        """The chip's time alone, by which tilings are chosen."""
        return self.launch + max(self.core, self.l2, self.memory)

    @property
    def us(self) -> float:
        """The whole time, with the habits."""
        return (self.cycles + self.habits) / self.clock_mhz

    @property
    def bottleneck(self) -> str:
        """The busiest part. `Plan.bottleneck` is the one whose doubling gains most."""
        shared = {"memory": self.memory, "l2": self.l2}
        loads = {**{name: cycles * 1.05 for name, cycles in shared.items()}, **self.busy}
        loads["launch"] = self.launch
        return max(loads, key=loads.__getitem__)


@dataclass(frozen=True)
class Basis:
    """What a plan was made from, for tiler's own reports and emitters."""

    problem: Problem
    values: dict[str, int]
    """Every size and parameter, as the description names them."""
    topics: frozenset[str] = frozenset()
    """The titles of the kernel's notes that apply, such as `rows in chunks`."""
    served: frozenset[str] = frozenset()
    """The options whose every value in a kernel file it serves; `shape` has just one of each."""
    timing: Timing | None = None
    find_bottleneck: Callable[[Plan], str] | None = None
    trials: tuple[tuple[dict[str, int | str], float], ...] = ()
    """Of a study: every tiling that got a time, with that time."""


@dataclass(frozen=True)
class Plan:
    """Its attributes but `basis` are the keys of `tiler plan --json`. Its times are predicted.

    For a kernel file that has no steps to time, those from `waves` to `accuracy` are None.
    """

    op: str
    chip: str
    shape: dict[str, int | bool | str]
    tiling: dict[str, int | str]
    block_dim: int
    tiling_key: int
    workspace_bytes: int
    memory: dict[str, dict[str, Any]]
    tiling_data: dict[str, Any]
    cache: str
    policy: str
    warnings: list[dict[str, str]]
    notes: list[str]
    figures: dict[str, float]
    """What is particular to the operator, such as the bytes that fusing saves."""
    basis: Basis = field(repr=False, compare=False)
    """Internal: no part of the public API or of the JSON."""
    waves: Any = None
    time_us: Any = None
    roofline_us: Any = None
    tflops: float | None = None
    gbps: Any = None
    pipes: Any = None
    bandwidth: Any = None
    accuracy: dict[str, float] | None = None
    """`rows`, `median_error` and `p90_error` for this operator and chip, if any were measured."""
    unmeasured: list[str] = field(default_factory=list)
    """The options whose values lie outside the measurements that `accuracy` comes from."""
    habits_us: float = 0.0
    """The part of `time_us` that the vendor's kernels take, but that the chip does not need."""

    @cached_property
    def bottleneck(self) -> Any:
        """What saves most if twice as fast: a pipe, `memory`, `l2` or `launch`.

        It takes a few more simulations, so it is found on first use.
        """
        find = self.basis.find_bottleneck
        return find(self) if find else None

    @property
    def bound(self) -> Any:
        """`compute` or `memory` by the bottleneck; `latency` if that is the launch, or if nothing
        is busy even half the time."""
        if self.time_us is None:
            return None
        if max(*self.pipes.values(), *self.bandwidth.values()) < 0.5 or self.bottleneck == "launch":
            return "latency"
        return "compute" if self.bottleneck in ("cube", "vector", "scalar") else "memory"

    def to_dict(self) -> dict[str, Any]:
        """A copy made of plain values, ready for `json.dumps`."""
        public = [f.name for f in fields(self) if f.name != "basis"]
        at = public.index("pipes")
        public[at:at] = ["bound", "bottleneck"]
        return {name: deepcopy(getattr(self, name)) for name in public}


@dataclass(frozen=True)
class Tuned(Plan):
    """A study's best plan. Its attributes are the keys of `tiler tune --json`."""

    trials: int = 0
    """Those that finished, with or without a time."""
    failed_trials: int = 0
    stopped: str = "done"
    """`done`, `exhausted` when no legal tiling was left to try, or `interrupted`."""
    measured_us: float | None = None
    start_us: float | None = None
    """The time of `plan`'s answer, measured if the study's times are. None from a cold start."""
    history: list[dict[str, Any]] = field(default_factory=list)
    """Each trial that beat all before it: its `trial`, `tiling` and `time_us`."""
    pareto: list[dict[str, Any]] | None = None
    """From the fastest to the smallest: `tiling`, `time_us`, `bytes` and each `memory`'s."""
