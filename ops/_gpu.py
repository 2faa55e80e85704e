"""What kernels on a GPU have in common: stages, warps, and how many blocks an SM holds.

Each resident block counts as a core of its own, whose steps take longer the more blocks share
its SM. Waves are counted over all of them.
"""

from collections.abc import Sequence

from tiler import describe as d

SIDES = (16, 32, 64, 128, 256)
WARP = 32
REGISTER_GRAIN = 8
MMA_DEPTH = 16
"""K of the operand fragments that a warp holds in registers at a time."""


def side(k: d.Builder, name: str, help: str, extent: d.Expr, sides: Sequence[int]) -> d.Expr:
    """A tile size. Triton's blocks have sides that are powers of two."""
    choices = [d.where(each < 2 * extent, each, sides[0]) for each in sides]
    size = k.param(name, help, "tile", choices, step=16, upto=2 * extent)
    require_power_of_two(k, name, size)
    return size


def require_power_of_two(k: d.Builder, name: str, value: d.Expr) -> None:
    holds = (d.let("power", 1 << 24) % value).eq(0)
    k.require(holds, f"{name} {{{name}}} is not a power of two", "use one, as Triton needs")


class Blocks:
    """Declare this after the tile sizes, and call `launch` once all the buffers are declared."""

    def __init__(self, k: d.Builder, warps: Sequence[int]) -> None:
        assert k.chip.gpu
        self.k, self.gpu = k, k.chip.gpu
        # Both change how many blocks are resident, so neither is a mere depth.
        self.warps = k.param("warps", "warps per block, on a GPU", "split", warps, most=32, upto=32)
        self.stages = k.param(
            "stages", "stages of the load pipeline, on a GPU", "split", [2, 3, 4, 5], upto=8
        )
        require_power_of_two(k, "warps", self.warps)
        self.threads = self.warps * WARP
        self.readers = d.maximum(self.warps // self.gpu.warp_group, 1)
        """Warps, or groups of them, that each read their operands from shared memory."""
        self.copies = d.maximum(1, self.stages - int(self.gpu.first_stage_in_registers))
        """Of each tile that is streamed through shared memory."""

    def launch(self, tasks: d.Expr) -> d.Expr:
        """Returns how many blocks the whole chip holds at once."""
        k, gpu, sms = self.k, self.gpu, self.k.chip.cores
        k.buffer("addresses", "registers", d.INT32, (self.threads, gpu.base_registers))
        each = d.let("thread_registers", d.ceil_div(k.kernel.used("registers"), 4 * self.threads))
        k.require(
            each <= gpu.thread_registers,
            f"with {{warps}} warps, a thread needs more than its {gpu.thread_registers} registers",
            "use more warps or smaller tiles",
        )
        fit = d.minimum(
            gpu.smem_bytes // (k.kernel.used("smem") + gpu.block_smem_bytes),
            gpu.registers // (d.align_up(each, REGISTER_GRAIN) * self.threads),
            gpu.warps // self.warps,
            gpu.blocks,
        )
        resident = d.let("resident", d.maximum(fit, 1))
        on_busiest = d.let("blocks_per_sm", d.ceil_div(tasks, sms))
        together = on_busiest / d.ceil_div(on_busiest, resident)
        alone = gpu.schedulers / self.warps
        k.kernel.sharing = d.let("sharing", d.maximum(together, alone) + gpu.warp_stall * alone)
        k.kernel.block_dim = tasks
        k.figures(resident_blocks=resident, thread_registers=each)
        return resident * sms
