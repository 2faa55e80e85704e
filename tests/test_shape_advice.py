import json

import pytest

import tiler


def advice(cli, line):
    return json.loads(cli(f"plan {line} --json").out)["advice"]


@pytest.mark.parametrize("chip", ["910b", "a100"])
def test_an_odd_vocabulary_is_padded(cli, chip):
    line = f"matmul --m 8k --n 50257 --k 768 --chip {chip}"
    (padding,) = advice(cli, line)
    assert list(padding["change"]) == ["n"]
    n = padding["change"]["n"]
    assert 50257 < n <= 50432
    odd, padded = (tiler.plan("matmul", chip=chip, m="8k", n=each, k=768) for each in (50257, n))
    assert padding["gain"] == pytest.approx(1 - padded.time_us / odd.time_us)
    assert f"pad to n={n}: {padding['gain']:.0%} less time" in cli(f"plan {line}").out


def test_a_shape_just_past_a_wave_is_told_so(cli):
    line = "matmul --m 1808 --n 1792 --k 1792 --chip a100 --set BLOCK_M=256 --set BLOCK_N=128"
    (cut,) = advice(cli, line)
    assert cut["kind"] == "wave"
    assert cut["change"] in ({"m": 1792}, {"n": 1664})
    assert cut["gain"] > 0.3


@pytest.mark.parametrize("line", ["matmul --m 4k --n 4k --k 4k", "flash-attn --seq 32k"])
def test_round_shapes_get_none(cli, line):
    assert advice(cli, f"{line} --chip 910b") == []
