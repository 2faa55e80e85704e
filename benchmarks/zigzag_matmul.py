"""Maps a 4096-cubed 16-bit matmul with ZigZag, and prints the seconds that each call took.

    python benchmarks/zigzag_matmul.py CALLS

It runs in ZigZag's own environment, and uses ZigZag's packaged `ascend_like` accelerator.
"""

import logging
import sys
import tempfile
import time
from pathlib import Path

import yaml
import zigzag
from zigzag.api import get_hardware_performance_zigzag

SIDE, BITS = 4096, 16
LAYER = {
    "id": 0,
    "operator_type": "Gemm",
    "equation": "O[ox][k]+=W[k][c]*I[ox][c]",
    "dimension_relations": [],
    "loop_dims": ["OX", "K", "C"],
    "loop_sizes": [SIDE] * 3,
    "operand_precision": dict.fromkeys(("W", "I", "O", "O_final"), BITS),
    "operand_source": {"W": 0, "I": 0},
}


def write_inputs(folder: Path) -> list[str]:
    """As packaged, the smallest register holds no 16 bits, and a matmul has no OY to unroll."""
    packaged = Path(zigzag.__file__).parent / "inputs"
    hardware = yaml.safe_load((packaged / "hardware/ascend_like.yaml").read_text())
    register = hardware["memories"]["rf_1B"]
    register["size"] = BITS
    for port in register["ports"]:
        port.update(bandwidth_min=BITS, bandwidth_max=BITS)
    texts = {
        "workload": yaml.safe_dump([LAYER]),
        "hardware": yaml.safe_dump(hardware, sort_keys=False),
        "mapping": (packaged / "mapping/ascend_like.yaml").read_text().replace("OY", "OX"),
    }
    for name, text in texts.items():
        (folder / f"{name}.yaml").write_text(text)
    return [str(folder / f"{name}.yaml") for name in texts]


def main() -> None:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_inputs(Path(folder))
        for _ in range(int(sys.argv[1])):
            start = time.perf_counter()
            _, cycles, _ = get_hardware_performance_zigzag(
                *inputs, dump_folder=folder, loma_show_progress_bar=False
            )
            print(time.perf_counter() - start, int(cycles))


if __name__ == "__main__":
    main()
