"""How a dry run is timed: against a described kernel, and against sums that can be done by hand."""

import csv
import json
from itertools import product

import pytest

import tiler

ADD = """
#include "kernel_operator.h"
using namespace AscendC;

__global__ __vector__ void add(GM_ADDR x, GM_ADDR y, GM_ADDR z, uint32_t total, uint32_t share,
                               uint32_t tile, uint32_t depth)
{
    GlobalTensor<half> xs, ys, zs;
    xs.SetGlobalBuffer((__gm__ half*)x);
    ys.SetGlobalBuffer((__gm__ half*)y);
    zs.SetGlobalBuffer((__gm__ half*)z);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> xQueue, yQueue;
    TQue<TPosition::VECOUT, 1> zQueue;
    pipe.InitBuffer(xQueue, depth, tile * sizeof(half));
    pipe.InitBuffer(yQueue, depth, tile * sizeof(half));
    pipe.InitBuffer(zQueue, depth, tile * sizeof(half));
    const uint32_t start = GetBlockIdx() * share;
    const uint32_t end = start + share < total ? start + share : total;
    for (uint32_t at = start; at < end; at += tile) {
        const uint32_t count = end - at < tile ? end - at : tile;
        LocalTensor<half> a = xQueue.AllocTensor<half>();
        DataCopy(a, xs[at], count);
        xQueue.EnQue(a);
        LocalTensor<half> b = yQueue.AllocTensor<half>();
        DataCopy(b, ys[at], count);
        yQueue.EnQue(b);

        a = xQueue.DeQue<half>();
        b = yQueue.DeQue<half>();
        LocalTensor<half> sum = zQueue.AllocTensor<half>();
        Add(sum, a, b, count);
        zQueue.EnQue(sum);
        xQueue.FreeTensor(a);
        yQueue.FreeTensor(b);

        sum = zQueue.DeQue<half>();
        DataCopy(zs[at], sum, count);
        zQueue.FreeTensor(sum);
    }
}
"""
ADD_FILE = """
launch:
  file: add.cpp
  kernel: add
  block_dim: ceil_div(n, share)
  args: [x, y, z, n, share, tile, depth]
params: {n: 256, cores: 1, tile: 256, depth: 1}
let: {share: "align_up(ceil_div(n, cores), 256)"}
tensors:
  - {name: x, dtype: fp16, shape: [n]}
  - {name: y, dtype: fp16, shape: [n]}
  - {name: z, dtype: fp16, shape: [n], role: output}
"""
ADD_TILINGS = [
    # elements, cores, tile, depth
    (4096, 1, 4096, 1),
    (65536, 8, 2048, 2),
    (65536, 1, 256, 2),
    (1_000_000, 48, 512, 1),
    (1_000_000, 5, 8192, 1),
    (1 << 23, 48, 8192, 2),
    (1 << 23, 24, 1024, 3),
    (1 << 25, 48, 4096, 1),
    (1 << 26, 48, 15360, 2),
]


@pytest.fixture
def predict(cli, write):
    """Gives the predicted time of each row, which is a mapping from its columns to its cells."""

    def run(rows):
        lines = [
            ",".join(map(str, [*each, last]))
            for each, last in [(rows[0], "time_us"), *((row.values(), 1) for row in rows)]
        ]
        file = write("\n".join(lines), "times.csv")
        saved = file.with_name("predicted.csv")
        assert json.loads(cli("validate --json", file, "-o", saved).out)["unmodelled"] == []
        with saved.open() as stream:
            return [float(row["predicted_us"]) for row in csv.DictReader(stream)]

    return run


@pytest.mark.parametrize("chip", ["910b", "950"])
def test_an_add_in_ascend_c_takes_as_long_as_the_built_in_add(predict, write, chip):
    write(ADD, "add.cpp")
    write(ADD_FILE, "add.yaml")
    rows, built_in = [], []
    for (n, cores, tile, depth), cache in product(ADD_TILINGS, ("cold", "warm")):
        tiling = {"cores": cores, "tile": tile, "depth": depth}
        rows.append({"op": "add.yaml", "chip": chip, "cache": cache, "n": n, **tiling})
        plan = tiler.plan("elementwise", chip=chip, elements=n, cache=cache, tiling=tiling)
        built_in.append(plan.time_us)
    assert predict(rows) == pytest.approx(built_in, rel=0.05)


@pytest.fixture
def explain(cli, write):
    """Times statements on one core. `x` is a tensor of 64 Mi halves."""

    def run(body, chip="910b", kind="vector"):
        write(
            f"""
            #include "kernel_operator.h"
            using namespace AscendC;
            __global__ __{kind}__ void run(GM_ADDR address) {{
                GlobalTensor<half> x;
                x.SetGlobalBuffer((__gm__ half*)address);
                {body}
            }}
            """,
            "run.cpp",
        )
        launch = "launch: {file: run.cpp, kernel: run, block_dim: 1, args: [x]}"
        file = write(f"{launch}\ntensors: [{{name: x, dtype: fp16, shape: [64M]}}]", "run.yaml")
        plan = json.loads(cli(f"explain --json --chip {chip}", file).out)
        cycles = plan["time_us"] * tiler.load_chip(chip).clock_mhz
        return plan, {pipe: share * cycles for pipe, share in plan["pipes"].items()}

    return run


def test_a_load_into_l0_is_timed_by_its_size_even_where_its_footprint_is_not_known(explain):
    body = """
        LocalTensor<half> l1(TPosition::A1, 0, 8192), l0(TPosition::A2, 0, 8192);
        LoadData3DParamsV2<half> image;
        image.mExtension = 128;
        image.kExtension = 64;
        LoadData(l0, l1, image);
        LoadData2DParamsV2 plain;
        plain.mStep = 4;
        plain.kStep = 2;
        LoadData(l0, l1, plain);
        SetLoadDataRepeat({0, 2, 0});
    """
    plan, busy = explain(body, kind="cube")
    path = tiler.load_chip("910b").path("l1", "l0a")
    assert busy["mte1"] == pytest.approx(2 * path.head + (32 + 8) * 512 / path.rate, abs=1)
    assert [call.split()[0] for call in plan["unpriced"]] == ["SetLoadDataRepeat"]


def test_every_byte_of_short_rows_comes_from_memory_once(explain):
    body = """
        LocalTensor<half> tile(TPosition::VECIN, 0, 4096);
        for (int pass = 0; pass < 2; ++pass) {
            for (int column = 0; column < 1024; column += 32) {
                DataCopy(tile, x[column], DataCopyParams(128, 2, 62, 0));
            }
        }
    """
    plan, _ = explain(body)
    fetched = plan["bandwidth"]["memory"] * plan["time_us"] * 1e6
    fetched *= tiler.load_chip("910b").bandwidth.memory_tbps
    assert fetched == pytest.approx(128 * 1024 * 2, rel=0.03)


def test_rows_that_adjoin_in_memory_and_are_padded_in_ub_are_stored_one_by_one(explain):
    body = """
        LocalTensor<half> tile(TPosition::VECOUT, 0, 4096);
        DataCopyPad(x, tile, DataCopyExtParams(100, 6, 0, 0, 0));
    """
    path = tiler.load_chip("910b").path("ub", "gm")
    assert explain(body)[1]["mte3"] == pytest.approx(path.head + 100 * path.ragged_cycles, abs=2)


def test_a_project_pays_no_habit_and_a_lone_instruction_waits_for_its_operands(explain):
    body = """
        LocalTensor<half> a(TPosition::VECCALC, 0, 12800);
        Add(a, a, a, 12800);
        Muls(a, a, half(2), 12800);
    """
    chip = tiler.load_chip("950")
    plain, busy = explain(body, "950")
    assert busy["vector"] == pytest.approx(2 * chip.vector.head + 100 * (2 + 0.5), abs=1)
    fused, _ = explain(f"{body} Mul(a, a, a, 1); Duplicate(a[16], a, 16);", "950")
    later = fused["time_us"] - plain["time_us"] - 2 * chip.vector.head / chip.clock_mhz
    assert later == pytest.approx(0, abs=0.01)
