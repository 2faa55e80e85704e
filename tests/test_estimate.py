"""The closed formula in host code, against the simulator that it is built from."""

import pytest
from problems import problem_of

from tiler.emit import cpp as names
from tiler.emit.host import Served, write_host
from tiler.search.exact import search
from tiler.sim.estimate import Estimate
from tiler.sim.memory import MemorySystem
from tiler.sim.simulator import Simulator

EVEN = [
    ("matmul", {"m": 3072, "n": 2048, "k": 4096}, {"BLOCK_M": 128, "BLOCK_N": 256, "split_k": 1}),
    ("flash-attn", {"seq": 2048, "heads": 24}, {"Br": 128, "Bc": 512, "vec_rows": 8}),
    ("elementwise", {"elements": 48 << 20}, {"tile": 8192, "cores": 48}),
    (
        "embedding-grad",
        {"indices": 6144, "vocab": 9000, "dim": 512},
        {"cores": 48, "rows": 16, "cols": 512},
    ),
]
"""Shapes that their tilings cut into equal tiles, as many for each core."""


@pytest.fixture(params=EVEN, ids=lambda case: case[0], scope="module")
def planned(request):
    op, shape, pins = request.param
    problem = problem_of(op, "910b", shape, pins)
    tiling, timing = search(problem)
    values = {**problem.sizes, **tiling}
    (phase,) = (phase for phase in problem.kernel.phases if phase.when.at(values))
    estimate = Estimate(phase, problem.chip, MemorySystem(problem.kernel, problem.cache))
    return problem, tiling, timing, estimate, values


def test_with_equal_tiles_only_the_schedule_differs(planned):
    problem, tiling, timing, estimate, values = planned
    assert estimate.flow.l2_floor.at(values) == pytest.approx(timing.l2)
    assert estimate.flow.memory_floor.at(values) == pytest.approx(timing.memory)
    ((_, variables),) = (
        Simulator(problem.kernel, problem.sizes, problem.cache).batch(tiling, 1).phases(0)
    )
    for name, share in estimate.shares.items():
        assert share.at(values) == pytest.approx(variables[name]), name
    cycles = timing.launch + estimate.build_cycles().at(values)
    assert cycles == pytest.approx(timing.cycles, rel=0.15)


def test_host_code_computes_the_formula(planned, cpp, tmp_path):
    problem, tiling, timing, estimate, values = planned
    ranges = {name: (1, size) for name, size in problem.sizes.items()}
    (tmp_path / "host.h").write_text(write_host(Served(problem, ranges, [tiling], "")))
    chip, sizes = problem.chip, ", ".join(map(str, problem.sizes.values()))
    platform = f"{chip.cores}, {chip.vector_cores}, {chip.memory('ub').capacity}, 0"
    statements = f"""using namespace {names.namespace(problem, "host")};
        printf("%f", EstimateCycles({{{sizes}}}, kTilings[0], {{{platform}}}));"""
    cycles = timing.launch + estimate.build_cycles().at(values)
    assert float(cpp(["host.h"], statements)) == pytest.approx(cycles, rel=0.01)
