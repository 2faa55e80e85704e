#include "host/scratch_sizes.h"

#define TILER_DEFINE_BY_RULE(Name, ...)                                                            \
    bool Get##Name##MaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool reuses,      \
                                  uint32_t& most, uint32_t& least)                                 \
    {                                                                                              \
        const tiler::ScratchRule rule = {__VA_ARGS__};                                             \
        most = rule.CountBytes(shape.GetShapeSize(), elementBytes, reuses);                        \
        least = rule.CountBytes(1, elementBytes, reuses);                                          \
        return true;                                                                               \
    }                                                                                              \
    void Get##Name##TmpBufferFactorSize(uint32_t elementBytes, uint32_t& tensors, uint32_t& extra) \
    {                                                                                              \
        tensors = tiler::ScratchRule{__VA_ARGS__}.CountLiveTensors(elementBytes);                  \
        extra = 0;                                                                                 \
    }

namespace AscendC {

using tiler::GELU_RULE, tiler::SWIGLU_RULE;

TILER_HELPERS_WITH_RULE(TILER_DEFINE_BY_RULE)

void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, uint32_t& most,
                            uint32_t& least, bool reuses)
{
    most = SWIGLU_RULE.CountBytes(shape.GetShapeSize(), elementBytes, reuses);
    least = SWIGLU_RULE.CountBytes(1, elementBytes, reuses);
}

void GetSwiGLUTmpBufferFactorSize(uint32_t elementBytes, uint32_t& tensors, uint32_t& extra)
{
    tensors = SWIGLU_RULE.CountLiveTensors(elementBytes);
    extra = 0;
}

uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t elementBytes)
{
    return GELU_RULE.CountBytes(shape.GetShapeSize(), elementBytes, false);
}

uint32_t GetGeluMinTmpSize(const ge::Shape&, uint32_t elementBytes)
{
    return GELU_RULE.CountBytes(1, elementBytes, false);
}

void GetGeluMaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, uint32_t& most,
                          uint32_t& least)
{
    most = GetGeluMaxTmpSize(shape, elementBytes);
    least = GetGeluMinTmpSize(shape, elementBytes);
}

void GetSiluTmpSize(const ge::Shape&, uint32_t, bool, uint32_t& most, uint32_t& least)
{
    most = least = 0;
}

void GetSwishTmpSize(const ge::Shape&, uint32_t, bool, uint32_t& most, uint32_t& least)
{
    most = least = 0;
}

}  // namespace AscendC
