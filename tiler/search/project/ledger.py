"""Keeps a project's trials in `--storage`, so that a search resumes and workers share them."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, NamedTuple

from tiler.frontends.dry_run.edits import read_exactly
from tiler.search.project.rewriting import Choice, Rewriter
from tiler.search.project.workbench import Fault, Workbench
from tiler.search.tuning.settings import Settings


class Tried(NamedTuple):
    """What came of one choice."""

    times: tuple[float, ...] = ()
    """At each timed shape, in microseconds. It is empty if there is a fault."""
    fault: Fault | None = None
    core_us: float = 0
    """The slowest cores' times in all, which bandwidth may hide."""

    @property
    def total(self) -> float:
        return sum(self.times) if self.fault is None else float("inf")


class Ledger:
    """With no study, it keeps nothing."""

    def __init__(self, rewriter: Rewriter, study: Any = None) -> None:
        self._rewriter, self._study = rewriter, study

    def recall(self) -> dict[Choice, Tried]:
        found = {}
        for trial in self._study.get_trials(deepcopy=False) if self._study else ():
            kept = trial.user_attrs
            choice = tuple(kept["tiling"][knob.name] for knob in self._rewriter.knobs)
            fault = kept["fault"] and Fault(**kept["fault"])
            found[choice] = Tried(tuple(kept["times"]), fault, kept["core_us"])
        return found

    def record(self, choice: Choice, tried: Tried) -> None:
        if self._study is None:
            return
        from optuna.trial import TrialState, create_trial

        kept = {
            **tried._asdict(),
            "tiling": self._rewriter.name_values(choice),
            "fault": tried.fault and asdict(tried.fault),
        }
        if tried.fault:
            self._study.add_trial(create_trial(state=TrialState.FAIL, user_attrs=kept))
        else:
            self._study.add_trial(create_trial(value=tried.total, user_attrs=kept))


@contextmanager
def open_ledger(bench: Workbench, rewriter: Rewriter, settings: Settings) -> Iterator[Ledger]:
    if settings.storage is None:
        yield Ledger(rewriter)
        return
    from tiler.search.tuning.storage import describe_chip, opened, quieten_optuna

    program, question = bench.program, bench.question
    files = sorted({*program.host_files, *program.kernel_files})
    file = question.asked
    tensors = [[str(given.value) for given in tensor.values()] for tensor in file.tensors]
    givens = [str(given[:2]) for given in (*file.attrs, *file.lets, *file.launch.values())]
    identity = {
        "op": program.name,
        "source": _digest([read_exactly(each) for each in files], file.project.define),
        "tensors and attributes": _digest(tensors, givens),
        **describe_chip(question.chip),
        "shapes": [shape.values for shape in bench.shapes],
        "served shapes": _digest([_digest_series(each.points) for each in bench.surveys]),
        "knobs": [knob.name for knob in rewriter.knobs],
        "cache": question.cache,
    }
    with quieten_optuna(), opened(identity, settings) as study:
        yield Ledger(rewriter, study)


def _digest_series(points: Any) -> str:
    return _digest([(series.words, series.grid.ranges) for series in points.series])


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:12]
