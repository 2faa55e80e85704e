"""Writes a `Call` as the line that `cpp/host/run.cpp` reads."""

import struct
from collections.abc import Sequence
from typing import Any

from tiler.frontends.dry_run.element_types import ELEMENT_TYPES, FORMATS
from tiler.frontends.dry_run.records import Attribute, Call, Definition, Tensor
from tiler.ir.errors import InputError, unknown

_MOST_DIMENSIONS = 25
_PACKING = {"bool": "<?", "int": "<q", "float": "<f"}


def write_call(call: Call, definition: Definition) -> str:
    words = ["run"]
    for ports in (call.inputs, call.outputs):
        words.append(str(len(ports)))
        for tensors in ports:
            words.append(str(len(tensors)))
            words += map(_write_tensor, tensors)
    words.append(str(len(call.attributes)))
    words += map(_write_attribute, definition.attributes, call.attributes)
    return " ".join(words)


def _write_tensor(tensor: Tensor) -> str:
    dtype, shape, layout, data = tensor
    if layout not in FORMATS:
        raise unknown("format", layout, FORMATS, "")
    if shape is not None and len(shape) > _MOST_DIMENSIONS:
        raise InputError(f"a shape may have at most {_MOST_DIMENSIONS} dimensions.")
    dims = "-1" if shape is None else " ".join(map(str, (len(shape), *shape)))
    values = "0" if data is None else f"1 x{data.hex()}"
    return f"{ELEMENT_TYPES[dtype].code} {FORMATS[layout]} {dims} {values}"


def _write_attribute(attribute: Attribute, value: Any) -> str:
    kind = attribute.kind
    try:
        if kind == "list_list_int":
            return " ".join([f"lists {len(value)}", *(_write_list("int", row) for row in value)])
        if kind.startswith("list_"):
            return f"list {_write_list(kind.removeprefix('list_'), value)}"
        form = "float" if kind == "float" else "value"
        return f"{form} x{_pack(kind, value).hex()}"
    except (struct.error, TypeError, OverflowError):
        raise InputError(
            f"the attribute {attribute.name} cannot be {value!r}. Give it a value of the kind "
            f"{kind}."
        ) from None


def _write_list(kind: str, values: Sequence[Any]) -> str:
    return f"{len(values)} x{b''.join(_pack(kind, value) for value in values).hex()}"


def _pack(kind: str, value: Any) -> bytes:
    if kind == "string":
        return str(value).encode() + b"\0"
    return struct.pack(_PACKING[kind], value)
