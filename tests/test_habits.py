"""What belongs to the chip, what to the vendor's kernels, and what to the cache."""

import pytest

import tiler
from tiler.ir.chip import HABITS

TINY_PRODUCT = """
chip: 910b
tensors:
  - {name: A, dtype: fp16, shape: [16, 16]}
  - {name: C, dtype: fp16, shape: [16, 16]}
buffers:
  - {name: a1, memory: l1, dtype: fp16, shape: [16, 16]}
  - {name: a0, memory: l0a, dtype: fp16, shape: [16, 16]}
  - {name: b0, memory: l0b, dtype: fp16, shape: [16, 16]}
  - {name: c, memory: l0c, dtype: fp32, shape: [16, 16]}
  - {name: x, memory: ub, dtype: fp32, shape: [8]}
work:
  split: {rows: {total: 16, tile: 16}}
steps:
  - {copy: A, to: a1, elements: 256}
  - {copy: a1, to: a0, elements: 256}
  - {copy: a1, to: b0, elements: 256}
  - {cube: [16, 16, 16], on: [a0, b0, c]}
  - {copy: c, to: C, elements: 256}
"""
WITH_HABITS = {
    "flash-attn": {"seq": 512, "heads": 8, "causal": True},
    "swiglu": {"rows": 512, "cols": 4096},
    "grouped-matmul": {"m": 256, "n": 1024, "k": 1024, "groups": 8},
}


@pytest.fixture
def without_habits(write):
    settings = "".join(f"overheads.{name}: 0\n" for name in HABITS)
    return write(f"format: 1\nextends: 910b\n{settings}", "plain.yaml")


@pytest.mark.parametrize("op", WITH_HABITS)
def test_a_habit_adds_time_and_decides_nothing(op, without_habits):
    usual = tiler.plan(op, chip="910b", **WITH_HABITS[op])
    plain = tiler.plan(op, chip=without_habits, **WITH_HABITS[op])
    assert (usual.tiling, usual.bottleneck) == (plain.tiling, plain.bottleneck)
    assert usual.habits_us > 1
    assert plain.habits_us == 0
    assert usual.time_us - usual.habits_us == pytest.approx(plain.time_us)


def test_a_small_vector_step_adds_little_to_a_user_s_cube_kernel(write):
    alone = tiler.plan(write(TINY_PRODUCT, "alone.yaml"))
    step = "  - {vector: add, on: [x], elements: 8}\n"
    mixed = tiler.plan(write(TINY_PRODUCT + step, "mixed.yaml"))
    assert alone.time_us < mixed.time_us < alone.time_us + 0.5


def test_a_plan_says_how_much_of_its_time_is_habit(cli):
    shown = cli("plan swiglu --rows 512 --cols 4k --chip 910b").out
    assert "6.00 us of it is set-up that the vendor's kernels have" in shown


def test_small_tiles_wait_for_each_load():
    """Measured on a 910B2: 2.2 times as long."""
    shape = {"fn": "exp", "elements": "16M", "chip": "910b", "cache": "warm"}
    small, large = (
        tiler.plan("elementwise", tiling={"tile": tile, "cores": 48}, **shape).time_us
        for tile in (2048, 8192)
    )
    assert 1.8 < small / large < 2.8


def time_by_cache(op, **shape):
    caches = ("warm", "model", "cold")
    return [tiler.plan(op, chip="910b", cache=cache, **shape).time_us for cache in caches]


def test_in_a_model_weights_are_cold_and_activations_warm():
    warm, model, cold = time_by_cache("matmul", m=16, n=4096, k=4096)
    assert model == pytest.approx(cold, rel=0.02)
    assert model > 1.3 * warm
    warm, model, cold = time_by_cache("elementwise", fn="add", elements="8M")
    assert warm <= model < (warm + cold) / 2


def test_a_plan_outside_the_measurements_says_so(cli, write):
    stated = "{rows: 9, median_error: 0.1, p90_error: 0.2, covers: {%s}}"
    covers = "m: [16, 512], n: [16, 512], k: [16, 512], batch: [1, 1], dtype: [fp16]"
    chip = write(f"format: 1\nextends: 910b\naccuracy:\n  matmul: {stated % covers}\n", "lab.yaml")
    inside = {"chip": chip, "m": 512, "n": 16, "k": 64}
    assert tiler.plan("matmul", **inside).unmeasured == []
    outside = tiler.plan("matmul", **inside | {"m": 513, "dtype": "bf16", "bias": True})
    assert sorted(outside.unmeasured) == ["bias", "dtype", "m"]
    shown = cli(f"plan matmul --m 1k --n 16 --k 64 --chip {chip}").out
    assert "outside those measurements: m=1024" in shown
