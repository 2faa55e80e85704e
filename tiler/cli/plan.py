"""`tiler plan`: the best tiling for one shape, or for each row of a list."""

import json
from typing import Annotated

import typer

from tiler.cli.options import (
    AnyWords,
    Cache,
    ChipName,
    Help,
    Patch,
    Pins,
    Policy,
    Reserve,
    TensorOption,
    print_help,
    read_any_request,
    refuse_options,
)
from tiler.emit.guard import Outputs, same_file
from tiler.emit.plan_file import plan_yaml, read_comments
from tiler.frontends.triton_file.reader import TritonFile
from tiler.inputs.request import Request
from tiler.ir.errors import InputError, TilerError
from tiler.ir.plan import Plan
from tiler.report.plan import describe_taker, plan_json, plan_screen, plan_table
from tiler.report.text import show


def plan(
    context: typer.Context,
    words: AnyWords = None,
    chip: ChipName = None,
    pins: Pins = None,
    cache: Cache = None,
    reserve: Reserve = None,
    policy: Policy = None,
    shapes: Annotated[
        str | None, typer.Option("--shapes", metavar="CSV", help="Plan each row of this file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Also save a plan file.")
    ] = None,
    tensors: TensorOption = None,
    patch: Patch = None,
    help: Help = False,
) -> None:
    """Find the best tiling, and show why it is best.

    Example: tiler plan flash-attn --seq 32768 --chip 910b
    """
    if help:
        print_help(context, words)
        return
    request = read_any_request(
        context, words, chip, pins, tensors, cache=cache, reserve=reserve, policy=policy
    )
    if isinstance(request, TritonFile):
        from tiler.cli.triton import print_plan

        refuse_options("a Triton kernel", shapes=shapes, output=output, patch=patch)
        print_plan(request, as_json)
        return
    if not isinstance(request, Request):
        from tiler.cli.project import plan_project

        refuse_options("a project", shapes=shapes, output=output)
        raise typer.Exit(plan_project(request, as_json, patch))
    refuse_options("an operator or a kernel file", patch=patch)
    if shapes is None:
        _plan_one(request, as_json, output)
    elif output is None:
        raise typer.Exit(_plan_rows(request, shapes, as_json))
    else:
        raise InputError("-o saves one plan. With --shapes, add --json and redirect the output.")


def _plan_one(request: Request, as_json: bool, output: str | None) -> None:
    from tiler.search.advice import advise_on_shape
    from tiler.search.plan import find_plan
    from tiler.search.solve import neighbours
    from tiler.search.takers import find_taker

    refresh = output is not None and _refreshes(request, output)
    saved = Outputs().claim("-o", output, may_be_input=refresh)
    best = find_plan(request)
    nearby, advice, taker = neighbours(best), advise_on_shape(best), find_taker(best)
    if saved:
        comments = read_comments(saved.file) if refresh else ""
        saved.write(comments + plan_yaml(best, saved.file))
    if as_json:
        print(json.dumps(plan_json(best, nearby, advice, taker), indent=2))
    else:
        show(plan_screen(best, nearby, advice, describe_taker(best, taker)))


def _refreshes(request: Request, output: str) -> bool:
    """Whether `output` is the plan file that was read. One plan must be able to stand for it."""
    file = request.file
    if file is None or file == request.operator.file or not same_file(file, output):
        return False
    from tiler.inputs.plan_file import find_several

    if place := find_several(file):
        raise InputError(
            f"{place}: this has several values, which -o {output} would replace with one. "
            "Choose another path for -o."
        )
    return True


def _plan_rows(base: Request, file: str, as_json: bool) -> int:
    """A row that fails does not stop the rest. Returns the worst exit status."""
    from tiler.inputs.shape_list import read_shapes
    from tiler.search.plan import find_plan

    status = 0
    results: list[tuple[dict[str, str], Plan | str]] = []
    for request, row in read_shapes(file, base):
        result: Plan | str
        try:
            result = find_plan(request)
        except TilerError as error:
            status = max(status, error.exit_status)
            result = f"{row.place}: {error.drop_place(row.place)}"
        if as_json:
            line = result.to_dict() if isinstance(result, Plan) else {"error": result}
            print(json.dumps({**line, "columns": row.extra}), flush=True)
        else:
            results.append(({**row.extra, **row.values}, result))
    if not as_json:
        show(plan_table(results))
    return status
