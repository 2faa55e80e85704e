// The vendor's inner functions that kernels call with raw addresses. An access through one is held
// to its whole memory, since an address says nothing of its buffer.
#pragma once

#include "kernel/copies.h"
#include "kernel/transposes.h"

namespace AscendC {

#define TILER_RAW_COPY_PAD(Params, Padding)                                                  \
    template <typename T>                                                                    \
    void DataCopyPadGm2UBImpl(T* to, T* from, const Params& params, const Padding& padding)  \
    {                                                                                        \
        tiler::CopyPadded(TILER_CALL("DataCopyPadGm2UBImpl"), tiler::ViewAddress(to),        \
                          tiler::ViewAddress(from), params.Describe(), tiler::BITS<T>,       \
                          padding.leftPadding, padding.rightPadding, false);                 \
    }                                                                                        \
    template <typename T>                                                                    \
    void DataCopyPadUB2GMImpl(T* to, T* from, const Params& params)                          \
    {                                                                                        \
        tiler::CopyPadded(TILER_CALL("DataCopyPadUB2GMImpl"), tiler::ViewAddress(to),        \
                          tiler::ViewAddress(from), params.Describe(), tiler::BITS<T>, 0, 0, \
                          false);                                                            \
    }
TILER_RAW_COPY_PAD(DataCopyParams, DataCopyPadParams)
TILER_RAW_COPY_PAD(DataCopyExtParams, DataCopyPadExtParams<T>)

#define TILER_RAW_COPY(Name)                                                                   \
    template <typename T>                                                                      \
    void Name(T* to, T* from, const DataCopyParams& params)                                    \
    {                                                                                          \
        tiler::CopyBlocks(TILER_CALL(#Name), tiler::ViewAddress(to), tiler::ViewAddress(from), \
                          params.Describe());                                                  \
    }
TILER_RAW_COPY(DataCopyGM2UBImpl)
TILER_RAW_COPY(DataCopyUB2GMImpl)
TILER_RAW_COPY(DataCopyUB2UBImpl)

template <typename T = void, typename Address>
void TransDataTo5HDImpl(Address* to, Address* from, const TransDataTo5HDParams& params)
{
    tiler::TransposeBlocks(
        TILER_CALL("TransDataTo5HDImpl"), params, [&](tiler::Use use, int block) {
            return tiler::ViewAddress((const void*)(use == tiler::Use::READ ? from : to)[block]);
        });
}

}  // namespace AscendC
