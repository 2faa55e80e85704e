"""The error on a source that the constants were not fitted to, and what each constant is worth.

    python benchmarks/left_out.py FOLDER [--write]

With --write, it also renews the errors that the profiles state.
"""

import json
import random
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from refit import Refit
from timing import Targets

from tiler.inputs.chip_profile import bundled_chips
from tiler.measure.calibrate import calibrate, name_stated_error
from tiler.measure.fit import scale_rows
from tiler.measure.measurements import read_measurements
from tiler.measure.predict import Prediction, predict
from tiler.measure.scores import find_covered, group_by, summarise_errors
from tiler.search.project.result import ACCURACY_KEY

ROOT = Path(__file__).parent.parent
LARGE_SOURCE, STATED_FROM = 15, 3
CALIBRATED_ROWS, MOST_SCORED = 30, 60


def weigh_sources_equally(errors: Any, sources: Sequence[str]) -> tuple[float, float]:
    """The median and the 90th percentile of the errors' sizes."""
    counts, order = Counter(sources), np.argsort(np.abs(errors))
    shares = np.cumsum([1 / counts[sources[at]] for at in order]) / len(counts)
    median, p90 = np.abs(errors)[order][np.searchsorted(shares, (0.5, 0.9))]
    return float(median), float(p90)


def score(rows: Sequence[Prediction]) -> tuple[float, float]:
    errors = [row.error for row in rows]
    return weigh_sources_equally(errors, [row.measurement.source for row in rows])


def leave_each_out(refit: Refit, rows: Sequence[Prediction]) -> list[Prediction]:
    """Each source is planned afresh, with constants that were fitted to the others."""
    found = []
    print(f"{'source':<20}{'rows':>5}{'fitted':>8}{'left out':>10}{'p90':>6}{'bias':>6}")
    for source, own in sorted(group_by(rows, lambda row: row.measurement.source).items()):
        unseen, _ = predict(refit.apply(refit.fit(source), own))
        median, p90, bias = summarise_errors([row.error for row in unseen]).values()
        fitted = score(own)[0]
        print(f"{source:<20}{len(own):5}{fitted:8.0%}{median:10.0%}{p90:6.0%}{bias:+6.0%}")
        found += unseen
    return found


def show_worth(refit: Refit, rows: Sequence[Prediction]) -> None:
    """By the linear model alone. The mean is over sources, of each one's median error."""
    sources = np.array([row.measurement.source for row in rows])

    def find_mean_error(without: Any) -> float:
        medians = []
        for source in set(sources):
            errors = refit.estimate_errors(refit.fit(source, without))[: len(rows)]
            medians.append(np.median(np.abs(errors[sources == source])))
        return 100 * float(np.mean(medians))

    with_all, again = find_mean_error(None), refit.fit()
    print(f"\n{'constant':<44}{'value':>8}{'refitted':>10}{'unfitted':>10}{'worth':>7}")
    for constant, factor in zip(refit.constants, again, strict=True):
        name = f"{constant.chips[0].name} {constant.key}"
        values = f"{constant.value:8.3g}{constant.value * factor:10.3g}{constant.unfitted:10.3g}"
        print(f"{name:<44}{values}{find_mean_error(constant) - with_all:+7.1f}")
    print(f"worth: the points that the mean left-out error of {with_all:.1f}% rises by without it")
    count = sum(constant.chips[0].name == "910b2" for constant in refit.constants)
    print(f"the 910b2 has {count} fitted constants\n")


def calibrate_each(unseen: Sequence[Prediction], targets: Targets) -> None:
    """`calibrate` starts from the constants that were fitted without the source."""
    by_chip = group_by(unseen, lambda row: (row.measurement.source, row.problem.chip))
    for (source, chip), own in by_chip.items():
        if len(own) >= CALIBRATED_ROWS + LARGE_SOURCE:
            rows = [row.measurement for row in random.Random(0).sample(own, len(own))]
            fitted = calibrate(rows[:CALIBRATED_ROWS], chip).constants
            factors = {key: each["after"] / each["before"] for key, each in fitted.items()}
            rest, _ = predict(scale_rows(rows[CALIBRATED_ROWS:][:MOST_SCORED], factors))
            targets.at_most(f"calibrated on 30 rows: {source}", 100 * score(rest)[0], 8, "%")


def state_errors(unseen: Sequence[Prediction]) -> None:
    by_chip = group_by(unseen, lambda row: row.problem.chip.name)
    for chip in (chip for chip in bundled_chips() if not chip.gpu):
        file, lines = ROOT / "chips" / f"{chip.name}.yaml", []
        by_op = group_by(by_chip[chip.name], name_stated_error)
        for op, rows in sorted(by_op.items()):
            if len(rows) >= STATED_FROM:
                median, p90 = score(rows)
                covers = json.dumps(find_covered(rows)).replace('"', "")
                lines.append(
                    f"  {op}: {{rows: {len(rows)}, median_error: {median:.2f}, "
                    f"p90_error: {p90:.2f},\n    covers: {covers}}}\n"
                )
        # The error on projects comes from other rows.
        lines += re.findall(rf"(?m)^  {ACCURACY_KEY}: {{rows.*\n", file.read_text())
        text = re.sub(r"\naccuracy:\n(  .*\n)*", "", file.read_text())
        file.write_text(text + "".join(["\naccuracy:\n", *lines] if lines else []))


def main() -> int:
    folder, targets = Path(sys.argv[1]), Targets()
    files = [*sorted(folder.glob("time-*.csv")), folder / "rank-more-sources.csv"]
    rows, _ = predict(read_measurements([str(file) for file in files]))
    ranked, _ = predict(read_measurements([str(folder / "rank-matmul.csv")]))
    refit = Refit(rows, ranked)
    unseen = leave_each_out(refit, rows)
    for name, own in sorted(group_by(unseen, name_stated_error).items()):
        print("{:<28}{:5} rows, left out: {:.0%}, {:.0%}".format(name, len(own), *score(own)))
    print("fitted, sources weighted equally: {:.1%}, {:.1%}".format(*score(rows)))
    median, p90 = score(unseen)
    targets.at_most("left out: median, sources weighted equally", 100 * median, 12, "%")
    targets.at_most("left out: 90th percentile", 100 * p90, 35, "%")
    if "--write" in sys.argv:
        state_errors(unseen)
    show_worth(refit, rows)
    calibrate_each(unseen, targets)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
