// Calls that fill a tensor with a constant or with a sequence.
#pragma once

#include "kernel/elementwise.h"

namespace tiler {

// Fills up to `mostBytes` of the UB that no buffer has, and copies that out as often as it takes.
inline void FillGlobal(const Call& call, const View& to, int64_t count, const void* value, int size,
                       int64_t mostBytes)
{
    if (AscendC::g_coreType == AscendC::AIC || count == 0) {
        return;
    }
    const View spare = TakeSpare(call, Memory::UB, 32);
    const int64_t piece = Least(spare.end - spare.at, mostBytes) / 32 * 32;
    Order(call, Pipe::MTE3, Pipe::V);  // an earlier fill may still be reading the same constant
    RunVector(call, Cost::BROADCAST, Count(Exactly(piece / size)), {{spare, 8 * size, Use::WRITE}});
    FillValues(spare, piece / size, value, size);
    Order(call, Pipe::V, Pipe::MTE3);
    const int64_t bytes = count * size;
    if (!Require(call, "size", count, 0, int64_t{1} << 40)) {
        return;
    }
    for (int64_t done = 0; done < bytes; done += piece) {
        const Pattern pattern{Least(piece, bytes - done)};
        Copy(call, Advance(to, done), pattern, spare, pattern);
    }
}

// The scalar unit writes the first block, and the vector unit adds to that.
inline void FillSequence(const Call& call, const Lanes& lanes, const Operand& to)
{
    if (!IS_950 && AscendC::g_coreType != AscendC::AIC) {
        Order(call, Pipe::S, Pipe::V);
    }
    RunVector(call, Cost::SCALAR, lanes, {to});
}

}  // namespace tiler

namespace AscendC {

template <typename T>
void InitOutput(const GlobalTensor<T>& to, tiler::U32 count,
                typename tiler::Same<T>::Type value = T())
{
    const tiler::Call call = TILER_CALL("InitOutput");
    if (__NPU_ARCH__ != 2002) {
        tiler::FillGlobal(call, to.Locate(), tiler::Take(call, "size", count), &value, sizeof(T),
                          255 * 32);
    }
}

#define TILER_FILL_GLOBAL(Name)                                                                 \
    template <typename T>                                                                       \
    void Name(const GlobalTensor<T>& to, uint64_t count, typename tiler::Same<T>::Type value)   \
    {                                                                                           \
        tiler::FillGlobal(TILER_CALL(#Name), to.Locate(), count, &value, sizeof(T), 255 * 256); \
    }
TILER_FILL_GLOBAL(InitGlobalMemory)
TILER_FILL_GLOBAL(Fill)

template <typename T>
void CreateVecIndex(const LocalTensor<T>& to, tiler::AnyScalar, tiler::U32 count)
{
    tiler::FillSequence(TILER_CALL("CreateVecIndex"), tiler::Count(count),
                        {TILER_OPERAND(to, WRITE)});
}

template <typename T>
void CreateVecIndex(const LocalTensor<T>& to, tiler::AnyScalar, tiler::Mask mask, tiler::U8 repeats,
                    tiler::U16 blockStride, tiler::U8 repeatStride)
{
    tiler::FillSequence(TILER_CALL("CreateVecIndex"), tiler::Repeat(mask, repeats),
                        {TILER_OPERAND(to, WRITE), blockStride, repeatStride});
}

#define TILER_SEQUENCE(Name)                                                                     \
    template <typename T>                                                                        \
    void Name(const LocalTensor<T>& to, tiler::AnyScalar, tiler::AnyScalar, tiler::I32 count)    \
    {                                                                                            \
        tiler::FillSequence(TILER_CALL(#Name), tiler::Count(count), {TILER_OPERAND(to, WRITE)}); \
    }
TILER_SEQUENCE(ArithProgression)
TILER_SEQUENCE(Arange)

}  // namespace AscendC
