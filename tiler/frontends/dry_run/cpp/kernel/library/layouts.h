// The library's calls that spread, pad, mask or rearrange a matrix.
#pragma once

#include "common/library_tilings.h"
#include "kernel/library/calls.h"
#include "kernel/transposes.h"

namespace tiler {

template <typename T>
ScratchNeed MeasureBroadcast(int64_t read, int64_t written, bool spreadsColumn)
{
    // Bytes are spread as halves.
    constexpr int64_t size = sizeof(T) == 1 ? 2 : sizeof(T), perBlock = 32 / size;
    const int64_t cast = sizeof(T) == 1 ? 2 * (RoundUp(read, 16) + RoundUp(written, 16)) : 0;
    if (read == written || read <= 1) {
        return {cast};
    }
    if (!spreadsColumn) {
        return {cast + 32};
    }
    const int64_t rowBytes = written / read * size;
    if (__NPU_ARCH__ == 2002) {
        return {cast + 32 + 32 * CountWhole(written / read, 8), cast + 32 + written * size};
    }
    // Each row becomes a block and, if rows do not end on blocks, a padded row too.
    const int64_t row = 32 + (rowBytes % 32 != 0 ? RoundUp(rowBytes, 32) : 0);
    return {cast + perBlock * row, cast + RoundUp(read, perBlock) * row};
}

template <typename T>
void Spread(const Call& call, const Scratch& scratch, const AscendC::LocalTensor<T>& to,
            const AscendC::LocalTensor<T>& from, const uint32_t* shape, const uint32_t* sourceShape,
            int rank, bool spreadsColumn)
{
    int64_t read = 1, written = 1;
    for (int axis = 0; axis < rank; ++axis) {
        read *= sourceShape[axis];
        written *= shape[axis];
    }
    const bool isRagged = spreadsColumn && CountBytes<T>(shape[rank - 1]) % 32 != 0;
    RunLibrary(call, scratch,
               {Before950(MeasureBroadcast<T>(read, written, spreadsColumn)),
                Cost::BROADCAST + isRagged * Cost::SELECT, written, BITS<T>, Cost::BROADCAST,
                spreadsColumn ? CountWhole(read, 8) : 0},
               {Reading(from, read), Writing(to, written)});
}

// The mask has a byte for each element, and its rows may be longer.
template <typename T, typename U, typename Shape>
void SelectByBytes(const Call& call, const AscendC::LocalTensor<uint8_t>& scratch,
                   const AscendC::LocalTensor<T>& to, const AscendC::LocalTensor<T>& from,
                   const AscendC::LocalTensor<U>& mask, const Shape& shape)
{
    const int64_t elements = int64_t{shape.firstAxis} * shape.srcLastAxis;
    const ScratchNeed need{1024, 1024 + 2 * elements};
    NoteSelection(call);
    RunLibrary(call, {true, scratch.Locate(), scratch.GetLength()},
               {Before950(need), Cost::CAST + 2 * Cost::SELECT, elements, BITS<T>},
               {Reading(from, elements), Writing(to, elements),
                Reading(mask, shape.srcLastAxis, shape.firstAxis, shape.maskLastAxis)});
}

}  // namespace tiler

namespace AscendC {

#define TILER_BROADCAST(Name)                                                         \
    TILER_LIBRARY_CALL_ENDING_IN_SCRATCH(                                             \
        Name, (typename T, int32_t RANK, int32_t AXIS, bool = false),                 \
        (const LocalTensor<T>& to, const LocalTensor<T>& from, const uint32_t* shape, \
         const uint32_t* sourceShape),                                                \
        tiler::Spread(call, scratch, to, from, shape, sourceShape, RANK, AXIS == 1))
TILER_BROADCAST(Broadcast)
TILER_BROADCAST(BroadCast)

// The 950's form, for any rank.
struct BroadcastTiling {
    uint32_t rank = 0;
};
template <typename T, int = -1, uint32_t* = nullptr, uint32_t* = nullptr>
void GetBroadcastTilingInfo(uint32_t rank, const uint32_t*, const uint32_t*, bool,
                            BroadcastTiling& tiling)
{
    tiling.rank = rank;
}
template <typename T, int = -1, uint32_t* = nullptr, uint32_t* = nullptr, bool = false>
void Broadcast(const LocalTensor<T>& to, const LocalTensor<T>& from, const uint32_t* shape,
               const uint32_t* sourceShape, const BroadcastTiling* tiling)
{
    tiler::Spread(TILER_CALL("Broadcast"), {}, to, from, shape, sourceShape, tiling->rank, false);
}

struct SelectWithBytesMaskShapeInfo {
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};
#define TILER_SELECT_BY_BYTES(Name, ...)                                                      \
    template <typename T, typename U, bool = true>                                            \
    void Name(const LocalTensor<T>& to, __VA_ARGS__, const LocalTensor<U>& mask,              \
              const LocalTensor<uint8_t>& scratch, const SelectWithBytesMaskShapeInfo& shape) \
    {                                                                                         \
        tiler::SelectByBytes(TILER_CALL(#Name), scratch, to, from, mask, shape);              \
    }
TILER_SELECT_BY_BYTES(Select, const LocalTensor<T>& from, tiler::AnyScalar)
TILER_SELECT_BY_BYTES(Select, tiler::AnyScalar, const LocalTensor<T>& from)
TILER_SELECT_BY_BYTES(SelectWithBytesMask, const LocalTensor<T>& from, tiler::AnyScalar)
TILER_SELECT_BY_BYTES(SelectWithBytesMask, tiler::AnyScalar, const LocalTensor<T>& from)

struct DropOutShapeInfo {
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};
// Its mask is a tensor of bytes too, and must not pass for scratch.
TILER_LIBRARY_CALL(DropOut, (typename T, bool = false, uint32_t = 0),
                   (const LocalTensor<T>& to, const LocalTensor<T>&, const LocalTensor<uint8_t>&),
                   (float, const DropOutShapeInfo&),
                   tiler::SkipWork(call, tiler::Pipe::V, !scratch.isGiven);
                   tiler::AssumeUsed(to))

struct PadParams {
    uint16_t leftPad = 0, rightPad = 0;
    int32_t padValue = 0;
    constexpr PadParams(uint16_t left = 0, uint16_t right = 0, int32_t value = 0)
        : leftPad(left), rightPad(right), padValue(value)
    {
    }
};
struct UnPadParams {
    uint16_t leftPad = 0, rightPad = 0;
    constexpr UnPadParams(uint16_t left = 0, uint16_t right = 0) : leftPad(left), rightPad(right) {}
};
// These take their shapes from tilings that only CANN can fill in.
TILER_SKIPPED_CALL(Pad, typename = void)
TILER_SKIPPED_CALL(UnPad, typename = void)
TILER_SKIPPED_CALL(ConfusionTranspose, typename = void)
TILER_LIBRARY_CALL(Transpose, (typename T), (const LocalTensor<T>& to, const LocalTensor<T>&),
                   (TransposeType, const ConfusionTransposeTiling&),
                   tiler::SkipWork(call, tiler::Pipe::V, !scratch.isGiven);
                   tiler::AssumeUsed(to))

}  // namespace AscendC
