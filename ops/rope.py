"""Rotary position embedding: y = x × cos + rotated × sin, where a head [a, b] rotates to [-b, a].

A row is one position. Its heads share a row of cos and one of sin.
"""

from typing import Any

import numpy as np

from tiler import describe as d

from ._rows import CHUNKS, DTYPES, ROWS, RowSplit

Op = d.Op


def rotate(given: d.Inputs, rows: slice, heads: slice, cols: slice) -> Any:
    x = given["x"][rows, heads]
    first, second = np.split(x, 2, axis=2)
    rotated = np.concatenate([-second, first], axis=2)
    return (x * given["cos"][rows][:, None] + rotated * given["sin"][rows][:, None])[..., cols]


class Rope(RowSplit):
    """In a slot, each half of a head starts on a 32 B block."""

    def __init__(self, k: d.Builder) -> None:
        super().__init__(k, d.BLOCK_BYTES // k.dtype.size)
        k.add_habit(k.chip.overheads.fused_start_us)
        shape = (self.rows, self.heads, self.cols)
        self.x = k.tensor("x", "input", k.dtype, shape)
        self.tables = [k.tensor(name, "input", k.dtype, shape[::2]) for name in ("cos", "sin")]
        self.y = k.tensor("y", "output", k.dtype, shape)
        sizes = dict.fromkeys(("x", "y"), self.tile)
        sizes |= dict.fromkeys(("cos", "sin"), self.tile_rows * 2 * self.span)
        self.queues = {
            n: k.buffer(n, "ub", k.dtype, (size,), self.depth) for n, size in sizes.items()
        }
        if self.is_narrow:
            self.wide = {n: k.temporary(f"fp32 {n}", d.FP32, (size,)) for n, size in sizes.items()}

    def split_work(self) -> None:
        k = self.k
        self.heads, self.half = k.size("heads"), d.let("half", d.ceil_div(self.cols, 2))
        self.pitch = pitch = d.let("pitch", 2 * d.align_up(self.half, self.unit))
        self.cores = k.core_param()
        self.deal_rows(self.cores)
        k.kernel.block_dim = self.runs.count
        most = d.minimum(self.share * self.heads, ROWS[-1])
        choices = [
            d.minimum(d.each(ROWS), most) * pitch,
            d.minimum(d.each(CHUNKS[:3]), pitch),
        ]
        help = "elements per slot: several heads, one, or a chunk of each half of one"
        self.tile = k.param("tile", help, "tile", choices, step=2 * self.unit, upto=most * pitch)
        self.depth = self.choose_depth()
        self.span = d.let("span", d.maximum(d.minimum(pitch, self.tile) // 2, 1))
        """The room for each half."""
        held = d.let("heads_held", d.maximum(d.minimum(self.tile // pitch, ROWS[-1]), 1))
        self.tile_heads = d.let("tile_heads", d.minimum(held, self.heads))
        self.tile_rows = d.let("tile_rows", held // self.tile_heads)
        self.whole = d.let("whole_heads", (2 * self.span).eq(self.cols))

    def describe(self) -> None:
        k = self.k
        with k.phase(self.runs, cores=self.cores, when=self.whole):
            self.describe_run(d.Range(d.as_expr(0), self.half), is_whole=True)
        with (
            k.phase(self.runs, cores=self.cores, when=~self.whole),
            k.cut(self.half, self.span) as chunk,
        ):
            self.describe_run(chunk, is_whole=False)
        self.declare_tiling_data()

    def pair_up(
        self, outer: d.View, slot: d.View, chunk: d.Range, is_whole: bool
    ) -> list[tuple[d.View, d.View]]:
        """The copies between some heads of a tensor and a slot: one, or one for each half."""
        lead = (slice(None),) * (len(outer.shape) - 1)
        if is_whole:
            return [(outer, slot[(*lead, slice(self.cols))])]
        return [
            (outer[(*lead, chunk.moved(start))], slot[(*lead, d.Range(at, chunk.size))])
            for start, at in ((0, d.as_expr(0)), (self.half, self.span))
        ]

    def describe_run(self, chunk: d.Range, is_whole: bool) -> None:
        k, width = self.k, 2 * self.span
        with k.cut(self.runs, self.tile_rows) as rows:
            slots = {name: queue.tile() for name, queue in self.queues.items()}
            for table in self.tables:
                slot = slots[table.name].shaped(self.tile_rows, 1, width)[: rows.size, 0]
                for source, target in self.pair_up(table[rows], slot, chunk, is_whole):
                    k.move(source, target)
            with k.cut(self.heads, self.tile_heads) as heads:
                views = self.lay_out_all(slots, rows, heads)
                for source, target in self.pair_up(
                    self.x[rows, heads], views["x"], chunk, is_whole
                ):
                    k.move(source, target)
                k.vector(*self.list_ops(views, rows, heads))
                for target, source in self.pair_up(
                    self.y[rows, heads], views["y"], chunk, is_whole
                ):
                    k.move(source, target)

    def lay_out_all(
        self, slots: dict[str, d.Tile], rows: d.Range, heads: d.Range
    ) -> dict[str, d.View]:
        views = {}
        for name, slot in slots.items():
            room, used = (self.tile_heads, heads.size) if name in ("x", "y") else (1, 1)
            views[name] = slot.shaped(self.tile_rows, room, 2 * self.span)[: rows.size, :used]
        return views

    def list_ops(self, views: dict[str, d.View], rows: d.Range, heads: d.Range) -> list[Op]:
        ops, wide = [], views
        if self.is_narrow:
            wide = self.lay_out_all({n: each.slot() for n, each in self.wide.items()}, rows, heads)
            ops += [Op("cast", wide[name], views[name]) for name in ("x", "cos", "sin")]
        x, y, cos, sin = (wide[name] for name in ("x", "y", "cos", "sin"))
        first, second = (
            (slice(None), slice(None), d.Range(start, self.span))
            for start in (d.as_expr(0), self.span)
        )
        ops += [
            Op("mul", y[first], x[second], sin[first], by_row=True),
            Op("mul", y[second], x[first], sin[second], by_row=True),
            Op("mul", x, x, cos, by_row=True),
            Op("sub", y[first], x[first], y[first], by_row=True),
            Op("add", y[second], x[second], y[second], by_row=True),
        ]
        return [*ops, Op("cast", views["y"], y)] if self.is_narrow else ops

    def declare_tiling_data(self) -> None:
        k = self.k
        k.figures(rows_per_tile=self.tile_rows, heads_per_tile=self.tile_heads)
        k.note(
            self.whole, "whole heads: a tile has {heads_per_tile} in each of {rows_per_tile} rows"
        )
        k.note(~self.whole, "halves apart: each half of a head takes a copy of its own")
        if not k.chip.padded_copy:
            ragged = self.half % self.unit > 0
            k.note(ragged, "no padded copy: a half's last block must overlap the one before")
        k.kernel.tiling_key = d.where(self.whole, 0, 1)
        k.kernel.structure = (
            "Each core takes rowsPerCore positions, rowsPerTile at a time. It loads their cos and "
            "sin, and then their heads, headsPerTile at a time. With tiling key 1, the halves of a "
            "head are copied apart, in chunks of halfPerTile."
        )
        k.fields(
            "uint32_t",
            usedCoreNum=(k.kernel.block_dim, "block dim"),
            rows=(self.rows, "positions in all"),
            heads=(self.heads, "at each position"),
            cols=(self.cols, "elements per head"),
            rowsPerCore=(d.minimum(self.share, self.rows), "positions for each core"),
            lastCoreRows=(d.tail(self.rows, self.share), "positions for the last"),
            rowsPerTile=(self.tile_rows, "positions per tile"),
            headsPerTile=(self.tile_heads, "heads of each of those"),
            halfPerTile=(self.span, "elements from a head's first half to its second, in UB"),
            depth=(self.depth, "slots in each queue"),
        )


def read(rotated: tuple[d.CapturedTensor, ...], cos: d.CapturedTensor) -> d.Reading | None:
    elements = sum(each.elements for each in rotated)
    if not cos.dims or not rotated[0].dims or elements % cos.elements:
        return None
    cols = cos.dims[-1]
    shape: d.Shape = {"rows": cos.elements // cols, "heads": elements // cos.elements, "cols": cols}
    assumed = ("heads are rotated by halves, and those of a position lie together",)
    return d.Reading([shape | {"dtype": rotated[0].dtype}], assumed)


OPERATOR = d.Operator(
    name="rope",
    summary="Rotary position embedding, by halves of each head",
    example="--rows 4k --heads 32 --cols 128",
    sizes=(
        d.Size("rows", "positions, each with its own cos and sin"),
        d.Size("cols", "elements per head, in two halves", multiple=2),
        d.Size("heads", "heads at each position", 1),
    ),
    flags=(),
    dtypes=DTYPES,
    describe=lambda k: Rope(k).describe(),
    formula=d.Formula({"y": rotate}),
    profiled={
        "RotaryMul": lambda call: read(call.inputs[:1], call.input(1)),
        "RotaryPositionEmbedding": lambda call: read(call.inputs[:1], call.input(1)),
        "ApplyRotaryPosEmb": lambda call: read(call.inputs[:2], call.input(2)),
    },
)
