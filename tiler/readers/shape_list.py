"""Reads `--shapes`: a CSV file with one problem on each row."""

from tiler.model.problem import SETTINGS
from tiler.readers.operators import described_params
from tiler.readers.request import Request
from tiler.readers.table import Row, read_table


def read_shapes(file: str, base: Request) -> list[tuple[Request, Row]]:
    """A cell overrides what `base` says; a blank one leaves it."""
    options = base.operator.options
    params = [param.name for param in described_params(base.operator)]
    requests = []
    for row in read_table(file, ["chip", *options, *params, *SETTINGS]).rows:
        shape, tiling, settings = (
            {name: row.values.get(name) for name in names} for names in (options, params, SETTINGS)
        )
        request = base.overridden(row.values.get("chip"), shape, tiling, settings, row.place)
        requests.append((request, row))
    return requests
