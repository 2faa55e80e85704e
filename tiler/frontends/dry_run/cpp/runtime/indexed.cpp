// The bytes that a gather or a scatter touches, from the values in its tensor of offsets or bits.
#include "kernel/indexed.h"

#include <cstring>

#include "runtime/state.h"

namespace tiler {
namespace {

// Null unless tiler knows every one of the bytes.
const uint8_t* FindKnown(const View& view, int64_t bytes)
{
    const Values& values = core->values;
    if (view.memory != Memory::UB || view.at < values.begin || view.at + bytes > values.end) {
        return nullptr;
    }
    return memchr(&values.known[view.at], 0, bytes) == nullptr ? values.bytes + view.at : nullptr;
}

}  // namespace

void FollowOffsets(const Call& call, const View& base, const View& offsets, const Repeats& done,
                   int64_t perRepeat, int bytes, Use use)
{
    if (done.CountElements() == 0) {
        return;
    }
    const auto countLanes = [&](int64_t repeat) {
        return repeat < done.whole ? done.lanes : done.tail;
    };
    const int64_t last = done.Count() - 1;
    Touch(call, offsets, {4 * (last * perRepeat + countLanes(last))}, Use::READ);
    uint32_t least = UINT32_MAX, most = 0;
    for (int64_t repeat = 0; repeat <= last; ++repeat) {
        const int64_t lanes = countLanes(repeat);
        const uint8_t* known = FindKnown(Advance(offsets, 4 * repeat * perRepeat), 4 * lanes);
        if (known == nullptr) {
            NoteMadeUp(call, false);
            Touch(call, base, {bytes}, use, bytes);
            if (use != Use::READ) {
                AssumeWritten(base);
            }
            return;
        }
        for (int64_t lane = 0; lane < lanes; ++lane) {
            uint32_t offset;
            memcpy(&offset, known + 4 * lane, 4);
            least = std::min(least, offset);
            most = std::max(most, offset);
        }
    }
    Touch(call, Advance(base, least), {int64_t{most} - least + bytes}, use, bytes);
}

int64_t ReadBits(const Call& call, const View& bits, int64_t length, int64_t rows, int64_t pitch)
{
    const int64_t bytes = DivideUp(length, 8);
    Touch(call, bits, {bytes, rows, pitch}, Use::READ);
    int64_t found = 0;
    for (int64_t row = 0; row < rows; ++row) {
        const uint8_t* known = FindKnown(Advance(bits, row * pitch), bytes);
        if (known == nullptr) {
            NoteMadeUp(call, true);
            return -1;
        }
        for (int64_t bit = 0; bit < length; ++bit) {
            found += known[bit / 8] >> bit % 8 & 1;
        }
    }
    return found;
}

}  // namespace tiler
