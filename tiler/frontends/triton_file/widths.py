"""Which width each block size slices, as far as a kernel's masks, loops and block pointers show."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from tiler.frontends.triton_file.records import Width
from tiler.frontends.triton_file.statements import list_names

_LOOPS = ("range", "static_range")


class _Index(NamedTuple):
    """A `tl.arange` up to a block size."""

    block: str
    is_shifted: bool


def find_widths(kernel: ast.FunctionDef) -> dict[str, Width]:
    """Only for block sizes that are held against one argument, and no other."""
    arguments = {each.arg for each in kernel.args.args}
    pairs = list(_list_pairs(kernel))
    stepped = {index.block for index, _ in pairs if index.is_shifted} | _list_steps(kernel)
    bounds: dict[str, set[str]] = {}
    for index, width in pairs:
        if width in arguments and index.block in arguments and width != index.block:
            bounds.setdefault(index.block, set()).add(width)
    return {
        block: Width(names.pop(), must_cover=block not in stepped)
        for block, names in bounds.items()
        if len(names) == 1
    }


def _list_steps(kernel: ast.FunctionDef) -> set[str]:
    """The names that positions may advance by. What is passed to a call may, for all we know."""
    steps: set[str] = set()
    for node in ast.walk(kernel):
        match node:
            case ast.BinOp(left=left, right=right):
                steps.update(each.id for each in (left, right) if isinstance(each, ast.Name))
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.keyword():
                if isinstance(node.value, ast.Name):
                    steps.add(node.value.id)
            case ast.Call() if _name_call(node) == "advance":
                steps |= list_names(node)
            case ast.Call() if _name_call(node) != "arange":
                steps.update(each.id for each in node.args if isinstance(each, ast.Name))
    return steps


def _list_pairs(kernel: ast.FunctionDef) -> Iterator[tuple[_Index, str]]:
    """Each index, with the name that bounds it."""
    indices: dict[str, _Index | None] = {}
    nodes = [node for node in ast.walk(kernel) if isinstance(node, ast.stmt | ast.expr)]
    for node in sorted(nodes, key=lambda each: (each.lineno, each.col_offset)):
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                indices[name] = _read_index(value, indices)
            case ast.AugAssign(target=ast.Name(id=name)):
                indices[name] = None
            case ast.Compare(left=left, ops=[ast.Lt()], comparators=[ast.Name(id=width)]):
                if index := _read_index(left, indices):
                    yield index, width
            case ast.Call(args=[_, ast.Name(id=width), ast.Name(id=block)]):
                if _name_call(node) in _LOOPS:
                    yield _Index(block, True), width
            case ast.Call() if _name_call(node) == "make_block_ptr":
                yield from _read_block_pointer(node)


def _read_index(node: ast.expr, indices: dict[str, _Index | None]) -> _Index | None:
    match node:
        case ast.Name(id=name):
            return indices.get(name)
        case ast.Subscript(value=inner) | ast.Call(func=ast.Attribute(value=inner, attr="to")):
            return _read_index(inner, indices)
        case ast.Call(args=[ast.Constant(value=0), ast.Name(id=block)]):
            return _Index(block, False) if _name_call(node) == "arange" else None
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            found = [index for side in (left, right) if (index := _read_index(side, indices))]
            return _Index(found[0].block, True) if len(found) == 1 else None
    return None


def _read_block_pointer(call: ast.Call) -> Iterator[tuple[_Index, str]]:
    given = dict(
        zip(("base", "shape", "strides", "offsets", "block_shape"), call.args, strict=False)
    )
    given |= {each.arg or "": each.value for each in call.keywords}
    sides = [getattr(given.get(key), "elts", ()) for key in ("block_shape", "offsets", "shape")]
    for block, offset, width in zip(*sides, strict=False):
        if isinstance(block, ast.Name) and isinstance(width, ast.Name):
            yield _Index(block.id, ast.unparse(offset) != "0"), width.id


def _name_call(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]
