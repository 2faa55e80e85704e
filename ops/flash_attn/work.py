"""Attention's sizes and tiling parameters, and what one task is given."""

from dataclasses import dataclass

from tiler import describe as d

BR = (*range(16, 257, 16), 320, 384, 448, 512)
BC = (16, 32, 64, 96, 128, 192, 256, 320, 384, 448, 512, 640, 768, 896, 1024, 1280, 1536, 2048)


class Sizes:
    def __init__(self, k: d.Builder) -> None:
        names = ("seq", "kv_seq", "batch", "heads", "kv_heads", "head_dim")
        self.seq, self.kv_seq, self.batch, self.heads, self.kv_heads, self.dim = map(k.size, names)
        self.wide = d.let("padded_dim", d.align_up(self.dim, 16))
        self.lead = d.maximum(self.kv_seq - self.seq, 0)
        """Causally, query q sees the keys up to q + lead."""
        k.require(
            (self.heads % self.kv_heads).eq(0),
            "--heads {heads} is not a multiple of --kv-heads {kv_heads}",
            "each key head must serve a whole number of query heads",
        )


@dataclass(frozen=True)
class Work:
    """The split over cores. A task is `br` rows of `pack` heads, and one share of the keys."""

    br: d.Expr
    bc: d.Expr
    blocks: d.Axis
    cores: d.Expr
    pack: d.Expr
    kv_split: d.Expr


@dataclass(frozen=True)
class Depths:
    """How a task is cut up inside a core."""

    my_rows: d.Expr
    """The most rows that one vector core has."""
    slots: d.Expr
    l0_depth: d.Expr
    vec_rows: d.Expr
    v_depth: d.Expr
    io_depth: d.Expr


class Task:
    def __init__(
        self,
        k: d.Builder,
        sizes: Sizes,
        work: Work,
        group: d.Expr,
        block: d.Axis,
        keys: d.Range | None = None,
    ) -> None:
        """`group` numbers its head, or its pack of heads, over the whole batch. Without `keys`,
        it takes all that its rows can see."""
        self.first_query = block.offset
        """Counted through the heads of its pack."""
        self.rows = block.range.moved(group * sizes.seq * work.pack)
        """Among the rows of all heads."""
        self.mine = k.lane_share(self.rows)
        self.kv_head = group * work.pack // d.maximum(sizes.heads // sizes.kv_heads, 1)
        seen = sizes.kv_seq
        if block.growing:
            seen = d.minimum(seen, block.offset + block.size + sizes.lead)
        self.keys = keys or d.Range(d.as_expr(0), seen)

    def select_head(self, tensor: d.Tensor) -> d.View:
        """Its key head of K, of V, or of a tensor like them."""
        return tensor.folded(2, 1, 1)[self.kv_head]


def split_work(k: d.Builder, sizes: Sizes) -> tuple[Work, d.Axis]:
    """Also gives the shares of the keys."""
    most = k.cube_cores
    group = d.maximum(sizes.heads // sizes.kv_heads, 1)
    decode = sizes.seq <= 16
    some = [d.where(decode & (group % n).eq(0), group // n, group) for n in (1, 2, 4)]
    pack = k.param(
        "pack",
        "query heads of one key head that share tiles",
        "split",
        [d.where(decode, group, 1), *(d.where(sizes.seq < BR[-1], each, 1) for each in some)],
        upto=group,
    )
    k.require(
        (group % pack).eq(0),
        "pack {pack} does not divide the query heads of one key head",
        "pack 1, or all of them",
    )
    queries = d.let("queries", sizes.seq * pack)
    groups = d.let("groups", sizes.batch * (sizes.heads // pack))
    br = k.param(
        "Br", "query rows per task", "tile", list_sides(queries, BR), step=16, upto=queries
    )
    bc = k.param(
        "Bc", "keys per block", "tile", list_sides(sizes.kv_seq, BC), step=16, upto=sizes.kv_seq
    )
    blocks = k.tiles(queries, br, growing=k.flag("causal"))
    tiles = d.let("tiles", d.maximum(groups, 1) * blocks.count)

    # Splitting the keys pays most where the tiles alone leave cores idle.
    worth = d.let("few_tiles", (tiles < 3 * most) & (sizes.kv_seq >= 2 * sizes.seq))
    ways = [d.maximum(cores // tiles, 1) for cores in (most // 2, most, 2 * most, 3 * most)]
    splits = [
        d.where(worth & (sizes.kv_seq >= 128 * way), count_shares(sizes.kv_seq, way), 1)
        for way in ways
    ]
    kv_split = k.param(
        "kv_split",
        "cores that share a tile's keys",
        "split",
        [1, *splits],
        upto=d.where(tiles < 16 * most, 3 * most, 1),
    )
    share = d.let("kv_share", d.align_up(d.ceil_div(sizes.kv_seq, kv_split), 16))
    shares = k.tiles(sizes.kv_seq, share)
    k.require(
        shares.count.eq(kv_split),
        "kv_split {kv_split} leaves a core none of the {kv_seq} keys",
        "lower kv_split",
    )

    tasks = d.let("tasks", tiles * kv_split)
    waves = d.let("waves", d.ceil_div(tasks, most))
    even = (waves > 1) & (waves <= 4) & ((sizes.seq <= 16) | (not k.flag("causal")))
    choices = [most, d.where(even, d.ceil_div(tasks, waves), most)]
    cores = k.param("cores", "the most cores to use", "split", choices, upto=most)
    usable = d.let("usable_cores", d.minimum(cores, most))
    k.kernel.block_dim = d.minimum(usable, tasks)
    return Work(br, bc, blocks, usable, pack, kv_split), shares


def count_shares(keys: d.Expr, ways: d.Expr) -> d.Expr:
    """Rounding a share up can leave the last cores nothing. This many get some."""
    return d.ceil_div(keys, d.align_up(d.ceil_div(keys, ways), 16))


def choose_depths(k: d.Builder, sizes: Sizes, work: Work) -> Depths:
    my_rows = d.ceil_div(work.br, k.chip.vectors_per_core)
    in_flight = d.minimum(d.each((1, 2, 3, 4, 5)), d.ceil_div(sizes.kv_seq, work.bc) + 1)
    slots = k.param("slots", "blocks in flight", "depth", [1, in_flight], most=8, keep=4, upto=8)
    l0_depth = k.param(
        "l0_depth", "slots in L0A, L0B and L0C", "depth", [1, 2], most=2, keep=1, upto=2
    )
    slices = d.align_up(d.ceil_div(my_rows, d.each((1, 2, 3, 4, 6, 8, 16))), 8)
    vec_rows = k.param(
        "vec_rows",
        "rows of S per vector slice",
        "inner",
        [8, slices],
        step=8,
        keep=4,
        upto=my_rows,
    )
    v_depth = k.param("v_depth", "slots for V in L1", "depth", [1, 2], most=2, keep=1, upto=2)
    io_depth = k.param("io_depth", "slots for Q and O", "depth", [1, 2], most=2, keep=1, upto=2)
    return Depths(my_rows, slots, l0_depth, vec_rows, v_depth, io_depth)


def list_sides(extent: d.Expr, sizes: tuple[int, ...]) -> list[d.Expr]:
    """The given sizes, and for each the smallest that makes as many blocks."""
    even = d.ceil_div(extent, d.ceil_div(extent, d.each(sizes)))
    return [d.align_up(d.minimum(d.each(sizes), extent), 16), d.align_up(even, 16)]
