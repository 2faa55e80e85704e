"""Spreads a request whose values are lists and ranges into kernels, each with its points."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from typing import Any

from tiler.inputs.request import Request
from tiler.inputs.several import several
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError
from tiler.ir.given import Given
from tiler.ir.grid import Grid
from tiler.ir.kernel import Param
from tiler.ir.operator import option_flag
from tiler.ir.problem import Case, Problem, parse_pin, pinned

MAX_POINTS = 100_000_000
MAX_CASES = 10_000
"""Listed shapes times the combinations of dtypes and flags."""


def list_cases(request: Request, chip: Chip, most_points: int | None = MAX_POINTS) -> list[Case]:
    operator, where = request.operator, f"{request.file}:1: " if request.file else ""
    cases: list[Case] = []
    for row in request.rows or ((),):
        named = operator.named((*request.shape, *row))
        values = {
            name: several(g, g.label(name if request.file else option_flag(name)))
            for name, g in named.items()
        }
        words = [name for name in values if name in operator.words]
        if len(cases) + prod(len(values[name]) for name in words) > MAX_CASES:
            raise InputError(f"{where}more than the limit of {MAX_CASES:,} shapes and dtypes.")
        for chosen in product(*(values[name] for name in words)):
            fixed = {name: (value,) for name, value in zip(words, chosen, strict=True)}
            cases.append(_make_case(request, chip, named, {**values, **fixed}))
    if most_points and (points := sum(case.grid.size for case in cases)) > most_points:
        longest = max(cases[-1].grid.ranges.items(), key=lambda entry: len(entry[1]))[0]
        place = cases[-1].places.get(longest)
        raise InputError(
            f"{f'{place}: ' if place else where}{points:,} points are more than the limit of "
            f"{most_points:,}. Give {longest} a larger step, or list the shapes that are served."
        )
    return cases


def _make_case(
    request: Request, chip: Chip, named: dict[str, Given], values: dict[str, Sequence[Any]]
) -> Case:
    operator = request.operator
    last = [given._replace(value=values[name][-1]) for name, given in named.items()]
    problem = Problem.of(operator, chip, last, (), request.settings)
    ranges: dict[str, Sequence[int]] = {}
    same: dict[str, str] = {}
    implied = operator.find_implied(problem.shape)
    for size in operator.sizes:
        if size.name not in problem.shape:
            continue
        if size.name in implied:
            if len(values.get(size.name, ())) > 1:
                place = named[size.name].label(option_flag(size.name))
                raise InputError(f"{place} follows from the lengths. Leave it out.")
            ranges[size.name] = (implied[size.name],)
        elif size.name in named:
            place = named[size.name].label(option_flag(size.name))
            ranges[size.name] = _parse_all(values[size.name], partial(size.parse, place=place))
        elif isinstance(size.default, str):
            same[size.name] = same.get(size.default, size.default)
        else:
            ranges[size.name] = (problem.sizes[size.name],)
    pins = pinned(operator, problem.kernel, request.tiling)
    for param, pin in pins.items():
        choices = several(pin, pin.label(f"--set {param.name}"))
        ranges[param.name] = _parse_all(choices, partial(_pin, param, pin))
    for param in problem.kernel.params:
        if param.follows in ranges and param.name not in ranges:
            same[param.name] = param.follows
    places = {**named, **{param.name: pin for param, pin in pins.items()}}
    return Case(
        replace(problem, pins={param.name: ranges[param.name][-1] for param in pins}),
        Grid(ranges, same),
        {name: given.place for name, given in places.items() if given.place},
    )


def _pin(param: Param, pin: Given, value: object) -> int:
    return parse_pin(param, pin._replace(value=value))


def _parse_all(values: Sequence[Any], parse: Callable[[Any], int]) -> Sequence[int]:
    """Parse each value, and drop repeats. Of a range, only the ends need parsing."""
    if isinstance(values, range):
        return range(parse(values[0]), parse(values[-1]) + 1, values.step)
    return tuple(dict.fromkeys(map(parse, values)))
