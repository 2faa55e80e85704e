"""Each group of rows of A times its own B, as in a layer of experts."""

from tiler import describe as d

from ..matmul import OPERATOR as MATMUL
from ..matmul import catlass
from . import profiled, routing
from .formula import FORMULA
from .kernel import describe

OPERATOR = d.Operator(
    name="grouped-matmul",
    summary="A matrix product for each group of rows, plain or quantised",
    example="--groups 64 --m 8k --n 4k --k 2k",
    sizes=(
        d.Size("groups", "matrices of B, such as experts"),
        d.Size("m", "rows of A and C, in all groups"),
        d.Size("n", "columns of B and C"),
        d.Size("k", "columns of A, rows of B"),
    ),
    flags=tuple(flag for flag in MATMUL.flags if flag.name != "trans_a"),
    choices=(d.Lengths("group_rows", "rows of each group, if not even"), *MATMUL.choices),
    dtypes=MATMUL.dtypes,
    describe=describe,
    formula=FORMULA,
    imply=routing.imply_sizes,
    vary=routing.vary,
    samples=MATMUL.samples,
    kind=MATMUL.kind,
    forms={"catlass": catlass.describe_form},
    profiled={"GroupedMatmul": profiled.read},
)
