"""`verify` passes on sound plans, and fails on a plan that is off by one."""

import json
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from mutants import drop_tail, list_mutants, shift_offset, swap_opcode
from problems import FUSED_ROWS, list_draws, problem_of, random_problem

from tiler.checks.bounds import view_checks
from tiler.interpret import verify as verdict
from tiler.interpret.coverage import first_gap
from tiler.interpret.verify import verify
from tiler.ir.check import breaches
from tiler.search.solve import solve

FEWER_DRAWS = {
    **dict.fromkeys(FUSED_ROWS, 1),  # test_row_operators.py has more
    **{"flash-attn": 4, "flash-attn-grad": 2, "grouped-matmul": 4, "matmul": 4},
}
ATTENTION = {"seq": 301, "kv_seq": 333, "heads": 2, "mask": True}
CASES = {
    "matmul": (
        {"m": 301, "n": 333, "k": 701, "bias": True},
        {"BLOCK_M": 64, "BLOCK_N": 96, "BLOCK_K": 128, "split_k": 2, "cores": 5},
        ["mTail", "nTail", "kTail", "kPerSplit", "mTiles", "nTiles", "usedCoreNum", "blockM"],
    ),
    "flash-attn": (
        ATTENTION,
        {"Br": 128, "Bc": 128, "cores": 4},
        ["qTail", "kvTail", "qBlocks", "kvBlocks", "usedCoreNum", "br"],
    ),
    "flash-attn decode": (
        {"seq": 2, "kv_seq": 3001, "heads": 16, "kv_heads": 2},
        {"kv_split": 5, "cores": 3},
        ["qTail", "kvTail", "kvPerSplit", "usedCoreNum"],
    ),
    "flash-attn-grad": (
        ATTENTION,
        {"Br": 128, "Bc": 128, "cores": 4},
        ["qTail", "kvTail", "qBlocks", "kvBlocks", "usedCoreNum"],
    ),
    "elementwise": (
        {"elements": 70_001, "fn": "add+gelu+mask"},
        {"tile": 2048, "cores": 4},
        ["lastCore", "usedCoreNum"],
    ),
    "softmax": (
        {"rows": 1001, "cols": 333, "mask": True},
        {"tile": 4 * 352, "cores": 4},
        ["lastCoreRows", "rowsPerCore", "cols", "usedCoreNum"],
    ),
    "rms-norm": (
        {"rows": 11, "cols": 5001},
        {"tile": 2048, "cores": 4},
        ["lastCoreRows", "rowsPerCore", "cols", "usedCoreNum"],
    ),
    "embedding-grad": (
        {"indices": 1001, "vocab": 300, "dim": 333},
        {"path": "merge", "rows": 32, "cols": 128, "cores": 4},
        ["lastRun", "perRun", "runs", "lastCols", "chunks", "usedCoreNum"],
    ),
    "cross-entropy": (
        {"rows": 1001, "vocab": 333},
        {"cores": 6, "vCores": 2, "vPerLoop": 64},
        ["formerCoreNum", "formerRows", "latterRows", "vLen"],
    ),
}


@pytest.fixture(autouse=True)
def _small_samples(monkeypatch):
    monkeypatch.setattr(verdict, "EFFORT", 2_000_000)


def planned(case, chip="910b"):
    shape, pins, _ = CASES[case]
    return solve(problem_of(case.split()[0], chip, shape, pins))


@pytest.mark.each_operator
@pytest.mark.parametrize(("op", "chip", "seed"), list_draws(10, 6, FEWER_DRAWS))
def test_random_shapes_pass_and_keep_every_view_in_bounds(op, chip, seed):
    plan = solve(random_problem(op, chip, seed, 1500))
    assert breaches(view_checks(plan.basis.problem.kernel), plan.basis.values) == []
    result = verify(plan)
    assert result.fault is None
    assert result.replayed_tasks >= 1


@pytest.mark.parametrize("case", CASES)
def test_a_tail_or_a_share_off_by_one_fails(case):
    plan = planned(case)
    assert verify(plan).ok
    assert not verify(plan, {"block_dim": plan.block_dim - 1}).ok
    for field in CASES[case][2]:
        for change in (-1, 1):
            assert not verify(plan, {field: plan.tiling_data[field] + change}).ok, (field, change)


@pytest.mark.parametrize("chip", ["910b", "950", "310p"])
@pytest.mark.parametrize("case", [case for case in CASES if "decode" not in case])
def test_any_buffer_one_element_short_fails(case, chip):
    plan = planned(case, chip)
    kernel = plan.basis.problem.kernel
    for buffer in (*kernel.buffers, *kernel.rings):
        if not buffer.count.at(plan.basis.values) or buffer.name in ("sum", "partial sum", "run"):
            continue  # those are larger than a core's share of this output
        with patch.dict(vars(buffer), bytes=buffer.bytes - buffer.dtype.size):
            assert f"{buffer.name} in " in str(verify(plan).fault)


@pytest.mark.parametrize("change", [shift_offset, swap_opcode, drop_tail])
@pytest.mark.parametrize("case", CASES)
def test_a_wrong_offset_a_swapped_opcode_or_a_dropped_tail_fails(case, change):
    mutants = list_mutants(planned(case), change)
    for mutant in (mutants[0], mutants[-1]):
        assert not verify(mutant).ok


@pytest.mark.parametrize("case", CASES)
def test_the_rules_alone_find_a_wrong_offset_or_a_dropped_tail(case):
    def is_found(mutant):
        return breaches(view_checks(mutant.basis.problem.kernel), mutant.basis.values)

    plan = planned(case)
    assert not is_found(plan)
    assert is_found(list_mutants(plan, shift_offset)[-1])
    if case != "embedding-grad":  # how much it writes depends on the indices
        assert any(map(is_found, list_mutants(plan, drop_tail)))


def test_every_opcode_of_a_softmax_over_several_blocks_matters():
    plan = solve(problem_of("softmax", "910b", {"rows": 3, "cols": 5001}, {"tile": 2048}))
    assert [verify(mutant).ok for mutant in list_mutants(plan, swap_opcode)] == [False] * 12


def test_too_few_slots_spoil_the_numbers():
    plan = solve(problem_of("flash-attn", "910b", ATTENTION, {"Bc": 64, "slots": 3}))
    with ExitStack() as patches:
        for ring in plan.basis.problem.kernel.rings:
            patches.enter_context(patch.dict(vars(ring), count=ring.count - 1))
        assert "but should be" in verify(plan).fault


def test_a_large_problem_is_sampled_and_says_so(cli):
    result = cli("verify matmul --m 30001 --n 30001 --k 100 --chip 910b")
    assert result.status == 0
    assert "a sample of" in " ".join(result.out.split())


def test_a_plan_files_own_tiling_data_is_replayed(cli, tmp_path):
    file = tmp_path / "plan.yaml"
    cli("plan matmul --m 300 --n 500 --k 64 --chip 910b -o", file)
    assert json.loads(cli("verify --json", file).out)["ok"]
    saved = yaml.safe_load(file.read_text())
    for name, value, fault in (
        ("mTail", saved["tiling_data"]["mTail"] - 1, "C[0, 299, 0] is never written"),
        ("blockKa", 0, "contradicts"),
    ):
        file.write_text(yaml.safe_dump({**saved, "tiling_data": {name: value}}))
        result = cli("verify", file)
        assert result.status == 1
        assert fault in result.out


@given(st.lists(st.tuples(*[st.integers(0, 3), st.integers(1, 4)] * 2), max_size=5))
def test_coverage_finds_the_first_element_not_covered_once(boxes):
    counts = np.zeros((8, 8), int)
    counts[:4, :4] = -1
    for row, rows, col, cols in boxes:
        counts[row : row + rows, col : col + cols] += 1
    wrong = [(index.tolist(), counts[tuple(index)]) for index in np.argwhere(counts)]
    found = first_gap([[box[:2], box[2:]] for box in boxes], [[(0, 4), (0, 4)]])
    assert found == next(iter(wrong), None)
