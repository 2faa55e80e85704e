"""Global memory, for the interpreter. No tensor is ever held whole.

Inputs are made up on demand. All arithmetic is in float64, so that one missing term shows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice, product
from math import prod
from typing import Any, TypeAlias

import numpy as np

Box: TypeAlias = Sequence[tuple[Any, Any]]
"""A start and a length on each axis: numbers, or arrays with an entry for each of many boxes."""

TOLERANCE = 1e-9
MOST_TASKS = 1 << 23
_PERIOD = 65_521
_STEPS = (1, 7, 61, 523, 4099)
"""How far each axis, from the last, moves through the numbers that inputs are cut from."""


class Fault(Exception):
    """The kernel would go wrong."""


class TooLarge(Exception):
    """It has more tasks than can be listed."""


@cache
def _list_numbers(periods: int) -> Any:
    return np.tile(np.random.default_rng(0).uniform(-1, 1, _PERIOD), periods)


def make_numbers(tensor: int, box: Box) -> Any:
    """Numbers from -1 to 1, for a box of the input that has that number."""
    steps, sizes = _STEPS[: len(box)][::-1], [int(size) for _, size in box]
    start = 9973 * tensor + sum(int(at) * step for (at, _), step in zip(box, steps, strict=True))
    reach = sum((size - 1) * step for size, step in zip(sizes, steps, strict=True))
    table = _list_numbers(1 << (reach // _PERIOD + 1).bit_length())[start % _PERIOD :]
    strides = [step * table.itemsize for step in steps]
    return np.lib.stride_tricks.as_strided(table, sizes, strides, writeable=False)


def spell_box(name: str, box: Box) -> str:
    spans = (f"{start}" if size == 1 else f"{start}:{start + size}" for start, size in box)
    return f"{name}[{', '.join(spans)}]"


def check_inside(name: str, shape: Sequence[int], box: Box) -> None:
    for (start, length), side in zip(box, shape, strict=True):
        if start < 0 or length < 1 or start + length > side:
            sides = " × ".join(map(str, shape))
            raise Fault(f"{spell_box(name, box)} is out of bounds: {name} is {sides}")


def compare(name: str, values: Any, expected: Any, corner: Sequence[int]) -> float:
    """The largest error in a box that starts at `corner`. Raises Fault if it is too large."""
    errors = abs(values - expected) / (1 + abs(expected))
    is_same = (values == expected) | (np.isnan(values) & np.isnan(expected))  # infinities too
    errors = np.where(is_same, 0, errors)
    worst = np.unravel_index(np.argmax(errors), errors.shape)  # a NaN counts as largest
    if not errors[worst] <= TOLERANCE:
        place = spell_box(name, [(start + at, 1) for start, at in zip(corner, worst, strict=True)])
        raise Fault(f"{place} is {values[worst]:.6g}, but should be {expected[worst]:.6g}")
    return float(errors[worst])


def to_slices(box: Box) -> tuple[slice, ...]:
    return tuple(slice(start, start + size) for start, size in box)


def _unfold_run(start: int, size: int, sides: Sequence[int]) -> Iterator[Box]:
    """A run of the elements of an array with those sides, as boxes, in order."""
    while size:
        corner = [int(each) for each in np.unravel_index(start, sides)]
        axis, unit = len(sides) - 1, 1
        while axis and corner[axis] == 0 and size >= unit * sides[axis]:
            axis, unit = axis - 1, unit * sides[axis]
        count = min(size // unit, sides[axis] - corner[axis])
        lengths = [*[1] * axis, count, *sides[axis + 1 :]]
        yield list(zip(corner, lengths, strict=True))
        start, size = start + count * unit, size - count * unit


def unfold(
    box: Box, shape: Sequence[int], folds: Sequence[int]
) -> Iterator[tuple[Box, tuple[slice, ...]]]:
    """A box of a folded tensor, as boxes of its true shape, each with its place in the first."""
    if not folds:
        yield box, ()
        return
    sides, per_axis = iter(shape), []
    for (start, size), count in zip(box, folds, strict=True):
        pieces, at = [], 0
        for piece in _unfold_run(start, size, list(islice(sides, count))):
            length = prod(each for _, each in piece)
            pieces.append((piece, slice(at, at + length)))
            at += length
        per_axis.append(pieces)
    for chosen in product(*per_axis):
        yield [span for piece, _ in chosen for span in piece], tuple(at for _, at in chosen)


def fold(box: Box, shape: Sequence[int], folds: Sequence[int]) -> Box:
    """The least box of a folded tensor that holds a box of its true shape."""
    spans, sides, folded = iter(box), iter(shape), []
    for count in folds or [1] * len(box):
        first = last = 0
        for (start, size), side in zip(islice(spans, count), islice(sides, count), strict=True):
            first, last = first * side + start, last * side + start + size - 1
        folded.append((first, last + 1 - first))
    return folded


class Input:
    """An input tensor. A formula slices it as it would an array."""

    def __init__(self, shape: tuple[int, ...], read: Callable[[Box], Any]) -> None:
        self.shape, self._read = shape, read

    def __getitem__(self, indices: Any) -> Any:
        listed = indices if isinstance(indices, tuple) else (indices,)
        listed += (slice(None),) * (len(self.shape) - len(listed))
        box, kept = [], []
        for index, side in zip(listed, self.shape, strict=True):
            is_slice = isinstance(index, slice)
            start, stop, _ = index.indices(side) if is_slice else (index, index + 1, 1)
            box.append((start, stop - start))
            kept.append(slice(None) if is_slice else 0)
        return np.ascontiguousarray(self._read(box))[tuple(kept)]


class MadeUpInputs:
    """Every input and option of a problem, by name."""

    def __init__(
        self,
        shapes: Mapping[str, tuple[int, ...]],
        options: Mapping[str, Any],
        samples: Mapping[str, Callable[..., Any]],
    ) -> None:
        self._shapes, self._options, self._samples = shapes, options, samples
        self._numbers = {name: number for number, name in enumerate(shapes, 1)}
        self.effort = 0
        """The elements that have been read."""

    def __getitem__(self, name: str) -> Input:
        return Input(self._shapes[name], lambda box: self.read(name, box))

    def __contains__(self, name: str) -> bool:
        """Whether the problem has that tensor."""
        return name in self._shapes

    def option(self, name: str) -> Any:
        return self._options.get(name)

    def read(self, name: str, box: Box) -> Any:
        values = make_numbers(self._numbers[name], box)
        self.effort += values.size
        sample = self._samples.get(name)
        return sample(values, self, *to_slices(box)) if sample else values


class Workspace:
    """What has been written to one workspace tensor, as far as the tasks that were run wrote it."""

    def __init__(self) -> None:
        self._writes: dict[object, tuple[int, bool, Box, Any]] = {}

    def write(self, key: object, phase: int, adds: bool, box: Box, values: Any) -> None:
        """A write that is run again has the same key, and counts once."""
        self._writes[key] = phase, adds, box, values

    def read(self, box: Box) -> Any:
        """What was never written is NaN."""
        result = np.full([size for _, size in box], np.nan)
        for _, adds, there, values in sorted(self._writes.values(), key=lambda write: write[:2]):
            mine, theirs = [], []
            for (start, size), (their_start, their_size) in zip(box, there, strict=True):
                first, end = max(start, their_start), min(start + size, their_start + their_size)
                if first >= end:
                    break
                mine.append(slice(first - start, end - start))
                theirs.append(slice(first - their_start, end - their_start))
            else:
                before = result[tuple(mine)] if adds else 0
                result[tuple(mine)] = before + values[tuple(theirs)]
        return result
