"""Idioms of real kernels: each passes as they write it, and fails once it goes too far."""

from typing import NamedTuple

import pytest
import yaml

import tiler
from tiler.frontends.dry_run.cases import Cases
from tiler.frontends.dry_run.records import Launch, Region, Role, Variant


class Idiom(NamedTuple):
    """Statements that are right at `n` = `right`, and break `rule` at `wrong`."""

    code: str
    right: int
    wrong: int
    rule: str
    message: str


IDIOMS = {
    "in counter mode, Copy's mask is the length of each repeat": Idiom(
        """
        SetMaskCount();
        SetVectorMask<float, MaskMode::COUNTER>(128);
        Copy<float, false>(a, b, MASK_PLACEHOLDER, n, {1, 0, 64, 1});
        SetMaskNorm();
        ResetMask();
        """,
        *(2, 3, "out-of-bounds", "Copy writes bytes 0 to 4,608"),
    ),
    "a buffer is loaded again once the vector pipe has read it": Idiom(
        """
        Add(b, a, a, 64);
        if (n) { SetFlag<HardEvent::V_MTE2>(0); WaitFlag<HardEvent::V_MTE2>(0); }
        DataCopy(a, global, 64);
        """,
        *(1, 0, "race", "may still be reading on V"),
    ),
    "a result is stored after a flag in the right direction": Idiom(
        """
        Add(a, b, b, 64);
        if (n) { SetFlag<HardEvent::V_MTE3>(0); WaitFlag<HardEvent::V_MTE3>(0); }
        else { SetFlag<HardEvent::MTE3_V>(0); WaitFlag<HardEvent::MTE3_V>(0); }
        DataCopy(global, a, 64);
        """,
        *(1, 0, "race", "may still be writing on V"),
    ),
    "what was stored is read back once the store has ended": Idiom(
        """
        DataCopy(global, a, 64);
        if (n) { SetFlag<HardEvent::MTE3_MTE2>(0); WaitFlag<HardEvent::MTE3_MTE2>(0); }
        DataCopy(b, global, 64);
        """,
        *(1, 0, "race", "reads bytes of data on MTE2"),
    ),
    "a slot is not written after FreeTensor while it is being stored": Idiom(
        """
        TQue<TPosition::VECOUT, 1> queue;
        pipe.InitBuffer(queue, 1, 256);
        auto slot = queue.AllocTensor<float>();
        Adds(slot, a, 1.0f, 64);
        queue.EnQue(slot);
        DataCopy(global, queue.DeQue<float>(), 64);
        queue.FreeTensor(slot);
        Adds(n ? b : slot, slot, 1.0f, 64);
        """,
        *(1, 0, "race", "may still be reading on MTE3"),
    ),
    "a stride that is assigned to a field fits it": Idiom(
        """
        UnaryRepeatParams strides;
        strides.srcRepStride = n;
        Adds(a, b, 1.0f, 64, 2, strides);
        """,
        *(64, 256, "limit", "is given 256"),
    ),
    "a copy's length that is assigned to a field fits it": Idiom(
        """
        DataCopyParams copy;
        copy.blockCount = 1;
        copy.blockLen = n;
        DataCopyPad(global, a, copy);
        """,
        *(4096, 65600, "limit", "holds it as 64"),
    ),
    "a padded row takes whole blocks in UB": Idiom(
        """
        DataCopyExtParams copy{uint16_t(n), 36, 0, 0, 0};
        DataCopyPad(a, global, copy, DataCopyPadExtParams<float>{});
        """,
        *(64, 65, "out-of-bounds", "writes bytes 0 to 4,160"),
    ),
    "a row starts on a block": Idiom(
        """
        Adds(a[n], b, 1.0f, 8);
        """,
        *(8, 4, "alignment", "starts at byte 16"),
    ),
    "a float's mask has 64 lanes": Idiom(
        """
        Adds(a, b, 1.0f, n, 1, {1, 1, 8, 8});
        """,
        *(64, 128, "limit", "from 0 to 64"),
    ),
    "a reduction's work buffer holds a value for each repeat": Idiom(
        """
        ReduceMax(a, b, a[1008], n);
        """,
        *(256, 1024, "out-of-bounds", "ReduceMax"),
    ),
    "Sum finds its scratch above the buffers": Idiom(
        """
        TBuf<> rest;
        pipe.InitBuffer(rest, 196608 - 8192 - n);
        Sum(a, b, SumParams{8, 128, 128});
        """,
        *(32, 0, "overflow", "Sum takes at least"),
    ),
    "a table in the source is read as global memory, with its values": Idiom(
        """
        static constexpr __gm__ int32_t STARTS[16] = {0, 0, 0, 1016, 1024};
        GlobalTensor<int32_t> starts;
        starts.SetGlobalBuffer((__gm__ int32_t*)STARTS + 1);
        Adds(a[starts.GetValue(n)], b, 1.0f, 8);
        """,
        *(2, 3, "out-of-bounds", "Adds writes bytes 4,096 to 4,128"),
    ),
    "a table in the source has bounds": Idiom(
        """
        static constexpr __gm__ float WEIGHTS[64] = {1};
        global.SetGlobalBuffer((__gm__ float*)WEIGHTS);
        DataCopy(a, global, n);
        """,
        *(64, 256, "out-of-bounds", "WEIGHTS, which has 256 B"),
    ),
    "a TBuf passes through a queue, which orders the pipes": Idiom(
        """
        TQue<TPosition::VECOUT, 1> queue;
        Adds(a, b, 1.0f, 64);
        queue.EnQue(a);
        DataCopy(global, n ? queue.DeQue<float>() : a, 64);
        """,
        *(1, 0, "race", "may still be writing on V"),
    ),
    "an index that is computed on the device is not blamed on the kernel": Idiom(
        """
        auto counts = b.ReinterpretCast<int32_t>();
        Adds(counts, counts, 1, 8);
        a.SetValue(counts.GetValue(0) - n, 1.0f);
        """,
        *(0, 1, "unresolved", "integers that the kernel computed were taken as zeros"),
    ),
    "an index that is loaded is the kernel's to keep in bounds": Idiom(
        """
        DataCopy(b, global, 8);
        a.SetValue(b.ReinterpretCast<int32_t>().GetValue(0) - n, 1.0f);
        """,
        *(0, 1, "out-of-bounds", "SetValue writes"),
    ),
    "a computed byte is data, and excuses no index": Idiom(
        """
        b.ReinterpretCast<int8_t>().GetValue(0);
        a.SetValue(n, 1.0f);
        """,
        *(0, -1, "out-of-bounds", "SetValue writes"),
    ),
    "a comparison with an operator takes all of its first source": Idiom(
        """
        auto bits = b.ReinterpretCast<uint8_t>()[4064];
        a.SetSize(n);
        bits = a >= a;
        """,
        *(256, 320, "out-of-bounds", "writes bytes 4,064 to 4,104"),
    ),
}
FRAME = """
#include "kernel_operator.h"
using namespace AscendC;

extern "C" __global__ __aicore__ void idioms(GM_ADDR data, int idiom, int n)
{
    GlobalTensor<float> global;
    global.SetGlobalBuffer((__gm__ float*)data);
    TPipe pipe;
    TBuf<> first, second;
    pipe.InitBuffer(first, 4096);
    pipe.InitBuffer(second, 4096);
    LocalTensor<float> a = first.Get<float>(), b = second.Get<float>();
    Duplicate(a, 1.0f, 1024);
    Duplicate(b, 1.0f, 1024);
    PipeBarrier<PIPE_ALL>();
    %s
}
"""


@pytest.fixture(scope="module")
def find_errors(tmp_path_factory):
    """All the idioms are branches of one kernel, so that it is compiled once."""
    folder = tmp_path_factory.mktemp("idioms")
    branches = (f"if (idiom == {at}) {{{each.code}}}" for at, each in enumerate(IDIOMS.values()))
    (folder / "idioms.cpp").write_text(FRAME % "\n".join(branches), encoding="utf-8")

    def run(name, n):
        launch = {"file": "idioms.cpp", "kernel": "idioms", "block_dim": 1}
        file = {
            "chip": "910b",
            "launch": {**launch, "args": ["data", list(IDIOMS).index(name), n]},
            "tensors": [{"name": "data", "dtype": "fp32", "shape": [1024], "partial": True}],
        }
        (folder / "op.yaml").write_text(yaml.safe_dump(file), encoding="utf-8")
        findings = tiler.check(folder / "op.yaml").findings
        return [finding for finding in findings if finding.severity == "error"]

    return run


@pytest.mark.parametrize("name", IDIOMS)
def test_an_idiom_passes_until_it_goes_too_far(find_errors, name):
    idiom = IDIOMS[name]
    assert find_errors(name, idiom.right) == []
    [error] = find_errors(name, idiom.wrong)
    assert error.rule == idiom.rule
    assert idiom.message in error.message


@pytest.mark.parametrize(("kind", "rule"), [("volatile __gm__", "unresolved"), ("", "crash")])
def test_a_core_that_may_be_polling_another_is_not_said_to_hang(write, kind, rule):
    source = f"""
        #include "kernel_operator.h"
        {kind} int turn = 1;
        extern "C" __global__ __aicore__ void poll(int cores)
        {{
            while (turn != AscendC::GetBlockIdx()) {{}}
            turn = (turn + 1) % cores;
        }}
        """
    write(source, "poll.cpp")
    file = write("{chip: 910b, launch: {file: poll.cpp, kernel: poll, block_dim: 2, args: [2]}}")
    [finding] = tiler.check(file).findings
    assert (finding.rule, finding.severity, finding.line) == (rule, "error", 5)


def test_launches_with_much_data_are_counted_but_not_all_kept():
    indices = Region("indices", Role.INPUT, 16 << 20, bytes(16 << 20))
    launches = [Launch(Variant(), blocks, (indices,)) for blocks in range(1, 11)]
    cases = Cases()
    assert [cases.add(at, launch) for at, launch in enumerate(launches)] == list(range(10))
    assert cases.kept == launches[:4]
