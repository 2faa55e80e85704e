"""`validate` and `calibrate`, on times that are made up from known chips."""

import csv
import json

import pytest

import tiler

HEADER = "op,chip,elements,fn,cache,tile,group,time_us,source\n"


def add_us(elements, chip="910b", **tiling):
    return tiler.plan("elementwise", chip=chip, elements=elements, tiling=tiling).time_us


def test_errors_are_relative_to_the_measured_time(cli, write, tmp_path):
    rows = [
        f"elementwise,910b,{n},add,cold,,,{add_us(n) / ratio},lab\n"
        for n, ratio in (("1M", 1.1), ("2M", 0.8), ("4M", 1.5))
    ]
    file = write(HEADER + "".join(rows), "times.csv")
    card = json.loads(cli("validate --json", file, "-o", tmp_path / "out.csv").out)
    assert (card["median_error"], card["bias"]) == pytest.approx((0.2, 0.1))
    assert card["worst"][0]["place"].endswith("times.csv:4")
    with (tmp_path / "out.csv").open() as stream:
        assert [float(row["error"]) for row in csv.DictReader(stream)] == [0.1, -0.2, 0.5]
    assert cli("validate", file, "-o", file).status == 2


def test_regret_is_the_measured_loss_of_the_predicted_best(cli, write):
    tiles = sorted((64, 128, 256, 4096), key=lambda tile: add_us("8M", tile=tile))
    rows = [
        f"elementwise,910b,8M,add,cold,{tile},g,{us},lab\n"
        for tile, us in zip(tiles, (120, 150, 110, 100), strict=True)
    ]
    card = json.loads(cli("validate --json", write(HEADER + "".join(rows), "t.csv")).out)
    regrets = [card[key] for key in ("regret", "top3_regret", "random_regret")]
    assert regrets == pytest.approx([0.2, 0.1, 0.2])


def test_the_prediction_does_not_depend_on_the_source(cli, write):
    rows = [f"elementwise,910b,1M,add,,,,9,{name}\n" for name in ("aic-gemm", "trace-llm", "")]
    card = json.loads(cli("validate --json", write(HEADER + "".join(rows), "t.csv")).out)
    assert len({row["predicted_us"] for row in card["worst"]}) == 1


def test_rows_that_cannot_be_modelled_are_counted_and_explained(cli, write):
    rows = {
        "conv,910b,1M,,,,,5,": "unknown operator",
        "elementwise,920,1M,,,,,5,": "unknown chip",
        "elementwise,910b,1M,tan,,,,5,": "unknown function",
        "elementwise,910b,1M,,,1M,,5,": "no legal tiling",
        "elementwise,910b,1M,,,,,N/A,": "time_us",
        "elementwise,910b,,,,,,5,": "needs",
    }
    file = write(HEADER + "\n".join([*rows, "elementwise,910b,1M,,,,,5,"]), "t.csv")
    card = json.loads(cli("validate --json", file).out)
    assert (card["rows"], card["unmodelled_rows"]) == (1, len(rows))
    text = " ".join(cli("validate", file).out.split())
    assert all(reason in text for reason in rows.values())


@pytest.fixture
def lab_times(write):
    """Of a chip with slower memory and a longer launch."""
    truth = write("extends: 910b\nbandwidth.memory_tbps: 1.0\noverheads.launch_us: 6", "truth.yaml")
    sizes = [int(2 ** (10 + step / 1.5)) for step in range(24)]
    rows = [f"elementwise,910b,{n},add,cold,,,{add_us(n, truth)},lab\n" for n in sizes]
    return write(HEADER + "".join(rows) + "elementwise,950,1M,add,,,,5,lab\n", "lab.csv")


def test_calibrate_finds_the_constants_and_leaves_the_rest(cli, lab_times, tmp_path):
    saved = tmp_path / "lab.yaml"
    result = json.loads(cli("calibrate --json --chip 910b", lab_times, "-o", saved).out)
    assert (result["fitted_rows"], result["held_out_rows"], result["other_chip_rows"]) == (16, 8, 1)
    assert result["after"]["median_error"] < 0.02 < 0.2 < result["before"]["median_error"]
    chip = tiler.load_chip(saved)
    found = chip.bandwidth.memory_tbps, chip.overheads.launch_us
    assert found == pytest.approx((1.0, 6), rel=0.05)
    assert "paths.gm_to_l1.rate" in result["left_alone"]
    assert chip.paths == tiler.load_chip("910b").paths

    assert tiler.plan("elementwise", chip=saved, elements="1M").accuracy["rows"] == 8
    assert tiler.plan("softmax", chip=saved, rows=8, cols=8).accuracy is None
    card = json.loads(cli("validate --json --chip", saved, lab_times).out)
    assert card["median_error"] < 0.02


@pytest.mark.parametrize(
    ("words", "message"),
    [("--chip 310p", "Some are for 910b2, 950pr_9589"), ("--chip 910b --fit cores", "to fit")],
)
def test_what_cannot_be_fitted_is_refused(words, message, cli, lab_times):
    result = cli(f"calibrate {words}", lab_times)
    assert (result.status, message in result.err) == (2, True)


def test_a_plan_states_its_error_or_that_none_is_known(cli):
    assert "typical error" in cli("plan matmul --m 1k --n 1k --k 1k --chip 910b").out
    assert "no error has been measured" in cli("plan matmul --m 1k --n 1k --k 1k --chip 310b").out


@pytest.mark.parametrize("column", ["mac_us", "cube_us"])
def test_either_name_of_the_cube_s_time_is_compared(cli, write, column):
    file = write(f"op,chip,m,n,k,time_us,{column}\nmatmul,910b,1k,1k,1k,20,7", "t.csv")
    assert list(json.loads(cli("validate --json", file).out)["pipes"]) == ["cube"]
