"""y = x / scale, with a scale for each row, or in an MX dtype for each block of 32 elements."""

from functools import partial

from tiler import describe as d

from . import _quantise, _rows
from ._sweeps import Op, Piece


class DynamicQuant(_quantise.OutputKernel):
    has_statistics = False

    def __init__(self, k: d.Builder) -> None:
        super().__init__(k)
        if self.out_dtype not in _quantise.LARGEST:
            raise d.InputError(
                f"dynamic-quant quantises, so y cannot be {self.out_dtype}. Give --out-dtype int8, "
                "or plan a cast with: elementwise --fn cast"
            )
        self.x, self.x_ub = self.declare_input("x"), self.declare_queue("x")
        self.declare_output()

    def compute(self, rows: d.Range) -> None:
        self.finish(rows)

    def produce(self, piece: Piece, result: d.View) -> None:
        x = self.load(self.x, piece, piece.take(self.x_ub))
        self.do(Op("cast" if self.is_narrow else "copy", result, x))


def read_profiled(scales: str, call: d.Captured) -> d.Reading | str | None:
    shape = _rows.read_rows(call.input(0))
    return _quantise.read_output(call, shape, 1, scales) if shape else None


OPERATOR = d.Operator(
    name="dynamic-quant",
    summary="Quantisation of each row, by scales found from its values",
    example="--rows 8k --cols 4k",
    sizes=(d.Size("rows", "rows, each scaled by itself"), _rows.SIZES[1]),
    flags=(_quantise.BATCH_ROWS,),
    choices=_quantise.list_choices("int8"),
    dtypes=_rows.DTYPES,
    describe=lambda k: DynamicQuant(k).describe(),
    formula=d.Formula(_quantise.list_outputs(lambda given, rows: given["x"][rows])),
    profiled={
        "DynamicQuant": partial(read_profiled, "dynamic"),
        "DynamicQuantV2": partial(read_profiled, "dynamic"),
        "DynamicMxQuant": partial(read_profiled, "mx"),
        "AscendQuantV2": partial(read_profiled, "static"),
    },
)
