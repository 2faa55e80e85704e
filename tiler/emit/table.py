"""CSV for spreadsheets and for `tiler validate`."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tiler.inputs.table import parse_table
from tiler.ir.errors import InputError
from tiler.ir.plan import Tuned


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """The columns are in order of first use. Text never becomes a formula."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerows(
        map(_format_cell, row) for row in (columns, *(map(r.get, columns) for r in rows))
    )
    return out.getvalue()


def _format_cell(value: Any) -> Any:
    if isinstance(value, str):
        formula = re.match(r"\s*[-+=@]|[\t\r]", value) and not re.fullmatch(r"-?[\d.]+", value)
        return f"'{value}" if formula else value
    return (
        int(value)
        if isinstance(value, bool)
        else f"{value:.6g}"
        if isinstance(value, float)
        else value
    )


def timing_rows(tuned: Tuned) -> list[dict[str, Any]]:
    """Every trial that was timed, as measurements. One shape's trials form a group."""
    words = (n if v is True else str(v) for n, v in tuned.shape.items() if v is not False)
    start = {"op": tuned.op, "chip": tuned.chip, "group": "_".join(words), **tuned.shape}
    return [
        {**start, "cache": tuned.cache, **tiling, "time_us": time_us, "source": "tune"}
        for tiling, time_us in tuned.basis.trials
    ]


def add_rows(text: str, file: str, rows: Sequence[Mapping[str, Any]]) -> str:
    """The measurements in `text`, and after them those of `rows` that it does not have yet.

    The earlier lines stay as they are, but for the header, which gets any column that it lacks.
    """
    if not text.strip():
        return csv_text(rows) if rows else text
    names = dict.fromkeys(["op", "time_us", *(name for row in rows for name in row)])
    table = parse_table(text, file, names)
    if not {"op", "time_us"} <= set(table.columns):
        raise InputError(f"{file}: it has no columns op and time_us, so it holds no measurements.")
    if any("\n" in column for column in table.columns):
        raise InputError(f"{file}: a column's name takes several lines. Put it on one.")
    lines = io.StringIO(text, newline="").readlines()
    header = lines[table.header_line].rstrip("\r\n")
    ending = lines[table.header_line].removeprefix(header) or "\n"
    if missing := [name for name in names if name not in table.columns]:
        wider = table.separator.join([header.rstrip(f"{table.separator} "), *missing]) + ending
        lines = [wider if line.rstrip("\r\n") == header else line for line in lines]
    out = io.StringIO()
    out.writelines(lines)
    if not lines[-1].endswith(("\n", "\r")):
        out.write(ending)
    writer = csv.writer(out, delimiter=table.separator, lineterminator=ending)
    # A resumed study gives its earlier trials again.
    present = {frozenset(row.values.items()) for row in table.rows}
    for row in rows:
        cells = {name: str(_format_cell(value)) for name, value in row.items()}
        if frozenset(cells.items()) not in present:
            writer.writerow(cells.get(name, "") for name in (*table.columns, *missing))
    return out.getvalue()
