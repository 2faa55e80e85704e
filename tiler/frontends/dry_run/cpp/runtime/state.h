// All that the runtime knows while it runs one launch of a kernel.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/guard.h"
#include "common/wire.h"
#include "kernel/runtime.h"
#include "runtime/timing.h"

namespace tiler {

constexpr int PIPES = 7;
constexpr int MEMORIES = 8;
constexpr int BLOCK_BYTES = 32;
constexpr int REPEAT_BYTES = 256;
constexpr int64_t CACHE_LINE_BYTES = 64;  // of the scalar unit
constexpr int64_t TOLERATED_READ = 512;   // past a tensor's end
constexpr int EVENT_IDS = 8;
constexpr int MOST_SLOTS = 1024;
constexpr int MOST_REGIONS = 256;
constexpr int64_t MOST_TRACKED_BYTES = 2 << 20;  // more than any on-chip memory
constexpr const char* PIPE_NAMES[] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX"};
constexpr const char* MEMORY_NAMES[] = {"GM",  "UB",  "L1",         "L0A",
                                        "L0B", "L0C", "bias table", "FixPipe buffer"};

template <typename Enum>
constexpr int Index(Enum value)
{
    return static_cast<int>(value);
}
constexpr int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return DivideUp(a, b) * b; }

struct Chip {
    std::array<int64_t, MEMORIES> capacity, safe, align;
    int64_t cores, vectorsPerCore;
    bool split;  // whether cube and vector units are separate cores
    bool paddedCopy;
    int64_t systemWorkspace;
    int64_t mostRepeats, mostRows, mostSide, mostBuffers;
};

// For each pipe, how many of its instructions are known to have ended.
struct Stamp {
    std::array<uint32_t, PIPES> ticks{};
    void Join(const Stamp& other)
    {
        for (int pipe = 0; pipe < PIPES; ++pipe) {
            ticks[pipe] = std::max(ticks[pipe], other.ticks[pipe]);
        }
    }
};

// A flag that has been set, and that a pipe can wait for.
struct Event {
    Stamp stamp;
    Call call{};
    Pipe from = Pipe::S, to = Pipe::S;
    int id = -1;  // -1 once it has been waited for
    int64_t time = 0;
};

struct Slot {
    enum State { FREE, HELD, QUEUED };
    View view;
    State state = FREE;
    Event event;
    const void* heldAt = nullptr;
    bool isBorrowed = false;  // it is a TBuf that was put in a queue
};

struct Access {
    int64_t begin, end;
    Pattern pattern;
    uint32_t tick;
    Call call;
};

// What one pipe has read, or written, in one memory, oldest first.
struct History {
    std::vector<Access> accesses;
    std::array<uint32_t, 64> latest{};  // the last tick on each page, to skip most searches
    size_t tidyAt = 4096;
};

struct Allocation {
    Call call;
    int64_t slots, bytes;
};

// One on-chip memory of one core.
struct Space {
    int64_t used = 0;
    std::vector<Allocation> allocations;
    const void* crossedAt = nullptr;  // the allocation that passed the safe limit or the capacity
    std::vector<uint64_t> written;    // a bit for each block
};

// The bytes of UB that hold a value that tiler knows. All others are zero.
struct Values {
    uint8_t* bytes = nullptr;
    std::vector<uint8_t> known;
    int64_t begin = 0, end = 0;  // nothing is known outside these
};

enum class Side { VECTOR, CUBE, BOTH };

struct Flag {
    std::vector<Event> sets;
    std::vector<Call> earlyWaits;
};

struct Core {
    int number = 0;  // in the launch, over both kinds
    int arena = 0;   // which set of on-chip addresses it has
    Side side = Side::VECTOR;
    Identity identity{};
    void* pipe = nullptr;

    std::array<Space, MEMORIES> spaces;
    Values values;
    std::vector<uint8_t> fillings;  // see leftovers.cpp
    std::array<Slot, MOST_SLOTS> slots;
    int slotCount = 0, bufferCount = 0;
    bool pipeIsOpen = false;

    Pipe current = Pipe::S;  // of the instruction that is being run
    std::array<Stamp, PIPES> known{};
    History histories[MEMORIES][PIPES][2];
    std::vector<History*> usedHistories;
    std::array<std::array<uint8_t, 2>, MEMORIES> pipesSeen{};  // a bit for each pipe with a history
    std::map<int, Flag> flags;
    std::array<std::array<uint32_t, PIPES>, PIPES> takenEvents{};
    Stamp signalled;  // what it has told other cores to be done

    uint64_t maskHigh = ~0ULL, maskLow = ~0ULL;
    int64_t maskLength = -1;  // if the mask was given as a length
    bool counterMode = false;
    bool atomic = false;
    Call atomicSince{};
    bool hasPadValue = false;
    bool hasMadeUp = false;    // it has read a value that tiler does not know
    bool storesZeros = false;  // in the copy that is being run
    std::array<std::array<CopyLoop, 2>, 2> copyLoops;  // of loads, and of stores
    int meetings = 0;
    Clocks clocks;

    uint32_t Tick() const { return known[Index(current)].ticks[Index(current)]; }
};

// A run of bytes in GM that one core touched between two meetings of the cores.
struct Stretch {
    int64_t begin, end;
    const void* site;
    int32_t core;
    int16_t meetings;
    Use use;  // UPDATE is an atomic write
    bool isZeros = false;
};

// The first byte of an output that was stored from leftovers.
struct Spoilt {
    Call store;
    int64_t at;
    int64_t source;      // in its buffer
    const void* origin;  // of that buffer
};

// One tensor, or the workspace or the TilingData.
struct Region {
    enum Role { INPUT, OUTPUT, PARTLY_WRITTEN, WORKSPACE, CONSTANT, UNDECLARED };
    std::string name;
    Role role = INPUT;
    int64_t bytes = 0;
    uint8_t* base = nullptr;
    int64_t reserved = 0;   // bytes at its start that belong to the vendor's libraries
    bool hasData = false;   // every byte is what the user gave
    bool isMapped = false;  // some byte may not be zero
    bool isOpaque = false;  // something that is not modelled may have written it
    bool isExposed = false;
    bool isKnownShort = false;  // a workspace with no room for the system's part
    bool bypassesL2 = false;
    int64_t furthest = -1;
    std::vector<Stretch> stretches;
    size_t tidyAt = 1 << 16;
    std::vector<Stretch> lines;          // of the cores' data caches, which scalars were stored in
    std::map<int64_t, int64_t> written;  // of the workspace: the start and the end of each range
    std::optional<Spoilt> spoilt;

    int64_t Locate(int64_t address) const { return address - reinterpret_cast<int64_t>(base); }
};

struct Text {
    std::string message, fix;
    int64_t excess = 0;
    std::string buffers = "[]";
};

struct Kind {
    const char* rule;
    bool isError;
    const char* topic;  // tells apart the findings of one rule at one line
};

struct Library {
    void* handle = nullptr;
    const void* address = nullptr;
    void (*entry)(uint8_t**) = nullptr;
};

struct Launch {
    uint64_t key = 0;
    int64_t blocks = 0;
    bool autoSync = true;
    std::vector<Region> regions;
    std::vector<uint8_t*> arguments;
    uint8_t* systemWorkspace = nullptr;
    Launching launching = Launching::INFERRED;
    bool keyDecidesLaunching = false;
    bool isProbe = false;
    bool usedCube = false, usedVector = false;
    bool usedCoreFlags = false;
    bool flagsLeaveBlocks = false;  // some are between the cores of different blocks
    bool vectorsMet = false;        // at a barrier that the cube cores took no part in
    bool askedForUserWorkspace = false;
    bool matchedKey = false;
    Call keyTest{};
    bool madeUpInteger = false;
    bool madeUpResult = false;  // one of those was computed, so no `data` could give it
    bool isCutShort = false;
    Call reservedUser{};
    std::array<int64_t, MEMORIES> mostUsed{};
    uint64_t progress = 0;
    int64_t repeatedErrors = 0;
    std::vector<std::pair<const void*, const char*>> reported;
    std::vector<std::string> remarks;
};

inline Chip chip;
inline Launch launch;
inline Core* core = nullptr;
inline std::array<Library, 2> libraries;  // the vector build, and the cube build if there is one

inline const Library& FindLibrary(Side side) { return libraries[side == Side::CUBE ? 1 : 0]; }

// report.cpp
bool IsNew(const void* site, const Kind& kind);
void AddRemark(const Kind& kind, const Stack& stack, Side side, const Text& text);
void AddRemarkAt(const Kind& kind, const void* site, const Text& text);
// Which build holds the call, and where.
std::pair<int, uint64_t> LocateSite(const void* site);
std::string Mention(const void* site);
std::string NameCore();
[[noreturn]] void StopLaunch();

// Reports the call that is running, once for each launch. `describe` gives its Text.
template <typename Describe>
void Report(const Call& call, const Kind& kind, Describe describe)
{
    if (IsNew(call.site, kind)) {
        AddRemark(kind, TakeStack(), core->side, describe());
    }
}

// Likewise, for a call that has returned.
template <typename Describe>
void ReportLater(const void* site, const Kind& kind, Describe describe)
{
    if (IsNew(site, kind)) {
        AddRemarkAt(kind, site, describe());
    }
}

// Tells of a call that is no fault. tiler joins all those of one topic into one sentence.
void Note(const Call& call, const char* topic);

// patterns.cpp
int64_t MeasureSpan(const Pattern& pattern);
void Simplify(Pattern& pattern, int64_t& begin);
bool Overlap(const Access& a, const Access& b);

template <typename Visit>
void VisitRuns(const Pattern& pattern, int64_t begin, Visit visit)
{
    for (int64_t group = 0; group < pattern.groups; ++group) {
        for (int64_t row = 0; row < pattern.rows; ++row) {
            visit(begin + group * pattern.groupPitch + row * pattern.pitch);
        }
    }
}

// ordering.cpp
bool Start(Pipe pipe);
Event Post(const Call& call, Pipe from, Pipe to);
void Await(const Call& call, const Event& event);
void CheckOrder(Memory memory, const Access& access, bool writes);
void CheckFlagsAtEnd();

// global_memory.cpp
uint8_t* FindArena(int arena, Memory memory);
void MapRegion(Region& region, int index, const std::string& data);
void UnmapRegion(const Region& region);
Region* FindRegion(int64_t address);
bool TouchGlobal(const Call& call, int64_t begin, const Pattern& pattern, Use use);
void CheckAtomicAtEnd();
void MoveGlobal(void* to, const void* from, int64_t bytes);

// coverage.cpp
void AddStretches(Region& region, const Call& call, int64_t offset, const Pattern& pattern,
                  Use use);
void AddCacheLine(Region& region, const Call& call, int64_t offset);
void CheckCoverage();

// access.cpp
bool TouchChecked(const Call& call, const View& view, Pattern pattern, Use use, int align);
void MarkWritten(Memory memory, int64_t begin, int64_t end);

// leftovers.cpp
void MarkFilled(int64_t begin, int64_t end);
void MarkLeftover(int64_t begin, int64_t end);
// How far an instruction on plain arrays fills each block of its target. Empty if it fills all.
std::vector<uint8_t> TraceLeftovers(const Call& call, Cost cost, const Operand& target,
                                    std::initializer_list<Operand> operands, int64_t elements);
void PassLeftovers(const Operand& target, int64_t elements, const std::vector<uint8_t>& traced);
// Both accesses must have been found to lie inside their buffers.
void FollowCopy(const Call& call, const View& to, const Pattern& written, const View& from,
                const Pattern& read);
void NoteGlobalWrite(Region& region, int64_t begin, int64_t end, bool isAtomic);
void CheckLeftoversAtEnd();

// vector.cpp
// Whether the mask has no lane off before its last that is on.
bool IsMaskUnbroken();

// values.cpp
// Whether a device would surely have zeros there too.
bool HoldsZeros(const View& view, const Pattern& pattern);
void ForgetValues(int64_t begin, const Pattern& pattern);
void CopyValues(const View& to, const Pattern& written, const View& from, const Pattern& read);

// allocation.cpp
int ReserveSlots(const Call& call, int64_t count);
bool HasMemory(Memory memory);
void CheckCapacity();

// queues.cpp
void AwaitFreedSlots(const Call& call, int first, int count);
void CheckSlotsAtEnd();

// cores.cpp
void PrepareCore();
void ProbeSide(Side side);
void RunCores();

// requests.cpp
uint8_t* AddConstant(const std::string& name, const std::string& data);
void ReadChip(Request& request);
void ReadLaunch(Request& request);

}  // namespace tiler
