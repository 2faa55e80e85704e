"""The one guard on what commands write. No output replaces an input, another output or timings."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass, field

from tiler.frontends.targets import is_source
from tiler.inputs.files import check_writable, is_stream, write_file
from tiler.ir.errors import InputError
from tiler.ir.opened import recorded_inputs
from tiler.ir.words import warn

HEAD_BYTES = 1 << 16
"""How much of an existing file is read to tell what it holds."""
SOURCE_BYTES = 4 << 20
_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+)')


@dataclass
class Output:
    """A file that an option names."""

    option: str
    file: str
    may_be_input: bool = False
    """The command makes this file anew from what it has read in it."""
    adds: bool = False
    """The command keeps all that the file holds, so it may hold timings."""
    _written: bool = field(default=False, init=False)

    def check(self) -> None:
        """Raises InputError if writing would fail, or would lose something."""
        if not self.may_be_input and (clash := find_input(self.file)):
            alias = "" if clash == self.file else f" ({clash})"
            raise InputError(
                f"{self.file}: it is also an input{alias}. Choose another path for {self.option}."
            )
        if not self.adds and not self._written and (kind := _describe_timings(self.file)):
            raise InputError(
                f"{self.file}: it holds {kind}, which {self.option} would replace. "
                "Choose another path, or delete the file first."
            )
        check_writable(self.file)

    def write(self, content: str | bytes) -> None:
        """Checks again first, since some inputs, such as a source's includes, are read late."""
        self.check()
        data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
        earlier = b"" if self.adds or self._written else read_start(self.file, len(data) + 1)
        write_file(self.file, data)
        self._written = True
        if earlier and earlier != data:
            warn(f"replaced the earlier {self.file}.", label="note")


class Outputs:
    """All the files of one command. Each is claimed before the work, so that none is wasted."""

    def __init__(self) -> None:
        self._claimed: list[Output] = []

    def claim(
        self, option: str, file: str | None, *, may_be_input: bool = False, adds: bool = False
    ) -> Output | None:
        """None if the option was not given."""
        if file is None:
            return None
        if not file:
            raise InputError(f"{option} needs the name of a file.")
        if other := self.find_claim(file):
            raise InputError(f"{file}: {other.option} and {option} each need a file of their own.")
        output = Output(option, file, may_be_input, adds)
        output.check()
        self._claimed.append(output)
        return output

    def check(self) -> None:
        """Once more inputs have been read, and before the first of several files is written."""
        for output in self._claimed:
            output.check()

    def find_claim(self, file: str) -> Output | None:
        return next((each for each in self._claimed if same_file(file, each.file)), None)


def find_input(file: str) -> str | None:
    """The input that is this file, under whatever name it was read."""
    if not os.path.isfile(file):
        return None
    inputs = recorded_inputs()
    if os.path.realpath(file).endswith(".py"):  # it may be the plug-in that describes the operator
        modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
        inputs += [module["__file__"] for module in modules if module.get("__file__")]
    found = next((each for each in inputs if same_file(file, each)), None)
    if found is None and any(_includes(source, file) for source in filter(is_source, inputs)):
        return file
    return found


def _includes(source: str, file: str) -> bool:
    """Whether an `#include` names it, even under an `#if` that is false on this chip."""
    for line in _INCLUDE.finditer(read_start(source, SOURCE_BYTES)):
        name = os.fsdecode(line[1])
        beside = os.path.join(os.path.dirname(source), name)
        if same_file(file, beside):
            return True
    return False


def same_file(one: str, other: str) -> bool:
    """Through links of both kinds. A device or a pipe holds nothing to lose, so it never is."""
    if os.path.exists(one) and os.path.exists(other):
        return os.path.isfile(one) and os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def read_start(file: str, count: int = HEAD_BYTES) -> bytes:
    """What an output holds before it is written. This does not make it an input."""
    if is_stream(file) or not os.path.isfile(file):
        return b""
    try:
        with open(file, "rb") as stream:
            return stream.read(count)
    except OSError as error:
        raise InputError(
            f"{file}: cannot read what it holds ({error.strerror}). Choose another path."
        ) from None


def _describe_timings(file: str) -> str | None:
    """What kind of timings the file holds, if any. Unlike other outputs, they took a device."""
    if not (start := read_start(file)):
        return None
    from tiler.measure.profiler import is_capture

    if start.startswith((b'{"op_code"', b"SQLite format 3\0")):
        return "a study"
    if is_capture(file):
        return "a profiler's capture"
    for line in start.lower().splitlines()[:100]:
        cells = {re.sub(rb"[^a-z]", b"", cell) for cell in re.split(rb"[,;\t|]", line)}
        # With predictions beside them, they are `validate`'s copy of another file.
        if {b"op", b"timeus"} <= cells and cells.isdisjoint((b"predictedus", b"notmodelled")):
            return "measurements"
    return None
