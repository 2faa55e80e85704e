"""How long a whole model takes to plan, and how reading a profile grows with its rows.

It needs the configs and a profile in ../shared.
"""

import sys
import tempfile
from pathlib import Path

from timing import IMPORT_NUMPY, TILER, Targets, race

SHARED = Path(__file__).parents[2] / "shared"
PROFILE = SHARED / "measurements/msprof/kernel_details_910b4_cann83.csv"
PASSES = {
    "DeepSeek-V3 decode": "DeepSeek-V3.json --tokens 1 --kv-seq 8k --tp 8 --ep 8",
    "DeepSeek-V3 prefill": "DeepSeek-V3.json --tp 8 --ep 8",
    "gpt-oss-20b prefill": "gpt-oss-20b.json",
}


def main() -> int:
    commands = {}
    for name, words in PASSES.items():
        config, *options = words.split()
        model = f"--model={SHARED / 'models' / config}"
        commands[name] = [TILER, "tune", model, "--chip=910b", "--trials=0", *options]
    header, *rows = PROFILE.read_bytes().splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as scratch:
        for times in (50, 500):
            file = Path(scratch, f"kernel_details_{times}.csv")
            file.write_bytes(header + b"".join(rows) * times)
            commands[file.name] = [TILER, "validate", str(file)]
        numpy, *models, short, long = race({"numpy": IMPORT_NUMPY, **commands}, rounds=2).values()
    targets = Targets()
    for name, cost in zip(PASSES, models, strict=True):
        targets.at_most(f"{name}, over import numpy", cost.seconds / numpy.seconds, 30)
    targets.at_most("a profile of ten times the rows", long.seconds / short.seconds, 10)
    return targets.missed


if __name__ == "__main__":
    if not SHARED.is_dir():
        print("skipped: the reference data in ../shared is absent")
        sys.exit()
    sys.exit(main())
