"""`tiler explain`: where a tiling's time goes, and what would help."""

import json
import os
from typing import Annotated

import typer

from tiler.cli import options
from tiler.emit.files import check_writable, write_file
from tiler.model.errors import InputError
from tiler.report.text import show


def explain(
    context: typer.Context,
    words: options.Words = None,
    chip: options.ChipName = None,
    pins: options.Pins = None,
    cache: options.Cache = None,
    reserve: options.Reserve = None,
    policy: options.Policy = None,
    html: Annotated[
        str | None, typer.Option("--html", metavar="FILE", help="Also save a page of charts.")
    ] = None,
    trace: Annotated[
        str | None,
        typer.Option("--trace", metavar="FILE", help="Also save a Chrome trace, for Perfetto."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    help: options.Help = False,
) -> None:
    """Show a tiling's timeline, its stalls, and what would help.

    A pinned tiling is compared with the golden one.

    Example: tiler explain flash-attn --seq 8k --chip 910b --set Bc=128
    """
    if help:
        options.print_help(context, words)
        return
    from tiler.explain import explanation
    from tiler.proof.best import best_plan
    from tiler.report.explain import explain_json, explain_screen

    request = options.read_request(
        context, words, chip, pins, cache=cache, reserve=reserve, policy=policy
    )
    if not request.operator.timed:
        raise InputError(
            f"{request.operator.file}:1: the kernel has no `steps` to time. Add them, or see "
            "its memory with `tiler plan`."
        )
    inputs = [
        each for each in (request.file, request.operator.file, request.one_chip().file) if each
    ]
    for option, file in (("--html", html), ("--trace", trace)):
        if file == "":
            raise InputError(f"{option} needs the name of a file.")
        if file:
            check_writable(file, inputs)
    if html and trace and os.path.realpath(html) == os.path.realpath(trace):
        raise InputError(f"{html}: --html and --trace each need a file of their own.")
    explained = explanation.explain(best_plan(request))
    if trace:
        from tiler.report.trace import trace_json

        write_file(trace, trace_json(explained.plan, explained.timeline))
    if html:
        from tiler.report.explain_page import explain_page

        write_file(html, explain_page(explained))
    if as_json:
        print(json.dumps(explain_json(explained), indent=2))
    else:
        show(explain_screen(explained))
