"""How many cycles a step holds its pipe: a fixed head, plus size over rate."""

from collections.abc import Callable

from tiler.ir.chip import BINARY, BLOCK_BYTES, FRACTAL_ROWS, PACKED, REPEAT_BYTES, Chip, Path
from tiler.ir.expr import (
    Expr,
    Value,
    align_up,
    apply,
    as_expr,
    ceil_div,
    let,
    maximum,
    minimum,
    signature,
    total,
    var,
    where,
)
from tiler.ir.program import Compute, Copy, Instruction, Mmad, Step, Tensor

LANES = REPEAT_BYTES // 4


def share_name(tensor: Tensor) -> str:
    """The variable for a core's share of the chip's bandwidth to a tensor, in cycles per byte."""
    return f"_share of {tensor.name}"


def miss_name(tensor: Tensor) -> str:
    """The variable for the fraction of a tensor's traffic that misses L2."""
    return f"_miss of {tensor.name}"


def price_launch(chip: Chip, blocks: Value, uses_cube: bool, uses_vector: Value) -> Expr:
    """In microseconds. Each core that is started counts as a block."""
    costs = chip.overheads
    us = as_expr(costs.launch_us) + costs.block_us * blocks
    if uses_cube:
        vector_cores = chip.vectors_per_core if chip.split else 0
        us = (
            us
            + costs.cube_launch_us
            + where(uses_vector, costs.block_us * vector_cores, 0.0) * blocks
        )
    return us


def price_step(
    step: Step, chip: Chip, issuers: int, sharing: Expr | None = None, drains: bool = False
) -> Expr:
    """The cycles for which a step holds its pipe.

    `issuers` is how many cores run this step for each core that the phase counts.
    `sharing` stretches the work on a core that several blocks share. Heads and latencies stay as
    they are, which is how resident blocks hide them.
    A copy that `drains` holds its pipe until its data has arrived.
    """

    def stretch(work: Value) -> Expr:
        return as_expr(work if sharing is None else work * sharing)

    if isinstance(step, Copy):
        cycles = _price_copy(step, chip, issuers, stretch, drains)
    elif isinstance(step, Mmad):
        cycles = chip.cube.head + stretch(_price_mmad(step, chip))
    else:
        cycles = step.stall + stretch(_price_vector(step, chip))
    return apply("ceil", cycles)


def _price_copy(
    copy: Copy, chip: Chip, issuers: int, stretch: Callable[[Value], Expr], drains: bool
) -> Expr:
    path = chip.path(*copy.route)
    size = copy.rows * copy.row_bytes
    if copy.tensor is None:
        return path.head + stretch(size / path.rate)
    hit, miss = 1 / path.rate, 1 / min(path.rate, chip.bandwidth.core_memory_rate)
    alone = stretch(hit + var(miss_name(copy.tensor)) * (miss - hit))
    alone, shared = let("alone", alone), var(share_name(copy.tensor)) * issuers
    slowdown = alone / hit
    if copy.strides and path.alias_cost != 1:
        alone = alone * where((copy.strides[0] % path.alias_bytes).eq(0), path.alias_cost, 1)
    if copy.strides and path.access_bytes > 1:
        widest = minimum(path.access_bytes, apply("low_bit", copy.strides[0]))
        alone = let("alone", alone * path.access_bytes / widest)
    if copy.strides and path.row_overhead:
        shared = let("shared", shared * (1 + path.row_overhead / copy.row_bytes))
    cycles = size * (maximum(alone, shared) + chip.bandwidth.queueing * minimum(alone, shared))
    if drains:  # while one core waits, the others take its share of the bandwidth
        cycles = maximum(cycles, size * alone + path.latency)
    if copy.atomic:
        cycles = cycles * chip.bandwidth.atomic_cost
    if not copy.strides:
        return path.head + maximum(cycles, size * (path.request_cycles / path.request_bytes))
    per_row = count_requests_per_row(copy, path) * path.request_cycles * slowdown
    if path.ragged_cycles:
        per_row = maximum(per_row, where(copy.row_bytes % BLOCK_BYTES > 0, path.ragged_cycles, 0))
    by_request = copy.rows * per_row + (path.latency if drains else 0)
    return path.head * ceil_div(copy.rows, chip.limits.copy_rows) + maximum(cycles, by_request)


def count_requests_per_row(copy: Copy, path: Path) -> Expr:
    """How many naturally aligned pieces a row splits into, on average over where rows start.

    With starts spread evenly over the multiples of `grain`, a row wholly holds
    (length - piece + grain) / piece aligned pieces of each larger size, and each of those
    replaces two of the size below.
    """
    alignment = minimum(path.request_bytes, *(apply("low_bit", s) for s in copy.strides))
    alignment = let("alignment", alignment)
    grain = let("grain", maximum(alignment, BLOCK_BYTES))
    length = let("length", align_up(copy.row_bytes + (grain - alignment), grain))
    pieces = [BLOCK_BYTES << i for i in range(1, (path.request_bytes // BLOCK_BYTES).bit_length())]
    reach = let("reach", length + grain)
    merged = total(where(grain < piece, maximum(reach - piece, 0) / piece, 0) for piece in pieces)
    return let("requests_per_row", length / grain - let("merged", merged))


def _price_mmad(mmad: Mmad, chip: Chip) -> Expr:
    steps = (
        ceil_div(mmad.m, FRACTAL_ROWS)
        * ceil_div(mmad.n, FRACTAL_ROWS)
        * ceil_div(mmad.k, 8 * BLOCK_BYTES // mmad.dtype.bits)
    )
    return steps * chip.cube.cycles[mmad.dtype.name]


def _price_vector(compute: Compute, chip: Chip) -> Expr:
    vector = chip.vector
    cycles = {**vector.cycles, "dequant": vector.dequant_cycles}
    terms: list[Value] = []
    if vector.registers and compute.instructions:  # the whole chain has one head
        terms.append(vector.head)
    alike: dict[tuple[int, int, int], list[Instruction]] = {}
    for instruction in compute.instructions:
        lanes = REPEAT_BYTES // instruction.size if instruction.name in PACKED else LANES
        key = (signature(instruction.elements), signature(instruction.rows), lanes)
        alike.setdefault(key, []).append(instruction)
    for (_, _, lanes), group in alike.items():
        repeats = let("repeats", ceil_div(group[0].elements, lanes) * group[0].rows)
        per_repeat = round(sum(cycles[each.name] for each in group), 9)
        if len(compute.instructions) == 1 and group[0].name in BINARY:
            per_repeat = max(per_repeat, vector.load_cycles)
        terms.append(repeats * per_repeat)
        if not vector.registers:
            terms.append(ceil_div(repeats, chip.limits.repeats) * (vector.head * len(group)))
    return total(terms)
