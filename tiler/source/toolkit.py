"""What the vendor's compiler and headers provide, for sizes that use it.

A header's text stands in only if the kernel includes it and it is not found. A kernel's own
definition of a name always wins.
"""

import re

from tiler.model.chip import Chip

_QUALIFIERS = """
    __aicore__ __global__ __gm__ __ubuf__ __cbuf__ __ca__ __cb__ __cc__ __local_mem__ __vector__
    __cube__ __host__ __host_aicore__ __forceinline__ __inline__ __simd_vf__ __simd_callee__
    __simt_vf__ __simt_callee__ __VEC_SCOPE__ __restrict__ __restrict __tiling_data_ptr__ __fbuf__
    __noinline__ __callee__ __ssbuf__
"""
_IGNORED = """
    __attribute__ LAUNCH_BOUND __launch_bounds__ __mix__ __schedmode__ ASSERT ASCENDC_ASSERT
    static_assert KERNEL_TASK_TYPE_DEFAULT KERNEL_TASK_TYPE REGISTER_TILING_DEFAULT
    REGISTER_TILING_FOR_TILINGKEY EXTERN_IMPL_BUFPOOL ascendc_assert
"""
_MACROS = (
    "GM_ADDR uint8_t*",
    "ASCEND_IS_AIV (on_vector_core__)",
    "ASCEND_IS_AIC (on_cube_core__)",
    "ASCEND_IS_NOT_AIV (!on_vector_core__)",
    "ASCEND_IS_NOT_AIC (!on_cube_core__)",
    "TILING_KEY_IS(key) (TILING_KEY_VAR == (key))",
    "GET_TILING_DATA(name, from) auto name = tiling_data__",
    "GET_TILING_DATA_WITH_STRUCT(type, name, from) auto name = tiling_data__",
    "GET_TILING_DATA_PTR_WITH_STRUCT(type, name, from) auto name = tiling_data__",
    "GET_TILING_DATA_MEMBER(type, member, name, from) auto name = tiling_data__.member",
    "likely(x) (x)",
    "unlikely(x) (x)",
    *("DT_FLOAT 0", "DT_FLOAT16 1", "DT_INT8 2", "DT_INT32 3", "DT_BF16 27"),
)
_BY_ARCH = {
    1001: ("__CCE_AICORE__ 100", "__DAV_C100__ 1"),
    2002: ("__CCE_AICORE__ 200", "__DAV_M200__ 1"),
    2201: ("__CCE_AICORE__ 220", "__DAV_C220_VEC__ 1", "__DAV_C220_CUBE__ 1"),
    3002: ("__CCE_AICORE__ 300", "__DAV_M300__ 1"),
    3510: ("__CCE_AICORE__ 310", "__DAV_C310__ 1", "__DAV_C310_VEC__ 1", "__DAV_C310_CUBE__ 1"),
}
SETTLED = re.compile(r"__DAV_\w+|__CCE_\w+|__NPU_\w+|ASCENDC_CPU_DEBUG|__cplusplus")
"""Macros that are undefined because of the chip, and not for want of a -D."""

HEADERS = {
    "kernel_operator.h": """
        namespace AscendC {
        constexpr uint16_t ONE_BLK_SIZE = 32, ONE_BLOCK_SIZE = 32, ONE_REPEAT_BYTE_SIZE = 256;
        constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_C0_SIZE = 32, BLOCK_CUBE = 16;
        constexpr int32_t ONE_BLK_FLOAT_NUM = 8, ONE_BLK_HALF_NUM = 16, ONE_BYTE_BIT_SIZE = 8;
        constexpr uint32_t VECTOR_REG_WIDTH = 256, MAX_REPEAT_TIMES = 255;
        constexpr uint32_t TOTAL_UB_SIZE = ub_bytes__;
        constexpr int32_t MIX = 0, AIC = 1, AIV = 2, g_coreType = on_vector_core__ ? AIV : AIC;
        uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }
        int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
        uint32_t Ceil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
        uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
        int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
        uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
        auto min(auto a, auto b) { return b < a ? b : a; }
        auto max(auto a, auto b) { return a < b ? b : a; }
        }
    """,
    "op_kernel/platform_util.h": """
        #include "kernel_operator.h"
        namespace Ops { namespace Base {
        uint32_t GetUbBlockSize() { return 32; }
        uint32_t GetVRegSize() { return 256; }
        } }
    """,
    "op_kernel/math_util.h": """
        namespace Ops { namespace Base {
        auto CeilDiv(auto a, auto b) { return b == 0 ? a : (a + b - 1) / b; }
        auto FloorDiv(auto a, auto b) { return b == 0 ? a : a / b; }
        auto CeilAlign(auto a, auto b) { return b == 0 ? a : (a + b - 1) / b * b; }
        auto FloorAlign(auto a, auto b) { return b == 0 ? a : a / b * b; }
        } }
    """,
}
HEADERS["_intf.h"] = '#include "kernel_operator.h"'
STANDARD = """
    namespace std {
    auto min(auto a, auto b) { return b < a ? b : a; }
    auto max(auto a, auto b) { return a < b ? b : a; }
    void swap(auto& a, auto& b) { auto c = a; a = b; b = c; }
    }
"""

SCRATCH_TAKERS = re.compile(
    r"\b(SoftMax|SoftmaxFlash|SoftmaxFlashV2|SimpleSoftMax|SoftmaxGrad|SoftmaxGradFront|LogSoftMax|"
    r"LayerNorm|LayerNormGrad|DeepNorm|BatchNorm|Gelu|FasterGelu|FasterGeluV2|SwiGLU|GeGLU|Sigmoid|"
    r"Tanh|Erf|Erfc|Power|Sin|Cos|Sign|Digamma|Lgamma|DropOut|SelectWithBytesMask|BroadCast|"
    r"Broadcast|CumSum|TopK|AscendQuant|AscendDequant|AscendAntiQuant|PopStackBuffer)\s*(<[^;()]*>)?\("
)
"""High-level calls, which take the rest of UB if they are given no scratch tensor."""
MATMUL = re.compile(r"\b(Matmul|MatmulImpl)\s*<|\bREGIST_MATMUL_OBJ\b")
STATIC_ARRAY = re.compile(r"\b__ubuf__\s+[\w:]+\s+\w+\s*\[")
OTHER_ALLOCATORS = re.compile(
    r"\bLocalMemAllocator\b|\bLocalTensor\s*<[^;()]*>\s*\w*\s*[({]\s*[\w:]*Position::"
)


def predefined(chip: Chip) -> list[str]:
    """Each as it would follow `#define`."""
    return [
        *_QUALIFIERS.split(),
        *(f"{name}(...)" for name in _IGNORED.split()),
        *_MACROS,
        *_BY_ARCH.get(chip.arch, ()),
        *(f"__NPU_ARCH__ {chip.arch}", "__DAV_VEC__ 1", "__DAV_CUBE__ 1"),
        f"ub_bytes__ {chip.memory('ub').capacity}",
    ]
