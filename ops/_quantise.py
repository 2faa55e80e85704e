"""The last stage of a row operator: its values in fp32 become `y`, which may be quantised.

Each row gets a scale that maps its largest magnitude to that of the dtype. In an MX dtype, each
block of 32 elements gets a power of two instead. `verify` checks the scaling, but does not round.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tiler import describe as d

from ._rows import DTYPES
from ._sweeps import Op, Piece, SweepKernel

LARGEST = {d.INT8: 127, d.INT4: 7, d.FP8: 448, d.MXFP8: 448, d.MXFP4: 6}
"""The largest magnitude of each quantised dtype; for fp8, that of E4M3."""
MX = (d.MXFP8, d.MXFP4)
MX_BLOCK = 32
SCALES = ("dynamic", "smoothed", "static")
BATCH_ROWS = d.Flag(
    "batch_rows", "in quantising, an instruction covers all rows of a tile", alternative=True
)


def parse_out_dtype(text: object, place: str) -> str:
    dtype, known = d.find_dtype(text, packed=True), (*DTYPES, *LARGEST)
    if text != "" and dtype not in known:
        raise d.unknown("output dtype", text, map(str, known), place)
    return dtype.name if dtype else ""


def parse_scales(text: object, place: str) -> str:
    word = str(text).strip().lower()
    if word and word not in SCALES:
        raise d.unknown("kind of scales", text, SCALES, place)
    return word


def list_choices(default: str = "") -> tuple[d.Choice, ...]:
    dtypes = f"of y: a float, or {', '.join(map(str, LARGEST))} to quantise it"
    scales = "dynamic; smoothed, by a factor for each column first; or static, by that alone"
    return (
        d.Choice("out_dtype", dtypes, default, parse_out_dtype),
        d.Choice("scales", scales, "", parse_scales),
    )


def choose_out_dtype(k: d.Builder) -> d.DType:
    """Raises InputError if the chip cannot write it, or if it does not go with the scales."""
    dtype = d.find_dtype(k.choice("out_dtype"), packed=True) or k.dtype
    has, scales = k.chip.vector.dtypes, k.choice("scales")
    if dtype is not k.dtype and dtype.name not in has:
        usable = ", ".join(each.name for each in (*DTYPES, *LARGEST) if each.name in has)
        raise d.InputError(
            f"the vector unit of {k.chip.name} cannot write {dtype}. "
            f"Choose an --out-dtype that it has: {usable}."
        )
    if scales and dtype not in LARGEST:
        raise d.InputError(
            f"--scales is for a quantised result, but y is {dtype}. Add --out-dtype int8."
        )
    if scales in ("smoothed", "static") and dtype in MX:
        raise d.InputError(f"{dtype} finds a scale for each block. Leave out --scales {scales}.")
    return dtype


class OutputKernel(SweepKernel):
    """A subclass declares its inputs, calls `declare_output`, and ends `compute` with `finish`."""

    def __init__(self, k: d.Builder, width: d.Expr | None = None) -> None:
        self.out_dtype = dtype = choose_out_dtype(k)
        self.has_row_scales = (
            dtype in LARGEST and dtype not in MX and k.choice("scales") != "static"
        )
        if self.has_row_scales:
            self.sweeps += 1
            self.has_statistics = self.stores_statistics = True
            self.is_row_by_row = not k.flag("batch_rows")
        super().__init__(k, 8 * d.BLOCK_BYTES // min(dtype.bits, k.dtype.bits), width)
        if dtype.bits < 8:
            message = f"{dtype} packs two elements into a byte, but a row of y has an odd number"
            k.require((self.width % 2).eq(0), message, "pad the rows")

    def declare_output(self, is_wide: bool = False) -> None:
        """If `is_wide`, y's slots hold fp32, and a 16-bit result is narrowed in place."""
        k, dtype = self.k, self.out_dtype
        self.factors = None
        if k.choice("scales") in ("smoothed", "static"):
            self.factors = self.declare_weights("factors", widened=True)
        self.y = k.tensor("y", "output", dtype, (self.rows, self.width))
        if dtype in LARGEST:  # its store is short, so it needs fewer slots than a load
            self.y_ub = k.buffer("y", "ub", dtype, (self.tile,), d.ceil_div(self.depth, 2))
        else:
            self.y_ub = self.declare_queue("y", d.FP32 if is_wide else dtype)
        if self.has_row_scales:
            self.scale = k.tensor("scale", "output", d.FP32, (self.rows,))
        if dtype in MX:
            blocks = d.ceil_div(self.width, MX_BLOCK)
            self.scale = k.tensor("block scales", "output", d.UINT8, (self.rows, blocks))
            in_row = d.ceil_div(d.minimum(self.pitch, self.tile), MX_BLOCK)
            shape = (self.tile_rows, d.align_up(in_row, d.BLOCK_BYTES))
            self.scale_ub = k.buffer("block scales", "ub", d.UINT8, shape, 2)
            self.block_scales = k.temporary("fp32 block scales", d.FP32, shape)

    @abstractmethod
    def produce(self, piece: Piece, result: d.View) -> None:
        """The steps that leave the piece's values in `result`, in fp32."""

    def find_result(self, piece: Piece) -> d.View:
        return piece.hold(self.y_ub) if self.y_ub.dtype is d.FP32 else piece.inside(self.work)

    def finish(self, rows: d.Range) -> None:
        if self.has_row_scales:
            self._find_row_scales(rows)
        with self.sweep(rows) as piece:
            values = self.find_result(piece)
            if not (self.has_row_scales and self.is_whole):
                self._produce_smoothed(piece, values)
            if self.has_row_scales:
                self.do(Op("mul", values, values, self.stat("peak", rows)))
            if self.out_dtype in MX:
                self._store_in_blocks(piece, values)
            else:
                self._store_values(piece, values)

    def _produce_smoothed(self, piece: Piece, values: d.View) -> None:
        self.produce(piece, values)
        if self.factors:
            self.do(Op("mul", values, values, self.fetch_weights(self.factors, piece.cols)))

    def _find_row_scales(self, rows: d.Range) -> None:
        """Stores them, and leaves their inverses in the statistic `peak`."""
        with self.sweep(rows, finds="peak") as piece:
            values, magnitudes = self.find_result(piece), piece.inside(self.spare)
            self._produce_smoothed(piece, values)
            self.do(Op("abs", magnitudes, values))
            self.reduce("row_max", "peak", piece, magnitudes)
        peak = self.stat("peak", rows)
        self.do(Op("muls", peak, peak, 1 / LARGEST[self.out_dtype]))
        self.store_stat(peak, rows, self.scale)
        self.do(Op("div", peak, 1, peak))
        self.spread("peak", rows)

    def _store_values(self, piece: Piece, values: d.View) -> None:
        y = piece.hold(self.y_ub)
        if self.out_dtype in (d.INT8, d.INT4):  # by way of a rounded integer and of fp16
            self.do(Op("cast", values, values), Op("cast", values, values))
        if self.out_dtype is not d.FP32:
            self.do(Op("cast", y, values))
        self.store(y, piece, self.y)

    def _store_in_blocks(self, piece: Piece, values: d.View) -> None:
        rows, magnitudes = piece.rows, piece.inside(self.spare)
        blocks = d.Range(piece.cols.start // MX_BLOCK, d.ceil_div(piece.cols.size, MX_BLOCK))
        scales = self.block_scales.slot()[: rows.size, : blocks.size]
        packed = self.scale_ub.tile()[: rows.size, : blocks.size]
        self.do(
            Op("abs", magnitudes, values),
            Op("block_max", scales, piece.trim(magnitudes), MX_BLOCK),
            Op("exponent", scales, scales),
            Op("muls", scales, scales, 1 / _round_to_power(LARGEST[self.out_dtype])),
            Op("cast", packed, scales),
            Op("block_div", piece.trim(values), piece.trim(values), scales, MX_BLOCK),
        )
        self._store_values(piece, values)
        self.move(packed, self.scale[rows, blocks], joined=self.pitch.eq(self.width))


def _round_to_power(number: int) -> int:
    return 1 << int(math.log2(number))


Values = Callable[[d.Inputs, slice], Any]
"""Gives whole rows of an operator's result, before it is quantised."""


def _quantise(values: Values, given: d.Inputs, rows: slice) -> tuple[Any, Any]:
    """Those rows of y, and their scales."""
    y, dtype = values(given, rows), d.find_dtype(given.option("out_dtype"), packed=True)
    if "factors" in given:
        y = y * given["factors"][:]
    if dtype not in LARGEST or given.option("scales") == "static":
        return y, None
    if dtype not in MX:
        scale = abs(y).max(axis=1) / LARGEST[dtype]
        return y / scale[:, None], scale
    blocks = np.pad(y, ((0, 0), (0, -y.shape[1] % MX_BLOCK))).reshape(len(y), -1, MX_BLOCK)
    scales = 2 ** np.floor(np.log2(abs(blocks).max(axis=2))) / _round_to_power(LARGEST[dtype])
    return (blocks / scales[..., None]).reshape(len(y), -1), scales


def list_outputs(values: Values) -> dict[str, Callable[..., Any]]:
    """The formulas of y and of its scales."""
    quantise = partial(_quantise, values)
    return {
        "y": lambda given, rows, cols: quantise(given, rows)[0][:, cols],
        "scale": lambda given, rows: quantise(given, rows)[1],
        "block scales": lambda given, rows, blocks: quantise(given, rows)[1][:, blocks],
    }


def read_output(call: d.Captured, shape: d.Shape, inputs: int, scales: str) -> d.Reading | str:
    """A profiled call's shape, with the dtype of its first output.

    The operator has so many `inputs`, besides any factors. `scales` is one of SCALES, `mx` or
    empty. A call with dynamic scales is smoothed if it has one more input.
    """
    name = call.outputs[0].dtype
    if not name:
        return "no dtypes are recorded"
    if scales == "mx":
        name, scales = "mxfp4" if "4_e" in name else "mxfp8", ""
    if scales == "dynamic" and call.input(inputs).dims:
        scales = "smoothed"
    if name != shape["dtype"]:
        shape = shape | {"out_dtype": "int4" if name == "int32" else name}  # eight to a word
    further = call.inputs[inputs + (scales in ("smoothed", "static")) :]
    left_out = ("further inputs, such as a bias or zero points, are not timed",)
    assumed = left_out if any(each.dims for each in further) else ()
    return d.Reading([shape | {"scales": scales} if scales else shape], assumed)
