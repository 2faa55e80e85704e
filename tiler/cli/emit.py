"""`tiler emit`: a plan as code."""

from typing import Annotated

import typer

from tiler.cli import options
from tiler.emit.files import write_file
from tiler.model.errors import unknown


def emit(
    context: typer.Context,
    words: options.Words = None,
    form: Annotated[
        str, typer.Option("--as", metavar="FORM", help="struct: a plain TilingData header.")
    ] = "struct",
    chip: options.ChipName = None,
    pins: options.Pins = None,
    cache: options.Cache = None,
    reserve: options.Reserve = None,
    policy: options.Policy = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
    ] = None,
    help: options.Help = False,
) -> None:
    """Write the best tiling as code for an operator project.

    Example: tiler emit matmul --m 4k --n 4k --k 4k --chip 910b --as struct
    """
    if help:
        options.print_help(context, words)
        return
    from tiler.emit.struct import struct_header
    from tiler.proof.best import best_plan

    forms = {"struct": struct_header}
    if form.lower() not in forms:
        raise unknown("form", form, forms, "--as")
    request = options.read_request(
        context, words, chip, pins, cache=cache, reserve=reserve, policy=policy
    )
    code = forms[form.lower()](best_plan(request))
    if output is None:
        print(code, end="")
    else:
        write_file(output, code)
