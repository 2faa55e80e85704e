"""Copies a directly launched kernel's source into the cache, without the host's part of it."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tiler.frontends.dry_run import sources
from tiler.frontends.dry_run.edits import read_exactly
from tiler.frontends.dry_run.host_blanking import blank_host_code, list_device_macros
from tiler.frontends.dry_run.mirror import Mirror
from tiler.frontends.dry_run.records import Project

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


def copy_device_source(file: str, project: Project, changed: Mapping[str, str]) -> DeviceSource:
    """`changed` has texts that take the place of some files' own."""
    texts = _read_with_includes(file, sources.list_include_folders(project), changed)
    defined = [f"#define {each.replace('=', ' ', 1)}" for each in project.define]
    macros = list_device_macros([*texts.values(), *defined])
    blanked = {path: blank_host_code(text, macros) for path, text in texts.items()}
    mirror = Mirror(project, texts, blanked)
    return DeviceSource(mirror.locate(file), mirror.project, tuple(texts))


def _read_with_includes(
    start: str, folders: Sequence[str], changed: Mapping[str, str]
) -> dict[str, str]:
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
            text = (changed.get(file) or read_exactly(file)).removeprefix("\ufeff")
            texts[file] = _INCLUDE.sub(follow, text.replace("\r\n", "\n"))
    return texts
