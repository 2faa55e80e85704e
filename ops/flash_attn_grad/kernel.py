"""The kernel. It shares the forward pass's inputs, masks and cube products."""

from functools import partial

from tiler import describe as d

from ..flash_attn.common import STAT_LANES, Masks, add_habits, declare_block_fields, declare_inputs
from ..flash_attn.cube import CUBE_TILE, Cube
from ..flash_attn.sizes import Sizes
from ..flash_attn.task import Task, make_task
from ..flash_attn.work import BC, BR, Work, choose_depths, list_sides

RUN = 2048
"""Elements at a time, before and after the main phase."""
HALF = STAT_LANES // 2
"""A row's block of statistics has its log sum, and from here on its sum of dO × O."""

Op = d.Op


def split_work(k: d.Builder, sizes: Sizes) -> Work:
    seq, kv_seq, most = sizes.seq, sizes.kv_seq, k.cube_cores
    br = k.param("Br", "query rows per task", "tile", list_sides(seq, BR[1::2]), step=16, upto=seq)
    bc = k.param("Bc", "keys per block", "tile", list_sides(kv_seq, BC[:-3]), step=16, upto=kv_seq)
    blocks = k.tiles(seq, br, growing=k.flag("causal"))
    cores = k.param("cores", "the most cores to use", "split", [most], upto=most)
    usable = d.let("usable_cores", d.minimum(cores, most))
    k.kernel.block_dim = d.minimum(usable, sizes.batch * sizes.heads * blocks.count)
    return Work(br, bc, blocks, usable, pack=d.as_expr(1), kv_split=d.as_expr(1))


class Backward:
    def __init__(self, k: d.Builder) -> None:
        if "fp32" not in k.chip.atomic_dtypes:
            raise d.InputError(f"{k.chip.name} has no atomic add for fp32, which the sums need.")
        self.k = k
        self.sizes = sizes = Sizes(k)
        self.work = split_work(k, sizes)
        self.depths = choose_depths(k, sizes, self.work)
        self.inputs = declare_inputs(k, sizes, self.work)
        self.declare_tensors()
        self.cube = Cube(k, sizes, self.work, self.depths, transposes=True)
        self.declare_exchange()
        self.declare_vector_buffers()

    def describe(self) -> None:
        k, sizes, work = self.k, self.sizes, self.work
        self.stream(clearing=True)
        with k.phase(work.blocks, copies=sizes.batch * sizes.heads, cores=work.cores) as head:
            self.run_task(make_task(k, sizes, work, head, work.blocks))
        self.stream(clearing=False)
        self.declare_tiling_data()
        add_habits(k, sizes)

    def declare_tensors(self) -> None:
        k, inputs, shape = self.k, self.inputs, self.inputs.q.shape
        self.o, self.do = (k.tensor(name, "input", k.dtype, shape) for name in ("O", "dO"))
        self.log_sums = k.tensor("log sums", "input", d.FP32, (*shape[:-1], STAT_LANES))
        self.sums, self.gradients = {}, {}
        for name, like in (("dQ", inputs.q), ("dK", inputs.key), ("dV", inputs.value)):
            self.gradients[name] = k.tensor(name, "output", k.dtype, like.shape)
            # A head's sums are in use together, so they miss L2 only on the way in and out.
            self.sums[name] = k.tensor(
                f"{name} sum", "workspace", d.FP32, like.shape, [d.Reuse(0, 3)]
            )
        k.kernel.flops = k.kernel.flops * 2.5
        stored = 1.0 * shape[0] * shape[1] * shape[2] * self.sizes.kv_seq * k.dtype.size
        k.figures(saved_bytes=stored - self.log_sums.bytes)
        k.note(
            stored > self.log_sums.bytes,
            "recomputed: keeping the logs of the row sums in place of P saves {saved_bytes:,.0f} B "
            "from the forward pass, for five matmuls a block in place of four",
        )

    def declare_exchange(self) -> None:
        k, br, bc, depths = self.k, self.work.br, self.work.bc, self.depths
        self.do_l1 = k.buffer("dO", "l1", k.dtype, (br, self.sizes.wide), depths.io_depth)
        if self.cube.on_chip:
            shape, two = (depths.my_rows, bc), d.minimum(depths.slots, 2)
            self.taken = [k.buffer(name, "ub", d.FP32, shape, two) for name in ("S", "dP")]
            self.made = [
                k.buffer(name, "l1", k.dtype, (br, bc), depths.slots) for name in ("P", "dS")
            ]
        else:
            self.taken = [k.ring(name, d.FP32, (br, bc), depths.slots) for name in ("S", "dP")]
            self.made = [k.ring(name, k.dtype, (br, bc), depths.slots) for name in ("P", "dS")]
            piece = (d.minimum(br, CUBE_TILE), d.minimum(bc, CUBE_TILE))
            self.cube.pieces = k.buffer("P or dS", "l1", k.dtype, piece, 2)

    def declare_vector_buffers(self) -> None:
        k, depths, wide = self.k, self.depths, self.sizes.wide
        kind = k.dtype if self.cube.on_chip else d.FP32  # off chip, P and dS are cast over S and dP
        piece = (depths.vec_rows, self.work.bc)
        self.slices = [k.buffer(f"{name} slice", "ub", kind, piece, 2) for name in ("P", "dS")]
        self.masks = Masks(k, self.sizes, self.work, depths, self.inputs.mask)
        self.stats = k.buffer("row stats", "ub", d.FP32, (depths.my_rows, STAT_LANES), 2)
        self.runs = k.buffer("run", "ub", d.FP32, (d.maximum(RUN, 2 * wide),), 2)
        self.run_rows = d.let("run_rows", d.maximum(RUN // (2 * wide), 1))
        if not k.chip.has_path("l0c", "gm"):
            self.staging = k.buffer("sum slice", "ub", d.FP32, (16, self.cube.out_cols), 2)

    def run_task(self, task: Task) -> None:
        k, cube, inputs = self.k, self.cube, self.inputs
        q, do = cube.load_rows(task, inputs.q, cube.q_l1), cube.load_rows(task, self.do, self.do_l1)
        stats = self.load_stats(task)
        to_dq = partial(self.add_to, self.sums["dQ"].folded(3, 1))
        to_dk, to_dv = (partial(self.add_to, task.select_head(self.sums[n])) for n in ("dK", "dV"))
        with k.cut(task.keys, self.work.bc) as block:
            s, dp, p, ds = (buffer.tile() for buffer in (*self.taken, *self.made))
            cube.multiply_keys(task, q, inputs.key, block, s)
            cube.multiply_keys(task, do, inputs.value, block, dp)
            self.differentiate(task, block, stats, (s, dp), (p, ds))
            k.lag(self.depths.slots - 1)
            cube.multiply_transposed(task, p, do, block, to_dv)
            cube.multiply_transposed(task, ds, q, block, to_dk)
            cube.multiply_values(task, ds, inputs.key, block, to_dq)

    def load_stats(self, task: Task) -> d.View:
        """Each row's log sum, and its sum of dO × O."""
        k, dim, wide = self.k, self.sizes.dim, self.sizes.wide
        stats = self.stats.tile()[: task.mine.size]
        k.move(self.log_sums.folded(3, 1)[task.mine], stats)
        with k.cut(task.mine, self.run_rows) as rows:
            both = self.runs.tile().shaped(2, self.run_rows, wide)
            o, do = both[0, : rows.size], both[1, : rows.size]
            k.move(self.o.folded(3, 1)[rows], o[:, :dim])
            k.move(self.do.folded(3, 1)[rows], do[:, :dim])
            k.vector(
                Op("cast", o, o),
                Op("cast", do, do),
                Op("mul", o, o, do),
                Op("row_sum", stats[rows.inner, HALF : HALF + 1], o[:, :dim], over=wide),
            )
        products = stats[:, HALF:]
        k.vector(Op("broadcast", products, products[:, :1], over=task.mine.size * STAT_LANES))
        return stats

    def differentiate(
        self,
        task: Task,
        block: d.Range,
        stats: d.View,
        taken: tuple[d.Tile, d.Tile],
        made: tuple[d.Tile, d.Tile],
    ) -> None:
        """P = exp(S - log sum), and dS = P × (dP - the row's sum of dO × O)."""
        k, scale = self.k, 1 / d.square_root(self.sizes.dim)
        with k.cut(task.mine, self.depths.vec_rows) as rows:
            in_task = rows.within(task.rows)
            pieces = [buffer.tile()[: rows.size, : block.size] for buffer in self.slices]
            if self.cube.on_chip:
                s, dp = (tile[rows.inner, : block.size] for tile in taken)
            else:
                s, dp = pieces
                for tile, piece in zip(taken, pieces, strict=True):
                    k.move(tile[in_task, : block.size], piece)
            hiding = self.masks.hide(task, rows, block, s)
            k.vector(
                Op("muls", s, s, scale),
                *hiding,
                Op("sub", s, s, stats[rows.inner, :1]),
                Op("exp", s, s),
                Op("sub", dp, dp, stats[rows.inner, HALF : HALF + 1]),
                Op("mul", dp, dp, s),
                Op("muls", dp, dp, scale, priced=False),  # a kernel may scale the sums instead
                Op("cast", pieces[0], s),
                Op("cast", pieces[1], dp),
            )
            for piece, tile in zip(pieces, made, strict=True):
                k.move(piece, tile[in_task, : block.size])

    def add_to(self, sums: d.View, result: d.View, rows: d.Range, cols: d.Range) -> None:
        k = self.k
        if k.chip.has_path("l0c", "gm"):
            k.move(result, sums[rows, cols], atomic=True)
            return
        with k.cut(rows, 16) as some:
            piece = self.staging.tile()[: some.size, : cols.size]
            k.move(result[some.inner], piece, pad=(16, 1))
            k.move(piece, sums[some, cols], atomic=True)

    def stream(self, clearing: bool) -> None:
        """Each vector core takes the same share of each of the three sums."""
        k = self.k
        cores = k.kernel.block_dim * k.chip.vectors_per_core
        elements = {name: sums.bytes // 4 for name, sums in self.sums.items()}
        self.shares_of = {n: d.align_up(d.ceil_div(e, cores), 128) for n, e in elements.items()}
        core = k.shares(cores, cores)
        with k.phase(core, cores=cores):
            for name, share in self.shares_of.items():
                start = d.minimum(core.index * share, elements[name])
                mine = d.Range(start, d.minimum(share, elements[name] - start))
                with k.cut(mine, RUN, usually=share) as some:
                    run, sums = self.runs.tile()[: some.size], self.sums[name].folded(4)[some]
                    if clearing:
                        k.vector(Op("copy", run, 0))
                        k.move(run, sums)
                    else:
                        k.move(sums, run)
                        k.vector(Op("cast", run, run))
                        k.move(run, self.gradients[name].folded(4)[some])

    def declare_tiling_data(self) -> None:
        k = self.k
        k.kernel.structure = (
            "After the fp32 sums of dQ, dK and dV are cleared, each task is br query rows of one "
            "head. It walks the keys bc at a time, recomputes P, and adds to the sums atomically, "
            "slots - 1 blocks behind. The vector units then cast the sums."
        )
        declare_block_fields(k, self.sizes, self.work, self.depths, self.sizes.kv_seq)
        k.fields(
            "uint64_t",
            qPerCore=(self.shares_of["dQ"], "elements of dQ that a vector core clears and casts"),
            kvPerCore=(self.shares_of["dK"], "the same for dK and dV"),
        )
