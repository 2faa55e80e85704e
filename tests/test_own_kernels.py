"""Kernel files with steps, and operators from other packages."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

import tiler

ADD = ROOT / "examples/add.yaml"
MATMUL = """
    chip: 910b
    params: {m: 4000, n: 4k, k: 4k}
    free: {BM: [64, 128, 256], BN: [64, 128, 256], depth: [1, 2]}
    tensors:
      - {name: A, dtype: fp16, shape: [m, k]}
      - {name: B, dtype: fp16, shape: [k, n]}
      - {name: C, dtype: fp16, shape: [m, n]}
    buffers:
      - {name: a1, memory: l1, dtype: fp16, shape: [BM, 256], count: 2}
      - {name: b1, memory: l1, dtype: fp16, shape: [256, BN], count: 2}
      - {name: a0, memory: l0a, dtype: fp16, shape: [BM, 64], count: depth}
      - {name: b0, memory: l0b, dtype: fp16, shape: [64, BN], count: depth}
      - {name: c, memory: l0c, dtype: fp32, shape: [BM, BN]}
    work:
      split: {rows: {total: m, tile: BM}, cols: {total: n, tile: BN}}
      flops: 2 * m * n * k
    steps:
      - for: load
        in: k
        by: 256
        do:
          - {copy: A, to: a1, rows: rows, elements: load, pitch: k}
          - {copy: B, to: b1, rows: load, elements: cols, pitch: n}
          - for: some
            in: load
            by: 64
            do:
              - {copy: a1, to: a0, rows: rows, elements: some}
              - {copy: b1, to: b0, rows: some, elements: cols}
              - {cube: [rows, cols, some], on: [a0, b0, c]}
      - {copy: c, to: C, rows: rows, elements: cols, pitch: n}
"""


@pytest.mark.parametrize("chip", ["910b", "910b4", "950", "310p"])
@pytest.mark.parametrize("dtype", ["fp16", "fp32"])
@pytest.mark.parametrize("n", [64, 65_536, 1_000_000, 1 << 26])
def test_an_add_in_a_file_is_the_built_in_add(chip, dtype, n):
    own = tiler.plan(ADD, chip=chip, n=n, T=dtype)
    built_in = tiler.plan("elementwise", chip=chip, elements=n, dtype=dtype, tiling=own.tiling)
    wider = tiler.plan("elementwise", chip=chip, elements=n, dtype=dtype)
    assert own.time_us == pytest.approx(wider.time_us, rel=0.05)
    for key in ("tiling", "time_us", "block_dim", "roofline_us", "pipes", "waves"):
        assert getattr(own, key) == getattr(built_in, key), key


def test_a_matmul_in_a_file_takes_the_built_ins_time(write):
    own = tiler.plan(write(MATMUL))
    assert own.tiling == {"BM": 128, "BN": 256, "depth": 2}
    pins = {"BLOCK_M": 128, "BLOCK_N": 256, "BLOCK_K": 256, "l1_depth": 2, "L0_K": 64, "cores": 24}
    built_in = tiler.plan("matmul", chip="910b", m=4000, n=4096, k=4096, tiling=pins)
    assert (own.time_us, own.tflops) == pytest.approx((built_in.time_us, built_in.tflops), rel=0.01)


def test_a_saved_plan_of_a_file_checks_and_plans_again(cli, tmp_path):
    saved = tmp_path / "plan.yaml"
    first = json.loads(cli("plan --json --set n=70001 -o", saved, ADD).out)
    assert tiler.check(saved, ADD).findings == []
    assert tiler.plan(saved).tiling_data == first["tiling_data"]
    assert tiler.tune(ADD, n=70001, trials=5).time_us <= first["time_us"]


def test_steps_are_checked_at_their_tails(write):
    (finding,) = tiler.check(ADD, chip="310p", values={"n": "4096,4097"}).findings[:1]
    assert (finding.rule, finding.values["n"]) == ("alignment", 4097)
    longer = write(
        ADD.read_text().replace("to: x, elements: length", "to: x, elements: length + 1")
    )
    assert "out-of-bounds" in {f.rule for f in tiler.check(longer, values={"tile": 256}).findings}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("copy: X, to: x", "copy: X, to: Y", ":27: 910b2 cannot copy from gm to gm"),
        ("copy: X, to: x", "copy: W, to: x", ":27: unknown tensor or buffer 'W'"),
        ("vector: add", "vector: tan", ":29: unknown instruction 'tan'"),
        ("vector: add", "vector: []", ":29: vector is empty"),
        ("T: fp16", "T: bf16", ":29: x is bf16, which the vector unit of 910b2 can only cast"),
        ("T: fp16", "T: fp64", ":29: x is fp64, which the vector unit of 910b2 lacks"),
        (
            "to: x, elements: length, at: start(mine) + start(length)",
            "to: x, rows: 2, elements: 64, pitch: 32",
            "overlap",
        ),
        ("vector: add, on", "cube: [1, 1, 1], elements", ":29:"),
        ("for: length", "for: tile", ":23: 'tile' is taken"),
        ("{copy: Y, ", "{move: Y, ", ":28: a step needs one of"),
        ("by: tile", "by: tile // (n - n)", "divides by zero"),
        ("value: share", "value: length", "unknown name 'length'"),
        ("work:\n  cores: cores\n  split: {mine: {total: n, tile: share}}\n", "", "go together"),
    ],
)
def test_unsound_steps_are_named(old, new, message, cli, write):
    result = cli("plan", write(ADD.read_text().replace(old, new)))
    assert result.status != 0
    assert message in result.err


@pytest.mark.slow
def test_an_installed_package_adds_an_operator(tmp_path):
    source = shutil.copytree(ROOT / "examples/plugin", tmp_path / "source")
    site = tmp_path / "site"
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)

    def run(line):
        command = [sys.executable, "-m", "tiler", *line.split()]
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    shape = "swiglu --elements 1000001 --chip 950"
    assert "swiglu" in run("ops").stdout
    assert run(f"plan {shape} -o {tmp_path}/plan.yaml").returncode == 0
    for command in ("check", "verify", "emit"):
        assert run(f"{command} {tmp_path}/plan.yaml").returncode == 0

    (site / "tiler_swiglu.py").write_text("import absent_module")
    broken = run(f"plan {shape}")
    assert (broken.returncode, "absent_module" in broken.stderr) == (2, True)
    assert run("ops").returncode == 0
