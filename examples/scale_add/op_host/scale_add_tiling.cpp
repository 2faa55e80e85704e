#include "scale_add_tiling.h"

#include "log/log.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {
constexpr int64_t SHARE_STEP = 256;  // so that each core's share starts on a 512 B line

static int64_t CeilDiv(int64_t amount, int64_t unit) { return (amount + unit - 1) / unit; }

static ge::graphStatus TileScaleAdd(gert::TilingContext* context)
{
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    const int64_t total = shape.GetShapeSize();
    if (total == 0 || shape != context->GetInputShape(1)->GetStorageShape()) {
        OP_LOGE(context, "x and residual must have one shape, which is not empty");
        return ge::GRAPH_FAILED;
    }
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const int64_t perCore = CeilDiv(total, platform.GetCoreNumAiv() * SHARE_STEP) * SHARE_STEP;
    const uint32_t tileLength = 512;

    ScaleAddTilingData tiling;
    tiling.set_total(total);
    tiling.set_perCore(perCore);
    tiling.set_tileLength(tileLength);
    tiling.set_alpha(*context->GetAttrs()->GetFloat(0));
    gert::TilingData* raw = context->GetRawTilingData();
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(CeilDiv(total, perCore));
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferScaleAddShape(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(ScaleAdd).Tiling(TileScaleAdd);
IMPL_OP_INFERSHAPE(ScaleAdd).InferShape(InferScaleAddShape);
}  // namespace optiling
