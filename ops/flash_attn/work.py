"""Attention's tiling parameters: the split over cores, and the depths within one."""

from collections.abc import Callable
from dataclasses import dataclass

from tiler import describe as d

from .batch import or_zero
from .sizes import Sizes

BR = (*range(16, 257, 16), 320, 384, 448, 512)
BC = (16, 32, 64, 96, 128, 192, 256, 320, 384, 448, 512, 640, 768, 896, 1024, 1280, 1536, 2048)
MOST_SHARES = 64
"""Of one sequence, in a batch with lists."""


@dataclass(frozen=True)
class Work:
    """The split over cores. A task is `br` rows of `pack` heads, and one share of the keys."""

    br: d.Expr
    bc: d.Expr
    blocks: d.Axis
    cores: d.Expr
    pack: d.Expr
    kv_split: d.Expr
    listed: tuple[d.Axis, Callable[[str], d.Expr]] | None = None
    """For a batch with lists: the tasks of one pack of heads, and their columns."""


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
    bc = _choose_block(k, sizes)
    blocks = k.tiles(queries, br, growing=sizes.is_causal)
    tiles = d.let("tiles", d.maximum(groups, 1) * blocks.count)
    kv_split = _choose_split(k, sizes, tiles, sizes.heads // pack * d.ceil_div(queries, br))
    share = d.let("kv_share", d.align_up(d.ceil_div(sizes.reach, kv_split), sizes.unit))
    shares = k.tiles(sizes.reach, share)
    k.require(
        shares.count.eq(kv_split),
        "kv_split {kv_split} leaves a core none of the {kv_seq} keys",
        "lower kv_split",
    )
    tasks, listed = tiles * kv_split, None
    if sizes.lists:
        seen = (sizes.seq, int(sizes.is_causal), or_zero(sizes.window), sizes.unit)
        numbers = (*seen, pack, br, d.where(kv_split > 1, share, 0))
        listed = k.listed(sizes.lists.lengths.list_tasks, numbers, ["keys"])
        tasks = d.maximum(sizes.heads // pack, 1) * listed[0].count
    tasks = d.let("tasks", tasks)
    waves = d.let("waves", d.ceil_div(tasks, most))
    even = (waves > 1) & (waves <= 4) & ((sizes.seq <= 16) | (not sizes.is_causal))
    choices = [most, d.where(even, d.ceil_div(tasks, waves), most)]
    cores = k.param("cores", "the most cores to use", "split", choices, upto=most)
    usable = d.let("usable_cores", d.minimum(cores, most))
    k.kernel.block_dim = d.minimum(usable, tasks)
    return Work(br, bc, blocks, usable, pack, kv_split, listed), shares


def _choose_block(k: d.Builder, sizes: Sizes) -> d.Expr:
    choices = list_sides(sizes.reach, BC)
    if sizes.page is not None:
        choices = [
            d.where(each > sizes.page, d.align_up(each, sizes.page), each) for each in choices
        ]
        choices.append(d.minimum(sizes.page, BC[-1]))
    bc = k.param("Bc", "keys per block", "tile", choices, step=16, upto=sizes.reach)
    if sizes.page is not None:
        k.require(
            (bc % sizes.page).eq(0) | (sizes.page % bc).eq(0) | (bc >= sizes.reach),
            "Bc {Bc} does not keep to pages of {page_size} keys",
            "make Bc a multiple of the page, or one that divides it",
        )
    return bc


def _choose_split(k: d.Builder, sizes: Sizes, tiles: d.Expr, per_sequence: d.Expr) -> d.Expr:
    """Splitting the keys pays where the tiles alone leave cores idle, or one sequence is long."""
    most, keys = k.cube_cores, sizes.reach
    targets = (most // 2, most, 2 * most, 3 * most)
    worth, upto = keys >= 2 * sizes.seq, d.where(tiles < 16 * most, 3 * most, 1)
    if sizes.lists:
        # So many of the longest sequence's tiles would have the work of the whole batch.
        all_keys = sizes.lists.count_keys(sizes.window, sizes.unit)
        load = d.maximum(per_sequence, 1) * all_keys
        ways = [d.ceil_div(cores * keys, load) for cores in (*targets[1:], 6 * most)]
        ways = [d.minimum(way, d.maximum(keys // 128, 1), MOST_SHARES) for way in ways]
        upto = d.where(worth, ways[-1], 1)
    else:
        worth = d.let("few_tiles", (tiles < 3 * most) & worth)
        ways = [d.maximum(cores // tiles, 1) for cores in targets]
    splits = [
        d.where(worth & (keys >= 128 * way), count_shares(keys, way, sizes.unit), 1) for way in ways
    ]
    return k.param("kv_split", "cores that share a tile's keys", "split", [1, *splits], upto=upto)


def count_shares(keys: d.Expr, ways: d.Expr, unit: d.Expr) -> d.Expr:
    """Rounding a share up can leave the last cores nothing. This many get some."""
    return d.ceil_div(keys, d.align_up(d.ceil_div(keys, ways), unit))


def choose_depths(k: d.Builder, sizes: Sizes, work: Work) -> Depths:
    my_rows = d.ceil_div(work.br, k.chip.vectors_per_core)
    in_flight = d.minimum(d.each((1, 2, 3, 4, 5)), d.ceil_div(sizes.reach, work.bc) + 1)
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
