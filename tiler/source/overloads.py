"""Tells overloads apart by what is known of their arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tree_sitter import Node

from tiler.source.index import Function, child, declarator, parts, text
from tiler.source.names import Names
from tiler.source.values import Cell, Number, Object, Type, Value, builtin, builtin_type


class Argument(NamedTuple):
    cell: Cell | None
    """The variable that it names, for a reference or a pointer to bind to."""
    value: Value


def deduced_type(argument: Argument) -> Type:
    cell, value = argument
    if isinstance(value, Number):
        name = "bool" if value.bits == 1 else f"{'u' * (not value.signed)}int{value.bits}_t"
        return builtin_type(name) or Type(name)
    if cell and cell.type:
        return cell.type
    return value.type if isinstance(value, Object) else Type("auto")


def with_room_for(count: int, functions: Sequence[Function]) -> Sequence[Function]:
    """Leaves out the templates that take fewer arguments than that, unless all do."""

    def has_room(parameters: Sequence[Node]) -> bool:
        return not 0 < len(parameters) < count or any("variadic" in p.type for p in parameters)

    return [each for each in functions if has_room(parts(each.template))] or functions


def best_fits(
    code: Names, functions: Sequence[Function], arguments: Sequence[Argument]
) -> list[Function]:
    """Those that take the arguments as they are, or else those that may take them."""
    if len(functions) == 1:
        return list(functions)
    exact = [
        function
        for function in functions
        if arguments
        and (function.template is None or function.specialised)
        and all(
            _is_exact(code, *pair) for pair in zip(function.parameters, arguments, strict=False)
        )
    ]
    return exact or [f for f in functions if _may_take(code, f, arguments)] or list(functions)


def _is_exact(code: Names, parameter: Node, argument: Argument) -> bool:
    wanted, kind = code.type(child(parameter, "type")), deduced_type(argument)
    if wanted is None or kind.arguments or wanted.identity.names or kind.identity.names:
        return False
    return bool(wanted.identity.at({}) == kind.identity.at({}))


def _may_take(code: Names, function: Function, arguments: Sequence[Argument]) -> bool:
    """An object is no number, and a tensor of one dtype is none of another."""
    for node, (_, value) in zip(function.parameters, arguments, strict=False):
        if not isinstance(value, Object) or value.array:
            continue
        kind = child(node, "type")
        if builtin(text(kind)) and not declarator(child(node, "declarator")).indirect:
            return False
        if text(child(kind, "name")) == value.type.name:
            wanted = (builtin(text(each)) for each in parts(child(kind, "arguments")))
            given = (
                each.dtype if isinstance(each, Type) else None for each in value.type.arguments
            )
            if any(a and b and a != b for a, b in zip(wanted, given, strict=False)):
                return False
    return True
