#pragma once

namespace Catlass {
template <unsigned M_, unsigned N_, unsigned K_>
struct GemmShape {
    static constexpr unsigned M = M_, N = N_, K = K_;
};
}  // namespace Catlass
