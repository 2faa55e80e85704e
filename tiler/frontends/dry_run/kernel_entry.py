"""Finds an operator's kernel and its entry, and writes what the vendor's build would generate."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from tiler.frontends.dry_run import sources
from tiler.frontends.dry_run.compiler import BuildError
from tiler.frontends.dry_run.records import Definition, Project, Struct, Variant
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError

_ENTRY = re.compile(r"\b__global__\b[^;{}]*?\b(\w+)\s*\(([^;{}()]*)\)\s*\{")
_DEFAULT_STRUCT = re.compile(r"\bREGISTER_TILING_DEFAULT\s*\(([^()]+)\)")
_STRUCT_FOR_KEY = re.compile(r'\bREGISTER_TILING_FOR_TILINGKEY\s*\(\s*"([^"]*)"\s*,([^()]+)\)')
_NAMED_STRUCT = re.compile(r"_WITH_STRUCT\s*\(\s*([\w:]+)")
CONSTANT_KEY_TEST = re.compile(r"\bconstexpr\s*\(\s*TILING_KEY_IS\b")
"""A kernel that has this needs a build for each tiling key."""


class Entry(NamedTuple):
    name: str
    parameters: int
    is_template: bool


def name_in_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _squeeze(name: str) -> str:
    """Projects differ on where the underscores go, as in `conv3d_v2` and `conv3_d_v2`."""
    return name.replace("_", "").lower()


def find_kernel_file(project: Project, definition: Definition, chip: Chip) -> str:
    """The file that the OpDef names, or else the one that is called after the operator."""
    folder = Path(project.folder, "op_kernel")
    files = sorted(file for file in folder.rglob("*") if file.suffix in (".cpp", ".asc", ".cc"))
    files = [file for file in files if not sources.is_for_other_chip(str(file), chip)]
    files.sort(key=lambda file: not sources.is_for_chip(str(file), chip))
    for name in filter(None, (definition.kernel_file, definition.name)):
        for file in files:
            if _squeeze(file.stem) == _squeeze(name):
                return str(file)
    with_entry = [file for file in files if "__global__" in sources.read_code(str(file))]
    if len(with_entry) != 1:
        expected = definition.kernel_file or name_in_snake_case(definition.name)
        raise InputError(
            f"{os.path.relpath(folder)} has no kernel of {definition.name} for {chip.name}. "
            f"Its file is expected to be called {expected}.cpp."
        )
    return str(with_entry[0])


def find_entry(code: str, definition: Definition) -> Entry:
    """`code` is the kernel, preprocessed."""
    entries = []
    for found in _ENTRY.finditer(code):
        start = max(code.rfind(sign, 0, found.start()) for sign in ";}{")
        is_template = bool(re.search(r"\btemplate\b", code[start + 1 : found.start()]))
        parameters = found[2].count(",") + 1 if found[2].strip() else 0
        entries.append(Entry(found[1], parameters, is_template))
    for name in filter(None, (definition.kernel_entry, definition.name)):
        for entry in entries:
            if _squeeze(entry.name) == _squeeze(name):
                return entry
    if len(entries) != 1:
        expected = definition.kernel_entry or name_in_snake_case(definition.name)
        raise BuildError(f"the kernel has no __global__ function called {expected}")
    return entries[0]


def list_struct_names(code: str, variant: Variant) -> list[str]:
    """The types that the kernel may read its TilingData as, the likeliest first."""
    names = [variant.selected_struct, *_DEFAULT_STRUCT.findall(code), variant.struct]
    names += _NAMED_STRUCT.findall(code)
    names += [name for _, name in _STRUCT_FOR_KEY.findall(code)]
    return list(dict.fromkeys(name.strip() for name in names if name))


def write_wrapper(file: str, code: str, definition: Definition, variant: Variant) -> str:
    """A source with the kernel's TilingData structs, the kernel, and a way to call it."""
    entry = find_entry(code, definition)
    if entry.is_template and not variant.template:
        raise BuildError(
            f"{entry.name} is a template, and no ASCENDC_TPL_ARGS_DECL is found for it"
        )
    defined = set(re.findall(r"\b(?:struct|class)\s+(?:alignas\s*\(\w+\)\s*)?(\w+)\s*[{:]", code))
    lines: list[str] = []
    for struct in definition.structs.values():
        if struct.name not in defined:
            lines += _write_struct(struct, definition.structs)
    if CONSTANT_KEY_TEST.search(code):
        lines += ["#undef TILING_KEY_IS", "#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))"]
    lines += [*_choose_struct(code, variant), f'#include "{file}"']
    arguments = f"<{', '.join(variant.template)}>" if entry.is_template else ""
    call = f"tiler::Enter(&{entry.name}{arguments}, arguments);"
    if entry.is_template:  # its keys are those of ASCENDC_TPL_SEL, so an `else` may serve one
        call = f"tiler::AcceptKey(); {call}"
    lines.append(f"TILER_EXPORT_ENTRY {{ {call} }}")
    return "\n".join(lines) + "\n"


def _choose_struct(code: str, variant: Variant) -> Iterator[str]:
    """Defines the type that GET_TILING_DATA reads."""
    yield "#if 0"
    for condition, name in _STRUCT_FOR_KEY.findall(code):
        yield f"#elif {condition}"
        yield f"#define TILER_TILING {' '.join(name.split())}"
    default = _DEFAULT_STRUCT.search(code)
    name = variant.selected_struct or (default[1] if default else variant.struct)
    if name:
        yield "#else"
        yield f"#define TILER_TILING {' '.join(name.split())}"
    yield "#endif"


def _write_struct(struct: Struct, nested: Collection[str]) -> Iterator[str]:
    """The host starts each struct, and whatever follows one, on a multiple of 8 B."""
    yield f"#ifndef TILER_FIELDS_{struct.name}"  # the library's own are declared already
    yield f"struct alignas(8) {struct.name} {{"
    follows_struct = False
    for field in struct.fields:
        alignment = "alignas(8) " if follows_struct or field.type in nested else ""
        length = "" if field.count is None else f"[{field.count}]"
        yield f"    {alignment}{field.type} {field.name}{length};"
        follows_struct = field.type in nested
    yield "};"
    yield "#endif"
