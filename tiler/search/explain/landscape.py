"""The best time for each pair of the two main tile sizes."""

from dataclasses import dataclass, replace
from itertools import product

from tiler.ir.kernel import Param
from tiler.ir.plan import Plan
from tiler.ir.problem import Problem
from tiler.search.exact import shortlist
from tiler.search.solve import solve
from tiler.search.space import NothingFitsError, Space

SIDE = 7
"""Values along an axis. So many columns fit a phone."""
RIVALS = 4
"""How many of the fastest tilings with other tile sizes are sure to have a cell."""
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
    rivals = [tiling for tiling, _ in shortlist(problem, 1 + RIVALS)[1:]] if main else []
    marked = [golden.basis.values, mine.basis.values, *rivals]
    axes = {}
    for param in main:
        least = {p.name: min(each[p.name] for each in marked) for p in main if p is not param}
        axes[param] = _choose_values(param, golden, {each[param.name] for each in marked}, least)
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


def _choose_values(
    param: Param, golden: Plan, marked: set[int], other: dict[str, int]
) -> list[int]:
    """The marked values, and then the nearest ones that fit beside the other axis's value.

    One that does not fit is kept on each side, to show where the wall is.
    """
    values, walls = set(marked), set()
    for value in _list_ladder(param, golden):
        is_above = value > golden.basis.values[param.name]
        if len(values) >= SIDE:
            break
        if value in values or _fits(
            replace(golden.basis.problem, pins={**other, param.name: value})
        ):
            values.add(value)
        elif is_above not in walls:
            walls.add(is_above)
            values.add(value)
    return sorted(values)


def _fits(problem: Problem) -> bool:
    try:
        space = Space(problem, safe=False)
        space.complete(space.outer())
    except NothingFitsError:
        return False
    return True


def _list_ladder(param: Param, golden: Plan) -> list[int]:
    """Sizes that double, the nearest to the golden one first."""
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
    return sorted(sizes, key=lambda size: (max(size, value) + 1) / (min(size, value) + 1))
