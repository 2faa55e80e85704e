// Vector instructions that treat each element alike. Each has a form with a count, and one with a
// mask, repeats and strides.
#pragma once

#include "kernel/dtypes.h"
#include "kernel/system.h"

namespace AscendC {

struct UnaryRepeatParams {
    constexpr UnaryRepeatParams() : UnaryRepeatParams(1, 1, 8, 8) {}
    constexpr UnaryRepeatParams(tiler::U16 targetBlock, tiler::U16 sourceBlock,
                                tiler::U8 targetRepeat, tiler::U8 sourceRepeat,
                                bool upperHalf = false)
        : dstBlkStride(targetBlock),
          srcBlkStride(sourceBlock),
          dstRepStride(targetRepeat),
          srcRepStride(sourceRepeat),
          halfBlock(upperHalf)
    {
    }

    tiler::Field<uint16_t> dstBlkStride, srcBlkStride;
    tiler::Field<uint8_t> dstRepStride, srcRepStride;
    bool halfBlock;
    bool repeatStrideMode = false, strideSizeMode = false;
    uint32_t blockNumber = 8;
};

struct BinaryRepeatParams {
    constexpr BinaryRepeatParams() : BinaryRepeatParams(1, 1, 1, 8, 8, 8) {}
    constexpr BinaryRepeatParams(tiler::U8 targetBlock, tiler::U8 firstBlock, tiler::U8 secondBlock,
                                 tiler::U8 targetRepeat, tiler::U8 firstRepeat,
                                 tiler::U8 secondRepeat)
        : dstBlkStride(targetBlock),
          src0BlkStride(firstBlock),
          src1BlkStride(secondBlock),
          dstRepStride(targetRepeat),
          src0RepStride(firstRepeat),
          src1RepStride(secondRepeat)
    {
    }

    tiler::Field<uint8_t> dstBlkStride, src0BlkStride, src1BlkStride, dstRepStride, src0RepStride,
        src1RepStride;
    bool repeatStrideMode = false, strideSizeMode = false;
    uint32_t blockNumber = 8;
};

struct CopyRepeatParams {
    constexpr CopyRepeatParams() : CopyRepeatParams(0, 0, 8, 8) {}
    constexpr CopyRepeatParams(tiler::U16 targetBlock, tiler::U16 sourceBlock,
                               tiler::U16 targetRepeat, tiler::U16 sourceRepeat)
        : dstStride(targetBlock),
          srcStride(sourceBlock),
          dstRepeatSize(targetRepeat),
          srcRepeatSize(sourceRepeat)
    {
    }

    tiler::Field<uint16_t> dstStride, srcStride, dstRepeatSize, srcRepeatSize;
};

}  // namespace AscendC

namespace tiler {

// A tensor as an operand of RunVector. Strides may follow it, in the same braces.
#define TILER_OPERAND(tensor, use)                                                       \
    (tensor).Locate(), ::tiler::BITS<typename std::decay_t<decltype(tensor)>::PrimType>, \
        ::tiler::Use::use

// With `isSetMask` off, even a form with a count works on what the mask register says.
TILER_INLINE Lanes Count(const Number& count, bool isSetMask)
{
    return {isSetMask ? Lanes::COUNT : Lanes::REGISTER, count, nullptr, {1, 1}};
}

template <typename T, typename U>
void RunUnary(const Call& call, Cost cost, Use use, const Lanes& lanes,
              const AscendC::LocalTensor<T>& to, const AscendC::LocalTensor<U>& from,
              const AscendC::UnaryRepeatParams& strides)
{
    if (LACKS_ARITHMETIC<U> && cost != Cost::CAST) {
        ReportArithmetic(call, DTYPE<U>);
    }
    RunVector(call, cost, lanes,
              {{to.Locate(), BITS<T>, use, strides.dstBlkStride, strides.dstRepStride},
               {from.Locate(), BITS<U>, Use::READ, strides.srcBlkStride, strides.srcRepStride}});
}

template <typename T, typename U>
void RunBinary(const Call& call, Cost cost, Use use, const Lanes& lanes,
               const AscendC::LocalTensor<T>& to, const AscendC::LocalTensor<U>& first,
               const AscendC::LocalTensor<U>& second, const AscendC::BinaryRepeatParams& strides)
{
    if (LACKS_ARITHMETIC<U>) {
        ReportArithmetic(call, DTYPE<U>);
    }
    RunVector(
        call, cost, lanes,
        {{to.Locate(), BITS<T>, use, strides.dstBlkStride, strides.dstRepStride},
         {first.Locate(), BITS<U>, Use::READ, strides.src0BlkStride, strides.src0RepStride},
         {second.Locate(), BITS<U>, Use::READ, strides.src1BlkStride, strides.src1RepStride}});
}

template <typename T, typename U>
void RunCast(const Call& call, AscendC::RoundMode mode, const Lanes& lanes,
             const AscendC::LocalTensor<T>& to, const AscendC::LocalTensor<U>& from,
             const AscendC::UnaryRepeatParams& strides)
{
    if (HAS_DTYPE_LISTS) {
        CheckCast(call, DTYPE<T>, DTYPE<U>, mode != AscendC::RoundMode::CAST_NONE);
    }
    RunUnary(call, Cost::CAST, Use::WRITE, lanes, to, from, strides);
}

constexpr AscendC::UnaryRepeatParams PACKED_UNARY;
constexpr AscendC::BinaryRepeatParams PACKED_BINARY;

}  // namespace tiler

// `Types` is the template's leading parameters, and `U` the sources' type: T, or one of its own.
#define TILER_ONE_TYPE typename T
#define TILER_TWO_TYPES typename T, typename U

// Counts and masks have types of their own here, and are narrowed in the body, since some kernels
// pass these functions as pointers of the vendor's exact type.
#define TILER_UNARY(Name, cost)                                                                \
    template <typename T, typename N, TILER_IF_NUMBER(N)>                                      \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, const N& count)            \
    {                                                                                          \
        tiler::RunUnary(TILER_CALL(#Name), tiler::Cost::cost, tiler::Use::WRITE,               \
                        tiler::Count(tiler::I32(count)), to, from, tiler::PACKED_UNARY);       \
    }                                                                                          \
    template <typename T, bool SET_MASK = true, typename M, typename N>                        \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, M mask, N repeats,         \
              const UnaryRepeatParams& strides)                                                \
    {                                                                                          \
        tiler::RunUnary(TILER_CALL(#Name), tiler::Cost::cost, tiler::Use::WRITE,               \
                        tiler::Repeat(mask, tiler::U8(repeats), SET_MASK), to, from, strides); \
    }

#define TILER_WITH_SCALAR(Name, cost, use, Types, U)                                               \
    template <Types, bool SET_MASK = true>                                                         \
    void Name(const LocalTensor<T>& to, const LocalTensor<U>& from, tiler::AnyScalar,              \
              tiler::I32 count)                                                                    \
    {                                                                                              \
        tiler::RunUnary(TILER_CALL(#Name), tiler::Cost::cost, tiler::Use::use,                     \
                        tiler::Count(count, SET_MASK), to, from, tiler::PACKED_UNARY);             \
    }                                                                                              \
    template <Types, bool SET_MASK = true>                                                         \
    void Name(const LocalTensor<T>& to, const LocalTensor<U>& from, tiler::AnyScalar,              \
              tiler::Mask mask, tiler::U8 repeats, const UnaryRepeatParams& strides, bool = false) \
    {                                                                                              \
        tiler::RunUnary(TILER_CALL(#Name), tiler::Cost::cost, tiler::Use::use,                     \
                        tiler::Repeat(mask, repeats, SET_MASK), to, from, strides);                \
    }

#define TILER_BINARY(Name, cost, use, Types, U)                                                    \
    template <Types, bool SET_MASK = true, typename N, TILER_IF_NUMBER(N)>                         \
    void Name(const LocalTensor<T>& to, const LocalTensor<U>& first, const LocalTensor<U>& second, \
              const N& count)                                                                      \
    {                                                                                              \
        tiler::RunBinary(TILER_CALL(#Name), tiler::Cost::cost, tiler::Use::use,                    \
                         tiler::Count(tiler::I32(count)), to, first, second,                       \
                         tiler::PACKED_BINARY);                                                    \
    }                                                                                              \
    template <Types, bool SET_MASK = true, typename M, typename N>                                 \
    void Name(const LocalTensor<T>& to, const LocalTensor<U>& first, const LocalTensor<U>& second, \
              M mask, N repeats, const BinaryRepeatParams& strides)                                \
    {                                                                                              \
        tiler::RunBinary(TILER_CALL(#Name), tiler::Cost::cost, tiler::Use::use,                    \
                         tiler::Repeat(mask, tiler::U8(repeats), SET_MASK), to, first, second,     \
                         strides);                                                                 \
    }

namespace AscendC {

TILER_UNARY(Exp, EXP)
TILER_UNARY(Ln, LN)
TILER_UNARY(Sqrt, SQRT)
TILER_UNARY(Rsqrt, SQRT)
TILER_UNARY(Reciprocal, SQRT)
TILER_UNARY(Abs, SCALAR)
TILER_UNARY(Relu, SCALAR)
TILER_UNARY(Not, SCALAR)

TILER_WITH_SCALAR(Adds, SCALAR, WRITE, TILER_ONE_TYPE, T)
TILER_WITH_SCALAR(Muls, SCALAR, WRITE, TILER_ONE_TYPE, T)
TILER_WITH_SCALAR(Maxs, SCALAR, WRITE, TILER_ONE_TYPE, T)
TILER_WITH_SCALAR(Mins, SCALAR, WRITE, TILER_ONE_TYPE, T)
TILER_WITH_SCALAR(ShiftLeft, SCALAR, WRITE, TILER_ONE_TYPE, T)
TILER_WITH_SCALAR(ShiftRight, SCALAR, WRITE, TILER_ONE_TYPE, T)
TILER_WITH_SCALAR(LeakyRelu, SCALAR, WRITE, TILER_ONE_TYPE, T)
TILER_WITH_SCALAR(Axpy, MUL, UPDATE, TILER_TWO_TYPES, U)

TILER_BINARY(Add, ADD, WRITE, TILER_ONE_TYPE, T)
TILER_BINARY(Sub, ADD, WRITE, TILER_ONE_TYPE, T)
TILER_BINARY(Max, ADD, WRITE, TILER_ONE_TYPE, T)
TILER_BINARY(Min, ADD, WRITE, TILER_ONE_TYPE, T)
TILER_BINARY(And, ADD, WRITE, TILER_ONE_TYPE, T)
TILER_BINARY(Or, ADD, WRITE, TILER_ONE_TYPE, T)
TILER_BINARY(AddRelu, ADD, WRITE, TILER_ONE_TYPE, T)
TILER_BINARY(SubRelu, ADD, WRITE, TILER_ONE_TYPE, T)
TILER_BINARY(Mul, MUL, WRITE, TILER_ONE_TYPE, T)
TILER_BINARY(Div, DIV, WRITE, TILER_ONE_TYPE, T)
TILER_BINARY(FusedMulAdd, MUL, UPDATE, TILER_ONE_TYPE, T)
TILER_BINARY(FusedMulAddRelu, MUL, UPDATE, TILER_ONE_TYPE, T)
TILER_BINARY(MulAddRelu, MUL, UPDATE, TILER_ONE_TYPE, T)
TILER_BINARY(MulAddDst, MUL, UPDATE, TILER_TWO_TYPES, U)
TILER_BINARY(MulCast, MUL, WRITE, TILER_TWO_TYPES, U)
TILER_BINARY(AddReluCast, ADD, WRITE, TILER_TWO_TYPES, U)
TILER_BINARY(SubReluCast, ADD, WRITE, TILER_TWO_TYPES, U)

template <typename T, typename U>
void Cast(const LocalTensor<T>& to, const LocalTensor<U>& from, RoundMode mode, tiler::U32 count)
{
    tiler::RunCast(TILER_CALL("Cast"), mode, tiler::Count(count), to, from, tiler::PACKED_UNARY);
}

template <typename T, typename U, bool SET_MASK = true>
void Cast(const LocalTensor<T>& to, const LocalTensor<U>& from, RoundMode mode, tiler::Mask mask,
          tiler::U8 repeats, const UnaryRepeatParams& strides)
{
    tiler::RunCast(TILER_CALL("Cast"), mode, tiler::Repeat(mask, repeats, SET_MASK), to, from,
                   strides);
}

template <typename T, bool SET_MASK = true>
void Copy(const LocalTensor<T>& to, const LocalTensor<T>& from, tiler::Mask mask, tiler::U8 repeats,
          const CopyRepeatParams& strides)
{
    tiler::Lanes lanes = tiler::Repeat(mask, repeats, SET_MASK);
    lanes.countsOneRepeat = true;
    tiler::RunVector(TILER_CALL("Copy"), tiler::Cost::SCALAR, lanes,
                     {{TILER_OPERAND(to, WRITE), strides.dstStride, strides.dstRepeatSize},
                      {TILER_OPERAND(from, READ), strides.srcStride, strides.srcRepeatSize}});
}

// Integers steer loops and addresses, so those are kept.
template <typename T>
void Duplicate(const LocalTensor<T>& to, const typename tiler::Same<T>::Type& value,
               tiler::I32 count)
{
    const tiler::Repeats done = tiler::RunVector(TILER_CALL("Duplicate"), tiler::Cost::BROADCAST,
                                                 tiler::Count(count), {{TILER_OPERAND(to, WRITE)}});
    if constexpr (std::is_integral_v<T>) {
        tiler::FillValues(to.Locate(), done.CountElements(), &value, sizeof(T));
    }
}

#if __NPU_ARCH__ == 3510
// It repeats the first element of `from`.
template <typename T>
void Duplicate(const LocalTensor<T>& to, const LocalTensor<T>& from, tiler::I32 count)
{
    const tiler::Call call = TILER_CALL("Duplicate");
    const tiler::Repeats done = tiler::RunVector(call, tiler::Cost::BROADCAST, tiler::Count(count),
                                                 {{TILER_OPERAND(to, WRITE)}});
    if (done.Count() > 0) {
        tiler::Touch(call, from.Locate(), {sizeof(T)}, tiler::Use::READ);
    }
}
#endif

template <typename T, bool SET_MASK = true>
void Duplicate(const LocalTensor<T>& to, tiler::AnyScalar, tiler::Mask mask, tiler::U8 repeats,
               tiler::U16 blockStride, tiler::U8 repeatStride)
{
    tiler::RunVector(TILER_CALL("Duplicate"), tiler::Cost::BROADCAST,
                     tiler::Repeat(mask, repeats, SET_MASK),
                     {{TILER_OPERAND(to, WRITE), blockStride, repeatStride}});
}

struct BrcbRepeatParams {
    constexpr BrcbRepeatParams() : BrcbRepeatParams(1, 8) {}
    constexpr BrcbRepeatParams(tiler::U16 block, tiler::U16 repeat)
        : dstBlkStride(block), dstRepStride(repeat)
    {
    }
    tiler::Field<uint16_t> dstBlkStride, dstRepStride;
};

// Each repeat spreads eight elements over eight blocks, whatever the mask.
template <typename T>
void Brcb(const LocalTensor<T>& to, const LocalTensor<T>& from, tiler::U8 repeatTime,
          const BrcbRepeatParams& strides)
{
    const tiler::Call call = TILER_CALL("Brcb");
    const int64_t repeats = tiler::Take(call, "repeatTime", repeatTime);
    if (tiler::StartVector(call, tiler::Cost::BROADCAST, repeats, 32)) {
        const int64_t blockPitch = 32 * tiler::Take(call, "dstBlkStride", strides.dstBlkStride);
        tiler::Touch(call, from.Locate(), {repeats * tiler::BITS<T>}, tiler::Use::READ);
        tiler::Touch(call, to.Locate(),
                     {32, 8, blockPitch, repeats, 32 * strides.dstRepStride.kept},
                     tiler::Use::WRITE);
    }
}

}  // namespace AscendC
