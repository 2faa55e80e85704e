// Whether every byte of an output is written, and whether two cores get in each other's way.
#include <tuple>

#include "runtime/state.h"

namespace tiler {
namespace {

auto NameOwner(const Stretch& stretch)
{
    return std::make_tuple(stretch.core, stretch.meetings, stretch.use);
}

// Joins the stretches of one core that touch, so that memory stays bounded.
void Merge(std::vector<Stretch>& stretches)
{
    std::sort(stretches.begin(), stretches.end(), [](const Stretch& a, const Stretch& b) {
        return std::make_pair(NameOwner(a), a.begin) < std::make_pair(NameOwner(b), b.begin);
    });
    size_t kept = 0;
    for (const Stretch& next : stretches) {
        Stretch* last = kept > 0 ? &stretches[kept - 1] : nullptr;
        if (last != nullptr && NameOwner(*last) == NameOwner(next) && next.begin <= last->end) {
            last->end = std::max(last->end, next.end);
        } else {
            stretches[kept++] = next;
        }
    }
    stretches.resize(kept);
}

std::string NameBytes(const Region& region, int64_t begin, int64_t end)
{
    return "bytes " + WithCommas(begin - region.reserved) + " to " +
           WithCommas(end - region.reserved) + " of " + region.name;
}

// The stretches must be in order of their start.
void CheckGaps(const Region& region)
{
    int64_t reached = 0, missing = 0, firstBegin = 0, firstEnd = 0;
    const void* site = nullptr;
    const auto skipTo = [&](int64_t next) {
        if (next > reached && missing == 0) {
            firstBegin = reached;
            firstEnd = next;
        }
        missing += std::max<int64_t>(next - reached, 0);
    };
    for (const Stretch& stretch : region.stretches) {
        if (stretch.use != Use::READ) {
            skipTo(stretch.begin);
            reached = std::max(reached, stretch.end);
            site = missing == 0 || site == nullptr ? stretch.site : site;
        }
    }
    skipTo(region.bytes);
    if (missing == 0) {
        return;
    }
    std::string message = "nothing writes " + NameBytes(region, firstBegin, firstEnd) +
                          ", which has " + WithCommas(region.bytes) + " B";
    if (missing > firstEnd - firstBegin) {
        message += "; " + WithCommas(missing) + " B in all are never written";
    }
    const std::string topic = "gap in " + region.name;
    AddRemarkAt({"coverage", true, topic.c_str()}, site,
                {message,
                 "look at the tails and at the split over cores; if the rest is meant to stay as "
                 "it is, give the tensor `partial: true`",
                 missing});
}

void ReportClash(const Region& region, const Stretch& first, const Stretch& second)
{
    const bool bothWrite = first.use != Use::READ && second.use != Use::READ;
    const Stretch& writer = first.use == Use::READ ? second : first;
    const Stretch& other = first.use == Use::READ ? first : second;
    const Kind kind{region.role == Region::WORKSPACE ? "race" : "coverage", true, "cores"};
    ReportLater(other.site, kind, [&] {
        const std::string bytes = NameBytes(region, second.begin, std::min(first.end, second.end));
        return Text{"core " + std::to_string(other.core) + (bothWrite ? " writes " : " reads ") +
                        bytes + ", which core " + std::to_string(writer.core) + " writes at " +
                        Mention(writer.site) + ", with nothing to order the two",
                    bothWrite ? "give each core its own bytes, or add atomically"
                              : "call SyncAll between them"};
    });
}

// The stretches must be in order of their start.
void CheckClashes(const Region& region)
{
    std::vector<const Stretch*> open;
    for (const Stretch& next : region.stretches) {
        const auto hasEnded = [&](const Stretch* each) { return each->end <= next.begin; };
        open.erase(std::remove_if(open.begin(), open.end(), hasEnded), open.end());
        for (const Stretch* each : open) {
            const bool areAlike = each->use == next.use && next.use != Use::WRITE;
            if (each->core != next.core && each->meetings == next.meetings && !areAlike) {
                ReportClash(region, *each, next);
            }
        }
        open.push_back(&next);
    }
}

}  // namespace

void AddStretches(Region& region, const Call& call, int64_t offset, const Pattern& pattern, Use use)
{
    // In a tensor, reading a neighbour's bytes to fill a block is common, and harmless.
    if (use == Use::READ && region.role != Region::WORKSPACE) {
        return;
    }
    std::vector<Stretch>& stretches = region.stretches;
    VisitRuns(pattern, offset, [&](int64_t at) {
        const Stretch next{at,           std::min(at + pattern.run, region.bytes), call.site,
                           core->number, static_cast<int16_t>(core->meetings),     use};
        Stretch* last = stretches.empty() ? nullptr : &stretches.back();
        if (next.begin >= next.end) {
            return;
        }
        if (last != nullptr && NameOwner(*last) == NameOwner(next) && last->begin <= at &&
            at <= last->end) {
            last->end = std::max(last->end, next.end);
        } else {
            stretches.push_back(next);
        }
    });
    if (stretches.size() > region.tidyAt) {
        Merge(stretches);
        region.tidyAt = 2 * stretches.size() + (1 << 16);
    }
}

void CheckCoverage()
{
    for (Region& region : launch.regions) {
        Merge(region.stretches);
        std::stable_sort(region.stretches.begin(), region.stretches.end(),
                         [](const Stretch& a, const Stretch& b) { return a.begin < b.begin; });
        const bool isWritten = !region.stretches.empty();
        const bool isOutput =
            region.role == Region::OUTPUT || (region.role == Region::UNDECLARED && isWritten);
        if (isOutput && !region.isOpaque) {
            CheckGaps(region);
        }
        if (!launch.usedCoreFlags) {
            CheckClashes(region);
        }
    }
}

}  // namespace tiler
