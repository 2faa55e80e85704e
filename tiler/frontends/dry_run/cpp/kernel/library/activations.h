// The library's activation functions. SoftMax has a file of its own.
#pragma once

#include "kernel/library/math.h"

namespace tiler {

// x / (1 + exp(-x))
constexpr Recipe SWISH = 2 * Cost::SCALAR + Cost::EXP + Cost::DIV;

}  // namespace tiler

namespace AscendC {

TILER_FUNCTION(Sigmoid, SigmoidRule, SWISH + Cost::BROADCAST, false)
TILER_FUNCTION(Silu, NO_SCRATCH, SWISH, false)
TILER_FUNCTION_OF_TWO(GeGLU, GeGLURule, SWISH + Cost::SCALAR + 3 * Cost::MUL, true)
TILER_SKIPPED_CALL(ReGlu, typename = void, bool = false)

template <typename T, bool REUSES = false>
void Swish(const LocalTensor<T>& to, const LocalTensor<T>& from, tiler::U32 count, tiler::AnyScalar)
{
    const tiler::Call call = TILER_CALL("Swish");
    tiler::Apply(call, {}, {tiler::NO_SCRATCH, tiler::SWISH, false}, REUSES,
                 tiler::Take(call, "dataSize", count), to, from);
}

TILER_LIBRARY_CALL(SwiGLU, (typename T, bool REUSES = false),
                   (TILER_UNWRAP TILER_TWO_SOURCES, tiler::AnyScalar),
                   (tiler::OptionalCount count = {}), using namespace tiler;
                   static constexpr Function function{SWIGLU_RULE, SWISH + Cost::MUL, true};
                   Apply(call, scratch, function, REUSES, count.Or(call, from), to, from, second))

#define TILER_GELU(Name, recipe)                                                             \
    TILER_LIBRARY_CALL(                                                                      \
        Name, (typename T, bool IS_PRECISE = false, bool IS_FAST = false), TILER_ONE_SOURCE, \
        (tiler::U32 count), using namespace tiler;                                           \
        static constexpr Function function{GELU_RULE, recipe, IS_PRECISE};                   \
        Apply(call, scratch, function, false, Take(call, "dataSize", count), to, from))
TILER_GELU(Gelu, SWISH + 4 * Cost::SCALAR + 4 * Cost::MUL + Cost::ADD + Cost::EXP)
TILER_GELU(FasterGelu, SWISH)
TILER_GELU(FasterGeluV2, 9 * Cost::SCALAR + 3 * Cost::MUL + Cost::DIV)

}  // namespace AscendC
