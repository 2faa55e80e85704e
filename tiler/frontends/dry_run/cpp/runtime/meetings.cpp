// Barriers and flags between cores.
#include <deque>
#include <tuple>

#include "runtime/cores.h"

namespace tiler {
namespace {

// The modes of CrossCoreSetFlag.
enum Mode { ALL_OF_A_KIND = 0, VECTORS_OF_A_BLOCK = 1, ACROSS_A_BLOCK = 2, ONE_VECTOR = 4 };
constexpr int IDS_PER_VECTOR = 16;

struct Barrier {
    int64_t arrived = 0;
    int64_t round = 0;
    int64_t latestArrival = 0;
    int64_t openedAt = 0;
};

// When each flag that is on its way was set, the oldest first.
using Times = std::deque<int64_t>;

std::array<Barrier, 2> barriers;                      // of all cores, and of the vector cores
std::map<std::tuple<int, int, int64_t>, Times> sent;  // by core, mode and id: not yet passed on
std::map<std::pair<int, int64_t>, Times> received;    // by core and id: not yet waited for
std::map<int64_t, Times> signals;

int64_t TakeOldest(Times& times)
{
    if (times.empty()) {  // a probe does not wait
        return 0;
    }
    const int64_t time = times.front();
    times.pop_front();
    return time;
}

void AwaitOtherCore(const Call& call, Times& times)
{
    WaitUntil(call, [&] { return !times.empty(); });
    HoldPipe(call, Pipe::S, TakeOldest(times) + timer.flagCycles, Cause::OTHER_CORE);
}

template <typename Test>
std::vector<int> ListCores(Test test)
{
    std::vector<int> numbers;
    for (size_t number = 0; number < seats.size(); ++number) {
        if (test(seats[number])) {
            numbers.push_back(static_cast<int>(number));
        }
    }
    return numbers;
}

// Once each of the senders has set the flag, each of the receivers gets it.
void PassOn(int mode, int64_t id, const std::vector<int>& senders,
            const std::vector<int>& receivers)
{
    for (const int sender : senders) {
        if (sent[{sender, mode, id}].empty()) {
            return;
        }
    }
    int64_t latest = 0;
    for (const int sender : senders) {
        latest = std::max(latest, TakeOldest(sent[{sender, mode, id}]));
    }
    for (const int receiver : receivers) {
        received[{receiver, id}].push_back(latest);
    }
}

void SendToOneVector(int64_t id, int64_t time)
{
    const Identity& self = core->identity;
    const bool fromCube = core->side == Side::CUBE;
    const std::vector<int> receivers = ListCores([&](const Seat& seat) {
        const bool isAddressed = !fromCube || seat.identity.sub == id / IDS_PER_VECTOR;
        return seat.identity.block == self.block && seat.side != core->side && isAddressed;
    });
    for (const int receiver : receivers) {
        const int64_t heard = fromCube ? id % IDS_PER_VECTOR : id + IDS_PER_VECTOR * self.sub;
        received[{receiver, heard}].push_back(time);
    }
}

void NoteCoreFlags(const Call& call)
{
    launch.usedCoreFlags = true;
    Note(call, "core flags");
}

}  // namespace

void ResetMeetings()
{
    barriers = {};
    sent.clear();
    received.clear();
    signals.clear();
}

void MeetCores(const Call& call, bool vectorOnly, int64_t cores)
{
    DrainPipes(call);
    launch.vectorsMet |= vectorOnly;
    if (vectorOnly && core->side == Side::CUBE) {
        return;
    }
    if (cores == 0) {
        cores = ListCores([&](const Seat& seat) {
                    return !vectorOnly || seat.side != Side::CUBE;
                }).size();
    }
    Barrier& barrier = barriers[vectorOnly];
    const int64_t round = barrier.round;
    barrier.latestArrival = std::max(barrier.latestArrival, FindReadyTime(Pipe::S, Pipe::S));
    if (++barrier.arrived >= cores) {
        barrier = {0, round + 1, 0, barrier.latestArrival + timer.meetingCycles};
    }
    WaitUntil(call, [&] { return barrier.round > round; });
    HoldPipe(call, Pipe::S, barrier.openedAt, Cause::OTHER_CORE);
    ++core->meetings;
    ++launch.progress;
}

void SetCoreFlag(const Call& call, int mode, Pipe pipe, int64_t id)
{
    NoteCoreFlags(call);
    launch.flagsLeaveBlocks |= mode == ALL_OF_A_KIND;
    launch.usedVector |= core->side == Side::VECTOR;
    if (!Require(call, "flagId", id, 0, (mode == ONE_VECTOR ? 2 : 1) * IDS_PER_VECTOR - 1)) {
        return;
    }
    const Event event = Post(call, pipe, Pipe::S);
    core->signalled.Join(event.stamp);
    if (mode == ONE_VECTOR) {
        SendToOneVector(id, event.time);
        return;
    }
    sent[{core->number, mode, id}].push_back(event.time);
    const auto isNear = [&](const Seat& seat) {
        return mode == ALL_OF_A_KIND || seat.identity.block == core->identity.block;
    };
    const auto senders =
        ListCores([&](const Seat& seat) { return isNear(seat) && seat.side == core->side; });
    const auto others =
        ListCores([&](const Seat& seat) { return isNear(seat) && seat.side != core->side; });
    PassOn(mode, id, senders, mode == ACROSS_A_BLOCK ? others : senders);
}

void WaitCoreFlag(const Call& call, int64_t id)
{
    NoteCoreFlags(call);
    AwaitOtherCore(call, received[{core->number, id}]);
    // The other core may have waited for this one first. That is assumed, not followed.
    core->known[Index(Pipe::S)].Join(core->signalled);
}

void RaiseSignal(const Call& call, int64_t key)
{
    NoteCoreFlags(call);
    launch.flagsLeaveBlocks = true;
    DrainPipes(call);
    signals[key].push_back(FindReadyTime(Pipe::S, Pipe::S));
}

void AwaitSignal(const Call& call, int64_t key)
{
    NoteCoreFlags(call);
    AwaitOtherCore(call, signals[key]);
    DrainPipes(call);
}

}  // namespace tiler
