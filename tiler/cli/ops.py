"""`tiler ops`: the operators, or one operator's options and tiling parameters."""

import json
from typing import Annotated

import typer

from tiler.inputs.operators import all_operators, load_operator
from tiler.report.operators import operator_details, operator_json, operator_list
from tiler.report.text import show


def ops(
    op: Annotated[
        str | None, typer.Argument(metavar="[OP]", help="An operator's name.", show_default=False)
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the operators, or show one's options and tiling parameters.

    Example: tiler ops matmul
    """
    every = list(all_operators().values())
    if as_json:
        data = operator_json(load_operator(op)) if op else list(map(operator_json, every))
        print(json.dumps(data, indent=2))
    else:
        show(operator_details(load_operator(op)) if op else operator_list(every))
