"""`softmax --split-rows`, and the advice to use it."""

import json

import pytest

import tiler
from tiler.interpret.verify import verify

SAMPLING = "softmax --rows 1 --cols 151936 --chip 910b"


def kernel_advice(cli, problem):
    advice = json.loads(cli(f"plan {problem} --json").out)["advice"]
    return [each for each in advice if each["kind"] == "kernel"]


def test_one_long_row_uses_many_cores_and_plan_says_so(cli):
    split = json.loads(cli(f"plan {SAMPLING} --split-rows --json").out)
    assert split["block_dim"] >= 16
    assert split["accuracy"] is None  # the measurements are of the usual kernel
    (advice,) = kernel_advice(cli, SAMPLING)
    assert (advice["change"], advice["time_us"]) == ({"split_rows": True}, split["time_us"])
    assert advice["gain"] > 0.75
    assert "the kernel with --split-rows takes" in cli(f"plan {SAMPLING}").out


def test_many_rows_are_better_unsplit(cli):
    many = "softmax --rows 8k --cols 4k --chip 910b"
    assert kernel_advice(cli, many) == []
    assert kernel_advice(cli, f"{many} --set cores=1") == []
    assert "the kernel without --split-rows takes" in cli(f"plan {many} --split-rows").out


@pytest.mark.parametrize("chip", ["910b", "950", "310p"])
def test_the_replay_passes_and_notices_a_field_that_is_off(chip):
    pins = {"cores": 6, "parts": 3, "tile": 1024}
    shape = {"rows": 37, "cols": 5001, "mask": True, "scale": True, "split_rows": True}
    plan = tiler.plan("softmax", chip=chip, tiling=pins, **shape)
    assert verify(plan).ok
    for field in ("rowsPerCore", "lastCoreRows", "parts", "colsPerPart", "lastPartCols"):
        for change in (-1, 1):
            assert not verify(plan, {field: plan.tiling_data[field] + change}).ok, (field, change)


def test_a_part_with_no_columns_is_refused():
    with pytest.raises(tiler.NoTilingError, match="last core gets none of its 300 columns"):
        tiler.plan("softmax", chip="910b", rows=1, cols=300, split_rows=True, tiling={"parts": 3})


def test_pinning_parts_without_the_flag_names_it(cli):
    assert "Choose that one with --split-rows" in cli(f"plan {SAMPLING} --set parts=4").err


def test_a_saved_plan_is_checked_explained_and_emitted(cli, tmp_path):
    saved = tmp_path / "plan.yaml"
    cli(f"plan {SAMPLING} --split-rows -o", saved)
    assert cli("check", saved).status == 0
    assert json.loads(cli("explain --json", saved).out)["shape"]["split_rows"] is True
    assert "colsPerPart" in cli("emit --as struct", saved).out
    assert "colsPerPart" not in cli(f"emit {SAMPLING} --as struct").out
