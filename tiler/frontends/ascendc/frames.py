"""The calls that are running, and what one run takes as given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from tiler.frontends.ascendc.arithmetic import TRUE, Number
from tiler.frontends.ascendc.declarations import (
    Class,
    Function,
    Named,
    Space,
)
from tiler.frontends.ascendc.events import Arena, Symbol
from tiler.frontends.ascendc.namespaces import Viewpoint
from tiler.frontends.ascendc.state import State
from tiler.frontends.ascendc.syntax import Declarator, Node
from tiler.frontends.ascendc.values import (
    AUTO,
    UNSET,
    Cell,
    Input,
    Object,
    Type,
    Unknown,
    Value,
)
from tiler.ir.expr import var

MAX_DEPTH = 24


@dataclass(eq=False)
class Frame:
    """One call."""

    space: Space
    blocks: list[dict[str, Cell]] = field(default_factory=lambda: [{}])
    this: Object | None = None
    cls: Class | None = None
    parameters: dict[str, Cell] = field(default_factory=dict)
    directives: tuple[Space, ...] = ()
    returns: Type = AUTO
    result: Cell = field(default_factory=lambda: Cell("result", UNSET))
    running: Cell = field(default_factory=lambda: Cell("running", Number(TRUE, 1)))
    """False once it has returned."""
    constructing: bool = False
    owned: list[Object] = field(default_factory=list)
    """The objects that end with the innermost block."""
    borrowed: dict[str, Space] = field(default_factory=dict)
    """The namespace of each function that it names with `using`."""


@dataclass
class Build:
    """What one run takes as given, and what it finds that other runs must vary."""

    core: str
    """`vector`, `cube`, or `both` on a chip that has one kind."""
    key: int | None
    """None for any tiling key that the code does not name."""
    overridden: frozenset[str] = frozenset()
    """Variables that are inputs, whatever the code assigns to them."""
    overrode: set[str] = field(default_factory=set)
    keys_seen: set[int] = field(default_factory=set)
    core_matters: bool = False
    library_calls: set[str] = field(default_factory=set)
    unchecked_views: set[str] = field(default_factory=set)
    """The places of views whose parent is not known."""
    passed_over: set[str] = field(default_factory=set)
    """The places of code that was not run to save time, and that cannot allocate."""
    used_as: dict[str, Type] = field(default_factory=dict)
    """The type that each queue or buffer first gives a tensor of."""
    sized_as: dict[str, Type] = field(default_factory=dict)
    """The type whose `sizeof` is in its length."""
    variables: set[str] = field(default_factory=set)
    """The names of the numbers that it stored."""
    invoked: set[Function] = field(default_factory=set)


class Frames(ABC):
    def __init__(self, state: State, build: Build) -> None:
        self.state, self.index, self.build = state, state.index, build
        self.frames = [Frame(())]
        self.arenas: dict[Object, Arena] = {}
        self.pipe = Object("pipe", Type("TPipe"))
        """What `GetTPipePtr()` points to: the last pipe to be made, or one from outside."""
        self.resets = 0
        self.statics: dict[tuple[Node, str], Cell] = {}
        """Each static local, as it was first made."""
        self._globals: dict[Named, Cell] = {}
        self._not_found: dict[tuple[str, ...], Unknown] = {}

    @abstractmethod
    def evaluate(self, node: Node | None) -> Value: ...

    @abstractmethod
    def store(self, name: str, value: Value, kind: Type) -> Value: ...

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def too_deep(self) -> bool:
        return len(self.frames) > MAX_DEPTH

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[Frame]:
        statement = self.state.node
        self.frames.append(frame)
        yield frame
        self.frames.pop()
        self.state.node = statement

    def view_from(self, node: Node) -> Viewpoint:
        return Viewpoint(self.frame.space, node.start, self.frame.directives)

    def hold(self, value: Value, name: str = "value") -> Cell:
        """A temporary."""
        return self.state.make_cell(name, value)

    def find_local(self, name: str) -> Cell | None:
        for block in reversed(self.frames[-1].blocks):
            if name in block:
                return block[name]
        return None

    def override(self, name: str, value: Value) -> Value:
        """The value, or the input that the user has put in its place."""
        if name not in self.build.overridden or not isinstance(
            value, Number | Input | Unknown | Type
        ):
            return value
        self.build.overrode.add(name)
        return self.as_type(Input((name,))) if isinstance(value, Type) else Input((name,))

    def as_type(self, value: Value) -> Type:
        """A name that was taken for a value may turn out to be a type, such as `DTYPE_X`."""
        if isinstance(value, Type):
            return value
        if isinstance(value, Input):
            name = ".".join(value.path)
            self.state.symbols[name] = Symbol("input", name, is_type=True)
            return Type(name, var(name))
        if isinstance(value, Unknown) and value is not UNSET:
            return Type(value.label, var(self.state.name_unknown(value, is_type=True)))
        return Type("", unfollowed=True)

    def find_declared_type(self, node: Node | None, shape: Declarator) -> Type:
        kind = self.as_type(self.evaluate(node)) if node else AUTO
        for _ in range(shape.pointers):
            kind = Type(f"{kind.name}*", target=kind)
        return replace(kind, reference=True) if shape.reference else kind
