"""A mistake in an operator or a kernel file is named. It is never passed."""

import numpy as np
import pytest
from conftest import ROOT

import tiler
from tiler import describe as d
from tiler.checks.bounds import view_checks
from tiler.inputs.request import Request
from tiler.interpret.opcodes import COMPUTE
from tiler.interpret.verify import verify
from tiler.ir.check import breaches
from tiler.ir.opcodes import OPCODES
from tiler.search.solve import solve

ADD = (ROOT / "examples/add.yaml").read_text()
STORE = "{copy: z, to: Z, elements: length, at: start(mine) + start(length)}"


def double(given, rows):
    return 2 * given["x"][rows]


def finish_soundly(k, x, y, values):
    k.vector(d.Op("muls", values, values, 2))
    k.move(values, y)


@pytest.fixture
def plan_with():
    """Plans an operator that loads each tile, and leaves the rest to `finish`."""

    def plan(finish=finish_soundly, outputs=None):
        def describe(k):
            tile = k.param("tile", "elements", "tile", [64])
            tiles = k.tiles(k.size("rows"), tile)
            k.kernel.block_dim = tiles.count
            x = k.tensor("x", "input", d.FP32, (k.size("rows"),))
            y = k.tensor("y", "output", d.FP32, (k.size("rows"),))
            with k.phase(tiles, cores=k.vector_cores):
                values = k.buffer("values", "ub", d.FP32, (tile,), 2).tile()[: tiles.size]
                k.move(x[tiles], values)
                finish(k, x[tiles], y[tiles], values)

        operator = d.Operator(
            name="double",
            summary="Doubles each element",
            example="--rows 200",
            sizes=(d.Size("rows", "elements"),),
            flags=(),
            dtypes=(d.FP32,),
            describe=describe,
            formula=d.Formula({"y": double} if outputs is None else outputs),
        )
        return solve(Request(operator).overridden("910b", {"rows": 200}, {}, {}).problem())

    return plan


def test_every_opcode_can_be_run():
    assert COMPUTE.keys() == OPCODES.keys()


def test_the_sound_operator_passes(plan_with):
    assert verify(plan_with()).replayed_tasks == 4


@pytest.mark.parametrize(
    ("finish", "message"),
    [
        (lambda k, x, y, v: v[::2], "cannot be indexed"),
        (lambda k, x, y, v: v[:-1], "cannot be indexed"),
        (lambda k, x, y, v: v[...], "cannot be indexed"),
        (lambda k, x, y, v: v[0, 0], "has 1 axes, but 2 indices"),
        (lambda k, x, y, v: d.Op("sqrt", v, v, v), "takes a target and 1 more"),
        (lambda k, x, y, v: d.Op("add", v, v), "takes a target and 2 more"),
        (lambda k, x, y, v: d.Op("add", v, v, x), "x is in global memory"),
        (lambda k, x, y, v: k.move(v.place, y), "a step works on views"),
    ],
)
def test_a_malformed_step_is_refused_at_its_line(finish, message, plan_with):
    with pytest.raises(tiler.InputError, match=rf"test_operator_mistakes.py:\d+: .*{message}"):
        plan_with(finish)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ({}, "whether y is an output"),
        ({"y": double, "x": double}, "whether x is an output"),
        ({"y": lambda given, rows: given["w"][rows]}, "the formula fails for y"),
        ({"y": lambda given, rows: 1.0}, "the formula fails for y"),
    ],
)
def test_a_malformed_formula_is_refused(outputs, message, plan_with):
    with pytest.raises(tiler.InputError, match=message):
        verify(plan_with(outputs=outputs))


def test_a_formula_that_gives_nan_matches_no_number(plan_with):
    plan = plan_with(outputs={"y": lambda given, rows: np.nan * given["x"][rows]})
    assert "should be nan" in verify(plan).fault


def test_adding_to_an_output_is_not_vouched_for(plan_with):
    with pytest.raises(tiler.InputError, match="cannot add up an output"):
        verify(plan_with(lambda k, x, y, values: k.move(values, y, atomic=True)))


def test_a_write_to_an_input_fails_and_an_unwritten_output_too(plan_with):
    plan = plan_with(lambda k, x, y, values: k.move(values, x))
    assert verify(plan).fault == "a step writes to x, which is an input"
    [(_, breach)] = breaches(view_checks(plan.basis.problem.kernel), plan.basis.values)
    assert breach.message == "the steps write 0 of the 200 elements of y"


def test_operands_of_different_shapes_are_named(plan_with):
    def finish(k, x, y, values):
        k.vector(d.Op("add", values, values, values[:3]))
        k.move(values, y)

    assert "the shapes in `add` do not match" in verify(plan_with(finish)).fault


def test_a_kernel_file_that_adds_atomically_is_told_what_was_left_out(cli, write):
    file = write(ADD.replace(STORE, STORE.replace("}", ", atomic: true}")))
    assert "coverage of Z, as steps add to it" in cli("verify", file).out


def test_a_kernel_file_that_writes_nothing_fails(cli, write):
    result = cli("verify", write(ADD.replace(f"      - {STORE}\n", "")))
    assert (result.status, "no step writes" in result.out) == (1, True)


def test_a_place_that_wraps_around_is_not_called_proved(write):
    text = ADD.replace("at: start(mine) + start(length)", "at: start(mine) % n + start(length)", 1)
    verdict = tiler.check(write(text))
    assert [(each.rule, each.severity) for each in verdict.findings] == [("unchecked", "warning")]
