"""MX operands have a byte of scale for every 32 values of K, which goes with them into L0."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tiler import describe as d

from .precision import MX_SPAN
from .work import Task, Work, find_groups

K_UNIT = 2 * MX_SPAN
"""The cube takes scales in pairs."""


class Loaded(NamedTuple):
    """The scales in L1 of a part of K."""

    ks: d.Range
    of_a: d.View
    of_b: d.View

    def select(self, part: d.Range) -> tuple[d.View, d.View]:
        groups = find_groups(part.within(self.ks), MX_SPAN)
        return self.of_a[:, groups], self.of_b[groups]


class MxScales:
    """Their own buffers beside L0A and L0B fit whenever the data does, and are not counted."""

    def __init__(self, k: d.Builder, work: Work, longer_load: d.Expr, slots: d.Expr) -> None:
        self.k, self.work = k, work
        loads = d.minimum(d.each((1, 2, 4, 8, 16)), d.ceil_div(work.depth, longer_load))
        self.scale_k = k.param(
            "SCALE_K",
            "K per load of scales into L1",
            "inner",
            [loads * longer_load],
            step=K_UNIT,
            keep=1,
        )
        k.require(
            (self.scale_k % longer_load).eq(0),
            "SCALE_K {SCALE_K} is no whole number of loads of A and of B",
            "make it a multiple of BLOCK_K",
        )
        groups = d.align_up(work.depth, K_UNIT) // MX_SPAN
        a_sides = (groups, work.m) if work.trans_a else (work.m, groups)
        b_sides = (work.n, groups) if work.trans_b else (groups, work.n)
        self.of_a = k.tensor("A scales", "input", d.UINT8, (work.batch, *a_sides))
        self.of_b = work.declare_per_matrix(k, "B scales", d.UINT8, *b_sides)
        held = d.maximum(self.scale_k, longer_load) // MX_SPAN
        self.a_l1 = k.buffer("A scales", "l1", d.UINT8, (work.block_m, held), slots)
        self.b_l1 = k.buffer("B scales", "l1", d.UINT8, (held, work.block_n), slots)

    @contextmanager
    def cut(self, task: Task, whole: d.Range) -> Iterator[Loaded]:
        """A loop over K that loads the scales of each part."""
        k, work = self.k, self.work
        with k.cut(whole, self.scale_k) as ks:
            groups = find_groups(ks, MX_SPAN)
            of_a = self.a_l1.tile()[: task.rows.size, : groups.size]
            of_b = self.b_l1.tile()[: groups.size, : task.cols.size]
            if work.trans_a:
                k.move(self.of_a[task.product, groups, task.rows], of_a.T)
            else:
                k.move(self.of_a[task.product, task.rows, groups], of_a)
            if work.trans_b:
                k.move(self.of_b[task.matrix, task.cols, groups], of_b.T)
            else:
                k.move(self.of_b[task.matrix, groups, task.cols], of_b)
            yield Loaded(ks, of_a, of_b)

    def declare_fields(self) -> None:
        self.k.fields("uint32_t", scaleK=(self.scale_k, "K per load of scales into L1"))

    def tell_structure(self) -> str:
        return "The scales of A and B come into L1 for scaleK of K at a time."
