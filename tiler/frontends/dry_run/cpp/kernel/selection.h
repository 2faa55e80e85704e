// Compare, which leaves a bit for each element, and Select, which reads such bits.
#pragma once

#include "kernel/elementwise.h"

namespace AscendC {
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
}  // namespace AscendC

namespace tiler {

// Before the 950, a comparison drops the elements that do not fill a repeat.
inline Lanes CountCompared(const Call& call, const Number& count, int bits)
{
    const int64_t kept = Take(call, "count", count);
    const int64_t dropped = IS_950 ? 0 : kept % (2048 / bits);
    if (dropped > 0) {
        ReportDropped(call, kept, dropped);
    }
    return Count(Exactly(kept - dropped));
}

// The bits of each repeat follow those of the last, whatever the mask and the strides.
inline void TouchBits(const Call& call, const View& view, const Repeats& done, int bits, Use use)
{
    const int64_t perRepeat = 2048 / bits;
    const int64_t last = done.tail > 0 ? done.tail : use == Use::READ ? done.lanes : perRepeat;
    if (done.Count() > 0) {
        Touch(call, view, {CountWhole((done.Count() - 1) * perRepeat + last, 8)}, use);
    }
}

inline void Choose(const Call& call, AscendC::SELMODE mode, const Lanes& lanes, const View& bits,
                   std::initializer_list<Operand> operands)
{
    Repeats done = RunVector(call, Cost::SELECT, lanes, operands);
    if (mode == AscendC::SELMODE::VSEL_CMPMASK_SPR) {
        done = done.whole > 0 ? Repeats{1, done.lanes, 0, false} : done;  // one repeat's, reused
    } else if (done.Count() > 0 && !IS_950) {
        UseReserved(call);
    }
    TouchBits(call, bits, done, operands.begin()->bits, Use::READ);
}

// The register that holds one repeat's bits.
inline void MoveCompareMask(const Call& call, const View& view, Use use)
{
    if (StartVector(call, Cost::SCALAR, 1, 16)) {
        Touch(call, view, {16}, use);
    }
}

}  // namespace tiler

#define TILER_TARGET(tensor) \
    {TILER_OPERAND(tensor, WRITE), strides.dstBlkStride, strides.dstRepStride}
#define TILER_SOURCE(tensor, which) \
    {TILER_OPERAND(tensor, READ), strides.which##BlkStride, strides.which##RepStride}

#define TILER_COMPARE(lanes, ...)                                                       \
    tiler::TouchBits(call, to.Locate(),                                                 \
                     tiler::RunVector(call, tiler::Cost::SELECT, lanes, {__VA_ARGS__}), \
                     tiler::BITS<T>, tiler::Use::WRITE)

#define TILER_COMPARE_WITH_SCALAR(Name)                                                        \
    template <typename T, typename U, bool = true>                                             \
    void Name(const LocalTensor<U>& to, const LocalTensor<T>& from, tiler::AnyScalar, CMPMODE, \
              tiler::U32 count)                                                                \
    {                                                                                          \
        const tiler::Call call = TILER_CALL(#Name);                                            \
        TILER_COMPARE(tiler::CountCompared(call, count, tiler::BITS<T>),                       \
                      {TILER_OPERAND(from, READ)});                                            \
    }                                                                                          \
    template <typename T, typename U, bool SET_MASK = true>                                    \
    void Name(const LocalTensor<U>& to, const LocalTensor<T>& from, tiler::AnyScalar, CMPMODE, \
              tiler::Mask mask, tiler::U8 repeats, const UnaryRepeatParams& strides)           \
    {                                                                                          \
        const tiler::Call call = TILER_CALL(#Name);                                            \
        TILER_COMPARE(tiler::Repeat(mask, repeats, SET_MASK), TILER_SOURCE(from, src));        \
    }

namespace AscendC {

TILER_COMPARE_WITH_SCALAR(CompareScalar)
TILER_COMPARE_WITH_SCALAR(Compares)

template <typename T, typename U>
void Compare(const LocalTensor<U>& to, const LocalTensor<T>& first, const LocalTensor<T>& second,
             CMPMODE, tiler::U32 count)
{
    const tiler::Call call = TILER_CALL("Compare");
    TILER_COMPARE(tiler::CountCompared(call, count, tiler::BITS<T>), {TILER_OPERAND(first, READ)},
                  {TILER_OPERAND(second, READ)});
}

template <typename T, typename U, bool SET_MASK = true>
void Compare(const LocalTensor<U>& to, const LocalTensor<T>& first, const LocalTensor<T>& second,
             CMPMODE, tiler::Mask mask, tiler::U8 repeats, const BinaryRepeatParams& strides)
{
    const tiler::Call call = TILER_CALL("Compare");
    TILER_COMPARE(tiler::Repeat(mask, repeats, SET_MASK), TILER_SOURCE(first, src0),
                  TILER_SOURCE(second, src1));
}

// Leaves its bits in the register.
template <typename T, bool SET_MASK = true>
void Compare(const LocalTensor<T>& first, const LocalTensor<T>& second, CMPMODE, tiler::Mask mask,
             const BinaryRepeatParams& strides)
{
    tiler::RunVector(TILER_CALL("Compare"), tiler::Cost::SELECT,
                     tiler::Repeat(mask, tiler::Exactly(1), SET_MASK),
                     {TILER_SOURCE(first, src0), TILER_SOURCE(second, src1)});
}

template <typename T>
void GetCmpMask(const LocalTensor<T>& to)
{
    tiler::MoveCompareMask(TILER_CALL("GetCmpMask"), to.Locate(), tiler::Use::WRITE);
}

template <typename T>
void SetCmpMask(const LocalTensor<T>& from)
{
    tiler::MoveCompareMask(TILER_CALL("SetCmpMask"), from.Locate(), tiler::Use::READ);
}

template <typename T, typename U>
void Select(const LocalTensor<T>& to, const LocalTensor<U>& bits, const LocalTensor<T>& first,
            const LocalTensor<T>& second, SELMODE mode, tiler::U32 count)
{
    tiler::Choose(
        TILER_CALL("Select"), mode, tiler::Count(count), bits.Locate(),
        {{TILER_OPERAND(to, WRITE)}, {TILER_OPERAND(first, READ)}, {TILER_OPERAND(second, READ)}});
}

template <typename T, typename U>
void Select(const LocalTensor<T>& to, const LocalTensor<U>& bits, const LocalTensor<T>& first,
            tiler::AnyScalar, SELMODE mode, tiler::U32 count)
{
    tiler::Choose(TILER_CALL("Select"), mode, tiler::Count(count), bits.Locate(),
                  {{TILER_OPERAND(to, WRITE)}, {TILER_OPERAND(first, READ)}});
}

template <typename T, typename U, bool SET_MASK = true>
void Select(const LocalTensor<T>& to, const LocalTensor<U>& bits, const LocalTensor<T>& first,
            const LocalTensor<T>& second, SELMODE mode, tiler::Mask mask, tiler::U8 repeats,
            const BinaryRepeatParams& strides)
{
    tiler::Choose(TILER_CALL("Select"), mode, tiler::Repeat(mask, repeats, SET_MASK), bits.Locate(),
                  {TILER_TARGET(to), TILER_SOURCE(first, src0), TILER_SOURCE(second, src1)});
}

template <typename T, typename U, bool SET_MASK = true>
void Select(const LocalTensor<T>& to, const LocalTensor<U>& bits, const LocalTensor<T>& first,
            tiler::AnyScalar, SELMODE mode, tiler::Mask mask, tiler::U8 repeats,
            const BinaryRepeatParams& strides)
{
    tiler::Choose(TILER_CALL("Select"), mode, tiler::Repeat(mask, repeats, SET_MASK), bits.Locate(),
                  {TILER_TARGET(to), TILER_SOURCE(first, src0)});
}

// The register holds the bits, or else their address, which is not followed.
template <typename T, SELMODE MODE>
void Select(const LocalTensor<T>& to, const LocalTensor<T>& first, const LocalTensor<T>& second,
            tiler::U8 repeats, const BinaryRepeatParams& strides)
{
    const tiler::Call call = TILER_CALL("Select");
    if (MODE != SELMODE::VSEL_CMPMASK_SPR) {
        tiler::LeaveOut(call);
    }
    tiler::RunVector(call, tiler::Cost::SELECT, tiler::Repeat(0, repeats, false),
                     {TILER_TARGET(to), TILER_SOURCE(first, src0), TILER_SOURCE(second, src1)});
}

// The register holds the scalar.
template <typename T, typename U>
void Select(const LocalTensor<T>& to, const LocalTensor<U>& bits, const LocalTensor<T>& first,
            tiler::U8 repeats, const BinaryRepeatParams& strides)
{
    const tiler::Call call = TILER_CALL("Select");
    const tiler::Repeats done =
        tiler::RunVector(call, tiler::Cost::SELECT, tiler::Repeat(0, repeats, false),
                         {TILER_TARGET(to), TILER_SOURCE(first, src0)});
    tiler::TouchBits(call, bits.Locate(), done, tiler::BITS<T>, tiler::Use::READ);
}

}  // namespace AscendC
