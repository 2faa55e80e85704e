"""The distinct launches among a project's points, and the order in which they deserve a run."""

import random
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from tiler.frontends.dry_run.records import Launch, Region, RegionList, Variant

_BATCH = 4096
_MOST_WORDS = 64
"""So many 32-bit words at the start of the TilingData are searched for their extremes."""
_MOST_KEPT = 50_000
_MOST_KEPT_BYTES = 64 << 20
"""Beyond these, a launch is made again when it is run, so that memory stays bounded."""


@dataclass
class _Family:
    """The cases that take one path through the kernel."""

    first: int
    last: int = 0
    waiting: list[tuple[int, bytes]] = field(default_factory=list)
    extremes: list[tuple[int, bytes]] = field(default_factory=list)

    def keep_extremes(self) -> None:
        """Keeps the cases at which some word is largest, least, or least but for zero."""
        rows = self.extremes + self.waiting
        words = np.frombuffer(b"".join(data for _, data in rows), "<u4").reshape(len(rows), -1)
        above_zero = words - np.uint32(1)  # zero wraps round to the top
        best = np.concatenate([words.argmax(0), above_zero.argmin(0), words.argmin(0)])
        self.extremes = [rows[at] for at in sorted(set(best.tolist()))]
        self.waiting = []


class Cases:
    """Cases are numbered in the order of their first points."""

    def __init__(self) -> None:
        self.firsts = array("q")
        """Each case's first point."""
        self.counts = array("q")
        """How many points each stands for."""
        self.kept: list[Launch] = []
        self.variants: dict[Variant, None] = {}
        self._data_bytes = 0
        self._numbers: dict[int, int] = {}
        self._families: dict[object, _Family] = {}
        self._borders: list[int] = []
        self._last_kind: object = None

    def __len__(self) -> int:
        return len(self.firsts)

    def add(self, point: int, launch: Launch) -> int:
        """Gives the number of its case."""
        number = self._numbers.setdefault(hash(launch), len(self))
        if number < len(self):
            self.counts[number] += 1
            return number
        self.firsts.append(point)
        self.counts.append(1)
        self.variants[launch.variant] = None
        self._data_bytes += _count_data_bytes(launch)
        if number < _MOST_KEPT and self._data_bytes <= _MOST_KEPT_BYTES:
            self.kept.append(launch)
        size = min(len(launch.data) // 4, _MOST_WORDS) * 4
        path = (launch.variant, launch.key, size)
        family = self._families.get(path) or self._families.setdefault(path, _Family(number))
        family.last = number
        family.waiting.append((number, launch.blocks.to_bytes(4, "little") + launch.data[:size]))
        if len(family.waiting) == _BATCH:
            family.keep_extremes()
        if (path, launch.blocks) != self._last_kind:
            self._last_kind = (path, launch.blocks)
            self._borders += [max(number - 1, 0), number]
        return number

    def order_edges_first(self) -> Iterator[int]:
        """Each case once: the ends of each path, the extremes of the TilingData, and the rest.

        Among the rest, those where the key or the block dim changes take every other turn.
        """
        families = self._families.values()
        for family in families:
            family.keep_extremes()
        edges = [family.first for family in families] + [family.last for family in families]
        edges += [number for family in families for number, _ in family.extremes]
        shuffle = random.Random(0).shuffle
        rest, borders = array("q", range(len(self))), list(self._borders)
        shuffle(rest)
        shuffle(borders)
        given = bytearray(len(self))
        for number in _take_turns(edges, borders, rest):
            if not given[number]:
                given[number] = True
                yield number


def _count_data_bytes(launch: Launch) -> int:
    regions = [each for each in launch.arguments if isinstance(each, Region)]
    for each in launch.arguments:
        if isinstance(each, RegionList):
            regions += each.regions
    return sum(len(region.data or b"") for region in regions)


def _take_turns(first: list[int], one: list[int], other: "array[int]") -> Iterator[int]:
    yield from first
    for number in other:
        if one:
            yield one.pop()
        yield number
