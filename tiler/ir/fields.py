"""The members of a TilingData struct, and where each lies in its bytes."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tiler.ir.expr import Expr, as_expr

CODES = {
    **{"int8_t": "b", "int16_t": "h", "int32_t": "i", "int64_t": "q"},
    **{"uint8_t": "B", "uint16_t": "H", "uint32_t": "I", "uint64_t": "Q"},
    **{"bool": "?", "float": "f"},
}
"""The types that the vendor's build tool can decode, with their codes for `struct`."""
LAYOUTS = ("plain", "macro")
MACRO_ALIGN = 8
"""In the macro layout, every struct starts and ends on a multiple of this."""

TCUBE = "TCubeTiling"
_TCUBE_NAMES = """
    usedCoreNum M N Ka Kb singleCoreM singleCoreN singleCoreK baseM baseN baseK depthA1 depthB1
    stepM stepN isBias transLength iterateOrder shareMode shareL1Size shareL0CSize shareUbSize
    batchM batchN singleBatchM singleBatchN stepKa stepKb depthAL1CacheUB depthBL1CacheUB
    dbL0A dbL0B dbL0C
    ALayoutInfoB ALayoutInfoS ALayoutInfoN ALayoutInfoG ALayoutInfoD
    BLayoutInfoB BLayoutInfoS BLayoutInfoN BLayoutInfoG BLayoutInfoD
    CLayoutInfoB CLayoutInfoS1 CLayoutInfoN CLayoutInfoG CLayoutInfoS2 BatchNum mxTypePara
"""
TCUBE_FIELDS = tuple(_TCUBE_NAMES.split())
"""Those of the vendor's Matmul library, all `int32_t`."""


@dataclass(frozen=True, eq=False)
class Field:
    """A number, an array of `items`, or a struct of `members`."""

    name: str
    type: str
    value: Expr = as_expr(0)  # noqa: RUF009 (an Expr never changes)
    help: str = ""
    place: str = ""
    items: tuple[Expr, ...] = ()
    members: tuple[Field, ...] = ()

    def at(self, values: Mapping[str, Any]) -> Any:
        if self.members:
            return {member.name: member.at(values) for member in self.members}
        kind = float if self.type == "float" else int
        numbers = [kind(each.at(values)) for each in self.items or (self.value,)]
        return numbers if self.items else numbers[0]

    @property
    def parts(self) -> list[Field]:
        """What an array or a struct is made of, named as in C++."""
        items = enumerate(self.items)
        return [replace(m, name=f"{self.name}.{m.name}") for m in self.members] + [
            replace(self, name=f"{self.name}[{at}]", value=item, items=()) for at, item in items
        ]


def leaves(fields: Iterable[Field]) -> Iterator[Field]:
    """Every number in them, in order."""
    for field in fields:
        yield from leaves(field.parts) if field.parts else (field,)


def flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The numbers in what `Field.at` gives, under the names of `leaves`."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from flatten(f"{name}.{key}" if name else key, member)
    elif isinstance(value, list):
        yield from ((f"{name}[{index}]", item) for index, item in enumerate(value))
    else:
        yield name, value


@dataclass(frozen=True)
class Layout:
    size: int
    align: int
    offsets: dict[str, int]
    """Of every member, at any depth."""


def layout_of(fields: Iterable[Field], convention: str) -> Layout:
    """As C++ lays out a plain struct, or as the vendor's macros do."""
    end, widest = 0, MACRO_ALIGN if convention == "macro" else 1
    offsets = {}
    for field in fields:
        if field.members:
            inner = layout_of(field.parts, convention)
        else:
            size = struct.calcsize(CODES[field.type])
            items = {part.name: index * size for index, part in enumerate(field.parts)}
            inner = Layout(size * max(len(items), 1), size, items)
        start = offsets[field.name] = end + -end % inner.align
        offsets.update({name: start + offset for name, offset in inner.offsets.items()})
        end, widest = start + inner.size, max(widest, inner.align)
    return Layout(end + -end % widest, widest, offsets)
