"""Tiling planner for Huawei Ascend NPUs. What this module exports is the public API."""

import os
from collections.abc import Mapping

from tiler.model.chip import Chip
from tiler.model.errors import InputError, NoTilingError, TilerError
from tiler.model.plan import Plan
from tiler.readers.plan_file import open_target
from tiler.readers.profile import load_chip

__all__ = ["InputError", "NoTilingError", "Plan", "TilerError", "load_chip", "plan"]


def plan(
    op: str | os.PathLike[str],
    /,
    *,
    chip: str | os.PathLike[str] | Chip | None = None,
    tiling: Mapping[str, int | str] | None = None,
    cache: str | None = None,
    reserve: int | str | None = None,
    policy: str | None = None,
    **shape: int | str | bool,
) -> Plan:
    """The best tiling of an operator, or of a plan file's, as `tiler plan` finds it.

    Shape options are keywords (`head_dim=64`), and `tiling` pins parameters. Raises InputError
    for unsound input and NoTilingError if nothing fits.

    >>> plan("matmul", chip="910b", m=4096, n=4096, k=4096, tiling={"BLOCK_M": 128}).block_dim
    24
    """
    from tiler.search.planner import solve  # NumPy is imported only to plan

    settings = {"cache": cache, "reserve": reserve, "policy": policy}
    return solve(open_target(op).overridden(chip, shape, tiling or {}, settings).problem())
