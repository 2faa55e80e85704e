"""What would help: each change to the tiling or to the chip is simulated."""

from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from tiler.ir.errors import NoTilingError
from tiler.ir.plan import Plan
from tiler.search.solve import TIE, list_changes, neighbours, solve
from tiler.sim.doubling import Doubling

TITLES = {"memory": "memory bandwidth", "l2": "L2 bandwidth"}


@dataclass(frozen=True)
class Change:
    what: str
    time_us: float
    saving: float
    """As a share of the plan's time."""
    remark: str = ""
    also: dict[str, int | str] = field(default_factory=dict)
    """The other parameters that must change with it to give that time."""


def golden(plan: Plan) -> Plan | None:
    """The search's own answer, if pins or a policy such as the vendor's rule held it back."""
    problem = plan.basis.problem
    policy = problem.operator.policies[0]
    if not problem.pins and problem.policy == policy:
        return None
    kernel = problem.operator.kernel(problem.chip, problem.shape, policy)
    try:
        return solve(replace(problem, kernel=kernel, policy=policy, pins={}))
    except NoTilingError:
        return None


def tiling_changes(plan: Plan, best: Plan | None) -> list[Change]:
    """The legal changes that save time, the best first. Each starts from one parameter."""
    changes = {change.what: change for change in _move_towards(plan, best)} if best else {}
    for nearby in neighbours(plan):
        if nearby.time_us is not None:
            what = " ".join(f"{name}={value}" for name, value in nearby.change.items())
            saving, remark = 1 - nearby.time_us / plan.time_us, ", ".join(nearby.remarks)
            if what not in changes or nearby.time_us < changes[what].time_us:
                changes[what] = Change(what, nearby.time_us, saving, remark, nearby.also)
    helpful = (change for change in changes.values() if change.saving >= TIE)
    return sorted(helpful, key=lambda change: change.time_us)


def _move_towards(plan: Plan, best: Plan) -> Iterator[Change]:
    """Take the golden tiling's policy, or its value for one pin, and choose the rest afresh."""

    def compare(what: str, other: Plan, besides: Container[str] = ()) -> Change:
        new = other.warnings[len(plan.warnings) :]
        remark = f"draws a {new[-1]['rule']} warning" if new else ""
        also = list_changes(plan, other, besides)
        return Change(what, other.time_us, 1 - other.time_us / plan.time_us, remark, also)

    problem = plan.basis.problem
    if best.policy != plan.policy:
        yield compare(f"--policy {best.policy}", best)
    for name, shown in best.tiling.items():
        value = best.basis.values[name]
        if problem.pins.get(name, value) != value:
            with suppress(NoTilingError):
                other = solve(replace(problem, pins={**problem.pins, name: value}))
                yield compare(f"{name}={shown}", other, besides=[name])


def chip_changes(plan: Plan) -> list[Change]:
    """The same tiling with each pipe, and each bandwidth, twice as fast. The best first."""
    times = Doubling(plan).times_us()
    return [Change(TITLES.get(part, part), us, 1 - us / plan.time_us) for part, us in times.items()]
