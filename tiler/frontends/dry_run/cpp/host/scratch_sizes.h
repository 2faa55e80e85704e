// The library's helpers that tell a host how much scratch an elementwise call needs.
#pragma once

#include "host/types.h"

namespace tiler {

// A call's scratch, in copies of its source. Each copy takes at least one 256 B repeat.
struct ScratchRule {
    uint32_t inHalf;
    uint32_t inFloat;
    uint32_t inFloatReused;  // if the call may overwrite its source
    bool copiesAreFloat;     // even of a half source

    uint32_t CountBytes(int64_t elements, uint32_t elementBytes, bool reuses) const;
    uint32_t CountLiveTensors(uint32_t elementBytes) const;
};

}  // namespace tiler

// The counts are those that the helpers in asc-devkit's impl/adv_api/tiling give, on every chip.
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

#define TILER_DECLARE_BY_RULE(Name, ...)                                                      \
    bool Get##Name##MaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool reuses, \
                                  uint32_t& most, uint32_t& least);                           \
    void Get##Name##TmpBufferFactorSize(uint32_t elementBytes, uint32_t& tensors, uint32_t& extra);

namespace AscendC {

TILER_HELPERS_WITH_RULE(TILER_DECLARE_BY_RULE)

void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, uint32_t& most,
                            uint32_t& least, bool reuses);
void GetSwiGLUTmpBufferFactorSize(uint32_t elementBytes, uint32_t& tensors, uint32_t& extra);

uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t elementBytes);
uint32_t GetGeluMinTmpSize(const ge::Shape& shape, uint32_t elementBytes);
void GetGeluMaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, uint32_t& most,
                          uint32_t& least);

void GetSiluTmpSize(const ge::Shape&, uint32_t, bool, uint32_t& most, uint32_t& least);
void GetSwishTmpSize(const ge::Shape&, uint32_t, bool, uint32_t& most, uint32_t& least);

}  // namespace AscendC
