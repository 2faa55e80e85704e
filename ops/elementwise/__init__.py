"""A function of each element, or a fused chain of them. Each core streams one run through UB."""

from tiler import describe as d

from .._rows import DTYPES
from . import adamw, broadcast, profiled
from .formula import FORMULA, FUNCTIONS
from .kernel import describe, parse_chain


def unfused(shape: d.Shape) -> list[tuple[d.Operator, d.Shape]]:
    """Each part keeps the options that mean something for it. The last one writes `out_dtype`."""
    names, parts = str(shape["fn"]).split("+"), []
    if len(names) == 1:
        return [(OPERATOR, shape)]
    elements = shape.get("elements") or int(shape["rows"]) * int(shape["cols"])
    for position, name in enumerate(names, 1):
        operand, part = FUNCTIONS[name].operand, {**shape, "fn": "copy" if name == "cast" else name}
        if not operand:
            part = {n: v for n, v in part.items() if n not in ("broadcast", "rows", "cols")}
            part["elements"] = elements
        if operand != "y":
            part.pop("y_dtype", None)
        if position < len(names):
            part.pop("out_dtype", None)
        parts.append((OPERATOR, part))
    return parts


def parse_float(text: object, place: str) -> str:
    dtype = d.find_dtype(text)
    if text != "" and dtype not in DTYPES:
        raise d.unknown("dtype of elementwise", text, map(str, DTYPES), place)
    return dtype.name if dtype else ""


FN_HELP = f"{', '.join(FUNCTIONS)}, or several joined by +; {' or '.join(adamw.NAMES)}"
OPERATOR = d.Operator(
    name="elementwise",
    summary="A function of each element, or a fused chain of them",
    example="--elements 16M --fn add+relu",
    sizes=(
        d.Size("elements", "in each tensor", unless="broadcast"),
        d.Size("rows", "of x, with --broadcast", optional=True),
        d.Size("cols", "elements per row, with --broadcast", optional=True),
    ),
    flags=(),
    choices=(
        d.Choice("fn", FN_HELP, "add", parse_chain),
        d.Choice("y_dtype", "of second inputs or a gradient, if not that of x", "", parse_float),
        d.Choice("out_dtype", "of the output, if not that of x", "", parse_float),
        d.Choice(
            "broadcast", "each second input is one row, or one column", "", broadcast.parse_kind
        ),
    ),
    dtypes=DTYPES,
    describe=describe,
    formula=FORMULA,
    unfused=unfused,
    profiled=profiled.READERS,
    in_place=("ApplyAdamWV2",),
)
