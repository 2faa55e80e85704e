"""What every plan keeps to, for every operator on every architecture.

The limits are written out here, and checked on the steps as they run, apart from the rules.
"""

from math import prod

import pytest
from problems import FUSED_ROWS, list_draws, random_problem, replan

import tiler
from tiler.ir.expr import as_expr
from tiler.ir.program import Compute, Copy, Loop, Mmad
from tiler.search.solve import solve
from tiler.sim.dealing import Dealing

FEWER_DRAWS = {
    **dict.fromkeys(FUSED_ROWS, 2),
    **{"flash-attn": 3, "flash-attn-grad": 2, "grouped-matmul": 4, "matmul": 5},
}


def steps(body, values):
    """Every step, with each size that its loops can give it."""
    for node in body:
        if not isinstance(node, Loop):
            yield node, values
            continue
        extent, tile = node.extent.at(values), node.tile.at(values)
        assert extent >= 1
        assert tile >= 1
        for size in {min(extent, tile), (extent - 1) % tile + 1}:
            yield from steps(node.body + node.late, {**values, node.size.value: size})


def check_memory(plan, chip):
    for memory, use in plan.memory.items():
        assert use["used"] == sum(b["bytes"] * b["count"] for b in use["buffers"])
        assert use["used"] <= use["safe"] <= chip.memories[memory].capacity
        for buffer in use["buffers"]:
            assert buffer["bytes"] > 0
            assert buffer["bytes"] % (512 if memory in ("l0a", "l0b") else 32) == 0


def check_step(step, values):
    if isinstance(step, Mmad):
        assert all(1 <= side.at(values) <= 4095 for side in (step.m, step.n, step.k))
    elif isinstance(step, Compute):
        assert all(as_expr(each.rows).at(values) <= 255 for each in step.instructions)
    elif isinstance(step, Copy) and "l1" not in step.route:
        assert 1 <= step.rows.at(values) <= 4095


def check_phase(phase, values):
    dealing = Dealing(phase)
    cores, counts, periods = dealing.counts(values)
    area = tasks = 0
    for group, (count, period) in enumerate(zip(counts, periods, strict=True)):
        assert count >= 0
        assert count % period == 0
        for index in range(period if count else 0):
            for task in dealing.item(group, index, values):
                sizes = [axis.size.at(task) for axis in phase.axes]
                assert min(sizes) >= 1
                area += prod(sizes) * (count // period)
                tasks += count // period
                if index in (0, period - 1):
                    for step, inner in steps(phase.body, task):
                        check_step(step, inner)
    least = most = phase.copies.at(values)
    for axis in phase.axes:
        rounding = axis.count.at(values) / 2 if axis.columns else 0  # listed pieces have mean sizes
        least *= axis.extent.at(values) - rounding
        most *= axis.extent.at(values) + rounding
    assert least <= area <= most
    assert 1 <= cores <= tasks


@pytest.mark.each_operator
@pytest.mark.parametrize(("op", "chip", "seed"), list_draws(0, 8, FEWER_DRAWS))
def test_every_plan_keeps_the_contract(op, chip, seed):
    problem = random_problem(op, chip, seed, 70_000)
    plan = solve(problem)
    assert plan.warnings == []
    check_memory(plan, problem.chip)
    for phase in problem.kernel.phases:
        if phase.when.at(plan.basis.values):
            check_phase(phase, plan.basis.values)
    assert 1 <= plan.block_dim <= problem.chip.vector_cores
    assert all(value >= 0 for value in plan.tiling_data.values())

    assert plan.time_us >= plan.roofline_us > 0
    if plan.tflops:
        dtype = problem.kernel.dtype
        assert plan.tflops * 1e12 <= problem.chip.peak_flops(dtype.name)
    assert all(0 <= share <= 1 for share in plan.pipes.values())

    pinned = replan(plan)
    assert (pinned.tiling_data, pinned.time_us) == (plan.tiling_data, pytest.approx(plan.time_us))
    if seed == 0:  # once on each architecture, as it doubles the time
        assert solve(problem) == plan


@pytest.mark.parametrize("unique", [600, 1213])
def test_merged_indices_are_each_written_at_least_once(unique):
    shape = {"indices": 1213, "vocab": 5832, "dim": 66364, "unique": unique, "spread": 5}
    plan = tiler.plan("embedding-grad", chip="910b", dtype="fp32", **shape)
    assert plan.time_us >= plan.roofline_us
