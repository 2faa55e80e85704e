"""What reaches device memory and what L2 serves.

L2 is a cliff: data is still there on its next use only if all that was touched in between fits.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tiler.model.expr import Expr, Value, product, total, where
from tiler.model.kernel import Kernel
from tiler.model.program import Tensor
from tiler.model.tape import Tape


class MemorySystem:
    def __init__(self, kernel: Kernel, cache: str) -> None:
        chip = kernel.chip
        bytes_per_cycle = 1e6 / chip.clock_mhz
        self.memory_rate = chip.bandwidth.memory_tbps * bytes_per_cycle
        self.l2_rate = max(chip.bandwidth.l2_tbps * bytes_per_cycle, self.memory_rate)
        self._tensors = kernel.tensors
        self._room = int(chip.bandwidth.l2_bytes * chip.bandwidth.l2_usable)
        self._workspace = kernel.workspace
        self.data = total(t.bytes for t in kernel.tensors if t.role != "workspace")
        """The bytes that any kernel for this problem must move."""
        self.resident = (self.data <= self._room) if cache == "warm" else False
        self._misses = Tape(map(self._miss_bytes, kernel.tensors))

    def _miss_bytes(self, tensor: Tensor) -> Expr:
        if tensor.role == "workspace":
            return where(self._workspace <= self._room, 0.0, float("inf"))
        passes = product(
            where(self._workspace + reuse.working_set <= self._room, 1, reuse.passes)
            for reuse in tensor.reuse
        )
        stays: Value = (self.data + self._workspace <= self._room) & self.resident
        return where(stays, 0.0, 1.0 * tensor.bytes * passes)

    def serve(
        self, traffic: Mapping[Tensor, Any], values: Mapping[str, Any]
    ) -> tuple[dict[Tensor, Any], Any, Any]:
        """Each tensor's cycles per byte with the whole chip's bandwidth, then the bytes through
        L2 and the bytes through memory."""
        per_byte = {}
        l2_bytes = memory_bytes = 0.0
        for tensor, limit in zip(self._tensors, self._misses.on_arrays(values), strict=True):
            moved = traffic.get(tensor, 0.0)
            missed = np.minimum(limit, moved)
            share = missed / np.maximum(moved, 1.0)
            per_byte[tensor] = share / self.memory_rate + (1 - share) / self.l2_rate
            l2_bytes, memory_bytes = l2_bytes + moved, memory_bytes + missed
        return per_byte, l2_bytes, memory_bytes
