import json
import subprocess
import sys

import pytest

HEADLINE = "plan flash-attn --seq 32768 --chip 910b"
MATMUL = "matmul --m 300 --n 500 --k 700 --chip 910b"


def test_the_screen_fits_80_columns_and_has_every_part(cli):
    status, out, err = cli(HEADLINE)
    assert (status, err) == (0, "")
    assert max(map(len, out.splitlines())) <= 80
    assert "\x1b" not in out
    for part in ("910b2", "Tiling", "UB", "L0C", "Waves", "Predicted", "-bound", "TilingData"):
        assert part in out
    assert "overflows UB by" in out


def test_json_has_the_fixed_keys(cli):
    plan = json.loads(cli(f"plan {MATMUL} --json").out)
    keys = "op chip shape tiling block_dim tiling_key workspace_bytes memory waves time_us"
    assert {*keys.split(), "roofline_us", "bottleneck", "pipes", "tiling_data"} <= plan.keys()
    assert {"tiles", "cores", "count", "efficiency"} <= plan["waves"].keys()
    assert plan["memory"]["l1"]["buffers"][0].keys() == {"name", "bytes", "count"}


def test_a_saved_plan_opens_as_the_same_plan(cli, tmp_path):
    file = tmp_path / "plan.yaml"
    first = json.loads(cli(f"plan {MATMUL} --bias --cache warm --json -o", file).out)
    again = json.loads(cli("plan --json", file).out)
    assert file.read_text().startswith("format: 1\n")
    for key in ("shape", "tiling", "tiling_data", "time_us", "cache"):
        assert again[key] == first[key]


def test_a_plan_from_a_newer_tiler_is_refused(cli, tmp_path):
    (file := tmp_path / "plan.yaml").write_text("format: 2\nop: matmul\n")
    status, _, err = cli("plan", file)
    assert status == 2
    assert "plan.yaml:1" in err
    assert "upgrade" in err


def test_shapes_gives_one_line_a_row(cli, tmp_path):
    file = tmp_path / "shapes.csv"
    file.write_text("name,m,BLOCK_M,chip\na,64,,\nb,64,4096,\nc,1k,32,950\n")
    status, out, _ = cli("plan matmul --n 256 --k 256 --chip 910b --json --shapes", file)
    first, second, third = map(json.loads, out.splitlines())
    assert status == 1
    assert (first["chip"], first["columns"]) == ("910b2", {"name": "a"})
    assert "shapes.csv:3" in second["error"]
    assert (third["chip"], third["shape"]["m"], third["tiling"]["BLOCK_M"]) == (
        "950pr_9589",
        1024,
        32,
    )


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("matmull --chip 910b", 2, "Did you mean 'matmul'?"),
        ("flash-attn --seq 1k --chip 910b5", 2, "Did you mean '910b"),
        (f"{MATMUL} --set BLOCKM=16", 2, "Did you mean 'BLOCK_M'?"),
        ("flash-attn --sqe 1k --chip 910b", 2, "Did you mean '--seq'?"),
        ("flash-attn --seq 0 --chip 910b", 2, "--seq is 0, but a size must be at least 1"),
        ("flash-attn --seq -4 --chip 910b", 2, "--seq is -4"),
        ("flash-attn --seq 1k --chip 310p --dtype bf16", 2, "of 310p3 has no bf16"),
        ("flash-attn --chip 910b", 2, "needs --seq"),
        ("flash-attn --seq 1k", 2, "no chip is named"),
        (f"{MATMUL} --set BLOCK_M=512 --set BLOCK_N=512", 1, "L0C needs 1,048,576 B"),
        ("flash-attn --seq 1k --head-dim 16k --chip 910b", 1, "its capacity of"),
    ],
)
def test_bad_input_is_explained(cli, line, status, words):
    result = cli(f"plan {line}")
    assert (result.status, result.out) == (status, "")
    assert words in result.err


def test_ops_lists_and_details(cli):
    assert "cross-entropy" in cli("ops").out
    assert "BLOCK_M" in cli("ops matmul").out
    assert "--head-dim" in cli("plan flash-attn --help").out


@pytest.mark.parametrize(
    ("command", "takes_triton", "takes_project"),
    [("plan", True, True), ("emit", True, False), ("tune", False, True), ("verify", False, False)],
)
def test_help_offers_only_the_files_that_a_command_takes(cli, command, takes_triton, takes_project):
    text = " ".join(cli(f"{command} --help").out.split())
    offer = text.partition("An operator with its shape")[2].partition(".")[0]
    assert ("Triton" in offer, "project" in offer) == (takes_triton, takes_project)


def test_planning_imports_no_optuna_and_importing_tiler_no_numpy():
    script = """
import sys, tiler
assert "numpy" not in sys.modules
tiler.plan("matmul", chip="910b", m=64, n=64, k=64)
assert "optuna" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
