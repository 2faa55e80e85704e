"""The kernel: its parameters, buffers, steps and TilingData."""

from __future__ import annotations

from math import gcd
from typing import NamedTuple

from tiler import describe as d

LANES = d.REPEAT_BYTES // 4
SMALL_V = 8
"""Up to this many columns, the vendor's kernel takes the flat path."""
VENDOR_ROWS = 8
"""Rows per tile on its broadcast path."""
FLAT_STEP, FLAT_MOST = 128, 8192
"""The rows per tile that its host gives to the flat path."""
HELD_BACK = 2048
MOST_PER_CORE = 1 << 20
"""No core is left idle while the others each move more bytes than this."""
FLAT, BROADCAST = range(2)
DTYPE_IDS = {d.FP32: 0, d.FP16: 1, d.BF16: 2}
ROW_VECTORS = ("max", "sum", "predicted", "loss")

Op = d.Op


class RowValues(NamedTuple):
    """One value for each row of a tile. The first two are columns."""

    top: d.View
    inverse: d.View
    loss: d.View


def describe(k: d.Builder) -> None:
    k.kernel.held_back = HELD_BACK
    k.kernel.drop_in = "FusedCrossEntropyLossWithMaxSum"
    k.kernel.struct_name = f"{k.kernel.drop_in}RegBaseTilingData"
    if k.flag("no_logits"):
        LossOnly(k).describe()
    else:
        WithSoftmax(k).describe()


def up(elements: d.Value) -> d.Expr:
    return d.align_up(elements, LANES)


def rows_per_register(vocab: d.Expr) -> d.Expr:
    """The most rows that fit the lanes and end on a 32 B boundary."""
    rows = d.maximum(LANES // vocab, 1)
    for columns in range(1, LANES + 1):
        aligned = LANES // columns // (unit := 8 // gcd(columns, 8)) * unit
        if 0 < aligned < LANES // columns:
            rows = d.where(vocab.eq(columns), aligned, rows)
    return rows


class Rows:
    """What both kernels share: rows dealt evenly to the vector cores, and the TilingData."""

    def __init__(self, k: d.Builder) -> None:
        self.k = k
        self.rows = k.size("rows")
        self.vendor = k.policy == "vendor"
        self.drop_in = k.chip.vector.registers
        self.room = k.chip.memory("ub").safe - HELD_BACK
        if self.vendor and not self.drop_in:
            k.note(True, "borrowed rule: the vendor wrote it for register-based vector units")
        if not k.chip.padded_copy:
            k.note(True, "no padded copy: a run that ends off 32 B needs an overlapping last copy")

    def wide(self, upto: d.Value) -> d.Value | None:
        """The vendor's rule leaves nothing to tune."""
        return None if self.vendor else upto

    def choose_cores(self, row_bytes: d.Value) -> None:
        """Fewer cores start sooner, which counts only while each has little to do."""
        most, top = self.k.vector_cores, self.k.chip.vector_cores
        needed = d.let("needed", d.ceil_div(self.rows * row_bytes, MOST_PER_CORE))
        fewer = d.maximum(d.each((1, 2, 3, *range(4, 24, 2), *range(24, top + 4, 4))), needed)
        choices = [d.where(self.vendor, most, d.minimum(fewer, most))]
        self.cores = d.minimum(
            self.k.param("cores", "the most cores to use", "split", choices, upto=self.wide(most)),
            most,
        )

    def most_runs(self) -> d.Expr:
        """An unpadded copy writes whole blocks, so there each core needs a block of losses."""
        return self.rows if self.k.chip.padded_copy else self.rows // 8

    def split_rows(self, v_cores: d.Value) -> None:
        most = self.most_runs()
        self.row_cores = d.let("row_cores", d.maximum(d.minimum(most, self.cores // v_cores), 1))
        self.share = self.k.shares(self.rows, self.row_cores)
        self.k.kernel.block_dim = self.row_cores * v_cores

    def row_tensor(self, name: str) -> d.Tensor:
        return self.k.tensor(name, "output" if name == "loss" else "input", d.FP32, (self.rows,))

    def declare_tiling_data(self, **values: d.Value) -> None:
        latter = self.rows // self.row_cores
        meanings = {
            "vPerLoop": "columns per tile",
            "vLen": "columns of the logits",
            "elementsNumber": "rows per tile when there are no logits",
            "vocabDtypeId": "0 fp32, 1 fp16, 2 bf16",
            "vCores": "cores that share a row",
            "vChunk": "columns for each of those",
            "aPerLoop": "rows per tile",
        }
        self.k.fields(
            "int64_t",
            formerCoreNum=(self.rows % self.row_cores, "cores that take one more row"),
            formerRows=(latter + 1, "rows for each of those"),
            latterRows=(latter, "rows for each other core"),
            **{name: (values.get(name, 0), meaning) for name, meaning in meanings.items()},
        )


class LossOnly(Rows):
    def describe(self) -> None:
        k = self.k
        self.choose_cores(12)
        self.split_rows(1)
        largest = d.align_down(self.room // 24, LANES)
        pieces = up(d.ceil_div(self.rows, self.row_cores * d.each((1, 2, 3, 4, 6, 8, 12, 16))))
        choices = (
            [largest] if self.vendor else [largest, pieces, d.each((64, 1024, 2048, 4096, 8192))]
        )
        tile = k.param(
            "elementsNumber",
            "rows per tile",
            "tile",
            choices,
            step=LANES,
            upto=self.wide(self.rows),
        )
        names = ROW_VECTORS[1:]
        *inputs, loss = map(self.row_tensor, names)
        buffers = [k.buffer(name, "ub", d.FP32, (tile,), 2) for name in names]
        with k.phase(self.share, cores=self.cores), k.cut(self.share, tile) as rows:
            sums, predicted, losses = (buffer.tile()[: rows.size] for buffer in buffers)
            k.move(inputs[0][rows], sums)
            k.move(inputs[1][rows], predicted)
            k.vector(Op("ln", losses, sums), Op("sub", losses, losses, predicted))
            k.move(losses, loss[rows])
        k.kernel.tiling_key = d.as_expr(1)
        k.kernel.structure = "Each core streams its rows' sums and predicted logits through UB."
        self.declare_tiling_data(elementsNumber=tile, vCores=1)


class WithSoftmax(Rows):
    def describe(self) -> None:
        k = self.k
        self.vocab = k.size("vocab")
        self.declare_params()
        self.split_work()
        self.declare_storage()
        self.flat_path()
        self.broadcast_path()
        if self.drop_in:
            self.note_departures()
        k.kernel.structure = (
            "Each core takes a run of rows. The flat path copies aPerLoop whole rows as one run; "
            "the broadcast path works on tiles of aPerLoop x vPerLoop."
        )
        self.declare_tiling_data(
            vPerLoop=self.cols,
            vLen=self.vocab,
            vocabDtypeId=DTYPE_IDS[k.dtype],
            vCores=self.v_cores,
            vChunk=self.chunk,
            aPerLoop=self.tile_rows,
        )

    def declare_params(self) -> None:
        k, vocab, size = self.k, self.vocab, self.k.dtype.size
        self.usual_path = d.where(vocab <= SMALL_V, FLAT, BROADCAST)
        free = not (self.drop_in or self.vendor)
        paths = [self.usual_path, *([d.where(vocab <= LANES, FLAT, BROADCAST)] if free else [])]
        path = k.param(
            "path", "how rows meet the lanes", "split", paths, labels=("flat", "broadcast")
        )
        self.flat = flat = path.eq(FLAT)
        self.choose_cores(16 + vocab * (size + 4))
        self.depth = k.param(
            "row_depth", "slots for the row vectors on the flat path", "split", [2], most=2
        )

        row_bytes = (2 * size + 12) * vocab + 4 * (4 * self.depth + 1)
        fitting = (self.room - 2 * LANES * (size + 4)) // row_bytes
        most_rows = d.minimum(d.align_down(fitting, FLAT_STEP), FLAT_MOST)
        rows: list[d.Value] = [d.where(flat, d.maximum(most_rows, FLAT_STEP), VENDOR_ROWS)]
        per_core = d.ceil_div(self.rows, self.cores)
        if not self.vendor:
            runs = d.each(range(FLAT_STEP, FLAT_MOST + 1, FLAT_STEP))
            runs = d.minimum(runs, d.align_up(per_core, FLAT_STEP))
            tall = d.minimum(d.each((8, 16, 32, 64, 128)), d.align_up(per_core, 8))
            rows = [d.where(flat, runs, VENDOR_ROWS)]
            rows += [tall] if free else []
        self.tile_rows = k.param(
            "aPerLoop",
            "rows per tile",
            "tile",
            rows,
            step=8,
            upto=d.where(flat, 0, self.rows) if free else None,
        )

        widest = (self.room - 5 * d.REPEAT_BYTES) // (2 * self.tile_rows * (size + 4))
        cols = [d.align_down(widest, LANES)]
        if not self.vendor:
            cols += [d.each((64, 128, 256, 512, 768, 1024, 1536, 2048))]
            cols += [up(d.ceil_div(vocab, d.each((1, 2, 3, 4))))]
        choices = [d.where(flat, up(vocab), d.minimum(each, up(vocab))) for each in cols]
        self.cols = k.param(
            "vPerLoop",
            "columns per tile",
            "tile",
            choices,
            step=LANES,
            upto=self.wide(d.where(flat, 0, vocab)),
        )

    def split_work(self) -> None:
        k, vocab = self.k, self.vocab
        spare = self.cores // (self.rows if self.vendor else d.maximum(self.most_runs(), 1))
        choices = [d.minimum(spare, d.ceil_div(vocab, self.cols))]
        if not self.vendor:
            # Rounding a chunk up can leave the last cores nothing, so count those that get some.
            wanted = d.maximum(d.ceil_div(choices[0], d.each((1, 2, 4, 64))), 1)
            choices = [d.ceil_div(vocab, up(d.ceil_div(vocab, wanted)))]
        self.v_cores = k.param(
            "vCores", "cores that share a row", "split", choices, upto=self.wide(self.cores)
        )
        self.chunk = d.where(self.v_cores > 1, up(d.ceil_div(vocab, self.v_cores)), vocab)
        self.columns = k.tiles(vocab, self.chunk)
        self.split_rows(self.v_cores)
        k.require(
            self.columns.count.eq(self.v_cores),
            "with vCores {vCores}, a row's last core gets none of its {vocab} columns",
            "lower vCores",
            warn=self.vendor,
        )
        k.require(
            self.v_cores <= self.cores,
            "vCores {vCores} is more cores than there are",
            "lower vCores",
        )
        k.require(
            ~self.flat | (self.v_cores.eq(1) & (vocab <= LANES)),
            f"the flat path needs whole rows of at most {LANES} columns on one core",
            "use path=broadcast",
        )

    def declare_storage(self) -> None:
        k, flat, rows, vocab = self.k, self.flat, self.tile_rows, self.vocab
        self.row_tensors = [self.row_tensor(name) for name in ROW_VECTORS]
        self.logits = k.tensor("logits", "input", k.dtype, (self.rows, vocab))
        self.softmax = k.tensor("softmax", "output", d.FP32, (self.rows, vocab))
        # A register load reads all 64 lanes whatever the mask, so a run's last can pass its end.
        run, tile = up(rows * vocab), rows * self.cols
        self.flat_in = k.buffer("logits", "ub", k.dtype, (run + LANES,), 2, when=flat)
        self.flat_out = k.buffer("softmax", "ub", d.FP32, (run,), 2, when=flat)
        self.tile_in = k.buffer("logits", "ub", k.dtype, (tile,), 2, when=~flat)
        self.tile_out = k.buffer("softmax", "ub", d.FP32, (tile,), 2, when=~flat)
        slots = d.where(flat, self.depth, 1)
        self.vectors = [k.buffer(name, "ub", d.FP32, (up(rows),), slots) for name in ROW_VECTORS]
        self.inverses = k.buffer("1/sum", "ub", d.FP32, (up(rows),))
        self.widened = k.buffer("fp32 copy", "ub", d.FP32, (run + LANES,), when=flat)

    def load_rows(self, rows: d.Range) -> tuple[list[Op], RowValues]:
        """Also gives the instructions that make each row's loss, and the inverse of its sum."""
        tiles = [*(buffer.tile() for buffer in self.vectors), self.inverses.slot()]
        columns = (tile.shaped(up(self.tile_rows), 1)[: rows.size] for tile in tiles)
        top, total, predicted, loss, inverse = columns
        for tensor, target in zip(self.row_tensors, (top, total, predicted), strict=False):
            self.k.move(tensor[rows], target[:, 0])
        ops = [
            Op("ln", loss, total),
            Op("sub", loss, loss, predicted),
            Op("div", inverse, 1, total),
        ]
        return ops, RowValues(top, inverse, loss[:, 0])

    def flat_path(self) -> None:
        k, vocab, shape = self.k, self.vocab, (self.tile_rows, self.vocab)
        group = d.let("rows_per_register", rows_per_register(vocab))
        with k.phase(self.share, cores=self.cores, when=self.flat):
            with k.cut(self.share, self.tile_rows) as rows:
                ops, values = self.load_rows(rows)
                tiles = (self.flat_in.tile(), self.flat_out.tile(), self.widened.slot())
                x, y, work = (tile.shaped(*shape)[: rows.size] for tile in tiles)
                k.move(self.logits[rows], x)
                lanes = d.ceil_div(rows.size, group) * LANES
                if k.dtype is not d.FP32:
                    # A load can cast only from a 32 B boundary; otherwise a pass of its own does.
                    while_loading = (group * vocab % 16).eq(0) & self.drop_in
                    apart = d.where(while_loading, 0, rows.size * vocab)
                    k.vector(Op("cast", work, x, over=apart))
                    ops.append(Op("cast", work, x, over=d.where(while_loading, lanes, 0)))
                    x = work
                ops += [
                    Op("spread", y, values.top, over=d.where(vocab > 1, 2 * lanes, 0)),
                    Op("sub", y, x, y, over=lanes),
                    Op("exp", y, y, over=lanes),
                    Op("spread", work, values.inverse, priced=False),  # the first pays for both
                    Op("mul", y, y, work, over=lanes),
                ]
                k.vector(*ops)
                k.move(y, self.softmax[rows])
                k.move(values.loss, self.row_tensors[-1][rows])

    def broadcast_path(self) -> None:
        k, shape = self.k, (self.tile_rows, self.cols)
        with k.phase(self.share, self.columns, cores=self.cores, when=~self.flat):
            with k.cut(self.share, self.tile_rows) as rows:
                ops, values = self.load_rows(rows)
                k.vector(*ops)
                k.move(values.loss, self.row_tensors[-1][rows], when=self.columns.index.eq(0))
                with k.cut(self.columns, self.cols) as cols:
                    tiles = (self.tile_in.tile(), self.tile_out.tile())
                    x, y = (tile.shaped(*shape)[: rows.size, : cols.size] for tile in tiles)
                    k.move(self.logits[rows, cols], x)
                    casts = [] if k.dtype is d.FP32 else [Op("cast", y, x, by_row=True)]
                    k.vector(
                        d.Instruction("broadcast", 2 * LANES, rows.size),  # into two registers
                        *casts,
                        Op("subs", y, y if casts else x, values.top),
                        Op("exp", y, y, by_row=True),
                        Op("muls", y, y, values.inverse),
                    )
                    k.move(y, self.softmax[rows, cols])

    def note_departures(self) -> None:
        """Where a pinned plan asks for something that the vendor's kernel does not do."""
        k, flat, small = self.k, self.flat, self.vocab <= SMALL_V
        for when, why in (
            (flat & ~small, f"takes the flat path only up to {SMALL_V} columns"),
            (~flat & small, f"always takes the flat path up to {SMALL_V} columns"),
            (flat & ~self.depth.eq(2), "fixes row_depth at 2"),
            (
                ~flat & ~self.tile_rows.eq(VENDOR_ROWS),
                f"has tiles of {VENDOR_ROWS} rows on the broadcast path",
            ),
        ):
            k.note(when, f"no drop-in: the vendor's kernel {why}")
