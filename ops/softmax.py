"""The softmax of each row, optionally fused with a scale and a mask before it."""

from typing import Any

import numpy as np

from tiler import describe as d

from . import _rows, elementwise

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


def replay(run: d.Replay) -> None:
    inputs = {name: run.input(name) for name in ["x"] + ["mask"] * run.option("mask")}

    def scores(x: Any, mask: Any = 0) -> Any:
        return np.where(mask > 0.5, HIDDEN, x * SCALE if run.option("scale") else x)

    def formula(rows: d.Span) -> Any:
        x = scores(*(each.read(rows, (0, run.option("cols"))) for each in inputs.values()))
        powers = np.exp(x - x.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    def measure(stats: list[Any], *tiles: Any) -> None:
        (top, total), x = stats, scores(*tiles)
        new = np.maximum(top, x.max(axis=1, keepdims=True))
        total[:] = total * np.exp(top - new) + np.exp(x - new[:, :1]).sum(axis=1, keepdims=True)
        top[:] = new

    def apply(stats: list[Any], _: d.Span, *tiles: Any) -> Any:
        return np.exp(scores(*tiles) - stats[0][:, :1]) / stats[1][:, :1]

    _rows.replay_rows(run, inputs, formula, measure, apply)


def unfused(shape: d.Shape) -> list[tuple[d.Operator, d.Shape]]:
    flat = {"elements": int(shape["rows"]) * int(shape["cols"]), "dtype": shape["dtype"]}
    before = [(elementwise.OPERATOR, {**flat, "fn": fn}) for fn in ("scale", "mask") if shape[fn]]
    return [*before, (OPERATOR, {**shape, "scale": False, "mask": False})]


OPERATOR = d.Operator(
    name="softmax",
    summary="Softmax of each row, with an optional scale and mask",
    example="--rows 32k --cols 4k --scale --mask",
    sizes=_rows.SIZES,
    flags=(
        d.Flag("scale", "multiply by a constant first"),
        d.Flag("mask", "hide elements by a byte mask of rows x cols"),
    ),
    dtypes=_rows.DTYPES,
    describe=lambda k: Softmax(k, k.flag("mask")).describe(),
    replay=replay,
    unfused=unfused,
)
