// The 950's register-based vector code (`Reg`, once `MicroAPI`). It compiles, but what it touches
// is not modelled: a vector scope or function is skipped whole, and named as left out.
#pragma once

#include "kernel/library/calls.h"
#include "kernel/reductions.h"
#include "kernel/selection.h"

namespace tiler {

constexpr const char* REGISTER_CODE = "register-based code";

inline bool SkipScope()
{
    SkipWork(TILER_CALL(REGISTER_CODE), Pipe::V);
    return true;
}

}  // namespace tiler

#define __VEC_SCOPE__           \
    if (::tiler::SkipScope()) { \
    } else
#define __simd_vf__
#define __simd_callee__
#define __no_simd_vf_fusion__

// Declares a function for each way in which its template arguments may start. Kernels use these
// names beside the tensor-based ones, so a form counts only if some argument is a register.
#define TILER_REGISTER_FORM(Name, body, ...)  \
    template <__VA_ARGS__, typename... Given> \
    IfRegisters<Given...> Name(Given&&...)    \
    {                                         \
        body;                                 \
    }
#define TILER_ANY_FORM(Name, body)                                         \
    TILER_REGISTER_FORM(Name, body, auto...)                               \
    TILER_REGISTER_FORM(Name, body, typename, auto...)                     \
    TILER_REGISTER_FORM(Name, body, typename, typename, auto...)           \
    TILER_REGISTER_FORM(Name, body, typename, typename, typename, auto...) \
    TILER_REGISTER_FORM(Name, body, typename, auto, typename, typename...) \
    TILER_REGISTER_FORM(Name, body, auto, typename, typename...)
#define TILER_IN_REGISTERS(Name) TILER_ANY_FORM(Name, )
// A vector function may be called like any other, so each load and store names itself too.
#define TILER_TO_MEMORY(Name) \
    TILER_ANY_FORM(Name, tiler::SkipWork(TILER_CALL(tiler::REGISTER_CODE), tiler::Pipe::V))

namespace AscendC {

template <auto FUNCTION, typename... Arguments>
void VF_CALL(const Arguments&...)
{
    tiler::SkipWork(TILER_CALL(tiler::REGISTER_CODE), tiler::Pipe::V);
}

#define TILER_PRECISIONS(Name)                       \
    enum class Name##Algo{INTRINSIC,                 \
                          DIFF_COMPENSATION,         \
                          FAST_INVERSE,              \
                          PRECISION_0ULP_FTZ_TRUE,   \
                          PRECISION_0ULP_FTZ_FALSE,  \
                          PRECISION_1ULP_FTZ_TRUE,   \
                          PRECISION_1ULP_FTZ_FALSE}; \
    struct Name##Config {                            \
        Name##Algo algo{};                           \
    };
TILER_PRECISIONS(Div)
TILER_PRECISIONS(Exp)
TILER_PRECISIONS(Ln)
TILER_PRECISIONS(Log)
TILER_PRECISIONS(Reciprocal)
TILER_PRECISIONS(Rsqrt)
TILER_PRECISIONS(Sqrt)

enum class SpecialPurposeReg { AR };
template <SpecialPurposeReg>
int64_t GetSpr()
{
    return tiler::MakeUp<int64_t>(TILER_CALL("GetSpr"));
}

namespace Reg {

// clang-format off
enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class HighLowPart { LOWEST, HIGHEST };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class PairReduce { SUM };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
enum class HistogramsBinType { BIN0, BIN1, BIN2, BIN3, BIN4, BIN5, BIN6, BIN7 };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };
enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF };
enum class LoadDist {
    DIST_NORM, DIST_BLK, DIST_BDINTLV, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8,
    DIST_US_B16, DIST_DS_B8, DIST_DS_B16, DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_DINTLV_B32,
    DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_UNPACK_B32, DIST_UNPACK4_B8, DIST_E2B_B16, DIST_E2B_B32,
    DIST_SPLT4CHN_B8, DIST_SPLT2CHN_B8, DIST_SPLT2CHN_B16
};
enum class StoreDist {
    DIST_NORM, DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8,
    DIST_FIRST_ELEMENT_B16, DIST_FIRST_ELEMENT_B32, DIST_PACK_B16, DIST_PACK_B32, DIST_PACK_B64,
    DIST_PACK4_B32, DIST_INTLV_B8, DIST_INTLV_B16, DIST_INTLV_B32, DIST_MRG4CHN_B8, DIST_MRG2CHN_B8,
    DIST_MRG2CHN_B16
};
// clang-format on
using AscendC::GetSpr, AscendC::ReduceType;

struct DefaultType {};
struct CastTrait {
    RegLayout layoutMode;
    SatMode satMode;
    MaskMergeMode mrgMode;
    RoundMode roundMode;
};
struct DivSpecificMode {
    MaskMergeMode mrgMode{};
    bool precisionMode{};
    DivAlgo algo{};
};
struct SqrtSpecificMode {
    MaskMergeMode mrgMode{};
    bool precisionMode{};
    SqrtAlgo algo{};
};
#define TILER_SPECIFIC_MODE(Name) \
    struct Name##SpecificMode {   \
        MaskMergeMode mrgMode{};  \
        Name##Algo algo{};        \
    };
TILER_SPECIFIC_MODE(Exp)
TILER_SPECIFIC_MODE(Ln)
TILER_SPECIFIC_MODE(Log)

struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne{1}, RegTraitNumTwo{2};

struct Register {};
template <typename T, const RegTrait& TRAIT = RegTraitNumOne>
struct RegTensor : Register {
    using ActualT = T;
    static constexpr RegTrait trait = TRAIT;
    static constexpr int REG_NUM = TRAIT.REG_NUM;
    Register reg[REG_NUM];
};
struct MaskReg : Register {};
struct AddrReg {};
struct UnalignReg : Register {};
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

// A loop may run until this has counted down.
template <typename T, const RegTrait& TRAIT = RegTraitNumOne>
MaskReg UpdateMask(uint32_t& left)
{
    left -= static_cast<uint32_t>(tiler::Least(left, TRAIT.REG_NUM * 256 / sizeof(T)));
    return {};
}
template <typename T, MaskPattern = MaskPattern::ALL, const RegTrait& = RegTraitNumOne>
MaskReg CreateMask()
{
    return {};
}
template <typename T>
MaskReg MoveMask()
{
    return {};
}
template <typename T, typename... Steps>
AddrReg CreateAddrReg(Steps...)
{
    return {};
}
template <MemType, MemType>
void LocalMemBar()
{
}
template <auto>
void ClearSpr()
{
}

template <typename... Given>
using IfRegisters = std::enable_if_t<(std::is_base_of_v<Register, std::decay_t<Given>> || ...)>;

TILER_REGISTER_FORM(Cast, , typename, typename, const CastTrait&, typename...)

// clang-format off
#define TILER_REGISTER_INSTRUCTIONS(F) \
    F(Abs) F(AbsSub) F(Add) F(AddC) F(AddCarryOut) F(Adds) F(And) F(Arange) F(Axpy) \
    F(Compare) F(CompareScalar) F(Compares) F(Copy) F(DeInterleave) F(Div) F(Duplicate) F(Exp) \
    F(ExpSub) F(FusedAbsSub) F(FusedExpSub) F(FusedMulDstAdd) F(GatherMask) F(Histograms) \
    F(Interleave) F(LeakyRelu) F(Ln) F(Log) F(Log10) F(Log2) F(MaskAnd) \
    F(MaskDeInterleave) F(MaskGenWithRegTensor) F(MaskInterleave) F(MaskMov) F(MaskNot) F(MaskOr) \
    F(MaskPack) F(MaskSel) F(MaskUnPack) F(MaskXor) F(Max) F(Maxs) F(Min) F(Mins) F(Move) F(Mul) \
    F(Mula) F(MulAddDst) F(MulDstAdd) F(Mull) F(Muls) F(Neg) F(Not) F(Or) F(Pack) F(PairReduceElem) \
    F(Prelu) F(Reduce) F(ReduceDataBlock) F(ReduceMax) F(ReduceMaxWithDataBlock) F(ReduceMin) \
    F(ReduceMinWithDataBlock) F(ReduceSum) F(ReduceSumWithDataBlock) F(Relu) F(Select) \
    F(ShiftLeft) F(ShiftLefts) F(ShiftRight) F(ShiftRights) F(Sqrt) F(Squeeze) F(Sub) F(SubC) \
    F(Truncate) F(UnPack) F(Unsqueeze) F(Xor)
#define TILER_REGISTER_MOVES(F) \
    F(DataCopy) F(DataCopyGather) F(DataCopyGatherB) F(DataCopyScatter) F(DataCopyUnAlign) \
    F(DataCopyUnAlignPost) F(DataCopyUnAlignPre) F(Gather) F(GatherB) F(Load) F(LoadAlign) \
    F(LoadUnAlign) F(LoadUnAlignPre) F(Scatter) F(Store) F(StoreAlign) F(StoreUnAlign) \
    F(StoreUnAlignPost)
// clang-format on
TILER_REGISTER_INSTRUCTIONS(TILER_IN_REGISTERS)
TILER_REGISTER_MOVES(TILER_TO_MEMORY)

}  // namespace Reg

// Older projects reopen the namespace by its old name, which an alias would not allow.
#define MicroAPI Reg

}  // namespace AscendC
