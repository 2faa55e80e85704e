"""The kernel: its parameters, buffers, steps and TilingData."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from math import lcm
from typing import NamedTuple

from tiler import describe as d

from . import mx
from .partial_sums import add_partial_sums
from .precision import MX, MX_SPAN, choose_precision
from .results import GroupSums, choose_writer
from .widening import Widening
from .work import Task, Work, count_per_block

SIDES = (*range(16, 513, 16), *range(576, 1025, 64), 1280, 1536, 2048)
K_LOADS = (64, 128, 192, 256, 384, 512, 768, 1024, 2048)


class Loaded(NamedTuple):
    """What L1 holds for a part of K. Each operand's tile has a range of K around that part."""

    ks: d.Range
    a: d.Tile
    in_a: d.Range
    b: d.Tile
    in_b: d.Range
    scales: mx.Loaded | None


def describe(k: d.Builder) -> None:
    Matmul(k).describe()


class Matmul:
    def __init__(self, k: d.Builder) -> None:
        self.k = k
        self.m, self.n, self.depth = map(k.size, ("m", "n", "k"))
        self.precision = precision = choose_precision(k)
        self.acc, self.out = precision.acc, precision.out
        self.bias_table = "bias" in k.chip.memories
        self.trans_b = k.flag("trans_b")
        self.mx: mx.MxScales | None = None
        self.widening: Widening | None = None
        self.run_length = d.as_expr(0)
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

    def describe(self) -> None:
        self.split_work()
        self.cut_k()
        self.declare_tensors()
        self.declare_buffers()
        self.multiply(outer="A", when=self.block_ka >= self.block_kb)
        self.multiply(outer="B", when=self.block_ka < self.block_kb)
        if any("vector" in phase.units for phase in self.k.kernel.phases):
            self.k.add_habit(self.k.chip.overheads.mixed_launch_us)
        if self.may_split:
            self.run_length = add_partial_sums(self.k, self.split_k, self.partial, self.c)
        self.declare_tiling_data()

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

    def declare_tensors(self) -> None:
        k, batch, m, n, depth = self.k, self.batch, self.m, self.n, self.depth
        self.work = work = Work(
            *(self.precision, batch, self.matrices, self.used_matrices, m, n, depth),
            *(self.block_m, self.block_n, self.trans_a, self.trans_b),
        )
        a_reuse, b_reuse = self.find_reuse()
        a_sides = (depth, m) if self.trans_a else (m, depth)
        b_sides = (n, depth) if self.trans_b else (depth, n)
        self.a = k.tensor("A", "input", k.dtype, (batch, *a_sides), [a_reuse])
        # What NZ weights gain has been measured for quantised products alone.
        streamed = k.flag("b_nz") and not self.precision.is_plain
        b = k.tensor(
            "B",
            "input",
            self.precision.b,
            (self.matrices, *b_sides),
            [b_reuse],
            stored=False if self.trans_a else batch.eq(1),  # else B is an activation too
            streamed=streamed,
        )
        self.b = work.leave_out_unused(k, b)
        self.c = k.tensor("C", "output", self.out, (batch, m, n))
        if k.flag("bias"):
            self.bias = k.tensor("bias", "input", self.acc, (self.bias_rows, n))
        for name, dtype, (_, length) in (("A", k.dtype, a_sides), ("B", self.precision.b, b_sides)):
            if dtype.bits < 8:
                k.require(
                    (length % 2).eq(0),
                    f"a row of {name} has {{{length}}} values of {dtype}, so it ends mid-byte",
                    f"make --{length} even",
                )
        k.kernel.flops = 2.0 * batch * m * n * depth

    def find_reuse(self) -> tuple[d.Reuse, d.Reuse]:
        """Of A and of B."""
        n, band = self.n, d.let("band", d.minimum(self.swizzle, self.row_tiles))
        # One wave covers `across` columns of a band, or `down` whole rows, and shares its loads.
        across = d.let("across", d.minimum(self.cols.count, d.maximum(1, self.cores // band)))
        down = d.let("down", d.maximum(band, self.cores // self.cols.count))
        band_rows = d.let("band_rows", d.minimum(self.usual_rows, band * self.block_m))
        wave_cols = d.let("wave_cols", d.minimum(n, across * self.block_n))
        row, column = (
            each.count_bytes(self.depth) for each in (self.precision.a, self.precision.b)
        )

        def count_touched(cols: d.Expr) -> d.Expr:
            return band_rows * row + cols * column + band_rows * cols * self.out.size

        return (
            d.Reuse(count_touched(wave_cols), d.ceil_div(self.cols.count, across)),
            d.Reuse(count_touched(n), d.ceil_div(self.row_tiles, down)),
        )

    def declare_buffers(self) -> None:
        k, dtype, block_m, block_n = self.k, self.k.dtype, self.block_m, self.block_n
        if self.may_split:
            parts = (d.where(self.split_k > 1, self.split_k, 0), self.batch, self.m, self.n)
            self.partial = k.tensor("partial sums", "workspace", self.acc, parts)
        self.a_l1 = k.buffer("A", "l1", dtype, (block_m, self.block_ka), self.l1_depth)
        self.b_l1 = k.buffer("B", "l1", dtype, (self.block_kb, block_n), self.l1_depth)
        self.a_l0 = k.buffer("A", "l0a", dtype, (block_m, self.l0_k), self.l0_depth)
        self.b_l0 = k.buffer("B", "l0b", dtype, (self.l0_k, block_n), self.l0b_depth)
        self.c_l0 = k.buffer("C", "l0c", self.acc, (block_m, block_n), self.l0c_depth)
        if dtype in MX:
            longer = d.maximum(self.block_ka, self.block_kb)
            self.mx = mx.MxScales(k, self.work, longer, self.l1_depth)
        if self.precision.widens:
            self.widening = Widening(k, self.work, self.block_kb)
        self.writer = choose_writer(k, self.work)(k, self.work)
        if k.flag("bias"):
            landing = "l1" if self.bias_table else "ub"
            self.bias_in = k.buffer("bias", landing, self.acc, (block_n,))
            if self.bias_table:
                self.bias_l0 = k.buffer("bias", "bias", self.acc, (block_n,))

    def multiply(self, outer: str, when: d.Expr) -> None:
        """The main phase. The operand with the longer loads has the outer loop."""
        k, axes = self.k, (self.shares, self.rows, self.cols)
        for is_split in (False, True) if self.may_split else (False,):
            applies = when
            if self.may_split:
                applies = when & (self.split_k > 1 if is_split else self.split_k.eq(1))
            with k.phase(*axes, copies=self.batch, cores=self.cores, when=applies) as product:
                result = self.partial[self.shares.index] if is_split else self.c[:]
                self.multiply_tile(
                    outer, self.make_task(product), result[product, self.rows, self.cols]
                )

    def make_task(self, product: d.Expr) -> Task:
        return Task(product, product, self.rows.range, self.cols.range)

    def multiply_tile(self, outer: str, task: Task, target: d.View) -> None:
        k, writer = self.k, self.writer
        bias = self.load_bias(task)
        in_table, in_ub = (bias, None) if self.bias_table else (None, bias)
        sums = self.c_l0.tile()[: task.rows.size, : task.cols.size]
        if isinstance(writer, GroupSums):
            writer.start(task)
        with self.load(outer, task) as loaded:
            if isinstance(writer, GroupSums):
                with k.cut(loaded.ks, writer.span) as group:
                    self.add_products(sums, loaded, group, group, None)
                    writer.add(task, group, sums)
            else:
                self.add_products(sums, loaded, loaded.ks, self.shares.range, in_table)
        if isinstance(writer, GroupSums):
            writer.finish(task, target)
        else:
            writer.write(task, sums, target, in_ub, self.shares.index.eq(0))

    @contextmanager
    def load(self, outer: str, task: Task) -> Iterator[Loaded]:
        """The loops over K that bring A and B into L1."""
        k, a, b = self.k, self.a_l1.tile(), self.b_l1.tile()
        loads = [(self.block_ka, self.load_a, a), (self.block_kb, self.load_b, b)]
        if outer == "B":
            loads.reverse()
        (long, load_long, first), (short, load_short, second) = loads
        scale_loop = self.mx.cut(task, self.shares.range) if self.mx else nullcontext()
        with scale_loop as scales, k.cut(scales.ks if scales else self.shares, long) as k_long:
            load_long(first, task, k_long)
            with k.cut(k_long, short) as k_short:
                load_short(second, task, k_short)
                in_a, in_b = (k_long, k_short) if outer == "A" else (k_short, k_long)
                yield Loaded(k_short, a, in_a, b, in_b, scales)

    def add_products(
        self, sums: d.View, loaded: Loaded, ks: d.Range, summed: d.Range, bias: d.View | None
    ) -> None:
        """Over `ks`, which is a part of the range of K that `sums` adds up."""
        k, (rows, cols) = self.k, sums.shape
        with k.cut(ks, self.l0_k) as k0:
            left = self.a_l0.tile()[:rows, : k0.size]
            right = self.b_l0.tile()[: k0.size, :cols]
            a, b = loaded.a[:rows, k0.within(loaded.in_a)], loaded.b[k0.within(loaded.in_b), :cols]
            of_a, of_b = loaded.scales.select(k0) if loaded.scales else (None, None)
            k.move(a, left, pad=(16, self.k_unit), scale=of_a, spans=(1, MX_SPAN))
            k.move(b, right, pad=(self.k_unit, 16), scale=of_b, spans=(MX_SPAN, 1))
            starts, is_first_share = k0.within(summed).start.eq(0), self.shares.index.eq(0)
            k.multiply(sums, left, right, first=starts, bias=bias, biased=is_first_share)

    def load_a(self, tile: d.Tile, task: Task, ks: d.Range) -> None:
        target = tile[: task.rows.size, : ks.size]
        if self.trans_a:
            self.k.move(self.a[task.product, ks, task.rows], target.T)
        else:
            self.k.move(self.a[task.product, task.rows, ks], target)

    def load_b(self, tile: d.Tile, task: Task, ks: d.Range) -> None:
        place = tile[: ks.size, : task.cols.size]
        source, target = self.b[task.matrix, ks, task.cols], place
        if self.trans_b:
            source, target = self.b[task.matrix, task.cols, ks], place.T
        if self.widening:
            self.widening.load(task, ks, source, place)
        elif self.k.flag("b_nz"):  # its fractals follow each other
            self.k.move(source, target, pad=(16, 16), joined=True)
        else:
            self.k.move(source, target)

    def load_bias(self, task: Task) -> d.View | None:
        """Into the bias table or, on a chip with none, into UB."""
        k = self.k
        if not k.flag("bias"):
            return None
        loaded = self.bias_in.tile()[: self.cols.size]
        k.move(self.select_bias(task)[self.cols], loaded)
        if not self.bias_table:
            return loaded
        table = self.bias_l0.tile()[: self.cols.size]
        k.move(loaded, table)
        return table

    def select_bias(self, task: Task) -> d.View:
        return self.bias[0]

    def declare_tiling_data(self) -> None:
        k = self.k
        k.kernel.struct_name = "MatmulTilingData"
        k.kernel.tiling_key = d.where(self.split_k > 1, 1, 0)
        k.kernel.structure = (
            "Each task computes one blockM x blockN tile of C over kPerSplit of K, loading A and "
            "B into L1 and stepping through L0 by l0K."
        )
        if self.may_split:
            k.kernel.structure += (
                " With splitK > 1, tasks write partial sums to the workspace, and the vector "
                "units add them after a barrier."
            )
        k.fields(
            "uint32_t",
            usedCoreNum=(k.kernel.block_dim, "block dim"),
            batch=(self.batch, "independent products"),
            M=(self.m, "rows of C"),
            N=(self.n, "columns of C"),
            K=(self.depth, "length of each sum"),
            blockM=(self.block_m, "rows per tile"),
            blockN=(self.block_n, "columns per tile"),
            blockKa=(self.block_ka, "K per load of A into L1"),
            blockKb=(self.block_kb, "K per load of B into L1"),
            l0K=(self.l0_k, "K per cube instruction"),
            mTiles=(self.rows.count, "tiles down C"),
            nTiles=(self.cols.count, "tiles across C"),
            mTail=(d.tail(self.m, self.block_m), "rows of the last tile"),
            nTail=(d.tail(self.n, self.block_n), "columns of the last tile"),
            splitK=(self.split_k, "tasks that share a tile's K"),
            kPerSplit=(d.minimum(self.share, self.depth), "K per task"),
            kTail=(d.tail(self.depth, self.share), "K of a tile's last task"),
            swizzle=(self.swizzle, "rows of tiles in a band"),
            l1Depth=(self.l1_depth, "slots in L1"),
            l0Depth=(self.l0_depth, "slots in L0A and L0B"),
            l0cDepth=(self.l0c_depth, "slots in L0C"),
        )
        k.fields("uint64_t", sumsPerCore=(self.run_length, "elements of C for each vector core"))
        self.declare_scaling()

    def declare_scaling(self) -> None:
        """Adds the fields and the sentences of the parts that a quantised product has."""
        for part in filter(None, (self.mx, self.widening, self.writer)):
            part.declare_fields()
            self.k.kernel.structure = f"{self.k.kernel.structure} {part.tell_structure()}".strip()


def sides(extent: d.Expr, unit: int) -> list[d.Expr]:
    """For each number of tiles, the smallest side that gives it; and the sides that copy well."""
    even = d.ceil_div(extent, d.ceil_div(extent, d.each(SIDES)))
    rounded = d.minimum(d.each(side for side in SIDES if side % 64 == 0 or side == 32), extent)
    return [d.align_up(even, unit), d.align_up(rounded, unit)]
