// Arithmetic on the scalar unit, which a dry run really computes.
#pragma once

#include <limits>

#include "kernel/elementwise.h"

namespace tiler {

inline double RoundAs(AscendC::RoundMode mode, double value)
{
    switch (mode) {
        case AscendC::RoundMode::CAST_FLOOR:
            return __builtin_floor(value);
        case AscendC::RoundMode::CAST_CEIL:
            return __builtin_ceil(value);
        case AscendC::RoundMode::CAST_ROUND:
            return __builtin_round(value);
        case AscendC::RoundMode::CAST_RINT:
            return __builtin_rint(value);
        default:
            return value;
    }
}

}  // namespace tiler

// The compiler's own. An integer's root is rounded down.
template <typename T, typename U, TILER_IF_NUMBER(T), TILER_IF_NUMBER(U)>
constexpr auto min(T first, U second)
{
    return second < first ? second : first;
}
template <typename T, typename U, TILER_IF_NUMBER(T), TILER_IF_NUMBER(U)>
constexpr auto max(T first, U second)
{
    return first < second ? second : first;
}
template <typename T, TILER_IF_NUMBER(T)>
constexpr T abs(T value)
{
    return value < 0 ? static_cast<T>(-value) : value;
}
template <typename T, TILER_IF_NUMBER(T)>
T sqrt(T value)
{
    return static_cast<T>(__builtin_sqrt(static_cast<double>(value)));
}
inline int64_t clz(uint64_t value) { return value != 0 ? __builtin_clzll(value) : 64; }
constexpr uint64_t sbitset0(uint64_t value, int bit) { return value & ~(uint64_t{1} << bit); }
constexpr uint64_t sbitset1(uint64_t value, int bit) { return value | uint64_t{1} << bit; }

namespace AscendC {

// The vendor's take 32 bits, and so wrap as these do.
constexpr uint32_t DivCeil(uint32_t amount, uint32_t unit) { return (amount + unit - 1) / unit; }
constexpr uint32_t ConstCeil(uint32_t amount, uint32_t unit) { return DivCeil(amount, unit); }
constexpr uint32_t Ceil(uint32_t amount, uint32_t unit) { return DivCeil(amount, unit); }
constexpr uint32_t AlignUp(uint32_t amount, uint32_t unit) { return unit * DivCeil(amount, unit); }
constexpr int32_t CeilDivision(int32_t amount, int32_t unit)
{
    return unit != 0 ? static_cast<int32_t>(tiler::CountWhole(amount, unit)) : 0;
}

template <typename T>
constexpr float ToFloat(const T& value)
{
    return static_cast<float>(value);
}
constexpr bfloat16_t ToBfloat16(float value) { return value; }
constexpr bfloat16_t Cast(float value) { return value; }
constexpr float Cast(bfloat16_t value) { return value; }

template <typename T, typename U, RoundMode MODE>
U ScalarCast(T value)
{
    return static_cast<U>(std::is_integral_v<U> ? tiler::RoundAs(MODE, value) : double{value});
}
template <typename T, typename U, RoundMode MODE>
U Cast(T value)
{
    return ScalarCast<T, U, MODE>(value);
}

template <int BIT>
int64_t GetBitCount(uint64_t value)
{
    return __builtin_popcountll(BIT != 0 ? value : ~value);
}
template <int BIT>
int64_t GetSFFValue(uint64_t value)
{
    return __builtin_ffsll(static_cast<int64_t>(BIT != 0 ? value : ~value)) - 1;
}
inline int64_t CountLeadingZero(uint64_t value) { return clz(value); }
inline int64_t CountBitsCntSameAsSignBit(int64_t value)
{
    return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value);
}
template <int BIT>
int64_t ScalarGetCountOfValue(uint64_t value)
{
    return GetBitCount<BIT>(value);
}
template <int BIT>
int64_t ScalarGetSFFValue(uint64_t value)
{
    return GetSFFValue<BIT>(value);
}
inline int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }

template <typename T, typename U = uint64_t>
U GetScalarBitcodeValue(T value)
{
    U same{};
    __builtin_memcpy(static_cast<void*>(&same), &value, tiler::Least(sizeof(T), sizeof(U)));
    return same;
}
template <typename T>
half GetScalarBitcodeToHalf(T value)
{
    return GetScalarBitcodeValue<T, half>(value);
}

template <typename T>
T ReadGmByPassDCache(T* address)
{
    return tiler::Element<T>(TILER_CALL("ReadGmByPassDCache"), tiler::ViewAddress(address));
}
template <typename T>
void WriteGmByPassDCache(T* address, typename tiler::Same<T>::Type value)
{
    tiler::Element<T>(TILER_CALL("WriteGmByPassDCache"), tiler::ViewAddress(address)) = value;
}

}  // namespace AscendC
