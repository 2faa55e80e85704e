"""The usual kernel, in which each row stays on one core; and the arithmetic of its replay."""

from typing import Any

import numpy as np

from tiler import describe as d

from .. import _rows

SCALE, HIDDEN = 4.0, -1e4
"""What `verify` scales by, and gives a masked element."""

Op = d.Instruction


class Softmax(_rows.RowKernel):
    def prepare(self, rows: d.Value, cols: d.Expr) -> list[Op]:
        names = self.casts + ["scalar"] * self.k.flag("scale") + ["select"] * self.k.flag("mask")
        return [Op(name, rows * d.align_up(cols, self.unit)) for name in names]

    def exponentials(self, rows: d.Value, cols: d.Expr) -> list[Op]:
        return [Op("add", cols, rows), Op("exp", rows * d.align_up(cols, self.unit))]

    def measure(self, rows: d.Value, cols: d.Expr) -> list[Op]:
        reduce = [Op("accumulate", cols, rows), Op("reduce", 1, rows), Op("broadcast", rows * 8)]
        return [*self.prepare(rows, cols), *reduce, *self.exponentials(rows, cols), *reduce]

    def apply(self, rows: d.Value, cols: d.Expr, again: bool) -> list[Op]:
        before = [*self.prepare(rows, cols), *self.exponentials(rows, cols)] if again else []
        casts = [Op(name, rows * d.align_up(cols, self.unit)) for name in self.casts]
        return [*before, Op("div", rows * 8), Op("mul", cols, rows), *casts]


class Arithmetic:
    """In NumPy. `stats` holds each row's maximum so far, and its sum of exponentials."""

    def __init__(self, run: d.Replay) -> None:
        self._run = run
        self.inputs = {"x": run.input("x")}
        if run.option("mask"):
            self.inputs["mask"] = run.input("mask")

    def scores(self, x: Any, mask: Any = 0) -> Any:
        return np.where(mask > 0.5, HIDDEN, x * SCALE if self._run.option("scale") else x)

    def read_scores(self, rows: d.Span, cols: d.Span) -> Any:
        return self.scores(*(each.read(rows, cols) for each in self.inputs.values()))

    def formula(self, rows: d.Span) -> Any:
        x = self.read_scores(rows, (0, self._run.option("cols")))
        powers = np.exp(x - x.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    def measure(self, stats: list[Any], *tiles: Any) -> None:
        (top, total), x = stats, self.scores(*tiles)
        new = np.maximum(top, x.max(axis=1, keepdims=True))
        total[:] = total * np.exp(top - new) + np.exp(x - new[:, :1]).sum(axis=1, keepdims=True)
        top[:] = new

    def apply(self, stats: list[Any], _: d.Span, *tiles: Any) -> Any:
        return np.exp(self.scores(*tiles) - stats[0][:, :1]) / stats[1][:, :1]


def replay(run: d.Replay) -> None:
    math = Arithmetic(run)
    _rows.replay_rows(run, math.inputs, math.formula, math.measure, math.apply)
