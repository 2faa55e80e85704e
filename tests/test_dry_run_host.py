"""A project's host code is built against the stand-ins, and run."""

import shutil
import struct
import subprocess
from contextlib import closing

import pytest

from tiler.frontends.dry_run.compiler import CPP, BuildError
from tiler.frontends.dry_run.host import build_host, read_definition
from tiler.frontends.dry_run.records import Attribute, Call, Project, Tensor
from tiler.frontends.dry_run.socs import name_soc
from tiler.inputs.chip_profile import load_chip
from tiler.ir.errors import InputError

OP_DEF = """
#include "register/op_def_registry.h"
namespace ops {
struct Probe : OpDef {
    explicit Probe(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_BF16});
        Input("extra").ParamType(OPTIONAL).Follow("x");
        Input("sizes").ParamType(DYNAMIC).DataTypeList({ge::DT_INT32}).ValueDepend(OPTIONAL);
        Output("y").ParamType(REQUIRED).Follow("x").InitValue(0);
        Attr("mode").AttrType(REQUIRED).String();
        Attr("scale").AttrType(OPTIONAL).Float(1e-6);
        Attr("axes").AttrType(OPTIONAL).ListInt({1, -1});
        OpAICoreConfig old;
        old.Input("x").DataType({ge::DT_FLOAT16});
        old.ExtendCfgInfo("opFile.value", "probe_old");
        AICore().AddConfig("ascend910b").AddConfig("ascend310p", old);
    }
};
OP_ADD(Probe);
}
"""
TILING = """
#include "register/tilingdata_base.h"
#include "tiling/tiling_api.h"
#include "log/log.h"
#include "util/bfloat16.h"
#include "../../helper/op_host/helper.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(A)
TILING_DATA_FIELD_DEF(uint32_t, a); TILING_DATA_FIELD_DEF(uint32_t, b);
TILING_DATA_FIELD_DEF(uint32_t, c);
END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(B)
TILING_DATA_FIELD_DEF(uint8_t, a); TILING_DATA_FIELD_DEF(uint64_t, b);
TILING_DATA_FIELD_DEF(uint16_t, c); TILING_DATA_FIELD_DEF(float, d);
TILING_DATA_FIELD_DEF_ARR(uint16_t, 3, e);
END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(C)
TILING_DATA_FIELD_DEF(uint32_t, x); TILING_DATA_FIELD_DEF_STRUCT(A, s);
TILING_DATA_FIELD_DEF(uint32_t, y);
END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(D)
TILING_DATA_FIELD_DEF(uint32_t, x); TILING_DATA_FIELD_DEF_STRUCT(TCubeTiling, t);
TILING_DATA_FIELD_DEF(uint8_t, y);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Probe, C)
REGISTER_TILING_DATA_CLASS(Probe_7, D)

struct Shares { uint32_t count, starts[4]; };
struct Info { uint64_t ub; };
ge::graphStatus Parse(gert::TilingParseContext* context) {
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    auto& ub = context->GetCompiledInfo<Info>()->ub;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ub);
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus Tile(gert::TilingContext* context) {
    const std::string mode = context->GetAttrs()->GetStr(0);
    const int64_t n = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    gert::TilingData* raw = context->GetRawTilingData();
    auto save = [&](auto& data) {
        data.SaveToBuffer(raw->GetData(), raw->GetCapacity());
        raw->SetDataSize(data.GetDataSize());
    };
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    context->SetBlockDim(platform.GetCoreNumAiv());
    context->GetWorkspaceSizes(1)[0] = context->GetCompileInfo<Info>()->ub;
    A a; B b; C c; D d;
    uint16_t e[] = {5, 6, 7};
    a.set_a(1); a.set_b(2); a.set_c(3);
    b.set_a(1); b.set_b(2); b.set_c(3); b.set_d(1.0); b.set_e(e);
    c.set_x(9); c.s = a; c.set_y(8);
    if (mode == "A") save(a);
    if (mode == "B") save(b);
    if (mode == "C") save(c);
    if (mode == "in place") { c.SetDataPtr(raw->GetData()); c.set_x(9); raw->SetDataSize(32); }
    if (mode == "narrow") b.set_c(n);
    if (mode == "sign") { a.set_a(-1); b.set_b(-1); }
    if (mode == "blocks") context->SetBlockDim(n);
    if (mode == "small buffer") a.SaveToBuffer(raw->GetData(), 8);
    if (mode == "divide") context->SetTilingKey(8 / n);
    if (mode == "null") context->SetTilingKey(context->GetOptionalInputDesc(1)->GetDataType());
    if (mode == "array") { struct { int starts[4], next; } shares; shares.starts[n] = 0; }
    if (mode == "last array") context->GetTilingData<Shares>()->starts[n] = 1;
    if (mode == "integer") context->GetAttrs()->GetInt(1);
    if (mode == "double") context->GetAttrs()->GetAttrPointer<double>(1);
    if (mode == "float") context->GetAttrs()->GetFloat(n);
    if (mode == "throw") std::vector<int>().at(n);
    if (mode == "spin") for (volatile int i = 0; ; i = 0) {}
    if (mode == "exit") _exit(3);
    if (mode == "sibling") context->SetTilingKey(Twice(n));
    if (mode == "other chip") context->SetTilingKey(Thrice(n));
    if (mode == "absent") context->SetTilingKey(Absent(n));
    if (mode == "axes") context->SetTilingKey(context->GetAttrs()->GetListInt(2)->GetData()[1]);
    if (mode == "data") {
        context->SetTilingKey(context->GetDynamicInputTensor(2, 1)->GetData<int32_t>()[1]);
    }
    if (mode == "scratch") {
        uint32_t most, least;
        AscendC::GetTanhMaxMinTmpSize(ge::Shape({n}), 2, false, most, least);
        context->SetTilingKey(most);
        context->SetBlockDim(least);
    }
    if (mode == "sort") {
        uint32_t most, least;
        AscendC::SortConfig config;
        config.hasDstIndex = true;
        GetSortMaxMinTmpSize(ge::Shape({n}), ge::DT_INT32, ge::DT_UINT32, 0, config, most, least);
        context->SetTilingKey(most);
        context->SetBlockDim(AscendC::GetSortTmpSize(platform, n, 2));
    }
    if (mode == "rows") context->SetTilingKey(context->GetInputShape(0)->GetOriginShape()[0]);
    if (mode == "helper") AscendC::GetLogSoftMaxMinTmpSize(ge::Shape({8, n}), 2, false);
    if (mode == "softmax") {
        context->SetTilingKey(AscendC::GetSoftMaxMaxTmpSize(ge::Shape({2, 4, n}), 2, false));
        context->SetBlockDim(AscendC::GetSoftMaxGradMinTmpSize(ge::Shape({8, n}), 4, true, false));
    }
    if (mode == "sum") {
        uint32_t most, least;
        AscendC::GetSumMaxMinTmpSize(n, 4, false, most, least);
        context->SetTilingKey(most);
    }
    if (mode == "reduce") {
        using namespace AscendC;
        uint32_t sum, max, least;
        const ge::Shape shape({n, 256});
        GetReduceSumMaxMinTmpSize(shape, ge::DT_FLOAT, ReducePattern::AR, true, false, sum, least);
        GetReduceMaxMaxMinTmpSize(shape, ge::DT_FLOAT16, ReducePattern::RA, true, 0, max, least);
        context->SetTilingKey(sum);
        context->SetBlockDim(max);
    }
    if (mode == "halves") {
        const uint16_t bits = n;
        context->SetTilingKey(float(*reinterpret_cast<const Ops::Base::fp16_t*>(&bits)));
        context->SetBlockDim(float(*reinterpret_cast<const Ops::Base::bfloat16*>(&bits)));
    }
    if (mode == "sizeof") { context->SetTilingKey(sizeof(B)); context->SetBlockDim(sizeof(C)); }
    OP_CHECK_IF(mode == "refuse", OP_LOGE(context, "%ld is odd", n), return ge::GRAPH_FAILED);
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_OPTILING(Probe).Tiling(Tile).TilingParse<Info>(Parse);
}
"""
INFER = """
#include "register/op_impl_registry.h"
static ge::graphStatus Infer(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    context->GetOutputShape(0)->AppendDim(2);
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_INFERSHAPE(Probe).InferShape(Infer);
"""
KEYS = """
#include "ascendc/host_api/tiling/template_argument.h"
ASCENDC_TPL_ARGS_DECL(Probe,
    ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT16, C_DT_BF16, ASCENDC_TPL_INPUT(0)),
    ASCENDC_TPL_UINT_DECL(N, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 2, 4, 10),
    ASCENDC_TPL_BOOL_DECL(WHOLE, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(
    ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_MIX_AIC_1_2),
    ASCENDC_TPL_DATATYPE_SEL(T, ASCENDC_TPL_INPUT(0)),
    ASCENDC_TPL_UINT_SEL(N, ASCENDC_TPL_UI_LIST, 3, 10),
    ASCENDC_TPL_BOOL_SEL(WHOLE, 1),
    ASCENDC_TPL_TILING_STRUCT_SEL(Wide)));
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write_host(folder, statement, **others):
    """A project whose tiling function is one statement, in which `n` is the size of x."""
    tiling = f"""#include "register/op_impl_registry.h"
    static ge::graphStatus Tile(gert::TilingContext* context) {{
        const int64_t n = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
        {statement}
        return ge::GRAPH_SUCCESS;
    }}
    IMPL_OP_OPTILING(Probe).Tiling(Tile);
    """
    write(folder, {"op_host/probe_def.cpp": OP_DEF, "op_host/tiling.cpp": tiling, **others})
    return Project(str(folder))


def make_call(mode="", n=4, sizes=(), axes=(), y=(1,)):
    inputs = ((Tensor("bf16", (n,)),), (), sizes)
    return Call(inputs, ((Tensor("bf16", y),),), (mode, 0.5, axes))


def find_line(mode):
    return TILING[: TILING.index(f'mode == "{mode}"')].count("\n") + 1


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    files = {
        "common/inc/shared.h": "long Twice(long); long Thrice(long); long Absent(long);",
        "probe/op_host/probe_def.cpp": OP_DEF,
        "probe/op_host/probe_tiling.cpp": TILING,
        "probe/op_host/probe_infershape.cpp": INFER,
        "probe/op_host/arch35/broken.cpp": "#error for the 950 only",
        "probe/op_host/arch35/thrice.cpp": "long Thrice(long n) { return 3 * n; }",
        "probe/op_host/newer.cpp": '#include "arch35/absent.h"',
        "probe/op_host/op_api/aclnn_probe.cpp": "#error not a part of the host",
        "helper/op_host/helper.h": '#include "shared.h"',
        "helper/op_host/helper.cpp": "long Twice(long n) { return 2 * n; }",
    }
    write(root, files)
    return Project(str(root / "probe"))


@pytest.fixture(scope="module")
def host(project):
    with closing(build_host(project, load_chip("910b"))) as built:
        yield built


@pytest.mark.parametrize(
    ("chip", "soc"),
    [("910b4", "910b"), ("a3", "910_93"), ("910_9362", "910_93"), ("310p", "310p"), ("950", "950")],
)
def test_a_chip_has_the_name_that_an_op_def_uses(chip, soc):
    assert name_soc(load_chip(chip)) == f"ascend{soc}"


def test_the_definition_holds_ports_and_attributes(host):
    definition = host.definition
    x, extra, sizes = definition.inputs
    assert (x.kind, extra.kind, sizes.kind) == ("required", "optional", "dynamic")
    assert x.dtypes == extra.dtypes == definition.outputs[0].dtypes == ("fp16", "bf16")
    assert (sizes.dtypes, sizes.formats) == (("int32", "int32"), ("ND", "ND"))
    assert (x.host_reads_values, sizes.host_reads_values) == (False, True)
    assert definition.outputs[0].partly_written
    assert definition.attributes == (
        Attribute("mode", "string", None),
        Attribute("scale", "float", 1e-6),
        Attribute("axes", "list_int", (1, -1)),
    )


def test_a_chips_own_settings_replace_the_op_defs(project):
    definition = read_definition(project, load_chip("310p"))
    assert (definition.inputs[0].dtypes, definition.kernel_file) == (("fp16",), "probe_old")
    assert set(definition.socs) == {"ascend910b", "ascend310p"}


@pytest.mark.parametrize(
    ("mode", "golden"),
    [
        ("A", "01000000 02000000 03000000 00000000"),
        ("B", "01000000 00000000 02000000 00000000 03000000 0000803f 05000600 07000000"),
        ("C", "09000000 00000000 01000000 02000000 03000000 00000000 08000000 00000000"),
        ("in place", "09000000 00000000 01000000 02000000 03000000 00000000 08000000 00000000"),
    ],
)
def test_tiling_data_is_saved_in_the_vendors_layout(host, mode, golden):
    assert host.run(make_call(mode)).data == bytes.fromhex(golden)


def test_registered_structs_come_after_those_that_they_hold(host):
    structs = host.definition.structs
    assert host.definition.registered == {"Probe": "C", "Probe_7": "D"}
    assert list(structs) == ["A", "C", "TCubeTiling", "D"]
    assert ([field.offset for field in structs["D"].fields], structs["D"].size) == (
        [0, 8, 208],
        216,
    )
    cube = {field.name: field.offset for field in structs["TCubeTiling"].fields}
    assert [cube[name] for name in ("baseM", "stepKa", "dbL0A", "mxTypePara")] == [
        32,
        104,
        120,
        196,
    ]


def test_the_platform_is_the_chips_unless_it_is_overridden(host):
    runs = [host.run(make_call()), host.run(make_call(), 65536, 3), host.run(make_call())]
    assert [(run.workspace, run.block_dim) for run in runs] == [
        (196_352, 48),
        (65_280, 6),
        (196_352, 48),
    ]


def test_an_output_with_no_shape_gets_one_from_infer_shape(host):
    assert host.run(make_call(n=5, y=None)).output_shapes == (((5, 2),),)
    assert host.run(make_call(n=5, y=(7,))).output_shapes == (((7,),),)


@pytest.mark.parametrize(
    ("mode", "n", "rule", "message"),
    [
        ("narrow", 65537, "field-range", "c is a uint16_t, and is given 65,537, so it stores 1"),
        ("blocks", 1 << 32, "field-range", "is given 4,294,967,296, so it stores 0"),
        ("small buffer", 1, "limit", "takes 16 B, and its buffer holds 8 B"),
        ("array", 4, "out-of-bounds", "uses index 4 of an array"),
        ("integer", 1, "field-range", "reads attribute 1 as an integer"),
        ("double", 1, "field-range", "reads attribute 1 as a double"),
        ("float", 0, "field-range", "reads attribute 0 as a float"),
        ("divide", 0, "crash", "the host divides by zero"),
        ("null", 1, "crash", "follows a null pointer"),
        ("spin", 1, "crash", "does not end within 2 s"),
        ("absent", 1, "unresolved", "the host calls Absent,"),
    ],
)
def test_a_fault_is_reported_at_its_line_and_the_host_goes_on(host, mode, n, rule, message):
    tiling = host.run(make_call(mode, n))
    (remark,) = tiling.remarks
    assert tiling.outcome == ("failed" if rule in ("crash", "unresolved") else "ok")
    assert (remark.rule, remark.place.line) == (rule, find_line(mode))
    assert message in remark.message
    assert (remark.topic == "endless") == (mode == "spin")
    assert host.run(make_call("A")).outcome == "ok"


@pytest.mark.parametrize(("mode", "message"), [("throw", "throws"), ("exit", "status 3")])
def test_a_host_that_does_not_return_has_crashed(host, mode, message):
    (remark,) = host.run(make_call(mode)).remarks
    assert (remark.rule, message in remark.message) == ("crash", True)
    assert host.run(make_call("A")).outcome == "ok"


@pytest.mark.parametrize(("mode", "n"), [("narrow", 65535), ("sign", 1), ("float", 1)])
def test_a_value_that_keeps_its_bits_is_no_finding(host, mode, n):
    assert host.run(make_call(mode, n)).remarks == ()


def test_an_array_that_ends_the_tiling_data_is_not_overrun(host):
    assert host.run(make_call("last array", 3)).remarks == ()
    (remark,) = host.run(make_call("last array", 4)).remarks
    assert (remark.rule, remark.severity) == ("out-of-bounds", "error")


def test_a_refusal_gives_the_logged_error(host):
    tiling = host.run(make_call("refuse", 3))
    assert (tiling.outcome, tiling.refusal) == ("refused", "3 is odd")
    assert tiling.refused_at.line == find_line("refuse")


def test_files_elsewhere_are_linked_when_they_are_needed(host):
    assert host.run(make_call("sibling", 5)).key == 10
    assert host.run(make_call("other chip", 5)).key == 15
    assert {"helper.cpp", "shared.h", "thrice.cpp"} <= {each.split("/")[-1] for each in host.read}


def test_the_host_reads_attributes_and_tensor_values(host):
    empty = Tensor("int32", (2,))
    given = host.run(make_call("data", sizes=(empty, empty._replace(data=struct.pack("2i", 4, 9)))))
    zeros = host.run(make_call("data", sizes=(empty, empty)))
    assert (given.key, given.read_zeros, zeros.key, zeros.read_zeros) == (9, (), 0, ("sizes",))
    assert host.run(make_call("axes", axes=(4, 6))).key == 6
    with pytest.raises(InputError, match="attribute axes"):
        host.run(make_call(axes=("last",)))


@pytest.mark.parametrize(("n", "most"), [(10, 1024), (1000, 8000)])
def test_a_helper_with_a_known_formula_gives_the_vendors_answer(host, n, most):
    tiling = host.run(make_call("scratch", n))
    assert (tiling.key, tiling.block_dim, tiling.unmodelled) == (most, 1024, ())


def test_a_softmaxs_scratch_is_known(host):
    tiling = host.run(make_call("softmax", 128))
    assert (tiling.key, tiling.block_dim, tiling.unmodelled) == (8 * 208 * 4, 200 * 4, ())


def test_a_tiling_class_is_as_large_as_the_vendors(host):
    tiling = host.run(make_call("sizeof"))
    inner = 216 + 3 * 32
    assert (tiling.key, tiling.block_dim) == (216 + 5 * 32, 216 + 2 * 32 + inner + 24)


@pytest.mark.parametrize(("n", "scratch"), [(512, 32), (513, 64)])
def test_a_sums_scratch_is_known(host, n, scratch):
    tiling = host.run(make_call("sum", n))
    assert (tiling.key, tiling.unmodelled) == (scratch, ())


@pytest.mark.parametrize(("rows", "of_sum", "of_max"), [(1, 1024, 512), (6, 3072, 2048)])
def test_a_reductions_scratch_is_known(host, rows, of_sum, of_max):
    tiling = host.run(make_call("reduce", rows))
    assert (tiling.key, tiling.block_dim, tiling.unmodelled) == (of_sum, of_max, ())


def test_a_host_reads_floats_of_16_bits(host):
    tiling = host.run(make_call("halves", 0x4200))
    assert (tiling.key, tiling.block_dim) == (3, 32)


def test_a_sorts_scratch_is_known(host):
    tiling = host.run(make_call("sort", 33))
    assert (tiling.key, tiling.block_dim, tiling.unmodelled) == (512 + 64 * 15, 33 * 8, ())


def test_a_tiling_class_runs_its_steps_unless_it_is_not_capable(tmp_path):
    steps = ("GetShapeAttrsInfo", "GetPlatformInfo", "DoOpTiling", "DoLibApiTiling")
    methods = "".join(
        f"ge::graphStatus {name}() override {{ tilingKey_ = tilingKey_ * 10 + {at}; return 0; }}"
        for at, name in enumerate((*steps, "GetWorkspaceSize", "PostTiling"), 1)
    )
    tiling = f"""#include "aclnn/opdev/platform.h"
    #include "op_host/tiling_base_class.h"
    #include "op_host/tiling_base_util.h"
    struct Steps : Ops::Base::TilingBaseClass {{
        using TilingBaseClass::TilingBaseClass;
        {methods}
        bool IsCapable() override {{ return !Ops::Base::IsRegbaseSocVersion(context_); }}
        uint64_t GetTilingKey() const override {{ return tilingKey_; }}
    }};
    static ge::graphStatus Tile(gert::TilingContext* context) {{
        return Steps(context).DoTiling();
    }}
    IMPL_OP_OPTILING(Probe).Tiling(Tile);
    """
    write(tmp_path, {"op_host/probe_def.cpp": OP_DEF, "op_host/tiling.cpp": tiling})
    for chip, expected in {"910b": ("ok", 123456), "950": ("refused", 0)}.items():
        with closing(build_host(Project(str(tmp_path)), load_chip(chip))) as host:
            answer = host.run(make_call())
        assert (answer.outcome, answer.key) == expected


def test_the_origin_shape_of_fractals_is_their_matrix(host):
    fractals = Tensor("bf16", (5, 3, 16, 16), "FRACTAL_NZ")
    assert host.run(make_call("rows")._replace(inputs=((fractals,), (), ()))).key == 48


def test_a_helper_that_guesses_is_named(host):
    assert host.run(make_call("helper")).unmodelled == ("GetLogSoftMaxMinTmpSize",)
    assert host.run(make_call()).unmodelled == ()


@pytest.mark.parametrize(
    "statement",
    [
        '\n#include "../op_kernel/keys.h"\ncontext->SetTilingKey(GET_TPL_TILING_KEY(27, n, true));',
        "context->SetTilingKey(27 + ((n == 10 ? 3 : n - 2) << 8) + (1 << 12));",
    ],
    ids=["by the macro", "by hand"],
)
def test_template_arguments_are_read_back_from_the_key(tmp_path, statement):
    kernel = {"op_kernel/keys.h": KEYS, "op_kernel/probe.cpp": '#include "keys.h"'}
    with closing(build_host(write_host(tmp_path, statement, **kernel), load_chip("910b"))) as host:
        tiling = host.run(make_call(n=10))
        unselected, undeclared = host.run(make_call(n=2)), host.run(make_call(n=7))
    assert tiling.key == 0x131B
    assert tiling.template == (("datatype", 27), ("uint", 10), ("bool", 1))
    assert (tiling.template_struct, tiling.template_kernel_type) == ("Wide", 7)
    assert "allows T = 27, N = 2, WHOLE = 1" in unselected.remarks[0].message
    assert (undeclared.outcome, undeclared.remarks[0].rule) == ("failed", "crash")


def test_a_broken_infer_shape_is_left_out_and_a_broken_tiling_is_not(tmp_path):
    project = write_host(tmp_path, "", **{"op_host/infer.cpp": INFER + "nonsense"})
    with closing(build_host(project, load_chip("910b"))) as host:
        assert not host.definition.infers_shapes
        assert host.run(make_call()).outcome == "ok"
        with pytest.raises(InputError, match="Give the output y a shape"):
            host.run(make_call(y=None))
    with pytest.raises(BuildError, match="nonsense") as caught:
        build_host(write_host(tmp_path, "nonsense;"), load_chip("910b"))
    assert caught.value.find_user_place() == (str(tmp_path / "op_host/tiling.cpp"), 4)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "has no op_host folder"),
        ({"op_host/tiling.cpp": ""}, "has no OpDef"),
        ({"op_host/def.cpp": OP_DEF}, "Probe has no tiling function"),
        ({"op_host/def.cpp": OP_DEF + OP_DEF.replace("Probe", "Other")}, "several operators"),
    ],
)
def test_a_project_that_lacks_a_part_is_told_which(tmp_path, files, message):
    write(tmp_path, files)
    with pytest.raises(InputError, match=message):
        build_host(Project(str(tmp_path)), load_chip("910b"))


def test_the_tiling_function_may_be_in_a_sibling_operators_folder(tmp_path):
    write_host(tmp_path / "forward", "context->SetTilingKey(n);")
    write(tmp_path, {"common/inc/shared.h": "", "backward/op_host/def.cpp": OP_DEF})
    with closing(build_host(Project(str(tmp_path / "backward")), load_chip("910b"))) as host:
        assert host.run(make_call(n=6)).key == 6


def test_one_of_several_operators_can_be_named(tmp_path):
    other = {"op_host/other.cpp": OP_DEF.replace("Probe", "Other")}
    project = write_host(tmp_path, "context->SetTilingKey(n);", **other)
    with closing(build_host(project, load_chip("910b"), op="probe")) as host:
        assert (host.definition.name, host.run(make_call(n=6)).key) == ("Probe", 6)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_stand_ins_compile_with_no_warning(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    files = [*sorted(CPP.glob("host/*.cpp")), *sorted(CPP.glob("host/*.h"))]
    text = "".join(f'#include "{file}"\n' for file in files)
    flags = ["-std=gnu++17", "-Wall", "-Wextra", "-fsyntax-only", f"-I{CPP}", "-x", "c++", "-"]
    run = subprocess.run([compiler, *flags], input=text, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
