"""What the checks and the tuner ask of the user's code, however it is launched."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from tiler.frontends.dry_run.compiler import find_cache
from tiler.frontends.dry_run.direct_program import DirectProgram
from tiler.frontends.dry_run.operator_program import OperatorProgram
from tiler.frontends.dry_run.points import Series
from tiler.frontends.dry_run.project_file import ProjectFile
from tiler.frontends.dry_run.pruning import prune_cache
from tiler.frontends.dry_run.records import Launch, Prepared, Rewrite, Variant
from tiler.ir.chip import Chip


class Program(Protocol):
    """The user's code, for one chip. Only `build` and `vary` may be called from several threads."""

    name: str
    kernel_file: str

    @property
    def host_files(self) -> Sequence[str]:
        """The user's files that the host is built from."""

    @property
    def kernel_files(self) -> Sequence[str]:
        """Those that the kernel may be built from."""

    def vary(self, rewrite: Rewrite) -> "Program":
        """Another program, which needs closing too. Raises BuildError."""

    def prepare(self, series: Series, numbers: Mapping[str, int]) -> Prepared:
        """The launch at one point, from the host or from the file."""

    def build(self, variant: Variant) -> tuple[str, ...]:
        """The libraries that `Device.run` takes. Raises BuildError."""

    def read_fields(self, launch: Launch) -> dict[str, int | float]:
        """The launch's TilingData by name, to show beside a finding."""

    def list_used_params(self) -> set[str]:
        """Those that the points so far have referred to."""

    def close(self) -> None: ...


def open_program(file: ProjectFile, chip: Chip) -> Program:
    """Raises BuildError if the host does not compile."""
    prune_cache(find_cache())
    return DirectProgram(file, chip) if file.launch else OperatorProgram(file, chip)
