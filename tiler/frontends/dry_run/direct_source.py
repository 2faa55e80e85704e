"""Copies a directly launched kernel's source into the cache, without the host's part of it."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tiler.frontends.dry_run import compiler, sources
from tiler.frontends.dry_run.host_blanking import blank_host_code, list_device_macros
from tiler.frontends.dry_run.records import Project
from tiler.ir.errors import InputError
from tiler.ir.opened import record_input

_INCLUDE = re.compile(r'^([ \t]*)#[ \t]*include\s*(["<])([^">\n]+)[">]', re.MULTILINE)
_HOST_HEADER = re.compile(
    r"(acl|aclnn|ATen|c10|exe_graph|graph|platform|pybind11|register|runtime|tiling|torch\w*)/.*"
    r"|(.*/)?(acl\w*|cpu_debug_launch|data_utils|securec|tikicpulib|Python)\.h"
)


class DeviceSource(NamedTuple):
    file: str
    """The copy of the main file."""
    project: Project
    """With the copies' folders ahead of the user's own."""
    read: tuple[str, ...]
    """The user's files that were copied."""


def write_line_mark(file: str, line: int) -> str:
    """After it, the compiler and the debug information name that file."""
    spelt = "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in os.fsencode(file)
    )
    return f'#line {line} "{spelt}"'


def copy_device_source(file: str, project: Project) -> DeviceSource:
    folders = sources.list_include_folders(project)
    texts = _read_with_includes(file, folders)
    defined = [f"#define {each.replace('=', ' ', 1)}" for each in project.define]
    macros = list_device_macros([*texts.values(), *defined])
    copies = {os.path.join(folder, ".keep"): "" for folder in folders}
    for path, text in texts.items():
        copies[path] = f"{write_line_mark(path, 1)}\n{blank_host_code(text, macros)}"
    root = compiler.save_folder({path.lstrip(os.sep): text for path, text in copies.items()})
    include = (*(root + folder for folder in folders), *project.include)
    return DeviceSource(root + file, replace(project, include=include), tuple(texts))


def _read_with_includes(start: str, folders: Sequence[str]) -> dict[str, str]:
    """Each of the user's files, less its includes of the host's libraries."""
    texts: dict[str, str] = {}
    waiting = [start]

    def follow(include: re.Match[str]) -> str:
        searched = [os.path.dirname(file), *folders] if include[2] == '"' else folders
        paths = (os.path.join(folder, include[3]) for folder in searched)
        if header := next(filter(os.path.isfile, paths), None):
            waiting.append(os.path.normpath(header))
        elif _HOST_HEADER.fullmatch(include[3]):
            return include[1]
        return include[0]

    while waiting:
        file = waiting.pop()
        if file not in texts:
            texts[file] = _INCLUDE.sub(follow, _read_text(file))
    return texts


def _read_text(file: str) -> str:
    record_input(file)
    try:
        return Path(file).read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise InputError(f"{file}: cannot read it: {error.strerror}.") from None
