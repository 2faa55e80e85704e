// The library's conversions to and from small integers.
#pragma once

#include "kernel/library/calls.h"

namespace AscendC {

struct AscendQuantConfig {
    uint32_t calcCount, offsetCount, scaleCount, workLocalSize;
};
inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG{0, 0, 0, 0};

enum DeQuantMode { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };
// `m` rows of `n` elements, of which `calCount` count.
struct DequantParams {
    uint32_t m, n, calCount;
};

struct AntiQuantShapeInfo {
    uint32_t offsetHeight = 0, offsetWidth = 0, scaleHeight = 0, scaleWidth = 0;
};

}  // namespace AscendC

namespace tiler {

// It scales and shifts in half.
template <typename Q, typename T>
void Quantise(const Call& call, const Scratch& scratch, const AscendC::LocalTensor<Q>& to,
              const AscendC::LocalTensor<T>& from, int64_t count, const Extent& scales = {},
              const Extent& offsets = {})
{
    const Recipe recipe = (scales.pattern.run > 0 ? Cost::MUL : Cost::SCALAR) +
                          (offsets.pattern.run > 0 ? Cost::ADD : Cost::SCALAR) +
                          (sizeof(T) == 4 ? 3 : 1) * Cost::CAST;
    RunLibrary(call, scratch, {Before950({512, count > 256 ? 2 * count : 512}), recipe, count, 16},
               {Reading(from, count), scales, offsets, Writing(to, count)});
}

// It keeps the scales and at least one row in float. The target's rows are padded to blocks.
template <typename T, typename Scale>
void Dequantise(const Call& call, const Scratch& scratch, const AscendC::LocalTensor<T>& to,
                const AscendC::LocalTensor<int32_t>& from, const Scale& scales,
                const AscendC::DequantParams& params)
{
    const int64_t rows = params.m, columns = params.n, count = params.calCount;
    const int64_t pitch = RoundUp(columns, 32 / sizeof(T));
    const ScratchNeed need{4 * (64 + count), 4 * (64 + count + rows * columns)};
    RunLibrary(
        call, scratch,
        {Before950(need), Cost::MUL + (sizeof(T) < 4 ? 2 : 1) * Cost::CAST, rows * count, 32},
        {Reading(from, count, rows, columns), Reading(scales, count),
         Writing(to, count, rows, pitch)});
}

}  // namespace tiler

#define TILER_QUANT_CALL(after, ...)                                                          \
    TILER_LIBRARY_CALL(                                                                       \
        AscendQuant,                                                                          \
        (typename T, bool = false, const auto& = ASCEND_QUANT_DEFAULT_CFG, typename Q),       \
        (const LocalTensor<Q>& to, const LocalTensor<T>& from), after, using namespace tiler; \
        Quantise(call, scratch, to, from, __VA_ARGS__))
#define TILER_DEQUANT_CALL(Scale, after, ...)                                                     \
    TILER_LIBRARY_CALL(                                                                           \
        AscendDequant, (typename T, typename S, DeQuantMode = DEQUANT_WITH_SINGLE_ROW),           \
        (const LocalTensor<T>& to, const LocalTensor<int32_t>& from, const Scale& scales), after, \
        __VA_ARGS__)

namespace AscendC {

TILER_QUANT_CALL((tiler::AnyScalar, tiler::AnyScalar, tiler::OptionalCount count = {}),
                 count.Or(call, from))
TILER_QUANT_CALL((const LocalTensor<T>& scales, tiler::AnyScalar,
                  tiler::OptionalCount scaleCount = {}, tiler::OptionalCount count = {}),
                 count.Or(call, from), Reading(scales, scaleCount.Or(call, scales)))
TILER_QUANT_CALL((const LocalTensor<T>& scales, const LocalTensor<T>& offsets,
                  tiler::OptionalCount scaleCount = {}, tiler::OptionalCount offsetCount = {},
                  tiler::OptionalCount count = {}),
                 count.Or(call, from), Reading(scales, scaleCount.Or(call, scales)),
                 Reading(offsets, offsetCount.Or(call, offsets)))

TILER_DEQUANT_CALL(LocalTensor<S>, (const DequantParams& params),
                   tiler::Dequantise(call, scratch, to, from, scales, params))
TILER_DEQUANT_CALL(S, (const DequantParams& params),
                   tiler::Dequantise(call, scratch, to, from, scales, params))
// A row is then as long as the tensor of scales.
TILER_DEQUANT_CALL(LocalTensor<S>, (tiler::OptionalCount count = {}),
                   const uint32_t columns = scales.GetSize() > 0 ? scales.GetSize() : 1;
                   tiler::Dequantise(call, scratch, to, from, scales,
                                     {from.GetSize() / columns, columns,
                                      static_cast<uint32_t>(count.Or(call, scales))}))

TILER_SKIPPED_CALL(AscendAntiQuant, typename = void, typename = void, bool = false)

}  // namespace AscendC
