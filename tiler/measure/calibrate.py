"""Fits a chip to some of a user's measurements, and scores the result on the others."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import yaml

from tiler.inputs.chip_profile import FORMAT
from tiler.inputs.chip_settings import constants
from tiler.inputs.files import path_from
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, unknown
from tiler.measure.fit import CONSTANTS, fit, scale_chip, scale_rows
from tiler.measure.measurements import Measurement, list_ignored
from tiler.measure.predict import Prediction, predict
from tiler.measure.projects import ProjectRun
from tiler.measure.scores import find_covered, group_by, summarise_errors
from tiler.search.project.result import ACCURACY_KEY

HELD_OUT = 3
"""One shape in this many is kept from the fit."""
LEAST_ROWS = 6


@dataclass(frozen=True)
class Calibration:
    """Its attributes are the keys of `tiler calibrate --json`."""

    chip: str
    fitted_rows: int
    held_out_rows: int
    other_chip_rows: int
    unmodelled_rows: int
    constants: dict[str, dict[str, Any]]
    """For each that was fitted: `before`, `after`, and whether it is `at_bound`."""
    left_alone: dict[str, str]
    before: dict[str, float]
    after: dict[str, float]
    """Errors on the rows that were held out."""
    operators: dict[str, dict[str, Any]]
    """The same for each operator: `rows`, `before` and `after`; and what all its rows cover."""
    ignored_columns: list[dict[str, Any]]


def calibrate(rows: Sequence[Measurement], chip: Chip, keys: Sequence[str] = ()) -> Calibration:
    values = {key: value for key, value in constants(chip) if _is_continuous(chip, key, value)}
    for key in keys:
        if key not in values:
            raise unknown("constant to fit", key, values, "--fit")
    modelled = [(row, row.problem) for row in rows if row.problem]
    ours = [row for row, problem in modelled if problem.chip is chip]
    predictions, left = predict(ours)
    if len(predictions) < LEAST_ROWS:
        others = ", ".join(sorted({problem.chip.name for _, problem in modelled} - {chip.name}))
        elsewhere = f" Some are for {others}." if others else ""
        raise InputError(
            f"{len(predictions)} of the {len(rows)} rows can be modelled on {chip.name}, but a fit "
            f"needs {LEAST_ROWS}.{elsewhere} `tiler validate` says why a row cannot be."
        )
    fitted, held = _split(predictions)
    result = fit(fitted, list(dict.fromkeys(keys or CONSTANTS)))
    new = dict(constants(scale_chip(chip, result.factors)))
    after, _ = predict(scale_rows([row.measurement for row in held], result.factors))
    by_op = [group_by(each, name_stated_error) for each in (held, after)]
    noted = {id(each.row): each for each in (*(p.measurement for p in predictions), *left)}
    return Calibration(
        chip.name,
        len(fitted),
        len(held),
        other_chip_rows=len(modelled) - len(ours),
        unmodelled_rows=len(rows) - len(modelled) + len(ours) - len(predictions),
        constants={
            key: {"before": values[key], "after": new[key], "at_bound": key in result.at_bound}
            for key in result.factors
        },
        left_alone=result.left_alone,
        before=_score(held),
        after=_score(after),
        operators={
            op: {
                "rows": len(each),
                "before": _score(each),
                "after": _score(by_op[1][op]),
                "covers": find_covered(
                    [row for row in predictions if name_stated_error(row) == op]
                ),
            }
            for op, each in sorted(by_op[0].items())
        },
        ignored_columns=list_ignored([noted.get(id(row.row), row) for row in rows]),
    )


def _is_continuous(chip: Chip, key: str, value: object) -> bool:
    """Whether it can be fitted. Counts and sizes are facts; whole cycles are too coarse."""
    *groups, name = key.split(".")
    record: Any = chip
    for group in groups:
        record = record[group] if isinstance(record, dict) else getattr(record, group)
    return isinstance(record, dict) or type(record).__annotations__[name] is float


def name_stated_error(row: Prediction) -> str:
    """A profile states one error for all projects."""
    return ACCURACY_KEY if isinstance(row.problem, ProjectRun) else row.problem.measured_as


def _score(rows: Sequence[Prediction]) -> dict[str, float]:
    return summarise_errors([row.error for row in rows])


def _split(predictions: Sequence[Prediction]) -> tuple[list[Prediction], list[Prediction]]:
    """The rows to fit, and those to hold out. The order of the rows makes no difference.

    Whole shapes are held out or, where there are few (as after `tune`), whole tilings.
    """
    units = group_by(predictions, lambda row: repr(row.measurement.shape_key))
    if len(units) < HELD_OUT:
        units = group_by(predictions, lambda row: repr((row.measurement.shape_key, row.tiling)))
    if len(units) < HELD_OUT:
        raise InputError(f"a fit needs at least {HELD_OUT} different shapes or tilings. Add some.")
    order = sorted(units, key=lambda key: crc32(key.encode()))
    held = set(order[: len(order) // HELD_OUT])
    fitted = [row for key in order if key not in held for row in units[key]]
    return fitted, [row for key in order if key in held for row in units[key]]


def profile_yaml(result: Calibration, chip: Chip, files: Sequence[str], path: str) -> str:
    base = path_from(path, chip.file) if chip.file else chip.name
    names = ", ".join(map(os.path.basename, files))
    source = f"fitted: to {result.fitted_rows} rows of {names}"
    profile = {
        "format": FORMAT,
        "extends": base,
        **{key: {"value": c["after"], "source": source} for key, c in result.constants.items()},
        "accuracy": {
            op: {
                "rows": score["rows"],
                **{k: round(score["after"][k], 3) for k in ("median_error", "p90_error")},
                "covers": score["covers"],
            }
            for op, score in result.operators.items()
        },
    }
    return yaml.safe_dump(
        profile, sort_keys=False, allow_unicode=True, default_flow_style=None, width=200
    )
