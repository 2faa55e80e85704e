"""`tiler explain`: where a tiling's time goes, and what would help."""

import json
from typing import Annotated

import typer

from tiler.cli import options
from tiler.emit.guard import Outputs
from tiler.inputs.request import Request
from tiler.ir.errors import InputError
from tiler.report.text import show


def explain(
    context: typer.Context,
    words: options.WordsOrProject = None,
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
    tensors: options.TensorOption = None,
    help: options.Help = False,
) -> None:
    """Show a tiling's timeline, its stalls, and what would help.

    A pinned tiling is compared with the golden one.

    Example: tiler explain flash-attn --seq 8k --chip 910b --set Bc=128
    """
    if help:
        options.print_help(context, words)
        return
    from tiler.report.explain import explain_json, explain_screen
    from tiler.search.explain import explanation
    from tiler.search.plan import find_plan

    request = options.read_request_or_project(
        context, words, chip, pins, tensors, cache=cache, reserve=reserve, policy=policy
    )
    if not isinstance(request, Request):
        from tiler.cli.project import print_explanation

        print_explanation(request, as_json, html, trace)
        return
    if not request.operator.timed:
        raise InputError(
            f"{request.operator.file}:1: the kernel has no `steps` to time. Add them, or see "
            "its memory with `tiler plan`."
        )
    outputs = Outputs()
    page_file, trace_file = outputs.claim("--html", html), outputs.claim("--trace", trace)
    plan = find_plan(request)
    outputs.check()
    explained = explanation.explain(plan)
    if trace_file:
        from tiler.report.trace import trace_json

        trace_file.write(trace_json(explained.plan, explained.timeline))
    if page_file:
        from tiler.report.explain_page import explain_page

        page_file.write(explain_page(explained))
    if as_json:
        print(json.dumps(explain_json(explained), indent=2))
    else:
        show(explain_screen(explained))
