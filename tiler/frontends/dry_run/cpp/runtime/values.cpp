// The few values that a dry run knows: the user's `data`, and what the kernel stores as scalars.
//
// They follow plain copies through UB, so that indices and lengths arrive where they are read.
// Whatever a vector or cube instruction computes reads as zero.
#include <cstring>
#include <string_view>

#include "runtime/state.h"

namespace tiler {
namespace {

void Widen(Values& values, int64_t begin, int64_t end)
{
    const bool isEmpty = values.begin >= values.end;
    values.begin = isEmpty ? begin : std::min(values.begin, begin);
    values.end = isEmpty ? end : std::max(values.end, end);
    if (static_cast<int64_t>(values.known.size()) < end) {
        values.known.resize(end);
    }
}

bool MayHoldValues(const View& view, const Pattern& pattern)
{
    if (view.memory == Memory::GM) {
        return FindRegion(view.at)->isMapped;
    }
    const Values& values = core->values;
    return view.memory == Memory::UB && view.at < values.end &&
           values.begin < view.at + MeasureSpan(pattern);
}

// Whether one of the pipe's last instructions wrote the byte, and has one of the names, if any.
bool WasWrittenBy(Pipe pipe, const View& view, std::initializer_list<std::string_view> names = {})
{
    constexpr size_t MOST_SEARCHED = 32;
    const auto& writes = core->histories[Index(view.memory)][Index(pipe)][true].accesses;
    const auto matches = [&](const Access& each) {
        return each.begin <= view.at && view.at < each.end &&
               (names.size() == 0 ||
                std::count(names.begin(), names.end(), std::string_view(each.call.name)) > 0);
    };
    return std::any_of(writes.end() - std::min(writes.size(), MOST_SEARCHED), writes.end(),
                       matches);
}

// A float that comes of counting or of rounding is an index, and steers the kernel as integers do.
void NoteUnknown(const Call& call, const View& view, int bytes, bool isInteger)
{
    // Narrower values are data, as when a tail is moved one element at a time.
    if (bytes < 4 || launch.madeUpResult) {
        NoteMadeUp(call, isInteger, false);
        return;
    }
    const bool isWhole = isInteger || WasWrittenBy(Pipe::V, view,
                                                   {"Arange", "ArithProgression", "CreateVecIndex",
                                                    "Ceil", "Floor"});
    NoteMadeUp(call, isWhole,
               isWhole && WasWrittenBy(Pipe::V, view) && !WasWrittenBy(Pipe::MTE2, view));
}

void CopyRun(Memory to, int64_t target, Memory from, int64_t source, int64_t bytes)
{
    Values& values = core->values;
    if (from == Memory::UB) {
        Widen(values, source, source + bytes);
    }
    if (to == Memory::GM) {
        MoveGlobal(reinterpret_cast<void*>(target), values.bytes + source, bytes);
        return;
    }
    Widen(values, target, target + bytes);
    if (from == Memory::GM) {
        MoveGlobal(values.bytes + target, reinterpret_cast<void*>(source), bytes);
        memset(&values.known[target], FindRegion(source)->hasData, bytes);
    } else {
        memmove(values.bytes + target, values.bytes + source, bytes);
        memmove(&values.known[target], &values.known[source], bytes);
    }
}

}  // namespace

bool HoldsZeros(const View& view, const Pattern& pattern)
{
    const Values& values = core->values;
    const int64_t bytes = MeasureSpan(pattern);
    if (core->hasMadeUp || view.memory != Memory::UB || view.at < values.begin ||
        view.at + bytes > values.end || memchr(&values.known[view.at], 0, bytes) != nullptr) {
        return false;
    }
    const uint8_t* first = values.bytes + view.at;
    return first[0] == 0 && memcmp(first, first + 1, bytes - 1) == 0;
}

void ForgetValues(int64_t begin, const Pattern& pattern)
{
    Values& values = core->values;
    if (begin >= values.end || begin + MeasureSpan(pattern) <= values.begin) {
        return;
    }
    VisitRuns(pattern, begin, [&](int64_t at) {
        const int64_t from = std::max(at, values.begin);
        const int64_t to = std::min(at + pattern.run, values.end);
        if (from < to) {
            memset(values.bytes + from, 0, to - from);
            memset(&values.known[from], 0, to - from);
        }
    });
}

// Both accesses must have been found to lie inside their buffers.
void CopyValues(const View& to, const Pattern& written, const View& from, const Pattern& read)
{
    const bool isPlain = written.rows == read.rows && written.groups == 1 && read.groups == 1 &&
                         written.pitch >= 0 && read.pitch >= 0;
    // Outputs are large, and seldom read again.
    const bool isKept = to.memory == Memory::GM && FindRegion(to.at)->role == Region::WORKSPACE;
    if (!isPlain || !(to.memory == Memory::UB || isKept) || !MayHoldValues(from, read)) {
        return;
    }
    for (int64_t row = 0; row < read.rows; ++row) {
        CopyRun(to.memory, to.at + row * written.pitch, from.memory, from.at + row * read.pitch,
                std::min(written.run, read.run));
    }
}

void FillValues(const View& view, int64_t count, const void* value, int bytes)
{
    const int64_t end = view.at + count * bytes;
    if (view.memory != Memory::UB || count <= 0 || view.at < 0 ||
        end > std::min(view.end, MOST_TRACKED_BYTES)) {
        return;
    }
    Values& values = core->values;
    Widen(values, view.at, end);
    uint8_t* first = values.bytes + view.at;
    memcpy(first, value, bytes);
    for (int64_t done = bytes; view.at + done < end; done *= 2) {
        memcpy(first + done, first, std::min(done, end - view.at - done));
    }
    memset(&values.known[view.at], 1, end - view.at);
}

void ReadScalar(const Call& call, const View& view, void* value, int bytes, bool isInteger)
{
    memset(value, 0, bytes);
    if (!HasMemory(view.memory)) {
        return;
    }
    Start(Pipe::S);
    CountScalar(call, view);
    if (!TouchChecked(call, view, {bytes}, Use::READ, 1)) {
        return;
    }
    bool isKnown = false;
    if (view.memory == Memory::GM) {
        const Region& region = *FindRegion(view.at);
        if (region.isMapped) {
            MoveGlobal(value, reinterpret_cast<void*>(view.at), bytes);
        }
        isKnown = region.hasData;
    } else if (view.memory == Memory::UB && view.at + bytes <= core->values.end) {
        memcpy(value, core->values.bytes + view.at, bytes);
        isKnown = core->values.known[view.at] != 0;
    }
    if (!isKnown) {
        NoteUnknown(call, view, bytes, isInteger);
    }
}

void WriteScalar(const Call& call, const View& view, const void* value, int bytes)
{
    if (!HasMemory(view.memory)) {
        return;
    }
    Start(Pipe::S);
    CountScalar(call, view);
    if (!TouchChecked(call, view, {bytes}, Use::WRITE, 1)) {
        return;
    }
    if (view.memory == Memory::UB) {
        FillValues(view, 1, value, bytes);
    } else if (view.memory == Memory::GM) {
        const auto* first = static_cast<const uint8_t*>(value);
        if (FindRegion(view.at)->isMapped || std::count(first, first + bytes, 0) != bytes) {
            MoveGlobal(reinterpret_cast<void*>(view.at), value, bytes);
        }
    }
}

void* Expose(const Call& call, const View& view)
{
    if (view.memory == Memory::GM || view.memory == Memory::NONE) {
        return reinterpret_cast<void*>(view.at);
    }
    LeaveOut(call);
    MarkWritten(view.memory, view.begin, view.end);
    if (view.memory == Memory::UB && view.begin >= 0 && view.begin < view.end &&
        view.end <= MOST_TRACKED_BYTES) {
        Widen(core->values, view.begin, view.end);
    }
    return FindArena(core->arena, view.memory) + view.at;
}

}  // namespace tiler
