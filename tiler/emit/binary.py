"""TilingData as the bytes that a kernel receives, and back."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from tiler.ir.errors import InputError
from tiler.ir.fields import CODES, LAYOUTS, Field, layout_of, leaves


def encode(fields: Sequence[Field], values: Mapping[str, Any], convention: str) -> bytes:
    layout = layout_of(fields, convention)
    data = bytearray(layout.size)
    for leaf in leaves(fields):
        struct.pack_into(f"<{CODES[leaf.type]}", data, layout.offsets[leaf.name], leaf.at(values))
    return bytes(data)


def decode(fields: Sequence[Field], data: bytes, convention: str, file: str) -> dict[str, Any]:
    """Each number by its name. Zeros after the struct are passed over, as dumps have them."""
    layout = layout_of(fields, convention)
    if len(data) < layout.size or any(data[layout.size :]):
        others = [c for c in LAYOUTS if layout_of(fields, c).size == len(data)]
        hint = (
            f"Try --layout {others[0]}" if others else "Check the operator, and that it is binary"
        )
        raise InputError(
            f"{file}: it has {len(data):,} bytes, but this TilingData has {layout.size:,} in the "
            f"{convention} layout. {hint}."
        )
    return {
        leaf.name: struct.unpack_from(f"<{CODES[leaf.type]}", data, layout.offsets[leaf.name])[0]
        for leaf in leaves(fields)
    }
