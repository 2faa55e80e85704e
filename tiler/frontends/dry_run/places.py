"""Turns addresses in compiled code into lines of the user's source."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence

from tiler.frontends.dry_run.compiler import is_own
from tiler.frontends.dry_run.records import Place
from tiler.ir.errors import InputError

_known: dict[tuple[str, int], list[Place]] = {}


def look_up(binary: str, addresses: Iterable[int]) -> None:
    """Learns the lines of many addresses at once, which is far quicker than one by one."""
    new = sorted({address for address in addresses if (binary, address) not in _known})
    if not new:
        return
    tool = shutil.which("addr2line") or shutil.which("llvm-addr2line")
    if tool is None:
        raise InputError("naming a line of source needs addr2line. Install binutils.")
    asked = "".join(f"{address:#x}\n" for address in new).encode()
    run = subprocess.run([tool, "-a", "-i", "-e", binary], input=asked, capture_output=True)
    found: dict[int, list[Place]] = {address: [] for address in new}
    places: list[Place] = []
    for line in os.fsdecode(run.stdout).splitlines():
        if line.startswith("0x"):
            places = found[int(line, 16)]
        elif (match := re.match(r"(.+):([1-9]\d*)", line)) and not is_own(match[1]):
            places.append(Place(os.path.normpath(match[1]), int(match[2])))
    _known.update({(binary, address): places for address, places in found.items()})


def list_places(binary: str, stack: Sequence[int]) -> list[Place]:
    """The user's lines in a call stack, from the innermost out."""
    look_up(binary, stack)
    return list(dict.fromkeys(place for address in stack for place in _known[binary, address]))


def find_place(binary: str, stack: Sequence[int]) -> Place | None:
    """The innermost of the user's lines in a call stack."""
    return next(iter(list_places(binary, stack)), None)
