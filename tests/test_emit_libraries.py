"""The forms for libraries keep those libraries' rules, which are written out again here."""

import csv
import random
import re
import sys
from types import SimpleNamespace

import pytest

import tiler
from tiler.model.check import breaches
from tiler.model.dtypes import parse_dtype
from tiler.model.expr import as_expr
from tiler.model.fields import TCUBE_FIELDS
from tiler.rules.tcube import tcube_checks

RECOMMENDED = {
    **{"usedCoreNum": 24, "singleCoreM": 128, "singleCoreN": 256, "singleCoreK": 4096},
    **{"baseM": 128, "baseN": 256, "baseK": 64, "dbL0A": 2, "dbL0B": 2, "dbL0C": 1},
    **{"stepM": 1, "stepN": 1, "stepKa": 8, "stepKb": 4, "depthA1": 16, "depthB1": 8},
}


def broken(fields, chip="910b", dtype="fp16", trans_a=False, trans_b=False):
    values = {name: as_expr(int(fields.get(name, 0))) for name in TCUBE_FIELDS}
    checks = tcube_checks(values, tiler.load_chip(chip), parse_dtype(dtype), trans_a, trans_b)
    return [breach.message for _, breach in breaches(checks, {})]


def matmul(seed, chips):
    rng = random.Random(seed)
    chip = rng.choice(chips)
    dtype = rng.choice(["fp16", "int8"] if chip == "310p" else ["fp16", "int8", "fp32", "bf16"])
    flags = [flag for flag in ("trans-a", "trans-b", "bias") if rng.random() < 0.4]
    words = [f"--{side} {int(2 ** rng.uniform(0, 14))}" for side in "mnk"]
    words += [f"--{flag}" for flag in flags]
    return f"emit matmul {' '.join(words)} --dtype {dtype} --chip {chip}", chip, dtype, flags


def test_the_vendors_own_tilings_pass(shared):
    with (shared / "ascend/matmul-v3-unit-test-tilings.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert len(rows) == 49
    for row in rows:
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


@pytest.mark.parametrize("seed", range(24))
def test_tcube(seed, cli):
    words, chip, dtype, flags = matmul(seed, ["910b", "910b4", "950", "310p"])
    fields = {
        name: int(v) for v, name in re.findall(r"(\d+), +// (\w+)", cli(f"{words} --as tcube").out)
    }
    assert tuple(fields) == TCUBE_FIELDS
    assert fields["isBias"] == ("bias" in flags)
    assert not broken(fields, chip, dtype, "trans-a" in flags, "trans-b" in flags)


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
    ("seq", "kv_seq", "dim"), [(16, 128, 64), (1152, 2304, 128), (8192, 8192, 256)]
)
def test_pto(seq, kv_seq, dim, cli):
    text = cli(
        f"emit flash-attn --seq {seq} --kv-seq {kv_seq} --head-dim {dim} --chip a3 --as pto"
    ).out
    c = {name: int(value) for name, value in re.findall(r"int (\w+) = (\d+)", text)}
    assert seq % c["CUBE_S0"] == kv_seq % c["TILE_S1"] == c["TILE_S1"] % c["CUBE_S1"] == 0
    assert c["CUBE_S0"] / (2 * c["TILE_S1"] / c["CUBE_S1"]) % 8 == 0


def test_the_headers_compile(cli, cpp, tmp_path):
    for form in ("tcube", "catlass", "pto"):
        op = "flash-attn --seq 4k" if form == "pto" else "matmul --m 4k --n 2k --k 1k"
        cli(f"emit {op} --chip 910b --as {form} -o", tmp_path / f"{form}.h")
    printed = cpp(["tcube.h", "catlass.h", "pto.h"], 'printf("%d", matmul_tcube::kCubeTiling.Kb);')
    assert printed == "1024"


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


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("matmul --m 1k --n 1k --k 1k --chip 310p --as catlass", 2, "does not support 310p3"),
        ("matmul --m 1k --n 1k --k 1k --chip a3 --as catlass --set l1_depth=3", 1, "l1_depth 2"),
        ("matmul --m 1k --n 1k --k 1k --chip a3 --as pto", 2, "has no form pto"),
        ("matmul --m 1k --n 1000 --k 1k --b-nz --chip a3 --as tcube", 2, "for an NZ input"),
        ("flash-attn --seq 1001 --chip a3 --as pto", 2, "multiples of 16, not 1001"),
    ],
)
def test_what_a_library_cannot_do_is_refused(words, status, message, cli):
    result = cli(f"emit {words}")
    assert result.status == status
    assert message in result.err
