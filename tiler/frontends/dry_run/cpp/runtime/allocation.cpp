// Hands out on-chip memory as TPipe does, and holds the total against each capacity.
#include "runtime/state.h"

namespace tiler {
namespace {

constexpr size_t MOST_LISTED = 256;
// A pipe on a cube core holds so many flags for the Matmul library, set, from start to end.
constexpr int CUBE_FLAGS = 3;

std::string ListBuffers(const Space& space)
{
    std::vector<std::string> buffers;
    for (const Allocation& each : space.allocations) {
        buffers.push_back(Join({Quote(Mention(each.call.site)), std::to_string(each.slots),
                                std::to_string(each.bytes)}));
    }
    return Join(buffers);
}

std::string DescribeNeed(Memory memory, int64_t need, int64_t most)
{
    const int64_t capacity = chip.capacity[Index(memory)];
    const std::string limit =
        most == capacity ? "its capacity of " : "the safe " + WithCommas(most) + " of its ";
    return std::string(MEMORY_NAMES[Index(memory)]) + " needs " + WithCommas(need) + " B, " +
           WithCommas(need - most) + " B more than " + limit + WithCommas(capacity) + " B";
}

void CheckSpace(Memory memory)
{
    const int index = Index(memory);
    const Space& space = core->spaces[index];
    // The top of L1 is kept only for messages between cube and vector cores.
    const bool exchanges =
        launch.launching == Launching::ONE_TO_ONE || launch.launching == Launching::ONE_TO_TWO;
    const bool overflows = space.used > chip.capacity[index];
    const int64_t most =
        overflows || !(memory == Memory::UB || exchanges) ? chip.capacity[index] : chip.safe[index];
    const Kind kind{overflows ? "overflow" : "reserved", overflows, MEMORY_NAMES[index]};
    if (space.used <= most || !IsNew(overflows ? &chip.capacity[index] : &chip.safe[index], kind)) {
        return;
    }
    std::string fix =
        "that is harmless unless a library call takes the rest; tiler saw none do so here";
    if (overflows) {
        fix = "have the host count every buffer that the kernel allocates, or shrink them";
    } else if (memory == Memory::UB && launch.reservedUser.site != nullptr) {
        fix = std::string(launch.reservedUser.name) + " at " + Mention(launch.reservedUser.site) +
              " uses the rest as scratch, so keep below the safe limit";
    }
    AddRemarkAt(
        kind, space.crossedAt,
        {DescribeNeed(memory, space.used, most), fix, space.used - most, ListBuffers(space)});
}

int64_t Bump(const Call& call, Memory memory, int64_t slots, int64_t bytes)
{
    Space& space = core->spaces[Index(memory)];
    const int64_t at = space.used;
    space.used += slots * bytes;
    if (space.allocations.size() < MOST_LISTED) {
        space.allocations.push_back({call, slots, bytes});
    }
    for (const int64_t limit : {chip.safe[Index(memory)], chip.capacity[Index(memory)]}) {
        if (at <= limit && space.used > limit) {
            space.crossedAt = call.site;
        }
    }
    return at;
}

int64_t BumpPool(const Call& call, Pool& pool, int64_t bytes)
{
    const int64_t at = pool.space.begin + pool.used;
    const int64_t size = pool.space.end - pool.space.begin;
    pool.used += bytes;
    if (pool.used > size) {
        Report(call, {"overflow", true, "pool"}, [&] {
            return Text{"the pool needs " + WithCommas(pool.used) + " B, " +
                            WithCommas(pool.used - size) + " B more than its " + WithCommas(size) +
                            " B",
                        "enlarge it in InitBufPool, or shrink its buffers", pool.used - size};
        });
    }
    return at;
}

View TakeBytes(const Call& call, Pool* pool, Memory memory, int64_t slots, const Number& length)
{
    const int64_t bytes = RoundUp(Take(call, "len", length), BLOCK_BYTES);
    const int64_t at =
        pool != nullptr ? BumpPool(call, *pool, slots * bytes) : Bump(call, memory, slots, bytes);
    return {at, at, at + bytes, call.site, -1, memory};
}

void CountBuffers(const Call& call, Pool* pool, int64_t count)
{
    int& total = pool != nullptr ? pool->usedSlots : core->bufferCount;
    const int64_t most = pool != nullptr ? pool->mostSlots : chip.mostBuffers;
    total += static_cast<int>(count);
    if (total > most) {
        Report(call, {"limit", true, "buffers"}, [&] {
            return Text{"this makes " + WithCommas(total) + " buffers, and the " +
                            (pool != nullptr ? "pool" : "pipe") + " holds at most " +
                            WithCommas(most),
                        "cut several tensors from one TBuf", total - most};
        });
    }
}

}  // namespace

int ReserveSlots(const Call& call, int64_t count)
{
    if (core->slotCount + count > MOST_SLOTS) {
        Abort(call, "it has far more buffers than a pipe holds");
    }
    const int first = core->slotCount;
    core->slotCount += static_cast<int>(count);
    std::fill_n(core->slots.begin() + first, count, Slot{});
    return first;
}

bool HasMemory(Memory memory)
{
    if (memory == Memory::GM || memory == Memory::NONE || core->side == Side::BOTH) {
        return true;
    }
    return (memory == Memory::UB) == (core->side == Side::VECTOR);
}

void CheckCapacity()
{
    for (int index = 1; index < MEMORIES; ++index) {
        Space& space = core->spaces[index];
        if (space.used > 0 && HasMemory(static_cast<Memory>(index))) {
            launch.mostUsed[index] = std::max(launch.mostUsed[index], space.used);
            CheckSpace(static_cast<Memory>(index));
        }
        space.used = 0;
        space.allocations.clear();
    }
}

void ResetPipe(const Call& call)
{
    AwaitFreedSlots(call, 0, core->slotCount);
    CheckSlotsAtEnd();
    CheckCapacity();
    core->slotCount = core->bufferCount = 0;
    core->atomic = core->counterMode = false;
    SetMaskRegister(~0ULL, ~0ULL);
    core->takenEvents = {};
    if (core->side == Side::CUBE) {
        core->takenEvents[Index(Pipe::M)][Index(Pipe::MTE1)] = (1 << CUBE_FLAGS) - 1;
    }
}

void OpenPipe(const Call& call)
{
    ResetPipe(call);
    for (int id = 0; id < CUBE_FLAGS && core->side == Side::CUBE && !core->pipeIsOpen; ++id) {
        SetFlag(call, Pipe::M, Pipe::MTE1, id);
    }
    core->pipeIsOpen = true;
}

void ClosePipe(const Call& call)
{
    AwaitFreedSlots(call, 0, core->slotCount);
    for (int id = 0; id < CUBE_FLAGS && core->side == Side::CUBE && core->pipeIsOpen; ++id) {
        WaitFlag(call, Pipe::M, Pipe::MTE1, id);
    }
    core->pipeIsOpen = false;
    core->clocks.arrived = {};  // a launch's fixed cost covers the last store's way to memory
    DrainPipes(call);
}

View Allocate(const Call& call, Pool* pool, Memory memory, const Number& bytes)
{
    CountBuffers(call, pool, 1);
    return TakeBytes(call, pool, memory, 1, bytes);
}

void AllocateQueue(const Call& call, Pool* pool, Queue& queue, const Number& slots,
                   const Number& bytes)
{
    int64_t count = Take(call, "num", slots);
    if (count == 1 && timer.doublesSlots && timer.oneSlotSites.count(call.site) != 0) {
        count = 2;
    }
    const int firstInPool = pool != nullptr ? pool->usedSlots : 0;
    CountBuffers(call, pool, count);
    const bool fitsPool = pool != nullptr && pool->usedSlots <= pool->mostSlots;
    queue = {queue.memory, queue.producer, queue.consumer, queue.depth};
    queue.firstSlot = fitsPool ? pool->firstSlot + firstInPool : ReserveSlots(call, count);
    queue.slots = static_cast<int32_t>(count);
    const View first = TakeBytes(call, pool, queue.memory, count, bytes);
    const int64_t size = first.end - first.begin;
    for (int32_t index = 0; index < count; ++index) {
        const int64_t at = first.at + index * size;
        Slot& slot = core->slots[queue.firstSlot + index];
        slot = {};
        slot.view = {at, at, at + size, call.site, queue.firstSlot + index, queue.memory};
    }
}

void AllocatePool(const Call& call, Pool* parent, Pool& pool, Memory memory, const Number& bytes,
                  const Pool* shared)
{
    if (shared == nullptr) {
        pool.space = TakeBytes(call, parent, memory, 1, bytes);
    } else {
        const int64_t size = RoundUp(Take(call, "len", bytes), BLOCK_BYTES);
        Require(call, "len", size, 0, shared->space.end - shared->space.begin);
        pool.space = shared->space;
        pool.space.end = pool.space.begin + size;
    }
    pool.used = pool.usedSlots = 0;
    pool.firstSlot = ReserveSlots(call, pool.mostSlots);
}

void ResetPool(const Call& call, Pool& pool)
{
    AwaitFreedSlots(call, pool.firstSlot, std::min(pool.usedSlots, pool.mostSlots));
    pool.used = pool.usedSlots = 0;
}

View Place(const Call& call, Memory memory, int64_t at, int64_t bytes)
{
    const int64_t capacity = chip.capacity[Index(memory)];
    if (HasMemory(memory) && memory != Memory::GM) {
        launch.mostUsed[Index(memory)] = std::max(launch.mostUsed[Index(memory)], at + bytes);
        if (at + bytes > capacity) {
            Report(call, {"overflow", true, "placed"}, [&] {
                return Text{DescribeNeed(memory, at + bytes, capacity) +
                                ", for the tensor placed at byte " + WithCommas(at),
                            "move it down, or shrink it", at + bytes - capacity};
            });
        }
    }
    return {at, at, RoundUp(at + bytes, BLOCK_BYTES), call.site, -1, memory};
}

View ViewWhole(Memory memory) { return {0, 0, chip.capacity[Index(memory)], nullptr, -1, memory}; }

View Carve(const Call& call, const View& parent, int64_t offset, int64_t bytes)
{
    const int64_t size = parent.end - parent.begin;
    if (offset + bytes > size && parent.memory != Memory::NONE && HasMemory(parent.memory)) {
        // Only an access there does harm, and that is an error of its own.
        Report(call, {"out-of-bounds", false, "view"}, [&] {
            return Text{std::string(call.name) + " makes a view of bytes " + WithCommas(offset) +
                            " to " + WithCommas(offset + bytes) + " of the buffer from " +
                            Mention(parent.origin) + ", which has " + WithCommas(size) + " B",
                        "enlarge the buffer, or shorten the view", offset + bytes - size};
        });
    }
    return Advance(parent, offset);
}

int64_t CountAllocated(Memory memory) { return core->spaces[Index(memory)].used; }

View TakeSpare(const Call& call, Memory memory, int64_t leastBytes)
{
    const int64_t used = CountAllocated(memory);
    const int64_t capacity = chip.capacity[Index(memory)];
    if (HasMemory(memory)) {
        launch.mostUsed[Index(memory)] =
            std::max(launch.mostUsed[Index(memory)], used + leastBytes);
    }
    if (HasMemory(memory) && used <= capacity && used + leastBytes > capacity) {
        Report(call, {"overflow", true, "scratch"}, [&] {
            return Text{DescribeNeed(memory, used + leastBytes, capacity) + ": " + call.name +
                            " takes at least " + WithCommas(leastBytes) +
                            " B of scratch above the buffers",
                        "have the host leave room for it", used + leastBytes - capacity,
                        ListBuffers(core->spaces[Index(memory)])};
        });
    }
    return {used, used, std::max(capacity, used + leastBytes), call.site, -1, memory};
}

void UseReserved(const Call& call) { launch.reservedUser = call; }

}  // namespace tiler
