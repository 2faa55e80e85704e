"""What emitted code must keep to, as it takes the place of the vendor's own."""

from tiler import describe as d

VENDOR_TYPE = "FusedCrossEntropyLossWithMaxSum"
INPUTS = {"max": 0, "sum": 1, "predicted": 2, "logits": 5}
"""Each tensor's index in the vendor's OpDef, which has two more that this kernel does not read."""
FLAT_COLUMNS = 8
"""Up to this many, the vendor's kernel takes its flat path."""
BROADCAST_ROWS = 8


def describe_drop_in(problem: d.Problem) -> d.DropIn:
    if not problem.chip.vector.registers:
        claim = (
            f"This is no drop-in on {problem.chip.name}: the struct is that of {VENDOR_TYPE} on "
            "the 950, which no kernel of the vendor's reads on this chip. Use it with your own."
        )
        return d.DropIn(INPUTS, ("logits",), claim)
    claim = (
        f"This is a drop-in only for {VENDOR_TYPE} as of ops-nn pull request 14270. Before "
        "that, as at e5c3fa93, the struct has nine fields (no aPerLoop) and the kernel has no "
        "flat path."
    )
    if problem.shape["no_logits"]:
        return d.DropIn(INPUTS, ("logits",), claim)
    path = next(param for param in problem.kernel.params if param.name == "path")
    flat, narrow = d.var("path").eq(path.labels.index("flat")), d.var("vocab") <= FLAT_COLUMNS
    needs = {
        f"the flat path up to {FLAT_COLUMNS} columns": flat | ~narrow,
        f"the broadcast path above {FLAT_COLUMNS} columns": ~flat | narrow,
        "row_depth 2 on the flat path": ~flat | d.var("row_depth").eq(2),
        f"aPerLoop {BROADCAST_ROWS} on the broadcast path": (
            flat | d.var("aPerLoop").eq(BROADCAST_ROWS)
        ),
    }
    return d.DropIn(INPUTS, ("logits",), claim, needs)
