"""`check` on Ascend C source. The kernels here are made up, in the patterns of real ones."""
# ruff: noqa: E501

import random
import re

import pytest
from conftest import ROOT, TOP, used

import tiler

ADD = ROOT / "examples/add.h"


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
    assert verdict.kernels[0].notes[0] == "took the larger side of branches on flag"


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


@pytest.mark.parametrize(
    ("body", "before", "total"),
    [
        (
            "pipe.InitBuffer(a, F(t.n));",
            "int F(float x){return 32;} int F(int x){return 3200;}",
            3200,
        ),
        (
            "K k; k.Init(&pipe,t.n);",
            "struct K{TBuf<> z; void Init(TPipe*p,A*x){p->InitBuffer(z,32);} void Init(TPipe*p,int n){p->InitBuffer(z,3200);}};",
            3200,
        ),
        (
            "pipe.InitBuffer(a,F<float>());",
            "template<class T> enable_if_t<sizeof(T)==2,int> F(){return 32;} template<class T> enable_if_t<sizeof(T)==4,int> F(){return 3200;}",
            3200,
        ),
        (
            "pipe.InitBuffer(a, F<float>());",
            "template<class T> int F(){return 32;} template<> int F<float>(){return 3200;}",
            3200,
        ),
        (
            "pipe.InitBuffer(a, F<half>());",
            "template<class T> int F(){return 32;} template<> int F<float>(){return 3200;}",
            32,
        ),
        (
            "pipe.InitBuffer(a, V<float>);",
            "template<class T> constexpr int V=32; template<> constexpr int V<float> =3200;",
            3200,
        ),
        (
            "pipe.InitBuffer(a, S<2>::v);",
            "template<int N> struct S{static constexpr int v=32;}; template<> struct S<2>{static constexpr int v=3200;};",
            3200,
        ),
        (
            "pipe.InitBuffer(a, S<int>::v);",
            "template<class A> struct S{static constexpr int v=32;}; template<> struct S<int32_t>{static constexpr int v=3200;};",
            3200,
        ),
        ("pipe.InitBuffer(a, 32); auto f=[&](int n){pipe.InitBuffer(b,n);}; f(3200);", "", 3232),
        ("int n=32; auto f=[&](){n=3200;}; f(); pipe.InitBuffer(a, n);", "", 3200),
        (
            "K k; pipe.InitBuffer(a,1600); k(&pipe);",
            "struct K{TBuf<> z; void operator()(TPipe*p){p->InitBuffer(z,1600);}};",
            3200,
        ),
        ("using P=half*; pipe.InitBuffer(a, sizeof(P)*400);", "", 3200),
        ("t.n = t.n*32; pipe.InitBuffer(a, t.n);", "", 3200),
        (
            "GlobalTensor<half> g; pipe.InitBuffer(a, F(g));",
            "int F(GlobalTensor<float>& g) { return 64; } int F(GlobalTensor<half>& g) { return 32; }",
            32,
        ),
        ("int n=32; int* p=&n; *p=3200; pipe.InitBuffer(a, n);", "", 3200),
        ("int n=32; int& p=n; p=3200; pipe.InitBuffer(a, n);", "", 3200),
        (
            "int n[2]={32,32}; Set(n[1]); pipe.InitBuffer(a, n[1]);",
            "void Set(int& x){x=3200;}",
            3200,
        ),
        ("int n=32; Set(&n); pipe.InitBuffer(a, n);", "void Set(int* x){*x=3200;}", 3200),
        ("int n=32,m=3200; std::swap(n,m); pipe.InitBuffer(a,n);", "", 3200),
        ("S s; s.n=3200; S u=s; u.n=32; pipe.InitBuffer(a, s.n);", "struct S{int n;};", 3200),
        (
            "S s; s.n=3200; F(s); pipe.InitBuffer(a, s.n);",
            "struct S{int n;}; void F(S s){s.n=32;}",
            3200,
        ),
        ("for(int i=0;i<4;i++){ if (t.flag==i) break; pipe.InitBuffer(many[i], 800);}", "", 3200),
        ("for(int i=t.n/25;i>0;i--){ pipe.InitBuffer(many[i-1], 800);}", "", 3200),
        (
            "pipe.InitBuffer(a,32); for(int i=0;i<t.n/25;i++){ pipe.InitBuffer(many[i], 800); o.Reset();}",
            "",
            3232,
        ),
        (
            "for(int i=0;i<t.n/25;i++){ if (i==50) pipe.Reset(); pipe.InitBuffer(many[i], 800);}",
            "",
            3200,
        ),
        ("int n=0; if (int n=3200; n>0) pipe.InitBuffer(a, n); pipe.InitBuffer(b,32);", "", 3232),
        ("pipe.InitBuffer(b,32); again: pipe.InitBuffer(a, 3200);", "", 3232),
        ("pipe.InitBuffer(a,32); t.pipeline.Reset(); pipe.InitBuffer(b,3200);", "", 3232),
        (
            "K k; k.Init(&pipe);",
            "struct B{TBuf<> z; int N(){return 3200;} void Init(TPipe*p){p->InitBuffer(z,N());}}; struct K:B{int N(){return 32;}};",
            3200,
        ),
        (
            "K k; k.Init(&pipe);",
            "struct B{TBuf<> z; static constexpr int N=3200; void Init(TPipe*p){p->InitBuffer(z,N);}}; struct K:B{static constexpr int N=32;};",
            3200,
        ),
        (
            "K k; k.Init(&pipe);",
            "template<class D> struct B{TBuf<> z; void Init(TPipe*p){p->InitBuffer(z,1600); static_cast<D*>(this)->More(p);} void More(TPipe*p){} }; struct K:B<K>{TBuf<> y; void More(TPipe*p){p->InitBuffer(y,1600);}};",
            3200,
        ),
        (
            "O o; pipe.InitBuffer(a,1600);",
            "struct K{TBuf<> z; K(){GetTPipePtr()->InitBuffer(z,1600);}}; struct O{K k;};",
            3200,
        ),
        (
            "O o; pipe.InitBuffer(a,1600);",
            "struct K{TBuf<> z; K(){GetTPipePtr()->InitBuffer(z,1600);}}; struct O:K{};",
            3200,
        ),
        (
            "O o; pipe.InitBuffer(a,o.n);",
            "struct K{int n=32; K(){n=3200;}}; struct O:K{O(){}};",
            3200,
        ),
        (
            "pipe.InitBuffer(a,N);",
            "namespace A{constexpr int N=32;} namespace B{constexpr int N=3200;} using namespace B;",
            3200,
        ),
        ("int N=32; pipe.InitBuffer(a,::N);", "constexpr int N=3200;", 3200),
        ("enum {N=3200}; pipe.InitBuffer(a,N);", "constexpr int N=32;", 3200),
        (
            "using B::N; pipe.InitBuffer(a,N);",
            "constexpr int N=32; namespace B{constexpr int N=3200;}",
            3200,
        ),
        ("if (t.x%16==15 && t.x>100) pipe.InitBuffer(a,1600); pipe.InitBuffer(b,1600);", "", 3200),
        (
            "F<half>(pipe,a);",
            "template<class T,class U> void F(TPipe&p,TBuf<>&m){p.InitBuffer(m,800*sizeof(float));} template<class T> void F(TPipe&p,TBuf<>&m){F<T,T>(p,m);}",
            3200,
        ),
        (
            "pipe.InitBuffer(a,G<half>());",
            "template<class T> int F(){return 3200;} template<class T,class U> int F(){return 32;} template<class T,class... R> int G(){return F<T,R...>();}",
            3200,
        ),
        ("if (t.x/1000==7) pipe.InitBuffer(a,1600); pipe.InitBuffer(b,1600);", "", 3200),
        (
            "if (TILING_KEY_IS(10000000000000000001UL)) pipe.InitBuffer(a,1600); pipe.InitBuffer(b,1600);",
            "",
            3200,
        ),
        (
            "int n=t.f?t.x:t.y; if (n>77) pipe.InitBuffer(a,1600); pipe.InitBuffer(b,1600);",
            "",
            3200,
        ),
    ],
)
def test_cpp_means_what_it_does_to_the_compiler(check, body, before, total):
    assert used(check(body, before, **({"n": 100} if "t.n" in body else {}))) == total


@pytest.mark.parametrize(
    ("body", "before", "message"),
    [
        (
            "int n=32; for(int i=0;i<t.m;i++) Inc(n); pipe.InitBuffer(a, n);",
            "void Inc(int& x){x+=32;}",
            "values for n",
        ),
        (
            "for(int i=0;i<t.n/25;i++){ pipe.InitBuffer(many[i], 800); i--; i+=0; }",
            "",
            "may run for more than",
        ),
        (
            "pipe.InitBuffer(b,3200); goto x; pipe.Reset(); x: ; pipe.InitBuffer(a, 32);",
            "",
            "could not be followed",
        ),
        (
            "pipe.InitBuffer(q,1,32); All(pipe,a,b);",
            "template<class... B> void All(TPipe&p,B&... x){(p.InitBuffer(x,1600),...);}",
            "could not be followed",
        ),
        (
            "R<40>(pipe,a);",
            "template<int N> void R(TPipe&p,TBuf<>&m){ if constexpr(N>0){p.InitBuffer(m,800); R<N-1>(p,m);} }",
            "could not be followed",
        ),
        (
            "R(t);",
            "void R(Tiling& t){ if (More()) { TPipe p; TBuf<> z; p.InitBuffer(z,32); } if (t.l.Next()) R(t); if (t.r.Next()) R(t); }",
            "too many steps",
        ),
        ("pipe.InitBuffer(b,32); IF_VEC { pipe.InitBuffer(a,3200); }", "", "could not be followed"),
        ("pipe.InitBuffer(a,32); Other o; o.Init(&pipe, t);", "", "o.Init may allocate"),
        ("pipe.InitBuffer(a,B::N);", "namespace A{constexpr int N=32;}", "values for N"),
        ("__ubuf__ float z[60000]; pipe.InitBuffer(a,32);", "", "arrays in UB"),
        ("pipe.InitBuffer(a, sizeof(float[800]));", "", "sizeof_float"),
        (
            "TBuf<TPosition::A1> l; pipe.InitBuffer(b,32); pipe.InitBuffer(t.f?l:a,3200);",
            "",
            "position of",
        ),
        ("uint32_t n = 0; GetSize(n); pipe.InitBuffer(a, n + 32);", "", "values for n"),
        (
            "pipe.InitBuffer(a, 32); K k; RUN(k);",
            "struct K { void Go() { p->InitBuffer(z, 64); } };",
            "RUN may allocate",
        ),
    ],
)
def test_code_that_is_not_followed_never_passes(check, body, before, message):
    verdict = check(body, before, **({"n": 100} if "t.n" in body else {}))
    assert message in " ".join(f.message for f in verdict.findings if f.rule == "unresolved")


def test_process_follows_init_even_on_the_same_buffer(write):
    file = write(
        "struct K { TBuf<> a; TPipe p; void Init() { p.InitBuffer(a, 64); } void Process() { p.InitBuffer(a, 32); } };",
        "k.h",
    )
    assert used(tiler.check(file, chip="910b")) == 96


def test_an_undefined_macro_that_matters_is_mentioned(check, write):
    write("void More(TPipe& p) {\n#ifdef BIG\np.InitBuffer(z, 64);\n#endif\n}", "more.h")
    verdict = check("pipe.InitBuffer(a, 32);", '#include "more.h"\n#if WIDE == 1\n#endif')
    assert [(f.rule, f.severity) for f in verdict.findings] == [("unchecked", "warning")] * 2
    assert [f.message for f in verdict.findings] == [
        "nothing defines BIG, so this #if left out code that may allocate",
        "nothing defines WIDE, so this #if may take the wrong side",
    ]


def test_a_dtype_is_no_length():
    (found,) = tiler.check(ADD, chip="910b", values={"T": "half", "tileLength": "half"}).findings
    assert "tileLength is a number" in found.message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_encodings_and_line_ends(tmp_path, encoding):
    lines = [
        "#define N 32 \\ ",
        " * 2",
        "void f() { TPipe p; TBuf<> a; // 誠",
        "p.InitBuffer(a, N);",
        "}",
    ]
    (tmp_path / "k.h").write_bytes("\r\n".join(lines).encode(encoding))
    assert used(tiler.check(tmp_path / "k.h", chip="910b")) == 64
    (tmp_path / "wide.h").write_text("\n".join(lines), encoding="utf-16")
    assert "Save it as UTF-8" in tiler.check(tmp_path / "wide.h", chip="910b").findings[0].message
