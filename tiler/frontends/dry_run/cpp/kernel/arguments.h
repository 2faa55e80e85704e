// Parameter types that see a value before it is narrowed.
#pragma once

#include "kernel/dialect.h"
#include "kernel/runtime.h"

// For the smallest helpers, which would otherwise be calls in the user's unoptimised build.
#define TILER_INLINE __attribute__((always_inline)) inline

#define TILER_IF_NUMBER(T) typename = std::enable_if_t<std::is_convertible_v<T, double>>

namespace tiler {

template <typename T>
struct Field;

// A parameter that the vendor declares as `T`.
template <typename T>
struct Narrow : Number {
    template <typename U, typename = std::enable_if_t<std::is_convertible_v<U, T>>>
    TILER_INLINE constexpr Narrow(const U& value)
        : Number{static_cast<int64_t>(value),
                 static_cast<int64_t>(static_cast<T>(static_cast<int64_t>(value)))}
    {
    }

    template <typename U>
    TILER_INLINE constexpr Narrow(const Field<U>& field)
        : Number{field.given, static_cast<int64_t>(static_cast<T>(field.kept))}
    {
    }
};

// A member of a parameter struct that the vendor declares as `T`. It reads as a `T`.
template <typename T>
struct Field : Number {
    Field() = default;
    TILER_INLINE constexpr explicit Field(const Narrow<T>& value) : Number(value) {}
    TILER_INLINE constexpr operator T() const { return static_cast<T>(kept); }

    template <typename U>
    TILER_INLINE constexpr Field& operator=(const U& value)
    {
        const Narrow<T> narrowed(value);
        given = narrowed.given;
        kept = narrowed.kept;
        return *this;
    }
    constexpr Field& operator+=(int64_t other) { return *this = given + other; }
    constexpr Field& operator-=(int64_t other) { return *this = given - other; }
    constexpr Field& operator*=(int64_t other) { return *this = given * other; }
    constexpr Field& operator/=(int64_t other) { return *this = kept / other; }
    constexpr Field& operator<<=(int other) { return *this = given << other; }
    constexpr Field& operator>>=(int other) { return *this = kept >> other; }
    constexpr Field& operator++() { return *this += 1; }
    constexpr T operator++(int) { return static_cast<T>((*this += 1).kept - 1); }
};

using U8 = Narrow<uint8_t>;
using U16 = Narrow<uint16_t>;
using U32 = Narrow<uint32_t>;
using I32 = Narrow<int32_t>;

// A vector instruction's `mask`: how many elements of a repeat are on, or a bit for each.
struct Mask {
    Lanes::Kind kind;
    int64_t count;
    const uint64_t* bits;

    template <typename U, typename = std::enable_if_t<std::is_convertible_v<U, uint64_t>>>
    TILER_INLINE Mask(const U& value)
        : kind(Lanes::FIRST), count(static_cast<int64_t>(value)), bits(nullptr)
    {
    }
    TILER_INLINE Mask(const uint64_t* words) : kind(Lanes::BITS), count(0), bits(words) {}
};

// With `isSetMask` off, an instruction ignores its mask and uses the register's.
TILER_INLINE Lanes Repeat(const Mask& mask, const Number& repeats, bool isSetMask = true)
{
    return {isSetMask ? mask.kind : Lanes::REGISTER, {mask.count, mask.count}, mask.bits, repeats};
}

TILER_INLINE Lanes Count(const Number& count) { return {Lanes::COUNT, count, nullptr, {0, 0}}; }
TILER_INLINE constexpr Number Exactly(int64_t value) { return {value, value}; }
TILER_INLINE constexpr int64_t CountWhole(int64_t amount, int64_t unit)
{
    return (amount + unit - 1) / unit;
}

TILER_INLINE constexpr int64_t Least(int64_t one, int64_t other)
{
    return one < other ? one : other;
}
template <typename T>
TILER_INLINE constexpr int64_t CountBytes(int64_t elements)
{
    return CountWhole(elements * BITS<T>, 8);
}
TILER_INLINE constexpr int64_t RoundUp(int64_t amount, int64_t unit)
{
    return CountWhole(amount, unit) * unit;
}

constexpr bool IS_950 = __NPU_ARCH__ == 3510;

// Zero, in place of a number that only a device could compute.
template <typename T>
T MakeUp(const Call& call)
{
    NoteMadeUp(call, std::is_integral_v<T>);
    return T(0);
}

// A scalar operand, whose value is not used. It takes no part in deducing a template's arguments.
struct AnyScalar {
    template <typename U, typename = std::enable_if_t<std::is_constructible_v<float, U>>>
    TILER_INLINE AnyScalar(const U&)
    {
    }
    template <typename Part>
    AnyScalar(const Complex<Part>&)
    {
    }
};

template <typename T>
struct Same {
    using Type = T;
};

}  // namespace tiler
