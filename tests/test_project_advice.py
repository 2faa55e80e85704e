"""Advice from a trace names the fault's line, and following it gains about what it says."""

import json

import pytest
from test_project_timing import ADD, ADD_FILE

GOOD = {"n": 1 << 22, "cores": 48, "tile": 8192, "depth": 2}
STORE = "DataCopy(zs[at], sum, count);"
SUM = "Add(sum, a, b, count);"
SCALAR_SUM = "for (uint32_t i = 0; i < count; ++i) sum.SetValue(i, a.GetValue(i));"


@pytest.fixture
def explain(cli, write):
    def run(source=ADD, **changes):
        write(source, "add.cpp")
        pins = [f"--set={name}={value}" for name, value in (GOOD | changes).items()]
        plan = json.loads(cli("explain --json --chip 910b", write(ADD_FILE, "add.yaml"), *pins).out)
        return plan["time_us"], {each["kind"]: each for each in plan["advice"]}

    return run


def test_a_good_kernel_gets_no_advice(explain):
    assert explain()[1] == {}


@pytest.mark.parametrize(
    ("kind", "fault", "source", "line"),
    [
        ("one_slot", {"depth": 1}, ADD, "InitBuffer"),
        ("short_copies", {"tile": 256}, ADD, "DataCopy"),
        ("barrier", {}, ADD.replace(STORE, f"{STORE}\nPipeBarrier<PIPE_ALL>();"), "PIPE_ALL"),
        ("scalar_loop", {}, ADD.replace(SUM, SCALAR_SUM), "SetValue"),
    ],
    ids=["one_slot", "short_copies", "barrier", "scalar_loop"],
)
def test_a_fault_is_named_with_its_line_and_the_time_without_it(explain, kind, fault, source, line):
    few_cores = {"cores": 4, "n": 1 << 20}  # so that bandwidth hides nothing
    mended_us, _ = explain(**few_cores)
    faulty_us, advice = explain(source, **few_cores, **fault)
    assert line in source.lstrip().splitlines()[advice[kind]["line"] - 1]
    assert faulty_us > 1.05 * mended_us
    assert advice[kind]["time_us"] == pytest.approx(mended_us, abs=0.2 * (faulty_us - mended_us))


def test_much_work_is_shared_among_all_cores(explain):
    idle = explain(cores=2)[1]["idle_cores"]
    assert idle["message"] == "46 of 48 cores get no work; share it evenly among all"
    assert idle["time_us"] == pytest.approx(explain()[0], rel=0.2)


def test_little_work_is_shared_among_as_many_cores_as_repay_their_launch(explain):
    idle = explain(cores=2, n=1 << 16)[1]["idle_cores"]
    advised_us = explain(cores=int(idle["message"].split()[-1]), n=1 << 16)[0]
    assert advised_us < explain(cores=48, n=1 << 16)[0]
    assert idle["time_us"] == pytest.approx(advised_us, rel=0.2)
