// Vector instructions whose footprint depends on a tensor of offsets or of bits.
//
// They are checked in full where tiler knows that tensor's values. Elsewhere the values count as
// zeros, and the result says so.
#pragma once

#include "kernel/elementwise.h"
#include "kernel/indexed.h"

namespace AscendC {

struct GatherRepeatParams {
    constexpr GatherRepeatParams(tiler::U8 block = 1, tiler::U16 repeat = 8)
        : dstBlkStride(block), dstRepStride(repeat)
    {
    }
    tiler::Field<uint8_t> dstBlkStride;
    tiler::Field<uint16_t> dstRepStride;
    uint32_t blockNumber = 8;
    uint8_t src0BlkStride = 1, src1BlkStride = 1, src0RepStride = 8, src1RepStride = 8;
};

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
constexpr GatherMaskMode defaultGatherMaskMode =
    __NPU_ARCH__ == 2002 ? GatherMaskMode::VERSION_V1 : GatherMaskMode::VERSION_V2;

struct GatherMaskParams {
    constexpr GatherMaskParams() : GatherMaskParams(1, 0, 8, 8) {}
    constexpr GatherMaskParams(tiler::U8 block, tiler::U16 repeats, tiler::U16 sourceRepeat,
                               tiler::U8 bitsRepeat)
        : src0BlockStride(block),
          src1RepeatStride(bitsRepeat),
          repeatTimes(repeats),
          src0RepeatStride(sourceRepeat)
    {
    }
    tiler::Field<uint8_t> src0BlockStride, src1RepeatStride;
    tiler::Field<uint16_t> repeatTimes, src0RepeatStride;
};

}  // namespace AscendC

namespace tiler {

// The source of a GatherMask: `rows` of `length` elements.
struct Sieve {
    int64_t rows, length;
};

// Starts the instruction, and reads its source. There are no rows if it does nothing.
inline Sieve StartSieve(const Call& call, const View& from, int bits, bool counts, int64_t mask,
                        const AscendC::GatherMaskParams& params)
{
    const int64_t perRepeat = 2048 / bits;
    Sieve sieve{Take(call, "repeatTimes", params.repeatTimes), counts ? mask : perRepeat};
    if (counts && __NPU_ARCH__ == 2002) {
        sieve.rows = 1;  // there the mask counts the elements of all repeats
    }
    if (!StartVector(call, Cost::SELECT, sieve.rows * CountWhole(sieve.length, perRepeat), bits)) {
        return {0, 0};
    }
    const int64_t bytes = sieve.length * bits / 8;
    const int64_t blockPitch = 32 * Take(call, "src0BlockStride", params.src0BlockStride);
    const int64_t pitch = 32 * Take(call, "src0RepeatStride", params.src0RepeatStride);
    Touch(call, from,
          blockPitch == 32 ? Pattern{bytes, sieve.rows, pitch}
                           : Pattern{32, CountWhole(bytes, 32), blockPitch, sieve.rows, pitch},
          Use::READ);
    SetCounterMode(false);
    return sieve;
}

// The built-in patterns keep one of two elements (1 and 2), one of four (3 to 6), or all (7).
inline int64_t CountKept(const Call& call, int64_t pattern, int64_t length)
{
    Require(call, "src1Pattern", pattern, 1, 7);
    return pattern <= 2   ? (length + 2 - pattern) / 2
           : pattern <= 6 ? (length + 6 - pattern) / 4
                          : length;
}

}  // namespace tiler

namespace AscendC {

template <typename T, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T>& to, const LocalTensor<T>& from, uint8_t pattern, bool counts,
                uint32_t mask, const GatherMaskParams& params, uint64_t& kept)
{
    const tiler::Call call = TILER_CALL("GatherMask");
    const tiler::Sieve sieve =
        tiler::StartSieve(call, from.Locate(), tiler::BITS<T>, counts, mask, params);
    kept = sieve.rows * tiler::CountKept(call, pattern, sieve.length);
    tiler::Touch(call, to.Locate(), {tiler::CountBytes<T>(kept)}, tiler::Use::WRITE);
}

template <typename T, typename U, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T>& to, const LocalTensor<T>& from, const LocalTensor<U>& bits,
                bool counts, uint32_t mask, const GatherMaskParams& params, uint64_t& kept)
{
    const tiler::Call call = TILER_CALL("GatherMask");
    const tiler::Sieve sieve =
        tiler::StartSieve(call, from.Locate(), tiler::BITS<T>, counts, mask, params);
    const int64_t pitch = 32 * tiler::Take(call, "src1RepeatStride", params.src1RepeatStride);
    const int64_t found = tiler::ReadBits(call, bits.Locate(), sieve.length, sieve.rows, pitch);
    kept = found < 0 ? 0 : found;
    tiler::Touch(call, to.Locate(), {tiler::CountBytes<T>(kept)}, tiler::Use::WRITE);
    if (found < 0) {
        tiler::AssumeWritten(to.Locate());
    }
}

#define TILER_INDEXED(name, lanes, packed, indexed, use)                                       \
    const tiler::Call call = TILER_CALL(name);                                                 \
    const tiler::Repeats done = tiler::RunVector(call, tiler::Cost::GATHER, lanes, {packed});  \
    tiler::FollowOffsets(call, tiler::Advance(indexed.Locate(), base), offsets.Locate(), done, \
                         2048 / tiler::BITS<T>, sizeof(T), tiler::Use::use)
#define TILER_PACKED(tensor, use) {TILER_OPERAND(tensor, use)}
#define TILER_STRIDED(tensor, use) {TILER_OPERAND(tensor, use), tiler::Exactly(1), stride}

template <typename T>
void Gather(const LocalTensor<T>& to, const LocalTensor<T>& from,
            const LocalTensor<uint32_t>& offsets, uint32_t base, tiler::U32 count)
{
    TILER_INDEXED("Gather", tiler::Count(count), TILER_PACKED(to, WRITE), from, READ);
}

template <typename T>
void Gather(const LocalTensor<T>& to, const LocalTensor<T>& from,
            const LocalTensor<uint32_t>& offsets, uint32_t base, tiler::Mask mask,
            tiler::U8 repeats, tiler::U16 stride)
{
    TILER_INDEXED("Gather", tiler::Repeat(mask, repeats), TILER_STRIDED(to, WRITE), from, READ);
}

template <typename T>
void Scatter(const LocalTensor<T>& to, const LocalTensor<T>& from,
             const LocalTensor<uint32_t>& offsets, uint32_t base, tiler::U32 count)
{
    TILER_INDEXED("Scatter", tiler::Count(count), TILER_PACKED(from, READ), to, WRITE);
}

template <typename T>
void Scatter(const LocalTensor<T>& to, const LocalTensor<T>& from,
             const LocalTensor<uint32_t>& offsets, uint32_t base, tiler::Mask mask,
             tiler::U8 repeats, tiler::U8 stride)
{
    TILER_INDEXED("Scatter", tiler::Repeat(mask, repeats), TILER_STRIDED(from, READ), to, WRITE);
}

// Each repeat gathers eight blocks.
template <typename T>
void Gatherb(const LocalTensor<T>& to, const LocalTensor<T>& from,
             const LocalTensor<uint32_t>& offsets, tiler::U8 repeatTime,
             const GatherRepeatParams& strides)
{
    const tiler::Call call = TILER_CALL("Gatherb");
    const int64_t repeats = tiler::Take(call, "repeatTime", repeatTime);
    if (tiler::StartVector(call, tiler::Cost::BROADCAST, repeats, 32)) {
        tiler::FollowOffsets(call, from.Locate(), offsets.Locate(), {repeats, 8, 0, true}, 8, 32,
                             tiler::Use::READ);
        tiler::Touch(call, to.Locate(),
                     {32, 8, 32 * tiler::Take(call, "dstBlkStride", strides.dstBlkStride), repeats,
                      32 * tiler::Take(call, "dstRepStride", strides.dstRepStride)},
                     tiler::Use::WRITE);
    }
}

}  // namespace AscendC
