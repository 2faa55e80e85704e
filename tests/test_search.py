"""`plan` finds its model's best, prefers what people would write, and names the true limit."""

import csv
import gc
import json
from dataclasses import replace

import numpy as np
import pytest
from problems import CHIPS, FUSED_ROWS, GPUS, OPS, problem_of, random_problem, replan
from rivals import drawn_problem, rivals

import tiler
from tiler.search.narrow import narrowed
from tiler.search.plainness import oddness
from tiler.search.solve import solve
from tiler.sim.doubling import Doubling

LATENT_DECODE = {"seq": 1, "kv_seq": "8k", "heads": 128, "kv_heads": 1, "head_dim": 576}


@pytest.mark.parametrize("op", OPS)
def test_no_pin_beats_the_plan(op):
    for seed in range(2):
        found = list(rivals(solve(drawn_problem(op, seed)), seed, 1))
        assert [rival for rival in found if rival.drop_in and rival.gain > 0.03] == []


def test_the_rivals_find_a_value_that_is_missing():
    problem = problem_of("flash-attn", "910b", LATENT_DECODE)
    unsplit = solve(narrowed(problem, "a test", {"kv_split": [1], "pack": [128]}, {}))
    assert max(rival.gain for rival in rivals(unsplit, 0, 0)) > 1


def time_best_latent_decode():
    """At the pins that a wide search finds."""
    pins = {"pack": 64, "kv_split": 12}
    return tiler.plan("flash-attn", chip="910b", dtype="bf16", tiling=pins, **LATENT_DECODE).time_us


def test_decode_with_many_heads_on_one_key_head_fills_the_cores():
    plan = tiler.plan("flash-attn", chip="910b", dtype="bf16", **LATENT_DECODE)
    assert plan.tiling["kv_split"] > 1
    assert plan.time_us < 1.03 * time_best_latent_decode()


@pytest.mark.parametrize(
    ("op", "chip", "shape", "pin"),
    [
        ("cross-entropy", "910a", {"rows": 20, "vocab": 34480, "dtype": "fp32"}, {"vCores": 14}),
        (
            "embedding-grad",
            "a3",
            {"indices": 814, "vocab": 1073, "dim": 9, "spread": 1},
            {"path": "merge"},
        ),
        ("rms-norm", "950pr_9579", {"rows": 2, "cols": 18389}, {"depth": 4}),
        ("cross-entropy", "910b4", {"rows": 5, "vocab": 52707, "dtype": "bf16"}, {"vCores": 20}),
        ("cross-entropy", "910a", {"rows": 12, "vocab": 454, "dtype": "fp32"}, {"aPerLoop": 24}),
        (
            "matmul",
            "h100",
            {"m": 240, "n": 5, "k": 1494, "batch": 4, "dtype": "int8"},
            {"split_k": 5},
        ),
        (
            "embedding-grad",
            "910b4",
            {"indices": 882, "vocab": 145, "dim": 24576, "unique": 16, "dtype": "bf16"},
            {"cols": 464},
        ),
    ],
)
def test_values_that_no_list_holds_do_not_win(op, chip, shape, pin):
    pinned = tiler.plan(op, chip=chip, tiling=pin, **shape)
    assert tiler.plan(op, chip=chip, **shape).time_us <= 1.03 * pinned.time_us


@pytest.mark.parametrize(
    ("op", "seed", "pin"),
    [
        pytest.param("matmul", 2083, {"split_k": 16}, id="a split that fills three waves"),
        pytest.param("matmul", 3178, {"widen_rows": 235}, id="a slice that fills UB"),
        pytest.param("flash-attn", 2014, {"slots": 5}, id="five blocks in flight"),
        pytest.param("flash-attn-grad", 2063, {"Br": 336}, id="a plain tiling that loses 2.3%"),
        pytest.param("cross-entropy", 2144, {"aPerLoop": 120}, id="a bound that is exact"),
        pytest.param("embedding-grad", 2165, {"rows": 60}, id="a listed tile just too large"),
    ],
)
def test_pins_that_are_hard_to_find_do_not_win(op, seed, pin):
    problem = drawn_problem(op, seed)
    assert solve(problem).time_us <= 1.03 * solve(replace(problem, pins=pin)).time_us


def test_validate_names_the_same_bottleneck_as_plan(cli, tmp_path):
    times, written = tmp_path / "times.csv", tmp_path / "predictions.csv"
    times.write_text("op,chip,seq,causal,time_us\nflash-attn,910b,8192,true,4000\n")
    cli(f"validate {times} -o {written}")
    (row,) = csv.DictReader(written.read_text().splitlines())
    plan = tiler.plan("flash-attn", chip="910b", seq=8192, causal=True)
    assert row["bottleneck"] == plan.bottleneck != plan.basis.timing.bottleneck


def test_tune_reaches_such_values_from_a_cold_start(cli):
    shape = " ".join(f"--{name.replace('_', '-')} {size}" for name, size in LATENT_DECODE.items())
    command = f"tune flash-attn {shape} --dtype bf16 --chip 910b --trials 30 --cold --json"
    assert json.loads(cli(command).out)["time_us"] < 1.03 * time_best_latent_decode()


def test_sizes_rank_as_powers_of_two_then_multiples_of_128():
    assert oddness(np.array([1024, 16, 1280, 208, 192, 96, 1264]), 208).tolist() == [
        0,
        0,
        1,
        1,
        3,
        4,
        5,
    ]


def test_an_odd_size_that_wins_by_under_two_percent_gives_way():
    plan = tiler.plan("flash-attn", chip="910b", seq=32768)
    odd = tiler.plan("flash-attn", chip="910b", seq=32768, tiling={"Bc": 1264})
    assert (plan.tiling["Br"], plan.tiling["Bc"]) == (256, 1024)
    assert odd.time_us < plan.time_us < 1.02 * odd.time_us


@pytest.mark.parametrize("seq", ["2k", "4k", "8k"])
def test_an_odd_size_must_beat_every_pair_of_powers_of_two_clearly(seq):
    plan = tiler.plan("flash-attn", chip="910b", seq=seq)
    powers = {"Br": [64, 128, 256, 512], "Bc": [128, 256, 512, 1024, 2048]}
    plain = solve(narrowed(plan.basis.problem, "a test", powers, {}))
    is_plain = all(plan.tiling[name] in sizes for name, sizes in powers.items())
    assert is_plain or plain.time_us > plan.time_us


def test_a_row_is_read_once_where_twice_gains_little():
    plan = tiler.plan("rms-norm", chip="910b", rows=1, cols=7168)
    assert (plan.tiling_key, plan.figures["chunks"]) == (0, 1)
    assert replan(plan, tile=3584, depth=2).time_us > plan.time_us / 1.02


@pytest.mark.parametrize("op", OPS)
def test_the_bottleneck_is_what_gains_most_if_doubled(op):
    chips = CHIPS[::3] + (GPUS[:1] if op in ("matmul", "flash-attn") else [])
    for seed, chip in enumerate(chips[::2] if op in FUSED_ROWS else chips):
        plan = solve(random_problem(op, chip, seed, 20_000))
        times = Doubling(plan).times_us()
        assert times[plan.bottleneck] == min(times.values()) < plan.time_us


def test_doubling_agrees_with_a_chip_that_is_faster():
    plan = tiler.plan("matmul", chip="910b", m=1, n=12288, k=8192)
    chip, rates = plan.basis.problem.chip, plan.basis.problem.chip.bandwidth
    rates = replace(
        rates, memory_tbps=2 * rates.memory_tbps, core_memory_rate=2 * rates.core_memory_rate
    )
    faster = tiler.plan(
        "matmul", chip=replace(chip, bandwidth=rates), tiling=plan.tiling, **plan.shape
    )
    assert Doubling(plan).times_us()["memory"] == pytest.approx(faster.time_us)


def test_plan_explain_and_tune_name_the_same_bottleneck(cli):
    pins = "Br=256,Bc=1024,kv_split=1,cores=24,slots=3".replace(",", " --set ")
    problem = f"flash-attn --seq 8k --causal --chip 910b --set {pins} --json"
    explained = json.loads(cli(f"explain {problem}").out)
    assert explained["chip_changes"][0]["what"] == explained["bottleneck"] == "vector"
    assert explained["bound"] == "compute"
    for command in ("plan", "tune --trials 1"):
        assert json.loads(cli(f"{command} {problem}").out)["bottleneck"] == "vector"


@pytest.mark.parametrize("is_enabled", [True, False])
def test_planning_leaves_the_garbage_collector_as_it_was(is_enabled):
    (gc.enable if is_enabled else gc.disable)()
    try:
        with pytest.raises(tiler.NoTilingError):
            tiler.plan("matmul", chip="910b", m=4096, n=4096, k=64, tiling={"BLOCK_M": 4096})
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()
