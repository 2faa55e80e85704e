"""`tiler init`: a first project file, written from the project's OpDef."""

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
        str, typer.Argument(metavar="FOLDER", help="It holds op_host/ and op_kernel/.")
    ],
    chip: Annotated[
        str, typer.Option("--chip", metavar="CHIP", help="By default, one that the OpDef lists.")
    ] = "",
    op: Annotated[
        str, typer.Option("--op", metavar="NAME", help="Which OpDef, if there are several.")
    ] = "",
    include: IncludeOption = None,
    define: DefineOption = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help=f"In place of FOLDER/{PROJECT_FILE}."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that is there.")] = False,
) -> None:
    """Write an operator project's op.yaml from its OpDef, with the shapes left to fill in.

    The OpDef is compiled and run: name only code that you trust.

    Example: tiler init my_op/
    """
    from tiler.scan.new_project import draft_project_file

    file = output or os.path.normpath(os.path.join(folder, PROJECT_FILE))
    if os.path.isfile(file) and not is_stream(file) and not force:
        raise InputError(f"{file} is there already. Replace it with --force, or give -o FILE.")
    with showing_progress():
        text = draft_project_file(folder, file, chip, op, include or (), define or ())
    Output("-o", file).write(text)
    if not is_stream(file):
        print(printable(f"Wrote {file}. Replace each TODO, then: tiler check {shlex.quote(file)}"))
