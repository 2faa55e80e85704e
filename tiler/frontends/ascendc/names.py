"""Looks names up: in the blocks around them, then in their class, then in their namespaces."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import Number
from tiler.frontends.ascendc.declarations import (
    Alias,
    Class,
    Enum,
    Enumerator,
    Function,
    Named,
    Variable,
    read_enumerators,
)
from tiler.frontends.ascendc.events import Symbol
from tiler.frontends.ascendc.frames import Frame
from tiler.frontends.ascendc.syntax import Node
from tiler.frontends.ascendc.templates import Templates
from tiler.frontends.ascendc.values import (
    AUTO,
    Cell,
    Input,
    Object,
    Type,
    Unknown,
    Value,
    make_builtin,
)
from tiler.ir.expr import as_expr, var

KEY = "TILING_KEY_VAR"


class Names(Templates):
    @abstractmethod
    def initialise(self, variable: Variable) -> Cell: ...

    @abstractmethod
    def find_member(self, owner: Object, name: str, classes: Sequence[Class]) -> Cell | None: ...

    @abstractmethod
    def find_static(self, kind: Type, name: str, arguments: Sequence[Value] | None) -> Cell: ...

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
        if arguments and is_trait and (value := self.apply_trait(name, arguments)) is not None:
            return self.hold(value, name)
        if found:
            return self.resolve(found, arguments)
        if arguments is not None or name in toolkit.KNOWN_TYPES:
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
        meant = self.choose_version(found, arguments or ())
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
        why = "it is a global or static variable"
        for operator in kind.cls.operators if kind.cls else ():
            self.state.lose_code(operator, "an operator", why)
        return self.state.make_unknown_cell(meant.name, why)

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
