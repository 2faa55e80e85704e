"""Reads measurements: a CSV file with an operator, a chip, a shape and a time on each row."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tiler.inputs.chip_profile import bundled_names, load_chip
from tiler.inputs.operators import all_operators, described_params, load_operator
from tiler.inputs.request import Request
from tiler.inputs.table import Row, read_table
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, nearest
from tiler.ir.problem import SETTINGS, Problem
from tiler.measure.projects import ProjectRun, locate_project, open_project, read_run

PIPE_COLUMNS = {
    **{"mac_us": "cube", "cube_us": "cube", "vec_us": "vector", "mte1_us": "mte1"},
    **{"mte2_us": "mte2", "mte3_us": "mte3", "fixpipe_us": "fixpipe"},
}
ABOUT = ("op", "chip", "time_us", "source", "group", "reason", *PIPE_COLUMNS)
PREDICTED = ("predicted_us", "error", "bottleneck", "not_modelled")
"""What `tiler validate -o` adds to each row."""
UNKNOWN_CACHE = "model"
"""Most kernels are timed where they run, on cold weights and on what the one before has written."""


@dataclass(frozen=True, eq=False)
class Measurement:
    row: Row
    file: str
    problem: Problem | ProjectRun | None
    """None if the row cannot be modelled."""
    reason: str = ""
    time_us: float = math.nan
    ignored: tuple[str, ...] = ()
    """The columns in which this row has a value that was not used."""

    @property
    def op(self) -> str:
        """An operator's name, or a project's file."""
        if isinstance(self.problem, ProjectRun):
            return self.problem.file
        return self.problem.operator.name if self.problem else self.row.values.get("op", "")

    @property
    def source(self) -> str:
        return self.row.values.get("source", os.path.basename(self.file))

    @property
    def group(self) -> tuple[object, ...] | None:
        """The same for rows that differ only in their tiling."""
        name, problem = self.row.values.get("group"), self.problem
        return (name, self.source, problem.chip, *self.shape_key) if name and problem else None

    @property
    def shape_key(self) -> tuple[object, ...]:
        assert self.problem
        return self.op, *self.problem.shape.values()

    @property
    def pipes(self) -> dict[str, float]:
        """The busy times that it gives."""
        given = {**self.row.extra, **self.row.values}
        cells = ((pipe, _parse_number(given.get(name, ""))) for name, pipe in PIPE_COLUMNS.items())
        return {pipe: us for pipe, us in cells if us > 0}


def read_measurements(files: Sequence[str], chip: Chip | None = None) -> list[Measurement]:
    """Reads tables and profiler captures. `chip` is for rows that name no chip.

    If it is a user's profile, it also replaces the bundled chip that it extends.
    """
    from tiler.measure.profiler import is_capture

    found = []
    for file in files:
        if is_capture(file):
            from tiler.measure.capture import measurement_rows

            found += [_read_row(row, file, chip, {}) for row in measurement_rows(file, chip)]
            continue
        table = read_table(file, _list_known_columns())
        for column in ("op", "time_us") if chip else ("op", "time_us", "chip"):
            if column not in table.columns:
                fix = ", or give --chip" if column == "chip" else ""
                place = f"{file}:{table.header_line + 1}"
                raise InputError(f"{place}: there is no column {column}. Add it{fix}.")
        headers = dict(zip(table.columns, table.headers, strict=True))
        for row in table.rows:
            read = _read_row(row, file, chip, headers)
            found.append(replace(read, ignored=_find_ignored(row, file)))
    return found


def list_ignored(rows: Sequence[Measurement]) -> list[dict[str, Any]]:
    """Each column with values that were not used: in how many rows, and what it may stand for."""
    places: dict[str, list[Measurement]] = {}
    for row in rows:
        for column in row.ignored:
            places.setdefault(column, []).append(row)
    return [
        {
            "column": column,
            "rows": len(each),
            "first": each[0].row.place,
            "reason": _explain_ignored(column, each[0]),
        }
        for column, each in places.items()
    ]


def _explain_ignored(column: str, row: Measurement) -> str:
    if column in PIPE_COLUMNS:
        return "it holds no number of microseconds, such as 12.5"
    if locate_project(row.row.values.get("op", ""), row.file):
        return "the project has no such param, and its source sets no such name"
    near = nearest(column, _list_known_columns(), closeness=0.8)
    return f"no operator has it; did you mean {near!r}?" if near else "no operator has it"


def _list_known_columns() -> list[str]:
    names = {name for operator in all_operators().values() for name in operator.options}
    names |= {p.name for operator in all_operators().values() for p in described_params(operator)}
    return [*ABOUT, *SETTINGS, *sorted(names)]


def _find_ignored(row: Row, file: str) -> tuple[str, ...]:
    """Which names a project has is known only once it is built."""
    extra = {} if locate_project(row.values.get("op", ""), file) else row.extra
    unknown = [name for name, cell in extra.items() if cell.strip() and name not in PREDICTED]
    unreadable = [
        name for name in PIPE_COLUMNS if not _parse_number(row.values.get(name, "0")) >= 0
    ]
    return (*unknown, *unreadable)


def _parse_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _choose_chip(name: str | None, default: Chip | None) -> Chip | None:
    if name is None or (default and name == default.name):
        return default
    named = load_chip(name)
    if default and default.file:
        base = next((each for each in default.bases if each in bundled_names()), None)
        return default if named.name == base else named
    return named


def _read_row(row: Row, file: str, chip: Chip | None, headers: Mapping[str, str]) -> Measurement:
    cells, us = row.values, _parse_number(row.values.get("time_us", ""))
    try:
        if "op" not in cells:
            raise InputError(cells.get("reason", "it names no op"))
        if "," in cells.get("time_us", ""):
            raise InputError("time_us has a comma. Write it with a decimal point, such as 1012.5")
        if not 1e-3 <= us <= 1e12:
            raise InputError("time_us is no positive number of microseconds, such as 12.5")
        if path := locate_project(cells["op"], file):
            return Measurement(row, file, _read_project_run(row, path, chip, headers), time_us=us)
        operator = load_operator(cells["op"])
        given = {name: cell for name, cell in cells.items() if name not in (*ABOUT, *SETTINGS)}
        params = {param.name for param in described_params(operator)}
        tiling = {name: cell for name, cell in given.items() if name in params}
        # In a file of several operators, a 0 or a `no` often stands for an option that one lacks.
        shape = {
            n: c
            for n, c in given.items()
            if n not in params and (n in operator.options or c.lower() not in ("0", "false", "no"))
        }
        settings = {"cache": UNKNOWN_CACHE, **{n: cells[n] for n in SETTINGS if n in cells}}
        request = Request(operator).overridden(
            _choose_chip(cells.get("chip"), chip), shape, tiling, settings, row.place
        )
        problem = request.problem()
        problem.check_shape()
    except InputError as error:
        return Measurement(row, file, None, error.drop_place(row.place), us)
    return Measurement(row, file, problem, time_us=us)


def _read_project_run(
    row: Row, path: str, default: Chip | None, headers: Mapping[str, str]
) -> ProjectRun:
    """Names in C++ keep their case, so the cells go by their headers as those are spelt."""
    project = open_project(path)
    chip = _choose_chip(row.values.get("chip"), default)
    if chip is None:
        raise InputError("it names no chip. Add one, or give --chip")
    cells = {
        headers[column] or column: cell.strip()
        for column, cell in {**row.values, **row.extra}.items()
        if cell.strip() and column not in (*ABOUT, *PREDICTED, "cache")
    }
    return read_run(project, chip, cells, row.values.get("cache", UNKNOWN_CACHE))
