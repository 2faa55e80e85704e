"""What operators that work row by row share.

A slot holds as many whole rows as fit. A row that is longer than a slot is cut into chunks and
read twice: once for its statistics, and once to apply them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from tiler import describe as d

ROWS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 248)
CHUNKS = (1024, 2048, 4096, 6144, 8192, 12288, 16384)
STAT_LANES = 8
LANES = d.REPEAT_BYTES // 4
SIZES = (d.Size("rows", "rows, each normalised by itself"), d.Size("cols", "elements per row"))
DTYPES = (d.FP16, d.BF16, d.FP32)


@dataclass(frozen=True)
class Block:
    """Some rows and columns, loaded into UB. Its views take in the padding after each row."""

    rows: d.Range
    cols: d.Range
    x: d.View
    mask: d.View | None
    work: d.View
    """The values in fp32."""

    def trim(self, view: d.View) -> d.View:
        """Without the padding, which a row's statistics must not see."""
        return view[:, : self.cols.size]


class RowSplit:
    """The tiling: each core takes a run of rows, as many at a time as a slot holds."""

    def __init__(self, k: d.Builder, unit: int) -> None:
        """In UB, a row is padded to a multiple of `unit` elements."""
        self.k, self.rows, self.cols, self.unit = k, k.size("rows"), k.size("cols"), unit
        self.is_narrow = k.dtype is not d.FP32
        self.split_work()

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
        self.pitch = d.let("pitch", d.align_up(self.cols, self.unit))
        self.cores = k.core_param()
        self.deal_rows(self.cores)
        k.kernel.block_dim = self.runs.count
        self.choose_tile()

    def choose_tile(self) -> None:
        k, pitch = self.k, self.pitch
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

    def lay_out(self, tile: d.Tile, rows: d.Range, cols: d.Range) -> d.View:
        """Where those rows and columns are in a slot, with their padding."""
        slot = tile.shaped(self.tile_rows, d.minimum(self.pitch, self.tile))
        return slot[: rows.size, : d.align_up(cols.size, self.unit)]

    def declare_split(self, cols: d.Expr, reads: int) -> None:
        """The TilingData and the notes. A core takes `cols` of each row, and in chunks it `reads`
        them so many times."""
        k, often = self.k, ("once", "twice", "three times", "four times")[reads - 1]
        k.figures(rows_per_tile=self.tile_rows, chunks=d.ceil_div(cols, self.tile))
        k.note(self.tile_rows > 1, "many rows a tile: {rows_per_tile} of them")
        k.note(self.whole & self.tile_rows.eq(1), "one row a tile: it is read once")
        k.note(~self.whole, f"rows in chunks: each is cut into {{chunks}}, and read {often}")
        k.note(self.unpadded, "no padded copy: a row's last block must overlap the one before")
        k.kernel.tiling_key = d.where(self.whole, 0, 1)
        k.kernel.structure = (
            "Each core takes rowsPerCore rows, rowsPerTile at a time. With tiling key 1 a row is "
            f"too long for that, and is read {often} in chunks of colsPerTile."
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
            colsPerTile=(d.minimum(cols, self.tile), "columns per tile"),
            depth=(self.depth, "slots in each queue"),
        )


class RowKernel(RowSplit, ABC):
    """One input, one output, and statistics that a single pass can find."""

    def __init__(self, k: d.Builder, masked: bool = False) -> None:
        super().__init__(k, d.BLOCK_BYTES // (1 if masked else k.dtype.size))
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
        self.work = k.buffer("fp32 work", "ub", d.FP32, (self.tile,))
        self.stats = k.buffer("row stats", "ub", d.FP32, (self.tile_rows, STAT_LANES), 2)
        self.scratch = k.temporary("scratch", d.FP32, (self.tile_rows, LANES))

    @abstractmethod
    def start(self, rows: d.Value) -> list[d.Op]:
        """The instructions that clear each row's statistics."""

    @abstractmethod
    def measure(self, block: Block) -> list[d.Op]:
        """Those that add a block to them."""

    @abstractmethod
    def apply(self, block: Block, weights: d.View | None, y: d.View, again: bool) -> list[d.Op]:
        """Those that give the output. If `again`, the block has been loaded afresh."""

    def load_weights(self, cols: d.Range) -> d.View | None:
        """What all rows share, if anything."""
        return None

    def stat(self, number: int, rows: d.Value) -> d.View:
        """One of the two statistics that each row keeps."""
        return self.stats.slot(number)[:rows]

    def spare(self, number: int, rows: d.Value) -> d.View:
        """Room for another, within one chain of instructions."""
        return self.scratch.slot()[:rows, number * STAT_LANES : (number + 1) * STAT_LANES]

    def widen(self, block: Block) -> tuple[list[d.Op], d.View]:
        """The instructions that give x in fp32, and where it then is."""
        if self.is_narrow:
            return [d.Op("cast", block.work, block.x)], block.work
        return [], block.x

    def scale_into(self, y: d.View, block: Block, values: d.View, factors: d.View) -> list[d.Op]:
        """The last instructions: y = values × factors."""
        target = block.work if self.is_narrow else y
        ops = [d.Op("mul", block.trim(target), block.trim(values), factors)]
        return [*ops, d.Op("cast", y, target)] if self.is_narrow else ops

    def second_read(self) -> d.Reuse:
        """What passes through L2 between the two reads of a row in chunks."""
        between = self.cores * self.cols * 2 * self.k.dtype.size
        return d.Reuse(between, d.where(self.whole, 1, 2))

    def load(self, rows: d.Range, cols: d.Range) -> Block:
        x, *mask = views = [self.lay_out(each.tile(), rows, cols) for each in self.inputs.values()]
        for tensor, view in zip(self.inputs, views, strict=True):
            self.k.move(tensor[rows, cols], view[:, : cols.size], joined=self.pitch.eq(self.cols))
        work = self.lay_out(self.work.slot(), rows, cols)
        return Block(rows, cols, x, mask[0] if mask else None, work)

    def finish(self, block: Block, weights: d.View | None, before: list[d.Op] | None) -> None:
        """Computes and stores a block's output. `before` measures it, if it is read only once."""
        y = self.lay_out(self.y_ub.tile(), block.rows, block.cols)
        self.k.vector(*(before or ()), *self.apply(block, weights, y, again=before is None))
        self.k.move(block.trim(y), self.y[block.rows, block.cols], joined=self.pitch.eq(self.cols))

    def measure_in_chunks(self, row: d.Range, cols: d.Range) -> None:
        self.k.vector(*self.start(1))
        with self.k.cut(cols, self.tile) as chunk:
            self.k.vector(*self.measure(self.load(row, chunk)))

    def apply_in_chunks(self, row: d.Range, cols: d.Range) -> None:
        with self.k.cut(cols, self.tile) as chunk:
            self.finish(self.load(row, chunk), self.load_weights(chunk), None)

    def describe(self) -> None:
        k, all_cols = self.k, d.Range(d.as_expr(0), self.cols)
        with k.phase(self.runs, cores=self.cores, when=self.whole):
            weights = self.load_weights(all_cols)
            with k.cut(self.runs, self.tile_rows) as rows:
                block = self.load(rows, all_cols)
                self.finish(block, weights, [*self.start(rows.size), *self.measure(block)])
        with k.phase(self.runs, cores=self.cores, when=~self.whole), k.cut(self.runs, 1) as row:
            self.measure_in_chunks(row, all_cols)
            self.apply_in_chunks(row, all_cols)
        self.declare_split(self.cols, 2)


def read_rows(x: d.CapturedTensor, row: d.CapturedTensor | None = None) -> d.Shape | None:
    """A profiled tensor's shape, in rows that are as long as `row`, or else as its last axis."""
    if not x.dims or x.is_nz or (row and (not row.dims or x.elements % row.elements)):
        return None
    cols = row.elements if row else x.dims[-1]
    return {"rows": x.elements // cols, "cols": cols, "dtype": x.dtype}
