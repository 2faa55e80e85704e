// Calls that touch no buffer and order nothing: caches, rounding modes, profiling and printing.
#pragma once

#include <cstdio>

#include "kernel/system.h"

// Takes any template arguments that are values, and any arguments.
#define TILER_IGNORE(Name)                \
    template <auto..., typename... Given> \
    void Name(const Given&...)            \
    {                                     \
    }
// Likewise, after a type.
#define TILER_IGNORE_TYPED(Name)                           \
    template <typename = void, auto..., typename... Given> \
    void Name(const Given&...)                             \
    {                                                      \
    }

TILER_IGNORE(set_ctrl)
inline int64_t get_ctrl() { return 0; }

TILER_IGNORE(PRINTF)
#define printf PRINTF
#define PRELOAD(length)
#define ENABLE_DETERMINISTIC()
#undef assert
#define assert(...)

namespace AscendC {

using ::PRINTF;
TILER_IGNORE_TYPED(DumpTensor)
TILER_IGNORE_TYPED(DumpAccChkPoint)
TILER_IGNORE(PrintTimeStamp)
TILER_IGNORE(MetricsProfStart)
TILER_IGNORE(MetricsProfStop)
TILER_IGNORE(AscendCTimeStamp)
TILER_IGNORE(Nop)
inline void Barrier() {}  // it holds back only the compiler
TILER_IGNORE(InitDump)
TILER_IGNORE(OOMCheckAddrRange)
TILER_IGNORE(SetSyncBaseAddr)
inline int64_t GetSystemCycle() { return tiler::MakeUp<int64_t>(TILER_CALL("GetSystemCycle")); }

enum class CacheLine : uint8_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint8_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
TILER_IGNORE_TYPED(DataCacheCleanAndInvalid)
TILER_IGNORE_TYPED(DataCachePreload)
TILER_IGNORE(ICachePreLoad)
TILER_IGNORE(PreLoad)
inline int64_t GetICachePreloadStatus() { return 0; }

TILER_IGNORE(SetNextTaskStart)
TILER_IGNORE(WaitPreTaskEnd)

enum class SaturationMode : uint8_t { FLOAT, FLOAT8, INT, CAST };
TILER_IGNORE(SetSaturationFlag)
TILER_IGNORE(SetCtrlSpr)
TILER_IGNORE(ResetCtrlSpr)
template <int8_t FIRST, int8_t LAST>
int64_t GetCtrlSpr()
{
    return 0;
}
TILER_IGNORE_TYPED(SetDeqScale)

struct AscendCUtils {
    static void SetOverflow(uint64_t) {}
    static int64_t GetRsvdCnt() { return tiler::MakeUp<int64_t>(TILER_CALL("GetRsvdCnt")); }
    static constexpr int32_t GetBitSize(int32_t bytes) { return 8 * bytes; }
    static constexpr int32_t GetC0Size() { return 32; }
    static constexpr int32_t GetC0Count(int32_t bytes) { return 32 / bytes; }
    static void ResetMask() { AscendC::ResetMask(); }
    template <typename T, bool SET_MASK = true, typename... Words>
    static void SetMask(Words... words)
    {
        if (SET_MASK) {
            SetVectorMask<T>(words...);
        }
    }
};

}  // namespace AscendC
