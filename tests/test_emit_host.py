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
from tiler.emit.formulas import Body, Code, helpers_for
from tiler.model.expr import apply, var, where
from tiler.readers.operators import all_operators
from tiler.readers.request import Request
from tiler.readers.targets import open_target
from tiler.search import served

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
STRICT = ("-fsanitize=undefined", "-fno-sanitize-recover")


@pytest.fixture(autouse=True)
def _few_samples(monkeypatch):
    monkeypatch.setattr(served, "SAMPLES", 8)


@pytest.mark.parametrize(
    ("op", "chip", "flags"),
    [
        *((op, "910b", {}) for op in OPS),
        ("flash-attn", "950", {"causal": True, "kv_heads": 8}),
        ("matmul", "310p", {"trans_b": True, "bias": True}),
    ],
)
def test_every_answer_is_the_plan_of_its_tiling(op, chip, flags, tmp_path):
    operator, rng = all_operators()[op], random.Random(0)
    swept = [size.name for size in operator.sizes if size.default is None]
    request = Request(operator).overridden(chip, {**dict.fromkeys(swept, "1:16k"), **flags})
    host = Host(request, tmp_path, *STRICT)
    shapes = [{**{n: int(2 ** rng.uniform(0, 14)) for n in swept}, **flags} for _ in range(25)]
    sizes = [problem_of(op, chip, shape).sizes for shape in shapes]
    for shape, answer in zip(shapes, host.ask(sizes), strict=True):
        plan = tiler.plan(op, chip=chip, tiling=answer["tiling"], **shape)
        assert plan.warnings == []
        assert answer["data"] == encode(plan._problem.kernel.fields, plan._values, "plain")
        launch = answer["block_dim"], answer["key"] % 10, answer["workspace"]
        assert launch == (plan.block_dim, plan.tiling_key, plan.workspace_bytes)

    assert {answer["block_dim"] for answer in host.ask(sizes, (1, 1, 1 << 18))} == {1}
    assert host.ask([{**sizes[0], swept[0]: size} for size in (0, -5, 16385)]) == [None] * 3
    if op != "matmul":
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


def test_the_tiling_func_reads_the_context(cli, cpp, tmp_path):
    words = "emit matmul --m 1:4k --n 4k --k 1k --batch 1:6 --trans-b --chip 910b --as host -o"
    assert cli(words, tmp_path / "host.h").status == 0
    statements = """
        gert::TilingContext good{{20, 40, 196352}, {{{2, 3, 100, 1024}}, {{6, 4096, 1024}}}};
        auto wrongK = good, wrongType = good, missing = good;
        wrongK.inputs[1].dims[2] = 512;
        wrongType.inputs[0].type = ge::DT_FLOAT;
        auto empty = good;
        missing.inputs.pop_back();
        empty.inputs.clear();
        for (auto* each : {&good, &wrongK, &wrongType, &missing, &empty}) {
            printf("%d ", optiling::TilingFunc(each) == ge::GRAPH_SUCCESS);
        }
        const auto* data = good.GetTilingData<MatmulTilingData>();
        printf("%u %u %u %d", data->batch, data->M, data->N, good.workspace >= 16u << 20);
        return good.blockDim != data->usedCoreNum || good.blockDim > 20;
    """
    assert cpp(["host.h"], statements) == "1 0 0 0 0 6 100 4096 1"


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
    (tmp_path / "show.h").write_text(f"{includes}{helpers_for(function)}\n{function}")
    points = [{name: rng.randint(*ends) for name, ends in ranges.items()} for _ in range(40)]
    printed = cpp(["show.h"], "".join("Show({a}, {b}, {c});".format(**p) for p in points))
    assert list(map(int, printed.split())) == [f.at(p) for p in points for f in formulas]


def test_the_logic_needs_no_vendor_header(cli, tmp_path):
    cli("emit cross-entropy --rows 1:1M --no-logits --chip 950 --as host -o", tmp_path / "host.h")
    assert "tilingKey +=" not in (tmp_path / "host.h").read_text()  # the vendor's kernel has two
    subprocess.run(["g++", "-std=c++17", "-fsyntax-only", "-xc++", tmp_path / "host.h"], check=True)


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
