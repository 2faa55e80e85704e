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

}  // namespace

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
        // Sources first, so that an operand that is both is seen to be read before it is written.
        for (const bool reading : {true, false}) {
            for (const Operand& operand : operands) {
                if ((operand.use == Use::READ) == reading) {
                    TouchOperand(call, operand, repeats);
                }
            }
        }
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
