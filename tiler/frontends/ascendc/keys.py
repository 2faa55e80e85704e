"""Finds the side of a chain of `if (TILING_KEY_IS(n))` that a key takes, without testing each.

A file is run once for each key, so to test them all each time would take quadratic time.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from tiler.frontends.ascendc.arithmetic import read_literal
from tiler.frontends.ascendc.syntax import Node, child, first_part, text

_KEY_TEST = re.compile(r"[(\s]*tiling_key_is__[(\s]+(\w+)[)\s]*")


@dataclass(frozen=True)
class Chain:
    sides: dict[int | None, Node | None]
    """By key. It is empty for a statement that is no such chain."""
    rest: Node | None
    """What any other key runs."""

    @cached_property
    def keys(self) -> set[int]:
        return {key for key in self.sides if key is not None}


def read_chain(node: Node | None) -> Chain:
    sides: dict[int | None, Node | None] = {}
    while node is not None and node.type == "if_statement" and not node.broken:
        found = _KEY_TEST.fullmatch(text(child(node, "condition")))
        key = read_literal(found[1]) if found else None
        if key is None:
            break
        sides.setdefault(key.expr.value % (1 << 64), child(node, "consequence"))
        node = first_part(child(node, "alternative"))
    return Chain(sides, node)
