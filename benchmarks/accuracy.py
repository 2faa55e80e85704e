"""The bundled profiles against the published measurements in a folder.

    python benchmarks/accuracy.py FOLDER [--write]

With --write, it also renews the plot in the docs.
"""

import sys
from math import log10
from pathlib import Path

from timing import Targets

from tiler.measure.measurements import read_measurements
from tiler.measure.predict import Prediction, predict
from tiler.measure.scores import group_by, scorecard, summarise_errors

ROOT = Path(__file__).parent.parent
TARGETS = {
    "time-matmul": (10, 30, 20),
    "time-attention": (12, 35, 20),
    "time-vector": (12, 40, 20),
    "time-fused": (15, 40, 25),
    "time-quantised": (15, 40, 25),
    "time-serving-attention": (15, 40, 25),
    "time-more-sources": (12, 35, 20),
}
"""In percent: the median error, the 90th percentile, and the median of any large source."""
COLOURS = ("#2f7ed8", "#e8710a", "#1a9c5b", "#9c3fb5", "#c9302c", "#7a6a00", "#008b99")
LARGE_SOURCE = 15


def plot(files: dict[str, list[Prediction]]) -> str:
    """On log axes from 1 us to 100 ms."""

    def at(us: float) -> int:
        return round(76 * log10(us))

    parts = ['<rect width="470" height="450" fill="#fff"/>']
    for power, label in enumerate(("1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms")):
        x, y = 70 + 76 * power, 400 - 76 * power
        parts.append(f'<path d="M{x} 20V400M70 {y}H450" stroke="#e4e4e4"/>')
        parts.append(f'<text x="{x}" y="417" text-anchor="middle">{label}</text>')
        parts.append(f'<text x="64" y="{y + 4}" text-anchor="end">{label}</text>')
    parts.append('<path d="M70 400 450 20" stroke="#555"/>')
    for index, ((name, rows), colour) in enumerate(zip(files.items(), COLOURS, strict=False)):
        dots = {f"M{70 + at(r.measurement.time_us)} {400 - at(r.timing.us)}h0" for r in rows}
        style = f'stroke="{colour}" stroke-width="4" stroke-linecap="round" opacity=".6"'
        parts.append(f'<path {style} d="{"".join(sorted(dots))}"/>')
        parts.append(f'<text x="84" y="{42 + 17 * index}" fill="{colour}">● {name[5:]}</text>')
    parts.append('<text x="260" y="440" text-anchor="middle">measured</text>')
    parts.append(
        '<text transform="translate(14 210)rotate(-90)" text-anchor="middle">predicted</text>'
    )
    top = '<svg xmlns="http://www.w3.org/2000/svg" width="470" height="450"'
    return "\n".join([f'{top} font-family="sans-serif" font-size="12">', *parts, "</svg>", ""])


def main() -> int:
    folder, targets, files = Path(sys.argv[1]), Targets(), {}
    for name, (median, p90, most) in TARGETS.items():
        files[name], left = predict(read_measurements([str(folder / f"{name}.csv")]))
        card = scorecard(files[name], left)
        print(f"{name}: {card['rows']} rows, {len(left)} not modelled; roofline {card['roofline']}")
        targets.at_most("  median error", 100 * card["median_error"], median, "%")
        targets.at_most("  90th percentile", 100 * card["p90_error"], p90, "%")
        for source, rows in sorted(group_by(files[name], lambda p: p.measurement.source).items()):
            if len(rows) >= LARGE_SOURCE:
                error = summarise_errors([row.error for row in rows])["median_error"]
                targets.at_most(f"  median for {source}, {len(rows)} rows", 100 * error, most, "%")
    ranked = [str(folder / f"rank-{name}.csv") for name in ("matmul", "more-sources")]
    card = scorecard(*predict(read_measurements(ranked)))
    targets.at_most(f"mean regret in {card['groups']} groups", 100 * card["regret"], 3, "%")
    print(f"  best of the top three {card['top3_regret']:.1%}, random {card['random_regret']:.0%}")
    if "--write" in sys.argv:
        (ROOT / "docs/accuracy.svg").write_text(plot(files), encoding="utf-8")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
