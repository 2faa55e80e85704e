"""The kernel: its parameters, buffers, steps and TilingData."""

from tiler import describe as d

SIDES = (*range(16, 513, 16), *range(576, 1025, 64), 1280, 1536, 2048)
K_LOADS = (64, 128, 192, 256, 384, 512, 768, 1024, 2048)
SLICE = 4096
"""Elements of C that pass through UB at a time."""


def describe(k: d.Builder) -> None:
    Matmul(k).describe()


class Matmul:
    def __init__(self, k: d.Builder) -> None:
        self.k = k
        self.m, self.n, self.depth, self.batch = map(k.size, ("m", "n", "k", "batch"))
        self.acc = d.INT32 if k.dtype is d.INT8 else d.FP32
        self.out = d.INT32 if k.dtype is d.INT8 else k.dtype
        self.bias_table = "bias" in k.chip.memories
        # A side that runs along a row in memory comes in whole 32 B blocks; the other, in 16s.
        block = d.BLOCK_BYTES // k.dtype.size
        self.m_unit = max(16, block) if k.flag("trans_a") else 16
        self.n_unit = 16 if k.flag("trans_b") else max(16, block)
        self.k_unit = block if k.flag("trans_b") and not k.flag("trans_a") else max(16, block)

    def describe(self) -> None:
        self.split_work()
        self.cut_k()
        self.declare_tensors()
        self.declare_buffers()
        self.multiply(outer="A", when=self.block_ka >= self.block_kb)
        self.multiply(outer="B", when=self.block_ka < self.block_kb)
        self.add_partial_sums()
        self.declare_tiling_data()

    def split_work(self) -> None:
        k, chip = self.k, self.k.chip
        self.block_m = k.param(
            "BLOCK_M",
            "rows of C per tile",
            "tile",
            sides(self.m, self.m_unit),
            step=self.m_unit,
            upto=self.m,
        )
        self.block_n = k.param(
            "BLOCK_N",
            "columns of C per tile",
            "tile",
            sides(self.n, self.n_unit),
            step=self.n_unit,
            upto=self.n,
        )
        self.rows, self.cols = k.tiles(self.m, self.block_m), k.tiles(self.n, self.block_n)
        tiles = d.let("tiles", self.batch * self.rows.count * self.cols.count)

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
        request = d.let("round_share", d.align_up(even, 512 // k.dtype.size))
        all_busy = request * (self.split_k - 1) < self.depth
        self.share = d.let("k_share", d.where(all_busy, request, d.align_up(even, self.k_unit)))
        self.shares = k.tiles(self.depth, self.share)
        k.require(
            self.shares.count.eq(self.split_k),
            "split_k {split_k} leaves a core none of k = {k}",
            "lower split_k",
        )

        tasks = d.let("tasks", tiles * self.split_k)
        waves = d.let("waves", d.ceil_div(tasks, k.cube_cores))
        balanced = d.where((waves > 1) & (waves <= 4), d.ceil_div(tasks, waves), k.cube_cores)
        cores = k.param(
            "cores", "the most cores to use", "split", [k.cube_cores, balanced], upto=k.cube_cores
        )
        self.cores = d.let("usable_cores", d.minimum(cores, k.cube_cores))
        k.kernel.block_dim = d.minimum(self.cores, tasks)

        # The order of tiles matters only to L2: try the band that shares most within one wave,
        # and the tallest whose rows of A stay cached.
        l2 = int(chip.bandwidth.l2_bytes * chip.bandwidth.l2_usable)
        panel = d.let("row_bytes", self.depth * k.dtype.size)
        tallest = [l2 * tenths // 10 // (self.block_m * panel) for tenths in (4, 6, 8)]
        spills = d.let("spills", (self.n + d.minimum(self.m, 3 * self.block_m)) * panel > l2 // 2)
        bands = [d.where(spills, band, 3) for band in (d.each((1, 2, 4, 6, 8)), *tallest)]
        self.swizzle = k.param(
            "swizzle",
            "rows of tiles in a band, which is walked column by column",
            "split",
            [d.minimum(band, self.rows.count) for band in bands],
            upto=self.rows.count,
        )

    def cut_k(self) -> None:
        k, unit, size = self.k, self.k_unit, self.k.dtype.size
        pinned_l0_k = k.later("L0_K")
        whole = d.align_up(d.minimum(self.share, self.depth), pinned_l0_k)
        fills_l1 = k.chip.memory("l1").capacity // (2 * size * (self.block_m + self.block_n))
        longest = d.align_down(k.chip.limits.copy_rows, pinned_l0_k)
        loads = [d.each(K_LOADS), d.align_down(fills_l1, 128), d.minimum(fills_l1, 32)]
        pinned_load = d.minimum(k.later("BLOCK_KA"), k.later("BLOCK_KB"))
        block_k = k.param(
            "BLOCK_K",
            "K per load into L1",
            "inner",
            [
                *(d.minimum(d.align_up(load, pinned_l0_k), whole, longest) for load in loads),
                pinned_load,
                d.maximum(k.later("BLOCK_KA"), k.later("BLOCK_KB")),
            ],
            step=unit,
            upto=d.minimum(whole, longest),
        )
        # Rows that start off a request's boundary waste some at each end, so longer ones pay.
        ragged = (self.depth * size % 512 > 0) & (block_k < whole)
        longer = [d.minimum(block_k * d.each((2, 4)), d.align_up(whole, block_k))]
        for_a = [] if k.flag("trans_a") else [d.where(ragged, longer[0], block_k)]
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
        self.l0_depth = k.param(
            "l0_depth", "slots in L0A and L0B", "depth", [1, 2], most=2, keep=1, upto=2
        )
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

    def declare_tensors(self) -> None:
        k, batch, m, n, depth = self.k, self.batch, self.m, self.n, self.depth
        band = d.let("band", d.minimum(self.swizzle, self.rows.count))
        # One wave covers `across` columns of a band, or `down` whole rows, and shares its loads.
        across = d.let("across", d.minimum(self.cols.count, d.maximum(1, self.cores // band)))
        down = d.let("down", d.maximum(band, self.cores // self.cols.count))
        band_rows = d.let("band_rows", d.minimum(m, band * self.block_m))
        wave_cols = d.let("wave_cols", d.minimum(n, across * self.block_n))
        panel = depth * k.dtype.size
        a_reuse = d.Reuse(
            (band_rows + wave_cols) * panel + band_rows * wave_cols * self.out.size,
            d.ceil_div(self.cols.count, across),
        )
        b_reuse = d.Reuse(
            (band_rows + n) * panel + band_rows * n * self.out.size,
            d.ceil_div(self.rows.count, down),
        )
        a_sides = (depth, m) if k.flag("trans_a") else (m, depth)
        b_sides = (n, depth) if k.flag("trans_b") else (depth, n)
        self.a = k.tensor("A", "input", k.dtype, (batch, *a_sides), [a_reuse])
        self.b = k.tensor("B", "input", k.dtype, (batch, *b_sides), [b_reuse])
        self.c = k.tensor("C", "output", self.out, (batch, m, n))
        if k.flag("bias"):
            self.bias = k.tensor("bias", "input", self.acc, (n,))
        k.kernel.flops = 2.0 * batch * m * n * depth

    def declare_buffers(self) -> None:
        k, dtype, block_m, block_n = self.k, self.k.dtype, self.block_m, self.block_n
        parts = (d.where(self.split_k > 1, self.split_k, 0), self.batch, self.m, self.n)
        self.partial = k.tensor("partial sums", "workspace", self.acc, parts)
        self.a_l1 = k.buffer("A", "l1", dtype, (block_m, self.block_ka), self.l1_depth)
        self.b_l1 = k.buffer("B", "l1", dtype, (self.block_kb, block_n), self.l1_depth)
        self.a_l0 = k.buffer("A", "l0a", dtype, (block_m, self.l0_k), self.l0_depth)
        self.b_l0 = k.buffer("B", "l0b", dtype, (self.l0_k, block_n), self.l0_depth)
        self.c_l0 = k.buffer("C", "l0c", self.acc, (block_m, block_n), self.l0c_depth)
        if not k.chip.has_path("l0c", "gm"):
            self.c_ub = k.buffer("C", "ub", self.acc, (16, block_n), 2)
        if k.flag("bias"):
            landing = "l1" if self.bias_table else "ub"
            self.bias_in = k.buffer("bias", landing, self.acc, (block_n,))
            if self.bias_table:
                self.bias_l0 = k.buffer("bias", "bias", self.acc, (block_n,))

    def multiply(self, outer: str, when: d.Expr) -> None:
        """The main phase. The operand with the longer loads has the outer loop."""
        k, axes = self.k, (self.shares, self.rows, self.cols)
        for is_split in (False, True):
            applies = when & (self.split_k > 1 if is_split else self.split_k.eq(1))
            with k.phase(*axes, copies=self.batch, cores=self.cores, when=applies) as product:
                result = self.partial[self.shares.index] if is_split else self.c[:]
                self.multiply_tile(outer, product, result[product, self.rows, self.cols])

    def multiply_tile(self, outer: str, product: d.Expr, target: d.View) -> None:
        k, rows, cols = self.k, self.rows.size, self.cols.size
        a, b, c = self.a_l1.tile(), self.b_l1.tile(), self.c_l0.tile()[:rows, :cols]
        bias, is_first_share = self.load_bias(), self.shares.index.eq(0)
        loads = [(self.block_ka, self.load_a, a), (self.block_kb, self.load_b, b)]
        if outer == "B":
            loads.reverse()
        (long, load_long, first), (short, load_short, second) = loads
        with k.cut(self.shares, long) as k_long:
            load_long(first, product, k_long)
            with k.cut(k_long, short) as k_short:
                load_short(second, product, k_short)
                in_a, in_b = (k_long, k_short) if outer == "A" else (k_short, k_long)
                with k.cut(k_short, self.l0_k) as k0:
                    left = self.a_l0.tile()[:rows, : k0.size]
                    right = self.b_l0.tile()[: k0.size, :cols]
                    k.move(a[:rows, k0.within(in_a)], left, pad=(16, self.k_unit))
                    k.move(b[k0.within(in_b), :cols], right, pad=(self.k_unit, 16))
                    starts = k0.within(self.shares.range).start.eq(0)
                    table = bias if self.bias_table else None
                    k.multiply(c, left, right, first=starts, bias=table, biased=is_first_share)
        if k.chip.has_path("l0c", "gm"):
            k.move(c, target)
            return
        with k.cut(rows, 16) as some:
            piece = self.c_ub.tile()[: some.size, :cols]
            k.move(c[some], piece, pad=(16, 1))
            if bias and not self.bias_table:
                k.vector(d.Op("add", piece, piece, bias), when=is_first_share)
            k.move(piece, target[some])

    def load_a(self, tile: d.Tile, product: d.Expr, ks: d.Range) -> None:
        target = tile[: self.rows.size, : ks.size]
        if self.k.flag("trans_a"):
            self.k.move(self.a[product, ks, self.rows], target.T)
        else:
            self.k.move(self.a[product, self.rows, ks], target)

    def load_b(self, tile: d.Tile, product: d.Expr, ks: d.Range) -> None:
        source, target = self.b[product, ks, self.cols], tile[: ks.size, : self.cols.size]
        if self.k.flag("trans_b"):
            source, target = self.b[product, self.cols, ks], target.T
        if self.k.flag("b_nz"):  # its fractals follow each other
            self.k.move(source, target, pad=(16, 16), joined=True)
        else:
            self.k.move(source, target)

    def load_bias(self) -> d.View | None:
        """Into the bias table or, on a chip with none, into UB."""
        k = self.k
        if not k.flag("bias"):
            return None
        loaded = self.bias_in.tile()[: self.cols.size]
        k.move(self.bias[self.cols], loaded)
        if not self.bias_table:
            return loaded
        table = self.bias_l0.tile()[: self.cols.size]
        k.move(loaded, table)
        return table

    def add_partial_sums(self) -> None:
        k, split = self.k, self.split_k > 1
        parts = k.buffer("partial sum", "ub", self.acc, (SLICE,), 2, when=split)
        sums = k.buffer("sum", "ub", self.acc, (SLICE,), 2, when=split)
        cores = k.kernel.block_dim * k.chip.vectors_per_core
        elements = self.batch * self.m * self.n
        self.run_length = d.where(split, d.align_up(d.ceil_div(elements, cores), 256), 0)
        run = k.tiles(elements, d.maximum(self.run_length, 1))
        with k.phase(run, cores=cores, when=split), k.cut(run, SLICE) as some:
            total = sums.tile()[: some.size]
            k.vector(d.Op("copy", total, 0, priced=False))
            with k.cut(self.split_k, 1) as share:
                part = parts.tile()[: some.size]
                k.move(self.partial.folded(1, 3)[share.start, some], part)
                k.vector(d.Op("add", total, total, part))
            k.vector(d.Op("cast", total, total))
            k.move(total, self.c.folded(3)[some])

    def declare_tiling_data(self) -> None:
        k = self.k
        k.kernel.struct_name = "MatmulTilingData"
        k.kernel.tiling_key = d.where(self.split_k > 1, 1, 0)
        k.kernel.structure = (
            "Each task computes one blockM x blockN tile of C over kPerSplit of K, loading A and "
            "B into L1 and stepping through L0 by l0K. With splitK > 1, tasks write partial sums "
            "to the workspace, and the vector units add them after a barrier."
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


def sides(extent: d.Expr, unit: int) -> list[d.Expr]:
    """For each number of tiles, the smallest side that gives it; and the sides that copy well."""
    even = d.ceil_div(extent, d.ceil_div(extent, d.each(SIDES)))
    rounded = d.minimum(d.each(side for side in SIDES if side % 64 == 0 or side == 32), extent)
    return [d.align_up(even, unit), d.align_up(rounded, unit)]
