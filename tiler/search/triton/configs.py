"""The compiler's verdict on the configurations of a built-in operator, in a user's kernel."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from tiler.frontends.triton_file.judge import Judge
from tiler.frontends.triton_file.points import Points
from tiler.frontends.triton_file.reader import TritonFile
from tiler.frontends.triton_file.records import OPTIONS, Outcome
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError

_WORST_FIRST = ("overflows", "unresolved", "single-buffered", "fits")


class Judged(NamedTuple):
    compiler: str
    outcomes: list[Outcome]
    """For each configuration, the worst at any of the file's points."""


def judge_configs(file: TritonFile, chip: Chip, configs: Sequence[Mapping[str, int]]) -> Judged:
    """Each configuration's values take the place of the file's."""
    with closing(Judge(file, chip)) as judge:
        signature = judge.read_signature()
        own = [parameter.name for parameter in signature.parameters]
        if absent := [name for name in configs[0] if name not in (*own, *OPTIONS)]:
            raise InputError(
                f"{file.kernel.place}: the configurations set {', '.join(absent)}, which "
                f"{file.name} does not take. Give its block sizes those names."
            )
        jobs = []
        for number, config in enumerate(configs):
            points = Points(file.set_options(None, config), signature)
            jobs += [(number, points.make_launch(point)) for point in points.list_points()]
        outcomes = judge.map(f"compiling {file.name}", lambda job: judge.judge(job[1]), jobs)
    of_each: list[list[Outcome]] = [[] for _ in configs]
    for (number, _), outcome in zip(jobs, outcomes, strict=True):
        of_each[number].append(outcome)
    worst = [min(each, key=lambda one: _WORST_FIRST.index(one.verdict)) for each in of_each]
    return Judged(judge.toolchain.version, worst)
