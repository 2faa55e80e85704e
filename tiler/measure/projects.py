"""Measurements of the user's own kernel: rows whose `op` is a project, timed by dry runs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tiler.frontends.dry_run.definitions import find_settings
from tiler.frontends.dry_run.points import Points
from tiler.frontends.dry_run.project_file import ProjectFile
from tiler.frontends.targets import open_any_target
from tiler.inputs.yaml_file import SUFFIXES
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, TilerError
from tiler.ir.given import Given, find_name
from tiler.ir.plan import Timing
from tiler.ir.progress import report_progress
from tiler.search.project.answers import pin_knobs
from tiler.search.project.asking import Question, pose_question
from tiler.search.project.knobs import PLATFORM_CORES, PLATFORM_UB, Value, read_codes
from tiler.search.project.result import name_unpriced
from tiler.search.project.workbench import FaultError, Shape, Workbench, open_workbench


@dataclass(frozen=True, eq=False)
class ProjectRun:
    """One launch. Its question's pins are the cells that are no params, and may be no knobs."""

    question: Question
    shape: dict[str, Any]

    @property
    def chip(self) -> Chip:
        return self.question.chip

    @property
    def file(self) -> str:
        return self.question.asked.file

    def move_to_chip(self, chip: Chip) -> "ProjectRun":
        return replace(self, question=replace(self.question, chip=chip))


class Outcome(NamedTuple):
    result: tuple[Mapping[str, Value], Timing] | str
    """The tiling and the time, or why there is none."""
    ignored: tuple[str, ...] = ()
    """The columns that name nothing in the project."""


def locate_project(cell: str, table: str) -> str | None:
    """The path in a table's `op` cell. None if it has the form of an operator's name."""
    is_path = os.sep in cell or cell in (os.curdir, os.pardir) or cell.lower().endswith(SUFFIXES)
    return os.path.normpath(os.path.join(os.path.dirname(table), cell)) if is_path else None


def open_project(path: str) -> ProjectFile:
    opened = open_any_target(os.path.join(path, "") if os.path.isdir(path) else path)
    if not isinstance(opened, ProjectFile):
        raise InputError(f"{path} is no project file. Name one, or a built-in operator")
    return opened


def read_run(file: ProjectFile, chip: Chip, cells: Mapping[str, str], cache: str) -> ProjectRun:
    question = pose_question(replace(file, chip=Given("chip", chip)), cells, cache)
    points = Points(question.asked)
    shape = points.show(0)
    for number in range(1, points.size):
        for name, value in points.show(number).items():
            if value != shape[name]:
                raise InputError(f"it gives no single value for the param {name}. Give it one")
    return ProjectRun(replace(question, served=None), shape)


def time_runs(runs: Sequence[ProjectRun]) -> list[Outcome]:
    """Each project is built once for a chip."""
    alike: dict[object, list[ProjectRun]] = {}
    for run in runs:
        alike.setdefault((run.file, run.chip), []).append(run)
    outcomes: dict[ProjectRun, Outcome] = {}
    for some in alike.values():
        for run, outcome in zip(some, _time_project(some), strict=True):
            outcomes[run] = outcome
            report_progress("timing projects", len(outcomes), len(runs))
    return [outcomes[run] for run in runs]


def _time_project(runs: Sequence[ProjectRun]) -> Iterator[Outcome]:
    done = 0
    try:
        with open_workbench(runs[0].question) as bench:
            unknown = _list_unknown_names(bench, runs)
            for run in runs:
                pins = tuple(pin for pin in run.question.pins if pin.name not in unknown)
                ignored = tuple(pin.name for pin in run.question.pins if pin.name in unknown)
                yield Outcome(_time_launch(bench, replace(run.question, pins=pins)), ignored)
                done += 1
    except TilerError as error:
        yield from [Outcome(str(error))] * (len(runs) - done)


def _list_unknown_names(bench: Workbench, runs: Sequence[ProjectRun]) -> set[str]:
    file, program = bench.question.asked, bench.program
    declared = [PLATFORM_UB, PLATFORM_CORES, *(given.name for given in (*file.free, *file.lets))]
    names = {pin.name for run in runs for pin in run.question.pins}
    names = {name for name in names if not find_name(name, declared)}
    if not names:
        return names
    codes = read_codes([*program.host_files, *program.kernel_files], bench.question)
    return {name for name in names if not (name.isidentifier() and find_settings(name, codes))}


def _time_launch(shared: Workbench, question: Question) -> tuple[dict[str, Value], Timing] | str:
    points = Points(question.asked)
    bench = Workbench(question, shared.program, shared.devices, [points])
    try:
        rewriter = pin_knobs(bench)
        choice = tuple(knob.values[0] for knob in rewriter.knobs)
        with bench.open_rewritten(rewriter.rewrite_quickly(choice)) as program:
            timed = bench.time_shape(program, Shape(points, 0), strictly=False)
    except FaultError as error:
        return str(error.fault)
    except TilerError as error:
        return str(error)
    if timed.unpriced:
        return f"its time is only a lower bound, without {', '.join(name_unpriced(timed))}"
    return rewriter.name_values(choice), timed.timing
