"""The compiled inner loops give just what the Python ones do."""

import shutil

import numpy as np
import pytest
from problems import OPS, problem_of, random_problem

from tiler.ir.expr import apply, var
from tiler.ir.tape import Tape
from tiler.search.exact import search
from tiler.search.space import Space
from tiler.sim import compiled
from tiler.sim.encoding import OPERATIONS, UnsuitedError
from tiler.sim.simulator import Simulator
from tiler.sim.tables import tabulate

pytestmark = pytest.mark.skipif(
    not (compiled.load_library() or shutil.which("c++")), reason="there is no C++ compiler"
)


def time_both_ways(problem, monkeypatch):
    tiling, _ = search(problem)
    results = []
    for library in (compiled.load_library(), None):
        monkeypatch.setattr(compiled, "load_library", lambda library=library: library)
        simulator = Simulator(problem.kernel, problem.sizes, problem.cache)
        results.append((simulator.time(tiling), simulator.effort))
    return results


def test_the_install_built_it():
    assert compiled.load_library() is not None, "it is missing or stale: install tiler again"


@pytest.mark.parametrize("chip", ["910b2", "950pr_9589"])
@pytest.mark.parametrize("op", OPS)
def test_times_are_equal_to_the_last_bit(op, chip, monkeypatch):
    fast, plain = time_both_ways(random_problem(op, chip, 5, 20_000), monkeypatch)
    assert fast == plain


def test_sampled_causal_tasks_are_equal_too(monkeypatch):
    problem = problem_of("flash-attn", "910b", {"seq": 20_000, "causal": True}, {"Br": 64})
    fast, plain = time_both_ways(problem, monkeypatch)
    assert fast == plain


def bound_tilings(problem):
    """Traffic and both bounds, of 150 tilings or so: more than fit the library's lanes."""
    space = Space(problem, safe=True)
    outer = space.outer()
    tilings = space.complete(outer.take(np.arange(0, outer.length, outer.length // 30 + 1)))
    tilings = tilings.take(np.arange(0, tilings.length, tilings.length // 150 + 1))
    simulator = Simulator(problem.kernel, problem.sizes, problem.cache)
    batch = simulator.batch(tilings.columns, tilings.length)
    return np.array([batch.l2_bytes, batch.floor, batch.busiest_pipe(), batch.longest_path()])


@pytest.mark.parametrize(
    ("op", "chip", "shape"),
    [
        *((op, "910b2", None) for op in OPS),
        ("flash-attn", "910b2", {"seq": 3000, "causal": True}),
        ("flash-attn", "950pr_9589", {"seq": 1, "kv_lens": [5, 900, 4000]}),
    ],
)
def test_bounds_are_equal_to_the_last_bit(op, chip, shape, monkeypatch):
    problem = problem_of(op, chip, shape) if shape else random_problem(op, chip, 5, 20_000)
    with monkeypatch.context() as patch:  # so that nothing falls back on NumPy unseen
        patch.setattr("tiler.sim.tables.bound", None)
        patch.setattr("tiler.sim.tables.sums", None)
        fast = bound_tilings(problem)
    monkeypatch.setattr(compiled, "load_library", lambda: None)
    assert np.array_equal(fast, bound_tilings(problem))


@pytest.mark.parametrize("op", OPERATIONS)
def test_each_operation_gives_what_python_does(op):
    numbers = [0, 1] if op in ("and", "or") else [-7, -1, 1, 3, 48, 2**26 - 1]
    if op in ("/", "//", "ceil", "ceil_div"):
        numbers += [0.1, 2.5]
    a, b = (np.array(each).ravel() for each in np.meshgrid(numbers, numbers))
    x, y = var("a"), var("b")
    operands = {"ceil": [x], "low_bit": [x], "nonzero": [x - 1], "where": [x > 1, x, y]}
    tape = Tape([apply(op, *operands.get(op, [x, y]))])
    for values in ({"a": a, "b": b}, {"a": a, "b": b[::-1]}):  # the second keeps what it can
        expected = [tape({n: v.item(at) for n, v in values.items()})[0] for at in range(len(a))]
        assert compiled.run_tape(tape, values, len(a))[0].tolist() == expected


def test_numbers_too_large_for_doubles_are_left_to_numpy():
    tape, values = Tape([var("a") * var("a") % 2]), {"a": np.array([3, 2**30 + 1])}
    with pytest.raises(UnsuitedError):
        compiled.run_tape(tape, values, 2)
    assert tabulate(tape, values, 2).tolist() == [[1, 1]]
