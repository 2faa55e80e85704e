"""Says what a check of source covers, what it assumed, and what it leaves out."""

from __future__ import annotations

import os
from collections.abc import Iterator

from tiler.frontends.ascendc.buffers import Buffers
from tiler.frontends.ascendc.supplied import Supplied, join_names
from tiler.frontends.ascendc.views import Views
from tiler.ir.chip import Chip


def list_notes(chip: Chip, supplied: Supplied, buffers: Buffers, views: Views) -> list[str]:
    return [
        *_describe_libraries(chip, supplied),
        *_describe_assumptions(supplied, buffers),
        *_describe_cover(supplied, buffers, views),
    ]


def _describe_libraries(chip: Chip, supplied: Supplied) -> Iterator[str]:
    analysis = supplied.analysis
    if calls := {name for each in analysis.versions for name in each.build.library_calls}:
        verb = "takes" if len(calls) == 1 else "each take"
        yield (
            f"{', '.join(sorted(calls))} {verb} the rest of UB if given no scratch tensor, "
            "which this check cannot see"
        )
    if any(index.uses_matmul for index in analysis.indexes):
        memories = "L1 and L0" if chip.has_path("l0c", "gm") else "L1, L0 and UB"
        yield f"the Matmul library takes {memories} for itself, which this check cannot see"


def _describe_assumptions(supplied: Supplied, buffers: Buffers) -> Iterator[str]:
    versions = supplied.analysis.versions
    if undecided := buffers.undecided - buffers.lacking.keys():
        yield f"took the larger side of branches on {join_names(map(supplied.spell, undecided))}"
    replaced = {name for each in versions for name in each.build.overrode}
    replaced |= {supplied.names[v] for v in supplied.used if supplied.symbols[v].kind == "unknown"}
    if replaced:
        yield f"took {join_names(replaced)} as given, in place of what the code computes"
    runs = (run for each in versions for run in each.runs if run.owners and not run.doubtful)
    for entry, calls in dict.fromkeys((run.entry, run.calls) for run in runs):
        if len(calls) > 1:
            yield f"took {entry}'s methods to run once each, in the order {', '.join(calls)}"


def _describe_cover(supplied: Supplied, buffers: Buffers, views: Views) -> Iterator[str]:
    if buffers.lacking:
        if not any(lack.when.names for lack in buffers.lacking.values()):
            yield "the totals leave out the buffers that lack values"
            return
    elif views.unchecked:
        first = min(views.unchecked, key=lambda place: (len(place), place))
        more = f" and {len(views.unchecked) - 1:,} more" if len(views.unchecked) > 1 else ""
        text = f"did not check the views at {os.path.basename(first)}{more}"
        if views.wanted:
            yield f"{text}; add {supplied.write_options(views.wanted)}"
        else:
            yield f"{text}: their offsets or their buffers are no formulas"
    if passed := {place for each in supplied.analysis.versions for place in each.build.passed_over}:
        yield f"to save time, the code on {_count_lines(passed)} was not searched for views"
    covered = "the sizes of the buffers"
    if views.checked:
        covered += f", and where the views on {_count_lines(views.checked)} lie"
    yield (
        f"covers {covered}; not other accesses, the scratch of library calls, or the host's "
        "tiling function"
    )


def _count_lines(places: set[str]) -> str:
    return "1 line" if len(places) == 1 else f"{len(places):,} lines"
