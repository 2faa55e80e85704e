"""The fused row operators, and what elementwise has besides plain chains."""

import pytest
from mutants import drop_tail, list_mutants, shift_offset, swap_opcode
from problems import problem_of

import tiler
from tiler.checks.bounds import view_checks
from tiler.interpret import verify as verdict
from tiler.ir.check import breaches
from tiler.search.solve import solve

MIXED = {"dtype": "fp32", "y_dtype": "bf16", "out_dtype": "fp16"}
KERNELS = [
    ("add-rms-norm", "310p", {}),
    ("add-rms-norm", "910b", {"dtype": "fp32"}),
    ("add-rms-norm", "910b", {"out_dtype": "int8", "scales": "smoothed"}),
    ("add-rms-norm", "950", {"out_dtype": "mxfp4"}),
    ("layer-norm", "910b", {"dtype": "bf16"}),
    ("layer-norm", "310p", {"out_dtype": "int8", "scales": "static"}),
    ("rms-norm-grad", "910b", {}),
    ("swiglu", "910b", {}),
    ("swiglu", "950", {"dtype": "fp32", "out_dtype": "fp8"}),
    ("dynamic-quant", "910b", {"out_dtype": "int4", "batch_rows": True}),
    ("dynamic-quant", "950", {"out_dtype": "mxfp8"}),
    ("rope", "910b", {"heads": 3}),
    ("rope", "950", {"dtype": "fp32"}),
    ("elementwise", "910b", {"fn": "add+mask+div", "broadcast": "row", "dtype": "bf16"}),
    ("elementwise", "950", {"fn": "mul+gelu", "broadcast": "column", **MIXED}),
]
SMALL = {"tile": 512, "cores": 2, "depth": 1}


@pytest.fixture(autouse=True)
def _small_samples(monkeypatch):
    monkeypatch.setattr(verdict, "EFFORT", 500_000)


def assert_sound(plan):
    result = verdict.verify(plan)
    assert (result.fault, result.unchecked) == (None, [])
    assert breaches(view_checks(plan.basis.problem.kernel), plan.basis.values) == []


@pytest.mark.parametrize(("op", "chip", "options"), KERNELS)
def test_one_row_ragged_rows_and_chunks(op, chip, options):
    keys = set()
    for rows, cols in ((1, 4), (1, 2500), (23, 100), (9, 128), (3, 1100)):
        plan = solve(problem_of(op, chip, {"rows": rows, "cols": cols, **options}, SMALL))
        assert_sound(plan)
        keys.add(plan.tiling_key)
    assert keys == {0, 1}
    with pytest.raises(tiler.InputError, match="at least 1"):
        tiler.plan(op, chip=chip, rows=0, cols=8, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"fn": "cast", "out_dtype": "fp32"},
        {"fn": "cast", "out_dtype": "bf16"},
        {"fn": "cast", "dtype": "fp32", "out_dtype": "bf16"},
        {"fn": "div+sigmoid", **MIXED},
        {"fn": "adamw", "dtype": "fp32", "y_dtype": "bf16"},
        {"fn": "amsgrad"},
    ],
)
def test_casts_and_updates(options):
    for elements in (1, 1301):
        assert_sound(
            solve(problem_of("elementwise", "910b", {"elements": elements, **options}, SMALL))
        )


@pytest.mark.parametrize(
    ("op", "shape"),
    [
        ("add-rms-norm", {"cols": 100, "out_dtype": "int8"}),
        ("layer-norm", {"cols": 100}),
        ("rms-norm-grad", {"cols": 100}),
        ("rms-norm-grad", {"cols": 600}),
        ("rope", {"cols": 100}),
    ],
)
def test_every_opcode_and_offset_matters(op, shape):
    plan = solve(problem_of(op, "910b", {"rows": 1, **shape}, SMALL))
    for change in (swap_opcode, shift_offset, drop_tail):
        assert {verdict.verify(mutant).ok for mutant in list_mutants(plan, change)} == {False}


def test_rows_in_chunks_add_to_dgamma_in_groups():
    assert_sound(solve(problem_of("rms-norm-grad", "910b", {"rows": 67, "cols": 520}, SMALL)))


@pytest.mark.parametrize(
    ("op", "options", "cols", "tile", "depth", "element_bytes"),
    [
        ("add-rms-norm", {}, 12288, 12288, 1, 14),
        ("add-rms-norm", {"dtype": "fp32"}, 10240, 10240, 1, 16),
        ("add-rms-norm", {}, 24192, 12096, 1, 14),  # the vendor has a slot for x2: 16
        ("add-rms-norm", {"dtype": "fp32"}, 19392, 9696, 1, 16),  # likewise, 20
        ("add-rms-norm", {}, 4096, 8192, 2, 16 + 2 / 2),
        ("add-rms-norm", {}, 2000, 10000, 2, 16 + 2 / 5),  # it repeats gamma for each row: 18
        ("layer-norm", {}, 24000, 24000, 1, 8),
        ("rms-norm-grad", {}, 6080, 6080, 2, 24 + 8),
        ("rms-norm-grad", {"dtype": "fp32"}, 1520, 6080, 2, 24 + 8 / 4),
        ("rms-norm-grad", {}, 8192, 4096, 2, 24 + 12),
        ("swiglu", {}, 4096, 8192, 2, 20),
        ("swiglu", {"dtype": "fp32"}, 4096, 6144, 2, 24),  # it also has scratch: 28
        ("rope", {"dtype": "fp32"}, 128, 6016, 2, 32),
        ("rope", {}, 896, 3584, 2, 32),  # it budgets for 48
        ("dynamic-quant", {}, 14336, 14336, 2, 13),
        ("dynamic-quant", {}, 17408, 17408, 1, 11),
        ("dynamic-quant", {}, 20480, 10240, 1, 11),
        ("dynamic-quant", {"scales": "smoothed"}, 10240, 10240, 2, 13 + 4),  # it keeps 2 more
        ("elementwise", {"fn": "amsgrad", "dtype": "fp32"}, 0, 2432, 2, 72),
    ],
)
def test_the_vendors_tiles(op, options, cols, tile, depth, element_bytes):
    sizes = {"rows": 4096, "cols": cols} if cols else {"elements": "1M"}
    pins = {"tile": tile, "depth": depth, "cores": 48}
    plan = solve(problem_of(op, "910b", sizes | options, pins))
    assert 0 <= plan.memory["ub"]["used"] - tile * element_bytes <= 384  # statistics


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dynamic-quant --out-dtype mxfp8", "that it has: fp16, bf16, fp32, int8, int4."),
        ("dynamic-quant --out-dtype fp16", "elementwise --fn cast"),
        ("dynamic-quant --out-dtype int64", "unknown output dtype"),
        ("dynamic-quant --out-dtype int4 --cols 7", "odd number"),
        ("add-rms-norm --scales static", "is for a quantised result"),
        ("add-rms-norm --out-dtype mxfp4 --scales static --chip 950", "Leave out --scales"),
        ("layer-norm --dtype bf16 --chip 310p", "fp16, fp32"),
        ("swiglu --cols 7", "give a multiple of 2"),
        ("rope --cols 7", "give a multiple of 2"),
        ("elementwise --elements 8", "go together"),
        ("elementwise --broadcast row --fn relu", "no second input"),
        ("elementwise --broadcast row --fn adamw", "takes no --broadcast"),
        ("elementwise --broadcast row --fn adamw+relu", "stand alone"),
        ("elementwise --broadcast row --y-dtype bf16 --chip 310p", "that it has: fp16, fp32."),
    ],
)
def test_what_cannot_run_is_refused(line, message, cli):
    op, _, options = line.partition(" ")
    chip = "" if "--chip" in line else "--chip 910b"
    result = cli(f"plan {op} --rows 8 --cols 8 {options} {chip}")
    assert (result.status, message in " ".join(result.err.split())) == (2, True), result.err


def test_short_rows_are_advised_to_share_instructions(cli):
    assert "--batch-rows" in cli("plan dynamic-quant --rows 64k --cols 128 --chip 910b").out


def test_idle_cores_share_rows_that_have_no_statistics():
    shape = {"chip": "950", "rows": 2, "cols": "256k"}
    assert tiler.plan("dynamic-quant", out_dtype="mxfp8", **shape).block_dim > 8
    assert tiler.plan("dynamic-quant", **shape).block_dim == 2


def test_a_chain_with_a_broadcast_says_what_fusing_saves():
    shape = {"rows": 1024, "cols": 1024, "broadcast": "row", "out_dtype": "fp32"}
    plan = tiler.plan("elementwise", chip="910b", fn="add+relu+cast", **shape)
    assert plan.figures["saved_bytes"] == pytest.approx(2 * 2 * 2 << 20, rel=0.01)
