"""The usual kernel, in which each row stays on one core."""

from functools import partial

from tiler import describe as d

from .._rows import Block, RowKernel
from .formula import MASKED, SCALE

TOP, TOTAL = range(2)
"""A row's statistics: its maximum so far, and its sum of exponentials relative to that."""

Op = d.Op
Unpriced = partial(d.Op, priced=False)
"""For a few values a row, which the fitted costs of the other instructions take in."""


class Softmax(RowKernel):
    def start(self, rows: d.Value) -> list[Op]:
        top, total = self.stat(TOP, rows), self.stat(TOTAL, rows)
        return [Unpriced("copy", top, d.HIDDEN), Unpriced("copy", total, 0)]

    def prepare(self, block: Block) -> tuple[list[Op], d.View]:
        """The instructions that give the scores, and where those then are."""
        ops, scores = self.widen(block)
        if self.k.flag("scale"):
            ops.append(Op("muls", block.work, scores, SCALE))
            scores = block.work
        if block.mask:
            ops.append(Op("select", block.work, block.mask, MASKED, scores))
            scores = block.work
        return ops, scores

    def exponentiate(self, block: Block, scores: d.View) -> list[Op]:
        top = self.stat(TOP, block.rows.size)[:, :1]
        return [
            Op("sub", block.trim(block.work), block.trim(scores), top),
            Op("exp", block.work, block.work),
        ]

    def measure(self, block: Block) -> list[Op]:
        rows, scratch = block.rows.size, self.scratch.slot()[: block.rows.size]
        top, total = self.stat(TOP, rows), self.stat(TOTAL, rows)
        own, factor = self.spare(0, rows), self.spare(1, rows)
        ops, scores = self.prepare(block)
        return [
            *ops,
            Op("scan_max", own[:, :1], block.trim(scores), scratch),
            Op("broadcast", own, own[:, :1]),
            Unpriced("max", own, own, top),
            Unpriced("sub", factor, top, own),
            Unpriced("exp", factor, factor),
            Unpriced("copy", top, own),
            *self.exponentiate(block, scores),
            Op("scan_sum", own[:, :1], block.trim(block.work), scratch),
            Op("broadcast", own, own[:, :1]),
            Unpriced("mul", total, total, factor),
            Unpriced("add", total, total, own),
        ]

    def apply(self, block: Block, weights: d.View | None, y: d.View, again: bool) -> list[Op]:
        ops: list[Op] = []
        if again:
            ops, scores = self.prepare(block)
            ops += self.exponentiate(block, scores)
        inverse = self.spare(0, block.rows.size)
        ops.append(Op("div", inverse, 1, self.stat(TOTAL, block.rows.size)))
        return [*ops, *self.scale_into(y, block, block.work, inverse[:, :1])]
