#pragma once

#include "register/tilingdata_base.h"

namespace optiling {
BEGIN_TILING_DATA_DEF(SquareTilingData)
TILING_DATA_FIELD_DEF(uint64_t, total);       // elements in all
TILING_DATA_FIELD_DEF(uint64_t, perCore);     // elements for each core but the last
TILING_DATA_FIELD_DEF(uint32_t, tileLength);  // elements in UB at a time
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(Square, SquareTilingData)
}  // namespace optiling
