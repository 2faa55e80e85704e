"""`tiler tune --model`: what was understood, the plans, and each kernel's share of a pass."""

import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial

from tiler.cli.tune_results import DrawPage, Outcome
from tiler.inputs.models.jobs import ModelWishes, list_passes
from tiler.inputs.request import Request
from tiler.inputs.workload import Job
from tiler.report.model import describe_model, show_shares
from tiler.report.model_page import model_page
from tiler.report.text import Line, show


def tune_model(
    requests: Sequence[Request],
    wishes: ModelWishes,
    form: str,
    run: Callable[[Sequence[Job], DrawPage], Outcome],
) -> int:
    def tell(lines: list[Line]) -> None:
        """JSON and CSV stay whole on standard output."""
        with redirect_stdout(sys.stdout if form == "table" else sys.stderr):
            show(lines)

    model, passes = list_passes(requests, wishes)
    tell(describe_model(model, passes))
    has_shares = len(requests) > 1
    jobs = [job for each in passes for job in each.jobs]
    outcome = run(jobs, partial(model_page, model, passes, has_shares))
    if has_shares:
        tell(show_shares(passes, outcome.results))
    return outcome.status
