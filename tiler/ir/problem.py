"""What to plan: an operator, a chip and a shape, with the user's pins and settings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, unknown
from tiler.ir.given import Given, find_name, name_key
from tiler.ir.grid import Grid
from tiler.ir.kernel import LARGEST_PARAM, Kernel, Param
from tiler.ir.operator import Operator, Shape, option_flag
from tiler.ir.sizes import parse_size

CACHE_STATES = ("cold", "warm", "model")
SETTINGS = ("cache", "reserve", "policy")
LARGEST_TENSOR = 1 << 44
"""16 TiB: more than any device holds, and it keeps every count within 64 bits."""


@dataclass(frozen=True, eq=False)
class Problem:
    operator: Operator
    kernel: Kernel
    shape: Shape
    pins: Mapping[str, int]
    cache: str
    reserve: int | None
    """Bytes of UB to leave free. None keeps to the chip's safe limit."""
    policy: str

    @classmethod
    def of(
        cls,
        operator: Operator,
        chip: Chip,
        shape: Iterable[Given],
        tiling: Iterable[Given],
        settings: Mapping[str, Given],
    ) -> Problem:
        """Raises InputError for any value that is unsound."""
        cache = _one_of(settings.get("cache"), CACHE_STATES, "cache state")
        policy = _one_of(settings.get("policy"), operator.policies, f"policy of {operator.name}")
        sizes = operator.shape(shape)
        kernel = operator.kernel(chip, sizes, policy)
        pins = {p.name: parse_pin(p, pin) for p, pin in pinned(operator, kernel, tiling).items()}
        reserve = _reserve(settings["reserve"], chip) if "reserve" in settings else None
        return cls(operator, kernel, sizes, pins, cache, reserve, policy)

    @property
    def chip(self) -> Chip:
        return self.kernel.chip

    @property
    def sizes(self) -> dict[str, int]:
        return {name: value for name, value in self.shape.items() if type(value) is int}

    @property
    def measured_as(self) -> str:
        """Its key in a chip's `accuracy`."""
        kind = self.operator.kind(self.shape) if self.operator.kind else ""
        return f"{kind} {self.operator.name}".strip()

    def list_unmeasured(self) -> list[str]:
        """The options with a value that the measurements behind the chip's stated error lack."""
        covered = self.chip.covered.get(self.measured_as)
        if covered is None:
            return []
        outside = []
        for name, value in self.shape.items():
            seen = covered.get(name, ())
            if type(value) is int and seen and type(seen[0]) is int:
                is_covered = seen[0] <= value <= seen[-1]
            else:
                is_covered = not value or value in seen or True in seen
            if not is_covered:
                outside.append(name)
        return outside

    def check_shape(self) -> None:
        """Raises InputError if the shape is no valid one to plan for."""
        shape = self.shape
        for tensor in self.kernel.tensors:
            of_shape = tensor.role != "workspace" and tensor.bytes.names <= shape.keys()
            if of_shape and (size := tensor.bytes.at(shape)) > LARGEST_TENSOR:
                raise InputError(
                    f"{tensor.name} would take {size:,} B, but a tensor may take at most 16 TiB. "
                    "Plan a smaller shape."
                )
        for rule in self.kernel.requirements:
            if rule.holds.names <= shape.keys() and not rule.holds.at(shape):
                raise InputError(f"{rule.message}: {rule.fix}.".format_map(shape))


@dataclass(frozen=True, eq=False)
class Case:
    """One kernel, and the sizes and pinned parameters that it is asked about."""

    problem: Problem
    """With the sizes and pins of the grid's last point."""
    grid: Grid
    places: Mapping[str, str]
    """Where the file gives each name."""

    @property
    def open_params(self) -> list[str]:
        """The tiling parameters that the user gave no value."""
        known = {*self.grid.ranges, *self.grid.same}
        return [param.name for param in self.problem.kernel.params if param.name not in known]

    def at(self, point: Mapping[str, int]) -> Problem:
        problem = self.problem
        shape = {name: point.get(name, value) for name, value in problem.shape.items()}
        return replace(problem, shape=shape, pins={name: point[name] for name in problem.pins})

    def problems(self) -> Iterator[Problem]:
        return (self.at(self.grid.at(index)) for index in range(self.grid.size))


def _one_of(given: Given | None, choices: tuple[str, ...], kind: str) -> str:
    if given is None:
        return choices[0]
    if name_key(given.value) not in choices:
        raise unknown(kind, given.value, choices, given.place)
    return name_key(given.value)


def pinned(operator: Operator, kernel: Kernel, tiling: Iterable[Given]) -> dict[Param, Given]:
    """Match each pin to its parameter. A later pin overrides an earlier one."""
    params = {param.name: param for param in kernel.params}
    found = {}
    for pin in tiling:
        name = find_name(pin.name, params)
        if name is None:
            _refuse_if_of_another_kernel(operator, kernel.chip, pin)
            known = [*params, *(operator.options if operator.file else ())]
            raise unknown(f"tiling parameter of {operator.name}", pin.name, known, pin.place)
        found[params[name]] = pin
    return {param: found[param] for param in kernel.params if param in found}


def _refuse_if_of_another_kernel(operator: Operator, chip: Chip, pin: Given) -> None:
    for flag in (flag for flag in operator.flags if flag.alternative):
        other = operator.kernel(chip, {flag.name: True}, operator.policies[0])
        if name := find_name(pin.name, [param.name for param in other.params]):
            raise InputError(
                f"{pin.label(f'--set {name}')} is for another kernel of {operator.name}. "
                f"Choose that one with {option_flag(flag.name)}."
            )


def parse_pin(param: Param, pin: Given) -> int:
    if param.labels:
        return param.labels.index(_one_of(pin, param.labels, param.name))
    place, least = pin.label(f"--set {param.name}"), min(param.least, 1)
    number = parse_size(pin.value, place)
    if not least <= number <= LARGEST_PARAM:
        raise InputError(f"{place} is {number:,}, but must be from {least} to {LARGEST_PARAM:,}.")
    return number


def _reserve(given: Given, chip: Chip) -> int:
    place = given.label("--reserve")
    if chip.gpu:
        raise InputError(
            f"{place} leaves bytes of UB free, but {chip.name} has none. Leave it out."
        )
    reserve, capacity = parse_size(given.value, place), chip.memory("ub").capacity
    if not 0 <= reserve < capacity:
        raise InputError(
            f"{place} is {reserve:,}, but must be at least 0 and less than the "
            f"{capacity:,} B of UB on {chip.name}."
        )
    return reserve
