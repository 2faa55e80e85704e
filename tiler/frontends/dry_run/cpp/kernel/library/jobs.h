// What the stand-ins for the library's calls ask of the runtime.
//
// The vendor builds such a call from basic vector instructions. Its stand-in touches the operands
// and the scratch once, and is charged a recipe: about as many instructions of each cost.
#pragma once

#include "common/scratch_rules.h"
#include "kernel/runtime.h"

namespace tiler {

constexpr int COSTS = static_cast<int>(Cost::UNKNOWN) + 1;

// Written as a sum, like `2 * Cost::SCALAR + Cost::EXP`.
struct Recipe {
    uint8_t counts[COSTS] = {};

    constexpr Recipe() = default;
    constexpr Recipe(Cost cost) { counts[static_cast<int>(cost)] = 1; }
};

constexpr Recipe operator+(Recipe sum, const Recipe& more)
{
    for (int cost = 0; cost < COSTS; ++cost) {
        sum.counts[cost] += more.counts[cost];
    }
    return sum;
}
constexpr Recipe operator+(Cost one, Cost other) { return Recipe(one) + Recipe(other); }
constexpr Recipe operator*(int times, Cost cost)
{
    Recipe product;
    product.counts[static_cast<int>(cost)] = static_cast<uint8_t>(times);
    return product;
}

struct Job {
    ScratchNeed need;
    Recipe recipe;  // each of its instructions goes over all the elements
    int64_t elements;
    int bits;
    Recipe rowRecipe = {};  // each of these has one repeat for each row
    int64_t rows = 0;
};

// The tensor that a call is given as scratch. Without one, it takes the UB above the last buffer.
struct Scratch {
    bool isGiven = false;
    View view = {};
    int64_t bytes = 0;
};

struct Extent {
    View view;
    Pattern pattern;
    Use use;
};

void RunLibrary(const Call& call, const Scratch& scratch, const Job& job,
                std::initializer_list<Extent> extents);
// For work that is not modelled. It is named as left out and as unpriced, and whatever it may have
// computed in UB is no longer known.
void SkipWork(const Call& call, Pipe pipe, bool takesMemory = false);
// For a copy whose size is known, and not which bytes it touches. It is timed, and left out.
void SkipCopy(const Call& call, const View& to, const View& from, int64_t bytes);

}  // namespace tiler
