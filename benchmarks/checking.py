"""How `check` grows with the points in a file and the files in a folder."""

import sys
import tempfile
from pathlib import Path

from timing import TILER, Targets, race

KERNEL = """\
chip: 910b
params: {{rows: {rows}, width: {width}}}
let:
  padded: align_up(width, 16)
  tile: max(1, min(rows, 180000 // (12 * padded + 32)))
buffers:
  - {{name: x, memory: ub, dtype: fp16, shape: [tile, padded], count: 2}}
  - {{name: y, memory: ub, dtype: fp16, shape: [tile, padded], count: 2}}
  - {{name: work, memory: ub, dtype: fp32, shape: [tile, padded]}}
  - {{name: sums, memory: ub, dtype: fp32, shape: [tile, 8]}}
copies: [{{buffer: x, rows: tile, elements: width, padded: true}}]
accesses: [{{buffer: sums, offset: 8 * (tile - 1), elements: 8}}]
block_dim: min(48, ceil_div(rows, tile))
"""


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        kernels = {
            "one": [("100", "100")],
            "1M points": [("'1:1000'", "'1:1000'")],
            "10M points": [("'1:1000'", "'1:10000'")],
            "500 files": [("100", str(width)) for width in range(1, 501)],
            "5000 files": [("100", str(width)) for width in range(1, 5001)],
        }
        for name, sizes in kernels.items():
            Path(scratch, name).mkdir()
            for number, (rows, width) in enumerate(sizes):
                Path(scratch, name, f"{number}.yaml").write_text(
                    KERNEL.format(rows=rows, width=width)
                )
        costs = race({name: [TILER, "check", f"{scratch}/{name}"] for name in kernels}, rounds=3)
    targets = Targets()
    for more, fewer in (
        ("1M points", "one"),
        ("10M points", "1M points"),
        ("500 files", "one"),
        ("5000 files", "500 files"),
    ):
        targets.at_most(
            f"check, {more} over {fewer}", costs[more].seconds / costs[fewer].seconds, 10
        )
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
