"""The kernel. It shares the forward pass's cube buffers and two of its products."""

from functools import partial

from tiler import describe as d

from ..flash_attn.kernel import BC, BR, CUBE_TILE, STAT_LANES, Attention, sides

RUN = 2048
"""Elements at a time, before and after the main phase."""

Op = d.Instruction


class Backward(Attention):
    def describe(self) -> None:
        k = self.k
        if "fp32" not in k.chip.atomic_dtypes:
            raise d.InputError(f"{k.chip.name} has no atomic add for fp32, which the sums need.")
        self.require_whole_groups()
        self.split_work()
        self.cut_blocks()
        self.declare_tensors()
        self.declare_gradients()
        self.declare_cube_buffers()
        self.declare_exchange()
        self.declare_vector_buffers()
        with k.phase(self.blocks, copies=self.batch * self.heads, cores=self.cores):
            self.task()
        self.stream(clearing=True)
        self.stream(clearing=False)
        self.declare_tiling_data()

    def split_work(self) -> None:
        k, seq, most = self.k, self.seq, self.k.cube_cores
        self.pack = self.kv_split = d.as_expr(1)
        self.br = k.param(
            "Br", "query rows per task", "tile", sides(seq, BR[1::2]), step=16, upto=seq
        )
        self.bc = k.param(
            "Bc", "keys per block", "tile", sides(self.kv_seq, BC[:-3]), step=16, upto=self.kv_seq
        )
        self.blocks = k.tiles(seq, self.br, growing=k.flag("causal"))
        cores = k.param("cores", "the most cores to use", "split", [most], upto=most)
        self.cores = d.let("usable_cores", d.minimum(cores, most))
        k.kernel.block_dim = d.minimum(self.cores, self.batch * self.heads * self.blocks.count)

    def declare_outputs(self) -> None:
        k, rows = self.k, (self.batch, self.heads, self.seq)
        self.o, self.do = (k.tensor(n, "input", k.dtype, (*rows, self.dim)) for n in ("O", "dO"))
        self.log_sums = k.tensor("log sums", "input", d.FP32, (*rows, STAT_LANES))

    def declare_gradients(self) -> None:
        k, self.sums, self.gradients = self.k, {}, {}
        for name, like in (("dQ", self.q), ("dK", self.key), ("dV", self.value)):
            self.gradients[name] = k.tensor(name, "output", k.dtype, like.shape)
            # A head's sums are in use together, so they miss L2 only on the way in and out.
            self.sums[name] = k.tensor(
                f"{name} sum", "workspace", d.FP32, like.shape, [d.Reuse(0, 3)]
            )
        k.kernel.flops = k.kernel.flops * 2.5
        stored = 1.0 * self.batch * self.heads * self.seq * self.kv_seq * k.dtype.size
        k.figures(saved_bytes=stored - self.log_sums.bytes)
        k.note(
            stored > self.log_sums.bytes,
            "recomputed: keeping the logs of the row sums in place of P saves {saved_bytes:,.0f} B "
            "from the forward pass, for five matmuls a block in place of four",
        )

    def declare_exchange(self) -> None:
        k, br, bc, slots = self.k, self.br, self.bc, self.slots
        self.do_l1 = k.buffer("dO", "l1", k.dtype, (br, self.wide), self.io_depth)
        if self.on_chip:
            two = d.minimum(slots, 2)
            self.made = [k.buffer(n, "ub", d.FP32, (self.my_rows, bc), two) for n in ("S", "dP")]
            self.made += [k.buffer(n, "l1", k.dtype, (br, bc), slots) for n in ("P", "dS")]
        else:
            self.made = [k.ring(name, d.FP32, (br, bc), slots) for name in ("S", "dP")]
            self.made += [k.ring(name, k.dtype, (br, bc), slots) for name in ("P", "dS")]
            piece = (d.minimum(br, CUBE_TILE), d.minimum(bc, CUBE_TILE))
            self.p_l1 = k.buffer("P or dS", "l1", k.dtype, piece, 2)

    def cube_tile(self) -> tuple[d.Expr, d.Expr]:
        """Transposed products have keys down the side and rows as their depth."""
        longer = d.maximum(self.br, self.bc)
        return d.minimum(longer, CUBE_TILE), d.minimum(
            d.maximum(self.wide, longer), self.cube_depth
        )

    def declare_vector_buffers(self) -> None:
        k, piece = self.k, (self.vec_rows, self.bc)
        kind = k.dtype if self.on_chip else d.FP32  # off chip, P and dS are cast over S and dP
        self.slices = [k.buffer(f"{name} slice", "ub", kind, piece, 2) for name in ("P", "dS")]
        if self.masked:
            padded = (self.vec_rows, d.align_up(self.bc, d.BLOCK_BYTES))
            self.mask_slice = k.buffer("mask", "ub", d.UINT8, padded, 2 if k.flag("mask") else 1)
        self.stats = k.buffer("row stats", "ub", d.FP32, (self.my_rows, STAT_LANES), 2)
        self.runs = k.buffer("run", "ub", d.FP32, (d.maximum(RUN, 2 * self.wide),), 2)
        self.run_rows = d.let("run_rows", d.maximum(RUN // (2 * self.wide), 1))
        if not k.chip.has_path("l0c", "gm"):
            self.staging = k.buffer("sum slice", "ub", d.FP32, (16, self.out_cols), 2)

    def task(self) -> None:
        k, rows = self.k, self.blocks.size
        self.rows, mine = rows, d.ceil_div(rows, k.chip.vectors_per_core)
        q, do, stats = self.q_l1.tile(), self.do_l1.tile(), self.stats.tile()
        k.copy(self.q, q, rows, self.dim, (self.dim,))
        k.copy(self.do, do, rows, self.dim, (self.dim,))
        k.copy(self.log_sums, stats, mine, STAT_LANES)
        with k.loop(mine, self.run_rows) as some:  # each row's sum of dO × O
            both = self.runs.tile()
            k.copy(self.o, both, some, d.ceil_div(self.dim * k.dtype.size, 2))
            work = [Op(name, some * self.wide) for name in ("cast", "cast", "mul")]
            k.compute([both], *work, Op("fold", self.wide, some), Op("reduce", 1, some))
        k.compute([stats], Op("broadcast", mine * STAT_LANES))
        with k.loop(self.keys_seen(), self.bc) as block:
            s, dp, p, ds = (buffer.tile() for buffer in self.made)
            self.multiply_keys(q, self.key, s, block)
            self.multiply_keys(do, self.value, dp, block)
            self.differentiate([s, dp], [p, ds], mine, block)
            k.lag(self.slots - 1)
            self.multiply_transposed(p, do, self.sums["dV"], block)
            self.multiply_transposed(ds, q, self.sums["dK"], block)
            self.multiply_values(ds, self.key, block, partial(self.add_to, self.sums["dQ"]))
        self.drain()

    def differentiate(
        self, taken: list[d.Tile], made: list[d.Tile], mine: d.Expr, keys: d.Expr
    ) -> None:
        """P = exp(S - log sum), and dS = P × (dP - the row's sum of dO × O)."""
        k = self.k
        with k.loop(mine, self.vec_rows) as rows:
            pieces = [buffer.tile() for buffer in self.slices]
            tiles = pieces + taken * self.on_chip
            for block, piece in zip(taken * (not self.on_chip), pieces, strict=False):
                k.copy(block, piece, rows, keys)
            work = [Op(name, rows * keys) for name in ("scalar", "exp", "mul", "cast", "cast")]
            work += [Op("add", keys, rows)] * 2
            if k.flag("mask"):
                tiles.append(self.mask_slice.tile())
                k.copy(self.mask, tiles[-1], rows, keys, (self.kv_seq, self.bc))
                work.append(Op("select", keys, rows))
            k.compute(tiles, *work)
            for piece, block in zip(pieces, made, strict=True):
                k.copy(piece, block, rows, keys)

    def multiply_transposed(self, a: d.Tile, b: d.Tile, sums: d.Tensor, block: d.Expr) -> None:
        k = self.k
        with k.loop(block, CUBE_TILE) as keys, k.loop(self.dim, self.out_cols) as cols:
            result = self.result.tile()
            with k.loop(self.rows, self.cube_depth) as rows:
                self.mmad(self.in_l1(a, rows, keys), b, result, keys, cols, rows)
            self.add_to(sums, result, keys, cols)

    def add_to(self, sums: d.Tensor, result: d.Tile, rows: d.Expr, cols: d.Expr) -> None:
        k, strides = self.k, (self.dim, self.out_cols)
        if k.chip.has_path("l0c", "gm"):
            k.copy(result, sums, rows, cols, strides, atomic=True)
            return
        with k.loop(rows, 16) as some:
            piece = self.staging.tile()
            k.copy(result, piece, 16, cols)
            k.copy(piece, sums, some, cols, strides, atomic=True)

    def stream(self, clearing: bool) -> None:
        """Each vector core takes the same share of each of the three sums."""
        k = self.k
        cores = k.kernel.block_dim * k.chip.vectors_per_core
        elements = {name: sums.bytes // 4 for name, sums in self.sums.items()}
        self.shares_of = {n: d.align_up(d.ceil_div(e, cores), 128) for n, e in elements.items()}
        with k.phase(k.shares(cores, cores), cores=cores):
            for name, share in self.shares_of.items():
                with k.loop(share, RUN) as some:
                    run = self.runs.tile()
                    if not clearing:
                        k.copy(self.sums[name], run, some)
                    k.compute([run], Op("scalar" if clearing else "cast", some))
                    k.copy(run, (self.sums if clearing else self.gradients)[name], some)

    def declare_tiling_data(self) -> None:
        k = self.k
        k.kernel.structure = (
            "After the fp32 sums of dQ, dK and dV are cleared, each task is br query rows of one "
            "head. It walks the keys bc at a time, recomputes P, and adds to the sums atomically, "
            "slots - 1 blocks behind. The vector units then cast the sums."
        )
        self.declare_block_fields(self.seq, self.kv_seq)
        k.fields(
            "uint64_t",
            qPerCore=(self.shares_of["dQ"], "elements of dQ that a vector core clears and casts"),
            kvPerCore=(self.shares_of["dK"], "the same for dK and dV"),
        )
