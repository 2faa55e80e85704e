"""The `tiler` command."""

import io
import json
import sys
from typing import Annotated

import typer

from tiler.cli.chips import chips
from tiler.cli.emit import emit
from tiler.cli.ops import ops
from tiler.cli.plan import plan
from tiler.model.errors import NoTilingError, TilerError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (plan, emit):  # their shape options, and help on those, come from the operator
    app.command(add_help_option=False, context_settings={"ignore_unknown_options": True})(command)
app.command()(chips)
app.command()(ops)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tiler {version('ascend-tiler')}")
        raise typer.Exit


@app.callback()
def _tiler(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Plan tilings for Huawei Ascend NPUs, with no NPU.

    Example: tiler plan flash-attn --seq 32768 --chip 910b
    """


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(arguments, prog_name="tiler")
    except TilerError as error:
        if isinstance(error, NoTilingError) and "--json" in arguments:
            print(json.dumps({"error": str(error)}))
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
