#pragma once

namespace Catlass::Gemm::Block {
template <unsigned Rows, unsigned Direction>
struct GemmIdentityBlockSwizzle;
}  // namespace Catlass::Gemm::Block
