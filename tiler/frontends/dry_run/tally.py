"""Gathers the remarks of many points: for each kind, the first point, the count and the worst."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tiler.frontends.dry_run.records import Remark

_ONE_FOR_A_FILE = ("overflow", "reserved", "coverage")
"""Which allocation or which write takes the blame for these moves with the shape."""


@dataclass
class Group:
    remark: Remark
    """As it is at the first point."""
    first: int
    count: int = 0
    worst: int = 0
    worst_excess: int = 0


def identify(remark: Remark) -> object:
    """What is the same in the remarks of one fault."""
    place = remark.place
    if remark.rule == "note":
        return remark.topic, remark.message
    if place and remark.rule in _ONE_FOR_A_FILE:
        place = place._replace(line=0)
    return remark.rule, remark.severity, remark.topic, place


@dataclass
class Tally:
    groups: dict[object, Group] = field(default_factory=dict)

    def add(self, remarks: Iterable[Remark], point: int, count: int = 1) -> None:
        """The remarks hold at `count` points, of which `point` is the first."""
        seen = set()
        for remark in remarks:
            identity = identify(remark)
            if identity in seen:
                continue
            seen.add(identity)
            group = self.groups.get(identity) or self.groups.setdefault(
                identity, Group(remark, point)
            )
            if point < group.first:
                group.remark, group.first = remark, point
            group.count += count
            excess = remark.excess or 0
            if (excess, -point) > (group.worst_excess, -group.worst):
                group.worst, group.worst_excess = point, excess

    def list_faults(self) -> list[Group]:
        """Errors first, and then in the order of their first points."""
        faults = [group for group in self.groups.values() if group.remark.rule != "note"]
        return sorted(faults, key=lambda group: (group.remark.severity, group.first))

    def list_notes(self, topic: str) -> list[Group]:
        notes = (group for group in self.groups.values() if group.remark.rule == "note")
        found = [group for group in notes if group.remark.topic == topic]
        return sorted(found, key=lambda group: (group.first, group.remark.message))
