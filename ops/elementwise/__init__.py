"""A function of each element, or a fused chain of them. Each core streams one run through UB."""

from tiler import describe as d

from . import profiled
from .formula import FORMULA, FUNCTIONS
from .kernel import describe, parse_chain


def unfused(shape: d.Shape) -> list[tuple[d.Operator, d.Shape]]:
    return [(OPERATOR, {**shape, "fn": name}) for name in str(shape["fn"]).split("+")]


OPERATOR = d.Operator(
    name="elementwise",
    summary="A function of each element, or a fused chain of them",
    example="--elements 16M --fn add+relu",
    sizes=(d.Size("elements", "in each tensor"),),
    flags=(),
    choices=(
        d.Choice("fn", f"{', '.join(FUNCTIONS)}, or several joined by +", "add", parse_chain),
    ),
    dtypes=(d.FP16, d.BF16, d.FP32),
    describe=describe,
    formula=FORMULA,
    unfused=unfused,
    profiled=profiled.READERS,
)
