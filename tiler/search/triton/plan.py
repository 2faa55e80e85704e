"""What `plan` answers about a Triton kernel: its largest blocks, at each point and at all."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tiler.frontends.triton_file.judge import Judge
from tiler.frontends.triton_file.points import Points
from tiler.frontends.triton_file.reader import TritonFile
from tiler.frontends.triton_file.records import Outcome, Values
from tiler.frontends.triton_file.wording import describe_outcome, show_point
from tiler.ir.errors import InputError, NoTilingError, unknown
from tiler.ir.given import find_name
from tiler.ir.plan import Plan
from tiler.search.triton.largest import Choice, Search

_SMALLER = "allow smaller blocks in `free`, as with {min: 1, max: 64}"


@dataclass(frozen=True)
class TritonPlan(Plan):
    """`tiling` is the largest that keeps double buffering at every point, if any does.

    `shape` has the params that are the same at all points. The launch decides the grid, so
    `block_dim` is 0.
    """

    basis: Any = field(repr=False, compare=False)
    compiler: str = ""
    double_buffered: bool = True
    largest_fitting: dict[str, int] = field(default_factory=dict)
    """The largest that fits at every point, with double buffering or without."""
    shapes: list[dict[str, Any]] = field(default_factory=list)
    """Each point's `shape`, with its own `tiling`, `double_buffered` and `largest_fitting`."""
    compiles: int = 0
    """Those of this run. What the cache held is not counted."""

    @property
    def bottleneck(self) -> None:
        return None


class _Answer(NamedTuple):
    search: Search
    doubled: Choice | None
    fitting: Choice

    def describe(self) -> dict[str, Any]:
        return {
            "tiling": self.doubled or self.fitting,
            "double_buffered": self.doubled is not None,
            "largest_fitting": self.fitting,
        }


def plan_triton(file: TritonFile) -> TritonPlan:
    with closing(Judge(file, file.find_one_chip())) as judge:
        points = Points(file, judge.read_signature())
        _require_question(points)
        served = points.list_points(without_free=True)
        answers = judge.map(
            f"finding the largest block of {file.name}",
            lambda point: _answer(judge, points, [point]),
            served,
        )
        common = answers[0] if len(served) == 1 else _answer(judge, points, served, answers)
        choice = common.doubled or common.fitting
        outcomes = [judge.judge(points.make_launch({**point, **choice})) for point in served]
    return TritonPlan(
        op=file.name,
        chip=judge.chip.name,
        shape={
            name: value  # type: ignore[misc]  # a constexpr may also be a float, or None
            for name, value in served[0].items()
            if all(name in point and point[name] == value for point in served)
        },
        block_dim=0,
        tiling_key=0,
        workspace_bytes=0,
        memory=_describe_memory(judge, outcomes),
        tiling_data={},
        cache="cold",
        policy="best",
        warnings=[*_list_warnings([*answers, common]), *_check_widths(points, served, answers)],
        notes=[
            f"{name}={value} is the top of `free`, so a larger one may fit"
            for name, value in common.fitting.items()
            if len(sizes := points.list_candidates()[name]) > 1 and value == sizes[-1]
        ],
        figures={},
        basis=file,
        compiler=judge.toolchain.version,
        shapes=[{"shape": p, **each.describe()} for p, each in zip(served, answers, strict=True)],
        compiles=judge.compiles,
        **common.describe(),
    )


def _require_question(points: Points) -> None:
    file = points.file
    for pin in file.pins:
        if not find_name(pin.name, points.names):
            raise unknown("name", pin.name, points.names, "--set")
    if not points.free:
        blocks = points.list_blocks(points.list_points()[0]) or ["BLOCK"]
        raise InputError(
            f"{file.kernel.place}: nothing is free to choose. Add a line like: "
            f"free: {{{blocks[0]}: {{min: 16, max: 32768, step: 16}}}}"
        )


def _answer(
    judge: Judge, points: Points, served: Sequence[Values], at_each: Sequence[_Answer] = ()
) -> _Answer:
    """No choice for all points beats the least of the answers `at_each`, so that comes first."""
    search = Search(judge, points, served)

    def find(bounds: list[Choice], keep_doubling: bool, known: Choice | None) -> Choice | None:
        least = min(bounds, key=search.score, default=None)
        if least and search.test(least, keep_doubling):
            return least
        return search.find_best(keep_doubling, known)

    bounds = [each.doubled for each in at_each if each.doubled]
    doubled = find(bounds, True, None) if len(bounds) == len(at_each) else None
    fitting = find([each.fitting for each in at_each], False, doubled)
    if fitting is None:
        choice, point, outcome = min(search.tried, key=lambda each: search.score(each[0]))
        place = f"{judge.show_path(outcome.place[0])}:{outcome.place[1]}: " if outcome.place else ""
        raise NoTilingError(
            f"{place}no value in `free` is known to fit {judge.chip.name}. At "
            f"{show_point({**point, **choice})}, {judge.file.name} {describe_outcome(outcome)} "
            f"({judge.toolchain.version}). Fix: {outcome.fix or _SMALLER}."
        )
    return _Answer(search, doubled, fitting)


def _describe_memory(judge: Judge, outcomes: Sequence[Outcome]) -> dict[str, dict[str, Any]]:
    """The most at any point. The compiler keeps no reserve, so all of a memory is safe."""
    return {
        name: {"used": used, "capacity": memory.capacity, "safe": memory.capacity, "buffers": []}
        for name, memory in judge.chip.memories.items()
        if (used := max(outcome.used.get(name, 0) for outcome in outcomes))
    }


def _check_widths(
    points: Points, served: Sequence[Values], answers: Sequence[_Answer]
) -> list[dict[str, str]]:
    """A block that fits may still be too wide to be of use, or too narrow to be right."""
    warnings: dict[tuple[str, str], dict[str, str]] = {}
    for point, answer in zip(served, answers, strict=True):
        choice = answer.doubled or answer.fitting
        for name, size in choice.items():
            if (width := points.find_width(name, {**point, **choice})) is None:
                continue
            sliced = points.signature.widths[name]
            enough = min((n for n in points.list_candidates()[name] if n >= width), default=size)
            if size > enough:
                rule = "wide-block"
                message = f"{name}={size} is wider than the {sliced.name}={width} that it slices"
                fix = (
                    f"end its range in `free` at {enough}, or cap it by {sliced.name} in the launch"
                )
            elif size < width and sliced.must_cover:
                rule = "narrow-block"
                message = f"{name}={size} leaves out part of {sliced.name}={width}"
                fix = f"the kernel takes {sliced.name} in one block, so make it loop"
            else:
                continue
            warnings.setdefault((rule, name), {"rule": rule, "message": message, "fix": fix})
    return list(warnings.values())


def _list_warnings(answers: Sequence[_Answer]) -> list[dict[str, str]]:
    warnings = []
    if answers[-1].doubled is None:
        message = "no value in `free` keeps double buffering at every point"
        warnings.append({"rule": "double-buffering", "message": message, "fix": _SMALLER})
    for answer in answers:
        search = answer.search
        best = search.score(answer.doubled or answer.fitting)
        for choice, point, outcome in search.tried:
            is_open = outcome.verdict == "unresolved" and not search.is_ruled_out(choice, False)
            if is_open and search.score(choice) > best:
                message = (
                    f"a larger block may fit, as {show_point({**point, **choice})} "
                    f"{describe_outcome(outcome)}"
                )
                return [*warnings, {"rule": "unresolved", "message": message, "fix": outcome.fix}]
    return warnings
