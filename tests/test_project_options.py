"""A project's shapes come from its file, the command line or Python, and mistakes are explained."""

import json
import re
import shutil
import subprocess
import sys

import jsonschema
import pytest
import yaml
from conftest import ROOT

import tiler
from tiler.frontends.dry_run import project_keys

EXAMPLES = ROOT / "examples"
TENSORS = {"x": "fp16[rows, 4096]", "residual": "torch.float16[rows\uff0c4k]"}


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """The example, with no project file."""
    folder = tmp_path_factory.mktemp("bare") / "my_op"
    shutil.copytree(EXAMPLES / "scale_add", folder, ignore=shutil.ignore_patterns("op.yaml"))
    return folder


def test_python_and_the_command_line_check_a_folder_alike(cli, bare):
    verdict = tiler.check(bare, chip="910b", tensors=TENSORS, values={"rows": range(9)})
    assert (verdict.ok, verdict.kernels[0].points) == (True, 9)
    assert "the host refuses 1 point, first at rows=0" in verdict.kernels[0].notes[1]
    options = [f"--tensor={name}={form}" for name, form in TENSORS.items()]
    result = cli("check --chip 910b --set rows=0:8 --json", bare, *options)
    assert (json.loads(result.out), result.err) == (verdict.to_dict(), "")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--tensor x=fp16[8]", "residual needs a shape"),
        ("--tensor x=fp16[rows]", "with --set rows=1:64"),
        ("--tensor x=fp16[rows] --set rows=1.5", "rows is 1.5, which is no whole number"),
        ("--tensor x=fp16[4,,4]", "write NAME=DTYPE[SIDES]"),
        ("--tensor xx=fp16[4]", "Did you mean 'x'?"),
        ("--tensor x=fp16[-1] --tensor residual=fp16[1]", "x cannot have the shape [-1]"),
    ],
)
def test_a_mistake_in_the_options_gets_one_error(cli, bare, options, message):
    result = cli(f"check --chip 910b {options}", bare)
    assert result.status == 2
    (line,) = result.err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tensors: {x: {shape: [8]}}", "`tensors` is a list"),
        ("tensors: [{name: x, shape: [[1, 64], [2, 64]]}]", "a tensor has one shape"),
        ("tensors: [{name: x, shape: '8, 64'}]", "a shape goes in square brackets"),
        ("tensors: [{name: x, shape: '(8, 64)'}]", "a shape goes in square brackets"),
        ("tensors: [{name: x, dtype: [fp16, fp32]}]", "write `dtype: T`"),
        ("define: {N: 8}", "write each macro as NAME=VALUE"),
    ],
)
def test_a_mistake_in_the_file_is_told_what_to_write(bare, write, text, message):
    (finding,) = tiler.check(write(f"chip: 910b\nproject: {bare}\n{text}\n")).findings
    assert (finding.line, message in finding.message) == (3, True)


def test_a_file_that_does_not_name_its_project_is_not_passed_over(write):
    file = write("tensors: [{name: x, shape: [8]}]", "op.yaml")
    (file.parent / "op_host").mkdir()
    (finding,) = tiler.check(file.parent).findings
    assert "as in `project: .`" in finding.message


@pytest.mark.slow
def test_a_mistake_is_shown_once_where_both_streams_go_to_one_place(bare, write):
    file = write(f"{{chip: 910b, project: {bare}, tensors: [{{name: x, shape: TODO}}]}}")
    command = [sys.executable, "-m", "tiler", "check", file]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (result.returncode, result.stdout.count("is still TODO")) == (2, 1)


def test_a_dtype_that_is_not_served_is_named_with_only_those_that_were_given(bare):
    verdict = tiler.check(bare, chip="910b", tensors={"x": "int8[8]", "residual": "fp16[8]"})
    assert verdict.findings[0].message.endswith("with x int8, residual fp16")


def test_a_tensor_from_the_options_keeps_its_other_keys(write):
    keys = yaml.safe_load((EXAMPLES / "direct" / "op.yaml").read_text())
    keys["project"] = str(EXAMPLES / "direct")
    keys["tensors"][1]["partial"] = True
    longer = {"tensors": {"y": "fp16[n + 64]"}, "values": {"n": 100}}
    assert tiler.check(write(yaml.safe_dump(keys)), **longer).findings == []
    assert tiler.check(EXAMPLES / "direct", **longer).findings[0].rule == "coverage"


def test_the_schema_has_the_readers_keys_and_accepts_project_files(cli):
    schema = json.loads(cli("check --schema").out)
    assert set(schema["definitions"]["project"]["properties"]) > set(project_keys.KEYS)
    for name in ("scale_add", "direct"):
        text = (EXAMPLES / name / "op.yaml").read_text()
        jsonschema.validate(yaml.safe_load(text), schema)
        with pytest.raises(jsonschema.ValidationError, match="'type' was unexpected"):
            jsonschema.validate(yaml.safe_load(text.replace("dtype", "type")), schema)
    jsonschema.validate({"project": ".", "op": "Add", "attrs": None}, schema)


@pytest.fixture
def direct(tmp_path):
    return shutil.copytree(EXAMPLES / "direct", tmp_path / "kernels" / "relu")


def test_a_project_is_run_only_if_it_is_named_and_nothing_is_written_into_it(direct):
    verdict = tiler.check(direct.parent)
    assert (verdict.ok, verdict.kernels) == (False, [])
    assert "so it must be named" in verdict.findings[0].message
    before = {file: file.read_bytes() for file in direct.rglob("*")}
    assert tiler.check(direct, direct.parent, values={"n": 1}).ok
    assert {file: file.read_bytes() for file in direct.rglob("*")} == before


def test_an_edit_is_seen_by_the_next_check(direct):
    assert tiler.check(direct, values={"n": 1}).ok
    source = direct / "relu.asc"
    source.write_text(source.read_text().replace("inQueue, 2,", "inQueue, 20,"))
    assert tiler.check(direct, values={"n": 1}).findings[0].rule == "overflow"


def test_a_check_that_runs_out_of_time_says_that_it_sampled(direct):
    with open(direct / "op.yaml", "a") as file:
        file.write("seconds: 0\n")
    (note,) = tiler.check(direct, values={"n": range(1, 1001)}).kernels[0].notes
    assert re.match(r"sampled: the kernel ran at \d+ of 1,000 distinct cases", note)
