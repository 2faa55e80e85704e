"""Everything that an operator's file needs to describe its kernel."""

from tiler.model.builder import Builder
from tiler.model.chip import BLOCK_BYTES, REPEAT_BYTES
from tiler.model.dtypes import BF16, FP16, FP32, INT8, INT32, UINT8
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
from tiler.model.operator import Flag, Operator, Size
from tiler.model.program import Buffer, Instruction, Reuse, Tensor, Tile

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
    "Expr",
    "Flag",
    "Instruction",
    "Operator",
    "Reuse",
    "Size",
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
    "where",
]
