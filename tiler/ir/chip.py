"""A chip, as the rules and the simulator see it. A profile's keys are these fields' names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tiler.ir.dtypes import parse_dtype
from tiler.ir.errors import InputError

BLOCK_BYTES = 32
"""The unit of every on-chip address and unpadded copy."""
FRACTAL_ROWS = 16
"""The cube works on fractals of 16 rows by one block."""
REPEAT_BYTES = 256
"""What the vector unit handles in one repeat, or holds in one register."""

MEMORIES = ("ub", "l1", "l0a", "l0b", "l0c", "bias", "fb", "smem", "registers")
POSITIONS = {
    **dict.fromkeys(("VECIN", "VECOUT", "VECCALC", "LCM"), ("ub", "ub")),
    **dict.fromkeys(("A1", "B1", "TSCM", "SPM", "SHM"), ("l1", "l1")),
    **{"A2": ("l0a", "l0a"), "B2": ("l0b", "l0b"), "CO1": ("l0c", "l0c")},
    **{"C1": ("l1", "ub"), "C2": ("bias", "l0c"), "CO2": (None, "ub")},
    "C2PIPE2GM": ("fb", None),
}
"""The memory at each `TPosition`: on a chip with a bias table, and on one without."""
PIPES = ("mte2", "mte1", "cube", "fixpipe", "vector", "mte3", "load", "shared", "store")
INSTRUCTIONS = (
    "add",  # add, subtract, max or min of two tensors
    "mul",
    "scalar",  # any of those with a scalar, or with one value per row
    "div",
    "exp",
    "ln",
    "sqrt",
    "cast",  # per repeat of the wider type
    "select",
    "gather",
    "broadcast",  # per repeat written
    "fold",  # one pass of a row's max or sum, leaving at most a repeat per row
    "accumulate",  # the same, where each repeat waits for the one before, as in the libraries
    "reduce",  # a whole repeat to one value
)
BINARY = ("add", "mul", "div", "select")
"""These read two tensors."""
PACKED = ("add", "mul", "scalar", "div", "select")
"""A repeat of these takes as long on twice as many 16-bit values."""


@dataclass(frozen=True)
class Memory:
    capacity: int
    safe: int
    """Bytes below what the vendor's libraries and messaging may take."""
    align: int


@dataclass(frozen=True)
class Path:
    """A route for copies. One to or from `gm` also shares the chip's bandwidth."""

    pipe: str
    rate: float
    """Bytes per cycle, for one core running alone."""
    head: int = 0
    """Cycles that each instruction holds the pipe, whatever its size."""
    latency: int = 0
    """Cycles from the end of a copy until its data can be used."""
    drains: bool = False
    """Whether the pipe stands still for that latency after each run of copies."""
    request_bytes: int = 512
    """A strided row moves in naturally aligned requests of at most this size."""
    request_cycles: float = 0.0
    row_overhead: float = 0.0
    """Bytes of the chip's bandwidth that each strided row wastes."""
    alias_bytes: int = 32768
    alias_cost: float = 1.0
    """Rows whose pitch is a multiple of `alias_bytes` collide, and take this many times as long."""
    ragged_cycles: float = 0.0
    """The least that a strided row takes if it ends off a 32 B boundary."""
    access_bytes: int = 1
    """Rows whose pitch is no multiple of this move in narrower accesses, each as slow."""


@dataclass(frozen=True)
class Bandwidth:
    memory_tbps: float
    core_memory_rate: float
    """Bytes per cycle that one core can move when it misses L2."""
    l2_tbps: float
    l2_bytes: int
    l2_usable: float
    """The share of L2 that a working set may take and still hit."""
    atomic_cost: float = 2.0
    """How many times as long a copy takes when it adds atomically."""
    queueing: float = 0.0
    """A copy takes the longer of its time alone and its time at a fair share of the bandwidth,
    plus this much of the shorter."""
    l2_write_cost: float = 1.0
    """How many bytes of `l2_tbps` each byte takes that is written to a new line of L2."""
    model_misses: float = 0.0
    """Inside a model: the share of an activation that has left L2, and of a result that pushes out
    data which must be written back."""
    stream_gain: float = 1.0
    """How many times `memory_tbps` the reads of a `streamed` tensor reach."""


@dataclass(frozen=True)
class Cube:
    head: int
    """Cycles per Mmad instruction, whatever its size."""
    cycles: Mapping[str, float]
    """Cycles per fractal step, for each input dtype that the cube has."""


@dataclass(frozen=True)
class Vector:
    dtypes: tuple[str, ...]
    """What it can read and write, if only by a cast."""
    registers: bool
    """Whether a chain of instructions stays in registers, rather than passing through UB."""
    head: int
    """Cycles per instruction or, with registers, per chain."""
    cycles: Mapping[str, float]
    """Cycles per fp32 repeat, for each of INSTRUCTIONS."""
    cast_only: tuple[str, ...] = ()
    """Those of `dtypes` that it must turn into fp32 to compute."""
    dequant_cycles: float = 0.0
    """Per repeat, for the vendor's library to cast int32 sums and scale each column. If it is 0,
    that costs a cast and a multiplication."""
    load_cycles: float = 0.0
    """For a repeat of two tensors to reach the registers. A chain hides that behind its
    arithmetic, and a lone instruction cannot."""


HABITS = ("mixed_launch_us", "fused_start_us", "groups_start_us", "row_setup_cycles")
"""The overheads that belong to the vendor's kernels, and not to the chip. Only built-in operators
pay them."""


@dataclass(frozen=True)
class Overheads:
    launch_us: float
    block_us: float
    """Added to the launch for each block."""
    barrier_us: float
    """For all cores to meet between two phases of a kernel."""
    flag_cycles: int
    """For a cube core and its vector cores to hand over a tile."""
    issue_cycles: int
    """Scalar work per copy or compute step."""
    cube_launch_us: float = 0.0
    """Added to the launch of a kernel that uses the cube."""
    mixed_launch_us: float = 0.0
    """This and the next three are HABITS. The vendor's kernels that use both cube and vector cores
    take so much longer to start."""
    fused_start_us: float = 0.0
    """The same for its fused row kernels, which have much set-up before they load."""
    groups_start_us: float = 0.0
    """The same for its grouped matmuls, which read the groups' sizes before their first load."""
    row_setup_cycles: float = 0.0
    """Its attention stalls after each task, for so long a row."""
    scalar_cycles: int = 0
    """For the scalar unit to read or write one value in UB, with the code around it. If it is 0,
    such accesses are named as having no cost."""


@dataclass(frozen=True)
class Limits:
    repeats: int
    copy_rows: int
    mmad_side: int
    block_dim: int
    buffers: int
    queue_buffers: int


@dataclass(frozen=True)
class Gpu:
    """What an SM holds at once. The chip's `memories` are what one block may take of it."""

    smem_bytes: int
    block_smem_bytes: int
    """What the system takes for each resident block."""
    registers: int
    thread_registers: int
    """The most that one thread may have."""
    base_registers: int
    """What a thread needs besides its tiles, for addresses and counters."""
    warps: int
    blocks: int
    schedulers: int
    """Each has its own tensor core, so fewer warps than this leave some idle."""
    warp_stall: float
    """How long a warp waits on itself for each cycle of its work. Other warps fill that time."""
    start_cycles: float
    """From a block's last store until the next in its place has filled its pipeline."""
    first_stage_in_registers: bool
    """Whether a pipeline of n stages keeps only n - 1 copies of its tiles in shared memory.
    If not, a copy is held until the tensor cores are done with it."""
    warp_group: int
    """Warps that share one read of an operand from shared memory."""


@dataclass(frozen=True, eq=False)
class Chip:
    name: str
    title: str
    arch: int
    """The vendor's `NpuArch`, or ten times a GPU's compute capability."""
    cores: int
    """AI Cores, or a GPU's SMs: each has one cube unit."""
    vectors_per_core: int
    split: bool
    """Whether cube and vector units are separate cores, each with its own pipes."""
    clock_mhz: float
    memories: Mapping[str, Memory]
    paths: Mapping[str, Path]
    """Keyed `gm_to_l1` and so on. A path that is absent does not exist."""
    bandwidth: Bandwidth
    cube: Cube
    vector: Vector
    overheads: Overheads
    limits: Limits
    padded_copy: bool
    """Whether a copy may end off a 32 B boundary (`DataCopyPad`)."""
    atomic_dtypes: tuple[str, ...]
    system_workspace: int
    """Bytes of workspace that the vendor's libraries ask for."""
    gpu: Gpu | None = None
    aliases: tuple[str, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    """Where each constant comes from, by dotted key (`memories.ub.capacity`)."""
    covered: Mapping[str, Mapping[str, Sequence[Any]]] = field(default_factory=dict)
    """For each key of `accuracy`: the least and greatest of each size that was measured, and the
    values of each other option."""
    accuracy: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For each operator with measurements: `rows`, `median_error` and `p90_error`."""
    bases: tuple[str, ...] = ()
    """The profiles that it extends."""
    file: str | None = None
    """The user's profile or `.ini` that this was read from; None for a bundled chip."""

    def memory(self, name: str) -> Memory:
        if name not in self.memories:
            raise InputError(f"the profile of {self.name} has no memories.{name}, which is needed.")
        return self.memories[name]

    def memory_at(self, position: str) -> str | None:
        """None if the position is off chip, or the chip lacks it."""
        memory = POSITIONS[position]["bias" not in self.memories]
        return memory if memory in self.memories else None

    @property
    def vector_cores(self) -> int:
        return self.cores * self.vectors_per_core

    def has_path(self, source: str, target: str) -> bool:
        return f"{source}_to_{target}" in self.paths

    def path(self, source: str, target: str) -> Path:
        if not self.has_path(source, target):
            raise InputError(
                f"the profile of {self.name} has no paths.{source}_to_{target}, which is needed."
            )
        return self.paths[f"{source}_to_{target}"]

    def peak_flops(self, dtype: str) -> float:
        """Operations per second of all cube units."""
        bits = parse_dtype(dtype, packed=True).bits
        per_step = 2 * FRACTAL_ROWS * FRACTAL_ROWS * (8 * BLOCK_BYTES // bits)
        return self.cores * per_step / self.cube.cycles[dtype] * self.clock_mhz * 1e6
