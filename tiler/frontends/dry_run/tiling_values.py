"""Reads TilingData's bytes by name. A plain struct's layout comes from its debug information."""

import re
import shutil
import struct
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import prod

from tiler.frontends.dry_run.records import Struct, StructField

MOST_ITEMS = 4
"""Of an array, so many are read."""
_CODES = {
    **{"int8_t": "b", "int16_t": "h", "int32_t": "i", "int64_t": "q", "int": "i", "bool": "?"},
    **{"uint8_t": "B", "uint16_t": "H", "uint32_t": "I", "uint64_t": "Q", "size_t": "Q"},
    **{"float": "f", "double": "d", "char": "b"},
}
_ENTRY = re.compile(r" <(\d+)><([0-9a-f]+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)")
_ATTRIBUTE = re.compile(r"\s+<[0-9a-f]+>\s+DW_AT_(\w+)\s*: (?:\(.*?\):? )*(.*)")
_ALIASES = ("typedef", "const_type", "volatile_type")


def unpack(
    data: bytes, names: Sequence[str], structs: Mapping[str, Struct]
) -> dict[str, int | float]:
    """As the first of the named structs that has the data's size, or else the first that fits."""
    known = [structs[bare] for name in names if (bare := name.rpartition("::")[2]) in structs]
    exact = [each for each in known if 0 <= len(data) - each.size < 8]
    fitting = exact or [each for each in known if each.size <= len(data)]
    return dict(_read_struct(data, 0, "", fitting[0], structs)) if fitting else {}


def _read_struct(
    data: bytes, start: int, prefix: str, layout: Struct, structs: Mapping[str, Struct]
) -> Iterator[tuple[str, int | float]]:
    for each in layout.fields:
        nested, code = structs.get(each.type), _CODES.get(each.type.removeprefix("std::"))
        size = nested.size if nested else struct.calcsize(code or "x")
        for index in range(1 if each.count is None else min(each.count, MOST_ITEMS)):
            name = prefix + each.name + ("" if each.count is None else f"[{index}]")
            at = start + each.offset + index * size
            if nested:
                yield from _read_struct(data, at, f"{name}." if name else "", nested, structs)
            elif code and at + size <= len(data):
                (value,) = struct.unpack_from(f"<{code}", data, at)
                yield name, float(f"{value:.6g}") if code in "fd" else int(value)


@dataclass
class _Entry:
    """One entry of DWARF's tree."""

    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["_Entry"] = field(default_factory=list)

    def read_number(self, name: str, default: int = 0) -> int:
        words = self.attributes.get(name, "").strip("<>").split()
        return int(words[0], 0) if words else default


@cache
def _read_entries(binary: str) -> dict[int, _Entry]:
    """By their offsets. There are none if readelf is missing."""
    tool = shutil.which("readelf") or shutil.which("llvm-readelf")
    if tool is None:
        return {}
    run = subprocess.run([tool, "--debug-dump=info", binary], capture_output=True, check=False)
    entries: dict[int, _Entry] = {}
    path = [_Entry("")]
    for line in run.stdout.decode(errors="replace").splitlines():
        if started := _ENTRY.match(line):
            entries[int(started[2], 16)] = entry = _Entry(started[3])
            del path[int(started[1]) + 1 :]
            path[-1].children.append(entry)
            path.append(entry)
        elif attribute := _ATTRIBUTE.match(line):
            path[-1].attributes[attribute[1]] = attribute[2].strip()
    return entries


def read_structs(binary: str, names: Sequence[str]) -> dict[str, Struct]:
    """Those of an object file with these names, and the structs that they hold."""
    entries = _read_entries(binary)
    wanted = {name.rpartition("::")[2] for name in names}
    structs: dict[str, Struct] = {}

    def name_type(entry: _Entry) -> tuple[str, int | None]:
        """Its name in `_CODES` or in `structs`, and its length if it is an array."""
        inner = entries.get(entry.read_number("type", -1))
        if entry.tag in (*_ALIASES, "enumeration_type", "member", "inheritance") and inner:
            return name_type(inner)
        if entry.tag == "array_type" and inner:
            sides = (
                side.read_number("count", side.read_number("upper_bound") + 1)
                for side in entry.children
            )
            return name_type(inner)[0], prod(sides)
        if entry.tag in ("structure_type", "class_type"):
            fields = []
            for member in entry.children:
                if "data_member_location" in member.attributes:
                    kind, count = name_type(member)
                    offset = member.read_number("data_member_location")
                    fields.append(
                        StructField(member.attributes.get("name", ""), kind, offset, count)
                    )
            name = f"struct {id(entry)}"
            structs[name] = Struct(name, entry.read_number("byte_size"), tuple(fields))
            return name, None
        return _name_number_type(entry), None

    for entry in entries.values():
        name = entry.attributes.get("name", "")
        is_type = entry.tag in ("structure_type", "class_type", "typedef")
        is_wanted = is_type and name in wanted and "declaration" not in entry.attributes
        if is_wanted and (layout := structs.get(name_type(entry)[0])):
            structs[name] = layout
    return structs


def _name_number_type(entry: _Entry) -> str:
    encoding, bits = entry.attributes.get("encoding", ""), 8 * entry.read_number("byte_size")
    if "float" in encoding:
        return "float" if bits == 32 else "double"
    if "boolean" in encoding:
        return "bool"
    return f"uint{bits}_t" if "unsigned" in encoding else f"int{bits}_t" if encoding else ""
