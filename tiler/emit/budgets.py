"""A plan's launch settings and buffer sizes as C++ constants, with an assertion per memory."""

from collections.abc import Iterator

from tiler.checks.capacity import memory_title
from tiler.emit import cpp
from tiler.ir.errors import InputError
from tiler.ir.plan import Plan
from tiler.ir.program import Buffer


def name_buffers(buffers: list[Buffer]) -> dict[Buffer, str]:
    """A C++ name for each buffer, such as `UbLogits`.

    Two of an operator's buffers may share a name, as they are then never in use together.
    """
    names: dict[Buffer, str] = {}
    for buffer in buffers:
        if buffer.place:
            cpp.check_identifier(buffer.name, "buffer", buffer.place, prefixed=True)
        name = cpp.camel(buffer.memory) + cpp.camel(buffer.name)
        if buffer.place and name in names.values():
            raise InputError(
                f"{buffer.place}: {buffer.name} and an earlier buffer would both be {name} in C++. "
                "Rename one."
            )
        names[buffer] = name
    return names


def write_constants(plan: Plan) -> Iterator[str]:
    kernel, values = plan.basis.problem.kernel, plan.basis.values
    if kernel.phases or kernel.block_dim_place:
        lines = [f"constexpr uint32_t kBlockDim = {plan.block_dim};"]
        if kernel.phases:
            workspace = plan.workspace_bytes
            lines.append(f"constexpr uint64_t kTilingKey = {plan.tiling_key};")
            lines.append(f"constexpr uint64_t kWorkspaceBytes = {workspace};  // with the system's")
        yield "\n".join(lines)
    names = name_buffers([b for b in kernel.buffers if b.count.at(values)])
    for memory, use in plan.memory.items():
        if use["used"]:
            yield "\n".join(_write_memory(plan, memory, names))


def _write_memory(plan: Plan, memory: str, names: dict[Buffer, str]) -> Iterator[str]:
    use, title, values = plan.memory[memory], memory_title(memory), plan.basis.values
    yield f"// {title}: {use['used']:,} of {use['capacity']:,} B"
    for buffer, name in names.items():
        if buffer.memory == memory:
            sizes = {"Offset": buffer.offset, "Slots": buffer.count, "Bytes": buffer.bytes}
            for what, size in sizes.items():
                if size is not None:
                    yield f"constexpr uint32_t k{name}{what} = {size.at(values)};"
    assertions = {}
    for lifetime, buffers in plan.basis.problem.kernel.lifetimes(memory).items():
        sizes_of = {b: f"k{names[b]}Slots * k{names[b]}Bytes" for b in buffers if b in names}
        ends = [" + ".join(size for b, size in sizes_of.items() if b.offset is None)]
        ends += [
            f"k{names[b]}Offset + {size}" for b, size in sizes_of.items() if b.offset is not None
        ]
        assertions.update({end: lifetime for end in ends if end})
    for end, lifetime in assertions.items():
        if lifetime:
            yield cpp.comment(f"In phase {lifetime}")
        yield cpp.static_assert(f"{end} <= {use['capacity']}", f"{title} overflows")
