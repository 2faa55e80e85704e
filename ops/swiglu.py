"""y = gate × sigmoid(gate) × up, where gate and up are the halves of each row of x."""

from functools import partial
from typing import Any

import numpy as np

from tiler import describe as d

from . import _quantise, _rows
from ._sweeps import Op, Piece


def activate(given: d.Inputs, rows: slice) -> Any:
    gate, up = np.split(given["x"][rows], 2, axis=1)
    return gate / (1 + np.exp(-gate)) * up


class SwiGlu(_quantise.OutputKernel):
    structure = "cols is the width of x. The other fields count columns of y, which has half."
    has_statistics = False

    def __init__(self, k: d.Builder) -> None:
        super().__init__(k, d.ceil_div(k.size("cols"), 2))
        self.x = self.declare_input("x")
        self.gate_ub, self.up_ub = self.declare_queue("gate"), self.declare_queue("up")
        self.declare_output()

    def compute(self, rows: d.Range) -> None:
        self.finish(rows)

    def produce(self, piece: Piece, result: d.View) -> None:
        gate, up = piece.take(self.gate_ub), piece.take(self.up_ub)
        self.move(self.x[piece.rows, piece.cols], piece.trim(gate))
        self.move(self.x[piece.rows, piece.cols.moved(self.width)], piece.trim(up))
        gate = self.widen(gate, piece)
        self.do(
            Op("muls", result, gate, -1),
            Op("exp", result, result),
            Op("adds", result, result, 1),
            Op("div", result, gate, result),
        )
        self.do(Op("mul", result, result, self.widen(up, piece)))


def read_profiled(scales: str, call: d.Captured) -> d.Reading | str | None:
    x, y = call.input(0), call.outputs[0]
    halved = [
        axis for axis, sides in enumerate(zip(x.dims, y.dims, strict=False)) if sides[0] != sides[1]
    ]
    if len(x.dims) != len(y.dims) or len(halved) != 1:
        return None
    shape = _rows.read_rows(x, x._replace(dims=x.dims[halved[0] :]))
    return _quantise.read_output(call, shape, 1, scales) if shape else None


OPERATOR = d.Operator(
    name="swiglu",
    summary="The gated activation of an MLP, optionally quantised",
    example="--rows 4k --cols 28k",
    sizes=(
        d.Size("rows", "rows"),
        d.Size("cols", "elements per row of x, of which half are the gate", multiple=2),
    ),
    flags=(_quantise.BATCH_ROWS,),
    choices=_quantise.list_choices(),
    dtypes=_rows.DTYPES,
    describe=lambda k: SwiGlu(k).describe(),
    formula=d.Formula(_quantise.list_outputs(activate)),
    profiled={
        "SwiGlu": partial(read_profiled, ""),
        "SwiGluQuant": partial(read_profiled, "dynamic"),
        "SwigluMxQuant": partial(read_profiled, "mx"),
    },
)
