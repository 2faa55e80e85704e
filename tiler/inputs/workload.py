"""The problems of a sweep or a shape list, each with how often it runs."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from tiler.inputs.cases import list_cases
from tiler.inputs.request import Request
from tiler.inputs.shape_list import read_shapes
from tiler.ir.errors import InputError
from tiler.ir.given import name_key
from tiler.ir.problem import Problem

MAX_JOBS = 10_000
_WEIGHTS = ("weight", "weights")


@dataclass(frozen=True)
class Job:
    problem: Problem
    weight: float = 1
    columns: Mapping[str, Any] = field(default_factory=dict)
    """The user's own, to pass through. Of a model, `layer` and `calls`."""


def list_jobs(request: Request, shapes: str | None = None) -> list[Job]:
    rows = (
        [(each, row.extra, row.place) for each, row in read_shapes(shapes, request, _WEIGHTS)]
        if shapes
        else [(request, {}, "")]
    )
    weighted = any(_find_weight(columns) for _, columns, _ in rows)
    return collect_jobs(
        Job(problem, _parse_weight(_find_weight(columns), place) if weighted else 1, columns)
        for each, columns, place in rows
        for problem in list_problems(each)
    )


def list_problems(request: Request) -> Iterator[Problem]:
    return (
        p for chip in request.chips() for case in list_cases(request, chip) for p in case.problems()
    )


def collect_jobs(jobs: Iterable[Job]) -> list[Job]:
    found: list[Job] = []
    for job in jobs:
        if len(found) == MAX_JOBS:
            raise InputError(f"a sweep may have at most {MAX_JOBS:,} points. Use a larger step.")
        found.append(job)
    if not found:
        raise InputError("there is no shape to tune.")
    for job in found:
        job.problem.check_shape()
    return found


def _find_weight(columns: Mapping[str, str]) -> str:
    return next((v for n, v in columns.items() if name_key(n) in _WEIGHTS), "").strip()


def _parse_weight(text: str, place: str) -> float:
    if not text:
        raise InputError(f"{place}: this row has no weight, but others do. Give it one, or 0.")
    if "," in text and len(text.rpartition(",")[2]) == 3:
        raise InputError(f"{place}: the weight {text!r} is ambiguous. Write it without a comma.")
    try:
        weight = float(text.replace(",", ".").removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < 1e18:
        raise InputError(f"{place}: the weight must be a number of 0 or more, not {text!r}.")
    return weight
