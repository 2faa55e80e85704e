"""`tiler init` writes a project's file from its OpDef."""

import shutil

import pytest
import yaml
from conftest import ROOT

from tiler.frontends.dry_run.records import Attribute, Definition, Place, Port
from tiler.frontends.dry_run.starter_file import write_starter


@pytest.fixture
def project(tmp_path, monkeypatch):
    ignored = shutil.ignore_patterns("op.yaml")
    shutil.copytree(ROOT / "examples" / "scale_add", tmp_path / "my_op", ignore=ignored)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "my_op"


def draft(inputs, outputs=(), attributes=(), **settings):
    definition = Definition("Op", Place("op.cpp", 1), inputs, outputs, attributes, ())
    return write_starter(definition, settings)


def port(name, dtypes, kind="required", **more):
    return Port(name, kind, tuple(dtypes.split()), (), **more)


def test_the_file_is_checked_once_its_shapes_are_filled_in(cli, project):
    assert cli("init my_op/").status == 0
    file = project / "op.yaml"
    keys = yaml.safe_load(file.read_text())
    assert (keys["chip"], keys["project"], keys["params"]["T"]) == ("910b", ".", ["fp16", "fp32"])
    assert [each.get("shape") for each in keys["tensors"]] == ["TODO", "TODO", None]

    unfilled = cli("check my_op")
    assert unfilled.status == 2
    assert "my_op/op.yaml:8: the shape of x is still TODO" in unfilled.err

    file.write_text(file.read_text().replace("shape: TODO", "shape: [rows, 64]"))
    assert cli("check my_op --strict --set rows=1,100").status == 0


def test_a_file_that_is_there_is_replaced_only_with_force(cli, project):
    file = project / "op.yaml"
    file.write_text("mine")
    refused = cli("init my_op")
    assert (refused.status, file.read_text()) == (2, "mine")
    assert "--force" in refused.err

    source = project / "op_host" / "scale_add_def.cpp"
    assert "it is also an input" in cli("init my_op --force -o", source).err

    forced = cli("init my_op --force --chip 950")
    assert "replaced the earlier my_op/op.yaml" in forced.err
    assert yaml.safe_load(file.read_text())["chip"] == "950"


def test_an_op_def_alone_is_enough_and_its_chip_is_chosen(cli, project):
    (project / "op_host" / "scale_add_tiling.cpp").unlink()
    source = project / "op_host" / "scale_add_def.cpp"
    source.write_text(source.read_text().replace("ascend910b", "ascend310p"))
    assert cli("init my_op -o elsewhere.yaml -D A=1").status == 0
    keys = yaml.safe_load((project.parent / "elsewhere.yaml").read_text())
    assert (keys["chip"], keys["project"], keys["define"]) == ("310p", "my_op", ["A=1"])
    assert keys["tensors"][-1] == {"name": "y", "dtype": "T", "shape": "TODO"}


def test_a_folder_that_is_no_project_or_does_not_compile_gets_no_file(cli, project):
    assert "has no op_host folder" in cli("init my_op/op_kernel").err
    (project / "op_host" / "scale_add_def.cpp").write_text("OP_ADD(;\n")
    result = cli("init my_op")
    assert result.status == 2
    assert "scale_add_def.cpp:1: the OpDef does not compile" in result.err
    assert not list(project.rglob("*.yaml"))


def test_dtypes_are_lists_if_all_pairings_are_served_and_else_rows():
    x = port("x", "fp16 fp16 bf16 bf16")
    crossed = yaml.safe_load(draft((x, port("ids", "int32 int64 int32 int64"))))
    assert (crossed["params"]["T"], crossed["params"]["T_ids"]) == (
        ["fp16", "bf16"],
        ["int32", "int64"],
    )
    paired = yaml.safe_load(draft((x, port("w", "fp16 fp32 fp32 string"))))
    assert [tuple(row.values()) for row in paired["shapes"]] == [
        ("fp16", "fp16"),
        ("fp16", "fp32"),
        ("bf16", "fp32"),
    ]


def test_what_is_optional_is_a_comment_that_works_once_it_is_uncommented():
    inputs = (
        port("xs", "fp16", "dynamic"),
        port("on", "int32", "optional", host_reads_values=True),
    )
    attributes = (Attribute("axis", "int", None), Attribute("mode", "string", 'a: "b"\n#'))
    text = draft(inputs, (port("xs", "fp16", "dynamic"),), attributes)
    keys = yaml.safe_load(text)
    assert keys["tensors"] == [{"name": "xs", "dtype": "fp16", "shape": "TODO", "count": "TODO"}]
    assert keys["attrs"] == {"axis": "TODO"}
    keys = yaml.safe_load(text.replace("\n  # ", "\n  "))
    assert keys["tensors"][1] == {"name": "on", "dtype": "int32", "shape": "TODO", "data": "TODO"}
    assert keys["attrs"]["mode"] == 'a: "b"\n#'
