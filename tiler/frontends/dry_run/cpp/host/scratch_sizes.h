// The library's helpers that tell a host how much scratch an elementwise call needs.
#pragma once

#include "common/scratch_rules.h"
#include "host/types.h"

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
