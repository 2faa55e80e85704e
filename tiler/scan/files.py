"""Checks files and folders. One that cannot be read does not hide the rest."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tiler.checks.prove import list_findings, summarise
from tiler.checks.verdict import Checked, Finding, Verdict
from tiler.frontends.targets import is_source, open_any_file, open_if_ours
from tiler.frontends.triton_file.reader import TritonFile
from tiler.inputs.operators import described_params
from tiler.inputs.recognise import PROJECT_FILE, is_project_folder, read_loosely
from tiler.inputs.request import Request
from tiler.ir.errors import InputError, unknown
from tiler.ir.given import Given, find_name
from tiler.scan.folders import find_yaml_files, require_naming
from tiler.search.choose import prove

if TYPE_CHECKING:
    from tiler.frontends.dry_run.project_file import ProjectFile


class NothingToCheckError(InputError):
    """The folders hold no file of ours."""


def check_paths(
    paths: Sequence[str],
    chip: object,
    values: Mapping[str, object],
    strict: bool,
    include: Sequence[str] = (),
    define: Sequence[str] = (),
    tensors: Sequence[str] = (),
) -> Verdict:
    """Each of `values` is set in the files that have its name, and some file must.

    `tensors` are for projects, each as `--tensor` takes it.
    """
    for folder in include:
        if not os.path.isdir(folder):
            raise InputError(f"-I {folder}: there is no such folder.")
    kernels: list[Checked] = []
    found: list[Finding] = []
    names: dict[str, None] = {}
    has_project = False
    for file, named in dict(_list_files(paths, bool(tensors))).items():
        try:
            if is_source(file):
                # Only source needs the parser.
                from tiler.frontends.ascendc.analysis import Source
                from tiler.scan.source import check_source

                source = Source(file, tuple(include), tuple(define))
                results = check_source(source, chip, values, names)
            elif isinstance(opened := _open(file, named), Request):
                known = _list_names(opened) if values else []
                names.update(dict.fromkeys(known))
                mine = {own: v for name, v in values.items() if (own := find_name(name, known))}
                results = _check_request(opened, file, chip, mine)
            elif isinstance(opened, TritonFile):
                from tiler.scan.triton import check_triton

                if not named:
                    require_naming(file, paths, "Triton kernel")
                results = check_triton(opened.set_options(chip, values, include), names)
            elif opened:
                from tiler.scan.project import check_on_each_chip

                has_project = True
                if not named:
                    require_naming(file, paths, "project")
                project = opened.set_options(chip, tensors, include, define)
                results = check_on_each_chip(project, values, names)
            else:
                continue
            for checked, more in results:
                kernels.append(checked)
                found += more
        except InputError as error:
            found.append(Finding("unresolved", "error", *error.locate(file), fix="", checked=file))
    if tensors and not has_project and all(finding.chip for finding in found):
        raise InputError("--tensor is for a project: a folder with op_host/, or its project file.")
    if not kernels and not found:
        if project_folder := next(filter(is_project_folder, paths), None):
            raise NothingToCheckError(
                f"{project_folder} is an operator project, and its shapes are not given. Run "
                f"`tiler init {project_folder}`, or give them, as in: --tensor 'x=fp16[8,4096]'"
            )
        raise NothingToCheckError(
            f"there is no plan file or kernel file in {', '.join(paths)}. Save one with "
            "`tiler plan ... -o plan.yaml`, or name another folder."
        )
    for name in values:
        if not find_name(name, names) and all(f.chip and f.rule != "unresolved" for f in found):
            raise unknown("name", name, names, "--set")
    failed = any(strict or finding.severity == "error" for finding in found)
    return Verdict(not failed, kernels, found)


def _open(file: str, named: bool) -> Request | ProjectFile | TritonFile | None:
    if os.path.isdir(file):
        from tiler.frontends.dry_run.project_file import open_project_folder

        return open_project_folder(file)
    return open_any_file(file) if named or _is_own_project_file(file) else open_if_ours(file)


def _is_own_project_file(file: str) -> bool:
    """One that lacks `project` and `chip` must not be passed over as another program's."""
    folder, name = os.path.split(file)
    if name != PROJECT_FILE or not is_project_folder(folder):
        return False
    try:
        return "tensors:" in read_loosely(file)
    except OSError:
        return True  # reading it says why


def _list_files(paths: Sequence[str], has_tensors: bool) -> Iterator[tuple[str, bool]]:
    """Each file, and whether it was named itself. With tensors, a project's folder is one too."""
    for path in paths:
        if has_tensors and is_project_folder(path):
            own_file = os.path.normpath(os.path.join(path, PROJECT_FILE))
            yield (own_file if os.path.isfile(own_file) else os.path.normpath(path)), True
        elif os.path.isdir(path):
            yield from ((file, False) for file in find_yaml_files(path))
    for path in paths:
        if not os.path.isdir(path):
            tidy = os.path.normpath(path)  # after a link, `..` is not what it seems
            yield (tidy if os.path.realpath(tidy) == os.path.realpath(path) else path), True


def _list_names(request: Request) -> list[str]:
    return [*request.operator.options, *(p.name for p in described_params(request.operator))]


def _check_request(
    request: Request, file: str, chip: object, values: Mapping[str, object]
) -> Iterator[tuple[Checked, list[Finding]]]:
    if request.chip is None and chip is not None:
        request, chip = replace(request, chip=Given("chip", chip)), None
    changed = request.overridden(chip, tiling=values)
    stale: list[Finding] = []
    if request.derived and request.chip and not changed.derived:
        # What was saved is held to the file's own values, not to those that override them.
        for own in request.chips():
            stale += list_findings(file, prove(request, own), lambda check: check.topic == "saved")
    for each in changed.chips():
        proofs = prove(changed, each)
        found = [*list_findings(file, proofs), *stale]
        if not changed.tiling and not request.operator.file:
            message, fix = "the plan fixes no tiling", f"run `tiler plan {file} -o {file}`"
            found.append(Finding("unresolved", "error", file, 1, message, fix, file, each.name))
        yield summarise(file, proofs), found
        stale = []
