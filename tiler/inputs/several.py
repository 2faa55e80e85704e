"""One value or several: `A,B,C`, `MIN:MAX[:STEP]`, a list, or `{min, max, step}`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tiler.inputs.entries import keyed
from tiler.inputs.kinds import RANGE_KEYS, RANGE_NEEDS
from tiler.inputs.yaml_file import YamlMap
from tiler.ir.errors import InputError
from tiler.ir.given import Given
from tiler.ir.sizes import parse_size

MAX_LISTED = 1_000_000
_RANGE = re.compile(r"\s*-?\d[^:]*:[^:]+(:[^:]+)?")


def several(given: Given, place: str) -> Sequence[Any]:
    """The values in order, each once and not yet parsed. `place` is what errors call it."""
    value = given.value
    if isinstance(value, YamlMap):
        keys = keyed(given, RANGE_KEYS, RANGE_NEEDS)
        return _range(place, *(keys[key].value for key in RANGE_KEYS if key in keys))
    if isinstance(value, Mapping) and set(RANGE_NEEDS) <= value.keys() <= RANGE_KEYS.keys():
        return _range(place, value["min"], value["max"], value.get("step", 1))
    if isinstance(value, range) and value:
        return value if value.step > 0 else value[::-1]
    if isinstance(value, str) and "," in value:
        # In a file, 32,768 may be one number; anywhere, so may 1,024.
        if re.fullmatch(r"\d{1,3}(,\d{3})+", value.strip()) and (given.place or ",0" in value):
            parse_size(value, place)
        value = [part.strip() for part in value.split(",") if part.strip()]
    if isinstance(value, str) and _RANGE.fullmatch(value):
        return _range(place, *value.split(":"))
    if isinstance(value, Mapping):
        raise InputError(f"{place}: a range has the keys min, max and step.")
    if not isinstance(value, list | tuple | range):
        return (value,)
    if not value:
        raise InputError(f"{place}: the list is empty. Give it a value.")
    values: list[Any] = []
    for item in value:
        if isinstance(item, list | tuple) or (isinstance(item, Mapping) and "min" not in item):
            raise InputError(f"{place}: a list holds values and ranges. For tuples, use `shapes`.")
        more = several(given._replace(value=item), place)
        if len(values) + len(more) > MAX_LISTED:
            raise InputError(f"{place}: a list may stand for at most {MAX_LISTED:,} values.")
        values += more
    return tuple(dict.fromkeys(values))


def _range(place: str, first: object, last: object, step: object = 1) -> Sequence[int]:
    """Both ends are included. A step of `x2` doubles."""
    low, high = parse_size(first, place), parse_size(last, place)
    text = str(step).strip().lower()
    times = text.startswith(("x", "*"))
    stride = parse_size(text[1:] if times else step, place)
    if low > high:
        raise InputError(f"{place}: the range from {low:,} to {high:,} is empty. Swap its ends.")
    if stride < 1 or (times and (stride < 2 or low < 1)):
        raise InputError(f"{place}: a step of {step} never gets from {low:,} to {high:,}.")
    if not times:
        return range(low, high + 1, stride)
    return tuple(n for power in range(64) if (n := low * stride**power) <= high)
