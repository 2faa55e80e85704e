"""The softmax of each row, optionally fused with a scale and a mask before it."""

from tiler import describe as d

from .. import _rows, elementwise
from . import kernel, profiled, split
from .formula import FORMULA


def describe(k: d.Builder) -> None:
    kind = split.SplitSoftmax if k.flag("split_rows") else kernel.Softmax
    kind(k, k.flag("mask")).describe()


def unfused(shape: d.Shape) -> list[tuple[d.Operator, d.Shape]]:
    flat = {"elements": int(shape["rows"]) * int(shape["cols"]), "dtype": shape["dtype"]}
    before = [(elementwise.OPERATOR, {**flat, "fn": fn}) for fn in ("scale", "mask") if shape[fn]]
    return [*before, (OPERATOR, {**shape, "scale": False, "mask": False})]


OPERATOR = d.Operator(
    name="softmax",
    summary="Softmax of each row, with an optional scale and mask",
    example="--rows 32k --cols 4k --scale --mask",
    sizes=_rows.SIZES,
    flags=(
        d.Flag("scale", "multiply by a constant first"),
        d.Flag("mask", "hide elements by a byte mask of rows x cols"),
        d.Flag("split_rows", "several cores share each row; for few long rows", alternative=True),
    ),
    dtypes=_rows.DTYPES,
    describe=describe,
    formula=FORMULA,
    unfused=unfused,
    profiled=profiled.READERS,
)
