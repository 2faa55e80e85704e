"""A value as the user gave it, with where they gave it, for error messages."""

from collections.abc import Mapping
from typing import NamedTuple


class Given(NamedTuple):
    name: str
    value: object
    place: str = ""
    """`file:line`, or nothing for the command line and the Python API."""

    def label(self, typed: str) -> str:
        """What to call it in a message. `typed` is its name on the command line."""
        return f"{self.place}: {self.name}" if self.place else typed


def name_key(name: object) -> str:
    """Names ignore letter case, and hyphens and spaces count as underscores."""
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def givens(values: Mapping[str, object], place: str = "") -> dict[str, Given]:
    """By `name_key`, without those that are None."""
    return {name_key(n): Given(n, value, place) for n, value in values.items() if value is not None}
