#include "host/scratch_sizes.h"

#include "host/log.h"
#include "host/tiling_helpers.h"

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

namespace {

// Older chips sort records of eight elements. Later ones sort a score and an index in 8 B.
bool SortsPairs(const platform_ascendc::PlatformAscendC& platform)
{
    const NpuArch arch = platform.GetCurNpuArch();
    return arch == NpuArch::DAV_2201 || arch == NpuArch::DAV_3510;
}

// `measure` takes the rows and the columns. The 950's softmax has other rules.
template <typename Measure>
tiler::ScratchNeed MeasureRows(const char* helper, const ge::Shape& shape, Measure measure)
{
    if (platform_ascendc::PlatformAscendC(nullptr).GetCurNpuArch() == NpuArch::DAV_3510) {
        tiler::NoteUnmodelled(helper);
    }
    if (shape.GetDimNum() == 0 || shape.GetShapeSize() <= 0) {
        return {};
    }
    const int64_t columns = shape.GetDim(shape.GetDimNum() - 1);
    return measure(shape.GetShapeSize() / columns, columns);
}

tiler::ScratchNeed AskSoftMax(const char* helper, const ge::Shape& shape, uint32_t elementBytes)
{
    return MeasureRows(helper, shape, [&](int64_t rows, int64_t columns) {
        return tiler::MeasureSoftMax(rows, columns, elementBytes);
    });
}

tiler::ScratchNeed AskSoftMaxGrad(const char* helper, const ge::Shape& shape, uint32_t elementBytes,
                                  bool isFront)
{
    return MeasureRows(helper, shape, [&](int64_t rows, int64_t columns) {
        return tiler::MeasureSoftMaxGrad(rows, columns, elementBytes, isFront);
    });
}

// Only a matrix has a rule. For one row, a helper may ask for more than the call takes.
uint32_t AskReduction(const char* helper, tiler::Reducing how, const ge::Shape& shape,
                      ge::DataType type, ReducePattern axes, bool reuses)
{
    const bool keepsRows = axes == ReducePattern::AR, sums = how == tiler::Reducing::SUM;
    const bool isFloat = type == ge::DT_FLOAT || type == ge::DT_FLOAT16;
    if (shape.GetDimNum() != 2 || !(keepsRows || axes == ReducePattern::RA) || !isFloat) {
        return tiler::GuessScratch(helper, shape);
    }
    int64_t rows = shape.GetDim(0);
    const int64_t rowBytes = shape.GetDim(1) * (sums ? 4 : ge::GetSizeByDataType(type));
    const bool isPowerOfTwo = (rowBytes & (rowBytes - 1)) == 0;
    if (rows == 1 && (!keepsRows || (sums && isPowerOfTwo))) {
        rows = 2;
    }
    return reuses ? 0 : tiler::MeasureReduction(how, keepsRows, rows, rowBytes);
}

// A radix sort takes a pass for each byte of a value, and keeps copies between its passes.
uint32_t CountRadixBytesEach(ge::DataType values, ge::DataType indices, bool reuses,
                             const SortConfig& config)
{
    const bool makesIndices = config.hasDstIndex && !config.hasSrcIndex;
    if (ge::GetSizeByDataType(values) == 1) {
        return makesIndices ? 5 : 7;
    }
    const int given = config.hasSrcIndex ? ge::GetSizeByDataType(indices) : 0;
    return 7 + (makesIndices ? 4 : 0) + (reuses ? 0 : ge::GetSizeByDataType(values) + given);
}
}  // namespace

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

uint32_t GetSoftMaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool)
{
    return AskSoftMax(__func__, shape, elementBytes).least;
}

uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool)
{
    return AskSoftMax(__func__, shape, elementBytes).most;
}

uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool isFront, bool)
{
    return AskSoftMaxGrad(__func__, shape, elementBytes, isFront).least;
}

uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool isFront, bool)
{
    return AskSoftMaxGrad(__func__, shape, elementBytes, isFront).most;
}

// Room for the sum of each repeat of a row, in whole blocks.
void GetSumMaxMinTmpSize(uint32_t count, uint32_t elementBytes, bool, uint32_t& most,
                         uint32_t& least)
{
    const uint32_t repeats = (count * elementBytes + 255) / 256;
    most = least = (repeats * elementBytes + 31) / 32 * 32;
}

#define TILER_DEFINE_REDUCTION(Name, how)                                                       \
    TILER_REDUCTION_HELPER(Name)                                                                \
    {                                                                                           \
        most = least = AskReduction(__func__, tiler::Reducing::how, shape, type, axes, reuses); \
    }
TILER_DEFINE_REDUCTION(ReduceSum, SUM)
TILER_DEFINE_REDUCTION(ReduceMean, SUM)
TILER_DEFINE_REDUCTION(ReduceMax, EXTREME)
TILER_DEFINE_REDUCTION(ReduceMin, EXTREME)

void GetSortMaxMinTmpSize(const ge::Shape& shape, ge::DataType values, ge::DataType indices,
                          bool reuses, const SortConfig& config, uint32_t& most, uint32_t& least)
{
    constexpr uint32_t HISTOGRAM_BYTES = 512;
    const uint32_t count = shape.GetShapeSize();
    const uint32_t each = CountRadixBytesEach(values, indices, reuses, config);
    const bool merges = config.type == SortType::MERGE_SORT;
    most = least = merges ? 8 * count : HISTOGRAM_BYTES + (count + 31) / 32 * 32 * each;
}

uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC& platform, uint32_t count,
                        uint32_t size)
{
    return 8 * count * (SortsPairs(platform) ? 1 : size);
}

uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC& platform, uint32_t count,
                          uint32_t size)
{
    return SortsPairs(platform) ? 0 : 8 * count * size;
}

}  // namespace AscendC
