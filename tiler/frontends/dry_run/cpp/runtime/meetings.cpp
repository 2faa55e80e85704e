// Barriers and flags between cores.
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
};

std::array<Barrier, 2> barriers;                        // of all cores, and of the vector cores
std::map<std::tuple<int, int, int64_t>, int64_t> sent;  // by core, mode and id: not yet passed on
std::map<std::pair<int, int64_t>, int64_t> received;    // by core and id: not yet waited for
std::map<int64_t, int64_t> signals;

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
        if (sent[{sender, mode, id}] == 0) {
            return;
        }
    }
    for (const int sender : senders) {
        --sent[{sender, mode, id}];
    }
    for (const int receiver : receivers) {
        ++received[{receiver, id}];
    }
}

void SendToOneVector(int64_t id)
{
    const Identity& self = core->identity;
    const bool fromCube = core->side == Side::CUBE;
    const std::vector<int> receivers = ListCores([&](const Seat& seat) {
        const bool isAddressed = !fromCube || seat.identity.sub == id / IDS_PER_VECTOR;
        return seat.identity.block == self.block && seat.side != core->side && isAddressed;
    });
    for (const int receiver : receivers) {
        ++received[{receiver, fromCube ? id % IDS_PER_VECTOR : id + IDS_PER_VECTOR * self.sub}];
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
    if (++barrier.arrived >= cores) {
        barrier = {0, round + 1};
    }
    WaitUntil(call, [&] { return barrier.round > round; });
    ++core->meetings;
    ++launch.progress;
}

void SetCoreFlag(const Call& call, int mode, Pipe pipe, int64_t id)
{
    NoteCoreFlags(call);
    launch.usedVector |= core->side == Side::VECTOR;
    if (!Require(call, "flagId", id, 0, (mode == ONE_VECTOR ? 2 : 1) * IDS_PER_VECTOR - 1)) {
        return;
    }
    core->signalled.Join(Post(call, pipe, Pipe::S).stamp);
    if (mode == ONE_VECTOR) {
        SendToOneVector(id);
        return;
    }
    ++sent[{core->number, mode, id}];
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
    int64_t& count = received[{core->number, id}];
    WaitUntil(call, [&] { return count > 0; });
    --count;
    // The other core may have waited for this one first. That is assumed, not followed.
    core->known[Index(Pipe::S)].Join(core->signalled);
}

void RaiseSignal(const Call& call, int64_t key)
{
    NoteCoreFlags(call);
    DrainPipes(call);
    ++signals[key];
}

void AwaitSignal(const Call& call, int64_t key)
{
    NoteCoreFlags(call);
    int64_t& count = signals[key];
    WaitUntil(call, [&] { return count > 0; });
    --count;
    DrainPipes(call);
}

}  // namespace tiler
