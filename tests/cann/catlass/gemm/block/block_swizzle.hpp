#pragma once

namespace Catlass {
namespace Gemm {
namespace Block {
template <unsigned Rows, unsigned Direction>
struct GemmIdentityBlockSwizzle;
}  // namespace Block
}  // namespace Gemm
}  // namespace Catlass
