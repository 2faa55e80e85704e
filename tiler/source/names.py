"""Looks names up, and makes the objects and types that they stand for."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tree_sitter import Node

from tiler.model.chip import POSITIONS
from tiler.model.expr import Expr, as_expr, var
from tiler.source.index import Class, Index, Named, Variable, child, declarator, parts, text
from tiler.source.state import NOTHING, Frame, State
from tiler.source.values import TRUE, Cell, Given, Number, Object, Type, Value, builtin_type

MAX_DEPTH = 24
SIDES = ("on_vector_core__", "on_cube_core__")
_SAME = ("is_same", "is_same_v", "IsSameType", "IsSame")
_CONDITIONAL = ("conditional", "conditional_t", "Conditional")
_VENDOR_CLASSES = re.compile(r"TQue|TQueBind|TBuf|TSCM|TBufPool|TPipe")


def is_tiling(kind: Type) -> bool:
    """A field of TilingData that no code sets is an input. Elsewhere it is merely unknown."""
    return "tiling" in kind.name.lower()


class Names(ABC):
    def __init__(self, index: Index, state: State) -> None:
        self.index, self.state = index, state
        self.frames = [Frame(())]
        self._constants: dict[Variable, Value] = {}

    @abstractmethod
    def evaluate(self, node: Node | None) -> Value: ...

    @abstractmethod
    def initialised(self, variable: Variable) -> tuple[Value, Type | None]: ...

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def too_deep(self) -> bool:
        return len(self.frames) > MAX_DEPTH

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[Frame]:
        self.frames.append(frame)
        try:
            yield frame
        finally:
            self.frames.pop()

    def type(self, node: Node | None) -> Type | None:
        found = self.evaluate(node) if node else None
        if isinstance(found, Given) and not found.root:  # a macro such as DTYPE_X, or T::Member
            return self.as_type(found)
        return found if isinstance(found, Type) else None

    def cell(self, name: str) -> Cell | None:
        for block in reversed(self.frame.blocks):
            if name in block:
                return block[name]
        return self.member(self.frame.this, name) if self.frame.this else None

    def lookup(
        self, scope: Sequence[str], name: str, arguments: Sequence[Value] | None = None
    ) -> Value:
        if not scope and (cell := self.cell(name)):
            return self.read(cell)
        if name in SIDES:
            return Number(var(name), 1)
        if kind := builtin_type(name):
            return kind
        if arguments is not None and (trait := self._trait(name, arguments)):
            return trait
        if (name in POSITIONS or name == "GM") and "Position" in "".join(scope[-1:]):
            return Type(name)
        found = self.index.nearest(self.index.names.get(name, ()), scope, self.frame.space)
        meant = self._variant(found, arguments or ())
        if found and isinstance(found[0], Class):
            return Type(
                name, None, tuple(arguments or ()), meant if isinstance(meant, Class) else None
            )
        if isinstance(meant, Variable) and self.index.may_be_in(meant, scope) and not self.too_deep:
            return self._global(meant, arguments)
        if arguments is not None or _VENDOR_CLASSES.fullmatch(name):
            return Type(name, None, tuple(arguments or ()))
        if name in ("tiling_data__", "TILING_KEY_VAR"):
            return Given((name,), "input", root=name == "tiling_data__")
        return Given((name,), "input" if re.match("(ORIG_)?DTYPE_", name) else "unknown")

    def _variant(self, found: Sequence[Named], arguments: Sequence[Value]) -> Named | None:
        """The specialisation for these arguments. None if that cannot be told."""
        for each in (each for each in found if each.specialised):
            test = self.matches(each, arguments)
            if test is None or test.names:
                return None
            if test.at({}):
                return each
        return next((each for each in found if not each.specialised), None)

    def matches(self, variant: Named, arguments: Sequence[Value]) -> Expr | None:
        """Whether it is the full specialisation for these arguments, if that can be told."""
        wanted = parts(variant.specialised)
        if not wanted or parts(variant.template) or len(wanted) != len(arguments):
            return None
        test = TRUE
        for one, other in zip(map(self.evaluate, wanted), arguments, strict=True):
            if isinstance(one, Number):
                test &= one.value.eq(self.state.number(other).value)
            else:
                test &= self.as_type(one).identity.eq(self.as_type(other).identity)
        return test

    def _trait(self, name: str, arguments: Sequence[Value]) -> Value | None:
        if name in _SAME and len(arguments) == 2:
            a, b = (self.as_type(each).identity for each in arguments)
            return Number(a.eq(b), 1)
        if name in _CONDITIONAL and len(arguments) == 3:
            test, sides = (
                self.state.number(arguments[0]).truth,
                [self.as_type(a) for a in arguments[1:]],
            )
            return self.state.merged(test, *sides) if test.names else sides[not test.at({})]
        return None

    def as_type(self, value: Value) -> Type:
        if isinstance(value, Given):
            name = ".".join(value.path)
            outside = value.kind == "input" or name.isupper()
            return self.state.symbolic_type(name, "type" if outside else "unknown type")
        if isinstance(value, Object):
            return value.type
        return value if isinstance(value, Type) else Type("")

    def _global(self, variable: Variable, arguments: Sequence[Value] | None) -> Value:
        if variable.template is None and variable in self._constants:
            return self._constants[variable]
        with self.inside(Frame(variable.space, [self.bind(variable.template, arguments or ())])):
            if variable.node.type == "enumerator":
                start = (
                    self.state.number(self.evaluate(variable.value)).value if variable.value else 0
                )
                value: Value = Number(as_expr(start) + variable.offset, 32)
            else:
                value = self.initialised(variable)[0]
        if not variable.constant and isinstance(value, Number):
            value = self.state.unknown(variable.name)
        self._constants[variable] = value
        return value

    def bind(
        self, template: Node | None, arguments: Sequence[Value], free: bool = False
    ) -> dict[str, Cell]:
        """A template's parameters. If `free`, they come from outside, whatever their defaults."""
        cells: dict[str, Cell] = {}
        self.frame.blocks.append(cells)
        for at, node in enumerate(parts(template)):
            is_type = "type_parameter" in node.type or node.type.startswith("template_template")
            named = child(node, "name") or next(iter(parts(node)[-1:]), None)
            name = text(named) if is_type else declarator(child(node, "declarator")).name
            default = child(node, "default_type") or child(node, "default_value")
            value: Value = Type(name, var(name)) if is_type else Given((name,))
            if is_type:
                self.state.symbolic_type(name, self.state.kinds.get(name, "type"))
            if at < len(arguments) or (default and not free):
                value = arguments[at] if at < len(arguments) else self.evaluate(default)
            kind = None if is_type else self.type(child(node, "type"))
            cells[name] = Cell(
                name, self.state.stored(name, self.as_type(value) if is_type else value, kind)
            )
        self.frame.blocks.pop()
        return cells

    def read(self, cell: Cell) -> Value:
        """A member's initial number is no answer if it is 0, or if other code may set it."""
        value = cell.value
        if cell.written or not isinstance(value, Number) or value.expr.names:
            return value
        if cell.name in self.index.ever_assigned or (not value.expr.at({}) and value.bits > 1):
            return self.state.unknown(cell.name)
        return value

    def instance(self, name: str, kind: Type, free: bool = False) -> Object:
        """Its members are made when they are first used."""
        made = Object(name, kind)
        waiting = [kind]
        while waiting and len(made.scopes) < MAX_DEPTH:
            base = waiting.pop(0)
            if base.cls is None or base.cls in made.scopes:
                continue
            with self.inside(Frame(base.cls.space)):
                made.scopes[base.cls] = scope = self.bind(
                    base.cls.template, base.arguments, free and base is kind
                )
                self.frame.blocks.append(scope)
                waiting += filter(None, map(self.type, base.cls.bases))
        return made

    def member(self, owner: Object, name: str, start: Class | None = None) -> Cell | None:
        """As code in the class `start` sees it, or else the code that is running."""
        start = start or (self.frame.cls if owner is self.frame.this else None)
        cls = next((each for each in owner.classes(start) if name in each.members), None)
        hidden = cls is not next((each for each in owner.scopes if name in each.members), None)
        key = f"{cls.name}::{name}" if cls and hidden else name
        if key in owner.cells or cls is None or self.too_deep:
            return owner.cells.get(key)
        variable = cls.members[name]
        cell = owner.cells[key] = Cell(name, self.state.unknown(name), written=variable.constant)
        with self.inside(Frame(variable.space, [owner.scopes[cls]], owner, cls)):
            cell.value, cell.type = self.initialised(variable)
        return cell

    def field(self, owner: Value, name: str, start: Class | None = None) -> Value:
        if isinstance(owner, Type):
            if (
                name in ("type", "value")
                and owner.cls is None
                and (owner.dtype or " or " in owner.name)
            ):
                return owner
            if owner.cls is None:  # a member of a template's parameter
                return Given(
                    (name,),
                    self.state.kinds.get(owner.name, "unknown").replace("type", "input").split()[0],
                )
            owner = self.instance(owner.name, owner)
        if isinstance(owner, Object):
            cell = self.member(owner, name, start)
            found = self.read(cell) if cell else Given((name,), "unknown")
            unset = (
                isinstance(found, Given) and not (cell and cell.written) and is_tiling(owner.type)
            )
            return Given((name,)) if unset else found
        if isinstance(owner, Given) and owner is not NOTHING:
            if cell := self.state.fields.get((*owner.path, name)):
                return cell.value
            return Given((name,) if owner.root else (*owner.path, name), owner.kind)
        return owner if name == "value" else self.state.unknown(name)
