// What the runtime keeps in order to time a launch. That takes two runs.
//
// The census lists each distinct piece of work, and finds what misses L2. tiler prices the list
// with its simulator's costs. The second run then keeps a clock for each pipe of each core.
// Neither run stores its instructions, so a long kernel takes no more memory than a short one.
#pragma once

#include <array>
#include <set>
#include <unordered_map>
#include <vector>

#include "common/wire.h"
#include "kernel/runtime.h"

namespace tiler {

// Why a pipe stands still, in the order of `timer.py`.
enum class Cause { LOAD, SLOT, RESULT, OTHER_CORE, ISSUE, BARRIER };

// One call, with all that its price depends on. `timer.py` names each sort's facts.
struct Work {
    enum Sort { COPY, VECTOR, MMAD, SCALAR, UNPRICED, BARRIER, ONE_SLOT, WAIT };
    Sort sort;
    Call call;
    Pipe pipe;
    std::array<int64_t, 8> facts{};

    bool operator==(const Work& other) const
    {
        return call.site == other.call.site && sort == other.sort && pipe == other.pipe &&
               facts == other.facts;
    }
};

struct HashWork {
    size_t operator()(const Work& work) const
    {
        auto hash = reinterpret_cast<size_t>(work.call.site);
        for (const int64_t fact : work.facts) {
            hash = hash * 1000003 + static_cast<size_t>(fact);
        }
        return hash;
    }
};

struct Entry {
    Work work;
    int64_t count = 0;
    int64_t missedBytes = 0;
    int64_t cycles = 0;
    int64_t latency = 0;
    bool drains = false;  // whether it holds the pipe for that latency, if it ends a run of loads
};

// One core's time, in cycles.
struct Clocks {
    int64_t start = 0;
    std::array<int64_t, 7> free{};     // when each pipe has ended all that it was given
    std::array<int64_t, 7> arrived{};  // when the data of its copies can be used
    size_t lastLoad = 0;               // its entry
    int64_t lastCycles = 0;            // of the latest instruction
    int64_t steps = 0;                 // issued to the other pipes
    int64_t movedBytes = 0;
    int64_t yieldAt = 0;
    // What last kept the scalar unit from issuing, and until when.
    Cause heldBy = Cause::ISSUE;
    Call heldIn{};
    int64_t heldUntil = 0;
    std::vector<int64_t> spent;              // on each entry
    std::array<int64_t, 256> cachedLines{};  // of GM, in the scalar unit's own cache
};

struct Timer {
    enum Mode { OFF, CENSUS, CLOCKS };
    Mode mode = OFF;
    // Changes to try, for advice.
    bool doublesSlots = false;
    bool dropsBarriers = false;
    std::set<const void*> oneSlotSites;  // of queues that were seen to use their one slot again

    std::vector<Entry> entries;  // from the last census, and then the waits
    std::unordered_map<Work, size_t, HashWork> numbers;
    bool takesTurns = false;  // whether cores run in short turns, as if at the same time
    int64_t issueCycles = 0, flagCycles = 0, meetingCycles = 0;
};
inline Timer timer;

// census.cpp
size_t FindEntry(const Work& work);
void StartCensus(Request& request);
void CountCopy(const Call& call, const View& to, const Pattern& written, const View& from,
               const Pattern& read);
void CountScalar(const Call& call, const View& view);
// Lists work that takes no time of its own.
void CountUse(Work::Sort sort, const Call& call);
std::string DescribeCensus();
std::string DescribeEntry(size_t number);

// l2.cpp
void ResetL2(int64_t roomBytes);
// Gives the bytes that it has to fetch or to place.
int64_t PassThroughL2(int64_t address, const Pattern& pattern);
// How many distinct bytes have been placed there.
int64_t MeasureFootprint();

// clocks.cpp
void StartClocks(Request& request);
void OpenClocks();
void CloseClocks();
// Gives the entry of the instruction that has just been started.
size_t Spend(const Work& work);
int64_t FindReadyTime(Pipe from, Pipe to);
void HoldPipe(const Call& call, Pipe pipe, int64_t until, Cause cause, Pipe other = Pipe::S);
Cause FindCause(Pipe from, Pipe to);
// Has the instruction that has just been started wait for all that another pipe was given.
void DelayInstruction(Pipe other);
std::string DescribeClocks();

}  // namespace tiler
