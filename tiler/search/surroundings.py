"""Tilings around good ones, the centres, in which one parameter goes beyond its listed choices.

That parameter runs along a line of values. Each of the others keeps the centre's value or takes a
listed one, so that it can follow.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tiler.ir.kernel import Param
from tiler.search.space import Decision, NothingFitsError, Space, Tilings, distinct, list_distinct

VARIED, CENTRE = "_varied", "_centre"
"""Columns for the position of the parameter that is on its line, and for that of the centre."""

FIRST = np.arange(1, 65)
"""So many multiples of the step are all on a line."""
STEPS = np.arange(-4, 5)
RATIOS = 2 ** (np.arange(-24, 17) / 8)
POWERS = 1 << np.arange(7, 17)
PIECES = np.arange(-6, 13)
MULTIPLES = np.array([*range(1, 17), 20, 24, 28, 32, 40, 48, 64])
"""The line of a follower, in multiples of its leader."""
NEAREST = 3
"""How many listed values a tile size or a split tries while another is on its line."""
MIXER = np.uint64(0x9E3779B97F4A7C15)

Centres = Sequence[Mapping[str, int]]


class Surroundings:
    """Gives no tiling twice, and None where there is nothing new and legal."""

    def __init__(self, space: Space, listed: Tilings, bounded: Sequence[Tilings]) -> None:
        """`listed` has the tile shapes and splits of the lists, and `bounded` whole tilings."""
        self._space = space
        self._outer = [step for step in space.steps if step.param.outer]
        self._inner = [step for step in space.steps if not step.param.outer]
        self._seen_outer = _Seen(self._outer, [listed])
        self._seen = _Seen(space.steps, bounded)

    def outer_lines(self, centres: Centres) -> Tilings | None:
        """Tile shapes and splits, for `completed`."""
        starts = [
            {VARIED: varied, CENTRE: centre}
            for varied in self._lines(self._outer)
            for centre in range(len(centres))
        ]
        tilings = self._extend(Tilings.of(starts), self._outer, centres) if starts else None
        return tilings and self._seen_outer.new(tilings)

    def completed(self, outer: Tilings | None, centres: Centres, most: int) -> Tilings | None:
        """Whole tilings: the first rows of each outer line, at most so many in all; and the lines
        of the other parameters, at the first centre's tile shape and splits."""
        held = {step.param.name: centres[0][step.param.name] for step in self._outer}
        starts = [{VARIED: varied, CENTRE: 0, **held} for varied in self._lines(self._inner)]
        parts = [Tilings.of(starts)] if starts else []
        if outer is not None and outer.length and most:
            varied, places = outer.columns[VARIED], np.zeros(outer.length, np.int64)
            for line in list_distinct(varied):
                places[varied == line] = np.arange(np.count_nonzero(varied == line))
            parts.append(outer.take(np.argsort(places, kind="stable")[:most]))
        tilings = self._extend(Tilings.joined(parts), self._inner, centres) if parts else None
        if tilings is None:
            return None
        del tilings.columns[VARIED], tilings.columns[CENTRE]
        return self._seen.new(tilings)

    def _lines(self, steps: list[Decision]) -> list[int]:
        return [self._space.steps.index(step) for step in steps if step.param.upto is not None]

    def _extend(self, tilings: Tilings, steps: list[Decision], centres: Centres) -> Tilings | None:
        for step in steps:
            values = np.array([centre[step.param.name] for centre in centres])
            parents, chosen, on_line = self._values(tilings, step, values)
            try:
                tilings = self._space.decide(tilings, step, parents, chosen, keep_all=on_line)
            except NothingFitsError:
                return None
        return tilings

    def _values(self, tilings: Tilings, step: Decision, centres: Any) -> tuple[Any, Any, Any]:
        """As `distinct`, given the value at each centre; then which rows are on the line."""
        param, centre = step.param, tilings.columns[CENTRE]
        value, upto = centres[centre], self._space.upto(tilings, step)
        on_line = (tilings.columns[VARIED] == self._space.steps.index(step)) & (upto > 0)
        if not param.outer:
            table = self._space.table(tilings, step)
        elif tilings.columns.keys().isdisjoint(step.choices.names):  # all rows have the same
            table = _closest(self._space.table(Tilings({}, len(centres)), step), centres)[centre]
        else:
            table = _closest(self._space.table(tilings, step), value)
        if param.upto is not None and not param.follows:
            own = np.where(upto > 0, np.minimum(value, upto), table[:, 0])
            table = np.hstack([table, own[:, None]])
        varied, others = np.flatnonzero(on_line), np.flatnonzero(~on_line)
        parents, chosen = distinct(table[others], param)
        if not len(varied):
            return parents, chosen, on_line
        if param.follows:
            leader = tilings.columns[param.follows][varied, None]
            line = leader * np.minimum(MULTIPLES, -(-upto[varied, None] // leader))
        else:
            line = _line(param, value[varied, None], upto[varied, None])
        rows, more = distinct(line, param)
        return np.append(others[parents], varied[rows]), np.append(chosen, more), on_line


class _Seen:
    """Remembers tilings by a 64-bit hash of some parameters."""

    def __init__(self, steps: Sequence[Decision], known: Sequence[Tilings]) -> None:
        self._names = [step.param.name for step in steps]
        self._hashes = np.concatenate([self._hash(tilings) for tilings in known])

    def new(self, tilings: Tilings) -> Tilings | None:
        old = len(self._hashes)
        self._hashes, firsts = np.unique(
            np.append(self._hashes, self._hash(tilings)), return_index=True
        )
        rows = np.sort(firsts[firsts >= old]) - old
        return tilings.take(rows) if len(rows) else None

    def _hash(self, tilings: Tilings) -> Any:
        hashes = np.zeros(tilings.length, np.uint64)
        for name in self._names:
            hashes = (hashes + tilings.columns[name].astype(np.uint64)) * MIXER
        return hashes


def _line(param: Param, value: Any, upto: Any) -> Any:
    """For each present value: small sizes, near ones, round ones and even cuts of `upto`."""
    if upto.max() <= FIRST[-1] * param.step and param.least >= param.step:
        return np.minimum(FIRST[: upto.max() // param.step] * param.step, upto)
    parts = [
        FIRST * param.step + 0 * value,
        value + STEPS * param.step,
        value * RATIOS,
        POWERS + 0 * value,
        upto / np.maximum(upto // np.maximum(value, 1) + PIECES, 1),
    ]
    sizes = np.ceil(np.hstack(parts) / param.step).astype(np.int64) * param.step
    return np.minimum(sizes, upto)


def _closest(choices: Any, value: Any) -> Any:
    """The few different ones in each row of `choices` that are nearest to that row's value."""
    if choices.shape[1] <= NEAREST:
        return choices
    choices = np.sort(choices)
    distance = abs(choices - value[:, None]) / (abs(choices) + value[:, None] + 1)
    distance[:, 1:][choices[:, 1:] == choices[:, :-1]] = np.inf
    return np.take_along_axis(choices, np.argsort(distance, kind="stable")[:, :NEAREST], axis=1)
