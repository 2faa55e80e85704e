"""The UB that the vendor's Matmul library takes on chips that convert layouts there.

From mirror-cann/asc-devkit @ 82b89a15: `GetTransLength` in matmul_tiling_algorithm.cpp, and
`SetWorkspace` in matmul_local_workspace.h. Both are for stepM = stepN = 1 and an ND output in GM.
"""

from collections.abc import Mapping

from tiler import describe as d

CONVERTING_ARCHS = (1001, 2002, 3002)
LOCAL_WORKSPACE_ARCHS = (1001, 2002)
"""There the kernel hands the library a piece of UB."""
ACCUMULATOR_BYTES = 4
FRACTAL_ROWS = 16
BANK_BYTES = 512
SCALE_BYTES = 8
"""For each column of an int8 product."""


def output_bytes(problem: d.Problem) -> int:
    """Of one element of C."""
    return next(tensor.dtype.size for tensor in problem.kernel.tensors if tensor.role == "output")


def trans_length(problem: d.Problem, t: Mapping[str, d.Expr]) -> d.Expr:
    """The largest of one load of A, one of B, a tile of C and a row of bias."""
    if problem.chip.arch not in CONVERTING_ARCHS:
        return d.as_expr(0)
    shape, dtype = problem.shape, problem.kernel.dtype

    def load_bytes(rows: d.Expr, cols: d.Expr) -> d.Expr:
        """A row that would start in the same bank as the last is padded."""
        same_bank = (d.ceil_div(cols, FRACTAL_ROWS) * d.BLOCK_BYTES % BANK_BYTES).eq(0)
        return rows * (cols + d.where(same_bank, FRACTAL_ROWS, 0)) * dtype.size

    m, n, ka, kb = t["baseM"], t["baseN"], t["baseK"] * t["stepKa"], t["baseK"] * t["stepKb"]
    sizes = [m * n * output_bytes(problem)]
    sizes.append(load_bytes(ka, m) if shape["trans_a"] else load_bytes(m, ka))
    if not shape["b_nz"] or (dtype is d.INT8 and not shape["trans_b"]):
        sizes.append(load_bytes(n, kb) if shape["trans_b"] else load_bytes(kb, n))
    sizes.append(n * SCALE_BYTES if dtype is d.INT8 else t["isBias"] * n * ACCUMULATOR_BYTES)
    return d.maximum(*sizes)


def local_workspace(problem: d.Problem, t: Mapping[str, d.Expr]) -> d.Expr:
    """Bytes that are enough for `SetLocalWorkspace`, without `enVecND2NZ`."""
    shape, m, n, k = problem.shape, t["baseM"], t["baseN"], t["baseK"]
    ragged = (t["singleCoreK"] * problem.kernel.dtype.size % d.BLOCK_BYTES) > 0
    padding = d.where(ragged, d.maximum(m, n) * d.BLOCK_BYTES, 0)
    if problem.kernel.dtype is d.INT8 and not shape["trans_b"] and not shape["b_nz"]:
        padding = d.maximum(padding, 2 * k * d.maximum(t["stepKa"], t["stepKb"]) * n)
    return t["isBias"] * n * ACCUMULATOR_BYTES + m * n * output_bytes(problem) + padding
