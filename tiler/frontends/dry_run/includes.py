"""Follows a kernel's includes, even those that are written for the layout that CANN installs.

The vendor's build copies each `op_kernel` folder to `ascendc/<operator>/`, so a kernel may include
`../rms_norm/base.h` for what its repository keeps in `norm/rms_norm/op_kernel/base.h`.
"""

import os
import re
from collections.abc import Collection, Sequence
from functools import cache
from itertools import takewhile
from pathlib import PurePath
from typing import NamedTuple

from tiler.frontends.dry_run import compiler
from tiler.frontends.dry_run.sources import read_code

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include\s*(["<])([^">\n]+)[">]', re.MULTILINE)
_NOT_KERNEL = re.compile(r"op_(host|api|graph)|tests?|examples|docs|build|third_party|\..*")
_DEPTH = 8
"""The most `..` that an include may start with."""


class Includes(NamedTuple):
    code: dict[str, str]
    """Each file that may be read, whatever the `#if`s say, with its text less comments."""
    moved: dict[str, str]
    """For each include that the compiler would not find, the file that it means."""

    def save_forwards(self) -> str:
        """Gives a folder for `-I`, from which each of `moved` leads to its file."""
        inner = os.path.join(*["inner"] * _DEPTH)
        files = {os.path.join(inner, ".keep"): ""}
        for name, file in self.moved.items():
            files[os.path.normpath(os.path.join(inner, name))] = f'#include "{file}"\n'
        return os.path.join(compiler.save_folder(files), inner)


def follow_includes(
    start: str, folders: Sequence[str], root: str, vendor: Collection[str]
) -> Includes:
    """`vendor` are the paths of the headers that have stand-ins, which `folders` come before."""
    found = Includes({}, {})
    waiting = [start]
    while waiting:
        file = waiting.pop()
        if file in found.code:
            continue
        found.code[file] = read_code(file)
        for bracket, name in _INCLUDE.findall(found.code[file]):
            searched = [os.path.dirname(file), *folders] if bracket == '"' else folders
            paths = (os.path.join(folder, name) for folder in searched)
            header = next(filter(os.path.isfile, paths), None)
            if header is None and bracket == '"' and name not in vendor:
                header = found.moved.get(name) or _find_moved(name, file, root)
                if header:
                    found.moved[name] = header
            if header:
                waiting.append(os.path.normpath(header))
    return found


@cache
def _index_files(root: str) -> dict[str, list[str]]:
    """The files of a repository that a kernel might include, by their last name."""
    index: dict[str, list[str]] = {}
    for parent, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not _NOT_KERNEL.fullmatch(name))
        for name in files:
            index.setdefault(name, []).append(os.path.join(parent, name))
    return index


def _list_installed_parts(path: str) -> list[str]:
    return [part for part in PurePath(path).parts if part not in ("..", "op_kernel")]


def _find_moved(name: str, includer: str, root: str) -> str | None:
    """The file whose path ends most like the name and, of those, the nearest to the includer."""
    if os.path.isabs(name) or name.count("..") > _DEPTH:
        return None
    wanted = _list_installed_parts(name)[::-1]

    def rank(file: str) -> tuple[int, int]:
        pairs = zip(wanted, _list_installed_parts(file)[::-1], strict=False)
        shared = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
        return len(shared), len(os.path.commonpath([file, includer]))

    files = sorted(_index_files(root).get(os.path.basename(name), ()), key=rank, reverse=True)
    is_tied = len(files) > 1 and rank(files[0]) == rank(files[1])
    return files[0] if files and not is_tied else None
