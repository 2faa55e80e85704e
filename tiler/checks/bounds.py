"""Do the steps' views stay inside their slots and tensors, and do the steps do all the work?

A view's place depends on the task and on the loops around it. It is checked where it reaches
furthest: in the first tile of each, the one before the last, and the last.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from typing import TypeAlias

from tiler.checks import declared, limits
from tiler.checks.capacity import memory_title
from tiler.ir.check import Breach, Check, Values
from tiler.ir.expr import Expr, align_up, as_expr, maximum, product, signature, total, where
from tiler.ir.kernel import Kernel
from tiler.ir.program import Axis, Phase, Tensor, Tile
from tiler.ir.steps import Action, Move, Multiply, Priced, Repeat, walk_actions
from tiler.ir.views import LANE, View, list_terms

Level: TypeAlias = Axis | Repeat
"""What cuts the work: an axis of the split over cores, or a loop."""


def list_ends(names: frozenset[str], levels: Sequence[Level]) -> list[dict[str, Expr]]:
    """The values to try for those of the levels' variables that matter to `names`."""
    cases: list[dict[str, Expr]] = [{}]
    needed, chosen = set(names), []
    for level in reversed(levels):
        ends = level.list_ends()
        if used := needed & ends[0].keys():
            only_size = used == {level.size.value}
            chosen.append(
                [{name: end[name] for name in used} for end in ends[:: 2 if only_size else 1]]
            )
            needed |= {name for end in chosen[-1] for value in end.values() for name in value.names}
    for ends in reversed(chosen):
        cases = [
            {**case, **{name: value.given(case) for name, value in end.items()}}
            for case in cases
            for end in ends
        ]
    return cases


def at_every_end(check: Check, levels: Sequence[Level]) -> list[Check]:
    return [check.given(case) for case in list_ends(check.holds.names, levels)]


@lru_cache(maxsize=32)
def view_checks(kernel: Kernel) -> tuple[Check, ...]:
    """For an operator written in Python. A tiling that breaks a simpler rule gets none of these."""
    simpler = (*limits.check_alignment(kernel), *limits.check_requirements(kernel))
    sound = reduce(Expr.__and__, (c.holds for c in simpler if c.severity == "error"), as_expr(True))
    checks = (*check_views(kernel), *_check_cube_work(kernel), *_check_outputs(kernel))
    return tuple(limits.only_if(sound, check) for check in checks)


def check_views(kernel: Kernel) -> Iterator[Check]:
    """Each check once, for all the phases that call for it."""
    found: dict[object, tuple[Check, Expr]] = {}
    for phase in kernel.phases:
        checks = {}
        reach = _Reach(kernel, phase)
        for action, loops in walk_actions(phase.program):
            for check in _check_action(reach, action, (*phase.axes, *loops)):
                checks[check.key, signature(check.holds)] = check
        for key, check in checks.items():
            _, when = found.get(key, (check, as_expr(False)))
            found[key] = check, when | phase.when
    for check, when in found.values():
        if check.holds.names or not check.holds.at({}):
            yield limits.only_if(when, check)


def _check_action(reach: _Reach, action: Action, levels: Sequence[Level]) -> Iterator[Check]:
    kernel, place = reach.kernel, action.place if isinstance(action, Priced) else ""
    for view in action.views:
        if isinstance(view.place, Tile) and place:  # a kernel file's slot is one run of elements
            buffer = view.place.buffer
            for check in declared.access(kernel, buffer, as_expr(0), view.extent[0], place):
                yield from at_every_end(check, levels)
            continue
        if isinstance(view.place, Tile) and reach.is_new(
            view.place.buffer, view.dims, view.place.fixed
        ):
            yield _check_slot(view, view.place)
        for axis, extent in enumerate(_list_extents(action, view)):
            start = view.start[axis]
            if axis == 0 and view.lane_rows is not None:
                start, extent = as_expr(0), view.lane_rows
            is_whole = extent is view.dims[axis] and not start.names and not start.at({})
            if is_whole or (axis == 0 and view.wraps):
                continue
            if reach.is_new(view.name, view.dims[axis], *list_terms(start), extent, *levels):
                end = reach.find_largest([*list_terms(start), extent], levels)
                yield from _check_axis(view, axis, end, place)
            if place and not _is_straight(start):
                yield _warn_of_bend(view, place)
            if place and (below := reach.find_largest([0 - start], levels)) is not None:
                what = f"the offset into {view.name}"
                yield limits.within("out-of-bounds", what, 0 - below, 0, None, place)


def _is_straight(expr: Expr) -> bool:
    """Whether it is a sum of multiples of the variables of tasks and loops, and so has its
    extremes at their ends."""
    moving = [arg for arg in expr.args if not _is_closed(arg)]
    is_linear = expr.op in ("let", "+", "-") or (expr.op == "*" and len(moving) == 1)
    return not moving or (is_linear and all(map(_is_straight, moving)))


def _warn_of_bend(view: View, place: str) -> Check:
    breach = Breach(
        f"this `at` is not a sum of multiples of starts, so only the first and last tiles were "
        f"held to {view.name}",
        "run `tiler verify`, which checks every tile",
    )
    return Check("unchecked", view.name, as_expr(False), lambda _: breach, place, "warning")


def _list_extents(action: Action, view: View) -> list[Expr]:
    """With the padding that a copy between two slots adds."""
    extents = list(view.extent)
    if isinstance(action, Move) and view is action.target and isinstance(action.source.place, Tile):
        for axis, unit in enumerate(action.pad, len(extents) - len(action.pad)):
            extents[axis] = align_up(extents[axis], unit)
    return extents


class _Reach:
    """How far a sum can go in one phase."""

    def __init__(self, kernel: Kernel, phase: Phase) -> None:
        self.kernel = kernel
        lanes = as_expr(kernel.chip.vectors_per_core)
        self._counts = {LANE.value: lanes, phase.copy.value: phase.copies}
        self._seen: set[tuple[object, ...]] = set()

    def is_new(self, *parts: object) -> bool:
        """Steps often share a view, which need be checked only once."""
        known = parts in self._seen
        self._seen.add(parts)
        return not known

    def find_largest(self, terms: list[Expr], levels: Sequence[Level]) -> Expr | None:
        """None if it depends on data."""
        for at in reversed(range(len(levels))):
            level = levels[at]
            offset, size = level.offset.value, level.size.value
            pair = [term for term in terms if term.op == "var" and term.value in (offset, size)]
            others = [term for term in terms if term not in pair]
            names = frozenset().union(*(term.names for term in terms))
            if sorted(term.value for term in pair) == sorted((offset, size)):
                terms = [*others, level.extent]  # the last tile ends where the level does
            elif names.isdisjoint(level.placing) and all(_grows_with(term, size) for term in terms):
                terms = [term.given({size: level.largest}) for term in terms]
            else:
                return self._try_ends(total(terms), levels[: at + 1])
        return self._try_ends(total(terms), ())

    def _try_ends(self, whole: Expr, levels: Sequence[Level]) -> Expr | None:
        ends = [whole.given(case) for case in list_ends(whole.names, levels)]
        for name, count in self._counts.items():
            if any(name in end.names for end in ends):
                ends = [end.given({name: at}) for end in ends for at in (0, count - 1)]
        largest = maximum(*ends)
        return largest if _is_closed(largest) else None


def _grows_with(expr: Expr, name: str) -> bool:
    """Whether it surely never falls as that variable rises. Sizes are never negative."""
    if name not in expr.names or expr.op == "var":
        return True
    is_quotient = expr.op in ("align_up", "ceil_div", "//") and name not in expr.args[1].names
    is_rising = is_quotient or expr.op in ("let", "+", "*", "min", "max")
    return is_rising and all(_grows_with(arg, name) for arg in expr.args)


def _title(view: View) -> str:
    if not isinstance(view.place, Tile):
        return view.name
    memory = view.place.buffer.memory
    return f"{view.name} in {'the workspace' if memory == 'gm' else memory_title(memory)}"


def _check_axis(view: View, axis: int, end: Expr | None, place: str) -> Iterator[Check]:
    side = view.dims[axis]
    if end is None or _is_at_most(end, signature(side)):
        return

    def explain(values: Values) -> Breach:
        reached, shape = end.at(values), " × ".join(f"{each.at(values):,}" for each in view.dims)
        where = f" on axis {axis + 1}" if len(view.dims) > 1 else ""
        return Breach(
            f"a step reaches {reached:,} elements into {_title(view)}{where}, which is {shape}",
            f"keep the step inside {view.name}, or make that larger",
        )

    yield Check("out-of-bounds", _title(view), end <= side, explain, place, excess=end - side)


def _is_at_most(expr: Expr, bound: int) -> bool:
    """Whether its form alone shows it to be no more than the formula with that signature."""
    is_least = expr.op == "min" and any(_is_at_most(arg, bound) for arg in expr.args)
    return is_least or signature(expr) == bound


def _check_slot(view: View, tile: Tile) -> Check:
    """The slot exists, and holds an array of the shape that the view sees in it."""
    buffer, need = tile.buffer, view.dtype.count_bytes(product(view.dims))
    number = tile.fixed if tile.fixed is not None and not tile.fixed.names else 0

    def explain(values: Values) -> Breach:
        held = f"{buffer.count.at(values)} × {buffer.bytes.at(values):,} B"
        slot = f"slot {number} of {_title(view)}"
        return Breach(
            f"a step needs {need.at(values):,} B of {slot}, which has {held}",
            f"make {view.name} larger",
        )

    holds = (need <= buffer.bytes) & (buffer.count > number)
    return Check("out-of-bounds", f"slot of {_title(view)}", holds, explain)


def _check_cube_work(kernel: Kernel) -> Iterator[Check]:
    """The cube steps must do at least the multiplications that the result needs."""
    for phase in kernel.phases:
        volumes = [
            _add_up([*action.left.shape, action.right.shape[1]], (*phase.axes, *loops))
            for action, loops in walk_actions(phase.program)
            if isinstance(action, Multiply)
        ]
        done = phase.copies * total(volumes)
        if volumes and _is_closed(done):
            yield limits.only_if(phase.when, _compare_work(2.0 * done, kernel.flops))


def _check_outputs(kernel: Kernel) -> Iterator[Check]:
    """The copies to an output must move at least as many elements as it has.

    Left out are outputs that are added to, and copies whose sizes have no sum in closed form.
    """
    outputs = [each for each in kernel.tensors if each.role == "output" and kernel.phases]
    moved: dict[Tensor, list[Expr]] = {tensor: [] for tensor in outputs}
    left_out = set()
    for phase in kernel.phases:
        for action, loops in walk_actions(phase.program):
            if isinstance(action, Priced):
                return
            tensor = action.target.place if isinstance(action, Move) else None
            if isinstance(action, Move) and isinstance(tensor, Tensor) and tensor in moved:
                elements = _add_up(list(action.target.extent), (*phase.axes, *loops))
                moved[tensor].append(where(phase.when, phase.copies * elements, 0))
                if action.atomic or not _is_closed(elements):
                    left_out.add(tensor)
    for tensor, parts in moved.items():
        if tensor not in left_out:
            yield _compare_elements(tensor, total(parts))


def _is_closed(expr: Expr) -> bool:
    """Whether it is free of the variables of tasks and loops."""
    return not any(name.startswith("_") for name in expr.names)


def _add_up(factors: list[Expr], levels: Sequence[Level]) -> Expr:
    """The sum of their product over every task and iteration, or a little more."""
    for level in reversed(levels):
        size = level.size.value
        plain = [each for each in factors if each.op == "var" and each.value == size]
        others = [each for each in factors if each not in plain]
        if len(plain) == 1 and not any(size in each.names for each in others):
            factors = [*others, level.extent]
        elif not any(size in each.names for each in factors):
            factors = [*factors, level.count]
        elif isinstance(level, Axis) and len(level.edges) > 1:
            factors = [level.count, product(factors).given({size: level.largest})]
        else:
            first, *_, last = (
                product(factors).given({size: end[size]}) for end in level.list_ends()
            )
            factors = [(level.count - 1) * first + last]
    return product(factors)


def _compare_work(done: Expr, needed: Expr) -> Check:
    def explain(values: Values) -> Breach:
        share = done.at(values) / needed.at(values)
        return Breach(
            f"the cube steps do {share:.0%} of the multiplications that the result needs",
            "make the loops cover the whole of each axis",
        )

    return Check("require", "cube work", done >= needed * (1 - 1e-12), explain)


def _compare_elements(tensor: Tensor, moved: Expr) -> Check:
    needed = product(tensor.shape)

    def explain(values: Values) -> Breach:
        return Breach(
            f"the steps write {moved.at(values):,} of the {needed.at(values):,} elements of "
            f"{tensor.name}",
            "make the loops cover the whole of each axis",
        )

    return Check("require", f"elements of {tensor.name}", moved >= needed, explain)
