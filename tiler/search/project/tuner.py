"""Searches the knobs' values for the fastest that are correct at every served shape."""

import math
import threading
from collections.abc import Mapping, Sequence

from tiler.frontends.dry_run.compiler import map_in_threads
from tiler.frontends.dry_run.records import Launch, Rewrite
from tiler.frontends.dry_run.survey import Survey
from tiler.ir.progress import report_progress
from tiler.search.project.explore import Explorer, measure_roundness
from tiler.search.project.ledger import Ledger, Tried
from tiler.search.project.rewriting import Choice, Rewriter
from tiler.search.project.workbench import FaultError, Shape, Workbench

TIE = 0.01
"""Times this close count as equal."""
_CORE_TIE = 0.1


class Tuner:
    """A trial is checked where it is timed. Only a leader is checked at every shape."""

    def __init__(
        self, bench: Workbench, rewriter: Rewriter, explorer: Explorer, ledger: Ledger
    ) -> None:
        self.bench, self.rewriter, self.explorer = bench, rewriter, explorer
        self._ledger = ledger
        self.tried: dict[Choice, Tried] = {}
        """In order."""
        self.confirmed: dict[Choice, Sequence[Survey]] = {}
        self.is_interrupted = False
        self._witnesses: list[Shape] = []
        """Shapes at which a leader failed. Every trial is checked at those too."""

    def search(self) -> None:
        """Tries all that the explorer proposes. Ctrl-C ends the search, and keeps its results."""
        try:
            while not self.is_interrupted:
                self.tried = {**self._ledger.recall(), **self.tried}
                totals = {choice: tried.total for choice, tried in self.tried.items()}
                if not (choices := self.explorer.propose(totals)):
                    return
                self._try_all(choices)
        except KeyboardInterrupt:
            self.is_interrupted = True

    def _try_all(self, choices: Sequence[Choice]) -> None:
        stopping, lock = threading.Event(), threading.Lock()
        done: dict[Choice, Tried] = {}

        def work(choice: Choice) -> None:
            if not stopping.is_set():
                report_progress("trying values", len(done), len(choices))
                tried = self._try(choice)
                with lock:
                    if not stopping.is_set():  # Ctrl-C ends the compiler too, which is no fault
                        done[choice] = tried
                        self._ledger.record(choice, tried)

        try:
            map_in_threads(work, choices, stopping)
        finally:
            self.tried.update({choice: done[choice] for choice in choices if choice in done})

    def _try(self, choice: Choice) -> Tried:
        try:
            with self.bench.open_rewritten(self.rewriter.rewrite_quickly(choice)) as program:
                for shape in self._witnesses:
                    self.bench.check_shape(program, shape)
                timings = [self.bench.time_shape(program, s).timing for s in self.bench.shapes]
        except FaultError as error:
            return Tried(fault=error.fault)
        core_us = sum(timing.core / timing.clock_mhz for timing in timings)
        return Tried(tuple(timing.us for timing in timings), core_us=core_us)

    def list_correct(self) -> dict[Choice, Tried]:
        """As far as is known, from the fastest down."""
        allowed = (pair for pair in self.tried.items() if self.explorer.allows(pair[0]))
        correct = [(choice, tried) for choice, tried in allowed if tried.fault is None]
        return dict(sorted(correct, key=lambda pair: pair[1].total))

    def find_leader(self) -> Choice | None:
        """Among equals, those whose cores have most time to spare; then the plainest."""
        correct = self.list_correct()
        least = min((tried.total for tried in correct.values()), default=math.inf)
        equals = {c: tried for c, tried in correct.items() if tried.total <= least * (1 + TIE)}
        least = min((tried.core_us for tried in equals.values()), default=math.inf)
        leaders = [c for c, tried in equals.items() if tried.core_us <= least * (1 + _CORE_TIE)]
        return min(leaders, key=self._rank_plainness, default=None)

    def _rank_plainness(self, choice: Choice) -> tuple[int, int]:
        changed = self.rewriter.list_changed(choice)
        return len(changed), -sum(measure_roundness(value) for _, value in changed)

    def confirm(self, choice: Choice) -> bool:
        """Checks it at every shape, as it would be shipped. If it fails there, it is dropped."""
        if choice in self.confirmed:
            return True
        rewrite = self.rewriter.rewrite_as_shipped(choice)
        if not self.can_patch(choice):
            rewrite = self.rewriter.rewrite_quickly(choice)
        try:
            with self.bench.open_rewritten(rewrite) as program:
                self.confirmed[choice] = self.bench.verify(program)
        except FaultError as error:
            self.tried[choice] = Tried(fault=error.fault)
            self._ledger.record(choice, self.tried[choice])
            if error.shape and error.shape not in (*self._witnesses, *self.bench.shapes):
                self._witnesses.append(error.shape)
                self._try_all([each for each in self.list_correct() if each not in self.confirmed])
        return choice in self.confirmed

    def can_patch(self, choice: Choice) -> bool:
        """The host may learn the platform's figures in some way that the patch does not reach."""
        rewriter = self.rewriter
        if all(knob.kind != "platform" for knob, _ in rewriter.list_changed(choice)):
            return True
        shipped, quick = rewriter.rewrite_as_shipped(choice), rewriter.rewrite_quickly(choice)
        return self._list_launches(shipped) == self._list_launches(quick)

    def _list_launches(self, rewrite: Rewrite) -> Mapping[Shape, Launch | None]:
        try:
            with self.bench.open_rewritten(rewrite) as program:
                return {
                    shape: program.prepare(*shape.points.locate(shape.number)).launch
                    for shape in self.bench.shapes
                }
        except FaultError:
            return {}
