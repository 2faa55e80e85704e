"""Which top-level statements of a Python file give a name its value."""

import ast
import copy
from collections.abc import Iterator, Sequence

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_INNER_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def split_imports(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    """With one name in each import, so that one can be loaded without the others."""
    statements: list[ast.stmt] = []
    for statement in body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                statements.append(single := copy.copy(statement))
                single.names = [alias]
            continue
        if isinstance(statement, ast.If):
            statement.body = split_imports(statement.body)
            statement.orelse = split_imports(statement.orelse)
        statements.append(statement)
    return statements


def list_touched(node: ast.AST) -> Iterator[str]:
    """The names that a statement binds, or changes in place. A star import gives `*`."""
    match node:
        case _ if isinstance(node, _SCOPES):
            yield node.name
            return
        case _ if isinstance(node, _INNER_SCOPES):
            return
        case ast.alias(name=name, asname=asname):
            yield asname or name.partition(".")[0]
        case ast.Name(id=name, ctx=ast.Store()):
            yield name
        case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
            yield name
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=method))):
            if method in ("append", "extend", "insert", "update", "add", "remove", "pop"):
                yield name
    for child in ast.iter_child_nodes(node):
        yield from list_touched(child)


def find_jit(function: ast.FunctionDef) -> int | None:
    """The position of `triton.jit` among its decorators."""
    names = map(name_decorator, function.decorator_list)
    return next((index for index, name in enumerate(names) if name == "jit"), None)


def name_decorator(decorator: ast.expr) -> str:
    """The last word of what is called: `autotune` for `triton.autotune(...)`."""
    called = decorator.func if isinstance(decorator, ast.Call) else decorator
    return ast.unparse(called).rpartition(".")[2]


def find_decorator_argument(function: ast.FunctionDef, word: str, key: str) -> list[ast.expr]:
    """The first argument, also called `key`, of each decorator with that word in its name."""
    return [
        argument
        for call in function.decorator_list
        if isinstance(call, ast.Call) and word in name_decorator(call)
        for argument in [*(each.value for each in call.keywords if each.arg == key), *call.args][:1]
    ]


def list_jit_functions(node: ast.AST) -> Iterator[ast.FunctionDef]:
    """Those at the top level, where an `if` or a `try` may hold them."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef) and find_jit(child) is not None:
            yield child
        elif not isinstance(child, (*_SCOPES, ast.expr)):
            yield from list_jit_functions(child)


def list_names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
