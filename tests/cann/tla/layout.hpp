// Stands in for the two templates that an emitted header names.
#pragma once

namespace tla {
template <auto N>
struct Int {};
template <class... Sides>
struct Shape {};
}  // namespace tla
