"""What a translation unit declares, by name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TypeVar

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from tiler.source.preprocess import ALLOCATION, Unit

_CALLED = re.compile(r"(\w+)\s*(?:<[^;(){}]*>)?\s*[({]|\b(\w+)\s*(?:<[^;(){}]*>)?\s+\w+\s*[(;]")
_ASSIGNED = re.compile(
    r"(\w+)\s*(?:\[[^\]]*\]\s*)?(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--)\s*(?:this->)?(\w+)"
)
_ARGUMENTS = re.compile(r"(\w+)\s*(?:<[^;(){}]*>)?\s*\((?=([^;{}]*))")
_RESET = re.compile(r"[.>]\s*(Reset|Destroy)\s*\(")
_LAUNCH = re.compile(r"\w+\s*(<[^;\n]*?>)?\s*<<<.*?>>>")
# `(n) - 1` could be a cast, and a parser that knows no types may take it for one.
_LONE_NAME = re.compile(
    r"(?<![\w>)\]\s])(\s*)\(\s*((?!\w+_t\b|(?:int|float|half)\b)[A-Za-z_]\w*)\s*\)(?=\s*[-+*&])"
)


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cpp.language()))


def parse(source: str) -> Node:
    return _parser().parse(source.encode(errors="replace")).root_node


def text(node: Node | None) -> str:
    return "" if node is None or node.text is None else node.text.decode(errors="replace")


def child(node: Node | None, name: str) -> Node | None:
    return None if node is None else node.child_by_field_name(name)


def parts(node: Node | None) -> list[Node]:
    return [] if node is None else node.named_children


@dataclass(frozen=True)
class Declarator:
    name: str
    scope: tuple[str, ...] = ()
    """What qualifies the name, without template arguments."""
    value: Node | None = None
    parameters: Node | None = None
    indirect: bool = False
    """Whether it is a reference or a pointer."""
    array: bool = False
    specialised: Node | None = None


def declarator(node: Node | None) -> Declarator:
    value, parameters, indirect, array = None, None, False, False
    scope: list[str] = []
    specialised = None
    while node is not None and "identifier" not in node.type.removeprefix("qualified_identifier"):
        if node.type == "qualified_identifier":
            scope.append(text(child(node, "scope")).partition("<")[0].strip())
        elif node.type in ("operator_name", "destructor_name", "primitive_type"):
            break
        value = child(node, "value") if node.type == "init_declarator" else value
        parameters = child(node, "parameters") or parameters
        specialised = child(node, "arguments") or specialised
        indirect |= node.type in ("pointer_declarator", "reference_declarator")
        array |= node.type == "array_declarator"
        node = (
            child(node, "declarator") or child(node, "name") or next(iter(parts(node)[-1:]), None)
        )
    return Declarator(text(node), tuple(scope), value, parameters, indirect, array, specialised)


@dataclass(eq=False)
class Named:
    name: str
    node: Node
    space: tuple[str, ...]
    """The namespaces and classes around it."""
    template: Node | None = None
    specialised: Node | None = None
    """The template arguments that it is a specialisation for."""


@dataclass(eq=False)
class Variable(Named):
    """Or an alias, whose `value` is a type, or an enumerator, which is `value` plus `offset`."""

    type: Node | None = None
    value: Node | None = None
    constant: bool = False
    array: bool = False
    indirect: bool = False
    offset: int = 0


@dataclass(eq=False)
class Function(Named):
    parameters: Sequence[Node] = ()
    owner_template: Node | None = None
    """For a method defined outside its class: what it calls the class's parameters."""

    @cached_property
    def source(self) -> str:
        return text(self.node).partition(")")[2]

    @cached_property
    def initialisers(self) -> dict[str, list[Node]]:
        """The arguments for each base and member that a constructor lists."""
        lists = (each for each in parts(self.node) if each.type == "field_initializer_list")
        items = (parts(item) for each in lists for item in parts(each) if parts(item))
        return {
            text(i[0]).partition("<")[0].rpartition(":")[2].strip(): parts(i[-1]) for i in items
        }

    @cached_property
    def calls(self) -> set[str]:
        return called(self.source)

    @cached_property
    def own_calls(self) -> set[str]:
        """Without the methods of other objects."""
        return called(re.sub(r"(?<!this)(\.|->)\s*(template\s+)?\w+", ".", self.source))


@dataclass(eq=False)
class Class(Named):
    bases: list[Node] = field(default_factory=list)
    members: dict[str, Variable] = field(default_factory=dict)
    methods: dict[str, list[Function]] = field(default_factory=lambda: defaultdict(list))
    defaults: dict[str, Sequence[Node]] = field(default_factory=dict)
    """The parameters of methods as they are declared."""

    @cached_property
    def virtual(self) -> bool:
        return re.search(r"\bvirtual\b", text(self.node)) is not None


_Named = TypeVar("_Named", bound=Named)


def called(source: str) -> set[str]:
    """Every name that may be called or constructed in it."""
    return {a or b for a, b in _CALLED.findall(source)}


def assigned(source: str) -> set[str]:
    return {a or b for a, b in _ASSIGNED.findall(source)}


def _listed(rest: str) -> list[str]:
    """A call's arguments without their brackets, from the text after its opening one."""
    while (flat := re.sub(r"\([^()]*\)", "", rest)) != rest:
        rest = flat
    return rest.partition(")")[0].split(",")


class Index:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.source = _LONE_NAME.sub(r"\1 \2 ", _LAUNCH.sub("launch", "\n".join(unit.lines)))
        self.names: dict[str, list[Variable | Class]] = defaultdict(list)
        self.functions: dict[str, list[Function]] = defaultdict(list)
        """Methods too."""
        self.owners: dict[Function, Class] = {}
        self.using = set(re.findall(r"using\s+namespace\s+(?:\w*::)*(\w+)", self.source))
        spaces = re.findall(r"(?<!using )\bnamespace\s+([\w:]+)", self.source)
        self.spaces = {word for space in spaces for word in space.split("::")}
        self._allocates: dict[str, bool] = {}
        self.root = parse(self.source)
        self._declarations(self.root, (), None)

    def place(self, node: Node) -> tuple[str, int]:
        return self.unit.places[min(node.start_point[0], len(self.unit.places) - 1)]

    def nearest(
        self, found: Iterable[_Named], scope: Sequence[str], space: Sequence[str]
    ) -> list[_Named]:
        """Those that a name qualified by `scope` most likely means, when it is used in `space`."""

        def rank(each: Named) -> tuple[int, ...]:
            around = tuple(space[: len(each.space)]) == each.space
            qualified = bool(scope) and each.space[-len(scope) :] == tuple(scope)
            own = not self.place(each.node)[0].startswith("<")
            used = not self.using.isdisjoint(each.space[-1:])
            return qualified, own, around and not scope, len(each.space) * around, used

        ranked = [(rank(each), each) for each in found]
        best = max((key for key, _ in ranked), default=None)
        return [each for key, each in ranked if key == best]

    def may_be_in(self, found: Named, scope: Sequence[str]) -> bool:
        """A name from a namespace that was not found is not another of that spelling."""
        return not scope or scope[-1] in (*found.space, *self.spaces) or scope[-1] in self.names

    def as_declared(self, function: Function) -> Sequence[Node]:
        """Its parameters, where their defaults are written."""
        cls = self.owners.get(function)
        first = cls.defaults.get(function.name, ()) if cls else ()
        return first if len(first) == len(function.parameters) else function.parameters

    def taking(self, functions: Iterable[Function], count: int) -> list[Function]:
        """Those that can be called with that many arguments."""
        found = []
        for function in functions:
            declared = self.as_declared(function)
            needed = sum(n.type == "parameter_declaration" and text(n) != "void" for n in declared)
            if needed <= count <= len(declared):
                found.append(function)
        return found

    def lent(self, source: str) -> set[str]:
        """The names that it passes to a parameter through which they can be changed."""
        names = set()
        for name, rest in _ARGUMENTS.findall(source):
            for function in self.functions.get(name, ()):
                for node, argument in zip(function.parameters, _listed(rest), strict=False):
                    if declarator(child(node, "declarator")).indirect and "const" not in text(node):
                        names.update(re.findall(r"\w+", argument.partition("[")[0])[-1:])
        return names

    def constructor_allocates(self, member: Variable) -> bool:
        name = text(member.type).partition("<")[0].rpartition(":")[2]
        return not member.indirect and name in self.functions and self.allocates(f"{name}()")

    def reachable(self, names: Iterable[str]) -> set[Function]:
        """Going by names alone, so more rather than fewer."""
        found: set[Function] = set()
        waiting = set(names)
        seen = set(waiting)
        while waiting:
            for function in self.functions.get(waiting.pop(), ()):
                found.add(function)
                waiting |= function.calls - seen
                seen |= function.calls
        return found

    def with_callees(self, source: str) -> list[str]:
        return [source, *(each.source for each in self.reachable(called(source)))]

    def allocates(self, source: str) -> bool:
        if source not in self._allocates:
            self._allocates[source] = any(map(ALLOCATION.search, self.with_callees(source)))
        return self._allocates[source]

    def resets(self, source: str) -> bool:
        return any(map(_RESET.search, self.with_callees(source)))

    @cached_property
    def ever_assigned(self) -> set[str]:
        return {
            name for each in self.functions.values() for f in each for name in assigned(f.source)
        }

    def _declarations(self, node: Node | None, space: tuple[str, ...], owner: Class | None) -> None:
        for each in parts(node):
            self._declare(each, space, owner, [])

    def _declare(
        self, node: Node, space: tuple[str, ...], owner: Class | None, templates: list[Node]
    ) -> None:
        template = templates[-1] if templates else None
        match node.type:
            case "namespace_definition":
                names = re.findall(r"\w+", text(child(node, "name")))
                self._declarations(child(node, "body"), (*space, *names), None)
            case "template_declaration":
                for inner in parts(node)[1:]:
                    self._declare(inner, space, owner, [*templates, parts(node)[0]])
            case "linkage_specification" | "declaration_list" | "ERROR":
                self._declarations(node, space, owner)
            case "class_specifier" | "struct_specifier" if child(node, "body"):
                self._class(node, space, owner, template)
            case "enum_specifier":
                self._enumerators(node, space, owner)
            case "function_definition" if child(node, "body"):
                self._function(node, space, owner, templates)
            case "alias_declaration":
                alias = Variable(text(child(node, "name")), node, space, template)
                alias.value, alias.constant = child(node, "type"), True
                self._add(alias, owner)
            case "declaration" | "field_declaration" | "type_definition":
                if (kind := child(node, "type")) is not None:
                    self._declare(kind, space, owner, templates)
                for variable in variables(node, space, template):
                    self._add(variable, owner)
                found = declarator(child(node, "declarator"))
                if owner and found.parameters:
                    owner.defaults[found.name] = parts(found.parameters)

    def _add(self, variable: Variable, owner: Class | None) -> None:
        if owner:
            owner.members[variable.name] = variable
        else:
            self.names[variable.name].append(variable)

    def _class(
        self, node: Node, space: tuple[str, ...], owner: Class | None, template: Node | None
    ) -> None:
        name = text(child(node, "name")).partition("<")[0].strip()
        new = Class(name, node, space, template, child(child(node, "name"), "arguments"))
        for clause in (each for each in parts(node) if each.type == "base_class_clause"):
            new.bases += [base for base in parts(clause) if base.type != "access_specifier"]
        self.names[new.name].append(new)
        self._declarations(child(node, "body"), (*space, new.name), new)

    def _enumerators(self, node: Node, space: tuple[str, ...], owner: Class | None) -> None:
        name, value, offset = text(child(node, "name")), None, 0
        for each in parts(child(node, "body")):
            value, offset = (child(each, "value"), 0) if child(each, "value") else (value, offset)
            variable = Variable(text(child(each, "name")), each, (*space, name))
            variable.value, variable.offset, variable.constant = value, offset, True
            self._add(variable, None)
            offset += 1

    def _function(
        self, node: Node, space: tuple[str, ...], owner: Class | None, templates: list[Node]
    ) -> None:
        found, outside = declarator(child(node, "declarator")), None
        if found.scope and owner is None:
            classes = (c for c in self.names.get(found.scope[-1], ()) if isinstance(c, Class))
            owner = next(iter(self.nearest(classes, found.scope[:-1], space)), None)
            if owner and owner.template and templates:
                outside, *templates = templates
        function = Function(
            found.name, node, (*space, *found.scope), templates[-1] if templates else None
        )
        function.parameters, function.owner_template = parts(found.parameters), outside
        function.specialised = found.specialised
        self.functions[found.name].append(function)
        if owner:
            owner.methods[found.name].append(function)
            self.owners[function] = owner


def variables(
    node: Node, space: tuple[str, ...] = (), template: Node | None = None
) -> Iterator[Variable]:
    """Those of one declaration."""
    words = {
        text(each)
        for each in node.children
        if each.type in ("type_qualifier", "storage_class_specifier")
    }
    found: list[Variable] = []
    for index, each in enumerate(node.children):
        role = node.field_name_for_child(index)
        if role == "default_value" and found:
            found[-1].value = each
        elif role == "declarator":
            d = declarator(each)
            local = node.parent is not None and node.parent.type == "compound_statement"
            if d.parameters and not local:
                continue
            variable = Variable(
                d.name,
                node,
                space,
                template,
                d.specialised,
                child(node, "type"),
                d.value or d.parameters,
            )
            variable.constant = not words.isdisjoint(("const", "constexpr")) and not d.indirect
            variable.array, variable.indirect = d.array, d.indirect
            if node.type == "type_definition":
                variable.type, variable.value, variable.constant = None, variable.type, True
            found.append(variable)
    return iter(found)
