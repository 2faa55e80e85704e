#pragma once
#include "register/tilingdata_base.h"
// Second, as it needs <cstdint>.
#include "kernel_tiling/kernel_tiling.h"

namespace optiling {
#define MACRO_FIELD(name) TILING_DATA_FIELD_DEF(int32_t, name)
BEGIN_TILING_DATA_DEF(TCubeTiling)
TCUBE_FIELDS(MACRO_FIELD)
MACRO_FIELD(mxTypePara)
END_TILING_DATA_DEF
}  // namespace optiling
