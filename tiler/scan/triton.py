"""Checks a Triton kernel at every point of its file, on each of its chips."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from tiler.checks.verdict import Checked, Finding
from tiler.frontends.triton_file.judge import Judge
from tiler.frontends.triton_file.points import Points
from tiler.frontends.triton_file.reader import TritonFile
from tiler.frontends.triton_file.records import Outcome, Values
from tiler.frontends.triton_file.wording import (
    describe_gaps,
    describe_outcome,
    describe_padding,
    find_heaviest_line,
    list_buffers,
    summarise_buffers,
)
from tiler.search.triton.bisection import shrink_block

_RULES = {
    "overflows": ("overflow", "error"),
    "unresolved": ("unresolved", "error"),
    "single-buffered": ("double-buffering", "warning"),
}
Failures = Sequence[tuple[Values, Outcome]]


def check_triton(
    file: TritonFile, names: dict[str, None]
) -> Iterator[tuple[Checked, list[Finding]]]:
    """Adds to `names` those that `--set` may give."""
    for chip in file.list_chips():
        with closing(Judge(file, chip)) as judge:
            points = Points(file, judge.read_signature())
            names.update(dict.fromkeys(points.names))
            result = _check_points(judge, points)
        yield result


def _check_points(judge: Judge, points: Points) -> tuple[Checked, list[Finding]]:
    own = points.list_points()
    least = {name: points.free[name][0] for each in own for name in points.list_unset_free(each)}
    every = [{**each, **{n: least[n] for n in points.list_unset_free(each)}} for each in own]
    launches = list(map(points.make_launch, every))
    outcomes = judge.map(f"compiling {judge.file.name}", judge.judge, launches)

    groups: dict[object, list[tuple[Values, Outcome]]] = {}
    for point, outcome in zip(every, outcomes, strict=True):
        if outcome.verdict != "fits":
            kind = outcome.verdict, outcome.memory, outcome.place
            groups.setdefault(kind, []).append((point, outcome))
    found = [_make_finding(judge, points, group, len(every)) for group in groups.values()]

    notes = [f"planned by {judge.toolchain.version}"]
    if least:
        notes.append(
            f"{', '.join(least)}: checked at the least value in `free`. Give the one in use in "
            "`params`, or find the largest with `tiler plan`"
        )
    if defaults := points.list_defaults(launches[0]):
        notes.append(f"left to the kernel's defaults: {', '.join(defaults)}")
    if ignored := points.list_ignored():
        notes.append(f"set by a config, but not passed to the compiler: {', '.join(ignored)}")
    if points.signature.faults:
        message = f"only the file's own values were checked. {points.signature.faults}"
        fix = points.signature.remedy
        place = judge.file.source, points.signature.line
        found.append(
            Finding("unchecked", "warning", *place, message, fix, judge.file.file, judge.chip.name)
        )
    memory = {
        name: {"used": used, "capacity": each.capacity}
        for name, each in judge.chip.memories.items()
        if (used := max(outcome.used.get(name, 0) for outcome in outcomes)) or name == "ub"
    }
    if any(outcome.fits for outcome in outcomes) and not any(each.used for each in outcomes):
        notes.append("it lists no buffer: check the flags, if the kernel should have some")
    failing = sum(not outcome.fits for outcome in outcomes)
    return Checked(judge.file.file, judge.chip.name, len(every), failing, memory, notes), found


def _make_finding(judge: Judge, points: Points, failures: Failures, count: int) -> Finding:
    point, outcome = failures[0]
    place = outcome.place or find_heaviest_line(outcome.slots)
    file, line = (
        (judge.show_path(place[0]), place[1])
        if place
        else (judge.file.source, points.signature.line)
    )
    headline = f"{judge.file.name} {describe_outcome(outcome)} ({judge.toolchain.version})"
    finding = Finding(
        *_RULES[outcome.verdict],
        file,
        line,
        headline,
        outcome.fix,
        judge.file.file,
        judge.chip.name,
        dict(point),
        points=count,
        failing_points=len(failures),
    )
    if outcome.verdict == "unresolved":
        return finding
    fix = _suggest_blocks(judge, points, point, outcome)
    buffers = list_buffers(outcome.slots, judge.show_path)
    if buffers:
        message = f"{headline}. Live at the peak: {summarise_buffers(buffers)}"
        gaps = describe_gaps(outcome)
        message += f"; and {gaps[0]['bytes']:,} B of gaps between them" if gaps else ""
        finding = replace(finding, message=message, headline=headline, buffers=[*buffers, *gaps])
    if outcome.verdict == "overflows":
        worst_point, worst = max(failures, key=lambda failure: _count_excess(failure[1]))
        finding = replace(finding, excess=_count_excess(outcome))
        if worst_point is not point:
            finding = replace(
                finding, worst={"values": dict(worst_point), "excess": _count_excess(worst)}
            )
    return replace(finding, fix=fix)


def _count_excess(outcome: Outcome) -> int:
    return outcome.used[outcome.memory] - outcome.capacity


def _suggest_blocks(judge: Judge, points: Points, point: Values, outcome: Outcome) -> str:
    """The largest value of each block size that mends it alone, and what else would."""
    keep_doubling = outcome.verdict == "single-buffered"
    names = points.list_blocks(point)
    values = judge.map(
        "finding the largest blocks",
        lambda name: shrink_block(judge, points, point, name, keep_doubling),
        names,
    )
    changes, loops = [], []
    for name, value in zip(names, values, strict=True):
        if value and (width := _name_uncovered(points, {**point, name: value}, name, value)):
            loops.append(
                f"loop over {width} with {name} at most {value}, as one block covers it now"
            )
        elif value:
            changes.append(f"{name} to {value}")
    goal = "keeps double buffering" if keep_doubling else "fits"
    if changes:
        goal += " at this point" if len(points.list_points()) > 1 else ""
        fixes = [f"lower {', or '.join(changes)}, the largest that {goal}"]
    elif loops:
        fixes = loops
    elif names:
        fixes = [f"no smaller {' or '.join(names)} alone {goal}: lower several, or keep less live"]
    else:
        fixes = ["loop over smaller blocks, or keep less live"]
    if keep_doubling:
        fixes.append("launch with multibuffer=False, and say so in `params`")
    return ". ".join(filter(None, ["; or ".join(fixes), describe_padding(outcome.slots)]))


def _name_uncovered(points: Points, point: Values, block: str, size: int) -> str | None:
    """The width that one block must cover, unless a block of that size is known to."""
    width = points.signature.widths.get(block)
    if width is None or not width.must_cover:
        return None
    value = points.find_width(block, point)
    if value is None:
        return width.name
    return f"{width.name}={value}" if size < value else None
