// The vendor's names for questions about types.
#pragma once

#include "kernel/dialect.h"

namespace AscendC {

template <typename T, typename U>
struct IsSameType : std::is_same<T, U> {};

}  // namespace AscendC
