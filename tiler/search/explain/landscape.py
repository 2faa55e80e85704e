"""The best time for each pair of the two main tile sizes."""

from dataclasses import dataclass, replace
from itertools import product

from tiler.ir.kernel import Param
from tiler.ir.plan import Plan
from tiler.search.solve import solve
from tiler.search.space import NothingFitsError

SIDE = 8
"""Values along an axis, besides those of the plans that are marked."""
ROLES = ("tile", "depth", "split", "inner")


@dataclass(frozen=True)
class Landscape:
    axes: dict[Param, list[int]]
    """One or two; none if the kernel has no parameters."""
    cells: dict[tuple[int, ...], Plan | str]
    """The best plan with those values, or why there is none."""


def landscape(golden: Plan, mine: Plan) -> Landscape:
    problem = golden.basis.problem
    params = (p for p in problem.kernel.params if not p.follows and p.least < p.most)
    main = sorted(params, key=lambda param: ROLES.index(param.role))[:2]
    axes = {
        p: sorted({*_axis(p, golden), *(x.basis.values[p.name] for x in (golden, mine))})
        for p in main
    }
    cells: dict[tuple[int, ...], Plan | str] = {}
    for point in product(*axes.values()):
        pins = {param.name: value for param, value in zip(main, point, strict=True)}
        try:
            is_golden = pins.items() <= golden.basis.values.items()
            cells[point] = golden if is_golden else solve(replace(problem, pins=pins))
        except NothingFitsError as error:
            breach = error.breaches[0][1]
            cells[point] = breach.brief or breach.message
    return Landscape(axes, cells)


def _axis(param: Param, golden: Plan) -> list[int]:
    """The sizes nearest to the golden one, from a ladder that doubles."""
    value = golden.basis.values[param.name]
    if param.listed:
        sizes = list(param.listed[:: -(-len(param.listed) // (2 * SIDE))])
    elif param.role == "depth" or param.labels:
        sizes = list(range(param.least, min(param.most, max(value, 3) + 1) + 1))
    else:
        most = (
            param.most
            if param.upto is None
            else min(param.most, 2 * param.upto.at(golden.basis.values) - 1)
        )
        ladder = (param.step << shift for shift in range(25))
        sizes = [size for size in ladder if param.least <= size <= most]
    return sorted(sizes, key=lambda size: (max(size, value) + 1) / (min(size, value) + 1))[:SIDE]
