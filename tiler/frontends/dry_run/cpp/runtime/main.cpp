// The child process that runs a kernel. `device.py` writes its requests and reads its answers.
//
//   main VECTOR_LIBRARY [CUBE_LIBRARY]
//
// Its files are compiled as one, which is quicker, and lets the checks be inlined.
#include <dlfcn.h>

#include "runtime/access.cpp"
#include "runtime/allocation.cpp"
#include "runtime/census.cpp"
#include "runtime/clocks.cpp"
#include "runtime/copies.cpp"
#include "runtime/cores.cpp"
#include "runtime/coverage.cpp"
#include "runtime/dtypes.cpp"
#include "runtime/global_memory.cpp"
#include "runtime/indexed.cpp"
#include "runtime/l2.cpp"
#include "runtime/launch.cpp"
#include "runtime/leftovers.cpp"
#include "runtime/library.cpp"
#include "runtime/meetings.cpp"
#include "runtime/ordering.cpp"
#include "runtime/patterns.cpp"
#include "runtime/queues.cpp"
#include "runtime/report.cpp"
#include "runtime/requests.cpp"
#include "runtime/tables.cpp"
#include "runtime/values.cpp"
#include "runtime/vector.cpp"

namespace tiler {
namespace {

constexpr int PATIENCE_SECONDS = 2;  // for a kernel that gets no further in any tensor

uint64_t progressSeen = 0;
int64_t secondsLeft = 0;

bool IsGettingOn()
{
    const bool moved = launch.progress != progressSeen;
    progressSeen = launch.progress;
    secondsLeft -= moved ? PATIENCE_SECONDS : 0;
    return moved && secondsLeft > 0;
}

Ending Guard(const std::function<void()>& code)
{
    progressSeen = ~0ULL;
    return RunGuarded(code, libraries[0].address, PATIENCE_SECONDS, IsGettingOn);
}

// Finds the kinds of core that the kernel is for. It may declare them, and else its instructions
// tell, as they tell the vendor's compiler. So block 0 runs once on each kind, unheard.
Launching FindLaunching()
{
    const Launch fresh = launch;
    launch.isProbe = true;
    Guard([] { ProbeSide(Side::VECTOR); });
    const bool usedVector = launch.usedVector;
    launch.usedCube = false;
    Guard([] { ProbeSide(Side::CUBE); });
    Launching found = launch.launching;
    if (found == Launching::INFERRED) {
        found = !launch.usedCube ? Launching::VECTOR
                : usedVector     ? Launching::ONE_TO_TWO
                                 : Launching::CUBE;
    }
    for (size_t index = 0; index < launch.regions.size(); ++index) {
        const bool isTable = index >= fresh.regions.size();
        if (isTable || !launch.regions[index].hasData) {
            UnmapRegion(launch.regions[index]);
        }
    }
    launch = fresh;
    return found;
}

void ReportEnding(const Ending& ending, int64_t seconds)
{
    if (ending.kind == Ending::RETURNED || ending.kind == Ending::STOPPED) {
        return;
    }
    launch.isCutShort = true;
    if (ending.kind == Ending::TIMEOUT && secondsLeft <= 0) {
        AddRemark({"unresolved", true, "long"}, {}, core->side,
                  {"the dry run of this launch takes more than " + std::to_string(seconds) + " s",
                   "check smaller shapes"});
    } else if (ending.kind == Ending::TIMEOUT) {
        AddRemark({"crash", true, "endless"}, ending.stack, core->side,
                  {"the kernel does not end: " + NameCore() + " gets no further in any tensor in " +
                       std::to_string(PATIENCE_SECONDS) + " s",
                   "look for a step of 0, or a bound that has wrapped"});
    } else {
        AddRemark({"crash", true, "fault"}, ending.stack, core->side,
                  {"the kernel " + ending.what + " on " + NameCore(), ""});
    }
}

void CheckLaunch()
{
    if (launch.keyTest.site != nullptr && !launch.matchedKey && !launch.isCutShort) {
        AddRemarkAt({"crash", true, "key"}, launch.keyTest.site,
                    {"the kernel has no branch for tiling key " + std::to_string(launch.key) +
                         ", so it cannot be launched",
                     "add a TILING_KEY_IS for it, or mend the host's key"});
        return;
    }
    for (const Region& region : launch.regions) {
        if (region.isExposed) {
            AddRemarkAt({"note", false, "left out"}, nullptr,
                        {"a raw pointer into " + region.name, ""});
        }
    }
    if (!launch.isCutShort) {
        CheckCoverage();
        CheckLeftoversAtEnd();
    }
}

// A launch may be followed by how to time it.
void ReadTimer(Request& request)
{
    timer.mode = static_cast<Timer::Mode>(request.Integer());
    timer.doublesSlots = request.Integer() != 0;
    timer.dropsBarriers = request.Integer() != 0;
    if (timer.mode == Timer::CENSUS) {
        StartCensus(request);
    } else if (timer.mode == Timer::CLOCKS) {
        StartClocks(request);
    }
}

std::string RunLaunch(Request& request)
{
    const int64_t seconds = request.Integer();
    secondsLeft = seconds;
    ReadLaunch(request);
    if (!chip.split || libraries[1].entry == nullptr) {
        launch.launching = Launching::VECTOR;
    } else if (launch.launching == Launching::INFERRED) {
        launch.launching = FindLaunching();
    }
    ReadTimer(request);
    const Ending ending = Guard(RunCores);
    launch.repeatedErrors = INT64_MIN;  // outside the guard, nothing may stop the run
    ReportEnding(ending, seconds);
    if (launch.isCutShort) {
        CheckCapacity();
    }
    CheckLaunch();
    for (const Region& region : launch.regions) {
        UnmapRegion(region);
    }
    Object answer;
    answer.Add("used", JoinNumbers(launch.mostUsed)).Add("remarks", Join(launch.remarks));
    answer.AddNumber("whole", !launch.isCutShort);
    answer.AddNumber("broken", ending.kind == Ending::FAULT || ending.kind == Ending::TIMEOUT);
    if (timer.mode != Timer::OFF) {
        answer.Add("timed", timer.mode == Timer::CENSUS ? DescribeCensus() : DescribeClocks());
    }
    timer.mode = Timer::OFF;
    timer.takesTurns = timer.doublesSlots = timer.dropsBarriers = false;
    return answer.Json();
}

std::string LoadLibraries(int count, char** paths)
{
    PrepareCore();  // a kernel may have a TPipe at file scope, whose constructor needs a core
    for (int index = 0; index < count; ++index) {
        Library& library = libraries[index];
        std::string error;
        library.address = LoadLibrary(paths[index], &library.handle, &error);
        if (library.address == nullptr) {
            return error;
        }
        library.entry = reinterpret_cast<void (*)(uint8_t**)>(dlsym(library.handle, "tiler_enter"));
    }
    return "";
}

}  // namespace
}  // namespace tiler

int main(int count, char** words)
{
    using namespace tiler;
    OpenWire();
    const std::string error = LoadLibraries(count - 1, words + 1);
    for (Request request; request.ReadLine();) {
        ReadChip(request);
        Answer(error.empty() ? RunLaunch(request) : Object().AddText("fatal", error).Json());
    }
    _exit(0);
}
