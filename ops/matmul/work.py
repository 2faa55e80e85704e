"""What the parts of the kernel share: the sizes, the tile, and the task at hand."""

from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import NamedTuple

from tiler import describe as d

from .precision import Precision


@dataclass(frozen=True)
class Work:
    precision: Precision
    batch: d.Expr
    """How many matrices A and C have."""
    matrices: d.Expr
    """How many B has."""
    used_matrices: d.Expr
    """Those of them that some row is multiplied by."""
    m: d.Expr
    n: d.Expr
    depth: d.Expr
    block_m: d.Expr
    block_n: d.Expr
    trans_a: bool
    trans_b: bool

    def declare_per_matrix(
        self, k: d.Builder, name: str, dtype: d.DType, *sides: d.Value
    ) -> d.Tensor:
        """An input with a part for each matrix of B."""
        return self.leave_out_unused(
            k, k.tensor(name, "input", dtype, (self.matrices, *sides), stored=True)
        )

    def leave_out_unused(self, k: d.Builder, tensor: d.Tensor) -> d.Tensor:
        """The parts for empty groups are never read."""
        return k.touched(tensor, reduce(mul, tensor.shape[1:], self.used_matrices))


class Task(NamedTuple):
    product: d.Expr
    """Its matrix of A and of C."""
    matrix: d.Expr
    """Its matrix of B."""
    rows: d.Range
    cols: d.Range


def count_per_block(dtype: d.DType) -> int:
    return 8 * d.BLOCK_BYTES // dtype.bits


def find_groups(ks: d.Range, span: int) -> d.Range:
    """The scales that serve that part of K. It starts a group, or lies within one."""
    return d.Range(ks.start // span, d.ceil_div(ks.size, span))


def select_one(index: d.Value) -> d.Range:
    """As an index, it keeps the axis."""
    return d.Range(d.as_expr(index), d.as_expr(1))
