"""Turns what a host library registers into the `Definition` of one operator on one chip."""

import itertools
import os
import re
from typing import Any, Literal

from tiler.frontends.dry_run.element_types import BY_CODE
from tiler.frontends.dry_run.records import (
    Attribute,
    AttrValue,
    Definition,
    Place,
    Port,
    Struct,
    StructField,
)
from tiler.ir.errors import InputError, unknown

_OPTIONAL = 1
_KINDS: dict[int, Literal["optional", "dynamic"]] = {_OPTIONAL: "optional", 3: "dynamic"}
"""By the value of `ops::Option`."""
_MOST_COMBINATIONS = 4096
_NO_CONFIG: Any = {"inputs": [], "outputs": [], "settings": {}}
_SCALARS: dict[str, Any] = {"bool": bool, "int": int, "float": float, "string": str}


def _squeeze(name: str) -> str:
    return name.replace("_", "").lower()


def choose_op(registered: Any, folder: str, wanted: str) -> Any:
    """The OpDef that is named, or else the folder's own."""
    own = [op for op in registered["ops"] if op["file"].startswith(os.path.join(folder, ""))]
    ops = {op["name"]: op for op in own}
    if not ops:
        raise InputError(
            f"{os.path.join(folder, 'op_host')} has no OpDef. Add the source that ends in "
            "OP_ADD(...), which names the operator's tensors."
        )
    for name, op in ops.items():
        if _squeeze(name) == _squeeze(wanted or os.path.basename(folder)):
            return op
    if wanted:
        raise unknown("operator", wanted, ops, folder)
    if len(ops) > 1:
        raise InputError(f"{folder} has several operators: {', '.join(ops)}. Name one with `op`.")
    return own[0]


def make_definition(registered: Any, op: Any, soc: str) -> Definition:
    config = op["configs"].get(soc, _NO_CONFIG)
    inputs = _merge(op["base"]["inputs"], config["inputs"])
    outputs = _merge(op["base"]["outputs"], config["outputs"])
    _list_combinations(inputs, outputs)
    implementation = registered["implementations"].get(op["name"], {})
    for at, port in enumerate(inputs):
        port.setdefault("reads_values", at in implementation.get("reads_values", ()))
    for at, port in enumerate(outputs):
        port.setdefault("partly_written", at in implementation.get("shaped_by_kernel", ()))
    structs: dict[str, Struct] = {}
    names = {
        key: _add_struct(layout, structs)
        for key, layout in registered["tiling_data"].items()
        if re.fullmatch(rf"{op['name']}(_\d+\w*)?", key)
    }
    return Definition(
        name=op["name"],
        place=Place(os.path.normpath(op["file"]), op["line"]),
        inputs=tuple(map(_make_port, inputs)),
        outputs=tuple(map(_make_port, outputs)),
        attributes=tuple(map(_make_attribute, op["attributes"])),
        socs=tuple(op["configs"]),
        kernel_file=config["settings"].get("opFile.value", ""),
        kernel_entry=config["settings"].get("opInterface.value", ""),
        infers_shapes=bool(implementation.get("infers")),
        structs=structs,
        registered=names,
    )


def _merge(base: list[Any], changes: list[Any]) -> list[Any]:
    """A chip's settings for a tensor replace those of the OpDef."""
    ports = {port["name"]: dict(port) for port in base}
    for change in changes:
        port = ports.setdefault(change["name"], {})
        for key in ("dtypes", "formats"):
            if key in change or f"any_{key}" in change:
                port.pop(key, None)
                port.pop(f"any_{key}", None)
        port.update(change)
    return list(ports.values())


def _list_combinations(inputs: list[Any], outputs: list[Any]) -> None:
    """Gives each port as many dtypes and formats as there are combinations.

    `DataType` and `Format` list one for each combination. `DataTypeList` and `FormatList` list
    choices that go with any combination, and `Follow` copies an input's.
    """
    ports = [*inputs, *outputs]
    columns = [(port, key) for port in ports for key in ("dtypes", "formats")]
    fixed = [(port, key) for port, key in columns if port.get(key)]
    free = [(port, key) for port, key in columns if port.get(f"any_{key}") and not port.get(key)]
    count = max((len(port[key]) for port, key in fixed), default=1)
    product = itertools.product(range(count), *(port[f"any_{key}"] for port, key in free))
    rows = list(itertools.islice(product, _MOST_COMBINATIONS))
    for port, key in fixed:
        port[key] = [port[key][min(row[0], len(port[key]) - 1)] for row in rows]
    for column, (port, key) in enumerate(free, start=1):
        port[key] = [row[column] for row in rows]
    by_name = {port["name"]: port for port in inputs}
    for port, key in columns:
        leader = by_name.get(port.get(f"follows_{key}") or port.get("follows"), port)
        port[key] = leader.get(key) or (["ND"] * len(rows) if key == "formats" else [])


def _make_port(port: Any) -> Port:
    return Port(
        name=port["name"],
        kind=_KINDS.get(port.get("option"), "required"),
        dtypes=tuple(
            BY_CODE[code].name if code in BY_CODE else f"dtype {code}" for code in port["dtypes"]
        ),
        formats=tuple(port["formats"]),
        host_reads_values=port.get("reads_values", False),
        partly_written=port.get("partly_written", False),
    )


def _make_attribute(attribute: Any) -> Attribute:
    kind = attribute.get("kind", "int")
    default = attribute.get("default")
    if default is None and attribute.get("option") == _OPTIONAL:
        default = [] if kind.startswith("list_") else _SCALARS[kind]()
    return Attribute(attribute["name"], kind, None if default is None else _convert(default, kind))


def _convert(value: Any, kind: str) -> AttrValue:
    if kind.startswith("list_"):
        return tuple(_convert(item, kind.removeprefix("list_")) for item in value)
    converted: AttrValue = _SCALARS[kind](value)
    return converted


def _add_struct(layout: Any, structs: dict[str, Struct]) -> str:
    """Adds it after the structs that it holds, and gives its name."""
    fields = []
    for field in layout["fields"]:
        if "struct" in field:
            _add_struct(field["struct"], structs)
        count = field["count"] or None
        fields.append(StructField(field["name"], field["type"], field["offset"], count))
    structs[layout["name"]] = Struct(layout["name"], layout["size"], tuple(fields))
    return str(layout["name"])
