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


def choose_variants(cases: Sequence[Case], count: int) -> list[dict[str, int]]:
    """With the least mean loss over shapes drawn log-uniformly. Half of those have round sizes."""
    rng, weights = random.Random(0), {}
    for case in cases:
        ranges = case.grid.ranges
        for _ in range(max(SAMPLES // len(cases), 1)):
            rounded = rng.random() < 0.5
            point = {name: _draw(choices, rng, rounded) for name, choices in ranges.items()}
            weights[case, tuple(point.items())] = 1.0
        for ends in product(
            *({min(_ends(choices)), max(_ends(choices))} for choices in ranges.values())
        ):
            weights.setdefault((case, tuple(zip(ranges, ends, strict=True))), CORNER_WEIGHT)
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


def _ends(choices: Sequence[int]) -> Sequence[int]:
    return (choices[0], choices[-1]) if isinstance(choices, range) else choices


def _draw(choices: Sequence[int], rng: random.Random, rounded: bool) -> int:
    if not isinstance(choices, range) or choices[0] < 1:
        return rng.choice(choices)
    size = int(choices[0] * ((choices[-1] + 1) / choices[0]) ** rng.random())
    if rounded:
        unit = 1 << max(size.bit_length() - 3, 0)
        size = size // unit * unit
    return choices[min(max(size - choices[0], 0) // choices.step, len(choices) - 1)]
