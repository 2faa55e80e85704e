// The library's reductions of a matrix along one axis, and TopK.
#pragma once

#include "common/library_tilings.h"
#include "kernel/library/calls.h"

namespace AscendC {

// `outter` rows of `n` elements, `inner` apart.
struct SumParams {
    uint32_t outter = 1, inner, n;
};
struct MeanParams {
    uint32_t outter = 1, inner, n;
};
struct TopKInfo {
    int32_t outter = 1, inner, n;
};

// A is an axis that is kept, and R one that is reduced.
namespace Pattern::Reduce {
struct AR {};
struct RA {};
}  // namespace Pattern::Reduce

enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };

}  // namespace AscendC

namespace tiler {

// A row longer than one repeat leaves a sum for each repeat in the scratch.
template <typename T, typename Sum, typename Params>
void SumRows(const Call& call, const Scratch& scratch, const AscendC::LocalTensor<T>& to,
             const AscendC::LocalTensor<T>& from, const Params& params)
{
    const int64_t repeats = CountWhole(CountBytes<Sum>(params.n), 256);
    const int64_t widened = sizeof(Sum) > sizeof(T) ? CountBytes<Sum>(params.inner) : 0;
    const ScratchNeed need{widened + (repeats > 1 ? CountBytes<Sum>(repeats) : 0)};
    RunLibrary(
        call, scratch,
        {Before950(need), Cost::REDUCE + (widened > 0) * Cost::CAST,
         int64_t{params.outter} * params.n, BITS<Sum>, (repeats > 1) * Cost::REDUCE, params.outter},
        {Writing(to, params.outter), Reading(from, params.n, params.outter, params.inner)});
}

// A call that may reuse its source works there, and needs no scratch.
template <typename Axes, typename T>
void Reduce(const Call& call, const Scratch& scratch, Reducing how, bool reuses,
            const AscendC::LocalTensor<T>& to, const AscendC::LocalTensor<T>& from,
            const uint32_t* shape, bool isPadded)
{
    constexpr bool keepsRows = std::is_same_v<Axes, AscendC::Pattern::Reduce::AR>;
    const int64_t rows = shape[0], columns = shape[1];
    const int64_t pitch = isPadded || !IS_950 ? RoundUp(columns, 32 / sizeof(T)) : columns;
    const ScratchNeed need{reuses ? 0
                                  : MeasureReduction(how, keepsRows, rows, CountBytes<T>(columns))};
    RunLibrary(
        call, scratch,
        {Before950(need), Cost::ADD, rows * columns, BITS<T>, keepsRows * Cost::REDUCE, rows},
        {Reading(from, columns, rows, pitch), Writing(from, reuses ? columns : 0, rows, pitch),
         Writing(to, keepsRows ? rows : columns)});
}

}  // namespace tiler

#define TILER_REDUCE(Name, how)                                                                   \
    TILER_LIBRARY_CALL(Name, (typename T, typename Axes, bool REUSES = false),                    \
                       (const LocalTensor<T>& to, const LocalTensor<T>& from),                    \
                       (const uint32_t* shape, bool isPadded),                                    \
                       tiler::Reduce<Axes>(call, scratch, tiler::Reducing::how, REUSES, to, from, \
                                           shape, isPadded))
#define TILER_SKIPPED_REDUCE(Name) TILER_SKIPPED_CALL(Name, typename, typename, bool = false)

namespace AscendC {

TILER_REDUCE(ReduceSum, SUM)
TILER_REDUCE(ReduceMean, SUM)
TILER_REDUCE(ReduceMax, EXTREME)
TILER_REDUCE(ReduceMin, EXTREME)
TILER_SKIPPED_REDUCE(ReduceProd)
TILER_SKIPPED_REDUCE(ReduceAny)
TILER_SKIPPED_REDUCE(ReduceAll)
TILER_SKIPPED_CALL(ReduceXorSum, typename = void, bool = false)

TILER_LIBRARY_CALL(Sum, (typename T, int32_t = -1, bool = false, bool = false),
                   (const LocalTensor<T>& to, const LocalTensor<T>& from),
                   (const SumParams& params), tiler::SumRows<T, T>(call, scratch, to, from, params))
TILER_LIBRARY_CALL(Mean, (typename T, typename Total = T, bool = false, bool = false, int32_t = -1),
                   (const LocalTensor<T>& to, const LocalTensor<T>& from),
                   (const MeanParams& params),
                   tiler::SumRows<T, Total>(call, scratch, to, from, params))

// Each row of the results is padded to whole blocks, unless the rows are small.
TILER_LIBRARY_CALL(
    TopK,
    (typename T, bool HAS_INDICES = false, bool = false, bool = false,
     TopKMode MODE = TopKMode::TOPK_NORMAL, const auto& = tiler::ANY_CONFIG),
    (const LocalTensor<T>& values, const LocalTensor<int32_t>& places, const LocalTensor<T>& from,
     const LocalTensor<int32_t>& indices, const LocalTensor<bool>&),
    (int32_t k, const TopkTiling&, const TopKInfo& info, bool = true), using namespace tiler;
    constexpr bool isSmall = MODE == TopKMode::TOPK_NSMALL;
    const int64_t elements = int64_t{info.outter} * info.inner;
    const int64_t sorted = isSmall ? elements : info.inner;
    const ScratchNeed need{sorted * ((isSmall ? 8 : 16) + (HAS_INDICES ? 0 : 4))};
    Require(call, "k", k, 1, info.n);
    RunLibrary(call, scratch, {need, Cost::UNKNOWN, elements, 32},
               {Reading(from, elements), Reading(indices, HAS_INDICES ? sorted : 0),
                Writing(values, k, info.outter, isSmall ? k : RoundUp(k, 32 / sizeof(T))),
                Writing(places, k, info.outter, isSmall ? k : RoundUp(k, 8))}))

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
inline constexpr CumSumConfig defaultCumSumConfig{true, false, true};
struct CumSumInfo {
    uint32_t outter = 0, inner = 0;
};

// Along the last axis it transposes 16 rows at a time, there and back.
TILER_LIBRARY_CALL(CumSum, (typename T, const CumSumConfig& CONFIG = defaultCumSumConfig),
                   (const LocalTensor<T>& to, const LocalTensor<T>& lastRow,
                    const LocalTensor<T>& from),
                   (const CumSumInfo& info), using namespace tiler;
                   const int64_t elements = int64_t{info.outter} * info.inner;
                   const int64_t band = int64_t{info.inner} * 16 * (sizeof(T) == 2 ? 6 : 8);
                   const ScratchNeed need = CONFIG.isLastAxis
                                                ? ScratchNeed{band,
                                                              band* CountWhole(info.outter, 16)}
                                                : ScratchNeed{sizeof(T) == 2 ? 4 * elements : 0};
                   RunLibrary(call, scratch, {Before950(need), Cost::UNKNOWN, elements, 32},
                              {Reading(from, elements), Writing(to, elements),
                               Writing(lastRow, CONFIG.outputLastRow ? info.inner : 0)}))

}  // namespace AscendC
