"""C++ syntax trees, and what a declaration in one declares."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, cached_property

import tree_sitter
import tree_sitter_cpp

Position = tuple[int, int]
"""A row and a column of the preprocessed text."""

ON_CHIP = "_Atomic"
"""Stands for `__ubuf__` and its kin. The parser knows it as a qualifier, and no kernel uses it."""


class Node:
    """A node of the parser's tree. It keeps its children, since code is run many times over."""

    def __init__(self, raw: tree_sitter.Node, position: Position | None = None) -> None:
        """`position` replaces that of the node and its children, for text parsed a second time."""
        self._raw = raw
        self._position = position
        self.type = raw.type

    @cached_property
    def text(self) -> str:
        return (self._raw.text or b"").decode(errors="replace")

    @cached_property
    def start(self) -> Position:
        row, column = self._raw.start_point
        return self._position or (row, column)

    @property
    def last_row(self) -> int:
        return self._raw.end_point[0]

    @property
    def broken(self) -> bool:
        """Whether any of it could not be parsed."""
        return self._raw.has_error

    @cached_property
    def children(self) -> list[tuple[str | None, Node]]:
        """Each with its role, such as `body`. Punctuation is included."""
        return [
            (self._raw.field_name_for_child(index), Node(raw, self._position))
            for index, raw in enumerate(self._raw.children)
        ]

    @cached_property
    def parts(self) -> list[Node]:
        """Its children, without punctuation."""
        return [node for _, node in self.children if node._raw.is_named]

    @cached_property
    def roles(self) -> dict[str | None, Node]:
        """The first child in each role."""
        return dict(reversed(self.children))

    @cached_property
    def qualifiers(self) -> set[str]:
        """Such as `const` and `static`."""
        kinds = ("type_qualifier", "storage_class_specifier")
        return {part.text for part in self.parts if part.type in kinds}

    @cached_property
    def declarator(self) -> Declarator:
        """What its first declarator says."""
        return read_declarator(child(self, "declarator"))

    @cached_property
    def as_arguments(self) -> list[Node] | None:
        """In `T x(a * b);` the parser sees a function's parameters. These are x's arguments."""
        root = Node(_parse_raw(f"int x = 1 + f{self.text};"), self.start)
        if root.broken:
            return None
        call = child(root.parts[0].declarator.value, "right")
        return parts(child(call, "arguments"))


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language()))


def _parse_raw(source: str) -> tree_sitter.Node:
    return _parser().parse(source.encode(errors="replace")).root_node


def parse(source: str) -> Node:
    return Node(_parse_raw(source))


def text(node: Node | None) -> str:
    return "" if node is None else node.text


def child(node: Node | None, role: str) -> Node | None:
    return None if node is None else node.roles.get(role)


def parts(node: Node | None) -> list[Node]:
    return [] if node is None else node.parts


def first_part(node: Node | None) -> Node | None:
    return next(iter(parts(node)), None)


@dataclass
class Declarator:
    """What follows the type in a declaration: the name, and the `*`, `&`, `[]` or `()` round it."""

    name: str = ""
    scope: tuple[str, ...] = ()
    """What qualifies the name, without template arguments."""
    value: Node | None = None
    parameters: Node | None = None
    pointers: int = 0
    reference: bool = False
    sizes: tuple[Node | None, ...] = ()
    """For an array, each of its sizes."""
    specialised: Node | None = None
    unusual: bool = False
    """A structured binding, a pack, or a pointer or reference to a function or an array."""

    @property
    def indirect(self) -> bool:
        return self.reference or self.pointers > 0


_UNUSUAL = ("structured_binding_declarator", "parenthesized_declarator", "variadic_declarator")


def read_declarator(node: Node | None) -> Declarator:
    found = Declarator()
    while node is not None:
        kind = node.type.removeprefix("abstract_")
        is_name = "identifier" in kind and kind != "qualified_identifier"
        if is_name or kind in ("operator_name", "operator_cast", "destructor_name"):
            found.name = node.text
            break
        if kind == "qualified_identifier":
            found.scope += (text(child(node, "scope")).partition("<")[0].strip(),)
        elif kind == "init_declarator":
            found.value = child(node, "value")
        elif kind == "pointer_declarator":
            found.pointers += 1
        elif kind == "reference_declarator":
            found.reference = True
        elif kind == "array_declarator":
            found.sizes = (child(node, "size"), *found.sizes)
        elif kind in _UNUSUAL:
            found.unusual = True
        found.parameters = child(node, "parameters") or found.parameters
        found.specialised = child(node, "arguments") or found.specialised
        inner = child(node, "declarator") or child(node, "name")
        if inner is None and node.parts and kind in ("reference_declarator", *_UNUSUAL):
            inner = node.parts[-1]
        node = inner
    return found


def name_after(node: Node) -> str:
    """A name for its value: its last word."""
    return str(["value", *re.findall(r"[A-Za-z_]\w*", node.text)][-1])
