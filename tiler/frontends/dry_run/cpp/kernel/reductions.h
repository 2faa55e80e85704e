// Vector instructions that fold pairs, blocks, repeats or a whole tensor.
#pragma once

#include "kernel/elementwise.h"

namespace AscendC {
enum class ReduceOrder : uint8_t {
    ORDER_VALUE_INDEX,
    ORDER_INDEX_VALUE,
    ORDER_ONLY_VALUE,
    ORDER_ONLY_INDEX
};
enum class ReduceType : uint8_t { SUM, MAX, MIN };
}  // namespace AscendC

namespace tiler {

// What one repeat of a fold leaves.
struct Folding {
    Cost cost;
    int64_t group;       // elements that give one result, or 0 for all of the repeat
    int64_t bytes;       // of one result
    bool isSum = false;  // of all of the repeat
};

template <typename T>
constexpr Folding FoldRepeat(AscendC::ReduceOrder order = AscendC::ReduceOrder::ORDER_ONLY_VALUE)
{
    return {Cost::REDUCE, 0,
            order == AscendC::ReduceOrder::ORDER_ONLY_VALUE   ? int64_t{sizeof(T)}
            : order == AscendC::ReduceOrder::ORDER_ONLY_INDEX ? 4
                                                              : 2 * int64_t{sizeof(T)}};
}
template <typename T>
constexpr Folding SUM_REPEAT{Cost::REDUCE, 0, sizeof(T), true};
template <typename T>
constexpr Folding FOLD_BLOCKS{Cost::FOLD, 32 / sizeof(T), sizeof(T)};
template <typename T>
constexpr Folding FOLD_PAIRS{Cost::FOLD, 2, sizeof(T)};

// The target's stride counts the results of whole repeats.
inline void Fold(const Call& call, const Folding& folding, const Lanes& lanes, const View& to,
                 int64_t targetStride, const Operand& from)
{
    const Repeats done = RunVector(call, folding.cost, lanes, {from});
    if (folding.isSum && from.blockStride.kept == 1) {  // later repeats' sums may go unused
        CheckSummed(call, from.view, (done.whole > 0 ? done.lanes : done.tail) * from.bits / 8);
    }
    const auto measure = [&](int64_t elements) {
        const int64_t results = folding.group > 0 ? CountWhole(elements, folding.group) : 1;
        return elements > 0 ? results * folding.bytes : 0;
    };
    const int64_t unit = measure(2048 / from.bits);
    const int64_t pitch = targetStride * unit;
    const int align = static_cast<int>(unit < 32 ? unit : 32);
    Touch(call, to, {measure(done.lanes), done.whole, pitch}, Use::WRITE, align);
    Touch(call, Advance(to, done.whole * pitch), {measure(done.tail)}, Use::WRITE, align);
}

// Before the 950, the scalar unit waits for a whole tensor's result, and stores it.
inline void StoreResult(const Call& call, const View& to, int bytes)
{
    Touch(call, to, {bytes}, Use::WRITE, 2);
    if (!IS_950) {
        Order(call, Pipe::V, Pipe::S);
        Order(call, Pipe::S, Pipe::V);
        Order(call, Pipe::S, Pipe::MTE3);
    }
}

enum class Result : uint8_t { SUM, EXTREME, EXTREME_AND_INDEX };

// Folds the results of `repeats` repeats, which lie in `work`, into one. A maximum or a minimum
// comes with its index, and each round's results are kept if that index is wanted.
inline void FoldResults(const Call& call, Result result, const View& to, const View& work,
                        int64_t repeats, int bytes)
{
    const int64_t each = result == Result::SUM ? bytes : 2 * bytes;
    int64_t kept = 0;
    for (int64_t left = repeats; !IS_950;) {
        Touch(call, Advance(work, kept), {left * each}, Use::WRITE);
        if (left == 1) {
            break;
        }
        kept += result == Result::EXTREME_AND_INDEX ? RoundUp(left * each, 32) : 0;
        left = CountWhole(left * each, 256);
        StartVector(call, Cost::REDUCE, left, 8 * bytes);
    }
    StoreResult(call, to, result == Result::EXTREME_AND_INDEX ? 2 * bytes : bytes);
}

inline void FoldElements(const Call& call, Result result, const View& to, const View& from,
                         const View& work, const Lanes& lanes, int bytes)
{
    const bool accumulates = result == Result::SUM && __NPU_ARCH__ == 2201;
    const Repeats done = RunVector(call, accumulates ? Cost::ACCUMULATE : Cost::REDUCE, lanes,
                                   {{from, 8 * bytes, Use::READ}});
    if (result == Result::SUM) {
        CheckSummed(call, from, done.CountElements() * bytes);
    }
    if (done.Count() > 0 && accumulates) {
        StoreResult(call, to, bytes);
    } else if (done.Count() > 0) {
        FoldResults(call, result, to, work, done.Count(), bytes);
    }
}

// These take any number of repeats, and issue them 255 at a time.
inline void FoldRepeats(const Call& call, Result result, const View& to, const View& from,
                        const View& work, const Mask& mask, int64_t repeats, int64_t stride,
                        int bytes)
{
    int64_t elements = 0;
    for (int64_t first = 0; first < repeats; first += 255) {
        const Number some = Exactly(Least(repeats - first, 255));
        const View part = Advance(from, first * stride * 32);
        elements += RunVector(call, Cost::REDUCE, Repeat(mask, some),
                              {{part, 8 * bytes, Use::READ, Exactly(1), Exactly(stride)}})
                        .CountElements();
    }
    if (elements > 0) {
        FoldResults(call, result, to, work, repeats, bytes);
    }
}

}  // namespace tiler

#define TILER_FOLD(name, folding)                                                               \
    tiler::Fold(TILER_CALL(name), folding, tiler::Repeat(mask, repeats, SET_MASK), to.Locate(), \
                targetStride, {TILER_OPERAND(from, READ), blockStride, repeatStride})
#define TILER_FOLD_STRIDES int32_t targetStride, tiler::I32 blockStride, tiler::I32 repeatStride

#define TILER_FOLD_GROUPS(Name, folding)                                                \
    template <typename T, bool SET_MASK = true>                                         \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, tiler::I32 repeats, \
              tiler::Mask mask, TILER_FOLD_STRIDES)                                     \
    {                                                                                   \
        TILER_FOLD(#Name, tiler::folding<T>);                                           \
    }

#define TILER_EXTREME(Which)                                                                       \
    template <typename T, bool SET_MASK = true>                                                    \
    void WholeReduce##Which(const LocalTensor<T>& to, const LocalTensor<T>& from,                  \
                            tiler::Mask mask, tiler::I32 repeats, TILER_FOLD_STRIDES,              \
                            ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX)                    \
    {                                                                                              \
        TILER_FOLD("WholeReduce" #Which, tiler::FoldRepeat<T>(order));                             \
    }                                                                                              \
    template <typename T>                                                                          \
    void Reduce##Which(const LocalTensor<T>& to, const LocalTensor<T>& from,                       \
                       const LocalTensor<T>& work, tiler::I32 count, bool withIndex = false)       \
    {                                                                                              \
        tiler::FoldElements(TILER_CALL("Reduce" #Which),                                           \
                            withIndex ? tiler::Result::EXTREME_AND_INDEX : tiler::Result::EXTREME, \
                            to.Locate(), from.Locate(), work.Locate(), tiler::Count(count),        \
                            sizeof(T));                                                            \
    }                                                                                              \
    template <typename T>                                                                          \
    void Reduce##Which(const LocalTensor<T>& to, const LocalTensor<T>& from,                       \
                       const LocalTensor<T>& work, tiler::Mask mask, int32_t repeats,              \
                       int32_t stride, bool withIndex = false)                                     \
    {                                                                                              \
        tiler::FoldRepeats(TILER_CALL("Reduce" #Which),                                            \
                           withIndex ? tiler::Result::EXTREME_AND_INDEX : tiler::Result::EXTREME,  \
                           to.Locate(), from.Locate(), work.Locate(), mask, repeats, stride,       \
                           sizeof(T));                                                             \
    }

namespace AscendC {

TILER_FOLD_GROUPS(BlockReduceSum, FOLD_BLOCKS)
TILER_FOLD_GROUPS(BlockReduceMax, FOLD_BLOCKS)
TILER_FOLD_GROUPS(BlockReduceMin, FOLD_BLOCKS)
TILER_FOLD_GROUPS(PairReduceSum, FOLD_PAIRS)
TILER_EXTREME(Max)
TILER_EXTREME(Min)

template <typename T, bool SET_MASK = true, typename U = T>
void WholeReduceSum(const LocalTensor<U>& to, const LocalTensor<T>& from, tiler::Mask mask,
                    tiler::I32 repeats, TILER_FOLD_STRIDES)
{
    TILER_FOLD("WholeReduceSum", tiler::SUM_REPEAT<U>);
}

template <typename T, bool SET_MASK = true>
void RepeatReduceSum(const LocalTensor<T>& to, const LocalTensor<T>& from, tiler::I32 repeats,
                     tiler::Mask mask, int32_t, tiler::I32 blockStride, int32_t targetStride,
                     tiler::I32 repeatStride)
{
    TILER_FOLD("RepeatReduceSum", tiler::SUM_REPEAT<T>);
}

template <ReduceType, typename T, typename U, bool SET_MASK = true>
void ReduceDataBlock(const LocalTensor<T>& to, const LocalTensor<U>& from, tiler::Mask mask,
                     tiler::I32 repeats, TILER_FOLD_STRIDES)
{
    TILER_FOLD("ReduceDataBlock", tiler::FOLD_BLOCKS<U>);
}

template <ReduceType, typename T, typename U, bool SET_MASK = true>
void ReducePairElem(const LocalTensor<T>& to, const LocalTensor<U>& from, tiler::Mask mask,
                    tiler::I32 repeats, TILER_FOLD_STRIDES)
{
    TILER_FOLD("ReducePairElem", tiler::FOLD_PAIRS<U>);
}

template <ReduceType TYPE, typename T, typename U, bool SET_MASK = true>
void ReduceRepeat(const LocalTensor<T>& to, const LocalTensor<U>& from, tiler::Mask mask,
                  tiler::I32 repeats, TILER_FOLD_STRIDES,
                  ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX)
{
    TILER_FOLD(
        "ReduceRepeat",
        tiler::FoldRepeat<T>(TYPE == ReduceType::SUM ? ReduceOrder::ORDER_ONLY_VALUE : order));
}

template <typename T, bool SET_MASK = true>
void ReduceSum(const LocalTensor<T>& to, const LocalTensor<T>& from, const LocalTensor<T>& work,
               tiler::I32 count)
{
    tiler::FoldElements(TILER_CALL("ReduceSum"), tiler::Result::SUM, to.Locate(), from.Locate(),
                        work.Locate(), tiler::Count(count, SET_MASK || __NPU_ARCH__ != 2201),
                        sizeof(T));
}

template <typename T>
void ReduceSum(const LocalTensor<T>& to, const LocalTensor<T>& from, const LocalTensor<T>& work,
               tiler::Mask mask, int32_t repeats, int32_t stride)
{
    tiler::FoldRepeats(TILER_CALL("ReduceSum"), tiler::Result::SUM, to.Locate(), from.Locate(),
                       work.Locate(), mask, repeats, stride, sizeof(T));
}

// The registers in which a fold leaves its last result. As an integer, a sum is a float's bits.
#define TILER_FOLD_REGISTERS(Sum, Extreme)              \
    template <typename T = int64_t>                     \
    T Sum()                                             \
    {                                                   \
        tiler::NoteMadeUp(TILER_CALL(#Sum), false);     \
        return T(0);                                    \
    }                                                   \
    template <typename T, typename... Index>            \
    void Extreme(T& value, Index&... index)             \
    {                                                   \
        value = tiler::MakeUp<T>(TILER_CALL(#Extreme)); \
        ((index = value), ...);                         \
    }
TILER_FOLD_REGISTERS(GetAccVal, GetReduceMaxMinCount)
TILER_FOLD_REGISTERS(GetReduceRepeatSumSpr, GetReduceRepeatMaxMinSpr)

}  // namespace AscendC
