"""The UB that the vendor's Matmul library takes on chips that convert layouts there.

From mirror-cann/asc-devkit @ 82b89a15: `GetTransLength` in matmul_tiling_algorithm.cpp, and
`SetWorkspace` in matmul_local_workspace.h. Both are for stepM = stepN = 1 and an ND output in GM.
"""

from collections.abc import Mapping

from tiler.checks.tcube import ACCUMULATOR_BYTES
from tiler.ir.chip import BLOCK_BYTES, FRACTAL_ROWS
from tiler.ir.dtypes import INT8
from tiler.ir.expr import Expr, as_expr, ceil_div, maximum, where
from tiler.ir.problem import Problem

CONVERTING_ARCHS = (1001, 2002, 3002)
BANK_BYTES = 512
SCALE_BYTES = 8
"""For each column of an int8 product."""


def output_bytes(problem: Problem) -> int:
    """Of one element of C."""
    return next(tensor.dtype.size for tensor in problem.kernel.tensors if tensor.role == "output")


def trans_length(problem: Problem, t: Mapping[str, Expr]) -> Expr:
    """The largest of one load of A, one of B, a tile of C and a row of bias."""
    if problem.chip.arch not in CONVERTING_ARCHS:
        return as_expr(0)
    shape, dtype = problem.shape, problem.kernel.dtype

    def load_bytes(rows: Expr, cols: Expr) -> Expr:
        """A row that would start in the same bank as the last is padded."""
        same_bank = (ceil_div(cols, FRACTAL_ROWS) * BLOCK_BYTES % BANK_BYTES).eq(0)
        return rows * (cols + where(same_bank, FRACTAL_ROWS, 0)) * dtype.size

    m, n, ka, kb = t["baseM"], t["baseN"], t["baseK"] * t["stepKa"], t["baseK"] * t["stepKb"]
    sizes = [m * n * output_bytes(problem)]
    sizes.append(load_bytes(ka, m) if shape["trans_a"] else load_bytes(m, ka))
    if not shape["b_nz"] or (dtype is INT8 and not shape["trans_b"]):
        sizes.append(load_bytes(n, kb) if shape["trans_b"] else load_bytes(kb, n))
    sizes.append(n * SCALE_BYTES if dtype is INT8 else t["isBias"] * n * ACCUMULATOR_BYTES)
    return maximum(*sizes)


def local_workspace(problem: Problem, t: Mapping[str, Expr]) -> Expr:
    """Bytes that are enough for `SetLocalWorkspace`, without `enVecND2NZ`."""
    shape, m, n, k = problem.shape, t["baseM"], t["baseN"], t["baseK"]
    ragged = (t["singleCoreK"] * problem.kernel.dtype.size % BLOCK_BYTES) > 0
    padding = where(ragged, maximum(m, n) * BLOCK_BYTES, 0)
    if problem.kernel.dtype is INT8 and not shape["trans_b"] and not shape["b_nz"]:
        padding = maximum(padding, 2 * k * maximum(t["stepKa"], t["stepKb"]) * n)
    return t["isBias"] * n * ACCUMULATOR_BYTES + m * n * output_bytes(problem) + padding
