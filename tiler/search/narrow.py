"""A problem, held to what one library's kernel can do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tiler.ir.check import Check
from tiler.ir.expr import Expr, Value, as_expr
from tiler.ir.kernel import Requirement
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
