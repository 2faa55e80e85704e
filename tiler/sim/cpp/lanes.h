// A value for each of a few tasks. Working on them side by side spreads the cost of interpreting.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace tiler {

constexpr size_t LANES = 64;

struct Lanes {
    double at[LANES];

    Lanes() {}  // left unset, also in a vector
    Lanes(double value) { std::fill_n(at, LANES, value); }
    bool operator==(const Lanes& other) const { return std::memcmp(at, other.at, sizeof at) == 0; }
};

// Calls a function, compiled for wide registers if the processor has them. Plain x86-64 cannot
// even round in one instruction.
#if defined(__x86_64__)
template <typename Function>
__attribute__((target("avx2,fma"), flatten)) void CallWithAvx(Function function)
{
    function();
}

template <typename Function>
void CallWide(Function function)
{
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        CallWithAvx(function);
    } else {
        function();
    }
}
#else
template <typename Function>
void CallWide(Function function)
{
    function();
}
#endif

// The result may be one of the operands.
template <typename Function, typename... Operands>
void MapHere(Lanes& result, Function function, const Operands&... operands)
{
#if defined(__clang__)
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (size_t lane = 0; lane < LANES; ++lane) {
        result.at[lane] = function(operands.at[lane]...);
    }
}

template <typename Function, typename... Operands>
void MapInto(Lanes& result, Function function, const Operands&... operands)
{
    CallWide([&] { MapHere(result, function, operands...); });
}

template <typename Function, typename... Operands>
Lanes Map(Function function, const Operands&... operands)
{
    Lanes result;
    MapInto(result, function, operands...);
    return result;
}

inline Lanes operator+(const Lanes& a, const Lanes& b)
{
    return Map([](double x, double y) { return x + y; }, a, b);
}

inline Lanes operator-(const Lanes& a, const Lanes& b)
{
    return Map([](double x, double y) { return x - y; }, a, b);
}

inline Lanes operator*(const Lanes& a, const Lanes& b)
{
    return Map([](double x, double y) { return x * y; }, a, b);
}

inline Lanes Max(const Lanes& a, const Lanes& b)
{
    return Map([](double x, double y) { return x > y ? x : y; }, a, b);
}

inline bool IsAnyOver(const Lanes& values, double limit)
{
    return std::any_of(values.at, values.at + LANES, [=](double value) { return value > limit; });
}

}  // namespace tiler
