"""y = x / sqrt(mean(x²) + ε) × gamma, for each row."""

from tiler import describe as d

from .. import _rows
from .kernel import RmsNorm, replay

OPERATOR = d.Operator(
    name="rms-norm",
    summary="Root-mean-square norm of each row",
    example="--rows 8k --cols 4k",
    sizes=_rows.SIZES,
    flags=(),
    dtypes=_rows.DTYPES,
    describe=lambda k: RmsNorm(k).describe(),
    replay=replay,
)
