"""Runs a study for each point of a sweep, on all cores, until they end or the user interrupts."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from tiler.ir.errors import NoTilingError
from tiler.ir.plan import Tuned
from tiler.ir.problem import Problem
from tiler.search.tuning.settings import Settings
from tiler.search.tuning.study import Progress, tune

REFRESH_SECONDS = 0.2
_inherited: dict[str, Any] = {}
"""What a forked worker finds: a description holds functions, which cannot be sent to it."""


def tune_all(
    problems: Sequence[Problem], settings: Settings, progress: Progress
) -> Iterator[Tuned | str]:
    """In order; a point with no result gives the reason. After an interrupt, no more are begun."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # Timings share a device, so they are taken one at a time.
    alone = settings.measure is not None or sys.platform == "win32" or min(cores, len(problems)) < 2
    context = multiprocessing.get_context(None if alone else "fork")
    stop = context.RawValue("b", 0)
    done = context.RawArray("q", len(problems))
    _inherited.update(problems=problems, settings=settings, stop=stop, done=done)
    with _catching_interrupts(lambda: setattr(stop, "value", 1)):
        if alone:
            for index in range(len(problems)):
                so_far = partial(_after, progress, index * settings.budget)
                yield from _restored(index, _run(index, so_far))
            return
        with ProcessPoolExecutor(min(cores, len(problems)), context) as pool:
            try:
                futures = deque(pool.submit(_run_counted, at) for at in range(len(problems)))
                for index in range(len(problems)):
                    future = futures.popleft()
                    while not wait([future], REFRESH_SECONDS).done:
                        progress(sum(done), None)
                    yield from _restored(index, future.result())
            finally:
                stop.value = 1


def _after(progress: Progress, earlier: int, done: int, best: float | None) -> None:
    progress(earlier + done, best)


def _run_counted(index: int) -> Any:
    """In a worker, which leaves its count of trials where the progress bar finds it."""
    return _run(index, lambda done, best: _inherited["done"].__setitem__(index, done))


def _run(index: int, progress: Progress) -> Any:
    settings, stop = _inherited["settings"], _inherited["stop"]
    if stop.value and index:
        return None
    own = replace(settings, study=f"{settings.study}/{index}" if index else settings.study)
    try:
        tuned = tune(_inherited["problems"][index], own, lambda: bool(stop.value), progress)
    except NoTilingError as error:
        return str(error)
    return _with_problem(tuned, None)  # a problem cannot be pickled


def _with_problem(tuned: Tuned, problem: Any) -> Tuned:
    return replace(tuned, basis=replace(tuned.basis, problem=problem))


def _restored(index: int, result: Any) -> Iterator[Tuned | str]:
    if isinstance(result, Tuned):
        yield _with_problem(result, _inherited["problems"][index])
    elif result is not None:
        yield result


@contextmanager
def _catching_interrupts(note: Callable[[], None]) -> Iterator[None]:
    """A signal only sets a flag, so that no trial is left half stored."""
    signals = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(each, lambda *_: note()) for each in signals]
    try:
        yield
    finally:
        for each, handler in zip(signals, before, strict=True):
            signal.signal(each, handler)
