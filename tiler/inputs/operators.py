"""Finds operators: the modules of `tiler.ops` that have an `OPERATOR`, and other packages'.

A plug-in keeps its name even if a built-in has it too, so that a new release of tiler cannot change
what a user's plans and studies mean.
"""

import os
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from tiler.inputs.chip_profile import bundled_chips
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, unknown
from tiler.ir.given import name_key
from tiler.ir.kernel import Param
from tiler.ir.operator import Operator

ENTRY_POINTS = "tiler.operators"


def operator_key(name: object) -> str:
    return name_key(name).replace("_", "-")


@cache
def _modules() -> dict[str, str]:
    found = iter_modules(import_module("tiler.ops").__path__)
    return {operator_key(each.name): each.name for each in found if each.name[0] != "_"}


def _may_have_plugins(path: str) -> bool:
    """Whether a package at this entry of `sys.path` may add an operator."""
    try:
        names = os.listdir(path or ".")
    except OSError:
        return os.path.isfile(path)  # an archive
    for name in names:
        if name.lower().endswith(("dist-info", "egg-info")):
            with suppress(OSError):
                if ENTRY_POINTS.encode() in Path(path, name, "entry_points.txt").read_bytes():
                    return True
    return False


@cache
def _plugins() -> dict[str, Any]:
    if not any(map(_may_have_plugins, sys.path)):
        return {}
    from importlib.metadata import entry_points  # this takes longer than planning does

    return {operator_key(entry.name): entry for entry in entry_points(group=ENTRY_POINTS)}


def is_operator(name: object) -> bool:
    key = operator_key(name)
    return key in _modules() or (key.replace("-", "_").isidentifier() and key in _plugins())


def operator_names() -> list[str]:
    return list({**_modules(), **_plugins()})


def load_built_in(key: str) -> Operator:
    operator: Operator = import_module(f"tiler.ops.{_modules()[key]}").OPERATOR
    return operator


def load_operator(name: object, place: str = "") -> Operator:
    key = operator_key(name)
    if not is_operator(key):
        raise unknown("operator", name, operator_names(), place)
    if key not in _plugins():
        return load_built_in(key)
    entry = _plugins()[key]
    try:
        operator: Operator = entry.load()
        if not isinstance(operator, Operator) or operator.name != key:
            raise TypeError(f"it is not an Operator with the name {key!r}")
    except Exception as error:
        raise InputError(
            f"cannot load the operator {key} from {entry.value}: {error}. Mend or uninstall its "
            "package."
        ) from None
    return operator


@cache
def all_operators() -> dict[str, Operator]:
    """One that cannot be loaded is left out, with a warning."""
    found = {}
    for name in operator_names():
        try:
            found[name] = load_operator(name)
        except InputError as error:
            print(f"warning: {error}", file=sys.stderr)
    return found


def richest_chip() -> Chip:
    """One that can run every operator."""
    return max(
        bundled_chips(),
        key=lambda chip: (len(chip.memories), len(chip.paths), len(chip.cube.cycles)),
    )


@cache
def described_params(operator: Operator) -> list[Param]:
    """Its tiling parameters with no flag set, with each, and in its samples; then a GPU's."""
    chip = richest_chip()
    found: dict[str, Param] = {}
    for chosen in (None, *operator.flags):
        shape = {flag.name: flag is chosen for flag in operator.flags}
        for param in operator.kernel(chip, shape, operator.policies[0]).params:
            found.setdefault(param.name, param)
    for sample in operator.samples:
        for param in operator.kernel(chip, sample, operator.policies[0]).params:
            found.setdefault(param.name, param)
    if operator.describe_gpu:
        gpu = next(chip for chip in bundled_chips() if chip.gpu)
        for param in operator.kernel(gpu, {}, operator.policies[0]).params:
            found.setdefault(param.name, param)
    return list(found.values())
