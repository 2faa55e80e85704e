"""Do some boxes cover a larger one exactly once?

A box is the signed sum of the orthants that start at its corners. So the boxes add up to the
whole just when their corners cancel against its corners, which takes a sort and no memory for the
elements. The first corner that is left over is an element covered too often or not at all.
"""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from tiler.interpret.tensors import Box, Fault, spell_box


def check_covered_once(name: str, boxes: Sequence[Box], whole: Box, verb: str = "written") -> None:
    filled = [box for box in boxes if np.size(box[0][0])]
    if gap := first_gap(filled, [whole]):
        index, excess = gap
        how = f"is never {verb}" if excess < 0 else f"is {verb} twice"
        raise Fault(f"{spell_box(name, [(at, 1) for at in index])} {how}")


def first_gap(boxes: Sequence[Box], wholes: Sequence[Box]) -> tuple[list[int], int] | None:
    """An element, and how many more times `boxes` cover it than `wholes` do."""
    spans = [(start, start + size) for box in (*boxes, *wholes) for start, size in box]
    rank = len(wholes[0])
    sides = [1 + max(int(np.max(end)) for _, end in spans[axis::rank]) for axis in range(rank)]
    steps = [prod(sides[axis + 1 :]) for axis in range(rank)]
    keys, signs = [], []
    for weight, group in ((1, boxes), (-1, wholes)):
        for box in group:
            shape = np.broadcast(*(part for span in box for part in span), np.empty(1)).shape
            for ends in product((0, 1), repeat=rank):
                corner = zip(box, ends, steps, strict=True)
                key = sum((start + end * size) * step for (start, size), end, step in corner)
                keys.append(np.broadcast_to(key, shape).ravel())
                signs.append(np.full(len(keys[-1]), weight * (-1) ** sum(ends), np.int8))
    return _first_left(np.concatenate(keys), np.concatenate(signs), sides)


def _first_left(keys: Any, signs: Any, sides: list[int]) -> tuple[list[int], int] | None:
    corners, which = np.unique(keys, return_inverse=True)
    totals = np.bincount(which, signs)
    if not len(left := np.flatnonzero(totals)):
        return None
    return [int(at) for at in np.unravel_index(corners[left[0]], sides)], int(totals[left[0]])
