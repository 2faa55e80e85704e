"""Profiler files: reading them, recognising kernels, and the list of where to tune first."""

import csv
import json

import pytest

import tiler
from tiler.measure.capture import measurement_rows, survey
from tiler.measure.profiled_ops import match
from tiler.measure.profiler import is_capture, read_calls
from tiler.report.capture import capture_json, capture_screen

CHIP = tiler.load_chip("910b")
SUMMARY = {
    "Name": "Op Name",
    "Type": "OP Type",
    "Accelerator Core": "Task Type",
    "Duration(us)": "Task Duration(us)",
    "Block Dim": "Block Num",
}


def row(kind, inputs, outputs, us=100, dtypes="FLOAT16", out_dtypes=None, formats="", **more):
    def each(text, shapes):
        return text if ";" in text else ";".join([text] * (shapes.count(";") + 1))

    return {
        "Name": f"aclnn{kind}",
        "Type": kind,
        "Accelerator Core": more.pop("core", "AI_CORE"),
        "Start Time(us)": f"{more.pop('start', 1)}\t",
        "Duration(us)": us,
        "Input Shapes": f'"{inputs}"',
        "Input Data Types": each(dtypes, inputs),
        "Input Formats": each(formats or "FORMAT_ND", inputs),
        "Output Shapes": f'"{outputs}"',
        "Output Data Types": each(out_dtypes or dtypes.split(";")[0], outputs),
        "Output Formats": each("ND", outputs),
        **more,
    }


def ran(kind, blocks, mhz, cores=None):
    counters = {"aiv_time(us)": 10, "aiv_total_cycles": 10 * mhz * (cores or blocks)}
    return row(kind, "8", "8", **{"Block Dim": blocks, **counters})


@pytest.fixture
def profile(tmp_path):
    def save(*rows, names=None):
        columns = list(dict.fromkeys(name for each in rows for name in each))
        with open(tmp_path / "run.csv", "w", newline="", encoding="utf-8") as stream:
            writer = csv.writer(stream)
            writer.writerow((names or {}).get(name, name) for name in columns)
            writer.writerows([each.get(name, "N/A") for name in columns] for each in rows)
        return str(tmp_path / "run.csv")

    return save


@pytest.mark.parametrize("names", [None, SUMMARY])
def test_both_kinds_of_file(profile, names):
    pipes = {"aic_mac_time(us)": 0.0, "aiv_mte2_time(us)": 7.5}
    file = profile(row("Mul", "4,8;", "4,8", "1,892.5", "DT_BF16;FLOAT", **pipes), names=names)
    assert is_capture(file)
    (call,) = read_calls(file)
    assert (call.type, call.time_us, call.pipes) == ("Mul", 1892.5, {"mte2": 7.5})
    assert [(x.dims, x.dtype, x.layout) for x in call.inputs] == [
        ((4, 8), "bf16", "ND"),
        ((), "fp32", "ND"),
    ]


def test_other_files_are_no_profiles(write, tmp_path):
    assert not is_capture(write("op,chip,time_us,Name,Duration(us)\nmatmul,910b,1,a,1\n"))
    assert not is_capture(write(""))
    assert not is_capture(tmp_path / "absent.csv")
    assert not is_capture(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Name,Type,Duration(us)\na,Add,1\n", "level-0"),
        ("Name,Type,Duration(us),Input Shapes\na,Add,1,N/A\n", "level-0"),
        ("Op Name,Op Type,Task Duration(us),Rated Freq,\na,mix,1,1800,\n", "msprof op"),
        ("block_id,sub_block_id,aic_time(us),\n0,cube0,NA,\n", "msprof op"),
        ("Name,Duration(us),Input Shapes\na,1,8\n", "no column 'Type'"),
    ],
)
def test_profiles_that_lack_something(write, text, message):
    assert is_capture(write(text))
    with pytest.raises(tiler.InputError, match=message):
        read_calls(write(text))


@pytest.mark.parametrize(("shape", "us"), [("8x8", 1), ("8", "1,5"), ("8", -1), ("8", "nan")])
def test_a_bad_cell_is_named(profile, shape, us):
    with pytest.raises(tiler.InputError, match=r"run.csv:2: (Input Shapes|Duration)"):
        read_calls(profile(row("Exp", shape, "8", us)))


def test_concurrent_rows_are_one_call(profile):
    def exp(core, start):
        return row("Exp", "8", "8", 10, core=core, start=f"1791796478257{start}", total_cycles=1)

    rows = exp("AI_CORE", "100.001"), exp("AI_VECTOR_CORE", "100.126"), exp("AI_CORE", "200")
    both, alone = read_calls(profile(*rows))
    assert (both.time_us, alone.time_us) == (10.125, 10)
    assert "stand-alone" in match(both)


MASKED = "FLOAT16;FLOAT16;FLOAT16;BOOL"
STATS = "FLOAT;FLOAT16"
KNOWN = [
    (row("MatMulV3", "64,32;48,32;48", "64,48"), "m=64 n=48 k=32 trans_b=True bias=True"),
    (row("MatMul", "32,64;32,48;", "64,48"), "k=32 trans_a=True trans_b=False bias=False"),
    (row("BatchMatMul", "2,3,64,32;2,3,32,48", "2,3,64,48"), "batch=6 m=64"),
    (
        row(
            "QuantBatchMatmulV3", "8,64;64,48;48;;;8", "8,48", 9, "INT8;INT8;FLOAT;;;FLOAT", "BF16"
        ),
        "m=8 dtype=int8 out_dtype=bf16 granularity=token+channel bias=False",
    ),
    (
        row("WeightQuantBatchMatmulV2", "8,256;256,48;2,48", "8,48", 9, "BF16;INT4;BF16"),
        "dtype=bf16 weight_dtype=int4 granularity=group:128",
    ),
    (row("GroupedMatmul", "90,64;4,48,64;;;;;;4", "90,48"), "groups=4 m=90 n=48 trans_b=True"),
    (
        row("GroupedMatmul", "90,64;4,64,48;;4,48;;;;4;90", "90,48", 9, "INT8", "FLOAT16"),
        "groups=4 k=64 granularity=token+channel",
    ),
    (row("BatchMatMulV2", "6,64,32;32,48", "6,64,48"), "batch=1 m=384"),
    (
        row("MatMulV2", "2,100;7,3,16,16", "2,40", formats="ND;FRACTAL_NZ"),
        "m=2 n=40 k=100 trans_b=True b_nz=True",
    ),
    (
        row(
            "FlashAttentionScore",
            "512,2,1024;512,2,256;512,2,256;2048,2048",
            "2,8,512,8;512,2,1024",
            dtypes=MASKED,
            out_dtypes=STATS,
        ),
        "seq=512 batch=2 heads=8 kv_heads=2 head_dim=128 causal=True mask=False",
    ),
    (
        row(
            "FlashAttentionScoreGrad",
            "1,2048,4,64;1,2048,4,64;1,2048,4,64;2048,2048;1,4,2048,8",
            "1,2048,4,64",
            dtypes=f"{MASKED};FLOAT",
        ),
        "seq=2048 heads=4 head_dim=64 causal=False mask=True",
    ),
    (
        row("IncreFlashAttention", "4,32,1,128;4,8,900,128;4,8,900,128", "4,32,1,128"),
        "seq=1 kv_seq=900 batch=4 heads=32 kv_heads=8",
    ),
    (row("IncreFlashAttention", "4,1,1024;4,90,256;4,90,256", "4,1,1024"), "heads=8 kv_seq=90"),
    (row("SoftmaxV2", "2,3,50", "2,3,50"), "rows=6 cols=50"),
    (row("ScaledMaskedSoftmax", "2,8,8;1,8,8", "2,8,8"), "rows=16 scale=True mask=True"),
    (row("RmsNorm", "5,4,16;4,16", "5,4,16"), "rows=5 cols=64"),
    (row("Sub", "4,8;1,4,8", "1,4,8"), "elements=32 fn=add"),
    (row("Mul", "4,8;", "4,8"), "fn=scale"),
    (row("Add", "8;4,8", "4,8"), "rows=4 cols=8 broadcast=row"),
    (row("RealDiv", "2,4,8;2,4,1", "2,4,8"), "fn=div rows=8 cols=8 broadcast=column"),
    (row("Add", "8;8", "8", dtypes="FLOAT;DT_BF16"), "dtype=fp32 y_dtype=bf16"),
    (row("Cast", "4,8", "4,8", out_dtypes="FLOAT"), "fn=cast dtype=fp16 out_dtype=fp32"),
    (row("ApplyAdamW", "9;9;9;;;;;;;;9", "9;9;9"), "fn=adamw elements=9"),
    (row("ApplyAdamWV2", "9;9;9;9;1;9", "9") | {"Output Shapes": "N/A"}, "fn=amsgrad elements=9"),
    (row("AddRmsNorm", "5,4,16;5,4,16;16", "5,4,16;5,4,1;5,4,16"), "rows=20 cols=16"),
    (
        row("AddRmsNormQuant", "5,8;5,8;8;8", "5,8", out_dtypes="INT8"),
        "out_dtype=int8 scales=static",
    ),
    (row("AddRmsNormDynamicQuant", "5,8;5,8;8;", "5,8", out_dtypes="INT8"), "scales=dynamic"),
    (row("LayerNormV3", "5,4,16;16;16", "5,4,16"), "rows=20 cols=16"),
    (row("LayerNormV4", "5,4,8;2;4,8;4,8", "5,4,8", dtypes="FLOAT;INT32;FLOAT;FLOAT"), "cols=32"),
    (row("RmsNormGrad", "5,1,16;5,1,16;5,1,1;16", "5,1,16;16"), "rows=5 cols=16"),
    (row("SwiGlu", "5,64", "5,32"), "rows=5 cols=64"),
    (row("SwiGlu", "5,6,8", "5,3,8"), "rows=5 cols=48"),
    (row("RotaryMul", "9,1,4,64;9,1,1,64;9,1,1,64", "9,1,4,64"), "rows=9 heads=4 cols=64"),
    (row("ApplyRotaryPosEmb", "9,4,64;9,2,64;9,1,64;9,1,64", "9,4,64;9,2,64"), "rows=9 heads=6"),
    (row("DynamicQuant", "5,64;64", "5,64;5", out_dtypes="INT8;FLOAT"), "rows=5 scales=smoothed"),
    (row("EmbeddingDenseGradV2", "1,64,32;64;64", "999,32"), "indices=64 vocab=999 dim=32"),
    (row("FusedCrossEntropyLossWithMaxSum", "8;8;8;;;8,70", "8;8,70"), "rows=8 vocab=70"),
    (row("FusedCrossEntropyLossWithMaxSum", "8;8;8;;;", "8;"), "rows=8 no_logits=True"),
]


@pytest.mark.parametrize(("cells", "expected"), KNOWN, ids=[r["Type"] for r, _ in KNOWN])
def test_known_kernels(profile, cells, expected):
    (kernel,) = survey(profile(cells), CHIP).kernels
    (shape,) = kernel.match.shapes
    assert set(expected.split()) <= {f"{name}={value}" for name, value in shape.items()}


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (row("hcom_allReduce_", "8", "8", core="COMMUNICATION"), "communication"),
        (row("Add", "8;8", "8", core="AI_CPU"), "AI CPU"),
        (row("Sort", "8", "8"), "no such operator"),
        (row("Mul", "4,1;8", "4,8"), "broadcasts every"),
        (row("Mul", "4,3,8;4,1,8", "4,3,8"), "neither a row nor a column"),
        (row("Cast", "8", "8", out_dtypes="INT64"), "int64"),
        (row("SwiGlu", "4,8", "4,8"), "do not fit"),
        (row("Add", "8;8", "8", dtypes="INT64"), "int64"),
        (row("Add", "8;8", "8", us="N/A"), "no duration"),
        (row("RmsNorm", "4,0;0", "4,0"), "empty"),
        (row("MatMul", "4,8;9,5", "4,5"), "do not fit"),
        (row("MatMul", "4,8", "4,5"), "do not fit"),
        (row("FusedInferAttentionScore", "9,8,128;9,8,128;9,8,128", "9,8,128"), "packed"),
    ],
)
def test_reasons(profile, cells, reason):
    (left,) = survey(profile(cells), CHIP).unmodelled
    assert reason in left.reason


def test_the_slowest_transposes_are_assumed(profile):
    (kernel,) = survey(profile(row("MatMul", "40,200;200,200", "40,200")), CHIP).kernels
    plans = (
        tiler.plan("matmul", chip=CHIP, cache="model", m=40, n=200, k=200, trans_b=trans_b)
        for trans_b in (False, True)
    )
    assert kernel.plan.time_us == max(plan.time_us for plan in plans)
    assert "transposes" in kernel.match.assumed[0]


def test_the_report_sorts_by_gain_and_loses_no_time(profile):
    add = row("Add", "4096;4096", "4096", 4000, **{"aiv_vec_time(us)": 3000})
    rows = row("Exp", "64", "64", 6000), add, row("Sort", "8", "8", 7), add
    result = survey(profile(*rows, row("Relu", "64", "64", 0.01)), CHIP)
    data = json.loads(json.dumps(capture_json(result)))
    assert [(k["type"], k["calls"], k["measured_pipe"]) for k in data["kernels"]] == [
        ("Add", 2, "vector"),
        ("Exp", 1, None),
        ("Relu", 1, None),
    ]
    assert (data["calls"], data["total_us"]) == (5, pytest.approx(14007.01))
    assert data["kernels"][-1]["gain_us"] == 0
    lines = ["".join(text for text, _ in line) for line in capture_screen(result)]
    assert max(map(len, lines)) <= 80
    assert "1 call, 7.00 us: tiler has no such operator (Sort)" in lines[-1]


def test_the_chip_is_inferred(profile):
    rows = ran("Cos", 40, 1800), ran("Sin", 40, 1800), ran("Tan", 92, 1800, cores=40)
    result = survey(profile(*rows), None)
    assert (result.chip.name, result.inferred) == ("910b3", True)
    assert "ran at 1800 MHz" in survey(profile(*rows), tiler.load_chip("910b4")).notes[0]


@pytest.mark.parametrize(
    ("blocks", "mhz", "chip", "note"),
    [
        (40, 1650, "910b4", "fit 910b4-1 just as well"),
        (40, 1800, "910b3", "fit 910_9372 just as well"),
        (56, 1650, "950pr_9579", "or 7 more just as well"),
        (10, 1060, "310p1", "is inferred"),
    ],
)
def test_every_part_that_fits_is_told(profile, blocks, mhz, chip, note):
    result = survey(profile(ran("Cos", blocks, mhz), ran("Sin", blocks, mhz)), None)
    assert result.chip.name == chip
    assert note in result.notes[0]


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        ([ran("Cos", 40, 1500), ran("Sin", 40, 1500)], "910_9362 or 910_9363"),
        ([ran("Cos", 48, 1850), ran("Sin", 48, 1850)], "910b1 or a3"),
        ([ran("Cos", 40, 1800)], "910b2 or 910b3"),
        ([ran("Cos", 40, 700)], "no bundled chip"),
        ([row("Cos", "8", "8")], "no cycles"),
    ],
)
def test_a_chip_in_doubt_is_asked_for(profile, rows, why):
    with pytest.raises(tiler.InputError, match=f"{why}.*--chip"):
        survey(profile(*rows), None)


def test_measurement_rows(profile):
    rows = row("Sort", "8", "8"), row("ScaledMaskedSoftmax", "2,8;", "2,8", 2.5)
    file = profile(*rows, row("EmbeddingDenseGrad", "64,32;64", "999,32"))
    sort, softmax, embedding = (each.values for each in measurement_rows(file, CHIP))
    assert softmax == {
        **{"op": "softmax", "rows": "2", "cols": "8", "dtype": "fp16", "scale": "1", "mask": "0"},
        **{"chip": "910b2", "time_us": "2.5", "source": "run.csv"},
    }
    assert all("op" not in values and values["reason"] for values in (sort, embedding))


def test_measurement_rows_tell_of_a_part_that_fits_as_well(profile, caplog):
    measurement_rows(profile(ran("Cos", 40, 1650), ran("Sin", 40, 1650)))
    assert "910b4-1" in caplog.text


def test_real_files(shared):
    folder = shared / "measurements/msprof"
    assert all(map(is_capture, folder.rglob("*.csv")))
    assert not any(map(is_capture, folder.parent.glob("*.csv")))
    counts = [len(read_calls(file)) for file in sorted(folder.glob("*.csv"))]
    assert counts == [18, 60, 60, 20, 10]
    calls = read_calls(folder / "kernel_details_910b4_cann83.csv")
    attention = [match(call).shapes for call in calls if call.core == "MIX_AIC"]
    sizes = {"seq": 4096, "kv_seq": 4096, "batch": 1, "heads": 16, "kv_heads": 8, "head_dim": 128}
    assert attention == [[{**sizes, "dtype": "bf16", "causal": True, "mask": False}]] * 2
    assert survey(str(folder / "kernel_details_310p3.csv"), None).chip.name == "310p3"
