"""The options of every command that plans. Shape options come from the operator."""

from typing import Annotated

import typer

from tiler.model.errors import InputError, unknown
from tiler.model.given import find_name
from tiler.model.operator import option_flag
from tiler.readers.operators import all_operators, operator_key
from tiler.readers.request import Request
from tiler.readers.targets import open_target
from tiler.report.operators import operator_details, operator_list
from tiler.report.text import show

Words = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="OP|FILE [SHAPE OPTIONS]",
        help="An operator with its shape, a plan file or a kernel file.",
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
    words = list(words or ())
    named = (i for i, word in enumerate(words) if operator_key(word) in all_operators())
    at = next(named, None) if words and words[0].startswith("-") else 0
    if not words or at is None:
        raise InputError(
            f"name an operator or a file first, as in: tiler {context.info_name} flash-attn "
            f"--seq 32768 --chip 910b. The operators are: {', '.join(all_operators())}."
        )
    request = open_target(words.pop(at))
    own = [name for param in context.command.params for name in param.opts if name.startswith("-")]
    return request.overridden(chip, _shape_options(request, words, own), parse_pins(pins), settings)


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
        typed = option.lstrip("-")
        name = find_name(typed, operator.options)
        if name is None and (flag := find_name(typed.removeprefix("no-"), flags)):
            shape[flag] = False
        elif name is None:
            request.refuse_as_option(typed, "--set {}=VALUE")
            known = [*map(option_flag, operator.options), *own]
            raise unknown(f"option of {operator.name}", option, known)
        elif equals:
            shape[name] = value
        elif name in flags:
            shape[name] = True
        elif remaining and not remaining[0].startswith("--"):
            shape[name] = remaining.pop(0)
        else:
            raise InputError(f"{option} needs a value.")
    return shape


def parse_pins(texts: list[str] | None) -> dict[str, str]:
    pins = {}
    for text in texts or ():
        name, _, value = text.partition("=")
        if not name.strip() or not value.strip() or "=" in value:
            raise InputError(
                f"--set {text}: write one NAME=VALUE for each --set, as in: --set Br=128"
            )
        pins[name.strip()] = value
    return pins
