// y = alpha * x + residual
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t BUFFER_NUM = 1;

template <typename T>
class ScaleAdd {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR residual, GM_ADDR y,
                                const ScaleAddTilingData& tiling)
    {
        const uint64_t start = GetBlockIdx() * tiling.perCore;
        length = tiling.total - start < tiling.perCore ? tiling.total - start : tiling.perCore;
        tileLength = tiling.tileLength;
        alpha = static_cast<T>(tiling.alpha);
        xGm.SetGlobalBuffer((__gm__ T*)x + start, length);
        residualGm.SetGlobalBuffer((__gm__ T*)residual + start, length);
        yGm.SetGlobalBuffer((__gm__ T*)y + start, length);
        pipe.InitBuffer(xQueue, BUFFER_NUM, tileLength * sizeof(T));
        pipe.InitBuffer(residualQueue, BUFFER_NUM, tileLength * sizeof(T));
        pipe.InitBuffer(yQueue, BUFFER_NUM, tileLength * sizeof(T));
    }

    __aicore__ inline void Process()
    {
        for (uint64_t at = 0; at < length; at += tileLength) {
            const uint32_t count = length - at < tileLength ? length - at : tileLength;
            CopyIn(at, count);
            Compute(count);
            CopyOut(at, count);
        }
    }

private:
    __aicore__ inline void CopyIn(uint64_t at, uint32_t count)
    {
        const DataCopyExtParams piece{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        const DataCopyPadExtParams<T> noPadding{false, 0, 0, 0};
        LocalTensor<T> x = xQueue.AllocTensor<T>();
        LocalTensor<T> residual = residualQueue.AllocTensor<T>();
        DataCopyPad(x, xGm[at], piece, noPadding);
        DataCopyPad(residual, residualGm[at], piece, noPadding);
        xQueue.EnQue(x);
        residualQueue.EnQue(residual);
    }

    __aicore__ inline void Compute(uint32_t count)
    {
        LocalTensor<T> x = xQueue.DeQue<T>();
        LocalTensor<T> residual = residualQueue.DeQue<T>();
        LocalTensor<T> y = yQueue.AllocTensor<T>();
        Muls(y, x, alpha, count);
        PipeBarrier<PIPE_V>();
        Add(y, y, residual, count);
        yQueue.EnQue(y);
        xQueue.FreeTensor(x);
        residualQueue.FreeTensor(residual);
    }

    __aicore__ inline void CopyOut(uint64_t at, uint32_t count)
    {
        const DataCopyExtParams piece{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        LocalTensor<T> y = yQueue.DeQue<T>();
        DataCopyPad(yGm[at], y, piece);
        yQueue.FreeTensor(y);
    }

    TPipe pipe;
    TQue<TPosition::VECIN, BUFFER_NUM> xQueue, residualQueue;
    TQue<TPosition::VECOUT, BUFFER_NUM> yQueue;
    GlobalTensor<T> xGm, residualGm, yGm;
    uint64_t length;
    uint32_t tileLength;
    T alpha;
};

extern "C" __global__ __aicore__ void scale_add(GM_ADDR x, GM_ADDR residual, GM_ADDR y,
                                                GM_ADDR workspace, GM_ADDR tiling)
{
    GET_TILING_DATA(tilingData, tiling);
    ScaleAdd<DTYPE_X> op;
    op.Init(x, residual, y, tilingData);
    op.Process();
}
