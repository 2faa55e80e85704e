"""The element types of an OpDef: more than tiler can plan for."""

from typing import NamedTuple

from tiler.ir.dtypes import find_dtype
from tiler.ir.errors import unknown


class ElementType(NamedTuple):
    name: str
    code: int
    """Its value in `ge::DataType`."""
    bits: int
    cpp: str
    """Its name in a kernel."""
    numpy: str = ""
    """The NumPy type with the same bytes, if there is one."""


ELEMENT_TYPES = {
    each.name: each
    for each in (
        ElementType("fp32", 0, 32, "float", "<f4"),
        ElementType("fp16", 1, 16, "half", "<f2"),
        ElementType("int8", 2, 8, "int8_t", "i1"),
        ElementType("int32", 3, 32, "int32_t", "<i4"),
        ElementType("uint8", 4, 8, "uint8_t", "u1"),
        ElementType("int16", 6, 16, "int16_t", "<i2"),
        ElementType("uint16", 7, 16, "uint16_t", "<u2"),
        ElementType("uint32", 8, 32, "uint32_t", "<u4"),
        ElementType("int64", 9, 64, "int64_t", "<i8"),
        ElementType("uint64", 10, 64, "uint64_t", "<u8"),
        ElementType("fp64", 11, 64, "double", "<f8"),
        ElementType("bool", 12, 8, "bool", "?"),
        ElementType("complex64", 16, 64, "complex64", "<c8"),
        ElementType("complex128", 17, 128, "complex128", "<c16"),
        ElementType("bf16", 27, 16, "bfloat16_t"),
        ElementType("int4", 29, 4, "int4b_t"),
        ElementType("uint1", 30, 1, "uint8_t"),
        ElementType("complex32", 33, 32, "complex32"),
        ElementType("hifloat8", 34, 8, "hifloat8_t"),
        ElementType("fp8_e5m2", 35, 8, "fp8_e5m2_t"),
        ElementType("fp8_e4m3fn", 36, 8, "fp8_e4m3fn_t"),
        ElementType("fp8_e8m0", 37, 8, "fp8_e8m0_t"),
        ElementType("fp4_e2m1", 40, 4, "fp4x2_e2m1_t"),
        ElementType("fp4_e1m2", 41, 4, "fp4x2_e1m2_t"),
    )
}
BY_CODE = {each.code: each for each in ELEMENT_TYPES.values()}

FORMATS = {
    **{"NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "FRACTAL_Z": 4, "HWCN": 16, "NDHWC": 27},
    **{"FRACTAL_NZ": 29, "NCDHW": 30, "DHWCN": 31, "NDC1HWC0": 32, "FRACTAL_Z_3D": 33, "NCL": 47},
}
"""Each one's value in `ge::Format`."""


def find_element_type(text: object) -> ElementType | None:
    """By any of the spellings of tiler's dtypes, or the vendor's `DT_` name."""
    name = str(text).strip().lower().removeprefix("torch.").removeprefix("dt_")
    name = name.replace("float8_", "fp8_").replace("float4_", "fp4_")
    if name in ELEMENT_TYPES:
        return ELEMENT_TYPES[name]
    dtype = find_dtype(name)
    if dtype is None:
        return None
    return ELEMENT_TYPES["fp8_e4m3fn" if dtype.name == "fp8" else dtype.name]


def parse_element_type(text: object, place: str) -> ElementType:
    found = find_element_type(text)
    if found is None:
        raise unknown("dtype", text, ELEMENT_TYPES, place)
    return found
