"""Everything that an operator's file needs to describe its kernel."""

from tiler.interpret.legacy import Global, Replay, Slots, Span
from tiler.ir.builder import Builder
from tiler.ir.captured import Captured, CapturedTensor, Reading
from tiler.ir.chip import BLOCK_BYTES, REPEAT_BYTES
from tiler.ir.dtypes import (
    BF16,
    FP8,
    FP16,
    FP32,
    INT4,
    INT8,
    INT32,
    MXFP4,
    MXFP8,
    UINT8,
    UINT64,
    DType,
    find_dtype,
)
from tiler.ir.errors import InputError, unknown
from tiler.ir.expr import (
    Expr,
    Value,
    align_down,
    align_up,
    as_expr,
    ceil_div,
    each,
    let,
    maximum,
    minimum,
    square_root,
    tail,
    var,
    where,
)
from tiler.ir.formula import Formula, Inputs, Scatter
from tiler.ir.given import Given
from tiler.ir.library import Header, LibraryForm
from tiler.ir.listing import computed, cut_each
from tiler.ir.opcodes import HIDDEN
from tiler.ir.operator import Choice, DropIn, Flag, Lengths, Operator, Shape, Size, Variation
from tiler.ir.problem import Problem
from tiler.ir.program import Axis, Buffer, Instruction, Reuse, Tensor, Tile
from tiler.ir.steps import Op
from tiler.ir.views import Range, View

__all__ = [
    "BF16",
    "BLOCK_BYTES",
    "FP8",
    "FP16",
    "FP32",
    "HIDDEN",
    "INT4",
    "INT8",
    "INT32",
    "MXFP4",
    "MXFP8",
    "REPEAT_BYTES",
    "UINT8",
    "UINT64",
    "Axis",
    "Buffer",
    "Builder",
    "Captured",
    "CapturedTensor",
    "Choice",
    "DType",
    "DropIn",
    "Expr",
    "Flag",
    "Formula",
    "Given",
    "Global",
    "Header",
    "InputError",
    "Inputs",
    "Instruction",
    "Lengths",
    "LibraryForm",
    "Op",
    "Operator",
    "Problem",
    "Range",
    "Reading",
    "Replay",
    "Reuse",
    "Scatter",
    "Shape",
    "Size",
    "Slots",
    "Span",
    "Tensor",
    "Tile",
    "Value",
    "Variation",
    "View",
    "align_down",
    "align_up",
    "as_expr",
    "ceil_div",
    "computed",
    "cut_each",
    "each",
    "find_dtype",
    "let",
    "maximum",
    "minimum",
    "square_root",
    "tail",
    "unknown",
    "var",
    "where",
]
