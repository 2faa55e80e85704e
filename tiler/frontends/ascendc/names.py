"""Looks names up: in the blocks around them, then in their class, then in their namespaces."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import TRUE, Number, is_false
from tiler.frontends.ascendc.declarations import (
    Alias,
    Class,
    Enum,
    Enumerator,
    Function,
    Named,
    Space,
    Variable,
    is_type_parameter,
    name_template_parameter,
    read_enumerators,
)
from tiler.frontends.ascendc.events import Arena, Symbol
from tiler.frontends.ascendc.namespaces import Viewpoint
from tiler.frontends.ascendc.state import State
from tiler.frontends.ascendc.syntax import Declarator, Node, child, parts
from tiler.frontends.ascendc.values import (
    AUTO,
    LOOSE,
    UNSET,
    Cell,
    Input,
    Object,
    Type,
    Unknown,
    Value,
    encode_dtype,
    make_builtin,
)
from tiler.ir.dtypes import find_dtype
from tiler.ir.expr import Expr, as_expr, var

MAX_DEPTH = 24
KEY = "TILING_KEY_VAR"
_SAME = ("is_same", "is_same_v", "IsSameType", "IsSame")
_CONDITIONAL = ("conditional", "conditional_t", "Conditional")
_VENDOR_CLASSES = (*toolkit.ALLOCATORS, *toolkit.TENSORS, *toolkit.PACKED_TYPES, "void")


@dataclass(eq=False)
class Frame:
    """One call."""

    space: Space
    blocks: list[dict[str, Cell]] = field(default_factory=lambda: [{}])
    this: Object | None = None
    cls: Class | None = None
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


class Names(ABC):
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
    def initialise(self, variable: Variable) -> Cell: ...

    @abstractmethod
    def store(self, name: str, value: Value, kind: Type) -> Value: ...

    @abstractmethod
    def find_member(self, owner: Object, name: str, classes: Sequence[Class]) -> Cell | None: ...

    @abstractmethod
    def find_static(self, kind: Type, name: str, arguments: Sequence[Value] | None) -> Cell: ...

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

    def list_visible_classes(self, name: str) -> list[Class]:
        """Where code in a method looks for a bare name. C++ passes over a template's bases."""
        this, cls = self.frame.this, self.frame.cls
        if this is None or cls is None:
            return []
        sure = this.list_family(cls, dependent=False)
        return this.list_family(cls) if any(name in each.borrowed for each in sure) else sure

    def find_nearby(self, name: str, arguments: Sequence[Value] | None = None) -> Cell | None:
        """A local, or a member of the class whose code is running or of a class around that."""
        if local := self.find_local(name):
            return local
        this, cls = self.frame.this, self.frame.cls
        if this is None or cls is None:
            return None
        for each in self.list_visible_classes(name):
            if name == each.name and arguments is None:
                given = tuple(cell.value for cell in this.scopes[each].values())
                return self.hold(Type(name, None, given, each, outer=this.type.outer))
            member = each.members.get(name)
            if member and member.template:
                return self.resolve([member], arguments, this.scopes[each], this)
            if member:
                return self.find_member(this, name, [each])
        while cls := cls.owner:
            if name in this.type.outer:
                return this.type.outer[name]
            if name in cls.members or name in cls.template_names or cls.bases:
                known = (this.type.outer.get(each) for each in cls.template_names)
                given = tuple(cell.value for cell in known if cell)
                return self.find_static(Type(cls.name, None, given, cls), name, arguments)
        return None

    def look_up(
        self, scope: Sequence[str], name: str, arguments: Sequence[Value] | None, node: Node
    ) -> Cell:
        """`scope` has the namespaces that qualify the name, and `arguments` are a template's."""
        if not scope and (cell := self.find_nearby(name, arguments)):
            return cell
        if (value := self._find_special(scope, name)) is not None:
            return self.hold(value, name)
        found = self.index.namespaces.find(scope, name, self.view_from(node))
        is_trait = not found or any(
            each.specialised or isinstance(each, Variable) for each in found
        )
        if arguments and is_trait and (value := self._apply_trait(name, arguments)) is not None:
            return self.hold(value, name)
        if found:
            return self.resolve(found, arguments)
        if arguments is not None or name in _VENDOR_CLASSES:
            is_standard = not {"std", "Std"}.isdisjoint(scope)
            return self.hold(Type(name, None, tuple(arguments or ()), unfollowed=is_standard))
        if toolkit.PER_DTYPE.fullmatch(name) and not scope:
            return self.hold(Input((name,)), name)
        unknown = Unknown(name, "its definition was not found", node)
        constant = self._not_found.setdefault((*scope[-1:], name), unknown)
        if name in self.build.overridden:
            self.build.overrode.add(name)
            return self.hold(Input((name,)), name)
        if name.isupper() or scope:
            return self.hold(constant, name)
        return self.state.make_unknown_cell(name, unknown.why)  # it may be a variable

    def _find_special(self, scope: Sequence[str], name: str) -> Value | None:
        """The names that the compiler gives a meaning."""
        if name in ("on_vector_core__", "on_cube_core__"):
            self.build.core_matters = True
            return Number(as_expr(self.build.core in (name.split("_")[1], "both")), 1)
        if name == KEY:
            if self.build.key is not None:
                return Number(as_expr(self.build.key), 64, signed=False)
            self.state.symbols.setdefault(KEY, Symbol("launch", "tiling_key"))
            return Number(var(KEY), 64, signed=False)
        if name == "tiling_data__":
            return Input((name,), root=True)
        if name == "tiling_type__":
            return AUTO
        position = toolkit.POSITION_ALIASES.get(name, name)
        if position in toolkit.POSITIONS and scope and scope[-1] in ("TPosition", "QuePosition"):
            return Type(position)
        return make_builtin(name)

    def resolve(
        self,
        found: Sequence[Named],
        arguments: Sequence[Value] | None,
        scope: dict[str, Cell] | None = None,
        this: Object | None = None,
    ) -> Cell:
        """What declarations of one name stand for. For a member, `scope` has the template
        arguments of its class."""
        name = found[0].name
        if any(isinstance(each, Function) for each in found):
            if self.index.may_allocate(name):
                self.state.decline(f"{name} allocates, and is called through a pointer")
            self.state.hides_reset |= self.index.may_reset(name)
            return self.state.make_unknown_cell(name, "it is a function")
        meant = self._choose_version(found, arguments or ())
        if isinstance(found[0], Class):
            cls = meant if isinstance(meant, Class) else None
            given = tuple(arguments or ())
            return self.hold(Type(name, None, given, cls, outer=scope or {}, unfollowed=not cls))
        if isinstance(meant, Enum):
            return self.hold(Type(name, enum=meant, outer=scope or {}))
        if not isinstance(meant, Alias | Enumerator | Variable) or self.too_deep:
            return self.state.make_unknown_cell(name, "which of its definitions applies is unclear")
        if meant in self._globals:
            return self._globals[meant]
        with self.inside(Frame(meant.space, [scope or {}], this, meant.owner)):
            self.frame.blocks.append(self.bind(meant.template, arguments or ()))
            cell = self._evaluate_definition(meant)
        if meant.template is None and meant.owner is None:
            self._globals[meant] = cell
        return cell

    def _evaluate_definition(self, meant: Alias | Enumerator | Variable) -> Cell:
        if isinstance(meant, Alias):
            return self.make_alias(meant)
        if isinstance(meant, Enumerator):
            return self.hold(self.evaluate_enumerator(meant), meant.name)
        self.state.node = meant.node
        if meant.constant and meant.shape.value is not None:
            return self.initialise(meant)
        kind = self.find_declared_type(meant.type, meant.shape)
        if kind.name in toolkit.ALLOCATORS and not meant.shape.sizes:
            return Cell(meant.name, Object(meant.name, kind), kind)
        return self.state.make_unknown_cell(meant.name, "it is a global or static variable")

    def make_alias(self, alias: Alias) -> Cell:
        kind = self.find_declared_type(alias.type, alias.shape)
        if alias.shape.sizes or alias.shape.unusual:
            kind = Type(alias.name, unfollowed=True)
        return self.hold(self.override(alias.name, kind), alias.name)

    def evaluate_enumerator(self, enumerator: Enumerator) -> Number:
        start = as_expr(0)
        if enumerator.base is not None:
            earlier = (e for e in enumerator.siblings.values() if e.name in enumerator.base.text)
            cells = {each.name: self.hold(self.evaluate_enumerator(each)) for each in earlier}
            self.frame.blocks.append(cells)
            start = self.state.as_number(self.evaluate(enumerator.base)).value
            self.frame.blocks.pop()
        return Number(start + enumerator.offset, loose=True, enum=True)

    def find_enumerator(self, kind: Type, name: str) -> Cell:
        assert kind.enum
        for each in read_enumerators(kind.enum.node, kind.enum.space, kind.enum.owner):
            if each.name == name and not (each.owner and each.base and each.base.parts):
                with self.inside(Frame(each.space, [kind.outer])):
                    return self.hold(self.evaluate_enumerator(each), name)
        return self.state.make_unknown_cell(name, "its value was not worked out")

    def override(self, name: str, value: Value) -> Value:
        """The value, or the input that the user has put in its place."""
        if name not in self.build.overridden or not isinstance(
            value, Number | Input | Unknown | Type
        ):
            return value
        self.build.overrode.add(name)
        return self.as_type(Input((name,))) if isinstance(value, Type) else Input((name,))

    def _choose_version(self, found: Sequence[Named], arguments: Sequence[Value]) -> Named | None:
        """The specialisation for these arguments, or else the one general definition."""
        for each in (each for each in found if each.specialised):
            test = self.test_specialisation(each, arguments)
            if test is None or test.names:
                return None
            if not is_false(test):
                return each
        general = [each for each in found if not each.specialised]
        if any(isinstance(each, Class | Enum) for each in general):  # as in `typedef struct A A`
            general = [each for each in general if not isinstance(each, Alias)]
        spellings = {each.node.text for each in general}
        return general[-1] if len(spellings) == 1 else None

    def test_specialisation(self, version: Named, arguments: Sequence[Value]) -> Expr | None:
        """Whether it is the full specialisation for these arguments, if that can be told."""
        wanted = parts(version.specialised)
        if not wanted or parts(version.template) or len(wanted) != len(arguments):
            return None
        with self.inside(Frame(version.space)):
            values = [self.evaluate(each) for each in wanted]
        test = TRUE
        for one, other in zip(values, arguments, strict=True):
            if isinstance(one, Number):
                test &= one.value.eq(self.state.as_number(other).value)
            else:
                test &= self.test_same_type(self.as_type(one), self.as_type(other))
        return test

    def _apply_trait(self, name: str, arguments: Sequence[Value]) -> Value | None:
        if name in _SAME and len(arguments) == 2:
            return Number(self.test_same_type(*map(self.as_type, arguments)), 1)
        if name in _CONDITIONAL and len(arguments) == 3:
            test = self.state.as_number(arguments[0]).truth
            yes, no = map(self.as_type, arguments[1:])
            if test.names:
                return self.state.merge(test, yes, no)
            return no if is_false(test) else yes
        return None

    def test_same_type(self, a: Type, b: Type) -> Expr:
        def guess() -> Expr:
            return self.state.make_test("is_same", "these two types are not told apart")

        if (a.const, a.reference) != (b.const, b.reference) or LOOSE in (a, b):
            return guess()
        if a.code is not None and b.code is not None:
            same = TRUE if a.code is b.code else a.code.eq(b.code)
            has_namesakes = any(_shares_its_dtype(each) for each in (a, b))
            return same & guess() if has_namesakes and a.name != b.name else same
        if a.name == b.name:
            is_plain = a.cls is b.cls and not (a.arguments or b.arguments or a.target or b.target)
            return TRUE if is_plain else guess()
        is_sure = all(each.dtype or each.cls or each.name in _VENDOR_CLASSES for each in (a, b))
        if is_sure or a.name in toolkit.POSITIONS or b.name in toolkit.POSITIONS:
            return as_expr(False)
        one, other = (a, b) if b.code is None else (b, a)
        if one.code is not None and other.name in _VENDOR_CLASSES:
            return as_expr(False)  # a type that the user gives is one of tiler's dtypes
        return guess()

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

    def bind(
        self,
        template: Node | None,
        arguments: Sequence[Value | None],
        from_outside: bool = False,
    ) -> dict[str, Cell]:
        """A template's parameters. An argument of None was neither given nor deduced."""
        cells: dict[str, Cell] = {}
        self.frame.blocks.append(cells)
        for at, node in enumerate(parts(template)):
            name = name_template_parameter(node)
            value = arguments[at] if at < len(arguments) else None
            default = child(node, "default_type") or child(node, "default_value")
            if "variadic" in node.type:
                value = self.state.make_unknown(name, "it is a pack of template arguments")
            elif value is None and from_outside:
                value = Input((name,))
            elif value is None and default is not None:
                value = self.evaluate(default)
            elif value is None:
                value = self.state.make_unknown(name, "this template argument was not deduced")
            if is_type_parameter(node):
                value = self.override(name, self.as_type(value))
            else:
                value = self.store(name, value, self.as_type(self.evaluate(child(node, "type"))))
            cells[name] = Cell(name, value, constant=True)
        self.frame.blocks.pop()
        return cells


def _shares_its_dtype(kind: Type) -> bool:
    """Whether C++ has another type that tiler codes alike: the fp8 formats, `char`, `long long`."""
    fp8 = find_dtype("fp8")
    assert fp8
    is_fp8 = kind.code is not None and kind.code.value == encode_dtype(fp8)
    return is_fp8 or kind.name == "char" or "long long" in kind.name
