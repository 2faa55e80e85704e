#pragma once
#include "kernel_tiling/kernel_tiling.h"
#include "register/tilingdata_base.h"

namespace optiling {
#define MACRO_FIELD(name) TILING_DATA_FIELD_DEF(int32_t, name)
BEGIN_TILING_DATA_DEF(TCubeTiling)
TCUBE_FIELDS(MACRO_FIELD)
END_TILING_DATA_DEF;
}  // namespace optiling
