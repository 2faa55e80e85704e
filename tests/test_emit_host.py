"""The compiled host function gives what the description gives, and never an illegal tiling."""

import random
import re
import shlex
import shutil
import subprocess
import textwrap

import pytest
from hosts import Host
from problems import OPS, problem_of

import tiler
from tiler.emit.binary import encode
from tiler.emit.formulas import Body, Code, write_helpers
from tiler.frontends.targets import open_target
from tiler.inputs.operators import all_operators
from tiler.inputs.request import Request
from tiler.ir.expr import apply, var, where
from tiler.search import served, variants

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
STRICT = ("-fsanitize=undefined", "-fno-sanitize-recover")


@pytest.fixture(autouse=True)
def _few_samples(monkeypatch):
    monkeypatch.setattr(served, "SAMPLES", 8)
    monkeypatch.setattr(variants, "CANDIDATES", 32)


@pytest.mark.parametrize(
    ("op", "chip", "flags"),
    [
        *((op, "910b", {}) for op in OPS),
        ("flash-attn", "950", {"causal": True, "kv_heads": 8}),
        ("matmul", "310p", {"trans_b": True, "bias": True}),
        ("grouped-matmul", "950", {"dtype": "mxfp8", "out_dtype": "int8"}),
        ("matmul", "910b", {"weight_dtype": "int8", "granularity": "group:128"}),
    ],
)
def test_every_answer_is_the_plan_of_its_tiling(op, chip, flags, tmp_path):
    operator, rng = all_operators()[op], random.Random(0)
    swept = {size.name: size for size in operator.sizes if size.is_required}
    request = Request(operator).overridden(chip, {**dict.fromkeys(swept, "1:16k"), **flags})
    host = Host(request, tmp_path, *STRICT)
    shapes = [
        {**{n: s.round_up(int(2 ** rng.uniform(0, 14))) for n, s in swept.items()}, **flags}
        for _ in range(25)
    ]
    sizes = [problem_of(op, chip, shape).sizes for shape in shapes]
    for shape, answer in zip(shapes, host.ask(sizes), strict=True):
        plan = tiler.plan(op, chip=chip, tiling=answer["tiling"], **shape)
        assert plan.warnings == []
        assert answer["data"] == encode(
            plan.basis.problem.kernel.fields, plan.basis.values, "plain"
        )
        launch = answer["block_dim"], answer["key"] % 10, answer["workspace"]
        assert launch == (plan.block_dim, plan.tiling_key, plan.workspace_bytes)

    assert {answer["block_dim"] for answer in host.ask(sizes, (1, 1, 1 << 18))} == {1}
    assert (
        host.ask([{**sizes[0], next(iter(swept)): size} for size in (0, -5, 16385)]) == [None] * 3
    )
    if "matmul" not in op:  # a plain one needs no UB
        assert host.ask(sizes[:1], (24, 48, 64)) == [None]


def test_a_kernel_file_fails_just_where_check_does(write, tmp_path):
    file = write(
        """
        chip: 910b
        params: {n: {min: -20, max: 300}}
        let:
          rows: 4k // (n - 7) % 300
          tile: align_up(n * 400, 16)
        buffers: [{name: x, memory: ub, dtype: fp16, shape: [tile]}]
        block_dim: min(vector_cores, ceil_div(n, 3))
        fields: {rows: {type: uint8_t, value: rows}}
        """
    )
    answers = Host(open_target(file), tmp_path, *STRICT).ask([{"n": n} for n in range(-20, 301)])
    for n, answer in enumerate(answers, -20):
        assert bool(answer) == tiler.check(file, values={"n": n}, strict=True).ok, n
        if answer:
            assert answer["data"][0] == 4096 // (n - 7) % 300
    assert 100 < sum(map(bool, answers)) < 300


CALL = """
    using Inputs = std::vector<gert::Given>;
    gert::TilingContext context({}, {});
    const auto call = [&context](fe::PlatFormInfos device, Inputs inputs) {
        context = gert::TilingContext(device, inputs);
        printf("%d ", optiling::TilingFunc(&context) == ge::GRAPH_SUCCESS);
    };
"""


def test_the_tiling_func_reads_the_context(cli, cpp, tmp_path):
    words = "emit matmul --m 1:4k --n 4k --k 1k --batch 1:6 --trans-b --chip 910b --as host -o"
    assert cli(words, tmp_path / "host.h").status == 0
    statements = """
        const fe::PlatFormInfos device{20, 40, 196352, 32 << 20};
        const gert::Given a{0, ge::DT_FLOAT16, {2, 3, 100, 1024}};
        const gert::Given b{1, ge::DT_FLOAT16, {6, 4096, 1024}};
        call(device, {a, {1, ge::DT_FLOAT16, {6, 4096, 512}}});
        call(device, {{0, ge::DT_FLOAT, {2, 3, 100, 1024}}, b});
        call(device, {a});
        call(device, {});
        call(device, {a, b});
        const auto* data = context.GetTilingData<MatmulTilingData>();
        printf("%u %u %u ", data->batch, data->M, data->N);
        printf("%d", *context.GetWorkspaceSizes(1) >= 32u << 20);
        return context.GetBlockDim() != data->usedCoreNum || context.GetBlockDim() > 20;
    """
    assert cpp(["host.h"], CALL + statements) == "0 0 0 0 1 6 100 4096 1"


@pytest.mark.parametrize(
    ("options", "printed"), [("--vocab 1:4k", "0 0 1 1 300"), ("--no-logits", "1 1 0 0 0")]
)
def test_cross_entropy_reads_the_vendors_inputs(options, printed, cli, cpp, tmp_path):
    cli(f"emit cross-entropy --rows 1:4k {options} --chip 950 --as host -o", tmp_path / "host.h")
    statements = """
        const fe::PlatFormInfos device{32, 64, 253952, 16 << 20};
        const gert::Given max{0, ge::DT_FLOAT, {77}}, sum{1, ge::DT_FLOAT, {77}};
        const gert::Given predicted{2, ge::DT_FLOAT, {77}}, input{3, ge::DT_FLOAT16, {77, 5}};
        const gert::Given logits{5, ge::DT_FLOAT16, {77, 300}};
        call(device, {max, sum, predicted});
        call(device, {max, sum, predicted, input});
        call(device, {max, sum, predicted, logits});
        call(device, {max, sum, predicted, input, logits});
        using Data = FusedCrossEntropyLossWithMaxSumRegBaseTilingData;
        printf("%ld", context.GetTilingData<Data>()->vLen);
    """
    assert cpp(["host.h"], CALL + statements) == printed


def test_the_cross_entropy_host_gives_only_what_the_vendors_kernel_follows(tmp_path):
    sizes = {"rows": "1:1M", "vocab": "1:4k"}
    host = Host(Request(all_operators()["cross-entropy"]).overridden("950", sizes), tmp_path)
    shapes = [{"rows": r, "vocab": v} for r in (9, 5000, 1 << 20) for v in (1, 8, 9, 40, 64, 999)]
    for shape, answer in zip(shapes, host.ask(shapes), strict=True):
        assert tiler.plan("cross-entropy", chip="950", tiling=answer["tiling"], **shape).notes == []


@pytest.mark.parametrize(
    ("chip", "mib"), [("910a", 2), ("310p", 2), ("310b", 16), ("910b", 16), ("a3", 16), ("950", 16)]
)
def test_the_workspace_starts_where_kernels_put_it(chip, mib):
    """RESERVED_WORKSPACE in asc-devkit's kernel_utils_constants.h."""
    assert tiler.plan("softmax", chip=chip, rows=64, cols=64).workspace_bytes == mib << 20


def test_the_310b_gets_more_workspace_than_its_host_library_asks(cli, cpp, tmp_path):
    cli("emit softmax --rows 1:64 --cols 64 --chip 310b --as host -o", tmp_path / "host.h")
    statements = """
        call({1, 1, 253952, 2 << 20}, {{0, ge::DT_FLOAT16, {8, 64}}});
        printf("%zu", *context.GetWorkspaceSizes(1) >> 20);
    """
    assert cpp(["host.h"], CALL + statements) == "1 16"


def test_printed_arithmetic_is_pythons(cpp, tmp_path):
    rng = random.Random(0)
    binary = ["+", "-", "*", "min", "max", "//", "%", "ceil_div", "align_up", "align_down"]

    def drawn(depth):
        if not depth:
            return rng.choice([var("a"), var("b"), var("c"), rng.randint(-3, 9)])
        left, right, op = drawn(depth - 1), drawn(rng.randrange(depth)), rng.choice(binary)
        if rng.random() < 0.25:
            test = apply(rng.choice(["<", "<=", "==", "!="]), left, right)
            return where(~test | (var("a") > 2) if rng.random() < 0.5 else test, drawn(0), right)
        return apply(op, left, right if op in binary[:5] else apply("nonzero", right))

    formulas = [drawn(3) for _ in range(300)]
    ranges = {"a": (-9, 9), "b": (1, 20), "c": (0, 3)}
    body = Body({name: Code(name, *ends) for name, ends in ranges.items()})
    for formula in formulas:
        body.add(f'printf("%ld ", static_cast<int64_t>({body(formula)}));')
    function = body.function("void Show(int64_t a, int64_t b, int64_t c)")
    includes = "#include <cstdint>\n#include <cstdio>\n"
    (tmp_path / "show.h").write_text(f"{includes}{write_helpers(function)}\n{function}")
    points = [{name: rng.randint(*ends) for name, ends in ranges.items()} for _ in range(40)]
    printed = cpp(["show.h"], "".join("Show({a}, {b}, {c});".format(**p) for p in points))
    assert list(map(int, printed.split())) == [f.at(p) for p in points for f in formulas]


def test_the_logic_needs_no_vendor_header(cli, tmp_path):
    cli("emit cross-entropy --rows 1:1M --no-logits --chip 950 --as host -o", tmp_path / "host.h")
    assert "tilingKey +=" not in (tmp_path / "host.h").read_text()  # the vendor's kernel has two
    subprocess.run(["g++", "-std=c++11", "-fsyntax-only", "-xc++", tmp_path / "host.h"], check=True)


RANGED = "chip: 910b\nparams: {n: {min: 1, max: 100}}\n"
BUFFER = "buffers: [{name: x, memory: ub, dtype: fp16, shape: [64]}]\n"
FIELD = "fields: {a: {type: u8, value: n}}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FIELD + "buffers: [{name: x, memory: l1, dtype: fp16, shape: [1M]}]", "L1 needs"),
        (FIELD + BUFFER + "require: [1 > 2]", "`1 > 2` does not hold"),
        (FIELD + BUFFER + "require: [n > 100]", "`n > 100` does not hold"),
        (BUFFER + "fields: {a: {type: u8, value: 300}}", "may be at most 255"),
    ],
)
def test_a_rule_that_no_shape_keeps_is_refused(text, message, cli, write):
    status, out, err = cli("emit --as host", write(RANGED + text))
    assert (status, out) == (1, "")
    assert message in err


def test_a_rule_on_the_platform_alone_is_kept(write, tmp_path):
    file = write(RANGED + BUFFER + FIELD + "require: [vector_cores >= 40]")
    host = Host(open_target(file), tmp_path)
    assert host.ask([{"n": 1}], (20, 40, 1 << 16)) != [None]
    assert host.ask([{"n": 1}], (8, 16, 1 << 16)) == [None]


def test_each_buffer_is_summed_once_under_its_own_name(cli, write):
    buffers = """
        let: {depth: 1 + n % 2}
        buffers:
          - {name: x, memory: ub, dtype: fp16, shape: [n * 1k], count: depth}
          - {name: y, memory: ub, dtype: fp32, shape: [n], count: depth}
    """
    text = cli("emit --as host", write(RANGED + FIELD + textwrap.dedent(buffers))).out
    for name in ("ubX", "ubY"):
        assert text.count(f"buffers.{name}.slots * buffers.{name}.bytes") == 1


def test_the_command_for_listed_shapes_keeps_what_was_typed(cli, write):
    file = write(f"chip: 910b\nshapes: [{{n: 1, m: 2}}, {{n: 5, m: 9}}]\n{BUFFER}{FIELD}")
    first = cli("emit --as host --set m=4", file).out
    assert cli("", *shlex.split(re.search("Generated by: tiler (.*)", first)[1])).out == first


def test_a_range_too_wide_for_64_bits_is_told_one_that_works(cli):
    words = "emit softmax --chip 310p --as host --rows 1:16M --cols 1:64k"
    status, _, err = cli(words)
    name, advice = re.fullmatch(r"[^`]* Narrow (rows|cols), as in: (.*)\n", err).groups()
    assert status == 2
    assert cli(f"{re.sub(f'--{name} [^ ]+', '', words)} {advice}").status == 0


@pytest.mark.parametrize(
    ("sizes", "value", "advice"),
    [
        ("n: {min: 1, max: 1M}", "n * n * n * n", "Narrow n, as in: --set n=1:32768"),
        ("n: [3, 999, 1M]", "n * n * n * n", "Narrow n, as in: --set n=3,999"),
        ("n: {min: -1M, max: 9}", "n * n * n * n", "Narrow n, as in: --set n=-32768:9"),
        ("n: [1, 2]", "n * (1 << 63)", "Narrower ranges do not help"),
    ],
)
def test_a_kernel_file_too_wide_for_64_bits(sizes, value, advice, cli, write):
    field = f"fields: {{a: {{type: u64, value: {value}}}}}"
    file = write(f"chip: 910b\nparams: {{{sizes}}}\n{BUFFER}{field}")
    status, _, err = cli("emit --as host", file)
    assert status == 2
    assert advice in err
    if "as in: " in advice:
        assert cli(f"emit --as host {advice.partition('as in: ')[2]}", file).status == 0
