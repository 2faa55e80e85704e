"""Whether a tiling is legal, and if not, what to change."""

from functools import lru_cache

from tiler.checks import capacity, limits
from tiler.ir.check import Check
from tiler.ir.kernel import Kernel


@lru_cache(maxsize=128)
def all_checks(kernel: Kernel, reserve: int | None) -> tuple[Check, ...]:
    """Every rule that a tiling can break. The search, its verdict and `check` all use these.

    `check` adds `bounds.view_checks`, which only a wrong description breaks.
    """
    checks = (
        *limits.check_alignment(kernel),
        *limits.check_requirements(kernel),
        *capacity.check_overflow(kernel),
        *capacity.check_reserved(kernel, reserve),
        *capacity.check_overlap(kernel),
        *kernel.checks,
        *limits.check_limits(kernel),
        *limits.check_buffer_count(kernel),
        *limits.check_block_dim(kernel),
        *limits.check_field_ranges(kernel),
    )
    return tuple(check for check in checks if check.holds.op != "const" or not check.holds.value)


def list_binding_checks(kernel: Kernel, reserve: int | None, safe: bool) -> list[Check]:
    """Those that a chosen tiling must pass: every error and, with `safe`, the safe limits."""
    return [
        check
        for check in all_checks(kernel, reserve)
        if check.severity == "error" or (safe and check.rule == "reserved")
    ]
