"""What a kernel's source shows of its arguments: which are pointers, and which size its blocks."""

import ast
from collections.abc import Callable, Iterator, Mapping

from tiler.frontends.triton_file.statements import list_names

Functions = Mapping[str, ast.FunctionDef]
_SHAPE_ARGUMENTS = {"arange": 1, "zeros": 0, "full": 0, "make_block_ptr": 4}


def list_sides(kernel: ast.FunctionDef, helpers: Functions) -> set[str]:
    """The names that the shape of some block is computed from."""

    def find_shapes(name: str, call: ast.Call) -> Iterator[ast.expr]:
        if name in _SHAPE_ARGUMENTS:
            yield from call.args[_SHAPE_ARGUMENTS[name] :][:1]
            own = "block_shape" if name == "make_block_ptr" else "shape"
            yield from (each.value for each in call.keywords if each.arg in (own, "end"))

    return _trace(kernel, helpers, find_shapes, list_names)


def list_pointers(kernel: ast.FunctionDef, helpers: Functions) -> set[str]:
    """The names that the address of some load or store starts from."""

    def find_addresses(name: str, call: ast.Call) -> Iterator[ast.expr]:
        if name in ("load", "store", "make_block_ptr") or name.startswith("atomic_"):
            yield from call.args[:1]
            yield from (each.value for each in call.keywords if each.arg in ("pointer", "base"))

    return _trace(kernel, helpers, find_addresses, _find_base)


def _find_base(address: ast.AST) -> set[str]:
    """Its first term. An address that starts with a product or a call shows no pointer."""
    while isinstance(address, ast.BinOp) and isinstance(address.op, ast.Add | ast.Sub):
        address = address.left
    return {address.id} if isinstance(address, ast.Name) else set()


def _trace(
    function: ast.FunctionDef,
    helpers: Functions,
    find_uses: Callable[[str, ast.Call], Iterator[ast.expr]],
    find_sources: Callable[[ast.AST], set[str]],
) -> set[str]:
    """Follows some uses back through assignments and calls of helpers."""
    others = {name: each for name, each in helpers.items() if each is not function}
    found: set[str] = set()
    assigned: dict[str, set[str]] = {}
    traced: dict[str, set[str]] = {}
    for node in ast.walk(function):
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func).rpartition(".")[2]
            uses = list(find_uses(name, node))
            if name in others:
                if name not in traced:
                    traced[name] = _trace(others[name], others, find_uses, find_sources)
                parameters = [each.arg for each in others[name].args.args]
                passed = [*zip(parameters, node.args, strict=False)]
                passed += [(each.arg or "", each.value) for each in node.keywords]
                uses += [value for parameter, value in passed if parameter in traced[name]]
            found.update(*map(find_sources, uses))
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    assigned.setdefault(target.id, set()).update(find_sources(node.value))
    while more := {source for name in found for source in assigned.get(name, ())} - found:
        found |= more
    return found
