"""Which of two tilings people would rather write, where their times are too close to tell apart.

A lower rank is plainer. The simpler path comes first, then round tile sizes, then the rest.
"""

from typing import Any

import numpy as np

from tiler.search.space import Space, Tilings

STEP, TILE, DETAIL = 1 << 24, 1 << 12, 2
"""The weights of a step in the kernel's code, of a tile's oddness, and of any other oddness."""
UNLISTED = 1
"""For a tiling that the operator's own choices do not give."""
USUAL_SLOTS = 2


def rank(space: Space, tilings: Tilings, steps: Any) -> Any:
    """`steps` counts those in each one's code. Parameters not yet chosen count as plain."""
    ranks = steps * STEP
    for decision in space.steps:
        param = decision.param
        if param.name not in tilings.columns:
            continue
        values = tilings.columns[param.name]
        if param.role in ("tile", "inner"):
            weight = TILE if param.role == "tile" else DETAIL
            ranks = ranks + weight * oddness(values, space.upto(tilings, decision))
        elif param.role == "depth" and param.keep is None:  # with `keep`, it starts at its most
            ranks = ranks + DETAIL * np.maximum(values - USUAL_SLOTS, 0)
    return ranks


def oddness(sizes: Any, whole: Any) -> Any:
    """0 for a power of two, 1 for a multiple of 128 or the whole extent, and more for others."""
    grain = sizes & -sizes
    odd = 3 + (grain < 64) + (grain < 32)
    return np.where(grain == sizes, 0, np.where((grain >= 128) | (sizes == whole), 1, odd))
