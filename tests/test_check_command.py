import json
from xml.etree import ElementTree

import jsonschema
import pytest
import yaml
from conftest import ROOT

import tiler
from tiler.frontends.kernel_file import parts as kernel_parts
from tiler.frontends.kernel_file import reader as kernel_file
from tiler.inputs import plan_file

GOOD = "chip: 910b\nparams: {n: 8}\nbuffers:\n  - {name: x, memory: ub, dtype: fp32, shape: [n]}\n"
BAD = GOOD.replace("n: 8", "n: 64k")
MATMUL = "op: matmul\nchip: 910b\nshape: {m: '1:4k', n: 4k, k: 4k, dtype: [fp16, fp32]}\n"


@pytest.fixture
def saved(cli, tmp_path):
    cli("plan flash-attn --seq 4k --chip 910b -o", tmp_path / "plan.yaml")
    return tmp_path / "plan.yaml"


def test_a_saved_plan_passes_on_its_own_values_and_on_others(cli, saved):
    assert cli("check --strict", saved).status == 0
    assert cli("check --strict --chip 910b3 --set seq=1:10000", saved).status == 0
    assert cli("check --set head_dim=128,1024", saved).status == 1


@pytest.mark.parametrize("options", ["", "--chip 910b3"])
def test_tiling_data_that_no_longer_follows_is_a_finding(cli, saved, options):
    lines = saved.read_text().splitlines()
    line = lines.index("  kvHeads: 32")
    lines[line] = "  kvHeads: 8"
    saved.write_text("\n".join(lines))
    status, out, _ = cli(f"check --json {options}", saved)
    (finding,) = json.loads(out)["findings"]
    assert (status, finding["line"]) == (1, line + 1)
    assert finding["message"] == "kvHeads is saved as 8, but the tiling gives 32"
    assert "kvHeads is saved as 8" in cli("plan", saved).out


def test_a_typed_plan_is_proved_for_all_that_it_serves(write):
    tiling = "tiling:\n  BLOCK_N: 128\n  BLOCK_K: 256\n  BLOCK_M: 256\n  l1_depth: 2\n"
    verdict = tiler.check(write(MATMUL + tiling))
    (finding,) = verdict.findings
    assert (finding.rule, finding.values["dtype"], finding.line) == ("overflow", "fp32", 7)
    assert (finding.failing_points, finding.points) == (4096, 8192)
    assert finding.fix.startswith("BLOCK_M <= 128 fits")
    assert tiler.check(write(MATMUL + tiling), values={"BLOCK_M": 128}).ok


def test_open_parameters_get_one_value_that_serves_every_point(write):
    text = "op: cross-entropy\nchip: 950\nshape: {rows: 1M, vocab: [5000, 2]}\ntiling: {vCores: 1}"
    verdict = tiler.check(write(text))
    assert "path=" in verdict.kernels[0].notes[0]
    assert verdict.ok


def test_a_plan_without_a_tiling_is_unresolved(write):
    assert [finding.rule for finding in tiler.check(write(MATMUL)).findings] == ["unresolved"]


def test_a_folder_passes_over_other_yaml_but_not_over_broken_files_of_ours(cli, write, tmp_path):
    write("on: push\njobs: {}\n", "ci.yml")
    write("a: !Ref b\n---\n{{ template }}", "chart.yaml")
    write("extends: 910b\ncores: 20\n", "chip.yaml")
    write("chip: esp32\nsource: main.c\n", "board.yaml")
    write(BAD, ".hidden/bad.yaml")
    assert "no plan file or kernel file" in cli("check", tmp_path).err
    write(GOOD, "deep/er/good.YML")
    assert cli("check", tmp_path).status == 0
    for broken in (GOOD + "  oops: [", "chip: 910b\nname: a\nbufers: []", "name: a\nbuffers: [1]"):
        write(broken, "broken.yaml")
        status, out, err = cli("check", tmp_path)
        assert (status, "good.YML" in out, "broken.yaml:" in err) == (2, True, True)
    (tmp_path / "broken.yaml").write_bytes(GOOD.encode("utf-16"))
    assert "not UTF-8" in cli("check", tmp_path).err


def test_repeated_options_add_up(cli, write):
    assert cli("check --chip 910b --chip 950 --set n=60k", write(GOOD)).status == 1
    assert cli("check --set n=1M --set n=8", write(GOOD)).status == 1


def test_saved_values_that_rest_on_an_open_parameter_are_unresolved(saved):
    saved.write_text(saved.read_text().replace("  cores:", "  # cores:"))
    assert {finding.rule for finding in tiler.check(saved).findings} == {"unresolved"}


def test_a_name_that_no_file_has(cli, write):
    status, _, err = cli("check --set nn=4", write(GOOD))
    assert (status, "Did you mean 'n'" in err) == (2, True)


def test_junit_and_github(cli, write, tmp_path):
    write(GOOD, "a.yaml")
    write(BAD.replace("name: x", 'name: "<x>\\n::set-env \\e 100%"'), "b,c.yaml")
    write("chip: 910b\nbuffers: 3", "d.yaml")
    suite = ElementTree.fromstring(cli("check --format junit", tmp_path).out)[0]
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "<x>" in suite.find("*/failure").text
    first, second, _ = cli("check --format github", tmp_path).out.splitlines()
    assert first.startswith(f"::error file={tmp_path}/b%2Cc.yaml,line=4,title=tiler overflow::UB")
    assert "100%25" in first
    assert "d.yaml,line=2" in second


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("params", "parms", 2, "Did you mean 'params'"),
        ("{n: 8}", "{n: 8, n: 9}", 2, "repeated"),
        ("{n: 8}", "{n:8}", 2, "space after the colon"),
        ("{n: 8}", "{n: {min: 9, max: 8}}", 2, "is empty"),
        ("{n: 8}", "{n: []}", 2, "is empty"),
        ("{n: 8}", "{n: {min: 1, max: 8, step: 0}}", 2, "never gets"),
        ("{n: 8}", "{n: '32,768'}", 2, "ambiguous"),
        ("{n: 8}", "{n: '1:1G'}", 2, "more than the limit"),
        ("{n: 8}", "{n: 8}\nlet: {n: 3}", 3, "already defined"),
        ("[n]", "[m]", 4, "unknown name 'm'"),
        ("[n]", "[64 // (n - 8)]", 4, "divides by zero at n=8"),
        ("[n]", "[1 << n - 9]", 4, "shifts by less than 0"),
        ("[n]", "[min(n, 4)]", 4, "quote it"),
        ("[n]", "min(n, 4)", 4, "quote an expression"),
        ("[n]", "[n], count: [2]", 4, "expected a whole number"),
        ("ub", "vecin", 4, "`position`"),
        ("fp32", "fp33", 4, "unknown dtype"),
        ("dtype: fp32, ", "", 4, "needs `dtype`"),
        ("910b", "911", 1, "unknown chip"),
    ],
)
def test_bad_input_names_its_line(cli, write, old, new, line, words):
    status, _, err = cli("check", write(GOOD.replace(old, new)))
    assert status == 2
    assert f"kernel.yaml:{line}: " in err
    assert words in err


def test_a_guarded_division_is_no_fault(write):
    text = GOOD.replace("[n]", "[8 // (n - 8) if n > 8 else 1]").replace("n: 8", "n: '1:16'")
    assert tiler.check(write(text)).ok


def test_a_buffers_name_does_not_change_how_its_fault_is_reported(write):
    text = """
    chip: 910b
    buffers: [{name: undefined, memory: ub, dtype: fp16, shape: [16]}]
    accesses: [{buffer: undefined, elements: 29}]
    """
    (finding,) = tiler.check(write(text)).findings
    assert (finding.rule, finding.fix) == ("out-of-bounds", "pad undefined by 13 elements")


def test_the_schema_has_the_readers_keys_and_accepts_our_files(cli, saved):
    schema = json.loads(cli("check --schema").out)
    keys = {name: set(each.get("properties", ())) for name, each in schema["definitions"].items()}
    assert keys["plan"] == {*plan_file.KEYS, "format", "$schema"}
    assert keys["kernel"] == {*kernel_file.KEYS, "format", "$schema"}
    assert all(keys[part] == set(names) for part, names in kernel_parts.ITEM_KEYS.items())
    for file in (saved, *ROOT.glob("examples/*.yaml")):
        jsonschema.validate(yaml.safe_load(file.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(GOOD.replace("dtype", "type")), schema)
