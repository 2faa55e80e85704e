"""What `plan`, `explain` and `tune` answer about a project."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from tiler.frontends.dry_run.device import MEMORIES
from tiler.frontends.dry_run.program import Program
from tiler.frontends.dry_run.records import Workspace
from tiler.ir.chip import Chip
from tiler.ir.plan import Timing, Tuned
from tiler.search.project.knobs import Value
from tiler.search.project.timed import Timed
from tiler.search.project.workbench import Shape, Workbench

ACCURACY_KEY = "project"
"""Under which a chip's profile states the error on kernels that were run from their source."""
ASSUMED_ERROR = 0.15
"""Where it states none."""


class ProjectBasis(NamedTuple):
    values: Mapping[str, Value]
    timing: Timing
    trials: tuple[tuple[dict[str, Value], tuple[float, ...]], ...] = ()
    """Every correct choice, with its time at each timed shape."""
    patch_root: str = ""


@dataclass(frozen=True)
class ProjectPlan(Tuned):
    """The user's kernel with the values of `tiling`, at `shape`: the longest that was timed."""

    basis: Any = field(repr=False, compare=False)
    is_lower_bound: bool = False
    unpriced: list[str] = field(default_factory=list)
    """The calls that were given no time."""
    present: dict[str, Any] | None = None
    """The source as it is: `tiling`, `time_us`, `block_dim`, `memory` and `tiling_data`."""
    gain: float = 0.0
    """The share of the present time that `tiling` saves, over all timed shapes."""
    reason: str = ""
    shapes: list[dict[str, Any]] = field(default_factory=list)
    """Each timed `shape`, with `present_us`, `time_us` and, if it was measured, `measured_us`."""
    knobs: list[dict[str, Any]] = field(default_factory=list)
    """Each one's `name`, `present` value and `places`, and whether it is `pinned`."""
    dropped: list[dict[str, Any]] = field(default_factory=list)
    """For each fault: the `count` of choices that have it, and the first one's `tiling`."""
    advice: list[dict[str, Any]] = field(default_factory=list)
    variants: list[dict[str, Value]] | None = None
    """With `--variants`. Each of `shapes` then has the number of its `variant`."""
    patch: str | None = ""
    """The change, as a diff. It is None if no diff can bring the values about."""

    @cached_property
    def bottleneck(self) -> Any:
        """The busiest part."""
        return self.basis.timing.bottleneck


def find_model_error(chip: Chip) -> float:
    return chip.accuracy.get(ACCURACY_KEY, {}).get("median_error", ASSUMED_ERROR)


def make_project_plan(
    bench: Workbench, program: Program, values: Mapping[str, Value], shape: Shape, timed: Timed
) -> ProjectPlan:
    """Of one launch, with nothing of a search."""
    chip, launch, timing = bench.question.chip, timed.launch, timed.timing
    fields = program.read_fields(launch)
    stated = chip.accuracy.get(ACCURACY_KEY)
    waves = -(-timed.cores // timed.room)
    return ProjectPlan(
        op=program.name,
        chip=chip.name,
        shape=shape.values,
        tiling=dict(values),
        block_dim=launch.blocks,
        tiling_key=launch.key,
        workspace_bytes=sum(each.size for each in launch.arguments if isinstance(each, Workspace)),
        memory={
            name: {"used": used, "capacity": memory.capacity, "safe": memory.safe, "buffers": []}
            for name, used in zip(MEMORIES, timed.ran.used, strict=True)
            if used and (memory := chip.memories.get(name))
        },
        tiling_data={k: v for k, v in fields.items() if k not in ("tiling_key", "block_dim")},
        cache=bench.question.cache,
        policy="best",
        warnings=[],
        notes=[],
        figures={},
        basis=ProjectBasis(values, timing),
        waves={
            "tiles": timed.cores,
            "cores": min(timed.cores, timed.room),
            "count": waves,
            "efficiency": timed.cores / (waves * min(timed.cores, timed.room)),
            "idle_cores": max(timed.room - timed.cores, 0),
        },
        time_us=timing.us,
        roofline_us=(timing.launch + max(timing.l2, timing.memory)) / timing.clock_mhz,
        tflops=timed.operations / timing.us / 1e6 or None,
        gbps=timing.l2_bytes / timing.us / 1e3,
        pipes={pipe: round(busy / timing.cycles, 4) for pipe, busy in timing.busy.items()},
        bandwidth={
            "memory": round(timing.memory / timing.cycles, 4),
            "l2": round(timing.l2 / timing.cycles, 4),
        },
        accuracy=dict(stated) if stated else None,
        is_lower_bound=bool(timed.unpriced),
        unpriced=name_unpriced(timed),
    )


def name_unpriced(timed: Timed) -> list[str]:
    """Each once, with its first place."""
    names: dict[str, str] = {}
    for entry in timed.unpriced:
        if entry.name not in names:
            place = entry.place
            where = f" ({os.path.basename(place.file)}:{place.line})" if place else ""
            names[entry.name] = entry.name + where
    return list(names.values())
