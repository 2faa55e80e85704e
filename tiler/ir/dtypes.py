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
    DType("uint64", 64, ("u64",)),
    DType("bool", 8),
    DType(
        "fp8", 8, ("float8", "hifloat8", "fp8_e4m3fn", "fp8_e5m2", "float8_e4m3fn", "float8_e5m2")
    ),
    DType("fp64", 64, ("float64", "double", "f64")),
)
_BY_SPELLING = {name: each for each in DTYPES for name in (each.name, *each.aliases)}


def find_dtype(text: object) -> DType | None:
    """The dtype called `fp16`, `half`, `FLOAT16`, `DT_FLOAT16`, `torch.float16` and so on."""
    name = str(getattr(text, "__name__", text)).strip().lower()  # numpy.float16 is a class
    return _BY_SPELLING.get(name.removeprefix("torch.").removeprefix("dt_").removesuffix("_t"))


def parse_dtype(text: object, place: str = "") -> DType:
    dtype = find_dtype(text)
    if dtype is None:
        raise unknown("dtype", text, (each.name for each in DTYPES), place)
    return dtype
