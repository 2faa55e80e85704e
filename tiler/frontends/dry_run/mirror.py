"""Copies a project's files into the cache, to compile them changed and leave the user's alone."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

from tiler.frontends.dry_run import compiler, sources
from tiler.frontends.dry_run.edits import quote_for_c, read_exactly
from tiler.frontends.dry_run.records import Project


def write_line_mark(file: str, line: int) -> str:
    """After it, the compiler and the debug information name that file."""
    return f"#line {line} {quote_for_c(file)}"


class Mirror:
    """Each copy is at its original's absolute path, under one folder, and reports as that file."""

    def __init__(self, project: Project, files: Iterable[str], changed: Mapping[str, str]) -> None:
        self._project = project
        self._folders = sources.list_include_folders(project)
        copies = {os.path.join(folder, ".keep"): "" for folder in self._folders}
        copies[os.path.join(sources.find_root(project.folder), ".git")] = ""  # marks the root
        for file in files:
            text = changed[file] if file in changed else read_exactly(file)
            copies[file] = write_line_mark(file, 1) + "\n" + text.removeprefix("\ufeff")
        self._root = compiler.save_folder({at.lstrip(os.sep): text for at, text in copies.items()})

    def locate(self, path: str) -> str:
        return self._root + path

    def redirect(self, source: str) -> str:
        """The copy of a source. A generated one is made again, to include the copies."""
        if not compiler.is_own(source):
            return self.locate(source)
        text = read_exactly(source).replace('#include "/', f'#include "{self._root}/')
        return compiler.save_text(os.path.basename(source), text)

    @property
    def project(self) -> Project:
        """The copy. What was not copied is still found, in the user's own folders."""
        include = (*map(self.locate, self._folders), *self._folders)
        return replace(self._project, folder=self.locate(self._project.folder), include=include)
