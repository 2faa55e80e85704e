"""table[indices[i]] += grad[i]."""

from typing import Any

import numpy as np

from tiler import describe as d


def add_rows(given: d.Inputs, rows: slice, cols: slice) -> tuple[Any, Any]:
    return given["indices"][rows], given["grad"][rows, cols]


def sample_indices(numbers: Any, given: d.Inputs, _: slice) -> Any:
    """As many distinct ones as the shape says, spread over the table."""
    vocab = given.option("vocab")
    unique = min(given.option("unique"), vocab)
    return np.floor((numbers + 1) / 2 * unique) * (vocab // unique)


FORMULA = d.Formula({"table": d.Scatter("grad", add_rows)}, samples={"indices": sample_indices})
