// Stands in for opbase's op_kernel/math_util.h and op_kernel/platform_util.h. Many projects define
// these names too, so it is not precompiled.
#pragma once

#include <cstdint>

namespace Ops::Base {

// With a divisor of 0, a division gives the dividend and an alignment gives 0.
template <typename T>
constexpr T FloorDiv(T amount, T unit)
{
    return unit == 0 ? amount : amount / unit;
}
template <typename T>
constexpr T CeilDiv(T amount, T unit)
{
    return unit == 0 ? amount : (amount + unit - 1) / unit;
}
template <typename T>
constexpr T FloorAlign(T amount, T unit)
{
    return FloorDiv(amount, unit) * unit;
}
template <typename T>
constexpr T CeilAlign(T amount, T unit)
{
    return CeilDiv(amount, unit) * unit;
}

constexpr uint32_t GetUbBlockSize() { return 32; }
constexpr uint32_t GetVRegSize() { return 256; }

}  // namespace Ops::Base
