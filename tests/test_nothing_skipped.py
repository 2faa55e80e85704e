"""No file that looks like ours, and no column, is passed over in silence."""

import json
import re

import pytest
import yaml
from conftest import ROOT

from tiler.inputs.recognise import SOURCE_SUFFIXES
from tiler.measure.profiler import read_calls

BUFFER = "  - {name: x, memory: ub, dtype: fp32, shape: [8]}\n"
GOOD = f"chip: 910b\nbuffers:\n{BUFFER}"
BAD = GOOD.replace("[8]", "[64k]")
COLON, COMMA = "\uff1a", "\uff0c"


@pytest.fixture
def folder(write):
    return write(GOOD, "kernels/good.yaml").parent


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GOOD.replace("buffers", "buffer"), "Did you mean 'buffers'"),
        (f"allocations:\n{BUFFER}", "unknown key 'allocations'"),
        ("chip: 910b\nbuffer: []\n", "unknown key 'buffer'"),
        ("chip: 910b\nsrc: k.h\n", "unknown key 'src'"),
        ("soc: Ascend910B\nsorce: {file: k.h}\nauthor: me\n", "unknown key 'soc'"),
        ("src: k.h\nparams: {n: 8}\n", "unknown key 'src'"),
        ("source: k.h\n", "no chip is named"),
        ("source: k.h\nparams: {n: 8}\n", "no chip is named"),
        ("op: matmul\n", "no chip is named"),
        ("operator: matmul\nshape: {m: 8}\nauthor: me\n", "unknown key 'operator'"),
        ("chip:910b\nsource:k.h\n", "must hold keys"),
        ("chip = 910b\nsource = k.h\n", "must hold keys"),
        (f"chip{COLON}910b\nsource{COLON}k.h\n", "full-width"),
        (f"chip{COLON} 910b\nsource: k.h\n", "full-width"),
        (f"chip: 910b\nsource{COLON} k.h\n", "full-width"),
        (GOOD.replace("memory:", f"memory{COLON}"), "full-width"),
        (GOOD.replace(", ", COMMA), "full-width"),
        (f"- chip: 910b\n  buffers:\n{BUFFER}", "must hold keys"),
        ("decode: {op: matmul, tiling: {BLOCK_M: 16}}\n", "unknown key 'decode'"),
    ],
)
def test_a_mistyped_file_in_a_folder_is_an_error(cli, write, folder, text, words):
    write(text, "kernels/mine.yaml")
    status, _, err = cli("check", folder)
    assert (status, "mine.yaml:" in err, words in err) == (2, True, True), err


@pytest.mark.parametrize(
    "text",
    [
        "name: log\nbuffer: 1024\n",
        "- {op: add, path: /a, value: 1}\n",
        "device: ascend910\nepochs: 3\nparams: {lr: 1}\n",
        "src: main.cpp\ncompiler: gcc\n",
        "resources: {memory: 1Gi}\nsteps: [build]\nname: ci\n",
        "extends: 910b\nname: lab\n",
    ],
)
def test_other_programs_files_are_left_in_peace(cli, write, folder, text):
    write(text, "kernels/other.yaml")
    status, _, err = cli("check", folder)
    assert (status, err) == (0, "")


def test_links_are_followed_once(cli, write, folder, tmp_path):
    write("extends: 910b\n", "far/lab.yaml")
    bad = write(BAD.replace("910b", "../lab.yaml"), "far/away/bad.yaml")
    for name, target in {"a": bad.parent, "b": bad.parent, "up": tmp_path, "self": folder}.items():
        (folder / name).symlink_to(target)
    (bad.parent / "back").symlink_to(folder)
    status, out, _ = cli("check --json", folder)
    verdict = json.loads(out)
    assert (status, len(verdict["kernels"])) == (1, 2)
    assert [(each["rule"], each["file"]) for each in verdict["findings"]] == [
        ("overflow", str(bad))
    ]


def test_a_link_to_nothing_is_an_error(cli, folder):
    (folder / "gone.yaml").symlink_to("nowhere.yaml")
    status, _, err = cli("check", folder)
    assert (status, "gone.yaml:1: cannot read" in err) == (2, True)


@pytest.mark.parametrize("name", [".old/bad.yaml", "bad.yaml.txt", "bad.ymal", "bad", "kernel.h"])
def test_what_a_folder_leaves_out_is_named(cli, write, folder, name):
    file = write("pipe.InitBuffer(x, 32);" if name == "kernel.h" else BAD, f"kernels/{name}")
    status, _, err = cli("check", folder)
    assert (status, str(file) in err, "was not checked" in err) == (0, True, True)
    assert "was not checked" not in cli("check --chip 910b", folder, file).err
    (folder / "good.yaml").unlink()
    assert "was not checked" in cli("check", folder).err


@pytest.mark.parametrize(
    ("command", "name", "words"),
    [
        ("check", "kernel.py", "reads no Python"),
        ("plan", "kernel.py", "reads no Python"),
        ("chips", "chip.py", "this is Python"),
        ("check", "times.csv", "tiler validate"),
        ("check", "lab.yaml", "this is a chip profile"),
    ],
)
def test_another_kind_of_file_is_told_where_it_belongs(cli, write, command, name, words):
    status, _, err = cli(command, write("extends: 910b\n", name))
    assert (status, words in err) == (2, True)


@pytest.mark.slow
def test_validate_and_calibrate_name_the_columns_that_they_ignore(cli, write):
    rows = [f"matmul,910b,{64 * m},256,256,{m + 5},4096,,1,n/a\n" for m in range(1, 7)]
    file = write("op,chip,m,n,k,time_us,stride,blank,trans-aa,mac_us\n" + "".join(rows), "t.csv")
    for command in ("validate", "calibrate --chip 910b"):
        ignored = json.loads(cli(f"{command} --json", file).out)["ignored_columns"]
        assert [(each["column"], each["rows"]) for each in ignored] == [
            ("stride", 6),
            ("trans-aa", 6),
            ("mac_us", 6),
        ]
        out = cli(command, file).out
        assert "Ignored: 3 columns" in out
        assert "did you mean 'trans_a'" in out
        assert "Every row was modelled" not in out


@pytest.mark.parametrize(("command", "named"), [("plan", 2), ("tune --trials 0", 1)])
def test_a_shape_list_names_the_columns_that_it_passes_through(cli, write, command, named):
    file = write("m,stride,weight\n16,2,1\n", "shapes.csv")
    status, _, err = cli(f"{command} matmul --n 256 --k 256 --chip 910b --shapes", file)
    assert status == 0
    assert re.findall(r"column '(\w+)' is passed through", err) == ["stride", "weight"][:named]


def test_a_decimal_comma_is_named_as_the_cause(cli, write):
    file = write("op;chip;m;n;k;time_us\nmatmul;910b;64;64;64;5,5\n", "times.csv")
    assert "time_us has a comma" in cli("validate", file).out


def test_a_profile_names_the_columns_that_are_not_the_profilers(write, capsys):
    header = "Task ID,Name,Type,Duration(us),Input Shapes,Input Data Types,Output Shapes,window\n"
    read_calls(write(f"{header}1,a,Exp,5,8,FLOAT,8,4096\n", "kernel_details.csv"))
    assert capsys.readouterr().err.endswith("these columns are not used: window.\n")


def test_the_hook_runs_when_a_source_changes():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert hook["always_run"]
    assert all(re.search(hook["files"], f"k{end}") for end in (*SOURCE_SUFFIXES, ".yaml", ".ini"))
