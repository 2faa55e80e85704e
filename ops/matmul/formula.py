"""C = A × B + bias."""

from typing import Any

from tiler import describe as d

DEPTH = 2048
"""K at a time, so that no more than a strip of A and of B is held."""


def multiply(given: d.Inputs, batch: slice, rows: slice, cols: slice) -> Any:
    result = given["bias"][cols] if "bias" in given else 0
    for start in range(0, given.option("k"), DEPTH):
        ks = slice(start, start + DEPTH)
        a = (
            given["A"][batch, ks, rows].swapaxes(1, 2)
            if given.option("trans_a")
            else given["A"][batch, rows, ks]
        )
        b = (
            given["B"][batch, cols, ks].swapaxes(1, 2)
            if given.option("trans_b")
            else given["B"][batch, ks, cols]
        )
        result = result + a @ b
    return result


FORMULA = d.Formula({"C": multiply})
