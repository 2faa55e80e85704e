// The library's tiling helpers whose formulas are not modelled. Each gives a plausible answer, and
// is named in the result.
#pragma once

#include "host/log.h"
#include "host/platform.h"
#include "host/scratch_sizes.h"
#include "host/tiling_data.h"

namespace tiler {

constexpr uint32_t LEAST_SCRATCH = 1024;

// Room for a float copy of the shape.
uint32_t GuessScratch(const char* helper, const ge::Shape& shape);
void GuessSoftMaxTiling(const char* helper, const ge::Shape& shape,
                        AscendC::tiling::SoftMaxTiling& tiling);
void GuessSoftMaxTiling(const char* helper, const ge::Shape& shape,
                        optiling::SoftMaxTiling& tiling);

// A helper's answers are the last two of its arguments that are variables of type uint32_t.
template <typename... Arguments>
bool SetLastTwo(uint32_t first, uint32_t second, Arguments&... arguments)
{
    uint32_t spare = 0;
    uint32_t* answers[] = {&spare, &spare};
    const auto consider = [&](auto& argument) {
        if constexpr (std::is_same_v<decltype(argument), uint32_t&>) {
            answers[0] = answers[1];
            answers[1] = &argument;
        }
    };
    (consider(arguments), ...);
    *answers[0] = first;
    *answers[1] = second;
    return true;
}

}  // namespace tiler

// Get...MaxMinTmpSize(shape, ..., max, min), with or without a platform first.
#define TILER_SCRATCH_RANGE(Name)                                                        \
    template <typename... Rest>                                                          \
    bool Get##Name##MaxMinTmpSize(const ge::Shape& shape, Rest&&... rest)                \
    {                                                                                    \
        const uint32_t most = ::tiler::GuessScratch("Get" #Name "MaxMinTmpSize", shape); \
        return ::tiler::SetLastTwo(most, ::tiler::LEAST_SCRATCH, rest...);               \
    }                                                                                    \
    template <typename... Rest>                                                          \
    bool Get##Name##MaxMinTmpSize(const platform_ascendc::PlatformAscendC&,              \
                                  const ge::Shape& shape, Rest&&... rest)                \
    {                                                                                    \
        return Get##Name##MaxMinTmpSize(shape, rest...);                                 \
    }                                                                                    \
    template <typename... Rest>                                                          \
    bool Get##Name##TmpBufferFactorSize(Rest&&... rest)                                  \
    {                                                                                    \
        ::tiler::NoteUnmodelled("Get" #Name "TmpBufferFactorSize");                      \
        return ::tiler::SetLastTwo(1, 0, rest...);                                       \
    }

#define TILER_SCRATCH_ENDS(Name)                                             \
    template <typename... Rest>                                              \
    uint32_t Get##Name##MaxTmpSize(const ge::Shape& shape, Rest&&...)        \
    {                                                                        \
        return ::tiler::GuessScratch("Get" #Name "MaxTmpSize", shape);       \
    }                                                                        \
    template <typename... Rest>                                              \
    uint32_t Get##Name##MinTmpSize(const ge::Shape&, Rest&&...)              \
    {                                                                        \
        return ::tiler::GuessScratch("Get" #Name "MinTmpSize", ge::Shape()); \
    }

#define TILER_SCRATCH_LEAST(Name)                                                            \
    template <typename... Rest>                                                              \
    bool Get##Name##MaxMinTmpSize(Rest&&... rest)                                            \
    {                                                                                        \
        ::tiler::NoteUnmodelled("Get" #Name "MaxMinTmpSize");                                \
        return ::tiler::SetLastTwo(::tiler::LEAST_SCRATCH, ::tiler::LEAST_SCRATCH, rest...); \
    }

// Leaves the tiling as it is. Only the library's own kernel code reads it.
#define TILER_OPAQUE_TILING(Name)       \
    template <typename... Arguments>    \
    bool Name(Arguments&&...)           \
    {                                   \
        ::tiler::NoteUnmodelled(#Name); \
        return true;                    \
    }

// clang-format off
#define TILER_HELPERS_WITH_RANGE(F) \
    F(Acosh) F(AntiQuantize) F(AscendAntiQuant) F(AscendDequant) F(AscendQuant) F(Axpy) \
    F(BatchNorm) F(BitwiseAnd) F(BitwiseNot) F(BitwiseOr) F(BitwiseXor) F(BroadCast) F(Clamp) \
    F(ConfusionTranspose) F(CumSum) F(DeepNorm) F(Dequantize) F(Digamma) F(DropOut) F(Fma) \
    F(GroupNorm) F(IsInf) F(IsNan) F(LayerNorm) F(LayerNormGrad) F(LayerNormGradBeta) F(Lgamma) \
    F(LogicalAnd) F(LogicalAnds) F(LogicalNot) F(LogicalOr) F(LogicalOrs) F(LogicalXor) \
    F(Normalize) F(Pad) F(Power) F(Quantize) F(ReGlu) F(ReduceAll) F(ReduceAny) \
    F(ReduceProd) F(ReduceXorSum) F(Rint) F(RmsNorm) \
    F(Round) F(Select) F(SelectWithBytesMask) F(SinCos) F(SoftMaxFlashV3) F(Transpose) \
    F(UnPad) F(WelfordFinalize) F(WelfordUpdate) F(Where)

#define TILER_HELPERS_WITH_ENDS(F) \
    F(AscendAntiQuant) F(DropOut) F(LogSoftMax) F(Select) F(SelectWithBytesMask) \
    F(SoftMaxFlash) F(SoftMaxFlashV2)

#define TILER_HELPERS_WITHOUT_SHAPE(F) F(Arange) F(ArithProgression) F(Mean) F(TopK)

#define TILER_HELPERS_WITH_TILING(F) \
    F(GetBatchNormNDTilingInfo) F(GetConfusionTransposeTilingInfo) F(GetDeepNormTilingInfo) \
    F(GetGroupNormNDTilingInfo) F(GetLayerNormGradBetaNDTilingInfo) \
    F(GetLayerNormGradNDTilingInfo) F(GetLayerNormNDTilingInfo) F(GetLayerNormNDTillingInfo) \
    F(GetRmsNormTilingInfo) F(LogSoftMaxTilingFunc) F(PadTilingFunc) F(SoftMaxFlashTilingFunc) \
    F(SoftMaxFlashV2TilingFunc) F(SoftMaxFlashV3TilingFunc) F(TopKTilingFunc) F(UnPadTilingFunc)
// clang-format on

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };

TILER_HELPERS_WITH_RANGE(TILER_SCRATCH_RANGE)
TILER_HELPERS_WITH_ENDS(TILER_SCRATCH_ENDS)
TILER_HELPERS_WITHOUT_SHAPE(TILER_SCRATCH_LEAST)
TILER_HELPERS_WITH_TILING(TILER_OPAQUE_TILING)

template <typename Tiling>
void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t, uint32_t, Tiling& tiling)
{
    tiler::GuessSoftMaxTiling("SoftMaxTilingFunc", shape, tiling);
}

template <typename Tiling>
void SoftMaxGradTilingFunc(const ge::Shape& shape, uint32_t, uint32_t, Tiling& tiling, bool = false)
{
    tiler::GuessSoftMaxTiling("SoftMaxGradTilingFunc", shape, tiling);
}

class Mc2CcTilingConfig {
public:
    template <typename... Settings>
    explicit Mc2CcTilingConfig(const Settings&...)
    {
    }
    TILER_OPAQUE_TILING(SetOpType)
    TILER_OPAQUE_TILING(SetAlgConfig)
    TILER_OPAQUE_TILING(SetCommEngine)

    template <typename Tiling>
    uint32_t GetTiling(Tiling&)
    {
        tiler::NoteUnmodelled("Mc2CcTilingConfig");
        return 0;
    }
};

}  // namespace AscendC
