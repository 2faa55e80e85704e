"""The calls on a TPipe or a TBufPool."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from tiler.model.chip import POSITIONS
from tiler.model.expr import as_expr
from tiler.source.expressions import Expressions
from tiler.source.index import text
from tiler.source.preprocess import ALLOCATION
from tiler.source.state import Allocation, Arena
from tiler.source.values import Given, Number, Object, Type, Value


def allocate(
    code: Expressions, owner: Value, method: str, nodes: Sequence[Node], call: Node
) -> bool:
    """Whether it was such a call."""
    state, arena = code.state, _arena(code, owner)
    if method in ("Reset", "Destroy") and not nodes:
        is_pipe = isinstance(owner, Object) and owner.type.name == "TPipe"
        unseen_pipe = isinstance(owner, Given) and re.search("(?i)pipe(?!l)", text(call))
        if arena is not state.pipe or is_pipe or unseen_pipe:
            state.reset(arena)
        return True
    if method not in ("InitBuffer", "InitBufPool") or len(nodes) < 2:
        return False
    place, target = code.place(call), code.evaluate(nodes[0])
    if isinstance(target, Number):  # a tensor's own InitBuffer, which takes an address
        state.by_hand = True
        return True
    name = re.sub(r"^\W*(this->|\w+::)*|\s", "", text(nodes[0]))
    name = target.name if isinstance(target, Object) and "[" in name else name
    state.visited.add(place)
    is_queue = method == "InitBuffer" and len(nodes) > 2
    length = code.number(nodes[2 if is_queue else 1]).value
    count = code.number(nodes[1]).value if is_queue else as_expr(1)
    if method == "InitBufPool" and isinstance(target, Object):
        state.retired += filter(None, [state.pools.get(target)])
        state.pools[target] = Arena(name, length, place)
        state.reset(state.pools[target])
    if method == "InitBufPool" and len(nodes) > 2:  # it takes the space of another pool
        shared = _arena(code, code.evaluate(nodes[2]))
        arena = Arena(shared.name, shared.length, place)
        state.retired.append(arena)
        state.reset(arena)
    positions = _positions(target)
    position = positions[0] if positions else None
    bound = (positions[0], positions[1]) if len(positions) > 1 else None
    made = Allocation(
        name, position, count, length, state.reached, place, is_queue, bound, state.steps
    )
    arena.phases[-1].append(made)
    return True


def is_allocator(value: Value) -> bool:
    """A pipe, a pool, or an object with a method that allocates."""
    if not isinstance(value, Object):
        return False
    methods = (f for cls in value.scopes for each in cls.methods.values() for f in each)
    return value.type.name in ("TPipe", "TBufPool") or any(
        ALLOCATION.search(f.source) for f in methods
    )


def _arena(code: Expressions, owner: Value) -> Arena:
    if not isinstance(owner, Object) or owner.type.name != "TBufPool":
        return code.state.pipe
    if owner not in code.state.pools:  # its length is set elsewhere, so count it with the pipe
        return code.state.pipe
    return code.state.pools[owner]


def _positions(target: Value) -> list[str]:
    if not isinstance(target, Object):
        return []
    kind = target.type
    named = [each.name if isinstance(each, Type) else "" for each in kind.arguments]
    if kind.name == "TSCM":
        return ["TSCM"]
    if kind.name == "TBuf" and not named:
        return ["VECCALC"]
    wanted = named[: 2 if kind.name == "TQueBind" else 1]
    return wanted if all(name in POSITIONS or name == "GM" for name in wanted) else []
