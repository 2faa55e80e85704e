"""Tells overloads apart, and deduces template arguments, by what is known of a call's arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import Number
from tiler.frontends.ascendc.conversions import Conversions
from tiler.frontends.ascendc.declarations import Function
from tiler.frontends.ascendc.frames import Frame
from tiler.frontends.ascendc.syntax import Node, child, parts, text
from tiler.frontends.ascendc.values import Cell, Object, Pointer, Type, Value, find_builtin


def select_roomy(count: int, functions: Sequence[Function]) -> Sequence[Function]:
    """Leaves out those that take fewer template arguments than that, unless all do."""

    def has_room(function: Function) -> bool:
        parameters = parts(function.template)
        if function.specialised or any("variadic" in each.type for each in parameters):
            return True
        return len(parameters) >= count

    return [each for each in functions if has_room(each)] or functions


def select_best(
    code: Conversions, functions: Sequence[Function], arguments: Sequence[Cell]
) -> list[Function]:
    """Those that take the arguments as they are, or else those that may take them."""
    kinds = [code.deduce_type(cell, cell.value) for cell in arguments]
    possible = [
        function
        for function in functions
        if all(map(_may_take, function.parameters, arguments, kinds))
    ]
    if len(possible) < 2 or not arguments:
        return possible
    has_template = any(each.template for each in possible)
    exact = (each for each in possible if _takes_exactly(code, each, kinds))
    return [each for each in exact if _binds_surely(each, arguments, has_template)] or possible


def _binds_surely(function: Function, arguments: Sequence[Cell], has_template: bool) -> bool:
    """`const` is not tracked, and it decides whether a reference or a pointer to a number binds,
    and whether a template binds better."""
    for node, cell in zip(function.parameters, arguments, strict=False):
        if node.declarator.indirect and find_builtin(text(child(node, "type"))):
            is_variable = cell.type is not None and not cell.constant and not cell.is_result
            needs_variable = node.declarator.reference and "const" not in node.qualifiers
            if has_template or (needs_variable and not is_variable):
                return False
    return True


def _takes_exactly(code: Conversions, function: Function, kinds: Sequence[Type]) -> bool:
    """Such a function beats every template, and every function that needs a conversion."""
    if function.template is not None or (function.owner and function.owner.template):
        return False
    with code.inside(Frame(function.space)):
        for node, kind in zip(function.parameters, kinds, strict=False):
            wanted = code.find_declared_type(child(node, "type"), node.declarator)
            while wanted.target and kind.target:
                wanted, kind = wanted.target, kind.target
            same_dtype = wanted.dtype is not None and wanted.dtype is kind.dtype
            same_class = wanted.cls is not None and wanted.cls is kind.cls
            same_vendor = wanted.name == kind.name and kind.name in toolkit.ALLOCATORS
            if not same_dtype and not ((same_class or same_vendor) and not kind.arguments):
                return False
    return True


def _may_take(parameter: Node, argument: Cell, kind: Type) -> bool:
    """A tensor or a pointer is no number, and a tensor of one dtype is none of another."""
    named, shape = child(parameter, "type"), parameter.declarator
    while named is not None and named.type == "qualified_identifier":
        named = child(named, "name")
    wanted = text(child(named, "name") or named)
    is_array = isinstance(argument.value, Object) and bool(argument.value.sizes)
    if shape.pointers or shape.sizes:
        is_number = isinstance(argument.value, Number) and kind.dtype is not None
        return not (is_number and argument.type) and (is_array or kind.name not in toolkit.TENSORS)
    if kind.name in toolkit.TENSORS and not is_array:
        if wanted in toolkit.TENSORS and wanted == kind.name:
            theirs = [find_builtin(each.text) for each in parts(child(named, "arguments"))]
            ours = [each.dtype if isinstance(each, Type) else None for each in kind.arguments]
            return not any(a and b and a is not b for a, b in zip(theirs, ours, strict=False))
        return wanted not in toolkit.TENSORS and find_builtin(wanted) is None
    if wanted in toolkit.TENSORS:
        return not isinstance(argument.value, Number | Pointer)
    return not (isinstance(argument.value, Pointer) and find_builtin(wanted) and wanted != "bool")


def deduce_arguments(
    code: Conversions, function: Function, arguments: Sequence[Cell], stated: Sequence[Value]
) -> list[Value | None]:
    """A value for each of a function's template parameters, or None if the call gives none."""
    found: dict[str, Value] = dict(zip(function.template_names, stated, strict=False))
    if len(found) < len(function.template_names):
        for node, cell in zip(function.parameters, arguments, strict=False):
            kind: Type | None = code.deduce_type(cell, cell.value)
            is_array = isinstance(cell.value, Object) and bool(cell.value.sizes)
            levels = node.declarator.pointers + len(node.declarator.sizes)
            for _ in range(levels - 1 if is_array else levels):
                kind = kind.target if kind else None
            if kind and kind.name != "auto" and not (is_array and not levels):
                keeps_const = node.declarator.reference and "const" not in node.qualifiers
                if keeps_const and (cell.constant or "&&" in node.text):
                    kind = replace(kind, const=True)  # so it is not taken for the plain type
                _match(child(node, "type"), kind, found)
    return [found.get(name) for name in function.template_names]


def _match(pattern: Node | None, value: Value, found: dict[str, Value]) -> None:
    """Binds the names in `T` or `LocalTensor<T>`. The first argument to give a name wins."""
    while pattern is not None and pattern.type in ("qualified_identifier", "type_descriptor"):
        if child(pattern, "declarator"):
            return
        is_member = child(pattern, "scope") and "template" not in pattern.parts[-1].type
        pattern = None if is_member else child(pattern, "name") or child(pattern, "type")
    if pattern is None:
        return
    if pattern.type != "template_type":
        found.setdefault(pattern.text, value)
    elif isinstance(value, Type) and text(child(pattern, "name")) == value.name:
        for inner, given in zip(parts(child(pattern, "arguments")), value.arguments, strict=False):
            _match(inner, given, found)
