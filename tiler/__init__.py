"""Tiling planner for Huawei Ascend NPUs. What this module exports is the public API."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tiler.checks.verdict import Finding, Verdict
from tiler.frontends.targets import open_any_target, refuse_triton
from tiler.frontends.triton_file.reader import TritonFile, refuse_settings
from tiler.inputs.chip_profile import load_chip
from tiler.inputs.request import Request
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, NoTilingError, TilerError
from tiler.ir.plan import Plan, Tuned
from tiler.search.tuning.settings import Settings

if TYPE_CHECKING:
    from tiler.frontends.dry_run.project_file import ProjectFile

__all__ = [
    "Finding",
    "InputError",
    "NoTilingError",
    "Plan",
    "TilerError",
    "Tuned",
    "Verdict",
    "check",
    "load_chip",
    "plan",
    "tune",
]

_Path = str | os.PathLike[str]


def plan(
    op: _Path,
    /,
    *,
    chip: _Path | Chip | None = None,
    tiling: Mapping[str, int | str] | None = None,
    cache: str | None = None,
    reserve: int | str | None = None,
    policy: str | None = None,
    **shape: int | str | bool,
) -> Plan:
    """The best tiling of an operator, a file or a project, as `tiler plan` finds it.

    Shape options are keywords (`head_dim=64`), and `tiling` pins parameters. Raises InputError
    for unsound input and NoTilingError if nothing fits.

    >>> plan("matmul", chip="910b", m=4096, n=4096, k=4096, tiling={"BLOCK_M": 128}).block_dim
    24
    """
    from tiler.search.plan import find_plan  # NumPy is imported only when it is needed

    settings = {"cache": cache, "reserve": reserve, "policy": policy}
    opened = open_any_target(op)
    if isinstance(opened, TritonFile):
        from tiler.search.triton.plan import plan_triton

        refuse_settings(settings)
        return plan_triton(opened.set_options(chip, {**shape, **(tiling or {})}))
    if not isinstance(opened, Request):
        return _tune_project(opened, chip, {**shape, **(tiling or {})}, settings, Settings())
    return find_plan(opened.overridden(chip, shape, tiling, settings))


def tune(
    op: _Path,
    /,
    *,
    chip: _Path | Chip | None = None,
    tiling: Mapping[str, int | str] | None = None,
    cache: str | None = None,
    reserve: int | str | None = None,
    policy: str | None = None,
    trials: int | None = None,
    seed: int = 0,
    cold: bool = False,
    pareto: bool = False,
    measure: str | Callable[[Plan], float] | None = None,
    storage: _Path | None = None,
    **shape: int | str | bool,
) -> Tuned:
    """One study, as `tiler tune` runs it. It takes what `plan` takes, and more.

    `measure` is a command, or a function from a plan to its time in microseconds.
    """
    chosen = {"cache": cache, "reserve": reserve, "policy": policy}
    place = None if storage is None else os.fspath(storage)
    settings = Settings(trials, seed, cold, pareto, measure, storage=place)
    opened = refuse_triton(open_any_target(op))
    if not isinstance(opened, Request):
        return _tune_project(opened, chip, {**shape, **(tiling or {})}, chosen, settings)
    from tiler.search.tuning import study

    return study.tune(opened.overridden(chip, shape, tiling, chosen).problem(), settings)


def _tune_project(
    file: "ProjectFile",
    chip: object,
    values: Mapping[str, object],
    chosen: Mapping[str, Any],
    settings: Settings,
) -> Tuned:
    from tiler.search.project.answers import tune_project
    from tiler.search.project.asking import pose_question

    question = pose_question(file.set_options(chip, (), (), ()), values, **chosen)
    return tune_project(question, settings)


def check(
    *paths: _Path,
    chip: _Path | Chip | Sequence[_Path | Chip] | None = None,
    values: Mapping[str, object] | None = None,
    strict: bool = False,
    include: Sequence[_Path] = (),
    define: Sequence[str] = (),
    tensors: Mapping[str, str] | None = None,
) -> Verdict:
    """What `tiler check` finds in these files and folders. `values` is its `--set`, and
    `include` and `define` its `-I` and `-D`. `tensors` is its `--tensor`, as in
    `{"x": "fp16[rows, 4096]"}`. A project is compiled and run: name only code that you trust.

    A file that cannot be read gives an `unresolved` finding. Raises InputError if there is nothing
    to check.
    """
    from tiler.scan.files import check_paths

    return check_paths(
        [os.fspath(path) for path in paths],
        chip,
        values or {},
        strict,
        [os.fspath(folder) for folder in include],
        define,
        [f"{name}={form}" for name, form in (tensors or {}).items()],
    )
