"""What each opcode computes, from operands that are arrays or numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tiler.ir.opcodes import HIDDEN


def _keep(values: Any) -> Any:
    return values


def _find_maxima(values: Any, _scratch: Any = None) -> Any:
    return np.max(values, axis=-1, keepdims=True)


def _find_sums(values: Any, _scratch: Any = None) -> Any:
    return np.sum(values, axis=-1, keepdims=True)


def _find_block_maxima(values: Any, width: int) -> Any:
    return np.maximum.reduceat(values, np.arange(0, values.shape[-1], width), axis=-1)


def _divide_blocks(values: Any, divisors: Any, width: int) -> Any:
    return values / np.repeat(divisors, width, axis=-1)[..., : values.shape[-1]]


def _hide_later(scores: Any, first_row: int, period: int, first_key: int) -> Any:
    """Row r may see the keys up to r, where rows are numbered from 0 again after `period`."""
    rows = (first_row + np.arange(scores.shape[0])) % period
    return np.where(first_key + np.arange(scores.shape[1]) > rows[:, None], HIDDEN, scores)


def _hide_earlier(scores: Any, first_row: int, period: int, first_key: int) -> Any:
    """Hides just those that `_hide_later` leaves."""
    rows = (first_row + np.arange(scores.shape[0])) % period
    return np.where(first_key + np.arange(scores.shape[1]) <= rows[:, None], HIDDEN, scores)


def _group(values: Any) -> Any:
    """A row for each value, with its position and that of the first which equals it. The rows of
    those first ones come before all others."""
    _, firsts, which = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(firsts[which] != np.arange(len(values)), kind="stable")
    return np.stack([order, firsts[which][order]], axis=1)


COMPUTE: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "max": np.maximum,
    "min": np.minimum,
    "mul": np.multiply,
    "div": np.divide,
    "adds": np.add,
    "subs": np.subtract,
    "muls": np.multiply,
    "maxs": np.maximum,
    "mins": np.minimum,
    "copy": _keep,
    "abs": np.abs,
    "exponent": lambda values: np.exp2(np.floor(np.log2(values))),
    "exp": np.exp,
    "ln": np.log,
    "sqrt": np.sqrt,
    "cast": _keep,
    "select": lambda mask, yes, no: np.where(mask > 0, yes, no),
    "hide_later": _hide_later,
    "hide_earlier": _hide_earlier,
    "broadcast": _keep,
    "spread": _keep,
    "row_max": _find_maxima,
    "row_sum": _find_sums,
    "scan_max": _find_maxima,
    "scan_sum": _find_sums,
    "column_sum": lambda values, start: start + np.sum(values, axis=0),
    "block_max": _find_block_maxima,
    "block_div": _divide_blocks,
    "group": _group,
    "count_distinct": lambda values: len(np.unique(values)),
}
