"""What the forward and the backward pass share outside the cube: inputs, masks and TilingData."""

from dataclasses import dataclass

from tiler import describe as d

from .cache import declare_cache
from .sizes import Sizes
from .task import Task
from .work import Depths, Work

STAT_LANES = 8
"""A row's max or sum is repeated over a 32 B block, so that it can be broadcast."""
VENDOR_ROWS = 128
"""Of a task in the vendor's kernels."""


@dataclass(frozen=True)
class Inputs:
    q: d.Tensor
    key: d.Tensor
    value: d.Tensor
    mask: d.Tensor | None


def declare_inputs(k: d.Builder, sizes: Sizes, work: Work) -> Inputs:
    seq, kv_seq, dim = sizes.seq, sizes.kv_seq, sizes.dim
    rows = (1, 1, sizes.all_rows) if sizes.lists else (sizes.batch, sizes.heads, seq)
    q = k.tensor("Q", "input", k.dtype, (*rows, dim))
    # Cores that work on one key head at the same time share its loads. Later waves find it in
    # L2 only if it fits there, beside the other heads in progress.
    readers = d.maximum(sizes.heads // sizes.kv_heads // work.pack, 1) * work.blocks.count
    readers = d.let("readers", readers)
    head_bytes = sizes.reach * (dim if k.has("latent") else dim + sizes.v_dim) * k.dtype.size
    reuse = d.Reuse(d.ceil_div(work.cores, readers) * head_bytes, d.ceil_div(readers, work.cores))
    key = declare_cache(k, "K", sizes, dim, [reuse])
    value = key if k.has("latent") else declare_cache(k, "V", sizes, sizes.v_dim, [reuse])
    mask = None
    if k.flag("mask"):
        every_head = d.Reuse(seq * kv_seq + head_bytes, sizes.batch * sizes.heads)
        mask = k.tensor("mask", "input", d.UINT8, (seq, kv_seq), [every_head])
    k.kernel.flops = 2 * sizes.count_pairs() * sizes.heads * (dim + sizes.v_dim)
    return Inputs(q, key, value, mask)


class Masks:
    """Hides scores: by the mask that is given, and by the causal triangle."""

    def __init__(
        self, k: d.Builder, sizes: Sizes, work: Work, depths: Depths, mask: d.Tensor | None
    ) -> None:
        self.k, self.sizes, self.mask = k, sizes, mask
        if mask or sizes.is_causal:
            padded = (depths.vec_rows, d.align_up(work.bc, d.BLOCK_BYTES))
            self.slices = k.buffer("mask", "ub", d.UINT8, padded, 2 if mask else 1)

    def hide(self, task: Task, rows: d.Range, keys: d.Range, scores: d.View) -> list[d.Op]:
        """Loads a slice's mask, and gives the instructions that apply it."""
        queries, ops = rows.within(task.rows).moved(task.first_query), []
        if self.mask:
            loaded = self.slices.tile()[: rows.size, : keys.size]
            self.k.move(self.mask[queries, keys].wrapped(), loaded)
            ops.append(d.Op("select", scores, loaded, d.HIDDEN, scores, by_row=True))
        # These change only blocks on a diagonal, and are priced apart.
        row, first_key = (queries.start, task.seq), keys.start - task.lead
        if self.sizes.is_causal:
            ops.append(d.Op("hide_later", scores, scores, *row, first_key, priced=False))
        if self.sizes.window is not None:
            moved = first_key + self.sizes.window
            ops.append(d.Op("hide_earlier", scores, scores, *row, moved, priced=False))
        return ops


def add_habits(k: d.Builder, sizes: Sizes) -> None:
    """The vendor's kernels are slow to start, and after each task they stall for each of its rows.

    That is counted for their own tasks, so it is the same for any tiling.
    """
    costs = k.chip.overheads
    k.add_habit(costs.mixed_launch_us)
    if not k.flag("overlap_tasks"):
        group = d.maximum(sizes.heads // sizes.kv_heads, 1)
        rows = d.minimum(sizes.seq * d.where(sizes.seq <= 16, group, 1), VENDOR_ROWS)
        waves = d.ceil_div(sizes.all_rows, rows * k.cube_cores)
        k.add_habit(waves * rows * (costs.row_setup_cycles / k.chip.clock_mhz))


def declare_block_fields(
    k: d.Builder, sizes: Sizes, work: Work, depths: Depths, keys: d.Expr
) -> None:
    """`keys` are those of the last share."""
    k.fields(
        "uint32_t",
        usedCoreNum=(k.kernel.block_dim, "block dim"),
        batch=(sizes.batch, "sequences"),
        heads=(sizes.heads, "query heads"),
        kvHeads=(sizes.kv_heads, "key and value heads"),
        seq=(sizes.seq, "queries per head"),
        kvSeq=(sizes.kv_seq, "keys per head"),
        headDim=(sizes.dim, "elements per query"),
        br=(work.br, "query rows per task"),
        bc=(work.bc, "keys per block"),
        qBlocks=(work.blocks.count, "tiles down a head, or a pack of heads"),
        qTail=(d.tail(work.blocks.extent, work.br), "rows of the last of those"),
        kvBlocks=(d.ceil_div(keys, work.bc), "blocks of keys, in the last share if split"),
        kvTail=(d.tail(keys, work.bc), "keys in the last of those"),
        vecRows=(depths.vec_rows, "rows of S per vector slice"),
        slots=(depths.slots, "blocks in flight"),
        causal=(int(sizes.is_causal), "1 if later keys are skipped"),
    )
