"""Writes a plan file: all that is needed to get the same plan again, and what follows from it."""

import os
from typing import Any

import yaml

from tiler.model.plan import Plan
from tiler.readers.plan_file import FORMAT


def plan_yaml(plan: Plan, file: str) -> str:
    """`file` is where it will be saved, since a chip's own profile is named relative to it."""
    problem = plan._problem
    chip = problem.chip.name
    if problem.chip.file:
        chip = os.path.relpath(problem.chip.file, os.path.dirname(os.path.abspath(file)))
        chip = chip if os.path.dirname(chip) else os.path.join(".", chip)
    chosen: dict[str, Any] = {
        "format": FORMAT,
        "op": plan.op,
        "chip": chip,
        "shape": plan.shape,
        "tiling": plan.tiling,
        "cache": plan.cache,
    }
    if problem.reserve is not None:
        chosen["reserve"] = problem.reserve
    if plan.policy != problem.operator.policies[0]:
        chosen["policy"] = plan.policy
    derived = {
        "block_dim": plan.block_dim,
        "tiling_key": plan.tiling_key,
        "workspace_bytes": plan.workspace_bytes,
        "predicted_us": float(f"{plan.time_us:.5g}"),
        "tiling_data": plan.tiling_data,
    }
    top, rest = (yaml.safe_dump(d, sort_keys=False, allow_unicode=True) for d in (chosen, derived))
    return f"{top}\n# The rest follows from the above.\n{rest}"
