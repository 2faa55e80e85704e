"""Reads a plan file, as `tiler plan -o` saves it or as a user types it."""

import os

from tiler.model.errors import InputError, unknown
from tiler.model.given import Given, name_key
from tiler.model.problem import SETTINGS
from tiler.readers.operators import all_operators, load_operator, operator_key
from tiler.readers.profile import is_chip_file
from tiler.readers.request import Request
from tiler.readers.yaml_file import YamlMap, read_yaml

FORMAT = 1
DERIVED = ("block_dim", "tiling_key", "workspace_bytes", "tiling_data", "predicted_us")
"""Saved for whoever reads the file. They follow from the other keys."""
KEYS = ("format", "op", "chip", "shape", "tiling", *SETTINGS, *DERIVED)


def open_target(target: str | os.PathLike[str]) -> Request:
    """The request that an operator's name, or a plan file, starts."""
    text = os.fspath(target)
    if isinstance(target, str) and operator_key(text) in all_operators():
        return Request(load_operator(text))
    if os.path.isfile(text) or os.sep in text or text.lower().endswith((".yaml", ".yml")):
        return read_plan(text)
    raise unknown("operator", text, all_operators())


def read_plan(file: str) -> Request:
    document = read_yaml(file)
    if not isinstance(document, YamlMap):
        raise InputError(f"{file}: this is no plan file. It needs keys such as `op: matmul`.")
    keys = entries(document)
    check_format(keys)
    for key, given in keys.items():
        if key not in KEYS:
            raise unknown("key", given.name, KEYS, given.place)
    if "op" not in keys:
        raise InputError(f"{file}: the plan names no operator. Add a line such as `op: matmul`.")
    chip = keys.get("chip")
    folder = os.path.dirname(file)
    if chip and is_chip_file(str(chip.value), folder):
        chip = chip._replace(value=os.path.join(folder or ".", str(chip.value)))
    return Request(
        load_operator(keys["op"].value, keys["op"].place),
        chip,
        shape=_section(keys, "shape"),
        tiling=_section(keys, "tiling"),
        settings={name: keys[name] for name in SETTINGS if name in keys},
    )


def entries(mapping: YamlMap) -> dict[str, Given]:
    """By `name_key`, without those that are left blank."""
    found: dict[str, Given] = {}
    for name, value in mapping.items():
        if (key := name_key(name)) in found:
            raise InputError(f"{mapping.place(name)}: {name} repeats {found[key].name}. Keep one.")
        if value is not None:
            found[key] = Given(name, value, mapping.place(name))
    return found


def check_format(keys: dict[str, Given]) -> None:
    version = keys.get("format")
    if version and str(version.value) != str(FORMAT):
        raise InputError(
            f"{version.place}: this tiler reads format {FORMAT}, not {version.value}. "
            "If a newer tiler wrote the file, upgrade."
        )


def _section(keys: dict[str, Given], name: str) -> dict[str, Given]:
    if name not in keys:
        return {}
    section = keys[name].value
    if not isinstance(section, YamlMap):
        raise InputError(f"{keys[name].place}: {name} must hold `name: value` pairs.")
    return entries(section)
