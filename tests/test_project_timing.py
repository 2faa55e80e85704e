"""A dry run's time follows the kernel's own order, and `explain` names the line at fault."""

import json

import pytest

import tiler

SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;

template <int FAULT>
__global__ __vector__ void twice(GM_ADDR x, GM_ADDR y, int count, int tile, int slots)
{
    GlobalTensor<float> from, to;
    from.SetGlobalBuffer((__gm__ float*)x + GetBlockIdx() * count);
    to.SetGlobalBuffer((__gm__ float*)y + GetBlockIdx() * count);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;
    pipe.InitBuffer(in, slots, tile * sizeof(float));  // one_slot
    pipe.InitBuffer(out, slots, tile * sizeof(float));
    for (int done = 0; done < count; done += tile) {
        auto a = in.AllocTensor<float>();
        DataCopy(a, from[done], tile);  // short_copies
        in.EnQue(a);
        a = in.DeQue<float>();
        auto b = out.AllocTensor<float>();
        Muls(b, a, 2.0f, tile);
        for (int turn = 0; turn < 6; ++turn) {
            PipeBarrier<PIPE_V>();
            Exp(b, b, tile);
        }
        if (FAULT == 1) PipeBarrier<PIPE_ALL>();  // barrier
        for (int at = 0; FAULT == 2 && at < 256; ++at) b.SetValue(at, 0.0f);  // scalar_loop
        out.EnQue(b);
        in.FreeTensor(a);
        b = out.DeQue<float>();
        DataCopy(to[done], b, tile);
        out.FreeTensor(b);
    }
}
"""
FILE = """
chip: 910b
params: {total: 3145728}
let:
  fault: 0
  tile: 4096
  slots: 2
  blocks: 48
tensors:
  - {name: x, dtype: fp32, shape: [total]}
  - {name: y, dtype: fp32, shape: [total]}
launch:
  file: twice.cpp
  kernel: twice<fault>
  block_dim: blocks  # idle_cores
  args: [x, y, total // blocks, tile, slots]
"""


@pytest.fixture
def file(write):
    write(SOURCE, "twice.cpp")
    return write(FILE, "op.yaml")


@pytest.fixture
def explain(cli, file):
    def run(*pins):
        result = cli("explain --json", file, *(word for pin in pins for word in ("--set", pin)))
        assert result.status == 0, result.err
        return json.loads(result.out)

    return run


@pytest.mark.parametrize(
    ("kind", "pin"),
    [
        ("one_slot", "slots=1"),
        ("barrier", "fault=1"),
        ("scalar_loop", "fault=2"),
        ("short_copies", "tile=128"),
        ("idle_cores", "blocks=8"),
    ],
)
def test_a_fault_costs_time_and_advice_names_its_line(explain, kind, pin):
    sound, slow = explain(), explain(pin)
    assert kind not in [each["kind"] for each in sound["advice"]]
    assert slow["time_us"] > 1.15 * sound["time_us"]
    (advice,) = (each for each in slow["advice"] if each["kind"] == kind)
    text = FILE if advice["file"].endswith("op.yaml") else SOURCE
    assert text.split("\n")[advice["line"]].endswith(kind)
    if kind not in ("short_copies", "scalar_loop"):  # these also cost the vector unit time
        assert advice["time_us"] == pytest.approx(sound["time_us"], rel=0.12)


def test_every_pipe_accounts_for_the_whole_of_the_slowest_core(explain):
    result = explain("slots=1")
    for name, pipe in result["timeline"]["pipes"].items():
        waited = sum(stall["us"] for stall in pipe["stalls"])
        assert pipe["busy_us"] + waited == pytest.approx(result["timeline"]["span_us"])
        lines = [
            line for line in result["lines"] if (line["pipe"], line["cause"]) == (name, "busy")
        ]
        assert sum(line["us"] for line in lines) == pytest.approx(pipe["busy_us"])


def test_a_long_run_is_drawn_shortened(cli, file, tmp_path):
    files = ["--trace", tmp_path / "t.json", "--html", tmp_path / "t.html"]
    result = cli("explain --set tile=64 --set blocks=2", file, *files)
    assert "Steady state" in result.out
    trace = json.loads((tmp_path / "t.json").read_text())
    assert trace["otherData"]["shortened"]
    assert 1000 < len(trace["traceEvents"]) < 40_000
    assert "Exp at twice.cpp:24" in {event["name"] for event in trace["traceEvents"]}
    assert "twice.cpp:24" in (tmp_path / "t.html").read_text()


def test_a_warm_cache_is_faster(file):
    assert tiler.plan(file, cache="warm").time_us < tiler.plan(file).time_us


def test_a_call_with_no_cost_is_named_and_the_time_is_a_lower_bound(cli, file, write):
    write(
        SOURCE.replace("Muls(b, a, 2.0f, tile)", "Sort32(b, a, a.ReinterpretCast<uint32_t>(), 8)"),
        "twice.cpp",
    )
    out = " ".join(cli("explain", file).out.split())
    assert "a lower bound, with no cost for Sort32 (twice.cpp:21)" in out


def test_a_name_in_let_is_tuned_and_patched(file):
    file.write_text(FILE.replace("blocks: 48", "blocks: 4") + "free: {blocks: [4, 8, 32]}\n")
    plan = tiler.plan(file)
    assert (plan.tiling, plan.block_dim) == ({"blocks": 32}, 32)
    assert "-  blocks: 4\n+  blocks: 32\n" in plan.patch
