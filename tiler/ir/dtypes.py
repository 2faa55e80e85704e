"""Element types, and the spellings that users and the vendor give them."""

from dataclasses import dataclass

from tiler.ir.errors import unknown


@dataclass(frozen=True)
class DType:
    name: str
    size: int
    """Bytes per element."""
    aliases: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.name


FP16 = DType("fp16", 2, ("float16", "half", "f16"))
BF16 = DType("bf16", 2, ("bfloat16",))
FP32 = DType("fp32", 4, ("float32", "float", "f32"))
INT8 = DType("int8", 1, ("i8", "s8"))
INT32 = DType("int32", 4, ("i32", "s32"))
UINT8 = DType("uint8", 1, ("u8",))

DTYPES = (
    FP16,
    BF16,
    FP32,
    INT8,
    DType("int16", 2, ("i16", "s16")),
    INT32,
    DType("int64", 8, ("i64", "s64")),
    UINT8,
    DType("uint16", 2, ("u16",)),
    DType("uint32", 4, ("u32",)),
    DType("uint64", 8, ("u64",)),
    DType("bool", 1),
    DType(
        "fp8", 1, ("float8", "hifloat8", "fp8_e4m3fn", "fp8_e5m2", "float8_e4m3fn", "float8_e5m2")
    ),
    DType("fp64", 8, ("float64", "double", "f64")),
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
