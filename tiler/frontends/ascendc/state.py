"""The variables of one run, through branches and past code that is not followed.

One rule keeps it sound. A cell that such code can reach is *lost*: from then on every read of it
is unknown. So a write that the run does not see can only land in a cell that is already lost.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import TRUE, Number, choose, is_false
from tiler.frontends.ascendc.declarations import Function
from tiler.frontends.ascendc.events import UNKNOWN_MARK, Declined, Event, Reset, Symbol
from tiler.frontends.ascendc.index import Index
from tiler.frontends.ascendc.syntax import Node
from tiler.frontends.ascendc.values import (
    NULL,
    UNSET,
    AnyElement,
    Braces,
    Cell,
    Choice,
    Closure,
    Input,
    Object,
    Pointer,
    Type,
    Unknown,
    Value,
    View,
)
from tiler.ir.expr import Expr, as_expr, var, where

_Result = TypeVar("_Result")
MOST_STEPS = 200_000
"""For one entry point, under one tiling key."""
UNHURRIED_STEPS = 30_000
_NAMES_PER_STEP = 8
"""A formula keeps a set of its variables, so one with many counts as more work."""
BY_HAND = "it places tensors by hand or with LocalMemAllocator"
DESCRIBE = "describe its buffers in a kernel file"
SIMPLIFY = "write it more simply, or describe the buffers in a kernel file"


class TooLong(Exception):
    """The run has used up its steps."""


@dataclass
class Journal:
    """The cells that some code changed, each with the value that it had before."""

    start: int
    before: dict[Cell, Value] = field(default_factory=dict)
    after: dict[Cell, Value] = field(default_factory=dict)


class State:
    def __init__(self, index: Index, symbols: dict[str, Symbol]) -> None:
        self.index = index
        self.symbols = symbols
        """Shared by all the runs of one file."""
        self.steps = 0
        self.events: list[Event] = []
        self.hidden: dict[str, Declined] = {}
        """For code that allocates and is lost, so that it may be called unseen from anywhere."""
        self.hides_reset = False
        """Whether code that resets a pipe is lost in that way."""
        self.reached = TRUE
        self.clock = 0
        self.node: Node | None = None
        """The statement that is running."""
        self._journals: list[Journal] = []

    def take_steps(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > MOST_STEPS:
            raise TooLong

    @property
    def is_hurried(self) -> bool:
        """Whether code that cannot allocate is now passed over. After a Reset, sizes may depend
        on such code, so a file that has one is given longer."""
        return self.steps > (UNHURRIED_STEPS * 4 if self.index.has_reset else UNHURRIED_STEPS)

    def find_place(self, node: Node | None = None) -> str:
        node = node or self.node
        return self.index.find_place(node) if node else ""

    def make_cell(self, name: str, value: Value, kind: Type | None = None) -> Cell:
        return Cell(name, value, kind, self.clock)

    def make_unknown(self, label: str, why: str) -> Unknown:
        return Unknown(label, why, self.node)

    def make_unknown_cell(self, label: str, why: str) -> Cell:
        """For a variable that could not be identified. Whatever is stored in it is lost."""
        unknown = self.make_unknown(label, why)
        return Cell(label, unknown, born=self.clock, lost=unknown)

    def make_test(self, label: str, why: str) -> Expr:
        return self.as_number(self.make_unknown(label, why)).truth

    def decline(self, message: str, fix: str = SIMPLIFY, node: Node | None = None) -> None:
        self.events.append(Declined(message, fix, self.reached, self.find_place(node)))

    def reset_perhaps(self, why: str) -> None:
        self.events.append(Reset(None, self.reached & self.make_test("Reset", why)))

    def lose_code(self, function: Function, title: str, why: str) -> None:
        """Gives up on knowing when a function is called."""
        if self.index.may_allocate(function.source):
            message = f"{title} that allocates could not be followed: {why}"
            self.hidden.setdefault(title, Declined(message, SIMPLIFY, TRUE, self.find_place()))
        self.hides_reset |= self.index.has_reset and self.index.may_reset(function.source)

    def note_fields(self, cell: Cell, source: str) -> None:
        """Code that is not followed may read fields of the input in the cell. A value given for
        one is then still that field's, and does not stand for what the code makes of it."""
        value = cell.value.cell.value if isinstance(cell.value, Pointer) else cell.value
        if isinstance(value.origin if isinstance(value, Object) else value, Input):
            for name in re.findall(r"(?:\.|->)\s*([A-Za-z_]\w*)\b(?!\s*\()", source):
                self.symbols.setdefault(name, Symbol("input", name))

    def as_number(self, value: Value) -> Number:
        if isinstance(value, Number):
            return value
        if isinstance(value, Input):
            name = ".".join(value.path)
            self.symbols.setdefault(name, Symbol("input", name))
            return Number(var(name), loose=True)
        if isinstance(value, Type) and value.name in toolkit.POSITIONS:
            return Number(as_expr(toolkit.POSITIONS.index(value.name)), enum=True)
        if not isinstance(value, Unknown) or value is UNSET:
            why = UNSET.why if value is UNSET else "it is no integer"
            self.lose_value(value, why)
            value = self.make_unknown(getattr(value, "name", "value"), why)
        return Number(var(self.name_unknown(value)), loose=True)

    def name_unknown(self, unknown: Unknown, is_type: bool = False) -> str:
        if not unknown.variable:
            unknown.variable = f"{unknown.label}{UNKNOWN_MARK}{len(self.symbols)}"
            place = self.find_place(unknown.node)
            symbol = Symbol("unknown", unknown.label, is_type, unknown.why, place)
            self.symbols[unknown.variable] = symbol
        return unknown.variable

    def read(self, cell: Cell) -> Value:
        if isinstance(cell, Choice):
            return self.pick(cell.test, *map(self.read, cell.sides))
        if cell.lost and not isinstance(cell.value, Object):
            return Unknown(cell.name, cell.lost.why, cell.lost.node)
        return cell.value

    def write(self, cell: Cell, value: Value) -> None:
        """Stores a value that already has the cell's type, and is no object."""
        if isinstance(cell, Choice):
            yes, no = cell.sides
            self.branch(cell.test, lambda: self.write(yes, value), lambda: self.write(no, value))
        elif isinstance(cell, AnyElement):
            assert cell.array
            why = "an element is set at an index that is not a constant"
            self.lose_value(value, why)
            cell.array.origin = self.make_unknown(cell.name, why)
            for element in list(cell.array.cells.values()):
                self.forget(element, why)
        else:
            if cell.lost:
                self.lose_value(value, cell.lost.why)
            if self._journals and cell.born < self._journals[-1].start:
                self._journals[-1].before.setdefault(cell, cell.value)
            cell.value = value
            for double in cell.doubles:
                why = "it may refer to a variable that has changed"
                double.lost = self.make_unknown(double.name, why)
            cell.doubles = ()

    def forget(self, cell: Cell, why: str) -> None:
        """Makes its present value unknown. It is followed again once it is assigned."""
        self.lose_value(cell.value, why)
        if isinstance(cell.value, Input) and cell.value.path[-1] == cell.name:
            self.as_number(cell.value)  # a value that is given by its name is for the input
        if not isinstance(cell.value, Object):
            self.write(cell, self.make_unknown(cell.name, why))

    def lose(self, cell: Cell, why: str) -> None:
        """Gives up on a cell, and on all that can be reached from it."""
        if isinstance(cell, Choice):
            for side in cell.sides:
                self.lose(side, why)
        elif isinstance(cell, AnyElement):
            self.lose_value(cell.array or UNSET, why)
        elif cell.constant or isinstance(cell.value, Type | Object):
            self.lose_value(cell.value, why)
        elif not cell.lost:
            cell.lost = self.make_unknown(cell.name, why)
            self.forget(cell, why)

    def lose_value(self, value: Value, why: str) -> None:
        """Gives up on all that can be changed through a value."""
        if isinstance(value, Pointer):
            self.lose(value.cell, why)
            self.lose_value(value.cell.array or UNSET, why)
        elif isinstance(value, Braces):
            for cell in value.cells:
                self.lose_value(cell.value, why)
        elif isinstance(value, Closure):
            self._lose_closure(value, why)
        elif isinstance(value, Object) and not value.lost:
            if value.type.name in toolkit.ALLOCATORS and not value.sizes:
                return  # only an allocation changes one, and none goes unnoticed
            value.lost = self.make_unknown(value.name, why)
            for operator in (each for cls in value.scopes for each in cls.operators):
                self.lose_code(operator, "an operator", why)
            for cell in list(value.cells.values()):
                self.lose(cell, why)

    def _lose_closure(self, closure: Closure, why: str) -> None:
        function = closure.function
        self.lose_code(function, "a lambda", why)
        for name in function.words & closure.captured.keys():
            self.lose(closure.captured[name], why)
        self.lose_value(closure.this or UNSET, why)

    @contextmanager
    def try_out(self, when: Expr) -> Iterator[Journal]:
        """Runs code where `when` holds, and then gives each variable its old value back."""
        around = self.reached
        self.clock += 1
        self.reached = around & when
        self.take_steps(len(self.reached.names) // _NAMES_PER_STEP)
        journal = Journal(self.clock)
        self._journals.append(journal)
        yield journal
        self._journals.pop()
        self.reached = around
        for cell, value in journal.before.items():
            journal.after[cell], cell.value = cell.value, value

    def branch(
        self, test: Expr, yes: Callable[[], _Result], no: Callable[[], _Result]
    ) -> tuple[_Result, _Result]:
        """Runs both sides, and leaves each variable that either set depending on the test."""
        with self.try_out(test) as if_yes:
            first = yes()
        with self.try_out(~test) as if_no:
            second = no()
        for cell in {**if_yes.after, **if_no.after}:
            sides = (journal.after.get(cell, cell.value) for journal in (if_yes, if_no))
            self.write(cell, self.merge(test, *sides))
        return first, second

    def run_if(self, test: Expr, code: Callable[[], object]) -> None:
        if test.names:
            self.branch(test, code, lambda: None)
        elif not is_false(test):
            code()

    def pick(self, test: Expr, yes: Value, no: Value) -> Value:
        """As `merge`, where the result is one of two objects that both live on."""
        if not isinstance(yes, Object) or not isinstance(no, Object) or yes is no:
            return self.merge(test, yes, no)
        if yes.type.name not in toolkit.QUEUES or _spell(yes.type) != _spell(no.type):
            return self._give_up_on(yes, no)
        either = Object(yes.name, yes.type, self.clock, twins=(yes, no))
        if "room" in yes.cells and "room" in no.cells:
            rooms = (self.read(each.cells["room"]) for each in (yes, no))
            either.cells["room"] = self.make_cell("room", self.merge(test, *rooms))
        return either

    def merge(self, test: Expr, yes: Value, no: Value) -> Value:
        """A value that is `yes` where the test holds, and `no` elsewhere."""
        if yes is no or no is UNSET or (isinstance(yes, Input | Pointer) and yes == no):
            return yes
        if yes is UNSET:
            return no
        if isinstance(yes, Pointer) or isinstance(no, Pointer):
            return self._merge_pointers(test, yes, no)
        if isinstance(yes, Number | Input | Unknown) and isinstance(no, Number | Input | Unknown):
            if isinstance(yes, Input) and yes.root and no is NULL:
                return yes
            number = choose(test, self.as_number(yes), self.as_number(no))
            self.take_steps(len(number.expr.names) // _NAMES_PER_STEP)
            return number
        if isinstance(yes, View) and isinstance(no, View) and yes.element.name == no.element.name:
            name = yes.buffer if yes.buffer == no.buffer else f"{yes.buffer} or {no.buffer}"
            room, start = _select(test, yes.room, no.room), _select(test, yes.start, no.start)
            return View(name, room, start, yes.element)
        if isinstance(yes, Type) and isinstance(no, Type):
            if yes.code is not None and no.code is not None:
                return Type(f"{yes.name} or {no.name}", where(test, yes.code, no.code))
            if _spell(yes) == _spell(no) and yes.cls is no.cls and yes.target is no.target:
                return yes
        if isinstance(yes, Object) and isinstance(no, Object):
            return self._merge_objects(test, yes, no)
        return self._give_up_on(yes, no)

    def _merge_pointers(self, test: Expr, yes: Value, no: Value) -> Value:
        for one, other in ((yes, no), (no, yes)):
            if isinstance(one, Pointer) and other is NULL:
                return replace(one, may_be_null=True)
        if not isinstance(yes, Pointer) or not isinstance(no, Pointer):
            return self._give_up_on(yes, no)
        may_be_null = yes.may_be_null or no.may_be_null
        same_object = isinstance(yes.cell.value, Object) and yes.cell.value is no.cell.value
        if yes.cell is no.cell or same_object:
            return Pointer(yes.cell, may_be_null)
        return Pointer(self.make_choice(test, yes.cell, no.cell), may_be_null)

    def make_choice(self, test: Expr, yes: Cell, no: Cell) -> Cell:
        """A cell that is `yes` where the test holds, and `no` elsewhere."""
        if yes is no:
            return yes
        if yes.array or no.array:  # a pointer to it must stay able to reach the whole array
            for array in filter(None, (yes.array, no.array)):
                if array.type.name not in toolkit.ALLOCATORS and array.type.name != "LocalTensor":
                    self.lose_value(array, "one of two elements is picked at run time")
        kind = yes.type if yes.type and no.type and yes.type.name == no.type.name else None
        return Choice(yes.name, UNSET, kind, self.clock, test=test, sides=(yes, no))

    def _merge_objects(self, test: Expr, yes: Object, no: Object) -> Value:
        """Two results of one function. Nothing else refers to either."""
        alike = _spell(yes.type) == _spell(no.type) and yes.cells.keys() == no.cells.keys()
        if not alike or yes.origin != no.origin or yes.lost or no.lost:
            return self._give_up_on(yes, no)
        both = replace(yes, cells={})
        for name, cell in yes.cells.items():
            other = no.cells[name]
            if cell is other:
                both.cells[name] = cell
            elif name in yes.references:
                return self._give_up_on(yes, no)
            else:
                value = self.merge(test, self.read(cell), self.read(other))
                array = both if cell.array else None
                both.cells[name] = Cell(cell.name, value, cell.type, both.born, array=array)
        return both

    def _give_up_on(self, yes: Value, no: Value) -> Unknown:
        why = "it is one of two things, picked at run time"
        self.lose_value(yes, why)
        self.lose_value(no, why)
        return self.make_unknown(getattr(yes, "name", "value"), why)


def _select(test: Expr, yes: Expr, no: Expr) -> Expr:
    return yes if yes is no else where(test, yes, no)


def _spell(value: Value) -> object:
    """The same for types, and for template arguments, that are surely the same."""
    if isinstance(value, Type):
        return value.name, *map(_spell, value.arguments)
    if isinstance(value, Number) and value.expr.op in ("const", "var"):
        return value.expr.value
    return id(value)
