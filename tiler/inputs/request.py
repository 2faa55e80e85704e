"""What the user asked for, gathered from a file, the command line and a CSV row."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tiler.inputs.chip_profile import is_chip_file, load_chip
from tiler.inputs.operators import described_params
from tiler.inputs.several import several
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError
from tiler.ir.given import Given, find_name, givens, name_key
from tiler.ir.operator import Operator
from tiler.ir.problem import Problem


@dataclass(frozen=True)
class Request:
    """In `shape` and `tiling`, a later value for a name overrides an earlier one."""

    operator: Operator
    chip: Given | None = None
    shape: tuple[Given, ...] = ()
    tiling: tuple[Given, ...] = ()
    settings: Mapping[str, Given] = field(default_factory=dict)
    rows: tuple[tuple[Given, ...], ...] = ()
    """Shapes that it serves, each on top of `shape`."""
    derived: Mapping[str, Given] = field(default_factory=dict)
    """What a saved plan says follows from its tiling."""
    file: str | None = None

    def overridden(
        self,
        chip: object = None,
        shape: Mapping[str, object] | None = None,
        tiling: Mapping[str, object] | None = None,
        settings: Mapping[str, object] | None = None,
        place: str = "",
    ) -> Request:
        """A copy with these values on top, but for any that is None.

        A name in `tiling` may also be a shape option's.
        """
        if not isinstance(tiling, Mapping | None):
            raise InputError("tiling must map names to values, as in: {'BLOCK_M': 128}")
        for name in shape or ():
            if not find_name(name, self.operator.options):
                self.refuse_as_option(name, "tiling={{'{}': ...}}")
        pins = givens(tiling or {}, place)
        options = (*givens(shape or {}, place), *(pin for pin in pins if self.is_option(pin.name)))
        chosen = {given.name: given for given in givens(settings or {}, place)}
        # A saved tiling belongs to the policy that chose it.
        policy = self.settings.get("policy", Given("policy", self.operator.policies[0]))
        other_policy = name_key(chosen.get("policy", policy).value) != name_key(policy.value)
        drops_tiling = bool(self.file) and other_policy
        kept = () if drops_tiling else self.tiling
        return replace(
            self,
            chip=self.chip if chip is None else Given("chip", chip, place),
            shape=(*self.shape, *options),
            rows=tuple((*row, *options) for row in self.rows),
            tiling=(*kept, *(p for p in pins if p not in options)),
            settings={**self.settings, **chosen},
            derived={} if chip is not None or options or pins or drops_tiling else self.derived,
        )

    def is_option(self, name: str) -> bool:
        """Whether it names a shape option. Only in a kernel file does letter case matter."""
        options = self.operator.options
        return name in options if self.operator.file else find_name(name, options) is not None

    def refuse_as_option(self, name: str, form: str) -> None:
        """Raises InputError if it is a tiling parameter's name. `form` shows how to pin one."""
        if param := find_name(name, [each.name for each in described_params(self.operator)]):
            raise InputError(f"{param} is a tiling parameter. Pin it with {form.format(param)}")

    def chips(self) -> list[Chip]:
        return load_chips(self.chip, self.file)

    def one_chip(self) -> Chip:
        chip, *others = self.chips()
        if others:
            assert self.chip
            raise InputError(
                f"{self.chip.label('--chip')} names {len(others) + 1} chips, but a plan is for "
                f"one. Choose it, as in: --chip {chip.name}"
            )
        return chip

    def problem(self) -> Problem:
        shape = self.operator.named((*self.shape, *(self.rows[0] if self.rows else ())))
        swept = "`shapes` lists several" if len(self.rows) > 1 else ""
        for name, given in {**shape, **{pin.name: pin for pin in self.tiling}}.items():
            label = given.label(name)
            if len(values := several(given, label)) > 1:
                swept = f"{label} has several values"
            elif name in shape and values[0] is not given.value:
                shape[name] = given._replace(value=values[0])
        if swept:
            raise InputError(
                f"{swept}, but a plan is for one shape. Give one value, or sweep with `tiler tune`."
            )
        return Problem.of(
            self.operator, self.one_chip(), shape.values(), self.tiling, self.settings
        )


def load_chips(chip: Given | None, file: str | None) -> list[Chip]:
    """A profile that the file itself names is looked for beside that file."""
    if chip is None:
        where = f"{file}:1: " if file else ""
        raise InputError(
            f"{where}no chip is named. Add one, as in: --chip 910b (see `tiler chips`)."
        )
    place = chip.place
    folder = os.path.dirname(file) if file and place.startswith(file) else None
    chips = []
    for name in several(chip, chip.label("--chip")):
        if not isinstance(name, Chip | os.PathLike):
            name = str(name)
            if folder is not None and is_chip_file(name, folder):
                name = os.path.join(folder or ".", name)
        chips.append(load_chip(name, place))
    return list(dict.fromkeys(chips))
