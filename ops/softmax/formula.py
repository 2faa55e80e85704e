"""y = exp(x) / Σ exp(x) for each row, after the scale and the mask."""

from typing import Any

import numpy as np

from tiler import describe as d

SCALE, MASKED = 4.0, -1e4
"""What `verify` scales by, and gives a masked element."""


def softmax(given: d.Inputs, rows: slice, cols: slice) -> Any:
    x = given["x"][rows] * (SCALE if given.option("scale") else 1)
    if "mask" in given:
        x = np.where(given["mask"][rows], MASKED, x)
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers[:, cols] / powers.sum(axis=1, keepdims=True)


FORMULA = d.Formula({"y": softmax}, samples={"mask": lambda numbers, *_: numbers > 0.5})
