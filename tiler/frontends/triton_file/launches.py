"""What the launches of a kernel pass it, as far as the source says. Nothing is run."""

import ast
from collections.abc import Iterator, Sequence

from tiler.frontends.triton_file.statements import list_touched

UNKNOWN = ast.Name("", ast.Load())
"""An argument that a launch may pass through `*` or `**`."""
Arguments = dict[str, ast.expr]


def list_launches(tree: ast.Module, kernel: str, names: Sequence[str]) -> Iterator[Arguments]:
    """`names` are the kernel's arguments. A variable that is set once stands for its value."""
    for top in tree.body:
        for node in ast.walk(top):
            if isinstance(node, ast.Call) and _name_launched(node) == kernel:
                yield _read_launch(node, names, _Variables(tree, top))


def _name_launched(call: ast.Call) -> str | None:
    match call.func:
        case ast.Subscript(value=ast.Name(id=name)):
            return name
        case ast.Attribute(value=ast.Name(id=name), attr="warmup" | "run"):
            return name
    return None


class _Variables:
    """Those of the function that holds a launch, and then those of its file."""

    def __init__(self, tree: ast.Module, function: ast.stmt) -> None:
        self._tree, self._function = tree, function

    def resolve(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Name):
            return node
        own = list(ast.walk(self._function))
        if any(isinstance(each, ast.arg) and each.arg == node.id for each in own):
            return node
        is_local = any(node.id in list_touched(e) for e in own if isinstance(e, ast.Name))
        scope = own if is_local else list(ast.walk(self._tree))
        if sum(_changes(each, node.id) for each in scope) != 1:
            return node
        for each in own if is_local else self._tree.body:
            match each:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if name == node.id:
                    return value
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                    if name == node.id:
                        return value
        return node

    def read_keywords(self, node: ast.expr) -> Arguments | None:
        """What `**node` passes, or None if that is not all known."""
        pairs: list[tuple[object, ast.expr]]
        match self.resolve(node):
            case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
                pairs = [(each.arg, each.value) for each in keywords]
            case ast.Dict(keys=keys, values=values):
                texts = [key.value if isinstance(key, ast.Constant) else None for key in keys]
                pairs = list(zip(texts, values, strict=True))
            case _:
                return None
        if not all(isinstance(key, str) for key, _ in pairs):
            return None
        found = {str(key): value for key, value in pairs}
        for each in ast.walk(self._tree):
            match each:
                case ast.Subscript(value=held, slice=key, ctx=ast.Store() | ast.Del()):
                    if ast.unparse(held) == ast.unparse(node):
                        if not isinstance(key, ast.Constant):
                            return None
                        found[str(key.value)] = UNKNOWN
        return found


def _changes(node: ast.AST, name: str) -> bool:
    """Whether it binds the name, or calls a method that may change a dict of that name."""
    match node:
        case ast.Name(id=bound, ctx=ast.Store()):
            return bound == name
        case ast.Attribute(value=ast.Name(id=held), attr="update" | "pop" | "setdefault" | "clear"):
            return held == name
    return False


def _read_launch(call: ast.Call, names: Sequence[str], variables: _Variables) -> Arguments:
    given: Arguments = {}
    is_complete = True
    for name, value in zip(names, call.args, strict=False):
        if isinstance(value, ast.Starred):
            is_complete = False
            break
        given[name] = value
    for keyword in call.keywords:
        more = (
            {keyword.arg: keyword.value} if keyword.arg else variables.read_keywords(keyword.value)
        )
        is_complete = is_complete and more is not None
        given |= more or {}
    rest = {} if is_complete else dict.fromkeys(names, UNKNOWN)
    return rest | {name: variables.resolve(value) for name, value in given.items()}
