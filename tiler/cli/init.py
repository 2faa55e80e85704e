"""`tiler init`: a first file, written from a project's OpDef or from Triton source."""

import os
import shlex
from typing import Annotated

import typer

from tiler.cli.options import DefineOption, IncludeOption
from tiler.cli.progress import showing_progress
from tiler.emit.guard import Output
from tiler.inputs.files import is_stream
from tiler.inputs.recognise import PROJECT_FILE
from tiler.ir.errors import InputError
from tiler.ir.words import printable


def init(
    folder: Annotated[
        str,
        typer.Argument(
            metavar="FOLDER|FILE.py", help="It holds op_host/ and op_kernel/, or Triton kernels."
        ),
    ],
    chip: Annotated[
        str, typer.Option("--chip", metavar="CHIP", help="By default, one that the OpDef lists.")
    ] = "",
    op: Annotated[
        str, typer.Option("--op", metavar="NAME", help="Which OpDef or kernel, of several.")
    ] = "",
    include: IncludeOption = None,
    define: DefineOption = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help=f"In place of FOLDER/{PROJECT_FILE}. For Triton, also a folder.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that is there.")] = False,
) -> None:
    """Write an operator project's op.yaml from its OpDef, with the shapes left to fill in.

    The OpDef is compiled and run: name only code that you trust.

    Given a Python file, write KERNEL.yaml beside it for each Triton kernel, with the types left
    to fill in.

    Example: tiler init my_op/
    """
    if folder.lower().endswith(".py"):
        from tiler.cli.triton import write_starters

        if define:
            raise InputError("-D is for C++, not for a Triton kernel. Leave it out.")
        write_starters(folder, chip, op, include or [], output, force)
        return
    from tiler.scan.new_project import draft_project_file

    file = output or os.path.normpath(os.path.join(folder, PROJECT_FILE))
    if os.path.isfile(file) and not is_stream(file) and not force:
        raise InputError(f"{file} is there already. Replace it with --force, or give -o FILE.")
    with showing_progress():
        text = draft_project_file(folder, file, chip, op, include or (), define or ())
    Output("-o", file).write(text)
    if not is_stream(file):
        print(printable(f"Wrote {file}. Replace each TODO, then: tiler check {shlex.quote(file)}"))
