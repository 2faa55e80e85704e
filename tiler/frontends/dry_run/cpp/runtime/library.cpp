// The scratch, the footprint and the instructions of a call of the library.
#include "kernel/library/jobs.h"
#include "runtime/state.h"

namespace tiler {
namespace {

// Gives how many bytes the call has to work in.
int64_t UseScratch(const Call& call, const Scratch& scratch, const ScratchNeed& need)
{
    const View view = scratch.isGiven ? scratch.view : TakeSpare(call, Memory::UB, need.least);
    int64_t bytes = view.end - view.at;
    if (scratch.isGiven && need.most > need.least) {
        bytes = std::min(bytes, scratch.bytes);  // it sizes its pieces by the tensor's length
    }
    if (bytes >= need.least || view.memory == Memory::NONE) {
        Touch(call, view, {need.least}, Use::WRITE);
        return bytes;
    }
    Report(call, {"out-of-bounds", true, "scratch"}, [&] {
        return Text{std::string(call.name) + " needs at least " + WithCommas(need.least) +
                        " B of scratch, and is given " + WithCommas(std::max<int64_t>(bytes, 0)) +
                        " B",
                    "enlarge that tensor", need.least - bytes};
    });
    return need.least;
}

void SpendRecipe(const Call& call, const Recipe& recipe, int64_t repeats, int bits)
{
    for (int cost = 0; cost < COSTS; ++cost) {
        for (int count = 0; count < recipe.counts[cost]; ++count) {
            StartVector(call, static_cast<Cost>(cost), repeats, bits);
        }
    }
}

// Less scratch means more pieces, and each instruction starts again for each piece.
void SpendJob(const Call& call, const Job& job, int64_t scratchBytes)
{
    const int64_t repeats = DivideUp(job.elements * job.bits, 8 * REPEAT_BYTES);
    const int64_t pieces = std::clamp<int64_t>(
        DivideUp(job.need.most, std::max<int64_t>(scratchBytes, 1)), 1, repeats);
    for (int64_t piece = 0; piece < pieces; ++piece) {
        const auto share = [&](int64_t all) { return all / pieces + (piece < all % pieces); };
        SpendRecipe(call, job.recipe, share(repeats), job.bits);
        SpendRecipe(call, job.rowRecipe, share(job.rows), job.bits);
    }
}

}  // namespace

void RunLibrary(const Call& call, const Scratch& scratch, const Job& job,
                std::initializer_list<Extent> extents)
{
    if (job.elements <= 0 || !Start(Pipe::V)) {
        return;
    }
    const auto touch = [&](bool reading) {
        for (const Extent& extent : extents) {
            if ((extent.use == Use::READ) == reading) {
                Touch(call, extent.view, extent.pattern, extent.use);
            }
        }
    };
    touch(true);
    const int64_t scratchBytes =
        job.need.least > 0 ? UseScratch(call, scratch, job.need) : INT32_MAX;
    touch(false);
    if (timer.mode != Timer::OFF && job.elements <= MOST_TRACKED_BYTES) {
        SpendJob(call, job, scratchBytes);
    }
    SetCounterMode(false);
    SetMaskRegister(~0ULL, ~0ULL);
}

void SkipCopy(const Call& call, const View& to, const View& from, int64_t bytes)
{
    LeaveOut(call);
    if (Start(Pipe::MTE1)) {
        CountCopy(call, to, {bytes}, from, {bytes});
    }
}

void SkipWork(const Call& call, Pipe pipe, bool takesMemory)
{
    LeaveOut(call, takesMemory);
    StartUnpriced(call, pipe);
    Values& values = core->values;
    if (values.begin < values.end) {
        std::fill(values.known.begin() + values.begin, values.known.begin() + values.end, 0);
    }
}

}  // namespace tiler
