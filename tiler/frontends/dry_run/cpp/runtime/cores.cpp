// Runs the kernel on every core. They take turns, and one yields only when it waits for another.
#include "runtime/cores.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <cstring>
#include <memory>

namespace tiler {
namespace {

constexpr size_t STACK_BYTES = 2 << 20;
constexpr size_t STACK_GUARD_BYTES = 1 << 16;
constexpr size_t SCRUBBED_BYTES = 8 << 10;

// A stack and a core's state. It runs one core after another until one of them has to wait.
struct Fiber {
    ucontext_t context{};
    char* stack = nullptr;
    Core core;
    std::function<bool()> mayGoOn;  // set while it waits
    Call waitingIn{};
    bool isDone = true;
};

std::vector<std::unique_ptr<Fiber>> fibers;
size_t usedFibers = 0;
Fiber* running = nullptr;
ucontext_t scheduler;
size_t nextSeat = 0;

void Enter(Fiber& fiber)
{
    running = &fiber;
    core = &fiber.core;
    FollowLibrary(FindLibrary(core->side).address);
}

void ClearCore()
{
    ForgetValues(0, {MOST_TRACKED_BYTES});
    core->values.begin = core->values.end = 0;
    core->fillings.clear();
    for (Space& space : core->spaces) {
        space.used = 0;
        space.allocations.clear();
        space.written.clear();
    }
    for (History* history : core->usedHistories) {
        history->accesses.clear();
        history->latest.fill(0);
    }
    core->usedHistories.clear();
    core->pipesSeen = {};
    core->known = {};
    core->signalled = {};
    for (auto& [key, flag] : core->flags) {
        flag.sets.clear();
        flag.earlyWaits.clear();
    }
    core->takenEvents = {};
    core->copyLoops = {};
    core->pipe = nullptr;
    core->slotCount = core->bufferCount = core->meetings = 0;
    core->pipeIsOpen = core->atomic = core->counterMode = core->hasPadValue = false;
    core->hasMadeUp = core->storesZeros = false;
    SetMaskRegister(~0ULL, ~0ULL);
}

// So that a member that the kernel never sets has the same value in every run.
__attribute__((noinline)) void ScrubStack()
{
    char area[SCRUBBED_BYTES];
    memset(area, 0, sizeof(area));
    asm volatile("" : : "r"(area) : "memory");
}

void RunSeats()
{
    Fiber& fiber = *running;
    while (nextSeat < seats.size()) {
        const Seat& seat = seats[nextSeat];
        ClearCore();
        core->number = static_cast<int>(nextSeat++);
        core->side = seat.side;
        core->identity = seat.identity;
        Enter(fiber);
        ++launch.progress;
        for (Region& region : launch.regions) {
            region.furthest = -1;
        }
        OpenClocks();
        ScrubStack();
        FindLibrary(seat.side).entry(launch.arguments.data());
        CheckSlotsAtEnd();
        CheckCapacity();
        CheckFlagsAtEnd();
        CheckAtomicAtEnd();
        CloseClocks();
    }
    fiber.isDone = true;
}

Fiber& StartFiber()
{
    if (usedFibers == fibers.size()) {
        auto fiber = std::make_unique<Fiber>();
        const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        fiber->stack =
            static_cast<char*>(mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0));
        mprotect(fiber->stack, STACK_GUARD_BYTES, PROT_NONE);
        fiber->core.arena = static_cast<int>(usedFibers);
        fiber->core.values.bytes = FindArena(fiber->core.arena, Memory::UB);
        mprotect(fiber->core.values.bytes, MOST_TRACKED_BYTES, PROT_READ | PROT_WRITE);
        fibers.push_back(std::move(fiber));
    }
    Fiber& fiber = *fibers[usedFibers++];
    getcontext(&fiber.context);
    fiber.context.uc_stack.ss_sp = fiber.stack;
    fiber.context.uc_stack.ss_size = STACK_BYTES;
    fiber.context.uc_link = &scheduler;
    makecontext(&fiber.context, RunSeats, 0);
    fiber.isDone = false;
    fiber.mayGoOn = nullptr;
    return fiber;
}

void Resume(Fiber& fiber)
{
    Enter(fiber);
    swapcontext(&scheduler, &fiber.context);
}

[[noreturn]] void ReportDeadlock(Fiber& fiber, size_t waiting)
{
    Enter(fiber);
    ReportLater(fiber.waitingIn.site, {"race", true, "deadlock"}, [&] {
        const std::string message =
            NameCore() + " waits for ever in " + fiber.waitingIn.name + ": ";
        if (nextSeat < seats.size()) {
            return Text{message +
                            "the launch has more blocks than the chip has cores, so they cannot "
                            "all run at once",
                        "launch at most one block for each core"};
        }
        return Text{message + WithCommas(waiting) + " of " + WithCommas(seats.size()) +
                        " cores wait, and the others have ended",
                    "have every launched core make the same calls between cores, idle ones too"};
    });
    StopLaunch();
}

void ListSeats()
{
    seats.clear();
    const Launching how = launch.launching;
    const int64_t vectors = how == Launching::CUBE ? 0 : how == Launching::ONE_TO_TWO ? 2 : 1;
    for (int64_t block = 0; block < launch.blocks; ++block) {
        for (int64_t sub = 0; sub < vectors; ++sub) {
            seats.push_back(
                {chip.split ? Side::VECTOR : Side::BOTH, {block, launch.blocks, sub, vectors}});
        }
    }
    for (int64_t block = 0; block < launch.blocks && how != Launching::VECTOR; ++block) {
        seats.push_back({Side::CUBE, {block, launch.blocks, 0, 1}});
    }
}

}  // namespace

size_t CountRoom()
{
    switch (launch.launching) {
        case Launching::VECTOR:
            return chip.cores * (chip.split ? chip.vectorsPerCore : 1);
        case Launching::CUBE:
            return chip.cores;
        default:
            return chip.cores * (launch.launching == Launching::ONE_TO_TWO ? 3 : 2);
    }
}

void WaitUntil(const Call& call, const std::function<bool()>& mayGoOn)
{
    if (launch.isProbe || mayGoOn()) {
        return;
    }
    Fiber& fiber = *running;
    fiber.mayGoOn = mayGoOn;
    fiber.waitingIn = call;
    swapcontext(&fiber.context, &scheduler);
}

void YieldCore(const Call& call)
{
    Fiber& fiber = *running;
    fiber.mayGoOn = [] { return true; };
    fiber.waitingIn = call;
    swapcontext(&fiber.context, &scheduler);
}

void PrepareCore() { Enter(StartFiber()); }

void ProbeSide(Side side)
{
    seats = {{side, {0, launch.blocks, 0, 1}}};
    ResetMeetings();
    nextSeat = usedFibers = 0;
    Resume(StartFiber());
}

void RunCores()
{
    ListSeats();
    ResetMeetings();
    nextSeat = usedFibers = 0;
    while (timer.takesTurns && nextSeat < seats.size() && usedFibers < CountRoom()) {
        Resume(StartFiber());
    }
    while (true) {
        size_t waiting = 0;
        Fiber* firstWaiting = nullptr;
        bool moved = false;
        for (size_t index = 0; index < usedFibers; ++index) {
            Fiber& fiber = *fibers[index];
            if (!fiber.isDone && fiber.mayGoOn()) {
                Resume(fiber);
                moved = true;
            } else if (!fiber.isDone && waiting++ == 0) {
                firstWaiting = &fiber;
            }
        }
        if (moved) {
            continue;
        }
        if (nextSeat < seats.size() && waiting < CountRoom()) {
            Resume(StartFiber());
        } else if (firstWaiting != nullptr) {
            ReportDeadlock(*firstWaiting, waiting);
        } else {
            return;
        }
    }
}

const Identity& Identify() { return core->identity; }

void*& CurrentPipe() { return core->pipe; }

}  // namespace tiler
