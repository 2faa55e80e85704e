"""Decides between the source as it is and the best choice that the tuner finds."""

import math

import numpy as np

from tiler.checks.verdict import Finding
from tiler.frontends.dry_run.findings import format_point
from tiler.ir.errors import NoTilingError
from tiler.search.project.ledger import Ledger, Tried
from tiler.search.project.measuring import measure_choices
from tiler.search.project.result import find_model_error
from tiler.search.project.rewriting import Choice
from tiler.search.project.timed import Timed
from tiler.search.project.tuner import TIE, Tuner
from tiler.search.project.workbench import FaultError
from tiler.search.tuning.settings import Settings
from tiler.search.variants import pick_columns


class Decision:
    def __init__(self, tuner: Tuner, findings: list[Finding]) -> None:
        """`findings` are those of the source as it is."""
        self.tuner, self.findings = tuner, findings
        bench, rewriter = tuner.bench, tuner.rewriter
        self.error = find_model_error(bench.question.chip)
        self.present: list[Timed] = []
        """At each timed shape. It is empty if the source does not run to its end at all of them."""
        try:
            self.present = [
                bench.time_shape(bench.program, s, strictly=False) for s in bench.shapes
            ]
        except FaultError as error:
            if not self.list_errors():  # a sample passed over that shape
                raise NoTilingError(f"{error.fault}.") from None
        breaks_pin = any(k.is_pinned and k.present not in list(k.values) for k in rewriter.knobs)
        self.may_stay = not (self.list_errors() or breaks_pin)
        """Whether the source as it is may be the answer."""
        if not self.list_errors():
            tuner.confirmed[rewriter.present] = bench.surveys
        self.chosen: Choice = rewriter.present
        self.measured: dict[Choice, Tried] = {}
        self.variants: list[Choice] = []

    def list_errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def present_us(self) -> float:
        return sum(timed.timing.us for timed in self.present) or math.inf

    def decide_by_predicting(self) -> None:
        tuner = self.tuner
        while True:
            tuner.search()
            leader = tuner.find_leader()
            if leader is None and not self.may_stay:
                raise self._explain_failure()
            if leader is None or self._is_no_gain(tuner.tried[leader].total):
                return
            if tuner.confirm(leader):
                self.chosen = leader
                return

    def _is_no_gain(self, total_us: float) -> bool:
        return self.may_stay and 1 - total_us / self.present_us < self.error

    def decide_by_measuring(self, settings: Settings, ledger: Ledger) -> None:
        tuner, present = self.tuner, self.tuner.rewriter.present
        tuner.search()
        leader = tuner.find_leader()
        if leader is None and not self.may_stay:
            raise self._explain_failure()
        first = [*([] if self.list_errors() else [present]), *([leader] if leader else [])]
        self.measured = measure_choices(tuner, first, settings, ledger)
        to_beat = self.measured.get(present, Tried(())).total if self.may_stay else 0
        for choice, tried in sorted(self.measured.items(), key=lambda pair: pair[1].total):
            if tried.fault is None and 0 < to_beat * (1 - TIE) < tried.total:
                return
            if tried.fault is None and tuner.explorer.allows(choice) and tuner.confirm(choice):
                self.chosen = choice
                return
        faults = [tried.fault for tried in self.measured.values() if tried.fault]
        if not faults:
            raise NoTilingError("no correct choice was measured.")
        stored = " They are stored: name a new --study to start over." if settings.storage else ""
        raise NoTilingError(f"{len(faults)} trials failed. The last: {faults[-1].message}.{stored}")

    def choose_variants(self, count: int) -> None:
        """Each is correct at every served shape, so a host may pick among them by any rule."""
        tuner = self.tuner
        while True:
            times = {choice: tried.times for choice, tried in tuner.list_correct().items()}
            if self.may_stay:
                present = tuple(timed.timing.us for timed in self.present)
                times = {tuner.rewriter.present: present, **times}
            choices = list(times)
            picked = [choices[at] for at in pick_columns(np.array(list(times.values())).T, count)]
            if all(map(tuner.confirm, picked)):
                self.variants = picked
                return

    def _explain_failure(self) -> NoTilingError:
        parts = []
        for found in self.list_errors()[:1]:
            at = f" at {format_point(found.values)}" if found.values else ""
            parts.append(f"{found.file}:{found.line}: {found.message}{at}.")
            parts.append("`tiler check` shows that in full.")
            if self.present:
                parts.append("`tiler explain` times the source as it is.")
        rewriter = self.tuner.rewriter
        dropped = [pair for pair in self.tuner.tried.items() if pair[0] != rewriter.present]
        for choice, tried in dropped[:1]:
            values = format_point(rewriter.name_values(choice))
            lead = f"None of the {len(dropped):,} choices tried is correct. " * (len(dropped) > 1)
            parts.append(f"{lead}With {values}: {tried.fault}.")
        return NoTilingError(" ".join(parts) or "no choice was tried. Raise --trials.")
