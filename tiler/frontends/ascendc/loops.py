"""Runs loops.

Turns that are certain are run one by one. The rest are run as one *general turn*, in which every
variable that the loop changes is unknown. Which those are is found by running it. A loop whose
buffers pile up has no general turn: it is followed turn by turn, each under its own condition.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from tiler.frontends.ascendc.arithmetic import TRUE, Number, is_false
from tiler.frontends.ascendc.declarations import find_assigned, find_words
from tiler.frontends.ascendc.events import Allocation, Event, Reset, ViewMade, implies
from tiler.frontends.ascendc.frames import Build
from tiler.frontends.ascendc.state import Journal, State
from tiler.frontends.ascendc.statements import Exits, Statements
from tiler.frontends.ascendc.syntax import Node, child, text
from tiler.frontends.ascendc.values import Cell, Pointer, differs
from tiler.ir.expr import Expr, apply, maximum, walk

MOST_TURNS = 70
"""A pipe holds 64 buffers, so a loop that allocates more often fails anyway."""
MOST_OPEN_TURNS = 16
"""Of those whose condition depends on the values."""
SHORT_LOOP_STEPS = 600
"""Certain turns that allocate nothing are run one by one until they have taken this many steps."""
_WHY = "a loop changes it"


@dataclass(frozen=True)
class _Counter:
    """Of a `for` that counts up by a fixed step."""

    cell: Cell
    first: Expr
    last: Expr


class Machine(Statements):
    def __init__(self, state: State, build: Build) -> None:
        super().__init__(state, build)
        self._changed_names: dict[Node, set[str]] = {}
        """What each loop changed when it last ran, which is a good first guess."""

    def loop(self, node: Node) -> None:
        self.execute(child(node, "initializer"))
        if node.type == "do_statement":
            self._run_turn(node, partial(self._run_turns, node, 1, 0))
        else:
            self._run_turns(node, 0, 0)

    def _test(self, node: Node) -> Expr:
        self.state.node, condition = node, child(node, "condition")
        return self.test_condition(condition) if condition else TRUE

    def _run_turn(self, node: Node, then: partial[None]) -> None:
        """The body, and then on the paths that stay in the loop, the update and what follows."""
        unbroken = self.make_flag("break")
        with self.open_block():
            self.execute(child(node, "body"), Exits(unbroken, self.make_flag("continue")))

        def update() -> None:
            self.evaluate(child(node, "update"))
            then()

        self.go_on([self.frame.running, unbroken], partial(update))

    def _run_turns(self, node: Node, done: int, open_turns: int, steps: int = 0) -> None:
        """The rest of the loop, after `done` turns. It began after that many `steps`."""
        state = self.state
        steps = steps or state.steps
        test = self._test(node)
        if is_false(test):
            return
        is_cheap = done < MOST_TURNS and state.steps - steps < SHORT_LOOP_STEPS
        if test.names or not is_cheap or child(node, "condition") is None:
            if self._summarise(node, test, guess=not done):
                return
            if done >= MOST_TURNS or open_turns >= MOST_OPEN_TURNS:
                state.run_if(test, partial(self._decline, node, done))
                return
        rest = partial(self._run_turns, node, done + 1, open_turns + bool(test.names), steps)
        state.run_if(test, partial(self._run_turn, node, rest))

    def _decline(self, node: Node, turns: int) -> None:
        message = f"this loop allocates, and may run for more than {turns} turns"
        self.state.decline(message, "give values for what its count depends on", node)

    def _summarise(self, node: Node, entered: Expr, guess: bool) -> bool:
        """Runs the rest as a general turn. False, with nothing done, if its buffers pile up."""
        state = self.state
        start, born = len(state.events), state.clock
        counter = self._find_counter(node)
        names = find_assigned(text(child(node, "update")))
        if guess and not self.index.may_allocate(node.text):
            names |= self._changed_names.get(node, set())
        changed = dict.fromkeys(filter(None, map(self.find_nearby, sorted(names))))
        while True:
            del state.events[start:]
            journal, turn, leaves = self._try_turn(node, entered, list(changed), counter)
            new = [
                cell
                for cell, value in journal.after.items()
                if cell not in changed and (cell.lost or differs(cell.value, value))
            ]
            for cell in (*changed, *new):
                if isinstance(after := journal.after.get(cell), Pointer):
                    state.lose_value(after, _WHY)
            if not new:
                break
            changed |= dict.fromkeys(new)
            state.take_steps(len(changed))
        self._changed_names[node] = {cell.name for cell in changed}
        events = state.events[start:]
        if _piles_up(events, born):
            del state.events[start:]
            return False
        if counter and turn is not None:
            state.events[start:] = _at_both_ends(events, turn, counter, leaves)
        if _allocates_before_reset(events, born):  # one turn's end and the next one's start add up
            again = state.make_test("again", "how often the loop runs is not followed")
            self._try_turn(node, entered & again, list(changed), None)
        for cell in changed:
            state.forget(cell, _WHY)
        return True

    def _try_turn(
        self, node: Node, entered: Expr, changed: Sequence[Cell], counter: _Counter | None
    ) -> tuple[Journal, Expr | None, bool]:
        """One turn with those cells unknown, which is then undone but for its events.

        Also gives the variable that stands for the counter, if the turn leaves that alone, and
        whether the turn may leave the loop.
        """
        state, frame, born = self.state, self.frame, self.state.clock
        with state.try_out(entered) as journal:
            for cell in changed:
                if cell is not frame.running and cell is not frame.result:
                    state.forget(cell, _WHY)
            turn = state.as_number(counter.cell.value) if counter else None
            if counter and turn:
                state.write(counter.cell, turn := self._keep_type(counter.cell, turn))
            self._test(node)
            unbroken = self.make_flag("break")
            with self.open_block():
                self.execute(child(node, "body"), Exits(unbroken, self.make_flag("continue")))
            is_steady = counter is not None and counter.cell.value is turn
            leaves = not is_false(~(self.test(frame.running.value) & self.test(unbroken.value)))
            self.evaluate(child(node, "update"))
        # The pipes and pools that the turn made are gone.
        self.arenas = {owner: arena for owner, arena in self.arenas.items() if arena.born <= born}
        if counter and any(cell.name in self._name_bounds(node) for cell in changed):
            is_steady = False
        return journal, turn.expr if turn and is_steady else None, leaves

    def _keep_type(self, cell: Cell, number: Number) -> Number:
        dtype = cell.type.dtype if cell.type else None
        if dtype is None or "int" not in dtype.name:
            return number
        return Number(number.expr, 8 * dtype.size, not dtype.name.startswith("u"))

    def _name_bounds(self, node: Node) -> set[str]:
        """The names in a counted loop's bound and step."""
        sides = (child(child(node, role), "right") for role in ("condition", "update"))
        return find_words(" ".join(map(text, sides)))

    def _find_counter(self, node: Node) -> _Counter | None:
        condition, update = child(node, "condition"), child(node, "update")
        compare, step = text(child(condition, "operator")), text(child(update, "operator"))
        if update is None or compare not in ("<", "<=") or step not in ("++", "+="):
            return None
        name, sides = (
            text(child(condition, "left")),
            (child(condition, "right"), child(update, "right")),
        )
        cell = self.find_local(name)
        if cell is None or cell.lost or update.parts[0].text != name:
            return None
        if any(find_assigned(text(side)) or name in find_words(text(side)) for side in sides):
            return None
        kept = len(self.state.events)
        with self.state.try_out(TRUE):
            bound = self.number(sides[0]).value + int(compare == "<=")
            stride = apply("nonzero", self.number(sides[1]).value if sides[1] else 1)
        del self.state.events[kept:]
        first = self.state.as_number(cell.value).value
        return _Counter(cell, first, first + maximum(bound - 1 - first, 0) // stride * stride)


def _list_lasting(events: Sequence[Event], born: int) -> list[Allocation]:
    """A turn's allocations, other than those from a pipe that lives only within the turn."""
    return [each for each in events if isinstance(each, Allocation) and each.arena.born <= born]


def _frees(event: Event, allocation: Allocation) -> bool:
    is_reset = isinstance(event, Reset) and event.arena is allocation.arena
    return is_reset and implies(allocation.when, event.when)


def _piles_up(events: Sequence[Event], born: int) -> bool:
    """Whether a turn may allocate without also resetting."""
    lasting = _list_lasting(events, born)
    return any(not any(_frees(event, each) for event in events) for each in lasting)


def _allocates_before_reset(events: Sequence[Event], born: int) -> bool:
    return any(
        not any(_frees(event, each) for event in events[: events.index(each)])
        for each in _list_lasting(events, born)
    )


def _is_linear(expr: Expr, name: str) -> bool:
    """In that variable, if nothing wraps. It is then least and greatest at the ends of a range."""
    linear: dict[Expr, bool] = {}
    for node in walk([expr]):
        moving = [arg for arg in node.args if name in arg.names]
        if node.op == "shown":
            linear[node] = linear[node.args[0]]
        elif node.op == "where":
            linear[node] = name not in node.args[0].names and all(map(linear.get, moving))
        else:
            keeps = node.op in ("+", "-", "let") or (node.op == "*" and len(moving) == 1)
            linear[node] = not moving or (keeps and all(map(linear.get, moving)))
    return linear[expr]


def _at_both_ends(
    events: Sequence[Event], turn: Expr, counter: _Counter, leaves: bool
) -> list[Event]:
    """A view whose place depends on the counter is checked in the first turn and in the last."""
    found: list[Event] = []
    for event in events:
        if not isinstance(event, ViewMade):
            found.append(event)
            continue
        parts = (event.room, event.start, event.length, event.when)
        if not any(part is not None and turn.value in part.names for part in parts):
            found.append(event)
            continue
        ends_suffice = turn.value not in event.when.names and all(
            part is None or _is_linear(part, turn.value) for part in parts
        )
        if leaves or not ends_suffice:
            found.append(event)  # it stays among the views that were not checked
        for end in (counter.first,) if leaves else (counter.first, counter.last):
            known = {turn.value: end}
            length = None if event.length is None else event.length.given(known)
            room, start, when = (e.given(known) for e in (event.room, event.start, event.when))
            found.append(replace(event, room=room, start=start, length=length, when=when))
    return found
