"""The vector unit's operations: what each computes, and which of a chip's costs it takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

HIDDEN = -1e30
"""A score that a softmax gives no weight."""


@dataclass(frozen=True)
class Opcode:
    compute: Callable[..., Any]
    """Takes the operands as arrays or numbers."""
    costs: tuple[str, ...]
    """Keys of a chip's `vector.cycles`."""
    runs_over: Literal["target", "whole target", "source rows", "source"] = "target"
    """What its cost grows with. A `target` is priced row by row if an operand is broadcast."""


def _keep(values: Any) -> Any:
    return values


def _find_maxima(values: Any, _scratch: Any = None) -> Any:
    return np.max(values, axis=-1, keepdims=True)


def _find_sums(values: Any, _scratch: Any = None) -> Any:
    return np.sum(values, axis=-1, keepdims=True)


def _hide_later(scores: Any, first_row: int, period: int, first_key: int) -> Any:
    """Row r may see the keys up to r, where rows are numbered from 0 again after `period`."""
    rows = (first_row + np.arange(scores.shape[0])) % period
    return np.where(first_key + np.arange(scores.shape[1]) > rows[:, None], HIDDEN, scores)


def _group(values: Any) -> Any:
    """A row for each value, with its position and that of the first which equals it. The rows of
    those first ones come before all others."""
    _, firsts, which = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(firsts[which] != np.arange(len(values)), kind="stable")
    return np.stack([order, firsts[which][order]], axis=1)


OPCODES = {
    "add": Opcode(np.add, ("add",)),
    "sub": Opcode(np.subtract, ("add",)),
    "max": Opcode(np.maximum, ("add",)),
    "min": Opcode(np.minimum, ("add",)),
    "mul": Opcode(np.multiply, ("mul",)),
    "div": Opcode(np.divide, ("div",)),
    # The second operand of these is a number, or one value for each row.
    "adds": Opcode(np.add, ("scalar",)),
    "subs": Opcode(np.subtract, ("scalar",)),
    "muls": Opcode(np.multiply, ("scalar",)),
    "maxs": Opcode(np.maximum, ("scalar",)),
    "mins": Opcode(np.minimum, ("scalar",)),
    "copy": Opcode(_keep, ("scalar",)),
    "exp": Opcode(np.exp, ("exp",)),
    "ln": Opcode(np.log, ("ln",)),
    "sqrt": Opcode(np.sqrt, ("sqrt",)),
    "cast": Opcode(_keep, ("cast",)),
    "select": Opcode(lambda mask, yes, no: np.where(mask > 0, yes, no), ("select",)),
    "hide_later": Opcode(_hide_later, ("select",)),
    "broadcast": Opcode(_keep, ("broadcast",), "whole target"),
    "spread": Opcode(_keep, ("gather",), "whole target"),
    "row_max": Opcode(_find_maxima, ("fold", "reduce"), "source rows"),
    "row_sum": Opcode(_find_sums, ("fold", "reduce"), "source rows"),
    # The same, where each repeat waits for the one before, as in the vendor's libraries.
    "scan_max": Opcode(_find_maxima, ("accumulate", "reduce"), "source rows"),
    "scan_sum": Opcode(_find_sums, ("accumulate", "reduce"), "source rows"),
    "group": Opcode(_group, ("gather",) * 4, "source"),  # a merge sort
    "count_distinct": Opcode(lambda values: len(np.unique(values)), ("gather",), "source"),
}
