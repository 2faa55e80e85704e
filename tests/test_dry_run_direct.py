"""A kernel with no host function is launched from its project file, and checked as any other."""

import pytest
import yaml

import tiler
from tiler.frontends.dry_run.host_blanking import blank_host_code

SOURCE = """
#include <vector>
#include "acl/acl.h"
#include "kernel_operator.h"
using namespace AscendC;

enum Printed { DT_UNDEFINED = -1 };
struct Span { uint16_t count; int32_t skips[2]; float scale; };

template <typename T, int TILE>
__aicore__ inline void Move(GM_ADDR x, GM_ADDR y, int64_t count)
{
    GlobalTensor<T> from, to;
    from.SetGlobalBuffer((__gm__ T*)x + GetBlockIdx() * count);
    to.SetGlobalBuffer((__gm__ T*)y + GetBlockIdx() * count);
    TPipe pipe;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    pipe.InitBuffer(queue, 2, TILE * sizeof(T));
    for (int64_t done = 0; done + TILE <= count; done += TILE) {
        auto tile = queue.AllocTensor<T>();
        DataCopy(tile, from[done], TILE);
        queue.EnQue(tile);
        tile = queue.DeQue<T>();
        DataCopy(to[done], tile, TILE);
        queue.FreeTensor(tile);
    }
}

template <typename T, int TILE>
__global__ __vector__ void move(GM_ADDR x, GM_ADDR y, uint16_t count)
{
    Move<T, TILE>(x, y, count);
}

extern "C" __global__ __aicore__ void by_value(GM_ADDR x, GM_ADDR y, Span span)
{
    Move<half, 64>(x, y, span.count - span.skips[1] * span.scale);
}

extern "C" __global__ __aicore__ void by_address(GM_ADDR x, GM_ADDR y, GM_ADDR tiling)
{
#ifdef BY_MACRO
    GET_TILING_DATA(span, tiling);
#else
    const auto& span = *(__gm__ Span*)tiling;
#endif
    Move<half, 64>(x, y, span.count);
}

#ifdef BROKEN
constexpr int SIZE = MISSPELT;
#endif

int main()
{
    std::vector<uint8_t*> device(2);
    aclInit(nullptr);
    move<half, 64><<<4, nullptr, nullptr>>>(device[0], device[1], 256);
}
"""


def find_line(text):
    return SOURCE.lstrip("\n").partition(text)[0].count("\n") + 1


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """One file for all tests, so that they share its builds."""
    file = tmp_path_factory.mktemp("direct") / "move.asc"
    file.write_text(SOURCE.lstrip("\n"), encoding="utf-8")
    return file


@pytest.fixture
def launch(source):
    """Checks a launch on four cores. Keywords replace keys of `launch`, or else of the file."""

    def run(**changes):
        keys = {"file": "move.asc", "kernel": "move<T, 64>", "block_dim": 4}
        keys["args"] = ["x", "y", "n"]
        file = {
            "chip": "910b",
            "launch": {key: changes.pop(key, value) for key, value in keys.items()},
            "params": {"T": "fp16", "n": [64, 256]},
            "tensors": [{"name": name, "dtype": "T", "shape": [4, "n"]} for name in "xy"],
            **changes,
        }
        path = source.with_name("op.yaml")
        path.write_text(yaml.safe_dump(file, sort_keys=False), encoding="utf-8")
        return tiler.check(path)

    return run


def test_a_file_with_its_own_main_is_checked_at_each_dtype(launch):
    verdict = launch(params={"T": ["fp16", "fp32"], "n": [64, 256]})
    assert verdict.findings == []
    assert verdict.kernels[0].points == 4
    assert verdict.kernels[0].memory["ub"]["used"] == 2 * 64 * 4


def test_a_dropped_tail_is_found_with_the_numbers_of_that_launch(launch):
    (finding,) = launch(params={"T": "fp16", "n": {"min": 64, "max": 128, "step": 16}}).findings
    assert (finding.rule, finding.failing_points) == ("coverage", 3)
    assert finding.values == {"T": "fp16", "n": 80}
    assert finding.derived == {"block_dim": 4, "count": 80}


def test_a_template_argument_may_follow_the_params_and_a_finding_names_the_users_line(
    launch, source
):
    verdict = launch(kernel="move<T, n * 2>", params={"T": "fp16", "n": 32768})
    finding = verdict.findings[0]
    assert (finding.rule, finding.excess) == ("overflow", 2 * 65536 * 2 - 192 * 1024)
    assert (finding.file, finding.line) == (str(source), find_line("InitBuffer"))


def test_a_number_that_its_parameter_cannot_hold_is_an_error(launch):
    (finding,) = launch(args=["x", "y", "n + 65536"]).findings
    assert finding.rule == "field-range"
    assert "count is given 65,600, which its type holds as 64" in finding.message


def test_an_output_that_is_never_written_is_found_if_it_has_its_role(launch):
    tensors = [{"name": name, "dtype": "T", "shape": [4, "n"]} for name in "xy"]
    tensors[1]["role"] = "output"
    assert [each.rule for each in launch(args=["x", "y", 0], tensors=tensors).findings] == [
        "coverage"
    ]


def test_a_struct_is_passed_by_value_with_its_arrays_and_fractions(launch):
    span = {"count": "n + 32", "skips": [7, 64], "scale": 0.5}
    assert launch(kernel="by_value", args=["x", "y", span]).findings == []
    finding = launch(kernel="by_value", args=["x", "y", {**span, "skips": [7, 66]}]).findings[0]
    assert (finding.rule, finding.derived["span.skips[1]"]) == ("coverage", 66)


@pytest.mark.parametrize("define", [[], ["BY_MACRO"]])
def test_a_struct_is_passed_by_address_if_its_type_is_given(launch, define):
    args = ["x", "y", {"type": "Span", "count": "n"}]
    assert launch(kernel="by_address", args=args, define=define).findings == []


def test_a_kernel_that_does_not_compile_is_not_said_to_have_run(launch):
    verdict = launch(define="BROKEN")
    assert "the kernel does not compile" in verdict.findings[0].message
    assert verdict.kernels[0].notes == []


def test_constants_null_and_lists_are_passed_to_a_kernel_that_uses_no_namespace(write):
    source = """
    #include "kernel_operator.h"
    #include "kernel_operator_list_tensor_intf.h"
    enum class Mode { HALF = 32, WHOLE = 64 };
    __global__ __vector__ void fill(GM_ADDR list, GM_ADDR absent, Mode mode)
    {
        AscendC::GlobalTensor<float> y;
        y.SetGlobalBuffer(AscendC::ListTensorDesc(list).GetDataPtr<float>(absent ? 1 : 0));
        AscendC::LocalTensor<float> tile(AscendC::TPosition::VECCALC, 0, 64);
        Duplicate<float>(tile, 1.0f, 64);
        AscendC::PipeBarrier<PIPE_ALL>();
        DataCopy(y, tile, static_cast<int>(mode));
    }
    """
    write(source, "fill.cpp")
    text = """
    chip: 910b
    launch: {file: fill.cpp, kernel: fill, block_dim: 1, args: [ys, null, mode]}
    params: {mode: ["Mode::WHOLE", "Mode::HALF"]}
    tensors: [{name: ys, dtype: fp32, shape: [64], count: 2}]
    """
    (finding,) = tiler.check(write(text)).findings
    assert finding.values == {"mode": "Mode::HALF"}
    assert finding.message.startswith("nothing writes bytes 128 to 256 of ys[0]")


def test_a_marked_workspace_starts_with_the_systems_part(write):
    source = """
    #include "kernel_operator.h"
    __global__ __vector__ void keep(__kfc_workspace__ __gm__ uint8_t* room)
    {
        AscendC::GlobalTensor<float> kept;
        kept.SetGlobalBuffer((__gm__ float*)room);
        kept.SetValue(100, 1.0f);
    }
    """
    write(source, "keep.asc")
    text = """
    chip: 910b
    launch: {file: keep.asc, kernel: keep, block_dim: 1, args: [room]}
    params: {n: [512, 256]}
    tensors: [{name: room, dtype: uint8, shape: [16M + n], role: workspace}]
    """
    (finding,) = tiler.check(write(text)).findings
    assert (finding.rule, finding.values) == ("out-of-bounds", {"n": 256})


def test_a_block_dim_of_zero_is_an_error_at_that_point(launch):
    finding = launch(block_dim="4 * (n // 256)").findings[0]
    assert (finding.rule, finding.values["n"], finding.failing_points) == ("block-dim", 64, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"file": "absent.asc"}, "there is no file"),
        ({"kernel": "mvoe<T, 64>"}, "move"),
        ({"kernel": 'move<T>; system("x")'}, "takes a C++ name"),
        ({"kernel": "move"}, "give the kernel all its template arguments"),
        ({"args": ["x", "y"]}, "move takes 3 arguments (x, y, count), and `args` has 2"),
        ({"args": ["x", "x", "n"]}, "the launch does not pass y"),
        ({"args": ["x", "z", "n"]}, "z is no tensor and no param"),
        ({"args": ["x", "n", "y"]}, "the kernel takes an address here"),
        ({"kernel": "by_value", "args": ["x", "y", {"cuont": 1}]}, "cuont"),
        ({"kernel": "by_value", "args": ["x", "y", {"a; b": 1}]}, "is no field's name"),
        ({"tensors": [{"name": "x"}, {"name": "y"}]}, "x needs a dtype and a shape"),
        ({"define": "BY_MACRO"}, "GET_TILING_DATA needs the struct's type"),
        ({"attrs": {"alpha": 1}}, "`attrs` is for an OpDef"),
    ],
)
def test_a_mistake_in_the_launch_is_named_at_its_line(launch, changes, message):
    (finding,) = launch(**changes).findings
    assert (finding.rule, finding.chip) == ("unresolved", None)
    assert message in finding.message
    assert finding.file.endswith("op.yaml")
    assert finding.line > 1


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        ("__aicore__ inline int F() { return 1'000; }", True),
        ("constexpr int F(int a) { return a; }", True),
        ("DEVICE int F() { return 1; }", True),
        ("struct S { int a; };", True),
        ("constexpr auto F = [](int a) { return a; };", True),
        ('void Launch() { puts("}"); k<<<1>>>(); }', False),
        ("struct S { std::string name; };", False),
        ("IMPL_OP(Add).InferShape(Infer);", False),
        ("OP_ADD(Add);", False),
        ("aclrtStream stream = nullptr;", False),
    ],
)
def test_only_the_hosts_declarations_are_blanked(text, is_kept):
    around = "namespace a {{\n{}\n}}\nconstexpr int LAST = 1;\n"
    expected = text if is_kept else " " * len(text)
    assert blank_host_code(around.format(text), {"DEVICE"}) == around.format(expected)
