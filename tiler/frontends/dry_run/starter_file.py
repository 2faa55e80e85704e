"""Writes the text of a first project file from an OpDef, with TODO for what only the user knows."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from math import prod

from tiler.frontends.dry_run.element_types import ELEMENT_TYPES
from tiler.frontends.dry_run.project_keys import FREE_EXAMPLE, TO_FILL
from tiler.frontends.dry_run.records import Attribute, AttrValue, Definition, Port

_PLAIN = re.compile(r"(?!(?:true|false|null|yes|no|on|off)$)(?:[a-z_.]|\d+[a-z])[\w./=-]*", re.I)

_Column = tuple[str, ...]
"""A tensor's dtype in each of the OpDef's combinations."""


def write_starter(definition: Definition, settings: Mapping[str, str | Sequence[str]]) -> str:
    """`settings` are the file's first keys, such as `chip`. Empty ones are left out."""
    ports = {port.name: port for port in (*definition.outputs, *definition.inputs)}
    names = dict.fromkeys(port.name for port in (*definition.inputs, *definition.outputs))
    columns = _list_columns([ports[name] for name in names])
    present = [name for name in names if ports[name].kind != "optional"]
    params = _name_params({name: columns[name] for name in present})

    lines = [f"# {definition.name}. Replace each {TO_FILL}, then run `tiler check` on this file."]
    lines += [f"{key}: {_spell(value)}" for key, value in settings.items() if value]
    lines += ["params:", "  rows: {min: 1, max: 4096}  # an example of a size that varies"]
    lines += _write_dtypes(params)
    lines.append("tensors:  # a shape is a list of expressions, as in [rows, 1024]")
    for name in names:
        column = columns[name]
        dtype = column[0] if len(set(column)) == 1 else params.get(column, "")
        is_inferred = definition.infers_shapes and ports[name] not in definition.inputs
        lines.append(_write_tensor(ports[name], dtype, is_inferred))
    if definition.attributes:
        lines += ["attrs:", *map(_write_attribute, definition.attributes)]
    lines.append("# For tiler plan and tune, name constants of your source, as in:")
    lines.append(f"# {FREE_EXAMPLE}")
    return "\n".join(lines) + "\n"


def _list_columns(ports: Sequence[Port]) -> dict[str, _Column]:
    """Without the combinations that have a dtype which tiler does not know."""
    typed = [port.dtypes for port in ports if port.dtypes]
    is_known = [set(row) <= ELEMENT_TYPES.keys() for row in zip(*typed, strict=True)]
    return {
        port.name: tuple(dtype for at, dtype in enumerate(port.dtypes) if is_known[at])
        for port in ports
    }


def _name_params(columns: Mapping[str, _Column]) -> dict[_Column, str]:
    """A param for each dtype that varies. Tensors whose dtypes always agree share one."""
    params: dict[_Column, str] = {}
    for name, column in columns.items():
        if len(set(column)) > 1:
            params.setdefault(column, "T_" + re.sub(r"\W", "_", name) if params else "T")
    return params


def _write_dtypes(params: Mapping[_Column, str]) -> Iterator[str]:
    """Lists in `params` if every pairing is served, and else a row for each that is."""
    rows = list(dict.fromkeys(zip(*params, strict=True)))
    if not params or len(rows) == prod(len(set(column)) for column in params):
        for column, name in params.items():
            yield f"  {name}: {_spell(tuple(dict.fromkeys(column)))}"
        return
    yield "shapes:  # the dtypes that go together"
    for row in rows:
        pairs = (f"{name}: {dtype}" for name, dtype in zip(params.values(), row, strict=True))
        yield f"  - {{{', '.join(pairs)}}}"


def _write_tensor(port: Port, dtype: str, is_inferred: bool) -> str:
    keys = [f"name: {_spell(port.name)}"]
    remarks = []
    if dtype:
        keys.append(f"dtype: {dtype}")
    if is_inferred:
        remarks.append("InferShape gives its shape")
    else:
        keys.append(f"shape: {TO_FILL}")
    if port.kind == "dynamic":
        keys.append(f"count: {TO_FILL}")
        remarks.append("a list of tensors")
    if port.host_reads_values:
        keys.append(f"data: {TO_FILL}")
        remarks.append("the host reads its values")
    start = "  - "
    if port.kind == "optional":
        start = "  # - "
        remarks.insert(0, "optional")
    return f"{start}{{{', '.join(keys)}}}" + (f"  # {'; '.join(remarks)}" if remarks else "")


def _write_attribute(attribute: Attribute) -> str:
    if attribute.default is None:
        return f"  {_spell(attribute.name)}: {TO_FILL}  # {attribute.kind.replace('_', ' of ')}"
    return f"  # {_spell(attribute.name)}: {_spell(attribute.default)}  # the default"


def _spell(value: AttrValue | Sequence[str]) -> str:
    """As YAML, on one line."""
    if isinstance(value, str):
        return value if _PLAIN.fullmatch(value) else json.dumps(value, ensure_ascii=False)
    if isinstance(value, Sequence):
        return f"[{', '.join(map(_spell, value))}]"
    return f"{value:.7g}" if isinstance(value, float) else json.dumps(value)
