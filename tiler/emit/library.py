"""Plans within the limits of a library that an operator describes, and writes the header."""

from collections.abc import Mapping

from tiler.emit import cpp
from tiler.emit.cube_struct import FILLER, INCLUDE, PLAIN_TCUBE
from tiler.ir.expr import Expr
from tiler.ir.library import LibraryForm
from tiler.ir.problem import Problem
from tiler.search.narrow import list_cube_fields, narrow_to_form
from tiler.search.solve import solve


def write_library_header(problem: Problem, name: str, form: LibraryForm) -> str:
    cube = list_cube_fields(form)
    plan = solve(narrow_to_form(problem, form))
    header, space = form.write(plan.basis.values), cpp.namespace(problem, name)
    includes = [header.includes]
    body = ["\n".join(cpp.align_remarks(block, indent=0)) for block in header.blocks]
    body.append("\n".join(cpp.static_assert(*each) for each in header.asserts.items()))
    if cube:
        includes += ["#include <cstdint>", INCLUDE, FILLER]
        body += _write_cube_tiling(cube, plan.basis.values)
    top = cpp.write_heading(
        [*header.about, *cpp.list_remarks(plan)], cpp.write_plan_command(plan, name)
    )
    sections = [*includes, f"namespace {space} {{", *body, f"}}  // namespace {space}"]
    return cpp.write_header(top, space, sections)


def _write_cube_tiling(fields: Mapping[str, Expr], values: Mapping[str, int]) -> list[str]:
    lines = cpp.align_remarks([(f"{value.at(values)},", name) for name, value in fields.items()])
    return [
        cpp.static_assert(f"sizeof({PLAIN_TCUBE}) == {4 * len(fields)}", "the layout has changed"),
        "\n".join([f"TILER_CONSTANT {PLAIN_TCUBE} kCubeTiling = TILER_CUBE_TILING(", *lines, ");"]),
    ]
