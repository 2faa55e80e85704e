"""A project file's tensors, each as it is at any point of one series."""

import re
import warnings
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from tiler.frontends.dry_run.commas import split_at_commas
from tiler.frontends.dry_run.element_types import ELEMENT_TYPES, FORMATS, parse_element_type
from tiler.frontends.dry_run.points import Formulas, parse_float
from tiler.frontends.dry_run.project_file import TensorEntry
from tiler.frontends.dry_run.project_keys import ROLES, TO_FILL
from tiler.frontends.dry_run.records import Tensor
from tiler.inputs.entries import flag
from tiler.ir.errors import InputError, unknown
from tiler.ir.given import Given, name_key
from tiler.ir.opened import record_input

MOST_TENSOR_BYTES = 64 << 30
MOST_DATA_BYTES = 16 << 20
MOST_LISTED_TENSORS = 64
_FILE_NAME = re.compile(r".*\.[A-Za-z]\w\w+")
_TUPLE = re.compile(r"\([^()]*,[^()]*\)")
_EXAMPLES = {"shape": "[rows, 1024]", "count": "2", "data": "[0, rows]"}


def list_values(given: Given) -> list[Any]:
    """A list's items, with those of inner lists in their place. One value is a list of one."""
    if not isinstance(given.value, list | tuple):
        return [given.value]
    return [value for item in given.value for value in list_values(given._replace(value=item))]


def _list_sides(shape: Given) -> list[Any]:
    """Inner lists are joined, so that `[*batch, 64]` works, unless they look like whole shapes."""
    value = shape.value
    if isinstance(value, str) and (len(split_at_commas(value)) > 1 or _TUPLE.fullmatch(value)):
        raise InputError(f"{shape.place}: a shape goes in square brackets, as in [rows, 1024].")
    if isinstance(value, list) and len(value) > 1 and all(isinstance(each, list) for each in value):
        raise InputError(
            f"{shape.place}: a tensor has one shape. For several, write `shape: [rows, cols]`, and "
            "list them as in `shapes: [{rows: 1, cols: 64}, {rows: 8, cols: 128}]`."
        )
    return list_values(shape)


def count_bytes(dtype: str, shape: Sequence[int]) -> int:
    return (prod(shape) * ELEMENT_TYPES[dtype].bits + 7) // 8


class TensorForm:
    """`dtype` and `format` are empty if they are left to the OpDef."""

    def __init__(self, entry: TensorEntry, formulas: Formulas) -> None:
        self.name, self.place = str(entry["name"].value), entry["name"].place
        for key, example in _EXAMPLES.items():
            if key in entry and list_values(entry[key]) == [TO_FILL]:
                raise InputError(
                    f"{entry[key].place}: the {key} of {self.name} is still {TO_FILL}. Fill it in, "
                    f"as in `{key}: {example}`."
                )
        self.is_partial = flag(entry, "partial")
        self.is_list = "count" in entry
        self.dtype = self.format = self.role = ""
        if role := entry.get("role"):
            self.role = name_key(role.value)
            if self.role not in ROLES:
                raise unknown("role", role.value, ROLES, role.place)
        if dtype := entry.get("dtype"):
            if isinstance(dtype.value, list):
                raise InputError(
                    f"{dtype.place}: {self.name} takes one dtype. For several, write `dtype: T`, "
                    "and list them in `params`, as in `T: [fp16, bf16]`."
                )
            self.dtype = parse_element_type(formulas.find_word(dtype.value), dtype.place).name
        if layout := entry.get("format"):
            name = str(formulas.find_word(layout.value)).strip().upper().removeprefix("FORMAT_")
            self.format = "FRACTAL_NZ" if name == "NZ" else name
            if self.format not in FORMATS:
                raise unknown("format", layout.value, FORMATS, layout.place)
        self._sides: list[int] | None = None
        if shape := entry.get("shape"):
            self._sides = [formulas.add(side, shape.place) for side in _list_sides(shape)]
        self._count = formulas.add(*entry["count"][1:]) if "count" in entry else None
        self._data = _Data(entry["data"], formulas) if "data" in entry else None

    @property
    def has_shape(self) -> bool:
        return self._sides is not None

    def make(self, results: Sequence[int]) -> tuple[Tensor, ...]:
        """`results` are those of `Formulas.evaluate`. Only a list has more than one tensor."""
        count = 1 if self._count is None else results[self._count]
        if not 0 <= count <= MOST_LISTED_TENSORS:
            raise InputError(f"{self.place}: a list holds up to {MOST_LISTED_TENSORS} tensors.")
        if self._sides is None:
            return (Tensor(self.dtype, None, self.format or "ND"),) * count
        shape = tuple([int(results[at]) for at in self._sides])
        if min(shape, default=0) < 0 or count_bytes(self.dtype, shape) > MOST_TENSOR_BYTES:
            raise InputError(
                f"{self.place}: {self.name} cannot have the shape {list(shape)}. No side may be "
                f"negative, and a tensor has at most {MOST_TENSOR_BYTES >> 30} GiB."
                + (" For a side that varies, name a param." if -1 in shape else "")
            )
        data = self._data.pack(self.dtype, shape, results) if self._data else None
        return (Tensor(self.dtype, shape, self.format or "ND", data),) * count


class _Data:
    """A tensor's values. They repeat, or are cut short, to fill it."""

    def __init__(self, given: Given, formulas: Formulas) -> None:
        self._place = given.place
        self._computed: dict[int, int] = {}
        """For each value that is an expression, the position of its result."""
        if isinstance(given.value, str) and given.value.lower().endswith(".npy"):
            self._values = _load_array(given)
        else:
            values = list_values(given)
            self._values = np.zeros(len(values), object)  # exact, however large
            for index, value in enumerate(values):
                self._read_item(index, formulas.find_word(value), formulas)
        if self._values.size == 0:
            raise InputError(f"{given.place}: data is empty. Give it a value, or remove it.")

    def _read_item(self, index: int, value: Any, formulas: Formulas) -> None:
        if isinstance(value, int | float):
            self._values[index] = value
        elif _FILE_NAME.fullmatch(str(value)):
            raise InputError(
                f"{self._place}: data takes a list of numbers, or one file that numpy.save wrote, "
                f"as in `data: indices.npy`, and not {value}."
            )
        elif not str(value).lstrip("+-").isdecimal() and (number := parse_float(value)) is not None:
            self._values[index] = number
        else:
            self._computed[index] = formulas.add(value, self._place)

    def pack(self, dtype: str, shape: Sequence[int], results: Sequence[int]) -> bytes:
        if count_bytes(dtype, shape) > MOST_DATA_BYTES:
            raise InputError(
                f"{self._place}: a tensor with data has at most {MOST_DATA_BYTES >> 20} MiB. Give "
                "data only to those that steer the kernel, such as indices and lengths."
            )
        stored = "<f4" if dtype == "bf16" else ELEMENT_TYPES[dtype].numpy
        if not stored:
            raise InputError(f"{self._place}: a tensor of {dtype} cannot be given data.")
        for index, at in self._computed.items():
            self._values[index] = int(results[at])
        values = self._values[: prod(shape)]
        packed = _convert(values, stored)
        if packed is None:
            wrong = next(each for each in values[:, None] if _convert(each, stored) is None)
            raise InputError(f"{self._place}: {dtype} cannot hold the value {wrong[0]}.")
        if dtype == "bf16":
            packed = (packed.view("<u4") >> 16).astype("<u2")
        return np.resize(packed, prod(shape)).tobytes()


def _convert(values: Any, stored: str) -> Any:
    """None if a whole number would change, or a fraction would overflow. Rounding is allowed."""
    if values.dtype.kind == "c" and np.dtype(stored).kind != "c":
        return None
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # older NumPy warns, where newer raises
            packed = values.astype(stored)
            if packed.dtype.kind in "biu":
                return packed if np.array_equal(packed, values) else None
            return None if np.any(np.isinf(packed) & (packed != values)) else packed
    except (OverflowError, ValueError):
        return None


def _load_array(given: Given) -> Any:
    record_input(given.path)
    try:
        array = np.load(given.path, mmap_mode="r", allow_pickle=False)
        values = np.array(array.flat[:MOST_DATA_BYTES])
    except (OSError, ValueError, EOFError, AttributeError) as error:
        reason = getattr(error, "strerror", None) or "it is no array as numpy.save writes them"
        raise InputError(f"{given.place}: cannot read {given.path}: {reason}.") from None
    if values.dtype.kind not in "biufc":
        raise InputError(f"{given.place}: {given.path} holds {values.dtype}, and no numbers.")
    return values
