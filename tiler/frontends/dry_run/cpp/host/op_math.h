// The arithmetic of Ops::Base. Many projects define these names too, so it is not precompiled.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

namespace Ops::Base {

// With a divisor of 0, a division gives the dividend and an alignment gives 0.
template <typename T>
constexpr std::enable_if_t<std::is_integral_v<T>, T> FloorDiv(T x, T y)
{
    return y == 0 ? x : x / y;
}

template <typename T>
constexpr std::enable_if_t<std::is_integral_v<T>, T> CeilDiv(T x, T y)
{
    if (y == 0) {
        return x;
    }
    return x / y + (x % y != 0 && (x > 0) == (y > 0) ? 1 : 0);
}

template <typename T>
constexpr std::enable_if_t<std::is_integral_v<T>, T> FloorAlign(T x, T unit)
{
    return unit == 0 ? 0 : x / unit * unit;
}

template <typename T>
constexpr std::enable_if_t<std::is_integral_v<T>, T> CeilAlign(T x, T unit)
{
    return CeilDiv(x, unit) * unit;
}

template <typename T>
bool IsFloatEqual(T a, T b)
{
    return std::abs(a - b) <= std::numeric_limits<T>::epsilon();
}

}  // namespace Ops::Base
