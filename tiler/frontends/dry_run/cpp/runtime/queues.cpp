// A queue's slots, and the flags that it sets between its producer and its consumer.
#include "runtime/state.h"

namespace tiler {
namespace {

void Signal(const Call& call, Slot& slot, Pipe from, Pipe to)
{
    slot.event = Post(call, from, to);
    slot.event.id = FindEvent(call, from, to, true);
}

void Collect(const Call& call, Slot& slot)
{
    if (slot.event.id >= 0) {
        Await(call, slot.event);
        ReleaseEvent(slot.event.from, slot.event.to, slot.event.id);
        slot.event.id = -1;
    }
}

// A flag that nothing will wait for now. On a device it stays set.
void Abandon(Slot& slot)
{
    const Event& event = slot.event;
    if (event.id < 0) {
        return;
    }
    ReportLater(event.call.site, {"flag", false, "queue"}, [&] {
        const char* partner = slot.state == Slot::QUEUED ? "DeQue" : "AllocTensor";
        return Text{std::string(event.call.name) + " sets a flag that no " + partner +
                        " waits for, so it is left set",
                    "take each tensor through AllocTensor, EnQue, DeQue and FreeTensor once"};
    });
    ReleaseEvent(event.from, event.to, event.id);
    slot.event.id = -1;
}

Slot* LookUpSlot(const View& view)
{
    if (view.slot >= 0 && view.slot < MOST_SLOTS) {
        return &core->slots[view.slot];
    }
    for (int index = 0; index < core->slotCount; ++index) {
        Slot& slot = core->slots[index];
        if (slot.isBorrowed && slot.view.memory == view.memory && slot.view.begin == view.begin &&
            slot.view.end == view.end) {
            return &slot;
        }
    }
    return nullptr;
}

Slot* FindSlot(const Call& call, const View& view)
{
    Slot* slot = LookUpSlot(view);
    if (slot == nullptr) {
        LeaveOut({"a queue that is handed a tensor of no queue", call.site});
    }
    return slot;
}

// A queue passes on a TBuf like one of its own slots, whole.
void BorrowSlot(const Call& call, const View& view)
{
    const int index = ReserveSlots(call, 1);
    Slot& slot = core->slots[index];
    slot.view = {view.begin, view.begin, view.end, view.origin, index, view.memory};
    slot.state = Slot::HELD;
    slot.isBorrowed = true;
}

}  // namespace

View AllocSlot(const Call& call, Queue& queue)
{
    if (queue.slots == 0) {
        Abort(call, "the queue has no buffer, as InitBuffer was not called for it");
    }
    for (int tried = 0; tried < queue.slots; ++tried) {
        Slot& slot = core->slots[queue.firstSlot + queue.cursor];
        queue.cursor = queue.cursor + 1 < queue.slots ? queue.cursor + 1 : 0;
        if (slot.state == Slot::FREE) {
            if (timer.mode == Timer::CENSUS && queue.slots == 1 && slot.heldAt != nullptr) {
                CountUse(Work::ONE_SLOT, {"InitBuffer", slot.view.origin});
                timer.oneSlotSites.insert(slot.view.origin);
            }
            Collect(call, slot);
            slot.state = Slot::HELD;
            slot.heldAt = call.site;
            return slot.view;
        }
    }
    Report(call, {"race", true, "no slot"}, [&] {
        const std::string slots =
            queue.slots == 1 ? "only slot is" : std::to_string(queue.slots) + " slots are";
        return Text{NameCore() + " waits for ever in " + call.name + ": the queue's " + slots +
                        " still held, since " + Mention(core->slots[queue.firstSlot].heldAt),
                    "call FreeTensor before the queue is asked again, or give it more slots"};
    });
    StopLaunch();
}

void EnqueueSlot(const Call& call, Queue& queue, const View& view, Pipe from, Pipe to)
{
    if (view.memory != Memory::NONE && LookUpSlot(view) == nullptr) {
        BorrowSlot(call, view);
    }
    Slot* slot = FindSlot(call, view);
    if (slot == nullptr) {
        return;
    }
    if (queue.depth > 0) {
        const int held = queue.ring[queue.tail] - 1;
        if (queue.queued >= queue.depth && held >= 0 && held != slot->view.slot &&
            core->slots[held].state == Slot::QUEUED) {
            Report(call, {"limit", true, "depth"}, [&] {
                return Text{"EnQue finds the queue full at its depth of " +
                                std::to_string(queue.depth) +
                                ", so the oldest tensor in it is lost",
                            "raise the depth in TQue<position, depth>, or call DeQue first"};
            });
        }
        queue.ring[queue.tail] = static_cast<int16_t>(slot->view.slot + 1);
        queue.tail = queue.tail + 1 < queue.depth ? queue.tail + 1 : 0;
        queue.queued = std::min(queue.queued + 1, queue.depth);
    }
    Abandon(*slot);
    slot->state = Slot::QUEUED;
    Signal(call, *slot, from, to);
}

View DequeueSlot(const Call& call, Queue& queue)
{
    const int index = queue.ring[queue.head] - 1;
    // An empty queue of depth 1 gives its last tensor again, which some kernels rely on.
    if (index < 0 || (queue.queued == 0 && queue.depth > 1)) {
        Abort(call, "the queue is empty");
    }
    queue.head = queue.head + 1 < queue.depth ? queue.head + 1 : 0;
    queue.queued = std::max(queue.queued - 1, 0);
    AwaitSlot(call, core->slots[index].view);
    return core->slots[index].view;
}

void AwaitSlot(const Call& call, const View& view)
{
    Slot* slot = FindSlot(call, view);
    if (slot != nullptr && slot->state == Slot::QUEUED) {
        Collect(call, *slot);
        slot->state = Slot::HELD;
    }
}

void FreeSlot(const Call& call, Queue& queue, const View& view)
{
    if (Slot* slot = FindSlot(call, view)) {
        Abandon(*slot);
        slot->state = Slot::FREE;
        Signal(call, *slot, queue.consumer, queue.producer);
    }
}

void AwaitFreedSlots(const Call& call, int first, int count)
{
    for (int index = first; index < first + count; ++index) {
        if (core->slots[index].state == Slot::FREE) {
            Collect(call, core->slots[index]);
        }
    }
}

void AwaitFreed(const Call& call, Queue& queue)
{
    AwaitFreedSlots(call, queue.firstSlot, queue.slots);
}

void CheckSlotsAtEnd()
{
    for (int index = 0; index < core->slotCount; ++index) {
        if (core->slots[index].state == Slot::QUEUED) {
            Abandon(core->slots[index]);
        }
    }
}

bool HasIdleSlot(const Queue& queue)
{
    for (int index = 0; index < queue.slots; ++index) {
        if (core->slots[queue.firstSlot + index].state == Slot::FREE) {
            return true;
        }
    }
    return false;
}

View ViewSlot(int32_t slot)
{
    return slot >= 0 && slot < MOST_SLOTS ? core->slots[slot].view : View{};
}

}  // namespace tiler
