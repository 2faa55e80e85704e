"""Errors and regrets, beside those of a fitted roofline and of a random pick."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from tiler.ir.problem import Problem
from tiler.measure.measurements import Measurement, list_ignored
from tiler.measure.predict import Prediction
from tiler.sim.simulator import Simulator

WORST = 10
ROOFLINE_ROWS = 8
"""With fewer, three constants would fit almost anything."""

_Item = TypeVar("_Item")


def group_by(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> dict[Any, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def summarise_errors(relative: Any) -> dict[str, float]:
    """`bias` is the median with its sign: above zero, predictions are too slow."""
    sizes = np.abs(relative)
    return {
        "median_error": float(np.median(sizes)),
        "p90_error": float(np.percentile(sizes, 90)),
        "bias": float(np.median(relative)),
    }


def find_covered(rows: Sequence[Prediction]) -> dict[str, list[Any]]:
    """The least and greatest of each size in the rows, and the values of each other option.

    An option that lists lengths only counts as given.
    """
    seen = defaultdict(set)
    for row in rows:
        for name, value in row.problem.shape.items():
            is_list = isinstance(value, str) and value[:1].isdigit()
            if value:
                seen[name].add(True if is_list else value)
    return {
        name: [min(values), max(values)] if type(min(values)) is int else sorted(values)
        for name, values in seen.items()
    }


def fit_roofline(predictions: Sequence[Prediction]) -> dict[Prediction, float]:
    """Each row's error under a roofline that is fitted to the rows of its file and operator.

    The fit has three constants: a launch cost, and shares of the peak and of the bandwidth.
    A project has none, since nothing states the least work that it must do.
    """
    from scipy.optimize import least_squares

    found: dict[Prediction, float] = {}
    for rows in group_by(predictions, lambda p: (p.measurement.file, p.measurement.op)).values():
        if len(rows) < ROOFLINE_ROWS or not isinstance(rows[0].problem, Problem):
            continue
        compute, moving, measured = np.array([_list_roofline_terms(row) for row in rows]).T

        def misfit(
            logs: Any, compute: Any = compute, moving: Any = moving, us: Any = measured
        ) -> Any:
            launch, by_compute, by_moving = np.exp(logs)
            return np.log((launch + np.maximum(by_compute * compute, by_moving * moving)) / us)

        fit = least_squares(misfit, [1, 0.3, 0.1], loss="soft_l1", f_scale=0.1, bounds=(-9, 9))
        found |= dict(zip(rows, np.expm1(fit.fun).tolist(), strict=True))
    return found


def _list_roofline_terms(row: Prediction) -> tuple[float, float, float]:
    assert isinstance(row.problem, Problem)
    simulator = Simulator(row.problem.kernel, row.problem.sizes, row.problem.cache)
    return simulator.compute_us, simulator.moving_us, row.measurement.time_us


def find_regrets(
    predictions: Sequence[Prediction], left: Sequence[Measurement] = ()
) -> dict[str, float] | None:
    """How much slower the predicted best of a group ran than its true best, on average.

    Where a bandwidth makes times equal, the one whose cores end first is picked, as in the search.
    A row that cannot be modelled may be the best, but is never picked.
    """
    unpicked = group_by(
        left, lambda row: (row.row.values.get("group"), row.source, row.row.values.get("chip"))
    )
    lost = []
    for key, rows in group_by(predictions, lambda p: p.measurement.group).items():
        ranked = sorted(rows, key=lambda p: (p.timing.us, p.timing.core))
        times = [p.measurement.time_us for p in ranked]
        others = (
            unpicked.get((*key[:2], rows[0].measurement.row.values.get("chip")), ()) if key else ()
        )
        every = times + [row.time_us for row in others if row.time_us > 0]
        if key and len(every) > 1:
            lost.append(np.array([times[0], min(times[:3]), np.mean(every)]) / min(every) - 1)
    if not lost:
        return None
    means = np.mean(lost, axis=0).tolist()
    return {
        "groups": len(lost),
        **dict(zip(("regret", "top3_regret", "random_regret"), means, strict=True)),
    }


def scorecard(predictions: Sequence[Prediction], left: Sequence[Measurement]) -> dict[str, Any]:
    """What `tiler validate --json` prints."""
    roofline = fit_roofline(predictions)

    def score(rows: Sequence[Prediction]) -> dict[str, Any]:
        baseline = [roofline[row] for row in rows if row in roofline]
        return {
            "rows": len(rows),
            **(summarise_errors([row.error for row in rows]) if rows else {}),
            "roofline": summarise_errors(baseline) if baseline else None,
            **(find_regrets(rows, left) or {}),
        }

    by_source = group_by(predictions, lambda p: (p.measurement.op, p.measurement.source))
    by_op = group_by(predictions, lambda p: p.measurement.op)
    worst = sorted(predictions, key=lambda p: -abs(np.log1p(p.error)))[:WORST]
    reasons = group_by(left, lambda row: re.sub(r"\b\d[\d,]*\b", "N", row.reason))
    return {
        **score(predictions),
        "operators": [{"op": op, **score(rows)} for op, rows in sorted(by_op.items())],
        "sources": [
            {"op": op, "source": s, **score(rows)} for (op, s), rows in sorted(by_source.items())
        ],
        "pipes": _score_pipes(predictions),
        "worst": list(map(describe_row, worst)),
        "ignored_columns": list_ignored([*(p.measurement for p in predictions), *left]),
        "unmodelled_rows": len(left),
        "unmodelled": [
            {"reason": rows[0].reason, "rows": len(rows), "first": rows[0].row.place}
            for rows in sorted(reasons.values(), key=len, reverse=True)
        ],
    }


def _score_pipes(predictions: Sequence[Prediction]) -> dict[str, dict[str, float]]:
    ratios = defaultdict(list)
    for row in predictions:
        for pipe, us in row.measurement.pipes.items():
            if pipe in row.timing.busy:
                ratios[pipe].append(row.timing.busy[pipe] / row.timing.clock_mhz / us - 1)
    counts = Counter({pipe: len(each) for pipe, each in ratios.items()})
    return {
        pipe: {"rows": count, **summarise_errors(ratios[pipe])}
        for pipe, count in counts.most_common()
    }


def describe_row(row: Prediction) -> dict[str, Any]:
    problem = row.problem
    return {
        "place": row.measurement.row.place,
        "op": row.measurement.op,
        "chip": problem.chip.name,
        "shape": problem.shape,
        "source": row.measurement.source,
        "measured_us": row.measurement.time_us,
        "predicted_us": row.timing.us,
        "error": row.error,
    }
