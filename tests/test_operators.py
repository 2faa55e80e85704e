"""What is particular to each operator."""

import pytest

import tiler


def buffers(plan, memory):
    return {b["name"]: (b["count"], b["bytes"]) for b in plan.memory[memory]["buffers"]}


def attention(chip, **shape):
    return tiler.plan("flash-attn", chip=chip, **{"seq": 4096, **shape})


def test_attention_on_the_910b_keeps_operands_out_of_ub_and_uses_the_workspace():
    plan = attention("910b")
    assert {"Q", "K", "V"} <= buffers(plan, "l1").keys()
    assert {"Q", "K", "V"}.isdisjoint(buffers(plan, "ub"))
    scores = plan.tiling["Br"] * plan.tiling["Bc"] * 4 * plan.tiling["slots"] * plan.block_dim
    assert plan.workspace_bytes > 16 * 2**20 + scores


@pytest.mark.parametrize(("chip", "vectors"), [("950", 2), ("310p", 1)])
def test_attention_exchanges_on_chip_where_there_is_a_path(chip, vectors):
    plan = attention(chip)
    assert buffers(plan, "ub")["S"][1] == plan.tiling["Br"] // vectors * plan.tiling["Bc"] * 4
    assert plan.workspace_bytes == tiler.load_chip(chip).system_workspace


@pytest.mark.parametrize("head_dim", [64, 128, 256])
def test_the_vendors_attention_block_is_accepted(head_dim):
    plan = attention("910b", head_dim=head_dim, tiling={"Br": 128, "Bc": 1024})
    assert (plan.tiling_data["br"], plan.tiling_data["bc"]) == (128, 1024)


def test_causal_attention_takes_a_little_over_half_as_long():
    ratio = attention("910b", seq=16384, causal=True).time_us / attention("910b", seq=16384).time_us
    assert 0.48 < ratio < 0.65


def test_heads_must_group_evenly():
    with pytest.raises(tiler.InputError, match="--heads 32 is not a multiple of --kv-heads 5"):
        attention("910b", kv_heads=5)


def test_a_skinny_matmul_streams_its_weights_at_nearly_full_bandwidth():
    plan = tiler.plan("matmul", chip="910b", m=1, n=12288, k=8192)
    assert plan.tiling["BLOCK_M"] == 16
    assert plan.bound == "memory"
    assert plan.time_us < 1.2 * plan.roofline_us


def test_a_long_thin_matmul_splits_k():
    plan = tiler.plan("matmul", chip="910b", m=16, n=16, k=65536)
    assert plan.tiling["split_k"] > 4
    assert plan.tiling_key == 1


def test_matmul_bytes():
    tiling = {"BLOCK_M": 128, "BLOCK_N": 256, "BLOCK_K": 256, "L0_K": 64, "l1_depth": 2}
    plan = tiler.plan("matmul", chip="910b", m=4096, n=4096, k=4096, tiling=tiling)
    used = {memory: use["used"] for memory, use in plan.memory.items() if use["used"]}
    assert used == {"l1": 393216, "l0a": 32768, "l0b": 65536, "l0c": 131072}


def test_int8_comes_in_32s_along_k():
    with pytest.raises(tiler.NoTilingError, match="L0_K 48 is not a multiple of 32"):
        tiler.plan("matmul", chip="910b", m=64, n=64, k=96, dtype="int8", tiling={"L0_K": 48})


def vendor(**shape):
    return tiler.plan("cross-entropy", chip="950", policy="vendor", **shape)


@pytest.mark.parametrize(
    ("shape", "block_dim", "fields"),
    [
        ({"rows": "4M", "vocab": 1}, 64, {"aPerLoop": 4736, "vPerLoop": 64, "vocabDtypeId": 1}),
        ({"rows": "4M", "vocab": 3, "dtype": "fp32"}, 64, {"aPerLoop": 2560, "vocabDtypeId": 0}),
        ({"rows": "4M", "vocab": 1, "tiling": {"row_depth": 1}}, 64, {"aPerLoop": 6912}),
        (
            {"rows": 1024, "vocab": 4096, "dtype": "fp32"},
            64,
            {"formerCoreNum": 0, "formerRows": 17, "latterRows": 16, "vPerLoop": 1920},
        ),
        ({"rows": 8, "vocab": 128, "dtype": "bf16"}, 8, {"vPerLoop": 128, "aPerLoop": 8}),
        ({"rows": 8, "vocab": 8192}, 32, {"vPerLoop": 2560, "vCores": 4, "vChunk": 2048}),
        ({"rows": 1000, "no_logits": True}, 64, {"elementsNumber": 10496, "vLen": 0, "vCores": 1}),
    ],
)
def test_the_vendors_cross_entropy_rule(shape, block_dim, fields):
    plan = vendor(**shape)
    assert plan.block_dim == block_dim
    assert fields.items() <= plan.tiling_data.items()


def test_the_flat_path_pads_for_the_last_registers_over_read():
    plan = vendor(rows="4M", vocab=3, dtype="fp32")
    assert buffers(plan, "ub")["logits"] == (2, (2560 * 3 + 64) * 4)


@pytest.mark.parametrize(
    ("pins", "why"),
    [({"row_depth": 1}, "fixes row_depth at 2"), ({"path": "broadcast"}, "always takes the flat")],
)
def test_a_pinned_cross_entropy_says_why_it_is_no_drop_in(pins, why):
    assert tiler.plan("cross-entropy", chip="950", rows="1M", vocab=2).notes == []
    (note,) = tiler.plan("cross-entropy", chip="950", rows="1M", vocab=2, tiling=pins).notes
    assert note.startswith("no drop-in")
    assert why in note
