"""Shapes next to the user's, and other kernels for it, that are predicted to run much better."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tiler.ir.errors import TilerError
from tiler.ir.plan import Advice, Plan
from tiler.search.solve import solve_rival

MULTIPLES = (16, 64, 256)
NEAR = 1 / 8
"""How far a size may move."""
WORTH = 0.03
"""The least gain to mention, beyond what doing less work gains anyway."""
TIE = 0.01
FEW_WAVES = 16
"""With more, one wave fewer gains too little."""


def advise_on_shape(plan: Plan) -> list[Advice]:
    """Each changed shape is planned afresh, with the same pins."""
    if plan.time_us is None or plan.basis.problem.operator.file:
        return []  # a user's kernel has sizes that the file fixes, and options that are no sizes
    return [*_other_kernels(plan), *_padding(plan), *_wave_fewer(plan)]


def _planned(plan: Plan, kind: str, change: dict[str, int]) -> Advice | None:
    try:
        other = solve_rival(replace(plan.basis.problem, shape={**plan.shape, **change}))
    except TilerError:
        return None
    return Advice(kind, change, other.time_us, 1 - other.time_us / plan.time_us)


def _other_kernels(plan: Plan) -> Iterator[Advice]:
    """Each has parameters of its own, so it is planned without pins, and must beat any tiling."""
    problem = replace(plan.basis.problem, pins={})
    for flag in problem.operator.flags:
        if not flag.alternative:
            continue
        change: dict[str, int] = {flag.name: not plan.shape[flag.name]}
        shape = {**plan.shape, **change}
        try:
            kernel = problem.operator.kernel(problem.chip, shape, problem.policy)
            other = solve_rival(replace(problem, kernel=kernel, shape=shape))
            own = solve_rival(problem) if plan.basis.problem.pins else plan
        except TilerError:
            continue
        if other.time_us <= min(own.time_us, plan.time_us) * (1 - WORTH):
            yield Advice("kernel", change, other.time_us, 1 - other.time_us / plan.time_us)


def _padding(plan: Plan) -> Iterator[Advice]:
    """The least padding that gains about as much as any: of one size, or of all at once."""
    sizes = _list_movable(plan)
    changes: list[dict[str, int]] = []
    for multiple in MULTIPLES:
        padded = {name: -(-size // multiple) * multiple for name, size in sizes.items()}
        together = {n: v for n, v in padded.items() if sizes[n] < v <= sizes[n] * (1 + NEAR)}
        if together and together not in changes:
            changes.append(together)
    found = [advice for change in changes if (advice := _planned(plan, "pad", change))]
    most = max((advice.gain for advice in found), default=0)
    if most < WORTH:
        return
    best = next(advice for advice in found if advice.gain >= most - TIE)
    for name in list(best.change):
        if rest := {n: v for n, v in best.change.items() if n != name}:
            without = _planned(plan, "pad", rest)
            best = without if without and without.gain >= most - TIE else best
    yield best


def _wave_fewer(plan: Plan) -> Iterator[Advice]:
    """The smallest cut of one size with which the plan's tiling needs a wave fewer."""
    waves, values = plan.waves, plan.basis.values
    if not 1 < waves["count"] <= FEW_WAVES:
        return
    tasks = plan.basis.problem.kernel.first_phase(values).tasks

    def fewer(name: str, size: int) -> bool:
        return bool(tasks.at({**values, name: size}) <= (waves["count"] - 1) * waves["cores"])

    cuts = []
    for name, size in _list_movable(plan).items():
        smaller = range(size - 1, int(size * (1 - NEAR)), -1)
        at = bisect_left(smaller, True, key=partial(fewer, name))
        if at < len(smaller):
            cuts.append((1 - smaller[at] / size, name, smaller[at]))
    if cuts:
        cut, name, value = min(cuts)
        advice = _planned(plan, "wave", {name: value})
        if advice and advice.gain >= cut + WORTH:
            yield advice


def _list_movable(plan: Plan) -> dict[str, int]:
    """The sizes that a user might pad or trim. An optional one is a setting, such as a page."""
    operator = plan.basis.problem.operator
    fixed = {*operator.find_implied(plan.shape), *(s.name for s in operator.sizes if s.optional)}
    return {name: size for name, size in plan.basis.problem.sizes.items() if name not in fixed}
