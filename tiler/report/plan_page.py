"""The parts of a page that say what `tiler plan` prints."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from markupsafe import Markup

from tiler.checks.capacity import find_fullest, memory_title
from tiler.ir.fields import flatten
from tiler.ir.plan import Plan
from tiler.report import plan as words
from tiler.report.page import (
    box,
    colour,
    facts,
    fold,
    legend,
    note,
    part,
    percent,
    table,
    tag,
)

MOST_SLOTS = 16
"""A buffer with more is drawn as one box."""
GOLDEN = (
    "The golden tiling is what tiler plan gives with nothing pinned and no vendor's rule: the "
    "plainest of those that are predicted to be fastest."
)
PIPES = {
    "mte2": "loads from global memory",
    "mte1": "copies from L1 to L0, the cube's own memories",
    "cube": "the matrix unit",
    "fixpipe": "stores the cube's results from L0C",
    "vector_mte2": "loads from global memory, on the vector cores",
    "vector": "the vector unit",
    "mte3": "stores from UB, the vector unit's memory",
    "scalar": "runs the kernel's own code, and issues the other pipes' steps",
    "load": "loads from global memory",
    "shared": "reads from shared memory",
    "store": "stores to global memory",
    "l2": "the bandwidth of the L2 cache, which all cores share",
    "memory": "the bandwidth of global memory, which all cores share",
}
GPU_PIPES = {"cube": "the tensor cores", "vector": "the CUDA cores"}


class _Placed(NamedTuple):
    """A buffer in its memory."""

    name: str
    start: int
    slots: int
    size: int
    formula: str


def format_pairs(values: Mapping[str, object]) -> str:
    return " ".join(words.pairs(values))


def list_warnings(plan: Plan) -> list[str]:
    return [f"{each['message']}. Fix: {each['fix']}." for each in plan.warnings]


def draw_head(plan: Plan, prediction: Iterable[str]) -> Markup:
    return facts(
        {
            "Shape": [format_pairs(plan.shape)],
            "Chip": [f"{plan.chip}, {plan.cache} cache"],
            "Tiling": [format_pairs(plan.tiling), *words.describe_origin(plan)],
            "Warning": list_warnings(plan),
            "Note": (f"{text}." for text in plan.notes),
            "Predicted": prediction,
            "Waves": [words.describe_waves(plan)],
        }
    )


def draw_launch(plan: Plan) -> Markup:
    data = format_pairs(dict(flatten("", plan.tiling_data)))
    rows = {"TilingData": [data], "Launch": [" ".join(words.describe_launch(plan))]}
    return part("launch", "For the host", facts(rows))


def draw_busy(plan: Plan, on_gpu: bool = False) -> Markup:
    """It also tells the reader what each pipe is."""
    meanings = PIPES | GPU_PIPES if on_gpu else PIPES
    loads = sorted({**plan.pipes, **plan.bandwidth}.items(), key=lambda load: -load[1])
    rows = ([name, f"{share:.0%}", meanings.get(name, "")] for name, share in loads)
    return part(
        "pipes",
        "Pipes",
        note(
            "A core's pipes work at the same time, each on its own steps in order. These are "
            "shares of the whole predicted time, with the launch."
        ),
        table(["pipe", "busy", "what it is"], rows),
    )


def draw_memory(plan: Plan) -> Markup:
    placed = {name: list(_place_buffers(plan, name)) for name in plan.memory}
    rows = (
        [memory_title(name), b.name, f"{b.slots} × {b.size:,} B", f"{b.start:,}", b.formula]
        for name, buffers in placed.items()
        for b in buffers
    )
    return part(
        "memory",
        "Memory",
        *(tag("p", f"Each SM {text}.") for text in words.describe_residents(plan)),
        *_draw_memories(plan, placed, words.count_residents(plan)),
        fold(
            "Each buffer's place and formula", table(["in", "buffer", "slots", "from byte"], rows)
        ),
    )


def draw_memory_totals(plan: Plan) -> Markup:
    """For a plan that knows only the sum of each memory's buffers."""
    return part("memory", "Memory", *_draw_memories(plan, {}, 1)) if plan.memory else Markup()


def _place_buffers(plan: Plan, memory: str) -> Iterator[_Placed]:
    values, top = plan.basis.values, 0
    for buffer in find_fullest(plan.basis.problem.kernel, memory, values)[1]:
        size, count = buffer.bytes.at(values), buffer.count.at(values)
        start = top if buffer.offset is None else buffer.offset.at(values)
        if buffer.offset is None:
            top += size * count
        yield _Placed(buffer.name, start, count, size, buffer.formula)


def _draw_memories(
    plan: Plan, placed: Mapping[str, list[_Placed]], blocks: int
) -> Iterator[Markup]:
    """All on one scale."""
    memories = {name: use for name, use in plan.memory.items() if use["used"]}
    largest = max((use["capacity"] for use in memories.values()), default=1)
    for name, use in memories.items():
        buffers = placed.get(name, [])
        yield tag("p", tag("b", f"{memory_title(name)} "), _describe_use(use, blocks))
        track = tag("div", *_draw_boxes(use, buffers, blocks, largest), class_="track tall")
        yield tag("div", track, class_="chart")
        keys = [
            (f"{b.name} {b.slots}×{words.format_bytes(b.size)}", colour(n))
            for n, b in enumerate(buffers)
        ]
        yield legend([*keys, *([("the other blocks", "c7 faint")] if blocks > 1 else [])])
    if any(use["safe"] < use["capacity"] for use in memories.values()):
        yield note("A dashed line is a safe limit: library calls may need the rest.")


def _describe_use(use: Mapping[str, Any], blocks: int) -> str:
    used, capacity = use["used"], use["capacity"]
    text = f"{blocks * used / capacity:.0%}: {blocks * used:,} of {capacity:,} B"
    if capacity % 1024 == 0:
        text += f" ({words.format_bytes(capacity)})"
    if blocks > 1:
        text += f", which is {used:,} B or {used / capacity:.0%} for each block"
    return f"{text}; safe up to {use['safe']:,} B" if use["safe"] < capacity else text


def _draw_boxes(
    use: Mapping[str, Any], buffers: list[_Placed], blocks: int, largest: int
) -> Iterator[Markup]:
    used = use["used"] / largest
    yield box(0, use["capacity"] / largest, "well")
    if not buffers:
        yield box(0, used, "c0")
    for index, buffer in enumerate(buffers):
        hint = f"{buffer.name}: {buffer.slots} × {buffer.size:,} B from byte {buffer.start:,}"
        count = buffer.slots if buffer.slots <= MOST_SLOTS else 1
        width = buffer.size * buffer.slots / count / largest
        for slot in range(count):
            start = buffer.start / largest + slot * width
            yield box(start, width, f"{colour(index)} parted", hint, [buffer.name])
    for block in range(1, blocks):
        yield box(block * used, used, "c7 faint parted", words=[f"block {block + 1}"])
    if use["safe"] < use["capacity"]:
        yield tag("div", class_="limit", style=f"left:{percent(use['safe'] / largest)}")
