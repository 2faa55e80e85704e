"""The cube core's side of attention: its buffers, and the products of one block of keys."""

from collections.abc import Callable

from tiler import describe as d

from .cache import load_keys
from .sizes import Sizes
from .task import Task
from .work import Depths, Work

CUBE_TILE = 128
"""Rows and columns of one Mmad."""
WIDEST_WHOLE_TILE = 320
"""Of a K tile with CUBE_TILE keys in L1. A wider one has half as many."""

Sink = Callable[[d.View, d.Range, d.Range], None]
"""Takes a tile of results out of L0C, given its rows and its columns."""


def stays_on_chip(k: d.Builder) -> bool:
    """Whether the cube and the vector cores can pass tiles without the workspace."""
    return k.chip.has_path("l0c", "ub") and k.chip.has_path("ub", "l1")


class Cube:
    def __init__(
        self,
        k: d.Builder,
        sizes: Sizes,
        work: Work,
        depths: Depths,
        transposes: bool = False,
        streams: d.Value = True,
    ) -> None:
        """One that `transposes` also has products with keys down the side, and rows as depth.

        It has buffers for K and V where it `streams` them.
        """
        self.k, self.sizes, self.on_chip = k, sizes, stays_on_chip(k)
        self.depth = 256 // k.dtype.size
        """K of one Mmad, so that two tiles of each operand fill L0A and L0B."""
        longer = d.maximum(work.br, work.bc)
        rows = d.minimum(longer if transposes else work.br, CUBE_TILE)
        inner = d.minimum(d.maximum(sizes.wide, longer if transposes else work.bc), self.depth)
        keys = d.minimum(work.bc, CUBE_TILE)
        self.key_tile = d.let(
            "key_tile", d.where(sizes.wide > WIDEST_WHOLE_TILE, CUBE_TILE // 2, CUBE_TILE)
        )
        self.out_cols = d.minimum(sizes.v_wide, self.depth)
        cols = d.maximum(keys, self.out_cols)
        self.q_l1 = k.buffer("Q", "l1", k.dtype, (work.br, sizes.wide), depths.io_depth)
        self.k_l1 = k.buffer(
            "K", "l1", k.dtype, (d.minimum(work.bc, self.key_tile), sizes.wide), 2, streams
        )
        self.v_l1 = k.buffer("V", "l1", k.dtype, (work.bc, self.out_cols), depths.v_depth, streams)
        self.left = k.buffer("Q or P", "l0a", k.dtype, (rows, inner), depths.l0_depth)
        self.right = k.buffer("K or V", "l0b", k.dtype, (inner, cols), depths.l0_depth)
        self.result = k.buffer("S or PV", "l0c", d.FP32, (rows, cols), depths.l0_depth)
        self.pieces: d.Buffer | None = None
        """Where the vector cores' results are loaded into L1, if they come by the workspace."""

    def load_rows(self, task: Task, tensor: d.Tensor, buffer: d.Buffer) -> d.Tile:
        tile = buffer.tile()
        self.k.move(tensor.folded(3, 1)[task.rows], tile[: task.rows.size, : self.sizes.dim])
        return tile

    def multiply_keys(
        self, task: Task, q: d.Tile, tensor: d.Tensor, block: d.Range, scores: d.Tile
    ) -> None:
        """scores = q Kᵀ, where K is that block of the tensor."""
        with self.k.cut(block, self.key_tile) as keys:
            key = self.k_l1.tile()[: keys.size]
            load_keys(self.k, self.sizes, task, tensor, keys, None, key[:, : self.sizes.dim])
            self.multiply_key_tile(task, q, key, keys.inner, scores)

    def multiply_key_tile(
        self, task: Task, q: d.Tile, key: d.View, cols: d.Range, scores: d.Tile
    ) -> None:
        """Those columns of the scores, from keys that are in L1."""
        k = self.k
        with k.cut(task.rows, CUBE_TILE) as rows:
            result = self.result.tile()[: rows.size, : cols.size]
            with k.cut(self.sizes.wide, self.depth) as depth:
                self.multiply(result, q[rows.inner, depth], key[:, depth].T, depth)
            self.hand_over(task, scores, result, rows, cols)

    def multiply_values(
        self, task: Task, p: d.Tile, tensor: d.Tensor, block: d.Range, sink: Sink
    ) -> None:
        """p V, where V is that block of the tensor."""
        k = self.k
        with k.cut(self.sizes.v_dim, self.out_cols) as cols:
            value = self.v_l1.tile()[: block.size, : cols.size]
            load_keys(k, self.sizes, task, tensor, block, cols, value)
            with k.cut(task.rows, CUBE_TILE) as rows:
                result = self.result.tile()[: rows.size, : cols.size]
                with k.cut(block, self.depth) as keys:
                    piece = self.bring_to_l1(p[rows.inner, keys.inner])
                    self.multiply(result, piece, value[keys.inner], keys)
                sink(result, rows, cols)

    def multiply_transposed(
        self, task: Task, p: d.Tile, q: d.Tile, block: d.Range, sink: Sink
    ) -> None:
        """pᵀ q, which has a row for each key of the block."""
        k = self.k
        with k.cut(block, CUBE_TILE) as keys, k.cut(self.sizes.dim, self.out_cols) as cols:
            result = self.result.tile()[: keys.size, : cols.size]
            with k.cut(task.rows, self.depth) as rows:
                piece = self.bring_to_l1(p[rows.inner, keys.inner])
                self.multiply(result, piece.T, q[rows.inner, cols], rows)
            sink(result, keys, cols)

    def bring_to_l1(self, piece: d.View) -> d.View:
        """A piece of a block that the vector cores have made."""
        if self.pieces is None:
            return piece
        rows, cols = piece.shape
        loaded = self.pieces.tile()[:rows, :cols]
        self.k.move(piece, loaded)
        return loaded

    def multiply(self, result: d.View, a: d.View, b: d.View, depth: d.Range) -> None:
        """One step of a product, over that part of its depth."""
        rows, cols = result.shape
        left, right = self.left.tile()[:rows, : depth.size], self.right.tile()[: depth.size, :cols]
        self.k.move(a, left, pad=(16, 16))
        self.k.move(b, right, pad=(16, 16))
        self.k.multiply(result, left, right, first=depth.offset.eq(0))

    def hand_over(
        self, task: Task, target: d.Tile, result: d.View, rows: d.Range, cols: d.Range
    ) -> None:
        """To the vector cores. On chip, each gets its own rows."""
        there = target[rows.inner, cols]
        lane_rows = d.ceil_div(task.rows.size, self.k.chip.vectors_per_core)
        self.k.move(result, there.dealt(lane_rows) if self.on_chip else there)
