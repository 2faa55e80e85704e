"""Tasks that follow from lists of lengths, and so have no formula: a function lists them.

The simulator sorts them into a few kinds by their work, and gives each kind its tasks' mean sizes.
So its cost does not grow with the list, and the totals stay nearly true.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tiler.ir.expr import Expr, Value, apply

WORK_SHARES = (1, 2 / 3, 1 / 3, 1 / 10, 0)
"""A kind has the tasks whose work is at least that share of the most, and that no earlier has."""
_TASK_HEAD = 16
"""Added to each size in weighing a task, since even the smallest takes a whole block."""

Columns: TypeAlias = Mapping[str, Any]
"""For each name, an array of whole numbers with an entry for each task."""


class _Summary(NamedTuple):
    tasks: int
    kind_counts: list[int]
    kind_means: dict[str, list[int]]
    largest: dict[str, int]
    totals: dict[str, int]


class Listing:
    """Gives expressions for what `list_tasks(*numbers)` lists. `sized` columns set the cost."""

    def __init__(
        self, list_tasks: Callable[..., Columns], numbers: Sequence[Value], sized: Sequence[str]
    ) -> None:
        self._numbers, self._sized = numbers, sized
        self._list = lru_cache(maxsize=64)(list_tasks)
        self._summarise = lru_cache(maxsize=1 << 14)(self._summarise_anew)

    def _look_up(self, name: str, read: Callable[..., Any], index: Value = 0) -> Expr:
        lookup: Any = Lookup(name, read)
        return apply("listed", lookup, index, *self._numbers)

    def _look_up_figure(self, name: str, pick: Callable[[_Summary], int]) -> Expr:
        return self._look_up(name, lambda _, numbers: pick(self._summarise(*numbers)))

    def read(self, column: str, index: Value) -> Expr:
        """Of the task with that number."""

        def read_column(at: Any, numbers: Sequence[int]) -> Any:
            return np.take(self._list(*numbers)[column], at, mode="clip")

        return self._look_up(column, read_column, index)

    def count_tasks(self) -> Expr:
        return self._look_up_figure("tasks", lambda summary: summary.tasks)

    def count_kind(self, kind: int) -> Expr:
        return self._look_up_figure("tasks of a kind", lambda summary: summary.kind_counts[kind])

    def find_mean(self, column: str, kind: int) -> Expr:
        return self._look_up_figure(f"mean {column}", lambda s: s.kind_means[column][kind])

    def find_largest(self, column: str) -> Expr:
        return self._look_up_figure(f"largest {column}", lambda summary: summary.largest[column])

    def add_up(self, column: str) -> Expr:
        return self._look_up_figure(f"total {column}", lambda summary: summary.totals[column])

    def _summarise_anew(self, *numbers: int) -> _Summary:
        columns = self._list(*numbers)
        sizes = {name: columns[name] for name in self._sized}
        work = np.prod([size + float(_TASK_HEAD) for size in sizes.values()], axis=0)
        least_works = np.unique(work)[::-1]
        if len(least_works) > len(WORK_SHARES):
            least_works = least_works[0] * np.array(WORK_SHARES)
        kinds = np.searchsorted(-least_works, -work)
        counts = np.bincount(kinds, minlength=len(WORK_SHARES))
        means = {}
        for name, size in sizes.items():
            sums = np.bincount(kinds, size, len(WORK_SHARES))
            means[name] = np.maximum(np.round(sums / np.maximum(counts, 1)), 1).astype(int).tolist()
        largest = {name: int(size.max()) for name, size in sizes.items()}
        totals = {name: int(size.sum()) for name, size in sizes.items()}
        return _Summary(len(work), counts.tolist(), means, largest, totals)


class Lookup:
    """The first argument of a `listed` node. It works on numbers, and on arrays of them."""

    def __init__(self, name: str, read: Callable[[Any, Sequence[int]], Any]) -> None:
        self._name, self._read = name, read

    def __str__(self) -> str:
        return self._name

    def __int__(self) -> int:
        """For bounds on the sizes of an expression's numbers, among which it has no part."""
        return 0

    def __call__(self, index: Any, *numbers: Any) -> Any:
        if np.ndarray not in map(type, numbers):
            found = self._read(index, [int(each) for each in numbers])
            return found if isinstance(found, np.ndarray) else int(found)
        distinct, which = _group_rows(tuple(map(_freeze, numbers)))
        if not isinstance(index, np.ndarray):
            return np.array([self._read(index, each) for each in distinct], np.int64)[which]
        index, which = np.broadcast_arrays(index, which)
        which = which.ravel()
        found = np.empty(index.size, np.int64)
        for number, each in enumerate(distinct):
            found[which == number] = self._read(index.ravel()[which == number], each)
        return found.reshape(index.shape)


def _freeze(number: Any) -> tuple[tuple[int, ...], bytes]:
    array = np.asarray(number, np.int64)
    return array.shape, array.tobytes()


@lru_cache(maxsize=8)
def _group_rows(frozen: tuple[tuple[tuple[int, ...], bytes], ...]) -> tuple[list[list[int]], Any]:
    """The distinct rows of some columns, and which each row is. A tape's lookups ask the same."""
    columns = [np.frombuffer(data, np.int64).reshape(shape) for shape, data in frozen]
    which = np.zeros((), np.int64)
    for column in (column for column in columns if column.ndim):
        values, codes = np.unique(column, return_inverse=True)
        which = which * len(values) + codes.reshape(column.shape)
    _, firsts, places = np.unique(which, return_index=True, return_inverse=True)
    rows = np.stack([np.broadcast_to(column, which.shape).flat[firsts] for column in columns], 1)
    return rows.tolist(), places.reshape(which.shape)


def computed(name: str, function: Callable[..., Any], *numbers: Value) -> Expr:
    """The whole number that a function gives, where no formula can: as a sum over a list."""
    remembering = lru_cache(maxsize=256)(function)
    lookup: Any = Lookup(name, lambda _, values: remembering(*values))
    return apply("listed", lookup, 0, *numbers)


def cut_each(lengths: Any, tile: Any) -> tuple[Any, Any, Any]:
    """Cuts each length into tiles. For each tile: which length, its offset there, and its size."""
    lengths = np.asarray(lengths, np.int64)
    counts = -(-lengths // tile)
    owners = np.repeat(np.arange(len(lengths)), counts)
    offsets = (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]) * tile
    return owners, offsets, np.minimum(tile, lengths[owners] - offsets)


def list_group_tiles(lengths: Sequence[int], tile: int) -> Columns:
    groups, offsets, sizes = cut_each(lengths, max(tile, 1))
    starts = np.cumsum(lengths) - lengths
    return {"size": sizes, "offset": starts[groups] + offsets, "group": groups}
