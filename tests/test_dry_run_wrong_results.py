"""Faults that stay inside every buffer, and spoil the results all the same."""

from typing import NamedTuple

import pytest
import yaml

import tiler


class Fault(NamedTuple):
    """Statements that are right unless `bad` is set."""

    code: str
    severity: str
    rule: str
    message: str
    cores: int = 1


FAULTS = {
    "the repeats drop the tail": Fault(
        "Load(a, x, 400); Abs(b, a, 64, bad ? 1 : 2, {}); Store(y, b, 400);",
        *("warning", "unwritten", "stores leftovers in y from byte 256"),
    ),
    "a load's length is in elements, and the leftovers pass through casts": Fault(
        """
        auto h = b.ReinterpretCast<half>();
        Load(a, x, bad ? 100 : 400);
        Cast(h, a, RoundMode::CAST_NONE, 100); Cast(a, h, RoundMode::CAST_NONE, 100);
        Store(y, a, 400);
        """,
        *("warning", "unwritten", "stores leftovers in y from byte 100"),
    ),
    "no later row mends the tail of a row that is stored in whole blocks": Fault(
        """
        Load(a, x, 200); Store(y, a, 224);
        if (bad) { Store(y[56], a, 176); } else { Store(y[50], a, 200); }
        """,
        *("warning", "unwritten", "stores leftovers in y from byte 200"),
    ),
    "a sum takes in padding that has no value": Fault(
        """
        DataCopyPad(a, x, {1, 400, 0, 0, 0}, {!bad, 0, 4, 0.0f}); PipeBarrier<PIPE_ALL>();
        ReduceSum(b, a, b[512], 104); Store(y, a, 400);
        """,
        *("warning", "unwritten", "adds up 416 B, and those from byte 400"),
    ),
    "a sum takes in padding that a mask has not cleared": Fault(
        """
        uint64_t tail[2] = {0xf0, 0};
        Load(a, x, 400);
        if (!bad) { Duplicate(a[96], 0.0f, tail, 1, 1, 8); }
        WholeReduceSum(b, a[64], 40, 1, 1, 1, 8); Store(y, a, 400);
        """,
        *("warning", "unwritten", "WholeReduceSum adds up 160 B"),
    ),
    "a sum takes in padding that no product has cleared": Fault(
        """
        Load(a, x, 400); Duplicate(b, 0.0f, 104);
        if (bad) { Add(a, a, b, 104); } else { Mul(a, a, b, 104); }
        ReduceSum(b, a, b[512], 104); Store(y, a, 400);
        """,
        *("warning", "unwritten", "ReduceSum adds up 416 B"),
    ),
    "a store takes in padding that no And has cleared": Fault(
        """
        auto values = a.ReinterpretCast<int16_t>(), keep = b.ReinterpretCast<int16_t>();
        Load(a, x, 200); Duplicate(keep, int16_t(0), 200);
        if (bad) { Or(values, values, keep, 200); } else { And(values, values, keep, 200); }
        Store(y, a, 400);
        """,
        *("warning", "unwritten", "stores leftovers in y from byte 200"),
    ),
    "every core fills the workspace, and not with zeros": Fault(
        """
        InitGlobalMemory(work, 64, bad ? 1.0f + core : 0.0f); SyncAll();
        if (core == 0) { Load(a, x, 400); Store(y, a, 400); }
        """,
        *("error", "race", "core 1 writes bytes 0 to 256 of the workspace", 2),
    ),
    "every core fills an output with a value that is only taken as zero": Fault(
        "InitOutput(y, 100, bad ? x.GetValue(core) : 0.0f);",
        *("error", "coverage", "core 1 writes bytes 0 to 400 of y", 2),
    ),
    "a gap may follow from an index that was computed as a float": Fault(
        """
        Load(a, x, 400); ArithProgression(b, 400.0f, 1.0f, 8); Mins(b, b, 400.0f, 8);
        Store(y, a, bad ? 4 + b.GetValue(0) : 400);
        """,
        *("warning", "coverage", "may depend on values that were taken as zeros"),
    ),
    "a gap does not follow from any other float": Fault(
        """
        Load(a, x, 400); Abs(b, a, 8); Muls(a, a, b.GetValue(0), 100);
        Store(y, a, bad ? 4 : 400);
        """,
        *("error", "coverage", "nothing writes bytes 4 to 400"),
    ),
    "one core clears what another stores": Fault(
        """
        Load(a, x, 400);
        if (core == 0) { InitOutput(y, 100, 0.0f); }
        if (!bad) { SyncAll(); }
        if (core == 1) { Store(y, a, 400); }
        """,
        *("error", "coverage", "core 1 writes bytes 0 to 400 of y", 2),
    ),
    "a sum takes in the workspace of a core that was not launched": Fault(
        """
        Load(a, x, 400); Store(work[8 * core], a, 32); SyncAll();
        if (core == 0) {
            Load(b, work, 96); ReduceSum(b[64], b, b[512], bad ? 24 : 16); Store(y, a, 400);
        }
        """,
        *("warning", "unwritten", "those from byte 64", 2),
    ),
    "Axpy adds to a buffer that was never cleared": Fault(
        """
        Load(a, x, 400);
        if (!bad) { Duplicate(b, 0.0f, 100); }
        Axpy(b, a, 2.0f, 100); Store(y, b, 400);
        """,
        *("warning", "unwritten", "Axpy reads bytes 0 to 400"),
    ),
    "an atomic store adds to an output that was never cleared": Fault(
        """
        if (!bad && core == 0) { InitOutput(y, 100, 0.0f); }
        SyncAll(); Load(a, x, 400); SetAtomicAdd<float>(); Store(y, a, 400); SetAtomicNone();
        """,
        *("warning", "unwritten", "builds on byte 0 of y", 2),
    ),
    "atomic stores are left on": Fault(
        "Load(a, x, 400); Store(y, a, 400); SetAtomicAdd<float>(); if (!bad) { SetAtomicNone(); }",
        *("warning", "flag", "SetAtomicAdd is still on"),
    ),
    "a comparison's count is no whole number of repeats": Fault(
        """
        Load(a, x, 400); Store(y, a, 400);
        CompareScalar(b.ReinterpretCast<uint8_t>(), a, 0.0f, CMPMODE::GT, bad ? 100 : 128);
        """,
        *("warning", "alignment", "the last 36 may not be compared"),
    ),
    "two cores store scalars in one cache line": Fault(
        """
        const int split = bad ? 50 : 48;
        for (int at = core * split; at < (core ? 100 : split); ++at) { y.SetValue(at, 1.0f); }
        """,
        *("error", "race", "both store scalars in bytes 192 to 256 of y", 2),
    ),
    "two cores store scalars side by side, and not past the cache": Fault(
        """
        for (int at = core; at < 100; at += 2) {
            if (bad) { y.SetValue(at, 1.0f); } else { WriteGmByPassDCache(y.GetPhyAddr(at), 1.0f); }
        }
        """,
        *("error", "race", "both store scalars", 2),
    ),
    "a core reads what another stores in an output": Fault(
        """
        Load(a, x, 200); Store(y[50 * core], a, 200);
        if (!bad) { SyncAll(); }
        if (core == 0) { Load(b, y, 224); Load(b, y[50], 200); }
        """,
        *("error", "race", "core 0 reads byte 200 of y, which core 1 writes", 2),
    ),
    "the only flags between cores stay within a block": Fault(
        """
        Load(a, x, 400);
        if (core == 0) { Store(work, a, 400); }
        if (bad) { CrossCoreSetFlag<1, PIPE_MTE3>(0); } else { CrossCoreSetFlag<0, PIPE_MTE3>(0); }
        CrossCoreWaitFlag(0);
        if (core == 1) { Load(b, work, 400); Store(y, b, 400); }
        """,
        *("error", "race", "core 1 reads bytes 0 to 400 of the workspace", 2),
    ),
    "a widening cast overtakes its source": Fault(
        """
        Load(a, x, 400);
        Cast(a, a.ReinterpretCast<half>()[bad ? 0 : 112], RoundMode::CAST_NONE, 80);
        Store(y, a, 400);
        """,
        *("error", "race", "Cast writes over its own source"),
    ),
    "bf16 is added as it is": Fault(
        """
        auto brain = a.ReinterpretCast<bfloat16_t>();
        Load(a, x, 400); Store(y, a, 400);
        if (bad) { Add(brain, brain, brain, 16); }
        """,
        *("error", "limit", "no Add of bfloat16_t"),
    ),
    "a cast to bf16 names no rounding": Fault(
        """
        Load(a, x, 400); Store(y, a, 400);
        const auto mode = bad ? RoundMode::CAST_NONE : RoundMode::CAST_RINT;
        Cast(b.ReinterpretCast<bfloat16_t>(), a, mode, 100);
        """,
        *("error", "limit", "no Cast from float to bfloat16_t with CAST_NONE"),
    ),
    "a float is cast straight to int8": Fault(
        """
        Load(a, x, 400); Store(y, a, 400);
        if (bad) { Cast(b.ReinterpretCast<int8_t>(), a, RoundMode::CAST_RINT, 100); }
        """,
        *("error", "limit", "no Cast from float to int8_t"),
    ),
    "an array has no item for the last core": Fault(
        """
        struct { int starts[2]; int next; } shares{};
        Load(a, x, 400); Store(y[shares.starts[1 + bad]], a, 400);
        """,
        *("error", "out-of-bounds", "uses index 2 of an array"),
    ),
}
FRAME = """
#include "kernel_operator.h"
using namespace AscendC;

__aicore__ void Load(LocalTensor<float> to, GlobalTensor<float> from, uint32_t bytes)
{
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(to, from, DataCopyExtParams{1, bytes, 0, 0, 0}, DataCopyPadExtParams<float>{});
    PipeBarrier<PIPE_ALL>();
}

__aicore__ void Store(GlobalTensor<float> to, LocalTensor<float> from, uint32_t bytes)
{
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(to, from, DataCopyExtParams{1, bytes, 0, 0, 0});
    PipeBarrier<PIPE_ALL>();
}

extern "C" __global__ __aicore__ void faults(GM_ADDR in, GM_ADDR out, GM_ADDR w, int fault, int bad)
{
    GlobalTensor<float> x, y, work;
    x.SetGlobalBuffer((__gm__ float*)in);
    y.SetGlobalBuffer((__gm__ float*)out);
    work.SetGlobalBuffer((__gm__ float*)GetUserWorkspace(w));
    TPipe pipe;
    TBuf<> first, second;
    pipe.InitBuffer(first, 4096);
    pipe.InitBuffer(second, 4096);
    LocalTensor<float> a = first.Get<float>(), b = second.Get<float>();
    const int core = GetBlockIdx();
    if (fault < 0) { Load(a, x, 400); Store(y, a, 400); Store(bad ? x : work, a, 32); }
    %s
}
"""
SYSTEM_WORKSPACE = 16 << 20


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """All the faults are branches of one kernel, so that it is compiled once."""
    folder = tmp_path_factory.mktemp("faults")
    branches = (f"if (fault == {at}) {{{each.code}}}" for at, each in enumerate(FAULTS.values()))
    (folder / "faults.cpp").write_text(FRAME % "\n".join(branches), encoding="utf-8")

    def check(fault, bad, cores=1, workspace=SYSTEM_WORKSPACE + 1024):
        launch = {"file": "faults.cpp", "kernel": "faults", "block_dim": cores}
        file = {
            "chip": "910b",
            "launch": {**launch, "args": ["x", "y", "work", fault, bad]},
            "tensors": [
                {"name": "x", "dtype": "fp32", "shape": [100], "role": "input"},
                {"name": "y", "dtype": "fp32", "shape": [100], "role": "output"},
                {"name": "work", "dtype": "uint8", "shape": [workspace], "role": "workspace"},
            ],
        }
        (folder / "op.yaml").write_text(yaml.safe_dump(file), encoding="utf-8")
        return tiler.check(folder / "op.yaml")

    return check


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_gives_one_finding_and_its_fix_none(run, name):
    fault, at = FAULTS[name], list(FAULTS).index(name)
    assert run(at, 0, fault.cores).findings == []
    [finding] = run(at, 1, fault.cores).findings
    assert (finding.severity, finding.rule) == (fault.severity, fault.rule)
    assert fault.message in finding.message


def test_the_users_workspace_must_follow_the_systems(run):
    assert run(-1, 0).findings == []
    [finding] = run(-1, 0, workspace=1024).findings
    assert (finding.severity, finding.rule) == ("error", "out-of-bounds")
    assert "GetLibApiWorkSpaceSize" in finding.fix


def test_a_write_to_an_input_is_noted(run):
    verdict = run(-1, 1)
    assert verdict.findings == []
    assert "writes to an input (x at faults.cpp:" in verdict.kernels[0].notes[-1]
