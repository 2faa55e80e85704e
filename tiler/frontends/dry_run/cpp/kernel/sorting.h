// Sorting. A score and its index take 8 B together or, on the 310P, eight elements.
#pragma once

#include "kernel/elementwise.h"

namespace AscendC {

struct MrgSort4Info {
    MrgSort4Info() = default;
    MrgSort4Info(const uint16_t* lengths, bool stopsWhenOneEnds, uint16_t valid, tiler::U8 repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(stopsWhenOneEnds),
          validBit(valid),
          repeatTimes(repeats)
    {
    }
    uint16_t elementLengths[4] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    tiler::Field<uint8_t> repeatTimes{1};
};

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() = default;
    MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second,
                   const LocalTensor<T>& third, const LocalTensor<T>& fourth)
        : src1(first), src2(second), src3(third), src4(fourth)
    {
    }
    LocalTensor<T> src1, src2, src3, src4;
};

}  // namespace AscendC

namespace tiler {

template <typename T>
constexpr int64_t SORTED_BYTES = __NPU_ARCH__ == 2002 ? 8 * sizeof(T) : 8;
constexpr int64_t SORTED_PER_REPEAT = __NPU_ARCH__ == 2002 ? 16 : 32;

// An operand that has so many bytes for each element.
struct Column {
    const View& view;
    int64_t bytes;
    Use use;
};

inline void RunOnColumns(const Call& call, int64_t repeats, int64_t perRepeat,
                         std::initializer_list<Column> columns)
{
    if (Require(call, "repeatTime", repeats, 0, 255) &&
        StartVector(call, Cost::UNKNOWN, repeats, 32)) {
        for (const Column& column : columns) {
            Touch(call, column.view, {repeats * perRepeat * column.bytes}, column.use);
        }
    }
}

// Gives how many elements it takes from each list. Which list ends first depends on the scores, so
// all are taken whole.
template <typename T>
void Merge(const Call& call, const View& to, const AscendC::MrgSortSrcList<T>& lists,
           const AscendC::MrgSort4Info& info, uint32_t* taken)
{
    const View views[] = {lists.src1.Locate(), lists.src2.Locate(), lists.src3.Locate(),
                          lists.src4.Locate()};
    const int64_t repeats = Take(call, "repeatTimes", info.repeatTimes);
    int64_t bytes = 0;
    for (int list = 0; list < 4; ++list) {
        taken[list] = (info.validBit >> list & 1) != 0 ? info.elementLengths[list] : 0;
        bytes += taken[list] * SORTED_BYTES<T>;
    }
    if (StartVector(call, Cost::UNKNOWN, CountWhole(repeats * bytes, 256), 32)) {
        for (int list = 0; list < 4; ++list) {
            Touch(call, views[list], {taken[list] * SORTED_BYTES<T>, repeats, bytes}, Use::READ, 8);
        }
        Touch(call, to, {repeats * bytes}, Use::WRITE);
    }
}

// What the last merge took. Cores take turns, so another's merge may come between.
inline uint32_t lastMerged[4];

}  // namespace tiler

#define TILER_COLUMN(tensor, bytes, use) {(tensor).Locate(), bytes, tiler::Use::use}

namespace AscendC {

template <typename T>
constexpr uint32_t GetSortLen(uint32_t count)
{
    return count * tiler::SORTED_BYTES<T> / sizeof(T);
}

template <typename T>
constexpr uint32_t GetSortOffset(uint32_t offset)
{
    return GetSortLen<T>(offset);
}

template <typename T>
void Sort32(const LocalTensor<T>& to, const LocalTensor<T>& scores,
            const LocalTensor<uint32_t>& indices, int32_t repeats)
{
    tiler::RunOnColumns(TILER_CALL("Sort32"), repeats, 32,
                        {TILER_COLUMN(scores, sizeof(T), READ), TILER_COLUMN(indices, 4, READ),
                         TILER_COLUMN(to, 8, WRITE)});
}

template <typename T, bool IS_FULL>
void Sort(const LocalTensor<T>& to, const LocalTensor<T>& scores,
          const LocalTensor<uint32_t>& indices, const LocalTensor<T>& scratch, int32_t repeats)
{
    constexpr int64_t bytes = tiler::SORTED_BYTES<T>;
    constexpr bool is310P = __NPU_ARCH__ == 2002;
    tiler::RunOnColumns(TILER_CALL("Sort"), repeats, tiler::SORTED_PER_REPEAT,
                        {TILER_COLUMN(scores, is310P ? bytes : int64_t{sizeof(T)}, READ),
                         TILER_COLUMN(indices, is310P && indices.GetSize() == 0 ? 0 : 4, READ),
                         TILER_COLUMN(scratch, IS_FULL && repeats > 1 ? bytes : 0, WRITE),
                         TILER_COLUMN(to, bytes, WRITE)});
}

template <typename T>
void Concat(LocalTensor<T>& joined, const LocalTensor<T>& scores, const LocalTensor<T>& scratch,
            int32_t repeats)
{
    if (__NPU_ARCH__ == 2002) {
        tiler::RunOnColumns(
            TILER_CALL("Concat"), repeats, 16,
            {TILER_COLUMN(scores, sizeof(T), READ), TILER_COLUMN(scratch, 8 * sizeof(T), WRITE)});
    }
    joined = __NPU_ARCH__ == 2002 ? scratch : scores;
}

template <typename T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
             const LocalTensor<T>& sorted, int32_t repeats)
{
    tiler::RunOnColumns(
        TILER_CALL("Extract"), repeats, tiler::SORTED_PER_REPEAT,
        {TILER_COLUMN(sorted, tiler::SORTED_BYTES<T>, READ), TILER_COLUMN(scores, sizeof(T), WRITE),
         TILER_COLUMN(indices, __NPU_ARCH__ == 2002 && indices.GetSize() == 0 ? 0 : 4, WRITE)});
}

#define TILER_PROPOSALS(Name, written, read)                                                      \
    template <typename T>                                                                         \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, int32_t repeats, int32_t = 0) \
    {                                                                                             \
        tiler::RunOnColumns(TILER_CALL(#Name), repeats, 16,                                       \
                            {TILER_COLUMN(from, read * sizeof(T), READ),                          \
                             TILER_COLUMN(to, written * sizeof(T), WRITE)});                      \
    }
TILER_PROPOSALS(ProposalConcat, 8, 1)
TILER_PROPOSALS(ProposalExtract, 1, 8)
TILER_PROPOSALS(RpSort16, 8, 8)

#define TILER_MERGE(Name)                                                                         \
    template <typename T>                                                                         \
    void Name(const LocalTensor<T>& to, const MrgSortSrcList<T>& lists, const MrgSort4Info& info) \
    {                                                                                             \
        tiler::Merge(TILER_CALL(#Name), to.Locate(), lists, info, tiler::lastMerged);             \
    }
TILER_MERGE(MrgSort)
TILER_MERGE(MrgSort4)

template <typename T, bool STOPS_WHEN_ONE_ENDS = false>
void MrgSort(const LocalTensor<T>& to, const MrgSortSrcList<T>& lists, const uint16_t* lengths,
             uint32_t* taken, uint16_t valid, int32_t repeats)
{
    const tiler::Call call = TILER_CALL("MrgSort");
    tiler::Merge(call, to.Locate(), lists, {lengths, STOPS_WHEN_ONE_ENDS, valid, repeats},
                 STOPS_WHEN_ONE_ENDS ? taken : tiler::lastMerged);
    if (STOPS_WHEN_ONE_ENDS) {
        tiler::NoteMadeUp(call, true);
    }
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth)
{
    tiler::NoteMadeUp(TILER_CALL("GetMrgSortResult"), true);
    const uint32_t* taken = tiler::lastMerged;
    first = taken[0], second = taken[1], third = taken[2], fourth = taken[3];
}

}  // namespace AscendC
