"""Runs what `tiler tune` was asked for, and prints and saves the results."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tiler.cli.tune_files import TuneFiles
from tiler.emit.table import csv_text, timing_rows
from tiler.inputs.workload import Job
from tiler.ir.errors import InputError, NoTilingError
from tiler.ir.plan import Plan, Tuned
from tiler.ir.words import duration
from tiler.report import tune as report
from tiler.report.text import show
from tiler.search.tuning.settings import Settings
from tiler.search.variants import select

INTERRUPTED = 130

DrawPage = Callable[[Sequence[Job], Sequence[Tuned | str]], str]


class Outcome(NamedTuple):
    status: int
    results: Sequence[Plan | str] = ()
    """Of the jobs in order, as far as the run got."""


def run_studies(
    jobs: Sequence[Job], settings: Settings, form: str, files: TuneFiles, draw_page: DrawPage | None
) -> Outcome:
    """`draw_page` takes the place of the usual page."""
    from tiler.search.tuning.study import TOO_EARLY
    from tiler.search.tuning.sweep import tune_all

    results: list[Tuned | str] = []
    with _progress_bar(len(jobs) * settings.budget) as progress:
        for result in tune_all([job.problem for job in jobs], settings, progress):
            if isinstance(result, str) and files.single:
                if result == TOO_EARLY:
                    print(TOO_EARLY.capitalize(), file=sys.stderr)
                    return Outcome(INTERRUPTED)
                raise NoTilingError(result)
            results.append(result)
            if isinstance(result, Tuned):
                files.save_timings(timing_rows(result))
                files.save_plan(result, len(results), len(jobs))
            if form == "json":
                _print_line(jobs[len(results) - 1], result)
    if form == "csv":
        rows = [row for each in map(report.sweep_rows, jobs, results) for row in each]
        print(csv_text(rows), end="")
    elif form == "table":
        first = results[0]
        if files.single and isinstance(first, Tuned):
            show(report.study_screen(first))
        else:
            show(report.sweep_screen(jobs, results))
    if files.page:
        from tiler.report.tune_page import tune_page

        files.page.write((draw_page or tune_page)(jobs, results))
    cut = (r == TOO_EARLY if isinstance(r, str) else r.stopped == "interrupted" for r in results)
    if len(results) < len(jobs) or any(cut):
        return Outcome(INTERRUPTED, results)
    return Outcome(int(any(isinstance(result, str) for result in results)), results)


def run_variants(jobs: Sequence[Job], count: int, form: str, files: TuneFiles) -> Outcome:
    """Each operator on each chip gets its own variants."""
    groups: dict[object, list[int]] = {}
    for index, job in enumerate(jobs):
        problem = job.problem
        if not problem.operator.timed:
            raise InputError(f"{problem.operator.file}:1: the kernel has no `steps` to time.")
        params = tuple(param.name for param in problem.kernel.params)
        key = (problem.operator, problem.chip, params, frozenset(problem.pins.items()))
        groups.setdefault(key, []).append(index)
    done: dict[int, tuple[Plan, dict[str, Any]]] = {}
    for indices in groups.values():
        mine = [jobs[index] for index in indices]
        weights = [job.weight for job in mine]
        if not any(weights):
            raise InputError("every weight is 0. Give some shape a positive one.")
        selection = select([job.problem for job in mine], weights, count)
        if form == "table":
            show([*([[]] if done else []), *report.variants_screen(mine, selection)])
        fields = report.variant_fields(mine, selection)
        done.update(zip(indices, zip(selection.plans, fields, strict=True), strict=True))
    for index, (plan, more) in sorted(done.items()):
        files.save_plan(plan, index + 1, len(jobs))
        if form == "json":
            _print_line(jobs[index], plan, trials=0, **more)
    if form == "csv":
        rows = [report.sweep_row(job, done[at][0], **done[at][1]) for at, job in enumerate(jobs)]
        print(csv_text(rows), end="")
    return Outcome(0, [done[index][0] for index in range(len(jobs))])


def _print_line(job: Job, result: Plan | str, **more: Any) -> None:
    problem = job.problem
    failed = {"op": problem.operator.name, "chip": problem.chip.name, "shape": problem.shape}
    line = {**failed, "error": result} if isinstance(result, str) else result.to_dict()
    print(json.dumps({**line, **more, "columns": job.columns}), flush=True)


@contextmanager
def _progress_bar(trials: int) -> Iterator[Any]:
    if not sys.stderr.isatty():
        yield lambda done, best: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    on_terminal = sys.stdout.isatty()
    with Progress(
        console=console, transient=True, auto_refresh=False, redirect_stdout=on_terminal
    ) as bar:
        task = bar.add_task("tuning", total=trials)

        def update(done: int, best: float | None) -> None:
            label = f"{done:,} of {trials:,} trials{f', best {duration(best)}' if best else ''}"
            bar.update(task, completed=done, description=label, refresh=True)

        yield update
