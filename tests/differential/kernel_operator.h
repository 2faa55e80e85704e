// Stands in for the vendor's header, and counts what a kernel allocates. It
// holds no data.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <type_traits>
#include <utility>

#define __aicore__
#define __global__
#define __gm__
#define GM_ADDR uint8_t *
#define TILING_KEY_IS(key) (counting::given.tiling_key == (key))
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, from)                        \
  Struct name = counting::ReadTiling<Struct>()
// The reader never sees this struct, nor FIELD, which is its fields' type.
#define GET_TILING_DATA(name, from)                                            \
  GET_TILING_DATA_WITH_STRUCT(counting::Tiling<FIELD>, name, from)
#ifdef __DAV_C220_VEC__
#define ASCEND_IS_AIV (true)
#define ASCEND_IS_AIC (false)
#else
#define ASCEND_IS_AIV (false)
#define ASCEND_IS_AIC (true)
#endif

struct half {
  uint16_t bits;
};

namespace counting {

template <class Field> struct Tiling {
  Field rows, tile, turns, mode;
};

struct Given {
  uint32_t rows, tile, turns, mode, tiling_key;
};

struct Bytes {
  uint64_t ub = 0, l1 = 0;
};

inline Given given;
inline Bytes peak;
inline bool pool_overflows, view_overflows;

template <class Struct> Struct ReadTiling() {
  Struct tiling{};
  tiling.rows = given.rows;
  tiling.tile = given.tile;
  tiling.turns = given.turns;
  tiling.mode = given.mode;
  return tiling;
}

inline uint64_t RoundUp(uint64_t bytes) { return (bytes + 31) / 32 * 32; }

// Prints one line: the peaks of UB and L1, and whether a pool or a view
// overflowed.
inline void Run(void (*kernel)(GM_ADDR), Given values) {
  given = values;
  peak = {};
  pool_overflows = view_overflows = false;
  kernel(nullptr);
  std::printf("%llu %llu %d %d\n", static_cast<unsigned long long>(peak.ub),
              static_cast<unsigned long long>(peak.l1), pool_overflows,
              view_overflows);
}

} // namespace counting

namespace AscendC {

enum class TPosition { A1, B1, VECIN, VECOUT, VECCALC };
using QuePosition = TPosition;

template <class T> struct LocalTensor {
  uint64_t room = 0, start = 0;

  LocalTensor operator[](uint32_t offset) const {
    LocalTensor moved{room, start + offset * sizeof(T)};
    counting::view_overflows |= moved.start > room;
    return moved;
  }
  template <class U> LocalTensor<U> ReinterpretCast() const {
    return {room, start};
  }
};

template <TPosition position = TPosition::VECCALC> struct TBuf {
  uint64_t room = 0;

  template <class T> LocalTensor<T> Get(uint32_t count = 0) {
    return GetWithOffset<T>(count, 0);
  }
  template <class T>
  LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset) {
    counting::view_overflows |= offset + count * sizeof(T) > room;
    return {room, offset};
  }
};

template <TPosition position, int depth> struct TQue : TBuf<position> {
  template <class T> LocalTensor<T> AllocTensor() { return {this->room, 0}; }
};

template <TPosition position, int slots = 4> struct TBufPool : TBuf<position> {
  uint64_t used = 0;

  void InitBuffer(TBuf<position> &buffer, uint32_t length) {
    buffer.room = counting::RoundUp(length);
    used += buffer.room;
    counting::pool_overflows |= used > this->room;
  }
  void Reset() { used = 0; }
};

struct TPipe;
inline TPipe *last_pipe;
inline TPipe *GetTPipePtr() { return last_pipe; }

struct TPipe {
  counting::Bytes used;

  TPipe() { last_pipe = this; }
  template <TPosition position>
  bool InitBuffer(TBuf<position> &buffer, uint8_t count, uint32_t length) {
    const bool is_l1 = position == TPosition::A1 || position == TPosition::B1;
    buffer.room = counting::RoundUp(length);
    (is_l1 ? used.l1 : used.ub) += count * buffer.room;
    counting::peak.ub = std::max(counting::peak.ub, used.ub);
    counting::peak.l1 = std::max(counting::peak.l1, used.l1);
    return true;
  }
  template <class Buffer> bool InitBuffer(Buffer &buffer, uint32_t length) {
    return InitBuffer(buffer, 1, length);
  }
  template <class Pool> bool InitBufPool(Pool &pool, uint32_t length) {
    pool.Reset();
    return InitBuffer(pool, 1, length);
  }
  void Reset() { used = {}; }
  void Destroy() { Reset(); }
};

} // namespace AscendC
