"""Reads `--shapes`: a CSV file with one problem on each row."""

from collections.abc import Collection

from tiler.inputs.operators import described_params
from tiler.inputs.request import Request
from tiler.inputs.table import Row, read_table
from tiler.ir.errors import nearest
from tiler.ir.given import name_key
from tiler.ir.problem import SETTINGS
from tiler.ir.words import warn


def read_shapes(file: str, base: Request, used: Collection[str] = ()) -> list[tuple[Request, Row]]:
    """A cell overrides what `base` says; a blank one leaves it.

    Any other column gets a warning, unless the caller names it as `used`.
    """
    options = base.operator.options
    params = [param.name for param in described_params(base.operator)]
    known = ["chip", *options, *params, *SETTINGS]
    table = read_table(file, known)
    for column in table.columns:
        if column not in known and name_key(column) not in used:
            near = nearest(column, [*known, *used], closeness=0.8)
            hint = f" Did you mean {near!r}?" if near else ""
            warn(
                f"{file}: the column {column!r} is passed through: {base.operator.name} has no "
                f"such option.{hint}"
            )
    requests = []
    for row in table.rows:
        shape, tiling, settings = (
            {name: row.values.get(name) for name in names} for names in (options, params, SETTINGS)
        )
        request = base.overridden(row.values.get("chip"), shape, tiling, settings, row.place)
        requests.append((request, row))
    return requests
