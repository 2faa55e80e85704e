// Helpers for declaring the library's calls.
#pragma once

#include "kernel/elementwise.h"
#include "kernel/library/jobs.h"

namespace tiler {

// The default of a template argument that picks an algorithm.
inline constexpr int ANY_CONFIG = 0;

// A count that may be left off, and is then the source's size.
struct OptionalCount {
    bool isGiven = false;
    Number number{0, 0};

    OptionalCount() = default;
    template <typename U, typename = std::enable_if_t<std::is_convertible_v<U, uint32_t>>>
    OptionalCount(const U& value) : isGiven(true), number(U32(value))
    {
    }
    template <typename T>
    int64_t Or(const Call& call, const AscendC::LocalTensor<T>& source) const
    {
        return isGiven ? Take(call, "calCount", number) : source.GetSize();
    }
};

// Each gives `rows` of `count` elements, `pitch` elements apart.
template <typename T>
Extent Reading(const AscendC::LocalTensor<T>& tensor, int64_t count, int64_t rows = 1,
               int64_t pitch = 0)
{
    return {tensor.Locate(), {CountBytes<T>(count), rows, CountBytes<T>(pitch)}, Use::READ};
}
template <typename T>
Extent Writing(const AscendC::LocalTensor<T>& tensor, int64_t count, int64_t rows = 1,
               int64_t pitch = 0)
{
    return {tensor.Locate(), {CountBytes<T>(count), rows, CountBytes<T>(pitch)}, Use::WRITE};
}
// A scalar in a tensor's place touches nothing.
inline Extent Reading(const AnyScalar&, int64_t) { return {{}, {0}, Use::READ}; }

// The 950 keeps what most calls compute in registers.
constexpr ScratchNeed Before950(const ScratchNeed& need) { return IS_950 ? ScratchNeed{} : need; }

// On the 910B, a call that selects by a mask keeps a constant in the reserved part of UB.
inline void NoteSelection(const Call& call)
{
    if (__NPU_ARCH__ == 2201 && AscendC::g_coreType != AscendC::AIC) {
        UseReserved(call);
    }
}

// A job that is done in float, with a cast before and after for a narrower type.
template <typename T>
constexpr Job InFloat(Job job)
{
    job.recipe = job.recipe + (sizeof(T) < 4 ? 2 : 0) * Cost::CAST;
    job.bits = 32;
    return job;
}

// For a call that takes its shape from a tiling, which is empty if only CANN could fill it in.
inline void RunOrSkip(const Call& call, const Scratch& scratch, const Job& job,
                      std::initializer_list<Extent> extents)
{
    if (job.elements > 0) {
        RunLibrary(call, scratch, job, extents);
    } else if (AscendC::g_coreType != AscendC::AIC) {
        SkipWork(call, Pipe::V, !scratch.isGiven);
        for (const Extent& extent : extents) {
            AssumeWritten(extent.view);
        }
    }
}

// An argument of a call that is not modelled may have been written, if it is a tensor.
template <typename T>
void AssumeUsed(const AscendC::LocalTensor<T>& tensor)
{
    AssumeWritten(tensor.Locate());
}
template <typename T>
void AssumeUsed(const AscendC::GlobalTensor<T>& tensor)
{
    AssumeWritten(tensor.Locate());
}
template <typename T>
void AssumeUsed(const T& argument)
{
    if constexpr (std::is_pointer_v<T> && std::is_convertible_v<T, volatile void*>) {
        AssumeWritten(ViewAddress((const void*)argument));
    }
}

// Unless such a call is given scratch, it takes some of UB, and tiler does not know how much.
template <typename Target, typename... Rest>
void SkipLibrary(const Call& call, const AscendC::LocalTensor<Target>& to, const Rest&... rest)
{
    constexpr int byteTensors = (std::is_same_v<Rest, AscendC::LocalTensor<uint8_t>> + ... + 0);
    constexpr int byteSources = std::is_same_v<Target, uint8_t> ? 1 : 0;
    if (AscendC::g_coreType != AscendC::AIC) {
        SkipWork(call, Pipe::V, byteTensors <= byteSources);
        AssumeUsed(to);
        (AssumeUsed(rest), ...);
    }
}

}  // namespace tiler

#define TILER_UNWRAP(...) __VA_ARGS__

#define TILER_TWO_FORMS(Name, Template, withScratch, without, ...)             \
    template <TILER_UNWRAP Template>                                           \
    void Name withScratch                                                      \
    {                                                                          \
        const tiler::Call call = TILER_CALL(#Name);                            \
        const tiler::Scratch scratch{true, given.Locate(), given.GetLength()}; \
        __VA_ARGS__;                                                           \
    }                                                                          \
    template <TILER_UNWRAP Template>                                           \
    void Name without                                                          \
    {                                                                          \
        const tiler::Call call = TILER_CALL(#Name);                            \
        const tiler::Scratch scratch;                                          \
        __VA_ARGS__;                                                           \
    }

// Declares a call twice: with a scratch tensor between its two lists of parameters, and without.
// Lists are in parentheses. The body follows them, and may use `call` and `scratch`.
#define TILER_LIBRARY_CALL(Name, Template, before, after, ...)                                    \
    TILER_TWO_FORMS(Name, Template,                                                               \
                    (TILER_UNWRAP before, const LocalTensor<uint8_t>& given, TILER_UNWRAP after), \
                    (TILER_UNWRAP before, TILER_UNWRAP after), __VA_ARGS__)
#define TILER_LIBRARY_CALL_ENDING_IN_SCRATCH(Name, Template, before, ...)                     \
    TILER_TWO_FORMS(Name, Template, (TILER_UNWRAP before, const LocalTensor<uint8_t>& given), \
                    before, __VA_ARGS__)

// Declares a call whose footprint is not modelled, with the given template parameters.
#define TILER_SKIPPED_CALL(Name, ...)                             \
    template <__VA_ARGS__, typename Target, typename... Rest>     \
    void Name(const LocalTensor<Target>& to, const Rest&... rest) \
    {                                                             \
        tiler::SkipLibrary(TILER_CALL(#Name), to, rest...);       \
    }
