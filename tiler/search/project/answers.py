"""Plans, tunes and explains a project."""

from dataclasses import asdict, dataclass, replace

from tiler.frontends.dry_run.findings import describe_remark
from tiler.ir.errors import InputError, NoTilingError
from tiler.search.explain.timeline import Timeline
from tiler.search.project.asking import Question
from tiler.search.project.decision import Decision
from tiler.search.project.explore import MOST_BUILDS, Explorer
from tiler.search.project.hints import list_hints
from tiler.search.project.knobs import list_knobs
from tiler.search.project.ledger import Ledger, open_ledger
from tiler.search.project.result import ProjectPlan, make_project_plan
from tiler.search.project.rewriting import Rewriter
from tiler.search.project.summary import describe_findings, describe_knobs, summarise
from tiler.search.project.tracing import LineTime, trace_launch
from tiler.search.project.tuner import Tuner
from tiler.search.project.workbench import FaultError, Workbench, open_workbench
from tiler.search.tuning.settings import PREDICTED_TRIALS, Settings


@dataclass(frozen=True)
class ProjectExplanation:
    plan: ProjectPlan
    timeline: Timeline
    lines: list[LineTime]


def tune_project(question: Question, settings: Settings, variants: int = 0) -> ProjectPlan:
    """Raises NoTilingError if neither the source nor any choice that is allowed is correct."""
    if settings.cold or settings.pareto:
        raise InputError("--cold and --pareto are not for a project. Leave them out.")
    with open_workbench(question) as bench:
        rewriter = Rewriter(list_knobs(question, bench.program), bench.program, question)
        bench.choose_shapes()
        is_measured = settings.measure is not None
        trials = PREDICTED_TRIALS if is_measured else settings.budget
        builds = MOST_BUILDS if is_measured or settings.trials is None else trials
        explorer = Explorer(rewriter, trials, builds)
        with open_ledger(bench, rewriter, settings) as ledger:
            tuner = Tuner(bench, rewriter, explorer, Ledger(rewriter) if is_measured else ledger)
            decision = Decision(tuner, bench.check_source())
            if is_measured:
                decision.decide_by_measuring(settings, ledger)
            else:
                decision.decide_by_predicting()
            if variants:
                decision.choose_variants(variants)
        return summarise(decision)


def explain_project(question: Question) -> ProjectExplanation:
    """The source as it is, but for the knobs that are pinned, at the longest timed shape."""
    with open_workbench(replace(question, served=None)) as bench:
        try:
            return _explain(bench)
        except FaultError as error:
            raise NoTilingError(f"{error.fault}, so there is no run to time.") from None


def pin_knobs(bench: Workbench) -> Rewriter:
    """Its knobs are those that `--set` names, and each has one value."""
    knobs = list_knobs(bench.question, bench.program, only_pinned=True)
    for knob in knobs:
        if len(knob.values) > 1:
            raise InputError(f"--set {knob.name}: give one value here. `tiler tune` takes several.")
    return Rewriter(knobs, bench.program, bench.question)


def _explain(bench: Workbench) -> ProjectExplanation:
    rewriter, question = pin_knobs(bench), bench.question
    choice = tuple(knob.values[0] for knob in rewriter.knobs)
    bench.choose_shapes()
    with bench.open_rewritten(rewriter.rewrite_quickly(choice)) as program:
        runs = {shape: bench.time_shape(program, shape, strictly=False) for shape in bench.shapes}
        shape = max(runs, key=lambda each: runs[each].timing.us)
        timed = runs[shape]
        plan = make_project_plan(bench, program, rewriter.name_values(choice), shape, timed)
        with bench.open_rerun(program, timed) as rerun:
            timeline, lines = trace_launch(bench, rerun)
            hints = list_hints(bench, rerun)
        remarks = bench.run_shape(program, shape)[1]
    faults = (remark for remark in remarks if remark.rule != "note")
    several = f"this is the longest of {len(runs)} shapes; --set chooses another"
    plan = replace(
        plan,
        warnings=describe_findings(
            [describe_remark(each, question.asked, question.chip) for each in faults]
        ),
        notes=[several] if len(runs) > 1 else [],
        knobs=describe_knobs(bench, rewriter),
        advice=list(map(asdict, hints)),
    )
    return ProjectExplanation(plan, timeline, lines)
