"""Do the buffers fit each memory?"""

from collections.abc import Iterator

from tiler.model.kernel import Kernel
from tiler.rules.check import Check, Values


def memory_title(memory: str) -> str:
    return "bias table" if memory == "bias" else memory.upper()


def safe_limit(kernel: Kernel, memory: str, reserve: int | None) -> int:
    """The bytes that a plan may use without a warning."""
    limits = kernel.chip.memories[memory]
    if memory != "ub":
        # The rest of L1 carries messages between cube and vector: without those it may be filled.
        exchanges = any(len(phase.units) == 2 for phase in kernel.phases)
        return limits.safe if exchanges else limits.capacity
    if reserve is not None:
        return limits.capacity - reserve
    return min(limits.safe, limits.capacity - kernel.held_back)


def overflow(kernel: Kernel) -> Iterator[Check]:
    """Past a memory's capacity, a kernel faults or computes wrong numbers."""
    for memory in kernel.memories:
        yield _fits(kernel, memory, kernel.chip.memories[memory].capacity)


def reserved(kernel: Kernel, reserve: int | None) -> Iterator[Check]:
    """Between the safe limit and the capacity, it works only if no library call needs the rest."""
    for memory in kernel.memories:
        limit = safe_limit(kernel, memory, reserve)
        if limit < kernel.chip.memories[memory].capacity:
            yield _fits(kernel, memory, limit)


def _fits(kernel: Kernel, memory: str, limit: int) -> Check:
    used, capacity = kernel.used(memory), kernel.chip.memories[memory].capacity
    title, hard = memory_title(memory), limit == capacity

    def explain(values: Values) -> tuple[str, str, str]:
        need = used.at(values)
        sizes = {b: (b.count * b.bytes).at(values) for b in kernel.buffers if b.memory == memory}
        parts = ", ".join(f"{buffer.name} {size:,}" for buffer, size in sizes.items() if size)
        largest = max(sizes, key=sizes.__getitem__)
        what = (
            f"its capacity of {limit:,} B" if hard else f"the safe {limit:,} of its {capacity:,} B"
        )
        return (
            f"{title} needs {need:,} B, {need - limit:,} B more than {what} ({parts})",
            f"shrink {largest.name} = {largest.formula}",
            f"{'overflows' if hard else 'passes the safe limit of'} {title} by {need - limit:,} B",
        )

    if hard:
        return Check("overflow", used <= limit, explain, monotonic=True)
    return Check("reserved", used <= limit, explain, "warning", monotonic=True)
