"""Takes the larger side of each branch that the given values do not decide.

The choice is itself an expression, so it stays the larger side at every point that is checked.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import prod

from tiler.frontends.ascendc.arithmetic import TRUE
from tiler.frontends.ascendc.events import UNKNOWN_MARK
from tiler.frontends.ascendc.values import encode_dtype
from tiler.ir.dtypes import DTYPES
from tiler.ir.expr import (
    COMPARISONS,
    Expr,
    apply,
    as_expr,
    let,
    signature,
    total,
    var,
    walk,
    where,
)

MOST_CHOICES = 512
_ATOM = "undecided "


def rewritten(
    expr: Expr,
    names: Mapping[str, Expr],
    nodes: Mapping[Expr, Expr] | None = None,
    memo: dict[Expr, Expr] | None = None,
) -> Expr:
    """With variables and whole nodes replaced, and all that becomes constant folded.

    Calls with the same replacements may share a `memo`.
    """
    new = dict(nodes or {}) if memo is None else memo
    waiting = [expr]
    while waiting:
        node = waiting[-1]
        if node not in new and (unseen := [arg for arg in node.args if arg not in new]):
            waiting += unseen
        elif waiting.pop() not in new:
            new[node] = _rebuild(node, [new[arg] for arg in node.args], names)
    return new[expr]


def _rebuild(node: Expr, args: list[Expr], names: Mapping[str, Expr]) -> Expr:
    if node.op == "var":
        return names.get(node.value, node)
    if all(a is b for a, b in zip(args, node.args, strict=True)):
        return node
    if node.op == "let":
        return let(node.value, args[0]) if args[0].names else args[0]
    return apply(node.op, *args)


def find_size_names(sizes: Iterable[Expr]) -> set[str]:
    """The variables that sizes are computed from, other than by choosing between formulas."""
    waiting = list(sizes)
    seen: set[Expr] = set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += node.args[1:] if node.op == "where" else node.args
    return {node.value for node in seen if node.op == "var"}


def list_conditions(when: Expr) -> list[Expr]:
    """The tests that must all hold for it to."""
    found, waiting = [], [when]
    while waiting:
        node = waiting.pop()
        if node.op == "and":
            waiting += node.args[::-1]
        else:
            found.append(node)
    return found


def keep_decided(when: Expr, known: Set[str]) -> Expr:
    """A condition that holds wherever `when` may: without the tests that `known` leaves open."""
    if when.names <= known:
        return when
    return reduce(Expr.__and__, (c for c in list_conditions(when) if c.names <= known), TRUE)


@dataclass(frozen=True)
class Sides:
    """A side for each open branch."""

    values: dict[str, Expr]
    tests: dict[Expr, Expr]

    def apply(self, expr: Expr) -> Expr:
        return rewritten(rewritten(expr, {}, self.tests), self.values) if self.values else expr


def choose_larger_sides(
    amounts: Sequence[Expr], known: Set[str], types: Collection[str]
) -> Sides | None:
    """The sides on which the amounts add up to most. None if there are too many to try."""
    if all(each.names <= known for each in amounts):
        return Sides({}, {})
    options, tests = _options(amounts, known, types)
    amounts = [rewritten(each, {}, tests) for each in amounts]
    groups: list[set[str]] = []
    for amount in amounts:
        if mine := set(amount.names & options.keys()):
            joined = mine.union(*(group for group in groups if group & mine))
            groups = [*(group for group in groups if group.isdisjoint(mine)), joined]
    chosen: dict[str, Expr] = {name: as_expr(values[0]) for name, values in options.items()}
    for names in map(sorted, groups):
        if prod(len(options[name]) for name in names) > MOST_CHOICES:
            return None
        size = total(each for each in amounts if not each.names.isdisjoint(names))
        chosen |= _choose_largest(size, {name: options[name] for name in names})
    return Sides(chosen, tests)


def _choose_largest(size: Expr, options: Mapping[str, list[int]]) -> dict[str, Expr]:
    distinct: dict[int, tuple[Expr, dict[str, Expr]]] = {}
    for values in product(*options.values()):
        side = dict(zip(options, map(as_expr, values), strict=True))
        taken = rewritten(size, side)
        distinct.setdefault(signature(taken), (taken, side))
    (most, best), *others = distinct.values()
    for taken, side in others:
        larger = taken > most
        best = {name: where(larger, side[name], best[name]) for name in options}
        most = where(larger, taken, most)
    return best


def _bare(node: Expr) -> Expr:
    """Without its names, and without a conversion to `uint64_t`, which tells no values apart."""
    while node.op == "let" or (node.op == "shown" and node.args[1].args[-1].value == 1 << 64):
        node = node.args[0]
    return node


def _options(
    roots: Sequence[Expr], known: Collection[str], types: Collection[str]
) -> tuple[dict[str, list[int]], dict[Expr, Expr]]:
    """The values to try for each open variable, and the tests that become variables of their own.

    A variable that is only compared with constants keeps its name, so that `mode == 1` and
    `mode == 2` never hold together.
    """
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
        if test.op not in ("==", "!=") and any(UNKNOWN_MARK in name for name in test.names):
            plain = False  # it may be a fraction, which lies between any two constants
        if len(test.names) > 1 or not (plain or test.names <= set(types)):
            name = atoms.setdefault(signature(test), f"{_ATOM}{len(atoms) + 1}")
            nodes[test], options[name] = var(name).eq(1), [1, 0]
    for name in sorted(open_names):
        own = [test for test in tests if test.names == {name} and test not in nodes]
        numbers = {n.value for test in own for n in map(_bare, test.args) if n.op == "const"}
        values = (
            [encode_dtype(d) for d in DTYPES]
            if name in types
            else [1, 0, *sorted(n + d for n in numbers for d in (0, 1, -1))]
        )
        distinct = {
            tuple(test.at({name: value}) for test in own): value for value in reversed(values)
        }
        options[name] = sorted(distinct.values(), key=values.index)
    return options, nodes
