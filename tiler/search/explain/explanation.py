"""All that `tiler explain` has to say about a plan."""

from dataclasses import dataclass

from tiler.ir.plan import Plan
from tiler.search.explain.advice import Change, chip_changes, golden, tiling_changes
from tiler.search.explain.timeline import Timeline, timeline


@dataclass(frozen=True)
class Explanation:
    plan: Plan
    timeline: Timeline
    tiling_changes: list[Change]
    chip_changes: list[Change]
    golden: Plan | None
    """If the user pinned anything, or chose another policy than the search."""

    @property
    def rival(self) -> Plan | None:
        """The golden tiling, if it is not this one."""
        return (
            self.golden
            if self.golden and self.golden.basis.values != self.plan.basis.values
            else None
        )


def explain(plan: Plan) -> Explanation:
    best = golden(plan)
    return Explanation(plan, timeline(plan), tiling_changes(plan, best), chip_changes(plan), best)
