"""The prediction for each measurement: the best plan that keeps to whatever its row pins.

For a project, it is a dry run of the source.
"""

from __future__ import annotations

import multiprocessing
import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from tiler.ir.chip import Chip
from tiler.ir.errors import NoTilingError
from tiler.ir.plan import Timing
from tiler.ir.problem import Problem
from tiler.measure.measurements import Measurement
from tiler.measure.projects import Outcome, ProjectRun, time_runs
from tiler.search.exact import search
from tiler.search.solve import make_plan
from tiler.search.space import NothingFitsError

PARALLEL_FROM = 60
_inherited: list[Problem] = []
"""What a forked worker finds: a description holds functions, which cannot be sent to it."""


@dataclass(frozen=True, eq=False)
class Prediction:
    measurement: Measurement
    problem: Problem | ProjectRun
    tiling: Mapping[str, Any]
    timing: Timing

    @property
    def error(self) -> float:
        """Above zero if the prediction is too slow."""
        return self.timing.us / self.measurement.time_us - 1

    @property
    def bottleneck(self) -> Any:
        """As its plan would name it."""
        if isinstance(self.problem, ProjectRun):
            return self.timing.bottleneck
        return make_plan(self.problem, dict(self.tiling), self.timing).bottleneck


def move_to_chip(problem: Problem, chip: Chip) -> Problem:
    return replace(problem, kernel=problem.operator.kernel(chip, problem.shape, problem.policy))


def predict(rows: Sequence[Measurement]) -> tuple[list[Prediction], list[Measurement]]:
    """Also gives the rows that cannot be modelled, each with its reason."""
    modelled = [(row, row.problem) for row in rows if isinstance(row.problem, Problem)]
    _inherited[:] = [problem for _, problem in modelled]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    if cores > 1 and len(modelled) >= PARALLEL_FROM:
        with ProcessPoolExecutor(cores, multiprocessing.get_context("fork")) as pool:
            results = list(pool.map(_search, range(len(modelled)), chunksize=16))
    else:
        results = list(map(_search, range(len(modelled))))
    outcomes = {row: Outcome(result) for (row, _), result in zip(modelled, results, strict=True)}
    runs = {row: row.problem for row in rows if isinstance(row.problem, ProjectRun)}
    outcomes.update(zip(runs, time_runs(list(runs.values())), strict=True))
    predictions, left = [], [row for row in rows if not row.problem]
    for row, (result, ignored) in outcomes.items():
        assert row.problem
        problem = row.problem
        if ignored:
            row = replace(row, ignored=tuple(dict.fromkeys((*row.ignored, *ignored))))
        if isinstance(result, str):
            left.append(replace(row, problem=None, reason=result))
        else:
            predictions.append(Prediction(row, problem, *result))
    return predictions, left


def _search(index: int) -> tuple[dict[str, int], Timing] | str:
    try:
        return search(_inherited[index])
    except NoTilingError as error:
        breach = error.breaches[0][1] if isinstance(error, NothingFitsError) else None
        return f"no legal tiling: {breach.brief or breach.message if breach else error}"
