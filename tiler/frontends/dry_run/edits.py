"""Changes to the user's text: made in copies for the compiler, or written out as a diff."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from tiler.ir.errors import InputError
from tiler.ir.opened import record_input


class Edit(NamedTuple):
    """Puts `text` in the place of a file's characters from `start` to `end`."""

    file: str
    start: int
    end: int
    text: str


def read_exactly(file: str) -> str:
    """Its line ends and any bytes that are no UTF-8 survive being written back."""
    record_input(file)
    try:
        return Path(file).read_bytes().decode(errors="surrogateescape")
    except OSError as error:
        raise InputError(f"{file}: cannot read it: {error.strerror}.") from None


def apply_edits(edits: Iterable[Edit], *, keeps_lines: bool = False) -> dict[str, str]:
    """The new text of each file that changes. With `keeps_lines`, no line changes its number."""
    texts: dict[str, str] = {}
    for file, start, end, new in sorted(set(edits), reverse=True):
        text = texts.get(file) or read_exactly(file)
        joined_lines = " \\\n" * text.count("\n", start, end) if keeps_lines else ""
        texts[file] = text[:start] + new + joined_lines + text[end:]
    return texts


def find_patch_root(folder: str) -> str:
    """Where `git apply` takes its paths from: the repository's top, or else the folder itself."""
    levels = (Path(folder), *Path(folder).parents)
    return str(next((each for each in levels if os.path.exists(each / ".git")), folder))


def write_diff(texts: Mapping[str, str], root: str) -> str:
    """From the files as they are to these texts, for `git apply` or `patch -p1` in `root`."""
    return "".join(line for file in sorted(texts) for line in _diff_file(file, texts[file], root))


def _diff_file(file: str, new: str, root: str) -> Iterator[str]:
    name = os.path.relpath(os.path.realpath(file), os.path.realpath(root))
    old_name, new_name = (_quote_path(f"{side}/{name}") for side in "ab")
    old_lines, new_lines = (re.findall(r"[^\n]*\n|[^\n]+", t) for t in (read_exactly(file), new))
    for line in difflib.unified_diff(old_lines, new_lines, old_name, new_name):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _quote_path(path: str) -> str:
    return path if re.fullmatch(r"[\w./+-]+", path, re.ASCII) else quote_for_c(path)


def quote_for_c(path: str) -> str:
    """As a string literal, which both the compiler and git read."""
    spelt = "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in os.fsencode(path)
    )
    return f'"{spelt}"'
