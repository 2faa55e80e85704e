"""Everything that an operator's file needs to describe its kernel."""

from tiler.model.builder import Builder
from tiler.model.chip import BLOCK_BYTES, REPEAT_BYTES
from tiler.model.dtypes import BF16, FP16, FP32, INT8, INT32, UINT8
from tiler.model.errors import InputError, unknown
from tiler.model.expr import (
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
    where,
)
from tiler.model.given import Given
from tiler.model.operator import Choice, Flag, Operator, Shape, Size
from tiler.model.program import Buffer, Instruction, Reuse, Tensor, Tile
from tiler.model.replay import Global, Replay, Slots, Span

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
    "Choice",
    "Expr",
    "Flag",
    "Given",
    "Global",
    "InputError",
    "Instruction",
    "Operator",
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
    "where",
]
