"""Each row of C is that row of A times the B of its group."""

from typing import Any

import numpy as np

from tiler import describe as d

from ..matmul.formula import Product


def find_ends(given: d.Inputs) -> Any:
    """The row after each group's last."""
    if listed := given.option("group_rows").split():
        return np.cumsum([int(word) for word in listed])
    each, rest = divmod(given.option("m"), given.option("groups"))
    counts = np.arange(1, min(given.option("groups"), given.option("m")) + 1)
    return each * counts + np.minimum(counts, rest)


def multiply(given: d.Inputs, _: slice, rows: slice, cols: slice) -> Any:
    ends, parts, start = find_ends(given), [], rows.start
    while start < rows.stop:
        group = int(np.searchsorted(ends, start, side="right"))
        stop = min(int(ends[group]), rows.stop)
        product = Product(given, 0, group, trans_a=False)
        parts.append(product.work_out(slice(start, stop), cols, bias_row=group))
        start = stop
    return np.concatenate(parts)


FORMULA = d.Formula({"C": multiply})
