"""Sorts what `--set` names into the shapes to time and the knobs to pin."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tiler.frontends.dry_run.project_file import ProjectFile
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, unknown
from tiler.ir.given import Given, find_name
from tiler.ir.problem import CACHE_STATES


@dataclass(frozen=True)
class Question:
    """What `plan`, `explain` or `tune` is asked about a project."""

    asked: ProjectFile
    """Its points are timed."""
    served: ProjectFile | None
    """The file's own points, if they are others. A change must be correct at those too."""
    pins: tuple[Given, ...]
    chip: Chip
    cache: str


def pose_question(
    file: ProjectFile, values: Mapping[str, object], cache: str | None = None, **others: object
) -> Question:
    """`others` are the settings that only a described operator has."""
    for name, value in others.items():
        if value is not None:
            raise InputError(f"--{name} is not for a project, whose host decides. Leave it out.")
    chips = file.list_chips()
    if len(chips) > 1:
        names = ", ".join(chip.name for chip in chips)
        raise InputError(f"a project is timed on one chip at a time. Give --chip one of {names}.")
    cache = (cache or CACHE_STATES[0]).lower()
    if cache not in CACHE_STATES:
        raise unknown("cache state", cache, CACHE_STATES, "--cache")
    params = {name: value for name, value in values.items() if _is_param(name, file)}
    pins = tuple(Given(name, value) for name, value in values.items() if name not in params)
    new = {name: value for name, value in params.items() if not find_name(name, file.names)}
    served = file.set_values(new) if new != params else None
    return Question(file.set_values(params), served, pins, chips[0], cache)


def _is_param(name: str, file: ProjectFile) -> bool:
    """A name that the file does not declare is a param if one of its expressions uses it."""
    if find_name(name, file.names):
        return True
    if find_name(name, [given.name for given in (*file.free, *file.lets)]):
        return False
    givens = [*file.lets, *file.attrs, *file.launch.values()]
    givens += [given for tensor in file.tensors for given in tensor.values()]
    return any(name in re.findall(r"\w+", str(given.value)) for given in givens)
