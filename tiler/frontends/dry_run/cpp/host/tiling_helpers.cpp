#include "host/tiling_helpers.h"

#include <algorithm>

namespace tiler {

uint32_t GuessScratch(const char* helper, const ge::Shape& shape)
{
    NoteUnmodelled(helper);
    return std::clamp<int64_t>(shape.GetShapeSize() * sizeof(float), LEAST_SCRATCH, UINT32_MAX);
}

void GuessSoftMaxTiling(const char* helper, const ge::Shape& shape,
                        AscendC::tiling::SoftMaxTiling& tiling)
{
    NoteUnmodelled(helper);
    tiling.srcSize = shape.GetShapeSize();
    tiling.srcK = shape.GetDim(shape.GetDimNum() - 1);
    tiling.srcM = tiling.srcSize / std::max(tiling.srcK, 1U);
}

void GuessSoftMaxTiling(const char* helper, const ge::Shape& shape, optiling::SoftMaxTiling& tiling)
{
    AscendC::tiling::SoftMaxTiling plain;
    GuessSoftMaxTiling(helper, shape, plain);
#define COPY_FIELD(type, name) tiling.set_##name(plain.name);
    TILER_FIELDS_SoftMaxTiling(COPY_FIELD)
}

}  // namespace tiler
