import json
from itertools import pairwise

import pytest
from problems import OPS, random_problem
from rich.cells import cell_len

import tiler
from tiler.report.explain import explain_json
from tiler.report.explain_page import explain_page
from tiler.search.explain.explanation import explain
from tiler.search.explain.timeline import STEPS
from tiler.search.solve import solve

MATMUL = "explain matmul --m 4k --n 4k --k 4k --chip 910b"


def stalled(explained, pipe):
    """The longest stall."""
    stall = max(explained["timeline"]["pipes"][pipe]["stalls"], key=lambda each: each["us"])
    return stall["cause"], stall["on"]


@pytest.mark.parametrize("chip", ["910b2", "950pr_9589", "310p3"])
@pytest.mark.parametrize("op", OPS)
def test_each_pipes_time_adds_up(op, chip):
    plan = solve(random_problem(op, chip, 0, 3000))
    line = explain_json(explain(plan))["timeline"]
    longest = max(line["span_us"], line["l2_us"], line["memory_us"])
    assert line["launch_us"] + line["habits_us"] + longest == pytest.approx(plan.time_us)
    for name, pipe in line["pipes"].items():
        waits = sum(stall["us"] for stall in pipe["stalls"])
        assert pipe["busy_us"] + waits == pytest.approx(line["span_us"], rel=0.01)
        share = pipe["busy_us"] / (plan.time_us - line["habits_us"])
        assert share == pytest.approx(plan.pipes.get(name, 0), abs=0.01)


def test_one_slot_stalls_both_sides_and_a_second_helps_most(cli):
    explained = json.loads(cli(f"{MATMUL} --set l1_depth=1 --json").out)
    assert stalled(explained, "mte2")[0] == "slot"
    assert stalled(explained, "mte1") == ("load", "mte2")
    change = explained["tiling_changes"][0]
    doubled = tiler.plan("matmul", chip="910b", m="4k", n="4k", k="4k", tiling={"l1_depth": 2})
    assert (change["what"], change["time_us"]) == ("l1_depth=2", doubled.time_us)
    assert explained["golden"]["time_us"] < 0.7 * explained["time_us"]


def test_one_block_in_flight_waits_for_the_other_core(cli):
    explained = json.loads(cli("explain flash-attn --seq 8k --chip 910b --set slots=1 --json").out)
    assert stalled(explained, "mte2")[0] == "other_core"


def test_a_large_add_wants_memory_bandwidth(cli):
    explained = json.loads(cli("explain elementwise --elements 256M --chip 910b --json").out)
    assert explained["chip_changes"][0]["what"] == "memory bandwidth"
    assert explained["golden"] is None


def test_the_screen(cli):
    out = cli(f"{MATMUL} --set BLOCK_M=32").out
    for part in ("Fill:", "Steady state:", "Drain:", "yours", "golden", "typical error"):
        assert part in out
    assert max(map(cell_len, out.splitlines())) <= 80


@pytest.mark.parametrize(
    "problem",
    [
        "flash-attn --seq 1M --batch 8 --causal --chip 910b",
        "matmul --m 512k --n 512k --k 512k --chip h100",
    ],
)
def test_a_trace_is_bounded_and_no_events_overlap(cli, tmp_path, problem):
    file = tmp_path / "trace.json"
    pipes = json.loads(cli(f"explain {problem} --json --trace", file).out)["timeline"]["pipes"]
    events = json.loads(file.read_text())["traceEvents"]
    assert len(events) < 4 * STEPS
    tracks = {e["args"]["name"]: e for e in events if e["name"] == "thread_name"}
    assert set(tracks) == set(pipes)
    assert len({e["pid"] for e in tracks.values()}) == len({p["core"] for p in pipes.values()})
    for track in tracks.values():
        spans = [e for e in events if e["ph"] == "X" and e["tid"] == track["tid"]]
        assert spans
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in pairwise(spans))


def test_a_gpus_waves_are_over_its_block_slots():
    tiling = {"BLOCK_M": 256, "BLOCK_N": 128}
    plan = tiler.plan("matmul", chip="a100", m=1793, n=1793, k=64, tiling=tiling)
    assert "120 tiles on 108 of 108 block slots, in 2 waves" in explain_page(explain(plan))


def test_an_input_is_never_overwritten(cli, write):
    file = write("op: matmul\nchip: 910b\nshape: {m: 64, n: 64, k: 64}\n")
    assert cli("explain", file, "--html", file).status == 2
    assert file.read_text().startswith("op: matmul")
