"""What `check` found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Finding:
    """A rule that one file breaks on one chip."""

    rule: str
    severity: str
    file: str
    line: int
    message: str
    fix: str
    checked: str
    """The file that was being checked. `file` may be one that it refers to."""
    chip: str | None = None
    """None if the file could not be read."""
    values: dict[str, Any] = field(default_factory=dict)
    """The first point that fails."""
    derived: Mapping[str, int | float] = field(default_factory=dict)
    """The named values that the rule used there. Of a project, its TilingData."""
    points: int = 0
    failing_points: int = 0
    excess: int | None = None
    """By how much it fails at the first point, in bytes or elements."""
    worst: dict[str, Any] | None = None
    """The `values` and `excess` of the point that fails by most, if that is another."""
    buffers: list[dict[str, Any]] = field(default_factory=list)
    headline: str = field(default="", repr=False, compare=False)
    """Internal, and not in the JSON: the message without its list of `buffers`, if it has one."""


@dataclass(frozen=True)
class Checked:
    """One file on one chip."""

    file: str
    chip: str
    points: int
    failing_points: int
    memory: dict[str, dict[str, int]]
    """`used` is the most at any point."""
    notes: list[str]


@dataclass(frozen=True)
class Verdict:
    """Its attributes are the keys of `tiler check --json`."""

    ok: bool
    kernels: list[Checked]
    findings: list[Finding]

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        data = asdict(self)
        for finding in data["findings"]:
            del finding["headline"]
        return data
