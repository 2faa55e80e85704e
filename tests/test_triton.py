"""Triton kernels, through the vendor's own compiler. The figures are those of version 1.2.0."""

import json
import os
import shutil
import sys

import pytest
import triton_kernels
from conftest import ROOT

import tiler

pytestmark = pytest.mark.usefixtures("triton_extra")
EXAMPLES = ROOT / "examples/triton-ascend"

ADD = """
import torch
import triton
import triton.language as tl

raise SystemExit("the rest of the file is not run")

@triton.jit
def add(x, y, out, n, stride, BLOCK: tl.constexpr):
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        left = tl.load(x + at * stride, mask=at < n)
        right = tl.load(y + at, mask=at < n)
        tl.store(out + at, left + right, mask=at < n)
"""
ADD_FILE = """
chip: 910b3
triton: {file: add.py, kernel: add}
args: {x: "*T", y: "*T", out: "*T", n: i32, stride: 1}
params: {T: fp32, BLOCK: 4096}
free: {BLOCK: {min: 4096, max: 32768, step: 4096}}
"""


@pytest.fixture(scope="module")
def add(tmp_path_factory):
    """One folder for all tests, so that they share compiles."""
    folder = tmp_path_factory.mktemp("内核 add")
    (folder / "add.py").write_text(ADD.lstrip())
    (folder / "add.yaml").write_text(ADD_FILE)
    return folder / "add.yaml"


def test_the_three_verdicts_with_their_lines_and_the_largest_blocks(add):
    verdict = tiler.check(add, values={"BLOCK": "12288,16384,28672,32768"})
    warning, error = verdict.findings
    assert (verdict.kernels[0].points, verdict.kernels[0].failing_points) == (4, 2)
    assert (warning.rule, warning.severity) == ("double-buffering", "warning")
    assert warning.values == {"T": "fp32", "BLOCK": 16384}
    assert warning.fix.startswith("lower BLOCK to 12288,")
    assert (error.rule, error.file) == ("overflow", str(add.with_suffix(".py")))
    assert error.excess == 2 * 4 * 28672 - 196_608
    assert error.worst == {"values": {"T": "fp32", "BLOCK": 32768}, "excess": 65_536}
    assert sorted((b["line"], b["bytes"]) for b in error.buffers) == [(11, 114_688), (12, 114_688)]
    assert error.fix.startswith("lower BLOCK to 24576,")
    assert all("bishengir-compile 1.2.0" in each.message for each in verdict.findings)


def test_all_of_ub_may_be_used_and_single_buffering_may_be_asked_for(add):
    verdict = tiler.check(add, values={"BLOCK": 24576, "multibuffer": False}, strict=True)
    assert verdict.ok
    assert verdict.kernels[0].memory["ub"] == {"used": 196_608, "capacity": 196_608}


def test_only_a_stride_of_one_becomes_a_constant(add):
    def count_bytes(stride):
        values = {"BLOCK": 512, "stride": stride}
        return tiler.check(add, values=values).kernels[0].memory["ub"]["used"]

    assert count_bytes(1) < count_bytes("i32") == count_bytes(64)


def test_plan_and_the_function_that_emit_writes(add, cli):
    plan = tiler.plan(add, T="fp32,fp16")
    assert (plan.tiling, plan.largest_fitting) == ({"BLOCK": 12288}, {"BLOCK": 24576})
    assert [each["tiling"]["BLOCK"] for each in plan.shapes] == [12288, 24576]
    again = json.loads(cli("plan --set T=fp32,fp16 --json", add).out)
    assert again == {**plan.to_dict(), "compiles": 0}

    names = {}
    text = cli("emit --set T=fp32,fp16 --as triton", add).out
    exec(text, names)
    assert "import" not in text
    assert (names["add_block"]("torch.float32"), names["add_block"](T="fp16")) == (12288, 24576)
    with pytest.raises(ValueError, match="T=bf16"):
        names["add_block"]("bf16")
    with pytest.raises(tiler.NoTilingError, match="BLOCK=28672, add needs 229,376 B"):
        tiler.plan(add, tiling={"BLOCK": "28672,32768"})


def test_the_950_gives_bytes_too(add):
    verdict = tiler.check(add, chip="950", values={"BLOCK": 1024})
    assert verdict.ok
    assert verdict.kernels[0].memory["ub"]["used"] >= 2 * 4 * 1024


def test_a_chip_that_the_compiler_lacks(add, cli):
    result = cli("check --chip 310p", add)
    assert (result.status, "has no target for 310p3" in result.err) == (2, True)


TUNED = """
import os
import torch
from vllm.triton_utils import tl, triton
from somewhere.absent import PAD
from . import helpers

SIZES = [1024 if triton.runtime.driver.active.get_current_target().backend == "npu" else 1]
SIZES.append(int(os.environ.get("LARGEST", "2048")))

@triton.heuristics({"HAS_BIAS": lambda args: args["bias"] is not None})
@triton.autotune([triton.Config({"BLOCK": n}, num_warps=w) for n in SIZES for w in (4, 8)], ["n"])
@triton.jit
def scale(x: torch.Tensor, bias, n, HAS_BIAS: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    value = helpers.twice(tl.load(x + at))
    if HAS_BIAS:
        value += tl.load(bias + at) + PAD
    tl.store(x + at, value)
"""
HELPERS = """
import triton

@triton.jit
def twice(value):
    return value + value
"""
TUNED_FILE = """
chip: 910b3
triton: {file: pack/tuned.py, kernel: scale}
args: {x: "*fp32", bias: None, n: i32}
"""


def test_configs_heuristics_helpers_and_what_the_cache_depends_on(write, monkeypatch):
    write("import torch\ntorch.npu.init()", "pack/__init__.py")
    write(TUNED, "pack/tuned.py")
    helpers, file = write(HELPERS, "pack/helpers.py"), write(TUNED_FILE)

    def measure():
        kernel = tiler.check(file).kernels[0]
        return kernel.points, kernel.memory["ub"]["used"]

    assert measure() == (2, 4 * 2048)
    monkeypatch.setenv("LARGEST", "1024")
    assert measure() == (1, 4 * 1024)
    (finding,) = tiler.check(file, values={"bias": "*fp32"}).findings
    assert (finding.rule, finding.line) == ("unresolved", 17)
    assert "PAD needs the module somewhere.absent" in finding.message
    assert tiler.check(write(TUNED_FILE + "globals: {PAD: -1}"), values={"bias": "*fp32"}).ok

    helpers.write_text(HELPERS.replace("+ value", "+ valeu"))
    (finding,) = tiler.check(file).findings
    assert (finding.rule, finding.file, finding.line) == ("unresolved", str(helpers), 6)
    assert "torch" not in sys.modules


def test_a_kernel_that_is_not_there(add, write, cli):
    file = write(ADD_FILE.replace("add.py, kernel: add", f'"{add.parent}/add.py", kernel: ad'))
    assert "kernel.yaml:2: unknown kernel" in cli("check", file).err


FAKE = """#!/bin/sh
case "$1" in --version) echo "bishengir-compile 9.9.9"; exit;; --help) exit;; esac
echo run >> "$0.runs"
"""


@pytest.mark.parametrize(
    ("body", "runs", "said"),
    [
        ("exit 0", 3, "ended without a memory plan"),
        ("kill -SEGV $$", 3, "crashed"),
        ("sleep 60", 1, "took more than 1 s"),
        ('[ $(wc -l < "$0.runs") = 2 ] && echo code > built.o', 2, None),
    ],
    ids=["silent", "crashing", "hanging", "flaky"],
)
def test_the_users_own_compiler_comes_first(body, runs, said, add, write, monkeypatch):
    compiler = write(FAKE + body, "bin/bishengir-compile")
    compiler.chmod(0o755)
    monkeypatch.setenv("PATH", f"{compiler.parent}{os.pathsep}{os.environ['PATH']}")
    if runs == 1:  # only the compiler gets so little time: Triton may be slow to start
        from tiler.frontends.triton_file import compiling, judge

        def hurry(command, mlir, seconds, stopping):
            return compiling.compile_plan(command, mlir, 1, stopping)

        monkeypatch.setattr(judge, "compile_plan", hurry)
    verdict = tiler.check(add)
    assert "9.9.9" in verdict.kernels[0].notes[0]
    assert len(compiler.with_suffix(".runs").read_text().split()) == runs
    assert [(f.rule, said in f.message) for f in verdict.findings] == (
        [("unresolved", True)] if said else []
    )


def test_configurations_that_overflow_in_the_users_kernel_are_left_out(tmp_path, cli):
    shutil.copy(EXAMPLES / "kernels.py", tmp_path)
    file = tmp_path / "wide.yaml"
    file.write_text((EXAMPLES / "matmul.yaml").read_text().replace("fp16", "fp32"))
    command = "emit matmul --m 4k --n 4k --k 4k --dtype int8 --chip 910b --set BLOCK_M=64"
    assert '"BLOCK_N": 128, "BLOCK_K": 1024' in cli(f"{command} --as triton").out
    text = cli(f"{command} --as triton --kernel", file).out
    assert '"BLOCK_N": 128, "BLOCK_K": 1024' not in text
    assert "Left out: BLOCK_M=64 BLOCK_N=128 BLOCK_K=1024" in text
    assert "predicted; fits L1 only without double buffering" in text


def test_a_sample_of_the_reference_plans(shared, tmp_path):
    rows = triton_kernels.list_reference_rows("1.2.0")
    cases = {("maximum", "bf16", "B=131072"), ("attention", "fp16", "M=64 N=64 D=64")}
    cases |= {("matmul", "fp16", "M=256 N=256 K=64"), ("add2d", "fp32", "R=256 Cc=9")}
    sample = [row for row in rows if (row["kernel"], row["dtype"], row["blocks"]) in cases]
    assert len(sample) == len(cases)
    for row in sample:
        assert triton_kernels.matches(row, triton_kernels.compile_row(row, tmp_path)), row


PICKY = """
import torch
import triton
import triton.language as tl

MEAN = tl.constexpr(2)

def is_roomy():
    return torch.npu.get_device_properties(0).total_memory > 0

SIZES = [64] if is_roomy() else [32]

@triton.heuristics({
    "IS_TENSOR": lambda args: isinstance(args["x"], torch.Tensor),
    "IS_NUMBER": lambda args: isinstance(args["n"], int),
    "IS_LONG": lambda args: args["length"] > 8,
})
@triton.autotune([triton.Config({"BLOCK": n}) for n in SIZES], [])
@triton.jit
def picky(
    x, n, length, KIND: tl.constexpr, DTYPE: tl.constexpr, BLOCK: tl.constexpr,
    IS_TENSOR: tl.constexpr, IS_NUMBER: tl.constexpr, IS_LONG: tl.constexpr,
    MODE: tl.constexpr = MEAN,
):
    tl.static_assert(IS_TENSOR and IS_NUMBER)
    tl.static_assert(MODE == 2)
    at = x + tl.arange(0, BLOCK)
    if KIND == "plain":
        value = tl.load(at)
    elif KIND == "stub":
        value = tl.extra.libdevice.tanh(tl.load(at))
    tl.store(at, value.to(DTYPE))
"""
PICKY_FILE = """
chip: 910b3
triton: {file: picky.py, kernel: picky}
args: {x: "*fp32", n: i32, length: 64}
params: {KIND: plain, DTYPE: tl.float16}
"""


@pytest.fixture(scope="module")
def picky(tmp_path_factory):
    folder = tmp_path_factory.mktemp("picky")
    (folder / "picky.py").write_text(PICKY.lstrip())
    (folder / "picky.yaml").write_text(PICKY_FILE + "globals: {is_roomy: true}")
    return folder / "picky.yaml"


def test_a_constexpr_default_and_heuristics_that_ask_for_a_type(picky):
    assert tiler.check(picky, strict=True).ok


@pytest.mark.parametrize(
    ("values", "line", "said", "fix"),
    [
        ({"DTYPE": "bf16"}, 31, "'str'", "For the dtype, write tl.bf16"),
        ({"KIND": "other"}, 31, "NameError: value", "sets value is taken: check KIND=other"),
        ({"KIND": "stub"}, 30, "libdevice.tanh is only a stub", "installed Triton-Ascend"),
        ({"MODE": 1}, 25, "its static_assert fails", "follows from: MODE=1"),
        ({"MODE": "MEAN"}, 19, "the text 'MEAN'", "`MODE: 2`"),
        ({"length": "i32"}, 19, "IS_LONG needs the value", "give length its number"),
    ],
)
def test_a_refusal_names_the_value_to_change(values, line, said, fix, picky):
    (finding,) = tiler.check(picky, values=values).findings
    assert (finding.rule, finding.line) == ("unresolved", line)
    assert said in finding.message
    assert fix in finding.fix


def test_configs_that_need_a_device_name_the_function_to_answer_for(picky, write, cli):
    write(PICKY, "picky.py")
    assert "`globals: {is_roomy: VALUE}`" in cli("check", write(PICKY_FILE)).err


def test_plan_says_when_a_block_is_wider_than_what_it_slices(add, cli):
    values = {"n": 5000, "BLOCK": "4096,8192,12288"}
    (warning,) = tiler.plan(add, tiling=values).warnings
    assert warning["message"] == "BLOCK=12288 is wider than the n=5000 that it slices"
    screen = cli("plan --set n=5000 --set BLOCK=4096,8192,12288", add).out
    assert "end its range in `free` at 8192" in screen
    assert "BLOCK=12288 is the top of `free`" in screen


def test_a_block_that_must_cover_its_row_is_not_simply_lowered(write):
    write(
        ADD.replace("for start in range(0, n, BLOCK)", "if True").replace("start + ", ""), "add.py"
    )
    file = write(ADD_FILE.replace("n: i32", "n: 30000").replace("4096, max", "24576, max"))
    (finding,) = tiler.check(file, values={"BLOCK": 32768}).findings
    assert finding.fix.startswith("loop over n=30000 with BLOCK at most 24576")
    assert [each["rule"] for each in tiler.plan(file).warnings] == ["narrow-block"]
