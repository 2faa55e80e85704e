"""What `tiler validate` and `tiler calibrate` print."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tiler.ir.words import duration, plural, printable
from tiler.report.plan import pairs
from tiler.report.text import WIDTH, Line, packed, section, table, wrap

if TYPE_CHECKING:
    from tiler.measure.calibrate import Calibration

Score = Mapping[str, Any]


def _show_title(text: str) -> list[Line]:
    return [[], [(text, "bold")]]


def _format_errors(score: Score | None) -> str:
    return f"{score['median_error']:.0%}, {score['p90_error']:.0%}" if score else ""


def validation_screen(card: Score) -> list[Line]:
    scores = []
    for operator in card["operators"]:
        sources = [each for each in card["sources"] if each["op"] == operator["op"]]
        scores += [(operator["op"], operator), *((f"  {s['source']}", s) for s in sources)]
    if len(card["operators"]) > 1:
        scores.append(("all", card))
    rows = [
        [
            name,
            f"{s['rows']:,}",
            f"{s['median_error']:.1%}",
            f"{s['p90_error']:.1%}",
            f"{s['bias']:+.1%}",
            _format_errors(s["roofline"]),
        ]
        for name, s in scores
    ]
    lines: list[Line] = [[("Error of predicted against measured time", "bold")]]
    lines += table(["", "rows", "median", "90th", "bias", "fitted roofline"], rows)
    regrets = [
        [
            name,
            f"{s['groups']:,}",
            *(f"{s[key]:.1%}" for key in ("regret", "top3_regret", "random_regret")),
        ]
        for name, s in scores
        if "groups" in s
    ]
    if regrets:
        lines += _show_title("Mean regret: measured time of the pick, over the group's best")
        lines += table(["", "groups", "top pick", "best of top 3", "random pick"], regrets)
    if card["pipes"]:
        pipes = [
            [p, f"{s['rows']:,}", f"{s['median_error']:.0%}", f"{s['bias']:+.0%}"]
            for p, s in card["pipes"].items()
        ]
        lines += [
            *_show_title("Busy time of each pipe"),
            *table(["", "rows", "median", "bias"], pipes),
        ]
    if card["worst"]:
        lines += _show_title("Worst rows")
    for row in card["worst"]:
        times = (
            f"measured {duration(row['measured_us'])}, predicted {duration(row['predicted_us'])}"
        )
        lines.append(
            [(f"{row['error']:+5.0%}  {printable(os.path.basename(row['place']))}: {times}", "")]
        )
        shape = packed([row["op"], row["chip"], *pairs(row["shape"])], WIDTH - 7, " ")
        lines += [[(f"{'':7}{printable(text)}", "dim")] for text in shape]
    left_out = [*_show_unmodelled(card["unmodelled"]), *_show_ignored(card["ignored_columns"])]
    return (lines if card["rows"] else []) + (left_out or [[], [("Every row was modelled.", "")]])


def _show_ignored(columns: Sequence[Score]) -> list[Line]:
    if not columns:
        return []
    lines = _show_title(f"Ignored: {plural(len(columns), 'column')}")
    for each in columns:
        text = f"{each['column']}: {each['reason']} (first at {each['first']})"
        lines += _show_count(each["rows"], text)
    return [*lines, [("If one changes a kernel's work, those rows' errors mean little.", "yellow")]]


def _show_count(rows: int, text: str) -> list[Line]:
    lines = wrap(text, WIDTH - 7)
    return [[(f"{rows if at == 0 else '':>5}  {line}", "")] for at, line in enumerate(lines)]


def _show_unmodelled(reasons: Sequence[Score]) -> list[Line]:
    if not reasons:
        return []
    lines = _show_title(f"Not modelled: {plural(sum(each['rows'] for each in reasons), 'row')}")
    for each in reasons:
        lines += _show_count(each["rows"], f"{each['reason']} (first at {each['first']})")
    return lines


def calibration_screen(result: Calibration, file: str | None) -> list[Line]:
    rows = [f"{result.fitted_rows:,} fitted", f"{result.held_out_rows:,} held out"]
    if result.other_chip_rows:
        rows.append(f"{result.other_chip_rows:,} for other chips")
    if result.unmodelled_rows:
        rows.append(f"{result.unmodelled_rows:,} not modelled")
    fitted = []
    for key, constant in result.constants.items():
        remark = "at its plausible bound" if constant["at_bound"] else ""
        fitted.append([key, f"{constant['before']:g}", f"{constant['after']:g}", remark])
    scores = [(op, s["rows"], s["before"], s["after"]) for op, s in result.operators.items()]
    if len(scores) > 1:
        scores.append(("all", result.held_out_rows, result.before, result.after))
    held = [
        [op, f"{count:,}", _format_errors(before), _format_errors(after)]
        for op, count, before, after in scores
    ]
    worse = result.after["median_error"] > result.before["median_error"]
    return [
        [(printable(f"Calibration of {result.chip}"), "bold")],
        *section("Rows", [", ".join(rows)]),
        *section("Fitted", table(["", "before", "after", ""], fitted) if fitted else ["nothing"]),
        *section("Left alone", [f"{key}: {why}" for key, why in result.left_alone.items()]),
        *_show_title("Median and 90th-percentile error, on the rows that were held out"),
        *table(["", "rows", "before", "after"], held),
        *_show_ignored(result.ignored_columns),
        [],
        *section(
            "Warning",
            ["the fit is no better on those rows; keep the base profile"] if worse else [],
            "yellow",
        ),
        *section("Saved", [f"{file}, for use as --chip"] if file else []),
    ]
