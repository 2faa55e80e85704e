"""What a release gave its users still works. Only public interfaces are used here.

tests/released/COMMIT holds files that the release wrote or read, commands with the JSON keys that
they gave, and its interface as tests/interface.py lists it. Those files never change.
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from inspect import Parameter, signature
from pathlib import Path

import interface
import pytest
import yaml

import tiler

RELEASE = Path(__file__).parent / "released/a8f911e"
RECORDED = json.loads((RELEASE / "interface.json").read_text(encoding="utf-8"))
COMMANDS = [
    json.loads(line)
    for line in (RELEASE / "commands.jsonl").read_text(encoding="utf-8").splitlines()
]
STUDY = "tune matmul --m 256 --n 512 --k 512 --chip 910b --json"


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    """Resuming a study writes to it."""
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "release"))


def run_json(cli, line, *more):
    result = cli(line, *more)
    assert result.status == 0, result.err
    return json.loads(result.out)


@pytest.mark.parametrize("released", COMMANDS, ids=lambda each: each["command"][:50])
def test_a_command_keeps_its_status_and_keys(cli, released, monkeypatch):
    monkeypatch.setattr("tiler.interpret.verify.EFFORT", 2_000_000)  # a smaller sample of tasks
    result = cli(released["command"])
    assert result.status == released["exit"], result.err
    answer = json.loads(result.out)
    assert set(released["keys"]) <= set(answer)
    for key, value in released.get("same", {}).items():
        assert answer[key] == value, key


@pytest.mark.parametrize("file", sorted(file.name for file in RELEASE.glob("saved-*.yaml")))
def test_a_plan_file_opens_whole(file):
    saved = yaml.safe_load(Path(file).read_text(encoding="utf-8"))
    plan = tiler.plan(file)
    assert (plan.op, plan.chip, plan.cache) == (saved["op"], saved["chip"], saved["cache"])
    assert saved["shape"].items() <= plan.shape.items()
    assert saved["tiling"].items() <= plan.tiling.items()
    assert list(plan.tiling_data.items()) == list(saved.get("tiling_data", {}).items())


def test_a_chip_profile_opens_whole(cli):
    chip = run_json(cli, "chips ./chip.yml --json")
    assert (chip["name"], chip["cores"], chip["clock_mhz"]) == ("lab", 20, 1500)
    assert chip["bandwidth"]["memory_tbps"] == 1.1
    assert chip["overheads"]["mixed_launch_us"] == 9
    assert chip["overheads"]["row_setup_cycles"] == 10
    assert chip["vector"]["cycles"]["accumulate"] == 8


def read_times(journal):
    """The time of each finished trial, in order, from Optuna's journal."""
    entries = map(json.loads, Path(journal).read_text(encoding="utf-8").splitlines())
    return [entry["values"][0] for entry in entries if entry.get("values")]


def test_a_predicted_study_keeps_its_trials_and_resumes(cli):
    stored = read_times("study.log")
    opened = run_json(cli, f"{STUDY} --storage study.log --trials {len(stored)}")
    assert (opened["trials"], opened["failed_trials"]) == (len(stored), 0)
    assert read_times("study.log") == stored

    resumed = run_json(cli, f"{STUDY} --storage study.log --trials {len(stored) + 2}")
    assert resumed["trials"] == len(stored) + 2
    assert read_times("study.log")[:-2] == stored


def test_a_measured_study_keeps_its_times_and_resumes(cli):
    line = f"{STUDY} --storage measured.log --trials 4 --export now.csv --measure"
    resumed = run_json(cli, line, "echo 50 us")
    assert (resumed["trials"], resumed["measured_us"]) == (4, 42)

    before, now = (
        list(csv.DictReader(Path(name).read_text(encoding="utf-8").splitlines()))
        for name in ("times.csv", "now.csv")
    )
    assert sorted(float(row["time_us"]) for row in now) == [42, 42, 42, 50]
    for row in before:
        assert any(row.items() <= other.items() for other in now), row


def test_stored_measurements_are_all_read(cli):
    assert run_json(cli, "validate times.csv --json")["rows"] == 3


@pytest.mark.slow
def test_the_plugin_plans_and_verifies():
    # What pip would write for plugin/pyproject.toml; test_own_kernels.py runs a real install.
    metadata = Path("plugin/tiler_swiglu-1.0.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: tiler-swiglu\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[tiler.operators]\nswiglu = tiler_swiglu:OPERATOR")

    def run(line):
        command = [sys.executable, "-m", "tiler", *line.split(), "--json"]
        environment = {**os.environ, "PYTHONPATH": str(metadata.parent.resolve())}
        return json.loads(subprocess.check_output(command, env=environment))

    plan = run("plan swiglu --elements 100001 --chip 910b -o swiglu.yaml")
    assert list(plan["tiling_data"]) == ["usedCoreNum", "perCore", "lastCore", "tile"]
    assert run("verify swiglu.yaml")["ok"]
    study = "tune swiglu --elements 100001 --chip 910b --storage swiglu.log --trials 2"
    assert run(study)["trials"] == 2
    assert list(run("ops swiglu")["sizes"]) == ["elements"]  # and not the built-in's


def parse_parameters(text):
    """The parameters that `interface.list_parameters` wrote down."""
    return signature(eval(f"lambda {text[1:-1].replace('=', '=0')}: 0")).parameters


def accepts_old_calls(old_text, new_text):
    """Whether every call that suited the old parameters suits the new, and means the same."""
    old, new = parse_parameters(old_text), parse_parameters(new_text)
    for position, (name, before) in enumerate(old.items()):
        now = new.get(name)
        if now is None or now.kind not in (before.kind, Parameter.POSITIONAL_OR_KEYWORD):
            return False
        if before.kind < Parameter.KEYWORD_ONLY and list(new).index(name) != position:
            return False
        if before.default is not Parameter.empty and now.default is Parameter.empty:
            return False
    added = [each for name, each in new.items() if name not in old]
    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return all(each.default is not Parameter.empty or each.kind in variadic for each in added)


@pytest.mark.parametrize(
    ("new", "accepted"),
    [
        ("(a, b=, c=, *, d=)", True),
        ("(a, b, *, d=)", False),
        ("(a, c=, b=, *, d=)", False),
        ("(a, b=, *, d=, e)", False),
        ("(a, b=)", False),
        ("(a, /, b=, *, d=)", False),
    ],
)
def test_changed_parameters_are_told_from_added_ones(new, accepted):
    assert accepts_old_calls("(a, b=, *, d=)", new) == accepted


def test_python_keeps_its_names_and_parameters():
    now = interface.list_python_names()
    assert set(RECORDED["python"]) <= set(now)
    for name, parameters in RECORDED["python"].items():
        if parameters is not None:
            assert now[name] is not None, name
            assert accepts_old_calls(parameters, now[name]), name


@pytest.mark.parametrize("command", RECORDED["flags"])
def test_a_command_keeps_its_flags(cli, command):
    assert set(RECORDED["flags"][command]) <= set(interface.find_flags(cli(f"{command} -h").out))


def test_emit_keeps_its_forms(cli):
    forms = {"struct", "macro", "bin", "host", "tcube", "catlass", "pto", "triton"}
    assert forms <= set(re.findall(r"\w+", cli("emit --help").out))


def test_operators_keep_their_options(cli):
    now = {op["name"]: interface.find_options(op) for op in run_json(cli, "ops --json")}
    for operator, options in RECORDED["operators"].items():
        for kind, names in options.items():
            assert set(names) <= set(now[operator][kind]), (operator, kind)


def test_chips_keep_their_names():
    assert [tiler.load_chip(name).name for name in RECORDED["chips"]] == RECORDED["chips"]
    for name in ("910b", "Ascend910B"):
        assert tiler.load_chip(name).name == "910b2"


@pytest.mark.parametrize("file", RECORDED["layouts"])
def test_tiling_data_keeps_its_layout(cli, file):
    name, *fields = RECORDED["layouts"][file]
    assert interface.find_layout(cli(f"emit {file} --as struct").out) == [name, *fields]
    macro = re.findall(r"FIELD_DEF\((\w+), (\w+)\)", cli(f"emit {file} --as macro").out)
    assert [" ".join(field) for field in macro] == fields
