"""What code for cross-entropy must keep to, as it takes the place of the vendor's own."""

from collections.abc import Mapping
from dataclasses import dataclass

from tiler.ir.expr import var
from tiler.ir.problem import Problem
from tiler.search.narrow import narrowed

CROSS_ENTROPY = "FusedCrossEntropyLossWithMaxSum"
FLAT_COLUMNS = 8
"""Up to this many, the vendor's kernel takes its flat path."""
BROADCAST_ROWS = 8


@dataclass(frozen=True)
class Input:
    """A place in an OpDef."""

    index: int
    optional: bool = False


_INPUTS = {
    "max": Input(0),
    "sum": Input(1),
    "predicted": Input(2),
    "logits": Input(5, optional=True),
}


def inputs_of(problem: Problem) -> Mapping[str, Input]:
    """By tensor name. The vendor's OpDef may have some that this kernel does not read."""
    if problem.kernel.drop_in == CROSS_ENTROPY:
        return _INPUTS
    names = [tensor.name for tensor in problem.kernel.tensors if tensor.role == "input"]
    return {name: Input(index) for index, name in enumerate(names)}


def state_claim(problem: Problem) -> str:
    """Says which of the vendor's kernels can read this TilingData. Empty for other operators."""
    if problem.kernel.drop_in != CROSS_ENTROPY:
        return ""
    if not problem.chip.vector.registers:
        return (
            f"This is no drop-in on {problem.chip.name}: the struct is that of {CROSS_ENTROPY} on "
            "the 950, which no kernel of the vendor's reads on this chip. Use it with your own."
        )
    return (
        f"This is a drop-in only for {CROSS_ENTROPY} as of ops-nn pull request 14270. Before "
        "that, as at e5c3fa93, the struct has nine fields (no aPerLoop) and the kernel has no "
        "flat path."
    )


def hold_to_vendor(problem: Problem) -> Problem:
    """The problem, less the tilings that the vendor's kernel would not follow."""
    kernel = problem.kernel
    if kernel.drop_in != CROSS_ENTROPY or not problem.chip.vector.registers:
        return problem
    if problem.shape["no_logits"]:
        return problem
    path = next(param for param in kernel.params if param.name == "path")
    flat, narrow = var("path").eq(path.labels.index("flat")), var("vocab") <= FLAT_COLUMNS
    needs = {
        f"the flat path up to {FLAT_COLUMNS} columns": flat | ~narrow,
        f"the broadcast path above {FLAT_COLUMNS} columns": ~flat | narrow,
        "row_depth 2 on the flat path": ~flat | var("row_depth").eq(2),
        f"aPerLoop {BROADCAST_ROWS} on the broadcast path": (
            flat | var("aPerLoop").eq(BROADCAST_ROWS)
        ),
    }
    return narrowed(problem, "the vendor's kernel", {}, needs)
