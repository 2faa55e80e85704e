"""softmax(Q Kᵀ / √D) V, block by block, with a running max and sum for each row.

A task is Br query rows of one head. For each block of Bc keys the cube forms the scores S, the
vector units turn them into probabilities P, the cube multiplies P by V, and the vector units add
that to the running output. The chip's paths decide how S, P and P V get across.
"""

from tiler import describe as d

BR = (*range(16, 257, 16), 320, 384, 448, 512)
BC = (16, 32, 64, 96, 128, 192, 256, 320, 384, 448, 512, 640, 768, 896, 1024, 1280, 1536, 2048)
CUBE_TILE = 128
"""Rows and columns of one Mmad."""
STAT_LANES = 8
"""A row's max or sum is repeated over a 32 B block, so that it can be broadcast."""

Op = d.Instruction


def describe(k: d.Builder) -> None:
    Attention(k).describe()


class Attention:
    def __init__(self, k: d.Builder) -> None:
        self.k = k
        sizes = ("seq", "kv_seq", "batch", "heads", "kv_heads", "head_dim")
        self.seq, self.kv_seq, self.batch, self.heads, self.kv_heads, self.dim = map(k.size, sizes)
        self.wide = d.align_up(self.dim, 16)
        self.on_chip = k.chip.has_path("l0c", "ub") and k.chip.has_path("ub", "l1")
        self.masked = k.flag("mask") or k.flag("causal")
        self.cube_depth = 256 // k.dtype.size
        """K of one Mmad, so that two tiles of each operand fill L0A and L0B."""

    def describe(self) -> None:
        k = self.k
        k.require(
            (self.heads % self.kv_heads).eq(0),
            "--heads {heads} is not a multiple of --kv-heads {kv_heads}",
            "each key head must serve a whole number of query heads",
        )
        self.declare_params()
        self.declare_tensors()
        self.declare_cube_buffers()
        self.declare_exchange()
        self.declare_vector_buffers()
        with k.phase(self.blocks, copies=self.batch * self.heads, cores=self.cores):
            self.task()
        self.declare_tiling_data()

    def declare_params(self) -> None:
        k = self.k
        self.br = k.param(
            "Br", "query rows per task", "tile", sides(self.seq, BR), step=16, upto=self.seq
        )
        self.bc = k.param(
            "Bc", "keys per block", "tile", sides(self.kv_seq, BC), step=16, upto=self.kv_seq
        )
        self.blocks = k.tiles(self.seq, self.br, growing=k.flag("causal"))
        tasks = self.batch * self.heads * self.blocks.count
        waves = d.ceil_div(tasks, k.chip.cores)
        even = (waves > 1) & (waves <= 4) & (not k.flag("causal"))
        choices: list[d.Value] = [
            k.chip.cores,
            d.where(even, d.ceil_div(tasks, waves), k.chip.cores),
        ]
        self.cores = d.minimum(
            k.param("cores", "the most cores to use", "split", choices, upto=k.chip.cores),
            k.chip.cores,
        )
        k.kernel.block_dim = d.minimum(self.cores, tasks)

        self.my_rows = d.ceil_div(self.br, k.chip.vectors_per_core)
        in_flight = d.minimum(d.each((1, 2, 3, 4)), d.ceil_div(self.kv_seq, self.bc) + 1)
        self.slots = k.param(
            "slots", "blocks in flight", "depth", [1, in_flight], most=8, keep=3, upto=8
        )
        self.l0_depth = k.param(
            "l0_depth", "slots in L0A, L0B and L0C", "depth", [1, 2], most=2, keep=1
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
        self.v_depth = k.param("v_depth", "slots for V in L1", "depth", [1, 2], most=2, keep=1)
        self.io_depth = k.param("io_depth", "slots for Q and O", "depth", [1, 2], most=2, keep=1)

    def declare_tensors(self) -> None:
        k, seq, kv_seq, dim = self.k, self.seq, self.kv_seq, self.dim
        self.q = k.tensor("Q", "input", k.dtype, (self.batch, self.heads, seq, dim))
        self.o = k.tensor("O", "output", k.dtype, (self.batch, self.heads, seq, dim))
        # Cores that work on one key head at the same time share its loads. Later waves find it in
        # L2 only if it fits there, beside the other heads in progress.
        readers = self.heads // self.kv_heads * self.blocks.count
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

    def declare_cube_buffers(self) -> None:
        k, dtype, depth = self.k, self.k.dtype, self.cube_depth
        rows, keys = d.minimum(self.br, CUBE_TILE), d.minimum(self.bc, CUBE_TILE)
        self.out_cols = d.minimum(self.wide, depth)
        self.q_l1 = k.buffer("Q", "l1", dtype, (self.br, self.wide), self.io_depth)
        self.k_l1 = k.buffer("K", "l1", dtype, (keys, self.wide), 2)
        self.v_l1 = k.buffer("V", "l1", dtype, (self.bc, self.out_cols), self.v_depth)
        inner = d.minimum(d.maximum(self.wide, self.bc), depth)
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
        k.buffer("O sum", "ub", d.FP32, (rows, wide))
        self.output = k.buffer("O slice", "ub", k.dtype, (self.update_rows, wide), self.io_depth)
        # The running max and sum, and a rescaling factor for each block in flight.
        lanes = 1 if k.chip.vector.registers else STAT_LANES
        k.buffer("row stats", "ub", d.FP32, (rows, lanes), 2 + self.slots)
        if not k.chip.vector.registers:
            k.buffer("scratch", "ub", d.FP32, (self.vec_rows, d.REPEAT_BYTES // 4))

    def task(self) -> None:
        k, rows = self.k, self.blocks.size
        mine = d.ceil_div(rows, k.chip.vectors_per_core)
        keys = self.kv_seq
        if self.blocks.start is not None:
            # The last query sees the last key; with fewer keys than queries, the first the first.
            keys = d.minimum(keys, self.blocks.start + rows + d.maximum(keys - self.seq, 0))
        q = self.q_l1.tile()
        k.copy(self.q, q, rows, self.dim, (self.dim,))
        with k.loop(keys, self.bc) as block:
            s, p, pv = self.scores.tile(), self.probabilities.tile(), self.products.tile()
            self.multiply_keys(q, s, block)
            self.softmax(s, p, mine, block)
            k.lag(self.slots - 1)
            self.multiply_values(p, pv, block)
            self.update(pv, mine)
        if k.flag("causal"):
            # Only the square on the diagonal is masked, with a triangle that is made in UB.
            with k.loop(mine, self.vec_rows) as some:
                k.compute([], Op("select", d.minimum(rows, keys), some))
        with k.loop(mine, self.update_rows) as some:
            out = self.output.tile()
            k.compute([out], Op("div", self.wide, some), Op("cast", some * self.wide))
            k.copy(out, self.o, some, self.dim)

    def multiply_keys(self, q: d.Tile, s: d.Tile, block: d.Expr) -> None:
        k = self.k
        with k.loop(block, CUBE_TILE) as keys:
            key = self.k_l1.tile()
            k.copy(self.key, key, keys, self.dim, (self.dim,))
            with k.loop(self.blocks.size, CUBE_TILE) as rows:
                result = self.result.tile()
                with k.loop(self.wide, self.cube_depth) as depth:
                    self.mmad(q, key, result, rows, keys, depth)
                self.hand_over(result, s, rows, keys)

    def multiply_values(self, p: d.Tile, pv: d.Tile, block: d.Expr) -> None:
        k = self.k
        with k.loop(self.dim, self.out_cols) as cols:
            value = self.v_l1.tile()
            k.copy(self.value, value, block, cols, (self.dim, self.cube_depth))
            with k.loop(self.blocks.size, CUBE_TILE) as rows:
                result = self.result.tile()
                with k.loop(block, self.cube_depth) as keys:
                    piece = p if self.on_chip else self.p_l1.tile()
                    if not self.on_chip:
                        k.copy(p, piece, rows, keys)
                    self.mmad(piece, value, result, rows, cols, keys)
                self.hand_over(result, pv, rows, cols)

    def mmad(self, a: d.Tile, b: d.Tile, c: d.Tile, m: d.Expr, n: d.Expr, depth: d.Expr) -> None:
        k, left, right = self.k, self.left.tile(), self.right.tile()
        k.copy(a, left, d.align_up(m, 16), d.align_up(depth, 16))
        k.copy(b, right, d.align_up(depth, 16), d.align_up(n, 16))
        k.mmad([left, right, c], m, n, depth)

    def hand_over(self, result: d.Tile, target: d.Tile, rows: d.Expr, cols: d.Expr) -> None:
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
                *(Op("broadcast", stats), Op("scalar", keys, rows), Op("exp", rows * keys)),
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
            k.compute([piece], Op("scalar", self.wide, rows), Op("add", rows * self.wide))

    def declare_tiling_data(self) -> None:
        k = self.k
        k.kernel.struct_name = "FlashAttnTilingData"
        route = "on chip" if self.on_chip else "through a ring of slots in the workspace"
        k.kernel.structure = (
            "Each task is br query rows of one head, and walks the keys bc at a time. "
            f"S, P and PV pass between cube and vector {route}; P V trails Q K^T by slots - 1 "
            "blocks."
        )
        k.fields(
            "uint32_t",
            usedCoreNum=(k.kernel.block_dim, "block dim"),
            batch=(self.batch, "sequences"),
            heads=(self.heads, "query heads"),
            kvHeads=(self.kv_heads, "key and value heads"),
            seq=(self.seq, "queries per head"),
            kvSeq=(self.kv_seq, "keys per head"),
            headDim=(self.dim, "elements per query"),
            br=(self.br, "query rows per task"),
            bc=(self.bc, "keys per block"),
            qBlocks=(self.blocks.count, "tasks per head"),
            qTail=(d.tail(self.seq, self.br), "rows of a head's last task"),
            kvBlocks=(d.ceil_div(self.kv_seq, self.bc), "blocks of keys"),
            kvTail=(d.tail(self.kv_seq, self.bc), "keys in the last block"),
            vecRows=(self.vec_rows, "rows of S per vector slice"),
            updateRows=(self.update_rows, "rows of O per vector slice"),
            slots=(self.slots, "blocks in flight"),
            causal=(int(k.flag("causal")), "1 if later keys are skipped"),
        )


def sides(extent: d.Expr, sizes: tuple[int, ...]) -> list[d.Expr]:
    """The given sizes, and for each the smallest that makes as many blocks."""
    even = d.ceil_div(extent, d.ceil_div(extent, d.each(sizes)))
    return [d.align_up(d.minimum(d.each(sizes), extent), 16), d.align_up(even, 16)]


OPERATOR = d.Operator(
    name="flash-attn",
    summary="Attention forward, with an online softmax",
    example="--seq 32768",
    sizes=(
        d.Size("seq", "queries per head"),
        d.Size("kv_seq", "keys per head", "seq"),
        d.Size("batch", "sequences", 1),
        d.Size("heads", "query heads", 32),
        d.Size("kv_heads", "key and value heads", "heads"),
        d.Size("head_dim", "elements per query", 128),
    ),
    flags=(
        d.Flag("causal", "a query sees no later keys"),
        d.Flag("mask", "read a byte mask of seq x kv-seq, shared by all heads"),
    ),
    dtypes=(d.FP16, d.BF16, d.FP32),
    describe=describe,
)
