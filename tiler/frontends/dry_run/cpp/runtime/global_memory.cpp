// Gives each tensor real addresses, far apart, and holds each access against its tensor.
//
// A page is mapped only when something touches it, so a tensor of gigabytes costs nothing, and a
// kernel that goes through a raw pointer is noticed.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/state.h"

namespace tiler {
namespace {

constexpr int64_t MOST_ARENAS = 256;
constexpr int64_t SPACING = 1LL << 37;      // a tensor starts in the middle of its share
constexpr int64_t ARENA_BYTES = 1LL << 32;  // so the low 32 bits of an address are its offset
constexpr int64_t CHUNK_BYTES = 1 << 20;

volatile bool runtimeIsMoving = false;

uint8_t* Reserve(void* at, int64_t bytes)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at != nullptr ? MAP_FIXED : 0);
    void* reserved = mmap(at, bytes, PROT_NONE, flags, -1, 0);
    if (reserved == MAP_FAILED) {
        Answer(Object()
                   .AddText("fatal", "the system refuses it address space; lift `ulimit -v`")
                   .Json());
        _exit(1);
    }
    return static_cast<uint8_t*>(reserved);
}

uint8_t* FindGlobalStart()
{
    static uint8_t* const start = Reserve(nullptr, MOST_REGIONS * SPACING);
    return start;
}

uint8_t* FindArenaStart()
{
    static const auto start =
        reinterpret_cast<int64_t>(Reserve(nullptr, (MOST_ARENAS * MEMORIES + 1) * ARENA_BYTES));
    return reinterpret_cast<uint8_t*>(RoundUp(start, ARENA_BYTES));
}

int64_t CountMappable(const Region& region)
{
    return RoundUp(region.bytes + TOLERATED_READ, getpagesize());
}

bool MapChunk(const void* address)
{
    Region* region = FindRegion(reinterpret_cast<int64_t>(address));
    if (region == nullptr) {
        return false;
    }
    const int64_t offset = static_cast<const uint8_t*>(address) - region->base;
    if (offset < 0 || offset >= CountMappable(*region)) {
        return false;
    }
    const int64_t begin = offset / CHUNK_BYTES * CHUNK_BYTES;
    const int64_t bytes = std::min(CHUNK_BYTES, CountMappable(*region) - begin);
    region->isMapped = true;
    if (!runtimeIsMoving) {
        region->isExposed = region->isOpaque = launch.madeUpInteger = true;
    }
    return mprotect(region->base + begin, bytes, PROT_READ | PROT_WRITE) == 0;
}

void ReportPastEnd(const Call& call, const Region& region, int64_t begin, int64_t end, bool writes)
{
    const int64_t excess = std::max(end - region.bytes, -begin);
    const int64_t tolerated =
        writes ? RoundUp(region.bytes, BLOCK_BYTES) : region.bytes + TOLERATED_READ;
    const bool isError = begin < 0 || end > tolerated;
    Report(call, {"out-of-bounds", isError, isError ? "tensor" : "a little past"}, [&] {
        std::string message = std::string(call.name) + " on " + NameCore() +
                              (writes ? " writes" : " reads") + " bytes " +
                              WithCommas(begin - region.reserved) + " to " +
                              WithCommas(end - region.reserved) + " of " + region.name +
                              ", which has " + WithCommas(region.bytes - region.reserved) + " B";
        if (region.reserved > 0) {
            message += " after the system's part";
        }
        if (!isError) {
            return Text{message + "; that is usually harmless, as device memory is padded",
                        chip.paddedCopy ? "copy the last piece with DataCopyPad" : "", excess};
        }
        const bool isWorkspace = region.role == Region::WORKSPACE;
        return Text{message,
                    isWorkspace ? "ask for more in GetWorkspaceSizes, or mend the offset"
                                : "shorten the last piece, or mend the offset",
                    excess};
    });
}

void ReportShortWorkspace(const Call& call, Region& region)
{
    // GetUserWorkspace surely skips the system's part. Whether the entry does is up to the build.
    const Kind kind{"out-of-bounds", launch.askedForUserWorkspace, "system workspace"};
    if (!std::exchange(region.isKnownShort, true) && IsNew(&region, kind)) {
        AddRemarkAt(kind, call.site,
                    {"the host asks for a workspace of " + WithCommas(region.bytes) +
                         " B, but the framework passes the kernel only what follows the first " +
                         WithCommas(chip.systemWorkspace) + " B",
                     "add GetLibApiWorkSpaceSize() to its size"});
    }
}

}  // namespace

uint8_t* FindArena(int arena, Memory memory)
{
    return FindArenaStart() + (arena % MOST_ARENAS * MEMORIES + Index(memory)) * ARENA_BYTES;
}

View ViewAddress(const void* address)
{
    const int64_t offset = static_cast<const uint8_t*>(address) - FindArenaStart();
    View view;
    if (offset < 0 || offset >= MOST_ARENAS * MEMORIES * ARENA_BYTES) {
        view.memory = Memory::GM;
        view.at = reinterpret_cast<int64_t>(address);
    } else {
        view.memory = static_cast<Memory>(offset / ARENA_BYTES % MEMORIES);
        view.at = offset % ARENA_BYTES;
        view.end = chip.capacity[Index(view.memory)];
    }
    return view;
}

void MapRegion(Region& region, int index, const std::string& data)
{
    SetFaultHandler(MapChunk);
    region.base = FindGlobalStart() + index * SPACING + SPACING / 2;
    if (region.hasData) {
        mprotect(region.base, CountMappable(region), PROT_READ | PROT_WRITE);
        memcpy(region.base, data.data(), std::min<int64_t>(data.size(), region.bytes));
        region.isMapped = true;
    }
}

void UnmapRegion(const Region& region)
{
    if (region.isMapped) {
        Reserve(region.base, CountMappable(region));
    }
}

Region* FindRegion(int64_t address)
{
    const auto index =
        static_cast<uint64_t>(address - reinterpret_cast<int64_t>(FindGlobalStart())) / SPACING;
    return index < launch.regions.size() ? &launch.regions[index] : nullptr;
}

void MoveGlobal(void* to, const void* from, int64_t bytes)
{
    runtimeIsMoving = true;
    asm volatile("" ::: "memory");  // the fault handler reads the flag
    memcpy(to, from, bytes);
    asm volatile("" ::: "memory");
    runtimeIsMoving = false;
}

bool TouchGlobal(const Call& call, int64_t begin, const Pattern& pattern, Use use)
{
    Region* region = FindRegion(begin);
    if (region == nullptr) {
        Report(call, {"out-of-bounds", true, "no tensor"}, [&] {
            return Text{std::string(call.name) + " on " + NameCore() +
                            " uses an address that is in no tensor",
                        "look for a missing SetGlobalBuffer, an optional tensor that is absent, or "
                        "a wrapped offset"};
        });
        return false;
    }
    const bool writes = use != Use::READ;
    const int64_t span = MeasureSpan(pattern);
    const int64_t offset = region->Locate(begin);
    if (offset < 0 || offset + span > region->bytes) {
        ReportPastEnd(call, *region, offset, offset + span, writes);
    } else if (region->role == Region::WORKSPACE && region->reserved < chip.systemWorkspace) {
        ReportShortWorkspace(call, *region);
    }
    if (offset < 0 || offset > region->bytes) {
        return false;
    }
    if (offset > region->furthest) {
        region->furthest = offset;
        ++launch.progress;
    }
    if (writes && region->role == Region::INPUT) {
        Note({region->name.c_str(), call.site}, "input written");
    }
    if (writes || (region->role != Region::INPUT && region->role != Region::CONSTANT)) {
        CheckOrder(Memory::GM, {begin, begin + span, pattern, core->Tick(), call}, writes);
        const bool isAtomic = writes && core->atomic && core->current != Pipe::S;
        AddStretches(*region, call, offset, pattern, isAtomic ? Use::UPDATE : use);
        if (writes) {
            NoteGlobalWrite(*region, offset, offset + span, isAtomic);
        }
        if (writes && core->current == Pipe::S && strstr(call.name, "ByPassDCache") == nullptr) {
            AddCacheLine(*region, call, offset);
        }
    }
    return offset + span <= region->bytes + TOLERATED_READ;
}

void StartAtomic(const Call& call)
{
    core->atomic = true;
    core->atomicSince = call;
}

void EndAtomic() { core->atomic = false; }

void CheckAtomicAtEnd()
{
    if (core->atomic) {
        ReportLater(core->atomicSince.site, {"flag", false, "atomic"}, [&] {
            return Text{std::string(core->atomicSince.name) +
                            " is still on when the kernel ends, so every later store is atomic too",
                        "call SetAtomicNone after the last store that needs it"};
        });
    }
}

}  // namespace tiler
