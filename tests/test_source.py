"""`check` on Ascend C source. The kernels here are made up, in the patterns of real ones."""

import random
import re

import pytest
from conftest import ROOT

import tiler

ADD = ROOT / "examples/add.h"
TOP = """
#include "kernel_operator.h"
using namespace AscendC;
"""


@pytest.fixture
def check(write):
    """`body` runs in an entry function that has queues, buffers and TilingData `t`."""

    def run(body, before="", chip="910b", **values):
        entry = f"""{TOP}{before}
        extern "C" __global__ __aicore__ void entry(GM_ADDR x, GM_ADDR tiling) {{
            GET_TILING_DATA(t, tiling);
            TPipe pipe; TQue<QuePosition::VECIN, 1> q, r; TBuf<> a, b, many[4];
            {body}
        }}"""
        return tiler.check(write(entry, "kernel.cpp"), chip=chip, values=values)

    return run


def used(verdict, memory="ub"):
    assert [f.message for f in verdict.findings if f.rule == "unresolved"] == []
    return verdict.kernels[0].memory[memory]["used"]


def test_the_example():
    for dtype, total in (("half", 6 * 16384), ("bfloat16_t", 6 * 16384 + 65536)):
        verdict = tiler.check(ADD, chip="910b", values={"T": dtype, "tileLength": 8192})
        assert (verdict.findings, used(verdict)) == ([], total)
    (found,) = tiler.check(ADD, chip="910b", values={"T": "float", "tileLength": 9000}).findings
    assert (found.rule, found.line, found.fix) == ("overflow", 13, "tileLength <= 8192 fits")


def test_missing_values_are_named_and_one_is_solved_for():
    (found,) = tiler.check(ADD, chip="910b").findings
    assert (found.rule, found.fix) == ("unresolved", "fill in --set T=half --set tileLength=N")
    (found,) = tiler.check(ADD, chip="910b", values={"T": "half,bf16"}).findings
    assert found.fix.endswith("tileLength <= 9824 fits")


def test_a_kernel_file_holds_the_hosts_formula_to_the_source():
    file = ROOT / "examples/add-host.yaml"
    assert tiler.check(file).findings == []
    found = tiler.check(file, values={"T": "bf16"}).findings[0]
    assert (found.rule, found.file, found.values["n"]) == ("overflow", str(ADD), 9825)


@pytest.mark.parametrize(
    ("body", "before", "total"),
    [
        ("pipe.InitBuffer(q, 3, 33);", "", 192),
        ("pipe.InitBuffer(q, DOUBLE_BUFFER, 64);", "constexpr int DOUBLE_BUFFER = 1;", 64),
        (
            "pipe.InitBuffer(a, UP(t.n) * (SIZE) - 1);",
            "#define SIZE 4\n#define UP(x) (((x) + 15) & ~15)",
            448,
        ),
        (
            "pipe.InitBuffer(a, Up<64>(t.n));",
            "template <int A, class T> T Up(T n) { if (n % A == 0) return n; return n + A - n % A; }",
            128,
        ),
        (
            "using W = std::conditional_t<sizeof(half) == 2, float, half>; pipe.InitBuffer(a, t.n * sizeof(W));",
            "",
            416,
        ),
        ("uint32_t n = t.n; n = n * 2; n += 56; pipe.InitBuffer(a, n);", "", 256),
        (
            "uint32_t n; Get(n, t); pipe.InitBuffer(a, n);",
            "void Get(uint32_t& n, const D& d) { n = d.n * 32; }",
            3200,
        ),
        ("pipe.InitBuffer(a, static_cast<uint8_t>(t.n * 3) * 32);", "", 44 * 32),
        ("pipe.InitBuffer(a, 4096); pipe.Reset(); pipe.InitBuffer(b, 1024);", "", 4096),
        (
            "pipe.InitBuffer(a, 4096); if (t.again) pipe.Reset(); pipe.InitBuffer(b, 1024);",
            "",
            5120,
        ),
        ("for (int i = 0; i < 4; i++) pipe.InitBuffer(many[i], 32 << i);", "", 480),
        ("for (int i = 0; i < t.n / 25; ++i) pipe.InitBuffer(many[i], 64);", "", 256),
        ("for (int i = 0; i < t.turns; ++i) { pipe.Reset(); pipe.InitBuffer(a, 64); }", "", 64),
        (
            "if (t.mode == 1) pipe.InitBuffer(a, 64); if (t.mode == 2) pipe.InitBuffer(b, 96);",
            "",
            96,
        ),
        (
            "switch (t.n) { case 100: pipe.InitBuffer(a, 64); break; default: pipe.InitBuffer(a, 640); }",
            "",
            64,
        ),
        ("if (GetBlockIdx() > t.cores) return; pipe.InitBuffer(a, 64);", "", 64),
        ("pipe.InitBuffer(a, GetBlockIdx() < t.big ? t.n * 32 : 64);", "", 3200),
        ("pipe.InitBuffer(a, 32 * (int)Kind::C);", "enum class Kind { A = 2, B, C };", 128),
        (
            "TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> both; pipe.InitBuffer(both, 2, 64);",
            "",
            128,
        ),
    ],
)
def test_sizes(check, body, before, total):
    assert used(check(body, before, **({"n": 100} if ".n" in body + before else {}))) == total


def test_the_larger_side_is_taken_at_each_point_and_said(check):
    body = "if (t.flag) pipe.InitBuffer(a, t.n * 32); else pipe.InitBuffer(b, 200000 - t.n * 32);"
    verdict = check(body, n="1:7000")
    assert verdict.findings[0].failing_points == 105 + 856
    assert verdict.kernels[0].notes == ["took the larger side of branches on flag"]


def test_positions_and_chip_conditions_follow_the_chip(check):
    body = """TQue<TPosition::C1, 1> bias; pipe.InitBuffer(bias, 1, 512);
    #if __CCE_AICORE__ == 200
        pipe.InitBuffer(a, 64);
    #endif
    if ASCEND_IS_AIC { TBuf<TPosition::A2> left; pipe.InitBuffer(left, 1024); }"""
    assert used(check(body, chip="310p")) == 576
    assert {m: use["used"] for m, use in check(body).kernels[0].memory.items()} == {
        "l1": 512,
        "l0a": 1024,
    }


def test_a_pools_buffers_count_against_the_pool(check):
    body = """TBufPool<TPosition::VECCALC> one, two;
    pipe.InitBufPool(one, 1024); pipe.InitBufPool(two, 1024, one);
    one.InitBuffer(q, 2, 512); one.Reset(); one.InitBuffer(a, 1024); two.InitBuffer(r, 2, t.n);"""
    assert (check(body, n=512).findings, used(check(body, n=512))) == ([], 1024)
    assert "the pool two needs 1,088 B" in check(body, n=513).findings[0].message


def test_members_bases_includes_and_defines(write):
    write(
        "#pragma once\ntemplate <class T> struct Base { void Load(const D* d) { n_ = d->inner.n; }\nTBuf<> a; int n_ = 0; };",
        "inc/base.h",
    )
    file = write(
        f"""{TOP}#include "base.h"
        template <class T, int COPIES> class K : public Base<T> {{ void Init(TPipe* p, const D* d); }};
        template <class U, int C> __aicore__ inline void K<U, C>::Init(TPipe* p, const D* d) {{
            Base<U>::Load(d);
            p->InitBuffer(this->a, this->n_ * sizeof(U) * C * SCALE);
        }}""",
        "k.h",
    )
    values = {"T": "float", "COPIES": 2, "n": 8}
    assert (
        used(
            tiler.check(
                file, chip="950", values=values, include=[file.parent / "inc"], define=["SCALE=3"]
            )
        )
        == 192
    )
    assert "add -I" in " ".join(
        f.fix for f in tiler.check(file, chip="950", values=values).findings
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "not analysed"),
        ("LocalMemAllocator<Hardware::UB> ub; ub.Alloc<half>(8);", "not analysed"),
        (
            "TBuf<TPosition::A1> x1; TBuf<TPosition::B1> x2; pipe.InitBuffer(x1, 524288); pipe.InitBuffer(x2, 524288);",
            "twice",
        ),
        ("pipe.InitBuffer(a, RoundUp32(100));", "RoundUp32"),
        ("int n = 32; while (n < t.most) n *= 2; pipe.InitBuffer(a, n);", "values for n"),
        ("pipe.InitBuffer(elsewhere, 1, 64);", "position of elsewhere"),
        ("int zero = 0; pipe.InitBuffer(a, 64 / zero);", "divides by zero"),
    ],
)
def test_what_cannot_be_decided_never_passes(check, body, message):
    verdict = check(body)
    assert not verdict.ok
    assert message in next(f.message for f in verdict.findings if f.rule == "unresolved")


def test_a_library_that_takes_memory_is_mentioned(check):
    verdict = check("pipe.InitBuffer(q, 2, 64); SoftMax<half>(y, x, t.soft);")
    assert (verdict.ok, "cannot see" in verdict.kernels[0].notes[0]) == (True, True)


def test_arithmetic_is_the_compilers(check, cpp):
    rng = random.Random(0)

    def drawn(depth):
        if not depth:
            return rng.choice(["i", "u", "w", "7", "3u", "(-5)", "sizeof(float)", "(uint16_t)i"])
        op = rng.choice(["+", "-", "*", "/", "%", "&", "|", ">>"])
        right = rng.choice(["3", "5u"]) if op in ("/", "%", ">>") else drawn(depth - 1)
        return f"({drawn(depth - 1)} {op} {right})"

    start = "int32_t i = -N; uint32_t u = N; int64_t w = N;"
    sizes = [f"(((uint32_t){drawn(2)}) % 1000 + 1) * 32" for _ in range(40)]
    printed = cpp(
        ["stdint.h"], start.replace("N", "77") + "".join(f'printf("%u ", {s});' for s in sizes)
    )
    for size, expected in zip(sizes, printed.split(), strict=True):
        verdict = check(f"{start.replace('N', 't.n')} pipe.InitBuffer(a, {size});", n=77)
        assert used(verdict) == int(expected), size


def test_damaged_source_never_crashes(cli, write):
    rng, tokens = random.Random(0), re.findall(r"\w+|\s+|.", ADD.read_text())
    for turn in range(60):
        kept = [rng.choice(tokens) if rng.random() < 0.03 else token for token in tokens]
        assert cli("check --chip 910b", write("".join(kept), f"{turn}.h")).status in (0, 1, 2)
