"""What `tiler verify` prints."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from tiler.ir.plan import Plan
from tiler.ir.words import plural, printable
from tiler.report.plan import pairs
from tiler.report.text import Line, packed, section

if TYPE_CHECKING:
    from tiler.interpret.verify import Verified


def verify_screen(plan: Plan, changes: Mapping[str, int], result: Verified) -> list[Line]:
    lines = [
        [(printable(f"{plan.op} on {plan.chip}"), "bold")],
        *section("Shape", packed(pairs(plan.shape))),
        *section("Tiling", packed(pairs(plan.tiling))),
        *section("As saved", packed(pairs(changes)), "yellow"),
        [],
    ]
    if not result.ok:
        return lines + section("Failed", [str(result.fault)], "bold red")
    error = max(result.max_error, 1e-16)
    tasks = plural(result.tasks, "task")
    lines += section("Not checked", result.unchecked, "yellow")
    other = "other " if result.unchecked else ""
    if not result.replayed_tasks:
        return [
            *lines,
            *section(
                "Coverage", [f"no {other}output element is left out or written twice, in {tasks}"]
            ),
            *section("Numbers", ["not checked: a kernel file has no formula"], "yellow"),
            *section("Passed", ["no copy left a tensor"], "bold green"),
        ]
    replayed = f"all {tasks}" if result.tasks > 1 else "its one task"
    if result.replayed_tasks < result.tasks:
        replayed = (
            f"a sample of {result.replayed_tasks:,} of the {tasks}, every kind of tail included"
        )
    numbers = f"equal to the plain formula within {error:.0e} (in float64), on {replayed}"
    return [
        *lines,
        *section("Coverage", [f"every {other}output element is written once, by {tasks}"]),
        *section("Numbers", [numbers]),
        *section("Passed", ["no access left a tensor or a buffer"], "bold green"),
    ]
