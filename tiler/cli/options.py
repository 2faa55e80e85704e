"""The options of every command that plans. Shape options come from the operator."""

from typing import Annotated

import typer

from tiler.model.errors import InputError, unknown
from tiler.model.given import name_key
from tiler.model.operator import option_flag
from tiler.readers.operators import all_operators, operator_key
from tiler.readers.plan_file import open_target
from tiler.readers.request import Request
from tiler.report.operators import operator_details, operator_list
from tiler.report.text import show

Words = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="OP|FILE [SHAPE OPTIONS]",
        help="An operator with its shape, or a plan file.",
        show_default=False,
    ),
]
ChipName = Annotated[
    str | None,
    typer.Option("--chip", metavar="CHIP", help="A chip's name, a profile, or a CANN .ini file."),
]
Pins = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Pin a tiling parameter. May be repeated."),
]
Cache = Annotated[
    str | None,
    typer.Option(
        "--cache",
        metavar="cold|warm",
        help="Inputs start in memory (cold, the default), or in L2 if they fit.",
    ),
]
Reserve = Annotated[
    str | None,
    typer.Option(
        "--reserve", metavar="BYTES", help="UB to leave free. By default, the chip's own reserve."
    ),
]
Policy = Annotated[
    str | None,
    typer.Option("--policy", metavar="best|vendor", help="Search, or follow the vendor's rule."),
]
Help = Annotated[
    bool, typer.Option("--help", "-h", help="Show this, and the options of OP if one is named.")
]


def print_help(context: typer.Context, words: list[str] | None) -> None:
    operators = all_operators()
    named = next((operators[k] for k in map(operator_key, words or ()) if k in operators), None)
    print(context.get_help(), end="\n\n")
    show(operator_details(named) if named else operator_list(list(operators.values())))


def read_request(
    context: typer.Context,
    words: list[str] | None,
    chip: str | None,
    pins: list[str] | None,
    **settings: str | None,
) -> Request:
    target, *rest = words or [""]
    if not target or target.startswith("-"):
        raise InputError(
            f"name an operator or a plan file first, as in: tiler {context.info_name} flash-attn "
            f"--seq 32768 --chip 910b. The operators are: {', '.join(all_operators())}."
        )
    request = open_target(target)
    own = [name for param in context.command.params for name in param.opts if name.startswith("-")]
    shape = _shape_options(request, rest, own)
    return request.overridden(chip, shape, dict(map(_pin, pins or ())), settings)


def _shape_options(request: Request, words: list[str], own: list[str]) -> dict[str, object]:
    operator = request.operator
    flags = {flag.name for flag in operator.flags}
    shape: dict[str, object] = {}
    remaining = list(words)
    while remaining:
        word = remaining.pop(0)
        option, equals, value = word.partition("=")
        if not option.startswith("-"):
            hint = f"--set {word}" if equals else "an option's name before it"
            raise InputError(f"unexpected {word!r}. Did you mean {hint}?")
        name = name_key(option.lstrip("-"))
        if name not in operator.options:
            known = [*map(option_flag, operator.options), *own]
            raise unknown(f"option of {operator.name}", option, known)
        if equals:
            shape[name] = value
        elif name in flags:
            shape[name] = True
        elif remaining and not remaining[0].startswith("--"):
            shape[name] = remaining.pop(0)
        else:
            raise InputError(f"{option} needs a value.")
    return shape


def _pin(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name.strip() or not value.strip() or "=" in value:
        raise InputError(f"--set {text}: write one NAME=VALUE for each --set, as in: --set Br=128")
    return name.strip(), value
