"""The pieces that kernels are drawn from. Each is C++ with holes, which are filled at random.

$v and $w are variables, $e and $f numbers, $c a condition, $n a length, $k a count of turns, and
$s and $z statements. An @ makes a name unique. What precedes ` ::: ` goes outside the kernel.
"""
# ruff: noqa: E501

NUMBERS = [
    *("t.rows", "t.tile", "t.rows * 2", "t.tile * t.turns", "t.rows * sizeof(half)", "4096", "33u"),
    *("$v", "$v", "($v + $e)", "($v / 2)", "($c ? $e : $f)", "(($v + 31) & ~31)", "($v << 1)"),
    *("uint16_t($v * 5)", "std::max<uint32_t>($e, $f)", "std::min<uint32_t>($v - $w, 9000)"),
    "(t.tile - t.rows < 5000 ? 64 : 9000)",
    "(t.tile - t.rows < 0 ? 150000 : 64)",
    "((t.tile - t.rows) % 4096 + 4096)",
    "(int32_t($v - $w) < 0 ? 20000 : 96)",
    "template <class T> T Up@(T a, T b) { return (a + b - 1) / b * b; } ::: Up@<uint32_t>($e, 512)",
    "template <class A, class B> A Min@(A a, B b) { return a < b ? a : b; } ::: Min@($v - $w, 7000u)",
    "constexpr int N@ = 32; namespace A@ { constexpr int N@ = 9000; } namespace B@ = A@; ::: B@::N@",
    "constexpr int N@ = 9000; template <class T> struct B@ { static constexpr int N@ = 32; }; template <class T> struct D@ : B@<T> { static int Get() { return N@; } }; ::: D@<half>::Get()",
    "uint32_t F@(uint32_t a, uint32_t b = 6000); uint32_t F@(uint32_t a, uint32_t b) { return a + b; } ::: F@($e)",
    "int F@(int32_t) { return 64; } int F@(uint32_t) { return 8000; } ::: F@($v)",
    "template <class T> struct S@ { static constexpr int n = 64; }; template <> struct S@<float> { static constexpr int n = 8000; }; ::: S@<float>::n",
    "enum E@ { A@ = 5000, B@ }; ::: B@",
    "#define TWICE@(x) x + x\n ::: (TWICE@($v) * 2)",
]
CONDITIONS = [
    *("t.mode == 1", "t.mode", "t.mode != 2", "t.rows > t.tile", "$v > $w", "$v - $w > 30000"),
    *("t.turns - 2 > 0", "($c && $v % 64)", "(t.mode == 0 || $c)", "!($c)", "TILING_KEY_IS(2)"),
]
LENGTHS = ["$v % 90000 + 1", "$v % 90000 + 1", "($v + $e) % 150000 + 32", "$e + 32"]
TURNS = ["t.turns", "t.turns", "2", "3"]

STATEMENTS = {
    "plain": ["$v = $e;", "$v += $e;", "$v -= $w;", "$v *= 2;", "$v = $w++;", "std::swap($v, $w);"],
    "allocating": [
        "TBuf<> b@; pipe.InitBuffer(b@, $n);",
        "TQue<QuePosition::VECIN, 2> q@; pipe.InitBuffer(q@, $c ? 2 : 1, $n);",
        "TBuf<TPosition::A1> b@; GetTPipePtr()->InitBuffer(b@, $n);",
        "void Take@(TPipe* p, uint32_t n) { TBuf<> b; p->InitBuffer(b, n); } ::: Take@(&pipe, $n);",
    ],
    "branches": [
        "if ($c) { $s }",
        "if ($c) { $s } else { $z }",
        "switch (t.mode) { case 0: { $s } case 1: { $z } break; default: $v += 64; }",
        "[&] { if ($c) return; $s }();",
        "($c) && ($v += $e);",
    ],
    "aliasing": [
        "uint32_t& r@ = $v; $s r@ += $e;",
        "const uint32_t& r@ = $v; $s $w = r@;",
        "uint32_t* p@ = &$v; if ($c) p@ = &$w; *p@ += $e;",
        "($c ? $v : $w) += $e;",
        "void Add@(uint32_t& a, const uint32_t& b) { a += 640; a += b; } ::: Add@($v, $w);",
        "struct S@ { uint32_t* p; }; ::: S@ s@{&$v}; S@ u@ = s@; $s *u@.p += $e;",
        "struct S@ { uint32_t n; uint32_t& Get() { return n; } }; ::: S@ s@{$v}; s@.Get() += $e; $w = s@.n;",
        "struct S@ { uint32_t& r; void Add(uint32_t n) const { r += n; } }; ::: const S@ s@{$v}; $s s@.Add($e);",
        "uint32_t a@[2] = {$v, $w}; auto p@ = a@; p@[1] += $e; $v = a@[1];",
        "struct S@ { uint32_t* p; }; ::: uint32_t a@[2] = {$v, $w}; S@ s@{a@}; S@ u@ = s@; u@.p[1] += $e; $v = a@[1];",
        "const uint32_t& r@ = t.tile; $s $v = r@;",
        "uint32_t a@[3] = {$v, $w}; a@[t.mode] = $e; $v = a@[0];",
        "uint32_t Sum@(uint32_t n) { static uint32_t sum = 0; return sum += n; } ::: Sum@($e); $v = Sum@($f);",
    ],
    "cube and vector": [
        "if ASCEND_IS_AIV { $s }",
        "if ASCEND_IS_AIC { $s } else { $z }",
        "\n#if defined(__DAV_C220_CUBE__)\n$s\n#elif defined(__DAV_C220_VEC__)\n$z\n#endif\n",
        "#ifndef __DAV_C220_CUBE__\nconstexpr bool V@ = true;\n#else\nconstexpr bool V@ = false;\n#endif\n ::: if constexpr (V@) { $s }",
    ],
    "tiling keys": [
        "if (TILING_KEY_IS(1)) { $s } else if (TILING_KEY_IS(2)) { $z }",
        "constexpr int KEY@ = 3; ::: if (!TILING_KEY_IS(KEY@)) { $s }",
    ],
    "lambdas and functors": [
        "auto f@ = [&]() { $s }; $z f@();",
        "auto f@ = [&] { $s }; for (int i = 0; i < $k; i++) f@();",
        "uint32_t c@ = $v; auto f@ = [c@] { return c@; }; c@ += $e; $w = f@();",
        "template <class F> void Repeat@(int n, F f) { while (n-- > 0) f(); } ::: Repeat@($k, [&]() { $s });",
        "struct F@ { uint32_t n = 0; void operator()(uint32_t more) { n += more; } }; ::: F@ f@; for (int i = 0; i < $k; i++) f@($e); $v = f@.n;",
        "struct F@ { TPipe* p; TBuf<> b; void operator()(uint32_t n) { p->InitBuffer(b, n); } }; ::: F@ f@{&pipe}; for (int i = 0; i < $k; i++) f@($n);",
    ],
    "loops": [
        "for (uint32_t i@ = 0; i@ < $k; ++i@) { $s }",
        "for (uint32_t i@ = 0; i@ < $k; ++i@) { if (i@ == 1) continue; $s if ($c) break; }",
        "for (uint32_t i@ = 0; i@ < $k; ++i@) { if (i@ == 0) { $s } }",
        "int i@ = $k; do { $s } while (--i@ > 0);",
        "bool first@ = true; for (int i@ = $k; i@ > 0; i@--) { if (first@) { $s } first@ = false; }",
        "uint32_t a@[2] = {$v, $w}; for (uint32_t x : a@) $v += x;",
    ],
    "lookup and lifetime": [
        "uint32_t n@ = $w + 64; { uint32_t x = n@; $s }",
        "uint32_t n@ = 64; { uint32_t n@ = $e; $v += n@; } $w += n@;",
        "struct G@ { uint32_t& r; ~G@() { r += 5000; } }; ::: { G@ g{$v}; $s }",
        "struct S@ { uint32_t a, b; }; ::: S@ s@{}; if ($c) s@.b = $e; $v = s@.b;",
        "struct S@ { uint32_t n = 64; }; ::: S@ s@, u@; u@.n = $e; if ($c) s@ = u@; u@.n = 0; $v = s@.n;",
        "struct B@ { virtual uint32_t N() { return 64; } }; struct D@ : B@ { uint32_t N() override { return 9000; } }; ::: D@ d@; B@& b@ = d@; $v += b@.N();",
    ],
    "constructors": [
        "struct K@ { TBuf<> b; K@(TPipe& p, uint32_t n) { p.InitBuffer(b, n); } }; ::: K@ k@(pipe, $n);",
        "struct K@ { TBuf<> b; K@() { GetTPipePtr()->InitBuffer(b, 20000); } }; ::: K@ k@[2];",
        "struct B@ { uint32_t n; B@(uint32_t m) : n(m * 2) {} }; struct D@ : B@ { uint32_t k = n + 64; D@(uint32_t m) : B@(m) {} }; ::: $v = D@($e).k;",
        "struct K@ { uint32_t a = 64, b; K@(uint32_t n) : b(a + n), a(n) {} K@() : K@(3000) {} }; ::: K@ k@; $v += k@.b;",
    ],
    "pools and Reset": [
        "pipe.Reset();",
        "struct G@ { TPipe* p; ~G@() { p->Reset(); } }; ::: { G@ g{&pipe}; $s }",
        "for (int i@ = 0; i@ < $k; i@++) { $s pipe.Reset(); $z }",
        "TBufPool<TPosition::VECCALC> p@; TBuf<> a@, b@; pipe.InitBufPool(p@, 60000); p@.InitBuffer(a@, $n); if ($c) p@.Reset(); p@.InitBuffer(b@, $n);",
    ],
    "views": [
        "TBuf<> b@; pipe.InitBuffer(b@, 40000); b@.GetWithOffset<half>($v % 20000, $w % 512 * 32);",
        "TBuf<> b@; pipe.InitBuffer(b@, 40000); auto x@ = b@.Get<half>()[$v % 9000]; $s x@.ReinterpretCast<float>()[$w % 9000];",
        "TBuf<> b@; pipe.InitBuffer(b@, 40000); for (uint32_t i = 0; i < $k; i++) b@.GetWithOffset<float>(t.tile, i * t.tile * 4);",
    ],
}
