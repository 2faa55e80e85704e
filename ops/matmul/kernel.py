"""The kernel: its buffers, steps and TilingData."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from tiler import describe as d

from . import mx
from .parameters import Parameters
from .partial_sums import add_partial_sums
from .precision import MX, MX_SPAN
from .results import GroupSums, choose_writer
from .widening import Widening
from .work import Task, Work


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


class Matmul(Parameters):
    def __init__(self, k: d.Builder) -> None:
        super().__init__(k)
        self.acc, self.out = self.precision.acc, self.precision.out
        self.bias_table = "bias" in k.chip.memories
        self.mx: mx.MxScales | None = None
        self.widening: Widening | None = None
        self.run_length = d.as_expr(0)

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
