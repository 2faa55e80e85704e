// y = x * x
#include "kernel_operator.h"

using namespace AscendC;

template <typename T>
__aicore__ inline void Square(GM_ADDR input, GM_ADDR output, const SquareTilingData& tiling)
{
    constexpr bool needsCast = IsSameType<T, bfloat16_t>::value;  // the 910B has no bf16 Mul
    const uint64_t start = GetBlockIdx() * tiling.perCore;
    const uint64_t end = tiling.total - start < tiling.perCore ? tiling.total : start + tiling.perCore;
    GlobalTensor<T> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ T*)input, tiling.total);
    yGm.SetGlobalBuffer((__gm__ T*)output, tiling.total);

    TPipe pipe;
    TQue<TPosition::VECIN, 2> xQueue;
    TQue<TPosition::VECOUT, 2> yQueue;
    TBuf<TPosition::VECCALC> wideBuffer;
    pipe.InitBuffer(xQueue, 2, tiling.tileLength * sizeof(T));
    pipe.InitBuffer(yQueue, 2, tiling.tileLength * sizeof(T));
    if constexpr (needsCast) {
        pipe.InitBuffer(wideBuffer, tiling.tileLength * sizeof(float));
    }

    for (uint64_t at = start; at < end; at += tiling.tileLength) {
        const uint32_t count = end - at < tiling.tileLength ? end - at : tiling.tileLength;
        const DataCopyExtParams piece{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        LocalTensor<T> x = xQueue.AllocTensor<T>();
        DataCopyPad(x, xGm[at], piece, DataCopyPadExtParams<T>{false, 0, 0, 0});
        xQueue.EnQue(x);

        x = xQueue.DeQue<T>();
        LocalTensor<T> y = yQueue.AllocTensor<T>();
        if constexpr (needsCast) {
            LocalTensor<float> wide = wideBuffer.Get<float>();
            Cast(wide, x, RoundMode::CAST_NONE, count);
            PipeBarrier<PIPE_V>();
            Mul(wide, wide, wide, count);
            PipeBarrier<PIPE_V>();
            Cast(y, wide, RoundMode::CAST_RINT, count);
            PipeBarrier<PIPE_V>();
        } else {
            Mul(y, x, x, count);
        }
        xQueue.FreeTensor(x);
        yQueue.EnQue(y);

        y = yQueue.DeQue<T>();
        DataCopyPad(yGm[at], y, piece);
        yQueue.FreeTensor(y);
    }
}

extern "C" __global__ __aicore__ void square(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    GET_TILING_DATA(tilingData, tiling);
    Square<DTYPE_X>(x, y, tilingData);
}
