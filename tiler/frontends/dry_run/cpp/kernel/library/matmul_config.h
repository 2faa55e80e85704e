// The types and settings by which a kernel describes a product to the Matmul library.
#pragma once

#include "common/library_tilings.h"
#include "kernel/positions.h"

enum class CubeFormat {
    ND,
    NZ,
    ZN,
    ZZ,
    NN,
    ND_ALIGN,
    SCALAR,
    VECTOR,
    COLUMN_MAJOR,
    ROW_MAJOR = ND
};
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1,
    ITERATE_MODE_ALL = 2,
    ITERATE_MODE_BATCH = 4,
    ITERATE_MODE_N_BATCH = 8,
    ITERATE_MODE_DEFAULT = 255
};

// Kernels fill these in by position or with designators, so the order is the vendor's.
struct MatmulConfig {
    bool doNorm{}, doBasicBlock{}, doMultiDataLoad{};
    uint32_t basicM{}, basicN{}, basicK{};
    bool intrinsicsCheck{}, isNBatch{}, enVecND2NZ{}, doSpecialBasicBlock{};
    uint32_t doMTE2Preload{}, singleCoreM{}, singleCoreN{}, singleCoreK{}, stepM{}, stepN{},
        baseMN{}, singleCoreMN{};
    bool enUnitFlag = true, isPerTensor{}, hasAntiQuantOffset{}, doIBShareNorm{}, doSpecialMDL{},
         enableInit = true;
    BatchMode batchMode{};
    bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true,
         enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
    bool enableReuse = true, enableUBReuse{}, enableL1CacheUB{}, intraBlockPartSum{};
    IterateOrder iterateOrder = IterateOrder::UNDEF;
    ScheduleType scheduleType{};
    bool enableDoubleCache{}, isBiasBatch = true, enableStaticPadZeros{}, isPartialOutput{},
                              enableMixDualMaster{}, isA2B2Shared{}, isEnableChannelSplit{},
                              enableKdimReorderLoad{}, isCO1Shared{};
    uint32_t sharedCO1BufferSize = 64 << 10;
    BatchOutMode bmmOutMode{};
    bool enableL1BankConflictOptimise{}, enableRelu{};
};

struct MatmulShapeParams {
    uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;
};
struct MatmulQuantParams {
    bool isPerTensor, hasAntiQuantOffset;
};
struct MatmulBatchParams {
    bool isNBatch;
    BatchMode batchMode;
    bool isBiasBatch = true;
    BatchOutMode bmmOutMode{};
};
struct MatmulFuncParams {
    bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
    uint32_t doMTE2Preload;
    IterateOrder iterateOrder;
    ScheduleType scheduleType;
    bool enableReuse = true, enableUBReuse, isPartialOutput{}, isA2B2Shared{},
         isEnableChannelSplit{}, enableKdimReorderLoad{}, enableL1BankConflictOptimise{},
         enableRelu{};
};
struct MatmulBiasParams {
    bool enableSetBias = true;
};

// A field of -1 is left to the tiling that comes at run time.
#define TILER_OPEN_FIELD(type, name) type name = -1;
struct MatmulApiStaticTiling {
    TILER_FIELDS_TCubeTiling(TILER_OPEN_FIELD) MatmulConfig cfg;
};

namespace tiler {

// Of the settings, only the sizes and who runs the kernel matter to a dry run.
constexpr MatmulConfig ConfigureMatmul(bool MatmulConfig::* scheme, bool runsOnBothCores = false)
{
    MatmulConfig config;
    config.*scheme = true;
    config.enableMixDualMaster = runsOnBothCores;
    return config;
}

constexpr void ApplySetting(MatmulConfig& config, const MatmulShapeParams& shape)
{
    config.singleCoreM = shape.singleCoreM, config.basicM = shape.basicM;
    config.singleCoreN = shape.singleCoreN, config.basicN = shape.basicN;
    config.singleCoreK = shape.singleCoreK, config.basicK = shape.basicK;
}
template <typename Other>
constexpr void ApplySetting(MatmulConfig&, const Other&)
{
}

}  // namespace tiler

constexpr MatmulConfig GetNormalConfig(bool = false, bool = false, bool = false, BatchMode = {},
                                       bool = true, IterateOrder = {}, ScheduleType = {},
                                       bool = true, bool runsOnBothCores = false, BatchOutMode = {})
{
    return tiler::ConfigureMatmul(&MatmulConfig::doNorm, runsOnBothCores);
}
constexpr MatmulConfig GetMDLConfig(bool = false, bool = false, uint32_t = 0, bool = false,
                                    bool = false, bool = false, bool = false, bool = true,
                                    bool = true, bool = false, bool runsOnBothCores = false,
                                    bool = false, bool = false)
{
    return tiler::ConfigureMatmul(&MatmulConfig::doMultiDataLoad, runsOnBothCores);
}
template <typename... Settings>
constexpr MatmulConfig GetSpecialMDLConfig(Settings...)
{
    return tiler::ConfigureMatmul(&MatmulConfig::doSpecialMDL);
}
template <typename... Settings>
constexpr MatmulConfig GetIBShareNormConfig(Settings...)
{
    return tiler::ConfigureMatmul(&MatmulConfig::doIBShareNorm);
}
template <typename... Settings>
constexpr MatmulConfig GetBasicConfig(uint32_t m, uint32_t n, uint32_t k, Settings...)
{
    MatmulConfig config = tiler::ConfigureMatmul(&MatmulConfig::doBasicBlock);
    tiler::ApplySetting(config, MatmulShapeParams{0, 0, 0, m, n, k});
    return config;
}

inline constexpr MatmulConfig CFG_NORM = GetNormalConfig(), CFG_MDL = GetMDLConfig(),
                              CFG_IBSHARE_NORM = GetIBShareNormConfig(),
                              MM_CFG_BB = GetBasicConfig(128, 128, 128);

template <MatmulConfigMode MODE, typename... Settings>
constexpr MatmulConfig GetMMConfig(const Settings&... settings)
{
    constexpr MatmulConfig BY_MODE[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
    MatmulConfig config = BY_MODE[static_cast<int>(MODE)];
    (tiler::ApplySetting(config, settings), ...);
    return config;
}

namespace AscendC {

using ::CubeFormat, ::LayoutMode;

template <TPosition POSITION, CubeFormat FORMAT, typename Element, bool IS_TRANSPOSED = false,
          LayoutMode LAYOUT = LayoutMode::NONE, bool IS_SHARED = false,
          TPosition SOURCE = TPosition::GM>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = POSITION, srcPos = SOURCE;
    static constexpr CubeFormat format = FORMAT;
    static constexpr LayoutMode layout = LAYOUT;
    static constexpr bool isTrans = IS_TRANSPOSED, ibShare = IS_SHARED;
};

template <TPosition POSITION, TPosition INDICES, CubeFormat FORMAT, typename Element,
          bool IS_TRANSPOSED = false, LayoutMode LAYOUT = LayoutMode::NONE, bool IS_SHARED = false>
struct SparseMatmulType : MatmulType<POSITION, FORMAT, Element, IS_TRANSPOSED, LAYOUT, IS_SHARED> {
    static constexpr TPosition indexPosition = INDICES;
};

// The type of a product's sums.
template <typename Element>
struct GetDstType {
    using Type = std::conditional_t<std::is_same_v<Element, int8_t> || tiler::BITS<Element> == 4,
                                    int32_t, float>;
};
template <typename Element>
using GetMmDstType = GetDstType<Element>;

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

template <typename A, typename B, typename C, typename Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t = 0)
{
    const auto fix = [](uint32_t side) { return side != 0 ? static_cast<int32_t>(side) : -1; };
    MatmulApiStaticTiling tiling;
    tiling.cfg = config;
    tiling.singleCoreM = fix(config.singleCoreM), tiling.baseM = fix(config.basicM);
    tiling.singleCoreN = fix(config.singleCoreN), tiling.baseN = fix(config.basicN);
    tiling.singleCoreK = fix(config.singleCoreK), tiling.baseK = fix(config.basicK);
    return tiling;
}

}  // namespace AscendC
