// The geometry of strided accesses.
#include "runtime/state.h"

namespace tiler {
namespace {

// Turns a negative stride round, and drops a dimension that does not move.
void PointForward(int64_t& count, int64_t& pitch, int64_t& begin)
{
    if (count == 1 || pitch == 0) {
        count = 1;
        pitch = 0;
    } else if (pitch < 0) {
        begin += (count - 1) * pitch;
        pitch = -pitch;
    }
}

bool MeetsRange(const Access& access, int64_t begin, int64_t end)
{
    const Pattern& pattern = access.pattern;
    for (int64_t group = 0; group < pattern.groups; ++group) {
        const int64_t first = access.begin + group * pattern.groupPitch;
        if (first >= end) {
            return false;
        }
        const int64_t shortBy = begin - (first + pattern.run) + 1;
        if (shortBy <= 0) {
            return true;
        }
        if (pattern.rows > 1) {
            const int64_t row = DivideUp(shortBy, pattern.pitch);  // the first to end after `begin`
            if (row < pattern.rows && first + row * pattern.pitch < end) {
                return true;
            }
        }
    }
    return false;
}

}  // namespace

int64_t MeasureSpan(const Pattern& pattern)
{
    return (pattern.groups - 1) * pattern.groupPitch + (pattern.rows - 1) * pattern.pitch +
           pattern.run;
}

// The same bytes, in as few runs as it can find.
void Simplify(Pattern& pattern, int64_t& begin)
{
    if (pattern.rows == 1 && pattern.groups == 1) {
        return;
    }
    PointForward(pattern.rows, pattern.pitch, begin);
    PointForward(pattern.groups, pattern.groupPitch, begin);
    if (pattern.groups > 1 && pattern.groupPitch < pattern.pitch) {
        std::swap(pattern.rows, pattern.groups);
        std::swap(pattern.pitch, pattern.groupPitch);
    }
    for (int level = 0; level < 2 && pattern.pitch <= pattern.run; ++level) {
        pattern = {pattern.run + (pattern.rows - 1) * pattern.pitch, pattern.groups,
                   pattern.groupPitch};
    }
}

bool Overlap(const Access& a, const Access& b)
{
    if (a.end <= b.begin || b.end <= a.begin) {
        return false;
    }
    const bool aIsSimpler = a.pattern.rows * a.pattern.groups <= b.pattern.rows * b.pattern.groups;
    const Access& few = aIsSimpler ? a : b;
    const Access& many = aIsSimpler ? b : a;
    bool found = false;
    VisitRuns(few.pattern, few.begin,
              [&](int64_t at) { found = found || MeetsRange(many, at, at + few.pattern.run); });
    return found;
}

View Advance(const View& view, int64_t bytes)
{
    View moved = view;
    moved.at += bytes;
    return moved;
}

}  // namespace tiler
