// The words that the vendor's compiler adds to C++, and the types that it builds in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "common/small_float.h"

#define __global__
#define __aicore__
#define __host__
#define __host_aicore__
#define __vector__
#define __cube__
#define __mix__(cubes, vectors)
#define __schedmode__(mode)
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __ssbuf__
#define __local_mem__
#define __tiling_data_ptr__
#define __forceinline__ inline
#define __BLOCK_LOCAL__
#define __block_local__
#define GM_ADDR uint8_t*
#define likely(condition) (!!(condition))
#define unlikely(condition) (!!(condition))

// A device build compiles assertions away.
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define ascendc_assert(...)
#define KERNEL_LOG(...)

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL };
enum addr_cal_mode_t { inc, dec };
enum event_t {
    EVENT_ID0,
    EVENT_ID1,
    EVENT_ID2,
    EVENT_ID3,
    EVENT_ID4,
    EVENT_ID5,
    EVENT_ID6,
    EVENT_ID7
};

namespace tiler {

// Two values of four bits, in one byte.
template <int TAG>
struct Nibbles {
    uint8_t bits;
    Nibbles() = default;
    constexpr Nibbles(int value) : bits(static_cast<uint8_t>(value & 15)) {}
    constexpr operator int8_t() const { return static_cast<int8_t>(bits); }
};

template <typename Part>
struct Complex {
    Part real, imag;
    Complex() = default;
    constexpr Complex(Part realPart, Part imaginaryPart = 0) : real(realPart), imag(imaginaryPart)
    {
    }
};

template <typename T>
constexpr int BITS = 8 * sizeof(T);
template <int TAG>
constexpr int BITS<Nibbles<TAG>> = 4;

}  // namespace tiler

using half = tiler::SmallFloat<uint16_t, 5, 10>;
using bfloat16_t = tiler::SmallFloat<uint16_t, 8, 7>;
using float16_t = half;
using float32_t = float;
#define __bf16 bfloat16_t
using fp8_e4m3fn_t = tiler::SmallFloat<uint8_t, 4, 3>;
using fp8_e5m2_t = tiler::SmallFloat<uint8_t, 5, 2>;
using hifloat8_t = tiler::SmallFloat<uint8_t, 4, 3, 1>;  // only its width is the vendor's
using fp8_e8m0_t = tiler::SmallFloat<uint8_t, 7, 0>;     // likewise
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;
using fp4x2_e2m1_t = tiler::Nibbles<1>;
using fp4x2_e1m2_t = tiler::Nibbles<2>;
using float4_e2m1x2_t = fp4x2_e2m1_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;
using int4x2_t = tiler::Nibbles<3>;
using complex32 = tiler::Complex<half>;
using complex64 = tiler::Complex<float>;
using complex128 = tiler::Complex<double>;

namespace AscendC {
using int4b_t = tiler::Nibbles<0>;
using ::bfloat16_t;
using ::complex32;
using ::complex64;
using ::fp4x2_e1m2_t;
using ::fp4x2_e2m1_t;
using ::fp8_e4m3fn_t;
using ::fp8_e5m2_t;
using ::fp8_e8m0_t;
using ::half;
using ::hifloat8_t;
}  // namespace AscendC
using AscendC::int4b_t;
