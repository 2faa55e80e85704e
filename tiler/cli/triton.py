"""What `plan`, `emit` and `init` do with a Triton kernel."""

import json
import os
import shlex

from tiler.cli.progress import showing_progress
from tiler.emit.guard import Outputs
from tiler.frontends.triton_file.reader import TritonFile
from tiler.inputs.chip_profile import is_chip_file, load_chip
from tiler.inputs.files import is_stream, make_folder, path_from
from tiler.inputs.yaml_file import SUFFIXES
from tiler.ir.errors import InputError, unknown
from tiler.ir.words import printable
from tiler.report.text import show


def print_plan(file: TritonFile, as_json: bool) -> None:
    from tiler.report.triton import triton_screen
    from tiler.search.triton.plan import plan_triton

    with showing_progress():
        plan = plan_triton(file)
    if as_json:
        print(json.dumps(plan.to_dict(), indent=2))
    else:
        show(triton_screen(plan))


def emit_blocks(file: TritonFile, output: str | None) -> None:
    from tiler.emit.triton_blocks import write_block_function
    from tiler.search.triton.plan import plan_triton

    saved = Outputs().claim("-o", output)
    with showing_progress():
        text = write_block_function(plan_triton(file))
    if saved:
        saved.write(text)
    else:
        print(text, end="")


def write_starters(
    source: str, chip: str, kernel: str, include: list[str], output: str | None, force: bool
) -> None:
    """A file for each kernel, beside the source or in the folder `output`. Nothing is run."""
    from tiler.frontends.triton_file.starter_file import Module, find_usual_chip

    module = Module(source)
    if kernel and kernel not in module.functions:
        raise unknown(f"kernel of {source}", kernel, module.functions, "--op")
    kernels = [kernel] if kernel else module.list_kernels()
    load_chip(chip := chip or find_usual_chip(), "--chip")
    if output and (is_stream(output) or output.lower().endswith(SUFFIXES)):
        if len(kernels) > 1:
            raise InputError(
                f"{source} has several kernels: {', '.join(kernels)}. Choose one with --op, or "
                "give -o a folder."
            )
        files = [output]
    else:
        folder = output or os.path.dirname(source)
        make_folder(folder or ".")
        files = [os.path.join(folder, f"{name}.yaml") for name in kernels]
    for file in files:
        if os.path.isfile(file) and not is_stream(file) and not force:
            raise InputError(
                f"{file} is there already. Replace it with --force, choose a kernel with --op, or "
                "give -o FOLDER."
            )
    outputs = Outputs()
    for name, saved in zip(kernels, [outputs.claim("-o", file) for file in files], strict=True):
        assert saved
        start = "./-" if is_stream(saved.file) else saved.file
        saved.write(
            module.write_starter(
                name,
                path_from(start, chip) if is_chip_file(chip, "") else chip,
                os.path.normpath(path_from(start, source)),
                [os.path.normpath(path_from(start, os.path.abspath(each))) for each in include],
            )
        )
        if not is_stream(saved.file):
            print(printable(f"Wrote {saved.file}"))
    if not is_stream(files[0]):
        named = files[0] if len(files) == 1 else os.path.dirname(files[0]) or "."
        print(printable(f"Replace each TODO, then: tiler check {shlex.quote(named)}"))
