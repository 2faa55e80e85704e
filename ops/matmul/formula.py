"""C = (A × B + bias) × scales, where A and B may have scales of their own along K."""

from typing import Any

import numpy as np

from tiler import describe as d

from .precision import MX, read_precision

DEPTH = 2048
"""K at a time, so that no more than a strip of A and of B is held."""


class Product:
    """A box of one matrix of A times one of B."""

    def __init__(self, given: d.Inputs, of_a: int, of_b: int, trans_a: bool) -> None:
        self.given, self.of_a, self.of_b = given, of_a, of_b
        self.trans_a, self.trans_b = trans_a, given.option("trans_b")
        names = ("dtype", "weight_dtype", "granularity")
        self.precision = read_precision({name: given.option(name) for name in names})

    def work_out(self, rows: slice, cols: slice, bias_row: int) -> Any:
        given, depth = self.given, self.given.option("k")
        result = given["bias"][bias_row, cols] if "bias" in given else 0
        for start in range(0, depth, DEPTH):
            ks = slice(start, min(start + DEPTH, depth))
            a = self.read("A", self.of_a, ks, rows, k_first=self.trans_a)
            b = self.read("B", self.of_b, ks, cols, k_first=not self.trans_b)
            result = result + a.T @ b
        if "scales" in given:
            scales = given["scales"]
            result = result * scales[self.of_b, cols if scales.shape[-1] > 1 else 0]
        if "token scales" in given:
            result = result * given["token scales"][self.of_a, rows][:, None]
        return result

    def read(self, name: str, matrix: int, ks: slice, side: slice, k_first: bool) -> Any:
        """An operand's true values, with K down the side."""
        tensor, span = self.given[name], self.precision.span
        values = tensor[matrix, ks, side] if k_first else tensor[matrix, side, ks].T
        if f"{name} scales" not in self.given:
            return values
        scales = self.given[f"{name} scales"]
        if not span:
            return values * scales[matrix, 0, side if scales.shape[-1] > 1 else 0]
        groups = np.arange(ks.start, ks.stop) // span
        needed = slice(int(groups[0]), int(groups[-1]) + 1)
        if self.precision.a in MX and not k_first:  # these lie as their operand does
            return values * scales[matrix, side, needed].T[groups - groups[0]]
        return values * scales[matrix, needed, side][groups - groups[0]]


def multiply(given: d.Inputs, batch: slice, rows: slice, cols: slice) -> Any:
    return [
        Product(given, at, at, given.option("trans_a")).work_out(rows, cols, bias_row=0)
        for at in range(batch.start, batch.stop)
    ]


FORMULA = d.Formula({"C": multiply})
