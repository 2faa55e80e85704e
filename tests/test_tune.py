import csv
import json
import os
import signal
import subprocess
import sys
import time
from functools import cache
from itertools import combinations, pairwise

import pytest
from problems import OPS, problem_of, random_problem

import tiler
from tiler.search.exact import shortlist
from tiler.search.solve import make_plan, solve
from tiler.search.tuning.measure import TrialError, parse_time
from tiler.search.tuning.settings import Settings
from tiler.search.tuning.study import tune
from tiler.search.variants import select

SHAPE = {"chip": "910b", "m": 700, "n": 900, "k": 500}
MATMUL = "tune matmul --m 700 --n 900 --k 500 --chip 910b"


@pytest.mark.parametrize("op", OPS)
def test_trials_are_legal_and_distinct_and_never_worse_than_plan(op):
    problem = random_problem(op, "910b2", 1, 5000)
    tuned = tune(problem, Settings(trials=25))
    tilings = [tuple(tiling.items()) for tiling, _ in tuned.basis.trials]
    assert len(set(tilings)) == tuned.trials
    assert tuned.time_us <= solve(problem).time_us == tuned.start_us
    for tiling, time_us in tuned.basis.trials[::4]:
        plan = tiler.plan(op, chip="910b2", tiling=tiling, cache=tuned.cache, **tuned.shape)
        assert (plan.warnings, plan.time_us) == ([], pytest.approx(time_us))


def test_the_same_seed_gives_the_same_result():
    first, again, other = (
        tiler.tune("matmul", trials=30, seed=s, cold=True, **SHAPE) for s in (1, 1, 2)
    )
    assert first == again
    assert first.basis.trials == again.basis.trials != other.basis.trials


def test_a_small_space_ends_the_study_early():
    plan = tiler.plan("matmul", **SHAPE)
    tuned = tiler.tune("matmul", tiling=plan.tiling, **SHAPE)
    assert (tuned.trials, tuned.stopped, tuned.tiling) == (1, "exhausted", plan.tiling)


def test_the_front_trades_time_for_bytes():
    front = tiler.tune("matmul", trials=60, pareto=True, **SHAPE).pareto
    assert len(front) >= 3
    for fast, small in pairwise(front):
        assert fast["time_us"] < small["time_us"]
        assert fast["bytes"] > small["bytes"] == sum(small["memory"].values())


@pytest.mark.slow
def test_a_sweep_gives_lines_csv_and_plan_files(cli, tmp_path):
    sweep = "tune matmul --m 64,128 --n 256 --k 256:512:256 --chip 910b,950 --trials 3"
    lines = [
        json.loads(line) for line in cli(f"{sweep} --json -o", tmp_path / "out").out.splitlines()
    ]
    points = [(line["chip"], line["shape"]["m"], line["shape"]["k"]) for line in lines]
    assert points == [
        (c, m, k) for c in ("910b2", "950pr_9589") for m in (64, 128) for k in (256, 512)
    ]
    assert {line["trials"] for line in lines} == {3}
    verdict = tiler.check(tmp_path / "out", strict=True)
    assert (verdict.ok, len(verdict.kernels)) == (True, 8)
    rows = list(csv.DictReader(cli(f"{sweep} --format csv").out.splitlines()))
    assert [int(row["BLOCK_N"]) for row in rows] == [line["tiling"]["BLOCK_N"] for line in lines]
    assert max(map(len, cli(sweep).out.splitlines())) <= 80


def test_a_users_text_is_no_formula_in_csv(cli, write):
    shapes = write("name,m\n=cmd(),64\n", "shapes.csv")
    out = cli("tune matmul --n 64 --k 64 --chip 910b --trials 0 --format csv --shapes", shapes).out
    assert out.splitlines()[1].startswith("'=cmd(),matmul")


def test_variants_are_the_best_pair_of_the_shapes_own_tilings():
    problems = [
        problem_of("matmul", "910b", {"m": m, "n": 4096, "k": 2048}) for m in (1, 48, 300, 4096)
    ]
    weights = [50, 20, 5, 1]
    selection = select(problems, weights, 2)

    @cache
    def list_times(**variant):
        plans = (tiler.plan("matmul", chip="910b", tiling=variant, **p.shape) for p in problems)
        return [plan.time_us for plan in plans]

    def total(variants):
        times = zip(*(list_times(**variant) for variant in variants), strict=True)
        return sum(weight * min(each) for weight, each in zip(weights, times, strict=True))

    own = [{name: solve(p).basis.values[name] for name in selection.variants[0]} for p in problems]
    found = sum(w * plan.time_us for w, plan in zip(weights, selection.plans, strict=True))
    assert len(selection.variants) == 2
    assert found == pytest.approx(total(selection.variants), rel=0.01)
    assert found <= 1.01 * min(map(total, combinations(own, 2)))
    for plan, use in zip(selection.plans, selection.uses, strict=True):
        assert selection.variants[use].items() <= plan.basis.values.items()


def test_weights_decide_a_single_variant(cli, write):
    def losses(small, large):
        shapes = write(f"m;Weight\n1;{small}\n4096;{large}\n", "shapes.csv")
        out = cli("tune matmul --n 4k --k 4k --chip 910b --variants 1 --json --shapes", shapes).out
        first, second = map(json.loads, out.splitlines())
        assert first["tiling"]["BLOCK_M"] == second["tiling"]["BLOCK_M"]
        return first["loss"], second["loss"]

    assert losses(1, 1000)[1] < 0.01
    assert losses(1000, 0)[0] < 0.01


@pytest.mark.parametrize(
    ("line", "time_us"),
    [
        ("12.5", 12.5),
        ("Time: 2 ms", 2000),
        ("time_ms=0.5", 500),
        ('{"time_us": 7}', 7),
        ("1e-5s", 10),
    ],
)
def test_times_as_commands_print_them(line, time_us):
    assert parse_time(line) == pytest.approx(time_us)


@pytest.mark.parametrize(
    "line", ["", "0", "-3", "nan", "inf", "3 runs", '{"time_us": true}', "[1]"]
)
def test_output_that_is_no_time(line):
    with pytest.raises(TrialError):
        parse_time(line)


DEVICE = """
    import json, os, subprocess, sys, time
    tiling = json.load(open(os.environ["TILER_PLAN"]))["tiling"]
    assert str(tiling["BLOCK_M"]) == os.environ["TILER_BLOCK_M"]
    with open("runs", "a+") as runs:
        print(json.dumps(tiling), file=runs)
        runs.seek(0)
        run = len(runs.readlines())
    if run == 2:
        sys.exit("device lost")
    if run == 3:
        print(subprocess.Popen(["sleep", "60"]).pid, file=open("child", "w"), flush=True)
        time.sleep(60)
    print("warming up", "what?" if run == 4 else f"{100 - run} us", sep="\\n")
    """


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


@pytest.mark.slow
def test_real_timings_start_with_the_shortlist_and_survive_failures(cli, write, monkeypatch):
    monkeypatch.chdir(write(DEVICE, "device.py").parent)
    options = "--trials 6 --timeout 2 --json --export times.csv --measure"
    status, out, _ = cli(f"{MATMUL} {options}", f"{sys.executable} device.py")
    tuned = json.loads(out)
    with open("runs") as runs, open("child") as child, open("times.csv") as times:
        tried, pid, rows = (
            list(map(json.loads, runs)),
            int(child.read()),
            list(csv.DictReader(times)),
        )
    assert (status, tuned["trials"], tuned["failed_trials"], tuned["measured_us"]) == (0, 6, 3, 94)
    assert tuned["tiling"] == tried[-1]
    problem = problem_of("matmul", "910b", {"m": 700, "n": 900, "k": 500})
    listed = [make_plan(problem, *found).tiling for found in shortlist(problem, 8)]
    assert tried[0] == solve(problem).tiling
    assert all(tiling in listed for tiling in tried[1:])
    assert not is_running(pid)
    assert [row["time_us"] for row in rows] == ["99", "95", "94"]
    assert {"op", "chip", "group", "m", "cache", "BLOCK_M", "source"} <= rows[0].keys()


def test_when_every_trial_fails_the_reason_is_given(cli):
    status, _, err = cli(f"{MATMUL} --trials 2 --measure", "echo no device >&2; exit 3")
    assert status == 1
    assert "all 2 trials failed. The last: the command exited with 3: no device" in err


def test_an_interrupt_keeps_the_best_so_far(tmp_path):
    command = "if [ -e first ]; then touch second; sleep 60; fi; touch first; echo 5"
    words = [sys.executable, "-m", "tiler", *MATMUL.split(), "--json", "--measure", command]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        while process.poll() is None and not (tmp_path / "second").exists():
            time.sleep(0.05)
        os.kill(process.pid, signal.SIGINT)
        tuned = json.loads(process.communicate()[0])
    assert (process.returncode, tuned["stopped"], tuned["measured_us"]) == (130, "interrupted", 5)
