// The library's helpers that tell a host how much scratch a call needs.
#pragma once

#include "common/scratch_rules.h"
#include "host/platform.h"
#include "host/types.h"

#define TILER_DECLARE_BY_RULE(Name, ...)                                                      \
    bool Get##Name##MaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool reuses, \
                                  uint32_t& most, uint32_t& least);                           \
    void Get##Name##TmpBufferFactorSize(uint32_t elementBytes, uint32_t& tensors, uint32_t& extra);

#define TILER_REDUCTION_HELPER(Name)                                                             \
    void Get##Name##MaxMinTmpSize(const ge::Shape& shape, ge::DataType type, ReducePattern axes, \
                                  bool, bool reuses, uint32_t& most, uint32_t& least)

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

uint32_t GetSoftMaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool reuses);
uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool reuses);
uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool isFront,
                                  bool reuses);
uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool isFront,
                                  bool reuses);

void GetSumMaxMinTmpSize(uint32_t count, uint32_t elementBytes, bool reuses, uint32_t& most,
                         uint32_t& least);

enum class ReducePattern : uint32_t { AR, RA, R, ARA, ARAR, RAR = 10, RARA };

TILER_REDUCTION_HELPER(ReduceSum);
TILER_REDUCTION_HELPER(ReduceMean);
TILER_REDUCTION_HELPER(ReduceMax);
TILER_REDUCTION_HELPER(ReduceMin);

enum class SortType { MERGE_SORT, RADIX_SORT };

struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false;
    bool hasSrcIndex = false;
    bool hasDstIndex = false;
};

void GetSortMaxMinTmpSize(const ge::Shape& shape, ge::DataType values, ge::DataType indices,
                          bool reuses, const SortConfig& config, uint32_t& most, uint32_t& least);
uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t size);
uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t size);

}  // namespace AscendC
