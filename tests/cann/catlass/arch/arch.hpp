#pragma once

namespace Catlass::Arch {
struct AtlasA2;
struct Ascend950;
}  // namespace Catlass::Arch
