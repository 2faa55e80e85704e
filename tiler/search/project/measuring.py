"""Times the most promising choices with the user's command, which gets each as a patch."""

from collections.abc import Sequence
from dataclasses import replace

from tiler.frontends.dry_run.edits import apply_edits, find_patch_root, write_diff
from tiler.ir.progress import report_progress
from tiler.search.project.ledger import Ledger, Tried
from tiler.search.project.result import make_project_plan
from tiler.search.project.rewriting import Choice
from tiler.search.project.tuner import Tuner
from tiler.search.project.workbench import Fault, Shape
from tiler.search.tuning.measure import TrialError, take_measurement
from tiler.search.tuning.settings import Settings


def write_patch(tuner: Tuner, choice: Choice) -> str:
    root = find_patch_root(tuner.bench.question.asked.project.folder)
    return write_diff(apply_edits(tuner.rewriter.list_edits(choice)), root)


def measure_choices(
    tuner: Tuner, first: Sequence[Choice], settings: Settings, ledger: Ledger
) -> dict[Choice, Tried]:
    """`first`, and then others as far as the budget goes. Ctrl-C keeps what has been measured."""
    measured = ledger.recall()
    try:
        for choice in (*first, *_list_promising(tuner, settings.budget - len(first))):
            measured = {**ledger.recall(), **measured}
            if choice not in measured and len(measured) < settings.budget:
                report_progress("measuring", len(measured), settings.budget)
                measured[choice] = _measure(tuner, choice, settings)
                ledger.record(choice, measured[choice])
    except KeyboardInterrupt:
        tuner.is_interrupted = True
    return measured


def _list_promising(tuner: Tuner, count: int) -> list[Choice]:
    """Half are the best predicted. The others are spread over the rest, in case the model errs."""
    ranked = list(tuner.list_correct())
    best, rest = ranked[: (count + 1) // 2], ranked[(count + 1) // 2 :]
    spread = rest[:: max(len(rest) // max(count // 2, 1), 1)]
    return [*best, *spread, *rest]


def _measure(tuner: Tuner, choice: Choice, settings: Settings) -> Tried:
    times = []
    for shape in tuner.bench.shapes:
        try:
            times.append(_measure_shape(tuner, choice, shape, settings))
        except TrialError as error:
            file = tuner.bench.question.asked.file
            return Tried(fault=Fault("measure", str(error), file, 1, shape.values))
    return Tried(tuple(times))


def _measure_shape(tuner: Tuner, choice: Choice, shape: Shape, settings: Settings) -> float:
    bench, rewriter = tuner.bench, tuner.rewriter
    if not tuner.can_patch(choice):
        raise TrialError("no patch gives the host these figures of the platform")
    with bench.open_rewritten(rewriter.rewrite_quickly(choice)) as program:
        timed = bench.time_shape(program, shape, strictly=False)
        plan = make_project_plan(bench, program, rewriter.name_values(choice), shape, timed)
    plan = replace(plan, patch=write_patch(tuner, choice))
    return take_measurement(plan, settings, lambda: False, {"TILER_PATCH": plan.patch or ""})
