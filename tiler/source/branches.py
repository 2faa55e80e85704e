"""Takes the larger side of each branch that the given values do not decide.

The choice is itself an expression, so it stays the larger side at every point that is checked.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod

from tiler.model.dtypes import DTYPES
from tiler.model.expr import (
    COMPARISONS,
    Expr,
    align_up,
    apply,
    as_expr,
    let,
    signature,
    total,
    var,
    walk,
    where,
)
from tiler.source.state import Allocation
from tiler.source.values import dtype_code

MOST_CHOICES = 512
_ATOM = "undecided "


def rewritten(
    expr: Expr, names: Mapping[str, Expr], nodes: Mapping[Expr, Expr] | None = None
) -> Expr:
    """With variables and whole nodes replaced, and all that becomes constant folded."""
    new = dict(nodes or {})
    for node in walk([expr]):
        args = [new[arg] for arg in node.args]
        if node in new:
            continue
        if node.op == "var":
            new[node] = names.get(node.value, node)
        elif all(a is b for a, b in zip(args, node.args, strict=True)):
            new[node] = node
        elif node.op == "let":
            new[node] = let(node.value, args[0]) if args[0].names else args[0]
        else:
            new[node] = apply(node.op, *args)
    return new[expr]


def given(
    each: Allocation, names: Mapping[str, Expr], nodes: Mapping[Expr, Expr] | None = None
) -> Allocation:
    count, length, when = (rewritten(e, names, nodes) for e in (each.count, each.length, each.when))
    return replace(each, count=count, length=length, when=when)


def size_names(allocations: Iterable[Allocation]) -> set[str]:
    """The variables that sizes are computed from, other than by choosing between formulas."""
    waiting = [part for each in allocations for part in (each.count, each.length)]
    seen: set[Expr] = set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += node.args[1:] if node.op == "where" else node.args
    return {node.value for node in seen if node.op == "var"}


def names_of(each: Allocation) -> frozenset[str]:
    return each.count.names | each.length.names | each.when.names


def bytes_of(each: Allocation) -> Expr:
    return where(each.when, each.count * align_up(each.length, 32), 0)


def larger_sides(
    allocations: Sequence[Allocation], known: Collection[str], types: Collection[str]
) -> list[Allocation] | None:
    """In terms of `known` alone. None if there are too many sides to try."""
    options, nodes = _options(allocations, known, types)
    allocations = [given(each, {}, nodes) for each in allocations]
    groups: list[set[str]] = []
    for each in allocations:
        if mine := set(names_of(each) & options.keys()):
            groups = [g for g in groups if g.isdisjoint(mine)] + [
                mine.union(*(g for g in groups if g & mine))
            ]
    chosen: dict[str, Expr] = {}
    for names in map(sorted, groups):
        if prod(len(options[name]) for name in names) > MOST_CHOICES:
            return None
        size = total(bytes_of(each) for each in allocations if not names_of(each).isdisjoint(names))
        sides: dict[int, tuple[Expr, dict[str, Expr]]] = {}
        for values in product(*(options[name] for name in names)):
            side = dict(zip(names, map(as_expr, values), strict=True))
            taken = rewritten(size, side)
            sides.setdefault(signature(taken), (taken, side))
        (most, best), *others = sides.values()
        for taken, side in others:
            larger = taken > most
            best = {name: where(larger, side[name], best[name]) for name in names}
            most = where(larger, taken, most)
        chosen |= {name: let(name, value) if value.names else value for name, value in best.items()}
    return [given(each, chosen) for each in allocations]


def _bare(node: Expr) -> Expr:
    """Without its names and conversions."""
    while node.op in ("let", "shown"):
        node = node.args[0]
    return node


def _options(
    allocations: Sequence[Allocation], known: Collection[str], types: Collection[str]
) -> tuple[dict[str, list[int]], dict[Expr, Expr]]:
    """The values to try for each open variable, and the tests that become variables of their own.

    A variable that is only compared with constants keeps its name, so that `mode == 1` and
    `mode == 2` never hold together.
    """
    roots = [part for each in allocations for part in (each.count, each.length, each.when)]
    untested: dict[Expr, bool] = {}  # whether it has an open variable outside any test
    tests = []
    for node in walk(roots):
        is_open = node.op == "var" and node.value not in known
        untested[node] = is_open or any(untested[arg] for arg in node.args)
        if node.op in COMPARISONS and untested[node]:
            untested[node] = False
            tests.append(node)
    options: dict[str, list[int]] = {}
    nodes: dict[Expr, Expr] = {}
    atoms: dict[int, str] = {}
    open_names = {name for root in roots for name in root.names if name not in known}
    for test in tests:
        plain = sorted(_bare(side).op for side in test.args) == ["const", "var"]
        if len(test.names) > 1 or not (plain or test.names <= set(types)):
            name = atoms.setdefault(signature(test), f"{_ATOM}{len(atoms) + 1}")
            nodes[test], options[name] = var(name).eq(1), [1, 0]
    for name in sorted(open_names):
        own = [test for test in tests if test.names == {name} and test not in nodes]
        numbers = {n.value for test in own for n in map(_bare, test.args) if n.op == "const"}
        values = (
            [dtype_code(d) for d in DTYPES]
            if name in types
            else [1, 0, *sorted(n + d for n in numbers for d in (0, 1, -1))]
        )
        distinct = {
            tuple(test.at({name: value}) for test in own): value for value in reversed(values)
        }
        options[name] = sorted(distinct.values(), key=values.index)
    return options, nodes
