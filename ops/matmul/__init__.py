"""C = A × B (+ bias): one output tile per task, with K streamed through L1 and L0."""

from tiler import describe as d

from . import catlass, precision, profiled, tcube
from .formula import FORMULA
from .gpu import describe as describe_gpu
from .kernel import describe

OPERATOR = d.Operator(
    name="matmul",
    summary="Matrix product, plain or quantised, tiled over L1 and L0",
    example="--m 4096 --n 4096 --k 4096",
    sizes=(
        d.Size("m", "rows of A and C"),
        d.Size("n", "columns of B and C"),
        d.Size("k", "columns of A, rows of B"),
        d.Size("batch", "independent products", 1),
    ),
    flags=(
        d.Flag("trans_a", "A is stored K x M"),
        d.Flag("trans_b", "B is stored N x K"),
        d.Flag("b_nz", "B is stored in the cube's NZ layout"),
        d.Flag("bias", "add a row of N values"),
    ),
    choices=precision.CHOICES,
    dtypes=precision.DTYPES,
    describe=describe,
    describe_gpu=describe_gpu,
    formula=FORMULA,
    forms={"tcube": tcube.describe_form, "catlass": catlass.describe_form},
    triton=(("BLOCK_M", "BLOCK_M"), ("BLOCK_N", "BLOCK_N"), ("BLOCK_K", "BLOCK_K")),
    samples=(
        {"dtype": "int8", "granularity": "token+channel"},
        {"dtype": "mxfp8", "weight_dtype": "mxfp4"},
    ),
    kind=precision.name_kind,
    profiled=profiled.READERS,
)
