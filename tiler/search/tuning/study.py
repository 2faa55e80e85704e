"""One study: runs its trials, and gives the best with how it was reached."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from tiler.ir.errors import InputError, NoTilingError
from tiler.ir.plan import Plan, Tuned
from tiler.ir.problem import Problem
from tiler.search.exact import shortlist
from tiler.search.solve import make_plan, show_tiling
from tiler.search.tuning.measure import TrialError, take_measurement
from tiler.search.tuning.proposals import Point, WideSpace
from tiler.search.tuning.sampler import TilingSampler
from tiler.search.tuning.settings import Settings
from tiler.search.tuning.storage import describe_problem, opened, quieten_optuna, retry_dead, worker

SHORTLIST = 8
WORTH_A_CHANGE = 0.002
"""What a predicted tiling must gain to displace `plan`'s, which is the simplest of its equals."""
FINALISTS = 8
TOO_EARLY = "the study stopped before any trial had a time."

Progress = Callable[[int, float | None], None]
"""Takes the number of finished trials, and the best time so far."""


def tune(
    problem: Problem,
    settings: Settings,
    stopping: Callable[[], bool] = lambda: False,
    progress: Progress = lambda done, best: None,
) -> Tuned:
    if not problem.operator.timed:
        raise InputError(
            f"{problem.operator.file}:1: the kernel has no `steps` to time. Add them, or use "
            "`tiler plan` for its largest tile."
        )
    problem.check_shape()
    with quieten_optuna():
        return _Study(problem, settings, stopping).run(progress)


def _finished(trial: FrozenTrial) -> bool:
    failed = trial.state == TrialState.FAIL and "failure" in trial.user_attrs
    return failed or trial.state == TrialState.COMPLETE


class _Study:
    def __init__(self, problem: Problem, settings: Settings, stopping: Callable[[], bool]) -> None:
        self.problem, self.settings, self.stopping = problem, settings, stopping
        self.space = WideSpace(problem)
        self.starts: list[Point] = []
        if not settings.cold:
            found = shortlist(problem, 1)
            found += shortlist(problem, SHORTLIST) if settings.measure is not None else []
            self.starts = list(dict.fromkeys(self.space.point(tiling) for tiling, _ in found))
        self.sampler = TilingSampler(self.space, settings.seed, self.starts)

    def plan(self, point: Sequence[int]) -> Plan:
        tiling = self.space.tiling(point)
        return make_plan(self.problem, tiling, self.space.simulator.time(tiling))

    def run(self, progress: Progress) -> Tuned:
        defaults = {name: word[1] for name, word in self.problem.operator.words.items()}
        with opened(describe_problem(self.problem), self.settings, self.sampler, defaults) as study:
            try:
                stopped = self.run_trials(study, progress)
            except KeyboardInterrupt:
                stopped = "interrupted"
            return self.result(list(filter(_finished, study.get_trials(deepcopy=False))), stopped)

    def run_trials(self, study: optuna.Study, progress: Progress) -> str:
        while not self.stopping():
            retry_dead(study, self.settings)
            trials = study.get_trials(deepcopy=False)
            done = sum(map(_finished, trials))
            progress(done, min((t.values[0] for t in trials if t.values), default=None))
            if done >= self.settings.budget:
                return "done"
            states = [trial.state for trial in trials]
            running = states.count(TrialState.RUNNING)
            room = done + running < self.settings.budget
            if room and (TrialState.WAITING in states or self.sampler.has_more(study)):
                study.optimize(self.objective, n_trials=1, catch=(TrialError,))
            elif running:
                time.sleep(0.25)  # for another worker to finish, or to be found dead
            else:
                return "exhausted"
        return "interrupted"

    def objective(self, trial: optuna.Trial) -> float | tuple[float, float]:
        settings = self.settings
        if settings.storage:
            trial.set_user_attr("worker", worker())
        point = [
            trial.suggest_int(name, each.low, each.high, log=each.log)
            for name, each in self.sampler.distributions.items()
        ]
        tiling = self.space.tiling(point)
        if settings.storage:
            trial.set_user_attr("tiling", show_tiling(self.problem, tiling))
        try:
            if settings.measure is None:
                time_us = self.space.simulator.time(tiling).us
            else:
                time_us = take_measurement(self.plan(point), settings, self.stopping, {})
        except (TrialError, NoTilingError) as error:
            trial.set_user_attr("failure", str(error))
            raise TrialError from None
        if settings.pareto:
            return time_us, int(self.space.on_chip_bytes(np.array([point]))[0])
        return time_us

    def result(self, finished: list[FrozenTrial], stopped: str) -> Tuned:
        timed = [(self.space.point(t.params), t.values) for t in finished if t.values]
        times = {point: values[0] for point, values in reversed(timed)}
        measured = self.settings.measure is not None
        best = self.winner(sorted(dict.fromkeys(p for p, _ in timed), key=times.__getitem__))
        if best is None:
            reasons = [trial.user_attrs["failure"] for trial in finished if not trial.values]
            if not reasons:
                raise NoTilingError(TOO_EARLY)
            message = f"all {len(reasons)} trials failed. The last: {reasons[-1]}."
            if self.settings.storage:
                message += (
                    " They are stored, and will not run again: name a new --study to start over."
                )
            raise NoTilingError(message)
        history: list[dict[str, Any]] = []
        for number, trial in enumerate(finished, 1):
            if trial.values and trial.values[0] < (history[-1]["time_us"] if history else math.inf):
                tiling = self.shown(self.space.point(trial.params))
                history.append({"trial": number, "tiling": tiling, "time_us": trial.values[0]})
        start_us = None
        if self.starts:
            start_us = times.get(self.starts[0]) if measured else self.plan(self.starts[0]).time_us
        trials = tuple((self.shown(point), values[0]) for point, values in timed)
        best = replace(best, basis=replace(best.basis, trials=trials))
        return Tuned(
            **{each.name: getattr(best, each.name) for each in fields(Plan)},
            trials=len(finished),
            failed_trials=len(finished) - len(timed),
            stopped=stopped,
            measured_us=times[self.space.point(best.basis.values)] if measured else None,
            start_us=start_us,
            history=history,
            pareto=self.front(timed) if self.settings.pareto else None,
        )

    def shown(self, point: Point) -> dict[str, int | str]:
        return show_tiling(self.problem, self.space.tiling(point))

    def winner(self, ranked: list[Point]) -> Plan | None:
        """Stored trials may be from an older model, so the leaders are judged again."""
        plans = []
        for point in ranked[:FINALISTS]:
            try:
                plans.append(self.plan(point))
            except NoTilingError:
                continue
        if self.settings.measure is not None:
            return next(iter(plans), None)
        best = min(plans, key=lambda plan: plan.time_us, default=None)
        start = self.plan(self.starts[0]) if self.starts else None
        if start and not (best and best.time_us < start.time_us * (1 - WORTH_A_CHANGE)):
            return start
        return best

    def front(self, timed: list[tuple[Point, list[float]]]) -> list[dict[str, Any]]:
        """A tiling that is as fast as a larger one, near enough, takes its place."""
        front: list[dict[str, Any]] = []
        kernel = self.problem.kernel
        for point, (time_us, size) in sorted(timed, key=lambda each: each[1][::-1]):
            if not front or time_us < front[-1]["time_us"] * (1 - WORTH_A_CHANGE):
                values = {**self.problem.sizes, **self.space.tiling(point)}
                memory = {name: kernel.used(name).at(values) for name in kernel.memories}
                entry = {"time_us": time_us, "bytes": int(size), "memory": memory}
                front.append({"tiling": self.shown(point), **entry})
        return front[::-1]
