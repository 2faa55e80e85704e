"""An operator: its shape options, and the function that describes its kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from tiler.model.builder import Builder
from tiler.model.chip import Chip
from tiler.model.dtypes import DType, parse_dtype
from tiler.model.errors import InputError, unknown
from tiler.model.given import Given
from tiler.model.kernel import Kernel
from tiler.model.sizes import parse_flag, parse_size

LARGEST_SIZE = (1 << 31) - 1

Shape: TypeAlias = dict[str, int | bool | str]


@dataclass(frozen=True)
class Size:
    name: str
    help: str
    default: int | str | None = None
    """A number, or the name of an earlier size to equal."""
    unless: str | None = None
    """A flag that does away with this size."""


@dataclass(frozen=True)
class Flag:
    name: str
    help: str


def option_flag(name: str) -> str:
    """As it is typed on the command line."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    summary: str
    example: str
    """Shape options for the help to show."""
    sizes: tuple[Size, ...]
    flags: tuple[Flag, ...]
    dtypes: tuple[DType, ...]
    """The first is the default."""
    describe: Callable[[Builder], None]
    policies: tuple[str, ...] = ("best",)

    @property
    def options(self) -> list[str]:
        return [*(s.name for s in self.sizes), "dtype", *(f.name for f in self.flags)]

    def shape(self, given: Mapping[str, Given]) -> Shape:
        """Every option's value: parsed, checked, and with the defaults filled in."""
        for key, option in given.items():
            if key not in self.options:
                spell = str if option.place else option_flag
                known = map(spell, self.options)
                raise unknown(f"option of {self.name}", spell(option.name), known, option.place)

        def read(name: str, default: object) -> tuple[object, str]:
            option = given.get(name, Given(name, default))
            return option.value, option.label(option_flag(name))

        flags = {flag.name: parse_flag(*read(flag.name, False)) for flag in self.flags}
        shape: Shape = {}
        for size in self.sizes:
            if not (size.unless and flags[size.unless]):
                default = shape[size.default] if isinstance(size.default, str) else size.default
                shape[size.name] = self._size(size, *read(size.name, default))
        text, place = read("dtype", self.dtypes[0])
        dtype = parse_dtype(text, place)
        if dtype not in self.dtypes:
            known_dtypes = ", ".join(map(str, self.dtypes))
            raise InputError(f"{place}: {self.name} takes {known_dtypes}, but not {dtype}.")
        return {**shape, "dtype": dtype.name, **flags}

    def _size(self, size: Size, value: object, place: str) -> int:
        if value is None:
            raise InputError(f"{self.name} needs {place} ({size.help}), as in: {self.example}")
        number = parse_size(value, place)
        if number < 1:
            raise InputError(f"{place} is {number}, but a size must be at least 1.")
        if number > LARGEST_SIZE:
            raise InputError(f"{place} is {number:,}, but a size may be at most {LARGEST_SIZE:,}.")
        return number

    def kernel(self, chip: Chip, shape: Mapping[str, Any], policy: str) -> Kernel:
        """The description for this chip, dtype and flags. It serves every size."""
        flags = tuple((flag.name, shape[flag.name]) for flag in self.flags)
        return _describe(self, chip, shape["dtype"], flags, policy)


@lru_cache(maxsize=128)
def _describe(
    operator: Operator, chip: Chip, dtype: str, flags: tuple[tuple[str, bool], ...], policy: str
) -> Kernel:
    builder = Builder(chip, parse_dtype(dtype), dict(flags), policy)
    operator.describe(builder)
    kernel = builder.kernel
    on_cube = any("cube" in phase.units for phase in kernel.phases)
    unit, has = ("cube", tuple(chip.cube.cycles)) if on_cube else ("vector", chip.vector.dtypes)
    if dtype not in has:
        usable = ", ".join(each.name for each in operator.dtypes if each.name in has)
        raise InputError(
            f"the {unit} unit of {chip.name} has no {dtype}. "
            f"Choose a dtype that {operator.name} takes there: {usable or 'none'}."
        )
    return kernel
