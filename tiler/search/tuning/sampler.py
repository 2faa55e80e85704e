"""The Optuna sampler. TPE takes turns with a search around the best trials so far."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, IntDistribution
from optuna.samplers import BaseSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from tiler.search.tuning.proposals import Point, WideSpace, promising

STARTUP = 10
"""Trials with a time that TPE needs before it is asked."""
TPE_EVERY = 3
FRESH_FOR = 8
"""Proposals taken from one batch, before the next is drawn around the new best."""
PARENTS = 4
DRAWS = 5


class TilingSampler(BaseSampler):
    """Moves each proposal to the nearest legal tiling, and replaces one that has been tried."""

    def __init__(self, space: WideSpace, seed: int, starts: Sequence[Point]) -> None:
        self._space, self._seed, self._starts = space, seed, starts
        self._tpe = TPESampler(seed=seed, n_startup_trials=STARTUP, multivariate=True)
        self._queue: list[Point] = []
        self._taken = 0
        # A trial may hold whatever can be pinned; TPE looks only where tilings can be legal.
        self.distributions = {
            param.name: IntDistribution(
                param.least, max(param.most, param.least + 1), log=param.least > 0
            )
            for param in space.params
        }
        highest = np.vstack([space.most, *starts]).max(axis=0).tolist()
        self._likely: dict[str, BaseDistribution] = {
            param.name: IntDistribution(param.least, most, log=param.least > 0)
            for param, most in zip(space.params, highest, strict=True)
            if most > param.least
        }

    def point_of(self, trial: FrozenTrial) -> Point | None:
        """None until it has all its parameters."""
        known = trial.params.keys() >= self.distributions.keys()
        return self._space.point(trial.params) if known else None

    def has_more(self, study: Study) -> bool:
        """Whether a tiling is left to try. Call it before each trial."""
        trials = study.get_trials(deepcopy=False)
        seen = self._seen(trials)
        if any(start not in seen for start in self._starts):
            return True
        self._queue = [point for point in self._queue if point not in seen]
        if self._queue and self._taken < FRESH_FOR:
            return True
        timed = sorted(
            (t for t in trials if t.state == TrialState.COMPLETE), key=lambda t: t.values
        )
        best = study.best_trials if len(study.directions) > 1 else timed[:PARENTS]
        parents = [point for trial in best if (point := self.point_of(trial))]
        front = [tuple(trial.values) for trial in best] if len(study.directions) > 1 else []
        for draw in range(DRAWS):
            rng = np.random.default_rng([self._seed, len(trials), draw])
            self._queue, self._taken = promising(self._space, rng, parents, seen, front), 0
            if self._queue:
                return True
        return False

    def _seen(self, trials: Sequence[FrozenTrial]) -> set[Point]:
        """A trial that was cut off does not count: it has no verdict."""
        kept = (t for t in trials if t.state != TrialState.FAIL or "failure" in t.user_attrs)
        return {point for trial in kept if (point := self.point_of(trial)) is not None}

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return dict(self.distributions)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        trials = [each for each in study.get_trials(deepcopy=False) if each.number != trial.number]
        seen = self._seen(trials)
        # Workers that choose at the same moment have the same list, so each takes its own place.
        undecided = (t for t in trials if t.state == TrialState.RUNNING and not self.point_of(t))
        ahead = sum(each.number < trial.number for each in undecided)
        waiting = [start for start in self._starts if start not in seen]
        if len(waiting) <= ahead and trial.number % TPE_EVERY == 0:
            waiting = [p for p in self._from_tpe(study, trial) if p not in seen] * (ahead + 1)
        if len(waiting) <= ahead:
            self._taken += 1
            waiting += [
                point for point in self._queue if point not in seen and point not in waiting
            ]
        point = (
            waiting[min(ahead, len(waiting) - 1)] if waiting else (*self._starts, *self._queue)[0]
        )
        return dict(zip(search_space, point, strict=True))

    def _from_tpe(self, study: Study, trial: FrozenTrial) -> list[Point]:
        wanted = self._tpe.sample_relative(study, trial, self._likely)
        if not wanted:
            return []
        row = [wanted.get(param.name, param.least) for param in self._space.params]
        points = self._space.nearest(np.array([row, row]), np.array([True, False]))
        return list(map(tuple, points.tolist()))

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        raise AssertionError(f"{param_name} is chosen together with the others")
