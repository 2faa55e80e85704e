"""The vector cores' side of the forward pass: the online softmax, and the running output."""

from functools import partial

from tiler import describe as d

from .common import STAT_LANES, Masks
from .cube import stays_on_chip
from .sizes import Sizes
from .task import Task
from .work import Depths, Work

TOP, TOTAL, FACTORS = range(3)
"""The slots of the row statistics: the running max, the running sum, and then a rescaling factor
for each block in flight."""

CROWDED_ELEMENTS = 24 << 10

Op = d.Op
Unpriced = partial(d.Op, priced=False)
"""For clearing a sum, and for a few values a row, which the fitted costs take in."""


class Softmax:
    def __init__(
        self, k: d.Builder, sizes: Sizes, work: Work, depths: Depths, mask: d.Tensor | None
    ) -> None:
        self.k, self.sizes, self.work, self.depths = k, sizes, work, depths
        self.on_chip, rows, wide = stays_on_chip(k), depths.my_rows, sizes.v_wide
        piece = (depths.vec_rows, work.bc)
        elements = 4096 if self.on_chip else 2048  # off chip, a slice of P V needs buffers too
        most = d.maximum(8, d.align_down(elements // wide, 8))
        # Beside so large a running output, eight whole rows would not fit.
        is_crowded = (wide > 256) & (rows * wide > CROWDED_ELEMENTS)
        most = d.where(is_crowded, d.maximum(elements // 2 // wide, 1), most)
        self.update_rows = d.let("updateRows", d.minimum(rows, most, 64))
        update = (self.update_rows, wide)
        if self.on_chip:
            self.slices = k.buffer("P slice", "ub", k.dtype, piece, 2)
        else:
            self.slices = k.buffer("S slice", "ub", d.FP32, piece, 2)  # P is cast over S
            self.product_slices = k.buffer("PV slice", "ub", d.FP32, update, 2)
        self.masks = Masks(k, sizes, work, depths, mask)
        self.running = k.buffer("O sum", "ub", d.FP32, (rows, wide))
        self.outputs = k.buffer("O slice", "ub", k.dtype, update, depths.io_depth)
        self.lanes = 1 if k.chip.vector.registers else STAT_LANES
        self.stats = k.buffer("row stats", "ub", d.FP32, (rows, self.lanes), FACTORS + depths.slots)
        self.scratch = k.temporary("scratch", d.FP32, (depths.vec_rows, d.REPEAT_BYTES // 4))

    def start(self, rows: d.Expr) -> None:
        self.k.vector(
            Unpriced("copy", self.stats.slot(TOP)[:rows], d.HIDDEN),
            Unpriced("copy", self.stats.slot(TOTAL)[:rows], 0),
            Unpriced("copy", self.running.slot()[:rows], 0),
        )

    def find_factors(self, block: d.Range) -> d.Tile:
        """What that block multiplies the sums before it by."""
        return self.stats.slot(FACTORS + block.offset // self.work.bc % self.depths.slots)

    def exponentiate(self, task: Task, block: d.Range, s: d.Tile, p: d.Tile) -> None:
        """p = exp(s - the new maximum), and the statistics move on."""
        k = self.k
        with k.cut(task.mine, self.depths.vec_rows) as rows:
            in_task = rows.within(task.rows)
            piece = self.slices.tile()[: rows.size, : block.size]
            scores = s[rows.inner, : block.size] if self.on_chip else piece
            if not self.on_chip:
                k.move(s[in_task, : block.size], piece)
            hiding = self.masks.hide(task, rows, block, scores)
            top, total = (self.stats.slot(each)[rows.inner] for each in (TOP, TOTAL))
            factor, scratch = self.find_factors(block)[rows.inner], self.scratch.slot()[: rows.size]
            own = scratch[:, : self.lanes]
            k.vector(
                Op("muls", scores, scores, 1 / d.square_root(self.sizes.dim)),
                *hiding,
                Op("row_max", own, scores, scratch),
                Op("max", own, own, top),
                Op("sub", factor, top, own),
                Op("exp", factor, factor),
                Op("broadcast", top, own[:, :1]),
                Op("sub", scores, scores, top[:, :1]),
                Op("exp", scores, scores),
                Op("row_sum", own, scores, scratch),
                Op("mul", total, total, factor),
                Op("add", total, total, own),
                Op("cast", piece, scores),
            )
            k.move(piece, p[in_task, : block.size])

    def update(self, task: Task, block: d.Range, pv: d.Tile) -> None:
        """Rescales the running output, and adds the block's P V to it."""
        k = self.k
        with k.cut(task.mine, self.update_rows) as rows:
            piece = pv[rows.inner] if self.on_chip else self.product_slices.tile()[: rows.size]
            if not self.on_chip:
                k.move(pv[rows.within(task.rows)], piece)
            running, factor = self.running.slot()[rows.inner], self.find_factors(block)[rows.inner]
            k.vector(Op("mul", running, running, factor[:, :1]), Op("add", running, running, piece))

    def store(self, rows: d.Range, here: d.Range, output: d.Tensor) -> None:
        """Divides those rows by their sums and writes them. `here` is where they are in UB."""
        running, out = self.running.slot()[here], self.outputs.tile()[: rows.size]
        total = self.stats.slot(TOTAL)[here, :1]
        self.k.vector(Op("div", running, running, total), Op("cast", out, running))
        self.k.move(out[:, : self.sizes.v_dim], output.folded(3, 1)[rows])
