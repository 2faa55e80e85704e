"""The backward pass of RMS norm. With n = x × rstd and g = dy × gamma, for each row:

dx = (g - n × mean(g × n)) × rstd, and dgamma is the sum of dy × n over all rows.
"""

from typing import Any

import numpy as np

from tiler import describe as d

from . import _rows
from ._sweeps import Op, Piece, SweepKernel

GROUP = 32
"""Rows in chunks are taken so many together, and add to dgamma once."""


def normalise(given: d.Inputs, rows: slice) -> Any:
    return given["x"][rows] * given["rstd"][rows][:, None]


def find_dx(given: d.Inputs, rows: slice, cols: slice) -> Any:
    n, g = normalise(given, rows), given["dy"][rows] * given["gamma"][:]
    dx = (g - n * (g * n).mean(axis=1, keepdims=True)) * given["rstd"][rows][:, None]
    return dx[:, cols]


def add_to_dgamma(given: d.Inputs, rows: slice, cols: slice) -> tuple[Any, Any]:
    terms = given["dy"][rows, cols] * given["x"][rows, cols] * given["rstd"][rows][:, None]
    return [0], terms.sum(axis=0, keepdims=True)


FORMULA = d.Formula(
    {"dx": find_dx, "dgamma": d.Scatter("dy", add_to_dgamma)},
    samples={"rstd": lambda numbers, *_: 1 + np.abs(numbers)},
)


class RmsNormGrad(SweepKernel):
    structure = (
        "Slots hold fp32, and 16-bit values are cast in place. Each core adds its sum to dgamma "
        f"atomically; in chunks, once for every {GROUP} rows."
    )
    sweeps = 2

    def __init__(self, k: d.Builder) -> None:
        super().__init__(k, d.BLOCK_BYTES // k.dtype.size)
        self.dy, self.x = self.declare_input("dy"), self.declare_input("x")
        self.rstd = k.tensor("rstd", "input", d.FP32, (self.rows,))
        self.dy_ub, self.x_ub, self.dx_ub = (
            self.declare_queue(n, d.FP32) for n in ("dy", "x", "dx")
        )
        self.gamma = self.declare_weights("gamma", widened=True)
        self.dx = k.tensor("dx", "output", k.dtype, (self.rows, self.cols))
        self.dgamma = k.tensor("dgamma", "output", d.FP32, (1, self.cols))
        self.dgamma_ub = k.buffer("dgamma", "ub", d.FP32, (1, d.minimum(self.pitch, self.tile)))
        self.group = k.buffer("group stats", "ub", d.FP32, (GROUP, 2), when=~self.whole)
        self.column_sums: d.View
        k.note(True, "dgamma is added to: it must be zero before the launch, which is not timed")

    def load_rstd(self, rows: d.Range) -> d.View:
        packed = self.row_values.tile()[: rows.size]
        self.move(self.rstd[rows], packed[:, 0])
        self.do(Op("copy", self.stat("rstd", rows), packed))
        return self.spread("rstd", rows)

    def prepare(self, piece: Piece, dy: d.View | d.Tensor) -> tuple[d.View, d.View]:
        """Loads the piece. Gives dy, and n."""
        grad = self.load(dy, piece, piece.hold(self.dy_ub))
        n = self.load(self.x, piece, piece.hold(self.x_ub))
        self.do(Op("mul", n, n, self.stat("rstd", piece.rows)))
        return grad, n

    def add_columns(self, piece: Piece, dy: d.View, n: d.View) -> d.View:
        """Adds the piece to this core's part of dgamma. Gives where dy × n then is."""
        terms, sums = piece.hold(self.dx_ub), self.column_sums
        self.do(Op("mul", terms, dy, n), Op("column_sum", sums, terms, sums, by_row=True))
        return terms

    def find_mean(self, rows: d.Range) -> None:
        mean = self.stat("mean", rows)
        self.do(Op("muls", mean, mean, 1 / self.cols))

    def store_dx(self, piece: Piece, dy: d.View, n: d.View, gamma: d.View) -> None:
        dx, mean = piece.hold(self.dx_ub), self.spread("mean", piece.rows)
        self.do(
            Op("mul", dy, dy, gamma),
            Op("mul", n, n, mean),
            Op("sub", dx, dy, n),
            Op("mul", dx, dx, self.stat("rstd", piece.rows)),
        )
        if self.is_narrow:
            self.do(Op("cast", dx, dx))
        self.store(dx, piece, self.dx)

    def compute(self, rows: d.Range) -> None:
        self.load_rstd(rows)
        with self.sweep(rows) as piece:
            dy, n = self.prepare(piece, self.dy)
            terms, gamma = (
                self.add_columns(piece, dy, n),
                self.fetch_weights(self.gamma, piece.cols),
            )
            self.do(Op("mul", terms, terms, gamma))
            self.reduce("scan_sum", "mean", piece, terms)
            self.find_mean(rows)
            self.store_dx(piece, dy, n, gamma)

    def clear_column_sums(self, cols: d.Range) -> None:
        self.column_sums = self.dgamma_ub.tile()[:, : d.align_up(cols.size, self.unit)]
        self.do(Op("copy", self.column_sums, 0))

    def store_column_sums(self, cols: d.Range) -> None:
        sums = self.column_sums[:, : cols.size]
        self.k.move(sums, self.dgamma[:, cols], atomic=True, joined=True)

    def describe_whole_rows(self) -> None:
        self.clear_column_sums(self.own_cols)
        super().describe_whole_rows()
        self.store_column_sums(self.own_cols)

    def describe_chunks(self) -> None:
        kept = self.group.slot()
        with self.cut(self.runs, GROUP) as group:
            with self.cut(group, 1) as row:
                self.measure_in_chunks(row)
                for at, name in enumerate(("rstd", "mean")):
                    self.do(Op("copy", kept[row.inner, at : at + 1], self.stat(name, row)))
            with self.cut(self.own_cols, self.tile) as chunk:
                gamma = self.fetch_weights(self.gamma, chunk)
                self.clear_column_sums(chunk)
                with self.cut(group, 1) as row:
                    for at, name in enumerate(("rstd", "mean")):
                        self.do(Op("copy", self.stat(name, row), kept[row.inner, at : at + 1]))
                    self.spread("rstd", row)
                    piece = Piece(self, row, chunk)
                    dy, n = self.prepare(piece, self.dy)
                    self.add_columns(piece, dy, n)
                    self.store_dx(piece, dy, n, gamma)
                self.store_column_sums(chunk)

    def measure_in_chunks(self, row: d.Range) -> None:
        self.load_rstd(row)
        with self.sweep(row, finds="mean") as piece:
            gamma = self.fetch_weights(self.gamma, piece.cols)
            dy, n = self.prepare(piece, self.dy[:].previewed())
            self.do(Op("mul", dy, dy, n), Op("mul", dy, dy, gamma))
            self.reduce("scan_sum", "mean", piece, dy)
        self.find_mean(row)


def read_profiled(call: d.Captured) -> d.Reading | None:
    shape = _rows.read_rows(call.input(0), call.input(3))
    return d.Reading([shape]) if shape else None


OPERATOR = d.Operator(
    name="rms-norm-grad",
    summary="The gradients of an RMS norm's input and weights",
    example="--rows 8k --cols 4k",
    sizes=_rows.SIZES,
    flags=(),
    dtypes=_rows.DTYPES,
    describe=lambda k: RmsNormGrad(k).describe(),
    formula=FORMULA,
    profiled={"RmsNormGrad": read_profiled},
)
