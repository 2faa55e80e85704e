"""CSV for spreadsheets and for `tiler validate`."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tiler.model.plan import Tuned


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """The columns are in order of first use. Text never becomes a formula."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in (columns, *(map(r.get, columns) for r in rows)))
    return out.getvalue()


def _cell(value: Any) -> Any:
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


def measurements(results: Iterable[Tuned]) -> str:
    """Every trial that was timed. One shape's trials form a group."""
    rows = []
    for tuned in results:
        words = (n if v is True else str(v) for n, v in tuned.shape.items() if v is not False)
        start = {"op": tuned.op, "chip": tuned.chip, "group": "_".join(words), **tuned.shape}
        for tiling, time_us in tuned._trials:
            rows.append(
                {**start, "cache": tuned.cache, **tiling, "time_us": time_us, "source": "tune"}
            )
    return csv_text(rows)
