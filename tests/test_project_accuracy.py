"""`validate` and `calibrate` on rows whose `op` is a project."""

import csv
import json
import os
import sys

import pytest
from conftest import ROOT

import tiler

EXAMPLE = ROOT / "examples" / "scale_add" / "op.yaml"


def explain_us(cli, chip="910b", **values):
    pins = " ".join(f"--set {name}={value}" for name, value in values.items())
    result = cli(f"explain --json {pins} --chip", chip, EXAMPLE)
    return json.loads(result.out)["time_us"]


def test_a_row_is_timed_with_its_params_knobs_and_cache(cli, write, tmp_path):
    path = os.path.relpath(EXAMPLE, tmp_path)
    rows = [
        "op,chip,T,rows,tileLength,SHARE_STEP,cache,time_us,comment",
        f"{path},910b,fp16,100,,,cold,10,first",
        f"{EXAMPLE.parent},910b,fp16,100,2048,,cold,10,",
        f"{path},910b4,fp16,7,,4096,cold,10,",
        f"{path},910b,fp16,100,,,warm,10,",
    ]
    file, saved = write("\n".join(rows), "times.csv"), tmp_path / "out.csv"
    card = json.loads(cli("validate --json", file, "-o", saved).out)
    with saved.open() as stream:
        *cold, warm = (float(row["predicted_us"]) for row in csv.DictReader(stream))
    expected = [
        explain_us(cli, T="fp16", rows=100),
        explain_us(cli, T="fp16", rows=100, tileLength=2048),
        explain_us(cli, "910b4", T="fp16", rows=7, SHARE_STEP=4096),
    ]
    assert cold == pytest.approx(expected, rel=1e-3)
    assert warm < cold[0]
    assert [each["column"] for each in card["ignored_columns"]] == ["comment"]
    assert "sets no such name" in cli("validate", file).out


def test_a_project_s_plan_states_the_error_on_projects(cli):
    plan = json.loads(cli("explain --json --set T=fp16 --set rows=1", EXAMPLE).out)
    assert plan["accuracy"] == tiler.load_chip("910b").accuracy["project"]


def test_what_tune_exports_is_validated(cli, tmp_path):
    saved, command = tmp_path / "times.csv", f"{sys.executable} -c 'print(7.5)'"
    words = "tune --set T=fp16 --set rows=48 --set BUFFER_NUM=1 --trials 3 --measure"
    assert cli(words, command, EXAMPLE, "--export", saved).status == 0
    card = json.loads(cli("validate --json", saved).out)
    assert (card["rows"], card["groups"], card["ignored_columns"]) == (3, 1, [])
    assert len({row["predicted_us"] for row in card["worst"]}) > 1


def test_a_row_that_has_no_whole_time_is_explained(cli, write):
    write(
        """
        #include "kernel_operator.h"
        using namespace AscendC;
        __global__ __aicore__ void order(GM_ADDR x) {
            TPipe pipe;
            TBuf<> buffer;
            pipe.InitBuffer(buffer, 4096);
            auto all = buffer.Get<float>();
            Sort32(all, all[256], all[512].ReinterpretCast<uint32_t>(), 1);
        }
        """,
        "order.cpp",
    )
    launch = "launch: {file: order.cpp, kernel: order, block_dim: 1, args: [x]}"
    write(f"{launch}\ntensors: [{{name: x, dtype: fp32, shape: [8]}}]", "order.yaml")
    write("op: softmax\nshape: {rows: 8, cols: 8}", "plan.yaml")
    rows = {
        "order.yaml,910b,,,5": "only a lower bound, without Sort32 (order.cpp:8)",
        f"{EXAMPLE},910b,fp16,,5": "no single value for the param rows",
        f"{EXAMPLE},910b,fp16,0,5": "the host refuses the shape",
        f"{EXAMPLE},,fp16,1,5": "names no chip",
        "absent.yaml,910b,,,5": "absent.yaml",
        "plan.yaml,910b,,,5": "is no project file",
    }
    result = cli("validate --json", write("\n".join(["op,chip,T,rows,time_us", *rows]), "t.csv"))
    reasons = [each["reason"] for each in json.loads(result.out)["unmodelled"]]
    assert result.status == 2
    assert [part for part in rows.values() if not any(part in each for each in reasons)] == []


def test_calibrate_fits_a_constant_and_states_the_error_on_projects(cli, write, tmp_path):
    truth = write("extends: 910b\noverheads.launch_us: 6", "truth.yaml")
    rows = [
        f"{EXAMPLE},fp16,{rows},cold,{explain_us(cli, truth, T='fp16', rows=rows)}"
        for rows in (1, 2, 4, 8, 16, 32)
    ]
    file, saved = write("\n".join(["op,T,rows,cache,time_us", *rows]), "t.csv"), tmp_path / "c.yaml"
    assert cli("calibrate --chip 910b --fit overheads.launch_us", file, "-o", saved).status == 0
    chip = tiler.load_chip(saved)
    assert chip.overheads.launch_us == pytest.approx(6, rel=0.03)
    assert list(chip.accuracy) == ["project"]
    assert chip.accuracy["project"]["median_error"] < 0.02
