// What the scheduler of cores shares with the calls that make cores wait.
#pragma once

#include <functional>

#include "runtime/state.h"

namespace tiler {

// One core of a launch. The vector cores come first, block by block.
struct Seat {
    Side side;
    Identity identity;
};
inline std::vector<Seat> seats;

// How many of the launch's cores the chip can run at once.
size_t CountRoom();
// Lets other cores run until the condition holds.
void WaitUntil(const Call& call, const std::function<bool()>& mayGoOn);
// Lets each other core run until it yields or waits.
void YieldCore(const Call& call);
void ResetMeetings();

}  // namespace tiler
