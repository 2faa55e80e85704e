"""Whole numbers and yes/no values, as people type them and spreadsheets save them."""

import re
from numbers import Integral

from tiler.ir.errors import InputError

_MAX_DIGITS = 18  # every number this long fits an int64
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_SIZE = re.compile(r"([+-]?)(\d+(?:_\d+)*)(?:\.(\d+))?\s*([kmg]?)")
_GROUPED = re.compile(r"[+-]?(?!0)\d{1,3}(?:[.,'\s]\d{3})+")
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0", "0.0"), False),
}


def parse_size(value: object, place: str) -> int:
    """Read `32768`, `32_768`, `32k`, `1.5M` or `4096.0`, where k, M and G are powers of 1024.

    Zero and negative numbers parse: the caller knows the range.
    """
    if isinstance(value, Integral) and not isinstance(value, bool):
        return _bounded(int(value), place)
    text = str(value).strip()
    if _GROUPED.fullmatch(text):
        digits = re.sub(r"[^\d-]", "", text[:40])
        raise InputError(
            f"{place}: {_quote(text)} is ambiguous: it may have a thousands separator or a "
            f"fraction. Write digits only, such as {digits}."
        )
    match = _SIZE.fullmatch(text.lower())
    if match:
        sign, whole, fraction, unit = match.groups(default="")
        whole, fraction = whole.replace("_", ""), fraction.rstrip("0")
        if len(whole + fraction) > _MAX_DIGITS:
            raise _too_long(place)
        number, rest = divmod(int(sign + whole + fraction) * _UNITS[unit], 10 ** len(fraction))
        if not rest:
            return _bounded(number, place)
    raise InputError(
        f"{place}: {_quote(text)} is not a whole number. "
        "Write it like 32768, 32_768 or 32k (k is 1024, M is 1024k, G is 1024M)."
    )


def parse_flag(value: object, place: str) -> bool:
    """Read true/false, t/f, yes/no, y/n, on/off or 1/0, in any letter case."""
    text = str(value).strip()
    flag = _FLAGS.get(text.lower())
    if flag is None:
        raise InputError(f"{place}: {_quote(text)} is not a yes or a no. Write true or false.")
    return flag


def _bounded(number: int, place: str) -> int:
    if abs(number) >= 10**_MAX_DIGITS:
        raise _too_long(place)
    return number


def _too_long(place: str) -> InputError:
    return InputError(f"{place}: the number is too long. Use at most {_MAX_DIGITS} digits.")


def _quote(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:37]}...")
