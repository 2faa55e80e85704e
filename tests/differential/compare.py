"""Runs kernels under g++, reads them with tiler, and says how each pair of results compares."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import tiler

CHIP = "910b"
FIELDS = ("rows", "tile", "turns", "mode", "tiling_key")
"""In the order of `counting::Given`."""
TOP = '#include "kernel_operator.h"\nusing namespace AscendC;\n'
ENTRY = 'extern "C" __global__ __aicore__ void {name}(GM_ADDR tiling) {{\n{body}\n}}\n'


@dataclass(frozen=True)
class Sample:
    name: str
    """Also that of its entry function. No two samples of one batch may declare the same name."""
    text: str
    values: dict[str, int]
    field_type: str = "uint32_t"
    """Of the TilingData, if the text does not declare it."""
    caller: str = ""
    """If the text is a header: the entry function, which the reader is not shown."""
    withheld: tuple[str, ...] = ()
    """The values that the reader is not given."""

    @property
    def file_name(self) -> str:
        return self.name + (".h" if self.caller else ".cpp")


@dataclass(frozen=True)
class Truth:
    peaks: dict[str, int]
    pool_overflows: bool
    view_overflows: bool


class Outcome(Enum):
    EXACT = "exact"
    ABOVE = "above the true total"
    UNRESOLVED = "unresolved"
    FALSE_ALARM = "fits, and is called an overflow"
    BELOW = "below the true total, or passed falsely"
    UNREADABLE = "refused as unreadable"


FAULTS = (Outcome.FALSE_ALARM, Outcome.BELOW, Outcome.UNREADABLE)


def compare(samples: Sequence[Sample], folder: Path) -> Iterator[tuple[Sample, Outcome]]:
    for sample, truth in zip(samples, find_truths(samples, folder), strict=True):
        yield sample, judge(sample, folder, truth)


def find_truths(samples: Sequence[Sample], folder: Path) -> list[Truth]:
    """Saves the samples in the folder, and runs them all as one program for each kind of core."""
    includes, calls = [], []
    for sample in samples:
        (folder / sample.file_name).write_text(TOP + sample.text, encoding="utf-8")
        includes += ["#undef FIELD", f"#define FIELD {sample.field_type}"]
        includes += [f'#include "{sample.file_name}"', sample.caller]
        values = ", ".join(str(sample.values[name]) for name in FIELDS)
        calls.append(f"counting::Run({sample.name}, {{{values}}});")
    program = folder / "all.cc"
    program.write_text("\n".join([*includes, "int main() {", *calls, "}"]), encoding="utf-8")
    truths = []
    for vector, cube in zip(_run(program, "VEC"), _run(program, "CUBE"), strict=True):
        ub, l1, pool_overflows, view_overflows = vector
        view_overflows |= cube[3]
        peaks = {"ub": ub, "l1": max(l1, cube[1])}
        truths.append(Truth(peaks, bool(pool_overflows), bool(view_overflows)))
    return truths


def _run(program: Path, core: str) -> list[list[int]]:
    binary = program.with_suffix("")
    flags = ["-std=c++17", "-w", f"-D__DAV_C220_{core}__", f"-I{Path(__file__).parent}"]
    subprocess.run(["g++", *flags, program, "-o", binary], check=True)
    lines = subprocess.check_output([binary], text=True).splitlines()
    return [[int(word) for word in line.split()] for line in lines]


def read(sample: Sample, folder: Path) -> tiler.Verdict:
    named = set(re.findall(r"\w+", sample.text.replace("TILING_KEY_IS", "tiling_key")))
    given = named.intersection(FIELDS).difference(sample.withheld)
    values = {name: sample.values[name] for name in sorted(given)}
    return tiler.check(folder / sample.file_name, chip=CHIP, values=values)


def judge(sample: Sample, folder: Path, truth: Truth) -> Outcome:
    verdict = read(sample, folder)
    if any(finding.chip is None for finding in verdict.findings):
        return Outcome.UNREADABLE
    rules = {finding.rule for finding in verdict.findings}
    errors = {finding.rule for finding in verdict.findings if finding.severity == "error"}
    chip = tiler.load_chip(CHIP)
    fits = all(peak <= chip.memory(name).capacity for name, peak in truth.peaks.items())
    if not sample.withheld:  # or else another value may overflow
        if "overflow" in errors and fits and not truth.pool_overflows:
            return Outcome.FALSE_ALARM
        if "out-of-bounds" in errors and not truth.view_overflows:
            return Outcome.FALSE_ALARM
    if "unresolved" in errors:
        return Outcome.UNRESOLVED
    (kernel,) = verdict.kernels
    totals = {name: kernel.memory.get(name, {"used": 0})["used"] for name in truth.peaks}
    skips_views = any("did not check the views" in note for note in kernel.notes)
    skips_views |= "unchecked" in rules
    if (
        any(totals[name] < peak for name, peak in truth.peaks.items())
        or ((truth.pool_overflows or not fits) and "overflow" not in errors)
        or (truth.view_overflows and "out-of-bounds" not in rules and not skips_views)
    ):
        return Outcome.BELOW
    return Outcome.EXACT if totals == truth.peaks else Outcome.ABOVE
