"""What reaches device memory and what L2 serves.

L2 is a cliff: data is still there on its next use only if all that was touched in between fits.
Writes land in L2, and reach memory only as they are pushed out.
"""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from tiler.ir.chip import Chip
from tiler.ir.expr import Expr, Value, as_expr, let, maximum, minimum, product, total, where
from tiler.ir.kernel import Kernel
from tiler.ir.program import Tensor
from tiler.ir.tape import Tape
from tiler.sim.costs import miss_name, share_name

EVERYTHING = 1e30
_ON_EXPRESSIONS = SimpleNamespace(minimum=minimum, maximum=maximum, let=let)
_ON_NUMBERS = SimpleNamespace(minimum=np.minimum, maximum=np.maximum, let=lambda _, value: value)


class Flow(NamedTuple):
    """Where a kernel's traffic goes, as expressions or as numbers."""

    misses: dict[Tensor, Any]
    """The fraction of each tensor's traffic that misses L2."""
    crowding: Any
    """How much longer a load from memory takes for the writes that it pushes out of L2."""
    l2_bytes: Any
    memory_bytes: Any
    l2_floor: Any
    """The cycles that L2 needs to pass its bytes."""
    memory_floor: Any


class Rates:
    """The chip's bandwidths, in bytes per cycle, and the bytes of L2 that a kernel can count on."""

    def __init__(self, chip: Chip) -> None:
        bytes_per_cycle = 1e6 / chip.clock_mhz
        self.memory_rate = chip.bandwidth.memory_tbps * bytes_per_cycle
        self.l2_rate = max(chip.bandwidth.l2_tbps * bytes_per_cycle, self.memory_rate)
        self.write_cost = chip.bandwidth.l2_write_cost
        self.room = int(chip.bandwidth.l2_bytes * chip.bandwidth.l2_usable)

    def share(self, miss: Any, sharers: Any, crowding: Any = None) -> Any:
        """A core's cycles for each byte, while `sharers` cores draw on the bandwidth."""
        slowed = miss if crowding is None else miss * crowding
        return sharers * (slowed / self.memory_rate + (1 - miss) / self.l2_rate)

    def find_l2_cost(self, tensor: Tensor) -> float:
        """How much of L2's bandwidth a byte takes. A workspace reuses the lines that it has."""
        return self.write_cost if tensor.role == "output" else 1.0


def find_misses(chip: Chip, cache: str) -> float:
    """The share of an input that is not in L2 at the start, if all of them fit there."""
    return {"cold": 1.0, "warm": 0.0, "model": chip.bandwidth.model_misses}[cache]


class MemorySystem(Rates):
    def __init__(self, kernel: Kernel, cache: str) -> None:
        super().__init__(kernel.chip)
        self._tensors, self._stream_gain = kernel.tensors, kernel.chip.bandwidth.stream_gain
        hot = [t.bytes for t in kernel.tensors if t.role == "workspace" and not t.reuse]
        self._workspace = let("hot_workspace", total(hot))
        self._kernel_workspace = kernel.workspace
        self.data = total(t.bytes for t in kernel.tensors if t.role != "workspace")
        """The bytes that any kernel for this problem must move."""
        self._cache, self._missed = cache, find_misses(kernel.chip, cache)
        self.least = total(
            self._weigh(t, self._count_first_misses(t))
            for t in kernel.tensors
            if t.role != "workspace"
        )
        """The bytes that any kernel must move to or from memory, weighed by their cost."""
        self._limits = Tape(map(self.miss_bytes, kernel.tensors))

    def _weigh(self, tensor: Tensor, missed: Any) -> Any:
        """Streamed bytes take less of the memory's time than others."""
        return missed / self._stream_gain if tensor.streamed else missed

    def _count_first_misses(self, tensor: Tensor) -> Expr:
        if tensor.role == "output":
            return tensor.bytes * self._find_evicted(self.data)
        return self._find_miss(tensor, self.data, 1) * tensor.bytes

    def _find_evicted(self, footprint: Expr) -> Expr:
        """The share of what is written that L2 must pass on before the kernel ends."""
        evicted = maximum(1 - self.room / maximum(footprint, 1), 0)
        if self._cache == "model":
            evicted = maximum(evicted, self._missed)
        return let("evicted", evicted)

    def _find_miss(self, tensor: Tensor, footprint: Expr, passes: Value) -> Expr:
        """How many times over an input comes from memory."""
        if self._cache == "cold":
            return 1.0 * as_expr(passes)
        is_stored = tensor.stored if self._cache == "model" else False
        return where((footprint <= self.room) & ~as_expr(is_stored), self._missed, 1.0 * passes)

    def miss_bytes(self, tensor: Tensor) -> Expr:
        """The most of its traffic that can miss L2."""
        if tensor.role == "workspace" and not tensor.reuse:
            return where(self._workspace <= self.room, 0.0, EVERYTHING)
        if tensor.role == "workspace":
            fits = self.data + self._kernel_workspace <= self.room
            return where(fits, 0.0, 1.0 * tensor.bytes * product(r.passes for r in tensor.reuse))
        passes = product(
            where(self._workspace + reuse.working_set <= self.room, 1, reuse.passes)
            for reuse in tensor.reuse
        )
        if tensor.role == "output":
            return tensor.bytes * self._find_evicted(self.data + self._workspace)
        return self._find_miss(tensor, self.data + self._workspace, passes) * tensor.bytes

    def serve(self, traffic: Mapping[Tensor, Expr]) -> Flow:
        """Where the traffic goes, given the bytes copied to or from each tensor."""
        return self._serve(traffic, {t: self.miss_bytes(t) for t in traffic}, _ON_EXPRESSIONS)

    def serve_numbers(self, traffic: Mapping[Tensor, Any], values: Mapping[str, Any]) -> Flow:
        """As `serve`, for numbers or arrays of them."""
        limits = dict(zip(self._tensors, self._limits.on_arrays(values), strict=True))
        return self._serve({t: traffic[t] for t in limits if t in traffic}, limits, _ON_NUMBERS)

    def _serve(
        self, traffic: Mapping[Tensor, Any], limits: Mapping[Tensor, Any], math: SimpleNamespace
    ) -> Flow:
        missed, misses = [], {}
        for tensor, moved in traffic.items():
            missed.append(math.let(f"{tensor.name} missed", math.minimum(limits[tensor], moved)))
            misses[tensor] = math.let(f"{tensor.name} miss", missed[-1] / math.maximum(moved, 1.0))
        read, written = (
            sum(misses[t] * moved for t, moved in traffic.items() if t.role == role)
            for role in ("input", "output")
        )
        l2_bytes, memory_bytes = (sum(traffic.values()), sum(missed)) if traffic else (0.0, 0.0)
        weighed = sum(map(self._weigh, traffic, missed)) if traffic else 0.0
        l2_load = sum((self.find_l2_cost(t) * moved for t, moved in traffic.items()), 0.0)
        return Flow(
            misses,
            math.let("crowding", 1 + math.minimum(written / math.maximum(read, 1.0), 1)),
            l2_bytes,
            memory_bytes,
            math.let("l2 floor", l2_load / self.l2_rate),
            math.let("memory floor", weighed / self.memory_rate),
        )

    def variables(
        self, misses: Mapping[Tensor, Any], sharers: Any, crowding: Any
    ) -> dict[str, Any]:
        """What the cost of a copy depends on, while `sharers` cores draw on the bandwidth."""
        values = {}
        for tensor, miss in misses.items():
            values[miss_name(tensor)] = miss
            slowing = self._weigh(tensor, crowding) if tensor.role == "input" else None
            values[share_name(tensor)] = self.share(miss, sharers, slowing)
        return values
