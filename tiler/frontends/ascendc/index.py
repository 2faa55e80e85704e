"""What a translation unit declares, and which of its code may allocate."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.declarations import (
    Alias,
    Class,
    Enum,
    Function,
    Named,
    Space,
    Variable,
    find_words,
    is_scoped,
    read_enumerators,
    read_variables,
)
from tiler.frontends.ascendc.keys import read_chain
from tiler.frontends.ascendc.namespaces import Namespaces, Viewpoint
from tiler.frontends.ascendc.preprocess import Unit
from tiler.frontends.ascendc.syntax import Node, child, parse, parts, text

_LAUNCH = re.compile(r"\w+\s*(<[^;\n]*?>)?\s*<<<.*?>>>")
# `(n) - 1` could be a cast, and a parser that knows no types may take it for one.
_LONE_NAME = re.compile(
    r"(?<![\w>)\]\s])(\s*)\(\s*((?!\w+_t\b|(?:int|float|half)\b)[A-Za-z_]\w*)\s*\)(?=\s*[-+*&])"
)
_CLASSES = ("class_specifier", "struct_specifier", "union_specifier")


def split_path(node: Node) -> list[str]:
    """The names in `A::B::c`. For `::c`, the first is empty."""
    return [name.strip() for name in node.text.split("::")]


class Index:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.source = _LONE_NAME.sub(r"\1 \2 ", _LAUNCH.sub("launch", "\n".join(unit.lines)))
        self.namespaces = Namespaces()
        self.functions: dict[str, list[Function]] = defaultdict(list)
        """By name. Methods are among them."""
        self.classes: list[Class] = []
        self.prototypes: dict[str, list[Node]] = defaultdict(list)
        """Declarations of free functions that give no body."""
        self._aliases: list[Alias] = []
        self.may_allocate = cache(self._may_allocate)
        self.may_reset = cache(self._may_reset)
        self.read_chain = cache(read_chain)
        self._declare_all(parse(self.source), (), None)

    def find_file(self, node: Node) -> str:
        return self.unit.places[min(node.start[0], len(self.unit.places) - 1)][0]

    def find_place(self, node: Node) -> str:
        return "{}:{}".format(*self.unit.places[min(node.start[0], len(self.unit.places) - 1)])

    @cached_property
    def every_function(self) -> list[Function]:
        found = (each for overloads in self.functions.values() for each in overloads)
        return sorted(found, key=lambda function: function.node.start)

    @cached_property
    def has_reset(self) -> bool:
        return toolkit.RESET.search(self.source) is not None

    @cached_property
    def has_allocating_class(self) -> bool:
        """Whether making an object of some class may allocate."""
        return any(cls.name in self._allocating_names for cls in self.classes if cls.name)

    @cached_property
    def uses_matmul(self) -> bool:
        return toolkit.MATMUL.search(self.source) is not None

    def list_allocations(self, function: Function) -> list[str]:
        """The places of the InitBuffer calls in its own text."""
        rows = range(function.node.start[0], function.node.last_row + 1)
        return [self._allocation_rows[row] for row in rows if row in self._allocation_rows]

    @cached_property
    def _allocation_rows(self) -> dict[int, str]:
        rows = enumerate(zip(self.unit.lines, self.unit.places, strict=True))
        return {
            row: f"{file}:{number}"
            for row, (line, (file, number)) in rows
            if toolkit.INIT_BUFFER.search(line) or toolkit.STATIC_ARRAY.search(line)
        }

    @cached_property
    def stray_allocations(self) -> list[str]:
        """The places of allocations that the parser did not find to be in a function."""
        inside = {place for each in self.every_function for place in self.list_allocations(each)}
        return [place for place in self._allocation_rows.values() if place not in inside]

    @cached_property
    def ever_assigned(self) -> set[str]:
        return {name for function in self.every_function for name in function.assigned}

    def find_defaults(self, function: Function) -> Sequence[Node]:
        """Its parameters as they were first declared, which is where their defaults are."""
        declared = function.owner.prototypes if function.owner else self.prototypes
        lists = (parts(each.declarator.parameters) for each in declared.get(function.name, ()))
        alike = [each for each in lists if len(each) == len(function.parameters)]
        if len(alike) > 1:
            alike = [each for each in alike if _spell(each) == _spell(function.parameters)]
        has_defaults = any(child(each, "default_value") for each in function.parameters)
        return alike[0] if alike and not has_defaults else function.parameters

    def select_callable(self, functions: Iterable[Function], count: int) -> list[Function]:
        """Those that can be called with that many arguments."""
        found = []
        for function in functions:
            declared = self.find_defaults(function)
            needed = sum(n.type == "parameter_declaration" and n.text != "void" for n in declared)
            if needed <= count and (count <= len(declared) or function.variadic):
                found.append(function)
        return found

    def find_reachable(self, start: Iterable[Function]) -> list[Function]:
        """Those functions and all that they may call, going by names alone."""
        found = list(dict.fromkeys(start))
        seen: set[str] = set()
        for function in found:  # the list grows meanwhile
            for name in sorted(function.own_calls - seen):
                seen.add(name)
                found += (each for each in self.functions.get(name, ()) if each not in found)
        return found

    def _may_allocate(self, source: str) -> bool:
        """Going by names alone, so more often than is true."""
        if toolkit.ALLOCATION.search(source):
            return True
        return not self._allocating_names.isdisjoint(find_words(source))

    def _may_reset(self, source: str) -> bool:
        if toolkit.RESET.search(source):
            return True
        return not self._resetting_names.isdisjoint(find_words(source))

    @cached_property
    def _allocating_names(self) -> set[str]:
        return self._find_names_reaching(toolkit.ALLOCATION)

    @cached_property
    def _resetting_names(self) -> set[str]:
        return self._find_names_reaching(toolkit.RESET)

    def _find_names_reaching(self, pattern: re.Pattern[str]) -> set[str]:
        """The functions whose code leads to the pattern, and the types whose objects run such
        code with no call by name: in a constructor, a destructor, an operator or an initialiser."""
        bodies: list[tuple[str, str]] = [(alias.name, alias.node.text) for alias in self._aliases]
        for function in self.every_function:
            unnamed = function.owner and function.name.startswith(("~", "operator"))
            name = function.owner.name if function.owner and unnamed else function.name
            bodies.append((name, function.source))
        for cls in self.classes:
            held = (each.node for each in cls.fields if not each.shape.indirect)
            bodies += ((cls.name, node.text) for node in (*cls.bases, *held))
        users: dict[str, set[str]] = defaultdict(set)
        for name, source in bodies:
            for word in find_words(source):
                users[word].add(name)
        found = {name for name, source in bodies if pattern.search(source)}
        waiting = list(found)
        while waiting:
            new = users[waiting.pop()] - found
            found |= new
            waiting += new
        return found

    def _declare_all(self, node: Node | None, space: Space, owner: Class | None) -> None:
        for each in parts(node):
            self._declare(each, space, owner, [])

    def _declare(
        self, node: Node, space: Space, owner: Class | None, templates: list[Node]
    ) -> None:
        template = templates[-1] if templates else None
        view = Viewpoint(space, node.start)
        match node.type:
            case "namespace_definition":
                self._declare_namespace(node, space)
            case "namespace_alias_definition":
                meant = self.namespaces.find_space(split_path(node.parts[-1]), view)
                self.namespaces.add_space((*space, text(child(node, "name"))), meant)
            case "using_declaration":
                self._declare_using(node, view, owner)
            case "template_declaration":
                for inner in node.parts[1:]:
                    self._declare(inner, space, owner, [*templates, node.parts[0]])
            case "linkage_specification" | "declaration_list" | "ERROR":
                self._declare_all(node, space, owner)
            case "friend_declaration":
                self._declare_all(node, space, None)
            case kind if kind in _CLASSES and child(node, "body"):
                self._declare_class(node, space, owner, template)
            case "enum_specifier" if child(node, "body"):
                self._declare_enum(node, space, owner)
            case "function_definition" if child(node, "body"):
                self._declare_function(node, space, owner, templates)
            case "alias_declaration":
                name, meant_type = text(child(node, "name")), child(node, "type")
                self._add(Alias(name, node, space, template, None, owner, meant_type))
            case "declaration" | "field_declaration" | "type_definition":
                self._declare_variables(node, space, owner, templates)

    def _add(self, named: Named) -> None:
        if isinstance(named, Alias):
            self._aliases.append(named)
        if named.owner is None:
            self.namespaces.add(named, named.space)
        elif named.specialised is None:
            named.owner.members[named.name] = named
        else:  # which of its versions is meant is not worked out, so it has no value
            named.owner.members[named.name] = Named(named.name, named.node, named.space)

    def _declare_namespace(self, node: Node, space: Space) -> None:
        inner = space
        for name in re.findall(r"\w+", text(child(node, "name"))):
            inner = (*inner, name)
            self.namespaces.add_space(inner)
        if node.text.startswith("inline"):
            self.namespaces.add_directive(("", *inner), Viewpoint(space, node.start))
        self._declare_all(child(node, "body"), inner, None)

    def _declare_using(self, node: Node, view: Viewpoint, owner: Class | None) -> None:
        *scope, name = split_path(node.parts[-1])
        if owner:
            owner.borrowed.add(name)
        elif "namespace" in node.text.split():
            self.namespaces.add_directive([*scope, name], view)
        else:
            self.namespaces.add_borrowed(tuple(scope), name, view)

    def _declare_variables(
        self, node: Node, space: Space, owner: Class | None, templates: list[Node]
    ) -> None:
        if (kind := child(node, "type")) is not None:
            self._declare(kind, space, owner, templates)
        for variable in read_variables(node, space, templates[-1] if templates else None):
            variable.owner = owner
            if not variable.shape.scope:  # a static member that is defined outside has no value
                self._add(variable)
        if node.declarator.parameters:
            (owner.prototypes if owner else self.prototypes)[node.declarator.name].append(node)
            if owner is None:
                self.namespaces.add_prototype(space, node.declarator.name, node.start)
            if owner and re.search(r"\bvirtual\b", node.text):
                owner.virtual.add(node.declarator.name)

    def _declare_class(
        self, node: Node, space: Space, owner: Class | None, template: Node | None
    ) -> None:
        name = text(child(node, "name")).partition("<")[0].strip()
        new = Class(name, node, space, template, child(child(node, "name"), "arguments"), owner)
        for clause in (each for each in node.parts if each.type == "base_class_clause"):
            new.bases += [base for base in clause.parts if base.type != "access_specifier"]
        self._declare_all(child(node, "body"), space, new)
        for member in new.fields:
            member.overlaps |= node.type == "union_specifier"
        self.classes.append(new)
        if name:
            self._add(new)
        elif owner:  # the members of an unnamed union or struct are its owner's
            for member in new.fields:
                self._add(Variable(member.name, member.node, space, owner=owner, overlaps=True))

    def _declare_enum(self, node: Node, space: Space, owner: Class | None) -> None:
        name = text(child(node, "name"))
        self._add(Enum(name, node, space, owner=owner))
        if not is_scoped(node):
            for each in read_enumerators(node, space, owner):
                self._add(each)

    def _declare_function(
        self, node: Node, space: Space, owner: Class | None, templates: list[Node]
    ) -> None:
        found, outside = node.declarator, None
        if found.scope and owner is None:
            view = Viewpoint(space, node.start)
            owner = self._find_owner(found.scope, view)
            if owner and owner.template and templates:
                outside, *templates = templates
            space = owner.space if owner else self.namespaces.find_space(found.scope, view) or space
        name = re.sub(r"\s", "", found.name)
        function = Function(name, node, space, templates[-1] if templates else None)
        function.parameters, function.owner_template = parts(found.parameters), outside
        function.specialised, function.owner = found.specialised, owner
        self.functions[name].append(function)
        if owner is None:
            self.namespaces.add(function, space)
            return
        owner.methods[name].append(function)
        if re.search(r"\bvirtual\b", node.text.partition("(")[0]):
            owner.virtual.add(name)

    def _find_owner(self, scope: Sequence[str], view: Viewpoint) -> Class | None:
        """The class of a method that is defined outside it: the last of that name so far."""
        found = self.namespaces.find(scope[:-1], scope[-1], view)
        classes = [each for each in found if isinstance(each, Class)]
        aliases = (text(each.type) for each in found if isinstance(each, Alias))
        name = next(aliases, scope[-1]).partition("<")[0].rpartition(":")[2].strip()
        classes = classes or [each for each in self.classes if each.name == name]
        return classes[-1] if classes else None


def _spell(parameters: Sequence[Node]) -> list[str]:
    return [re.sub(r"\s", "", text(child(each, "type"))) for each in parameters]
