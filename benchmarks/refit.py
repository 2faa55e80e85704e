"""Fits the bundled profiles' fitted constants again, to any subset of the measurements.

A row's time is taken as linear in each constant, with its tiling held, so that a fit takes
milliseconds. No fit leans on the profiles' values, which have seen every source: a constant that
the rows do not pin down goes back to the value that it would have without any measurements.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tiler.inputs.chip_settings import constants
from tiler.ir.chip import Chip
from tiler.measure.fit import NOISE, HeldTilings, scale_rows
from tiler.measure.measurements import Measurement
from tiler.measure.predict import Prediction
from tiler.measure.scores import group_by

UNFITTED = {
    "bandwidth.core_memory_rate": 55,
    "bandwidth.l2_tbps": 5.2,
    "bandwidth.l2_usable": 1,
    "bandwidth.l2_write_cost": 1,
    "bandwidth.memory_tbps": 1.6,
    "bandwidth.stream_gain": 1,
    "overheads.block_us": 0.05,
    "overheads.flag_cycles": 220,
    "overheads.launch_us": 1,
    "paths.gm_to_l1.alias_cost": 1,
    "paths.gm_to_l1.latency": 200,
    "paths.gm_to_l1.rate": 170,
    "paths.gm_to_l1.request_cycles": 4,
    "paths.gm_to_ub.latency": 200,
    "vector.cycles.accumulate": 2,
    "vector.cycles.fold": 2,
    "vector.dequant_cycles": 2,
}
"""From the vendor's tables and microbenchmarks, or such that the mechanism is off. Others are 0."""
UNFITTED_ON = {
    "910b4": {"bandwidth.memory_tbps": 0.8, "bandwidth.l2_tbps": 4.0},
    "310p3": {"bandwidth.memory_tbps": 0.2048, "bandwidth.l2_tbps": 0.5},
}
PULL = 0.2
"""A constant's distance from its unfitted value, times this, counts as one row's error."""
STEP = 0.1
ROUNDS = 25
LEAST_SHARE = 0.2
"""Of a row's time: the linear model may not take it lower."""


@dataclass(frozen=True)
class Constant:
    key: str
    value: float
    chips: tuple[Chip, ...]
    """All that inherit it, from the one that sets it on."""

    @property
    def unfitted(self) -> float:
        own = UNFITTED_ON.get(self.chips[0].name, {})
        return own.get(self.key, UNFITTED.get(self.key, 0))


def list_fitted(chips: Sequence[Chip]) -> list[Constant]:
    holders: dict[tuple[str, float, str], list[Chip]] = {}
    for chip in sorted(chips, key=lambda chip: (len(chip.bases), chip.name)):
        for key, value in constants(chip):
            if chip.sources[key].startswith("fitted"):
                holders.setdefault((key, value, chip.sources[key]), []).append(chip)
    return [Constant(key, value, tuple(each)) for (key, value, _), each in holders.items()]


class Refit:
    """A fit is an array with a factor for each of `constants`."""

    def __init__(self, rows: Sequence[Prediction], ranked: Sequence[Prediction]) -> None:
        """The `ranked` rows count only by their times relative to the others of their group."""
        self.rows = [*rows, *ranked]
        self.sources = np.array([row.measurement.source for row in self.rows])
        self.constants = list_fitted(list({row.problem.chip for row in self.rows}))
        self.unfitted = np.array([each.unfitted / each.value for each in self.constants])
        self._ratios = 1 + np.array([row.error for row in self.rows])
        self._slopes = self._find_slopes()
        numbers = range(len(rows), len(self.rows))
        self._groups = list(group_by(numbers, lambda n: self.rows[n].measurement.group).values())
        kinds = [(row.measurement.source, row.measurement.op) for row in self.rows]
        sizes = Counter(kinds)
        self._weights = np.array([sizes[kind] ** -0.5 for kind in kinds])
        self._weights /= self._weights.mean()

    def _find_slopes(self) -> Any:
        """The share of each row's time that is added by doubling each constant."""
        keys = sorted({each.key for each in self.constants})
        held = HeldTilings(self.rows, keys)
        here = np.log(self._ratios)
        by_key = {
            key: np.expm1(held.misfit(step) - here) / np.expm1(STEP)
            for key, step in zip(keys, STEP * np.eye(len(keys)), strict=True)
        }
        columns = [
            by_key[each.key] * [row.problem.chip in each.chips for row in self.rows]
            for each in self.constants
        ]
        return np.array(columns).T

    def _linearise(self, factors: Any) -> tuple[Any, Any]:
        """The log of predicted over measured time, and its slope by each factor."""
        change = np.maximum(1 + self._slopes @ (factors - 1), LEAST_SHARE)
        misfit, slopes = np.log(self._ratios * change), self._slopes / change[:, None]
        for group in self._groups:
            misfit[group] -= misfit[group].mean()
            slopes[group] -= slopes[group].mean(axis=0)
        return misfit, slopes

    def estimate_errors(self, factors: Any) -> Any:
        return np.expm1(self._linearise(factors)[0])

    def fit(self, left_out: str = "", without: Constant | None = None) -> Any:
        """By reweighted least squares, so that errors count by their size and not its square."""
        is_free = np.array([each is not without for each in self.constants])
        factors = np.where(is_free, 1.0, self.unfitted)
        least = np.minimum(self.unfitted, LEAST_SHARE)
        for _ in range(ROUNDS):
            misfit, slopes = self._linearise(factors)
            slopes = slopes[:, is_free]
            weights = self._weights * (self.sources != left_out) / np.hypot(1, misfit / NOISE)
            curve = slopes.T @ (weights[:, None] * slopes) + PULL**2 * np.eye(is_free.sum())
            tilt = slopes.T @ (weights * misfit) + PULL**2 * (factors - self.unfitted)[is_free]
            factors[is_free] -= np.linalg.solve(curve, tilt)
            factors = np.maximum(factors, least)
        return factors

    def apply(self, factors: Any, rows: Sequence[Prediction]) -> list[Measurement]:
        """The rows' measurements, on chips with the fit's constants."""
        moved = []
        for chip, each in group_by(rows, lambda row: row.problem.chip).items():
            pairs = zip(self.constants, factors, strict=True)
            own = {constant.key: factor for constant, factor in pairs if chip in constant.chips}
            moved += scale_rows([row.measurement for row in each], own)
        return moved
