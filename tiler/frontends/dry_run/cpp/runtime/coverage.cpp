// Whether every byte of an output is written, and whether two cores get in each other's way.
#include <tuple>

#include "runtime/cores.h"

namespace tiler {
namespace {

auto NameOwner(const Stretch& stretch)
{
    return std::make_tuple(stretch.core, stretch.meetings, stretch.use, stretch.isZeros);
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

std::string NameSeat(int number)
{
    const Seat& seat = seats[number];
    return seat.side == Side::CUBE ? "cube core " + std::to_string(seat.identity.block)
                                   : "core " + std::to_string(number);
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
    const bool isAtomic = bothWrite && (first.use == Use::UPDATE || second.use == Use::UPDATE);
    const Stretch& writer = first.use == Use::READ ? second : first;
    const Stretch& other = first.use == Use::READ ? first : second;
    const Kind kind{region.role == Region::WORKSPACE || !bothWrite ? "race" : "coverage", true,
                    "cores"};
    ReportLater(other.site, kind, [&] {
        // Only the start of a read of an output is kept.
        const std::string bytes =
            bothWrite || region.role == Region::WORKSPACE
                ? NameBytes(region, second.begin, std::min(first.end, second.end))
                : "byte " + WithCommas(second.begin) + " of " + region.name;
        return Text{NameSeat(other.core) + (bothWrite ? " writes " : " reads ") + bytes +
                        ", which " + NameSeat(writer.core) + " writes at " + Mention(writer.site) +
                        ", with nothing to order the two",
                    isAtomic    ? "call SyncAll between clearing the bytes and adding to them"
                    : bothWrite ? "give each core its own bytes, or add atomically; it is harmless "
                                  "only if both store the same values"
                                : "call SyncAll between them"};
    });
}

void ReportSharedLine(const Region& region, const Stretch& first, const Stretch& second)
{
    ReportLater(second.site, {"race", true, "line"}, [&] {
        return Text{NameSeat(first.core) + " and " + NameSeat(second.core) +
                        " both store scalars in " +
                        NameBytes(region, second.begin, second.begin + CACHE_LINE_BYTES) +
                        "; each writes that whole line back from its cache, over the other's",
                    "give each core whole lines of 64 B, or store from UB with a copy"};
    });
}

// Flags between cores are not followed, so any that could link the two cores are taken to.
bool MayBeOrdered(const Stretch& first, const Stretch& second)
{
    if (first.core == second.core || first.meetings != second.meetings) {
        return true;
    }
    const Seat &one = seats[first.core], &other = seats[second.core];
    const bool hasCube = one.side == Side::CUBE || other.side == Side::CUBE;
    return launch.usedCoreFlags && (one.identity.block == other.identity.block ||
                                    launch.flagsLeaveBlocks || (hasCube && launch.vectorsMet));
}

// Visits each two that overlap, of two cores that nothing orders. Gives whether there were any.
// The stretches must be in order of their start.
template <typename Visit>
bool VisitClashes(const Region& region, const std::vector<Stretch>& stretches, Visit visit)
{
    bool found = false;
    std::vector<const Stretch*> open;
    for (const Stretch& next : stretches) {
        const auto hasEnded = [&](const Stretch* each) { return each->end <= next.begin; };
        open.erase(std::remove_if(open.begin(), open.end(), hasEnded), open.end());
        for (const Stretch* each : open) {
            const bool areAlike = each->use == next.use &&
                                  (next.use != Use::WRITE || (each->isZeros && next.isZeros));
            if (!areAlike && !MayBeOrdered(*each, next)) {
                visit(region, *each, next);
                found = true;
            }
        }
        open.push_back(&next);
    }
    return found;
}

// An atomic store builds on what is there. The stretches must be in order of their start.
void CheckCleared(const Region& region)
{
    const std::vector<Stretch>& stretches = region.stretches;
    int64_t cleared = 0;  // the end of the plain writes that have been passed
    auto next = stretches.begin();
    for (const Stretch& stretch : stretches) {
        if (stretch.use != Use::UPDATE) {
            continue;
        }
        for (; next != stretches.end() && next->begin <= stretch.begin; ++next) {
            cleared = next->use == Use::WRITE ? std::max(cleared, next->end) : cleared;
        }
        if (cleared <= stretch.begin) {
            ReportLater(stretch.site, {"unwritten", false, "atomic"}, [&] {
                return Text{
                    "an atomic store builds on byte " +
                        WithCommas(stretch.begin - region.reserved) + " of " + region.name +
                        ", which nothing has cleared",
                    region.role == Region::WORKSPACE
                        ? "clear it first, and call SyncAll"
                        : "clear it first, in the kernel or with InitValue in the OpDef; if "
                          "the caller does, give the tensor `partial: true`"};
            });
            return;
        }
    }
}

void SortByStart(std::vector<Stretch>& stretches)
{
    Merge(stretches);
    std::stable_sort(stretches.begin(), stretches.end(),
                     [](const Stretch& a, const Stretch& b) { return a.begin < b.begin; });
}

// Joins it to the last if it can.
void Append(std::vector<Stretch>& stretches, const Stretch& next)
{
    Stretch* last = stretches.empty() ? nullptr : &stretches.back();
    if (last != nullptr && NameOwner(*last) == NameOwner(next) && last->begin <= next.begin &&
        next.begin <= last->end) {
        last->end = std::max(last->end, next.end);
    } else {
        stretches.push_back(next);
    }
}

}  // namespace

void AddStretches(Region& region, const Call& call, int64_t offset, const Pattern& pattern, Use use)
{
    int64_t run = pattern.run;
    if (use == Use::READ && region.role == Region::OUTPUT) {
        // In a tensor, reading on into a neighbour's bytes is common, and harmless.
        run = std::max<int64_t>(run - TOLERATED_READ, 1);
    } else if (use == Use::READ && region.role != Region::WORKSPACE) {
        return;
    }
    std::vector<Stretch>& stretches = region.stretches;
    VisitRuns(pattern, offset, [&](int64_t at) {
        const Stretch next{at,
                           std::min(at + run, region.bytes),
                           call.site,
                           core->number,
                           static_cast<int16_t>(core->meetings),
                           use,
                           core->storesZeros};
        if (next.begin < next.end) {
            Append(stretches, next);
        }
    });
    if (stretches.size() > region.tidyAt) {
        Merge(stretches);
        Merge(region.lines);
        region.tidyAt = 2 * stretches.size() + (1 << 16);
    }
}

void AddCacheLine(Region& region, const Call& call, int64_t offset)
{
    const int64_t begin = offset / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
    Append(region.lines, {begin, begin + CACHE_LINE_BYTES, call.site, core->number,
                          static_cast<int16_t>(core->meetings), Use::WRITE});
}

void CheckCoverage()
{
    for (Region& region : launch.regions) {
        SortByStart(region.stretches);
        SortByStart(region.lines);
        const bool isWritten = !region.stretches.empty();
        const bool isOutput =
            region.role == Region::OUTPUT || (region.role == Region::UNDECLARED && isWritten);
        if (isOutput && !region.isOpaque) {
            CheckGaps(region);
        }
        if ((region.role == Region::OUTPUT || region.role == Region::WORKSPACE) &&
            !region.isOpaque) {
            CheckCleared(region);
        }
        if (!VisitClashes(region, region.stretches, ReportClash)) {
            VisitClashes(region, region.lines, ReportSharedLine);
        }
    }
}

}  // namespace tiler
