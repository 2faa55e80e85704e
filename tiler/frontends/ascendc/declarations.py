"""The variables, functions and classes that source declares."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from tiler.frontends.ascendc.syntax import Declarator, Node, child, parts, read_declarator, text

Space: TypeAlias = tuple[str, ...]
"""The names of the namespaces and classes around something, outermost first."""

_WORD = re.compile(r"[A-Za-z_]\w*")
_CALLED = re.compile(r"(\w+)\s*(?:<[^;(){}]*>)?\s*[({]")
_OF_ANOTHER_OBJECT = re.compile(r"(?<!this)(\.|->)\s*(template\s+)?\w+")
_ASSIGNED = re.compile(
    r"(\w+)\s*(?:\[[^\]]*\]\s*)?(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
    r"|(?:\+\+|--)\s*(?:this->)?(\w+)"
)


def find_words(source: str) -> set[str]:
    return set(_WORD.findall(source))


def find_called(source: str) -> set[str]:
    return set(_CALLED.findall(source))


def find_assigned(source: str) -> set[str]:
    return {before or after for before, after in _ASSIGNED.findall(source)}


@dataclass(eq=False)
class Named:
    name: str
    node: Node
    space: Space
    template: Node | None = None
    specialised: Node | None = None
    """The template arguments that it is a specialisation for."""
    owner: Class | None = None
    """The class that it is declared in."""


@dataclass(eq=False)
class Variable(Named):
    type: Node | None = None
    shape: Declarator = field(default_factory=Declarator)
    constant: bool = False
    static: bool = False
    """Whether one copy outlives every object and call."""
    overlaps: bool = False
    """Whether it is a bit-field or a member of a union."""


@dataclass(eq=False)
class Alias(Named):
    type: Node | None = None
    shape: Declarator = field(default_factory=Declarator)


@dataclass(eq=False)
class Enum(Named):
    pass


@dataclass(eq=False)
class Enumerator(Named):
    base: Node | None = None
    """The last value that its enum states, up to here."""
    offset: int = 0
    siblings: dict[str, Enumerator] = field(default_factory=dict)
    """Those before it, which `base` may name."""


@dataclass(eq=False)
class Function(Named):
    parameters: Sequence[Node] = ()
    owner_template: Node | None = None
    """For a method defined outside its class: what it calls the class's parameters."""

    @property
    def body(self) -> Node | None:
        return child(self.node, "body")

    @cached_property
    def source(self) -> str:
        """Its text after its name and its first parameters."""
        if self.node.type == "lambda_expression":  # it may have neither
            return self.node.text
        return self.node.text.partition(")")[2]

    @cached_property
    def initialisers(self) -> list[tuple[Node, list[Node]]]:
        """Each base and member that a constructor lists, with its arguments."""
        lists = (each for each in self.node.parts if each.type == "field_initializer_list")
        items = (item.parts for each in lists for item in each.parts if item.parts)
        return [(item[0], item[-1].parts) for item in items]

    @cached_property
    def words(self) -> set[str]:
        return find_words(self.source)

    @cached_property
    def calls(self) -> set[str]:
        return find_called(self.source)

    @cached_property
    def own_calls(self) -> set[str]:
        """The names that it calls, without the methods of other objects."""
        return find_called(_OF_ANOTHER_OBJECT.sub(".", self.source)) - {self.name}

    @cached_property
    def assigned(self) -> set[str]:
        return find_assigned(self.source)

    @cached_property
    def template_names(self) -> list[str]:
        return [name_template_parameter(node) for node in parts(self.template)]

    @cached_property
    def variadic(self) -> bool:
        return "..." in text(self.node.declarator.parameters)


@dataclass(eq=False)
class Class(Named):
    bases: list[Node] = field(default_factory=list)
    members: dict[str, Named] = field(default_factory=dict)
    """Its variables, aliases, enumerators and inner types."""
    methods: dict[str, list[Function]] = field(default_factory=lambda: defaultdict(list))
    prototypes: dict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))
    """The declarations of the methods that are defined elsewhere."""
    virtual: set[str] = field(default_factory=set)
    borrowed: set[str] = field(default_factory=set)
    """The names that it takes from a base with `using`."""

    @cached_property
    def fields(self) -> list[Variable]:
        """The variables that each object has for itself, in order."""
        variables = (each for each in self.members.values() if isinstance(each, Variable))
        return [each for each in variables if not each.static]

    @cached_property
    def template_names(self) -> list[str]:
        return [name_template_parameter(node) for node in parts(self.template)]

    @cached_property
    def copies_itself(self) -> bool:
        """Whether it has its own code for being copied or assigned."""
        constructors = self.methods.get(self.name, ())
        firsts = (child(each.parameters[0], "type") for each in constructors if each.parameters)
        takes_its_like = any(text(first).partition("<")[0] == self.name for first in firsts)
        takes_anything = any(
            text(child(node, "type")) in each.template_names and node.declarator.reference
            for each in constructors
            for node in each.parameters
            if len(each.parameters) == 1 and "const" not in node.qualifiers
        )
        return takes_its_like or takes_anything or "operator=" in self.methods

    @cached_property
    def operators(self) -> list[Function]:
        methods = (each for overloads in self.methods.values() for each in overloads)
        return [each for each in methods if each.name.startswith("operator")]

    def declares(self, name: str) -> bool:
        return name in self.members or name in self.methods or name in self.prototypes


def spell_signature(declaration: Node) -> tuple[str, ...]:
    """What a method must share with a virtual one to override it."""
    listed = declaration.declarator.parameters
    after = text(child(declaration, "declarator")).rpartition(")")[2]
    types = (
        f"{text(child(each, 'type'))} {each.declarator.pointers} {each.declarator.reference}"
        for each in parts(listed)
    )
    return *types, *(find_words(after) & {"const"})


def is_type_parameter(node: Node) -> bool:
    return "type_parameter" in node.type or node.type.startswith("template_template")


def name_template_parameter(node: Node) -> str:
    if not is_type_parameter(node):
        return node.declarator.name
    if node.type.startswith("template_template"):
        return name_template_parameter(node.parts[-1])
    return text(child(node, "name") or next(iter(node.parts[-1:]), None))


def read_variables(
    node: Node, space: Space = (), template: Node | None = None, local: bool = False
) -> list[Variable | Alias]:
    """What one declaration declares, other than functions. In a function, `T x(a)` is an object."""
    found: list[Variable | Alias] = []
    for role, each in node.children:
        if role == "default_value" and found:
            found[-1].shape.value = each
        if role != "declarator":
            continue
        shape = read_declarator(each)
        if shape.parameters and not shape.unusual and not (local and shape.parameters.parts):
            continue
        named = (shape.name, node, space, template, shape.specialised, None)
        if node.type == "type_definition":
            found.append(Alias(*named, child(node, "type"), shape))
            continue
        variable = Variable(*named, child(node, "type"), shape)
        is_const = not node.qualifiers.isdisjoint(("const", "constexpr"))
        variable.constant = is_const and not shape.indirect
        variable.static = "static" in node.qualifiers
        variable.overlaps = any(part.type == "bitfield_clause" for part in node.parts)
        found.append(variable)
    return found


def read_enumerators(node: Node, space: Space, owner: Class | None) -> list[Enumerator]:
    found: dict[str, Enumerator] = {}
    base, offset = None, 0
    for each in parts(child(node, "body")):
        if stated := child(each, "value"):
            base, offset = stated, 0
        name = text(child(each, "name"))
        found[name] = Enumerator(name, each, space, None, None, owner, base, offset, dict(found))
        offset += 1
    return list(found.values())


def is_scoped(enum: Node) -> bool:
    return any(each.type in ("class", "struct") for _, each in enum.children)
