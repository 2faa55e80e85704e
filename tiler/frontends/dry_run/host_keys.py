"""Reads a templated kernel entry's arguments back from a tiling key."""

import re
from typing import Any, NamedTuple

from tiler.frontends.dry_run import compiler, sources
from tiler.frontends.dry_run.element_types import ELEMENT_TYPES, FORMATS
from tiler.frontends.dry_run.records import Call, TemplateArgument

_INPUT, _OUTPUT = 100_000_000, 900_000_000
"""What `ASCENDC_TPL_INPUT` and `ASCENDC_TPL_OUTPUT` add to a tensor's position."""
_INVALID_KEY = (1 << 64) - 1
_BUILD_CONDITION = re.compile(
    r"^\s*#\s*(?:el)?if.*(?:DTYPE_|FORMAT_|__CCE_|__NPU_|__DAV_)", re.MULTILINE
)


class Instance(NamedTuple):
    """The kernel that a key selects."""

    arguments: tuple[TemplateArgument, ...] = ()
    struct: str = ""
    kernel_type: int | None = None
    problem: str = ""
    """Why no kernel is built for the key."""
    confirmed: bool = True
    """False if the selections could not be read, so that the kernel may not exist."""


def write_key_source(header: str) -> str:
    """A source that registers the declaration and the selections in a kernel's header."""
    lines = [
        "#undef ASCENDC_TPL_ARGS_DECL",
        "#define ASCENDC_TPL_ARGS_DECL TILER_DECLARE_FOR_KERNEL",
    ]
    # Selections that differ from one build of the kernel to the next cannot be read here.
    if not _BUILD_CONDITION.search(sources.read_code(header)):
        lines += ["#undef ASCENDC_TPL_SEL", "#define ASCENDC_TPL_SEL TILER_SELECT"]
    lines.append(f'#include "{header}"')
    return compiler.save_text("kernel_key.cpp", "\n".join(lines) + "\n")


def find_instance(declaration: Any, key: int, call: Call) -> Instance:
    """`declaration` is as `cpp/host/template_key.cpp` describes it."""
    if key == _INVALID_KEY:
        return Instance(problem="GET_TPL_TILING_KEY was given a value that is not declared")
    arguments, values, rest = [], {}, key
    for kind, name, bits, declared in declaration["parts"]:
        rest, value = divmod(rest, 1 << bits)
        if kind == "uint":
            if value >= len(declared):
                return Instance(problem=f"it gives {name} none of the declared values")
            value = declared[value]
        arguments.append(TemplateArgument(kind, value))
        values[name] = value
    if rest:
        return Instance(problem="it has more bits than ASCENDC_TPL_ARGS_DECL declares")
    shared = next((each.value for each in arguments if each.kind == "kernel_type"), None)
    if not declaration["selections"]:
        return Instance(tuple(arguments), kernel_type=shared, confirmed=False)
    for selection in declaration["selections"]:
        if all(_allows(part, values, call) for part in selection):
            struct = next((name for kind, name, _, _ in selection if kind == "struct"), "")
            types = (listed[0] for kind, _, _, listed in selection if kind == "runs_on")
            return Instance(tuple(arguments), struct, next(types, shared))
    shown = ", ".join(f"{name} = {value}" for name, value in values.items())
    return Instance(tuple(arguments), problem=f"no ASCENDC_TPL_ARGS_SEL allows {shown}")


def make_first_key(declaration: Any, call: Call) -> int:
    """The key of the first instance that is selected or, if none is, of the first declared."""
    selection = next(iter(declaration["selections"]), ())
    selected = {name: listed for _, name, _, listed in selection}
    key = 0
    for kind, name, bits, declared in reversed(declaration["parts"]):
        value = next(iter(selected.get(name) or declared), 0)
        if kind in ("datatype", "format"):
            value = _resolve(value, kind, call) or 0
        elif kind == "uint":
            value = declared.index(value) if value in declared else 0
        key = key << bits | value
    return key


def _allows(part: Any, values: dict[str, int], call: Call) -> bool:
    kind, name, _, listed = part
    if name not in values or kind == "struct":
        return True
    if kind in ("datatype", "format"):
        listed = [_resolve(value, kind, call) for value in listed]
    return values[name] in listed


def _resolve(value: int, kind: str, call: Call) -> int | None:
    """A value may stand for the dtype or the format of one of the call's tensors."""
    if value < _INPUT:
        return value
    ports, at = (
        (call.outputs, value - _OUTPUT) if value >= _OUTPUT else (call.inputs, value - _INPUT)
    )
    if at >= len(ports) or not ports[at]:
        return None
    tensor = ports[at][0]
    return FORMATS[tensor.format] if kind == "format" else ELEMENT_TYPES[tensor.dtype].code
