"""Finds the files that `tiler check` reads in a folder, and those that it should own up to."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tiler.inputs.recognise import (
    PROJECT_FILE,
    SOURCE_SUFFIXES,
    is_project_folder,
    looks_ours,
    read_loosely,
)
from tiler.inputs.yaml_file import SUFFIXES
from tiler.ir.errors import InputError

_NEVER_OURS = {".git", ".hg", ".svn"}
_MISNAMED = {"", ".txt", ".yam", ".ymal", ".yalm", ".ym", ".plan", ".json"}
"""Endings that a plan file or a kernel file gets by mistake."""
_MISNAMED_BYTES = 8 << 10
_SOURCES_NAMED = 3
"""One more than this is looked for, since a project may have many thousands."""


def find_yaml_files(folder: str) -> Iterator[str]:
    """In order of name, through links, leaving out hidden folders and virtual environments.

    A link to nothing is included, so that reading it fails.
    """
    for file in _walk(folder, hidden=False):
        if file.lower().endswith(SUFFIXES) and (os.path.isfile(file) or not os.path.exists(file)):
            yield file


def require_naming(file: str, paths: Sequence[str], kind: str) -> None:
    """A search of folders does not run whatever code it comes upon, nor does it pass over it."""
    folder = os.path.realpath(os.path.dirname(file))
    if folder not in map(os.path.realpath, paths):
        raise InputError(
            f"{file}:1: checking this {kind} runs its code, so it must be named. Add this file, "
            "or its folder, to the command."
        )


def list_left_out(paths: Sequence[str], read: Sequence[str], has_tensors: bool) -> list[str]:
    """A remark on each file in these folders that seems to be for tiler, but was not `read`.

    An operator project that is run picks its own sources for each chip, so those get none.
    """
    seen = set(map(os.path.realpath, read))
    remarks = []
    sources: list[str] = []
    for folder in filter(os.path.isdir, paths):
        has_file = os.path.realpath(os.path.join(folder, PROJECT_FILE)) in seen
        is_run = is_project_folder(folder) and (has_tensors or has_file)
        for file in _walk(folder, hidden=True):
            suffix = os.path.splitext(file)[1].lower()
            if suffix not in (*SUFFIXES, *SOURCE_SUFFIXES, *_MISNAMED):
                continue
            if suffix in SOURCE_SUFFIXES and (is_run or len(sources) > _SOURCES_NAMED):
                continue
            if (real := os.path.realpath(file)) in seen or not os.path.isfile(file):
                continue
            seen.add(real)
            with suppress(OSError):  # nothing says that it is ours
                if suffix in SOURCE_SUFFIXES:
                    if "InitBuffer" in read_loosely(file):
                        sources.append(file)
                elif why := _explain_skipping(file, suffix):
                    remarks.append(f"{file} was not checked, since {why}. To check it, name it.")
    if sources:
        names = ", ".join(sources[:_SOURCES_NAMED])
        more = " and more" if len(sources) > _SOURCES_NAMED else ""
        remarks.append(
            f"source that no kernel file names was not checked: {names}{more}. "
            "To check it, name it."
        )
    return remarks


def _explain_skipping(file: str, suffix: str) -> str | None:
    """None if it is not ours."""
    if suffix in SUFFIXES:
        return "it is in a hidden folder" if looks_ours(read_loosely(file)) else None
    text = read_loosely(file, _MISNAMED_BYTES)
    return "its name does not end in .yaml" if looks_ours(text) else None


def _walk(top: str, hidden: bool) -> Iterator[str]:
    """Each folder once. One behind a link goes by its own path, which `..` in its files needs."""

    def refuse(error: OSError) -> None:
        if not hidden:
            raise InputError(f"{error.filename}: cannot read the folder: {error.strerror}.")

    inside = os.path.join(os.path.realpath(top), "")
    visited: set[str] = set()
    starts = [top]
    while starts:
        for parent, folders, files in os.walk(_resolve(starts.pop(0)), onerror=refuse):
            real = os.path.realpath(parent)
            if real in visited or "pyvenv.cfg" in files:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(
                name for name in folders if name not in _NEVER_OURS and (hidden or name[0] != ".")
            )
            for link in filter(os.path.islink, (os.path.join(parent, name) for name in folders)):
                leads_back_up = inside.startswith(os.path.join(os.path.realpath(link), ""))
                if not leads_back_up:
                    starts.append(link)
            yield from (os.path.normpath(os.path.join(parent, name)) for name in sorted(files))


def _resolve(folder: str) -> str:
    if not os.path.islink(os.path.normpath(folder)):
        return folder
    real = os.path.realpath(folder)
    return real if os.path.isabs(folder) else os.path.relpath(real)
