"""Bounds on the result of an operation, given bounds on its operands."""

from functools import lru_cache
from itertools import product
from typing import Any, TypeAlias

from tiler.ir.expr import COMPARISONS, SCALAR_OPS

Range: TypeAlias = tuple[Any, Any]
"""The least and the most that a value can be. A condition is 0 or 1."""

UNBOUNDED = 1e30
_LARGEST_LISTED = 1 << 48


def bound_result(op: str, *operands: Range) -> Range:
    """A range that holds every result of `op` on values from those ranges."""
    low, high = operands[0]
    if op in ("where", "shown"):
        lows, highs = zip(*operands[1:], strict=True)
        return min(lows), max(highs)
    if op == "nonzero":
        return (low, high) if low > 0 else (min(low, 1), max(high, 1))
    if op == "listed":
        return 0, _LARGEST_LISTED
    if op == "sqrt":
        return SCALAR_OPS[op](max(low, 0)), SCALAR_OPS[op](max(high, 0))
    if op in ("low_bit", "next_pow2"):
        return int(low > 0), 2 * max(-low, high, 1)
    if op in ("&", "|", "^", "and", "or"):
        most = 2 * max(map(_magnitude, operands))
        is_signed = any(least < 0 for least, _ in operands)
        return (-most if is_signed else 0), most
    if op in ("/", "//", "%", "ceil_div", "align_up", "align_down"):
        return _bound_division(op, *operands)
    results = [SCALAR_OPS[op](*corner) for corner in product(*operands)]
    if op in COMPARISONS and low <= operands[1][1] and operands[1][0] <= high:
        results.append(SCALAR_OPS[op](0, 0))  # the two may be equal
    return min(results), max(results)


@lru_cache(maxsize=4096, typed=True)
def bound_magnitude(op: str, *magnitudes: int) -> Any:
    """The same for whole numbers of either sign. It bounds the operands too."""
    result = bound_result("//" if op == "/" else op, *((-most, most) for most in magnitudes))
    return max(_magnitude(result), *magnitudes)


def _magnitude(ends: Range) -> Any:
    return max(-ends[0], ends[1])


def _bound_division(op: str, dividend: Range, divisor: Range) -> Range:
    (low, high), (least, most) = dividend, divisor
    if least <= 0:
        if op == "/":
            return -UNBOUNDED, UNBOUNDED
        size = _magnitude(dividend) + (0 if op in ("//", "ceil_div") else _magnitude(divisor))
        return -size, size
    if op == "%":
        return 0, most - 1
    if op == "align_up" and least < most:
        return low, high + most
    if op == "align_down" and least < most:
        return (max(low - most, 0) if low >= 0 else low - most), high
    results = [SCALAR_OPS[op](*corner) for corner in product(dividend, divisor)]
    return min(results), max(results)
