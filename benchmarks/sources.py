"""`check` on every Ascend C file under some folders that calls InitBuffer.

python benchmarks/sources.py FOLDER...
"""

import re
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import Targets

import tiler
from tiler.frontends.ascendc.analysis import Source
from tiler.frontends.ascendc.kernel import add_source
from tiler.frontends.targets import is_source
from tiler.ir.dtypes import UINT8
from tiler.ir.kernel import Kernel

CALL = re.compile(rb"[.>]InitBuffer\s*\((?!\s*\))")


def examine(file: Path) -> tuple[str, list[str], float]:
    """How far it reduces, its errors with no values given, and the seconds that took."""
    hints = {"950": "arch35|regbase|_apt", "310p": "310p|x310|arch20"}
    name = next((chip for chip, hint in hints.items() if re.search(hint, str(file))), "910b")
    start = time.perf_counter()
    found = tiler.check(file, chip=name).findings
    seconds = time.perf_counter() - start
    if any(finding.chip is None for finding in found):
        return "unreadable", [found[0].message], seconds
    reading = add_source(Kernel(tiler.load_chip(name), UINT8), Source(str(file)), {}, {}, False)
    status = "reduced" if reading.is_reduced else "unresolved"
    errors = (f for f in found if f.severity == "error" and f.rule != "unresolved")
    return status, [f"{f.line}: {f.message[:150]}" for f in errors], seconds


def main() -> int:
    targets = Targets()
    for folder in map(Path, sys.argv[1:]):
        every = (file for file in sorted(folder.rglob("*")) if is_source(file.name))
        files = [f for f in every if "tests" not in f.parts and CALL.search(f.read_bytes())]
        with ProcessPoolExecutor() as pool:
            results = list(pool.map(examine, files, chunksize=8))
        counts = Counter(status for status, _, _ in results)
        print(f"{folder}: {dict(counts)}; the slowest took {max(r[2] for r in results):.1f} s")
        targets.at_least(
            f"  reduced, of {len(files)}", 100 * counts["reduced"] / len(files), 80, "%"
        )
        for file, (_, errors, _) in zip(files, results, strict=True):
            for error in errors:
                print(f"  {file}:{error}")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
