"""What `plan`, `explain` and `tune` do with a project."""

import json
import os
from typing import NamedTuple

from tiler.cli.progress import showing_progress
from tiler.cli.tune_files import TuneFiles
from tiler.cli.tune_results import INTERRUPTED
from tiler.emit.guard import Output, Outputs
from tiler.emit.table import csv_text
from tiler.ir.errors import InputError
from tiler.ir.words import warn
from tiler.report import project as report
from tiler.report.text import show
from tiler.search.project.answers import explain_project, tune_project
from tiler.search.project.asking import Question
from tiler.search.project.result import ProjectPlan
from tiler.search.tuning.settings import Settings


class TuneWishes(NamedTuple):
    form: str
    variants: int = 0
    patch: str | None = None
    html: str | None = None
    export: str | None = None


def plan_project(question: Question, as_json: bool, patch: str | None) -> int:
    form = "pretty json" if as_json else "table"
    return print_tuned(question, Settings(), TuneWishes(form, patch=patch))


def print_tuned(question: Question, settings: Settings, wishes: TuneWishes) -> int:
    files = TuneFiles(settings, None, wishes.export, wishes.html, single=True)
    patch_file = files.outputs.claim("--patch", wishes.patch)
    with showing_progress():
        plan = tune_project(question, settings, wishes.variants)
    if wishes.form == "table":
        show(report.project_screen(plan))
    elif wishes.form == "csv":
        print(csv_text(report.list_shape_rows(plan)), end="")
    else:
        print(json.dumps(plan.to_dict(), indent=None if wishes.form == "json" else 2))
    files.outputs.check()
    files.save_timings(report.list_timing_rows(plan, os.path.abspath(question.asked.file)))
    if files.page:
        from tiler.report.project_page import tuned_page

        files.page.write(tuned_page(plan))
    if patch_file:
        _save_patch(plan, patch_file)
    return INTERRUPTED if plan.stopped == "interrupted" else 0


def _save_patch(plan: ProjectPlan, output: Output) -> None:
    """With no change it is empty, so that an older one is not taken for this run's."""
    if plan.patch is None:
        raise InputError(
            "no patch was saved, as the host reads the platform in a way that tiler cannot change. "
            "Have it use the values above, or name a constant of its own in `free`."
        )
    output.write(plan.patch)
    if plan.patch:
        root = os.path.relpath(plan.basis.patch_root)
        where = "" if root == "." else f" in {root}"
        warn(f"saved {output.file}. Apply it with `git apply`{where}.", label="note")
    else:
        warn(f"there is nothing to change, so {output.file} is empty.", label="note")


def print_explanation(
    question: Question, as_json: bool, html: str | None, trace: str | None
) -> None:
    outputs = Outputs()
    page_file, trace_file = outputs.claim("--html", html), outputs.claim("--trace", trace)
    with showing_progress():
        explained = explain_project(question)
    outputs.check()
    if trace_file:
        from tiler.report.trace import trace_json

        trace_file.write(trace_json(explained.plan, explained.timeline))
    if page_file:
        from tiler.report.project_page import explained_page

        page_file.write(explained_page(explained))
    if as_json:
        print(json.dumps(report.explanation_json(explained), indent=2))
    else:
        show(report.explanation_screen(explained))
