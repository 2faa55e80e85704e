// The library's matmul tilers. They give a simple tiling, which is not the one the vendor's choose.
#pragma once

#include "host/platform.h"
#include "host/tiling_data.h"

// A setting that the simple tiling does not depend on.
#define TILER_MATMUL_HINT(Name)    \
    template <typename... Values>  \
    int32_t Name(const Values&...) \
    {                              \
        return 0;                  \
    }

namespace matmul_tiling {

using half = double;  // as the vendor has it, whatever its size

enum class DataType : int32_t {
    DT_FLOAT,
    DT_FLOAT16,
    DT_INT8,
    DT_INT32,
    DT_UINT8,
    DT_INT16 = 6,
    DT_UINT16,
    DT_UINT32,
    DT_INT64,
    DT_UINT64,
    DT_DOUBLE,
    DT_BOOL,
    DT_BF16 = 27,
    DT_UNDEFINED,
    DT_INT4,
    DT_UINT1,
    DT_INT2,
    DT_UINT2,
    DT_BFLOAT16,
    DT_HIFLOAT8,
    DT_FLOAT8_E4M3FN,
    DT_FLOAT8_E5M2,
    DT_FLOAT4_E2M1,
    DT_FLOAT8_E8M0,
    DT_FLOAT4_E1M2,
    DT_MAX
};
enum class TPosition : int32_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    SPM,
    SHM = SPM,
    TSCM,
    MAX
};
enum class CubeFormat : int32_t {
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
enum class MatrixTraverse : int32_t { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType : int32_t { NORMAL, HF32, MXMODE };
enum class DequantType : int32_t { SCALAR, TENSOR };
enum class ScheduleType : int32_t { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct PlatformInfo {
    platform_ascendc::SocVersion socVersion;
    uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0;
};

struct SysTilingTempBufSize {
    int32_t ubSize = 0, l1Size = 0, l0cSize = 0;
};

struct MatmulConfigParams {
    int32_t mmConfigType = 1;
    bool enableL1CacheUB = false;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    MatrixTraverse traverse = MatrixTraverse::NOSET;
    bool enVecND2NZ = false;
};

class MatmulApiTilingBase {
public:
    MatmulApiTilingBase() = default;
    explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC&) {}
    explicit MatmulApiTilingBase(const PlatformInfo&) {}

    int32_t SetAType(TPosition position, CubeFormat format, DataType type, bool transposed = false);
    int32_t SetShape(int32_t m, int32_t n, int32_t k);
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb);
    int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1);
    int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1);
    int32_t SetDim(int32_t cores);
    int32_t EnableBias(bool hasBias = false);
    int32_t SetBias(bool hasBias = false) { return EnableBias(hasBias); }
    void SetMatmulConfigParams(const MatmulConfigParams&) {}
    TILER_MATMUL_HINT(SetMatmulConfigParams)
    TILER_MATMUL_HINT(SetBType)
    TILER_MATMUL_HINT(SetCType)
    TILER_MATMUL_HINT(SetBiasType)
    TILER_MATMUL_HINT(SetScaleAType)
    TILER_MATMUL_HINT(SetScaleBType)
    TILER_MATMUL_HINT(SetDequantType)
    TILER_MATMUL_HINT(SetALayout)
    TILER_MATMUL_HINT(SetBLayout)
    TILER_MATMUL_HINT(SetCLayout)
    TILER_MATMUL_HINT(SetBatchInfoForNormal)
    TILER_MATMUL_HINT(SetBatchNum)
    TILER_MATMUL_HINT(SetBufferSpace)
    TILER_MATMUL_HINT(SetTraverse)
    TILER_MATMUL_HINT(SetMadType)
    TILER_MATMUL_HINT(SetSplitRange)
    TILER_MATMUL_HINT(SetSingleRange)
    TILER_MATMUL_HINT(SetAlignSplit)
    TILER_MATMUL_HINT(SetDoubleBuffer)
    TILER_MATMUL_HINT(SetSparse)
    TILER_MATMUL_HINT(SetSplitK)
    TILER_MATMUL_HINT(EnableMultiCoreSplitK)

    int64_t GetTiling(optiling::TCubeTiling& tiling);
    int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling);
    int32_t GetBaseM() const { return Choose().baseM; }
    int32_t GetBaseN() const { return Choose().baseN; }
    int32_t GetBaseK() const { return Choose().baseK; }
    int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const;
    int32_t GetCoreNum(int32_t& cores, int32_t& alongM, int32_t& alongN) const;

private:
    AscendC::tiling::TCubeTiling Choose() const;
    AscendC::tiling::TCubeTiling given_;  // what the host has fixed; the rest is 0 or less
    int32_t m_ = 0, n_ = 0, k_ = 0;
    bool wideElements_ = false;
};

class MatmulApiTiling : public MatmulApiTilingBase {
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase {
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

class BatchMatmulTiling : public MatmulApiTilingBase {
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

}  // namespace matmul_tiling
