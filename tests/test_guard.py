"""No command writes over an input, another output, or timings."""

import csv
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from conftest import ROOT

MATMUL = "matmul --m 256 --n 256 --k 256"
TUNE = f"tune {MATMUL} --chip 910b --trials 2"
SOURCE = """
#include "kernel_operator.h"
#include "sizes.h"
class Kernel {
  __aicore__ void Init() { pipe.InitBuffer(x, tile * WIDTH); }
  AscendC::TPipe pipe;
  AscendC::TBuf<> x;
  uint32_t tile;
};
"""
KERNEL = """
chip: 910b
source: kernel.h
free: {tile: {min: 32, max: 1M, step: 32}}
maximize: tile
fields: {tileLength: {type: uint32, value: tile}}
"""
PLAN = "op: matmul\nchip: ./lab.yaml\nshape: {m: 256, n: 256, k: 256}\n"
TIMES = "op,chip,m,n,k,time_us\nmatmul,./lab.yaml,256,256,256,9\n"


@pytest.fixture(autouse=True)
def project(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/add.yaml", "add.yaml")
    shutil.copy(ROOT / "examples/llama-8b.json", "config.json")
    np.save("ids.npy", np.arange(64))
    for name, text in {
        "kernel.h": SOURCE,
        "sizes.h": "#define WIDTH 4\n",
        "kernel.yaml": KERNEL,
        "plan.yaml": PLAN,
        "of-kernel.yaml": "op: ./add.yaml\nshape: {n: 1M}\n",
        "lab.yaml": "extends: ./base.yaml\n",
        "base.yaml": "extends: 910b\n",
        "shapes.csv": "m\n16\n",
        "times.csv": TIMES,
        "bench.py": "print(42)\n",
    }.items():
        write(text, name)


def snapshot():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


def assert_refused(cli, words, *line):
    before = snapshot()
    status, _, err = cli(*line)
    assert (status, words in err) == (2, True), err
    assert snapshot() == before


@pytest.mark.parametrize(
    "line",
    [
        "plan kernel.yaml -o kernel.yaml",
        "plan kernel.yaml -o kernel.h",
        "plan kernel.yaml -o sizes.h",
        "plan of-kernel.yaml -o add.yaml",
        "plan plan.yaml -o lab.yaml",
        "plan plan.yaml -o base.yaml",
        "plan embedding-grad --indices ids.npy --vocab 64 --dim 64 --chip 910b -o ids.npy",
        "emit plan.yaml -o plan.yaml",
        "emit kernel.yaml -o kernel.h",
        "emit kernel.yaml --as macro -o sizes.h",
        "explain plan.yaml --html base.yaml",
        "explain plan.yaml --html page.html --trace base.yaml",
        "explain of-kernel.yaml --trace add.yaml",
        "tune plan.yaml -o plan.yaml",
        "tune plan.yaml -o base.yaml",
        "tune plan.yaml --html base.yaml",
        "tune plan.yaml --storage plan.yaml",
        "tune plan.yaml --shapes shapes.csv --measure true --export shapes.csv",
        "tune --model . --chip 910b --html config.json",
        "validate times.csv -o times.csv",
        "validate times.csv -o base.yaml",
        "calibrate times.csv --chip lab.yaml -o base.yaml",
        "calibrate times.csv --chip lab.yaml -o times.csv",
    ],
)
def test_an_input_is_no_output(cli, line):
    assert_refused(cli, "it is also an input", line)


@pytest.mark.parametrize(
    "name", ["soft.h", "hard.h", "here/kernel.h", "../{0.name}/kernel.h", "{0}/kernel.h"]
)
def test_an_input_is_known_under_any_name(cli, name, tmp_path):
    os.symlink("kernel.h", "soft.h")
    os.link("kernel.h", "hard.h")
    os.symlink(".", "here")
    assert_refused(cli, "also an input (kernel.h)", "plan kernel.yaml -o", name.format(tmp_path))


@pytest.mark.parametrize(
    "command", ["python bench.py", "python -m bench", "sh -c 'cd .;python ./bench.py'"]
)
def test_what_measures_is_an_input(cli, command):
    assert_refused(cli, "also an input", f"{TUNE} --html bench.py --measure", command)


def test_a_header_for_another_chip_is_an_input(cli, write):
    write(f'#if 0\n#include "arch35/sizes.h"\n#endif\n{SOURCE}', "kernel.h")
    write("#define WIDTH 8\n", "arch35/sizes.h")
    assert_refused(cli, "also an input", "emit kernel.yaml -o arch35/sizes.h")


def test_a_plug_in_is_an_input(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "bench", SimpleNamespace(__file__="bench.py"))
    assert_refused(cli, "also an input", "emit plan.yaml -o bench.py")


@pytest.mark.parametrize(
    "line",
    [
        "explain plan.yaml --html a --trace ./a",
        f"{TUNE} -o a.yaml --html a.yaml",
        f"{TUNE} -o a.yaml --storage a.yaml",
        f"{TUNE} -o a --storage a",
        f"{TUNE} --html a.db --storage sqlite:///a.db",
        f"{TUNE} --measure true --export a --storage a",
        f"{TUNE} --measure true --export a --html a",
    ],
)
def test_two_outputs_cannot_share_a_file(cli, line):
    assert_refused(cli, "of their own", line)


def test_devices_may_be_shared(cli):
    assert cli("explain plan.yaml --html /dev/null --trace /dev/null").status == 0


@pytest.mark.parametrize("line", ["plan plan.yaml -o", f"{TUNE} -o", "validate times.csv -o"])
def test_an_empty_name_is_refused(cli, line):
    assert_refused(cli, "-o needs the name of a file", line, "")


def test_timings_are_never_replaced(cli):
    cli(f"{TUNE} --storage study.log")
    assert_refused(cli, "it holds a study", "plan plan.yaml -o study.log")
    assert_refused(cli, "it holds measurements", "explain plan.yaml --html times.csv")
    shutil.copy("times.csv", "more.csv")
    assert_refused(cli, "it holds measurements", "validate more.csv -o times.csv")
    assert [cli("validate times.csv -o predictions.csv").status for _ in range(2)] == [0, 0]


def test_replacing_another_result_is_said(cli):
    line = f"plan {MATMUL} --chip 910b -o out.yaml"
    assert [cli(line).err, cli(line).err] == ["", ""]
    assert cli(f"{line} --m 512").err == "note: replaced the earlier out.yaml.\n"


def test_a_plan_file_is_refreshed_with_its_comments(cli, write):
    write(f"# For the decoder.\n{PLAN}cache: warm  # it follows a norm\n", "plan.yaml")
    for _ in range(2):
        assert cli("plan plan.yaml -o ./plan.yaml").status == 0
        text = Path("plan.yaml").read_text()
        assert text.startswith("# For the decoder.\n# it follows a norm\nformat: 1\n")
        assert "BLOCK_M" in yaml.safe_load(text)["tiling"]


@pytest.mark.parametrize(
    ("old", "new", "option"),
    [("m: 256", "m: '1:256'", "--m 16"), ("./lab.yaml", "[910b, 950]", "--chip 950")],
)
def test_a_refresh_does_not_narrow_what_a_plan_serves(cli, write, old, new, option):
    write(PLAN.replace(old, new), "plan.yaml")
    assert_refused(cli, "has several values", f"plan plan.yaml {option} -o plan.yaml")


def test_a_header_of_ours_is_written_again_though_the_kernel_includes_it(cli, write):
    assert cli("emit kernel.yaml -o tiling.h").status == 0
    write(f'#include "tiling.h"\n{SOURCE}', "kernel.h")
    assert cli("emit kernel.yaml -o tiling.h").status == 0
    write(Path("tiling.h").read_text() + "#define MINE 1\n", "tiling.h")
    write(f'#include "tiling.h"\n{SOURCE}\n', "kernel.h")
    assert_refused(cli, "also an input", "emit kernel.yaml -o tiling.h")


def test_a_plan_saved_behind_a_link_finds_its_chip(cli):
    os.makedirs("deep/er")
    os.symlink("deep/er", "link")
    cli("plan plan.yaml -o link/saved.yaml")
    assert cli("check link/saved.yaml").status == 0


def test_a_folder_keeps_its_plans_for_other_shapes(cli):
    line = "tune matmul --n 256 --k 256 --chip 910b --trials 0 -o plans --m"
    cli(f"{line} 16")
    assert "kept plans/1-matmul-910b2.yaml" in cli(f"{line} 32").err
    cli(f"{line} 32")
    cli("tune plans/1-matmul-910b2.yaml --trials 0 -o plans")
    saved = {f.name: yaml.safe_load(f.read_text())["shape"]["m"] for f in Path("plans").iterdir()}
    assert saved == {
        "1-matmul-910b2.yaml": 16,
        "1-matmul-910b2-2.yaml": 32,
        "1-matmul-910b2-3.yaml": 16,
    }


def read_rows(file, **dialect):
    return list(csv.DictReader(Path(file).read_text("utf-8-sig").splitlines(), **dialect))


def test_export_adds_to_earlier_timings(cli):
    cli(f"{TUNE} --export out.csv --measure", "echo 42")
    softmax = "tune softmax --rows 64 --cols 512 --chip 910b --trials 2"
    cli(f"{softmax} --export out.csv --measure", "echo 7")
    rows = [(row["op"], row["m"], row["cols"], row["time_us"]) for row in read_rows("out.csv")]
    assert rows == [("matmul", "256", None, "42")] * 2 + [("softmax", "", "512", "7")] * 2
    assert "Every row was modelled" in cli("validate out.csv").out


def test_a_resumed_study_exports_each_trial_once(cli):
    for trials in (2, 3):
        cli(f"{TUNE} --trials {trials} --storage log --export out.csv --measure", "echo 42")
    assert len(read_rows("out.csv")) == 3


def test_export_keeps_a_spreadsheets_form(cli):
    Path("out.csv").write_bytes("\ufeffOp;Time us;备注\r\nmatmul;9;旧".encode())
    cli(f"{TUNE} --export out.csv --measure", "echo 42")
    data = Path("out.csv").read_bytes().decode()
    assert data.startswith("\ufeffOp;Time us;备注;chip;")
    assert "\r\nmatmul;9;旧\r\nmatmul;42;;910b2;" in data


@pytest.mark.parametrize("file", ["sizes.h", "shapes.csv"])
def test_export_to_another_kind_of_file_is_refused_before_any_trial(cli, file):
    assert_refused(cli, "--export adds to", f"{TUNE} --export {file} --measure", "touch ran")
