import numpy as np
import pytest
from problems import OPS, problem_of, random_problem

import tiler
from tiler.search.exact import search
from tiler.search.space import Space
from tiler.sim.events import plain_time_us
from tiler.sim.simulator import Simulator

ROUTES = ("910b2", "950pr_9589", "310p3")


def candidates(problem):
    space = Space(problem, safe=True)
    return space.complete(space.outer())


def simulator_of(problem):
    return Simulator(problem.kernel, problem.sizes, problem.cache)


@pytest.mark.parametrize("chip", ROUTES)
@pytest.mark.parametrize("op", OPS)
def test_agrees_with_the_event_by_event_run(op, chip):
    for seed in range(4):
        problem = random_problem(op, chip, seed, 700)
        simulator, every = simulator_of(problem), candidates(problem)
        for tiling in (search(problem)[0], every.row(every.length * 2 // 3)):
            plain = plain_time_us(simulator, tiling)
            assert simulator.time(tiling).us == pytest.approx(plain, rel=0.005), problem.shape


def test_agrees_where_it_samples_causal_tasks():
    shape = {"seq": 6000, "heads": 3, "head_dim": 64, "causal": True}
    problem = problem_of("flash-attn", "310p3", shape, {"Br": 32, "Bc": 512})
    tiling, timing = search(problem)
    assert timing.us == pytest.approx(plain_time_us(simulator_of(problem), tiling), rel=0.01)


@pytest.mark.parametrize(
    ("op", "chip", "shape"),
    [
        ("matmul", "910b", {"m": 100, "n": 130, "k": 200}),
        ("matmul", "310p", {"m": 1, "n": 700, "k": 512}),
        ("flash-attn", "910b", {"seq": 90, "kv_seq": 200, "heads": 8}),
        ("flash-attn", "950", {"seq": 100, "heads": 16, "causal": True}),
        ("cross-entropy", "950", {"rows": 100_000, "vocab": 3}),
        ("cross-entropy", "910b", {"rows": 300, "vocab": 1000}),
    ],
)
def test_plan_is_within_its_margin_of_brute_force(op, chip, shape):
    problem = problem_of(op, chip, shape)
    every = candidates(problem)
    batch = simulator_of(problem).batch(every.columns, every.length)
    times = np.array([batch.simulate(row).us for row in range(every.length)])
    assert times.max() > 1.2 * times.min()
    assert search(problem)[1].us <= 1.026 * times.min()


def matmul_us(**pins):
    tiling = {"BLOCK_M": 128, "BLOCK_N": 128, "split_k": 1, "cores": 24, **pins.pop("tiling", {})}
    shape = {"m": 2048, "n": 3072, "k": 4096, "cache": "warm", **pins}
    return tiler.plan("matmul", chip="910b", tiling=tiling, **shape).time_us


def test_double_buffering_gains_by_the_schedule():
    assert matmul_us(tiling={"l1_depth": 1}) > 1.3 * matmul_us(tiling={"l1_depth": 2})


def test_one_tile_past_a_wave_costs_a_wave():
    assert matmul_us(m=128, n=25 * 128) > 1.5 * matmul_us(m=128, n=24 * 128)


def test_a_cold_cache_is_slower_when_bandwidth_limits():
    assert matmul_us(m=16, cache="cold") > 1.2 * matmul_us(m=16)


def test_rows_that_split_into_more_requests_move_slower():
    def skinny(block_n):
        return matmul_us(m=17, n=4096, k=16384, tiling={"BLOCK_M": 32, "BLOCK_N": block_n})

    assert skinny(208) > 1.2 * skinny(256)
