// Holds each access against its buffer, and against what has been written there.
#include "runtime/state.h"

namespace tiler {
namespace {

// Visits the words of a bitmap of blocks, with the bits that a range of bytes covers in each,
// until a visit gives true.
template <typename Visit>
void VisitBlocks(int64_t begin, int64_t end, Visit visit)
{
    begin = std::max<int64_t>(begin, 0);
    end = std::min(end, MOST_TRACKED_BYTES);
    const int64_t first = begin / BLOCK_BYTES;
    const int64_t last = (end - 1) / BLOCK_BYTES;
    for (int64_t word = first / 64; begin < end && word <= last / 64; ++word) {
        uint64_t bits = ~0ULL;
        if (word == first / 64) {
            bits &= ~0ULL << (first % 64);
        }
        if (word == last / 64) {
            bits &= ~0ULL >> (63 - last % 64);
        }
        if (visit(static_cast<size_t>(word), bits)) {
            return;
        }
    }
}

bool IsAnyWritten(Memory memory, int64_t begin, int64_t end)
{
    const std::vector<uint64_t>& written = core->spaces[Index(memory)].written;
    bool found = end > MOST_TRACKED_BYTES;
    VisitBlocks(begin, end, [&](size_t word, uint64_t bits) {
        found = found || (word < written.size() && (written[word] & bits) != 0);
        return found;
    });
    return found;
}

std::string NameBuffer(const View& view)
{
    const std::string memory = MEMORY_NAMES[Index(view.memory)];
    return view.origin == nullptr ? memory
                                  : "the " + memory + " buffer from " + Mention(view.origin);
}

std::string NameAccess(const Call& call, const View& view, int64_t begin, int64_t end, Use use)
{
    return std::string(call.name) + (use == Use::READ ? " reads" : " writes") + " bytes " +
           WithCommas(begin - view.begin) + " to " + WithCommas(end - view.begin) + " of " +
           NameBuffer(view);
}

void ReportOutside(const Call& call, const View& view, int64_t begin, int64_t end, Use use)
{
    const bool hasWrapped = begin < view.begin || begin - view.begin > INT32_MAX;
    if (hasWrapped && launch.madeUpResult) {
        // Such as the last of a list whose length was taken as zero. What follows would mislead.
        Report(call, {"unresolved", true, "computed"}, [&] {
            return Text{std::string(call.name) +
                            " has an index below zero, after integers that the kernel computed "
                            "were taken as zeros",
                        "tiler cannot follow this path; check it by other means"};
        });
        StopLaunch();
    }
    Report(call, {"out-of-bounds", true, "buffer"}, [&] {
        return Text{NameAccess(call, view, begin, end, use) + ", which has " +
                        WithCommas(view.end - view.begin) + " B",
                    hasWrapped ? "keep the index from going below zero"
                               : "enlarge the buffer, or shorten the access",
                    std::max(end - view.end, view.begin - begin)};
    });
}

void CheckAlignment(const Call& call, const View& view, int64_t align)
{
    if ((view.at & (align - 1)) != 0) {
        Report(call, {"alignment", true, "address"}, [&] {
            return Text{std::string(call.name) + " starts at byte " +
                            WithCommas(view.at - view.begin) + " of " + NameBuffer(view) +
                            ", which is not on a " + std::to_string(align) + " B boundary",
                        "round the offset, or the pitch of the rows, up to " +
                            std::to_string(align) + " B"};
        });
    }
}

}  // namespace

void MarkWritten(Memory memory, int64_t begin, int64_t end)
{
    if (memory == Memory::UB) {
        MarkFilled(begin, end);
    }
    std::vector<uint64_t>& written = core->spaces[Index(memory)].written;
    const size_t words = DivideUp(std::min(end, MOST_TRACKED_BYTES), 64 * BLOCK_BYTES);
    if (end > 0 && written.size() < words) {
        written.resize(words);
    }
    VisitBlocks(begin, end, [&](size_t word, uint64_t bits) {
        written[word] |= bits;
        return false;
    });
}

// Gives whether the access lies inside its buffer or tensor.
bool TouchChecked(const Call& call, const View& view, Pattern pattern, Use use, int align)
{
    if (pattern.run <= 0 || pattern.rows <= 0 || pattern.groups <= 0) {
        return false;
    }
    int64_t begin = view.at;
    Simplify(pattern, begin);
    if (view.memory == Memory::GM) {
        return TouchGlobal(call, begin, pattern, use);
    }
    if (view.memory == Memory::NONE) {
        Report(call, {"out-of-bounds", true, "no buffer"}, [&] {
            return Text{std::string(call.name) + " uses a tensor that has no buffer",
                        "call InitBuffer for it on this path too"};
        });
        return false;
    }
    launch.usedCube |= core->side == Side::CUBE && view.memory != Memory::UB;
    const int64_t end = begin + MeasureSpan(pattern);
    CheckAlignment(call, view, align != 0 ? align : chip.align[Index(view.memory)]);
    if (begin < view.begin || end > view.end) {
        ReportOutside(call, view, begin, end, use);
        MarkWritten(view.memory, begin, end);  // so that one fault gives one finding
        return false;
    }
    if (use != Use::WRITE && !IsAnyWritten(view.memory, begin, end)) {
        Report(call, {"unwritten", false, "unwritten"}, [&] {
            return Text{
                NameAccess(call, view, begin, end, Use::READ) + ", which nothing has written",
                use == Use::UPDATE ? "clear it first, since the call builds on what is there"
                                   : "fill it first, unless the result is not used"};
        });
        if (view.memory == Memory::UB) {
            MarkFilled(begin, end);  // so that one fault gives one finding
        }
    }
    CheckOrder(view.memory, {begin, end, pattern, core->Tick(), call}, use != Use::READ);
    if (use != Use::READ) {
        MarkWritten(view.memory, begin, end);
        if (view.memory == Memory::UB) {
            ForgetValues(begin, pattern);
        }
    }
    return begin >= 0 && end <= MOST_TRACKED_BYTES;
}

void Touch(const Call& call, const View& view, const Pattern& pattern, Use use, int align)
{
    TouchChecked(call, view, pattern, use, align);
}

void AssumeWritten(const View& view)
{
    if (view.memory == Memory::GM) {
        if (Region* region = FindRegion(view.at)) {
            region->isOpaque = true;
        }
    } else if (view.memory != Memory::NONE) {
        MarkWritten(view.memory, view.at, view.end);
    }
}

bool StartUnpriced(const Call& call, Pipe pipe)
{
    if (!Start(pipe)) {
        return false;
    }
    Spend({Work::UNPRICED, call, pipe});
    return true;
}

bool StartMmad(const Call& call, int64_t m, int64_t n, int64_t k, int bits)
{
    if (m == 0 || n == 0 || k == 0 || !Start(Pipe::M)) {
        return false;
    }
    Spend({Work::MMAD, call, Pipe::M, {m, n, k, bits}});
    Require(call, "m", m, 0, chip.mostSide);
    Require(call, "n", n, 0, chip.mostSide);
    Require(call, "k", k, 0, chip.mostSide);
    return true;
}

}  // namespace tiler
