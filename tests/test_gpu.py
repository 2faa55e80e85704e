"""Plans on GPUs. The limits are written out here, apart from the profiles and the rules."""

import ast
import json
from itertools import chain, groupby

import pytest
from problems import GPUS, OPS, random_problem, replan

import tiler
from tiler.search.solve import solve

MODELLED = ("matmul", "flash-attn")
SHARED_MEMORY = {"a100": 163 * 1024, "h100": 227 * 1024}
LARGE = {"BLOCK_M": 256, "BLOCK_N": 128, "split_k": 1}


def square(side, chip="a100", **tiling):
    return tiler.plan("matmul", chip=chip, m=side, n=side, k=side, tiling=tiling)


@pytest.mark.each_operator
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("chip", GPUS)
@pytest.mark.parametrize("op", MODELLED)
def test_every_plan_fits_an_sm(op, chip, seed):
    plan = solve(random_problem(op, chip, seed, 70_000))
    smem, resident = plan.memory["smem"]["used"], plan.figures["resident_blocks"]
    assert smem <= SHARED_MEMORY[chip]
    assert resident * (smem + 1024) <= SHARED_MEMORY[chip] + 1024
    assert plan.figures["thread_registers"] <= 255
    assert resident * plan.figures["thread_registers"] * 32 * plan.tiling["warps"] <= 65536
    for name, value in plan.tiling.items():
        assert name in ("stages", "split_k", "swizzle") or value.bit_count() == 1
    assert plan.time_us >= plan.roofline_us > 0
    assert replan(plan).time_us == pytest.approx(plan.time_us)


def test_one_more_row_and_column_cost_a_wave():
    fits, over = square(1792, **LARGE), square(1793, **LARGE)
    assert (fits.waves["tiles"], fits.waves["count"]) == (98, 1)
    assert (over.waves["tiles"], over.waves["count"]) == (120, 2)
    assert square(1808, **LARGE).time_us > 1.7 * fits.time_us


def test_smaller_blocks_share_an_sm():
    small = square(4096, BLOCK_M=64, BLOCK_N=64, BLOCK_K=32, stages=3, warps=4)
    assert small.memory["smem"]["used"] == 2 * (64 + 64) * 32 * 2
    assert small.figures["resident_blocks"] > 1
    assert small.waves["cores"] == 108 * small.figures["resident_blocks"]


def test_rows_that_are_not_aligned_load_slower():
    tiling = {"BLOCK_M": 128, "BLOCK_N": 128, "BLOCK_K": 64, "stages": 3, "warps": 4, "split_k": 1}
    by_16, by_8, by_4, by_2 = (
        tiler.plan("matmul", chip="a100", m=4096, n=4096, k=k, tiling=tiling).time_us
        for k in (4088, 4092, 4094, 4095)
    )
    assert by_16 < by_8 < by_4 < by_2
    assert by_2 > 1.3 * by_16


@pytest.mark.parametrize(
    ("tiling", "message"),
    [
        ("{BLOCK_M: 256, BLOCK_N: 128, BLOCK_K: 128, stages: 4, warps: 8}", "SMEM"),
        ("{BLOCK_M: 256, BLOCK_N: 128, BLOCK_K: 32, stages: 3, warps: 4}", "255 registers"),
        ("{BLOCK_M: 96, BLOCK_N: 128, BLOCK_K: 32, stages: 3, warps: 4}", "power of two"),
    ],
)
def test_check_names_what_does_not_fit(write, tiling, message):
    file = write(f"op: matmul\nchip: a100\nshape: {{m: 4k, n: 4k, k: 4k}}\ntiling: {tiling}\n")
    verdict = tiler.check(file)
    assert not verdict.ok
    assert any(message in finding.message for finding in verdict.findings)


@pytest.mark.parametrize("op", sorted(set(OPS) - set(MODELLED)))
def test_other_operators_say_that_they_have_no_model(cli, op):
    from tiler.inputs.operators import all_operators

    result = cli(f"plan {op} {all_operators()[op].example} --chip h100")
    assert result.status == 2
    assert f"{op} has no GPU model" in result.err


@pytest.mark.parametrize("command", ["verify", "emit --as struct", "plan --reserve 1k"])
def test_what_is_for_ascend_alone_is_refused(cli, command):
    result = cli(f"{command} matmul --m 64 --n 64 --k 64 --chip a100")
    assert result.status == 2
    assert "a100" in result.err


def test_triton_configs_are_legal_plans(cli):
    tree = ast.parse(cli("emit matmul --m 4k --n 4k --k 4k --chip h100 --as triton").out)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    times = []
    for call in calls:
        more = {each.arg.removeprefix("num_"): each.value.value for each in call.keywords}
        times.append(square(4096, "h100", **ast.literal_eval(call.args[0]), **more).time_us)
    assert len(times) == 5
    assert times[0] == pytest.approx(square(4096, "h100").time_us, rel=0.01)


def test_a_sweep_shows_the_staircase(cli):
    line = "tune matmul --m 2k --k 2k --n 1536:1792:64 --chip a100 --trials 0"
    out = cli(f"{line} --set BLOCK_M=256 --set BLOCK_N=128").out
    bars = [line.count("█") for line in out.splitlines() if "█" in line]
    assert bars[0] == bars[2] < 0.7 * bars[3] == 0.7 * bars[4]


@pytest.mark.slow
def test_published_configurations_are_ranked(cli, shared, write):
    """Every fifth group of them. benchmarks/gpus.py ranks all."""
    head, *rows = (shared / "measurements/rank-gpu.csv").read_text().splitlines()
    groups = [list(rows) for _, rows in groupby(rows, lambda row: row.split(",")[2])]
    sample = write("\n".join([head, *chain(*groups[::5])]), "sample.csv")
    card = json.loads(cli("validate --json", sample).out)
    assert (card["groups"], card["unmodelled_rows"]) == (22, 0)
    assert card["regret"] <= 0.07
    assert card["top3_regret"] <= 0.03
