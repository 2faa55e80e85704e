"""The kernel. A row's one statistic is its sum of squares."""

from tiler import describe as d

from .._rows import Block, RowKernel
from .formula import EPSILON

Op = d.Op


class RmsNorm(RowKernel):
    def __init__(self, k: d.Builder) -> None:
        super().__init__(k)
        self.gamma = k.tensor("gamma", "input", k.dtype, (self.cols,))
        length, slots = d.minimum(self.pitch, self.tile), d.where(self.whole, 1, self.depth)
        self.gamma_ub = k.buffer("gamma", "ub", k.dtype, (length,), slots)
        self.squares = k.temporary("squares", d.FP32, (self.tile,))  # and then gamma in fp32

    def load_weights(self, cols: d.Range) -> d.View:
        weights = self.gamma_ub.tile()[: cols.size]
        self.k.move(self.gamma[cols], weights)
        return weights

    def start(self, rows: d.Value) -> list[Op]:
        return [Op("copy", self.stat(0, rows), 0, priced=False)]

    def measure(self, block: Block) -> list[Op]:
        rows = block.rows.size
        total, own = self.stat(0, rows), self.stat(1, rows)[:, :1]
        squares = self.lay_out(self.squares.slot(), block.rows, block.cols)
        ops, x = self.widen(block)
        return [
            *ops,
            Op("mul", squares, x, x),
            Op("scan_sum", own, block.trim(squares), self.scratch.slot()[:rows]),
            Op("add", total, total, own, priced=False),
        ]

    def apply(self, block: Block, weights: d.View | None, y: d.View, again: bool) -> list[Op]:
        assert weights
        casts, x = self.widen(block)
        scale = self.stat(1, block.rows.size)
        ops = [
            *(casts if again else ()),
            Op("muls", scale, self.stat(0, block.rows.size), 1 / self.cols),
            Op("adds", scale, scale, EPSILON),
            Op("sqrt", scale, scale),
            Op("div", scale, 1, scale),
            Op("broadcast", scale, scale[:, :1]),
            Op("mul", block.trim(block.work), block.trim(x), scale[:, :1]),
        ]
        if self.is_narrow:
            wide = self.squares.slot()[: block.cols.size]
            ops.append(Op("cast", wide, weights))
            weights = wide
        return [*ops, *self.scale_into(y, block, block.work, weights)]
