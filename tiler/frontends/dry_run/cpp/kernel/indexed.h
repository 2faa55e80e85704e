// What the stand-ins ask of the runtime for instructions that are steered by a tensor's values.
#pragma once

#include "kernel/runtime.h"

namespace tiler {

// Reads an offset in bytes for each element of `done`, of which a repeat has room for `perRepeat`,
// and touches `bytes` of `base` at each.
void FollowOffsets(const Call& call, const View& base, const View& offsets, const Repeats& done,
                   int64_t perRepeat, int bytes, Use use);
// Reads `rows` of `length` bits. Gives how many are set, or -1 if that is not known.
int64_t ReadBits(const Call& call, const View& bits, int64_t length, int64_t rows, int64_t pitch);

}  // namespace tiler
