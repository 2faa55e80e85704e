"""The matmul's tiling parameters: the split over cores, and the cuts along K within one."""

from math import lcm

from tiler import describe as d

from . import mx
from .precision import MX, choose_precision
from .work import count_per_block

SIDES = (*range(16, 513, 16), *range(576, 1025, 64), 1280, 1536, 2048)
K_LOADS = (64, 128, 192, 256, 384, 512, 768, 1024, 2048)


class Parameters:
    def __init__(self, k: d.Builder) -> None:
        self.k = k
        self.m, self.n, self.depth = map(k.size, ("m", "n", "k"))
        self.precision = precision = choose_precision(k)
        self.trans_b = k.flag("trans_b")
        self.read_products()
        # A side that runs along a row in memory comes in whole 32 B blocks; the other, in 16s.
        block, b_block = count_per_block(precision.a), count_per_block(precision.b)
        self.m_unit = max(16, block) if self.trans_a else 16
        self.n_unit = 16 if self.trans_b else max(16, b_block)
        self.k_unit = block if self.trans_b and not self.trans_a else max(16, block)
        if precision.a in MX:
            self.k_unit = mx.K_UNIT
        self.load_unit = lcm(self.k_unit, b_block if self.trans_b else 1, precision.span or 1)
        """A load into L1 also keeps to the blocks of a narrower B, and to the groups of scales."""

    def read_products(self) -> None:
        self.trans_a = self.k.flag("trans_a")
        self.batch = self.matrices = self.used_matrices = self.k.size("batch")
        self.usual_rows = self.most_rows = self.m
        """Of one product."""
        self.bias_rows = d.as_expr(1)
        self.may_split = self.precision.is_plain

    def split_work(self) -> None:
        k = self.k
        self.block_m = k.param(
            "BLOCK_M",
            "rows of C per tile",
            "tile",
            sides(self.most_rows, self.m_unit),
            step=self.m_unit,
            upto=self.most_rows,
        )
        self.block_n = k.param(
            "BLOCK_N",
            "columns of C per tile",
            "tile",
            sides(self.n, self.n_unit),
            step=self.n_unit,
            upto=self.n,
        )
        self.cols = k.tiles(self.n, self.block_n)
        self.cut_rows()
        self.share_out()
        self.choose_swizzle()

    def cut_rows(self) -> None:
        self.rows = self.k.tiles(self.m, self.block_m)
        self.row_tiles = self.most_row_tiles = self.rows.count
        """Of one product."""

    def share_out(self) -> None:
        tiles = d.let("tiles", self.batch * self.rows.count * self.cols.count)
        if self.may_split:
            self.split_depth(tiles)
        else:
            self.keep_depth_whole()
        k, tasks = self.k, d.let("tasks", tiles * self.split_k)
        waves = d.let("waves", d.ceil_div(tasks, k.cube_cores))
        balanced = d.where((waves > 1) & (waves <= 4), d.ceil_div(tasks, waves), k.cube_cores)
        self.choose_cores(tasks, k.cube_cores, balanced)

    def choose_cores(self, tasks: d.Expr, *choices: d.Expr) -> None:
        k = self.k
        cores = k.param("cores", "the most cores to use", "split", choices, upto=k.cube_cores)
        self.cores = d.let("usable_cores", d.minimum(cores, k.cube_cores))
        k.kernel.block_dim = d.minimum(self.cores, tasks)

    def keep_depth_whole(self) -> None:
        self.split_k = self.k.param("split_k", "only 1: K is not split", "split", [1], most=1)
        self.share = self.depth
        self.shares = self.k.tiles(self.depth, self.depth)

    def split_depth(self, tiles: d.Expr) -> None:
        k = self.k
        # Splitting K pays only where the tiles alone leave cores idle.
        fill = d.let("fill", k.cube_cores // tiles)
        whole_waves = [waves * k.cube_cores // tiles for waves in (2, 3)]
        ways: list[d.Value] = [2, 3, 4, fill // 2, fill, *whole_waves]
        worth = d.let("few_tiles", (tiles < 3 * k.cube_cores) & (k.cube_cores > 1))
        splits = [d.where(worth & (self.depth >= 256 * way), way, 1) for way in ways]
        self.split_k = k.param(
            "split_k",
            "cores that share a tile's K",
            "split",
            [1, *splits],
            upto=d.where(tiles < 16 * k.cube_cores, 2 * k.cube_cores, 1),
        )
        even = d.let("even_share", d.ceil_div(self.depth, self.split_k))
        request = d.let("round_share", d.align_up(even, 16 * count_per_block(k.dtype)))
        all_busy = request * (self.split_k - 1) < self.depth
        self.share = d.let("k_share", d.where(all_busy, request, d.align_up(even, self.k_unit)))
        self.shares = k.tiles(self.depth, self.share)
        k.require(
            self.shares.count.eq(self.split_k),
            "split_k {split_k} leaves a core none of k = {k}",
            "lower split_k",
        )

    def choose_swizzle(self) -> None:
        k, chip = self.k, self.k.chip
        # The order of tiles matters only to L2: try the band that shares most within one wave,
        # and the tallest whose rows of A stay cached.
        l2 = int(chip.bandwidth.l2_bytes * chip.bandwidth.l2_usable)
        panel = d.let("row_bytes", k.dtype.count_bytes(self.depth))
        tallest = [l2 * tenths // 10 // (self.block_m * panel) for tenths in (4, 6, 8)]
        spills = d.let("spills", (self.n + d.minimum(self.m, 3 * self.block_m)) * panel > l2 // 2)
        bands = [d.where(spills, band, 3) for band in (d.each((1, 2, 4, 6, 8)), *tallest)]
        self.swizzle = k.param(
            "swizzle",
            "rows of tiles in a band, which is walked column by column",
            "split",
            [d.minimum(band, self.most_row_tiles) for band in bands],
            upto=self.most_row_tiles,
        )

    def cut_k(self) -> None:
        k, unit, count_bytes = self.k, self.k_unit, self.k.dtype.count_bytes
        pinned_l0_k = k.later("L0_K")

        def round_load(length: d.Value) -> d.Expr:
            rounded = d.align_up(length, pinned_l0_k)
            return rounded if self.load_unit == unit else d.align_up(rounded, self.load_unit)

        whole = round_load(d.minimum(self.share, self.depth))
        fills_l1 = k.chip.memory("l1").capacity // count_bytes(2 * (self.block_m + self.block_n))
        longest = d.align_down(k.chip.limits.copy_rows, pinned_l0_k)
        if self.load_unit != unit:
            longest = d.align_down(longest, self.load_unit)
        loads = [d.each(K_LOADS), d.align_down(fills_l1, 128), d.minimum(fills_l1, 32)]
        pinned_load = d.minimum(k.later("BLOCK_KA"), k.later("BLOCK_KB"))
        block_k = k.param(
            "BLOCK_K",
            "K per load into L1",
            "inner",
            [
                *(d.minimum(round_load(load), whole, longest) for load in loads),
                pinned_load,
                d.maximum(k.later("BLOCK_KA"), k.later("BLOCK_KB")),
            ],
            step=self.load_unit,
            upto=d.minimum(whole, longest),
        )
        # Rows that start off a request's boundary waste some at each end, so longer ones pay.
        ragged = (count_bytes(self.depth) % 512 > 0) & (block_k < whole)
        longer = [d.minimum(block_k * d.each((2, 4)), d.align_up(whole, block_k))]
        for_a = [] if self.trans_a else [d.where(ragged, longer[0], block_k)]
        self.block_ka = k.follower("BLOCK_KA", "BLOCK_K for A alone", *for_a)
        for_b = [d.where(ragged & self.block_ka.eq(block_k), longer[0], block_k)]
        along_k = k.flag("trans_b") and not k.flag("b_nz")
        self.block_kb = k.follower("BLOCK_KB", "BLOCK_K for B alone", *(for_b if along_k else ()))
        shorter = d.minimum(self.block_ka, self.block_kb)
        k.require(
            (d.maximum(self.block_ka, self.block_kb) % shorter).eq(0),
            "neither of BLOCK_KA {BLOCK_KA} and BLOCK_KB {BLOCK_KB} divides the other",
            "make one a multiple of the other",
        )
        k.require(
            block_k.eq(self.block_ka) | block_k.eq(self.block_kb),
            "BLOCK_K {BLOCK_K} is neither BLOCK_KA nor BLOCK_KB",
            "leave BLOCK_K out when both are given",
        )
        self.l1_depth = k.param("l1_depth", "slots in L1", "depth", [1, 2, 3, 4], most=4, keep=1)
        self.choose_l0_depths()
        self.l0c_depth = k.param("l0c_depth", "slots in L0C", "depth", [1, 2], most=2, keep=1)
        even = d.align_up(d.ceil_div(shorter, d.each((*range(1, 17), 20, 24, 32, 64, 128))), unit)
        divides = (shorter % even).eq(0) | (shorter >= d.minimum(self.share, self.depth))
        self.l0_k = k.param(
            "L0_K",
            "K per cube instruction",
            "inner",
            [d.where(divides, even, unit), unit],
            step=unit,
            keep=2,
            upto=shorter,
        )
        k.require(
            self.l0_k <= shorter,
            "L0_K {L0_K} is more than a load into L1 holds",
            "lower L0_K or raise BLOCK_K",
        )

    def choose_l0_depths(self) -> None:
        self.l0_depth = self.l0b_depth = self.k.param(
            "l0_depth", "slots in L0A and L0B", "depth", [1, 2], most=2, keep=1, upto=2
        )


def sides(extent: d.Expr, unit: int) -> list[d.Expr]:
    """For each number of tiles, the smallest side that gives it; and the sides that copy well."""
    even = d.ceil_div(extent, d.ceil_div(extent, d.each(SIDES)))
    rounded = d.minimum(d.each(side for side in SIDES if side % 64 == 0 or side == 32), extent)
    return [d.align_up(even, unit), d.align_up(rounded, unit)]
