"""sum = x1 + x2, and y = sum / sqrt(mean(sum²) + ε) × gamma, for each row. y may be quantised."""

from functools import partial
from typing import Any

import numpy as np

from tiler import describe as d

from . import _quantise, _rows
from ._sweeps import Op, Piece

EPSILON = 1e-6


def add(given: d.Inputs, rows: slice) -> Any:
    return given["x1"][rows] + given["x2"][rows]


def find_rstd(given: d.Inputs, rows: slice) -> Any:
    return 1 / np.sqrt((add(given, rows) ** 2).mean(axis=1) + EPSILON)


def normalise(given: d.Inputs, rows: slice) -> Any:
    return add(given, rows) * find_rstd(given, rows)[:, None] * given["gamma"][:]


FORMULA = d.Formula(
    {
        **_quantise.list_outputs(normalise),
        "rstd": find_rstd,
        "sum": lambda given, rows, cols: add(given, rows)[:, cols],
    }
)


class AddRmsNorm(_quantise.OutputKernel):
    structure = "x1 and x2 take turns in one queue. So do the sum and y, if they have one dtype."
    sweeps = 2
    stores_statistics = True

    def __init__(self, k: d.Builder) -> None:
        super().__init__(k)
        self.x1, self.x2 = self.declare_input("x1"), self.declare_input("x2")
        self.x_ub = self.declare_queue("x")
        self.gamma = self.declare_weights("gamma")
        self.declare_output()
        self.rstd = None
        if self.out_dtype not in _quantise.LARGEST:  # for the backward pass
            self.rstd = k.tensor("rstd", "output", d.FP32, (self.rows,))
        self.sum = k.tensor("sum", "output", k.dtype, (self.rows, self.cols))
        self.sum_ub = self.y_ub if self.out_dtype is k.dtype else self.declare_queue("sum")

    def add_inputs(self, piece: Piece) -> d.View:
        total = piece.inside(self.work)
        x1 = self.load(self.x1, piece, piece.take(self.x_ub))
        self.do(Op("cast" if self.is_narrow else "copy", total, x1))
        x2 = self.load(self.x2, piece, piece.take(self.x_ub))
        self.do(Op("add", total, total, self.widen(x2, piece)))
        return total

    def compute(self, rows: d.Range) -> None:
        with self.sweep(rows, finds="rstd") as piece:
            total, leaving = self.add_inputs(piece), piece.take(self.sum_ub)
            self.do(Op("cast" if self.is_narrow else "copy", leaving, total))
            self.store(leaving, piece, self.sum)
            squares = self.find_room_for_squares(piece)
            self.do(Op("mul", squares, total, total))
            self.reduce("scan_sum", "rstd", piece, squares)
        rstd = self.invert_root("rstd", rows, EPSILON)
        if self.rstd:
            self.store_stat(rstd, rows, self.rstd)
        self.finish(rows)

    def find_room_for_squares(self, piece: Piece) -> d.View:
        if not self.is_whole:  # the sum is not needed again
            return piece.inside(self.work)
        return piece.hold(self.y_ub) if self.y_ub.dtype is d.FP32 else piece.inside(self.spare)

    def produce(self, piece: Piece, result: d.View) -> None:
        gamma = self.fetch_weights(self.gamma, piece.cols)
        total = piece.inside(self.work) if self.is_whole else self.add_inputs(piece)
        self.do(Op("mul", result, total, self.stat("rstd", piece.rows)))
        self.do(Op("mul", result, result, self.widen(gamma, piece)))


def read_profiled(scales: str, call: d.Captured) -> d.Reading | str | None:
    shape = _rows.read_rows(call.input(0), call.input(2))
    return _quantise.read_output(call, shape, 3, scales) if shape else None


OPERATOR = d.Operator(
    name="add-rms-norm",
    summary="A residual add and its RMS norm, optionally quantised",
    example="--rows 8k --cols 4k",
    sizes=_rows.SIZES,
    flags=(_quantise.BATCH_ROWS,),
    choices=_quantise.list_choices(),
    dtypes=_rows.DTYPES,
    describe=lambda k: AddRmsNorm(k).describe(),
    formula=FORMULA,
    profiled={
        "AddRmsNorm": partial(read_profiled, ""),
        "InplaceAddRmsNorm": partial(read_profiled, ""),
        "AddRmsNormBias": partial(read_profiled, ""),
        "AddRmsNormQuant": partial(read_profiled, "static"),
        "AddRmsNormQuantV2": partial(read_profiled, "static"),
        "AddRmsNormDynamicQuant": partial(read_profiled, "dynamic"),
        "AddRmsNormDynamicMxQuant": partial(read_profiled, "mx"),
    },
)
