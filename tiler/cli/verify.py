"""`tiler verify`: a plan's steps, run in NumPy against the plain formula."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from tiler.cli import options
from tiler.inputs.plan_file import DERIVED
from tiler.inputs.request import Request
from tiler.ir.errors import InputError, unknown
from tiler.ir.plan import Plan
from tiler.report.text import show
from tiler.report.verify import verify_screen


def verify(
    context: typer.Context,
    words: options.Words = None,
    chip: options.ChipName = None,
    pins: options.Pins = None,
    cache: options.Cache = None,
    reserve: options.Reserve = None,
    policy: options.Policy = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    help: options.Help = False,
) -> None:
    """Run a plan's steps core by core and tile by tile, and compare it with the plain formula.

    Example: tiler verify flash-attn --seq 1000 --heads 2 --causal --chip 910b
    """
    if help:
        options.print_help(context, words)
        return
    from tiler.interpret import verify as verdict
    from tiler.search.plan import find_plan

    request = options.read_request(
        context, words, chip, pins, cache=cache, reserve=reserve, policy=policy
    )
    plan = find_plan(request)
    changes = _saved_changes(request, plan)
    result = verdict.verify(plan, changes)
    if as_json:
        problem = {name: getattr(plan, name) for name in ("op", "chip", "shape", "tiling")}
        print(json.dumps({**asdict(result), **problem}, indent=2))
    else:
        show(verify_screen(plan, changes, result))
    raise typer.Exit(not result.ok)


def _saved_changes(request: Request, plan: Plan) -> dict[str, int]:
    """Where a plan file's values are not the tiling's, the kernel would get the file's."""
    planned = {**plan.tiling_data, **{name: getattr(plan, name) for name in DERIVED}}
    changes: dict[str, int] = {}
    if plan.basis.problem.operator.file or plan.basis.problem.chip.gpu:
        return changes
    for given in request.derived.values():
        if given.name not in planned:
            raise unknown("TilingData field", given.name, plan.tiling_data, given.place)
        if given.value != planned[given.name]:
            if type(given.value) is not int or not 0 <= given.value < 1 << 63:
                raise InputError(f"{given.place}: {given.name} must be a whole number from 0 up.")
            changes[given.name] = given.value
    return changes
