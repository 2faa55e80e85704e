"""Reads a plan file, as `tiler plan -o` saves it or as a user types it."""

import os
from collections.abc import Callable
from dataclasses import replace

from tiler.inputs.entries import document, pairs, rows
from tiler.inputs.kinds import INTEGER, NAMED_VALUES, SHAPES, TEXT, WORD, WORDS, Kind, one_of
from tiler.inputs.operators import load_operator
from tiler.inputs.request import Request
from tiler.inputs.several import several
from tiler.inputs.yaml_file import SUFFIXES, read_yaml
from tiler.ir.errors import InputError
from tiler.ir.fields import flatten
from tiler.ir.given import Given, name_key
from tiler.ir.problem import CACHE_STATES, SETTINGS

DERIVED = ("block_dim", "tiling_key", "workspace_bytes")
"""Saved for whoever reads the file. They follow from the other keys."""
KEYS: dict[str, Kind] = {
    "op": one_of("string", help="An operator, or the path of a kernel file."),
    "chip": WORDS,
    "shape": NAMED_VALUES,
    "shapes": SHAPES,
    "tiling": NAMED_VALUES,
    "cache": {"enum": CACHE_STATES},
    "reserve": WORD,
    "policy": TEXT,
    **dict.fromkeys(DERIVED, INTEGER),
    "tiling_data": one_of("object"),
    "predicted_us": one_of("number"),
}


def read_plan(data: object, file: str, read_kernel: Callable[[object, str], Request]) -> Request:
    """`read_kernel` reads the kernel file, if `op` names one."""
    keys = document(data, file, KEYS)
    if "op" not in keys:
        raise InputError(f"{file}:1: the plan names no operator. Add a line such as `op: matmul`.")
    op = str(keys["op"].value)
    if op.lower().endswith(SUFFIXES):
        kernel = os.path.join(os.path.dirname(file), op)
        base = read_kernel(read_yaml(kernel), kernel)
    else:
        base = Request(load_operator(op, keys["op"].place))
    shape = _read_section(keys.get("shape"), exact=bool(base.operator.file))
    return replace(
        base,
        chip=keys.get("chip", base.chip),
        shape=(*base.shape, *shape),
        rows=rows(keys.get("shapes")) or tuple((*row, *shape) for row in base.rows),
        tiling=_read_section(keys.get("tiling"), exact=bool(base.operator.file)),
        settings={name: keys[name] for name in SETTINGS if name in keys},
        derived={
            **{name: keys[name] for name in DERIVED if name in keys},
            **{
                f"tiling_data.{name}": Given(name, value, field.place)
                for field in pairs(keys.get("tiling_data"))
                for name, value in flatten(field.name, field.value)
            },
        },
        file=file,
    )


def find_several(file: str) -> str | None:
    """The place of the first list or range in a plan file, if it serves more than one point."""
    keys = document(read_yaml(file), file, KEYS)
    if len(shapes := rows(keys.get("shapes"))) > 1:
        return keys["shapes"].place
    values = [*pairs(keys.get("shape")), *pairs(keys.get("tiling"))]
    values += [given for row in shapes for given in row]
    if "chip" in keys:
        values.append(keys["chip"])
    return next((given.place for given in values if len(several(given, given.place)) > 1), None)


def _read_section(section: Given | None, exact: bool) -> tuple[Given, ...]:
    found: dict[str, Given] = {}
    for entry in pairs(section):
        if (key := entry.name if exact else name_key(entry.name)) in found:
            raise InputError(f"{entry.place}: {entry.name} repeats {found[key].name}. Keep one.")
        found[key] = entry
    return tuple(entry for entry in found.values() if entry.value is not None)
