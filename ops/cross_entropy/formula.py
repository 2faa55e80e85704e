"""loss = log(sum) - predicted, and softmax = exp(logits - max) / sum."""

from typing import Any

import numpy as np

from tiler import describe as d


def find_loss(given: d.Inputs, rows: slice) -> Any:
    return np.log(given["sum"][rows]) - given["predicted"][rows]


def find_softmax(given: d.Inputs, rows: slice, cols: slice) -> Any:
    shifted = given["logits"][rows, cols] - given["max"][rows][:, None]
    return np.exp(shifted) / given["sum"][rows][:, None]


FORMULA = d.Formula(
    {"loss": find_loss, "softmax": find_softmax}, samples={"sum": lambda numbers, *_: numbers + 2}
)
