// The tensor-based vector calls that only the 950 has.
#pragma once

#include "kernel/arch3510/registers.h"

namespace AscendC {

TILER_UNARY(Neg, SCALAR)
TILER_WITH_SCALAR(Subs, SCALAR, WRITE, TILER_ONE_TYPE, T)
TILER_WITH_SCALAR(Divs, DIV, WRITE, TILER_ONE_TYPE, T)
TILER_WITH_SCALAR(Ands, SCALAR, WRITE, TILER_ONE_TYPE, T)
TILER_WITH_SCALAR(Ors, SCALAR, WRITE, TILER_ONE_TYPE, T)
TILER_BINARY(AbsSub, ADD, WRITE, TILER_ONE_TYPE, T)

template <typename T, bool = true>
void Copy(const LocalTensor<T>& to, const LocalTensor<T>& from, tiler::U32 count)
{
    tiler::RunUnary(TILER_CALL("Copy"), tiler::Cost::SCALAR, tiler::Use::WRITE, tiler::Count(count),
                    to, from, tiler::PACKED_UNARY);
}

// A configuration may choose the precision.
template <typename T, const DivConfig&>
void Div(const LocalTensor<T>& to, const LocalTensor<T>& first, const LocalTensor<T>& second,
         tiler::I32 count)
{
    tiler::RunBinary(TILER_CALL("Div"), tiler::Cost::UNKNOWN, tiler::Use::WRITE,
                     tiler::Count(count), to, first, second, tiler::PACKED_BINARY);
}

enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false;
};

inline constexpr SortConfig DEFAULT_SORT_CONFIG;

// The library's sort may give the places that it took from, or carry indices along. Its scratch is
// not modelled.
#define TILER_SORT(Template, tensors, ...)                                                    \
    TILER_LIBRARY_CALL(                                                                       \
        Sort, (TILER_UNWRAP Template, bool = false, const SortConfig& = DEFAULT_SORT_CONFIG), \
        tensors, (tiler::U32 calCount), using namespace tiler;                                \
        const int64_t count = Take(call, "calCount", calCount);                               \
        LeaveOut({"the scratch of Sort", call.site}, !scratch.isGiven);                       \
        RunLibrary(call, scratch, {{}, Cost::UNKNOWN, count, 32},                             \
                   {Writing(to, count), Reading(from, count), __VA_ARGS__}))
TILER_SORT((typename T), (const LocalTensor<T>& to, const LocalTensor<T>& from), {})
TILER_SORT((typename T),
           (const LocalTensor<T>& to, const LocalTensor<uint32_t>& places,
            const LocalTensor<T>& from),
           Writing(places, count))
TILER_SORT((typename T, typename U),
           (const LocalTensor<T>& to, const LocalTensor<U>& carried, const LocalTensor<T>& from,
            const LocalTensor<U>& indices),
           Writing(carried, count), Reading(indices, count))

}  // namespace AscendC
