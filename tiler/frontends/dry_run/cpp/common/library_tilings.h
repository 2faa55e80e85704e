// Stands in for kernel_tiling/kernel_tiling.h: the library's plain structs, under global names too.
#pragma once

#include "common/library_fields.h"

#define TILER_GLOBAL_NAME(Name) using Name = AscendC::tiling::Name;
TILER_LIBRARY_TILINGS(TILER_GLOBAL_NAME)

// Settings for communication between chips, which only the library reads.
struct Mc2InitTiling {
    uint8_t reserved[64] = {};
};

struct Mc2CcTiling {
    uint8_t reserved[280] = {};
};
