"""Reads a project file's `launch`: a kernel's name, its block dim and its arguments."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from tiler.frontends.dry_run.commas import split_at_commas
from tiler.frontends.dry_run.element_types import find_element_type
from tiler.frontends.dry_run.points import Formulas, Series, parse_float
from tiler.frontends.dry_run.project_file import ProjectFile
from tiler.frontends.dry_run.tensor_forms import TensorForm
from tiler.inputs.entries import items, pairs
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError
from tiler.ir.given import Given

_CPP_NAME = re.compile(
    r"\s*((?:::)?(?:[A-Za-z_]\w*::)*[A-Za-z_]\w*)\s*(?:<([\w\s:,<>()*/%+-]*)>\s*)?"
)
_CONSTANT = re.compile(r"(?:[A-Za-z_]\w*)?(?:::[A-Za-z_]\w*)+")
_FIELD = re.compile(r"\.?[A-Za-z_]\w*(?:\.[A-Za-z_]\w*|\[\d+\])*")
_NAME = re.compile(r"\b[A-Za-z_]\w*")


class Passed(NamedTuple):
    """An argument, or a field of one."""

    kind: Literal["tensor", "number", "constant", "null", "struct"]
    place: str
    position: int = 0
    """Among the launch's tensors, numbers or structs."""
    text: str = ""
    """A constant's name in C++, or the type of a struct if it is given."""
    fields: tuple[tuple[str, "Passed"], ...] = ()
    """Each by its path from the struct, as `.sides[0]`."""


class LaunchForm:
    """The launch, at any point of one series."""

    def __init__(self, file: ProjectFile, series: Series, chip: Chip) -> None:
        self.formulas = Formulas(file, series, chip)
        self._number_names = {*series.grid.ranges, *(given.name for given in file.lets)}
        self.tensors = [TensorForm(entry, self.formulas) for entry in file.tensors]
        self._tensor_names = [form.name for form in self.tensors]
        self._unpassed = set(self._tensor_names)
        self._numbers: list[int | float] = []
        """A fraction itself, or the position of an expression's result."""
        self.structs = 0
        kernel, blocks = file.launch["kernel"], file.launch["block_dim"]
        self.name, arguments = self._split_name(kernel)
        self._template = [self._read_template_argument(each, kernel) for each in arguments]
        self.block_dim = self.formulas.add(blocks.value, blocks.place)
        """The position of its result."""
        self.arguments = [self._read_argument(each) for each in items(file.launch.get("args"))]
        for at, form in enumerate(self.tensors):
            self._check_tensor(form, is_repeat=form.name in self._tensor_names[:at])

    def spell_kernel(self, results: Sequence[int]) -> str:
        """With its template arguments at one point."""
        spelt = [each if isinstance(each, str) else str(results[each]) for each in self._template]
        return f"{self.name}<{', '.join(spelt)}>" if spelt else self.name

    def list_numbers(self, results: Sequence[int]) -> list[int | float]:
        return [each if isinstance(each, float) else int(results[each]) for each in self._numbers]

    def _check_tensor(self, form: TensorForm, is_repeat: bool) -> None:
        if is_repeat:
            raise InputError(f"{form.place}: {form.name} is in `tensors` twice. Give it once.")
        if not form.dtype or not form.has_shape:
            raise InputError(
                f"{form.place}: {form.name} needs a dtype and a shape, as in "
                f"{{name: {form.name}, dtype: fp16, shape: [rows, 1024]}}."
            )
        if form.name in self._unpassed:
            raise InputError(
                f"{form.place}: the launch does not pass {form.name}. Add it to `args`."
            )

    def _split_name(self, given: Given) -> tuple[str, list[str]]:
        found = _CPP_NAME.fullmatch(str(self.formulas.find_word(given.value)))
        if found is None:
            raise InputError(
                f"{given.place}: {given.name} takes a C++ name with any template arguments, as in "
                "add<T, 256>. Inside {...}, quote one that has a comma."
            )
        return found[1], split_at_commas(found[2] or "", brackets="(<")

    def _read_template_argument(self, text: str, given: Given) -> str | int:
        """Its C++, or the position of its result if it is an expression of the params."""
        if "<" not in text and not self._number_names.isdisjoint(_NAME.findall(text)):
            return self.formulas.add(text, given.place)
        return self._spell_words(text, given)

    def _spell_words(self, text: str, given: Given) -> str:
        """Puts the C++ of each param that is a dtype or a word in place of its name."""

        def spell(name: re.Match[str]) -> str:
            word = self.formulas.find_word(name[0])
            if word == name[0]:
                return name[0]
            if element := find_element_type(word):
                return element.cpp
            if not _CPP_NAME.fullmatch(str(word)):
                raise InputError(f"{given.place}: {name[0]} is {word}, which is no C++ name.")
            return str(word).lower() if isinstance(word, bool) else str(word)

        return _NAME.sub(spell, " ".join(text.split()))

    def _read_argument(self, given: Given) -> Passed:
        if isinstance(given.value, list):
            raise InputError(
                f"{given.place}: an argument is a tensor's name, a number or a struct, and no list."
            )
        if not isinstance(given.value, Mapping):
            return self._read_value(given)
        entries = pairs(given)
        struct = ""
        for entry in entries:
            if entry.name == "type":
                name, arguments = self._split_name(entry)
                spelt = f"{name}<{', '.join(arguments)}>" if arguments else name
                struct = self._spell_words(spelt, entry)
        fields = self._read_fields([entry for entry in entries if entry.name != "type"], "")
        self.structs += 1
        return Passed("struct", given.place, self.structs - 1, struct, tuple(fields))

    def _read_fields(self, entries: Sequence[Given], path: str) -> Iterator[tuple[str, Passed]]:
        for entry in entries:
            if not _FIELD.fullmatch(entry.name):
                raise InputError(
                    f"{entry.place}: `{entry.name}` is no field's name. Inside {{...}}, quote an "
                    "expression that has a comma."
                )
            yield from self._read_field(entry, f"{path}.{entry.name.lstrip('.')}")

    def _read_field(self, given: Given, path: str) -> Iterator[tuple[str, Passed]]:
        if isinstance(given.value, Mapping):
            yield from self._read_fields(pairs(given), path)
        elif isinstance(given.value, list):
            for at, item in enumerate(items(given)):
                yield from self._read_field(item, f"{path}[{at}]")
        else:
            yield path, self._read_value(given)

    def _read_value(self, given: Given) -> Passed:
        if given.value is None or given.value == "nullptr":
            return Passed("null", given.place)
        if given.value in self._tensor_names:
            self._unpassed.discard(str(given.value))
            return Passed("tensor", given.place, self._tensor_names.index(str(given.value)))
        value = self.formulas.find_word(given.value)
        if _CONSTANT.fullmatch(str(value)):
            return Passed("constant", given.place, text=str(value))
        number = None if str(value).lstrip("+-").isdecimal() else parse_float(value)
        if number is not None and value not in self._number_names:
            self._numbers.append(number)
        else:
            self._require_known(value, given.place)
            self._numbers.append(self.formulas.add(value, given.place))
        return Passed("number", given.place, len(self._numbers) - 1)

    def _require_known(self, value: object, place: str) -> None:
        """A name alone is more likely meant for a tensor than for a param."""
        if isinstance(value, str) and value.isidentifier() and not self.formulas.knows(value):
            raise InputError(
                f"{place}: {value} is no tensor and no param. Add it to `tensors`, as in "
                f"{{name: {value}, dtype: fp16, shape: [rows, 1024]}}, or to `params`."
            )
