"""The vendor's plain TCubeTiling, spelled so that C++11 and every CANN since 8.1 take it."""

from tiler.ir.fields import TCUBE, TCUBE_FIELDS

PLAIN_TCUBE = f"::{TCUBE}"
"""CANN 8.1 has only this name. Without the `::`, a host could find `optiling`'s class instead."""
INCLUDE = '#include "kernel_tiling/kernel_tiling.h"'
"""It uses `int32_t` but includes nothing, so `<cstdint>` must come before it."""

FILLER = f"""\
// TCubeTiling's members have default values, so C++11 cannot fill it from braces.
#ifndef TILER_CUBE_TILING
#if __cplusplus >= 201402L
#define TILER_CONSTANT constexpr
#define TILER_CUBE_TILING(...) {{__VA_ARGS__}}
#else
#include <cstring>
inline {PLAIN_TCUBE} TilerCubeTiling(const int32_t (&values)[{len(TCUBE_FIELDS)}])
{{
    {PLAIN_TCUBE} tiling;
    std::memcpy(static_cast<void*>(&tiling), values, sizeof values);
    return tiling;
}}
#define TILER_CONSTANT const
#define TILER_CUBE_TILING(...) ::TilerCubeTiling({{__VA_ARGS__}})
#endif
#endif  // TILER_CUBE_TILING"""
