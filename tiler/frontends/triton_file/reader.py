"""Reads a Triton file: which kernel, and how it is launched."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tiler.frontends.dry_run.project_keys import TO_FILL
from tiler.frontends.triton_file.keys import KERNEL_KEYS, KEYS
from tiler.inputs.entries import document, items, keyed, pairs, rows
from tiler.inputs.request import load_chips
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError
from tiler.ir.given import Given
from tiler.ir.sizes import parse_size

DEFAULT_SECONDS = 120


@dataclass(frozen=True)
class TritonFile:
    file: str
    source: str
    """The Python file."""
    kernel: Given
    chip: Given | None
    args: tuple[Given, ...]
    params: tuple[Given, ...]
    rows: tuple[tuple[Given, ...], ...]
    """Each on top of `params`."""
    lets: tuple[Given, ...]
    free: tuple[Given, ...]
    goals: tuple[Given, ...]
    globals: tuple[Given, ...]
    include: tuple[str, ...]
    seconds: int
    places: Mapping[str, str]
    """Of the top-level keys."""
    pins: tuple[Given, ...] = ()
    """From `--set`. They override all else."""

    @property
    def name(self) -> str:
        return str(self.kernel.value)

    def find_place(self, key: str) -> str:
        return self.places.get(key, self.kernel.place)

    def list_chips(self) -> list[Chip]:
        return load_chips(self.chip, self.file)

    def find_one_chip(self) -> Chip:
        chip, *others = self.list_chips()
        if others:
            raise InputError(
                f"{self.file} is for {len(others) + 1} chips, but a plan is for one. Choose it, "
                f"as in: --chip {chip.name}"
            )
        return chip

    def set_options(
        self, chip: object, values: Mapping[str, object], include: Sequence[str] = ()
    ) -> "TritonFile":
        """A copy with `--chip`, `--set` and `-I` on top."""
        return replace(
            self,
            chip=self.chip if chip is None else Given("chip", chip),
            pins=(*self.pins, *(Given(name, value) for name, value in values.items())),
            include=(*map(os.path.abspath, include), *self.include),
        )


def read_triton_file(data: object, file: str) -> TritonFile:
    keys = document(data, file, KEYS)
    if "triton" not in keys:
        raise InputError(
            f"{file}:1: `triton` is blank. Write it like: triton: {{file: kernels.py, kernel: add}}"
        )
    kernel = keyed(keys["triton"], KERNEL_KEYS, list(KERNEL_KEYS))
    source = os.path.normpath(kernel["file"].path)
    if not os.path.isfile(source):
        raise InputError(
            f"{kernel['file'].place}: there is no file {source}. Its path starts from this file."
        )
    return TritonFile(
        file,
        source,
        kernel["kernel"],
        keys.get("chip"),
        _mark_blanks(pairs(keys.get("args"))),
        _mark_blanks(pairs(keys.get("params"))),
        tuple(map(_mark_blanks, rows(keys.get("shapes")))),
        tuple(pairs(keys.get("let"))),
        tuple(pairs(keys.get("free"))),
        tuple(items(keys.get("maximize"))),
        tuple(pairs(keys.get("globals"))),
        tuple(map(_find_folder, items(keys.get("include")))),
        _read_seconds(keys.get("seconds")),
        {key: given.place for key, given in keys.items()},
    )


def refuse_settings(settings: Mapping[str, object]) -> None:
    for name, value in settings.items():
        if value is not None and value is not False:
            raise InputError(
                f"--{name} is not for a Triton kernel, whose compiler decides. Leave it out."
            )


def _mark_blanks(givens: Sequence[Given]) -> tuple[Given, ...]:
    """YAML reads `null` and a forgotten value alike, so only the word `None` stands for None."""
    return tuple(each._replace(value=TO_FILL) if each.value is None else each for each in givens)


def _find_folder(given: Given) -> str:
    if not os.path.isdir(folder := os.path.normpath(given.path)):
        raise InputError(
            f"{given.place}: there is no folder {folder}. Its path starts from this file."
        )
    return os.path.abspath(folder)


def _read_seconds(given: Given | None) -> int:
    if given is None:
        return DEFAULT_SECONDS
    seconds = parse_size(given.value, given.label(""))
    if not 1 <= seconds <= 86_400:
        raise InputError(f"{given.place}: seconds must be from 1 to 86,400.")
    return seconds
