"""Latent attention with a block of K kept in L1, where it serves as V too.

That saves the second load, but a block must stay until its P V is done, so it can be only one
cube tile long. With longer blocks, V streams in again like any other.
"""

from tiler import describe as d

from .cache import load_keys
from .cube import CUBE_TILE, Cube, Sink
from .task import Task
from .work import Depths, Work

KEPT_BLOCKS = 2
"""As in catlass's kernel: one for Q Kᵀ, and the one before it for P V."""


class KeptKeys:
    def __init__(self, cube: Cube, work: Work, depths: Depths, when: d.Expr) -> None:
        self.cube, k = cube, cube.k
        k.require(
            ~when | (depths.slots <= KEPT_BLOCKS),
            f"slots {{slots}} needs more than the {KEPT_BLOCKS} blocks of K that stay in L1",
            f"lower slots, or raise Bc past {CUBE_TILE} so that V is loaded again",
        )
        self.blocks = k.buffer(
            "K and V", "l1", k.dtype, (work.bc, cube.sizes.wide), KEPT_BLOCKS, when
        )
        self.probabilities = None
        if not cube.on_chip:
            shape = (work.br, work.bc)
            self.probabilities = k.buffer("whole P", "l1", k.dtype, shape, depths.io_depth, when)

    def multiply_keys(
        self, task: Task, q: d.Tile, tensor: d.Tensor, block: d.Range, scores: d.Tile
    ) -> d.View:
        """Gives the block, in L1."""
        cube, key = self.cube, self.blocks.tile()[: block.size]
        load_keys(cube.k, cube.sizes, task, tensor, block, None, key[:, : cube.sizes.dim])
        cube.multiply_key_tile(task, q, key, d.Range(d.as_expr(0), block.size), scores)
        return key

    def multiply_values(self, task: Task, p: d.Tile, key: d.View, sink: Sink) -> None:
        cube, k, length = self.cube, self.cube.k, key.shape[0]
        weights = p[: task.rows.size, :length]
        if self.probabilities:
            loaded = self.probabilities.tile()[: task.rows.size, :length]
            k.move(weights, loaded)
            weights = loaded
        with k.cut(cube.sizes.v_dim, cube.out_cols) as cols, k.cut(task.rows, CUBE_TILE) as rows:
            result = cube.result.tile()[: rows.size, : cols.size]
            with k.cut(length, cube.depth) as keys:
                cube.multiply(result, weights[rows.inner, keys], key[keys, cols], keys)
            sink(result, rows, cols)
