"""What `tiler tune` prints, refuses and exits with."""

import csv
import json
import os

import pytest
from problems import problem_of

from tiler.search.tuning import sweep
from tiler.search.tuning.settings import Settings

MATMUL = "tune matmul --n 900 --k 500 --chip 910b"


@pytest.mark.slow
def test_every_front_of_a_sweep_is_named_and_reaches_the_csv(cli):
    line = f"{MATMUL} --m 300,700 --pareto --trials 12"
    fronts = [json.loads(each)["pareto"] for each in cli(line, "--json").out.splitlines()]
    rows = csv.DictReader(cli(line, "--format", "csv").out.splitlines())
    assert [(int(row["on_chip_bytes"]), int(row["BLOCK_M"])) for row in rows] == [
        (each["bytes"], each["tiling"]["BLOCK_M"]) for front in fronts for each in front
    ]
    assert "Time against on-chip bytes: m=700 chip=910b2" in cli(line).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--variants 2 --trials 5", "leave out --trials"),
        ("--study mine", "--study needs --storage"),
        ("--pareto --trials 0", "--trials is 0"),
        ("--storage=", "--storage is empty"),
    ],
)
def test_options_that_would_do_nothing_are_refused(options, message, cli):
    status, _, err = cli(f"{MATMUL} --m 300 {options}")
    assert status == 2
    assert message in err


def test_a_blank_among_weights_is_not_guessed(cli, write):
    shapes = write("m,weight\n16,0.01\n32,\n", "shapes.csv")
    assert "shapes.csv:3: this row has no weight" in cli(f"{MATMUL} --shapes", shapes).err


def test_stored_failures_say_how_to_start_over(cli, tmp_path):
    result = cli(f"{MATMUL} --m 300 --trials 1 --measure false --storage", tmp_path / "journal")
    assert "name a new --study" in result.err


def test_an_interrupt_before_any_time_exits_as_interrupted(cli):
    result = cli(f"{MATMUL} --m 300 --measure", f"kill -INT {os.getpid()}; sleep 60")
    assert result.status == 130


def test_a_sweep_reports_progress_within_its_points(monkeypatch):
    monkeypatch.setattr(sweep, "REFRESH_SECONDS", 0.002)
    problems = [problem_of("matmul", "910b", {"m": m, "n": 900, "k": 500}) for m in (300, 700)]
    counts = []
    list(sweep.tune_all(problems, Settings(trials=12), lambda done, best: counts.append(done)))
    assert any(count % 12 for count in counts)
