"""Types and values of a kernel's arguments, as people write them."""

import math
import re
from collections.abc import Sequence
from numbers import Integral

from tiler.frontends.dry_run.project_keys import TO_FILL
from tiler.frontends.triton_file.records import Value
from tiler.inputs.several import several
from tiler.inputs.yaml_file import FULL_WIDTH_COMMA, full_width_error
from tiler.ir.dtypes import DTYPES
from tiler.ir.errors import InputError
from tiler.ir.given import Given
from tiler.ir.sizes import parse_size

TYPES = (
    *("fp16", "bf16", "fp32", "fp64", "i1", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"),
    *("fp8e4nv", "fp8e5"),
)
"""As Triton's signatures spell them."""
SPELLINGS = {
    **{name: name for name in TYPES},
    **{
        spelling: name
        for dtype in DTYPES
        for name in TYPES
        if name in (dtype.name, *dtype.aliases)
        for spelling in (dtype.name, *dtype.aliases)
    },
    **dict.fromkeys(("bool", "int1"), "i1"),
    **dict.fromkeys(("float8_e4m3fn", "fp8_e4m3fn", "float8e4nv"), "fp8e4nv"),
    **dict.fromkeys(("float8_e5m2", "fp8_e5m2", "float8e5"), "fp8e5"),
}
_WORDS: dict[str, Value] = {
    **dict.fromkeys(("true", "yes", "on"), True),
    **dict.fromkeys(("false", "no", "off"), False),
    "null": None,
}
_DECIMAL = re.compile(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e)|inf)(e[-+]?\d+)?")


def find_type(value: object) -> str | None:
    """Triton's name for `float16`, `*torch.bfloat16`, `tl.int32` and so on."""
    found = re.fullmatch(r"(\*?)\s*(?:torch\.|tl\.)?(\w+)", str(value).strip().lower())
    return found[1] + SPELLINGS[found[2]] if found and found[2] in SPELLINGS else None


def looks_like_block(name: str) -> bool:
    """By the habits of Triton's users: BLOCK_M, tile_size, BT."""
    return bool(re.search(r"(?i:block|tile|chunk)|^B[A-Z]{1,2}$", name))


def is_blank(value: object) -> bool:
    """Whether it is what `tiler init` leaves for the user."""
    return isinstance(value, str) and value.lstrip("* ") == TO_FILL


def read_values(given: Given) -> Sequence[Value]:
    """One value, a list or a range."""
    label = given.label(f"--set {given.name}")
    values = several(given, label)
    if isinstance(values, range):
        return values
    return list(dict.fromkeys(read_value(each, label) for each in values))


def read_value(value: object, label: str) -> Value:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return parse_size(value, label)
    if isinstance(value, float):
        if math.isnan(value):
            raise InputError(f"{label}: NaN equals nothing, so it cannot be a value here.")
        return value
    if isinstance(value, list | dict):
        raise InputError(f"{label}: give one value here. For several, name one of `params`.")
    text = str(value).strip()
    if FULL_WIDTH_COMMA in text:
        raise full_width_error(label, FULL_WIDTH_COMMA)
    if text == "None":  # in lower case it is text, as in reduction="none"
        return None
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _DECIMAL.fullmatch(text.lower()):
        return float(text)
    return parse_size(text, label) if re.match(r"[-+]?\d", text) else text
