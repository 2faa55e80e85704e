"""Runs launches of a built kernel in the runtime of `cpp/runtime/`, and reads what it reports."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tiler.frontends.dry_run import compiler
from tiler.frontends.dry_run.child import Child, ChildEndedError
from tiler.frontends.dry_run.compiler import BuildError
from tiler.frontends.dry_run.places import find_place, list_places, look_up
from tiler.frontends.dry_run.records import (
    Argument,
    Launch,
    Region,
    RegionList,
    Remark,
    SameAs,
    Workspace,
)
from tiler.ir.chip import Chip

MEMORIES = ("ub", "l1", "l0a", "l0b", "l0c", "bias", "fb")
"""In the order of the runtime's."""
LAUNCH_SECONDS = 60
"""The longest that one launch may take."""
_MOST_CHILDREN = 8
_MENTION = re.compile(r"@\{(\d):(\d+)\}")


class Ran(NamedTuple):
    remarks: tuple[Remark, ...]
    used: Sequence[int] = (0,) * len(MEMORIES)
    """The most bytes that any core takes, of each of MEMORIES."""
    is_whole: bool = False
    """Whether every core ran to its end."""
    timed: Any = None
    """For `timer.py`, if it asked."""


def build_runtime() -> str:
    files = ("runtime/main.cpp", "common/guard.cpp", "common/wire.cpp")
    source = compiler.save_text("runtime.cpp", "".join(f'#include "{file}"\n' for file in files))
    built = compiler.compile_source(source, compiler.OWN_FLAGS)
    return compiler.link([built.path], ("-rdynamic", "-ldl"))


class Device:
    """A chip that runs one launch at a time. It keeps a child process for each recent build."""

    def __init__(self, chip: Chip, auto_sync: bool = True) -> None:
        self.chip = chip
        self._chip = _write_chip(chip)
        self._auto_sync = auto_sync
        self._runtime = ""
        self._children: dict[tuple[str, ...], Child] = {}

    def close(self) -> None:
        while self._children:
            self._children.popitem()[1].close()

    def run(self, libraries: tuple[str, ...], launch: Launch, timing: str = "") -> Ran:
        """Raises BuildError if the libraries do not load."""
        head = (LAUNCH_SECONDS, launch.key, launch.blocks, int(launch.launching))
        words = [self._chip, *map(str, head), str(int(self._auto_sync)), str(len(launch.arguments))]
        words += [*map(_write_argument, launch.arguments), timing]
        child = self._find_child(libraries)
        try:
            answer = child.ask(" ".join(words), 10 * LAUNCH_SECONDS)
        except ChildEndedError as error:
            return Ran((Remark("crash", "error", None, f"the kernel does not return: {error}"),))
        if "fatal" in answer:
            raise BuildError(f"the kernel does not load: {answer['fatal']}")
        if answer["broken"]:
            child.close()
        remarks = tuple(_read_remarks(answer["remarks"], libraries))
        return Ran(remarks, answer["used"][1:], bool(answer["whole"]), answer.get("timed"))

    def _find_child(self, libraries: tuple[str, ...]) -> Child:
        if libraries not in self._children:
            if len(self._children) >= _MOST_CHILDREN:
                self._children.pop(next(iter(self._children))).close()
            self._runtime = self._runtime or build_runtime()
            self._children[libraries] = Child([self._runtime, *libraries])
        return self._children[libraries]


class Devices:
    """Lends devices to threads, and keeps them with their processes for the next."""

    def __init__(self, chip: Chip, auto_sync: bool) -> None:
        self.chip, self._auto_sync = chip, auto_sync
        self._idle: list[Device] = []

    @contextmanager
    def borrow(self) -> Iterator[Device]:
        try:
            device = self._idle.pop()
        except IndexError:
            device = Device(self.chip, self._auto_sync)
        try:
            yield device
        except BaseException:
            device.close()  # it may be in the middle of a run
            raise
        self._idle.append(device)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


def _write_chip(chip: Chip) -> str:
    """As `ReadChip` reads it."""
    memories = [chip.memories.get(name) for name in MEMORIES]
    figures = [memory.capacity if memory else 0 for memory in memories]
    figures += [memory.safe if memory else 0 for memory in memories]
    figures += [memory.align if memory else 1 for memory in memories]
    figures += [chip.split, chip.padded_copy, chip.cores, chip.vectors_per_core]
    limits = chip.limits
    figures += [chip.system_workspace, limits.repeats, limits.copy_rows, limits.mmad_side]
    return " ".join(str(int(figure)) for figure in (*figures, limits.buffers))


def _write_region(region: Region) -> str:
    data = "0 x" if region.data is None else f"1 x{region.data.hex()}"
    return f"x{region.name.encode().hex()} {int(region.role)} {region.size} {data}"


def _write_argument(argument: Argument) -> str:
    if isinstance(argument, Region):
        return f"tensor {_write_region(argument)}"
    if isinstance(argument, Workspace):
        return f"workspace {argument.size}"
    if isinstance(argument, SameAs):
        return f"same {argument.position}"
    if isinstance(argument, RegionList):
        words = [f"list x{argument.name.encode().hex()} {len(argument.regions)}"]
        for region, shape in zip(argument.regions, argument.shapes, strict=True):
            words += [*map(str, (len(shape), *shape)), _write_region(region)]
        return " ".join(words)
    return "null"


def _read_remarks(remarks: Sequence[Any], libraries: Sequence[str]) -> Iterator[Remark]:
    def name_line(mention: re.Match[str]) -> str:
        place = find_place(libraries[int(mention[1])], [int(mention[2])])
        return f"{os.path.basename(place.file)}:{place.line}" if place else "the library"

    for build, library in enumerate(libraries):
        look_up(library, (at for each in remarks if each["build"] == build for at in each["stack"]))
    for each in remarks:
        places = list_places(libraries[each["build"]], each["stack"])
        message, fix = (_MENTION.sub(name_line, each[part]) for part in ("message", "fix"))
        buffers = [(_MENTION.sub(name_line, at), n, size) for at, n, size in each["buffers"]]
        remark = Remark(
            each["rule"],
            "error" if each["error"] else "warning",
            places[0] if places else None,
            message,
            fix,
            each["excess"] or None,
            tuple(buffers),
            each["topic"],
            callers=tuple(places[1:]),
        )
        yield _doubt(remark) if each["guessed"] and each["error"] else remark


def _doubt(remark: Remark) -> Remark:
    """For an error that came after the kernel read whole numbers that a dry run does not know."""
    advice = "give `data:` to the tensors whose values steer the kernel"
    if remark.rule == "coverage":
        message = f"{remark.message}, but that may depend on values that were taken as zeros"
        return remark._replace(severity="warning", message=message, fix=advice)
    if remark.rule == "crash" and remark.topic != "key":
        message = f"with values taken as zeros, {remark.message}"
        return remark._replace(rule="unresolved", message=message, fix=advice)
    if remark.rule in ("overflow", "unresolved"):
        return remark
    fix = f"if it follows from values that were taken as zeros, {advice}"
    return remark._replace(fix=f"{remark.fix}; or, {fix}" if remark.fix else fix)
