"""Writes a plan file: all that is needed to get the same plan again, and what follows from it."""

import re
from typing import Any

import yaml

from tiler.inputs.entries import FORMAT
from tiler.inputs.files import path_from, read_text
from tiler.ir.operator import Shape, Size
from tiler.ir.plan import Plan

_DIVIDER = "# The rest follows from the above."


def plan_yaml(plan: Plan, file: str) -> str:
    """`file` is where it will be saved, since the user's other files are named relative to it."""
    problem = plan.basis.problem
    # A size that equals the one it follows is left out, so that it goes on following.
    follow = {s.name for s in problem.operator.sizes if _follows(s, plan.shape)} | plan.basis.served
    chosen: dict[str, Any] = {
        "format": FORMAT,
        "op": path_from(file, problem.operator.file) if problem.operator.file else plan.op,
        "chip": path_from(file, problem.chip.file) if problem.chip.file else plan.chip,
        "shape": {name: value for name, value in plan.shape.items() if name not in follow},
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
        **({"predicted_us": float(f"{plan.time_us:.5g}")} if plan.time_us else {}),
        **({"tiling_data": plan.tiling_data} if plan.tiling_data else {}),
    }
    top, rest = (yaml.safe_dump(d, sort_keys=False, allow_unicode=True) for d in (chosen, derived))
    return top if plan.basis.served else f"{top}\n{_DIVIDER}\n{rest}"


def read_comments(file: str) -> str:
    """The user's comments in a plan file, a line each, to be kept when it is saved again."""
    comments = re.findall(r"(?<!\S)#[^\r\n]*", read_text(file))
    return "".join(f"{comment}\n" for comment in comments if comment != _DIVIDER)


def _follows(size: Size, shape: Shape) -> bool:
    return isinstance(size.default, str) and shape.get(size.name) == shape[size.default]
