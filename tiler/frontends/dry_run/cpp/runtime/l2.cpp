// Which bytes of GM are in L2. A line stays until L2's room in other lines has come in after it.
#include "runtime/state.h"

namespace tiler {
namespace {

constexpr int LEAST_LINE_BITS = 9;
constexpr int64_t MOST_LINES = 1 << 24;  // beyond these, lines are taken to be longer

std::vector<std::vector<uint32_t>> placedAt;  // for each line of each region; 0 if it never was
int lineBits = LEAST_LINE_BITS;
uint32_t placed = 0;
int64_t roomLines = 0;
int64_t distinctLines = 0;

}  // namespace

void ResetL2(int64_t roomBytes)
{
    int64_t bytes = 0;
    for (const Region& region : launch.regions) {
        bytes += region.bytes;
    }
    for (lineBits = LEAST_LINE_BITS; bytes >> lineBits > MOST_LINES;) {
        ++lineBits;
    }
    placedAt.clear();
    for (const Region& region : launch.regions) {
        placedAt.emplace_back((region.bytes >> lineBits) + 1);
    }
    roomLines = roomBytes >> lineBits;
    placed = 0;
    distinctLines = 0;
}

int64_t PassThroughL2(int64_t address, const Pattern& pattern)
{
    const Region* region = FindRegion(address);
    if (region == nullptr || region->bypassesL2) {
        return 0;
    }
    std::vector<uint32_t>& lines = placedAt[region - launch.regions.data()];
    const uint32_t before = placed;
    VisitRuns(pattern, address - reinterpret_cast<int64_t>(region->base), [&](int64_t begin) {
        const int64_t last = (std::min(begin + pattern.run, region->bytes) - 1) >> lineBits;
        for (int64_t line = std::max<int64_t>(begin, 0) >> lineBits; line <= last; ++line) {
            distinctLines += lines[line] == 0;
            if (lines[line] == 0 || placed - lines[line] > roomLines) {
                lines[line] = ++placed;
            }
        }
    });
    return int64_t{placed - before} << lineBits;
}

int64_t MeasureFootprint() { return distinctLines << lineBits; }

void BypassL2(const View& view, bool bypasses)
{
    if (Region* region = FindRegion(view.at)) {
        region->bypassesL2 = bypasses;
    }
}

}  // namespace tiler
