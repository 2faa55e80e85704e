"""Every part that the vendor names is found, as itself, however it is written."""

import csv
import json
import subprocess
import sys

import pytest

from tiler import InputError, load_chip
from tiler.inputs.chip_names import list_spellings
from tiler.inputs.chip_profile import bundled_chips, bundled_parts

# Where a profile prefers another source to the vendor's file, and says so.
OTHER_CLOCKS = {"Ascend910B4": 1650, "Ascend910B4-1": 1650, "Ascend310P3": 1150}
OTHER_L2 = {"Ascend910B4-1": 192 << 20}
COLUMNS = {"ub": "ub", "l1": "l1", "l0a": "l0_a", "l0b": "l0_b", "l0c": "l0_c", "bias": "bt"}


def test_every_soc_has_the_vendors_figures(shared):
    with (shared / "ascend/platform_config/all_socs.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 60
    for row in rows:
        soc = row["soc"]
        chip = load_chip("gen1-910b" if soc == "Ascend910B" else soc)
        assert (chip.arch, chip.cores) == (int(row["NpuArch"]), int(row["ai_core_cnt"])), soc
        assert chip.clock_mhz == OTHER_CLOCKS.get(soc, int(row["cube_freq"])), soc
        assert chip.bandwidth.l2_bytes == OTHER_L2.get(soc, int(row["l2_size"])), soc
        assert not chip.split or chip.vector_cores == int(row["vector_core_cnt"]), soc
        for name, memory in chip.memories.items():
            if name != "fb":  # the table has no column for it
                assert memory.capacity == int(row[f"{COLUMNS[name]}_size"]), (soc, name)


@pytest.mark.parametrize(
    ("written", "name", "cores", "clock"),
    [
        ("Ascend910B4-1", "910b4-1", 20, 1650),
        ("910B4_1", "910b4-1", 20, 1650),
        ("Ascend910_9362", "910_9362", 20, 1500),
        ("9372", "910_9372", 20, 1800),
        ("ascend910_9382", "910_9382", 24, 1800),
        ("9392", "a3", 24, 1850),
        ("Ascend 910C", "a3", 24, 1850),
        ("Atlas A2", "910b2", 24, 1800),
        ("昇腾910B3", "910b3", 20, 1800),
        ("Huawei Ascend 310P1", "310p1", 10, 1060),
        ("310B1", "310b1", 1, 1224),
        ("Ascend910ProB", "910prob", 30, 1150),
        ("Ascend950DT_95A1", "950dt_95a1", 36, 1800),
        ("957b", "950pr_957b", 28, 1650),
    ],
)
def test_a_part_is_planned_saved_and_checked_as_itself(cli, tmp_path, written, name, cores, clock):
    file = tmp_path / "plan.yaml"
    plan = json.loads(cli("plan elementwise --elements 1k --json -o", file, "--chip", written).out)
    assert plan["chip"] == name
    assert json.loads(cli("check --json", file).out)["kernels"][0]["chip"] == name
    assert (load_chip(name).cores, load_chip(name).clock_mhz) == (cores, clock)


def test_no_two_chips_share_a_spelling():
    chips = bundled_chips() + bundled_parts()
    spellings = [each for chip in chips for each in set(list_spellings(chip.name, chip.aliases))]
    assert len(spellings) == len(set(spellings))


@pytest.mark.parametrize(
    ("typed", "arch"),
    [
        *(("Ascend910_9383", 2201), ("910b5", 2201), ("910_9589", 3510), ("950PR_9570", 3510)),
        *(("310p2", 2002), ("310b5", 3002), ("910ProC", 1001)),
        *(("310", None), ("910d", None), ("a30", None), ("a10", None), ("", None)),
    ],
)
def test_a_suggestion_stays_in_the_architecture(typed, arch):
    with pytest.raises(InputError, match="unknown chip") as error:
        load_chip(typed)
    suggested = str(error.value).partition("Did you mean '")[2].partition("'")[0]
    assert (load_chip(suggested).arch if suggested else None) == arch


@pytest.mark.parametrize(("written", "notes"), [("Ascend910B", 1), ("Ascend910B2", 0)])
def test_ascend910b_says_which_part_it_took(written, notes):
    line = f"plan elementwise --elements 1k --chip {written} --json"
    command = [sys.executable, "-m", "tiler", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["chip"] == "910b2"
    assert done.stderr.count("taken as the 910b2") == done.stderr.count("gen1-910b") == notes


def test_parts_get_rows_only_on_request(cli):
    short, whole = (cli(line).out.splitlines() for line in ("chips", "chips --all"))
    assert len(short) < 40
    assert max(map(len, short + whole)) <= 80
    for part in bundled_parts():
        assert part.name in " ".join(short)
        assert any(line.startswith(f"{part.name} ") for line in whole)
