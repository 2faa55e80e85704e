"""How long `plan` takes, against `python -c "import numpy"`."""

import os
import random
import statistics
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any
from unittest.mock import patch

from timing import IMPORT_NUMPY, TILER, Targets, cpu_seconds, race, run

import tiler
from tiler.inputs.operators import all_operators
from tiler.ir.operator import Operator

SHAPES = 25


def headline(seq: str) -> list[str]:
    return [TILER, "plan", "flash-attn", "--seq", seq, "--chip", "910b"]


def random_shape(operator: Operator, rng: random.Random) -> dict[str, Any]:
    """Each size that has no default, log-uniform from 16 to 32,768."""
    required = (size for size in operator.sizes if size.is_required)
    return {size.name: size.round_up(int(2 ** rng.uniform(4, 15))) for size in required}


def list_causal_lengths() -> list[int]:
    """Evenly spaced in their logarithm, from 256 to 32,768. Most are not round."""
    return [round(2 ** (8 + 7 * step / (SHAPES - 1))) for step in range(SHAPES)]


def list_serving_shapes() -> dict[str, list[dict[str, Any]]]:
    """Decode, of 256 sequences with up to 8,192 keys each."""
    rng = random.Random(0)
    batches = [[rng.randint(1, 8192) for _ in range(256)] for _ in range(SHAPES)]
    kinds = {
        "paged decode": {"kv_heads": 8},
        "windowed decode": {"kv_heads": 8, "window": 1024},
        "latent decode": {"kv_heads": 1, "head_dim": 576, "v_dim": 512, "latent": True},
    }
    return {
        name: [{"seq": 1, "kv_lens": lengths, "page_size": 128, **kind} for lengths in batches]
        for name, kind in kinds.items()
    }


def list_product_shapes() -> dict[str, tuple[str, list[dict[str, Any]]]]:
    """Quantised matmuls, and grouped ones of 256 groups: the operator and its shapes, by label."""
    rng = random.Random(0)
    sizes = [{side: 2 * int(2 ** rng.uniform(3, 14)) for side in "mnk"} for _ in range(SHAPES)]
    even = [{**each, "groups": 256} for each in sizes]
    routed = []
    for each in sizes:
        rows = [int(rng.expovariate(1 / (1 + each["m"] / 256))) for _ in range(256)]
        routed.append({"n": each["n"], "k": each["k"], "group_rows": rows})
    w8a8 = {"dtype": "int8", "granularity": "token+channel"}
    kinds: dict[str, tuple[str, list[Any], dict[str, str]]] = {
        "W8A8": ("matmul", sizes, w8a8),
        "W4A16": ("matmul", sizes, {"weight_dtype": "int4", "granularity": "group:128"}),
        "MXFP8": ("matmul", sizes, {"dtype": "mxfp8", "chip": "950"}),
        "256 even groups": ("grouped-matmul", even, {}),
        "256 listed groups": ("grouped-matmul", routed, {}),
        "256 listed groups, W8A8": ("grouped-matmul", routed, w8a8),
    }
    return {
        label: (name, [{"chip": "910b", **shape, **options} for shape in shapes])
        for label, (name, shapes, options) in kinds.items()
    }


def time_plans(name: str, shapes: Sequence[dict[str, Any]]) -> list[float]:
    """Each one's CPU time, over that of imports taken among them, since machines' speeds drift."""
    times, units = [], []
    for number, shape in enumerate(shapes):
        if number % 5 == 2:
            units.append(run(IMPORT_NUMPY).cpu_seconds)
        times.append(cpu_seconds(partial(tiler.plan, name, **{"chip": "910b", **shape})))
    return [time / statistics.median(units) for time in times]


def main() -> int:
    targets = Targets()
    commands = {"numpy": IMPORT_NUMPY, "32k": headline("32768"), "1M": headline("1M")}
    unit, short, long = race(commands).values()
    print(f"import numpy: {unit.seconds * 1e3:.0f} ms")
    targets.at_most("headline command, over import numpy", short.seconds / unit.seconds, 3)
    targets.at_most("headline command, peak memory", short.megabytes, 150, "MB")
    targets.at_most(
        "the same at a length of 1M, over the headline", long.seconds / short.seconds, 1.5
    )

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or its idle threads would swell the unit's CPU time
    unit, short = race({name: commands[name] for name in ("numpy", "32k")}).values()
    print(
        f"from here on in CPU time, with one thread. import numpy: {unit.cpu_seconds * 1e3:.0f} ms"
    )
    targets.at_most("headline command, over import numpy", short.cpu_seconds / unit.cpu_seconds, 3)

    causal = [{"seq": seq, "causal": True} for seq in list_causal_lengths()]
    tiler.plan("flash-attn", chip="910b", seq=100, causal=True)  # the first call describes it
    times = time_plans("flash-attn", causal)
    targets.at_most("in process, causal attention, median", statistics.median(times), 0.5)
    targets.at_most(f"  slowest of {SHAPES} lengths", max(times), 2)
    with patch("tiler.sim.compiled.load_library", lambda: None):
        times = time_plans("flash-attn", causal)
    print(f"{'  median without the compiled loops':<52}{statistics.median(times):8.2f} ×")

    cases: list[tuple[str, dict[str, Any]]] = [(name, {}) for name in all_operators()]
    cases += [(name, {"out_dtype": "int8"}) for name in ("add-rms-norm", "layer-norm", "swiglu")]
    cases += [("rope", {"heads": 32}), ("elementwise", {"fn": "adamw"})]
    for name, flags in cases:
        rng = random.Random(0)
        shapes = [random_shape(all_operators()[name], rng) | flags for _ in range(SHAPES)]
        times, label = time_plans(name, shapes), " ".join([name, *flags])
        targets.at_most(f"in process, {label}, median", statistics.median(times), 0.5)
        print(f"{f'  slowest of {SHAPES} shapes':<52}{max(times):8.2f} ×")
    serving = {label: ("flash-attn", shapes) for label, shapes in list_serving_shapes().items()}
    for label, (name, shapes) in (serving | list_product_shapes()).items():
        times = time_plans(name, shapes)
        targets.at_most(f"in process, {label}, median", statistics.median(times), 1)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
