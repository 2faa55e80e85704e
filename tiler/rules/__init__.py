"""Whether a tiling is legal, and if not, what to change."""

from functools import lru_cache

from tiler.model.kernel import Kernel
from tiler.rules import capacity, limits
from tiler.rules.check import Check


@lru_cache(maxsize=128)
def all_checks(kernel: Kernel, reserve: int | None) -> tuple[Check, ...]:
    """Every rule, applied to a kernel. The search and the final verdict both use just these."""
    checks = (
        *limits.alignment(kernel),
        *limits.require(kernel),
        *capacity.overflow(kernel),
        *capacity.reserved(kernel, reserve),
        *limits.limit(kernel),
        *limits.block_dim(kernel),
        *limits.field_range(kernel),
    )
    return tuple(check for check in checks if check.holds.names or not check.holds.value)
