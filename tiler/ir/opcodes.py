"""The vector unit's operations, and which of a chip's costs each takes.

What each computes is in `interpret/opcodes.py`, so that importing tiler needs no NumPy.
"""

from dataclasses import dataclass
from typing import Literal

HIDDEN = -1e30
"""A score that a softmax gives no weight."""


@dataclass(frozen=True)
class Opcode:
    operands: int
    """How many it takes. One that runs over source rows may also be given a slot for scratch."""
    costs: tuple[str, ...]
    """Keys of a chip's `vector.cycles`."""
    runs_over: Literal["target", "whole target", "source rows", "source"] = "target"
    """What its cost grows with. A `target` is priced row by row if an operand is broadcast."""


OPCODES = {
    "add": Opcode(2, ("add",)),
    "sub": Opcode(2, ("add",)),
    "max": Opcode(2, ("add",)),
    "min": Opcode(2, ("add",)),
    "mul": Opcode(2, ("mul",)),
    "div": Opcode(2, ("div",)),
    # The second operand of these is a number, or one value for each row.
    "adds": Opcode(2, ("scalar",)),
    "subs": Opcode(2, ("scalar",)),
    "muls": Opcode(2, ("scalar",)),
    "maxs": Opcode(2, ("scalar",)),
    "mins": Opcode(2, ("scalar",)),
    "copy": Opcode(1, ("scalar",)),
    "abs": Opcode(1, ("scalar",)),
    "exponent": Opcode(1, ("scalar",)),  # a mask of bits
    "exp": Opcode(1, ("exp",)),
    "ln": Opcode(1, ("ln",)),
    "sqrt": Opcode(1, ("sqrt",)),
    "cast": Opcode(1, ("cast",)),
    "select": Opcode(3, ("select",)),
    "hide_later": Opcode(4, ("select",)),
    "hide_earlier": Opcode(4, ("select",)),
    "broadcast": Opcode(1, ("broadcast",), "whole target"),
    "spread": Opcode(1, ("gather",), "whole target"),
    "row_max": Opcode(1, ("fold", "reduce"), "source rows"),
    "row_sum": Opcode(1, ("fold", "reduce"), "source rows"),
    # The same, where each repeat waits for the one before, as in the vendor's libraries.
    "scan_max": Opcode(1, ("accumulate", "reduce"), "source rows"),
    "scan_sum": Opcode(1, ("accumulate", "reduce"), "source rows"),
    "column_sum": Opcode(2, ("add",), "source"),
    # The last operand of these is the number of elements in each block of a row.
    "block_max": Opcode(2, ("fold", "reduce"), "source"),
    "block_div": Opcode(3, ("broadcast", "mul"), "whole target"),  # by powers of two
    "group": Opcode(1, ("gather",) * 4, "source"),  # a merge sort
    "count_distinct": Opcode(1, ("gather",), "source"),
}
