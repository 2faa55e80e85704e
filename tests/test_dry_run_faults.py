"""Idioms of real kernels: each passes as they write it, and fails once it goes too far."""

from typing import NamedTuple

import pytest
import yaml

import tiler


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
