"""Checks a project on each of its chips, with the command line's options on top of its file."""

import os
from collections.abc import Iterator, Mapping, Sequence

from tiler.checks.verdict import Checked, Finding
from tiler.frontends.dry_run.findings import check_project
from tiler.frontends.dry_run.project_file import ProjectFile
from tiler.ir.errors import InputError


def require_naming(file: str, paths: Sequence[str]) -> None:
    """A search of folders does not run whatever code it comes upon, nor does it pass over it."""
    folder = os.path.realpath(os.path.dirname(file))
    if folder not in map(os.path.realpath, paths):
        raise InputError(
            f"{file}:1: checking this project runs its code, so it must be named. Add this file, "
            "or its folder, to the command."
        )


def check_on_each_chip(
    file: ProjectFile, values: Mapping[str, object], names: dict[str, None]
) -> Iterator[tuple[Checked, list[Finding]]]:
    """Adds to `names` those of `values` that the project has a use for."""
    changed = file.set_values(values)
    for chip in changed.list_chips():
        checked, found, used = check_project(changed, chip)
        names.update(dict.fromkeys((*file.names, *sorted(used))))
        yield checked, found
