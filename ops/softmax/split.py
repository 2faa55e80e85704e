"""The kernel of `--split-rows`, in which several cores share each row.

Each core finds the maximum and the sum of exponentials of its part of a row, and writes them to
the workspace. After a barrier it merges those of all parts, reads its part again and normalises it.
"""

from tiler import describe as d

from .._rows import CHUNKS, LANES, STAT_LANES
from .kernel import TOP, TOTAL, Op, Softmax, Unpriced

PART_UNIT = 256
"""A part starts on a multiple of so many columns, where copies are fastest."""
PAIR = 2 * STAT_LANES
"""A maximum and a sum, each repeated over a 32 B block."""


class SplitSoftmax(Softmax):
    def split_work(self) -> None:
        k, cols = self.k, self.cols
        self.pitch = d.let("pitch", d.align_up(cols, self.unit))
        self.cores = k.core_param()
        runs = d.minimum(d.each((1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64)), self.rows, self.cores)
        # Rounding a part up can leave the last cores nothing, so count those that get some.
        choices = [d.ceil_div(cols, self.columns_for(self.cores // runs))]
        help = "cores that share a row, with --split-rows"
        self.parts = k.param("parts", help, "split", choices, upto=self.cores)
        self.part = d.let("part", self.columns_for(self.parts))
        self.columns = k.tiles(cols, self.part)
        k.require(
            self.columns.count.eq(self.parts),
            "with parts {parts}, a row's last core gets none of its {cols} columns",
            "lower parts",
        )
        k.require(
            self.parts <= self.cores, "parts {parts} is more cores than there are", "lower parts"
        )
        self.deal_rows(d.maximum(self.cores // self.parts, 1))
        k.kernel.block_dim = self.runs.count * self.parts
        longest = d.let("longest_part", d.minimum(self.part, self.pitch))
        sizes = [d.minimum(d.each(CHUNKS), longest)]
        self.tile = k.param(
            "tile",
            "elements per slot: a chunk of a row",
            "tile",
            sizes,
            step=self.unit,
            upto=longest,
        )
        self.depth = self.choose_depth()
        self.tile_rows = d.as_expr(1)

    def columns_for(self, parts: d.Expr) -> d.Expr:
        return d.align_up(d.ceil_div(self.cols, parts), PART_UNIT)

    def second_read(self) -> d.Reuse:
        """The barrier puts all of the input between the two reads."""
        element = self.k.dtype.size + int(self.k.flag("mask"))
        return d.Reuse(self.rows * self.cols * element, 2)

    def describe(self) -> None:
        k, runs, columns = self.k, self.runs, self.columns
        exchange = k.tensor("part stats", "workspace", d.FP32, (self.rows, self.parts, PAIR))
        own = k.buffer("own stats", "ub", d.FP32, (PAIR,), 2)
        gathered = k.buffer("part stats", "ub", d.FP32, (self.parts, PAIR), 2)
        with k.phase(runs, columns, cores=self.cores), k.cut(runs, 1) as row:
            self.measure_in_chunks(row, columns.range)
            pair = own.tile().shaped(2, 1, STAT_LANES)
            k.vector(
                Op("copy", pair[TOP], self.stat(TOP, 1), over=PAIR),
                Unpriced("copy", pair[TOTAL], self.stat(TOTAL, 1)),
            )
            k.move(pair.place[:], exchange[row.start, columns.index])
        with k.phase(runs, columns, cores=self.cores), k.cut(runs, 1) as row:
            pairs = gathered.tile()[: self.parts]
            k.move(exchange[row.start], pairs)
            k.vector(*self.merge(pairs[:, 0], pairs[:, STAT_LANES]))
            self.apply_in_chunks(row, columns.range)
        self.declare_tiling_data()

    def merge(self, tops: d.View, totals: d.View) -> list[Op]:
        """The largest maximum; then the sum of the parts' sums, each rescaled to that."""
        top, total = self.stat(TOP, 1)[0], self.stat(TOTAL, 1)[0]
        lanes = self.parts * STAT_LANES
        return [
            Op("scan_max", top[:1], tops, over=lanes),
            Op("broadcast", top, top[:1], over=LANES),
            Op("sub", tops, tops, top[:1], over=lanes),
            Op("exp", tops, tops, over=lanes),
            Op("mul", totals, totals, tops, over=lanes),
            Op("scan_sum", total[:1], totals, over=lanes),
            Op("broadcast", total, total[:1], over=LANES),
        ]

    def declare_tiling_data(self) -> None:
        k = self.k
        k.note(self.parts > 1, "rows in parts: {parts} cores share each, and read it twice")
        k.note(self.unpadded, "no padded copy: a row's last block must overlap the one before")
        k.kernel.struct_name = "SplitSoftmaxTilingData"
        k.kernel.structure = (
            "Core i takes part i % parts of run i / parts of rowsPerCore rows, in chunks of "
            "colsPerTile. It writes each part's maximum and sum to the workspace, 32 B each. After "
            "a barrier it merges those of a row, reads its part again and normalises it."
        )
        k.fields(
            "uint32_t",
            usedCoreNum=(k.kernel.block_dim, "block dim"),
            rows=(self.rows, "in all"),
            cols=(self.cols, "elements per row"),
            rowsPerCore=(d.minimum(self.share, self.rows), "rows in each run"),
            lastCoreRows=(d.tail(self.rows, self.share), "rows in the last"),
            parts=(self.parts, "cores that share a row"),
            colsPerPart=(d.minimum(self.part, self.cols), "columns for each of those"),
            lastPartCols=(d.tail(self.cols, self.part), "columns for the last"),
            colsPerTile=(self.tile, "columns per tile"),
            depth=(self.depth, "slots in each queue"),
        )
