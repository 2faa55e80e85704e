"""What reaches device memory and what L2 serves.

L2 is a cliff: data is still there on its next use only if all that was touched in between fits.
Writes land in L2, and reach memory only as they are pushed out.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tiler.ir.expr import Expr, let, maximum, product, total, where
from tiler.ir.kernel import Kernel
from tiler.ir.program import Tensor
from tiler.ir.tape import Tape
from tiler.sim.costs import miss_name, share_name

EVERYTHING = 1e30


class MemorySystem:
    def __init__(self, kernel: Kernel, cache: str) -> None:
        chip = kernel.chip
        bytes_per_cycle = 1e6 / chip.clock_mhz
        self.memory_rate = chip.bandwidth.memory_tbps * bytes_per_cycle
        self.l2_rate = max(chip.bandwidth.l2_tbps * bytes_per_cycle, self.memory_rate)
        self._tensors = kernel.tensors
        hot = [t.bytes for t in kernel.tensors if t.role == "workspace" and not t.reuse]
        self._room = int(chip.bandwidth.l2_bytes * chip.bandwidth.l2_usable)
        self._workspace = let("hot_workspace", total(hot))
        self._kernel_workspace = kernel.workspace
        self.data = total(t.bytes for t in kernel.tensors if t.role != "workspace")
        """The bytes that any kernel for this problem must move."""
        self._warm = cache == "warm"
        self._evicted = let("evicted", maximum(1 - self._room / maximum(self.data, 1), 0))
        """The share of what is written that L2 must pass on before the kernel ends."""
        self.least = total(self._first_misses(t) for t in kernel.tensors if t.role != "workspace")
        """The bytes that any kernel must move to or from memory."""
        self._misses = Tape(map(self.miss_bytes, kernel.tensors))

    def _first_misses(self, tensor: Tensor) -> Expr:
        if tensor.role == "output":
            return tensor.bytes * self._evicted
        return where((self.data <= self._room) & self._warm, 0.0, 1.0 * tensor.bytes)

    def miss_bytes(self, tensor: Tensor) -> Expr:
        """The most of its traffic that can miss L2."""
        if tensor.role == "workspace" and not tensor.reuse:
            return where(self._workspace <= self._room, 0.0, EVERYTHING)
        if tensor.role == "workspace":
            fits = self.data + self._kernel_workspace <= self._room
            return where(fits, 0.0, 1.0 * tensor.bytes * product(r.passes for r in tensor.reuse))
        passes = product(
            where(self._workspace + reuse.working_set <= self._room, 1, reuse.passes)
            for reuse in tensor.reuse
        )
        if tensor.role == "output":
            crowded = maximum(1 - self._room / maximum(self.data + self._workspace, 1), 0)
            return tensor.bytes * let("evicted", crowded)
        stays = (self.data + self._workspace <= self._room) & self._warm
        return where(stays, 0.0, 1.0 * tensor.bytes * passes)

    def serve(
        self, traffic: Mapping[Tensor, Any], values: Mapping[str, Any]
    ) -> tuple[dict[Tensor, Any], Any, Any]:
        """The fraction of each tensor's traffic that misses, then all bytes through L2 and all
        through memory."""
        misses = {}
        l2_bytes = memory_bytes = 0.0
        for tensor, limit in zip(self._tensors, self._misses.on_arrays(values), strict=True):
            moved = traffic.get(tensor, 0.0)
            missed = np.minimum(limit, moved)
            misses[tensor] = missed / np.maximum(moved, 1.0)
            l2_bytes, memory_bytes = l2_bytes + moved, memory_bytes + missed
        return misses, l2_bytes, memory_bytes

    def crowding(self, misses: Mapping[Tensor, Any], traffic: Mapping[Tensor, Any]) -> Any:
        """How much longer a load from memory takes for the writes that it pushes out of L2."""
        read, written = (
            sum(misses[t] * moved for t, moved in traffic.items() if t.role == role)
            for role in ("input", "output")
        )
        return 1 + np.minimum(written / np.maximum(read, 1.0), 1)

    def variables(
        self, misses: Mapping[Tensor, Any], sharers: Any, crowding: Any = 1
    ) -> dict[str, Any]:
        """What the cost of a copy depends on, while `sharers` cores draw on the bandwidth."""
        values = {}
        for tensor, miss in misses.items():
            values[miss_name(tensor)] = miss
            slowed = miss * crowding if tensor.role == "input" else miss
            values[share_name(tensor)] = sharers * (
                slowed / self.memory_rate + (1 - miss) / self.l2_rate
            )
        return values
