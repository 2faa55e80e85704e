"""The kernel: how its parts hand blocks to each other, its phases, and its TilingData."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from tiler import describe as d

from .common import add_habits, declare_block_fields, declare_inputs
from .cube import CUBE_TILE, Cube
from .latent import KeptKeys
from .shares import Partials
from .sizes import Sizes
from .task import Task, make_listed_task, make_task
from .vector import Softmax
from .work import choose_depths, split_work

_LISTS = (
    " Lengths are read on the device; seq and kvSeq are the longest. Tasks are dealt longest "
    "first, and each sequence is split into as many shares of kvPerSplit keys as it needs."
)
_STRUCTURES = {
    "latent": " V is the first columns of K. With tiling key 2 or 3, a block stays in L1 for both.",
    "page_size": " K and V come in pages of all heads, by a copy for each page or less.",
    "window": " Keys that lie before the window of a task's first row are skipped.",
}


def describe(k: d.Builder) -> None:
    Attention(k).describe()


class Attention:
    def __init__(self, k: d.Builder) -> None:
        self.k = k
        self.sizes = sizes = Sizes(k)
        self.work, self.shares = split_work(k, sizes)
        self.depths = choose_depths(k, sizes, self.work)
        self.inputs = declare_inputs(k, sizes, self.work)
        self.output = k.tensor("O", "output", k.dtype, (*self.inputs.q.shape[:3], sizes.v_dim))
        self.partials = Partials(k, sizes, self.work)
        self.keeps_keys = self.work.bc <= CUBE_TILE if k.flag("latent") else d.as_expr(False)
        self.cube = Cube(k, sizes, self.work, self.depths, streams=~self.keeps_keys)
        self.kept = None
        if k.flag("latent"):
            self.kept = KeptKeys(self.cube, self.work, self.depths, self.keeps_keys)
        self.declare_exchange()
        self.softmax = Softmax(k, sizes, self.work, self.depths, self.inputs.mask)

    def declare_exchange(self) -> None:
        """Where S, P and P V wait between the cube and the vector cores."""
        k, br, bc = self.k, self.work.br, self.work.bc
        wide, slots = self.sizes.v_wide, self.depths.slots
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
            self.cube.pieces = k.buffer("P", "l1", k.dtype, piece, 2, ~self.keeps_keys)

    def describe(self) -> None:
        self.describe_tasks(None, ~self.keeps_keys)
        if self.kept:
            self.describe_tasks(self.kept, self.keeps_keys)
        landing = self.products if self.cube.on_chip else self.softmax.product_slices
        merge_rows = self.partials.merge(self.softmax, landing, self.output, self.shares.whole[1])
        self.declare_tiling_data(merge_rows)
        add_habits(self.k, self.sizes)

    def describe_tasks(self, kept: KeptKeys | None, when: d.Expr) -> None:
        k, softmax, is_whole = self.k, self.softmax, self.work.kv_split.eq(1)
        with self.open_phase(when & is_whole, is_split=False) as (task, _):
            self.attend(task, kept)
            with k.cut(task.mine, softmax.update_rows) as rows:
                softmax.store(rows, rows.inner, self.output)
        with self.open_phase(when & ~is_whole, is_split=True) as (task, share):
            self.attend(task, kept)
            self.partials.store(task, share, softmax)

    @contextmanager
    def open_phase(self, when: d.Expr, is_split: bool) -> Iterator[tuple[Task, d.Expr]]:
        """Yields the task, and the number of its share of the keys."""
        k, sizes, work = self.k, self.sizes, self.work
        packs = sizes.heads // work.pack
        groups = d.let("groups", sizes.batch * packs)
        if work.listed:
            axis, column = work.listed
            with k.phase(axis, copies=packs, cores=work.cores, when=when) as group:
                yield make_listed_task(k, sizes, work, group, axis, column), column("share")
        elif is_split:
            blocks, shares = k.tiles(work.blocks.extent, work.br), self.shares
            with k.phase(blocks, shares, copies=groups, cores=work.cores, when=when) as group:
                yield make_task(k, sizes, work, group, blocks, shares.range), shares.index
        else:
            with k.phase(work.blocks, copies=groups, cores=work.cores, when=when) as group:
                yield make_task(k, sizes, work, group, work.blocks), d.as_expr(0)

    def attend(self, task: Task, kept: KeptKeys | None) -> None:
        k, cube, softmax = self.k, self.cube, self.softmax
        q = cube.load_rows(task, self.inputs.q, cube.q_l1)
        softmax.start(task.mine.size)
        with k.cut(task.keys, self.work.bc) as block:
            s, p, pv = self.scores.tile(), self.probabilities.tile(), self.products.tile()
            if kept:
                key = kept.multiply_keys(task, q, self.inputs.key, block, s)
            else:
                cube.multiply_keys(task, q, self.inputs.key, block, s)
            softmax.exponentiate(task, block, s, p)
            k.lag(self.depths.slots - 1)
            hand_over = partial(cube.hand_over, task, pv)
            if kept:
                kept.multiply_values(task, p, key, hand_over)
            else:
                cube.multiply_values(task, p, self.inputs.value, block, hand_over)
            softmax.update(task, block, pv)
        if self.sizes.is_causal:
            # What hiding costs: only the square on each diagonal, by a triangle made in UB.
            side = d.minimum(task.rows.size, task.keys.size)
            diagonals = 1 if self.sizes.window is None else 2
            with k.cut(task.mine, self.depths.vec_rows) as rows:
                k.vector(*[d.Instruction("select", side, rows.size)] * diagonals)

    def declare_tiling_data(self, merge_rows: d.Expr) -> None:
        k, work, kv_seq, share = self.k, self.work, self.sizes.reach, self.shares.whole[1]
        route = "on chip" if self.cube.on_chip else "through a ring of slots in the workspace"
        k.kernel.structure = (
            "Each task is br query rows of one head, or of `pack` heads, and walks the keys bc at "
            "a time. "
            f"S, P and PV pass between cube and vector {route}; P V trails Q K^T by slots - 1 "
            "blocks. With kvSplit > 1, tasks write partial outputs to the workspace, and the "
            "vector units merge them after a barrier."
        )
        k.kernel.structure += "".join(text for name, text in _STRUCTURES.items() if k.has(name))
        k.kernel.structure += _LISTS if self.sizes.lists else ""
        k.kernel.tiling_key = d.where(work.kv_split > 1, 1, 0) + d.where(self.keeps_keys, 2, 0)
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
        sizes = self.sizes
        if k.has("v_dim"):
            k.fields("uint32_t", vDim=(sizes.v_dim, "elements per value"))
        if sizes.page is not None:
            k.fields(
                "uint32_t",
                pageSize=(sizes.page, "keys per page"),
                maxPages=(d.ceil_div(sizes.kv_seq, sizes.page), "columns of the block table"),
            )
        if sizes.window is not None:
            k.fields("uint32_t", window=(sizes.window, "keys that a query sees, its own included"))
