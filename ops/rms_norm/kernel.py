"""The kernel of rms-norm."""

from typing import Any

import numpy as np

from tiler import describe as d

from .. import _rows

EPSILON = 1e-6

Op = d.Instruction


class RmsNorm(_rows.RowKernel):
    def __init__(self, k: d.Builder) -> None:
        super().__init__(k)
        self.gamma = k.tensor("gamma", "input", k.dtype, (self.cols,))
        length, slots = d.minimum(self.pitch, self.tile), d.where(self.whole, 1, self.depth)
        self.gamma_ub = k.buffer("gamma", "ub", k.dtype, (length,), slots)
        if not k.chip.vector.registers:
            k.buffer("squares", "ub", d.FP32, (self.tile,))  # and then gamma in fp32

    def weights(self, cols: d.Expr) -> list[d.Tile]:
        tile = self.gamma_ub.tile()
        self.k.copy(self.gamma, tile, cols)
        return [tile]

    def measure(self, rows: d.Value, cols: d.Expr) -> list[Op]:
        every = rows * d.align_up(cols, self.unit)
        squares = [Op(name, every) for name in (*self.casts, "mul")]
        return [*squares, Op("accumulate", cols, rows), Op("reduce", 1, rows)]

    def apply(self, rows: d.Value, cols: d.Expr, again: bool) -> list[Op]:
        root = [Op(name, rows * 8) for name in ("scalar", "scalar", "sqrt", "div", "broadcast")]
        casts = [Op(name, rows * d.align_up(cols, self.unit)) for name in self.casts * (1 + again)]
        gamma = [Op(name, cols) for name in self.casts]
        return [*root, Op("mul", cols, rows), *gamma, Op("mul", cols, rows), *casts]


def replay(run: d.Replay) -> None:
    x, gamma, whole = run.input("x"), run.input("gamma"), (0, run.option("cols"))

    def formula(rows: d.Span) -> Any:
        values = x.read(rows, whole)
        return (
            values / np.sqrt((values**2).mean(axis=1, keepdims=True) + EPSILON) * gamma.read(whole)
        )

    def measure(stats: list[Any], tile: Any) -> None:
        buffer = run.buffer("ub", "squares")
        squares = buffer.put(tile**2, (run.data.pitch,)) if buffer else tile**2
        stats[1] += squares.sum(axis=1, keepdims=True)

    def apply(stats: list[Any], cols: d.Span, tile: Any) -> Any:
        weights = run.buffer("ub", "gamma").put(gamma.read(cols), (run.data.pitch,))
        return tile / np.sqrt(stats[1][:, :1] / run.data.cols + EPSILON) * weights

    _rows.replay_rows(run, {"x": x}, formula, measure, apply)
