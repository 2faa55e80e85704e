// The bytes that a vector instruction touches, from its mask, its repeats and its strides.
#include "runtime/state.h"

namespace tiler {
namespace {

int64_t CountBytes(int64_t elements, int bits) { return DivideUp(elements * bits, 8); }

// How far into a repeat the mask register reaches.
int64_t MeasureMask(int64_t perRepeat)
{
    if (core->maskLength >= 0) {
        return std::min(core->maskLength, perRepeat);
    }
    if (core->maskHigh == ~0ULL && core->maskLow == ~0ULL) {
        return perRepeat;
    }
    int64_t reach = core->maskLow != 0 ? 64 - __builtin_clzll(core->maskLow) : 0;
    if (perRepeat > 64 && core->maskHigh != 0) {
        reach = 128 - __builtin_clzll(core->maskHigh);
    }
    return std::min(reach, perRepeat);
}

Repeats Resolve(const Call& call, const Lanes& lanes, int64_t perRepeat)
{
    if (lanes.kind == Lanes::COUNT) {
        const int64_t count = std::max<int64_t>(Take(call, "count", lanes.count), 0);
        Require(call, "count", lanes.count.kept, 0, UINT32_MAX);
        // The forms that take a count leave the mask as it is after a reset.
        SetCounterMode(false);
        SetMaskRegister(~0ULL, ~0ULL);
        return {count / perRepeat, perRepeat, count % perRepeat, true};
    }
    if (lanes.kind == Lanes::BITS) {
        SetMaskRegister(lanes.bits[1], lanes.bits[0]);
    } else if (lanes.kind == Lanes::FIRST) {
        SetMaskLength(lanes.count.kept);
        if (!core->counterMode) {
            Require(call, "mask", lanes.count.kept, 0, perRepeat);
        }
    }
    const int64_t count =
        core->maskLength >= 0 ? core->maskLength : static_cast<uint32_t>(core->maskLow);
    if (core->counterMode && !lanes.countsOneRepeat) {
        return {count / perRepeat, perRepeat, count % perRepeat, false};
    }
    const int64_t repeats = Take(call, "repeatTime", lanes.repeats);
    Require(call, "repeatTime", repeats, 0, chip.mostRepeats);
    const int64_t reach = core->counterMode ? count : MeasureMask(perRepeat);
    return {std::max<int64_t>(repeats, 0), reach, 0, false};
}

void TouchRepeats(const Call& call, const Operand& operand, int64_t first, int64_t repeats,
                  int64_t lanes)
{
    if (repeats == 0 || lanes == 0) {
        return;
    }
    const int64_t bytes = CountBytes(lanes, operand.bits);
    const int64_t blocks = DivideUp(bytes, BLOCK_BYTES);
    const int64_t blockStride = blocks > 1 ? Take(call, "a block stride", operand.blockStride) : 1;
    const int64_t repeatStride =
        first + repeats > 1 ? Take(call, "a repeat stride", operand.repeatStride) : 0;
    const int64_t pitch = repeatStride * BLOCK_BYTES;
    const Pattern pattern =
        blockStride == 1 ? Pattern{bytes, repeats, pitch}
                         : Pattern{BLOCK_BYTES, blocks, blockStride * BLOCK_BYTES, repeats, pitch};
    Touch(call, Advance(operand.view, first * pitch), pattern, operand.use);
}

void TouchOperand(const Call& call, const Operand& operand, const Repeats& repeats)
{
    if (repeats.isPacked) {
        Touch(call, operand.view, {CountBytes(repeats.CountElements(), operand.bits)}, operand.use);
    } else {
        TouchRepeats(call, operand, 0, repeats.whole, repeats.lanes);
        TouchRepeats(call, operand, repeats.whole, 1, repeats.tail);
    }
}

// The operand that it writes, if the instruction works through plain arrays, element by element.
const Operand* FindPlainTarget(std::initializer_list<Operand> operands, const Repeats& repeats)
{
    const Operand* target = nullptr;
    for (const Operand& operand : operands) {
        const bool repeatsTouch =
            repeats.Count() == 1 ||
            operand.repeatStride.kept * BLOCK_BYTES * 8 == repeats.lanes * operand.bits;
        const bool isPlain = repeats.isPacked || (operand.blockStride.kept == 1 && repeatsTouch);
        const View& view = operand.view;
        const bool isSound =
            view.memory == Memory::UB && view.at % BLOCK_BYTES == 0 &&
            view.at + CountBytes(repeats.CountElements(), operand.bits) <= view.end;
        if (!isPlain || !isSound) {
            return nullptr;
        }
        target = operand.use == Use::READ ? target : &operand;
    }
    return IsMaskUnbroken() && repeats.CountElements() > 0 ? target : nullptr;
}

// A target may overlap a source, unless a repeat writes what a later one has yet to read.
void CheckOverlap(const Call& call, const Operand& target, const Operand& source,
                  const Repeats& repeats)
{
    const int64_t targetPitch = CountBytes(repeats.lanes, target.bits);
    const int64_t sourcePitch = CountBytes(repeats.lanes, source.bits);
    const int64_t sourceEnd = source.view.at + CountBytes(repeats.CountElements(), source.bits);
    const bool staysBehind = target.view.at <= source.view.at && targetPitch <= sourcePitch;
    if (staysBehind || sourceEnd <= target.view.at ||
        target.view.at + repeats.whole * targetPitch <= source.view.at) {
        return;
    }
    for (int64_t repeat = 1; repeat < repeats.Count(); ++repeat) {
        const int64_t read = source.view.at + repeat * sourcePitch;
        if (read < target.view.at + repeat * targetPitch &&
            target.view.at < std::min(read + sourcePitch, sourceEnd)) {
            Report(call, {"race", true, "overlap"}, [&] {
                return Text{std::string(call.name) + " writes over its own source: repeat " +
                                WithCommas(repeat) + " reads bytes that an earlier one has written",
                            "write to another buffer, or put the source at the target's end"};
            });
            return;
        }
    }
}

void TouchOperands(const Call& call, Cost cost, std::initializer_list<Operand> operands,
                   const Repeats& repeats)
{
    const Operand* target = FindPlainTarget(operands, repeats);
    // Sources first, so that an operand that is both is seen to be read before it is written.
    for (const Operand& operand : operands) {
        if (operand.use == Use::READ) {
            TouchOperand(call, operand, repeats);
            if (target != nullptr) {
                CheckOverlap(call, *target, operand, repeats);
            }
        }
    }
    std::vector<uint8_t> traced;
    if (target != nullptr && cost != Cost::SELECT) {  // Select is how leftovers are got rid of
        traced = TraceLeftovers(call, cost, *target, operands, repeats.CountElements());
    }
    for (const Operand& operand : operands) {
        if (operand.use != Use::READ) {
            TouchOperand(call, operand, repeats);
        }
    }
    if (!traced.empty()) {
        PassLeftovers(*target, repeats.CountElements(), traced);
    }
}

}  // namespace

bool IsMaskUnbroken()
{
    const uint64_t low = core->maskLow, high = core->maskHigh;
    const bool startsAtFirstLane = (low & (low + 1)) == 0 && (high & (high + 1)) == 0;
    return core->maskLength >= 0 || core->counterMode ||
           (startsAtFirstLane && (high == 0 || low == ~0ULL));
}

void ReportDropped(const Call& call, int64_t count, int64_t dropped)
{
    if (core->side != Side::CUBE) {
        Report(call, {"alignment", false, "compared"}, [&] {
            return Text{std::string(call.name) + " is given a count of " + WithCommas(count) +
                            ", and takes only whole repeats of 256 B, so the last " +
                            WithCommas(dropped) + " may not be compared",
                        "round the count, and the buffers, up to 256 B"};
        });
    }
}

bool StartVector(const Call& call, Cost cost, int64_t repeats, int bits)
{
    if (repeats <= 0 || !Start(Pipe::V)) {
        return false;
    }
    Spend({Work::VECTOR, call, Pipe::V, {repeats, bits, Index(cost)}});
    return true;
}

Repeats RunVector(const Call& call, Cost cost, const Lanes& lanes,
                  std::initializer_list<Operand> operands)
{
    if (core->side == Side::CUBE) {
        return {0, 0, 0, true};
    }
    int widest = 8;
    for (const Operand& operand : operands) {
        widest = std::max(widest, operand.bits);
    }
    const int64_t perRepeat = 8 * REPEAT_BYTES / widest;
    const Repeats repeats = Resolve(call, lanes, perRepeat);
    const int64_t passes = std::max<int64_t>(DivideUp(repeats.lanes, perRepeat), 1);
    if (StartVector(call, cost, repeats.Count() * passes, widest)) {
        TouchOperands(call, cost, operands, repeats);
    }
    return repeats;
}

void SetMaskRegister(uint64_t high, uint64_t low)
{
    core->maskHigh = high;
    core->maskLow = low;
    core->maskLength = -1;
}

void SetMaskLength(int64_t length) { core->maskLength = std::max<int64_t>(length, 0); }

void SetCounterMode(bool on) { core->counterMode = on; }

}  // namespace tiler
