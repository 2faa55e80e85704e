"""Reads a kernel file's `fields`: numbers, arrays, nested structs and TCubeTilings."""

import re
from collections.abc import Sequence

from tiler.checks.tcube import check_tcube
from tiler.frontends.kernel_file.formula import Scope
from tiler.frontends.kernel_file.keys import ITEM_KEYS, ITEM_NEEDS
from tiler.inputs.entries import flag, items, keyed, pairs
from tiler.inputs.yaml_file import YamlList
from tiler.ir.dtypes import FP32, find_dtype
from tiler.ir.errors import InputError, unknown
from tiler.ir.expr import Expr, as_expr
from tiler.ir.fields import CODES, TCUBE, TCUBE_FIELDS, Field
from tiler.ir.given import Given
from tiler.ir.kernel import Kernel

MAX_NESTING = 8
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?f?")


def read_fields(given: Given | None, kernel: Kernel, scope: Scope, depth: int = 0) -> list[Field]:
    if given and depth > MAX_NESTING:
        raise InputError(f"{given.place}: structs may be nested at most {MAX_NESTING} deep.")
    return [_read_field(each, kernel, scope, depth) for each in pairs(given)]


def _read_field(given: Given, kernel: Kernel, scope: Scope, depth: int) -> Field:
    entry = keyed(given, ITEM_KEYS["fields"], ITEM_NEEDS["fields"])
    kind, help = str(entry["type"].value), str(entry["help"].value) if "help" in entry else ""
    if kind.rpartition("::")[2].lower() == TCUBE.lower():
        members = _read_tcube(given, kernel, scope)
        return Field(given.name, TCUBE, help=help, place=given.place, members=members)
    if "fields" in entry:
        keyed(given, ("type", "fields", "help"))
        members = tuple(read_fields(entry["fields"], kernel, scope, depth + 1))
        _refuse_if_empty(entry["fields"], members)
        return Field(given.name, kind, help=help, place=given.place, members=members)
    value = keyed(given, ("type", "value", "help"), ("value",))["value"]
    kind = _read_number_type(entry["type"])
    numbers = tuple(_read_number(item, kind, scope) for item in items(value))
    if isinstance(value.value, YamlList):
        _refuse_if_empty(value, numbers)
        return Field(given.name, kind, help=help, place=given.place, items=numbers)
    help = help or (str(value.value) if numbers[0].names else "")
    return Field(given.name, kind, numbers[0], help, given.place)


def _refuse_if_empty(given: Given, parts: Sequence[object]) -> None:
    if not parts:
        raise InputError(f"{given.place}: {given.name} is empty. Fill it, or remove the field.")


def _read_number_type(given: Given) -> str:
    dtype = find_dtype(given.value)
    for kind in CODES:
        if dtype and (dtype is FP32 if kind == "float" else kind.removesuffix("_t") == dtype.name):
            return kind
    raise unknown("field type", given.value, (*CODES, TCUBE), given.place)


def _read_number(given: Given, kind: str, scope: Scope) -> Expr:
    if kind == "float" and _DECIMAL.fullmatch(text := str(given.value)):
        return as_expr(float(text.removesuffix("f")))
    return scope.number(given.value, given.place)


def _read_tcube(given: Given, kernel: Kernel, scope: Scope) -> tuple[Field, ...]:
    """Members that are left out are 0. With the inputs' `dtype`, the library's rules apply."""
    entry = keyed(given, [key for key in ITEM_KEYS["fields"] if key != "value"], ("fields",))
    members = {name: Field(name, "int32_t", place=given.place) for name in TCUBE_FIELDS}
    for member in pairs(entry["fields"]):
        if member.name not in members:
            raise unknown(f"member of {TCUBE}", member.name, members, member.place)
        value = scope.number(member.value, member.place)
        members[member.name] = Field(member.name, "int32_t", value, place=member.place)
    if "dtype" in entry:
        values = {name: member.value for name, member in members.items()}
        operands = scope.dtype(*entry["dtype"][1:]), flag(entry, "trans_a"), flag(entry, "trans_b")
        kernel.checks += check_tcube(values, kernel.chip, *operands, given.place)
    return tuple(members.values())
