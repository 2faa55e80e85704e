"""What operators that normalise each row share.

A slot holds as many whole rows as fit. A row that is longer than a slot is cut into chunks and
read twice: once for its statistics, and once to apply them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from tiler import describe as d

ROWS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 248)
CHUNKS = (1024, 2048, 4096, 6144, 8192, 12288, 16384)
STAT_LANES = 8
LANES = d.REPEAT_BYTES // 4
SIZES = (d.Size("rows", "rows, each normalised by itself"), d.Size("cols", "elements per row"))
DTYPES = (d.FP16, d.BF16, d.FP32)


class RowKernel(ABC):
    def __init__(self, k: d.Builder, masked: bool = False) -> None:
        self.k, self.rows, self.cols = k, k.size("rows"), k.size("cols")
        self.unit = d.BLOCK_BYTES // (1 if masked else k.dtype.size)
        self.casts = ["cast"] * (k.dtype is not d.FP32)
        self.split_work()
        reread = self.second_read()
        kinds = {"x": k.dtype, **({"mask": d.UINT8} if masked else {})}
        self.inputs = {
            k.tensor(name, "input", kind, (self.rows, self.cols), [reread]): k.buffer(
                name, "ub", kind, (self.tile,), self.depth
            )
            for name, kind in kinds.items()
        }
        self.y = k.tensor("y", "output", k.dtype, (self.rows, self.cols))
        self.y_ub = k.buffer("y", "ub", k.dtype, (self.tile,), self.depth)
        k.buffer("fp32 work", "ub", d.FP32, (self.tile,))
        k.buffer("row stats", "ub", d.FP32, (self.tile_rows, STAT_LANES), 2)
        if not k.chip.vector.registers:
            k.buffer("scratch", "ub", d.FP32, (self.tile_rows, LANES))

    @abstractmethod
    def measure(self, rows: d.Value, cols: d.Expr) -> list[d.Instruction]:
        """The instructions that give each row's statistics."""

    @abstractmethod
    def apply(self, rows: d.Value, cols: d.Expr, again: bool) -> list[d.Instruction]:
        """Those that give the output. If `again`, the tile has been loaded afresh."""

    def weights(self, cols: d.Expr) -> list[d.Tile]:
        """Loads what all rows share."""
        return []

    def second_read(self) -> d.Reuse:
        """What passes through L2 between the two reads of a row in chunks."""
        between = self.cores * self.cols * 2 * self.k.dtype.size
        return d.Reuse(between, d.where(self.whole, 1, 2))

    def deal_rows(self, ways: d.Expr) -> None:
        """Cuts the rows into at most that many runs."""
        k = self.k
        # An unpadded copy writes whole blocks, so there a core's rows must end on one.
        ragged = self.cols * k.dtype.size % d.BLOCK_BYTES > 0
        self.unpadded = ragged & (not k.chip.padded_copy)
        even = d.ceil_div(self.rows, ways)
        self.share = d.let("share", d.where(self.unpadded, d.align_up(even, 16), even))
        self.runs = k.tiles(self.rows, self.share)

    def choose_depth(self) -> d.Expr:
        return self.k.param("depth", "slots for x and y", "depth", [1, 2, 3, 4], most=4, upto=4)

    def split_work(self) -> None:
        k = self.k
        self.pitch = pitch = d.let("pitch", d.align_up(self.cols, self.unit))
        self.cores = k.core_param()
        self.deal_rows(self.cores)
        k.kernel.block_dim = self.runs.count
        pieces = d.ceil_div(pitch, d.each(CHUNKS))
        choices = [
            d.minimum(d.each(ROWS), self.share) * pitch,
            d.where(pitch > CHUNKS[2], d.align_up(d.ceil_div(pitch, pieces), LANES), pitch),
        ]
        help = "elements per slot: several rows, one, or a chunk of one"
        self.tile = k.param("tile", help, "tile", choices, step=self.unit, upto=self.share * pitch)
        self.depth = self.choose_depth()
        self.whole = d.let("whole_rows", self.tile >= pitch)
        self.tile_rows = d.let("tile_rows", d.maximum(d.minimum(self.tile // pitch, ROWS[-1]), 1))

    def load(self, rows: d.Value, cols: d.Expr) -> list[d.Tile]:
        tiles = [buffer.tile() for buffer in self.inputs.values()]
        for tensor, tile in zip(self.inputs, tiles, strict=True):
            self.move(tensor, tile, rows, cols)
        return tiles

    def move(self, source: Any, target: Any, rows: d.Value, cols: d.Expr) -> None:
        """Rows that need no padding move as one run."""
        solid = self.pitch.eq(self.cols)
        count, length = d.where(solid, 1, rows), d.where(solid, rows * cols, cols)
        self.k.copy(source, target, count, length, (d.where(solid, 512, self.cols),))

    def describe(self) -> None:
        k, runs = self.k, self.runs
        with k.phase(runs, cores=self.cores, when=self.whole):
            weights = self.weights(self.cols)
            with k.loop(runs.size, self.tile_rows) as rows:
                tiles, y = self.load(rows, self.cols), self.y_ub.tile()
                work = [*self.measure(rows, self.cols), *self.apply(rows, self.cols, False)]
                k.compute([*tiles, *weights, y], *work)
                self.move(y, self.y, rows, self.cols)
        with k.phase(runs, cores=self.cores, when=~self.whole), k.loop(runs.size, 1):
            with k.loop(self.cols, self.tile) as cols:
                k.compute(self.load(1, cols), *self.measure(1, cols))
            with k.loop(self.cols, self.tile) as cols:
                tiles, y = [*self.load(1, cols), *self.weights(cols)], self.y_ub.tile()
                k.compute([*tiles, y], *self.apply(1, cols, True))
                self.move(y, self.y, 1, cols)
        self.declare_tiling_data()

    def declare_tiling_data(self) -> None:
        k = self.k
        k.figures(rows_per_tile=self.tile_rows, chunks=d.ceil_div(self.cols, self.tile))
        k.note(self.tile_rows > 1, "many rows a tile: {rows_per_tile} of them")
        k.note(self.whole & self.tile_rows.eq(1), "one row a tile: it is read once")
        k.note(~self.whole, "rows in chunks: each is cut into {chunks}, and read twice")
        k.note(self.unpadded, "no padded copy: a row's last block must overlap the one before")
        k.kernel.tiling_key = d.where(self.whole, 0, 1)
        k.kernel.structure = (
            "Each core takes rowsPerCore rows, rowsPerTile at a time. With tiling key 1 a row is "
            "too long for that, and is read twice in chunks of colsPerTile."
        )
        k.fields(
            "uint32_t",
            usedCoreNum=(k.kernel.block_dim, "block dim"),
            rows=(self.rows, "in all"),
            cols=(self.cols, "elements per row"),
            pitch=(d.minimum(self.pitch, self.tile), "elements from row to row in UB"),
            rowsPerCore=(d.minimum(self.share, self.rows), "rows for each core"),
            lastCoreRows=(d.tail(self.rows, self.share), "rows for the last"),
            rowsPerTile=(self.tile_rows, "rows per tile"),
            colsPerTile=(d.minimum(self.cols, self.tile), "columns per tile"),
            depth=(self.depth, "slots in each queue"),
        )


def replay_rows(
    run: d.Replay,
    inputs: dict[str, d.Global],
    formula: Callable[[d.Span], Any],
    measure: Callable[..., None],
    apply: Callable[..., Any],
) -> None:
    """`formula` gives whole rows. `measure` takes the statistics so far and a tile of each input,
    and updates the first; `apply` also takes the columns, and gives the output."""
    t = run.data

    def task(w: Any) -> None:
        rows, buffers = (w.start, w.length), {name: run.buffer("ub", name) for name in inputs}
        work, out, slots = (run.buffer("ub", name) for name in ("fp32 work", "y", "row stats"))
        stats = [slots.put(np.full((w.length, STAT_LANES), first)) for first in (-np.inf, 0)]
        if scratch := run.buffer("ub", "scratch"):
            scratch.take(w.length, LANES)

        def load(cols: d.Span) -> list[Any]:
            x, *more = (buffers[n].put(inputs[n].read(rows, cols), (t.pitch,)) for n in inputs)
            return [work.put(x, (t.pitch,)), *more]

        chunks, results = run.pieces(0, t.cols, t.colsPerTile), []
        for cols in chunks:
            measure(stats, *(tiles := load(cols)))
        for cols in chunks:
            values = apply(stats, cols, *(load(cols) if len(chunks) > 1 else tiles))
            results.append(out.put(values, (t.pitch,)).copy())
        y.write(np.hstack(results), rows, (0, t.cols))

    y = run.output("y", lambda rows, _: formula(rows))
    run.phase(
        lambda core: run.runs(core, t.rowsPerCore, t.lastCoreRows, t.rowsPerTile),
        lambda w: {y: [(w.start, w.length), (0, t.cols)]},
        task,
    )
