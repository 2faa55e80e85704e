// The 16-bit floats of Ops::Base. Projects define these names too, so it is not precompiled.
#pragma once

#include "common/small_float.h"

namespace Ops::Base {

using fp16_t = tiler::SmallFloat<uint16_t, 5, 10>;
using bfloat16 = tiler::SmallFloat<uint16_t, 8, 7>;

}  // namespace Ops::Base
