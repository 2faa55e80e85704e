// The bytes that a copy moves, and the pipe that moves them.
#include "runtime/state.h"

namespace tiler {
namespace {

constexpr int64_t MOST_PADDED_BYTES = (1 << 21) - 1;

Pipe FindCopyPipe(Memory to, Memory from)
{
    switch (from) {
        case Memory::GM:
            return Pipe::MTE2;
        case Memory::L1:
            return to == Memory::GM ? Pipe::MTE3 : to == Memory::FB ? Pipe::FIX : Pipe::MTE1;
        case Memory::L0C:
            return chip.capacity[Index(Memory::BIAS)] > 0 ? Pipe::FIX : Pipe::V;
        default:
            return to == Memory::GM || to == Memory::L1 ? Pipe::MTE3 : Pipe::V;
    }
}

// A copy runs on the core that has its source or, from GM, its target.
bool RunsHere(const View& to, const View& from)
{
    return HasMemory(from.memory == Memory::GM ? to.memory : from.memory);
}

// With one burst the gaps are not used, so it does not matter what was lost of them.
int64_t TakeGap(const Call& call, const char* name, const Number& gap, int64_t count)
{
    return count > 1 ? Take(call, name, gap) : 0;
}

void ReportEmptyCopy(const Call& call)
{
    if (!chip.paddedCopy) {
        Report(call, {"limit", false, "empty"}, [&] {
            return Text{std::string(call.name) +
                            " has a length of 0, which this chip does not promise to ignore",
                        "skip the call"};
        });
    }
}

void CopyInLoops(const Call& call, const View& to, const Pattern& written, const View& from,
                 const Pattern& read)
{
    const bool stores = to.memory == Memory::GM && from.memory == Memory::UB;
    if (!stores && !(to.memory == Memory::UB && from.memory == Memory::GM)) {
        Copy(call, to, written, from, read);
        return;
    }
    const auto& [inner, outer] = core->copyLoops[stores];
    for (int64_t i = 0; i < outer.count; ++i) {
        for (int64_t j = 0; j < inner.count; ++j) {
            Copy(call, Advance(to, i * outer.targetPitch + j * inner.targetPitch), written,
                 Advance(from, i * outer.sourcePitch + j * inner.sourcePitch), read);
        }
    }
}

}  // namespace

void SetCopyLoops(bool ofStores, const CopyLoop& inner, const CopyLoop& outer)
{
    core->copyLoops[ofStores] = {inner, outer};
}

void KeepPadValue() { core->hasPadValue = true; }

void Copy(const Call& call, const View& to, const Pattern& written, const View& from,
          const Pattern& read)
{
    if (!RunsHere(to, from) || read.run <= 0 || read.rows <= 0 || read.groups <= 0) {
        return;
    }
    Start(FindCopyPipe(to.memory, from.memory));
    launch.usedVector |= to.memory == Memory::UB || from.memory == Memory::UB;
    launch.usedCube |= to.memory == Memory::L1;
    CountCopy(call, to, written, from, read);
    const bool isRead = TouchChecked(call, from, read, Use::READ, 0);
    core->storesZeros = isRead && to.memory == Memory::GM && HoldsZeros(from, read);
    if (!HasMemory(to.memory)) {
        LeaveOut({"a copy into another core's memory", call.site});
    } else if (TouchChecked(call, to, written, Use::WRITE, 0) && isRead) {
        CopyValues(to, written, from, read);
        FollowCopy(call, to, written, from, read);
    }
    core->storesZeros = false;
}

void CopyElements(const Call& call, const View& to, const View& from, const Number& count, int bits)
{
    if (!RunsHere(to, from)) {
        return;
    }
    const int64_t bytes = Take(call, "count", count) * bits / 8;
    const int64_t moved = bytes / BLOCK_BYTES * BLOCK_BYTES;
    if (moved != bytes) {
        Report(call, {"alignment", true, "length"}, [&] {
            return Text{
                std::string(call.name) + " is asked for " + WithCommas(bytes) +
                    " B, and moves only whole blocks of 32 B: " + WithCommas(moved) + " B",
                chip.paddedCopy ? "use DataCopyPad, or round the count up" : "round the count up",
                bytes - moved};
        });
    }
    if (bytes == 0) {
        ReportEmptyCopy(call);
    }
    CopyInLoops(call, to, {moved}, from, {moved});
}

void CopyBlocks(const Call& call, const View& to, const View& from, const Bursts& bursts)
{
    if (!RunsHere(to, from)) {
        return;
    }
    const int64_t count = Take(call, "blockCount", bursts.count);
    // The bias table and the FixPipe buffer are filled in larger units.
    const int64_t unit = to.memory == Memory::BIAS ? 64
                         : to.memory == Memory::FB ? 128
                                                   : BLOCK_BYTES;
    const int64_t run = Take(call, "blockLen", bursts.length) * unit;
    Require(call, "blockCount", count, 0, chip.mostRows);
    if (count == 0 || run == 0) {
        ReportEmptyCopy(call);
    }
    const int64_t sourcePitch =
        run + TakeGap(call, "srcStride", bursts.sourceGap, count) * BLOCK_BYTES;
    const int64_t targetPitch = run + TakeGap(call, "dstStride", bursts.targetGap, count) * unit;
    CopyInLoops(call, to, {run, count, targetPitch}, from, {run, count, sourcePitch});
}

void CopyPadded(const Call& call, const View& to, const View& from, const Bursts& bursts, int bits,
                int64_t leftPadding, int64_t rightPadding, bool compact, bool fills)
{
    if (!RunsHere(to, from)) {
        return;
    }
    if (!chip.paddedCopy) {
        Report(call, {"limit", true, "padded"}, [&] {
            return Text{"this chip has no DataCopyPad",
                        "copy whole blocks, and let the last copy overlap the one before"};
        });
    }
    const int64_t count = Take(call, "blockCount", bursts.count);
    const int64_t run = Take(call, "blockLen", bursts.length);
    const int64_t left = leftPadding * bits / 8;
    const int64_t right = rightPadding * bits / 8;
    Require(call, "blockCount", count, 0, chip.mostRows);
    Require(call, "blockLen", run, 0, MOST_PADDED_BYTES);
    Require(call, "leftPadding, in bytes", left, 0, BLOCK_BYTES);
    Require(call, "rightPadding, in bytes", right, 0, BLOCK_BYTES);
    const int64_t sourceGap = TakeGap(call, "srcStride", bursts.sourceGap, count);
    const int64_t targetGap = TakeGap(call, "dstStride", bursts.targetGap, count);
    const int64_t padded = compact ? run : RoundUp(left + run + right, BLOCK_BYTES);
    if (from.memory == Memory::GM) {
        const int64_t pitch = compact ? run : padded + targetGap * BLOCK_BYTES;
        CopyInLoops(call, to, {padded, count, pitch}, from, {run, count, run + sourceGap});
        if (left > 0 && to.memory == Memory::UB) {
            ForgetValues(to.at, {padded, count, pitch});  // they arrived without the padding
        }
        if (!fills && !core->hasPadValue && to.memory == Memory::UB && left + run < padded) {
            VisitRuns({padded, count, pitch}, to.at,
                      [&](int64_t at) { MarkLeftover(at + left + run, at + padded); });
        }
    } else {
        const int64_t pitch = compact ? run : padded + sourceGap * BLOCK_BYTES;
        CopyInLoops(call, to, {run, count, run + targetGap}, from, {run, count, pitch});
    }
}

}  // namespace tiler
