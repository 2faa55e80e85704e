"""What `plan` prints about a Triton kernel."""

from collections.abc import Mapping

from tiler.ir.words import printable
from tiler.report.plan import show_memory
from tiler.report.text import Line, packed, section, table
from tiler.search.triton.plan import TritonPlan


def triton_screen(plan: TritonPlan) -> list[Line]:
    kept = "keeps double buffering" if plan.double_buffered else "fits"
    everywhere = " at every point" if len(plan.shapes) > 1 else ""
    lines: list[Line] = [
        [(printable(f"{plan.op} on {plan.chip}"), "bold"), (printable(f", {plan.compiler}"), "")],
        *section("Shape", packed(_list_values(plan.shape))),
        *section("Tiling", [[("  ".join(_list_values(plan.tiling)), "bold green")]]),
        *section("", [f"the largest that {kept}{everywhere}"]),
    ]
    if plan.largest_fitting != plan.tiling:
        fitting = "  ".join(_list_values(plan.largest_fitting))
        lines += section("Fits", [f"up to {fitting}, without double buffering"])
    elif plan.double_buffered:
        lines += section("Fits", ["nothing larger in `free`, even without double buffering"])
    lines.append([])
    lines += [line for memory, use in plan.memory.items() for line in show_memory(memory, use)]
    if len(plan.shapes) > 1:
        lines += section("Points", _tabulate_points(plan))
    for warning in plan.warnings:
        lines += section("Warning", [warning["message"], f"fix: {warning['fix']}"], "yellow")
    return [*lines, *section("Note", plan.notes, "yellow")]


def _list_values(values: Mapping[str, object]) -> list[str]:
    return [printable(f"{name}={value}") for name, value in values.items()]


def _tabulate_points(plan: TritonPlan) -> list[Line]:
    shapes = [each["shape"] for each in plan.shapes]
    names = list(dict.fromkeys(n for shape in shapes for n in shape if n not in plan.shape))
    rows = [
        [
            *(str(each["shape"].get(name, "")) for name in names),
            " ".join(_list_values(each["tiling"])) if each["double_buffered"] else "none",
            " ".join(_list_values(each["largest_fitting"])),
        ]
        for each in plan.shapes
    ]
    return table([*names, "double-buffered", "fits"], rows)
