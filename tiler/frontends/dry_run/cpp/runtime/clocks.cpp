// Keeps each pipe's clock, and what the slowest cores spend their time on.
//
// An instruction starts once the scalar unit has issued it, its pipe is free, and each flag that
// the pipe was told to wait for has been set.
#include <queue>

#include "runtime/cores.h"

namespace tiler {
namespace {

constexpr size_t MOST_SPANS = 40000;  // in one window

// A stretch of time in which the spans of the watched cores are kept.
struct Window {
    int64_t begin, end;
    std::vector<std::string> spans;
};

struct Slowest {
    int number = -1;
    Clocks clocks;
    int64_t end = -1;
};

// The vector cores and the cubes each have one of these.
struct Cores {
    std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> freeAt;
    Slowest slowest;
    int64_t workedCycles = 0;
    int watched = -1;
};

std::array<Cores, 2> kinds;
std::vector<Window> windows;

Cores& FindKind() { return kinds[core->side == Side::CUBE]; }

void Record(size_t entry, int64_t begin, int64_t end)
{
    std::vector<int64_t>& spent = core->clocks.spent;
    if (spent.size() <= entry) {
        spent.resize(timer.entries.size());
    }
    spent[entry] += end - begin;
    if (FindKind().watched != core->number) {
        return;
    }
    for (Window& window : windows) {
        if (begin < window.end && end > window.begin && window.spans.size() < MOST_SPANS) {
            const int64_t span[] = {core->side == Side::CUBE, static_cast<int64_t>(entry),
                                    std::max(begin, window.begin), std::min(end, window.end)};
            window.spans.push_back(JoinNumbers(std::vector<int64_t>(span, span + 4)));
        }
    }
}

// Moves a pipe on to the time at which the scalar unit issues to it.
void WaitForScalar(const Call& call, Pipe pipe)
{
    const Clocks& clocks = core->clocks;
    HoldPipe(clocks.heldIn, pipe, clocks.heldUntil, clocks.heldBy);
    HoldPipe(call, pipe, clocks.free[Index(Pipe::S)], Cause::ISSUE);
}

// A run of loads ends when another pipe is given work. Its last load may then hold the pipe.
void EndLoads()
{
    Clocks& clocks = core->clocks;
    const int64_t arrived = clocks.arrived[Index(Pipe::MTE2)];
    int64_t& free = clocks.free[Index(Pipe::MTE2)];
    if (arrived > free && timer.entries[clocks.lastLoad].drains) {
        Record(clocks.lastLoad, free, arrived);
        free = arrived;
    }
}

void NoteScalarHeld(const Call& call, Cause cause)
{
    Clocks& clocks = core->clocks;
    clocks.heldBy = cause;
    clocks.heldIn = call;
    clocks.heldUntil = clocks.free[Index(Pipe::S)];
}

std::string DescribeSlowest(const Cores& kind)
{
    const Slowest& slowest = kind.slowest;
    Object object;
    object.AddNumber("number", slowest.number).AddNumber("steps", slowest.clocks.steps);
    object.AddNumber("start", slowest.clocks.start).AddNumber("end", slowest.end);
    object.AddNumber("worked", kind.workedCycles);
    return object.Add("spent", JoinNumbers(slowest.clocks.spent)).Json();
}

}  // namespace

void StartClocks(Request& request)
{
    timer.takesTurns = false;
    for (int64_t* figure : {&timer.issueCycles, &timer.flagCycles, &timer.meetingCycles}) {
        *figure = request.Integer();
    }
    for (Cores& kind : kinds) {
        kind = {};
        kind.watched = static_cast<int>(request.Integer());
    }
    const bool isOneToOne = launch.launching == Launching::ONE_TO_ONE;
    for (int64_t block = 0; block < chip.cores; ++block) {
        for (int64_t sub = 0; sub < (chip.split && !isOneToOne ? chip.vectorsPerCore : 1); ++sub) {
            kinds[0].freeAt.push(0);
        }
        kinds[1].freeAt.push(0);
    }
    windows.assign(request.Integer(), {});
    for (Window& window : windows) {
        window.begin = request.Integer();
        window.end = request.Integer();
    }
    const size_t priced = request.Integer();
    for (size_t number = 0; number < std::min(priced, timer.entries.size()); ++number) {
        timer.entries[number].cycles = request.Integer();
        timer.entries[number].latency = request.Integer();
        timer.entries[number].drains = request.Integer() != 0;
    }
}

// Where a launch has more blocks than the chip has cores, a block takes the first that is free.
void OpenClocks()
{
    if (timer.mode == Timer::OFF) {
        return;
    }
    core->clocks = {};
    auto& freeAt = FindKind().freeAt;
    if (timer.mode == Timer::CLOCKS && !freeAt.empty()) {
        core->clocks.start = freeAt.top();
        core->clocks.free.fill(freeAt.top());
        freeAt.pop();
    }
}

void CloseClocks()
{
    if (timer.mode != Timer::CLOCKS) {
        return;
    }
    const Clocks& clocks = core->clocks;
    const int64_t end = *std::max_element(clocks.free.begin(), clocks.free.end());
    Cores& kind = FindKind();
    kind.freeAt.push(end);
    kind.workedCycles += end - clocks.start;
    if (end > kind.slowest.end) {
        kind.slowest = {core->number, clocks, end};
    }
}

size_t Spend(const Work& work)
{
    if (timer.mode == Timer::OFF) {
        return 0;
    }
    const size_t number = FindEntry(work);
    if (timer.mode == Timer::CENSUS) {
        ++timer.entries[number].count;
        return number;
    }
    Clocks& clocks = core->clocks;
    if (work.pipe == Pipe::MTE2) {
        clocks.lastLoad = number;
    } else {
        EndLoads();
    }
    if (work.pipe != Pipe::S) {
        ++clocks.steps;
        WaitForScalar(work.call, work.pipe);
        clocks.free[Index(Pipe::S)] += timer.issueCycles;
    }
    const Entry& entry = timer.entries[number];
    int64_t& free = clocks.free[Index(work.pipe)];
    Record(number, free, free + entry.cycles);
    free += entry.cycles;
    clocks.lastCycles = entry.cycles;
    clocks.arrived[Index(work.pipe)] = free + entry.latency;
    if (work.pipe == Pipe::S) {
        NoteScalarHeld(work.call, Cause::ISSUE);
    }
    return number;
}

// A store frees its buffer as it ends. Only the scalar unit waits for the data to arrive.
int64_t FindReadyTime(Pipe from, Pipe to)
{
    if (timer.mode != Timer::CLOCKS) {
        return 0;
    }
    const Clocks& clocks = core->clocks;
    const bool waitsForData = to == Pipe::S || (from != Pipe::MTE3 && from != Pipe::FIX);
    const int64_t arrived = waitsForData ? clocks.arrived[Index(from)] : 0;
    return std::max({clocks.free[Index(from)], clocks.free[Index(Pipe::S)], arrived});
}

void HoldPipe(const Call& call, Pipe pipe, int64_t until, Cause cause, Pipe other)
{
    if (timer.mode != Timer::CLOCKS || until <= core->clocks.free[Index(pipe)]) {
        return;
    }
    Clocks& clocks = core->clocks;
    if (pipe != Pipe::S && clocks.heldUntil > clocks.free[Index(pipe)] &&
        until > clocks.heldUntil) {
        HoldPipe(clocks.heldIn, pipe, clocks.heldUntil, clocks.heldBy);
    }
    int64_t& free = clocks.free[Index(pipe)];
    Record(FindEntry({Work::WAIT, call, pipe, {Index(cause), Index(other)}}), free, until);
    free = until;
    if (pipe == Pipe::S) {
        const bool isShared = cause == Cause::BARRIER || cause == Cause::OTHER_CORE;
        NoteScalarHeld(call, isShared ? cause : Cause::ISSUE);
    }
}

// Data flows from MTE2 to MTE3, so a pipe that waits for a later one waits for a buffer.
Cause FindCause(Pipe from, Pipe to)
{
    constexpr int STAGES[PIPES] = {/* S */ 6,    /* V */ 4,    /* M */ 2,  /* MTE1 */ 1,
                                   /* MTE2 */ 0, /* MTE3 */ 5, /* FIX */ 3};
    if (from == Pipe::S) {
        return Cause::ISSUE;
    }
    if (STAGES[Index(from)] > STAGES[Index(to)]) {
        return Cause::SLOT;
    }
    return from == Pipe::MTE2 || from == Pipe::MTE1 ? Cause::LOAD : Cause::RESULT;
}

void DelayInstruction(Pipe other)
{
    Clocks& clocks = core->clocks;
    const int pipe = Index(core->current);
    const int64_t end = FindReadyTime(other, core->current) + clocks.lastCycles;
    const int64_t delay = std::max<int64_t>(end - clocks.free[pipe], 0);
    clocks.free[pipe] += delay;
    clocks.arrived[pipe] += delay;
}

std::string DescribeClocks()
{
    std::vector<std::string> waits, spans;
    for (size_t number = 0; number < timer.entries.size(); ++number) {
        if (timer.entries[number].count == 0) {
            waits.push_back(DescribeEntry(number));
        }
    }
    for (const Window& window : windows) {
        spans.push_back(Join(window.spans));
    }
    Object object;
    object.Add("slowest", Join({DescribeSlowest(kinds[0]), DescribeSlowest(kinds[1])}));
    return object.Add("waits", Join(waits)).Add("spans", Join(spans)).Json();
}

}  // namespace tiler
