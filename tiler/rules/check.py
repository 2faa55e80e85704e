"""A rule, applied to one part of a kernel."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from tiler.model.expr import Expr
from tiler.model.plan import Finding

Values: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Check:
    """The search evaluates `holds` on arrays of tilings; a failure is put into words only once."""

    rule: str
    holds: Expr
    explain: Callable[[Values], tuple[str, str, str]]
    """Gives a finding's message, fix and brief."""
    severity: Literal["error", "warning"] = "error"
    monotonic: bool = False
    """If it fails with some parameters at their least, it fails whatever they are."""

    def finding(self, values: Values) -> Finding:
        return Finding(self.rule, self.severity, *self.explain(values))


def findings(checks: Iterable[Check], values: Values) -> list[Finding]:
    """In exact arithmetic, each once."""
    return list(dict.fromkeys(c.finding(values) for c in checks if not c.holds.at(values)))
