"""Everything that an operator's file needs to describe its kernel."""

from tiler.interpret.replay import Global, Replay, Slots, Span
from tiler.ir.builder import Builder
from tiler.ir.captured import Captured, CapturedTensor, Reading
from tiler.ir.chip import BLOCK_BYTES, REPEAT_BYTES
from tiler.ir.dtypes import BF16, FP16, FP32, INT8, INT32, UINT8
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
    tail,
    var,
    where,
)
from tiler.ir.given import Given
from tiler.ir.library import Header, LibraryForm
from tiler.ir.operator import Choice, DropIn, Flag, Operator, Shape, Size
from tiler.ir.problem import Problem
from tiler.ir.program import Buffer, Instruction, Reuse, Tensor, Tile

__all__ = [
    "BF16",
    "BLOCK_BYTES",
    "FP16",
    "FP32",
    "INT8",
    "INT32",
    "REPEAT_BYTES",
    "UINT8",
    "Buffer",
    "Builder",
    "Captured",
    "CapturedTensor",
    "Choice",
    "DropIn",
    "Expr",
    "Flag",
    "Given",
    "Global",
    "Header",
    "InputError",
    "Instruction",
    "LibraryForm",
    "Operator",
    "Problem",
    "Reading",
    "Replay",
    "Reuse",
    "Shape",
    "Size",
    "Slots",
    "Span",
    "Tensor",
    "Tile",
    "Value",
    "align_down",
    "align_up",
    "as_expr",
    "ceil_div",
    "each",
    "let",
    "maximum",
    "minimum",
    "tail",
    "unknown",
    "var",
    "where",
]
