// The 950's copies in loops and in many dimensions, and its scalar atomics.
#pragma once

#include "kernel/cube_loads.h"

namespace AscendC {

enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };
struct LoopModeParams {
    constexpr LoopModeParams(uint32_t inner = 0, uint32_t outer = 0, uint64_t innerSource = 0,
                             uint64_t innerTarget = 0, uint64_t outerSource = 0,
                             uint64_t outerTarget = 0)
        : loop1Size(inner),
          loop2Size(outer),
          loop1SrcStride(innerSource),
          loop1DstStride(innerTarget),
          loop2SrcStride(outerSource),
          loop2DstStride(outerTarget)
    {
    }
    uint32_t loop1Size, loop2Size;
    uint64_t loop1SrcStride, loop1DstStride, loop2SrcStride, loop2DstStride;
};

inline void SetLoopModePara(const LoopModeParams& loops, DataCopyMVType type)
{
    const auto describe = [](int64_t count, int64_t source, int64_t target) {
        return tiler::CopyLoop{count, source, target};
    };
    tiler::SetCopyLoops(type == DataCopyMVType::UB_TO_OUT,
                        describe(loops.loop1Size, loops.loop1SrcStride, loops.loop1DstStride),
                        describe(loops.loop2Size, loops.loop2SrcStride, loops.loop2DstStride));
}
inline void ResetLoopModePara(DataCopyMVType type)
{
    tiler::SetCopyLoops(type == DataCopyMVType::UB_TO_OUT, {}, {});
}

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};
using MultiCopyConfig = NdDmaConfig;
template <uint8_t RANK>
struct MultiCopyLoopInfo {
    uint64_t loopSrcStride[RANK] = {};
    uint32_t loopDstStride[RANK] = {}, loopSize[RANK] = {};
    uint8_t loopLpSize[RANK] = {}, loopRpSize[RANK] = {};
};
template <typename T, uint8_t RANK>
struct MultiCopyParams {
    MultiCopyLoopInfo<RANK> loopInfo;
    T constantValue;
};
template <uint8_t RANK>
using NdDmaLoopInfo = MultiCopyLoopInfo<RANK>;
template <typename T, uint8_t RANK>
using NdDmaParams = MultiCopyParams<T, RANK>;

template <typename T, uint8_t RANK, const auto& = tiler::ANY_CONFIG>
void DataCopy(const LocalTensor<T>& to, const GlobalTensor<T>&, const MultiCopyParams<T, RANK>&)
{
    tiler::SkipMove(TILER_CALL("a DataCopy in many dimensions"), tiler::Pipe::MTE2, to);
}
TILER_IGNORE(NdDmaDci)

#define TILER_SCALAR_ATOMIC(Name)                                    \
    template <typename T, typename... Values>                        \
    T Name(T* address, Values...)                                    \
    {                                                                \
        tiler::SkipMove(TILER_CALL(#Name), tiler::Pipe::S, address); \
        return tiler::MakeUp<T>(TILER_CALL(#Name));                  \
    }
TILER_SCALAR_ATOMIC(AtomicAdd)
TILER_SCALAR_ATOMIC(AtomicMax)
TILER_SCALAR_ATOMIC(AtomicMin)
TILER_SCALAR_ATOMIC(AtomicCas)
TILER_SCALAR_ATOMIC(AtomicExch)

}  // namespace AscendC
