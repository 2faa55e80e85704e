// Flags and barriers, within a core and between cores.
#pragma once

#include "kernel/tensors.h"

inline void set_flag(pipe_t from, pipe_t to, int id)
{
    tiler::SetFlag(TILER_CALL("set_flag"), static_cast<tiler::Pipe>(from),
                   static_cast<tiler::Pipe>(to), id);
}

inline void wait_flag(pipe_t from, pipe_t to, int id)
{
    tiler::WaitFlag(TILER_CALL("wait_flag"), static_cast<tiler::Pipe>(from),
                    static_cast<tiler::Pipe>(to), id);
}

inline void pipe_barrier(pipe_t pipe)
{
    if (pipe == PIPE_ALL) {
        tiler::DrainPipes(TILER_CALL("pipe_barrier(PIPE_ALL)"));
    }
}

namespace tiler {

inline void SetCoreFlag(const Call& call, int mode, pipe_t pipe, int64_t id)
{
    if (pipe == PIPE_ALL) {
        DrainPipes(call);
    }
    SetCoreFlag(call, mode, static_cast<Pipe>(pipe == PIPE_ALL ? PIPE_S : pipe), id);
}

}  // namespace tiler

namespace AscendC {

template <HardEvent EVENT>
void SetFlag(int32_t id)
{
    constexpr tiler::PipePair pipes = tiler::FindPipes(EVENT);
    tiler::SetFlag(TILER_CALL("SetFlag"), pipes.from, pipes.to, id);
}

template <HardEvent EVENT>
void WaitFlag(int32_t id)
{
    constexpr tiler::PipePair pipes = tiler::FindPipes(EVENT);
    tiler::WaitFlag(TILER_CALL("WaitFlag"), pipes.from, pipes.to, id);
}

// Order within one pipe is not checked, so only PIPE_ALL does anything.
template <pipe_t PIPE>
void PipeBarrier()
{
    if constexpr (PIPE == PIPE_ALL) {
        tiler::DrainPipes(TILER_CALL("PipeBarrier<PIPE_ALL>"));
    }
}

template <pipe_t FROM, pipe_t TO>
class TQueSync {
public:
    void SetFlag(TEventID id)
    {
        tiler::SetFlag(TILER_CALL("SetFlag"), static_cast<tiler::Pipe>(FROM),
                       static_cast<tiler::Pipe>(TO), id);
    }
    void WaitFlag(TEventID id)
    {
        tiler::WaitFlag(TILER_CALL("WaitFlag"), static_cast<tiler::Pipe>(FROM),
                        static_cast<tiler::Pipe>(TO), id);
    }
};

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };
template <MemDsbT>
void DataSyncBarrier()
{
    tiler::DrainPipes(TILER_CALL("DataSyncBarrier"));
}

template <bool VECTOR_ONLY = true>
void SyncAll()
{
    tiler::MeetCores(TILER_CALL("SyncAll"), VECTOR_ONLY, 0);
}

template <bool VECTOR_ONLY = true>
void SyncAll(const GlobalTensor<int32_t>& global, const LocalTensor<int32_t>& local,
             int32_t cores = 0)
{
    tiler::AssumeWritten(global.Locate());
    tiler::AssumeWritten(local.Locate());
    tiler::MeetCores(TILER_CALL("SyncAll"), VECTOR_ONLY, cores);
}

template <uint8_t MODE, pipe_t PIPE>
void CrossCoreSetFlag(uint16_t id)
{
    tiler::SetCoreFlag(TILER_CALL("CrossCoreSetFlag"), MODE, PIPE, id);
}

template <uint8_t MODE = 0, pipe_t PIPE = PIPE_S>
void CrossCoreWaitFlag(uint16_t id)
{
    tiler::WaitCoreFlag(TILER_CALL("CrossCoreWaitFlag"), id);
}

// The older names of the two above, between a block's cube and its vector cores.
template <pipe_t PIPE, uint8_t MODE = 2>
void NotifyEvent(uint16_t id)
{
    tiler::SetCoreFlag(TILER_CALL("NotifyEvent"), MODE, PIPE, id);
}

template <pipe_t PIPE = PIPE_S, uint8_t MODE = 0>
void WaitEvent(uint16_t id)
{
    tiler::WaitCoreFlag(TILER_CALL("WaitEvent"), id);
}

// The ids that the vendor's SyncAll uses.
constexpr uint16_t SYNC_AIC_FLAG = 11, SYNC_AIV_FLAG = 12, SYNC_AIC_AIV_FLAG = 13,
                   SYNC_AIV_ONLY_ALL = 14;

template <bool VECTOR_ONLY = true>
void IBSet(const GlobalTensor<int32_t>&, const LocalTensor<int32_t>&, int32_t block, int32_t id)
{
    tiler::RaiseSignal(TILER_CALL("IBSet"), int64_t{block} << 32 | id);
}

template <bool VECTOR_ONLY = true>
void IBWait(const GlobalTensor<int32_t>&, const LocalTensor<int32_t>&, int32_t block, int32_t id)
{
    tiler::AwaitSignal(TILER_CALL("IBWait"), int64_t{block} << 32 | id);
}

}  // namespace AscendC
