"""The `tiler` command."""

import gc
import json
import re
import sys
import textwrap
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from tiler.cli.streams import OutputError, watch_streams
from tiler.ir.errors import NoTilingError, TilerError
from tiler.ir.opened import recording_inputs
from tiler.ir.words import printable
from tiler.report.text import WIDTH

COMMANDS = (
    "plan",
    "explain",
    "check",
    "init",
    "tune",
    "emit",
    "verify",
    "validate",
    "calibrate",
    "chips",
    "ops",
)
"""Each is the function of that name in the module of that name."""
TAKE_SHAPES = ("plan", "explain", "tune", "emit", "verify")
"""Their shape options, and the help on those, come from the operator."""


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tiler {version('ascend-tiler')}")
        raise typer.Exit


def _tiler(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Plan tilings for Huawei Ascend NPUs, with no NPU.

    Example: tiler plan flash-attn --seq 32768 --chip 910b
    """


def _application(first_word: str) -> typer.Typer:
    """With just the command that is called, since each takes milliseconds to set up."""
    app = typer.Typer(
        callback=_tiler,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    for name in [first_word] if first_word in COMMANDS else COMMANDS:
        shapes = name in TAKE_SHAPES
        register = app.command(
            add_help_option=not shapes, context_settings={"ignore_unknown_options": shapes}
        )
        register(getattr(import_module(f"tiler.cli.{name}"), name))
    return app


def _print_error(text: str) -> None:
    """A terminal would break long lines in mid-word. Elsewhere they stay whole, for searching."""
    text = re.sub(r"(://[^:/\s]*):\S+@", r"\1:***@", text)  # a password in a mistyped option
    for line in map(printable, text.split("\n")):
        if sys.stderr.isatty():
            line = textwrap.fill(
                line,
                WIDTH,
                subsequent_indent="    ",
                break_long_words=False,
                break_on_hyphens=False,
            )
        print(line, file=sys.stderr)


def run(arguments: list[str]) -> None:
    """Ends in SystemExit."""
    try:
        with recording_inputs():
            _application(arguments[0] if arguments else "")(arguments, prog_name="tiler")
    except TilerError as error:
        if isinstance(error, NoTilingError) and "--json" in arguments:
            with suppress(OutputError):  # the first error is the one to report
                print(json.dumps({"error": str(error)}))
        _print_error(f"error: {error}")
        sys.exit(error.exit_status)


def main() -> None:
    watch_streams()
    # Nearly all that a short run allocates lives to its end, so collecting only costs time.
    gc.set_threshold(500_000)
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()
