// How much scratch the library's calls need. A host's helpers answer from these rules, and a kernel
// is held to them. The figures are those of the helpers in asc-devkit's impl/adv_api/tiling.
#pragma once

#include <cstdint>

namespace tiler {

// With the least a call works piece by piece, and with the most it works in one go.
struct ScratchNeed {
    int64_t least = 0;
    int64_t most = least;
};

// An elementwise call's scratch, in copies of its source. Each takes at least one 256 B repeat.
struct ScratchRule {
    uint32_t inHalf;
    uint32_t inFloat;
    uint32_t inFloatReused;  // if the call may overwrite its source
    bool copiesAreFloat;     // even of a half source

    constexpr uint32_t CountBytes(int64_t elements, uint32_t elementBytes, bool reuses) const
    {
        const uint32_t copies = elementBytes != 4 ? inHalf : reuses ? inFloatReused : inFloat;
        const int64_t copyBytes = elements * (copiesAreFloat ? 4 : elementBytes);
        return static_cast<uint32_t>(copies * (copyBytes > 256 ? copyBytes : 256));
    }
    constexpr uint32_t CountLiveTensors(uint32_t elementBytes) const
    {
        return elementBytes == 4 ? inFloat : copiesAreFloat ? 2 * inHalf : inHalf;
    }
    constexpr ScratchNeed Measure(int64_t elements, uint32_t elementBytes, bool reuses) const
    {
        return {CountBytes(1, elementBytes, reuses), CountBytes(elements, elementBytes, reuses)};
    }
};

// clang-format off
#define TILER_HELPERS_WITH_RULE(F) \
    F(Acos, 6, 2, 2, false) F(Asin, 6, 2, 2, false) F(Asinh, 3, 3, 3, false) \
    F(Atan, 12, 5, 5, false) F(Atanh, 4, 1, 1, false) F(Ceil, 2, 1, 1, false) \
    F(Cos, 8, 3, 2, false) F(Cosh, 6, 2, 2, false) F(Erf, 8, 3, 3, false) \
    F(Erfc, 16, 7, 7, false) F(Exp, 4, 3, 2, true) F(Floor, 2, 0, 0, false) \
    F(Fmod, 8, 1, 1, false) F(Frac, 4, 0, 0, false) F(GeGLU, 4, 0, 0, false) \
    F(Hypot, 0, 0, 0, false) F(Log, 0, 0, 0, false) F(Log10, 0, 0, 0, false) \
    F(Log2, 1, 0, 0, true) F(Sigmoid, 1, 1, 1, false) F(Sign, 3, 3, 3, false) \
    F(Sin, 8, 3, 2, false) F(Sinh, 4, 1, 1, false) F(Tan, 10, 4, 4, false) \
    F(Tanh, 4, 1, 1, false) F(Trunc, 2, 1, 1, false) F(Xor, 1, 1, 1, false)
// clang-format on

constexpr ScratchRule SWIGLU_RULE = {6, 0, 0, false};
constexpr ScratchRule GELU_RULE = {3, 3, 3, true};

// For rows of `columns` elements. A half softmax may keep its maxima and sums in float.
constexpr ScratchNeed MeasureSoftMax(int64_t rows, int64_t columns, int64_t elementBytes)
{
    const int64_t row = 4 * (32 / elementBytes + columns + 64);
    return {row, rows * row};
}

constexpr ScratchNeed MeasureSoftMaxGrad(int64_t rows, int64_t columns, int64_t elementBytes,
                                         bool isFront)
{
    const int64_t row = 4 * (elementBytes == 2 ? 96 + 3 * columns : (isFront ? 72 : 80) + columns);
    return {row, rows * row};
}

// The largest power of two below the count, to which a first round of halving brings it.
constexpr int64_t HalveToPower(int64_t count)
{
    return count > 2 ? int64_t{1} << (63 - __builtin_clzll(count - 1)) : 1;
}

enum class Reducing { SUM, EXTREME };

constexpr int64_t MeasureReduction(Reducing how, bool keepsRows, int64_t rows, int64_t rowBytes)
{
    if (!keepsRows) {
        return rows > 1 ? HalveToPower(rows) * ((rowBytes + 31) / 32 * 32) : 0;
    }
    if (how == Reducing::SUM) {
        return rowBytes > 256 ? rows * HalveToPower(rowBytes) : 0;
    }
    return rows * (rowBytes <= 32 ? 0 : rowBytes < 256 ? 32 : 256);
}

}  // namespace tiler
