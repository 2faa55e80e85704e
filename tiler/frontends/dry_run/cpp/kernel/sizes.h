// The vendor's names for sizes of the hardware. Their types are the vendor's too.
#pragma once

#include "kernel/arguments.h"

namespace AscendC {

constexpr uint8_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8;
constexpr int32_t ONE_BYTE_BIT_SIZE = 8, B32_BIT_SIZE = 32, HALF_FACTOR = 2, DOUBLE_FACTOR = 2;
constexpr uint32_t INT4_TWO = 2, INT4_BIT_NUM = 4;
constexpr uint32_t F32_INF = 0x7f800000, F32_NEG_INF = 0xff800000, F32_NAN = 0x7fc00000;

// The library leaks these, and kernels have come to use them.
constexpr uint32_t TWO = 2, THREE = 3, FOUR = 4, FIVE = 5, SIX = 6, SEVEN = 7, EIGHT = 8, NINE = 9,
                   TWELVE = 12, SIXTEEN = 16, FORTYEIGHT = 48;

// Blocks
constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8;
constexpr uint32_t ONE_BLK_HALF_NUM = 16, ONE_BLK_FLOAT_NUM = 8, BRCB_BROADCAST_NUMBER = 8;
constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1, DEFAULT_C0_SIZE = 32;
constexpr int32_t MAX_BLOCK_COUNT = 4095, MAX_BLOCK_LEN = 65535, MIN_BLOCK_LEN = 1;
constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1, DEFAULT_DATA_COPY_STRIDE = 0;
constexpr int16_t GetDataBlockSizeInBytes() { return 32; }

// Repeats
constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256, DEFAULT_BLOCK_SIZE = 256, MAX_REPEAT_TIMES = 255;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint32_t B64_DATA_NUM_PER_REPEAT = 32;
constexpr uint32_t HALF_REPEAT_SIZE = 128, ONE_REPEAT_HALF_SIZE = 128;
constexpr uint32_t FLOAT_REPEAT_SIZE = 64, ONE_REPEAT_FLOAT_SIZE = 64;
constexpr uint32_t MAX_REPEAT_HALF_SIZE = 255 * 128, MAX_REPEAT_FLOAT_SIZE = 255 * 64;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8, HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr uint8_t ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr int32_t DEFAULT_REDUCE_DST_REP_STRIDE = 1, VREDUCE_PER_REP_OUTPUT = 2;
constexpr int32_t FULL_MASK_LEN = 128, HALF_MASK_LEN = 64;
constexpr uint64_t FULL_MASK = ~uint64_t{0};
constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16, K_MAX_DIM = 8;
constexpr uint8_t MRG_SORT_ELEMENT_LEN = 4, PAD_SIZE = 4;

// Fractals
constexpr int32_t BLOCK_CUBE = 16, CUBE_MAX_SIZE = 256, BYTE_PER_FRACTAL = 512;

// Memories
constexpr uint32_t TMP_UB_SIZE = 8 << 10;
constexpr uint32_t TMP_UB_OFFSET = (__NPU_ARCH__ == 2201 ? 184 : 248) << 10;
constexpr int32_t TOTAL_VEC_LOCAL_SIZE = TMP_UB_OFFSET;
constexpr uint32_t TOTAL_UB_SIZE = TMP_UB_OFFSET + (tiler::IS_950 ? 0 : TMP_UB_SIZE);
constexpr uint32_t TOTAL_L1_SIZE =
    __NPU_ARCH__ == 2002 ? 1 << 20 : (512 << 10) - (tiler::IS_950 ? 0 : 128);
constexpr uint32_t TOTAL_L0A_SIZE = 64 << 10, TOTAL_L0B_SIZE = 64 << 10;
constexpr uint32_t TOTAL_L0C_SIZE = (__NPU_ARCH__ == 2201 ? 128 : 256) << 10;
constexpr size_t RESERVED_WORKSPACE = (__NPU_ARCH__ == 2002 ? 2 : 16) << 20;
constexpr uint32_t GetUBSizeInBytes() { return TOTAL_UB_SIZE; }
#if __NPU_ARCH__ != 2002
constexpr uint32_t CACHE_LINE_SIZE = 64;
#endif
#if __NPU_ARCH__ == 3510
constexpr uint32_t ONE_BLOCK_SIZE = 32, VECTOR_REG_WIDTH = 256, VECTOR_REG_WIDTH_2XVL = 512;
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }
#endif

}  // namespace AscendC
