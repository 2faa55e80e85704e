"""y = x / sqrt(mean(x²) + ε) × gamma, for each row."""

from typing import Any

import numpy as np

from tiler import describe as d

EPSILON = 1e-6


def normalise(given: d.Inputs, rows: slice, cols: slice) -> Any:
    x = given["x"][rows]
    root = np.sqrt((x**2).mean(axis=1, keepdims=True) + EPSILON)
    return x[:, cols] / root * given["gamma"][cols]


FORMULA = d.Formula({"y": normalise})
