// TPipe, and the queues, buffers and pools that it hands memory to.
#pragma once

#include "kernel/tensors.h"

namespace AscendC {

struct TQueConfig {
    bool nd2nz = false;
    bool nz2nd = false;
    bool scmBlockGroup = false;
    uint32_t bufferLen = 0;
    uint32_t bufferNumber = 0;
    uint32_t consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false;
    bool enableLoopQueue = false;
};

template <TPosition FROM, TPosition TO, int32_t DEPTH, auto MASK = 0>
class TQueBind {
public:
    template <typename T>
    LocalTensor<T> AllocTensor()
    {
        return Wrap<T>(tiler::AllocSlot(TILER_CALL("AllocTensor"), queue_));
    }
    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor)
    {
        tensor = Wrap<T>(tiler::AllocSlot(TILER_CALL("AllocTensor"), queue_));
    }

    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor)
    {
        tiler::EnqueueSlot(TILER_CALL("EnQue"), queue_, tensor.Locate(), PIPES.from, PIPES.to);
        return true;
    }
    template <TPosition SOURCE, TPosition TARGET, typename T>
    bool EnQue(const LocalTensor<T>& tensor)
    {
        constexpr tiler::PipePair pipes =
            tiler::FindQueuePipes(tiler::FindMemory(SOURCE), tiler::FindMemory(TARGET));
        tiler::EnqueueSlot(TILER_CALL("EnQue"), queue_, tensor.Locate(), pipes.from, pipes.to);
        return true;
    }

    template <typename T>
    LocalTensor<T> DeQue()
    {
        return Wrap<T>(tiler::DequeueSlot(TILER_CALL("DeQue"), queue_));
    }
    template <TPosition SOURCE, TPosition TARGET, typename T>
    LocalTensor<T> DeQue()
    {
        return Wrap<T>(tiler::DequeueSlot(TILER_CALL("DeQue"), queue_));
    }
    TBufHandle DeQue()
    {
        return Wrap<uint8_t>(tiler::DequeueSlot(TILER_CALL("DeQue"), queue_)).GetBufferHandle();
    }
    template <typename T>
    void DeQue(LocalTensor<T>& tensor)
    {
        tiler::AwaitSlot(TILER_CALL("DeQue"), tensor.Locate());
    }

    template <typename T>
    void FreeTensor(const LocalTensor<T>& tensor)
    {
        tiler::FreeSlot(TILER_CALL("FreeTensor"), queue_, tensor.Locate());
    }
    void FreeAllEvent() { tiler::AwaitFreed(TILER_CALL("FreeAllEvent"), queue_); }

    bool VacantInQue() const { return queue_.queued < DEPTH; }
    bool HasTensorInQue() const { return queue_.queued > 0; }
    int32_t GetTensorCountInQue() const { return queue_.queued; }
    bool HasIdleBuffer() const { return tiler::HasIdleSlot(queue_); }

    static constexpr TPosition HOME = tiler::FindHome(FROM, TO);
    static constexpr tiler::PipePair PIPES =
        tiler::FindQueuePipes(tiler::FindMemory(FROM), tiler::FindMemory(TO));
    static constexpr tiler::Memory MEMORY = tiler::FindMemory(HOME);
    tiler::Queue queue_{MEMORY, PIPES.from, PIPES.to,
                        DEPTH < tiler::MOST_DEPTH ? DEPTH : tiler::MOST_DEPTH};

private:
    template <typename T>
    TILER_INLINE static LocalTensor<T> Wrap(const tiler::View& view)
    {
        return {view, view.end - view.begin, HOME};
    }
};

template <TPosition POSITION, int32_t DEPTH, auto MASK = 0>
class TQue
    : public TQueBind<tiler::FindRoute(POSITION).from, tiler::FindRoute(POSITION).to, DEPTH, MASK> {
};

template <TPosition POSITION, int32_t DEPTH = 1, auto MASK = 0>
using TSCM = TQueBind<POSITION, TPosition::TSCM, DEPTH, MASK>;

template <TPosition POSITION = TPosition::VECCALC>
class TBuf {
public:
    template <typename T>
    TILER_INLINE LocalTensor<T> Get() const
    {
        return {view_, view_.end - view_.begin, POSITION};
    }
    template <typename T>
    LocalTensor<T> Get(uint32_t count) const
    {
        return Cut<T>(TILER_CALL("Get"), count, 0);
    }
    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset) const
    {
        return Cut<T>(TILER_CALL("GetWithOffset"), count, offset);
    }

    // A TBuf has a queue's methods too, but they set no flags.
    template <typename T>
    LocalTensor<T> AllocTensor() const
    {
        return Get<T>();
    }
    template <typename T>
    LocalTensor<T> DeQue() const
    {
        return Get<T>();
    }
    template <typename T>
    void EnQue(const LocalTensor<T>&) const
    {
    }
    template <typename T>
    void FreeTensor(const LocalTensor<T>&) const
    {
    }

    tiler::View view_;

private:
    template <typename T>
    LocalTensor<T> Cut(const tiler::Call& call, uint32_t count, uint32_t offset) const
    {
        const int64_t bytes = int64_t{count} * tiler::BITS<T> / 8;
        return {tiler::Carve(call, view_, offset, bytes), bytes, POSITION};
    }
};

}  // namespace AscendC

namespace tiler {

// What a pipe and a pool have in common. `Self::FindPool` gives null for a pipe.
template <typename Self>
class Allocator {
public:
    template <typename Que>
    bool InitBuffer(Que& queue, U8 slots, U32 bytes)
    {
        AllocateQueue(TILER_CALL("InitBuffer"), FindOwnPool(), queue.queue_, slots, bytes);
        return true;
    }
    template <AscendC::TPosition POSITION>
    bool InitBuffer(AscendC::TBuf<POSITION>& buffer, U32 bytes)
    {
        buffer.view_ =
            Allocate(TILER_CALL("InitBuffer"), FindOwnPool(), FindMemory(POSITION), bytes);
        return true;
    }
    template <typename Child>
    bool InitBufPool(Child& child, U32 bytes)
    {
        AllocatePool(TILER_CALL("InitBufPool"), FindOwnPool(), *child.FindPool(),
                     FindMemory(Child::poolPos), bytes, nullptr);
        return true;
    }
    template <typename Child, typename Shared>
    bool InitBufPool(Child& child, U32 bytes, Shared& shared)
    {
        AllocatePool(TILER_CALL("InitBufPool"), FindOwnPool(), *child.FindPool(),
                     FindMemory(Child::poolPos), bytes, shared.FindPool());
        return true;
    }

private:
    TILER_INLINE Pool* FindOwnPool() { return static_cast<Self*>(this)->FindPool(); }
};

}  // namespace tiler

namespace AscendC {

template <TPosition POSITION, uint32_t BUFFERS = 4>
class TBufPool : public tiler::Allocator<TBufPool<POSITION, BUFFERS>> {
public:
    static constexpr TPosition poolPos = POSITION;
    void Reset() { tiler::ResetPool(TILER_CALL("Reset"), pool_); }
    tiler::Pool* FindPool() { return &pool_; }

private:
    tiler::Pool pool_{{}, 0, 0, 0, BUFFERS};
};

// Its state is the core's, so that it works through any pointer, and at file scope.
class TPipe : public tiler::Allocator<TPipe> {
public:
    TPipe() { Open(TILER_CALL("TPipe")); }
    ~TPipe()
    {
        if (tiler::CurrentPipe() == this) {
            tiler::ClosePipe(TILER_CALL("~TPipe"));
        }
    }
    void Init() { Open(TILER_CALL("Init")); }
    void Reset() { tiler::ResetPipe(TILER_CALL("Reset")); }
    void Destroy() { tiler::ClosePipe(TILER_CALL("Destroy")); }

    TEventID FetchEventID(HardEvent event)
    {
        return Find(TILER_CALL("FetchEventID"), event, false);
    }
    template <HardEvent EVENT>
    TEventID FetchEventID()
    {
        return Find(TILER_CALL("FetchEventID"), EVENT, false);
    }
    template <HardEvent EVENT>
    TEventID AllocEventID()
    {
        return Find(TILER_CALL("AllocEventID"), EVENT, true);
    }
    template <HardEvent EVENT>
    void ReleaseEventID(TEventID id)
    {
        tiler::ReleaseEvent(tiler::FindPipes(EVENT).from, tiler::FindPipes(EVENT).to, id);
    }

    template <TPosition POSITION>
    uint64_t GetQueueEndAddress()
    {
        return tiler::CountAllocated(tiler::FindMemory(POSITION));
    }
    TILER_INLINE static tiler::Pool* FindPool() { return nullptr; }

private:
    void Open(const tiler::Call& call)
    {
        tiler::OpenPipe(call);
        tiler::CurrentPipe() = this;
    }
    TILER_INLINE static TEventID Find(const tiler::Call& call, HardEvent event, bool take)
    {
        return static_cast<TEventID>(
            tiler::FindEvent(call, tiler::FindPipes(event).from, tiler::FindPipes(event).to, take));
    }
};

template <typename T, TPosition POSITION>
bool PopStackBuffer(LocalTensor<T>& tensor)
{
    const tiler::View spare =
        tiler::TakeSpare(TILER_CALL("PopStackBuffer"), tiler::FindMemory(POSITION), 0);
    tensor = {spare, spare.end - spare.begin, POSITION};
    return true;
}

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() { return static_cast<AscendC::TPipe*>(tiler::CurrentPipe()); }
namespace AscendC {
using ::GetTPipePtr;
}
