"""y = (x - mean) / sqrt(variance + ε) × gamma + beta, for each row. y may be quantised."""

from typing import Any

import numpy as np

from tiler import describe as d

from . import _quantise, _rows
from ._sweeps import Op, Piece

EPSILON = 1e-5


def find_mean(given: d.Inputs, rows: slice) -> Any:
    return given["x"][rows].mean(axis=1)


def find_rstd(given: d.Inputs, rows: slice) -> Any:
    return 1 / np.sqrt(given["x"][rows].var(axis=1) + EPSILON)


def normalise(given: d.Inputs, rows: slice) -> Any:
    centred = given["x"][rows] - find_mean(given, rows)[:, None]
    return centred * find_rstd(given, rows)[:, None] * given["gamma"][:] + given["beta"][:]


FORMULA = d.Formula({**_quantise.list_outputs(normalise), "mean": find_mean, "rstd": find_rstd})


class LayerNorm(_quantise.OutputKernel):
    structure = (
        "Slots hold fp32, and 16-bit values are cast in place. For each tile, gamma and beta "
        "follow x through its queue."
    )
    sweeps = 3
    stores_statistics = True

    def __init__(self, k: d.Builder) -> None:
        super().__init__(k)
        self.x, self.x_ub = self.declare_input("x"), self.declare_queue("x", d.FP32)
        self.gamma, self.beta = (
            k.tensor(name, "input", k.dtype, (self.cols,)) for name in ("gamma", "beta")
        )
        self.declare_output(is_wide=True)
        kept = () if self.out_dtype in _quantise.LARGEST else ("mean", "rstd")
        self.for_backward = [k.tensor(name, "output", d.FP32, (self.rows,)) for name in kept]

    def compute(self, rows: d.Range) -> None:
        with self.sweep(rows, finds="mean") as piece:
            x = self.load(self.x, piece, piece.hold(self.x_ub))
            self.reduce("scan_sum", "mean", piece, x, self.find_scratch(piece))
        mean = self.stat("mean", rows)
        self.do(Op("muls", mean, mean, 1 / self.cols))
        self.spread("mean", rows)
        with self.sweep(rows, finds="rstd") as piece:
            centred, squares = self.centre(piece), self.find_scratch(piece)
            self.do(Op("mul", squares, centred, centred))
            self.reduce("scan_sum", "rstd", piece, squares)
        self.invert_root("rstd", rows, EPSILON)
        for tensor in self.for_backward:
            self.store_stat(self.stat(tensor.name, rows), rows, tensor)
        self.finish(rows)

    def find_scratch(self, piece: Piece) -> d.View:
        """A chunk is loaded again, so its own slot serves."""
        return self.find_result(piece) if self.is_whole else piece.hold(self.x_ub)

    def centre(self, piece: Piece) -> d.View:
        x = piece.hold(self.x_ub)
        if not self.is_whole:
            self.load(self.x, piece, x)
        self.do(Op("sub", x, x, self.stat("mean", piece.rows)))
        return x

    def produce(self, piece: Piece, result: d.View) -> None:
        centred = piece.hold(self.x_ub) if self.is_whole else self.centre(piece)
        self.do(Op("mul", result, centred, self.stat("rstd", piece.rows)))
        for opcode, tensor in (("mul", self.gamma), ("add", self.beta)):
            self.do(Op(opcode, result, result, self.load_columns(tensor, piece.cols, self.x_ub)))


def read_profiled(call: d.Captured) -> d.Reading | str | None:
    """LayerNormV4 has the normalised shape before gamma, and may lack gamma."""
    weights = (each for each in call.inputs[1:3] if each.dims and "int" not in each.dtype)
    gamma = next(weights, None)
    shape = _rows.read_rows(call.input(0), gamma)
    if shape and not gamma:
        return d.Reading([shape], ("with no gamma, the last axis is taken, and gamma is timed",))
    scales = "static" if call.outputs[0].dtype == "int8" else ""
    return _quantise.read_output(call, shape, 4, scales) if shape else None


OPERATOR = d.Operator(
    name="layer-norm",
    summary="Layer norm of each row, optionally quantised",
    example="--rows 8k --cols 4k",
    sizes=_rows.SIZES,
    flags=(_quantise.BATCH_ROWS,),
    choices=_quantise.list_choices(),
    dtypes=_rows.DTYPES,
    describe=lambda k: LayerNorm(k).describe(),
    formula=FORMULA,
    profiled=dict.fromkeys(
        ("LayerNorm", "LayerNormV3", "LayerNormV4", "LayerNormQuant"), read_profiled
    ),
)
