"""The same blocks on a GPU: K and V stream through shared memory, and S and O stay in registers.

Each warp owns some of the Br rows, so its softmax waits for its own scores.
"""

from tiler import describe as d

from .._gpu import SIDES, Blocks, side
from .common import declare_inputs
from .sizes import SERVING_OPTIONS, Sizes
from .task import Task, make_task
from .work import Work

Op = d.Instruction


def describe(k: d.Builder) -> None:
    for name in filter(k.has, SERVING_OPTIONS):
        raise d.InputError(
            f"--{name.replace('_', '-')} is modelled only on Ascend chips. On {k.chip.name}, "
            "flash-attn has --causal, --mask and grouped heads."
        )
    GpuAttention(k).describe()


class GpuAttention:
    def __init__(self, k: d.Builder) -> None:
        self.k = k
        self.sizes = sizes = Sizes(k)
        k.require(
            sizes.dim <= SIDES[-1],
            f"--head-dim {{head_dim}} is more than the {SIDES[-1]} that is modelled on a GPU",
            "plan a smaller one",
        )
        padded = (d.where(sizes.dim <= width, width, SIDES[-1]) for width in SIDES)
        self.wide = d.let("padded_dim", d.minimum(*padded))
        self.br = side(k, "Br", "query rows per task", sizes.seq, SIDES)
        self.bc = side(k, "Bc", "keys per block", sizes.kv_seq, SIDES)
        self.resident = Blocks(k, (4, 8))
        self.declare_buffers()

    def describe(self) -> None:
        k, sizes, one = self.k, self.sizes, d.let("one", 1)
        blocks = k.tiles(sizes.seq, self.br, growing=k.flag("causal"))
        groups = sizes.batch * sizes.heads
        cores = self.resident.launch(d.let("tasks", groups * blocks.count))
        work = Work(self.br, self.bc, blocks, cores, pack=one, kv_split=one)
        self.inputs = declare_inputs(k, sizes, work)
        self.o = k.tensor("O", "output", k.dtype, self.inputs.q.shape)
        with k.phase(blocks, copies=groups, cores=cores) as group:
            self.run_block(make_task(k, sizes, work, group, blocks))
        k.note(
            (k.kernel.block_dim < k.chip.cores) & (sizes.kv_seq > 4 * self.bc),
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

    def run_block(self, task: Task) -> None:
        """An edge block is masked: it loads less, but computes as much as a whole one."""
        k, br, bc, wide, rows = self.k, self.br, self.bc, self.wide, task.rows.size
        inputs, dim = self.inputs, self.sizes.dim
        q, o = self.q_smem.tile(), self.output.tile()
        k.stall(self.resident.gpu.start_cycles, [o])
        k.copy(inputs.q, q, rows, dim, (dim,))
        with k.loop(task.keys.size, bc) as block:
            key, value, s = self.k_smem.tile(), self.v_smem.tile(), self.scores.tile()
            k.copy(inputs.key, key, block, dim, (dim,))
            k.copy(inputs.value, value, block, dim, (dim,))
            mask = [self.mask_smem.tile()] if inputs.mask else []
            if inputs.mask:
                k.copy(inputs.mask, mask[0], rows, block, (self.sizes.kv_seq, bc))
            k.mmad([self.read(key), q, s], br, bc, wide)
            passes = ("fold", "scalar", "exp", "fold", "cast", *("select" for _ in mask))
            k.compute([s, *mask], *(Op(name, br * bc) for name in passes), Op("mul", br * wide))
            k.mmad([self.read(value), s, o], br, wide, bc)
        k.compute([o], Op("scalar", br * wide), Op("cast", br * wide))
        k.copy(o, self.o, rows, dim, (dim,))

    def read(self, tile: d.Tile) -> d.Tile:
        """Every warp, or group of warps, reads the whole block of keys or values."""
        fragments = self.fragments.tile()
        self.k.copy(tile, fragments, self.resident.readers * self.bc, self.wide)
        return fragments
