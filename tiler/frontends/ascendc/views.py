"""Checks each view against the buffer that it is cut from."""

from __future__ import annotations

from functools import reduce

from tiler.frontends.ascendc.analysis import Version
from tiler.frontends.ascendc.arithmetic import TRUE, is_false
from tiler.frontends.ascendc.branches import (
    choose_larger_sides,
    find_size_names,
    keep_decided,
    list_conditions,
)
from tiler.frontends.ascendc.events import ViewMade
from tiler.frontends.ascendc.supplied import Supplied
from tiler.ir.check import Breach, Check, Severity, Values
from tiler.ir.expr import Expr, as_expr, signature, where
from tiler.ir.kernel import Kernel


class Views:
    def __init__(self, kernel: Kernel, supplied: Supplied) -> None:
        self.kernel, self.supplied = kernel, supplied
        self.checked: set[str] = set()
        """The places of views. One place may be both here and in `unchecked`."""
        self.unchecked: set[str] = set()
        self.wanted: set[str] = set()
        """The inputs that more views could be checked with."""
        self.gaps: list[Check] = []
        """A warning for each view that states its length, and was not checked."""
        self.formulas: list[Expr] = []
        self._seen: set[object] = set()

    def add_version(self, version: Version) -> None:
        runs_here = self.supplied.test_key(version)
        self.unchecked |= version.build.unchecked_views
        for run in (each for each in version.runs if not each.doubtful):
            for event in (each for each in run.events if isinstance(each, ViewMade)):
                self._add(event, runs_here)

    def _add(self, view: ViewMade, runs_here: Expr) -> None:
        supplied, known = self.supplied, self.supplied.known
        sizes = (view.room, view.start, as_expr(0) if view.length is None else view.length)
        used_before = set(supplied.used)
        room, start, length = map(supplied.fill, sizes)
        when = runs_here & supplied.fill(view.when)
        if is_false(when):
            return
        open_names = (room.names | start.names | length.names) - known
        # Of the open conditions, only those that also pick its size bear on its worst case.
        tests = (c for c in list_conditions(when) if c.names - known <= open_names)
        reached = reduce(Expr.__and__, tests, TRUE)
        lacking = find_size_names([room, start, length]) - known if open_names else set()
        excess = where(reached, where(start < 0, 0 - start, start + length - room), -(1 << 40))
        sides = None if lacking else choose_larger_sides([excess], known, supplied.types)
        if sides is None:
            supplied.used = used_before
            self._leave_out(view, keep_decided(when, known), lacking)
            return
        self.checked.add(view.place)
        self.formulas += [*sizes, view.when]
        is_sure = not supplied.find_unfollowed(when.names | open_names)
        room, start, length, reached = map(sides.apply, (room, start, length, reached))
        key = (view.place, is_sure, *map(signature, (room, start, length, reached)))
        if key not in self._seen:
            self._seen.add(key)
            self.kernel.checks += _check_view(view, room, start, length, reached, is_sure)

    def _leave_out(self, view: ViewMade, when: Expr, lacking: set[str]) -> None:
        supplied = self.supplied
        self.unchecked.add(view.place)
        unfollowed = supplied.find_unfollowed(lacking)
        if not unfollowed:
            self.wanted |= lacking
        if view.length is None:
            return
        message = f"this view of {view.buffer} was not checked"
        if unfollowed:
            cause = unfollowed[0]
            message += f": it depends on {cause.label}, which was not followed ({cause.why})"
        fix = "" if unfollowed or not lacking else f"add {supplied.write_options(lacking)}"
        breach = Breach(message, fix)
        self.gaps.append(Check("unchecked", "view", ~when, lambda _: breach, view.place, "warning"))


def _check_view(
    view: ViewMade, room: Expr, start: Expr, length: Expr, reached: Expr, is_sure: bool
) -> list[Check]:
    """A view that may never be made gets a warning, and so does an empty one at the very end."""
    end = start + length

    def explain(values: Values) -> Breach:
        first, last, held = start.at(values), end.at(values), room.at(values)
        span = (
            f"starts at byte {first:,}"
            if view.length is None
            else f"is bytes {first:,} to {last:,}"
        )
        message = f"this view {span} of {view.buffer}, which has {held:,} B"
        if not is_sure:
            message += ", if code that was not followed leads here"
        fix = f"make {view.buffer} larger" if first >= 0 else "keep its offset from being negative"
        return Breach(message, fix)

    severity: Severity = "error" if is_sure else "warning"
    inside = (start >= 0) & (end <= room)
    subject, place = view.buffer, view.place
    checks = [
        Check(
            "out-of-bounds", subject, inside | ~reached, explain, place, severity, excess=end - room
        )
    ]
    if view.length is None:
        is_empty = reached & start.eq(room) & (start > 0)
        checks.append(
            Check("out-of-bounds", f"end of {subject}", ~is_empty, explain, place, "warning")
        )
    return checks
