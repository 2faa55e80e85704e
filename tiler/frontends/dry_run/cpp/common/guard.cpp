#include "common/guard.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#include <cstdlib>
#include <exception>

namespace tiler {
namespace {

constexpr int MOST_FRAMES = 48;
constexpr uintptr_t NULL_PAGE_BYTES = 4096;
constexpr int SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF};

sigjmp_buf escape;
volatile bool guarding = false;
const void* userLibrary = nullptr;
bool (*mendFault)(const void*) = nullptr;

bool (*grantsTime)() = nullptr;

// A signal handler may not allocate, so it leaves these for RunGuarded to read.
Ending::Kind endedBy = Ending::RETURNED;
int endingSignal = 0;
uintptr_t faultAddress = 0;
void* frames[MOST_FRAMES];
int frameCount = 0;

[[noreturn]] void Escape(Ending::Kind kind)
{
    guarding = false;
    endedBy = kind;
    frameCount = kind == Ending::STOPPED ? 0 : backtrace(frames, MOST_FRAMES);
    siglongjmp(escape, 1);
}

void HandleSignal(int number, siginfo_t* info, void*)
{
    if (number == SIGSEGV && mendFault != nullptr && mendFault(info->si_addr)) {
        return;
    }
    if (!guarding) {
        if (number != SIGPROF) {
            signal(number, SIG_DFL);
            raise(number);
        }
        return;
    }
    if (number == SIGPROF && grantsTime != nullptr && grantsTime()) {
        return;
    }
    endingSignal = number;
    // A fault at an impossible address comes with none, which must not read as null.
    faultAddress = info->si_code == SEGV_MAPERR ? reinterpret_cast<uintptr_t>(info->si_addr) : ~0UL;
    Escape(number == SIGPROF ? Ending::TIMEOUT : Ending::FAULT);
}

bool InstallHandlers()
{
    static char ownStack[1 << 18];  // the fault may be that the user's stack is full
    stack_t stack{};
    stack.ss_sp = ownStack;
    stack.ss_size = sizeof(ownStack);
    sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_sigaction = HandleSignal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
    for (const int number : SIGNALS) {
        sigaction(number, &action, nullptr);
    }
    backtrace(frames, 1);  // its first call loads a library, which a handler must not do
    return true;
}

void SetTimer(double seconds)
{
    itimerval timer{};
    timer.it_value.tv_sec = static_cast<time_t>(seconds);
    timer.it_value.tv_usec = static_cast<suseconds_t>((seconds - timer.it_value.tv_sec) * 1e6);
    timer.it_interval = timer.it_value;
    setitimer(ITIMER_PROF, &timer, nullptr);
}

Stack KeepUserFrames(void* const* addresses, int count)
{
    Stack stack;
    for (int at = 0; at < count; ++at) {
        Dl_info info{};
        if (dladdr(addresses[at], &info) != 0 && info.dli_fbase == userLibrary) {
            stack.push_back(LocateCall(addresses[at]));
        }
    }
    return stack;
}

std::string DescribeEnding(double seconds)
{
    switch (endedBy) {
        case Ending::DIVISION:
            return "divides by zero";
        case Ending::TIMEOUT:
            return "does not end within " + std::to_string(static_cast<int>(seconds)) + " s";
        case Ending::FAULT:
            if (endingSignal == SIGSEGV && faultAddress < NULL_PAGE_BYTES) {
                return "follows a null pointer, such as that of an absent optional tensor";
            }
            if (endingSignal == SIGSEGV || endingSignal == SIGBUS) {
                return "touches memory that is not its own";
            }
            return endingSignal == SIGFPE ? "overflows in a division" : "aborts";
        default:
            return "";
    }
}

}  // namespace

Ending RunGuarded(const std::function<void()>& code, const void* library, double seconds,
                  bool (*mayGoOn)())
{
    grantsTime = mayGoOn;
    [[maybe_unused]] static const bool installed = InstallHandlers();
    userLibrary = library;
    if (sigsetjmp(escape, 0) != 0) {
        SetTimer(0);
        return {endedBy, DescribeEnding(seconds), KeepUserFrames(frames, frameCount)};
    }
    Ending ending;
    SetTimer(seconds);
    guarding = true;
    try {
        code();
    } catch (const std::exception& error) {
        ending = {Ending::THROWN, std::string("throws ") + error.what(), {}};
    } catch (...) {
        ending = {Ending::THROWN, "throws an exception", {}};
    }
    guarding = false;
    SetTimer(0);
    return ending;
}

void FollowLibrary(const void* library) { userLibrary = library; }

void StopRun() { Escape(Ending::STOPPED); }

Stack TakeStack()
{
    void* addresses[MOST_FRAMES];
    return KeepUserFrames(addresses, backtrace(addresses, MOST_FRAMES));
}

uint64_t LocateCall(const void* address)
{
    return static_cast<const char*>(address) - static_cast<const char*>(userLibrary) - 1;
}

void SetFaultHandler(bool (*mend)(const void*)) { mendFault = mend; }

const void* LoadLibrary(const std::string& path, void** handle, std::string* error)
{
    *handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    link_map* map = nullptr;
    if (*handle == nullptr || dlinfo(*handle, RTLD_DI_LINKMAP, &map) != 0) {
        *error = dlerror();
        return nullptr;
    }
    return reinterpret_cast<const void*>(map->l_addr);
}

// What -fsanitize=integer-divide-by-zero calls, in place of the sanitizer's own library.
extern "C" void __ubsan_handle_divrem_overflow(void*, void*, void*)
{
    if (!guarding) {
        abort();
    }
    Escape(Ending::DIVISION);
}

// What the compiler tells the sanitizer of a type, and of an index's place and types.
struct SanitizedType {
    uint16_t kind, width;
    char name[1];
};
struct SanitizedIndex {
    const char* file;
    uint32_t line, column;
    const SanitizedType *array, *index;
};

// Likewise, for -fsanitize=bounds.
extern "C" void __ubsan_handle_out_of_bounds(const SanitizedIndex* place, uintptr_t index)
{
    const bool isInt = place->index->width == (5 << 1 | 1);  // signed, of 2^5 bits
    if (guarding) {
        ReportIndex(__builtin_return_address(0), place->array->name,
                    isInt ? static_cast<int32_t>(index) : static_cast<int64_t>(index));
    }
}

}  // namespace tiler
