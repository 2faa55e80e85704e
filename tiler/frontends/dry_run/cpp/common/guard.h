// Runs the user's code so that a fault, a division by zero or an endless loop ends only that run.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tiler {

// Addresses within one shared library, from the innermost call out, as addr2line takes them.
using Stack = std::vector<uint64_t>;

struct Ending {
    enum Kind { RETURNED, STOPPED, FAULT, DIVISION, TIMEOUT, THROWN };
    Kind kind = RETURNED;
    std::string what;  // as in "divides by zero"
    Stack stack;
};

// `library` is the address at which the user's code is loaded. The limit is on CPU time.
// Each time that it is reached, `mayGoOn` can grant as much again.
// After a FAULT or a TIMEOUT the heap may be broken, so the process should be started anew.
Ending RunGuarded(const std::function<void()>& code, const void* library, double seconds,
                  bool (*mayGoOn)() = nullptr);

// From now on, the user's code is in this library.
void FollowLibrary(const void* library);

// Ends the guarded run at once. No destructor runs.
[[noreturn]] void StopRun();

// The calls that led here, within the library of the guarded run.
Stack TakeStack();

// The offset in that library of the call that returns to `address`.
uint64_t LocateCall(const void* address);

// Called on an access to memory that is not mapped. It gives true if the access may be tried again.
void SetFaultHandler(bool (*mend)(const void* address));

// Each program defines this. The user's code has indexed an array, of the C++ type, past its end.
void ReportIndex(const void* site, const char* type, int64_t index);

// Opens a shared library, leaving functions that it lacks to fail when called. Gives its address.
const void* LoadLibrary(const std::string& path, void** handle, std::string* error);

}  // namespace tiler
