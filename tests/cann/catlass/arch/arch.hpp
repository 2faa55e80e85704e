#pragma once

namespace Catlass {
namespace Arch {
struct AtlasA2;
struct Ascend950;
}  // namespace Arch
}  // namespace Catlass
