"""Finds a directly launched kernel's declaration, and writes the call that launches it."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from tiler.frontends.dry_run.commas import split_at_commas
from tiler.frontends.dry_run.compiler import CPP
from tiler.frontends.dry_run.launch_form import LaunchForm, Passed
from tiler.frontends.dry_run.mirror import write_line_mark
from tiler.frontends.dry_run.records import Launching
from tiler.ir.given import line_of

_KERNEL = re.compile(r"\b__global__\b[^;{}]*?\b(\w+)\s*\(([^;{}()]*)\)\s*\{")
_CORES = re.compile(r"__(vector|cube)__|__mix__\((\d),(\d)\)")
_LAUNCHINGS = {
    **dict.fromkeys(("vector", "01"), Launching.VECTOR),
    **dict.fromkeys(("cube", "10"), Launching.CUBE),
    **{"11": Launching.ONE_TO_ONE, "12": Launching.ONE_TO_TWO},
}


class Declared(NamedTuple):
    parameters: tuple[str, ...]
    """Their names."""
    launching: Launching


def list_kernels(code: str) -> dict[str, Declared]:
    """The `__global__` functions of a preprocessed source, by name."""
    kernels = {}
    for found in _KERNEL.finditer(code):
        start = max(code.rfind(sign, 0, found.start()) for sign in ";}{")
        cores = _CORES.search("".join(code[start + 1 : found.start(1)].split()))
        kind = "".join(cores.groups("")) if cores else ""
        declared = [each for each in split_at_commas(found[2], "(<") if each != "void"]
        names = (re.findall(r"\w+", each.partition("=")[0])[-1] for each in declared)
        kernels[found[1]] = Declared(tuple(names), _LAUNCHINGS.get(kind, Launching.INFERRED))
    return kernels


def list_leaves(form: LaunchForm, declared: Declared) -> Iterator[tuple[str, Passed]]:
    """Each argument or field that is no struct, with its name in the kernel."""
    for name, argument in zip(declared.parameters, form.arguments, strict=True):
        if argument.kind == "struct":
            yield from ((name + path, field) for path, field in argument.fields)
        else:
            yield name, argument


def write_call(source: str, kernel: str, place: str, form: LaunchForm, declared: Declared) -> str:
    """A source that includes the kernel and calls it, with the help of `cpp/kernel/direct.h`.

    The runtime's `arguments` are the tensors, then room for each struct, and then the numbers.
    What comes of the project file is marked with its lines, for errors and findings to name.
    """
    types = [each.text for each in form.arguments if each.kind == "struct" and each.text]
    lines = [f"#define TILER_TILING {name}" for name in types[-1:]]
    lines += ['#include "kernel/direct.h"', *_write_dtype_names(source)]
    lines += [f'#include "{source}"', "TILER_EXPORT_ENTRY {"]
    lines += [f"const uint8_t* tilerNumbers = arguments[{len(form.tensors) + form.structs}];"]
    lines += [_mark(place), f"const auto tilerEntry = &{kernel};"]
    for at, (name, argument) in enumerate(zip(declared.parameters, form.arguments, strict=True)):
        lines += _write_argument(at, name, argument, len(form.tensors))
    passed = ", ".join(f"tilerArgument{at}" for at in range(len(form.arguments)))
    lines += [write_line_mark("<launch>", 1), f"tilerEntry({passed});", "}"]
    return "\n".join(lines) + "\n"


def _write_dtype_names(source: str) -> Iterator[str]:
    """In a `.asc` file, DT_FLOAT and its like are no macros, so a user may declare them too."""
    if source.lower().endswith(".asc"):
        constants = (CPP / "kernel" / "constants.h").read_text(encoding="utf-8")
        for name, code in re.findall(r"#define (DT_\w+) (\d+)", constants):
            yield f"#undef {name}\nnamespace AscendC {{ constexpr int {name} = {code}; }}"


def _mark(place: str) -> str:
    file, line = line_of(place)
    return write_line_mark(os.path.abspath(file), line)


def _write_argument(at: int, name: str, argument: Passed, tensors: int) -> Iterator[str]:
    variable, kind = f"tilerArgument{at}", f"tiler::Parameter<decltype(tilerEntry), {at}>"
    if argument.kind == "struct":
        struct = f"tilerStruct{at}"
        yield _mark(argument.place)
        yield f"{argument.text or f'tiler::StructFor<{kind}>'} {struct}{{}};"
        for path, field in argument.fields:
            yield _mark(field.place)
            yield f'TILER_PASS({struct}{path}, {_write_value(field)}, "{name}{path}");'
        room = f"arguments[{tensors + argument.position}]"
        yield _mark(argument.place)
        yield f"auto {variable} = tiler::PassStruct<{kind}>({struct}, {room});"
    else:
        yield _mark(argument.place)
        yield f'{kind} {variable}{{}}; TILER_PASS({variable}, {_write_value(argument)}, "{name}");'


def _write_value(value: Passed) -> str:
    if value.kind == "tensor":
        return f"arguments[{value.position}]"
    if value.kind == "number":
        return f"tiler::ReadGiven(tilerNumbers, {value.position})"
    return value.text or "nullptr"
