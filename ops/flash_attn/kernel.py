"""The kernel: its parameters, buffers, steps and TilingData."""

from collections.abc import Callable
from functools import partial

from tiler import describe as d

BR = (*range(16, 257, 16), 320, 384, 448, 512)
BC = (16, 32, 64, 96, 128, 192, 256, 320, 384, 448, 512, 640, 768, 896, 1024, 1280, 1536, 2048)
CUBE_TILE = 128
"""Rows and columns of one Mmad."""
STAT_LANES = 8
"""A row's max or sum is repeated over a 32 B block, so that it can be broadcast."""

Op = d.Instruction
Sink = Callable[[d.Tile, d.Expr, d.Expr], None]
"""Takes a tile of results out of L0C, given its rows and columns."""


def describe(k: d.Builder) -> None:
    Attention(k).describe()


class Attention:
    def __init__(self, k: d.Builder) -> None:
        self.k = k
        sizes = ("seq", "kv_seq", "batch", "heads", "kv_heads", "head_dim")
        self.seq, self.kv_seq, self.batch, self.heads, self.kv_heads, self.dim = map(k.size, sizes)
        self.wide = d.let("padded_dim", d.align_up(self.dim, 16))
        self.on_chip = k.chip.has_path("l0c", "ub") and k.chip.has_path("ub", "l1")
        self.masked = k.flag("mask") or k.flag("causal")
        self.cube_depth = 256 // k.dtype.size
        """K of one Mmad, so that two tiles of each operand fill L0A and L0B."""

    def describe(self) -> None:
        k = self.k
        self.require_whole_groups()
        self.split_work()
        self.cut_blocks()
        self.declare_tensors()
        self.declare_cube_buffers()
        self.declare_exchange()
        self.declare_vector_buffers()
        groups, whole = self.groups, self.kv_split.eq(1)
        with k.phase(self.blocks, copies=groups, cores=self.cores, when=whole):
            self.attend(self.blocks.size, self.keys_seen())
            self.store_rows()
        blocks = k.tiles(self.queries, self.br)
        with k.phase(blocks, self.shares, copies=groups, cores=self.cores, when=~whole):
            self.attend(blocks.size, self.shares.size)
            self.store_part()
        self.merge_parts()
        self.declare_tiling_data()

    def require_whole_groups(self) -> None:
        self.k.require(
            (self.heads % self.kv_heads).eq(0),
            "--heads {heads} is not a multiple of --kv-heads {kv_heads}",
            "each key head must serve a whole number of query heads",
        )

    def split_work(self) -> None:
        k, most = self.k, self.k.cube_cores
        group = d.maximum(self.heads // self.kv_heads, 1)
        decode = self.seq <= 16
        some = [d.where(decode & (group % n).eq(0), group // n, group) for n in (1, 2, 4)]
        self.pack = k.param(
            "pack",
            "query heads of one key head that share tiles",
            "split",
            [d.where(decode, group, 1), *(d.where(self.seq < BR[-1], each, 1) for each in some)],
            upto=group,
        )
        k.require(
            (group % self.pack).eq(0),
            "pack {pack} does not divide the query heads of one key head",
            "pack 1, or all of them",
        )
        self.queries = queries = d.let("queries", self.seq * self.pack)
        self.groups = d.let("groups", self.batch * (self.heads // self.pack))
        self.br = k.param(
            "Br", "query rows per task", "tile", sides(queries, BR), step=16, upto=queries
        )
        self.bc = k.param(
            "Bc", "keys per block", "tile", sides(self.kv_seq, BC), step=16, upto=self.kv_seq
        )
        self.blocks = k.tiles(queries, self.br, growing=k.flag("causal"))
        tiles = d.let("tiles", d.maximum(self.groups, 1) * self.blocks.count)

        # Splitting the keys pays most where the tiles alone leave cores idle.
        worth = d.let("few_tiles", (tiles < 3 * most) & (self.kv_seq >= 2 * self.seq))
        ways = [d.maximum(cores // tiles, 1) for cores in (most // 2, most, 2 * most, 3 * most)]
        splits = [
            d.where(worth & (self.kv_seq >= 128 * way), self.share_count(way), 1) for way in ways
        ]
        self.kv_split = k.param(
            "kv_split",
            "cores that share a tile's keys",
            "split",
            [1, *splits],
            upto=d.where(tiles < 16 * most, 3 * most, 1),
        )
        self.share = d.let("kv_share", d.align_up(d.ceil_div(self.kv_seq, self.kv_split), 16))
        self.shares = k.tiles(self.kv_seq, self.share)
        k.require(
            self.shares.count.eq(self.kv_split),
            "kv_split {kv_split} leaves a core none of the {kv_seq} keys",
            "lower kv_split",
        )

        tasks = d.let("tasks", tiles * self.kv_split)
        waves = d.let("waves", d.ceil_div(tasks, most))
        even = (waves > 1) & (waves <= 4) & ((self.seq <= 16) | (not k.flag("causal")))
        choices = [most, d.where(even, d.ceil_div(tasks, waves), most)]
        cores = k.param("cores", "the most cores to use", "split", choices, upto=most)
        self.cores = d.let("usable_cores", d.minimum(cores, most))
        k.kernel.block_dim = d.minimum(self.cores, tasks)

    def share_count(self, ways: d.Expr) -> d.Expr:
        """Rounding a share up can leave the last cores nothing. This many get some."""
        return d.ceil_div(self.kv_seq, d.align_up(d.ceil_div(self.kv_seq, ways), 16))

    def cut_blocks(self) -> None:
        k = self.k
        self.my_rows = d.ceil_div(self.br, k.chip.vectors_per_core)
        in_flight = d.minimum(d.each((1, 2, 3, 4, 5)), d.ceil_div(self.kv_seq, self.bc) + 1)
        self.slots = k.param(
            "slots", "blocks in flight", "depth", [1, in_flight], most=8, keep=4, upto=8
        )
        self.l0_depth = k.param(
            "l0_depth", "slots in L0A, L0B and L0C", "depth", [1, 2], most=2, keep=1, upto=2
        )
        slices = d.align_up(d.ceil_div(self.my_rows, d.each((1, 2, 3, 4, 6, 8, 16))), 8)
        self.vec_rows = k.param(
            "vec_rows",
            "rows of S per vector slice",
            "inner",
            [8, slices],
            step=8,
            keep=4,
            upto=self.my_rows,
        )
        self.v_depth = k.param(
            "v_depth", "slots for V in L1", "depth", [1, 2], most=2, keep=1, upto=2
        )
        self.io_depth = k.param(
            "io_depth", "slots for Q and O", "depth", [1, 2], most=2, keep=1, upto=2
        )

    def declare_tensors(self) -> None:
        k, seq, kv_seq, dim = self.k, self.seq, self.kv_seq, self.dim
        self.q = k.tensor("Q", "input", k.dtype, (self.batch, self.heads, seq, dim))
        # Cores that work on one key head at the same time share its loads. Later waves find it in
        # L2 only if it fits there, beside the other heads in progress.
        readers = d.maximum(self.heads // self.kv_heads // self.pack, 1) * self.blocks.count
        readers = d.let("readers", readers)
        head_bytes = 2 * kv_seq * dim * k.dtype.size
        reuse = d.Reuse(
            d.ceil_div(self.cores, readers) * head_bytes, d.ceil_div(readers, self.cores)
        )
        pairs = 1.0 * seq * kv_seq
        if k.flag("causal"):
            triangle = d.minimum(seq, kv_seq)
            pairs = pairs - 0.5 * triangle * (triangle - 1)
        kv_shape = (self.batch, self.kv_heads, kv_seq, dim)
        self.key = k.tensor("K", "input", k.dtype, kv_shape, [reuse])
        self.value = k.tensor("V", "input", k.dtype, kv_shape, [reuse])
        if k.flag("mask"):
            every_head = d.Reuse(seq * kv_seq + head_bytes, self.batch * self.heads)
            self.mask = k.tensor("mask", "input", d.UINT8, (seq, kv_seq), [every_head])
        k.kernel.flops = 4 * pairs * self.batch * self.heads * dim
        self.declare_outputs()

    def declare_outputs(self) -> None:
        k, seq, dim = self.k, self.seq, self.dim
        self.o = k.tensor("O", "output", k.dtype, (self.batch, self.heads, seq, dim))
        self.all_rows = self.batch * self.heads * seq
        parts = (d.where(self.kv_split > 1, self.kv_split, 0), self.all_rows)
        self.partial = k.tensor("partial O", "workspace", d.FP32, (*parts, dim))
        self.weights = k.tensor("log sums", "workspace", d.FP32, (*parts, STAT_LANES))

    def cube_tile(self) -> tuple[d.Expr, d.Expr]:
        """The most rows and the greatest depth of one Mmad."""
        depth = d.minimum(d.maximum(self.wide, self.bc), self.cube_depth)
        return d.minimum(self.br, CUBE_TILE), depth

    def declare_cube_buffers(self) -> None:
        k, dtype, depth = self.k, self.k.dtype, self.cube_depth
        (rows, inner), keys = self.cube_tile(), d.minimum(self.bc, CUBE_TILE)
        self.out_cols = d.minimum(self.wide, depth)
        self.q_l1 = k.buffer("Q", "l1", dtype, (self.br, self.wide), self.io_depth)
        self.k_l1 = k.buffer("K", "l1", dtype, (keys, self.wide), 2)
        self.v_l1 = k.buffer("V", "l1", dtype, (self.bc, self.out_cols), self.v_depth)
        cols = d.maximum(keys, self.out_cols)
        self.left = k.buffer("Q or P", "l0a", dtype, (rows, inner), self.l0_depth)
        self.right = k.buffer("K or V", "l0b", dtype, (inner, cols), self.l0_depth)
        self.result = k.buffer("S or PV", "l0c", d.FP32, (rows, cols), self.l0_depth)

    def declare_exchange(self) -> None:
        """Where S, P and P V wait between the cube and the vector units."""
        k, br, bc, slots = self.k, self.br, self.bc, self.slots
        if self.on_chip:
            two = d.minimum(slots, 2)
            self.scores = k.buffer("S", "ub", d.FP32, (self.my_rows, bc), two)
            self.probabilities = k.buffer("P", "l1", k.dtype, (br, bc), slots)
            self.products = k.buffer("PV", "ub", d.FP32, (self.my_rows, self.wide), two)
        else:
            self.scores = k.ring("S", d.FP32, (br, bc), slots)
            self.probabilities = k.ring("P", k.dtype, (br, bc), slots)
            self.products = k.ring("PV", d.FP32, (br, self.wide), slots)
            piece = (d.minimum(br, CUBE_TILE), d.minimum(bc, self.cube_depth))
            self.p_l1 = k.buffer("P", "l1", k.dtype, piece, 2)

    def declare_vector_buffers(self) -> None:
        k, rows, wide = self.k, self.my_rows, self.wide
        piece = (self.vec_rows, self.bc)
        elements = 4096 if self.on_chip else 2048  # off chip, a slice of P V needs buffers too
        most = d.maximum(8, d.align_down(elements // wide, 8))
        self.update_rows = d.let("updateRows", d.minimum(rows, most, 64))
        if self.on_chip:
            self.slice = k.buffer("P slice", "ub", k.dtype, piece, 2)
        else:
            self.slice = k.buffer("S slice", "ub", d.FP32, piece, 2)  # P is cast over S
            self.product_slice = k.buffer("PV slice", "ub", d.FP32, (self.update_rows, wide), 2)
        if self.masked:
            padded = (self.vec_rows, d.align_up(self.bc, d.BLOCK_BYTES))
            self.mask_slice = k.buffer("mask", "ub", d.UINT8, padded, 2 if k.flag("mask") else 1)
        self.running = k.buffer("O sum", "ub", d.FP32, (rows, wide))
        self.output = k.buffer("O slice", "ub", k.dtype, (self.update_rows, wide), self.io_depth)
        # The running max and sum, and a rescaling factor for each block in flight.
        lanes = 1 if k.chip.vector.registers else STAT_LANES
        self.stats = k.buffer("row stats", "ub", d.FP32, (rows, lanes), 2 + self.slots)
        if not k.chip.vector.registers:
            k.buffer("scratch", "ub", d.FP32, (self.vec_rows, d.REPEAT_BYTES // 4))

    def keys_seen(self) -> d.Expr:
        """The last query sees the last key; with fewer keys than queries, the first the first."""
        if self.blocks.start is None:
            return self.kv_seq
        last_row = self.blocks.start + self.blocks.size
        return d.minimum(self.kv_seq, last_row + d.maximum(self.kv_seq - self.seq, 0))

    def attend(self, rows: d.Expr, keys: d.Expr) -> None:
        k = self.k
        self.rows, self.mine = rows, d.ceil_div(rows, k.chip.vectors_per_core)
        q = self.q_l1.tile()
        k.copy(self.q, q, rows, self.dim, (self.dim,))
        with k.loop(keys, self.bc) as block:
            s, p, pv = self.scores.tile(), self.probabilities.tile(), self.products.tile()
            self.multiply_keys(q, self.key, s, block)
            self.softmax(s, p, self.mine, block)
            k.lag(self.slots - 1)
            self.multiply_values(p, self.value, block, partial(self.hand_over, pv))
            self.update(pv, self.mine)
        if k.flag("causal"):
            # Only the square on the diagonal is masked, with a triangle that is made in UB.
            with k.loop(self.mine, self.vec_rows) as some:
                k.compute([], Op("select", d.minimum(rows, keys), some))

    def store_rows(self) -> None:
        k = self.k
        with k.loop(self.mine, self.update_rows) as some:
            out = self.output.tile()
            k.compute([out], Op("div", self.wide, some), Op("cast", some * self.wide))
            k.copy(out, self.o, some, self.dim)
        self.drain()

    def drain(self) -> None:
        """The vendor's kernels empty their pipeline after a task, and set up the next."""
        per_row = self.k.chip.overheads.row_setup_cycles
        if per_row and not self.k.flag("overlap_tasks"):
            self.k.stall(self.rows * per_row)

    def store_part(self) -> None:
        """The output over one share of the keys, and the log of its sum, to weigh it by."""
        k = self.k
        with k.loop(self.mine, self.update_rows) as some:
            out, stats = self.running.tile(), self.stats.tile()
            k.compute([out, stats], Op("div", self.wide, some), Op("ln", some * STAT_LANES))
            k.copy(out, self.partial, some, self.dim)
            k.copy(stats, self.weights, some, STAT_LANES)
        self.drain()

    def merge_parts(self) -> None:
        k, wide, split = self.k, self.wide, self.kv_split > 1
        cores = k.kernel.block_dim * k.chip.vectors_per_core
        self.merge_rows = d.minimum(self.update_rows, d.ceil_div(self.all_rows, cores))
        rows = k.tiles(self.all_rows, self.merge_rows)
        self.weights_in = k.buffer(
            "log sums", "ub", d.FP32, (self.update_rows, STAT_LANES), 2, split
        )
        with k.phase(rows, cores=cores, when=split):
            out, stats = self.output.tile(), rows.size * STAT_LANES
            with k.loop(self.kv_split, 1):
                part = (self.products if self.on_chip else self.product_slice).tile()
                weight = self.weights_in.tile()
                k.copy(self.weights, weight, rows.size, STAT_LANES)
                k.copy(self.partial, part, rows.size, self.dim)
                work = [Op(name, stats) for name in ("add", "exp", "exp", "add")]
                work += [Op(name, wide, rows.size) for name in ("scalar", "scalar", "add")]
                k.compute([weight, part], *work)
            k.compute([out], Op("div", wide, rows.size), Op("cast", rows.size * wide))
            k.copy(out, self.o, rows.size, self.dim)

    def multiply_keys(self, q: d.Tile, tensor: d.Tensor, s: d.Tile, block: d.Expr) -> None:
        k = self.k
        with k.loop(block, CUBE_TILE) as keys:
            key = self.k_l1.tile()
            k.copy(tensor, key, keys, self.dim, (self.dim,))
            with k.loop(self.rows, CUBE_TILE) as rows:
                result = self.result.tile()
                with k.loop(self.wide, self.cube_depth) as depth:
                    self.mmad(q, key, result, rows, keys, depth)
                self.hand_over(s, result, rows, keys)

    def multiply_values(self, p: d.Tile, tensor: d.Tensor, block: d.Expr, sink: Sink) -> None:
        k = self.k
        with k.loop(self.dim, self.out_cols) as cols:
            value = self.v_l1.tile()
            k.copy(tensor, value, block, cols, (self.dim, self.cube_depth))
            with k.loop(self.rows, CUBE_TILE) as rows:
                result = self.result.tile()
                with k.loop(block, self.cube_depth) as keys:
                    self.mmad(self.in_l1(p, rows, keys), value, result, rows, cols, keys)
                sink(result, rows, cols)

    def in_l1(self, block: d.Tile, rows: d.Expr, cols: d.Expr) -> d.Tile:
        """A piece of a block that the vector units have made."""
        if self.on_chip:
            return block
        piece = self.p_l1.tile()
        self.k.copy(block, piece, rows, cols)
        return piece

    def mmad(self, a: d.Tile, b: d.Tile, c: d.Tile, m: d.Expr, n: d.Expr, depth: d.Expr) -> None:
        k, left, right = self.k, self.left.tile(), self.right.tile()
        k.copy(a, left, d.align_up(m, 16), d.align_up(depth, 16))
        k.copy(b, right, d.align_up(depth, 16), d.align_up(n, 16))
        k.mmad([left, right, c], m, n, depth)

    def hand_over(self, target: d.Tile, result: d.Tile, rows: d.Expr, cols: d.Expr) -> None:
        """On chip, every vector core gets its rows at the same time."""
        at_once = self.k.chip.vectors_per_core if self.on_chip else 1
        self.k.copy(result, target, d.ceil_div(rows, at_once), cols)

    def softmax(self, s: d.Tile, p: d.Tile, mine: d.Expr, keys: d.Expr) -> None:
        k = self.k
        with k.loop(mine, self.vec_rows) as rows:
            piece = self.slice.tile()
            tiles = [s, piece] if self.on_chip else [piece]
            if not self.on_chip:
                k.copy(s, piece, rows, keys)
            work = [Op("scalar", rows * keys)]
            if k.flag("mask"):
                tiles.append(self.mask_slice.tile())
                k.copy(self.mask, tiles[-1], rows, keys, (self.kv_seq, self.bc))
                work.append(Op("select", keys, rows))
            stats = rows * (1 if k.chip.vector.registers else STAT_LANES)
            k.compute(
                tiles,
                *work,
                *(Op("fold", keys, rows), Op("reduce", 1, rows)),  # this block's max
                *(Op("add", stats), Op("add", stats), Op("exp", stats)),  # new max, and the factor
                *(Op("broadcast", stats), Op("add", keys, rows), Op("exp", rows * keys)),
                *(Op("fold", keys, rows), Op("reduce", 1, rows)),  # this block's sum
                *(Op("mul", stats), Op("add", stats)),  # the running sum
                Op("cast", rows * keys),
            )
            k.copy(piece, p, rows, keys)

    def update(self, pv: d.Tile, mine: d.Expr) -> None:
        k = self.k
        with k.loop(mine, self.update_rows) as rows:
            piece = pv if self.on_chip else self.product_slice.tile()
            if not self.on_chip:
                k.copy(pv, piece, rows, self.wide)
            k.compute([piece], Op("mul", self.wide, rows), Op("add", rows * self.wide))

    def declare_tiling_data(self) -> None:
        k = self.k
        route = "on chip" if self.on_chip else "through a ring of slots in the workspace"
        k.kernel.structure = (
            "Each task is br query rows of one head, or of `pack` heads, and walks the keys bc at "
            "a time. "
            f"S, P and PV pass between cube and vector {route}; P V trails Q K^T by slots - 1 "
            "blocks. With kvSplit > 1, tasks write partial outputs to the workspace, and the "
            "vector units merge them after a barrier."
        )
        k.kernel.tiling_key = d.where(self.kv_split > 1, 1, 0)
        self.declare_block_fields(
            self.queries, d.let("last_share", d.tail(self.kv_seq, self.share))
        )
        k.fields(
            "uint32_t",
            updateRows=(self.update_rows, "rows of O per vector slice"),
            pack=(self.pack, "query heads that share tiles"),
            kvSplit=(self.kv_split, "tasks that share a tile's keys"),
            kvPerSplit=(d.minimum(self.share, self.kv_seq), "keys for each but the last"),
            mergeRows=(d.where(self.kv_split > 1, self.merge_rows, 0), "rows per merge task"),
        )

    def declare_block_fields(self, queries: d.Expr, keys: d.Expr) -> None:
        self.k.fields(
            "uint32_t",
            usedCoreNum=(self.k.kernel.block_dim, "block dim"),
            batch=(self.batch, "sequences"),
            heads=(self.heads, "query heads"),
            kvHeads=(self.kv_heads, "key and value heads"),
            seq=(self.seq, "queries per head"),
            kvSeq=(self.kv_seq, "keys per head"),
            headDim=(self.dim, "elements per query"),
            br=(self.br, "query rows per task"),
            bc=(self.bc, "keys per block"),
            qBlocks=(self.blocks.count, "tiles down a head, or a pack of heads"),
            qTail=(d.tail(queries, self.br), "rows of the last of those"),
            kvBlocks=(d.ceil_div(keys, self.bc), "blocks of keys, in the last share if split"),
            kvTail=(d.tail(keys, self.bc), "keys in the last of those"),
            vecRows=(self.vec_rows, "rows of S per vector slice"),
            slots=(self.slots, "blocks in flight"),
            causal=(int(self.k.flag("causal")), "1 if later keys are skipped"),
        )


def sides(extent: d.Expr, sizes: tuple[int, ...]) -> list[d.Expr]:
    """The given sizes, and for each the smallest that makes as many blocks."""
    even = d.ceil_div(extent, d.ceil_div(extent, d.each(sizes)))
    return [d.align_up(d.minimum(d.each(sizes), extent), 16), d.align_up(even, 16)]
