// What orders the pipes of one core, and the races that are left.
//
// Each pipe keeps a vector clock: how many instructions of each other pipe have surely ended before
// its next one starts. The scalar pipe issues them all, so what it knows, they know.
#include <cstring>
#include <set>
#include <tuple>

#include "runtime/state.h"

namespace tiler {
namespace {

constexpr int PAGE_BITS = 12;
constexpr size_t MOST_ACCESSES = 1 << 14;

Stamp& CatchUp(Pipe pipe)
{
    Stamp& known = core->known[Index(pipe)];
    known.Join(core->known[Index(Pipe::S)]);
    return known;
}

std::string NameEvent(Pipe from, Pipe to)
{
    return std::string(PIPE_NAMES[Index(from)]) + "_" + PIPE_NAMES[Index(to)];
}

Flag& FindFlag(Pipe from, Pipe to, int64_t id)
{
    return core->flags[(Index(from) * PIPES + Index(to)) * EVENT_IDS + static_cast<int>(id)];
}

template <typename Visit>
void VisitPages(const Access& access, Visit visit)
{
    const int64_t first = access.begin >> PAGE_BITS;
    const int64_t last = std::min((access.end - 1) >> PAGE_BITS, first + 63);
    for (int64_t page = first; page <= last; ++page) {
        visit(page & 63);
    }
}

// Keeps only the latest access of each shape and place, and of those only the last 16,384.
void Tidy(History& history)
{
    std::set<std::tuple<int64_t, int64_t, int64_t, int64_t>> seen;
    std::vector<Access> kept;
    for (auto access = history.accesses.rbegin(); access != history.accesses.rend(); ++access) {
        const auto key =
            std::make_tuple(access->begin, access->end, access->pattern.run, access->pattern.pitch);
        if (kept.size() < MOST_ACCESSES && seen.insert(key).second) {
            kept.push_back(*access);
        }
    }
    history.accesses.assign(kept.rbegin(), kept.rend());
    history.tidyAt = 4 * kept.size() + 4096;
}

void Remember(Memory memory, const Access& access, bool writes)
{
    const int pipe = Index(core->current);
    History& history = core->histories[Index(memory)][pipe][writes];
    if (history.accesses.empty()) {
        core->usedHistories.push_back(&history);
        core->pipesSeen[Index(memory)][writes] |= 1 << pipe;
    }
    history.accesses.push_back(access);
    VisitPages(access, [&](int page) { history.latest[page] = access.tick; });
    if (history.accesses.size() > history.tidyAt) {
        Tidy(history);
    }
}

const Access* FindUnordered(const History& history, const Access& access, uint32_t ended)
{
    if (history.accesses.back().tick <= ended) {
        return nullptr;
    }
    bool near = false;
    VisitPages(access, [&](int page) { near |= history.latest[page] > ended; });
    auto earlier = history.accesses.rbegin();
    for (; near && earlier != history.accesses.rend() && earlier->tick > ended; ++earlier) {
        if (Overlap(*earlier, access)) {
            return &*earlier;
        }
    }
    return nullptr;
}

void ReportRace(Memory memory, const Access& access, bool writes, const Access& earlier, Pipe other,
                bool wrote)
{
    const Pipe pipe = core->current;
    if (timer.dropsBarriers) {  // a flag takes the barrier's place
        DelayInstruction(other);
        Order(access.call, other, pipe);
        return;
    }
    // The vendor's compiler orders scalar accesses on a vector core, unless it is told not to.
    if (pipe == Pipe::S && launch.autoSync && core->side != Side::CUBE) {
        Note(access.call, "auto-sync");
        Order(access.call, other, pipe);
        return;
    }
    Report(access.call, {"race", true, "pipes"}, [&] {
        const Region* region = memory == Memory::GM ? FindRegion(access.begin) : nullptr;
        const std::string place = region != nullptr ? region->name : MEMORY_NAMES[Index(memory)];
        return Text{std::string(access.call.name) + (writes ? " writes" : " reads") + " bytes of " +
                        place + " on " + PIPE_NAMES[Index(pipe)] + " that " + earlier.call.name +
                        " at " + Mention(earlier.call.site) + " may still be " +
                        (wrote ? "writing" : "reading") + " on " + PIPE_NAMES[Index(other)],
                    "put SetFlag and WaitFlag of HardEvent::" + NameEvent(other, pipe) +
                        " between them, or pass the buffer through a queue and free it only after "
                        "its last use"};
    });
}

// A wait may be issued ahead of its set, but not once the scalar pipe stops for it.
void CheckEarlyWaits()
{
    for (const auto& [key, flag] : core->flags) {
        if (flag.earlyWaits.empty()) {
            continue;
        }
        const auto from = static_cast<Pipe>(key / EVENT_IDS / PIPES);
        const auto to = static_cast<Pipe>(key / EVENT_IDS % PIPES);
        const std::string id = std::to_string(key % EVENT_IDS);
        ReportLater(flag.earlyWaits.front().site, {"race", true, "wait"}, [&] {
            return Text{NameCore() + " waits for ever: nothing sets flag " + id + " of " +
                            NameEvent(from, to),
                        "give each WaitFlag a SetFlag with the same event and id"};
        });
        StopLaunch();
    }
}

}  // namespace

bool Start(Pipe pipe)
{
    const bool isCube = pipe == Pipe::M || pipe == Pipe::MTE1 || pipe == Pipe::FIX;
    if ((isCube && core->side == Side::VECTOR) || (pipe == Pipe::V && core->side == Side::CUBE)) {
        return false;
    }
    launch.usedCube |= isCube;
    launch.usedVector |= pipe == Pipe::V;
    core->current = pipe;
    ++CatchUp(pipe).ticks[Index(pipe)];
    return true;
}

Event Post(const Call& call, Pipe from, Pipe to)
{
    return {CatchUp(from), call, from, to, 0, FindReadyTime(from, to)};
}

void Await(const Call& call, const Event& event)
{
    core->known[Index(event.to)].Join(event.stamp);
    HoldPipe(call, event.to, event.time, FindCause(event.from, event.to), event.from);
}

void Order(const Call& call, Pipe from, Pipe to) { Await(call, Post(call, from, to)); }

void CheckOrder(Memory memory, const Access& access, bool writes)
{
    const int pipe = Index(core->current);
    for (int wrote = writes ? 0 : 1; wrote < 2; ++wrote) {
        unsigned others = core->pipesSeen[Index(memory)][wrote] & ~(1U << pipe);
        for (; others != 0; others &= others - 1) {
            const int other = __builtin_ctz(others);
            const History& history = core->histories[Index(memory)][other][wrote];
            if (const Access* earlier =
                    FindUnordered(history, access, core->known[pipe].ticks[other])) {
                ReportRace(memory, access, writes, *earlier, static_cast<Pipe>(other), wrote);
            }
        }
    }
    if (core->current != Pipe::S) {
        Remember(memory, access, writes);
    }
}

void SetFlag(const Call& call, Pipe from, Pipe to, int64_t id)
{
    if (from == to || !Require(call, "the event id", id, 0, EVENT_IDS - 1)) {
        return;
    }
    Flag& flag = FindFlag(from, to, id);
    if (!flag.earlyWaits.empty()) {
        Order(flag.earlyWaits.back(), from, to);
        flag.earlyWaits.pop_back();
        return;
    }
    if (!flag.sets.empty()) {
        Report(call, {"flag", false, "twice"}, [&] {
            return Text{"flag " + std::to_string(id) + " of " + NameEvent(from, to) +
                            " is set again, though nothing has waited since " +
                            Mention(flag.sets.back().call.site),
                        "wait for it first, or use another id"};
        });
    }
    if (flag.sets.size() < EVENT_IDS) {
        flag.sets.push_back(Post(call, from, to));
    }
}

void WaitFlag(const Call& call, Pipe from, Pipe to, int64_t id)
{
    if (from == to || !Require(call, "the event id", id, 0, EVENT_IDS - 1)) {
        return;
    }
    Flag& flag = FindFlag(from, to, id);
    if (!flag.sets.empty()) {
        Await(call, flag.sets.front());
        flag.sets.erase(flag.sets.begin());
        return;
    }
    flag.earlyWaits.push_back(call);
    if (to == Pipe::S || flag.earlyWaits.size() > 1) {
        CheckEarlyWaits();
    }
}

void DrainPipes(const Call& call)
{
    CheckEarlyWaits();
    if (timer.mode != Timer::OFF && strstr(call.name, "PIPE_ALL") != nullptr) {
        CountUse(Work::BARRIER, call);
        if (timer.dropsBarriers) {
            return;
        }
    }
    for (int pipe = 1; pipe < PIPES; ++pipe) {
        HoldPipe(call, Pipe::S, FindReadyTime(static_cast<Pipe>(pipe), Pipe::S), Cause::BARRIER);
        Order(call, static_cast<Pipe>(pipe), Pipe::S);
    }
}

int32_t FindEvent(const Call& call, Pipe from, Pipe to, bool take)
{
    uint32_t& taken = core->takenEvents[Index(from)][Index(to)];
    const int id = __builtin_ctz(~taken | 1U << 31);
    if (id >= EVENT_IDS) {
        Report(call, {"limit", false, "events"}, [&] {
            return Text{std::string(call.name) + " needs a ninth event id of " +
                            NameEvent(from, to) + ", and a core has 8; that can hang the device",
                        "use fewer queue slots at one position, or release ids with FreeAllEvent "
                        "or ReleaseEventID"};
        });
    }
    if (take) {
        taken |= 1U << id;
    }
    return take ? id : id % EVENT_IDS;
}

void ReleaseEvent(Pipe from, Pipe to, int64_t id)
{
    core->takenEvents[Index(from)][Index(to)] &= ~(1U << (id & 31));
}

void CheckFlagsAtEnd()
{
    CheckEarlyWaits();
    for (const auto& [key, flag] : core->flags) {
        for (const Event& event : flag.sets) {
            const std::string id = std::to_string(key % EVENT_IDS);
            ReportLater(event.call.site, {"flag", false, "left"}, [&] {
                return Text{"flag " + id + " of " + NameEvent(event.from, event.to) +
                                " is still set when the kernel ends, and may release a wait in the "
                                "next kernel",
                            "wait for it before the kernel ends"};
            });
        }
    }
}

}  // namespace tiler
