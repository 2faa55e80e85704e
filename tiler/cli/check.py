"""`tiler check`: prove that tilings fit, for every shape that they serve."""

import json
import os
import sys
from typing import Annotated

import typer

from tiler.cli.options import DefineOption, IncludeOption, TensorOption, parse_pins
from tiler.cli.progress import showing_progress
from tiler.ir.errors import InputError, unknown
from tiler.ir.opened import recorded_inputs
from tiler.ir.words import printable, warn
from tiler.report.check import format_github, format_junit, verdict_screen
from tiler.report.text import show

FORMATS = ("text", "json", "junit", "github")


def _print_schema(wanted: bool) -> None:
    if wanted:
        from tiler.frontends.schema import make_schema

        print(json.dumps(make_schema(), indent=2))
        raise typer.Exit


def _warn_of_left_out(paths: list[str], has_tensors: bool) -> None:
    from tiler.scan.folders import list_left_out

    for remark in list_left_out(paths, recorded_inputs(), has_tensors):
        warn(remark)


def _streams_are_joined() -> bool:
    """As on a terminal, where what went to both would be seen twice."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except (AttributeError, OSError, ValueError):
        return False


def check(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...",
            help="An operator project or its file; Ascend C source; plan, kernel or Triton files, "
            "or folders of them.",
        ),
    ],
    chip: Annotated[
        list[str] | None,
        typer.Option("--chip", metavar="CHIP[,CHIP]", help="Use these in place of each file's."),
    ] = None,
    values: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Set a name in the files that have it, to a value, A,B,C or MIN:MAX[:STEP].",
        ),
    ] = None,
    tensors: TensorOption = None,
    include: IncludeOption = None,
    define: DefineOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    form: Annotated[
        str, typer.Option("--format", metavar="|".join(FORMATS), help="How to print the findings.")
    ] = "text",
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    schema: Annotated[
        bool,
        typer.Option(
            "--schema", is_eager=True, callback=_print_schema, help="Print the files' JSON Schema."
        ),
    ] = False,
) -> None:
    """Prove that tilings keep every rule, for every shape that they serve.

    The code of a project or a Triton kernel is run: name only code that you trust.

    Exit status: 0 if they do, 1 if not, 2 if a file cannot be read.

    Example: tiler check kernels/ --chip 910b,950 --set seq=1:128k
    """
    from tiler.scan.files import NothingToCheckError, check_paths

    if (form := form.lower()) not in FORMATS:
        raise unknown("format", form, FORMATS, "--format")
    if as_json and form not in ("text", "json"):
        raise InputError(f"--json and --format {form} both set the output. Give one.")
    pins = parse_pins(values)
    try:
        with showing_progress():
            verdict = check_paths(
                paths, chip or None, pins, strict, include or (), define or (), tensors or ()
            )
    except NothingToCheckError:
        _warn_of_left_out(paths, bool(tensors))
        raise
    if as_json or form == "json":
        print(json.dumps(verdict.to_dict(), indent=2))
    elif form == "text":
        show(verdict_screen(verdict, strict))
    elif form == "junit":
        print(format_junit(verdict, strict))
    else:
        print(format_github(verdict, strict))
    _warn_of_left_out(paths, bool(tensors))
    unread = [finding for finding in verdict.findings if finding.chip is None]
    if as_json or form != "text" or not _streams_are_joined():
        for each in unread:
            print(printable(f"error: {each.file}:{each.line}: {each.message}"), file=sys.stderr)
    raise typer.Exit(2 if unread else 0 if verdict.ok else 1)
