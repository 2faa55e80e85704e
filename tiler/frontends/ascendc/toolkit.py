"""What the vendor's compiler and headers provide, as far as sizes depend on it.

A header's text stands in only if the kernel includes it and it is not found. A kernel's own
definition of a name always wins.
"""

import re

from tiler.frontends.ascendc.syntax import ON_CHIP
from tiler.ir.chip import Chip

POSITIONS = (
    *("GM", "A1", "A2", "B1", "B2", "C1", "C2", "CO1", "CO2", "VECIN", "VECOUT", "VECCALC"),
    *("SPM", "TSCM", "C2PIPE2GM", "C2PIPE2LOCAL", "MAX"),
)
"""In the order of the vendor's `TPosition`."""
POSITION_ALIASES = {"LCM": "VECCALC", "SHM": "SPM"}
QUEUES = ("TQue", "TQueBind", "TBuf", "TSCM")
ALLOCATORS = (*QUEUES, "TPipe", "TBufPool")
GIVES_VIEW = ("Get", "GetWithOffset", "AllocTensor", "DeQue")
"""Methods of a queue or a buffer."""
TENSORS = ("LocalTensor", "GlobalTensor")
PACKED_TYPES = ("int4b_t", "fp4x2_e1m2_t", "fp4x2_e2m1_t", "fp8_e8m0_t", "complex32", "complex64")
"""Types that are none of tiler's dtypes."""
KNOWN_TYPES = (*ALLOCATORS, *TENSORS, *PACKED_TYPES, "void")
"""The types that need no definition, other than dtypes."""
POOL_SLOTS = 4
"""The buffers that a TBufPool holds unless its second template argument says otherwise."""
MOST_POOL_SLOTS = 16
SHARED_TSCM_BIT = 4
"""`scmBlockGroup` in a queue's mask: the vector cores of one AI Core share the TSCM buffer."""
LAUNCH_VALUES = (
    *("GetBlockNum", "GetBlockIdx", "GetSubBlockIdx", "GetSubBlockNum"),
    *("GetTaskRation", "GetTaskRatio", "GetUserWorkspace", "GetSysWorkSpacePtr"),
)
ENTRY_MARK = "_Noreturn"
"""Stands for `__global__`. The parser knows it as a qualifier."""

_ALLOCATING = "InitBuffer|InitBufPool|InitSpmBuffer"
PLACING_BY_HAND = (
    *("SetAddr", "SetAddrWithOffset", "InitBufHandle", "InitStartBufHandle", "get_imm"),
    *("InitShareBufStart", "InitShareBufEnd", "LocalMemAllocator", "TBuffAddr"),
)
ADDRESS_FIELD = "bufferAddr"
"""Where a tensor keeps its address."""
INIT_BUFFER = re.compile(rf"[.>]\s*(?:template\s+)?(?:{_ALLOCATING})\s*(<[^(]*>)?\((?!\s*\))")
"""A call with no arguments is the kernel's own method."""
STATIC_ARRAY = re.compile(rf"\b{ON_CHIP}\s+[\w:]+\s+\w+\s*\[")
ALLOCATION = re.compile(
    rf"{INIT_BUFFER.pattern}|{STATIC_ARRAY.pattern}|\b(?:{'|'.join(PLACING_BY_HAND)})\b"
    r"|[\w>]\s*[({]\s*[\w:]*Position::\w+\s*,"
    rf"|\b{ADDRESS_FIELD}\s*[-+]?=(?!=)"
)
RESET = re.compile(r"[.>]\s*(Reset|Destroy)\s*\(")
MATMUL = re.compile(r"\b(Matmul|MatmulImpl)\s*<|\bREGIST_MATMUL_OBJ\b")
MATMUL_SETUP = ("REGIST_MATMUL_OBJ", "REGIST_MATMUL_OBJ_REMOTE", "Init", "SetLocalWorkspace")
"""The calls that give the Matmul library a pipe or a buffer."""
TAKES_VALUES = re.compile(
    r"(Set|Wait)Flag|CrossCore\w+|IB(Set|Wait)|Sync\w*|Set(Vector|Mask|Atomic|Deq|Fix|Load|HF32)\w*"
    r"|Scalar\w+|To(Float|Bfloat16)|printf|PRINTF|asc_vf_call|VF_CALL|Dim3|dim3|abs|sqrt"
)
"""Vendor functions that take no tensor, and change none of their arguments."""
SCRATCH_TAKERS = frozenset(
    """
    Acos Acosh AntiQuantize AscendAntiQuant AscendDequant AscendQuant Asin Asinh Atan Atanh
    BatchNorm BitwiseXor BroadCast Broadcast Ceil Clamp ClampMax ClampMin ConfusionTranspose Cos
    Cosh CumSum DeepNorm Dequantize Digamma DropOut Erf Erfc FasterGelu FasterGeluV2 Floor Fma Fmod
    Frac GeGLU Gelu GroupNorm Hypot IsFinite IsInf IsNan LayerNorm LayerNormGrad LayerNormGradBeta
    Lgamma Log Log10 Log2 LogSoftMax Mean Normalize Pad PopStackBuffer Power Quantize ReGlu
    ReduceAll ReduceAny ReduceMean ReduceProd ReduceXorSum Rint RmsNorm Round SelectWithBytesMask
    Sigmoid Sign SimpleSoftMax Sin SinCos Sinh SoftMax SoftmaxFlash SoftmaxFlashV2 SoftmaxFlashV3
    SoftmaxGrad SoftmaxGradFront Sum SwiGLU Tan Tanh TopK TransData Transpose Trunc UnPad
    WelfordFinalize WelfordUpdate Xor
    """.split()  # noqa: SIM905
)
"""High-level calls, which take the rest of UB if they are given no scratch tensor."""
SCRATCH_TEMPLATES = ("ReduceSum", "ReduceMax", "ReduceMin", "Exp")
"""Also instructions. They are high-level calls if the second template argument is no bool."""

VENDOR_HEADER = re.compile(
    r"(^|/)(kernel_(operator\w*|\w+_intf|struct_\w+|tiling|utils)\.h|matmul_intf\.h"
    r"|template_argument\.h|stub_(def|fun)\.h|tikicpulib\.h|securec\.h"
    r"|op_kernel/(platform_util|math_util|load_store_utils)\.h)$"
    r"|^kernel_(common|type|tensor|tpipe|macros|log|event|reg|[fb][pf]16)\.h$"
    r"|^kernel_utils_(macros|constants|base)\.h$"
    r"|^(basic_api|adv_api|simt_api|c_api|tensor_api|micro_api|atvoss|acl|aclnn|ascendc|graph"
    r"|register|runtime|hccl|std|utils/std|utils/debug|(lib|tiling)/\w+|impl/(dav_\w+|\w+_api))/"
    r"|^tiling/tiling_api\.h$"
    r"|^(std(int|def|io|lib|bool)|math|float|limits|string|assert|inttypes)\.h$"
    r"|^(fcntl|unistd|sys/\w+)\.h$|^[a-z_]+$"
)
"""The headers of CANN and of the standard library."""
SETTLED = re.compile(
    r"__(DAV|CCE|NPU|ASC|ASCENDC)_\w+|ASCENDC_(CPU_DEBUG|DEBUG|DUMP|OOM)|SPLIT_CORE_(VEC|CUBE)"
    r"|ASC_DEVKIT_\w+"
)
"""Macros that are undefined because of the chip and the build, and not for want of a -D."""
PER_DTYPE = re.compile(r"(ORIG_)?DTYPE_\w+|FORMAT_\w+")
"""Macros that the vendor's build defines for each tensor."""

_IGNORED_WORDS = """
    __aicore__ __gm__ __vector__ __cube__ __host__ __host_aicore__ __forceinline__ __inline__
    __simd_vf__ __simd_callee__ __simt_vf__ __simt_callee__ __VEC_SCOPE__ __restrict__ __restrict
    __tiling_data_ptr__ __noinline__ __callee__ __BLOCK_LOCAL__ __no_simd_vf_fusion__
"""
_ON_CHIP_WORDS = "__ubuf__ __cbuf__ __ca__ __cb__ __cc__ __local_mem__ __fbuf__ __ssbuf__"
_IGNORED_CALLS = """
    __attribute__ LAUNCH_BOUND __launch_bounds__ __mix__ __schedmode__ ASSERT ASCENDC_ASSERT
    static_assert KERNEL_TASK_TYPE_DEFAULT KERNEL_TASK_TYPE EXTERN_IMPL_BUFPOOL ascendc_assert
    _Pragma ASCENDC_TPL_ARGS_DECL ASCENDC_TPL_SEL REGISTER_NONE_TILING
"""
_MACROS = (
    "__cplusplus 201703L",
    f"__global__ {ENTRY_MARK}",
    "GM_ADDR uint8_t*",
    "ASCEND_IS_AIV (on_vector_core__)",
    "ASCEND_IS_AIC (on_cube_core__)",
    "ASCEND_IS_NOT_AIV (!on_vector_core__)",
    "ASCEND_IS_NOT_AIC (!on_cube_core__)",
    "TILING_KEY_IS(key) (tiling_key_is__(key))",
    "REGISTER_TILING_DEFAULT(...) using tiling_type__ = __VA_ARGS__",
    "REGISTER_TILING_FOR_TILINGKEY(...) using tiling_type__ = void",
    "GET_TILING_DATA(name, from) tiling_type__ name = tiling_data__",
    "GET_TILING_DATA_WITH_STRUCT(type, name, from) type name = tiling_data__",
    "GET_TILING_DATA_PTR_WITH_STRUCT(type, name, from) type* name = &tiling_data__",
    "GET_TILING_DATA_MEMBER(type, member, name, from) auto name = tiling_data__.member",
    "likely(x) (x)",
    "unlikely(x) (x)",
    *("DT_FLOAT 0", "DT_FLOAT16 1", "DT_INT8 2", "DT_INT32 3", "DT_UINT8 4", "DT_INT16 6"),
    *("DT_UINT16 7", "DT_UINT32 8", "DT_INT64 9", "DT_UINT64 10", "DT_DOUBLE 11", "DT_BOOL 12"),
    *("DT_COMPLEX64 16", "DT_COMPLEX128 17", "DT_BF16 27", "DT_UNDEFINED 28", "DT_INT4 29"),
    *("DT_UINT1 30", "DT_COMPLEX32 33", "DT_HIFLOAT8 34", "DT_FLOAT8_E5M2 35"),
    *("DT_FLOAT8_E4M3FN 36", "DT_FLOAT8_E8M0 37", "DT_FLOAT4_E2M1 40", "DT_FLOAT4_E1M2 41"),
)
_BY_ARCH = {
    # __CCE_AICORE__, its macro, and the KiB of TOTAL_UB_SIZE and TOTAL_VEC_LOCAL_SIZE
    1001: (100, "__DAV_C100__", 256, 248),
    2002: (200, "__DAV_M200__", 256, 248),
    2201: (220, "__DAV_C220__", 192, 184),
    3002: (300, "__DAV_M300__", 248, 184),
    3510: (310, "__DAV_C310__", 248, 248),
}
_L1_MESSAGE_BYTES = {2201: 128}
"""What TOTAL_L1_SIZE leaves out."""

HEADERS = {
    "kernel_operator.h": """
        namespace AscendC {
        constexpr uint16_t ONE_BLK_SIZE = 32, ONE_BLOCK_SIZE = 32, ONE_REPEAT_BYTE_SIZE = 256;
        constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_C0_SIZE = 32, BLOCK_CUBE = 16;
        constexpr int32_t ONE_BLK_FLOAT_NUM = 8, ONE_BLK_HALF_NUM = 16, ONE_BYTE_BIT_SIZE = 8;
        constexpr int32_t ONE_REPEAT_FLOAT_SIZE = 64, ONE_REPEAT_HALF_SIZE = 128;
        constexpr uint32_t VECTOR_REG_WIDTH = 256, MAX_REPEAT_TIMES = 255;
        constexpr uint32_t TOTAL_UB_SIZE = ub_bytes__, TOTAL_L1_SIZE = l1_bytes__;
        constexpr uint32_t TOTAL_L0A_SIZE = l0a_bytes__, TOTAL_L0B_SIZE = l0b_bytes__;
        constexpr uint32_t TOTAL_L0C_SIZE = l0c_bytes__;
        constexpr int32_t TOTAL_VEC_LOCAL_SIZE = vector_bytes__;
        constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
        constexpr int32_t g_coreType = !on_cube_core__ ? AIV : !on_vector_core__ ? AIC : MIX;
        uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }
        int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
        uint32_t Ceil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
        uint32_t DivCeil(uint32_t a, uint32_t b) { return Ceil(a, b); }
        uint32_t ConstCeil(uint32_t a, uint32_t b) { return Ceil(a, b); }
        int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
        uint32_t AlignUp(uint32_t a, uint32_t b) { return Ceil(a, b) * b; }
        namespace Std { using std::min; using std::max; using std::swap; }
        }
        using AscendC::MIX; using AscendC::AIC; using AscendC::AIV; using AscendC::g_coreType;
        auto min(auto a, auto b) { return b < a ? b : a; }
        auto max(auto a, auto b) { return a < b ? b : a; }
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
        template <class T> T CeilDiv(T a, T b) { return b == 0 ? a : (a + b - 1) / b; }
        template <class T> T FloorDiv(T a, T b) { return b == 0 ? a : a / b; }
        template <class T> T CeilAlign(T a, T b) { return b == 0 ? a : (a + b - 1) / b * b; }
        template <class T> T FloorAlign(T a, T b) { return b == 0 ? a : a / b * b; }
        } }
    """,
}
HEADERS["_intf.h"] = '#include "kernel_operator.h"'
STANDARD = """
    namespace std {
    template <class T> const T& min(const T& a, const T& b) { return b < a ? b : a; }
    template <class T> const T& max(const T& a, const T& b) { return a < b ? b : a; }
    template <class T> void swap(T& a, T& b) { T c = a; a = b; b = c; }
    }
    namespace AscendC {}
"""


def list_cores(chip: Chip) -> tuple[str, ...]:
    """The kinds of core that a kernel is built for, one at a time."""
    return ("vector", "cube") if chip.split else ("both",)


def list_core_macros(chip: Chip, core: str) -> list[str]:
    """Those that tell the build for one kind of core from the other."""
    if core == "both" or chip.arch not in _BY_ARCH:
        return []
    side = "VEC" if core == "vector" else "CUBE"
    own = _BY_ARCH[chip.arch][1].removesuffix("_")
    return [f"__DAV_{side}__", f"{own}{side}__", f"SPLIT_CORE_{side}"]


def list_chip_macros(chip: Chip, core: str) -> list[tuple[str, int]]:
    """Those by which the vendor's compiler names the chip and the kind of core."""
    macros = [("__NPU_ARCH__", chip.arch)]
    flags = list_core_macros(chip, core)
    if chip.arch in _BY_ARCH:
        version, flag, _, _ = _BY_ARCH[chip.arch]
        macros.append(("__CCE_AICORE__", version))
        flags.append(flag)
    return [*macros, *((flag, 1) for flag in flags)]


def list_macros(chip: Chip, core: str) -> list[str]:
    """Each as it would follow `#define`."""
    sizes = {name: chip.memory(name).capacity for name in ("ub", "l1", "l0a", "l0b", "l0c")}
    sizes["l1"] -= _L1_MESSAGE_BYTES.get(chip.arch, 0)
    sizes["vector"] = chip.memory("ub").safe
    if chip.arch in _BY_ARCH:
        _, _, ub_kib, vector_kib = _BY_ARCH[chip.arch]
        sizes |= {"ub": ub_kib * 1024, "vector": vector_kib * 1024}
    return [
        *_IGNORED_WORDS.split(),
        *(f"{word} {ON_CHIP}" for word in _ON_CHIP_WORDS.split()),
        *(f"{name}(...)" for name in _IGNORED_CALLS.split()),
        *_MACROS,
        *(f"{name} {value}" for name, value in list_chip_macros(chip, core)),
        *(f"{name}_bytes__ {size}" for name, size in sizes.items()),
    ]
