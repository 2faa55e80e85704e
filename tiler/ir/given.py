"""A value as the user gave it, with where they gave it, for error messages."""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from tiler.ir.opened import record_input


class Given(NamedTuple):
    name: str
    value: object
    place: str = ""
    """`file:line`, or nothing for the command line and the Python API."""

    def label(self, typed: str) -> str:
        """What to call it in a message. `typed` is its name on the command line."""
        return f"{self.place}: {self.name}" if self.place else typed

    @property
    def path(self) -> str:
        """The value as a path. One that a file gives is relative to that file.

        It counts as an input from now on, so an operator that reads it need not say so.
        """
        path = os.path.join(os.path.dirname(line_of(self.place)[0]), str(self.value))
        record_input(path)
        return path


def name_key(name: object) -> str:
    """Names ignore letter case, and hyphens and spaces count as underscores."""
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def find_name(name: object, known: Collection[str]) -> str | None:
    """Look `name` up in `known`: exactly, or else by `name_key` if only one matches so."""
    if str(name) in known:
        return str(name)
    matches = [each for each in known if name_key(each) == name_key(name)]
    return matches[0] if len(matches) == 1 else None


def givens(values: Mapping[str, object], place: str = "") -> tuple[Given, ...]:
    """Each value as a Given, leaving out those that are None."""
    return tuple(Given(name, value, place) for name, value in values.items() if value is not None)


def line_of(place: str) -> tuple[str, int]:
    """The file and the line of a `file:line`."""
    file, _, line = place.rpartition(":")
    return (file, int(line)) if line.isdecimal() else (place, 1)
