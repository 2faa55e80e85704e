// The library's SoftMax and its kin. They work on rows, and keep each row's maximum or sum in a
// block of its own.
#pragma once

#include "common/library_tilings.h"
#include "kernel/library/calls.h"

namespace AscendC {

struct SoftMaxShapeInfo {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
};

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
struct SoftmaxConfig {
    constexpr SoftmaxConfig(bool checks, uint32_t rows = 0, uint32_t columns = 0,
                            SoftmaxMode how = SoftmaxMode::SOFTMAX_NORMAL)
        : isCheckTiling(checks), oriSrcM(rows), oriSrcK(columns), mode(how)
    {
    }
    bool isCheckTiling;
    uint32_t oriSrcM, oriSrcK;
    SoftmaxMode mode;
};
inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG{true};

// A kernel may work its tiling out itself. The stand-ins read only the shape from it.
constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shape, uint32_t, uint32_t,
                                                 uint32_t, bool = false, bool = false, bool = false,
                                                 bool = false)
{
    return {shape.srcM, shape.srcK, shape.srcM * shape.srcK};
}

}  // namespace AscendC

namespace tiler {

class SoftMaxRows {
public:
    // A call that is given no shape takes the tiling's.
    SoftMaxRows(const SoftMaxTiling& tiling, const AscendC::SoftMaxShapeInfo& shape)
    {
        const bool isGiven = shape.srcM != 0 && shape.srcK != 0;
        rows_ = isGiven ? shape.srcM : tiling.srcM;
        columns_ = isGiven ? shape.srcK : tiling.srcK;
    }

    template <typename T>
    Extent Whole(const AscendC::LocalTensor<T>& tensor, Use use) const
    {
        return {tensor.Locate(), {CountBytes<T>(rows_ * columns_)}, use};
    }
    template <typename T>
    Extent PerRow(const AscendC::LocalTensor<T>& tensor, Use use,
                  AscendC::SoftmaxMode mode = AscendC::SoftmaxMode::SOFTMAX_NORMAL) const
    {
        const bool isSpread = mode == AscendC::SoftmaxMode::SOFTMAX_NORMAL;
        return {tensor.Locate(), {isSpread ? 32 * rows_ : CountBytes<T>(rows_)}, use};
    }

    // `Kept` is the type of the maxima and the sums.
    template <typename Kept>
    ScratchNeed Measure() const
    {
        return IS_950 ? ScratchNeed{4 * rows_ * columns_}
                      : MeasureSoftMax(rows_, columns_, sizeof(Kept));
    }
    // In float, the flash form works in its target.
    template <typename T>
    ScratchNeed MeasureFlash() const
    {
        return Before950(MeasureSoftMax(rows_, sizeof(T) == 4 ? 0 : columns_, 4));
    }
    template <typename T>
    ScratchNeed MeasureGrad(bool isFront) const
    {
        return Before950(MeasureSoftMaxGrad(rows_, columns_, sizeof(T), isFront));
    }

    // `folds` is how often it folds each row to one number.
    template <typename T>
    void Run(const Call& call, const Scratch& scratch, const ScratchNeed& need,
             const Recipe& recipe, int folds, std::initializer_list<Extent> extents) const
    {
        const Recipe perRow = folds * Cost::REDUCE + folds * Cost::BROADCAST;
        RunOrSkip(
            call, scratch,
            InFloat<T>({need, recipe + folds * Cost::ADD, rows_ * columns_, 32, perRow, rows_}),
            extents);
    }

private:
    int64_t rows_, columns_;
};

constexpr Recipe SOFTMAX = Cost::ADD + Cost::EXP + Cost::DIV;

}  // namespace tiler

#define TILER_SOFTMAX_CONFIG const SoftmaxConfig& CONFIG = SOFTMAX_DEFAULT_CFG
#define TILER_SOFTMAX_TEMPLATE \
    (typename T, bool = false, bool = false, bool = false, TILER_SOFTMAX_CONFIG, typename Kept)
#define TILER_SOFTMAX_CALL(Name, Template, tensors, ...)                                  \
    TILER_LIBRARY_CALL(Name, Template, tensors,                                           \
                       (const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}), \
                       using namespace tiler;                                             \
                       const SoftMaxRows rows(tiling, shape); __VA_ARGS__)
#define TILER_WITH_STATISTICS                                                                  \
    (const LocalTensor<T>& to, const LocalTensor<Kept>& sums, const LocalTensor<Kept>& maxima, \
     const LocalTensor<T>& from)

namespace AscendC {

TILER_SOFTMAX_CALL(SoftMax, (typename T, bool = false, bool = false, TILER_SOFTMAX_CONFIG),
                   (const LocalTensor<T>& to, const LocalTensor<T>& from),
                   rows.Run<T>(call, scratch, rows.Measure<T>(), SOFTMAX, 2,
                               {rows.Whole(to, Use::WRITE), rows.Whole(from, Use::READ)}))

TILER_SOFTMAX_CALL(SoftMax, TILER_SOFTMAX_TEMPLATE, TILER_WITH_STATISTICS,
                   rows.Run<T>(call, scratch, rows.Measure<Kept>(), SOFTMAX, 2,
                               {rows.Whole(to, Use::WRITE), rows.Whole(from, Use::READ),
                                rows.PerRow(sums, Use::WRITE, CONFIG.mode),
                                rows.PerRow(maxima, Use::WRITE, CONFIG.mode)}))

TILER_SOFTMAX_CALL(SimpleSoftMax, TILER_SOFTMAX_TEMPLATE, TILER_WITH_STATISTICS,
                   rows.Run<T>(call, scratch,
                               sizeof(T) == 4 ? ScratchNeed{} : rows.MeasureFlash<T>(), SOFTMAX, 0,
                               {rows.Whole(to, Use::WRITE), rows.Whole(from, Use::READ),
                                rows.PerRow(sums, Use::READ), rows.PerRow(maxima, Use::READ)}))

// Unless it updates, it leaves its last three tensors alone.
TILER_SOFTMAX_CALL(SoftmaxFlashV2,
                   (typename T, bool UPDATES = false, bool = false, bool = false, bool = false,
                    TILER_SOFTMAX_CONFIG, typename Kept),
                   (TILER_UNWRAP TILER_WITH_STATISTICS, const LocalTensor<T>& factors,
                    const LocalTensor<Kept>& oldSums, const LocalTensor<Kept>& oldMaxima),
                   const Extent none{};
                   rows.Run<T>(call, scratch, rows.MeasureFlash<T>(), Cost::ADD + Cost::EXP, 2,
                               {rows.Whole(to, Use::WRITE), rows.Whole(from, Use::READ),
                                rows.PerRow(sums, Use::WRITE, CONFIG.mode),
                                rows.PerRow(maxima, Use::WRITE, CONFIG.mode),
                                UPDATES ? rows.PerRow(factors, Use::WRITE, CONFIG.mode) : none,
                                UPDATES ? rows.PerRow(oldSums, Use::READ, CONFIG.mode) : none,
                                UPDATES ? rows.PerRow(oldMaxima, Use::READ, CONFIG.mode) : none}))

#define TILER_WITH_GRADIENT \
    (const LocalTensor<T>& to, const LocalTensor<T>& gradient, const LocalTensor<T>& from)
#define TILER_RUN_GRADIENT(isFront)                                                  \
    rows.Run<T>(call, scratch, rows.MeasureGrad<T>(isFront),                         \
                isFront ? Recipe(Cost::MUL) : 2 * Cost::MUL + Cost::ADD, 1,          \
                {isFront ? rows.PerRow(to, Use::WRITE) : rows.Whole(to, Use::WRITE), \
                 rows.Whole(gradient, Use::READ), rows.Whole(from, Use::READ)})

TILER_SOFTMAX_CALL(SoftmaxGradFront, (typename T, bool = false, bool = false), TILER_WITH_GRADIENT,
                   TILER_RUN_GRADIENT(true))
TILER_LIBRARY_CALL(SoftmaxGrad, (typename T, bool = false, bool = false), TILER_WITH_GRADIENT,
                   (const SoftMaxTiling& tiling, bool isFront = false,
                    const SoftMaxShapeInfo& shape = {}),
                   using namespace tiler;
                   const SoftMaxRows rows(tiling, shape); TILER_RUN_GRADIENT(isFront))

template <typename T, bool = false, bool = false>
void LogSoftMax(const LocalTensor<T>& to, const LocalTensor<T>& sums, const LocalTensor<T>& maxima,
                const LocalTensor<T>& from, const LocalTensor<uint8_t>& scratch,
                const LogSoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {})
{
    using namespace tiler;
    const SoftMaxRows rows({tiling.srcM, tiling.srcK}, shape);
    rows.Run<T>(TILER_CALL("LogSoftMax"), {true, scratch.Locate(), scratch.GetLength()},
                rows.Measure<T>(), SOFTMAX + Cost::LN + Cost::SCALAR, 2,
                {rows.Whole(to, Use::WRITE), rows.Whole(from, Use::READ),
                 rows.PerRow(sums, Use::WRITE), rows.PerRow(maxima, Use::WRITE)});
}

TILER_SKIPPED_CALL(ReduceLastND, typename = void)
TILER_SKIPPED_CALL(SoftmaxFlash, typename = void, bool = false)

// It answers whether any row was replaced, which depends on the values.
template <typename T, typename Kept, bool = false, uint8_t = 0>
bool AdjustSoftMaxRes(const LocalTensor<T>& results, const LocalTensor<Kept>& maxima, uint32_t,
                      tiler::AnyScalar, const SoftMaxShapeInfo& shape)
{
    using namespace tiler;
    const Call call = TILER_CALL("AdjustSoftMaxRes");
    const SoftMaxRows rows({}, shape);
    rows.Run<T>(call, {true}, {}, Cost::UNKNOWN, 0,
                {rows.Whole(results, Use::UPDATE), Reading(maxima, shape.srcM)});
    return MakeUp<bool>(call);
}

}  // namespace AscendC
