"""The `TilingFunc` that connects generated host logic to CANN."""

from collections.abc import Iterator, Mapping

from tiler.emit import cpp
from tiler.emit.drop_in import find_drop_in
from tiler.ir.dtypes import BF16, FP16, FP32
from tiler.ir.operator import DropIn
from tiler.ir.problem import Problem

_DATA_TYPES = {FP16: "FLOAT16", FP32: "FLOAT", BF16: "BF16"}

_TOP = """\
#if !defined(TILER_NO_CANN) && __has_include("register/op_def_registry.h")
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {"""
_SIDE = """\
// A side of a tensor, seen as having `rank` of them: more are folded into the first, and missing
// ones are 1. It is -1 if the tensor is absent.
inline int64_t %s(const gert::StorageShape* tensor, int rank, int axis)
{
    if (tensor == nullptr) return -1;
    const auto& shape = tensor->GetOriginShape();
    const int last = static_cast<int>(shape.GetDimNum()) - rank + axis;
    int64_t side = 1;
    for (int i = axis == 0 ? 0 : last; i >= 0 && i <= last; ++i) side *= shape.GetDim(i);
    return side;
}"""
_HOLDS = """\
inline bool %s(const gert::CompileTimeTensorDesc* description, ge::DataType type)
{
    return description != nullptr && description->GetDataType() == type;
}"""
_PLATFORM = """
    if (context->GetPlatformInfo() == nullptr) return ge::GRAPH_FAILED;
    const platform_ascendc::PlatformAscendC device(context->GetPlatformInfo());
    uint64_t ubBytes = 0;
    device.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);
    {space}::Platform platform{{}};
    platform.cubeCores = device.GetCoreNumAic();
    platform.vectorCores = device.GetCoreNumAiv();
    platform.ubBytes = static_cast<int64_t>(ubBytes);
    platform.systemWorkspace = device.GetLibApiWorkSpaceSize();
    // A kernel's own workspace starts this far in, even where the library reports less.
    if (platform.systemWorkspace < {reserved}) platform.systemWorkspace = {reserved};

    {space}::Launch launch;
    if (!{space}::ChooseTiling(shape, platform, launch)) return ge::GRAPH_FAILED;
    auto* data = context->GetTilingData<::{struct}>();
    size_t* workspace = context->GetWorkspaceSizes(1);
    if (data == nullptr || workspace == nullptr) return ge::GRAPH_FAILED;
    *data = launch.data;
    workspace[0] = launch.workspaceBytes;
    context->SetBlockDim(launch.blockDim);
    context->SetTilingKey(launch.tilingKey);
    return ge::GRAPH_SUCCESS;
}}

}}  // namespace optiling
#endif  // CANN"""


def write_tiling_func(problem: Problem, ranges: Mapping[str, tuple[int, int]], space: str) -> str:
    """A size comes from the first tensor that has it as a side, or else from an attribute."""
    side, holds = (f"{cpp.op_type(problem)}{helper}" for helper in ("Side", "InputIs"))
    lines = list(_write_reads(problem, ranges, side, holds))
    parts = [_TOP]
    for name, helper in ((side, _SIDE), (holds, _HOLDS)):
        if any(f"{name}(" in line for line in lines):
            parts.append(helper % name)
    parts.append(
        "// Inputs, outputs and attributes must be in the order of the OpDef.\n"
        "inline ge::graphStatus TilingFunc(gert::TilingContext* context)\n{\n"
        f"    {space}::Shape shape{{}};\n"
        + "".join(f"{line}\n" for line in lines)
        + _PLATFORM.format(
            space=space, struct=cpp.struct_name(problem), reserved=problem.chip.system_workspace
        )
    )
    return "\n\n".join(parts)


def _write_getter(drop_in: DropIn, name: str, what: str) -> str:
    """CANN's plain getters count only the inputs that are present."""
    kind = "OptionalInput" if name in drop_in.optional else "Input"
    return f"context->Get{kind}{what}({drop_in.inputs[name]})"


def _fail_if(condition: str) -> str:
    line = f"    if ({condition}) return ge::GRAPH_FAILED;"
    if len(line) <= cpp.WIDTH:
        return line
    return f"    if ({condition}) {{\n        return ge::GRAPH_FAILED;\n    }}"


def _write_reads(
    problem: Problem, ranges: Mapping[str, tuple[int, int]], side: str, holds: str
) -> Iterator[str]:
    read: set[str] = set()
    drop_in = find_drop_in(problem)
    for role in ("input", "output"):
        tensors = [tensor for tensor in problem.kernel.tensors if tensor.role == role]
        for index, tensor in enumerate(tensors):
            shape = f"context->GetOutputShape({index})"
            if role == "input":
                shape = _write_getter(drop_in, tensor.name, "Shape")
            sides = {
                at: s.value
                for at, s in enumerate(tensor.shape)
                if s.op == "var" and s.value in ranges
            }
            if not sides or (role == "output" and read.issuperset(sides.values())):
                continue
            yield f"    // {cpp.make_plain(tensor.name)}: {' x '.join(map(str, tensor.shape))}"
            for axis, name in sides.items():
                value = f"{side}({shape}, {len(tensor.shape)}, {axis})"
                if name in read:
                    yield _fail_if(f"shape.{name} != {value}")
                else:
                    yield f"    shape.{name} = {value};"
                read.add(name)
            if role == "input" and problem.operator.dtypes:
                kind = _DATA_TYPES.get(tensor.dtype, tensor.dtype.name.upper())
                description = _write_getter(drop_in, tensor.name, "Desc")
                yield _fail_if(f"!{holds}({description}, ge::DT_{kind})")
    described = {tensor.name for tensor in problem.kernel.tensors}
    for name in drop_in.optional:
        if name not in described:
            yield f"    // This tiling is for a call without {name}."
            yield _fail_if(f"{_write_getter(drop_in, name, 'Shape')} != nullptr")
    attributes = [name for name, (low, high) in ranges.items() if name not in read and low < high]
    yield from (f"    shape.{n} = {ranges[n][0]};" for n in ranges if n not in (*read, *attributes))
    if attributes:
        yield "    const auto* attrs = context->GetAttrs();"
        yield "    if (attrs == nullptr) return ge::GRAPH_FAILED;"
    for index, name in enumerate(attributes):
        yield f"    if (attrs->GetInt({index}) == nullptr) return ge::GRAPH_FAILED;"
        yield f"    shape.{name} = *attrs->GetInt({index});"
