"""Reads a kernel file. It becomes an operator whose shape options are the file's `params`."""

import keyword
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256

from tiler.frontends.kernel_file.formula import Scope, Term
from tiler.frontends.kernel_file.keys import DESCRIPTION_KEYS, KEYS
from tiler.frontends.kernel_file.parts import Parts
from tiler.inputs.entries import document, items, keyed, pairs, rows
from tiler.inputs.request import Request
from tiler.inputs.several import MAX_LISTED, several
from tiler.inputs.yaml_file import YamlMap
from tiler.ir.builder import Builder
from tiler.ir.check import Breach, Check
from tiler.ir.dtypes import DType, find_dtype, parse_dtype
from tiler.ir.errors import InputError
from tiler.ir.expr import as_expr, each, var
from tiler.ir.given import Given
from tiler.ir.kernel import LARGEST_PARAM, Param
from tiler.ir.operator import Choice, Operator, Size
from tiler.ir.program import Buffer
from tiler.ir.sizes import parse_size

CHECKED_KEYS = ("buffers", "source", "splits", "instructions", "block_dim", "fields", "require")
"""A file with none of these states nothing that could fail."""
SOURCE_KEYS = ("file", "include", "define")


def read_kernel(data: object, file: str) -> Request:
    keys = document(data, file, KEYS)
    if not any(keys[key].value for key in CHECKED_KEYS if key in keys):
        raise InputError(
            f"{file}:1: there is nothing to check. A kernel file lists `buffers` or names a "
            "`source`, and a plan file names an `op`."
        )
    params, shapes = pairs(keys.get("params")), rows(keys.get("shapes"))
    options = _gather_options(params, shapes)
    check_names([*options.values(), *pairs(keys.get("free")), *pairs(keys.get("let"))])
    dtypes = [name for name, given in options.items() if is_dtype(given)]
    name = keys["name"].value if "name" in keys else os.path.basename(file).split(".")[0]
    describe = partial(_describe, keys, list(options), dtypes)
    description = repr([keys[key].value for key in DESCRIPTION_KEYS if key in keys])
    operator = replace(
        make_file_operator(file, str(name), list(options), dtypes, describe),
        digest=sha256(description.encode()).hexdigest()[:16],
        timed=_has_steps(keys),
    )
    return Request(operator, keys.get("chip"), tuple(params), rows=shapes, file=file)


def make_file_operator(
    file: str, name: str, options: list[str], dtypes: list[str], describe: Callable[[Builder], None]
) -> Operator:
    return Operator(
        name=name,
        summary=f"the kernel in {file}",
        example="",
        sizes=tuple(Size(n, "a parameter", bounded=False) for n in options if n not in dtypes),
        flags=(),
        dtypes=(),
        describe=describe,
        choices=tuple(Choice(name, "a dtype", "fp16", _dtype_name) for name in dtypes),
        file=file,
        timed=False,
    )


def _gather_options(params: list[Given], shapes: Sequence[Sequence[Given]]) -> dict[str, Given]:
    options = {given.name: given for given in params}
    from_shapes = {given.name: given for row in shapes for given in row}
    for row in shapes:
        if missing := from_shapes.keys() - options.keys() - {given.name for given in row}:
            place = (row or list(from_shapes.values()))[0].place
            raise InputError(
                f"{place}: a shape lacks {min(missing)}, which another has. Add it there, or "
                "give it a default in `params`."
            )
    for given in (*params, *(given for row in shapes for given in row)):
        if given.value is None:
            raise InputError(f"{given.place}: {given.name} has no value. Give it one.")
    return {**from_shapes, **options}


def check_names(names: list[Given]) -> None:
    seen: dict[str, Given] = {}
    for given in names:
        name = given.name
        if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
            raise InputError(
                f"{given.place}: {name!r} cannot be used in expressions. Start a name with a "
                "letter, go on with letters, digits or _, and avoid words such as `in` and `if`."
            )
        if seen.setdefault(name, given) is not given:
            raise InputError(f"{given.place}: {name} is already defined at {seen[name].place}.")


def is_dtype(given: Given) -> bool:
    return any(find_dtype(value) for value in several(given, given.label(""))[:8])


def _dtype_name(value: object, place: str) -> str:
    return parse_dtype(value, place).name


def _describe(keys: dict[str, Given], options: list[str], dtypes: list[str], k: Builder) -> None:
    scope = Scope(k.kernel.checks)
    scope.terms["cube_cores"] = Term(k.cube_cores)
    scope.terms["vector_cores"] = Term(k.vector_cores)
    for name in options:
        if name in dtypes:
            scope.dtypes[name] = parse_dtype(k.choice(name))
        else:
            scope.terms[name] = Term(var(name))
    for given in pairs(keys.get("free")):
        k.kernel.params.append(_read_free(given))
        scope.terms[given.name] = Term(var(given.name))
    parts = Parts(k.kernel, scope)
    for given in pairs(keys.get("let")):
        scope.define(*given)
    if "source" in keys:
        parts.in_source = _add_source(keys["source"], k, scope)
    parts.read_storage(keys)
    if _has_steps(keys):
        from tiler.frontends.kernel_file.steps import Steps, assign_roles

        Steps(k, parts).read(keys)
        assign_roles(k.kernel)
    parts.read_rest(keys)
    in_shapes = [given for row in rows(keys.get("shapes")) for given in row]
    named = {given.name: given for given in (*reversed(in_shapes), *pairs(keys.get("params")))}
    k.kernel.checks += (_warn_of_unused(named[name]) for name in options if name not in scope.used)


def _warn_of_unused(given: Given) -> Check:
    """Such a name is often a typing slip, and then the values meant for it were never checked."""
    message = f"nothing uses {given.name}, so its values are not checked"
    breach = Breach(message, "use it, or remove it")
    return Check("unchecked", given.name, as_expr(False), lambda _: breach, given.place, "warning")


def _add_source(given: Given, k: Builder, scope: Scope) -> dict[str, tuple[Buffer, DType | None]]:
    """Gives the source's buffers by name, each with the dtype that it is used as."""
    from tiler.frontends.ascendc.analysis import Source
    from tiler.frontends.ascendc.kernel import add_source

    entry = (
        keyed(given, SOURCE_KEYS, ("file",))
        if isinstance(given.value, YamlMap)
        else {"file": given}
    )
    folders = tuple(os.path.normpath(each.path) for each in items(entry.get("include")))
    defines = tuple(str(each.value) for each in items(entry.get("define")))
    source = Source(os.path.normpath(entry["file"].path), folders, defines)
    if not os.path.isfile(source.file):
        raise InputError(
            f"{given.place}: there is no file {source.file}. Its path starts from this file."
        )
    numbers = {name: term.number for name, term in scope.terms.items()}
    reading = add_source(k.kernel, source, numbers, scope.dtypes, override=False)
    scope.used |= reading.used | reading.settable
    computed = (name for name in sorted(reading.used & numbers.keys()) if numbers[name].op == "let")
    k.kernel.handed = {name: numbers[name] for name in computed}
    return {name: (buffer, reading.dtypes.get(name)) for name, buffer in reading.buffers.items()}


def _has_steps(keys: dict[str, Given]) -> bool:
    return "work" in keys or "steps" in keys


def _read_free(given: Given) -> Param:
    place = given.label("")
    values = several(given, place)
    if len(values) > MAX_LISTED:
        raise InputError(f"{place}: a free parameter may have at most {MAX_LISTED:,} values.")
    if not isinstance(values, range):
        values = sorted({parse_size(value, place) for value in values})
    if values[0] < 0 or values[-1] > LARGEST_PARAM:
        raise InputError(f"{place}: a free parameter's values go from 0 to {LARGEST_PARAM:,}.")
    return Param(
        given.name,
        "a free parameter",
        "tile",
        (each(values),),
        1,
        values[0],
        LARGEST_PARAM,
        listed=values,
    )
