"""What the user asked for, gathered from a plan file, the command line and a CSV row."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tiler.model.chip import Chip
from tiler.model.errors import InputError
from tiler.model.given import Given, givens
from tiler.model.operator import Operator
from tiler.model.problem import Problem
from tiler.readers.profile import load_chip


@dataclass(frozen=True)
class Request:
    operator: Operator
    chip: Given | None = None
    shape: Mapping[str, Given] = field(default_factory=dict)
    tiling: Mapping[str, Given] = field(default_factory=dict)
    settings: Mapping[str, Given] = field(default_factory=dict)

    def overridden(
        self,
        chip: object,
        shape: Mapping[str, object],
        tiling: Mapping[str, object],
        settings: Mapping[str, object],
        place: str = "",
    ) -> Request:
        """None overrides nothing."""
        return replace(
            self,
            chip=self.chip if chip is None else Given("chip", chip, place),
            shape={**self.shape, **givens(shape, place)},
            tiling={**self.tiling, **givens(tiling, place)},
            settings={**self.settings, **givens(settings, place)},
        )

    def problem(self) -> Problem:
        if self.chip is None:
            raise InputError("no chip is named. Add one, as in: --chip 910b (see `tiler chips`).")
        named = self.chip.value
        chip = load_chip(
            named if isinstance(named, Chip | os.PathLike) else str(named), self.chip.place
        )
        return Problem.of(self.operator, chip, self.shape, self.tiling, self.settings)
