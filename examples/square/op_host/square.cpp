#include <algorithm>

#include "register/op_def_registry.h"
#include "square_tiling.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {
constexpr uint64_t STEP = 256;  // elements in 512 B
constexpr uint64_t UB_BUDGET = 180 * 1024;

static uint64_t CeilDiv(uint64_t amount, uint64_t unit) { return (amount + unit - 1) / unit; }

static ge::graphStatus TileSquare(gert::TilingContext* context)
{
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const uint64_t total = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    const uint64_t perCore = CeilDiv(total, platform.GetCoreNumAiv() * STEP) * STEP;

    // The mistake: x and y have two slots of 2 B each, but bf16 also needs 4 B for its fp32 copy.
    const uint64_t bytesPerElement = 8;
    const uint64_t largestTile = UB_BUDGET / bytesPerElement / STEP * STEP;

    SquareTilingData tiling;
    tiling.set_total(total);
    tiling.set_perCore(perCore);
    tiling.set_tileLength(std::min(perCore, largestTile));
    gert::TilingData* raw = context->GetRawTilingData();
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(CeilDiv(total, perCore));
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}
}  // namespace optiling

namespace ops {
class Square : public OpDef {
public:
    explicit Square(const char* name) : OpDef(name)
    {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_BF16});
        Output("y").ParamType(REQUIRED).Follow("x");
        AICore().SetTiling(optiling::TileSquare).AddConfig("ascend910b");
    }
};

OP_ADD(Square);
}  // namespace ops
