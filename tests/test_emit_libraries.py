"""The forms for libraries keep those libraries' rules, which are written out again here."""

import csv
import random
import re
import sys
from types import SimpleNamespace

import pytest

import tiler
from tiler.checks.tcube import check_tcube
from tiler.ir.check import breaches
from tiler.ir.dtypes import parse_dtype
from tiler.ir.expr import as_expr
from tiler.ir.fields import TCUBE_FIELDS

RECOMMENDED = {
    **{"usedCoreNum": 24, "singleCoreM": 128, "singleCoreN": 256, "singleCoreK": 4096},
    **{"baseM": 128, "baseN": 256, "baseK": 64, "dbL0A": 2, "dbL0B": 2, "dbL0C": 1},
    **{"stepM": 1, "stepN": 1, "stepKa": 8, "stepKb": 4, "depthA1": 16, "depthB1": 8},
}


def broken(fields, chip="910b", dtype="fp16", trans_a=False, trans_b=False):
    values = {name: as_expr(int(fields.get(name, 0))) for name in TCUBE_FIELDS}
    checks = check_tcube(values, tiler.load_chip(chip), parse_dtype(dtype), trans_a, trans_b)
    return [breach.message for _, breach in breaches(checks, {})]


def matmul(seed, chips):
    rng = random.Random(seed)
    chip = rng.choice(chips)
    dtype = rng.choice(["fp16", "int8"] if chip == "310p" else ["fp16", "int8", "fp32", "bf16"])
    flags = [flag for flag in ("trans-a", "trans-b", "bias") if rng.random() < 0.4]
    words = [f"--{side} {int(2 ** rng.uniform(0, 14))}" for side in "mnk"]
    if chip == "310p":
        words[1] = f"--n {16 * int(2 ** rng.uniform(0, 10))}"
    words += [f"--{flag}" for flag in flags]
    return f"emit matmul {' '.join(words)} --dtype {dtype} --chip {chip}", chip, dtype, flags


def test_the_vendors_own_tilings_pass(shared):
    with (shared / "ascend/matmul-v3-unit-test-tilings.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert len(rows) == 49
    for row in rows:
        if row["chip"] == "310P":  # the table leaves it out; MatMulV3 always sets this there
            row["transLength"] = 128 << 10
        assert not broken(
            row, row["chip"], row["dtype"], row["transA"] == "1", row["transB"] == "1"
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"usedCoreNum": 25}, "usedCoreNum"),
        ({"singleCoreK": 0}, "singleCoreK is 0"),
        ({"dbL0C": 2}, "L0C"),
        ({"dbL0A": 3}, "dbL0A is 3"),
        ({"baseK": 80, "stepKa": 1, "stepKb": 1, "depthA1": 1, "depthB1": 1}, "L0B"),
        ({"isBias": 1}, "L1"),
        ({"baseM": 120}, "multiple of 16"),
        ({"baseK": 56}, "multiple of 16"),
        ({"depthA1": 12}, "once or twice"),
        ({"stepM": 2}, "all of singleCoreK"),
        ({"stepKa": 6, "depthA1": 12}, "divides the other"),
    ],
)
def test_each_rule_can_fail(change, message):
    assert broken(RECOMMENDED) == []
    (found,) = broken({**RECOMMENDED, **change})
    assert message in found


def test_a_kernel_files_tcube_is_checked(write):
    fields = {"t": {"type": "TCubeTiling", "dtype": "fp16", "fields": {**RECOMMENDED, "dbL0C": 2}}}
    buffers = "buffers: [{name: x, memory: ub, dtype: fp16, shape: [64]}]"
    file = write(f"chip: 910b\n{buffers}\nfields: {fields}")
    assert [(finding.rule, finding.line) for finding in tiler.check(file).findings] == [
        ("overflow", 3)
    ]


def tcube_of(text):
    return {name: int(value) for value, name in re.findall(r"(\d+), +// (\w+)", text)}


@pytest.mark.parametrize("seed", range(24))
def test_tcube(seed, cli):
    words, chip, dtype, flags = matmul(seed, ["910b", "910b4", "950", "310p"])
    fields = tcube_of(cli(f"{words} --as tcube").out)
    assert tuple(fields) == TCUBE_FIELDS
    assert fields["isBias"] == ("bias" in flags)
    assert not broken(fields, chip, dtype, "trans-a" in flags, "trans-b" in flags)
    tile_of_c = fields["baseM"] * fields["baseN"] * (2 if "16" in dtype else 4)
    if chip == "310p":
        assert tile_of_c <= fields["transLength"] <= 256 << 10
    else:
        assert fields["transLength"] == 0


@pytest.mark.parametrize(
    ("options", "tiles", "length"),
    [
        ("--chip 310p", (256, 256, 64), 256 * 256 * 2),
        ("--chip 910a", (256, 256, 64), 256 * 256 * 2),
        ("--chip 310b", (128, 256, 64), 128 * 256 * 2),
        ("--chip 310p --dtype int8", (128, 256, 64), 128 * 256 * 4),
        ("--chip 310p", (128, 16, 384), 128 * 384 * 2),
        ("--chip 310p", (128, 16, 256), 128 * (256 + 16) * 2),  # padded against bank conflicts
        ("--chip 310p --trans-a", (128, 16, 256), 256 * 128 * 2),
        ("--chip 310p", (16, 256, 128), 128 * (256 + 16) * 2),
        ("--chip 310p --b-nz", (16, 256, 128), 16 * 256 * 2),  # B needs no conversion
    ],
)
def test_trans_length_is_the_largest_piece_that_passes_through_ub(options, tiles, length, cli):
    pins = "--set BLOCK_M={} --set BLOCK_N={} --set BLOCK_K={}".format(*tiles)
    text = cli(f"emit matmul --m 4k --n 4k --k 4k {options} {pins} --as tcube").out
    assert tcube_of(text)["transLength"] == length


def test_the_310p_needs_a_trans_length():
    fields = {**RECOMMENDED, "usedCoreNum": 8}
    assert broken({**fields, "transLength": 1 << 17}, "310p") == []
    (found,) = broken(fields, "310p")
    assert "transLength is 0" in found


@pytest.mark.parametrize("seed", range(12))
def test_catlass(seed, cli):
    words, chip, dtype, _ = matmul(seed, ["910b", "950"])
    shapes = re.findall(r"GemmShape<(\d+), (\d+), (\d+)>", cli(f"{words} --as catlass").out)
    (m, n, k1), (m0, n0, k0) = (map(int, shape) for shape in shapes)
    size = parse_dtype(dtype).size
    assert (m, n) == (m0, n0)
    assert k0 <= k1
    assert 2 * (m + n) * k1 * size <= 512 << 10
    assert 2 * max(m, n) * k0 * size <= 64 << 10
    assert m * n * 4 <= (256 if chip == "950" else 128) << 10
    assert all(side * size % 32 == 0 for side in (m, n, k1, k0))


@pytest.mark.parametrize(
    ("options", "kernel"),
    [
        ("--chip 910b", "BasicMatmul on"),
        ("--chip 910b --batch 3", "BatchedMatmul"),
        ("--chip 910b --bias", "MatmulBias"),
        ("--chip 950 --bias", "BasicMatmulTla"),
    ],
)
def test_catlass_names_the_kernel_for_the_problem(options, kernel, cli):
    assert kernel in cli(f"emit matmul --m 1k --n 1k --k 1k {options} --as catlass").out


@pytest.mark.parametrize("op", ["matmul --m 999 --n 4k --k 70", "flash-attn --seq 5000 --causal"])
def test_triton(op, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", SimpleNamespace(Config=dict))
    names = {}
    exec(cli(f"emit {op} --chip 910b --as triton").out, names)
    assert len({tuple(config.values()) for config in names["CONFIGS"]}) == 5
    for config in names["CONFIGS"]:
        assert isinstance(config.pop("multibuffer"), bool)
        assert all(
            name.startswith("BLOCK_") and size.bit_count() == 1 for name, size in config.items()
        )


def test_triton_doubles_its_buffers_only_where_l1_holds_them(cli):
    words = "emit matmul --m 4k --n 4k --k 4k --chip 910b --set BLOCK_M=128 --set BLOCK_N=256"
    assert '"multibuffer": True' in cli(f"{words} --set BLOCK_K=256 --as triton").out
    assert '"multibuffer": False' in cli(f"{words} --set BLOCK_K=512 --as triton").out


@pytest.mark.parametrize("form", ["struct", "macro", "host"])
def test_cross_entropy_says_whose_kernel_reads_it(form, cli):
    def heading(chip):
        text = cli(f"emit cross-entropy --rows 64 --vocab 3 --chip {chip} --as {form}").out
        return text.replace("\n// ", " ")

    assert re.search("drop-in only .* 14270.* e5c3fa93, the struct has nine fields", heading("950"))
    assert "no drop-in on 910b2" in heading("910b")


SQUARE = "matmul --m 1k --n 1k --k 1k"
LOSS = "cross-entropy --rows 1M --chip 950"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("matmul --m 1k --n 1k --k 1k --chip 310p --as catlass", 2, "does not support 310p3"),
        ("matmul --m 1k --n 1k --k 1k --chip a3 --as catlass --set l1_depth=3", 1, "l1_depth 2"),
        ("matmul --m 1k --n 1k --k 1k --chip a3 --as pto", 2, "has no form pto"),
        ("matmul --m 1k --n 1000 --k 1k --b-nz --chip a3 --as tcube", 2, "for an NZ input"),
        (f"{SQUARE} --batch 2 --bias --chip a3 --as catlass", 2, "adds no bias"),
        ("matmul --m 1k --n 1k --k 48 --b-nz --dtype int8 --chip a3 --as tcube", 2, "k in 32s"),
        ("matmul --m 1k --n 1000 --k 1k --chip 310p --as tcube", 2, "multiples of 16 on 310p3"),
        (
            f"{SQUARE} --dtype fp32 --trans-b --chip a3 --set L0_K=8 --set BLOCK_K=64 --as tcube",
            1,
            "BLOCK_KB 8 where L0_K is 8",
        ),
        (
            f"{SQUARE} --chip 310p --set BLOCK_M=256 --set BLOCK_K=1k --as tcube",
            1,
            "transLength fits UB",
        ),
        (
            f"{SQUARE} --dtype int8 --bias --chip 310p --set BLOCK_M=256 --set BLOCK_N=256 "
            "--as tcube",
            1,
            "local workspace fits UB",
        ),
        (f"{SQUARE} --chip 310p --as triton", 2, "does not support 310p3"),
        (f"{SQUARE} --b-nz --chip a3 --as triton", 2, "no NZ layout"),
        (f"{SQUARE} --chip a3 --set split_k=2 --as triton", 1, "split_k 1"),
        (f"{SQUARE} --chip a100 --set split_k=2 --as triton", 1, "split_k 1"),
        (f"{SQUARE} --chip a3 --set BLOCK_K=64 --set BLOCK_KA=128 --as triton", 1, "to equal"),
        ("flash-attn --seq 1 --kv-seq 8k --chip a3 --set kv_split=2 --as triton", 1, "kv_split 1"),
        (f"{LOSS} --vocab 2 --set row_depth=1", 1, "row_depth 2"),
        (f"{LOSS} --vocab 2 --set row_depth=1 --as host", 1, "row_depth 2"),
        (f"{LOSS} --vocab 2 --set path=broadcast --as macro", 1, "flat path up to 8"),
        (f"{LOSS} --vocab 20 --set path=flat", 1, "broadcast path above 8"),
        (f"{LOSS} --vocab 200 --set aPerLoop=16 --as bin", 1, "aPerLoop 8"),
    ],
)
def test_what_a_library_cannot_do_is_refused(words, status, message, cli):
    result = cli(f"emit {words}")
    assert result.status == status
    assert message in result.err
