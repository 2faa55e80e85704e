"""The same blocks on a GPU: K and V stream through shared memory, and S and O stay in registers.

Each warp owns some of the Br rows, so its softmax waits for its own scores.
"""

from tiler import describe as d

from .._gpu import SIDES, Blocks, side
from .kernel import Attention

Op = d.Instruction


def describe(k: d.Builder) -> None:
    GpuAttention(k).describe()


class GpuAttention(Attention):
    def describe(self) -> None:
        k = self.k
        self.require_whole_groups()
        k.require(
            self.dim <= SIDES[-1],
            f"--head-dim {{head_dim}} is more than the {SIDES[-1]} that is modelled on a GPU",
            "plan a smaller one",
        )
        self.pack = self.kv_split = d.let("one", 1)
        padded = (d.where(self.dim <= width, width, SIDES[-1]) for width in SIDES)
        self.wide = d.let("padded_dim", d.minimum(*padded))
        self.br = side(k, "Br", "query rows per task", self.seq, SIDES)
        self.bc = side(k, "Bc", "keys per block", self.kv_seq, SIDES)
        self.resident = Blocks(k, (4, 8))
        self.blocks = k.tiles(self.seq, self.br, growing=k.flag("causal"))
        self.declare_buffers()
        groups = self.batch * self.heads
        self.cores = self.resident.launch(d.let("tasks", groups * self.blocks.count))
        self.declare_tensors()
        with k.phase(self.blocks, copies=groups, cores=self.cores):
            self.run_block()
        k.note(
            (k.kernel.block_dim < k.chip.cores) & (self.kv_seq > 4 * self.bc),
            "keys not split: a decode kernel that splits them would also use the idle SMs",
        )

    def declare_buffers(self) -> None:
        k, br, bc, wide, resident = self.k, self.br, self.bc, self.wide, self.resident
        self.q_smem = k.buffer("Q", "smem", k.dtype, (br, wide))
        self.k_smem = k.buffer("K", "smem", k.dtype, (bc, wide), resident.copies)
        self.v_smem = k.buffer("V", "smem", k.dtype, (bc, wide), resident.copies)
        if k.flag("mask"):
            self.mask_smem = k.buffer("mask", "smem", d.UINT8, (br, bc), resident.copies)
        self.scores = k.buffer("S", "registers", d.FP32, (br, bc))
        self.output = k.buffer("O", "registers", d.FP32, (br, wide))
        self.fragments = k.buffer("fragments", "registers", k.dtype, (resident.threads, 8), 2)

    def run_block(self) -> None:
        """An edge block is masked: it loads less, but computes as much as a whole one."""
        k, br, bc, wide, rows = self.k, self.br, self.bc, self.wide, self.blocks.size
        q, o = self.q_smem.tile(), self.output.tile()
        k.stall(self.resident.gpu.start_cycles, [o])
        k.copy(self.q, q, rows, self.dim, (self.dim,))
        with k.loop(self.keys_seen(), bc) as block:
            key, value, s = self.k_smem.tile(), self.v_smem.tile(), self.scores.tile()
            k.copy(self.key, key, block, self.dim, (self.dim,))
            k.copy(self.value, value, block, self.dim, (self.dim,))
            mask = [self.mask_smem.tile()] if k.flag("mask") else []
            for tile in mask:
                k.copy(self.mask, tile, rows, block, (self.kv_seq, bc))
            k.mmad([self.read(key), q, s], br, bc, wide)
            passes = ("fold", "scalar", "exp", "fold", "cast", *("select" for _ in mask))
            k.compute([s, *mask], *(Op(name, br * bc) for name in passes), Op("mul", br * wide))
            k.mmad([self.read(value), s, o], br, wide, bc)
        k.compute([o], Op("scalar", br * wide), Op("cast", br * wide))
        k.copy(o, self.o, rows, self.dim, (self.dim,))

    def read(self, tile: d.Tile) -> d.Tile:
        """Every warp, or group of warps, reads the whole block of keys or values."""
        fragments = self.fragments.tile()
        self.k.copy(tile, fragments, self.resident.readers * self.bc, self.wide)
        return fragments
