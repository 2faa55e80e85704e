"""Runs the host at every point, and the kernel at as many distinct cases as time allows."""

import os
import re
import threading
import time
from array import array
from collections.abc import Iterator
from functools import cached_property

from tiler.frontends.dry_run import compiler, sources
from tiler.frontends.dry_run.blame import explain_build_error
from tiler.frontends.dry_run.cases import Cases
from tiler.frontends.dry_run.compiler import BuildError
from tiler.frontends.dry_run.device import MEMORIES, Device, Devices, Ran, build_runtime
from tiler.frontends.dry_run.points import Points
from tiler.frontends.dry_run.program import Program
from tiler.frontends.dry_run.records import Launch, Remark, Variant
from tiler.frontends.dry_run.tally import Group, Tally
from tiler.ir.progress import report_progress

_MOST_HOST_HANGS = 3
_MOST_NARROWED = 4
"""Of so many errors in a sample, the first point is sought by bisection."""
_NO_CASE = -1
_SHARED_VARIABLE = re.compile(r"\b(?:volatile\s+__gm__|__gm__\s+volatile)\s+\w+\s+(\w+)\s*[\[=;]")


class Survey:
    """What is known of one program at the points that it serves."""

    def __init__(self, program: Program, points: Points, devices: Devices) -> None:
        self.program, self.points = program, points
        self.tally, self.cases = Tally(), Cases()
        self.refusals: dict[object, Group] = {}
        self.used = dict.fromkeys(MEMORIES, 0)
        self.hosted = 0
        """How many points the host was run at."""
        self.ran: set[int] = set()
        self._devices = devices
        self._case_at = array("q")
        self.is_refused = bytearray()
        """For each point that the host was run at."""
        self._failed_points: set[int] = set()
        self._failed_cases: set[int] = set()
        self._builds: dict[Variant, tuple[str, ...] | Remark] = {}
        self._lock = threading.Lock()

    def count_failing_points(self) -> int:
        in_kernel = sum(self.cases.counts[case] for case in self._failed_cases)
        only_in_host = (
            at for at in self._failed_points if self._case_at[at] not in self._failed_cases
        )
        return in_kernel + sum(1 for _ in only_in_host)

    @property
    def is_built(self) -> bool:
        """Whether every build of the kernel compiled and loaded."""
        return not any(isinstance(build, Remark) for build in self._builds.values())

    def find_launch(self, point: int) -> Launch | None:
        case = self._case_at[point]
        if case == _NO_CASE:
            return None
        if case < len(self.cases.kept):
            return self.cases.kept[case]
        return self.program.prepare(*self.points.locate(point)).launch

    def run_host(self) -> None:
        """It gives up on a host that hangs again and again, since each hang takes seconds."""
        hangs = 0
        for point in range(self.points.size):
            if point % 256 == 0:
                report_progress("running the host", point, self.points.size)
            launch, remarks, refusal = self.program.prepare(*self.points.locate(point))
            self.hosted += 1
            self._case_at.append(_NO_CASE if launch is None else self.cases.add(point, launch))
            self.is_refused.append(refusal is not None)
            if refusal:
                reason = refusal.place or refusal.message
                self.refusals.setdefault(reason, Group(refusal, point)).count += 1
            if remarks:
                self.tally.add(remarks, point)
                if _has_error(remarks):
                    self._failed_points.add(point)
                hangs += any(remark.topic == "endless" for remark in remarks)
                if hangs == _MOST_HOST_HANGS:
                    return

    def build_kernels(self) -> None:
        def build(variant: Variant | None) -> None:
            if variant is None:
                build_runtime()
                return
            report_progress("compiling the kernel", len(self._builds), len(self.cases.variants))
            try:
                self._builds[variant] = self.program.build(variant)
            except BuildError as error:
                self._builds[variant] = explain_build_error(error, "kernel")

        if self.cases.variants:
            compiler.map_in_threads(build, [None, *self.cases.variants])

    def run_kernels(self, seconds: float, until_error: bool = False) -> None:
        deadline = time.monotonic() + seconds
        order = self.cases.order_edges_first()
        stopping = threading.Event()

        def take_case() -> int | None:
            with self._lock:
                report_progress("running the kernel", len(self.ran), len(self.cases))
                is_late = bool(self.ran) and time.monotonic() > deadline
                if stopping.is_set() or is_late or (until_error and self._failed_cases):
                    return None
                return next(order, None)

        def work(_: int) -> None:
            try:
                with self._devices.borrow() as device:
                    for case in iter(take_case, None):
                        self._run_case(device, case)
            except BaseException:
                stopping.set()
                raise

        compiler.map_in_threads(work, range(min(os.cpu_count() or 1, len(self.cases))), stopping)
        if not until_error and len(self.ran) < len(self.cases):
            self._seek_first_failures(time.monotonic() + seconds / 2)

    def _run_case(self, device: Device, case: int) -> None:
        point = self.cases.firsts[case]
        with self._lock:
            launch = self.find_launch(point)
        ran = self._run_launch(device, launch)
        with self._lock:
            self.ran.add(case)
            self.tally.add(ran.remarks, point, self.cases.counts[case])
            if _has_error(ran.remarks):
                self._failed_cases.add(case)
            for memory, used in zip(MEMORIES, ran.used, strict=True):
                self.used[memory] = max(self.used[memory], used)

    def _run_launch(self, device: Device, launch: Launch | None) -> Ran:
        if launch is None or launch.variant not in self._builds:
            message = "the host gives different answers when it is asked twice for one shape"
            return Ran((Remark("unresolved", "error", None, message, "look for a static"),))
        libraries = self._builds[launch.variant]
        if isinstance(libraries, Remark):
            return Ran((libraries,))
        try:
            ran = device.run(libraries, launch)
        except BuildError as error:
            self._builds[launch.variant] = remark = explain_build_error(error, "kernel")
            return Ran((remark,))
        return ran._replace(remarks=tuple(map(self._doubt_hang, ran.remarks)))

    @cached_property
    def _shared_variables(self) -> list[str]:
        texts = map(sources.read_code, self.program.kernel_files)
        return [name for text in texts for name in _SHARED_VARIABLE.findall(text)]

    def _doubt_hang(self, remark: Remark) -> Remark:
        """Cores take turns, so one that polls a variable never sees a later core change it."""
        if remark.topic != "endless" or not self._shared_variables:
            return remark
        message = (
            f"a core gets no further here, and may be waiting for another to change "
            f"{self._shared_variables[0]}, which a dry run cannot follow"
        )
        fix = (
            "if it is, order the cores with SyncAll or CrossCoreSetFlag, or check this on a device"
        )
        return remark._replace(rule="unresolved", message=message, fix=fix)

    def _seek_first_failures(self, deadline: float) -> None:
        """A sample shows that a fault exists. The gap before that case shows where it starts."""
        errors = [group for group in self.tally.list_faults() if group.remark.severity == "error"]
        with self._devices.borrow() as device:
            for group in errors[:_MOST_NARROWED]:
                for case in self._bisect_gap(group):
                    if time.monotonic() > deadline:
                        return
                    self._run_case(device, case)

    def _bisect_gap(self, group: Group) -> Iterator[int]:
        """Each case that it gives must be run before the next is asked for."""
        while (failing := self._case_at[group.first]) in self.ran:
            passing = max((case for case in self.ran if case < failing), default=-1)
            if failing - passing < 2:
                return
            yield (passing + failing) // 2


def _has_error(remarks: tuple[Remark, ...]) -> bool:
    return any(remark.severity == "error" for remark in remarks)
