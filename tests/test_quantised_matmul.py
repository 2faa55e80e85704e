"""Scales, narrow weights and groups of rows: their results, their bytes and their refusals."""

import re
from unittest.mock import patch

import numpy as np
import pytest
from tiler.ops.matmul import formula

import tiler
from tiler.checks.bounds import view_checks
from tiler.interpret import verify as verdict
from tiler.interpret.tensors import MadeUpInputs
from tiler.ir.check import breaches
from tiler.ir.errors import InputError
from tiler.ir.steps import Move, walk_actions
from tiler.measure.measurements import read_measurements

W8A8 = {"dtype": "int8", "granularity": "token+channel"}
LARGE = {"m": 4096, "n": 4096, "k": 8192}
KINDS = [
    ("910b", "dtype=int8 granularity=tensor"),
    ("910b", "dtype=int8 granularity=channel bias"),
    ("910b", "dtype=int8 out_dtype=bf16 b_nz"),
    ("910b", "dtype=int8 granularity=token+channel out_dtype=int8 bias"),
    ("910b", "dtype=int4 granularity=token+channel trans_b"),
    ("910b", "dtype=int8 granularity=group:64"),
    ("910b", "dtype=int8 weight_dtype=int4 granularity=tensor"),
    ("910b", "dtype=fp16 weight_dtype=int8 granularity=tensor out_dtype=int8"),
    ("910b", "dtype=bf16 weight_dtype=int8 trans_b bias"),
    ("910b", "dtype=bf16 weight_dtype=int4 granularity=group:96"),
    ("910b", "dtype=fp16 out_dtype=fp32"),
    ("950", "dtype=fp16 weight_dtype=int4 granularity=group:32 trans_b"),
    ("950", "dtype=bf16 weight_dtype=mxfp4"),
    ("950", "dtype=fp8 granularity=token+channel"),
    ("950", "dtype=fp8 granularity=group:128 trans_b"),
    ("950", "dtype=mxfp8 trans_b bias"),
    ("950", "dtype=mxfp8 weight_dtype=mxfp4 out_dtype=fp8"),
    ("950", "dtype=mxfp4"),
    ("310p", "dtype=int8 granularity=token+channel bias"),
    ("310b", "dtype=fp16 weight_dtype=int8"),
]


def read_options(words):
    return {name: value or True for name, _, value in (w.partition("=") for w in words.split())}


def list_faults(plan):
    in_bounds = breaches(view_checks(plan.basis.problem.kernel), plan.basis.values)
    return [*filter(None, [verdict.verify(plan).fault]), *(each.message for _, each in in_bounds)]


@pytest.fixture(autouse=True)
def _small_samples(monkeypatch):
    monkeypatch.setattr(verdict, "EFFORT", 500_000)


@pytest.mark.parametrize(("chip", "words"), KINDS)
def test_ragged_empty_and_one_row_groups_verify(chip, words):
    tiling = {"BLOCK_M": 32, "BLOCK_N": 64, "BLOCK_K": 192 if "group:96" in words else 128}
    shape = {"group_rows": "0 45 1 0 32 0", "n": 102, "k": 330, **read_options(words)}
    assert list_faults(tiler.plan("grouped-matmul", chip=chip, tiling=tiling, **shape)) == []


@pytest.mark.parametrize("m", [1, 78])
@pytest.mark.parametrize(("chip", "words"), KINDS[3::3])
def test_a_batch_with_a_transposed_verifies(chip, words, m):
    shape = {"m": m, "n": 102, "k": 330, "batch": 2, "trans_a": True, **read_options(words)}
    assert list_faults(tiler.plan("matmul", chip=chip, **shape)) == []


@pytest.mark.parametrize(("groups", "m"), [(1, 1), (9, 4), (3, 96), (3, 98), (4, 131)])
def test_even_routing_is_that_list_of_rows(groups, m):
    rows = [m // groups + (at < m % groups) for at in range(groups)]
    shape = {"chip": "910b", "n": 70, "k": 40, "bias": True, "tiling": {"BLOCK_M": 32}}
    even = tiler.plan("grouped-matmul", groups=groups, m=m, **shape)
    listed = tiler.plan("grouped-matmul", group_rows=rows, **shape | {"tiling": even.tiling})
    assert list_faults(even) == []
    assert (listed.waves, listed.tiling_data) == (even.waves, even.tiling_data)
    assert listed.time_us == pytest.approx(even.time_us, rel=0.02)


def test_the_formula_scales_each_group_of_weights():
    shapes = {"A": (1, 3, 70), "B": (1, 70, 5), "B scales": (1, 3, 5), "bias": (1, 5)}
    options = read_options("dtype=fp16 weight_dtype=int4 granularity=group:32")
    given = MadeUpInputs(shapes, {"k": 70, "trans_a": False, "trans_b": False, **options}, {})
    a, b, scales, bias = (given[name][0] for name in shapes)
    result = formula.multiply(given, slice(0, 1), slice(0, 3), slice(0, 5))[0]
    assert result == pytest.approx(a @ (b * np.repeat(scales, 32, axis=0)[:70]) + bias)


@pytest.mark.parametrize("words", ["dtype=int8 granularity=channel", "dtype=mxfp8"])
def test_a_copy_that_drops_its_scales_fails(words):
    plan = tiler.plan("matmul", chip="950", m=20, n=40, k=100, **read_options(words))
    program = plan.basis.problem.kernel.first_phase(plan.basis.values).program
    move = next(s for s, _ in walk_actions(program) if isinstance(s, Move) and s.scale is not None)
    with patch.dict(vars(move), scale=None):
        assert "should be" in verdict.verify(plan).fault


def test_the_host_hands_over_nothing_that_depends_on_routing():
    even = tiler.plan("grouped-matmul", chip="910b", groups=4, m=64, n=256, k=512, **W8A8)
    shape = {"group_rows": "0 64 0 0", "n": 256, "k": 512, **W8A8}
    skewed = tiler.plan("grouped-matmul", chip="910b", tiling=even.tiling, **shape)
    for name in ("tiling_data", "block_dim", "workspace_bytes"):
        assert getattr(skewed, name) == getattr(even, name)
    assert skewed.figures["even_us"] == pytest.approx(even.time_us)


def test_empty_groups_cost_nothing_and_skew_does():
    shape = {"chip": "910b", "n": 2048, "k": 4096}
    dense = tiler.plan("grouped-matmul", group_rows="16 16", **shape)
    sparse = tiler.plan("grouped-matmul", group_rows="0 16 0 0 16 0", **shape)
    assert sparse.time_us == pytest.approx(dense.time_us)
    even = tiler.plan("grouped-matmul", groups=64, m=1024, **shape)
    assert even.figures["skewed_us"] > even.time_us
    assert any(note.startswith("skew: ") for note in even.notes)


KIB = 1024
SHIPPED = [
    # catlass's examples by number: the options, M x N x K / L0 K, other pins, and the bytes
    ("910b", "groups=8", (256, 128, 256, 64), "l0b_depth=4", {"l0a": 64 * KIB, "l0b": 64 * KIB}),
    ("910b", "groups=8", (128, 256, 256, 64), "l0_depth=4 l0b_depth=2", {"l0a": 64 * KIB}),
    ("950", "groups=8", (256, 256, 256, 64), "", {"l1": 512 * KIB, "l0c": 256 * KIB}),
    *(
        (
            "910b",
            f"{groups} dtype=int8 granularity=token+channel",
            (128, 256, 512, 128),
            "vec_rows=32 ub_depth=2 slots=2",
            {"l1": 384 * KIB, "ub": 167_168, "workspace": 2 * 128 * 256 * 4},
        )
        for groups in ("", "groups=8")
    ),
    (
        "950",
        "groups=8 dtype=int8 granularity=token",
        (256, 256, 512, 128),
        "slots=1",
        {"l1": 512 * KIB},
    ),
    (
        "950",
        "groups=8 dtype=int8 granularity=channel",
        (256, 256, 256, 64),
        "",
        {"l1": 256 * KIB + 8 * 256},
    ),
    (
        "910b",
        "weight_dtype=int8 granularity=tensor",
        (128, 256, 256, 64),
        "widen_rows=128",
        {"ub": 6 * 32_768, "workspace": 2 * 256 * 256 * 2},
    ),
    (
        "910b",
        "dtype=int8 weight_dtype=int4 granularity=tensor",
        (128, 256, 512, 128),
        "widen_rows=96",
        {"ub": 7 * 24_576},
    ),
    (
        "910b",
        "dtype=int4 granularity=token out_dtype=bf16",
        (128, 256, 1024, 256),
        "vec_rows=48 ub_depth=1",
        {"l1": 384 * KIB},
    ),
    ("950", "dtype=mxfp8", (256, 256, 256, 128), "SCALE_K=4096", {"l1": 393_216}),
    ("950", "dtype=mxfp4", (256, 256, 512, 256), "SCALE_K=8192", {"l1": 524_288}),
]


@pytest.mark.parametrize(("chip", "words", "tile", "pins", "expected"), SHIPPED)
def test_catlass_tiles_are_legal_and_have_their_bytes(
    chip, words, tile, pins, expected, cli, write, cpp
):
    tiling = dict(zip(("BLOCK_M", "BLOCK_N", "BLOCK_K", "L0_K"), tile, strict=True))
    tiling |= {"l1_depth": 2, "l0_depth": 2, "l0c_depth": 1, **read_options(pins)}
    op, shape = "grouped-matmul" if "groups" in words else "matmul", LARGE | read_options(words)
    plan = tiler.plan(op, chip=chip, tiling=tiling, **shape)
    used = {name: memory["used"] for name, memory in plan.memory.items()}
    used["workspace"] = (plan.workspace_bytes - (16 << 20)) // plan.block_dim
    assert expected.items() <= used.items()

    options = [f"--{name.replace('_', '-')} {value}" for name, value in shape.items()]
    options += [f"--set {name}={value}" for name, value in tiling.items()]
    header = cli(f"emit {op} --chip {chip} {' '.join(options)} --as catlass").out
    assert "L1TileShape = Catlass::GemmShape<{}, {}, {}>".format(*tile) in header
    cpp([write(header, "tiles.h").name])  # its assertions hold


@pytest.mark.parametrize(
    ("words", "tiling"),
    [
        ("", "BLOCK_M=128 BLOCK_N=256 BLOCK_KA=256 BLOCK_KB=256 L0_K=64"),
        (
            "dtype=int8 granularity=token",
            "BLOCK_M=256 BLOCK_N=128 BLOCK_KA=512 BLOCK_KB=512 L0_K=128 slots=4",
        ),
        (
            "dtype=int8 granularity=token",
            "BLOCK_M=128 BLOCK_N=256 BLOCK_KA=1024 BLOCK_KB=512 L0_K=128 slots=4",
        ),
    ],
)
def test_the_vendors_grouped_tiles_are_legal(words, tiling):
    pins, shape = read_options(f"{tiling} l1_depth=2 l0_depth=2"), LARGE | read_options(words)
    plan = tiler.plan("grouped-matmul", chip="910b", groups=8, tiling=pins, **shape)
    assert plan.memory["l0c"]["used"] == 128 * KIB


@pytest.mark.parametrize(
    ("words", "kernel"),
    [
        ("grouped-matmul --groups 4 --chip 910b", "GroupedMatmulSliceM on"),
        ("grouped-matmul --groups 4 --chip 950 --dtype mxfp4", "GroupedMxMatmulSliceMTla"),
        ("matmul --chip 910b --dtype int8 --granularity token", "QuantMatmulMultiStageWorkspace"),
        ("matmul --chip 950 --dtype int8 --granularity channel", "Give it one group"),
        ("matmul --chip 910b --weight-dtype int4", "It has: int8 x int8 -> fp16|bf16 by token"),
    ],
)
def test_catlass_names_its_kernel_or_those_that_it_has(words, kernel, cli):
    result = cli(f"emit {words} --m 20 --n 1k --k 1k --as catlass")
    assert kernel in " ".join((result.out + result.err).replace("//", "").split())


@pytest.mark.parametrize(
    ("chip", "words", "message"),
    [
        (
            "910b",
            "dtype=fp8",
            "has no fp8. Choose a dtype that it has: fp16, bf16, fp32, int8 or int4",
        ),
        ("950", "dtype=int4", "int8, fp8, mxfp8 or mxfp4"),
        ("910b", "weight_dtype=mxfp4", "may be fp16, int8 or int4, but not mxfp4"),
        ("310p", "dtype=int8 out_dtype=bf16", "can write fp16, fp32, int32 or int8"),
        ("910b", "dtype=int8 granularity=channel out_dtype=int32", "no int32"),
        ("950", "dtype=mxfp8 granularity=channel", "may be mx, but not channel"),
        ("910b", "weight_dtype=int8 granularity=token", "tensor, channel or group:N"),
        ("910b", "weight_dtype=int4 granularity=group:48", "multiple of 32"),
        ("910b", "granularity=chanel", "Did you mean 'channel'"),
        ("910b", "dtype=int8 granularity=group:64 bias", "Leave out --bias"),
        ("910b", "weight_dtype=int4 n=33", "make --n even"),
        ("a100", "weight_dtype=int8", "not modelled on a100"),
    ],
)
def test_what_a_chip_lacks_is_refused_with_what_it_has(chip, words, message):
    with pytest.raises(InputError, match=re.escape(message)):
        tiler.plan("matmul", chip=chip, **LARGE | read_options(words))


def test_a_quantised_plan_states_its_own_error(write):
    errors = "{rows: 7, median_error: 0.2, p90_error: 0.5}"
    chip = write(f"extends: 910b\naccuracy:\n  quantised matmul: {errors}", "lab.yaml")
    shape = {"chip": chip, "m": 16, "n": 16, "k": 32}
    assert tiler.plan("matmul", **shape, **W8A8).accuracy["rows"] == 7
    assert tiler.plan("matmul", **shape, dtype="int8").accuracy is None


def test_validate_keeps_to_the_pins_that_only_a_quantised_kernel_has(write):
    header = "op,chip,m,n,k,dtype,weight_dtype,granularity,vec_rows,widen_rows,time_us"
    file = write(f"{header}\nmatmul,910b,64,64,64,int8,int4,token,3,5,20\n", "times.csv")
    (row,) = read_measurements([str(file)])
    assert row.problem.pins == {"vec_rows": 3, "widen_rows": 5}
