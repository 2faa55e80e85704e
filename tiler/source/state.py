"""What a run of a kernel's code has done so far: its variables, and what it has allocated."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from tiler.model.expr import Expr, let, var
from tiler.source.index import Class
from tiler.source.values import FALSE, TRUE, Cell, Given, Number, Object, Type, Value, cast, chosen

MAX_STEPS = 400_000
NOTHING = Given(("nothing",), "unknown")

_Result = TypeVar("_Result")


class TooLong(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Allocation:
    name: str
    position: str | None
    """None if the queue's declaration was not found."""
    count: Expr
    length: Expr
    when: Expr
    place: str
    queue: bool = False
    bound: tuple[str, str] | None = None
    """The two positions of a TQueBind."""
    step: int = 0
    """When it was made."""


@dataclass(eq=False)
class Arena:
    """The pipe's memory, or a pool's. Each Reset begins a new phase."""

    name: str
    length: Expr | None = None
    place: str = ""
    phases: list[list[Allocation]] = field(default_factory=lambda: [[]])

    def reset(self, when: Expr) -> None:
        if self.phases[-1]:
            kept = [replace(each, when=each.when & ~when) for each in self.phases[-1]]
            self.phases.append([each for each in kept if each.when.names or each.when.at({})])


@dataclass(eq=False)
class Frame:
    space: tuple[str, ...]
    blocks: list[dict[str, Cell]] = field(default_factory=lambda: [{}])
    this: Object | None = None
    cls: Class | None = None
    result: Cell = field(default_factory=lambda: Cell("result", NOTHING))
    running: Cell = field(default_factory=lambda: Cell("running", Number(TRUE, 1)))
    """False once it has returned."""


class State:
    def __init__(self, overridden: frozenset[str]) -> None:
        self.overridden = overridden
        """Names that are taken as given, whatever the code assigns to them."""
        self.overrode: set[str] = set()
        self.reached = TRUE
        self.pipe = Arena("pipe")
        self.pools: dict[Object, Arena] = {}
        self.retired: list[Arena] = []
        self.kinds: dict[str, str] = {}
        """For each variable: `input`, `type`, `launch` or `unknown`."""
        self.types: set[str] = set()
        """The variables that are ever used as a type."""
        self.divisions: list[tuple[Expr, Expr, str]] = []
        """Each divisor, where it is reached, and its place."""
        self.fields: dict[tuple[str, ...], Cell] = {}
        """The fields of what is given, such as TilingData, that the code assigns to."""
        self.by_hand = False
        self.skipped: dict[str, None] = {}
        """The places of code that may allocate, and that could not be run."""
        self.handed_over: dict[str, str] = {}
        """By place, each function with no definition that is given the means to allocate."""
        self._resets: list[tuple[Arena, Expr]] = []
        self.visited: set[str] = set()
        self._journals: list[dict[Cell, tuple[Value, bool]]] = []
        self._unknowns: dict[tuple[str, object], str] = {}
        self._namesakes: Counter[str] = Counter()
        self.steps = 0

    def step(self, work: int = 1) -> None:
        self.steps += work
        if self.steps > MAX_STEPS:
            raise TooLong

    @property
    def arenas(self) -> list[Arena]:
        return [self.pipe, *self.pools.values(), *self.retired]

    def reset(self, arena: Arena) -> None:
        # What may outlive it is copied, under a condition that grows with each Reset.
        self.step(sum(len(each.when.names) for each in arena.phases[-1]))
        arena.reset(self.reached)
        self._resets.append((arena, self.reached))

    @contextmanager
    def repeated(self, times: Expr) -> Iterator[None]:
        """What is allocated inside counts that often, unless a Reset frees it on each turn."""
        start, earlier = self.steps, len(self._resets)
        yield
        for arena in self.arenas:
            resets = [when for each, when in self._resets[earlier:] if each is arena]
            for phase in arena.phases:
                for at, each in enumerate(phase):
                    if each.step > start and not any(_implies(each.when, r) for r in resets):
                        phase[at] = replace(each, count=each.count * times)

    def number(self, value: Value) -> Number:
        if isinstance(value, Number):
            return value
        if isinstance(value, Type) and value.code is not None and value.code.op == "var":
            self.kinds[value.name] = "input"
            return Number(value.code)
        given = value if isinstance(value, Given) else self.unknown(value.name)
        name = ".".join(given.path)
        self.kinds.setdefault(name, given.kind)
        return Number(var(name))

    def symbolic_type(self, name: str, kind: str = "type") -> Type:
        self.kinds[name] = kind
        self.types.add(name)
        return Type(name, var(name))

    def unknown(self, name: str, key: object = None) -> Given:
        """Values with different keys get different names."""
        if (name, key) not in self._unknowns:
            self._namesakes[name] += 1
            count = self._namesakes[name]
            self._unknowns[name, key] = f"{name}_{count}" if count > 1 else name
        return Given((self._unknowns[name, key],), "unknown")

    def stored(self, name: str, value: Value, kind: Type | None) -> Value:
        """What a variable of that name and type holds once it is given the value."""
        if name in self.overridden and not isinstance(value, Object):
            self.overrode.add(name)
            value = self.symbolic_type(name) if isinstance(value, Type) else Given((name,))
        if kind and isinstance(value, Object) and value.type.cls:
            return value.copy()
        if kind and kind.dtype and not isinstance(value, Type | Object):
            number = cast(self.number(value), kind)
            value = self.unknown(name, object()) if number is None else number
        if isinstance(value, Number) and value.expr.args and value.bits > 1:
            inner = value.expr.args[0] if value.expr.op == "shown" else value.expr
            return replace(value, expr=let(name, value.expr)) if inner.args else value
        return value

    def assign(self, cell: Cell, value: Value) -> None:
        if self._journals:
            self._journals[-1].setdefault(cell, (cell.value, cell.written))
        cell.value, cell.written = value, True

    def branch(
        self, test: Expr, yes: Callable[[], _Result], no: Callable[[], _Result]
    ) -> tuple[_Result, _Result]:
        """Runs both, and leaves each variable that either set depending on the test."""
        around, results = self.reached, []
        changes: list[dict[Cell, Value]] = []
        for side, when in ((yes, test), (no, ~test)):
            self._journals.append({})
            self.reached = around & when
            results.append(side())
            journal = self._journals.pop()
            changes.append({cell: cell.value for cell in journal})
            for cell, before in journal.items():
                cell.value, cell.written = before
        self.reached = around
        for cell in {**changes[0], **changes[1]}:
            self.assign(cell, self.merged(test, *(each.get(cell, cell.value) for each in changes)))
        return results[0], results[1]

    def merged(self, test: Expr, yes: Value, no: Value) -> Value:
        if yes is no or (isinstance(yes, Given) and yes == no) or no is NOTHING:
            return yes
        if yes is NOTHING:
            return no
        if isinstance(yes, Type) and isinstance(no, Type):
            if yes.code is None or no.code is None:
                return yes
            code = chosen(test, Number(yes.code), Number(no.code)).expr
            return Type(f"{yes.name} or {no.name}", code)
        if isinstance(yes, Object) and isinstance(no, Object):
            return self._merged_objects(test, yes, no)
        if isinstance(yes, Object) or isinstance(no, Object):
            return yes if isinstance(yes, Object) else no
        for one, other in ((yes, no), (no, yes)):
            if isinstance(one, Given) and one.root and not isinstance(other, Number):
                return one
        return chosen(test, self.number(yes), self.number(no))

    def _merged_objects(self, test: Expr, yes: Object, no: Object) -> Value:
        one, other = (
            [getattr(a, "name", "") for a in (o.type, *o.type.arguments)] for o in (yes, no)
        )
        if one != other or yes.closure:
            return self.unknown(yes.name, object())
        if yes.type.cls is None and not yes.array:
            return yes
        both = replace(yes, cells={})
        for name, cell in {**no.cells, **yes.cells}.items():
            a, b = (
                o.cells[name].value if name in o.cells else self.unknown(name) for o in (yes, no)
            )
            both.cells[name] = replace(cell, value=self.merged(test, a, b))
        return both

    def stop(self, cell: Cell) -> None:
        self.assign(cell, Number(FALSE, 1))


def _implies(when: Expr, other: Expr) -> bool:
    """Whether it is reached only inside the branch where `other` is."""
    return when is other or not other.names or (when.op == "and" and _implies(when.args[0], other))
