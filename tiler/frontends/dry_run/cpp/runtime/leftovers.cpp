// Follows the bytes of UB that hold leftovers: whatever was there before, and is no result.
//
// Working on them is common and harmless, as when a count is rounded up. So they are followed
// through the vector instructions, and reported only where they spoil a sum or stay in an output.
// Where it is unsure, a byte counts as filled.
#include <cstring>

#include "runtime/state.h"

namespace tiler {
namespace {

// For each block of UB, how many bytes at its start are filled.
uint8_t* FindFillings()
{
    if (core->fillings.empty()) {
        core->fillings.resize(DivideUp(chip.capacity[Index(Memory::UB)], BLOCK_BYTES));
    }
    return core->fillings.data();
}

bool IsFollowed(int64_t begin, int64_t end)
{
    return 0 <= begin && begin < end && end <= chip.capacity[Index(Memory::UB)];
}

// The first byte of the range that holds a leftover, or else its end.
int64_t FindLeftover(int64_t begin, int64_t end)
{
    static const std::vector<uint8_t> full(MOST_TRACKED_BYTES / BLOCK_BYTES, BLOCK_BYTES);
    if (!IsFollowed(begin, end)) {
        return end;
    }
    const uint8_t* fillings = FindFillings();
    const int64_t last = (end - 1) / BLOCK_BYTES;
    int64_t block = begin / BLOCK_BYTES;
    if (memcmp(fillings + block, full.data(), last - block) == 0) {
        block = last;
    }
    while (block < last && fillings[block] == BLOCK_BYTES) {
        ++block;
    }
    return std::clamp(block * BLOCK_BYTES + fillings[block], begin, end);
}

// The end of the last filled byte of the range, or else its start.
int64_t FindFilledEnd(const uint8_t* fillings, int64_t begin, int64_t end)
{
    for (int64_t block = (end - 1) / BLOCK_BYTES; block >= begin / BLOCK_BYTES; --block) {
        if (fillings[block] > 0) {
            return std::clamp(block * BLOCK_BYTES + fillings[block], begin, end);
        }
    }
    return begin;
}

// For each block of `bytes` of the target, how many bytes come from filled ones of the source.
void TraceSource(const Operand& source, int targetBits, int64_t bytes, std::vector<uint8_t>& traced)
{
    const uint8_t* fillings = FindFillings();
    const int64_t blocks = DivideUp(bytes, BLOCK_BYTES);
    if (source.bits == targetBits) {
        const uint8_t* first = fillings + source.view.at / BLOCK_BYTES;
        traced.assign(first, first + blocks);
        return;
    }
    const int64_t step = BLOCK_BYTES * source.bits / targetBits;
    const int64_t end = source.view.at + DivideUp(bytes * source.bits, targetBits);
    traced.resize(blocks);
    for (int64_t block = 0; block < blocks; ++block) {
        const int64_t at = source.view.at + block * step;
        const int64_t filled = FindFilledEnd(fillings, at, std::min(at + step, end)) - at;
        traced[block] = filled == step ? BLOCK_BYTES : DivideUp(filled * BLOCK_BYTES, step);
    }
}

void AddWrittenRange(std::map<int64_t, int64_t>& ranges, int64_t begin, int64_t end)
{
    auto next = ranges.upper_bound(begin);
    if (next != ranges.begin() && std::prev(next)->second >= begin) {
        begin = std::prev(next)->first;
        end = std::max(end, std::prev(next)->second);
    }
    for (; next != ranges.end() && next->first <= end; next = ranges.erase(next)) {
        end = std::max(end, next->second);
    }
    ranges[begin] = end;
}

// What lies past a tensor's end, or in a part of the workspace that nothing wrote, is left over.
void FollowLoad(const View& to, const Region& region, int64_t offset, int64_t bytes)
{
    const int64_t shift = to.at - offset, end = offset + bytes;
    MarkLeftover(region.bytes + shift, end + shift);
    if (region.role != Region::WORKSPACE || region.isOpaque || offset < region.reserved) {
        return;
    }
    auto range = region.written.upper_bound(offset);
    if (range != region.written.begin()) {
        offset = std::max(offset, std::prev(range)->second);
    }
    for (; range != region.written.end() && range->first < end; ++range) {
        MarkLeftover(offset + shift, range->first + shift);
        offset = range->second;
    }
    MarkLeftover(offset + shift, end + shift);
}

void FollowStore(const Call& call, Region& region, int64_t offset, const Pattern& written,
                 const View& from, const Pattern& read)
{
    const bool mustBeRight = region.role == Region::OUTPUT || region.role == Region::UNDECLARED ||
                             (region.role == Region::PARTLY_WRITTEN && core->atomic);
    const int64_t readEnd = from.at + MeasureSpan(read);
    if (!mustBeRight || region.spoilt || FindLeftover(from.at, readEnd) == readEnd) {
        return;
    }
    for (int64_t row = 0; row < read.rows; ++row) {
        const int64_t source = from.at + row * read.pitch, target = offset + row * written.pitch;
        const int64_t bytes = std::min({read.run, written.run, region.bytes - target});
        const int64_t good = FindLeftover(source, source + bytes) - source;
        if (good < bytes) {
            region.spoilt = {call, target + good, source + good - from.begin, from.origin};
            return;
        }
    }
}

}  // namespace

void MarkFilled(int64_t begin, int64_t end)
{
    begin = std::max<int64_t>(begin, 0);
    end = std::min(end, chip.capacity[Index(Memory::UB)]);
    if (begin < end) {
        uint8_t* fillings = FindFillings();
        const int64_t first = begin / BLOCK_BYTES, last = (end - 1) / BLOCK_BYTES;
        memset(fillings + first, BLOCK_BYTES, last - first);
        fillings[last] = std::max<int64_t>(fillings[last], end - last * BLOCK_BYTES);
    }
}

void MarkLeftover(int64_t begin, int64_t end)
{
    if (IsFollowed(begin, end)) {
        uint8_t* fillings = FindFillings();
        for (int64_t block = begin / BLOCK_BYTES; block < end / BLOCK_BYTES; ++block) {
            fillings[block] = std::clamp<int64_t>(begin - block * BLOCK_BYTES, 0, fillings[block]);
        }
    }
}

std::vector<uint8_t> TraceLeftovers(const Call& call, Cost cost, const Operand& target,
                                    std::initializer_list<Operand> operands, int64_t elements)
{
    // A product or an And may be meant to clear them, with zeros in its other source.
    const bool oneSpoils = cost != Cost::MUL && strcmp(call.name, "And") != 0;
    const int64_t bytes = DivideUp(elements * target.bits, 8);
    std::vector<uint8_t> result, traced;
    for (const Operand& source : operands) {
        if (source.use != Use::READ) {
            continue;
        }
        const int64_t end = source.view.at + DivideUp(elements * source.bits, 8);
        if (source.view.memory != Memory::UB || FindLeftover(source.view.at, end) == end) {
            if (!oneSpoils) {
                return {};
            }
            continue;
        }
        TraceSource(source, target.bits, bytes, traced);
        for (size_t block = 0; block < result.size(); ++block) {
            traced[block] = oneSpoils ? std::min(traced[block], result[block])
                                      : std::max(traced[block], result[block]);
        }
        result.swap(traced);
    }
    return result;
}

void PassLeftovers(const Operand& target, int64_t elements, const std::vector<uint8_t>& traced)
{
    const int64_t bytes = DivideUp(elements * target.bits, 8);
    if (traced.empty() || !IsFollowed(target.view.at, target.view.at + bytes)) {
        return;
    }
    uint8_t* fillings = FindFillings() + target.view.at / BLOCK_BYTES;
    const int64_t whole = bytes / BLOCK_BYTES, rest = bytes % BLOCK_BYTES;
    memcpy(fillings, traced.data(), whole);
    if (rest > 0 && fillings[whole] <= rest) {
        fillings[whole] = std::min(fillings[whole], traced[whole]);
    }
}

void FollowCopy(const Call& call, const View& to, const Pattern& written, const View& from,
                const Pattern& read)
{
    if (written.rows != read.rows || written.groups != 1 || read.groups != 1) {
        return;
    }
    if (from.memory == Memory::UB && to.memory == Memory::GM) {
        Region& region = *FindRegion(to.at);
        FollowStore(call, region, region.Locate(to.at), written, from, read);
    } else if (from.memory == Memory::GM && to.memory == Memory::UB && read.rows == 1) {
        const Region& region = *FindRegion(from.at);
        FollowLoad(to, region, region.Locate(from.at), read.run);
    }
}

void NoteGlobalWrite(Region& region, int64_t begin, int64_t end, bool isAtomic)
{
    if (region.role == Region::WORKSPACE) {
        AddWrittenRange(region.written, begin, end);
    } else if (region.spoilt && !isAtomic && begin <= region.spoilt->at &&
               region.spoilt->at < end) {
        region.spoilt.reset();  // rows that are stored in whole blocks mend each other's tails
    }
}

void CheckSummed(const Call& call, const View& view, int64_t bytes)
{
    const int64_t first = FindLeftover(view.at, view.at + bytes);
    if (first < view.at + bytes && IsMaskUnbroken() && !launch.madeUpInteger) {
        Report(call, {"unwritten", false, "summed"}, [&] {
            return Text{std::string(call.name) + " adds up " + WithCommas(bytes) +
                            " B, and those from byte " + WithCommas(first - view.at) +
                            " are padding or leftovers",
                        "sum only the valid elements, or clear the rest first"};
        });
    }
}

void CheckLeftoversAtEnd()
{
    for (const Region& region : launch.regions) {
        if (!region.spoilt || region.isOpaque || launch.madeUpInteger) {
            continue;
        }
        const Spoilt& spoilt = *region.spoilt;
        const std::string buffer =
            spoilt.origin == nullptr ? "UB" : "the UB buffer from " + Mention(spoilt.origin);
        ReportLater(spoilt.store.site, {"unwritten", false, "stored"}, [&] {
            return Text{std::string(spoilt.store.name) + " stores leftovers in " + region.name +
                            " from byte " + WithCommas(spoilt.at) + ": byte " +
                            WithCommas(spoilt.source) + " of " + buffer +
                            " holds nothing that was loaded or computed",
                        "look for a load, a count or a repeat that drops the tail, a wrong stride, "
                        "or workspace that is read before it is written"};
        });
    }
}

}  // namespace tiler
