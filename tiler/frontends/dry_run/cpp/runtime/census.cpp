// Lists the distinct pieces of work in a launch, with how often each runs.
#include "runtime/cores.h"

namespace tiler {
namespace {

constexpr size_t MOST_EXACT_ENTRIES = 4096;
constexpr int KEPT_BITS = 4;
constexpr int64_t WIDEST_REQUEST = 512;
constexpr int64_t TURNS_TO_FILL_L2 = 8;

int64_t turnBytes = 0;
int64_t busiestBytes = 0;

int64_t RoundRoughly(int64_t size)
{
    const int dropped = std::max(63 - __builtin_clzll(size | 1) - KEPT_BITS, 0);
    return dropped == 0 ? size : ((size >> (dropped - 1)) + 1) >> 1 << dropped;
}

// A kernel whose sizes all differ would make the list as long as its run.
Work RoundSizes(Work work)
{
    if (work.sort == Work::COPY || work.sort == Work::VECTOR || work.sort == Work::MMAD) {
        for (int fact = 0; fact < 3; ++fact) {
            work.facts[fact] = RoundRoughly(work.facts[fact]);
        }
    }
    return work;
}

// So that L2 sees the cores' traffic mixed, as it is on a device.
void TakeTurn(const Call& call, int64_t bytes)
{
    Clocks& clocks = core->clocks;
    clocks.movedBytes += bytes;
    busiestBytes = std::max(busiestBytes, clocks.movedBytes);
    if (timer.takesTurns && clocks.movedBytes > clocks.yieldAt + turnBytes) {
        clocks.yieldAt = clocks.movedBytes;
        ++launch.progress;
        YieldCore(call);
    }
}

}  // namespace

size_t FindEntry(const Work& work)
{
    auto found = timer.numbers.find(work);
    if (found == timer.numbers.end()) {
        const Work kept = timer.entries.size() < MOST_EXACT_ENTRIES ? work : RoundSizes(work);
        found = timer.numbers.emplace(kept, timer.entries.size()).first;
        if (found->second == timer.entries.size()) {
            timer.entries.push_back({kept});
        }
    }
    return found->second;
}

void StartCensus(Request& request)
{
    const int64_t room = request.Integer();
    timer.entries.clear();
    timer.numbers.clear();
    if (!timer.doublesSlots) {
        timer.oneSlotSites.clear();
    }
    ResetL2(room);
    int64_t bytes = 0;
    for (const Region& region : launch.regions) {
        bytes += region.bytes - region.reserved;
    }
    timer.takesTurns = bytes > room;
    turnBytes = room / TURNS_TO_FILL_L2 / static_cast<int64_t>(CountRoom());
    busiestBytes = 0;
}

void CountCopy(const Call& call, const View& to, const Pattern& written, const View& from,
               const Pattern& read)
{
    if (timer.mode == Timer::OFF) {
        return;
    }
    const bool stores = to.memory == Memory::GM;
    const bool isGlobal = stores || from.memory == Memory::GM;
    const Pattern& pattern = stores ? written : read;
    const int64_t address = stores ? to.at : from.at;
    const int64_t rows = pattern.rows * pattern.groups;
    const int64_t bytes = rows * pattern.run;
    const int64_t pitch = std::abs(pattern.rows > 1 ? pattern.pitch : pattern.groupPitch);
    // A load that turns rows into fractals moves them one by one, even where they adjoin.
    const bool isRearranged = !stores && written.groups > read.groups;
    // So does a copy whose rows adjoin in GM, and are padded or set apart in UB.
    const bool isUb = to.memory == Memory::UB || from.memory == Memory::UB;
    const bool isSpread =
        isUb && pattern.rows > 1 && (stores ? read : written).pitch != pattern.run;
    const bool isStrided =
        isGlobal && rows > 1 && (pitch != pattern.run || isRearranged || isSpread);
    const int64_t start = address | WIDEST_REQUEST;
    const Region* region = isGlobal ? FindRegion(address) : nullptr;
    const size_t entry =
        Spend({Work::COPY,
               call,
               core->current,
               {isStrided ? rows : 1, isStrided ? pattern.run : bytes, isStrided ? pitch : 0,
                isStrided ? start & -start : 0, Index(from.memory), Index(to.memory),
                stores && core->atomic, region != nullptr && region->bypassesL2}});
    if (timer.mode == Timer::CENSUS && isGlobal) {
        timer.entries[entry].missedBytes += PassThroughL2(address, pattern);
        TakeTurn(call, bytes);
    }
}

void CountScalar(const Call& call, const View& view)
{
    if (timer.mode == Timer::OFF) {
        return;
    }
    bool isFetched = false;
    if (view.memory == Memory::GM) {
        auto& cached = core->clocks.cachedLines;
        // Tensors start far apart on round addresses, so their high bits count too.
        const uint64_t line = static_cast<uint64_t>(view.at) / CACHE_LINE_BYTES;
        int64_t& place = cached[(line + 61 * (line >> 24)) % cached.size()];
        isFetched = place != static_cast<int64_t>(line);
        place = static_cast<int64_t>(line);
    }
    Spend({Work::SCALAR, call, Pipe::S, {isFetched}});
}

void CountUse(Work::Sort sort, const Call& call)
{
    if (timer.mode == Timer::CENSUS) {
        ++timer.entries[FindEntry({sort, call, Pipe::S})].count;
    }
}

std::string DescribeEntry(size_t number)
{
    const Entry& entry = timer.entries[number];
    const Work& work = entry.work;
    const auto [build, offset] = LocateSite(work.call.site);
    Object object;
    object.AddNumber("sort", work.sort).AddNumber("pipe", Index(work.pipe));
    object.AddText("name", work.call.name != nullptr ? work.call.name : "");
    object.AddNumber("build", build).AddNumber("site", static_cast<int64_t>(offset));
    object.Add("facts", JoinNumbers(work.facts));
    return object.AddNumber("count", entry.count).AddNumber("missed", entry.missedBytes).Json();
}

std::string DescribeCensus()
{
    std::vector<std::string> entries;
    for (size_t number = 0; number < timer.entries.size(); ++number) {
        entries.push_back(DescribeEntry(number));
    }
    Object census;
    census.Add("entries", Join(entries)).AddNumber("footprint", MeasureFootprint());
    census.AddNumber("busiest", busiestBytes).AddNumber("launching", Index(launch.launching));
    census.AddNumber("room", static_cast<int64_t>(CountRoom()));
    return census.AddNumber("cores", static_cast<int64_t>(seats.size())).Json();
}

}  // namespace tiler
