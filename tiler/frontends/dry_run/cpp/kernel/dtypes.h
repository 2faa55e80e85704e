// The dtypes that the 910B's vector unit computes in and converts between. Other chips' are not
// held to a list.
#pragma once

#include "kernel/arguments.h"

namespace AscendC {

enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD,
    CAST_HYBRID,
    CAST_EVEN,
    CAST_ZERO,
    UNKNOWN = 255
};

}  // namespace AscendC

namespace tiler {

template <typename T>
constexpr Dtype DTYPE = std::is_same_v<T, half>         ? Dtype::FP16
                        : std::is_same_v<T, bfloat16_t> ? Dtype::BF16
                        : std::is_same_v<T, float>      ? Dtype::FP32
                        : std::is_same_v<T, int4b_t>    ? Dtype::INT4
                        : std::is_same_v<T, int8_t>     ? Dtype::INT8
                        : std::is_same_v<T, uint8_t>    ? Dtype::UINT8
                        : std::is_same_v<T, int16_t>    ? Dtype::INT16
                        : std::is_same_v<T, int32_t>    ? Dtype::INT32
                        : std::is_same_v<T, int64_t>    ? Dtype::INT64
                                                        : Dtype::OTHER;

constexpr bool HAS_DTYPE_LISTS = __NPU_ARCH__ == 2201;

template <typename T>
constexpr bool LACKS_ARITHMETIC =
    HAS_DTYPE_LISTS && (DTYPE<T> == Dtype::BF16 || DTYPE<T> == Dtype::INT8 ||
                        DTYPE<T> == Dtype::UINT8 || DTYPE<T> == Dtype::INT64);

}  // namespace tiler
