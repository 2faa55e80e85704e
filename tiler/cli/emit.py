"""`tiler emit`: a plan as code."""

import json
import sys
from dataclasses import replace
from typing import Annotated

import typer

from tiler.cli import options
from tiler.emit.files import check_writable, write_file
from tiler.model.errors import InputError, unknown
from tiler.model.fields import LAYOUTS
from tiler.model.given import Given
from tiler.readers.request import Request
from tiler.report.text import show, table

FORMS = ("struct", "macro", "bin", "host", "tcube", "catlass", "pto", "triton")
VARIANTS = 8
LARGEST_DUMP = 1 << 20


def emit(
    context: typer.Context,
    words: options.Words = None,
    form: Annotated[
        str | None,
        typer.Option("--as", metavar="FORM", help=f"{', '.join(FORMS)}. By default, struct."),
    ] = None,
    chip: options.ChipName = None,
    pins: options.Pins = None,
    cache: options.Cache = None,
    reserve: options.Reserve = None,
    policy: options.Policy = None,
    layout: Annotated[
        str | None,
        typer.Option(
            "--layout", metavar="plain|macro", help="Of the bytes, for bin. Plain by default."
        ),
    ] = None,
    dump: Annotated[
        str | None,
        typer.Option("--decode", metavar="FILE", help="Print the fields in a dump of TilingData."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print decoded fields as JSON.")] = False,
    variants: Annotated[
        int | None,
        typer.Option(
            "--variants",
            metavar="K",
            min=1,
            max=64,
            help=f"The most tilings that host chooses among ({VARIANTS}).",
        ),
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
    ] = None,
    help: options.Help = False,
) -> None:
    """Write the best tiling as code for an operator project.

    Example: tiler emit matmul --m 1:16k --n 4k --k 4k --chip 910b --as host -o tiling.h
    """
    if help:
        options.print_help(context, words)
        return
    form = (form or ("bin" if dump else "struct")).lower()
    if form not in FORMS:
        raise unknown("form", form, FORMS, "--as")
    for option, value, owner in (
        ("layout", layout, "bin"),
        ("decode", dump, "bin"),
        ("variants", variants, "host"),
    ):
        if value is not None and form != owner:
            raise InputError(f"--{option} is for --as {owner}.")
    if (layout := (layout or LAYOUTS[0]).lower().replace("struct", "plain")) not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS, "--layout")
    if (as_json and not dump) or (dump and output):
        raise InputError("--json is for --decode, and -o for everything else.")
    request = options.read_request(
        context, words, chip, pins, cache=cache, reserve=reserve, policy=policy
    )
    if dump:
        _decode(request, dump, layout, as_json)
        return
    from tiler.emit.forms import emitted

    if output is not None:
        check_writable(output)
    elif form == "bin" and sys.stdout.isatty():
        raise InputError("--as bin writes bytes. Add -o FILE, or pipe them.")
    content = emitted(request, form, layout, variants or VARIANTS)
    if output is not None:
        write_file(output, content)
    elif isinstance(content, bytes):
        sys.stdout.buffer.write(content)
    else:
        print(content, end="")


def _decode(request: Request, file: str, layout: str, as_json: bool) -> None:
    """The fields depend on neither the shape nor the chip, so those may be left out."""
    from tiler.emit.binary import decode
    from tiler.emit.struct import structs
    from tiler.readers.cases import cases_of
    from tiler.readers.operators import richest_chip

    try:
        with open(file, "rb") as stream:
            data = stream.read(LARGEST_DUMP + 1)
    except OSError as error:
        raise InputError(f"{file}: cannot read it ({error.strerror}).") from None
    if len(data) > LARGEST_DUMP:
        raise InputError(f"{file}: a dump may have at most {LARGEST_DUMP:,} bytes.")
    operator = request.operator
    sizes = () if operator.file else [Given(s.name, 1) for s in operator.sizes if s.default is None]
    chip = request.chips()[0] if request.chip else richest_chip()
    problem = cases_of(replace(request, shape=(*sizes, *request.shape)), chip, None)[0].problem
    structs(problem)
    values = decode(problem.kernel.fields, data, layout, file)
    if as_json:
        print(json.dumps(values, indent=2))
    else:
        show(table(["field", "value"], [[name, str(value)] for name, value in values.items()]))
