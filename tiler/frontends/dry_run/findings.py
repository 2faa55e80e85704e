"""Checks a project on one chip, and puts what its runs showed into findings and notes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from tiler.checks.verdict import Checked, Finding
from tiler.frontends.dry_run.blame import explain_build_error
from tiler.frontends.dry_run.compiler import BuildError
from tiler.frontends.dry_run.device import Devices
from tiler.frontends.dry_run.points import Points
from tiler.frontends.dry_run.program import open_program
from tiler.frontends.dry_run.project_file import ProjectFile
from tiler.frontends.dry_run.records import Place, Remark
from tiler.frontends.dry_run.survey import Survey
from tiler.frontends.dry_run.tally import Group
from tiler.ir.chip import Chip
from tiler.ir.given import line_of
from tiler.ir.progress import report_progress
from tiler.ir.words import plural

_MOST_REFUSALS = 3
_MOST_NAMED = 8


def check_project(file: ProjectFile, chip: Chip) -> tuple[Checked, list[Finding], set[str]]:
    """Also gives the params that were used."""
    points = Points(file)
    report_progress("compiling the host", 0, 1)
    try:
        program = open_program(file, chip)
    except BuildError as error:
        remark = explain_build_error(error, "kernel" if file.launch else "host")
        finding = describe_remark(remark, file, chip)
        return Checked(file.file, chip.name, points.size, 0, {}, []), [finding], set(file.names)
    with closing(program), closing(Devices(chip, file.auto_sync)) as devices:
        survey = Survey(program, points, devices)
        survey.run_host()
        survey.build_kernels()
        survey.run_kernels(file.seconds)
        return (
            summarise(survey, file, chip),
            list_findings(survey, file, chip),
            program.list_used_params(),
        )


def show_path(path: str, file: ProjectFile) -> str:
    """From the working folder, if that is how the project was named."""
    return path if os.path.isabs(file.file) else os.path.relpath(path)


def describe_remark(remark: Remark, file: ProjectFile, chip: Chip) -> Finding:
    place = remark.place
    where = (show_path(place.file, file), place.line) if place else (file.file, 1)
    message = remark.message
    if caller := _find_caller(remark):
        message += f" (called from {os.path.basename(caller.file)}:{caller.line})"
    buffers = [
        {"name": name, "bytes": size, "count": count, "formula": f"{count} x {size:,} B"}
        for name, count, size in remark.buffers
    ]
    finding = Finding(
        remark.rule, remark.severity, *where, message, remark.fix, file.file, chip.name
    )
    return replace(finding, excess=remark.excess, buffers=buffers)


def _find_caller(remark: Remark) -> Place | None:
    """A line in a shared helper says little without the kernel's line that called it."""
    if remark.place is None:
        return None
    inner = remark.callers[:-1]  # the outermost is always the entry
    return next((place for place in inner if place.file != remark.place.file), None)


def _describe_group(group: Group, survey: Survey, file: ProjectFile, chip: Chip) -> Finding:
    points = survey.points
    launch = survey.find_launch(group.first)
    is_built = group.remark.rule != "unresolved"
    worst = None
    if group.worst_excess > (group.remark.excess or 0):
        worst = {"values": points.show(group.worst), "excess": group.worst_excess}
    return replace(
        describe_remark(group.remark, file, chip),
        values=points.show(group.first),
        derived=survey.program.read_fields(launch) if launch and is_built else {},
        points=points.size,
        failing_points=group.count,
        worst=worst,
    )


def list_findings(survey: Survey, file: ProjectFile, chip: Chip) -> list[Finding]:
    groups = survey.tally.list_faults()
    refused = sum(group.count for group in survey.refusals.values())
    if refused == survey.points.size:
        first = next(iter(survey.refusals.values()))
        message = f"the host refuses every shape{_quote(first.remark)}"
        fix = "give shapes, dtypes and attributes that the operator serves"
        remark = Remark("unresolved", "error", first.remark.place, message, fix)
        groups.insert(0, Group(remark, first.first, refused))
    found = [_describe_group(group, survey, file, chip) for group in groups]
    if left_out := survey.tally.list_notes("left out"):
        message = f"not checked, since tiler does not model it: {_join_names(left_out)}"
        fix = "check by other means what that reads and writes"
        first = min(left_out, key=lambda group: group.first)
        remark = Remark("unchecked", "warning", first.remark.place, message, fix)
        values = survey.points.show(first.first)
        found.append(replace(describe_remark(remark, file, chip), values=values))
    used = survey.program.list_used_params()
    for given in {given.name: given for given in file.params if given.place}.values():
        if given.name not in used:
            message = f"nothing uses {given.name}, so its values are not checked"
            where = line_of(given.place)
            fix = "use it, or remove it"
            found.append(
                Finding("unchecked", "warning", *where, message, fix, file.file, chip.name)
            )
    return found


def summarise(survey: Survey, file: ProjectFile, chip: Chip) -> Checked:
    memory = {
        name: {"used": used, "capacity": chip.memories[name].capacity}
        for name, used in survey.used.items()
        if used and name in chip.memories
    }
    notes = [*_note_runs(survey, file), *_note_refusals(survey), *_note_limits(survey)]
    size = survey.points.size
    return Checked(file.file, chip.name, size, survey.count_failing_points(), memory, notes)


def _note_runs(survey: Survey, file: ProjectFile) -> Iterator[str]:
    size, cases = survey.points.size, len(survey.cases)
    if survey.hosted < size:
        yield f"the host was stopped after {survey.hosted:,} of {size:,} points, as it kept hanging"
    if len(survey.ran) < cases:
        yield (
            f"sampled: the kernel ran at {len(survey.ran):,} of {cases:,} distinct cases, edges "
            f"first, in {file.seconds} s (`seconds` raises that); its findings count only those"
            + ("" if file.launch else f". The host ran at {plural(survey.hosted, 'point')}")
        )
    elif cases and survey.is_built:
        each = "each of " if cases > 1 else ""
        yield f"the kernel ran on every core, at {each}{plural(cases, 'distinct case')}"


def _note_refusals(survey: Survey) -> Iterator[str]:
    groups = sorted(survey.refusals.values(), key=lambda group: -group.count)
    for group in groups[:_MOST_REFUSALS]:
        place = group.remark.place
        where = f" ({os.path.basename(place.file)}:{place.line})" if place else ""
        point = format_point(survey.points.show(group.first))
        at = f", first at {point}" if point else ""
        yield f"the host refuses {plural(group.count, 'point')}{at}{_quote(group.remark)}{where}"
    if others := sum(group.count for group in groups[_MOST_REFUSALS:]):
        yield f"the host refuses {plural(others, 'point')} more, for other reasons"


def _note_limits(survey: Survey) -> Iterator[str]:
    notes = survey.tally.list_notes
    if inputs := notes("host zeros"):
        yield f"the host read values of {_join_names(inputs)}, which are zeros without `data:`"
    if reads := notes("zeros"):
        yield (
            f"the kernel read values ({_name_first(reads)}), which are zeros unless they come "
            "straight from a tensor with `data:`; other values may take other paths"
        )
    if reads := notes("auto-sync"):
        yield (
            f"scalar accesses ({_name_first(reads)}) rely on the compiler's automatic "
            "synchronisation; if you build without it, set `auto_sync: false`"
        )
    if inputs := notes("input written"):
        yield f"the kernel writes to an input ({_name_first(inputs)}), which the caller will see"
    if flags := notes("core flags"):
        yield (
            f"cores signal each other ({_name_first(flags)}): waits were checked, but not that "
            "they order the cores' accesses to global memory"
        )


def format_point(values: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def _quote(refusal: Remark) -> str:
    return f": {refusal.message[:300].rstrip('. ')}" if refusal.message else ""


def _join_names(groups: Sequence[Group]) -> str:
    names = [group.remark.message for group in groups]
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _name_first(groups: Sequence[Group]) -> str:
    remark = groups[0].remark
    if remark.place is None:
        return remark.message
    return f"{remark.message} at {os.path.basename(remark.place.file)}:{remark.place.line}"
