"""What needs no compiler: Triton files, `init`, the loader, the search and reading a plan."""

import ast
import itertools
import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import jsonschema
import pytest
from conftest import ROOT

import tiler
from tiler.frontends.schema import make_schema
from tiler.frontends.targets import open_triton_file
from tiler.frontends.triton_file import toolchain
from tiler.frontends.triton_file.loader import Loader
from tiler.frontends.triton_file.missing import Missing
from tiler.frontends.triton_file.outcome import read_outcome
from tiler.frontends.triton_file.points import Points
from tiler.frontends.triton_file.records import Launch, Outcome, Parameter, Signature, Slot, Width
from tiler.frontends.triton_file.widths import find_widths
from tiler.frontends.triton_file.wording import describe_gaps, describe_padding
from tiler.inputs.yaml_file import read_yaml
from tiler.search.triton.bisection import find_largest, find_largest_below
from tiler.search.triton.largest import Search

TOP = "chip: 910b\ntriton: {file: k.py, kernel: k}\n"
ARGS = 'args: {x: "*fp16", n: i32}\n'
PARAMETERS = [Parameter(name, name.isupper(), False) for name in ("x", "n", "M", "N")]


@pytest.fixture
def read(write):
    def make_points(text, configs=()):
        write("", "k.py")
        file = open_triton_file(str(write(TOP + text)))
        return Points(file, Signature(1, PARAMETERS, list(configs), [], ["M", "N"]))

    return make_points


def list_launches(points):
    return [points.make_launch(point) for point in points.list_points()]


def test_params_shapes_and_lets_make_the_launches(read):
    points = read(
        'args: {x: "*T", n: rows}\nparams: {T: [torch.bfloat16, half], multibuffer: False}\n'
        "shapes: [{rows: 1, width: 3k}]\nlet: {M: next_pow2(width), N: 64 // sizeof(T)}"
    )
    values, options = {"n": 1, "M": 4096, "N": 32}, {"multibuffer": False}
    assert list_launches(points) == [Launch({"x": x}, values, options) for x in ("*bf16", "*fp16")]


def test_words_mean_what_they_say(read):
    (launch,) = list_launches(read("args: {x: none, n: None}\nparams: {M: no, N: none}"))
    assert launch.values == {"x": None, "n": None, "M": False, "N": "none"}


def test_the_files_values_take_the_place_of_a_configs(read):
    configs = [{"M": m, "N": n} for m in (16, 32) for n in (64, 128)]
    launches = list_launches(read(ARGS + "params: {N: 8}", configs))
    assert [each.values for each in launches] == [{"M": 16, "N": 8}, {"M": 32, "N": 8}]


def test_a_configs_options_reach_the_launch_or_are_listed(read):
    config = {"M": 8, "N": 8, "num_warps": 4, "enable_ubuf_saving": True, "compile_mode": "simd"}
    points = read(ARGS, [config])
    assert list_launches(points)[0].options == {"enable_ubuf_saving": True}
    assert points.list_ignored() == ["compile_mode"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            'args: {x: "*fp16"}\nparams: {M: 1}',
            r":3: .*`args: \{n: TYPE\}`.*`params: \{N: VALUE\}`",
        ),
        ('args: {x: "*TODO", n: i32}\nparams: {M: 1, N: 1}', r":3: k needs x,"),
        (ARGS + "params:\n  M: 1\n  N:\n", r":6: k needs N,"),
        ('args: {x: "*fp61", n: i32}\nparams: {M: 1, N: 1}', r":3: unknown type .*'\*fp16'"),
        ("args: {x: *fp16}", "quote it"),
        ('args: {x: ["*fp16", "*bf16"], n: 1}\nparams: {M: 1, N: 1}', "name one of `params`"),
        (ARGS + "params: {M: 1, N: 1, NN: 2}", r":4: unknown argument of k 'NN'"),
        (ARGS + "params: {M: 1, N: 1, n: 2}", "n is also given at"),
        (ARGS + "params: {M: 1}\nfree: {N: [0, 8]}", "a whole number from 1 up"),
        (ARGS + "params: {M: 8, N: M // 2}", r':4: a formula .* let: \{N: "M // 2"\}'),
        (ARGS + "params:\n  M: 8\n  N: max(M, 16)", ":6: a formula belongs in `let`"),
        (ARGS + "params: {M: 0}\nlet: {N: 8 // M}", "has no value at M=0"),
        (ARGS + "params: {M: 1:1000, N: 1:1000}", "more than 10,000 combinations"),
    ],
)
def test_nothing_is_guessed(read, text, said):
    with pytest.raises(tiler.InputError, match=said):
        list_launches(read(text))


def test_the_examples_follow_the_schema():
    for name in ("gate", "matmul"):
        data = read_yaml(ROOT / f"examples/triton-ascend/{name}.yaml")
        schema = json.loads(json.dumps(make_schema()))
        jsonschema.validate(data, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({**data, "arg": {}}, schema)


@pytest.mark.parametrize(
    ("version", "said"),
    [((3, 11), r"ascend-tiler\[triton\]"), ((3, 13), "no build for Python 3.13")],
)
def test_without_the_extra(version, said, monkeypatch):
    monkeypatch.setattr(toolchain, "find_spec", lambda name: None)
    fake = SimpleNamespace(path=[], platform="linux", version_info=version)
    monkeypatch.setattr(toolchain, "sys", fake)
    with pytest.raises(tiler.InputError, match=said):
        tiler.plan(ROOT / "examples/triton-ascend/gate.yaml")


@pytest.mark.parametrize(
    ("command", "name", "said"),
    [
        ("check", "kernels.py", "tiler init"),
        ("explain", "gate.yaml", "this is a Triton kernel"),
        ("emit --as struct", "gate.yaml", "takes --as triton"),
        ("plan --reserve 0", "gate.yaml", "--reserve is not for a Triton kernel"),
        ("check", "..", "checking this Triton kernel runs its code"),
    ],
)
def test_a_wrong_command_says_what_to_do(command, name, said, cli, write):
    file = ROOT / "examples/triton-ascend" / name
    if name == "..":
        write("", "inner/k.py")
        file = write(TOP + ARGS, "inner/k.yaml").parents[1]
    result = cli(command, file)
    assert (result.status, said in result.err) == (2, True)


@pytest.mark.parametrize("command", ["check", "init"])
def test_tilelang_is_named(command, cli, write):
    file = write("import tilelang\n@tilelang.jit\ndef f(): pass", "k.py")
    assert "reads no TileLang" in cli(command, file).err


SOURCE = """
import triton
import triton.language as tl

CONFIGS = [triton.Config({"BLOCK": 64})]

@triton.jit
def fetch(base, at):
    return tl.load(base + at)

@triton.autotune(configs=CONFIGS, key=[])
@triton.jit
def first(src, dst, n: tl.int64, step, FLAG: tl.constexpr, WIDE: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK) * step
    row = dst + n
    tl.store(row + at, fetch(src, at))

@triton.jit
def second(x):
    tl.store(x, 0)

def launch(a, b):
    first[(1,)](a, b, 5, a.stride(0), True, WIDE=a.shape[1], multibuffer=False)
    first[(1,)](a, b, 5, a.stride(0), False, WIDE=64, multibuffer=False)
"""


def test_init_writes_what_the_source_says_and_leaves_the_rest_blank(cli, write, tmp_path):
    source = write(SOURCE, "k.py")
    assert cli("init", source).status == 0
    assert sorted(file.name for file in tmp_path.glob("*.yaml")) == ["first.yaml", "second.yaml"]
    assert read_yaml(tmp_path / "first.yaml") == {
        "chip": "910b",
        "triton": {"file": "k.py", "kernel": "first"},
        "args": {"src": "*TODO", "dst": "*TODO", "n": "i64", "step": "TODO"},
        "params": {"FLAG": [True, False], "WIDE": "TODO", "multibuffer": False},
    }
    assert "is there already" in cli("init", source).err
    assert cli("init --op second -o", tmp_path / "second.yaml", "--force", source).status == 0


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("A = 1\nX = A * 2\nA = 3", 2),
        ("X = []\nfor i in (1, 2):\n    X.append([i * j for j in (1, 2)])", [[1, 2], [2, 4]]),
        ("1 / 0\ndef f():\n    return A\nA = 4\nX = f()", 4),
        ("from .other import A, BROKEN\nX = A", 7),
        ("from pack.other import *\nX = A", 7),
        ("import pack.other\nX = pack.other.A", 7),
        ("try:\n    from absent import X\nexcept ImportError:\n    X = 5", 5),
        ("import torch\nif torch.cuda.is_available():\n    X = 1\nelse:\n    X = 2", 2),
        ("from absent import is_new\nX = 1 if is_new() else 2", 1),
        (
            "import torch\ntry:\n    X = torch.npu.device_count()\nexcept Exception:\n    X = 1",
            None,
        ),
        ("from absent import FLAG\nX = 1\nif FLAG:\n    X = 2", None),
    ],
)
def test_the_loader_gives_what_python_would_or_nothing(text, value, write):
    write("raise SystemExit", "pack/__init__.py")
    write("from .k import *\nA = 7\nBROKEN = 1 / 0", "pack/other.py")
    file = str(write(text, "pack/k.py"))
    found = Loader(file, [], {"is_new": True}).open(file).look_up("X")
    assert isinstance(found, Missing) if value is None else found == value
    assert "torch" not in sys.modules


def test_imports_start_inside_the_repository(write):
    write("X = 1", "stray.py")
    write("", "repository/pyproject.toml")
    write("Y = 2", "repository/src/shared.py")
    file = str(write("from stray import X\nfrom shared import Y", "repository/tests/k.py"))
    source = Loader(file, [], {}).open(file)
    assert (type(source.look_up("X")), source.look_up("Y")) == (Missing, 2)


class FakeJudge:
    """Blocks of up to `room` elements keep double buffering, and those of twice that fit."""

    def __init__(self, room):
        self.room, self.asked = room, set()

    def judge(self, launch):
        self.asked.add(sides := (launch.values["M"], launch.values["N"]))
        size = sides[0] * sides[1]
        if size > 2 * self.room:
            return Outcome("overflows")
        return Outcome("single-buffered" if size > self.room else "fits")


@pytest.mark.parametrize("room", [1, 2, 333, 499, 500, 999, 1000])
def test_the_largest_of_a_thousand_takes_few_compiles(room, read):
    judge = FakeJudge(room)
    search = Search(judge, read(ARGS + "params: {M: 1}\nfree: {N: 1:1000}"), [{"M": 1}])
    doubled = search.find_best(True)
    assert (doubled, search.find_best(False, doubled)) == ({"N": room}, {"N": min(2 * room, 1000)})
    assert len(judge.asked) <= 25


def test_a_block_above_one_that_overflows_is_ruled_out(read):
    search = Search(FakeJudge(10), read(ARGS + "params: {M: 1}\nfree: {N: 1:1000}"), [{"M": 1}])
    search.find_best(False)
    assert [search.is_ruled_out({"N": n}, False) for n in (20, 21, 900)] == [False, True, True]


def test_two_sides_reach_the_best_of_all_pairs(read):
    points = read(ARGS + "free: {M: 16:256:16, N: 24:480:24}\nmaximize: [M * N, M]")
    pairs = itertools.product(*points.free.values())
    m, n = max((p for p in pairs if p[0] * p[1] <= 10_000), key=lambda p: (p[0] * p[1], p[0]))
    assert Search(FakeJudge(10_000), points, [{}]).find_best(True) == {"M": m, "N": n}


def test_a_value_with_no_verdict_neither_wins_nor_hides_larger_ones():
    assert find_largest(range(100), lambda n: None if n in (50, 80) else n <= 80) == 79
    assert find_largest_below(12_944, lambda n: n <= 12_190) == 12_184
    assert find_largest_below(4096, lambda n: None if n & (n - 1) else n <= 700) == 512


def test_an_overflow_that_only_the_plan_states_and_buffers_that_share_addresses():
    def place(line, offset, first, last):
        return {
            "buffer": "%a = memref.alloc() : memref<64xf32, #ub>",
            "extent": 2048,
            "is_tmpbuf": False,
            "life_time_in_ir": [first, last],
            "offset": [offset],
            "source_location": f'loc("/k.py":{line}:1)',
        }

    buffers = [place(1, 0, 0, 1), place(2, 0, 2, 5), place(3, 256, 3, 5), place(4, 256, 3, 5)]
    said = "ub overflow, requires 4096 bits while 2048 bits available!"
    record = {"scope": "ub", "status": "fail", "error_info": said, "memory_info_array": buffers}
    outcome = read_outcome("[ERROR] Failed to run BiShengIR pipeline", [record], False, False)
    assert (outcome.verdict, outcome.used, outcome.capacity) == ("overflows", {"ub": 512}, 256)
    assert [[line for _, line in slot.places] for slot in outcome.slots] == [[2], [3, 4]]


LAUNCHED = """
import triton
import triton.language as tl

RULES = {"IS_LONG": lambda args: args["n"] > 8, "HAS_GAIN": lambda args: args["gain"] is not None}

@triton.heuristics(RULES)
@triton.jit
def rows(x, n, gain, IS_LONG: tl.constexpr, HAS_GAIN: tl.constexpr, BD: tl.constexpr,
         B: tl.constexpr, D: tl.constexpr, FIRST: tl.constexpr):
    row = tl.program_id(0) * B + tl.arange(0, B)
    column = tl.arange(0, BD)
    tl.store(x + row[:, None] * D + column, 0, mask=(row[:, None] < n) & (column < D))
"""
LAUNCHER = """
from .k import rows

SINGLE = dict(multibuffer=False)
ROWS = 4

def launch(D=64):
    padded = next_power_of_2(D)
    x = torch.empty(D, dtype=torch.int8)
    shared = {"x": x, "n": len(x), "BD": padded, "D": D, "FIRST": True}
    for start in (0, 1):
        shared["FIRST"] = start == 0
        rows.warmup(gain=None, B=ROWS, **shared, **SINGLE)
"""


def test_init_follows_variables_and_dicts_to_a_launch_in_the_next_file(cli, write, tmp_path):
    write(LAUNCHER, "host.py")
    write("from elsewhere.k import rows\nrows[1](B=9)", "other.py")
    assert cli("init", write(LAUNCHED, "k.py")).status == 0
    data, text = read_yaml(tmp_path / "rows.yaml"), (tmp_path / "rows.yaml").read_text()
    assert data["args"] == {"x": "*TODO", "n": "TODO", "gain": "None"}
    blanks = dict.fromkeys(("BD", "D", "FIRST"), "TODO")
    assert data["params"] == {**blanks, "B": 4, "multibuffer": False}
    assert "BD: TODO  # next_power_of_2(D)" in text
    assert "n: TODO  # a number" in text
    assert 'x: "*TODO"  # dtype=torch.int8' in text
    assert "# free: {B:" in text


@pytest.mark.parametrize(
    ("body", "width"),
    [
        ("at = tl.arange(0, B); m = at[:, None] < N", Width("N", must_cover=True)),
        ("m = start + tl.arange(0, B).to(tl.int64) < N", Width("N", must_cover=False)),
        ("m = tl.arange(0, B) < N; x += B", Width("N", must_cover=False)),
        ("for i in tl.range(0, N, B): pass", Width("N", must_cover=False)),
        ("tl.make_block_ptr(x, (N,), (1,), (0,), (B,), (0,))", Width("N", must_cover=True)),
        ("tl.make_block_ptr(x, (N,), (1,), (i,), block_shape=(B,))", Width("N", must_cover=False)),
        ("at = tl.arange(0, B); m = (at < N) & (at < M)", None),
        ("at = tl.arange(0, B); at = tl.load(x + at); m = at < N", None),
    ],
)
def test_the_width_that_a_block_slices(body, width):
    (kernel,) = ast.parse(f"def k(x, M, N, B):\n    {body}").body
    assert find_widths(kernel).get("B") == width


def test_gaps_make_up_the_total_and_padding_is_named():
    padded = Slot(2048, 1, "8x8x16xbf16", False, [("/k.py", 7)])
    plain = Slot(128, 2, "8x8xbf16", False, [("/k.py", 7)])
    outcome = Outcome("overflows", {"ub": 2400}, "ub", 2000, [padded, plain])
    assert [(row["name"], row["bytes"]) for row in describe_gaps(outcome)] == [("gaps", 96)]
    assert describe_gaps(replace(outcome, used={"ub": 2304})) == []
    assert describe_padding(outcome.slots).startswith("k.py:7 takes 16 times its data")
    assert describe_padding([padded, plain._replace(places=[("/k.py", 8)])]) == ""
