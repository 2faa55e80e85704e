"""`--as pto` gives only constants with which pto-isa's attention kernel computes attention."""

import random
import re

import pytest


def constants(text):
    found = re.findall(r"constexpr \w+ (\w+) = (\w+);", text)
    return {name: int(value) if value.isdecimal() else value == "true" for name, value in found}


def faults(c):
    """What the kernel would get wrong, found by walking its tiles as it does."""
    rows, block, tile, dim = c["CUBE_S0"], c["TILE_S1"], c["CUBE_S1"], c["HEAD_SIZE"]
    found = set()
    if c["S0"] % rows or c["S1"] % block or block % tile or rows / (2 * block / tile) % 8:
        found.add("ragged")
    for depth, cols in ((dim, tile), (tile, dim)):  # Q K^T and P V, through 32 KiB of L0A and L0B
        if 2 * depth * max(rows, cols) > 32 << 10:
            found.add("K is cut")
    for first in range(0, c["S0"], rows):
        if c["CAUSAL_MASK"]:
            keys_read = sum(tile for start in range(0, c["S1"], tile) if start <= first)
            if keys_read < first + rows:
                found.add("keys are skipped")
        elif c["S1"] == block:
            found.add("not divided by the sum")
    half_for_s, half_for_pv = (1 + c["QK_PRELOAD"] * block // tile) % 2, 0
    if dim != tile and block > tile and half_for_s == half_for_pv:
        found.add("L0C is shared")
    return found


RIGHT = {"S0": 768, "S1": 768, "HEAD_SIZE": 128, "CUBE_S0": 128, "TILE_S1": 256}
RIGHT |= {"CUBE_S1": 128, "QK_PRELOAD": 3, "CAUSAL_MASK": False}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"CUBE_S0": 96, "CAUSAL_MASK": True}, "keys are skipped"),
        ({"CUBE_S0": 96, "TILE_S1": 384, "CAUSAL_MASK": True}, "keys are skipped"),
        ({"HEAD_SIZE": 192}, "K is cut"),
        ({"S1": 256}, "not divided by the sum"),
        ({"CUBE_S0": 96, "TILE_S1": 384, "HEAD_SIZE": 64}, "L0C is shared"),
    ],
)
def test_the_walk_finds_each_fault(change, fault):
    assert faults(RIGHT) == set()
    assert faults(RIGHT | change) == {fault}


@pytest.mark.parametrize("seed", range(30))
def test_the_search_keeps_within_the_kernel(seed, cli):
    rng = random.Random(seed)
    causal, kv_seq = seed % 2 == 1, 128 * rng.choice([2, 3, 6, 9, 18, 64])
    seq = kv_seq if causal else 16 * rng.choice([1, 6, 18, 48, 512])
    dim, heads = rng.choice([16, 64, 80, 96, 128]), rng.choice([1, 5, 32])
    words = f"--seq {seq} --kv-seq {kv_seq} --head-dim {dim} --heads {heads}"
    if causal:
        words += " --causal"
    c = constants(cli(f"emit flash-attn {words} --chip a3 --as pto").out)
    assert (c["S0"], c["S1"], c["HEAD_SIZE"], c["CAUSAL_MASK"]) == (seq, kv_seq, dim, causal)
    assert faults(c) == set()


def test_causal_rows_do_not_straddle_a_cube_tile(cli):
    c = constants(cli("emit flash-attn --seq 768 --heads 5 --causal --chip 910b --as pto").out)
    assert c["CAUSAL_MASK"] is True
    assert faults(c) == set()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--seq 1001", 2, "multiples of 16, not 1001"),
        ("--seq 1k --head-dim 72", 2, "multiples of 16, not 72"),
        ("--seq 1k --head-dim 192", 2, "at most 128, not 192"),
        ("--seq 1k --head-dim 256", 2, "at most 128, not 256"),
        ("--seq 1k --head-dim 512", 2, "at most 128, not 512"),
        ("--seq 1k --dtype bf16", 2, "only fp16"),
        ("--seq 1k --dtype fp32", 2, "only fp16"),
        ("--seq 1k --kv-heads 8", 2, "no grouped heads"),
        ("--seq 1k --mask", 2, "reads no mask"),
        ("--seq 1k --kv-seq 2k --causal", 2, "equal to --seq"),
        ("--seq 2k --kv-seq 1k --causal", 2, "equal to --seq"),
        ("--seq 128", 2, "at least 256"),
        ("--seq 16 --kv-seq 16M", 2, "2^31"),
        ("--seq 8M --kv-seq 256", 1, "65,535 blocks"),
        ("--seq 512 --set Bc=512", 1, "two blocks"),
        ("--seq 768 --head-dim 64 --set Br=192", 1, "Br of at most 128"),
        ("--seq 768 --causal --set Br=96 --set Bc=384", 1, "divides 128"),
        ("--seq 768 --head-dim 64 --set Bc=384 --set slots=4", 1, "to be even"),
        ("--seq 1k --set Bc=256 --set slots=2", 1, "at least 3 slots"),
    ],
)
def test_what_the_kernel_would_get_wrong_is_refused(words, status, message, cli):
    result = cli(f"emit flash-attn {words} --chip 910b --as pto")
    assert (result.status, result.out) == (status, "")
    assert message in result.err
