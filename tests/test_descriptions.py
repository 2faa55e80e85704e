"""The steps that are timed are the steps that `verify` runs and that `check` holds to bounds."""

import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT
from mutants import with_kernel
from problems import GPUS, OPS, random_problem

import tiler
from tiler import describe as d
from tiler.checks.bounds import view_checks
from tiler.inputs import operators
from tiler.inputs.request import Request
from tiler.interpret.verify import verify
from tiler.ir.builder import Builder
from tiler.ir.check import breaches
from tiler.ir.dtypes import DType
from tiler.search.solve import solve

MATMUL = {"m": 512, "n": 512, "k": 4096}
TILING = {"BLOCK_M": 128, "BLOCK_N": 128, "BLOCK_K": 256, "split_k": 1}


@pytest.fixture
def mutate_matmul(monkeypatch, write):
    """Changes what the builder is told, and gives a plan file for the changed operator."""

    def mutate(method, change):
        original = getattr(Builder, method)
        monkeypatch.setattr(Builder, method, lambda k, *a, **kw: original(k, *change(*a), **kw))
        module = operators.import_module("tiler.ops.matmul")
        monkeypatch.setattr(module, "OPERATOR", replace(module.OPERATOR))  # describes it anew
        return write(
            json.dumps({"op": "matmul", "chip": "910b", "shape": MATMUL, "tiling": TILING})
        )

    return mutate


def test_a_matmul_over_half_of_k_is_faster_and_is_caught(cli, mutate_matmul):
    before = tiler.plan("matmul", chip="910b", tiling=TILING, **MATMUL).time_us

    def halve(whole, tile):
        is_k = isinstance(whole, d.Axis) and "k" in whole.extent.names
        return (d.Range(whole.offset, whole.size // 2) if is_k else whole), tile

    with pytest.MonkeyPatch.context() as patch:
        # The first cube step is found from the task's whole range, which the half stands for.
        within = d.Range.within
        patch.setattr(d.Range, "within", lambda r, a: within(r, a if a.parent else _root(r)))
        file = mutate_matmul("cut", halve)
        assert tiler.plan(file).time_us < 0.8 * before
        assert "but should be" in cli("verify", file).out
        assert "do 50% of the multiplications" in tiler.check(file).findings[0].message


def _root(piece):
    return _root(piece.parent) if piece.parent else piece


def test_a_matmul_with_a_small_l0c_is_caught(cli, mutate_matmul):
    def shrink(name, memory, dtype, shape, *rest):
        return name, memory, dtype, (16, 16) if memory == "l0c" else shape, *rest

    file = mutate_matmul("buffer", shrink)
    assert "C in L0C is 16 × 16" in " ".join(cli("verify", file).out.split())
    found = tiler.check(file).findings[0]
    assert (found.rule, "C in L0C" in found.message) == ("out-of-bounds", True)


@pytest.mark.parametrize("op", [op for op in OPS if operators.load_operator(op).describe_gpu])
def test_a_tiling_for_a_gpu_keeps_every_view_in_bounds(op):
    """test_verify.py has those for NPUs."""
    plan = solve(random_problem(op, GPUS[0], 0, 1500))
    assert breaches(view_checks(plan.basis.problem.kernel), plan.basis.values) == []


GROUPS = (70, 0, 1, 200, 70)


def describe_scaling(k):
    """Multiplies each group's rows by the group's own row of weights."""
    cols = k.size("cols")
    tile = k.param("tile", "rows per task", "tile", [d.each((8, 32))])
    rows, group = k.groups(GROUPS, tile)
    k.kernel.block_dim = d.minimum(rows.count, k.vector_cores)
    x, y = (
        k.tensor(n, r, d.FP32, (sum(GROUPS), cols)) for n, r in (("x", "input"), ("y", "output"))
    )
    weights = k.tensor("weights", "input", d.FP32, (len(GROUPS), cols))
    with k.phase(rows, cores=k.vector_cores):
        values = k.buffer("x", "ub", d.FP32, (tile, cols), 2).tile()[: rows.size]
        factors = k.buffer("weights", "ub", d.FP32, (cols,), 2).tile()[:]
        k.move(x[rows], values)
        k.move(weights[group], factors)
        k.vector(d.Op("mul", values, values, factors))
        k.move(values, y[rows])


def scale(given, rows, cols):
    groups = np.repeat(np.arange(len(GROUPS)), GROUPS)[rows]
    return given["x"][rows, cols] * given["weights"][:, cols][groups]


def test_sizes_may_be_a_table():
    sizes, formula = (d.Size("cols", ""),), d.Formula({"y": scale})
    operator = d.Operator(
        "scaling", "", "", sizes, (), (d.FP32,), describe_scaling, formula=formula
    )
    plan = solve(Request(operator).overridden("910b", {"cols": 64}, {"tile": 32}, {}).problem())
    result = verify(plan)
    assert (result.fault, result.replayed_tasks) == (None, 3 + 0 + 1 + 7 + 3)
    assert plan.basis.timing.l2_bytes == (2 * sum(GROUPS) + 14) * 64 * 4
    assert breaches(view_checks(plan.basis.problem.kernel), plan.basis.values) == []
    wrong = replace(plan.basis.problem.kernel, block_dim=d.as_expr(15))
    assert verify(with_kernel(plan, wrong), {"block_dim": 13}).fault.endswith("is never written")


def test_a_dtype_may_be_narrower_than_a_byte():
    k, nibble = Builder(tiler.load_chip("910b"), d.FP16, {}, "best"), DType("int4", 4)
    tensor, buffer = k.tensor("w", "input", nibble, (1001,)), k.buffer("w", "ub", nibble, (128,))
    with k.phase(k.tiles(1, 1), cores=1):
        k.move(tensor[:128], buffer.tile()[:])
    copy = k.kernel.phases[0].body[0]
    assert [size.at({}) for size in (tensor.bytes, buffer.bytes, copy.row_bytes)] == [501, 64, 64]


ADD = (ROOT / "examples/add.yaml").read_text(encoding="utf-8")
STORE = "to: Z, elements: length, at: start(mine) + start(length)"


@pytest.mark.parametrize(
    ("place", "fault", "rules"),
    [
        ("start(mine) + start(length)", None, []),
        ("start(mine)", "Z[0] is written twice", []),
        ("start(mine) + start(length) + 1", None, ["out-of-bounds"]),
        ("start(mine) + start(length) - 1", None, ["out-of-bounds"]),
    ],
)
def test_a_kernel_files_copies_are_held_to_their_places(cli, write, place, fault, rules):
    file = write(ADD.replace(STORE, f"to: Z, elements: length, at: {place}"))
    values = {"n": 100001, "tile": 1024, "cores": 4, "depth": 2}
    assert [finding.rule for finding in tiler.check(file, values=values).findings] == rules
    if not rules:
        options = " ".join(f"--set {name}={value}" for name, value in values.items())
        assert json.loads(cli(f"verify --json {options}", file).out)["fault"] == fault


def test_a_copy_of_rows_gives_an_index_for_each_axis(cli, write):
    text = """
        chip: 910b
        params: {m: 100, n: 64}
        tensors: [{name: X, dtype: fp32, shape: [m, n]}, {name: Y, dtype: fp32, shape: [m, n]}]
        buffers: [{name: x, memory: ub, dtype: fp32, shape: [8, 32]}]
        work: {split: {some: {total: m, tile: 8}, part: {total: WIDTH, tile: 32}}}
        steps:
          - {copy: X, to: x, rows: some, elements: part, pitch: n, at: [start(some), start(part)]}
          - {copy: x, to: Y, rows: some, elements: part, pitch: n, at: [start(some), start(part)]}
    """
    whole = cli("verify", write(text.replace("WIDTH", "n")))
    assert (whole.status, "has no formula" in whole.out) == (0, True)
    assert "Y[0, 32] is never written" in cli("verify", write(text.replace("WIDTH", "32"))).out


def test_verify_refuses_a_copy_with_no_place(cli, write):
    result = cli("verify", write(ADD.replace(STORE, "to: Z, elements: length")))
    assert (result.status, "a copy of Z does not say where" in result.err) == (2, True)
