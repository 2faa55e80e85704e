// The floating-point types that C++ lacks.
#pragma once

#include <cstdint>
#include <type_traits>

namespace tiler {

// A binary floating-point type of fewer bits than `float`. It rounds to the nearest.
template <typename Bits, int EXPONENT, int MANTISSA, int TAG = 0>
struct SmallFloat {
    Bits bits;

    SmallFloat() = default;
    template <typename T, typename = std::enable_if_t<std::is_convertible_v<T, double>>>
    constexpr SmallFloat(const T& value) : bits(Encode(static_cast<double>(value)))
    {
    }

    constexpr operator float() const
    {
        const int exponent = (bits >> MANTISSA) & TOP;
        const int fraction = bits & (ONE - 1);
        double value = exponent == 0 ? fraction : fraction + ONE;
        for (int power = (exponent == 0 ? 1 : exponent) - BIAS - MANTISSA; power != 0;
             power += power < 0 ? 1 : -1) {
            value = power < 0 ? value / 2 : value * 2;
        }
        if (exponent == TOP) {
            value = fraction == 0 ? __builtin_inf() : __builtin_nan("");
        }
        return static_cast<float>((bits & SIGN) != 0 ? -value : value);
    }

    constexpr SmallFloat operator-() const
    {
        SmallFloat negated = *this;
        negated.bits ^= SIGN;
        return negated;
    }
    constexpr SmallFloat& operator+=(float other) { return *this = float(*this) + other; }
    constexpr SmallFloat& operator-=(float other) { return *this = float(*this) - other; }
    constexpr SmallFloat& operator*=(float other) { return *this = float(*this) * other; }
    constexpr SmallFloat& operator/=(float other) { return *this = float(*this) / other; }

private:
    static constexpr int ONE = 1 << MANTISSA;
    static constexpr int TOP = (1 << EXPONENT) - 1;
    static constexpr int BIAS = TOP / 2;
    static constexpr int SIGN = 1 << (EXPONENT + MANTISSA);

    static constexpr Bits Encode(double value)
    {
        if (value != value || value == 0) {
            return value == 0 ? 0 : TOP * ONE + ONE / 2;
        }
        const int sign = value < 0 ? SIGN : 0;
        double scaled = value < 0 ? -value : value;
        int exponent = BIAS;
        for (; scaled >= 2 && exponent < TOP; ++exponent) {
            scaled /= 2;
        }
        for (; scaled < 1 && exponent > 1; --exponent) {
            scaled *= 2;
        }
        const int size = exponent == TOP
                             ? TOP * ONE
                             : (exponent - 1) * ONE + static_cast<int>(scaled * ONE + 0.5);
        return static_cast<Bits>(sign | size);
    }
};

}  // namespace tiler
