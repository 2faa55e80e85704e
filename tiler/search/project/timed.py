"""What is kept of one timed launch, and how two of them differ."""

from collections.abc import Iterator
from dataclasses import dataclass

from tiler.frontends.dry_run.device import Ran
from tiler.frontends.dry_run.records import Launch
from tiler.frontends.dry_run.timer import Entry, Timer
from tiler.ir.plan import Timing
from tiler.ir.words import plural
from tiler.sim.traced import Multiplied, is_global

_NOTABLE_RATIO = 1.25
_NOTABLE_OVERLAP = 0.1


@dataclass(frozen=True)
class Timed:
    launch: Launch
    ran: Ran
    timing: Timing
    cores: int
    """How many run the launch, and `room` how many the chip has."""
    room: int
    copies: int
    """To and from global memory, on all cores."""
    operations: int
    """Of the cube: two for each multiplication."""
    unpriced: tuple[Entry, ...]
    """Calls that were given no time. With any, the launch's time is a lower bound."""

    @property
    def copy_bytes(self) -> float:
        """Of the average copy."""
        return self.timing.l2_bytes / max(self.copies, 1)

    @property
    def busiest_share(self) -> float:
        """Of the slowest core's time. It is 1 if that core's pipes overlap perfectly."""
        return max(self.timing.busy.values(), default=0) / max(self.timing.core, 1)


def time_launch(timer: Timer, launch: Launch) -> Timed | None:
    """None if it does not run to its end."""
    clocked = timer.run_clocks()
    if clocked is None:
        return None
    works = [entry.work for entry in timer.entries]
    copies = sum(work.count_run for work in works if is_global(work.task))
    operations = sum(
        2 * task.m * task.n * task.k * count
        for task, count, _ in works
        if isinstance(task, Multiplied)
    )
    ran, unpriced = timer.ran._replace(timed=None), tuple(timer.unpriced)
    return Timed(launch, ran, clocked.timing, timer.cores, timer.room, copies, operations, unpriced)


def list_differences(old: Timed, new: Timed) -> Iterator[str]:
    """What may account for a change in time, in words."""
    if min(old.cores, old.room) != min(new.cores, new.room):
        working = plural(min(new.cores, new.room), "core")
        yield f"{working} at work instead of {min(old.cores, old.room)}"
    sizes = old.copy_bytes, new.copy_bytes
    if min(sizes) and max(sizes) > _NOTABLE_RATIO * min(sizes):
        yield f"copies of {new.copy_bytes:,.0f} B on average instead of {old.copy_bytes:,.0f} B"
    if old.timing.l2_bytes > _NOTABLE_RATIO * new.timing.l2_bytes:
        yield f"{1 - new.timing.l2_bytes / old.timing.l2_bytes:.0%} fewer bytes copied"
    if new.busiest_share > old.busiest_share + _NOTABLE_OVERLAP:
        yield (
            f"more overlap: the busiest pipe works {new.busiest_share:.0%} of the time instead of "
            f"{old.busiest_share:.0%}"
        )
    if old.launch.key != new.launch.key:
        yield f"the path of tiling key {new.launch.key} instead of {old.launch.key}"
