"""The options of every command that plans. Shape options come from the operator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tiler.frontends.targets import open_any_target, open_target, refuse_triton
from tiler.frontends.triton_file.reader import TritonFile, refuse_settings
from tiler.inputs.operators import (
    all_operators,
    is_operator,
    load_built_in,
    operator_key,
    operator_names,
)
from tiler.inputs.request import Request
from tiler.ir.errors import InputError, unknown
from tiler.ir.given import find_name
from tiler.ir.operator import option_flag
from tiler.report.operators import operator_details, operator_list
from tiler.report.text import show

if TYPE_CHECKING:
    from tiler.frontends.dry_run.project_file import ProjectFile
    from tiler.search.project.asking import Question


def _declare_words(others: str) -> Any:
    """`others` is what the command takes besides an operator."""
    return typer.Argument(
        metavar="OP|FILE [SHAPE OPTIONS]",
        help=f"An operator with its shape, {others}.",
        show_default=False,
    )


Words = Annotated[list[str] | None, _declare_words("or a plan or kernel file")]
WordsOrProject = Annotated[list[str] | None, _declare_words("a plan or kernel file, or a project")]
WordsOrTriton = Annotated[list[str] | None, _declare_words("or a plan, kernel or Triton file")]
AnyWords = Annotated[
    list[str] | None, _declare_words("a plan, kernel or Triton file, or a project")
]
ChipName = Annotated[
    list[str] | None,
    typer.Option("--chip", metavar="CHIP", help="A chip's name, a profile, or a CANN .ini file."),
]
Pins = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Pin a tiling parameter, or set a project's param. May be repeated.",
    ),
]
Cache = Annotated[
    str | None,
    typer.Option(
        "--cache",
        metavar="cold|warm|model",
        help="Inputs start in memory (cold, the default), in L2 if they fit (warm), or as inside "
        "a model, whose weights are cold.",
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
    chip: list[str] | None,
    pins: list[str] | None,
    **settings: str | None,
) -> Request:
    target, others = _split_words(context, words)
    return _override(context, open_target(target), others, chip, pins, settings)


def read_request_or_project(
    context: typer.Context,
    words: list[str] | None,
    chip: list[str] | None,
    pins: list[str] | None,
    tensors: list[str] | None,
    **settings: str | None,
) -> Request | Question:
    target, others = _split_words(context, words)
    opened = refuse_triton(open_any_target(target, bool(tensors)))
    return _add_options(context, opened, others, chip, pins, tensors, settings)


def read_any_request(
    context: typer.Context,
    words: list[str] | None,
    chip: list[str] | None,
    pins: list[str] | None,
    tensors: list[str] | None,
    **settings: str | None,
) -> Request | Question | TritonFile:
    target, others = _split_words(context, words)
    opened = open_any_target(target, bool(tensors))
    if not isinstance(opened, TritonFile):
        return _add_options(context, opened, others, chip, pins, tensors, settings)
    refuse_settings({**settings, "tensor": tensors})
    if others:
        raise InputError(
            f"unexpected {others[0]!r}. A Triton kernel's params are given with --set, as in: "
            "--set WIDTH=4096"
        )
    return opened.set_options(chip or None, parse_pins(pins))


def _add_options(
    context: typer.Context,
    opened: Request | ProjectFile,
    others: list[str],
    chip: list[str] | None,
    pins: list[str] | None,
    tensors: list[str] | None,
    settings: Mapping[str, str | None],
) -> Request | Question:
    if isinstance(opened, Request):
        refuse_options("an operator or a kernel file", tensor=tensors)
        return _override(context, opened, others, chip, pins, settings)
    from tiler.search.project.asking import pose_question

    if others:
        raise InputError(
            f"unexpected {others[0]!r}. A project's params and knobs are given with --set, as in: "
            "--set rows=4096"
        )
    file = opened.set_options(chip or None, tensors or (), (), ())
    return pose_question(file, parse_pins(pins), **settings)


def refuse_options(subject: str, **options: object) -> None:
    """For those that were given, and mean nothing for the subject."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"--{name} is not for {subject}. Leave it out.")


def _split_words(context: typer.Context, words: list[str] | None) -> tuple[str, list[str]]:
    """The operator or the file, and the other words."""
    words = list(words or ())
    if any(word.partition("=")[0] == "--model" for word in words):
        raise InputError(
            "--model is for `tiler tune`, as in: tiler tune --model config.json --chip 910b "
            "--trials 0"
        )
    named = (i for i, word in enumerate(words) if word[:1] != "-" and is_operator(word))
    at = next(named, None) if words and words[0].startswith("-") else 0
    if not words or at is None:
        raise InputError(
            f"name an operator or a file first, as in: tiler {context.info_name} flash-attn "
            f"--seq 32768 --chip 910b. The operators are: {', '.join(operator_names())}."
        )
    return words.pop(at), words


def _override(
    context: typer.Context,
    request: Request,
    words: list[str],
    chip: list[str] | None,
    pins: list[str] | None,
    settings: Mapping[str, str | None],
) -> Request:
    shape = _parse_shape_options(context, [request], words)
    return request.overridden(chip or None, shape, parse_pins(pins), settings)


def read_model_requests(
    context: typer.Context,
    words: list[str] | None,
    chip: list[str] | None,
    pins: list[str] | None,
    settings: Mapping[str, str | None],
) -> tuple[list[Request], dict[str, object]]:
    """For the operator that is named, or for each that a model has, with the options that it
    takes. Also gives those options that describe the whole pass."""
    from tiler.inputs.models.forward import OPERATORS
    from tiler.inputs.models.jobs import SERVING_OPTIONS

    words, names = list(words or ()), list(OPERATORS)
    if words and not words[0].startswith("-"):
        if (named := operator_key(words.pop(0))) not in OPERATORS:
            raise unknown("operator of a model", named, OPERATORS)
        names = [named]
    elif pins:
        raise InputError(f"--set is for one operator. Name it first, as in: {OPERATORS[0]}.")
    requests = [Request(load_built_in(name)) for name in names]
    # The small kernels' sizes follow from the others', unless one of them is named.
    main = [Request(load_built_in(name)) for name in dict.fromkeys((*OPERATORS[:3], names[0]))]
    shape = _parse_shape_options(context, main, words)
    serving = {name: shape.pop(name) for name in SERVING_OPTIONS if name in shape}
    for name in shape:
        if not any(request.is_option(name) for request in requests):
            raise unknown(
                f"option of {names[0]}",
                option_flag(name),
                map(option_flag, requests[0].operator.options),
            )
    overridden = []
    for number, request in enumerate(requests):
        own = {
            n: value for n, value in shape.items() if request.is_option(n) and number < len(main)
        }
        overridden.append(request.overridden(chip or None, own, parse_pins(pins), settings))
    return overridden, serving


def _parse_shape_options(
    context: typer.Context, requests: list[Request], words: list[str]
) -> dict[str, object]:
    known = list(dict.fromkeys(name for each in requests for name in each.operator.options))
    flags = {flag.name for each in requests for flag in each.operator.flags}
    shape: dict[str, object] = {}
    remaining = list(words)
    while remaining:
        word = remaining.pop(0)
        option, equals, value = word.partition("=")
        if not option.startswith("-"):
            hint = f"--set {word}" if equals else "an option's name before it"
            raise InputError(f"unexpected {word!r}. Did you mean {hint}?")
        typed = option.lstrip("-")
        name = find_name(typed, known)
        if name is None and (flag := find_name(typed.removeprefix("no-"), flags)):
            shape[flag] = False
        elif name is None:
            requests[0].refuse_as_option(typed, "--set {}=VALUE")
            own = [
                name for param in context.command.params for name in param.opts if name[0] == "-"
            ]
            names = " or ".join(each.operator.name for each in requests)
            raise unknown(f"option of {names}", option, [*map(option_flag, known), *own])
        elif equals:
            shape[name] = value
        elif name in flags:
            shape[name] = True
        elif remaining and not remaining[0].startswith("--"):
            shape[name] = remaining.pop(0)
        else:
            raise InputError(f"{option} needs a value.")
    return shape


TensorOption = Annotated[
    list[str] | None,
    typer.Option(
        "--tensor",
        metavar="NAME=DTYPE[SIDES]",
        help="A tensor of a project, as in 'x=fp16[rows,4096]'. Give rows with --set.",
    ),
]
IncludeOption = Annotated[
    list[str] | None,
    typer.Option("-I", metavar="FOLDER", help="Look for source's includes here too."),
]
DefineOption = Annotated[
    list[str] | None,
    typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro for source."),
]


Patch = Annotated[
    str | None,
    typer.Option("--patch", metavar="FILE", help="Save a project's best values, for git apply."),
]


def parse_pins(texts: list[str] | None) -> dict[str, str]:
    """A name that is set twice has both values."""
    pins: dict[str, str] = {}
    for text in texts or ():
        name, _, value = text.partition("=")
        if not name.strip() or not value.strip() or "=" in value:
            raise InputError(
                f"--set {text}: write one NAME=VALUE for each --set, as in: --set Br=128"
            )
        name = name.strip()
        pins[name] = f"{pins[name]},{value}" if name in pins else value
    return pins
