"""The CSV reader: shape lists and measurements, as people and spreadsheets save them.

The caller names the columns it understands. Those names find the header row and the separator,
so nothing is guessed from the data.
"""

import csv
import io
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from tiler.inputs.files import decode_text, read_bytes
from tiler.ir.errors import InputError
from tiler.ir.opened import record_input

MAX_BYTES = 128 << 20
_HEADER_WITHIN = 100  # rows searched for the header
_SEPARATORS = ",;\t|"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods, and .xls, begin
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)', re.IGNORECASE)
_COMMENT = re.compile(r"\s*(#+(\s|$)|```)")
_TOTALS = ("total", "grandtotal", "合计", "总计")
_SPACING = re.compile(r"[\s_#\ufeff-]")


@dataclass(frozen=True)
class Row:
    place: str  # file:line
    values: dict[str, str]  # known columns by their canonical name; stripped, blanks left out
    extra: dict[str, str]  # every other column, by its own header


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]  # in the file's order, named as in `values` and `extra`
    rows: tuple[Row, ...]
    header_line: int  # counted from 0
    separator: str
    headers: tuple[str, ...]  # the same columns, as the file spells them


def read_table(path: str | os.PathLike[str], known: Collection[str]) -> Table:
    """Read a CSV file whose header has at least one of the `known` column names.

    Headers match whatever their letter case, spaces, hyphens and underscores. Rows above the
    header, empty rows, `# comment` rows and repeats of the header are skipped.
    """
    file = os.fspath(path)
    record_input(file)
    table = parse_table(read_csv_text(file), file, known)
    if not table.rows:
        place = f"{file}:{table.header_line + 1}"
        raise InputError(f"{place}: there are no rows below the header. Add at least one.")
    return table


def parse_table(text: str, file: str, known: Collection[str]) -> Table:
    """As `read_table`, for text in hand. It may have no rows."""
    lines = io.StringIO(text, newline="").readlines()
    names = {_fold(name): name for name in known} | {name: name for name in known}
    start, separator = _find_header(file, lines, names)
    records = _records(file, lines, start, separator)
    header_place, header = next(records)
    columns = _columns(header_place, header, names)
    folded_header = [_fold(cell) for cell in header]

    rows = []
    for place, cells in records:
        if [_fold(cell) for cell in cells] == folded_header or _COMMENT.match(cells[0]):
            continue
        if not _has_number(cells) and len(_known_in(cells, names)) > 1:
            raise InputError(
                f"{place}: this looks like a header, but differs from the one at {header_place}. "
                "Keep one header, or put each table in its own file."
            )
        if len(cells) > len(columns):
            raise InputError(
                f"{place}: the row has {len(cells)} cells but the header has {len(columns)}. "
                f"Name every column, and put quotes around a cell that holds {separator!r}."
            )
        cells += [""] * (len(columns) - len(cells))
        named = list(zip(columns, cells, strict=True))
        values = {name: cell.strip() for name, cell in named if name in known and cell.strip()}
        rows.append(Row(place, values, {name: cell for name, cell in named if name not in known}))
        label = cells[0]
    if len(rows) > 1 and _fold(label) in _TOTALS:
        raise InputError(f"{rows[-1].place}: this looks like a row of totals. Remove or rename it.")
    return Table(columns, tuple(rows), start, separator, tuple(map(str.strip, header)))


def read_csv_text(file: str) -> str:
    try:
        data = read_bytes(file, MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"{file}: cannot read it ({error.strerror}). Give the path of a readable CSV file."
        ) from None
    if data.startswith(_WORKBOOKS):
        raise InputError(f"{file}: this is a workbook or an archive. Save the sheet as CSV UTF-8.")
    if len(data) > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES >> 20} MiB. Split the file.")
    return decode_text(data, file, "not UTF-8 text. Save the file as CSV UTF-8.")


def _find_header(file: str, lines: list[str], names: dict[str, str]) -> tuple[int, str]:
    """The line index and separator that show the most known names, above the first data row."""
    declared = _EXCEL_SEPARATOR.match(lines[0]) if lines else None
    found = []
    for separator in declared[1] if declared else _SEPARATORS:
        below_header = False
        for start, cells in _first_rows(lines, separator):
            if count := len(_known_in(cells, names)):
                # `# m,n,k` is the header, as NumPy writes it, only if there is no plainer one.
                plain = not lines[start].lstrip('" ').startswith("#") or cells[0].strip() == "#"
                found.append(((plain, count), start, separator))
                below_header |= plain
            elif below_header and _has_number(cells):
                break
    if not found:
        raise InputError(
            f"{file}: no header row with a known column. Start the file with column names "
            f"separated by commas, from: {', '.join(dict.fromkeys(names.values()))}."
        )
    return max(found, key=lambda candidate: candidate[0])[1:]


def _first_rows(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """The row that would start on each early line, so a stray quote in a title hides nothing."""
    for start in range(min(len(lines), _HEADER_WITHIN)):
        rest = islice(lines, start, None)
        try:
            yield start, next(csv.reader(rest, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            continue


def _records(
    file: str, lines: list[str], start: int, separator: str
) -> Iterator[tuple[str, list[str]]]:
    """The place and cells of each non-empty row from `start` on, less trailing blank cells."""
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    place = f"{file}:{start + 1}"
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield place, cells
            place = f"{file}:{start + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(
            f"{place}: cannot split the row into cells ({error}). "
            'Close every quoted cell, and write a quote inside one as "".'
        ) from None


def _columns(place: str, header: list[str], names: dict[str, str]) -> tuple[str, ...]:
    """A distinct name for each column. Unnamed and repeated extra ones get their position."""
    columns: list[str] = []
    for position, cell in enumerate(header, 1):
        name = _canonical(cell, names)
        if name in columns:
            raise InputError(
                f"{place}: columns {columns.index(name) + 1} and {position} are both '{name}'. "
                "Remove or rename one."
            )
        name = name or cell.strip() or f"column {position}"
        while name in columns:
            name = f"{name} (column {position})"
        columns.append(name)
    return tuple(columns)


def _has_number(cells: list[str]) -> bool:
    return any(cell.lstrip()[:1].isdigit() for cell in cells)


def _known_in(cells: list[str], names: dict[str, str]) -> set[str]:
    return {name for cell in cells if (name := _canonical(cell, names))}


def _canonical(cell: str, names: dict[str, str]) -> str | None:
    return names.get(cell.strip()) or names.get(_fold(cell))


def _fold(name: str) -> str:
    return _SPACING.sub("", name).lower()
