"""A rule, applied to one part of a kernel."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from tiler.ir.expr import Expr
from tiler.ir.program import Buffer

Values: TypeAlias = Mapping[str, Any]
Severity: TypeAlias = Literal["error", "warning"]
Topic: TypeAlias = Literal["kernel", "saved", "undefined"]
"""What a check is of: the kernel, a value that a plan file saved, or whether an expression has a
value at all."""


@dataclass(frozen=True)
class Breach:
    """A broken rule at one point, in words."""

    message: str
    fix: str
    brief: str = ""
    """The message in fewer words, such as `overflows UB by 512 B`."""
    buffers: tuple[Buffer, ...] = ()
    """Those that take the space, largest first."""
    vague: bool = False
    """Whether the fix only says which way to go, so that a value which was tried replaces it."""
    headline: str = ""
    """The message without its list of `buffers`, for a report that lists them itself."""


@dataclass(frozen=True, eq=False)
class Check:
    """`holds` is evaluated on arrays of tilings or shapes; a failure is put into words once."""

    rule: str
    subject: str
    """What it is about. With the rule and the place, this tells it from a kernel's other checks."""
    holds: Expr
    explain: Callable[[Values], Breach]
    place: str = ""
    severity: Severity = "error"
    monotonic: bool = False
    """If it fails with some parameters at their least, the tiling is lost whatever they are."""
    excess: Expr | None = None
    """By how much it fails."""
    remedy: Callable[[int], tuple[str, Expr]] | None = None
    """Given the largest excess: a fix, and what must hold everywhere for it to be offered."""
    topic: Topic = "kernel"

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.rule, self.subject, self.place, self.severity

    def given(self, known: Mapping[str, Expr]) -> "Check":
        """With some variables replaced."""
        if not known:
            return self
        return replace(
            self,
            holds=self.holds.given(known),
            explain=lambda values: self.explain(
                {**values, **{n: e.at(values) for n, e in known.items()}}
            ),
            excess=None if self.excess is None else self.excess.given(known),
            remedy=None,
        )


def breaches(checks: Iterable[Check], values: Values) -> list[tuple[Check, Breach]]:
    """The checks that fail at one point, in exact arithmetic. Equal breaches count once."""
    found = {check.explain(values): check for check in checks if not check.holds.at(values)}
    return [(check, breach) for breach, check in found.items()]
