"""Finds operators: every module of `tiler.ops` that has an `OPERATOR`."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from tiler.model.chip import Chip
from tiler.model.errors import unknown
from tiler.model.given import name_key
from tiler.model.kernel import Param
from tiler.model.operator import Operator
from tiler.readers.profile import bundled_chips


@cache
def all_operators() -> dict[str, Operator]:
    package = import_module("tiler.ops")
    modules = (import_module(f"tiler.ops.{each.name}") for each in iter_modules(package.__path__))
    found = (module.OPERATOR for module in modules if hasattr(module, "OPERATOR"))
    return {operator.name: operator for operator in found}


def operator_key(name: object) -> str:
    return name_key(name).replace("_", "-")


def load_operator(name: object, place: str = "") -> Operator:
    operators = all_operators()
    if operator_key(name) not in operators:
        raise unknown("operator", name, operators, place)
    return operators[operator_key(name)]


def richest_chip() -> Chip:
    """One that can run every operator."""
    return max(bundled_chips(), key=lambda chip: (len(chip.memories), len(chip.paths)))


@cache
def described_params(operator: Operator) -> list[Param]:
    """Its tiling parameters with no flag set, and with each. They are the same on every chip."""
    chip = richest_chip()
    found: dict[str, Param] = {}
    for chosen in (None, *operator.flags):
        shape = {flag.name: flag is chosen for flag in operator.flags}
        for param in operator.kernel(chip, shape, operator.policies[0]).params:
            found.setdefault(param.name, param)
    return list(found.values())
