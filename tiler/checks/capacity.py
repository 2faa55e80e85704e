"""Do the buffers fit each memory?"""

from collections.abc import Iterator
from itertools import combinations

from tiler.ir.check import Breach, Check, Severity, Values
from tiler.ir.expr import Expr, as_expr
from tiler.ir.kernel import Kernel, allocated, extent
from tiler.ir.program import Buffer

NAMED_BUFFERS = 12
_TITLES = {"bias": "bias table", "fb": "FixPipe buffer", "registers": "registers"}


def memory_title(memory: str) -> str:
    return _TITLES.get(memory, memory.upper())


def safe_limit(kernel: Kernel, memory: str, reserve: int | None) -> Expr:
    """The bytes that a plan may use without a `reserved` finding."""
    limits = kernel.chip.memories[memory]
    if memory == "ub" and reserve is not None:
        return as_expr(limits.capacity - reserve)
    if memory in kernel.reserves:
        return limits.capacity - kernel.reserves[memory]
    if memory == "ub":
        return as_expr(min(limits.safe, limits.capacity - kernel.held_back))
    # The rest of L1 carries messages between cube and vector: without those it may be filled.
    exchanges = any(len(phase.units) == 2 for phase in kernel.phases)
    exchanges |= not kernel.phases and "ub" in kernel.memories
    return as_expr(limits.safe if exchanges else limits.capacity)


def overflow(kernel: Kernel) -> Iterator[Check]:
    """Past a memory's capacity, a kernel faults or computes wrong numbers."""
    for memory in kernel.memories:
        capacity = kernel.chip.memories[memory].capacity
        yield _fits(kernel, memory, "overflow", as_expr(capacity), "error")


def reserved(kernel: Kernel, reserve: int | None) -> Iterator[Check]:
    """Between the safe limit and the capacity, it works only if no library call needs the rest.

    That is a warning, unless the kernel itself says that the rest is needed.
    """
    for memory in kernel.memories:
        limit = safe_limit(kernel, memory, reserve)
        if limit.op != "const" or limit.value < kernel.chip.memories[memory].capacity:
            severity: Severity = "error" if memory in kernel.reserves else "warning"
            yield _fits(kernel, memory, "reserved", limit, severity)


def fullest(kernel: Kernel, memory: str, values: Values) -> tuple[str, list[Buffer]]:
    """The lifetime that needs most of a memory, and its buffers."""
    lifetime, buffers = max(kernel.lifetimes(memory).items(), key=lambda e: extent(e[1]).at(values))
    return lifetime, [buffer for buffer in buffers if buffer.count.at(values)]


def _fits(kernel: Kernel, memory: str, rule: str, limit: Expr, severity: Severity) -> Check:
    used, capacity = kernel.used(memory), kernel.chip.memories[memory].capacity
    title, hard = memory_title(memory), rule == "overflow"

    def explain(values: Values) -> Breach:
        need, most = used.at(values), limit.at(values)
        lifetime, buffers = fullest(kernel, memory, values)
        sizes = {buffer: extent([buffer]).at(values) for buffer in buffers}
        buffers.sort(key=lambda buffer: -sizes[buffer])
        parts = [
            f"{b.name} {'' if b.offset is None else 'ends at '}{sizes[b]:,}"
            for b in buffers[:NAMED_BUFFERS]
        ]
        parts += ["..."] * (len(buffers) > NAMED_BUFFERS)
        safe = f"the {'usable' if severity == 'error' else 'safe'} {most:,} of its {capacity:,} B"
        when = f" in phase {lifetime}" if lifetime else ""
        return Breach(
            f"{title} needs {need:,} B{when}, {need - most:,} B "
            f"more than {f'its capacity of {most:,} B' if hard else safe} ({', '.join(parts)})",
            _suggest_shrinking(buffers, need - most),
            f"{'overflows' if hard else 'passes the safe limit of'} {title} by {need - most:,} B",
            tuple(buffers),
            vague=bool(buffers),
        )

    holds = used <= limit if hard else (used <= limit) | (used > capacity)
    shrinks = not any(buffer.place for buffer in kernel.buffers)  # a user's sizes may do anything
    return Check(rule, title, holds, explain, "", severity, shrinks, excess=used - limit)


def _suggest_shrinking(buffers: list[Buffer], excess: int) -> str:
    if not buffers:
        return "reserve less"
    largest = buffers[0]
    if len(buffers) == 1:
        return f"shrink {largest.name} ({largest.formula}) by {excess:,} B"
    return f"shrink the buffers by {excess:,} B; the largest is {largest.name} ({largest.formula})"


def overlap(kernel: Kernel) -> Iterator[Check]:
    """Nothing keeps a hand-placed buffer clear of the others in its lifetime."""
    for memory in kernel.memories:
        pairs: dict[tuple[Buffer, Buffer], None] = {}
        for lifetime, buffers in kernel.lifetimes(memory).items():
            placed = [buffer for buffer in buffers if buffer.offset is not None]
            pairs.update(dict.fromkeys(combinations(placed, 2)))
            if len(placed) < len(buffers):
                what = f"the buffers without an offset{f' in phase {lifetime}' if lifetime else ''}"
                yield from (_apart(b, what, as_expr(0), allocated(buffers)) for b in placed)
        for other, buffer in pairs:
            assert other.offset is not None
            yield _apart(buffer, other.name, other.offset, other.count * other.bytes)


def _apart(buffer: Buffer, other: str, start: Expr, size: Expr) -> Check:
    mine, my_size = buffer.offset, buffer.count * buffer.bytes
    assert mine is not None
    end, my_end = start + size, mine + my_size

    def explain(values: Values) -> Breach:
        return Breach(
            f"{buffer.name} at bytes {mine.at(values):,} to {my_end.at(values):,} overlaps "
            f"{other} at {start.at(values):,} to {end.at(values):,}",
            f"move {buffer.name}, or give them different phases if they share space on purpose",
        )

    holds = (mine >= end) | (my_end <= start) | size.eq(0) | my_size.eq(0)
    return Check("out-of-bounds", f"{buffer.name} and {other}", holds, explain, buffer.place)
