// The library's normalisations. The common two work on rows, and take their shape from a tiling.
#pragma once

#include "common/library_tilings.h"
#include "kernel/library/calls.h"

namespace tiler {

// `folds` is how often it folds each row to one number.
template <typename T>
void Normalise(const Call& call, const Scratch& scratch, const ScratchNeed& need,
               const Recipe& recipe, int folds, int64_t rows, int64_t columns,
               std::initializer_list<Extent> extents)
{
    const Recipe perRow = folds * Cost::REDUCE + folds * Cost::BROADCAST;
    RunOrSkip(call, scratch,
              InFloat<T>({Before950(need), recipe, rows * columns, 32, perRow, rows}), extents);
}

}  // namespace tiler

namespace AscendC {

TILER_LIBRARY_CALL(RmsNorm, (typename T, bool = false),
                   (const LocalTensor<T>& to, const LocalTensor<T>& from,
                    const LocalTensor<T>& gamma),
                   (tiler::AnyScalar, const RmsNormTiling& tiling), using namespace tiler;
                   const int64_t rows = int64_t{tiling.bLength} * tiling.sLength,
                   columns = tiling.hLength;
                   const int64_t row = columns * (sizeof(T) == 2 ? 8 : 4);
                   Normalise<T>(call, scratch, {row + 32, rows* row + RoundUp(4 * rows, 32)},
                                3 * Cost::MUL + Cost::ADD, 1, rows, columns,
                                {Reading(from, rows* columns), Reading(gamma, columns),
                                 Writing(to, rows* columns)}))

TILER_LIBRARY_CALL(
    LayerNorm, (typename T, bool REUSES = false),
    (const LocalTensor<T>& to, const LocalTensor<T>& means, const LocalTensor<T>& variances,
     const LocalTensor<T>& from, const LocalTensor<T>& gamma, const LocalTensor<T>& beta),
    (tiler::AnyScalar, const LayerNormTiling& tiling), using namespace tiler;
    const int64_t rows = int64_t{tiling.bLength} * tiling.sLength, columns = tiling.hLength;
    const int64_t row = 4 * columns * (REUSES && sizeof(T) == 4 ? 2 : 3);
    const int64_t statistics = sizeof(T) == 4 ? 0 : 2 * RoundUp(4 * rows, 32); NoteSelection(call);
    Normalise<T>(call, scratch, {row + statistics, rows* row + statistics},
                 2 * Cost::SCALAR + 3 * Cost::MUL + 4 * Cost::ADD, 2, rows, columns,
                 {Reading(from, rows* columns), Reading(gamma, columns), Reading(beta, columns),
                  Writing(to, rows* columns), Writing(means, rows), Writing(variances, rows)}))

struct LayerNormPara {
    uint32_t aLength, rLength, rLengthWithPadding;
};
struct LayerNormConfig {
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false, isOutputRstd = true;
};
enum class ReducePattern : uint32_t { AR, RA, R, ARA, ARAR };
struct NormalizePara {
    uint32_t aLength, rLength, rLengthWithPadding;
};
struct NormalizeConfig {
    ReducePattern reducePattern = ReducePattern::AR;
    int32_t aLength = -1;
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false;
};
struct WelfordUpdateParam {
    uint32_t rnLength, abLength, abComputeLength;
    float nRec;
};
struct WelfordUpdateConfig {
    bool isInplace;
};
struct WelfordFinalizePara {
    uint32_t rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength;
    float abRec, rRec, rRecWithCorrection;
};

TILER_SKIPPED_CALL(LayerNorm, typename, typename, bool = false, const auto& = tiler::ANY_CONFIG)
TILER_SKIPPED_CALL(Normalize, typename = void, typename = void, bool = false,
                   const auto& = tiler::ANY_CONFIG)
TILER_SKIPPED_CALL(WelfordUpdate, typename = void, typename = void, bool = false,
                   const auto& = tiler::ANY_CONFIG)
TILER_SKIPPED_CALL(WelfordFinalize, bool = false, const auto& = tiler::ANY_CONFIG)
TILER_SKIPPED_CALL(BatchNorm, typename = void, bool = false, bool = false)
TILER_SKIPPED_CALL(DeepNorm, typename = void, bool = false, bool = false)
TILER_SKIPPED_CALL(GroupNorm, typename = void, bool = false)
TILER_SKIPPED_CALL(LayerNormGrad, typename = void, bool = false)
TILER_SKIPPED_CALL(LayerNormGradBeta, typename = void, bool = false)

}  // namespace AscendC
