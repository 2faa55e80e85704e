// What tiling_api.h adds to the precompiled helpers: names that a project may define too.
#pragma once

#include "common/library_tilings.h"
#include "host/loose_names.h"

namespace AscendC {
constexpr uint32_t BLOCK_CUBE = 16;
constexpr uint32_t ONE_BLK_SIZE = 32;
}  // namespace AscendC
