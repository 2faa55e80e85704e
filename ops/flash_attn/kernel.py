"""The kernel: how its parts hand blocks to each other, its phases, and its TilingData."""

from functools import partial

from tiler import describe as d

from .common import declare_block_fields, declare_inputs, drain
from .cube import CUBE_TILE, Cube
from .shares import Partials
from .vector import Softmax
from .work import Sizes, Task, choose_depths, split_work


def describe(k: d.Builder) -> None:
    Attention(k).describe()


class Attention:
    def __init__(self, k: d.Builder) -> None:
        self.k = k
        self.sizes = sizes = Sizes(k)
        self.work, self.shares = split_work(k, sizes)
        self.depths = choose_depths(k, sizes, self.work)
        self.inputs = declare_inputs(k, sizes, self.work)
        self.output = k.tensor("O", "output", k.dtype, self.inputs.q.shape)
        self.partials = Partials(k, sizes, self.work)
        self.cube = Cube(k, sizes, self.work, self.depths)
        self.declare_exchange()
        self.softmax = Softmax(k, sizes, self.work, self.depths, self.inputs.mask)

    def declare_exchange(self) -> None:
        """Where S, P and P V wait between the cube and the vector cores."""
        k, br, bc, wide, slots = (
            self.k,
            self.work.br,
            self.work.bc,
            self.sizes.wide,
            self.depths.slots,
        )
        if self.cube.on_chip:
            rows, two = self.depths.my_rows, d.minimum(slots, 2)
            self.scores = k.buffer("S", "ub", d.FP32, (rows, bc), two)
            self.probabilities = k.buffer("P", "l1", k.dtype, (br, bc), slots)
            self.products = k.buffer("PV", "ub", d.FP32, (rows, wide), two)
        else:
            self.scores = k.ring("S", d.FP32, (br, bc), slots)
            self.probabilities = k.ring("P", k.dtype, (br, bc), slots)
            self.products = k.ring("PV", d.FP32, (br, wide), slots)
            piece = (d.minimum(br, CUBE_TILE), d.minimum(bc, self.cube.depth))
            self.cube.pieces = k.buffer("P", "l1", k.dtype, piece, 2)

    def describe(self) -> None:
        k, sizes, work, softmax = self.k, self.sizes, self.work, self.softmax
        groups, whole = (
            d.let("groups", sizes.batch * (sizes.heads // work.pack)),
            work.kv_split.eq(1),
        )
        with k.phase(work.blocks, copies=groups, cores=work.cores, when=whole) as group:
            task = Task(k, sizes, work, group, work.blocks)
            self.attend(task)
            with k.cut(task.mine, softmax.update_rows) as rows:
                softmax.store(rows, rows.inner, self.output)
            drain(k, task)
        blocks = k.tiles(work.blocks.extent, work.br)
        with k.phase(blocks, self.shares, copies=groups, cores=work.cores, when=~whole) as group:
            task = Task(k, sizes, work, group, blocks, self.shares.range)
            self.attend(task)
            self.partials.store(task, self.shares.index, softmax)
            drain(k, task)
        landing = self.products if self.cube.on_chip else softmax.product_slices
        self.declare_tiling_data(merge_rows=self.partials.merge(softmax, landing, self.output))

    def attend(self, task: Task) -> None:
        k, cube, softmax = self.k, self.cube, self.softmax
        q = cube.load_rows(task, self.inputs.q, cube.q_l1)
        softmax.start(task.mine.size)
        with k.cut(task.keys, self.work.bc) as block:
            s, p, pv = self.scores.tile(), self.probabilities.tile(), self.products.tile()
            cube.multiply_keys(task, q, self.inputs.key, block, s)
            softmax.exponentiate(task, block, s, p)
            k.lag(self.depths.slots - 1)
            cube.multiply_values(
                task, p, self.inputs.value, block, partial(cube.hand_over, task, pv)
            )
            softmax.update(task, block, pv)
        if k.flag("causal"):
            # What hiding costs: only the square on the diagonal, by a triangle that is made in UB.
            side = d.minimum(task.rows.size, task.keys.size)
            with k.cut(task.mine, self.depths.vec_rows) as rows:
                k.vector(d.Instruction("select", side, rows.size))

    def declare_tiling_data(self, merge_rows: d.Expr) -> None:
        k, work, kv_seq, share = self.k, self.work, self.sizes.kv_seq, self.shares.whole[1]
        route = "on chip" if self.cube.on_chip else "through a ring of slots in the workspace"
        k.kernel.structure = (
            "Each task is br query rows of one head, or of `pack` heads, and walks the keys bc at "
            "a time. "
            f"S, P and PV pass between cube and vector {route}; P V trails Q K^T by slots - 1 "
            "blocks. With kvSplit > 1, tasks write partial outputs to the workspace, and the "
            "vector units merge them after a barrier."
        )
        k.kernel.tiling_key = d.where(work.kv_split > 1, 1, 0)
        last_share = d.let("last_share", d.tail(kv_seq, share))
        declare_block_fields(k, self.sizes, work, self.depths, last_share)
        k.fields(
            "uint32_t",
            updateRows=(self.softmax.update_rows, "rows of O per vector slice"),
            pack=(work.pack, "query heads that share tiles"),
            kvSplit=(work.kv_split, "tasks that share a tile's keys"),
            kvPerSplit=(d.minimum(share, kv_seq), "keys for each but the last"),
            mergeRows=(d.where(work.kv_split > 1, merge_rows, 0), "rows per merge task"),
        )
