// DataCopy and DataCopyPad, in their plain forms. Those that change the layout are in `cube.h`.
#pragma once

#include "kernel/tensors.h"

namespace AscendC {

struct DataCopyParams {
    constexpr DataCopyParams() : DataCopyParams(1, 0, 0, 0) {}
    constexpr DataCopyParams(tiler::U16 count, tiler::U16 length, tiler::U16 sourceGap,
                             tiler::U16 targetGap)
        : blockCount(count), blockLen(length), srcStride(sourceGap), dstStride(targetGap)
    {
    }
    TILER_INLINE tiler::Bursts Describe() const
    {
        return {blockCount, blockLen, srcStride, dstStride};
    }

    tiler::Field<uint16_t> blockCount, blockLen;
    union {
        tiler::Field<uint16_t> srcStride, srcGap;
    };
    union {
        tiler::Field<uint16_t> dstStride, dstGap;
    };
};

struct DataCopyExtParams {
    using Gap = std::conditional_t<__NPU_ARCH__ == 3510, int64_t, uint32_t>;
    constexpr DataCopyExtParams() : DataCopyExtParams(1, 0, 0, 0, 0) {}
    constexpr DataCopyExtParams(tiler::U16 count, tiler::U32 length, tiler::Narrow<Gap> sourceGap,
                                tiler::Narrow<Gap> targetGap, uint32_t reserved)
        : blockCount(count),
          blockLen(length),
          srcStride(sourceGap),
          dstStride(targetGap),
          rsv(reserved)
    {
    }
    TILER_INLINE tiler::Bursts Describe() const
    {
        return {blockCount, blockLen, srcStride, dstStride};
    }

    tiler::Field<uint16_t> blockCount;
    tiler::Field<uint32_t> blockLen;
    tiler::Field<Gap> srcStride, dstStride;
    uint32_t rsv;
};

template <typename T>
struct DataCopyPadExtParams {
    constexpr DataCopyPadExtParams(bool pads = false, tiler::U8 left = 0, tiler::U8 right = 0,
                                   T value = T())
        : isPad(pads), leftPadding(left), rightPadding(right), paddingValue(value)
    {
    }

    bool isPad;
    tiler::Field<uint8_t> leftPadding, rightPadding;
    T paddingValue;
};

struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
};

enum class PaddingMode : uint8_t { Normal, Compact };

#define TILER_DATA_COPY(To, From)                                                                 \
    template <typename T, typename U>                                                             \
    void DataCopy(const To<T>& to, const From<U>& from, const DataCopyParams& params)             \
    {                                                                                             \
        tiler::CopyBlocks(TILER_CALL("DataCopy"), to.Locate(), from.Locate(), params.Describe()); \
    }                                                                                             \
    template <typename T>                                                                         \
    void DataCopy(const To<T>& to, const From<T>& from, tiler::U32 count)                         \
    {                                                                                             \
        tiler::CopyElements(TILER_CALL("DataCopy"), to.Locate(), from.Locate(), count,            \
                            tiler::BITS<T>);                                                      \
    }

TILER_DATA_COPY(LocalTensor, GlobalTensor)
TILER_DATA_COPY(GlobalTensor, LocalTensor)
TILER_DATA_COPY(LocalTensor, LocalTensor)

#define TILER_DATA_COPY_PAD(Params, Padding)                                                      \
    template <typename T, PaddingMode MODE = PaddingMode::Normal>                                 \
    void DataCopyPad(const LocalTensor<T>& to, const GlobalTensor<T>& from, const Params& params, \
                     const Padding& padding)                                                      \
    {                                                                                             \
        const tiler::Call call = TILER_CALL("DataCopyPad");                                       \
        tiler::CopyPadded(call, to.Locate(), from.Locate(), params.Describe(), tiler::BITS<T>,    \
                          tiler::Take(call, "leftPadding", padding.leftPadding),                  \
                          tiler::Take(call, "rightPadding", padding.rightPadding),                \
                          MODE == PaddingMode::Compact, padding.isPad);                           \
    }                                                                                             \
    template <typename T, PaddingMode MODE = PaddingMode::Normal>                                 \
    void DataCopyPad(const GlobalTensor<T>& to, const LocalTensor<T>& from, const Params& params) \
    {                                                                                             \
        tiler::CopyPadded(TILER_CALL("DataCopyPad"), to.Locate(), from.Locate(),                  \
                          params.Describe(), tiler::BITS<T>, 0, 0, MODE == PaddingMode::Compact); \
    }

TILER_DATA_COPY_PAD(DataCopyParams, DataCopyPadParams)
TILER_DATA_COPY_PAD(DataCopyExtParams, DataCopyPadExtParams<T>)

template <typename T, TPosition = TPosition::MAX>
void SetPadValue(T)
{
    tiler::KeepPadValue();
}

}  // namespace AscendC
