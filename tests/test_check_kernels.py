"""Each kind of fault in a kernel file: found, placed, and gone once it is mended."""

import csv
import re
from itertools import product

import pytest
from conftest import ROOT
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tiler

X = "{name: x, memory: ub, dtype: fp32, shape: [256]}"


def only(*buffers):
    return f"buffers: [{', '.join(buffers)}]\n"


def int8(name, size, more=""):
    return f"{{name: {name}, dtype: int8, shape: [{size}], memory: ub, {more}}}"


# The rule, the file's body, the last n that passes and the first that fails.
FAULTS = [
    ("overflow", only(int8("x", "n", "count: 2")) + "reserve: 0", 98304, 98305),
    ("overflow", only("{name: x, memory: l0b, dtype: fp16, shape: [n, 256]}"), 128, 129),
    ("overflow", only(int8("x", "n", "align: 64"), int8("y", 196512)) + "reserve: 0", 64, 65),
    (
        "overflow",
        only(int8("x", "n", "phase: a"), int8("y", "100k", "phase: b"), int8("z", "8k"))
        + "reserve: 0",
        188416,
        188417,
    ),
    ("overflow", only(int8("x", "100k"), int8("y", "100k", "when: n > 5")), 5, 6),
    ("overflow", only(int8("x", 64, "offset: n")) + "reserve: 0", 196544, 196576),
    (
        "overflow",
        only("{name: x, memory: ub, dtype: fp16, shape: [4k, n], pad_rows: true}"),
        16,
        17,
    ),
    ("overflow", only(int8("x", "n * n * n * n + 1")), 16, 65536),
    ("reserved", only(int8("x", "n")) + "reserve: {ub: 16k}", 180224, 180225),
    ("alignment", only(X) + "copies: [{buffer: x, elements: n}]", 8, 4),
    ("alignment", only(X) + "copies: [{buffer: x, elements: 3, padded: true, offset: n}]", 8, 4),
    ("alignment", only(int8("x", 4, "offset: n")), 32, 8),
    ("alignment", only(X) + "accesses: [{buffer: x, offset: n, elements: 1, align: 32}]", 8, 2),
    (
        "alignment",
        only("{name: b, memory: l0b, dtype: int8, shape: [n, 16], granules: [k, n]}"),
        64,
        48,
    ),
    ("out-of-bounds", only(X) + "accesses: [{buffer: x, offset: n, elements: 64}]", 192, 193),
    ("out-of-bounds", only(X) + "accesses: [{buffer: x, offset: 4 - n, elements: 1}]", 4, 5),
    (
        "out-of-bounds",
        only(X) + "copies: [{buffer: x, rows: n, elements: 1, padded: true}]",
        32,
        33,
    ),
    ("out-of-bounds", only(int8("x", "n", "offset: 0"), int8("y", 32, "offset: 64")), 64, 65),
    ("out-of-bounds", only(int8("x", "n"), int8("y", 32, "offset: 64")), 64, 65),
    (
        "out-of-bounds",
        only(X)
        + "tensors: [{name: w, dtype: fp32, shape: [n]}]\n"
        + "copies: [{buffer: x, tensor: w, elements: 16}]",
        16,
        15,
    ),
    ("block-dim", only(X) + "block_dim: [n, 256]", 255, 256),
    ("block-dim", only(X) + "block_dim: n", 1, 0),
    ("out-of-bounds", only(X) + "copies: [{buffer: x, elements: n, padded: true}]", 1, -7),
    ("overflow", only(int8("x", "n", "phase: 'a, b'"), int8("y", "64k", "phase: b")), 32, 140000),
    ("overflow", "let:\n  m: |\n    32  # header\n    + n\n" + only(int8("x", "m")), 1, 200000),
    ("alignment", only(int8("x", "16, n", "granules: [m, k], pad_rows: true")), 64, 48),
    ("limit", only(int8("x", 32, "count: n")), 64, 65),
    ("limit", only(int8("x", "100k"), int8("y", "n")), 1, -90000),
    ("limit", only(X) + "instructions: [{repeats: n}]", 255, 256),
    ("limit", only(X) + "instructions: [{mmad: [16, 16, n]}]", 4095, 4096),
    ("limit", only(int8("x", "180k")) + "copies: [{buffer: x, rows: n, elements: 32}]", 4095, 4096),
    ("require", only(X) + "require: [used(ub) + n <= 2k]", 1024, 1025),
    ("require", only(X) + "splits: [{total: n, cores: 32, share: 9}]", 288, 289),
    ("require", only(X) + "splits: [{total: n, cores: 32, share: 9}]", 280, 279),
    ("field-range", only(X) + "fields: {bytes: {type: uint16_t, value: 4 * n}}", 16383, 16384),
    ("field-range", only(X) + "fields: {rest: {type: uint32, value: 9 - n}}", 9, 10),
    ("field-range", only(X) + "fields: {big: {type: int64_t, value: n << 60}}", 7, 8),
]


@pytest.mark.parametrize(("rule", "body", "good", "bad"), FAULTS)
def test_each_fault_is_found_at_its_boundary(write, rule, body, good, bad):
    file = write(f"chip: 910b\nparams: {{n: [{good}, {bad}]}}\n{body}\n")
    verdict = tiler.check(file)
    (finding,) = verdict.findings
    assert (verdict.ok, finding.rule, finding.values) == (False, rule, {"n": bad})
    assert (finding.failing_points, finding.points) == (1, 2)
    assert finding.line >= 3
    assert tiler.check(file, values={"n": good}, strict=True).ok
    for value in re.findall(r"n [<>]?= (\d+) (?:fits|passes)", finding.fix):
        assert tiler.check(file, values={"n": value}).ok


def test_the_safe_limit_and_many_queue_buffers_only_warn(write):
    file = write(
        "chip: 910b\n" + only("{name: x, position: VECIN, dtype: int8, shape: [21k], count: 9}")
    )
    verdict = tiler.check(file)
    assert verdict.ok
    assert {(f.rule, f.severity) for f in verdict.findings} == {
        ("reserved", "warning"),
        ("limit", "warning"),
    }
    assert not tiler.check(file, strict=True).ok


def test_chips_dtypes_and_tuples_multiply(write):
    file = write("""
        chip: [910b, 950]
        params: {T: [fp16, float]}
        shapes: [{N: 100, n: 256}, {N: 200, n: 256}, {N: 16, n: 1k}]
        buffers: [{name: x, memory: ub, dtype: T, shape: [N, n]}]
        """)
    verdict = tiler.check(file)
    assert [(k.chip, k.points, k.failing_points) for k in verdict.kernels] == [
        ("910b2", 6, 1),
        ("950pr_9589", 6, 0),
    ]
    assert verdict.findings[0].values == {"N": 200, "n": 256, "T": "fp32"}


def test_a_chip_without_padded_copies(write):
    file = write("chip: 310p\n" + only(X) + "copies: [{buffer: x, elements: 3, padded: yes}]")
    assert "310p3 has no padded copy" in tiler.check(file).findings[0].message


def test_a_fix_keeps_the_other_rules_and_holds_at_every_point(write):
    file = write("""
        chip: 910b
        params: {BLOCK_M: 256, width: "1:500"}
        buffers: [{name: x, memory: ub, dtype: fp32, shape: [BLOCK_M, width]}]
        require: [BLOCK_M % 16 == 0]
        """)
    finding = tiler.check(file).findings[0]
    assert finding.fix == "BLOCK_M <= 96 fits; or width <= 192 fits"
    assert (finding.values["width"], finding.failing_points, finding.excess) == (193, 308, 1024)
    assert finding.worst == {"values": {"BLOCK_M": 256, "width": 500}, "excess": 315392}
    assert finding.buffers[0]["formula"] == "BLOCK_M × width × 4 B"


@pytest.mark.parametrize(("other", "offered"), [(1024, True), (195584, False)])
def test_padding_is_offered_only_if_it_fits(write, other, offered):
    body = only(X, int8("y", other)) + "accesses: [{buffer: x, elements: 272}]"
    fix = tiler.check(write(f"chip: 910b\n{body}")).findings[0].fix
    assert (fix == "pad x by 16 elements") is offered


def test_padding_counts_from_the_declared_size(write):
    text = "chip: 910b\nparams: {n: 3}\naccesses: [{buffer: x, elements: 40}]\n"
    file = write(text + only(int8("x", "n")))
    assert tiler.check(file).findings[0].fix == "pad x by 37 elements"
    assert tiler.check(file, values={"n": 3 + 37})
    placed = write(text + only(int8("x", "n"), int8("y", 32, "offset: 32")))
    assert not tiler.check(placed)
    assert "pad" not in tiler.check(placed).findings[0].fix


def test_a_formula_that_repeats_itself_prints_at_once(write):
    file = write("chip: 910b\nparams: {n: 1M}\n" + only(int8("x", " or ".join("n" * 50))))
    assert "..." in tiler.check(file).findings[0].buffers[0]["formula"]


@pytest.mark.slow
@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 300), st.integers(1, 90), st.integers(1, 4), st.integers(40, 900))
def test_a_range_is_judged_as_its_points_are(write, low, step, more, rows):
    file = write(f"""
        chip: 910b
        params: {{a: {{min: {low}, max: {low + more * step}, step: {step}}}, b: [{rows}, 64, 7]}}
        let: {{wide: "next_pow2(a) if a > 100 else a"}}
        buffers: [{{name: x, memory: ub, dtype: fp32, shape: [wide, b]}}]
        copies: [{{buffer: x, elements: 2 * a, when: b > 7}}]
        block_dim: a * b
        """)
    whole = tiler.check(file)
    points = product(range(low, low + more * step + 1, step), dict.fromkeys((rows, 64, 7)))
    each = [tiler.check(file, values={"a": a, "b": b}) for a, b in points]
    assert whole.ok == all(one.ok for one in each)
    assert whole.kernels[0].failing_points == sum(not one.ok for one in each)
    assert whole.kernels[0].memory["ub"]["used"] == max(
        v.kernels[0].memory["ub"]["used"] for v in each
    )
    alone = [finding for one in each for finding in one.findings]
    assert {f.rule for f in whole.findings} == {f.rule for f in alone}
    for finding in whole.findings:
        assert (finding.message, finding.values) in [(f.message, f.values) for f in alone]


@pytest.mark.slow
def test_the_examples():
    matmul = tiler.check(ROOT / "examples" / "matmul-in-ub.yaml")
    assert matmul.kernels[0].memory["ub"]["used"] == 81920
    assert tiler.check(ROOT / "examples" / "attention-plan.yaml", strict=True).ok

    small = ROOT / "examples" / "small-vocabulary.yaml"
    assert [v for v in range(1, 9) if not tiler.check(small, values={"V": v}).ok] == [3, 5, 6, 7]
    assert tiler.check(small).findings[0].excess == 16
    assert tiler.check(small, values={"padding": 64}, strict=True).ok


@pytest.mark.parametrize(("chip", "kib"), [("910b", 192), ("310p", 256)])
def test_the_largest_textbook_attention_block(chip, kib):
    sides = range(16, 1025, 16)
    fitting = (r * c for r in sides for c in sides if 768 * r + 512 * c + 4 * r * c <= kib * 1024)
    plan = tiler.plan(ROOT / "examples" / "textbook-attention.yaml", chip=chip)
    assert plan.tiling["Br"] * plan.tiling["Bc"] == max(fitting)
    assert plan.time_us is None


FREE = """
    chip: 910b
    params: {n: [600, 720, 840], T: [fp32, fp16]}
    free: {tile: "1:1000"}
    maximize: tile
    buffers: [{name: x, memory: ub, dtype: T, shape: [tile, 1k]}]
    require: [n % tile == 0]
    """


def test_the_largest_tile_serves_every_point(write, cli):
    file = write(FREE)
    assert tiler.plan(file).tiling == {"tile": 40}
    assert tiler.plan(file, n=720, T="fp16").tiling == {"tile": 90}
    assert tiler.plan(file, n=720, T="fp16", reserve="100k").tiling == {"tile": 45}
    with pytest.raises(tiler.NoTilingError, match=r"kernel.yaml:5: overflow"):
        tiler.plan(file, tiling={"tile": 60})

    saved = file.with_name("plan.yaml")
    assert cli("plan", file, "-o", saved).status == 0
    (kernel,) = tiler.check(saved, strict=True).kernels
    assert (kernel.points, kernel.notes) == (6, [])


def test_the_public_failures(shared):
    folder = shared / "checks" / "cases"
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        verdict = tiler.check(folder / row["file"])
        errors = [finding for finding in verdict.findings if finding.severity == "error"]
        (kernel,) = verdict.kernels
        first = dict(pair.split("=") for pair in row["first_failing"].split())
        assert verdict.ok == (row["verdict"] == "ok"), row["file"]
        assert "+".join(sorted({finding.rule for finding in errors})) == row["rule"]
        assert kernel.memory[row["memory"]]["used"] == int(row["max_total_bytes"])
        assert (kernel.points, kernel.failing_points) == (
            int(row["points"]),
            int(row["failing_points"]),
        )
        assert not errors or {n: int(v) for n, v in first.items()} in [f.values for f in errors]
