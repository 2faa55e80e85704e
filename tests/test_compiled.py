"""The compiled inner loop gives just what the Python one does."""

import shutil

import pytest
from problems import OPS, problem_of, random_problem

from tiler.search.exact import search
from tiler.sim import compiled
from tiler.sim.simulator import Simulator

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")


def time_both_ways(problem, monkeypatch):
    tiling, _ = search(problem)
    results = []
    for library in (compiled.load_library(), None):
        monkeypatch.setattr(compiled, "load_library", lambda library=library: library)
        simulator = Simulator(problem.kernel, problem.sizes, problem.cache)
        results.append((simulator.time(tiling), simulator.effort))
    return results


def test_the_install_built_it():
    assert compiled.load_library() is not None


@pytest.mark.parametrize("chip", ["910b2", "950pr_9589"])
@pytest.mark.parametrize("op", OPS)
def test_times_are_equal_to_the_last_bit(op, chip, monkeypatch):
    fast, plain = time_both_ways(random_problem(op, chip, 5, 20_000), monkeypatch)
    assert fast == plain


def test_sampled_causal_tasks_are_equal_too(monkeypatch):
    problem = problem_of("flash-attn", "910b", {"seq": 20_000, "causal": True}, {"Br": 64})
    fast, plain = time_both_ways(problem, monkeypatch)
    assert fast == plain
