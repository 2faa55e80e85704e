"""The same tiles on a GPU: K is streamed through shared memory, and C stays in registers."""

from tiler import describe as d

from .._gpu import MMA_DEPTH, SIDES, Blocks, side
from .kernel import Matmul

BAND = 8
"""`GROUP_M`, as most Triton kernels have it."""


def describe(k: d.Builder) -> None:
    GpuMatmul(k).describe()


class GpuMatmul(Matmul):
    def describe(self) -> None:
        k = self.k
        if k.flag("b_nz"):
            raise d.InputError(
                f"--b-nz is a layout of Ascend chips. Leave it out on {k.chip.name}."
            )
        self.split_work()
        self.declare_buffers()
        tasks = self.batch * self.rows.count * self.cols.count * self.shares.count
        self.cores = self.blocks.launch(d.let("tasks", tasks))
        self.declare_tensors()
        for atomic in (False, True):
            axes, when = (self.shares, self.rows, self.cols), (self.split_k > 1).eq(atomic)
            with k.phase(*axes, copies=self.batch, cores=self.cores, when=when) as product:
                self.run_block(product, atomic)
        k.note(self.split_k > 1, "atomic adds: C must be zeroed first, which is not in the time")

    def split_work(self) -> None:
        k = self.k
        self.block_m = side(k, "BLOCK_M", "rows of C per tile", self.m, SIDES)
        self.block_n = side(k, "BLOCK_N", "columns of C per tile", self.n, SIDES)
        shortest = max(MMA_DEPTH, d.BLOCK_BYTES // k.dtype.size)
        depths = [each for each in SIDES[:-1] if each >= shortest]
        self.block_ka = self.block_kb = side(k, "BLOCK_K", "K per stage", self.depth, depths)
        k.require(
            self.block_ka >= shortest,
            f"BLOCK_K {{BLOCK_K}} is less than the {shortest} of one instruction",
            "raise it",
        )
        self.rows, self.cols = k.tiles(self.m, self.block_m), k.tiles(self.n, self.block_n)
        self.row_tiles = self.rows.count
        few = d.let("few_tiles", self.batch * self.rows.count * self.cols.count < k.chip.cores)
        ways = [d.where(few & (self.depth >= 512 * way), way, 1) for way in (2, 4, 8, 16)]
        help, most = (
            "blocks that share a tile's K",
            d.minimum(d.ceil_div(self.depth, self.block_ka), 128),
        )
        self.split_k = k.param("split_k", help, "split", [1, *ways], upto=most)
        self.share = d.align_up(d.ceil_div(self.depth, self.split_k), self.block_ka)
        self.shares = k.tiles(self.depth, self.share)
        self.swizzle = k.param("swizzle", "rows of tiles in a band", "split", [BAND], upto=32)
        self.blocks = Blocks(k, (2, 4, 8))

    def declare_buffers(self) -> None:
        k, blocks, m, n = self.k, self.blocks, self.block_m, self.block_n
        self.a_smem = k.buffer("A", "smem", k.dtype, (m, self.block_ka), blocks.copies)
        self.b_smem = k.buffer("B", "smem", k.dtype, (self.block_kb, n), blocks.copies)
        self.sums = k.buffer("C", "registers", self.acc, (m, n))
        # The warps form a grid over the tile, and each reads its own rows of A and columns of B.
        readers = blocks.readers
        grids = (d.minimum(down, readers) for down in (1, 2, 4, 8))
        self.read = d.let("read", d.minimum(*(m * (readers // g) + n * g for g in grids)))
        self.fragments = k.buffer("fragments", "registers", k.dtype, (self.read, MMA_DEPTH), 2)

    def run_block(self, product: d.Expr, atomic: bool) -> None:
        """An edge tile is masked: it loads less, but multiplies as much as a whole one."""
        k, task = self.k, self.make_task(product)
        c = self.sums.tile()
        k.stall(self.blocks.gpu.start_cycles, [c])
        with k.cut(self.shares, self.block_ka) as ks:
            a, b, fragments = self.a_smem.tile(), self.b_smem.tile(), self.fragments.tile()
            self.load_a(a, task, ks)
            self.load_b(b, task, ks)
            share = self.read * self.block_m // (self.block_m + self.block_n)
            k.copy(a, fragments, share, self.block_ka)
            k.copy(b, fragments, self.read - share, self.block_ka)
            held = () if self.blocks.gpu.first_stage_in_registers else (a, b)
            k.mmad([fragments, *held, c], self.block_m, self.block_n, self.block_ka)
        if k.flag("bias"):
            k.compute([c], d.Instruction("add", self.block_m * self.block_n))
        result = c[: self.rows.size, : self.cols.size]
        k.move(result, self.c[product, self.rows, self.cols], atomic=atomic)
