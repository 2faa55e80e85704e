"""Words for a line that Triton refuses: what it said, and which of the file's values to look at."""

import ast
import re
from collections.abc import Mapping

from tiler.frontends.triton_file.statements import list_names
from tiler.frontends.triton_file.values import find_type

_MOST_SAID = 300
_MOST_NAMED = 6


def tidy_error(said: str) -> str:
    """Triton passes some errors on as their repr."""
    if said == "CompileTimeAssertionFailure":
        return "its static_assert fails"
    if found := re.fullmatch(r"(\w+)\((['\"])(.*)\2\)", said, re.DOTALL):
        said = f"{found[1]}: {found[3]}"
    return " ".join(said.split())[:_MOST_SAID]


def suggest_fix(said: str, kernel: ast.AST, line: int, given: Mapping[str, object]) -> str:
    """`line` is where the kernel stopped. `given` has each argument's type, or its constant."""
    if re.search(r"module 'triton[\w.]*' has no attribute|only a stub", said):
        return "use what the installed Triton-Ascend has, or run tiler beside the one that you use"
    if (unset := re.search(r"(\w+) is not defined", said)) and (
        names := _trace_arguments(kernel, _list_deciding(kernel, unset[1]), given)
    ):
        return f"no branch that sets {unset[1]} is taken: check {_show(names, given)}"
    names = _trace_arguments(kernel, _list_used(kernel, line), given)
    if "str" in re.findall(r"\w+", said):
        for name in names:
            if isinstance(given[name], Text) and (dtype := find_type(given[name])):
                return f"{name}={given[name]} is passed as text. For the dtype, write tl.{dtype}"
    if not names:
        return "check the types and the constexprs that this line uses"
    return f"check what this line follows from: {_show(names, given)}"


class Text(str):
    """A constexpr that is a string, as opposed to the name of an argument's type."""


def _show(names: list[str], given: Mapping[str, object]) -> str:
    shown = " ".join(f"{name}={given[name]}" for name in names[:_MOST_NAMED])
    return f"{shown} ..." if len(names) > _MOST_NAMED else shown


def _list_used(kernel: ast.AST, line: int) -> set[str]:
    """The names in the expressions that start on a line."""
    nodes = (node for node in ast.walk(kernel) if isinstance(node, ast.expr))
    return {name for node in nodes if node.lineno == line for name in list_names(node)}


def _list_deciding(kernel: ast.AST, name: str) -> set[str]:
    """The names in the conditions under which a name is assigned."""
    return {
        deciding
        for node in ast.walk(kernel)
        if isinstance(node, ast.If)
        and any(isinstance(each, ast.Assign) and name in _list_set(each) for each in ast.walk(node))
        for deciding in list_names(node.test)
    }


def _list_set(assignment: ast.Assign) -> set[str]:
    return {name for target in assignment.targets for name in list_names(target)}


def _trace_arguments(kernel: ast.AST, names: set[str], given: Mapping[str, object]) -> list[str]:
    """The arguments that some names are computed from, nearest first."""
    assignments = [node for node in ast.walk(kernel) if isinstance(node, ast.Assign)]
    found: list[str] = []
    seen: set[str] = set()
    while names:
        found += [name for name in given if name in names]
        seen |= names
        sources = (list_names(each.value) for each in assignments if names & _list_set(each))
        names = {name for each in sources for name in each} - seen
    return found
