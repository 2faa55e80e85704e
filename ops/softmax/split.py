"""The kernel of `--split-rows`, in which several cores share each row.

Each core finds the maximum and the sum of exponentials of its part of a row, and writes them to
the workspace. After a barrier it merges those of all parts, reads its part again and normalises it.
"""

from typing import Any

import numpy as np

from tiler import describe as d

from .._rows import CHUNKS, LANES, STAT_LANES
from .kernel import Arithmetic, Softmax

PART_UNIT = 256
"""A part starts on a multiple of so many columns, where copies are fastest."""
PAIR = 2 * STAT_LANES
"""A maximum and a sum, each repeated over a 32 B block."""

Op = d.Instruction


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
        with k.phase(runs, columns, cores=self.cores), k.loop(runs.size, 1):
            with k.loop(columns.size, self.tile) as cols:
                k.compute(self.load(1, cols), *self.measure(1, cols))
            pair = own.tile()
            k.compute([pair], Op("scalar", PAIR))
            k.copy(pair, exchange, PAIR)
        with k.phase(runs, columns, cores=self.cores), k.loop(runs.size, 1):
            pairs = gathered.tile()
            k.copy(exchange, pairs, self.parts, PAIR)
            k.compute([pairs], *self.merge())
            with k.loop(columns.size, self.tile) as cols:
                tiles, y = self.load(1, cols), self.y_ub.tile()
                k.compute([*tiles, y], *self.apply(1, cols, True))
                self.move(y, self.y, 1, cols)
        self.declare_tiling_data()

    def merge(self) -> list[Op]:
        """The largest maximum; then the sum of the parts' sums, each rescaled to that."""
        lanes = self.parts * STAT_LANES
        reduce = [Op("accumulate", lanes), Op("reduce", 1), Op("broadcast", LANES)]
        return [*reduce, Op("add", lanes), Op("exp", lanes), Op("mul", lanes), *reduce]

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


def replay(run: d.Replay) -> None:
    t, math = run.data, Arithmetic(run)

    def true_stats(rows: d.Span, parts: d.Span, _: d.Span) -> Any:
        pairs = []
        for part in range(parts[0], parts[0] + parts[1]):
            start = part * t.colsPerPart
            x = math.read_scores(rows, (start, min(t.colsPerPart, run.option("cols") - start)))
            top = x.max(axis=1, keepdims=True)
            pairs.append(np.hstack([top, np.exp(x - top).sum(axis=1, keepdims=True)]))
        return np.repeat(np.stack(pairs, axis=1), STAT_LANES, axis=2)

    def deal(core: int) -> dict[str, Any]:
        turn, part = divmod(core, t.parts)
        rows = t.lastCoreRows if turn == t.usedCoreNum // t.parts - 1 else t.rowsPerCore
        return {
            "row": run.range(turn * t.rowsPerCore, turn * t.rowsPerCore + rows),
            "part": part,
            "col": part * t.colsPerPart,
            "cols": t.lastPartCols if part == t.parts - 1 else t.colsPerPart,
        }

    def load(row: int, cols: d.Span) -> list[Any]:
        inputs = math.inputs.items()
        x, *more = (run.buffer("ub", name).put(each.read((row, 1), cols)) for name, each in inputs)
        return [run.buffer("ub", "fp32 work").put(x), *more]

    def hold_stats(top: float, total: float) -> list[Any]:
        slots = run.buffer("ub", "row stats")
        if scratch := run.buffer("ub", "scratch"):
            scratch.take(1, LANES)
        return [slots.put(np.full((1, STAT_LANES), value)) for value in (top, total)]

    def measure(w: Any) -> None:
        stats = hold_stats(-np.inf, 0)
        for cols in run.pieces(w.col, w.cols, t.colsPerTile):
            math.measure(stats, *load(w.row, cols))
        pair = run.buffer("ub", "own stats").put(np.hstack(stats))
        exchange.write(pair, (w.row, 1), (w.part, 1), (0, PAIR))

    def normalise(w: Any) -> None:
        pairs = exchange.matrix((w.row, 1), (0, t.parts), (0, PAIR))
        tops, totals = run.buffer("ub", "part stats").put(pairs)[:, ::STAT_LANES].T
        stats = hold_stats(tops.max(), (totals * np.exp(tops - tops.max())).sum())
        results = [
            run.buffer("ub", "y").put(math.apply(stats, cols, *load(w.row, cols)))
            for cols in run.pieces(w.col, w.cols, t.colsPerTile)
        ]
        y.write(np.hstack(results), (w.row, 1), (w.col, w.cols))

    exchange = run.output("part stats", true_stats)
    y = run.output("y", lambda rows, cols: math.formula(rows)[:, cols[0] : cols[0] + cols[1]])
    run.phase(deal, lambda w: {exchange: [(w.row, 1), (w.part, 1), (0, PAIR)]}, measure)
    run.phase(deal, lambda w: {y: [(w.row, 1), (w.col, w.cols)]}, normalise)
