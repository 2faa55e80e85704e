"""Finds what a name means outside functions and classes, by C++'s rules for namespaces."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tiler.frontends.ascendc.declarations import Class, Function, Named, Space
from tiler.frontends.ascendc.syntax import Position

_MOST_HOPS = 8


@dataclass(frozen=True)
class Viewpoint:
    """Where a name is used."""

    space: Space
    position: Position
    directives: tuple[Space, ...] = ()
    """The namespaces that the blocks around it bring in with `using namespace`."""


class Namespaces:
    def __init__(self) -> None:
        self._declared: dict[tuple[Space, str], list[Named]] = defaultdict(list)
        self._names: set[str] = set()
        self._prototypes: dict[tuple[Space, str], Position] = {}
        self._spaces: dict[Space, Space] = {(): ()}
        """Each namespace, and each alias of one, with the namespace that it means."""
        self._directives: dict[Space, list[tuple[Position, Space]]] = defaultdict(list)
        self._borrowed: dict[tuple[Space, str], list[tuple[Space, Viewpoint]]] = defaultdict(list)

    def add(self, named: Named, space: Space) -> None:
        self._declared[space, named.name].append(named)
        self._names.add(named.name)

    def add_prototype(self, space: Space, name: str, position: Position) -> None:
        self._prototypes.setdefault((space, name), position)

    def add_space(self, space: Space, meant: Space | None = None) -> None:
        self._spaces[space] = space if meant is None else meant

    def add_directive(self, scope: Sequence[str], view: Viewpoint) -> None:
        """For `using namespace`. One that was not found may yet be declared by a stand-in."""
        meant = self.find_space(scope, view)
        self._directives[view.space].append((view.position, meant or tuple(scope)))

    def add_borrowed(self, scope: Space, name: str, view: Viewpoint) -> None:
        """For `using scope::name`."""
        self._borrowed[view.space, name].append((scope, view))

    def find_space(self, scope: Sequence[str], view: Viewpoint) -> Space | None:
        """The namespace that `A::B` names. A leading empty name is the global one."""
        first, *rest = scope
        found: Space | None = ()
        if first:
            nearby = ((*space, first) for level in self._list_levels(view) for space in level)
            found = next((self._spaces[each] for each in nearby if each in self._spaces), None)
        for name in rest:
            if found is not None:
                inner = ((*space, name) for space in (found, *self._list_used(found, view)))
                found = next((self._spaces[each] for each in inner if each in self._spaces), None)
        return found

    def find(self, scope: Sequence[str], name: str, view: Viewpoint, hops: int = 0) -> list[Named]:
        """The declarations in the nearest namespace that has any."""
        if name not in self._names:
            return []
        if not scope:
            levels = self._list_levels(view)
        elif (space := self.find_space(scope, view)) is not None:
            levels = [[space], self._list_used(space, view)]
        else:
            return []
        later: list[Named] = []  # a template may find these when it is used
        for level in levels:
            found = [each for space in level for each in self._find_in(space, name, view, hops)]
            if earlier := [each for each in found if self._is_declared(each, view.position)]:
                return list(dict.fromkeys(earlier))
            later = later or found
        return list(dict.fromkeys(later))

    def _is_declared(self, named: Named, position: Position) -> bool:
        if not isinstance(named, Function) or named.specialised or named.node.start < position:
            return True
        return self._prototypes.get((named.space, named.name), position) < position

    def _find_in(self, space: Space, name: str, view: Viewpoint, hops: int) -> list[Named]:
        """Functions and classes may have been declared earlier than they are defined."""
        found = [
            each
            for each in self._declared.get((space, name), ())
            if isinstance(each, Function | Class) or each.node.start < view.position
        ]
        for scope, there in self._borrowed.get((space, name), ()):
            if there.position < view.position and hops < _MOST_HOPS:
                found += self.find(scope, name, there, hops + 1)
        return found

    def _list_used(self, space: Space, view: Viewpoint, more: Sequence[Space] = ()) -> list[Space]:
        """The namespaces that `space` brings in, and those that they do in turn."""
        reached = list(dict.fromkeys([space, *more]))
        for each in reached:  # the list grows meanwhile
            for position, used in self._directives.get(each, ()):
                if position <= view.position and used not in reached:
                    reached.append(used)
        return reached[1:]

    def _list_levels(self, view: Viewpoint) -> list[list[Space]]:
        """The namespaces to search, from the innermost out.

        The names of a used namespace count as declared in the nearest one around both.
        """
        depth = len(view.space)
        levels = [[view.space[:length]] for length in range(depth + 1)]
        for length in range(depth + 1):
            around = view.space[:length]
            for used in self._list_used(around, view, view.directives if length == depth else ()):
                shared = max(n for n in range(length + 1) if used[:n] == around[:n])
                levels[shared].append(used)
        return levels[::-1]
