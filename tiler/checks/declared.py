"""The rules for what a user's kernel declares: its buffers, accesses, copies and splits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tiler.checks.limits import multiple, only_if, within
from tiler.ir.check import Breach, Check, Values
from tiler.ir.chip import BLOCK_BYTES, FRACTAL_ROWS
from tiler.ir.expr import COMPARISONS, Expr, align_up, as_expr, ceil_div, product, walk, where
from tiler.ir.fields import leaves
from tiler.ir.kernel import Kernel
from tiler.ir.program import Buffer, Tensor
from tiler.ir.words import plural

LONGEST_PADDED_ROW = (1 << 21) - 1
"""Bytes: the length field of a padded copy has 21 bits."""
LONGEST_BLOCKS = 65_535
"""An unpadded copy counts its length and its gaps in 32 B blocks, in 16 bits."""


def check_buffer(
    buffer: Buffer, align: int, sides: Sequence[Expr], granules: Sequence[str] = ()
) -> Iterator[Check]:
    """A buffer's sizes must be positive: a negative one would hide an overflow.

    `sides` is its shape before padding. `granules` names the last axes as the cube's m, n or k.
    """
    name, place, exists = buffer.name, buffer.place, buffer.count > 0
    yield within("limit", f"the count of {name}", buffer.count, 0, None, place)
    for side in sides:
        what = f"the size {side} of {name}" if side.args or side.names else f"a size of {name}"
        yield only_if(exists, within("limit", what, side, 1, None, place))
    if buffer.offset is not None:
        what = f"the offset of {name}"
        yield only_if(exists, within("out-of-bounds", what, buffer.offset, 0, None, place))
        yield only_if(exists, multiple(f"{name}'s offset", buffer.offset, align, place, " B"))
    for axis, side in zip(reversed(granules), reversed(sides), strict=False):
        unit = BLOCK_BYTES // buffer.dtype.size if axis == "k" else FRACTAL_ROWS
        why = f", the cube's granule for {buffer.dtype}"
        yield only_if(exists, multiple(f"{name}'s {axis} size", side, unit, place, why))


def access(kernel: Kernel, buffer: Buffer, start: Expr, end: Expr, place: str) -> Iterator[Check]:
    """Elements from `start` up to `end` must lie inside one slot."""
    size, name = buffer.dtype.size, buffer.name
    room = where(buffer.count > 0, buffer.bytes // size, 0)
    stated = product(buffer.shape)
    yield within("out-of-bounds", f"the offset into {name}", start, 0, None, place)
    yield within("out-of-bounds", f"the length in {name}", end - start, 0, None, place)

    def explain(values: Values) -> Breach:
        first, last, held = start.at(values), end.at(values), stated.at(values)
        if not buffer.count.at(values):
            return Breach(f"{name} is used but not allocated", "give both the same `when`")
        used = f"elements {first:,} to {last - 1:,}" if last > first + 1 else f"element {first:,}"
        return Breach(
            f"using {used} of {name} runs {last - held:,} past the {held:,} that it has",
            f"shorten it, or make room for a larger {name}",
            buffers=(buffer,),
        )

    def pad(elements: int) -> tuple[str, Expr]:
        unit = max(BLOCK_BYTES, buffer.align)
        padded = replace(buffer, bytes=align_up((stated + elements) * size, unit))
        after = replace(kernel, buffers=[padded if b is buffer else b for b in kernel.buffers])
        reserve = kernel.reserves.get(buffer.memory, 0)
        fits = after.used(buffer.memory) + reserve <= kernel.chip.memories[buffer.memory].capacity
        text = f"pad {name} by {plural(elements, 'element')}"
        # Growing it could break an address or a condition on the total, in ways not tried here.
        placed = any(b.offset is not None for b in kernel.buffers if b.memory == buffer.memory)
        fields = (field.value for field in leaves(kernel.fields))
        nodes = walk([*(check.holds for check in kernel.checks), *fields])
        watched = any(node.op == "let" and node.value.startswith("used(") for node in nodes)
        return text, fits & (not placed and not watched) & ((buffer.count > 0) | (end <= start))

    holds = (end <= room) | (end <= start)
    yield Check("out-of-bounds", name, holds, explain, place, excess=end - stated, remedy=pad)


@dataclass(frozen=True)
class Transfer:
    """A copy between a buffer and global memory, in either direction. Sizes are in elements."""

    buffer: Buffer
    elements: Expr
    rows: Expr
    padded: bool
    offset: Expr
    pitch: Expr | None
    tensor: Tensor | None
    tensor_offset: Expr
    tensor_pitch: Expr | None
    place: str


def transfer(kernel: Kernel, copy: Transfer) -> Iterator[Check]:
    """Each row starts on a 32 B boundary in the buffer and takes whole blocks there."""
    chip, name, place = kernel.chip, copy.buffer.name, copy.place
    unit = BLOCK_BYTES // copy.buffer.dtype.size
    row_bytes, taken = copy.elements * copy.buffer.dtype.size, align_up(copy.elements, unit)
    pitch = taken if copy.pitch is None else copy.pitch
    stride = copy.elements if copy.tensor_pitch is None else copy.tensor_pitch
    why = f" elements, which is {BLOCK_BYTES} B"
    yield within("limit", "a copy's row count", copy.rows, 0, chip.limits.copy_rows, place)
    yield within("out-of-bounds", f"the length of a copy of {name}", copy.elements, 0, None, place)
    yield multiple(f"the offset into {name}", copy.offset, unit, place, why)
    yield multiple(f"the pitch in {name}", pitch, unit, place, why)
    yield within("out-of-bounds", f"the gap between rows of {name}", pitch - taken, 0, None, place)
    if not copy.padded:
        yield _check_whole_blocks(copy, row_bytes, chip.padded_copy)
        gap = (stride - copy.elements) // unit
        for what, blocks in (("length", row_bytes // BLOCK_BYTES), ("gap in global memory", gap)):
            what = f"an unpadded copy's {what}, in 32 B blocks,"
            yield within("limit", what, blocks, None, LONGEST_BLOCKS, place)
        if copy.tensor_pitch is not None:
            yield multiple("an unpadded copy's pitch in global memory", stride, unit, place, why)
    elif chip.padded_copy:
        yield within("limit", "a padded copy's bytes", row_bytes, None, LONGEST_PADDED_ROW, place)
    else:
        lacking = Breach(f"{chip.name} has no padded copy", "copy whole 32 B blocks")
        yield Check("limit", "padded copy", as_expr(False), lambda _: lacking, place)
    end = where(copy.rows > 0, copy.offset + (copy.rows - 1) * pitch + taken, copy.offset)
    yield from access(kernel, copy.buffer, copy.offset, end, place)
    if copy.tensor is not None:
        what = f"the offset into {copy.tensor.name}"
        yield within("out-of-bounds", what, copy.tensor_offset, 0, None, place)
        yield within("out-of-bounds", f"the pitch in {copy.tensor.name}", stride, 0, None, place)
        last = copy.tensor_offset + (copy.rows - 1) * stride + copy.elements
        yield only_if(
            (copy.rows > 0) & (copy.elements > 0), _check_inside(copy.tensor, last, place)
        )


def _check_whole_blocks(copy: Transfer, row_bytes: Expr, can_pad: bool) -> Check:
    def explain(values: Values) -> Breach:
        size, unit = row_bytes.at(values), BLOCK_BYTES // copy.buffer.dtype.size
        fix = f"copy a multiple of {unit} elements"
        return Breach(
            f"an unpadded copy of {copy.buffer.name} moves {size:,} B, which is not a multiple "
            f"of {BLOCK_BYTES}: its last {size % BLOCK_BYTES} B are silently dropped",
            f"use a padded copy, or {fix}" if can_pad else fix,
        )

    return Check(
        "alignment", copy.buffer.name, (row_bytes % BLOCK_BYTES).eq(0), explain, copy.place
    )


def _check_inside(tensor: Tensor, end: Expr, place: str) -> Check:
    length = tensor.bytes // tensor.dtype.size

    def explain(values: Values) -> Breach:
        over, held = (end - length).at(values), length.at(values)
        return Breach(
            f"the copy runs {over:,} past the {held:,} elements of {tensor.name} in global memory",
            "copy the true length, with a padded copy",
        )

    return Check("out-of-bounds", tensor.name, end <= length, explain, place, excess=end - length)


def check_split(work: Expr, cores: Expr, share: Expr, place: str) -> Iterator[Check]:
    """Equal shares, of which the last may be smaller, must cover the work and none be empty."""

    def explain(values: Values) -> Breach:
        items, ways, each = work.at(values), cores.at(values), share.at(values)
        left = items - (ways - 1) * each
        start = f"{ways:,} shares of {each:,}"
        if left > each or each < 1 or ways < 1:
            message = f"{start} cover only {max(ways * each, 0):,} of {items:,} items"
            return Breach(message, f"make the share {ceil_div(work, cores)}")
        message = f"{start} leave the last core {left:,} of {items:,} items"
        return Breach(message, f"make the core count {ceil_div(work, share)}")

    holds = (cores > 0) & (cores * share >= work) & ((cores - 1) * share < work) & (share > 0)
    yield Check("require", "split", holds, explain, place)


def check_condition(holds: Expr, text: str, message: str, place: str) -> Check:
    def explain(values: Values) -> Breach:
        sides = ""
        if holds.op in COMPARISONS:
            left, right = (side.at(values) for side in holds.args)
            sides = f" (its sides are {left:,} and {right:,})"
        fault = f"`{text}` does not hold{sides}"
        return Breach(
            f"{message}: {fault}" if message else fault,
            f"change {' or '.join(sorted(holds.names)) or 'the condition'}",
            vague=True,
        )

    return Check("require", text, holds, explain, place)
