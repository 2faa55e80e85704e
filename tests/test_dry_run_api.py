"""The stand-ins for Ascend C: what each call touches, what it costs, and what is left out."""

import shutil
import subprocess
from contextlib import closing

import pytest
from conftest import ROOT

import tiler
from tiler.frontends.ascendc.toolkit import list_chip_macros
from tiler.frontends.dry_run.compiler import CPP
from tiler.frontends.dry_run.device import Device
from tiler.frontends.dry_run.kernel_library import KernelCode
from tiler.frontends.dry_run.records import Launch, Project, Region, Role, Variant
from tiler.frontends.dry_run.timer import Timer, Trial

# Each is right up to its `n`, and one more gives this error.
FOOTPRINTS = [
    ("Sigmoid(a, b, n)", 1024, "Sigmoid reads bytes 0 to 4,100"),
    ("Sigmoid(a, big[4096 - n])", 1024, "Sigmoid writes bytes 0 to 4,100"),
    ("Tanh<float, false>(a, big, tmp, n)", 1024, "Tanh writes bytes 0 to 4,100"),
    ("Erf(a, b, tmp[32 * n], 64)", 104, "Erf needs at least 768 B of scratch, and is given 736"),
    ("Erf(h, h, tmp[32 * n], 64)", 64, "Erf needs at least 2,048 B"),
    ("Gelu(a, b, tmp[32 * n], 64)", 104, "Gelu needs at least 768 B"),
    ("Silu(a, big, n)", 1024, "Silu writes"),
    ("SwiGLU(big, big, b, 1.0f, n)", 1024, "SwiGLU reads"),
    ("Power(big, 2.0f, b, n)", 1024, "Power reads"),
    ("Power(a, b, b, tmp[32 * n], 64)", 88, "Power needs at least 1,280 B"),
    ("Power(a, b, 2.0f, tmp[32 * n], 64)", 80, "Power needs at least 1,536 B"),
    ("Exp<float, 10>(a, big, n)", 1024, "Exp writes"),
    ("SoftMax(a, big, tmp, tiling, {n, 64, n, 64})", 16, "SoftMax writes bytes 0 to 4,352"),
    ("SoftMax(a, big, tmp, {n, 64})", 16, "SoftMax writes bytes 0 to 4,352"),
    ("SoftMax(big, a, b, big, tiling, {n, 8, n, 8})", 128, "SoftMax writes bytes 0 to 4,128"),
    ("SoftMax(big, big, tmp, tiling, {1, n, 1, n})", 952, "SoftMax needs at least 4,100 B"),
    ("SoftmaxGrad(a, big, big, tiling, true, {n, 16, n, 16})", 128, "SoftmaxGrad writes"),
    ("SoftmaxFlashV2<float, true>(big, big, big, big, a, big, big, tiling, {n, 8})", 128, "4,128"),
    ("Sum(a, b, {n, 64, 60})", 16, "Sum reads bytes 0 to 4,336"),
    ("Mean(a, big, {n, 0, 8})", 1024, "Mean writes"),
    ("ReduceSum<float, Pattern::Reduce::AR, true>(a, b, Shape(n, 60), true)", 16, "4,336"),
    ("ReduceMax<float, Pattern::Reduce::RA>(a, big, Shape(1, n), true)", 1024, "writes"),
    ("ReduceSum<float, Pattern::Reduce::RA>(a, big, tmp, Shape(n, 64), true)", 32, "8,192 B"),
    ("BroadCast<float, 2, 1>(a, b, Shape(n, 64), Shape(n, 1))", 16, "BroadCast writes"),
    ("Broadcast<float, 2, 1>(big, b, Shape(2, n), Shape(2, 1), tmp)", 120, "4,352 B"),
    ("SelectWithBytesMask(big, big, 0.0f, tmp, tmp, {n, 32, 64})", 64, "reads bytes 0 to 4,128"),
    ("AscendQuant(tmp.ReinterpretCast<int8_t>(), big[0], 1.0f, 0.0f, n)", 4096, "AscendQuant"),
    ("AscendDequant(a, big.ReinterpretCast<int32_t>(), b, {n, 64, 64})", 16, "writes"),
    ("RmsNorm(big, big, b, 1e-6f, {1, 2, n})", 1024, "RmsNorm reads bytes 0 to 4,100"),
    ("LayerNormTiling t{1, n, 64}; LayerNorm(a, b, b, big, b, b, 1e-6f, t)", 16, "writes"),
    ("TopK<float>(a, words, big, words, {}, tmp, 8, {}, {1, int(n), 8})", 204, "4,100 B"),
    ("CumSum(a, b, big, {n, 64})", 16, "CumSum writes"),
    ("void (*f)(Floats&, Floats&, const int&) = Exp; f(a, big, n)", 1024, "Exp writes"),
    ("void (*f)(Floats&, Floats&, uint32_t) = Tanh; f(a, big, n)", 1024, "Tanh writes"),
    ("Add(a, a, a, 64, n, {1, 1, 1, 0, 0, 0})", 255, "is given 256 as repeatTime"),
    ("Exp(a, a, 64 + (int64_t{n} << 32))", 0, "is given 4,294,967,360 as count"),
    ("big.SetSize(n); big = a + b", 1024, "operator= reads bytes 0 to 4,100"),
    ("DataCopyGM2UBImpl((float*)big.GetPhyAddr(), (float*)data, {1, n, 0, 0})", 144, "4,640"),
    ("Relu(a, a, int(NumericLimits<half>::Max()) - 65504 + n)", 1024, "Relu reads"),
    ("Barrier(); Relu(a, a, int(GetScalarBitcodeValue(n)))", 1024, "Relu reads"),
    ("pipe.InitBuffer(more, 167936 - 512 + 32 * n); Sigmoid(a, b, 64)", 8, "Sigmoid takes"),
]
# The name in the result, and whether the call leaves UB's capacity unresolved.
LEFT_OUT = [
    ("Lgamma(a, b, tmp, 64)", "Lgamma", False),
    ("Lgamma(a, b, 64)", "Lgamma", True),
    ("SoftMax(a, b, tmp, tiling)", "SoftMax", False),
    ("RmsNorm(a, b, b, 1e-6f, {})", "RmsNorm", True),
    ("PadTiling t; Pad(a, b, PadParams(1, 1, 0), t)", "Pad", True),
]
OTHERS = {
    "reserved": "pipe.InitBuffer(more, 163840); Power(a, b, b, tmp, 64)",
    "race": "DataCopy(b, global, 64); Sigmoid(a, b, 64)",
    "scratch race": "DataCopy(tmp.ReinterpretCast<float>(), global, 64); Sigmoid(a, b, tmp, 64)",
    "library": "Sigmoid(a, b, tmp[32 * n], 1024)",
    "by hand": """
        Muls(a, b, -1.0f, 1024); Exp(a, a, 1024); Adds(a, a, 1.0f, 1024);
        Duplicate(b, 1.0f, 1024); Div(a, b, a, 1024)""",
    "unpriced": "Tan(a, b, 64); Lgamma(a, b, tmp, 64); Tanh(a, b, 64)",
}
MATMUL = """
#include "lib/matmul_intf.h"
using Matrix = matmul::MatmulType<AscendC::TPosition::GM, CubeFormat::ND, float>;
"""
PRODUCT = """
    matmul::Matmul<Matrix, Matrix, Matrix> other, product;
    TCubeTiling sizes;
    sizes.singleCoreM = 64, sizes.singleCoreN = 16 * n, sizes.baseM = 32, sizes.baseN = 16;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), other, &sizes, product, (void*)&sizes);
    product.SetTensorA(global);
    for (int block = 0; product.Iterate(); ++block) {
        product.GetTensorC(a);
        Relu(b[128 * block], a, 128);
    }
    product.IterateAll(global)"""
THREADS = """
#include "simt_api/asc_simt.h"
namespace AscendC::MicroAPI {}
namespace Reg = AscendC::MicroAPI;

__simt_vf__ LAUNCH_BOUND(64) void Count(__gm__ float* to) { asc_atomic_add(to + threadIdx.x, 1); }

__simd_vf__ void Double(__ubuf__ float* values, uint32_t left)
{
    Reg::RegTensor<float> x;
    while (left > 0) {
        Reg::MaskReg mask = Reg::UpdateMask<float>(left);
        Reg::LoadAlign<float, Reg::LoadDist::DIST_NORM>(x, values);
        Reg::Add(x, x, x, mask);
    }
}
"""
ON_950 = {
    "scope": "__VEC_SCOPE__ { Reg::RegTensor<float> x; Reg::Duplicate(x, 0.0f); }",
    "function": "VF_CALL<Double>(nullptr, 100)",
    "plain call": "Double(nullptr, 100)",
    "threads": """
        pipe.InitBuffer(more, 192512 + n);
        Simt::VF_CALL<Count>(Simt::Dim3{64}, (__gm__ float*)data)""",
    "loops": """
        SetLoopModePara({n, 2, 512, 512, 0, 2048}, DataCopyMVType::OUT_TO_UB);
        DataCopy(a, global, 128);
        ResetLoopModePara(DataCopyMVType::OUT_TO_UB);
        DataCopy(b, global, 1024)""",
}
ON_CUBE = """
#include "kernel_operator.h"
AscendC::LocalTensor<half> Place(AscendC::TPosition position) { return {position, 0, 1024}; }
"""
CUBE_FOOTPRINTS = [
    ("InitConstValue(Place(TPosition::A1), InitConstValueParams<half>{2, n, 0, 0})", 32),
    ("LoadDataWithTranspose(Place(TPosition::A2), Place(TPosition::A1), {0, n, 0, 0, 0})", 4),
]
FRAME = """
#include "kernel_operator.h"
using namespace AscendC;
using Floats = const LocalTensor<float>;

struct Shape {
    uint32_t sides[2];
    Shape(uint32_t rows, uint32_t columns) : sides{rows, columns} {}
    operator const uint32_t*() const { return sides; }
};

void Run(GM_ADDR data)
{
    const uint32_t which = tiler::GetKey() >> 32, n = tiler::GetKey();
    GlobalTensor<float> global;
    global.SetGlobalBuffer((__gm__ float*)data);
    TPipe pipe;
    TBuf<> first, second, third, fourth, more;
    pipe.InitBuffer(first, 4096);
    pipe.InitBuffer(second, 4096);
    pipe.InitBuffer(third, 4096);
    pipe.InitBuffer(fourth, 16384);
    LocalTensor<float> a = first.Get<float>(), b = second.Get<float>(), big = fourth.Get<float>();
    LocalTensor<half> h = first.Get<half>();
    SoftMaxTiling tiling;
    LocalTensor<int32_t> words = second.Get<int32_t>();
    LocalTensor<uint8_t> tmp = third.Get<uint8_t>();
    for (auto each : {a, b, big, third.Get<float>()}) {
        Duplicate(each, 1.0f, each.GetSize());
    }
    PipeBarrier<PIPE_ALL>();
%s
}
"""
ENTRY = "TILER_EXPORT_ENTRY { tiler::Enter(&Run, arguments); }"


class Branches:
    """Statements as the branches of one kernel, so that it is compiled once."""

    def __init__(self, folder, chip, statements, head="", has_cube=False):
        self.statements = list(statements)
        lines = (f"if (which == {at}) {{ {code}; }}" for at, code in enumerate(self.statements))
        file = folder / "branches.cpp"
        file.write_text(head + FRAME % "\n".join(lines), encoding="utf-8")
        self.device = Device(tiler.load_chip(chip))
        code = KernelCode(str(file), Project(str(folder)), self.device.chip)
        self.libraries = code.build(f'#include "{file}"\n{ENTRY}\n', Variant(has_cube=has_cube))

    def close(self):
        self.device.close()

    def _make_launch(self, statement, n, role=Role.PARTLY_WRITTEN):
        key = self.statements.index(statement) << 32 | n
        return Launch(Variant(), 1, (Region("data", role, 4096),), key)

    def run(self, statement, n=0, role=Role.PARTLY_WRITTEN):
        return self.device.run(self.libraries, self._make_launch(statement, n, role)).remarks

    def find_errors(self, statement, n=0, role=Role.PARTLY_WRITTEN):
        return [each for each in self.run(statement, n, role) if each.severity == "error"]

    def time(self, statement, n=0):
        return Timer(self.device, self.libraries, self._make_launch(statement, n), "warm", Trial())


@pytest.fixture(scope="module")
def on_910b(tmp_path_factory):
    statements = [*(case[0] for case in FOOTPRINTS + LEFT_OUT), *OTHERS.values()]
    with closing(Branches(tmp_path_factory.mktemp("910b"), "910b", statements)) as branches:
        yield branches


@pytest.mark.parametrize(("statement", "most", "message"), FOOTPRINTS)
def test_a_call_passes_until_it_goes_too_far(on_910b, statement, most, message):
    assert on_910b.find_errors(statement, most) == []
    errors = on_910b.find_errors(statement, most + 1)
    assert any(message in error.message for error in errors), errors
    assert errors[0].place.file.endswith("branches.cpp")


@pytest.mark.parametrize("name", ["race", "scratch race"])
def test_a_library_call_races_with_a_copy(on_910b, name):
    [error] = on_910b.find_errors(OTHERS[name])
    assert (error.rule, error.message.split()[0]) == ("race", "Sigmoid")


def test_a_library_call_that_uses_the_reserved_part_of_ub_is_named(on_910b):
    [warning] = on_910b.run(OTHERS["reserved"])
    assert (warning.rule, warning.fix.split()[0]) == ("reserved", "Power")


@pytest.mark.parametrize(("statement", "name", "takes_memory"), LEFT_OUT)
def test_a_call_that_is_not_modelled_is_named(on_910b, statement, name, takes_memory):
    [remark] = on_910b.run(statement)
    assert remark.message.startswith(name)
    expected = ("unresolved", "library") if takes_memory else ("note", "left out")
    assert (remark.rule, remark.topic) == expected


@pytest.fixture(scope="module")
def with_cube(tmp_path_factory):
    statements = [PRODUCT, *(statement for statement, _ in CUBE_FOOTPRINTS)]
    folder = tmp_path_factory.mktemp("cube")
    with closing(Branches(folder, "910b", statements, MATMUL + ON_CUBE, has_cube=True)) as branches:
        yield branches


def list_left_out(remarks):
    return [remark.message for remark in remarks if remark.topic == "left out"]


def test_the_matmul_library_is_unresolved_and_the_code_around_it_is_checked(with_cube):
    remarks = with_cube.run(PRODUCT, 4, Role.OUTPUT)
    assert {each.rule for each in remarks} == {"unresolved", "note"}
    assert "Matmul's IterateAll" in list_left_out(remarks)
    errors = with_cube.find_errors(PRODUCT, 5)
    assert any("Relu writes bytes 4,096 to 4,608" in error.message for error in errors)


@pytest.mark.parametrize(("statement", "most"), CUBE_FOOTPRINTS)
def test_a_move_on_the_cube_passes_until_it_goes_too_far(with_cube, statement, most):
    assert with_cube.find_errors(statement, most) == []
    assert [error.rule for error in with_cube.find_errors(statement, most + 1)] == ["out-of-bounds"]


@pytest.fixture(scope="module")
def on_950(tmp_path_factory):
    folder = tmp_path_factory.mktemp("950")
    with closing(Branches(folder, "950", ON_950.values(), THREADS)) as branches:
        yield branches


@pytest.mark.parametrize("name", ["scope", "function", "plain call"])
def test_register_based_code_is_named_as_left_out(on_950, name):
    assert list_left_out(on_950.run(ON_950[name])) == ["register-based code"]


def test_threads_are_left_out_but_their_cache_must_fit(on_950):
    [note] = on_950.run(ON_950["threads"], 0, Role.OUTPUT)
    assert (note.topic, note.message) == ("left out", "SIMT code")
    [error] = on_950.find_errors(ON_950["threads"], 32)
    assert (error.rule, error.excess) == ("overflow", 32)


def test_a_copy_in_loop_mode_repeats_until_the_mode_is_reset(on_950):
    assert on_950.find_errors(ON_950["loops"], 4) == []
    [error] = on_950.find_errors(ON_950["loops"], 5)
    assert "writes bytes 4,096 to 4,608" in error.message


def test_a_kernel_may_use_what_only_the_vendors_compiler_reads(tmp_path):
    """A launch, its own `__aicore__`, and a tiling key that is tested as a constant."""
    project = shutil.copytree(ROOT / "examples" / "scale_add", tmp_path / "scale_add")
    kernel = project / "op_kernel" / "scale_add.cpp"
    text = kernel.read_text(encoding="utf-8").replace(
        "op.Process();", "if constexpr (TILING_KEY_IS(0)) { op.Process(); AscendC::Trap(); }"
    )
    text += "#undef __aicore__\n#define __aicore__ [aicore]\ninline __aicore__ void Idle() {}\n"
    text += "void Launch(GM_ADDR at) { scale_add<<<8, nullptr, at>>>(at, at, at, at, at); }\n"
    kernel.write_text(text, encoding="utf-8")
    [finding] = tiler.check(project, values={"T": "fp16", "rows": 1}).findings
    assert (finding.rule, finding.file) == ("crash", str(kernel))
    assert "Trap" in text.splitlines()[finding.line - 1]


def test_a_templated_entry_serves_each_selected_key_and_may_be_launched_bare(tmp_path):
    project = shutil.copytree(ROOT / "examples" / "scale_add", tmp_path / "scale_add")
    keys = """#include "ascendc/host_api/tiling/template_argument.h"
        ASCENDC_TPL_ARGS_DECL(ScaleAdd, ASCENDC_TPL_BOOL_DECL(MODE, 0, 1));
        ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_BOOL_SEL(MODE, 0, 1)));
        """
    (project / "op_kernel" / "keys.h").write_text(keys, encoding="utf-8")
    kernel = project / "op_kernel" / "scale_add.cpp"
    text = kernel.read_text(encoding="utf-8")
    text = text.replace('extern "C"', '#include "keys.h"\ntemplate <bool MODE>')
    text = text.replace("op.Process();", "if (TILING_KEY_IS(1)) {} else { op.Process(); }")
    text += "void Launch(GM_ADDR at) { scale_add<<<8, nullptr, at>>>(at, at, at, at, at); }\n"
    kernel.write_text(text, encoding="utf-8")
    assert tiler.check(project, values={"T": "fp16", "rows": 1}).findings == []


@pytest.mark.parametrize(
    ("start", "rule", "message"),
    [
        ("", "out-of-bounds", "of y (a scalar, by InferShape), which has 2 B"),
        ("context->GetOutputShape(0)->AppendDim(1L << 40);", "unresolved", "InferShape gives y"),
    ],
    ids=["no shape", "too large"],
)
def test_a_finding_names_infer_shape_if_that_is_the_cause(tmp_path, start, rule, message):
    project = shutil.copytree(ROOT / "examples" / "scale_add", tmp_path / "scale_add")
    host = project / "op_host" / "scale_add_tiling.cpp"
    text = host.read_text(encoding="utf-8").replace("*context->GetOutputShape(0) = ", start)
    host.write_text(text, encoding="utf-8")
    finding = tiler.check(project, values={"T": "fp16", "rows": 1}).findings[0]
    assert finding.rule == rule
    assert message in finding.message


def test_a_library_call_costs_its_instructions_and_more_with_less_scratch(on_910b):
    def count_cycles(name, n=0):
        return on_910b.time(OTHERS[name], n).run_clocks().timing.busy["vector"]

    assert count_cycles("library") == count_cycles("by hand")
    assert count_cycles("library") < count_cycles("library", 64) < count_cycles("library", 120)


def test_a_call_without_a_cost_is_named_as_unpriced(on_910b):
    unpriced = on_910b.time(OTHERS["unpriced"]).unpriced
    assert [entry.name for entry in unpriced] == ["Tan", "Lgamma"]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize(
    ("chip", "core"), [("910b", "vector"), ("910b", "cube"), ("950", "vector"), ("310p", "both")]
)
def test_the_stand_ins_build_without_warnings(compiler, chip, core):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    macros = [f"-D{name}={value}" for name, value in list_chip_macros(tiler.load_chip(chip), core)]
    flags = ["-std=gnu++17", "-Wall", "-Wextra", "-fsyntax-only", f"-I{CPP}", *macros]
    source = "".join(
        f'#include "kernel/{name}.h"\n' for name in ("all", "library/matmul", "op_base")
    )
    run = subprocess.run(
        [compiler, *flags, "-x", "c++", "-"], input=source, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (0, "")
