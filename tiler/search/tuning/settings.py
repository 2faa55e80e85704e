"""How to run a study."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tiler.ir.errors import InputError
from tiler.ir.plan import Plan

PREDICTED_TRIALS, MEASURED_TRIALS, MOST_TRIALS = 200, 16, 100_000


@dataclass(frozen=True)
class Settings:
    trials: int | None = None
    """In all, counting those that a stored study already has."""
    seed: int = 0
    cold: bool = False
    pareto: bool = False
    measure: str | Callable[[Plan], float] | None = None
    timeout: float = 600
    """Seconds for one run of the command."""
    storage: str | None = field(default=None, repr=False)
    study: str = "tiler"
    heartbeat: int = 15

    def __post_init__(self) -> None:
        needs_trials = self.cold or self.pareto or self.measure is not None
        for name, value, least, most in (
            ("trials", self.budget, int(needs_trials), MOST_TRIALS),
            ("seed", self.seed, 0, 2**32 - 1),
            ("timeout", self.timeout, 0.001, 10**6),
            ("heartbeat", self.heartbeat, 1, 3600),
        ):
            if not least <= value <= most:
                raise InputError(f"--{name} is {value:,}, but must be from {least:,} to {most:,}.")
        if isinstance(self.measure, str) and not self.measure.strip():
            raise InputError("--measure is empty. Give the command that times one tiling.")
        if self.storage == "":
            raise InputError("--storage is empty. Give a file's path, or a database's URL.")

    @property
    def budget(self) -> int:
        usual = PREDICTED_TRIALS if self.measure is None else MEASURED_TRIALS
        return usual if self.trials is None else self.trials
