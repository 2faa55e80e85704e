"""Source that once passed falsely, the vendor's rules for it, and what a result says of itself."""
# ruff: noqa: E501

import csv

import pytest
from conftest import ROOT, TOP, used

import tiler

CASES = ROOT / "tests/source"
with open(CASES / "cases.csv", encoding="utf-8") as stream:
    ROWS = list(csv.DictReader(stream))


def check_case(case, file="k.h", options=""):
    values = dict(word.split("=") for word in options.split() if "=" in word)
    return tiler.check(CASES / case / file, chip="910b", values=values, strict=True)


def rules(verdict):
    return [(finding.rule, finding.severity) for finding in verdict.findings]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["case"])
def test_no_case_passes_falsely_or_is_falsely_an_overflow(row):
    verdict = check_case(row["case"], row["file"], row["options"])
    assert all(finding.chip for finding in verdict.findings)
    assert verdict.ok == (row["truth"] == "fits")
    is_exact = {rule for rule, _ in rules(verdict)} <= {"overflow"}
    if is_exact and row["true_ub_bytes"]:
        assert used(verdict) == int(row["true_ub_bytes"])


def test_each_kind_of_core_is_a_build_of_its_own(check):
    body = """
    #if defined(__DAV_C220_CUBE__)
        TBuf<TPosition::A1> l1; pipe.InitBuffer(l1, 64);
    #elif defined(__DAV_C220_VEC__)
        pipe.InitBuffer(a, 3200);
    #endif"""
    assert (used(check(body)), used(check(body), "l1")) == (3200, 64)


@pytest.mark.parametrize(
    "body",
    [
        "if (TILING_KEY_IS(1)) pipe.InitBuffer(a, 195584); else if (TILING_KEY_IS(2)) pipe.InitBuffer(b, 200000);",
        "\n#if TILING_KEY_VAR == 1\npipe.InitBuffer(a, 195584);\n#elif TILING_KEY_IS(2)\npipe.InitBuffer(b, 200000);\n#endif\n",
    ],
)
def test_each_tiling_key_is_read_apart(check, body):
    assert used(check(body, tiling_key=1)) == 195584
    assert "in phase 1 of tiling key 2" in check(body).findings[0].message
    assert "under this tiling key" in check(body, tiling_key=3).findings[0].message


def test_only_the_given_keys_values_are_asked_for(check):
    body = "if (TILING_KEY_IS(1)) pipe.InitBuffer(a, t.n); if (TILING_KEY_IS(2)) pipe.InitBuffer(a, t.m);"
    assert check(body, tiling_key=2).findings[0].fix.startswith("fill in --set m=N; m <=")
    verdict = check(body, tiling_key=1, n=64)
    assert verdict.ok
    assert not any("lack" in note for note in verdict.kernels[0].notes)


def test_a_missing_header_is_a_warning_unless_it_is_canns(check):
    vendor = (
        '#include "kernel_tiling/kernel_tiling.h"\n#include "lib/matmul_intf.h"\n#include <cstdint>'
    )
    assert check("pipe.InitBuffer(a, 32);", vendor).findings == []
    (found,) = check("pipe.InitBuffer(a, 32);", '#include "mine.h"').findings
    assert (found.rule, found.severity) == ("unchecked", "warning")
    assert "mine.h" in found.message
    assert "-I" in found.fix


@pytest.mark.parametrize(
    ("view", "largest"),
    [
        ("a.Get<float>(t.n)", 256),
        ("a.GetWithOffset<half>(t.n, 512)", 256),
        ("a.Get<float>()[t.n]", 255),
        ("a.Get<float>()[128].ReinterpretCast<half>()[t.n]", 255),
        ("q.AllocTensor<half>()[t.n * 2]", 255),
        ("0; for (int i = 0; i < t.n; i++) a.GetWithOffset<uint8_t>(4, 4 * i)", 256),
    ],
)
def test_a_view_stays_in_its_parent(check, view, largest):
    body = f"pipe.InitBuffer(a, 1024); pipe.InitBuffer(q, 2, 1024); auto x = {view};"
    assert check(body, n=largest).findings == []
    assert ("out-of-bounds", "error") in rules(check(body, n=257))


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ('#include "impl/extra.h"', "Reserve(64);"),
        ('#include "common/kernel_base.h"', "Reserve(64);"),
        ("#include EXTRA_HEADER", "Reserve(64);"),
        ("void Reserve(int);", "Reserve(64);"),
        ("struct K { K(); };", "K k;"),
        ("struct K { void Go(); };", "K k; k.Go();"),
    ],
)
def test_the_kernels_own_code_that_is_missing_is_a_warning(check, before, body):
    assert rules(check(f"pipe.InitBuffer(a, 32); {body}", before)) == [("unchecked", "warning")]


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("", "LocalTensor<half> z(300000);"),
        ("", "auto z = a.Get<half>(); z.address_.bufferAddr += 300000;"),
        ("struct K { LocalMemAllocator<> ub; };", "K k; k.ub.Alloc<half>(200000);"),
        ("using L = LocalTensor<half>;", "for (int i : v) L z(TPosition::VECCALC, i, 200000);"),
    ],
)
def test_a_tensor_placed_by_hand_is_declined(check, before, body):
    assert rules(check(f"pipe.InitBuffer(a, 32); {body}", before)) == [("unresolved", "error")]


def test_a_key_that_leaves_the_entry_empty_does_not_make_the_file_a_header(check):
    before = "template <int N> struct K { TBuf<> z; void Init(TPipe& p) { p.InitBuffer(z, N); } };"
    body = "\n#if TILING_KEY_VAR == 1\nK<64> k; k.Init(pipe);\n#endif\n"
    assert used(check(body, before)) == 64


def test_a_view_that_was_not_checked_is_named(check):
    start = "pipe.InitBuffer(a, 1024); auto x = "
    (found,) = check(start + "a.GetWithOffset<half>(8, t.n);").findings
    assert (found.rule, found.fix) == ("unchecked", "add --set n=N")
    assert "add --set n=N" in check(start + "a.Get<half>()[t.n];").kernels[0].notes[0]


def test_every_pass_says_what_it_covers(check):
    (note,) = check("pipe.InitBuffer(a, 32);").kernels[0].notes
    assert all(part in note for part in ("other accesses", "scratch", "host"))


def test_a_branch_that_was_not_followed_is_no_overflow(check):
    verdict = check("pipe.InitBuffer(b, 32); if (Ask()) pipe.InitBuffer(a, 200000);")
    assert rules(verdict) == [("unresolved", "error")]


def test_a_given_field_does_not_stand_for_a_local_of_its_name(check):
    body = "uint32_t n = t.n; for (int i = 0; i < t.m; i++) n *= 2; pipe.InitBuffer(a, n);"
    assert rules(check(body, n=64, m=20)) == [("unresolved", "error")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("#if 0\n", "no #endif"), ("#endif\n", "no #if"), ("#error set N\n", "#error set N")],
)
def test_a_file_that_would_not_build_never_passes(check, text, cause):
    assert cause in check("pipe.InitBuffer(a, 32);", text).findings[0].message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pipe.InitBuffer(a, 0);", "length of a is 0"),
        ("pipe.InitBuffer(q, 65, 32);", "count of q is 65"),
        (
            "TBufPool<TPosition::VECCALC, 17> p; pipe.InitBufPool(p, 64); p.InitBuffer(a, 32);",
            "at most 16",
        ),
    ],
)
def test_the_vendors_limits_are_errors(check, body, message):
    assert any(message in f.message and f.severity == "error" for f in check(body).findings)


def test_a_shared_tscm_queue_is_taken_once(check):
    body = "TSCM<TPosition::VECIN, 1, MASK> s; pipe.InitBuffer(s, 1, 1024);"
    assert [used(check(body, f"#define MASK {mask}"), "l1") for mask in (0, 4)] == [2048, 1024]


def test_the_vendors_names_are_known():
    memory = check_case("fix").kernels[0].memory
    assert {name: use["used"] for name, use in memory.items()} == {
        "ub": 184 * 1024,
        "l1": 512 * 1024 - 128,
        "fb": 1024,
    }
    assert "by hand" in check_case("tuple").findings[0].message
    assert check_case("sub").kernels[0].notes[0].startswith("Asin, Floor, Log, RmsNorm, Round ")


def test_matmul_takes_ub_on_the_310p(check):
    body = "Matmul<A, B, C> mm; pipe.InitBuffer(a, 32); REGIST_MATMUL_OBJ(&pipe, x, mm, &t.cube);"
    notes = [check(body, chip=chip).kernels[0].notes[0] for chip in ("910b", "310p")]
    assert ["UB" in note for note in notes] == [False, True]


def test_hints_lead_somewhere(check, cli, write):
    body = (
        "if (GetUserWorkspace(x) == nullptr) return; pipe.InitBuffer(q, t.twice == 1 ? 2 : 1, t.n);"
    )
    assert check(body).findings[0].fix.startswith("fill in --set n=N;")
    assert check(body, n=100000, twice=1).findings[0].fix == "n <= 98304 fits"
    assert "undecided" not in str(check(body, n=100000).findings[0].derived)
    assert check("pipe.InitBuffer(a, 196640);").findings[0].fix == "shrink a (196640 B) by 32 B"
    error = cli(
        "check --chip 910b --set T=half --set tileLength=8 --set zzz=1", ROOT / "examples/add.h"
    ).err
    assert "tileLength" in error
    assert "constexpr" not in error


def test_a_fix_leaves_the_served_shapes_alone():
    found = tiler.check(ROOT / "examples/add-host.yaml", values={"T": "bf16"}).findings[0]
    assert found.fix == "tileLength <= 9824 fits"


WITH_SOURCE = f"""
chip: 910b
source: {ROOT / "examples/add.h"}
params: {{T: fp16, tileLength: 1024}}
"""


def test_a_buffer_in_both_the_file_and_its_source_counts_once(write):
    listed = "buffers: [{name: x_, position: VECIN, dtype: T, shape: [SIZE], count: 2}]"
    verdict = tiler.check(write(WITH_SOURCE + listed.replace("SIZE", "tileLength")))
    assert (verdict.findings, used(verdict)) == ([], 6 * 2048)
    verdict = tiler.check(write(WITH_SOURCE + listed.replace("SIZE", "16")))
    assert (rules(verdict), used(verdict)) == ([("require", "warning")], 6 * 2048)


def test_steps_may_name_the_sources_buffers(write):
    steps = """
tensors: [{name: x, dtype: T, shape: [1M]}]
work: {split: {mine: {total: 1M, tile: LENGTH}}}
steps: [{copy: x, to: x_, elements: mine}]
"""
    assert tiler.plan(write(WITH_SOURCE + steps.replace("LENGTH", "tileLength"))).time_us > 0
    verdict = tiler.check(write(WITH_SOURCE + steps.replace("LENGTH", "2048")))
    assert rules(verdict) == [("out-of-bounds", "error")]


def test_an_unused_parameter_is_a_warning(write):
    text = "chip: 910b\nparams: {n: 8, rows: 4}\nbuffers: [{name: a, memory: ub, dtype: fp32, shape: [n]}]"
    verdict = tiler.check(write(text))
    assert (verdict.ok, rules(verdict)) == (True, [("unchecked", "warning")])
    assert "nothing uses rows" in verdict.findings[0].message


def test_a_file_may_hold_only_splits(write):
    text = "chip: 910b\nsplits: [{total: 100, cores: 4, share: SHARE}]"
    assert [tiler.check(write(text.replace("SHARE", n))).ok for n in ("25", "24")] == [True, False]


def test_a_changed_header_is_read_again(write):
    file = write(
        f'{TOP}#include "n.h"\nvoid f(TPipe& p, TBuf<>& a) {{ p.InitBuffer(a, N); }}', "k.h"
    )
    for size in (32, 3200):
        write(f"#define N {size}", "n.h")
        assert used(tiler.check(file, chip="910b")) == size


def test_a_type_that_is_a_template_arguments_member_is_asked_for(write):
    code = """template <typename TYPES> struct K {
        using Q = typename TYPES::queryType;
        void Init(TPipe* pipe) { pipe->InitBuffer(buf, 1024 * sizeof(Q)); }
        TBuf<> buf;
    };"""
    verdict = tiler.check(write(TOP + code, "k.h"), chip="910b")
    assert verdict.findings[0].message == "the sizes need values for queryType"
