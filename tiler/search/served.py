"""The few tilings that serve a whole range of shapes."""

import random
from collections.abc import Sequence
from itertools import product

from tiler.ir.errors import InputError
from tiler.ir.problem import Case, Problem
from tiler.search.variants import select

SAMPLES = 160
CORNER_WEIGHT = 0.02
"""The ends of the ranges must be served, but count for little."""


def variants_for(cases: Sequence[Case], count: int) -> list[dict[str, int]]:
    """With the least mean loss over shapes drawn log-uniformly. Half of those have round sizes."""
    rng, weights = random.Random(0), {}
    for case in cases:
        axes = case.grid.axes
        for _ in range(max(SAMPLES // len(cases), 1)):
            rounded = rng.random() < 0.5
            point = {name: _draw(axis, rng, rounded) for name, axis in axes.items()}
            weights[case, tuple(point.items())] = 1.0
        for ends in product(*({min(_ends(axis)), max(_ends(axis))} for axis in axes.values())):
            weights.setdefault((case, tuple(zip(axes, ends, strict=True))), CORNER_WEIGHT)
    problems: dict[Problem, float] = {}
    for (case, values), weight in weights.items():
        problem = case.at(case.grid.filled(dict(values)))
        try:
            problem.check_shape()
            problems[problem] = weight
        except InputError as error:  # such as heads that no kv_heads divides; the host refuses it
            refusal = error
    if not problems:
        raise refusal
    return select(list(problems), list(problems.values()), count, relative=True).variants


def _ends(axis: Sequence[int]) -> Sequence[int]:
    return (axis[0], axis[-1]) if isinstance(axis, range) else axis


def _draw(axis: Sequence[int], rng: random.Random, rounded: bool) -> int:
    if not isinstance(axis, range) or axis[0] < 1:
        return rng.choice(axis)
    size = int(axis[0] * ((axis[-1] + 1) / axis[0]) ** rng.random())
    if rounded:
        unit = 1 << max(size.bit_length() - 3, 0)
        size = size // unit * unit
    return axis[min(max(size - axis[0], 0) // axis.step, len(axis) - 1)]
