"""y = x / sqrt(mean(x²) + ε) × gamma, for each row."""

from tiler import describe as d

from .. import _rows
from .formula import FORMULA
from .kernel import RmsNorm


def read_profiled(call: d.Captured) -> d.Reading | None:
    shape = _rows.read_rows(call.input(0), call.input(1))
    return d.Reading([shape]) if shape else None


OPERATOR = d.Operator(
    name="rms-norm",
    summary="Root-mean-square norm of each row",
    example="--rows 8k --cols 4k",
    sizes=_rows.SIZES,
    flags=(),
    dtypes=_rows.DTYPES,
    describe=lambda k: RmsNorm(k).describe(),
    formula=FORMULA,
    profiled={"RmsNorm": read_profiled},
)
