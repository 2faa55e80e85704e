"""Fits a chip's constants to measurements.

Searching every row again for each trial of the optimiser would take hours. So the tilings are held
while constants move, and are timed together by the simulator's close bound, scaled to the true
time at the start. Then they are searched again, and the fit is repeated. A project has no search,
and is simply run again.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from tiler.inputs.chip_settings import constants
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError
from tiler.ir.problem import Problem
from tiler.measure.measurements import Measurement
from tiler.measure.predict import Prediction, move_to_chip, predict
from tiler.measure.projects import ProjectRun, time_runs
from tiler.measure.scores import group_by
from tiler.search.space import Tilings
from tiler.sim.simulator import Simulator

CONSTANTS = {
    "overheads.launch_us": (0.1, 30),
    "bandwidth.memory_tbps": (0.4, 2),
    "clock_mhz": (0.7, 1.25),
    "bandwidth.l2_tbps": (0.4, 2),
    "overheads.cube_launch_us": (0.1, 10),
    "paths.gm_to_l1.rate": (0.5, 2),
    "paths.gm_to_l1.request_cycles": (0.3, 3),
    "bandwidth.model_misses": (0.1, 10),
    "overheads.block_us": (0.2, 5),
    "overheads.mixed_launch_us": (0.1, 5),
    "overheads.fused_start_us": (0.05, 5),
    "overheads.row_setup_cycles": (0.1, 4),
}
"""In the order of consideration, each with the factors that it may plausibly move by."""
OTHER_BOUNDS = (0.25, 4)
ROUNDS = 2
STEP = 0.04
"""For derivatives. Cycles are whole numbers, so it cannot be small."""
NOISE = 0.05
"""The least error that a row is taken to have."""
CERTAINTY = 0.15
"""A constant is fitted only if the rows pin it down to about this share."""
PULL = 0.03
"""A pull toward the base profile: a constant's move, times this, counts as one row's error."""


@dataclass(frozen=True)
class Fit:
    factors: dict[str, float]
    left_alone: dict[str, str]
    """Each constant that was not fitted, and why."""
    at_bound: list[str]


def scale_chip(chip: Chip, factors: Mapping[str, float]) -> Chip:
    def change(record: Any, names: list[str], factor: float) -> Any:
        if not names:
            return float(f"{record * factor:.4g}")
        name, *rest = names
        if isinstance(record, Mapping):
            return {k: change(v, rest, factor) if k == name else v for k, v in record.items()}
        value = change(getattr(record, name), rest, factor)
        whole = type(record).__annotations__[name] is int
        return replace(record, **{name: round(value) if whole else value})

    for key, factor in factors.items():
        chip = change(chip, key.split("."), factor)
    return chip


def scale_rows(rows: Sequence[Measurement], factors: Mapping[str, float]) -> list[Measurement]:
    """The same rows, with each one's chip scaled."""
    chips = {
        chip: scale_chip(chip, factors)
        for chip in {row.problem.chip for row in rows if row.problem}
    }

    def move(problem: Problem | ProjectRun) -> Problem | ProjectRun:
        chip = chips[problem.chip]
        if isinstance(problem, ProjectRun):
            return problem.move_to_chip(chip)
        return move_to_chip(problem, chip)

    return [replace(row, problem=move(row.problem)) for row in rows if row.problem]


class HeldTilings:
    """The log of predicted over measured time for each row, as constants move from their chips'."""

    def __init__(self, predictions: Sequence[Prediction], keys: Sequence[str]) -> None:
        self.keys, self._rows = keys, predictions
        problems = list(enumerate(row.problem for row in predictions))
        self._runs = {at: each for at, each in problems if isinstance(each, ProjectRun)}
        self._problems = described = {at: p for at, p in problems if isinstance(p, Problem)}
        alike = group_by(described, lambda at: (described[at].kernel, described[at].cache))
        self._batches = [
            (
                rows,
                Tilings.of([{**described[at].sizes, **predictions[at].tiling} for at in rows]),
            )
            for rows in alike.values()
        ]
        self._offset = np.log1p([row.error for row in predictions]) - self._bounds({})

    def _bounds(self, factors: Mapping[str, float]) -> Any:
        logs = np.empty(len(self._rows))
        chips = {
            chip: scale_chip(chip, factors) for chip in {row.problem.chip for row in self._rows}
        }
        for rows, tilings in self._batches:
            problem = self._problems[rows[0]]
            simulator = Simulator(
                move_to_chip(problem, chips[problem.chip]).kernel, {}, problem.cache
            )
            logs[rows] = np.log(simulator.batch(tilings.columns, tilings.length).least_us())
        moved = [run.move_to_chip(chips[run.chip]) for run in self._runs.values()]
        for at, (result, _) in zip(self._runs, time_runs(moved), strict=True):
            if isinstance(result, str):
                raise InputError(f"{self._rows[at].measurement.row.place}: {result}.")
            logs[at] = np.log(result[1].us)
        return logs

    def misfit(self, logs: Any) -> Any:
        return self._offset + self._bounds(dict(zip(self.keys, np.exp(logs), strict=True)))

    def slopes(self, logs: Any) -> Any:
        here = self.misfit(logs)
        return (
            np.array([self.misfit(logs + step) - here for step in STEP * np.eye(len(logs))]).T
            / STEP
        )


def choose_constants(
    predictions: Sequence[Prediction], keys: Sequence[str]
) -> tuple[list[str], dict[str, str]]:
    """The constants that these rows can fit, and the reason for each one that they cannot.

    A constant must change the predictions in a way that the ones before it cannot.
    """
    values = dict(constants(predictions[0].problem.chip))
    left = {key: "the profile has none" for key in keys if not values.get(key)}
    keys = [key for key in keys if key not in left]
    chosen: dict[str, Any] = {}
    slopes = HeldTilings(predictions, keys).slopes(np.zeros(len(keys)))
    for key, slope in zip(keys, slopes.T, strict=True):
        own = slope
        if chosen:
            others = np.array(list(chosen.values())).T
            own = slope - others @ np.linalg.lstsq(others, slope, rcond=None)[0]
        if np.linalg.norm(own) * CERTAINTY >= NOISE and len(chosen) < len(predictions) // 2:
            chosen[key] = slope
        elif np.linalg.norm(slope) * CERTAINTY >= NOISE:
            left[key] = "these rows cannot tell it from the others"
        else:
            left[key] = "these rows hardly depend on it"
    return list(chosen), left


def fit(predictions: Sequence[Prediction], keys: Sequence[str], rounds: int = ROUNDS) -> Fit:
    """Finds a factor for each constant, which applies to every chip that the rows name.

    Rows are weighted, so that a large source of measurements does not drown a small one.
    """
    keys, left = choose_constants(predictions, keys)
    rows, logs = [row.measurement for row in predictions], np.zeros(len(keys))
    low, high = np.log([CONSTANTS.get(key, OTHER_BOUNDS) for key in keys]).reshape(-1, 2).T
    for turn in range(rounds if keys else 0):
        if turn:
            predictions = predict(scale_rows(rows, dict(zip(keys, np.exp(logs), strict=True))))[0]
        logs = logs + _find_step(
            HeldTilings(predictions, keys), _weigh_rows(predictions), logs, low, high
        )
    ends = [
        key for key, *each in zip(keys, logs - low, high - logs, strict=True) if min(each) < 0.01
    ]
    return Fit(dict(zip(keys, np.exp(logs).tolist(), strict=True)), left, ends)


def _weigh_rows(predictions: Sequence[Prediction]) -> Any:
    sources = group_by(predictions, lambda row: (row.measurement.source, row.measurement.op))
    weights = np.array(
        [len(sources[p.measurement.source, p.measurement.op]) ** -0.5 for p in predictions]
    )
    return weights / weights.mean()


def _find_step(held: HeldTilings, weights: Any, so_far: Any, low: Any, high: Any) -> Any:
    """How far to move the log of each factor.

    Errors count by their size, not its square, so that a few odd rows cannot steer the fit.
    """
    weights = np.append(weights, np.ones(len(so_far)))

    def loss(squares: Any) -> Any:
        root = np.sqrt(1 + squares)
        return weights * np.array([2 * (root - 1), 1 / root, -0.5 / root**3])

    return least_squares(
        lambda logs: np.append(held.misfit(logs), PULL * (so_far + logs)),
        np.clip(0 * so_far, low - so_far + 1e-6, high - so_far - 1e-6),
        lambda logs: np.vstack([held.slopes(logs), PULL * np.eye(len(logs))]),
        bounds=(low - so_far, high - so_far),
        loss=loss,
        f_scale=2 * NOISE,
        ftol=3e-3,
        xtol=3e-3,
        max_nfev=6,
    ).x
