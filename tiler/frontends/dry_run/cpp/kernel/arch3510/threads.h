// The 950's SIMT code. It compiles, but no thread runs: a launch of threads is named as left out.
#pragma once

#include "kernel/arch3510/registers.h"

#define __simt_vf__
#define __simt_callee__
#define LAUNCH_BOUND(...)
#define __launch_bounds__(...)

struct dim3 {
    constexpr dim3(uint32_t first = 1, uint32_t second = 1, uint32_t third = 1)
        : x(first), y(second), z(third)
    {
    }
    uint32_t x, y, z;
};
inline constexpr dim3 threadIdx(0, 0, 0), blockIdx(0, 0, 0), blockDim, gridDim;
constexpr int warpSize = 32;

#define TILER_SHORT_VECTORS(name, Part) \
    struct name##2 { Part x, y; };      \
    struct name##4 { Part x, y, z, w; };
TILER_SHORT_VECTORS(int, int32_t)
TILER_SHORT_VECTORS(float, float)

namespace tiler {

// The threads' data cache lies in UB, above the buffers.
constexpr int64_t LEAST_THREAD_CACHE_BYTES = 32 << 10;

template <typename... Arguments>
void SkipThreads(const Call& call, const Arguments&... arguments)
{
    TakeSpare(call, Memory::UB, LEAST_THREAD_CACHE_BYTES);
    SkipWork(call, Pipe::V);
    (AssumeUsed(arguments), ...);
}

}  // namespace tiler

// Only a thread may call these, so what they give is never used.
#define TILER_OF_VALUE(Name)                \
    template <typename T, typename... Rest> \
    T Name(T value, const Rest&...)         \
    {                                       \
        return value;                       \
    }
#define TILER_OF_ADDRESS(Name)                   \
    template <typename T, typename... Rest>      \
    std::remove_cv_t<T> Name(T*, const Rest&...) \
    {                                            \
        return {};                               \
    }
#define TILER_GIVING(Type, Name)          \
    template <auto..., typename... Given> \
    Type Name(const Given&...)            \
    {                                     \
        return Type();                    \
    }
#define TILER_GIVING_NOTHING(Name) TILER_GIVING(void, Name)
#define TILER_GIVING_BOOL(Name) TILER_GIVING(bool, Name)
#define TILER_GIVING_WORD(Name) TILER_GIVING(uint32_t, Name)
#define TILER_GIVING_FLOAT(Name) TILER_GIVING(float, Name)

// clang-format off
#define TILER_THREAD_BUILTINS(VALUE, ADDRESS, NOTHING, WORD, FLOAT) \
    VALUE(asc_shfl) VALUE(asc_shfl_up) VALUE(asc_shfl_down) VALUE(asc_shfl_xor) \
    VALUE(asc_reduce_add) VALUE(asc_reduce_max) VALUE(asc_reduce_min) VALUE(__umulhi) \
    VALUE(__umul64hi) ADDRESS(asc_atomic_add) ADDRESS(asc_atomic_sub) ADDRESS(asc_atomic_max) \
    ADDRESS(asc_atomic_min) ADDRESS(asc_atomic_and) ADDRESS(asc_atomic_or) ADDRESS(asc_atomic_xor) \
    ADDRESS(asc_atomic_cas) ADDRESS(asc_atomic_exch) ADDRESS(asc_ldcg) ADDRESS(asc_ldca) \
    NOTHING(asc_stcg) NOTHING(asc_syncthreads) NOTHING(asc_threadfence) NOTHING(__syncthreads) \
    NOTHING(asc_threadfence_block) WORD(asc_ballot) WORD(__popc) WORD(__float_as_uint) \
    FLOAT(__half2float) FLOAT(__bfloat162float) FLOAT(__float2half) FLOAT(__float2bfloat16) \
    FLOAT(__float2half_rn) FLOAT(__float2bfloat16_rn) FLOAT(__uint_as_float) FLOAT(rsqrtf) \
    FLOAT(erfinvf)
#define TILER_THREAD_FUNCTIONS(VALUE, ADDRESS, NOTHING, WORD, BOOL) \
    VALUE(Abs) VALUE(Ceil) VALUE(Cos) VALUE(Erf) VALUE(Exp) VALUE(Floor) VALUE(Fma) VALUE(Log) \
    VALUE(Log1p) VALUE(Max) VALUE(Min) VALUE(Mod) VALUE(MulHi) VALUE(Pow) VALUE(Rint) VALUE(Round) \
    VALUE(Rsqrt) VALUE(Sin) VALUE(Sqrt) VALUE(Tanh) VALUE(Trunc) VALUE(UintDiv) \
    VALUE(WarpReduceAddSync) VALUE(WarpReduceMaxSync) VALUE(WarpReduceMinSync) VALUE(WarpShflSync) \
    VALUE(WarpShflUpSync) VALUE(WarpShflDownSync) VALUE(WarpShflXorSync) ADDRESS(AtomicAdd) \
    ADDRESS(AtomicSub) ADDRESS(AtomicMax) ADDRESS(AtomicMin) ADDRESS(AtomicAnd) ADDRESS(AtomicOr) \
    ADDRESS(AtomicXor) ADDRESS(AtomicCas) ADDRESS(AtomicExch) NOTHING(ThreadBarrier) \
    NOTHING(ThreadFence) WORD(GetThreadIdx) WORD(GetThreadNum) WORD(GetBlockIdx) WORD(GetBlockNum) \
    WORD(GetWarpSize) BOOL(IsFinite) BOOL(IsInf) BOOL(IsNan)
// clang-format on

TILER_THREAD_BUILTINS(TILER_OF_VALUE, TILER_OF_ADDRESS, TILER_GIVING_NOTHING, TILER_GIVING_WORD,
                      TILER_GIVING_FLOAT)

// It launches threads if it is told how many, and else calls a vector function.
template <auto FUNCTION, typename... Arguments>
void asc_vf_call(const Arguments&... arguments)
{
    if constexpr ((std::is_same_v<Arguments, dim3> || ...)) {
        tiler::SkipThreads(TILER_CALL("SIMT code"), arguments...);
    } else {
        tiler::SkipWork(TILER_CALL(tiler::REGISTER_CODE), tiler::Pipe::V);
    }
}

namespace AscendC {

namespace Simt {

using Dim3 = dim3;

template <auto FUNCTION, typename... Arguments>
void VF_CALL(Dim3, const Arguments&... arguments)
{
    tiler::SkipThreads(TILER_CALL("SIMT code"), arguments...);
}

TILER_THREAD_FUNCTIONS(TILER_OF_VALUE, TILER_OF_ADDRESS, TILER_GIVING_NOTHING, TILER_GIVING_WORD,
                       TILER_GIVING_BOOL)

template <typename T, typename U, auto...>
T Cast(U value)
{
    return static_cast<T>(value);
}

}  // namespace Simt

// Only Simt::UintDiv reads the answers.
template <typename T>
void GetUintDivMagicAndShift(T& magic, T& shift, T)
{
    magic = shift = 0;
}

}  // namespace AscendC
