"""The ways in which users write a chip's name, and what a mistyped one may have meant."""

import re
from collections.abc import Sequence
from functools import cache
from unicodedata import normalize

from tiler.ir.chip import Chip
from tiler.ir.errors import nearest

_BRANDS = re.compile("^(huawei|华为|nvidia)?(ascend|昇腾|atlas)?")
_FAMILY_LENGTH = 4
"""Fewer characters do not tell an architecture: 310p and 310b differ, as do a10 and a100."""


def spelling(name: str) -> str:
    """A chip's name without what users and the vendor vary: `Ascend910_B3` is `910b3`."""
    return _BRANDS.sub("", _squeeze(name))


def _squeeze(name: str) -> str:
    return re.sub(r"[\s_-]", "", normalize("NFKC", name).lower())


def list_spellings(name: str, aliases: Sequence[str]) -> list[str]:
    """All that finds a chip. A part's number does so alone, as `9382` finds `910_9382`."""
    names = [name, *aliases]
    numbers = [each.partition("_")[2] for each in names]
    return [*map(spelling, names), *(each for each in numbers if len(each) >= _FAMILY_LENGTH)]


def count_shared_start(one: str, other: str) -> int:
    return max(length for length in range(len(other) + 1) if one.startswith(other[:length]))


def suggest_chip(typed: str, chips: Sequence[Chip]) -> str | None:
    """The chip whose name is nearest, if the start of `typed` tells one architecture."""
    wanted = spelling(typed)
    named = {each: chip for chip in chips for each in list_spellings(chip.name, chip.aliases)}
    shared = {each: count_shared_start(wanted, each) for each in named}
    longest = max(shared.values())
    family = [each for each in named if shared[each] == longest]
    if longest < _FAMILY_LENGTH or len({named[each].arch for each in family}) > 1:
        return None
    near = nearest(wanted, family)
    return named[near].name if near else None


@cache
def warn_if_ambiguous(typed: str) -> None:
    """The vendor's `Ascend910B` is both the A2 family and a part of the first generation."""
    if _squeeze(typed) == "ascend910b":
        import logging  # start-up need not pay for it

        logging.getLogger("tiler").warning(
            "note: %s is taken as the 910b2 (Atlas A2, 24 cores). The vendor's first-generation "
            "part of that name (30 cores) is gen1-910b.",
            typed,
        )
