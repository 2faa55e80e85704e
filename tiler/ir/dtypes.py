"""Element types, and the spellings that users and the vendor give them."""

from dataclasses import dataclass

from tiler.ir.errors import unknown
from tiler.ir.expr import Expr, Value, as_expr, ceil_div


@dataclass(frozen=True)
class DType:
    name: str
    bits: int
    aliases: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """Bytes per element, rounded up. For many elements, use `count_bytes`."""
        return -(-self.bits // 8)

    def count_bytes(self, elements: Value) -> Expr:
        if self.bits % 8:
            return ceil_div(as_expr(elements) * self.bits, 8)
        return as_expr(elements) * self.size

    def __str__(self) -> str:
        return self.name


FP16 = DType("fp16", 16, ("float16", "half", "f16"))
BF16 = DType("bf16", 16, ("bfloat16",))
FP32 = DType("fp32", 32, ("float32", "float", "f32"))
INT8 = DType("int8", 8, ("i8", "s8"))
INT32 = DType("int32", 32, ("i32", "s32"))
UINT8 = DType("uint8", 8, ("u8",))
UINT64 = DType("uint64", 64, ("u64",))
FP8 = DType(
    "fp8", 8, ("float8", "hifloat8", "fp8_e4m3fn", "fp8_e5m2", "float8_e4m3fn", "float8_e5m2")
)
INT4 = DType("int4", 4, ("i4", "s4"))
MXFP8 = DType("mxfp8", 8)
MXFP4 = DType("mxfp4", 4)

DTYPES = (
    FP16,
    BF16,
    FP32,
    INT8,
    DType("int16", 16, ("i16", "s16")),
    INT32,
    DType("int64", 64, ("i64", "s64")),
    UINT8,
    DType("uint16", 16, ("u16",)),
    DType("uint32", 32, ("u32",)),
    UINT64,
    DType("bool", 8),
    FP8,
    DType("fp64", 64, ("float64", "double", "f64")),
)
PACKED_DTYPES = (INT4, MXFP8, MXFP4)
"""Their elements share a byte or a scale. Operators and chips have them, kernel files do not."""
_BY_SPELLING = {
    name: each for each in (*DTYPES, *PACKED_DTYPES) for name in (each.name, *each.aliases)
}


def find_dtype(text: object, *, packed: bool = False) -> DType | None:
    """The dtype called `fp16`, `half`, `FLOAT16`, `DT_FLOAT16`, `torch.float16` and so on."""
    name = str(getattr(text, "__name__", text)).strip().lower()  # numpy.float16 is a class
    dtype = _BY_SPELLING.get(name.removeprefix("torch.").removeprefix("dt_").removesuffix("_t"))
    return dtype if packed or dtype not in PACKED_DTYPES else None


def parse_dtype(text: object, place: str = "", *, packed: bool = False) -> DType:
    dtype = find_dtype(text, packed=packed)
    if dtype is None:
        known = (*DTYPES, *PACKED_DTYPES) if packed else DTYPES
        raise unknown("dtype", text, (each.name for each in known), place)
    return dtype
