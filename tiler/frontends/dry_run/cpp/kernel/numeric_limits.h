// NumericLimits: the extreme values of a type, as scalars or to fill a tensor with.
#pragma once

#include <limits>

#include "kernel/elementwise.h"

namespace tiler {

template <typename T>
struct Limits : std::numeric_limits<T> {};

template <typename Bits, int EXPONENT, int MANTISSA, int TAG>
struct Limits<SmallFloat<Bits, EXPONENT, MANTISSA, TAG>> {
    using Float = SmallFloat<Bits, EXPONENT, MANTISSA, TAG>;
    static constexpr int INFINITE = ((1 << EXPONENT) - 1) << MANTISSA;

    static constexpr Float FromBits(int bits)
    {
        Float value(0);
        value.bits = static_cast<Bits>(bits);
        return value;
    }
    static constexpr Float max() { return FromBits(INFINITE - 1); }
    static constexpr Float lowest() { return -max(); }
    static constexpr Float min() { return FromBits(1 << MANTISSA); }
    static constexpr Float denorm_min() { return FromBits(1); }
    static constexpr Float infinity() { return FromBits(INFINITE); }
    static constexpr Float quiet_NaN() { return FromBits(INFINITE | 1 << (MANTISSA - 1)); }
    static constexpr Float signaling_NaN() { return FromBits(INFINITE | 1); }
};

}  // namespace tiler

#define TILER_LIMIT(Name, value)                                                         \
    static constexpr T Name() { return value; }                                          \
    static void Name(const LocalTensor<T>& to, tiler::U32 count)                         \
    {                                                                                    \
        tiler::RunVector(TILER_CALL(#Name), tiler::Cost::BROADCAST, tiler::Count(count), \
                         {{TILER_OPERAND(to, WRITE)}});                                  \
    }

namespace AscendC {

template <typename T>
struct NumericLimits {
    TILER_LIMIT(Max, tiler::Limits<T>::max())
    TILER_LIMIT(Lowest, tiler::Limits<T>::lowest())
    TILER_LIMIT(Min, tiler::Limits<T>::min())
    TILER_LIMIT(DeNormMin, tiler::Limits<T>::denorm_min())
    TILER_LIMIT(Infinity, tiler::Limits<T>::infinity())
    TILER_LIMIT(NegativeInfinity, -tiler::Limits<T>::infinity())
    TILER_LIMIT(QuietNaN, tiler::Limits<T>::quiet_NaN())
    TILER_LIMIT(SignalingNaN, tiler::Limits<T>::signaling_NaN())
};

}  // namespace AscendC
