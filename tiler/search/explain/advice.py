"""What would help: each change to the tiling or to the chip is simulated."""

from dataclasses import dataclass, replace

from tiler.ir.errors import NoTilingError
from tiler.ir.plan import Plan
from tiler.search.solve import TIE, neighbours, solve
from tiler.sim.doubling import Doubling

TITLES = {"memory": "memory bandwidth", "l2": "L2 bandwidth"}


@dataclass(frozen=True)
class Change:
    what: str
    time_us: float
    saving: float
    """As a share of the plan's time."""
    remark: str = ""


def golden(plan: Plan) -> Plan | None:
    """The best tiling with nothing pinned, if anything is."""
    try:
        return solve(replace(plan.basis.problem, pins={})) if plan.basis.problem.pins else None
    except NoTilingError:
        return None


def tiling_changes(plan: Plan, best: Plan | None) -> list[Change]:
    """The legal changes of one parameter that save time, the best first."""
    problem = plan.basis.problem
    tried = {}
    for name, shown in best.tiling.items() if best else ():
        if best and name in problem.pins and best.basis.values[name] != plan.basis.values[name]:
            try:
                other = solve(
                    replace(problem, pins={**problem.pins, name: best.basis.values[name]})
                )
            except NoTilingError:
                continue
            new = other.warnings[len(plan.warnings) :]
            remark = f"draws a {new[-1]['rule']} warning" if new else ""
            tried[f"{name}={shown}"] = other.time_us, remark
    for nearby in neighbours(plan):
        if nearby.time_us is not None:
            what = " ".join(f"{name}={value}" for name, value in nearby.change.items())
            tried[what] = nearby.time_us, ", ".join(nearby.remarks)
    changes = [Change(w, us, 1 - us / plan.time_us, remark) for w, (us, remark) in tried.items()]
    return sorted((c for c in changes if c.saving >= TIE), key=lambda change: change.time_us)


def chip_changes(plan: Plan) -> list[Change]:
    """The same tiling with each pipe, and each bandwidth, twice as fast. The best first."""
    times = Doubling(plan).times_us()
    return [Change(TITLES.get(part, part), us, 1 - us / plan.time_us) for part, us in times.items()]
