"""The problems of a sweep, a shape list or a model, each with how often it runs."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tiler.inputs.cases import list_cases
from tiler.inputs.model_config import Transformer
from tiler.inputs.request import Request
from tiler.inputs.several import several
from tiler.inputs.shape_list import read_shapes
from tiler.ir.errors import InputError
from tiler.ir.given import Given, name_key
from tiler.ir.problem import Problem
from tiler.ir.sizes import parse_size

MAX_JOBS = 10_000
_WEIGHTS = ("weight", "weights")


@dataclass(frozen=True)
class Job:
    problem: Problem
    weight: float = 1
    columns: Mapping[str, str] = field(default_factory=dict)
    """The user's own, to pass through."""


def list_jobs(request: Request, shapes: str | None = None) -> list[Job]:
    rows = (
        [(each, row.extra, row.place) for each, row in read_shapes(shapes, request, _WEIGHTS)]
        if shapes
        else [(request, {}, "")]
    )
    weighted = any(_find_weight(columns) for _, columns, _ in rows)
    return _collect(
        Job(problem, _parse_weight(_find_weight(columns), place) if weighted else 1, columns)
        for each, columns, place in rows
        for problem in _list_problems(each)
    )


def list_model_jobs(
    requests: Sequence[Request], config: str, tokens: str, parallel: int
) -> list[Job]:
    """For the layers that `requests` has an operator for. Its options override the model's."""
    if parallel < 1:
        raise InputError(f"--tp is {parallel}, but must be at least 1.")
    model = Transformer(config, parallel)
    by_name = {request.operator.name: request for request in requests}

    def jobs() -> Iterator[Job]:
        for count in several(Given("tokens", tokens), "--tokens"):
            if (number := parse_size(count, "--tokens")) < 1:
                raise InputError(f"--tokens is {number}, but must be at least 1.")
            for layer in model.layers(number):
                if base := by_name.get(layer.op):
                    own = (Given(name, value, model.file) for name, value in layer.shape.items())
                    for problem in _list_problems(replace(base, shape=(*own, *base.shape))):
                        yield Job(problem, layer.calls, {"layer": layer.name})

    return _collect(jobs())


def _list_problems(request: Request) -> Iterator[Problem]:
    return (
        p for chip in request.chips() for case in list_cases(request, chip) for p in case.problems()
    )


def _collect(jobs: Iterable[Job]) -> list[Job]:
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
