"""Reads the OpDef of a project that has no file yet, and drafts that file."""

import os
from collections.abc import Sequence
from contextlib import closing, suppress

from tiler.frontends.dry_run.blame import explain_build_error
from tiler.frontends.dry_run.compiler import BuildError
from tiler.frontends.dry_run.host import build_host, read_definition
from tiler.frontends.dry_run.records import Definition, Project
from tiler.frontends.dry_run.socs import name_soc
from tiler.frontends.dry_run.starter_file import write_starter
from tiler.inputs.chip_profile import bundled_chips, is_chip_file, load_chip
from tiler.inputs.files import is_stream
from tiler.inputs.recognise import is_project_folder
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError
from tiler.ir.progress import report_progress


def draft_project_file(
    folder: str, file: str, chip: str, op: str, include: Sequence[str], define: Sequence[str]
) -> str:
    """The text to save as `file`. With no `chip`, it names one that the OpDef is for."""
    if not is_project_folder(folder):
        raise InputError(
            f"{folder} has no op_host folder. Name the folder that holds op_host/ and op_kernel/. "
            "For a kernel with no host, write a file with `launch` (see docs/projects.md)."
        )
    for each in include:
        if not os.path.isdir(each):
            raise InputError(f"-I {each}: there is no such folder.")
    project = Project(os.path.realpath(folder), tuple(map(os.path.realpath, include)), (*define,))
    report_progress("compiling the host", 0, 1)
    try:
        chip = chip or _choose_chip(project, op)
        definition = _read_whole_definition(project, load_chip(chip, "--chip"), op)
    except BuildError as error:
        remark = explain_build_error(error, "OpDef")
        where = f"{remark.place.file}:{remark.place.line}" if remark.place else folder
        fix = f". Fix: {remark.fix}" if remark.fix else ""
        raise InputError(f"{where}: {remark.message}{fix}.") from None

    start = os.path.realpath("." if is_stream(file) else os.path.dirname(file))

    def locate(path: str) -> str:
        return os.path.relpath(os.path.realpath(path), start)

    settings = {
        "chip": locate(chip) if is_chip_file(chip, "") else chip,
        "project": locate(folder),
        "op": op,
        "include": [locate(each) for each in include],
        "define": define,
    }
    return write_starter(definition, settings)


def _choose_chip(project: Project, op: str) -> str:
    """The 910B if the OpDef lists it, and else the first of its chips that tiler knows."""
    usual = next(chip for chip in bundled_chips() if chip.split)
    socs = read_definition(project, usual, op).socs or (name_soc(usual),)
    for soc in sorted(socs, key=lambda soc: soc != name_soc(usual)):
        with suppress(InputError):
            name = soc.removeprefix("ascend")
            load_chip(name)
            return name
    raise InputError(
        f"the OpDef is for {', '.join(socs)}, and tiler knows no such chip. Name one with --chip."
    )


def _read_whole_definition(project: Project, chip: Chip, op: str) -> Definition:
    """Only the whole host tells whether there is an InferShape. `check` reports its faults."""
    with suppress(BuildError, InputError), closing(build_host(project, chip, op)) as host:
        return host.definition
    return read_definition(project, chip, op)
