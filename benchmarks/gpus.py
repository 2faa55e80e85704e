"""The GPU profiles against the published measurements in a folder.

    python benchmarks/gpus.py FOLDER [--fit]

With --fit, it also fits the constants afresh: to all rows, which gives the bundled values, and to
all but a fifth of the shapes at a time, which gives the cross-validated regret.
"""

import csv
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from scipy.optimize import least_squares
from timing import Targets

import tiler
from tiler.inputs.chip_settings import constants
from tiler.measure.fit import HeldTilings, scale_rows
from tiler.measure.measurements import read_measurements
from tiler.measure.predict import Prediction, predict
from tiler.measure.scores import find_regrets, group_by, summarise_errors

FOLDS = 5
CONSTANTS = {
    "paths.gm_to_smem.rate": (56, 24, 128),
    "paths.gm_to_smem.head": (50, 10, 200),
    "paths.gm_to_smem.latency": (600, 250, 1200),
    "paths.gm_to_smem.request_cycles": (2, 0.5, 6),
    "paths.smem_to_registers.head": (60, 10, 200),
    "paths.registers_to_gm.rate": (32, 12, 64),
    "bandwidth.l2_usable": (0.5, 0.3, 0.8),
    "bandwidth.queueing": (0.1, 0.02, 0.6),
    "gpu.warp_stall": (0.3, 0.05, 1),
    "gpu.start_cycles": (1000, 100, 5000),
    "cube.head": (60, 10, 200),
    "overheads.launch_us": (5, 2, 12),
}
"""Each with a first guess that owes nothing to the rows, and its plausible bounds."""
BANDWIDTHS: dict[str, dict[str, tuple[float, float, float]]] = {
    "a100": {"bandwidth.memory_tbps": (1.55, 1.2, 2.04), "bandwidth.l2_tbps": (4.5, 3, 7.3)},
    "h100": {"bandwidth.l2_tbps": (8, 4, 11)},
}
LEVEL = 0.3
"""The weight of a shape's mean error, beside that of the order of its tilings."""
STEP = 0.08
JUMP = 1.1


def fit(rows: Sequence[Prediction]) -> dict[str, float]:
    """Factors on the bundled constants. The faster a tiling was, the more its error counts."""
    chip = rows[0].problem.chip
    wanted, now = CONSTANTS | BANDWIDTHS[chip.name], dict(constants(chip))
    logs, low, high = np.log([np.divide(wanted[key], now[key]) for key in wanted]).T
    held = HeldTilings(rows, list(wanted))
    shapes = np.unique([repr(row.measurement.shape_key) for row in rows], return_inverse=True)[1]
    measured = np.array([row.measurement.time_us for row in rows])
    weights = (np.array([measured[shapes == each].min() for each in shapes]) / measured) ** 2

    def misfit(logs: Any) -> Any:
        error = held.misfit(logs)
        level = (np.bincount(shapes, weights * error) / np.bincount(shapes, weights))[shapes]
        return np.append(error - level, LEVEL * level) * np.tile(weights, 2)

    def slopes(logs: Any) -> Any:
        here = misfit(logs)
        return np.array([misfit(logs + step) - here for step in STEP * np.eye(len(logs))]).T / STEP

    found = least_squares(
        misfit, logs, slopes, (low, high), loss="soft_l1", f_scale=0.05, ftol=2e-3, max_nfev=12
    )
    return dict(zip(wanted, np.exp(found.x).tolist(), strict=True))


def cross_validated(rows: Sequence[Prediction]) -> list[Prediction]:
    """Each row as predicted by constants that were fitted without its shape."""
    sizes = group_by(rows, lambda row: repr([row.problem.shape[name] for name in "mnk"]))
    order = sorted(sizes, key=lambda key: crc32(key.encode()))
    unseen = []
    for fold in range(FOLDS):
        out = order[fold::FOLDS]
        factors = fit([row for key in order if key not in out for row in sizes[key]])
        unseen += predict(
            scale_rows([row.measurement for key in out for row in sizes[key]], factors)
        )[0]
    return unseen


def report(targets: Targets, title: str, rows: Sequence[Prediction]) -> None:
    lost, (median, p90, _) = (
        find_regrets(rows),
        summarise_errors([row.error for row in rows]).values(),
    )
    assert lost
    print(f"{title}: {len(rows):,} rows, {lost['groups']} shapes; errors {median:.1%}, {p90:.1%}")
    targets.at_most("  mean regret", 100 * lost["regret"], 7, "%")
    targets.at_most("  best of the top three", 100 * lost["top3_regret"], 3, "%")


def compare_steps(file: Path) -> None:
    """Where 256 x 128 tiles need one more wave: the predicted jump and the measured one."""
    with file.open(encoding="utf-8") as stream:
        series = group_by(csv.DictReader(stream), lambda row: row["series"])
    for name in (name for name in series if name.startswith("wave")):
        points = []
        for row in sorted(series[name], key=lambda row: int(row["n"])):
            shape = {size: int(row[size]) for size in "mnk"}
            tiling = {"BLOCK_M": 256, "BLOCK_N": 128, "split_k": 1}
            plan = tiler.plan("matmul", chip="a100", tiling=tiling, cache="warm", **shape)  # type: ignore[arg-type]
            points.append((shape["n"], plan.waves["count"], plan.time_us, float(row["time_us"])))
        median, p90, _ = summarise_errors(
            [mine / theirs - 1 for *_, mine, theirs in points]
        ).values()
        print(f"{name}: {len(points)} rows; errors {median:.1%}, {p90:.1%}")
        for (n, waves, mine, theirs), after in pairwise(points):
            if after[1] != waves or (waves > 1 and after[3] > JUMP * theirs):
                jumps = (
                    f"predicted {after[2] / mine - 1:+.0%}, measured {after[3] / theirs - 1:+.0%}"
                )
                print(f"  n {n} to {after[0]}, {waves} to {after[1]} waves: {jumps}")


def main() -> int:
    folder, targets = Path(sys.argv[1]), Targets()
    predictions, left = predict(read_measurements([str(folder / "rank-gpu.csv")]))
    targets.at_most("rows not modelled", len(left), 0, "")
    for name, rows in sorted(group_by(predictions, lambda row: row.problem.chip.name).items()):
        report(targets, name, rows)
        if "--fit" in sys.argv:
            now = dict(constants(rows[0].problem.chip))
            for key, factor in fit(rows).items():
                print(f"  {key}: {np.multiply(now[key], factor):.3g}", flush=True)
            report(targets, f"{name}, cross-validated", cross_validated(rows))
    compare_steps(folder / "other/gpu-waves.csv")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
