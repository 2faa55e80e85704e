"""What is particular to the operators on the vector cores, to decode and to the backward pass."""

import numpy as np
import pytest

import tiler


def gain(op, **shape):
    single, double = (tiler.plan(op, tiling={"depth": depth}, **shape) for depth in (1, 2))
    return single.time_us / double.time_us - 1


@pytest.mark.parametrize("chip", ["910b", "950"])
def test_a_second_slot_barely_helps_a_large_add(chip):
    assert 0 <= gain("elementwise", chip=chip, elements="64M") < 0.10


def test_a_second_slot_helps_where_load_and_compute_are_balanced():
    assert gain("rms-norm", chip="950", rows=4096, cols=8192) > 0.25
    assert gain("elementwise", chip="910b", elements="16M", fn="sigmoid") > 0.25


def test_small_problems_get_few_cores_and_large_ones_all():
    cores = [
        tiler.plan("elementwise", chip="910b", elements=n).block_dim for n in (512, "64k", "64M")
    ]
    assert cores[0] <= 2 < cores[1] <= 20
    assert cores[2] == 48


def test_bf16_goes_through_fp32_only_where_the_chip_needs_it():
    def buffers(chip):
        plan = tiler.plan("elementwise", chip=chip, elements="1M", dtype="bf16")
        return [buffer["name"] for buffer in plan.memory["ub"]["buffers"]]

    assert buffers("910b") == [*buffers("950"), "fp32 work"]


@pytest.mark.parametrize("op", ["softmax", "rms-norm"])
@pytest.mark.parametrize(
    ("cols", "regime"), [(100, "many rows"), (8192, "one row"), (100_000, "rows in chunks")]
)
def test_the_three_regimes(op, cols, regime):
    plan = tiler.plan(op, chip="910b", rows=10_000, cols=cols)
    assert plan.notes[0].startswith(regime)
    assert plan.tiling_key == (regime == "rows in chunks")


def test_fusing_saves_the_passes_between_kernels():
    fused = tiler.plan("softmax", chip="910b", rows="16k", cols="4k", scale=True, mask=True)
    assert fused.figures["saved_bytes"] == 2 * 2 * 2 * (64 << 20)  # two passes, out and in, of fp16
    assert fused.figures["saved_us"] > fused.time_us / 2
    assert "saved_us" not in tiler.plan("softmax", chip="910b", rows="16k", cols="4k").figures


@pytest.mark.parametrize("chip", ["910b", "310p"])
def test_indices_are_merged_only_if_they_collide_often(chip):
    shape = {"chip": chip, "indices": "64k", "vocab": "100k", "dim": 512}
    spread, few = (tiler.plan("embedding-grad", unique=unique, **shape) for unique in ("64k", 4))
    assert (spread.tiling["path"], few.tiling["path"]) == ("atomic", "merge")
    assert few.figures["zeroing_bytes"] == 102_400 * 512 * 4
    assert any("atomic_cost" in note for note in few.notes)
    ragged = tiler.plan("embedding-grad", **{**shape, "dim": 100})
    assert any("no padded copy" in note for note in ragged.notes) == (chip == "310p")


def test_a_file_of_indices_gives_their_count_and_collisions(tmp_path):
    skewed = np.random.default_rng(0).zipf(1.3, (8, 1000)) % 50_000
    np.save(tmp_path / "ids.npy", skewed)
    shape = tiler.plan(
        "embedding-grad", chip="910b", indices=str(tmp_path / "ids.npy"), vocab=50_000, dim=64
    ).shape
    assert (shape["indices"], shape["unique"]) == (8000, len(np.unique(skewed)))
    assert shape["spread"] < shape["unique"] / 10


@pytest.mark.parametrize(
    ("array", "message"),
    [
        ([0.5], "float64"),
        ([-1], "index -1"),
        ([1024], "--vocab is 1k"),
        ([{}], "no plain"),
        (None, "cannot read"),
    ],
)
def test_a_file_that_holds_no_indices_is_refused(array, message, cli, tmp_path):
    if array:
        np.save(tmp_path / "ids.npy", np.array(array))
    result = cli(
        "plan embedding-grad --vocab 1k --dim 8 --chip 910b --indices", tmp_path / "ids.npy"
    )
    assert (result.status, message in result.err) == (2, True)


@pytest.mark.parametrize("chip", ["910b", "950"])
def test_decode_packs_heads_and_splits_keys(chip):
    shape = {"chip": chip, "seq": 1, "kv_seq": "32k", "kv_heads": 4}
    plan = tiler.plan("flash-attn", **shape)
    assert plan.tiling["pack"] == 8
    assert plan.block_dim > 4 * 4
    assert plan.time_us < 2 * plan.roofline_us
    for pin in ("pack", "kv_split"):
        assert tiler.plan("flash-attn", tiling={pin: 1}, **shape).time_us > 1.3 * plan.time_us


def test_the_backward_pass_does_five_matmuls_and_stores_no_scores():
    forward, backward = (
        tiler.plan(op, chip="910b", seq="8k") for op in ("flash-attn", "flash-attn-grad")
    )
    assert backward.roofline_us == pytest.approx(2.5 * forward.roofline_us)
    assert backward.figures["saved_bytes"] == 32 * 8192 * (8192 * 2 - 32)
