"""Tries choices of the knobs' values: times each, and holds it to the checks of `tiler check`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tiler.checks.verdict import Finding
from tiler.frontends.dry_run.blame import explain_build_error
from tiler.frontends.dry_run.compiler import BuildError
from tiler.frontends.dry_run.device import Devices
from tiler.frontends.dry_run.findings import describe_remark, format_point, list_findings
from tiler.frontends.dry_run.points import Points
from tiler.frontends.dry_run.program import Program, open_program
from tiler.frontends.dry_run.records import Launch, Remark, Rewrite
from tiler.frontends.dry_run.survey import Survey
from tiler.frontends.dry_run.timer import Clocked, Timer, Trial
from tiler.ir.errors import InputError, NoTilingError
from tiler.ir.progress import report_progress
from tiler.search.project.asking import Question
from tiler.search.project.timed import Timed, time_launch

TimerMaker: TypeAlias = Callable[[Trial], Timer]
MOST_TIMED = 12
_REFUSED = "refused"


class Shape(NamedTuple):
    points: Points
    number: int

    @property
    def values(self) -> dict[str, Any]:
        return self.points.show(self.number)


class Rerun(NamedTuple):
    """A launch that has been timed, on a device that is held for a closer look."""

    make_timer: TimerMaker
    """Another timer takes the device over, and `timer` can then run no more."""
    timer: Timer
    clocked: Clocked


@dataclass(frozen=True)
class Fault:
    """Why a choice is dropped."""

    rule: str
    message: str
    file: str
    line: int
    values: dict[str, Any]
    """The shape at which it shows."""

    def __str__(self) -> str:
        at = f" at {format_point(self.values)}" if self.values else ""
        return f"{self.file}:{self.line}: {self.message}{at}"


class FaultError(Exception):
    def __init__(self, fault: Fault, shape: Shape | None = None) -> None:
        self.fault, self.shape = fault, shape


@contextmanager
def open_workbench(question: Question) -> Iterator[Workbench]:
    file = question.asked
    all_points = [Points(each) for each in (file, question.served) if each]
    report_progress("compiling the host", 0, 1)
    with ExitStack() as stack:
        try:
            program = stack.enter_context(closing(open_program(file, question.chip)))
        except BuildError as error:
            found = describe_remark(explain_build_error(error, "host"), file, question.chip)
            raise InputError(f"{found.file}:{found.line}: {found.message}. {found.fix}") from None
        devices = stack.enter_context(closing(Devices(question.chip, file.auto_sync)))
        yield Workbench(question, program, devices, all_points)


class Workbench:
    def __init__(
        self, question: Question, program: Program, devices: Devices, all_points: Sequence[Points]
    ) -> None:
        self.question, self.program, self.devices = question, program, devices
        self._all_points = all_points
        """Those that are asked about, and then any others that the file serves."""
        self.surveys: list[Survey] = []
        """Of the source as it is."""
        self.shapes: list[Shape] = []
        """Those that are timed."""
        self._known: set[object] = set()
        """The kinds of warning that a choice may keep."""
        self._has_errors = False
        """Those of the source as it is may have hidden its warnings."""
        self._timed: dict[object, Timed] = {}

    def choose_shapes(self) -> None:
        """Runs the host as it is, and takes shapes evenly from those that it serves."""
        self.surveys = [Survey(self.program, each, self.devices) for each in self._all_points]
        asked = self.surveys[0]
        asked.run_host()
        self.shapes = _spread_shapes(asked)
        if not self.shapes:
            found = list_findings(asked, self.question.asked, self.question.chip)[0]
            raise NoTilingError(f"{found.file}:{found.line}: {found.message}. Fix: {found.fix}.")

    def list_other_shapes(self) -> list[Shape]:
        """Some that the file serves, where `--set` has chosen which to time."""
        return [shape for survey in self.surveys[1:] for shape in _spread_shapes(survey)]

    def check_source(self) -> list[Finding]:
        """What `tiler check` finds in the source as it is. A choice may add no kind of warning."""
        file, remarks, findings = self.question.asked, [], []
        for survey in self.surveys:
            if not survey.hosted:
                survey.run_host()
            survey.build_kernels()
            survey.run_kernels(file.seconds / len(self.surveys))
            remarks += [group.remark for group in survey.tally.groups.values()]
            findings += list_findings(survey, file, self.question.chip)
        for shape in self.shapes:  # a sample may have passed over them
            remarks += self.run_shape(self.program, shape)[1]
        self._known = set(map(_name_kind, remarks))
        self._has_errors = any(finding.severity == "error" for finding in findings)
        return list({(f.rule, f.file, f.line): f for f in reversed(findings)}.values())[::-1]

    @contextmanager
    def open_rewritten(self, rewrite: Rewrite) -> Iterator[Program]:
        try:
            program = self.program.vary(rewrite)
        except BuildError as error:
            raise self._fail(explain_build_error(error, "host"), None) from None
        with closing(program):
            yield program

    def time_shape(self, program: Program, shape: Shape, *, strictly: bool = True) -> Timed:
        """Raises FaultError if it cannot be timed or, `strictly`, if it is not correct."""
        timed, remarks = self.run_shape(program, shape)
        if strictly or timed is None:
            self._judge(remarks, shape)
        if timed is None:
            raise self._fail(Remark("crash", "error", None, "the kernel does not end"), shape)
        return timed

    @contextmanager
    def open_rerun(self, program: Program, timed: Timed) -> Iterator[Rerun]:
        with self._open_timer(program, timed.launch) as make_timer:
            timer = make_timer(Trial())
            clocked = timer.run_clocks()
            if clocked is None:
                raise NoTilingError("the kernel ran to its end once, but not a second time.")
            yield Rerun(make_timer, timer, clocked)

    @contextmanager
    def _open_timer(self, program: Program, launch: Launch) -> Iterator[TimerMaker]:
        with self.devices.borrow() as device:
            libraries = program.build(launch.variant)
            yield lambda trial: Timer(device, libraries, launch, self.question.cache, trial)

    def run_shape(self, program: Program, shape: Shape) -> tuple[Timed | None, list[Remark]]:
        launch, remarks, refusal = program.prepare(*shape.points.locate(shape.number))
        if refusal:
            return None, [_explain_refusal(refusal)]
        if launch is None:
            return None, list(remarks)
        try:
            key = (program.build(launch.variant), launch)
            if key not in self._timed:
                with self._open_timer(program, launch) as make_timer:
                    timer = make_timer(Trial())
                    timed = time_launch(timer, launch)
                if timed is None:
                    return None, [*remarks, *timer.ran.remarks]
                self._timed[key] = timed
        except BuildError as error:
            return None, [explain_build_error(error, "kernel")]
        return self._timed[key], [*remarks, *self._timed[key].ran.remarks]

    def verify(self, program: Program) -> list[Survey]:
        """Checks it at every shape. Raises FaultError, with the first shape that fails."""
        surveys = []
        for present in self.surveys:
            survey = Survey(program, present.points, self.devices)
            survey.run_host()
            self._judge_survey(survey, present)
            survey.build_kernels()
            survey.run_kernels(self.question.asked.seconds / len(self.surveys), until_error=True)
            self._judge_survey(survey, present)
            surveys.append(survey)
        return surveys

    def _judge_survey(self, survey: Survey, present: Survey) -> None:
        groups = sorted(survey.tally.groups.values(), key=lambda g: g.remark.severity != "error")
        for group in groups:
            self._judge([group.remark], Shape(survey.points, group.first))
        for number, pair in enumerate(zip(survey.is_refused, present.is_refused, strict=False)):
            if pair == (True, False):
                shape = Shape(survey.points, number)
                self._judge(self.run_shape(survey.program, shape)[1], shape)

    def _judge(self, remarks: Iterable[Remark], shape: Shape) -> None:
        for remark in sorted(remarks, key=lambda remark: remark.severity != "error"):
            if remark.rule == _REFUSED and self._is_refused_at_present(shape):
                continue
            may_have_been_hidden = self._has_errors and remark.rule != "reserved"
            is_new = _name_kind(remark) not in self._known and not may_have_been_hidden
            is_finding = remark.rule != "note" or remark.topic == "left out"
            if remark.severity == "error" or (is_new and is_finding):
                raise self._fail(remark, shape)

    def check_shape(self, program: Program, shape: Shape) -> None:
        """Raises FaultError if it is not correct there."""
        self._judge(self.run_shape(program, shape)[1], shape)

    def _is_refused_at_present(self, shape: Shape) -> bool:
        surveys = (each for each in self.surveys if each.points is shape.points)
        return any(shape.number < each.hosted and each.is_refused[shape.number] for each in surveys)

    def _fail(self, remark: Remark, shape: Shape | None) -> FaultError:
        if remark.rule == "note":
            message = f"it reaches {remark.message}, which tiler does not model"
            remark = remark._replace(rule="unchecked", message=message)
        found = describe_remark(remark, self.question.asked, self.question.chip)
        values = shape.values if shape else {}
        return FaultError(Fault(found.rule, found.message, found.file, found.line, values), shape)


def _spread_shapes(survey: Survey) -> list[Shape]:
    """Evenly, among those that the host has accepted."""
    accepted = np.flatnonzero(np.frombuffer(survey.is_refused, np.uint8) == 0)
    spread = np.linspace(0, len(accepted) - 1, min(MOST_TIMED, len(accepted))).round()
    return [Shape(survey.points, int(accepted[int(at)])) for at in spread]


def _explain_refusal(refusal: Remark) -> Remark:
    reason = f" ({refusal.message[:200].rstrip('. ')})" if refusal.message else ""
    return Remark(_REFUSED, "error", refusal.place, f"the host refuses the shape{reason}")


def _name_kind(remark: Remark) -> object:
    return remark.rule, remark.topic, remark.message if remark.rule == "note" else ""
