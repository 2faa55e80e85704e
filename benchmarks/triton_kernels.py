"""What checking and planning a Triton kernel cost, and whether the compiler's plans are reproduced.

    python benchmarks/triton_kernels.py [--cpu] [--plans]

With --cpu, times are the CPU time of all processes, which a busy machine disturbs less. --plans
also compiles every row of the reference data that is for the installed compiler.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from timing import IMPORT_NUMPY, TILER, Targets, race

from tiler.frontends.targets import open_triton_file
from tiler.frontends.triton_file.judge import Judge
from tiler.frontends.triton_file.points import Points
from tiler.frontends.triton_file.records import Outcome
from tiler.frontends.triton_file.starter_file import Module
from tiler.frontends.triton_file.toolchain import find_toolchain
from tiler.ir.errors import InputError

GATE = str(Path(__file__).parents[1] / "examples/triton-ascend/gate.yaml")
REFERENCE = Path(__file__).parents[2] / "shared/checks/triton"
THOUSAND_BLOCKS = "--set=BLOCK=32:32000:32"
_PEAKS = {"ub": "ub_peak_bytes", "l1": "l1_peak_bytes", "l0c": "l0c_peak_bytes"}
_SPACES = {"ub": "ub", "cbuf": "l1", "cc": "l0c"}


def list_reference_rows(version: str) -> list[dict[str, str]]:
    with open(REFERENCE / "compiler-plans.csv", encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["compiler"] in version]


def compile_row(row: dict[str, str], folder: Path) -> Outcome:
    source = REFERENCE / "probe_kernels.py"
    kernel = Module(str(source)).functions[row["kernel"]]
    types = {"n": "i32", "idx": "*i64"}
    names = [each.arg for each in kernel.args.args if not each.annotation]
    content = {
        "chip": "910b3",
        "triton": {"file": str(source), "kernel": row["kernel"]},
        "args": {name: types.get(name, f"*{row['dtype']}") for name in names},
        "params": dict(pair.split("=") for pair in row["blocks"].split())
        | {"multibuffer": row["multibuffer"]},
    }
    (folder / "row.yaml").write_text(json.dumps(content))
    file = open_triton_file(str(folder / "row.yaml"))
    with closing(Judge(file, file.find_one_chip())) as judge:
        points = Points(file, judge.read_signature())
        return judge.judge(points.make_launch(points.list_points()[0]))


def matches(row: dict[str, str], outcome: Outcome) -> bool:
    """Where the reference has no verdict, the compiler's log had none: its plan may have one."""
    if row["verdict"] == "overflow":
        needed = outcome.memory, 8 * outcome.used.get(outcome.memory, 0), 8 * outcome.capacity
        bits = int(row["required_bits"]), int(row["available_bits"])
        return outcome.verdict == "overflows" and needed == (_SPACES[row["overflow_space"]], *bits)
    if row["verdict"] == "fits":
        verdict = "single-buffered" if "multi-buffer" in row["fallbacks"] else "fits"
        peaks = {memory: int(row[column]) for memory, column in _PEAKS.items() if row[column]}
        return (outcome.verdict, outcome.used) == (verdict, peaks)
    return outcome.fits == (row["verdict"] == "no_overflow_reported")


def compare_plans(targets: Targets, version: str, folder: Path) -> None:
    rows = list_reference_rows(version)
    matched = 0
    for row in rows:
        outcome = compile_row(row, folder)
        matched += matches(row, outcome)
        if not matches(row, outcome) or row["verdict"] == "no_verdict":
            case = " ".join(row[column] for column in ("kernel", "dtype", "blocks", "verdict"))
            print(f"  {case}: {outcome.verdict} {outcome.used} {outcome.reason}", flush=True)
    targets.at_least(f"reference plans reproduced, under {version}", matched, len(rows), "")


def main(version: str) -> int:
    targets = Targets()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TILER_CACHE"] = scratch
        for dtype in ("bf16", "fp32"):
            command = [TILER, "plan", GATE, f"--set=T={dtype}", THOUSAND_BLOCKS, "--json"]
            compiles = json.loads(subprocess.check_output(command))["compiles"]
            targets.at_most(f"compiles for the largest of 1,000 blocks, {dtype}", compiles, 25, "")
        check = [TILER, "check", GATE]
        costs = race(
            {"numpy": IMPORT_NUMPY, "fits": check, "overflows": [*check, "--set=BLOCK=32k"]}
        )
        times = {n: c.cpu_seconds if "--cpu" in sys.argv else c.seconds for n, c in costs.items()}
        for name in ("fits", "overflows"):
            what = f"a check that {name}, run again, over import numpy"
            targets.at_most(what, times[name] / times["numpy"], 4)
        if "--plans" in sys.argv and REFERENCE.is_dir():
            compare_plans(targets, version, Path(scratch))
        elif "--plans" in sys.argv:
            print("plans skipped: the reference data in ../shared is absent")
    return targets.missed


if __name__ == "__main__":
    try:
        toolchain = find_toolchain()
    except InputError as error:
        print(f"skipped: {error}")
        sys.exit()
    sys.exit(main(toolchain.version))
