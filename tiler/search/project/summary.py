"""Puts a decision, and the search behind it, into one result."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from tiler.checks.verdict import Finding
from tiler.frontends.dry_run.edits import find_patch_root
from tiler.frontends.dry_run.findings import format_point, list_findings, show_path
from tiler.frontends.dry_run.program import Program
from tiler.frontends.dry_run.project_keys import FREE_EXAMPLE
from tiler.ir.words import duration, plural
from tiler.search.project.decision import Decision
from tiler.search.project.hints import list_hints
from tiler.search.project.knobs import PLATFORM_CORES
from tiler.search.project.ledger import Tried
from tiler.search.project.measuring import write_patch
from tiler.search.project.result import ProjectPlan, make_project_plan, name_unpriced
from tiler.search.project.rewriting import Choice, Rewriter
from tiler.search.project.timed import Timed, list_differences
from tiler.search.project.workbench import Workbench

_PRESENT_KEYS = ("tiling", "time_us", "block_dim", "tiling_key", "memory", "tiling_data", "pipes")


def summarise(decision: Decision) -> ProjectPlan:
    tuner, chosen = decision.tuner, decision.chosen
    bench, rewriter = tuner.bench, tuner.rewriter
    with bench.open_rewritten(rewriter.rewrite_quickly(chosen)) as program:
        runs = [bench.time_shape(program, shape, strictly=False) for shape in bench.shapes]
        longest = max(range(len(runs)), key=lambda at: (decision.present or runs)[at].timing.us)
        shape, timed = bench.shapes[longest], runs[longest]
        plan = make_project_plan(bench, program, rewriter.name_values(chosen), shape, timed)
        with bench.open_rerun(program, timed) as rerun:
            hints = list_hints(bench, rerun)
        slowdowns = list(_warn_of_slowdown(decision, program))
    if any(knob.name == PLATFORM_CORES for knob, _ in rewriter.list_changed(chosen)):
        hints = [hint for hint in hints if hint.kind != "idle_cores"]  # the search chose fewer
    trials = decision.measured or tuner.tried
    timed_trials = [(rewriter.name_values(c), t.times) for c, t in trials.items() if not t.fault]
    unpriced = list(dict.fromkeys(name for run in runs for name in name_unpriced(run)))
    file, chip = bench.question.asked, bench.question.chip
    findings = [f for survey in tuner.confirmed[chosen] for f in list_findings(survey, file, chip)]
    gain = _find_gain(decision, runs)
    return replace(
        plan,
        basis=plan.basis._replace(
            trials=tuple(timed_trials), patch_root=find_patch_root(file.project.folder)
        ),
        warnings=[*slowdowns, *describe_findings(findings)],
        notes=[*_note_checks(decision), *_note_preferences(decision, runs), *_note_knobs(decision)],
        is_lower_bound=bool(unpriced),
        unpriced=unpriced,
        trials=len(trials),
        failed_trials=len(trials) - len(timed_trials),
        stopped=_explain_stop(decision),
        measured_us=_find_measured(decision, chosen, longest),
        start_us=_find_start(decision, longest),
        history=list(_list_records(rewriter, trials)),
        present=_describe_present(decision, longest),
        gain=gain,
        reason=_give_reason(decision, longest, timed),
        shapes=list(_describe_shapes(decision, runs)),
        knobs=describe_knobs(bench, rewriter),
        dropped=_group_dropped(decision),
        advice=list(map(asdict, hints)),
        variants=[rewriter.name_values(each) for each in decision.variants] or None,
        patch=write_patch(tuner, chosen) if tuner.can_patch(chosen) else None,
    )


def describe_findings(findings: Sequence[Finding]) -> list[dict[str, str]]:
    by_message = {f"{os.path.basename(f.file)}:{f.line}: {f.message}": f for f in findings}
    return [{"rule": f.rule, "message": text, "fix": f.fix} for text, f in by_message.items()]


def describe_knobs(bench: Workbench, rewriter: Rewriter) -> list[dict[str, Any]]:
    file = bench.question.asked
    return [
        {
            "name": knob.name,
            "present": knob.present,
            "pinned": knob.is_pinned,
            "places": [f"{show_path(at.file, file)}:{at.line}" for at in knob.places],
        }
        for knob in rewriter.knobs
    ]


def _warn_of_slowdown(decision: Decision, program: Program) -> Iterator[dict[str, str]]:
    """A patch changes every shape, and not only those that it was chosen for."""
    bench = decision.tuner.bench
    if decision.chosen == decision.tuner.rewriter.present:
        return
    others, slower = bench.list_other_shapes(), []
    for shape in others:
        before, after = (bench.run_shape(each, shape)[0] for each in (bench.program, program))
        if before and after and after.timing.us > before.timing.us * (1 + decision.error):
            slower.append((shape, before.timing.us, after.timing.us))
    if slower:
        shape, before_us, after_us = max(slower, key=lambda each: each[2] / each[1])
        yield {
            "rule": "slower",
            "message": (
                f"these values slow down {len(slower)} of {plural(len(others), 'served shape')} "
                f"timed; at {format_point(shape.values)}, from {duration(before_us)} to "
                f"{duration(after_us)} (predicted)"
            ),
            "fix": "tune for all shapes by leaving out their --set, or use them only at this one",
        }


def _find_measured(decision: Decision, choice: Choice, at: int) -> float | None:
    times = decision.measured.get(choice, Tried()).times
    return times[at] if times else None


def _find_start(decision: Decision, at: int) -> float | None:
    if decision.measured:
        return _find_measured(decision, decision.tuner.rewriter.present, at)
    return decision.present[at].timing.us if decision.present else None


def _find_gain(decision: Decision, runs: Sequence[Timed]) -> float:
    """A gain that is only predicted counts if it is past the model's error. A loss always does."""
    if decision.measured:
        present = decision.measured.get(decision.tuner.rewriter.present, Tried())
        after = decision.measured[decision.chosen].total
        return 1 - after / present.total if present.times else 0.0
    if not decision.present:
        return 0.0
    gain = 1 - sum(run.timing.us for run in runs) / decision.present_us
    return 0.0 if 0 < gain < decision.error else gain


def _give_reason(decision: Decision, at: int, timed: Timed) -> str:
    tuner = decision.tuner
    if decision.chosen != tuner.rewriter.present:
        reasons = list(list_differences(decision.present[at], timed)) if decision.present else []
        for found in decision.list_errors()[:1]:
            reasons.insert(0, f"it mends an error of the source as it is ({found.message})")
        if not (decision.may_stay or decision.list_errors()):
            reasons.append("--set pins it")
        return "; ".join(reasons) or "many small differences, none of which stands out"
    if not tuner.rewriter.knobs:
        return "the file names nothing in `free`, so there is nothing to change"
    if decision.measured:
        return "nothing that was measured is faster"
    others = {c: t for c, t in tuner.list_correct().items() if c != tuner.rewriter.present}
    if not others:
        return (
            "no other choice is correct" if _group_dropped(decision) else "there is no other choice"
        )
    present = tuple(run.timing.us for run in decision.present)
    if all(tried.times == present for tried in others.values()):
        return "every correct choice takes just the same time, so the knobs may have no effect"
    leader = tuner.find_leader()
    if leader not in others:
        return "no correct choice is predicted to be faster"
    best = 1 - others[leader].total / decision.present_us
    if best < 0.005:
        return "no correct choice is predicted to be faster"
    pins = " ".join(f"--set {k.name}={value}" for k, value in tuner.rewriter.list_changed(leader))
    return (
        f"the best would save {best:.0%}, and the model's error is {decision.error:.0%}. To check "
        f"it and get its patch all the same, add {pins}"
    )


def _explain_stop(decision: Decision) -> str:
    tuner = decision.tuner
    if tuner.is_interrupted:
        return "interrupted"
    tried = sum(map(tuner.explorer.allows, decision.measured or tuner.tried))
    return "exhausted" if tried >= tuner.explorer.size else "done"


def _list_records(rewriter: Rewriter, trials: dict[Choice, Tried]) -> Iterator[dict[str, Any]]:
    least = float("inf")
    for number, (choice, tried) in enumerate(trials.items(), 1):
        if tried.total < least:
            least = tried.total
            yield {"trial": number, "tiling": rewriter.name_values(choice), "time_us": least}


def _describe_present(decision: Decision, at: int) -> dict[str, Any]:
    bench, rewriter = decision.tuner.bench, decision.tuner.rewriter
    values = rewriter.name_values(rewriter.present)
    errors = describe_findings(decision.list_errors())
    if not decision.present:
        return {**dict.fromkeys(_PRESENT_KEYS), "tiling": values, "errors": errors}
    plan = make_project_plan(bench, bench.program, values, bench.shapes[at], decision.present[at])
    return {**{key: getattr(plan, key) for key in _PRESENT_KEYS}, "errors": errors}


def _describe_shapes(decision: Decision, runs: Sequence[Timed]) -> Iterator[dict[str, Any]]:
    tuner = decision.tuner
    for at, (shape, run) in enumerate(zip(tuner.bench.shapes, runs, strict=True)):
        present_us = decision.present[at].timing.us if decision.present else None
        row = {"shape": shape.values, "present_us": present_us, "time_us": run.timing.us}
        if decision.measured:
            row["present_measured_us"] = _find_measured(decision, tuner.rewriter.present, at)
            row["measured_us"] = _find_measured(decision, decision.chosen, at)
        if decision.variants:
            times = [
                present_us if each == tuner.rewriter.present else tuner.tried[each].times[at]
                for each in decision.variants
            ]
            least = min(filter(None, times))
            row |= {"variant": times.index(least) + 1, "variant_us": least}
        yield row


def _group_dropped(decision: Decision) -> list[dict[str, Any]]:
    """Faults of one rule in one file go together, since the line to blame moves with the sizes."""
    groups: dict[object, dict[str, Any]] = {}
    rewriter = decision.tuner.rewriter
    for choice, tried in (*decision.tuner.tried.items(), *decision.measured.items()):
        if tried.fault:
            first = {"count": 0, "tiling": rewriter.name_values(choice), **asdict(tried.fault)}
            groups.setdefault((tried.fault.rule, tried.fault.file), first)["count"] += 1
    return sorted(groups.values(), key=lambda group: -group["count"])


def _note_checks(decision: Decision) -> Iterator[str]:
    bench = decision.tuner.bench
    surveys = decision.tuner.confirmed[decision.chosen]
    asked, served = surveys[0].points.size, surveys[-1].points.size
    if len(bench.shapes) < asked - sum(bench.surveys[0].is_refused):
        yield f"timed at {len(bench.shapes)} of the {asked:,} shapes, evenly spread"
    ran, cases = (sum(len(getattr(s, part)) for s in surveys) for part in ("ran", "cases"))
    if ran < cases:
        yield (
            f"sampled: these values were checked at {ran:,} of {cases:,} distinct cases, edges "
            "first (`seconds` raises that)"
        )
    elif decision.chosen != decision.tuner.rewriter.present:
        shapes = plural(served, "served shape")
        yield f"these values pass `check` at {shapes}; no other shape was checked"


def _note_knobs(decision: Decision) -> Iterator[str]:
    knobs = decision.tuner.rewriter.knobs
    if any(knob.kind == "platform" and not knob.is_pinned for knob in knobs):
        yield (
            "with no `free` in the file, only the UB size and the core count that the host is told "
            f"were varied. Name constants of your own with a line like: {FREE_EXAMPLE}"
        )


def _note_preferences(decision: Decision, runs: Sequence[Timed]) -> Iterator[str]:
    """Names the shape that loses most by sharing its values with the others."""
    tuner = decision.tuner
    correct = tuner.list_correct()
    if len(runs) < 2 or decision.variants or decision.measured:
        return
    options = {choice: tried.times for choice, tried in correct.items()}
    if decision.may_stay:
        options[tuner.rewriter.present] = tuple(run.timing.us for run in decision.present)
    gain, at, choice = max(
        (
            (1 - times[at] / run.timing.us, at, choice)
            for choice, times in options.items()
            for at, run in enumerate(runs)
        ),
        key=lambda option: option[0],
    )
    if gain >= decision.error:
        shape, values = tuner.bench.shapes[at].values, tuner.rewriter.name_values(choice)
        yield (
            f"shapes want different values: {format_point(shape)} takes "
            f"{duration(options[choice][at])} with {format_point(values)}, {gain:.0%} less. "
            "`tiler tune --variants 2` chooses two sets"
        )
