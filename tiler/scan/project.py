"""Checks a project on each of its chips, with the command line's options on top of its file."""

from collections.abc import Iterator, Mapping

from tiler.checks.verdict import Checked, Finding
from tiler.frontends.dry_run.findings import check_project
from tiler.frontends.dry_run.project_file import ProjectFile


def check_on_each_chip(
    file: ProjectFile, values: Mapping[str, object], names: dict[str, None]
) -> Iterator[tuple[Checked, list[Finding]]]:
    """Adds to `names` those of `values` that the project has a use for."""
    changed = file.set_values(values)
    for chip in changed.list_chips():
        checked, found, used = check_project(changed, chip)
        names.update(dict.fromkeys((*file.names, *sorted(used))))
        yield checked, found
