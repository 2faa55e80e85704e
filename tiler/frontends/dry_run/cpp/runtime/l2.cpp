// Which bytes of GM are in L2. A line stays until L2's room in other lines has come in after it.
#include "runtime/state.h"

namespace tiler {
namespace {

constexpr int LEAST_LINE_BITS = 9;
constexpr int64_t MOST_LINES = 1 << 23;  // beyond these, lines are taken to be longer

struct Line {
    uint32_t placedAt = 0;  // 0 if it never was
    // Copies of short rows share a line. Each pays for its own bytes, until the line is paid for.
    uint32_t unpaidBytes = 0;
};

std::vector<std::vector<Line>> regionLines;
int lineBits = LEAST_LINE_BITS;
uint32_t placed = 0;
int64_t roomLines = 0;
int64_t distinctLines = 0;

int64_t PassThroughLine(Line& line, int64_t bytes)
{
    distinctLines += line.placedAt == 0;
    if (line.placedAt == 0 || placed - line.placedAt > roomLines) {
        line = {++placed, 1U << lineBits};
    }
    const int64_t paid = std::min<int64_t>(bytes, line.unpaidBytes);
    line.unpaidBytes -= paid;
    return paid;
}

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
    regionLines.clear();
    for (const Region& region : launch.regions) {
        regionLines.emplace_back((region.bytes >> lineBits) + 1);
    }
    roomLines = roomBytes >> lineBits;
    placed = 0;
    distinctLines = 0;
}

int64_t PassThroughL2(int64_t address, const Pattern& pattern)
{
    const Region* region = FindRegion(address);
    // The kernel's own tables, which come after its arguments, are small, and left out.
    if (region == nullptr || region->bypassesL2 ||
        region >= launch.regions.data() + regionLines.size()) {
        return 0;
    }
    std::vector<Line>& lines = regionLines[region - launch.regions.data()];
    int64_t missed = 0;
    VisitRuns(pattern, address - reinterpret_cast<int64_t>(region->base), [&](int64_t begin) {
        const int64_t end = std::min(begin + pattern.run, region->bytes);
        for (int64_t at = std::max<int64_t>(begin, 0); at < end;) {
            const int64_t next = std::min(((at >> lineBits) + 1) << lineBits, end);
            missed += PassThroughLine(lines[at >> lineBits], next - at);
            at = next;
        }
    });
    return missed;
}

int64_t MeasureFootprint() { return distinctLines << lineBits; }

void BypassL2(const View& view, bool bypasses)
{
    if (Region* region = FindRegion(view.at)) {
        region->bypassesL2 = bypasses;
    }
}

}  // namespace tiler
