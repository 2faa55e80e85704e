// The library's elementwise mathematics.
#pragma once

#include "kernel/library/calls.h"

namespace tiler {

// How one such call is done. Recipes of `Cost::UNKNOWN` are named as unpriced.
struct Function {
    ScratchRule rule;
    Recipe recipe;
    bool isInFloat;
};

#define TILER_NAME_RULE(Name, ...) constexpr ScratchRule Name##Rule = {__VA_ARGS__};
TILER_HELPERS_WITH_RULE(TILER_NAME_RULE)
constexpr ScratchRule NO_SCRATCH = {0, 0, 0, false};
constexpr ScratchRule RoundRule =
    __NPU_ARCH__ == 2002 ? ScratchRule{2, 1, 1, false} : ScratchRule{1, 0, 0, false};

template <typename T, typename... Sources>
void Apply(const Call& call, const Scratch& scratch, const Function& function, bool reuses,
           int64_t count, const AscendC::LocalTensor<T>& to, const Sources&... sources)
{
    const Job job{Before950(function.rule.Measure(count, sizeof(T), reuses)), function.recipe,
                  count, BITS<T>};
    if (function.recipe.counts[static_cast<int>(Cost::SELECT)] > 0) {
        NoteSelection(call);
    }
    RunLibrary(call, scratch, function.isInFloat ? InFloat<T>(job) : job,
               {Writing(to, count), Reading(sources, count)...});
}

// Each copy of the source takes at least 64 elements, and a mask one repeat more.
template <typename T, typename Base, typename Exponent>
void Raise(const Call& call, const Scratch& scratch, int64_t count,
           const AscendC::LocalTensor<T>& to, const Base& base, const Exponent& exponent)
{
    constexpr bool hasScalar = !std::is_same_v<Base, Exponent>;
    constexpr int more = __NPU_ARCH__ == 2002 ? 1 : 0;
    constexpr bool isInteger = std::is_integral_v<T>;
    constexpr int64_t copies =
        sizeof(T) == 2 ? 14 + 2 * more : (isInteger ? 6 : 4) + hasScalar + more;
    const auto measure = [](int64_t elements) {
        return copies * CountBytes<T>(elements > 64 ? elements : 64) + (isInteger ? 0 : 256);
    };
    const ScratchNeed need = !IS_950     ? ScratchNeed{measure(1), measure(count)}
                             : isInteger ? ScratchNeed{}
                                         : ScratchNeed{12 * count};
    // An integer power loops over the bits of the largest exponent.
    constexpr Recipe recipe = isInteger ? Recipe(Cost::UNKNOWN)
                                        : Cost::LN + Cost::MUL + Cost::EXP + 8 * Cost::SCALAR +
                                              2 * Cost::CAST + 12 * Cost::SELECT;
    NoteSelection(call);
    RunLibrary(call, scratch, InFloat<T>({need, recipe, count, 32}),
               {Writing(to, count), Reading(base, count), Reading(exponent, count)});
}

}  // namespace tiler

#define TILER_WITH_CONFIG (typename T, bool REUSES = false, const auto& = tiler::ANY_CONFIG)
#define TILER_ONE_SOURCE (const LocalTensor<T>& to, const LocalTensor<T>& from)
#define TILER_TWO_SOURCES \
    (const LocalTensor<T>& to, const LocalTensor<T>& from, const LocalTensor<T>& second)

#define TILER_APPLY(how, ...)                             \
    using namespace tiler;                                \
    static constexpr Function function{TILER_UNWRAP how}; \
    Apply(call, scratch, function, REUSES, __VA_ARGS__)

// The arguments after the name are those of a `tiler::Function`. The last form has the vendor's
// exact type, for kernels that pass the function as a pointer.
#define TILER_FUNCTION(Name, ...)                                                           \
    TILER_LIBRARY_CALL(Name, TILER_WITH_CONFIG, TILER_ONE_SOURCE,                           \
                       (tiler::OptionalCount count = {}),                                   \
                       TILER_APPLY((__VA_ARGS__), count.Or(call, from), to, from))          \
    template <typename T, bool REUSES = false, const auto& = tiler::ANY_CONFIG, typename N, \
              typename = std::enable_if_t<std::is_same_v<N, uint32_t>>>                     \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, N count)                \
    {                                                                                       \
        const tiler::Call call = TILER_CALL(#Name);                                         \
        const tiler::Scratch scratch;                                                       \
        TILER_APPLY((__VA_ARGS__), count, to, from);                                        \
    }

#define TILER_FUNCTION_OF_TWO(Name, ...)                           \
    TILER_LIBRARY_CALL(Name, TILER_WITH_CONFIG, TILER_TWO_SOURCES, \
                       (tiler::OptionalCount count = {}),          \
                       TILER_APPLY((__VA_ARGS__), count.Or(call, from), to, from, second))

namespace AscendC {

#define TILER_ALGORITHMS(Name, first, second) \
    enum class Name##Algo{first, second};     \
    struct Name##Config {                     \
        Name##Algo algo = Name##Algo::first;  \
    };
TILER_ALGORITHMS(Tanh, INTRINSIC, SUBSECTION_COMPENSATION)
TILER_ALGORITHMS(Erf, PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION)
TILER_ALGORITHMS(Sin, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
TILER_ALGORITHMS(Cos, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
TILER_ALGORITHMS(Power, INTRINSIC, DOUBLE_FLOAT_TECH)

TILER_FUNCTION(Tanh, TanhRule, 5 * Cost::SCALAR + Cost::EXP + Cost::DIV, true)
TILER_FUNCTION(Erf, ErfRule, 13 * Cost::SCALAR + 10 * Cost::MUL + Cost::DIV, true)
TILER_FUNCTION(Sin, SinRule, 14 * Cost::SCALAR + 6 * Cost::MUL + 5 * Cost::ADD + 2 * Cost::CAST,
               true)
TILER_FUNCTION(Cos, CosRule, 19 * Cost::SCALAR + 6 * Cost::MUL + 6 * Cost::ADD + 2 * Cost::CAST,
               true)
TILER_FUNCTION(Log, LogRule, Cost::LN, false)
TILER_FUNCTION(Log2, Log2Rule, Cost::LN + Cost::SCALAR, true)
TILER_FUNCTION(Log10, Log10Rule, Cost::LN + Cost::SCALAR, false)
TILER_FUNCTION(Sign, SignRule, 3 * Cost::BROADCAST + 4 * Cost::SELECT + Cost::ADD, false)
TILER_FUNCTION(Floor, FloorRule, Cost::CAST, true)
TILER_FUNCTION(Ceil, CeilRule, Cost::CAST, true)
TILER_FUNCTION(Round, RoundRule, Cost::CAST, true)
TILER_FUNCTION(Trunc, TruncRule, Cost::CAST, true)
TILER_FUNCTION(Frac, FracRule, Cost::CAST + Cost::ADD, true)
TILER_FUNCTION_OF_TWO(Xor, XorRule, 3 * Cost::ADD + Cost::SCALAR, false)

#define TILER_UNPRICED_FUNCTION(Name) TILER_FUNCTION(Name, Name##Rule, Cost::UNKNOWN, false)
TILER_UNPRICED_FUNCTION(Acos)
TILER_UNPRICED_FUNCTION(Asin)
TILER_UNPRICED_FUNCTION(Asinh)
TILER_UNPRICED_FUNCTION(Atan)
TILER_UNPRICED_FUNCTION(Atanh)
TILER_UNPRICED_FUNCTION(Cosh)
TILER_UNPRICED_FUNCTION(Erfc)
TILER_UNPRICED_FUNCTION(Sinh)
TILER_UNPRICED_FUNCTION(Tan)
TILER_FUNCTION_OF_TWO(Fmod, FmodRule, Cost::UNKNOWN, false)
TILER_FUNCTION_OF_TWO(Hypot, HypotRule, Cost::UNKNOWN, false)

TILER_SKIPPED_CALL(Acosh, typename = void, bool = false)
TILER_SKIPPED_CALL(Digamma, typename = void, bool = false)
TILER_SKIPPED_CALL(Lgamma, typename = void, bool = false)

// With no terms of Taylor's series, it is the basic instruction.
TILER_LIBRARY_CALL(Exp, (typename T, uint8_t TERMS, bool REUSES = false), TILER_ONE_SOURCE,
                   (tiler::U32 count), using namespace tiler;
                   static constexpr Function function = TERMS == 0
                                                            ? Function{NO_SCRATCH, Cost::EXP, false}
                                                            : Function{ExpRule, Cost::UNKNOWN,
                                                                       true};
                   Apply(call, scratch, function, REUSES, Take(call, "calCount", count), to, from))

TILER_LIBRARY_CALL(Power, TILER_WITH_CONFIG, TILER_TWO_SOURCES, (tiler::OptionalCount count = {}),
                   tiler::Raise(call, scratch, count.Or(call, from), to, from, second))
TILER_LIBRARY_CALL(Power, TILER_WITH_CONFIG,
                   (const LocalTensor<T>& to, const LocalTensor<T>& base,
                    tiler::AnyScalar exponent),
                   (tiler::OptionalCount count = {}),
                   tiler::Raise(call, scratch, count.Or(call, base), to, base, exponent))
TILER_LIBRARY_CALL(Power, TILER_WITH_CONFIG,
                   (const LocalTensor<T>& to, tiler::AnyScalar base,
                    const LocalTensor<T>& exponent),
                   (tiler::OptionalCount count = {}),
                   tiler::Raise(call, scratch, count.Or(call, exponent), to, base, exponent))

#define TILER_CLAMP(Name)                                                                    \
    TILER_LIBRARY_CALL(                                                                      \
        Name, TILER_WITH_CONFIG, TILER_ONE_SOURCE, (tiler::AnyScalar, tiler::U32 count),     \
        tiler::Apply(call, scratch, {tiler::NO_SCRATCH, tiler::Cost::SCALAR, false}, REUSES, \
                     tiler::Take(call, "calCount", count), to, from))
TILER_CLAMP(ClampMax)
TILER_CLAMP(ClampMin)

template <typename T, typename U, bool REUSES = false>
void Axpy(const LocalTensor<T>& to, const LocalTensor<U>& from, tiler::AnyScalar,
          const LocalTensor<uint8_t>& scratch, tiler::U32)
{
    tiler::SkipLibrary(TILER_CALL("Axpy"), to, from, scratch);
}

}  // namespace AscendC
