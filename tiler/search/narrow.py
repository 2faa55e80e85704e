"""A problem, held to what one library's kernel can do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tiler.checks.limits import within
from tiler.checks.tcube import check_tcube
from tiler.ir.check import Check
from tiler.ir.expr import Expr, Value, as_expr
from tiler.ir.fields import TCUBE_FIELDS
from tiler.ir.kernel import Requirement
from tiler.ir.library import LibraryForm
from tiler.ir.operator import LARGEST_SIZE
from tiler.ir.problem import Problem


def narrowed(
    problem: Problem,
    library: str,
    choices: Mapping[str, Sequence[Value]],
    needs: Mapping[str, Expr],
    checks: Iterable[Check] = (),
) -> Problem:
    """`choices` replace all other values of some parameters. `needs` are keyed by what they ask."""
    kernel = problem.kernel
    params = [
        replace(p, choices=tuple(map(as_expr, choices[p.name])), upto=None)
        if p.name in choices
        else p
        for p in kernel.params
    ]
    tiling = {param.name for param in params}
    rules = [
        Requirement(
            holds,
            f"{library} needs {what}",
            "leave that to the search, by naming the operator and pinning less"
            if holds.names & tiling
            else "change the shape, or emit another form",
        )
        for what, holds in needs.items()
    ]
    kernel = replace(
        kernel,
        params=params,
        requirements=[*kernel.requirements, *rules],
        checks=[*kernel.checks, *checks],
    )
    return replace(problem, kernel=kernel)


def list_cube_fields(form: LibraryForm) -> dict[str, Expr]:
    """Its whole TCubeTiling, if it has one."""
    if not form.cube_tiling:
        return {}
    return {field: form.cube_tiling.get(field, as_expr(0)) for field in TCUBE_FIELDS}


def narrow_to_form(problem: Problem, form: LibraryForm) -> Problem:
    checks: list[Check] = []
    if cube := list_cube_fields(form):
        checks += check_tcube(cube, problem.chip, problem.kernel.dtype, *form.transposed)
        for side in ("M", "N", "Ka"):
            checks.append(within("field-range", side, cube[side], 0, LARGEST_SIZE))
    return narrowed(problem, form.library, form.choices, form.needs, checks)
