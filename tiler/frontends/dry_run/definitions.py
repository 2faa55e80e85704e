"""Finds where C++ source gives a name its value, so that another can be put there."""

import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

from tiler.frontends.dry_run.edits import Edit
from tiler.frontends.dry_run.records import Place

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
_NOT_A_TYPE = ("return", "else", "do", "case", "struct", "class", "enum", "namespace", "new")
_LAST_WORD = re.compile(r"(\w+|(?<!-)>|[*&])\s*$")
_TEMPLATE = re.compile(r"\btemplate\s*<")
_TEMPLATE_NAME = re.compile(r"\s*(?:(?:class|struct)\s+(\w+)|[^;{}()]*?(\w+)\s*\()")
_LITERAL = re.compile(r"(0[xX][\da-fA-F']+|\d[\d']*)([uUlL]*)")
_PLAIN_VALUE = re.compile(r"[\d\s*+()<-]+|true|false")
_COPIED_VALUE = re.compile(r"(?:[\w:]+\s*(?:\.|->)\s*)*([A-Za-z_]\w*)(?:\(\))?")
_CAST = re.compile(r"^(?:static_cast\s*<[^<>]+>|u?int\d+_t)\s*\((.*)\)$", re.DOTALL)
_LOOK_BACK = 200


class Standing(IntEnum):
    """How surely a place is the one that a user means by a name. The least wins."""

    DECLARED = 0
    ASSIGNED = 1
    INCIDENTAL = 2
    """A zero that is written over later, or a copy of a value of the same name."""


class Setting(NamedTuple):
    """A place that gives a name its value."""

    place: Place
    start: int
    end: int
    value: str
    standing: Standing
    constexpr_at: int = -1
    """Where its declaration says `constexpr`, if it does."""

    @property
    def number(self) -> int | None:
        """Its value, if that is a whole number or a product of them."""
        product = 1
        for factor in self.value.strip("()").split("*"):
            literal = _LITERAL.fullmatch(factor.strip())
            if literal is None or re.fullmatch(r"0\d+", literal[1]):
                return None
            product *= int(literal[1].replace("'", ""), 0)
        return product

    def spell(self, value: int | str) -> str:
        """A number keeps the suffix of the one that it replaces, and so its type."""
        literal = _LITERAL.fullmatch(self.value)
        return f"{value}{literal[2] if literal and isinstance(value, int) else ''}"

    def replace_value(self, text: str) -> Edit:
        return Edit(self.place.file, self.start, self.end, text)


def blank_comments(text: str) -> str:
    """Comments and strings become spaces, so that every position stays."""
    return _NOT_CODE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


def find_settings(name: str, codes: Mapping[str, str]) -> list[Setting]:
    """The surest places of `name`. `codes` are the files' texts, with their comments blanked."""
    found: list[Setting] = []
    for file, code in codes.items():
        if name in code:
            found += _find_macros(name, file, code)
            found += _find_initialisers(name, file, code)
            found += _find_template_arguments(name, code, codes)
    return sorted(set(found))


def list_set_names(codes: Mapping[str, str]) -> set[str]:
    """The names that may have a setting, to suggest for one that has none."""
    pattern = re.compile(r"#\s*define\s+(\w+)[ \t]+\S|\b([A-Za-z_]\w*)\s*=[^=]")
    return {"".join(pair) for code in codes.values() for pair in pattern.findall(code)}


def _make_setting(file: str, code: str, start: int, end: int, standing: Standing) -> Setting:
    text = code[start:end]
    start += len(text) - len(text.lstrip())
    value = text.strip()
    place = Place(file, code.count("\n", 0, start) + 1)
    return Setting(place, start, start + len(value), " ".join(value.split()), standing)


def _find_macros(name: str, file: str, code: str) -> Iterator[Setting]:
    pattern = rf"^\ufeff?[ \t]*#[ \t]*define[ \t]+{name}[ \t]+(\S(?:\\\r?\n|[^\r\n])*)"
    for found in re.finditer(pattern, code, re.MULTILINE):
        yield _make_setting(file, code, *found.span(1), Standing.DECLARED)


def _find_initialisers(name: str, file: str, code: str) -> Iterator[Setting]:
    """Declarations, assignments, enumerators and defaults."""
    templates = list(_list_template_heads(code))
    for found in re.finditer(rf"\b{name}\s*(=(?!=)|\{{)", code):
        before = code[max(found.start() - _LOOK_BACK, 0) : found.start()]
        statement = re.split(r"[;{}]|#[^\n]*\n", before)[-1]
        last_word = _LAST_WORD.search(statement)
        is_declared = last_word is not None and last_word[1] not in _NOT_A_TYPE
        if found[1] == "{" and not is_declared:
            continue
        in_template = any(start < found.start() < end for start, end in templates)
        end = _find_end(code, found.end(), in_template)
        setting = _make_setting(file, code, found.end(), end, Standing.ASSIGNED)
        if not setting.value or setting.value.startswith("{"):
            continue
        is_constant = in_template or bool(re.search(r"\bconst(expr)?\b", statement))
        if _is_copy(setting.value, name) or (setting.number == 0 and not is_constant):
            setting = setting._replace(standing=Standing.INCIDENTAL)
        elif is_declared:
            setting = setting._replace(standing=Standing.DECLARED)
        if is_declared and (word := re.search(r"\bconstexpr\b", statement)):
            setting = setting._replace(constexpr_at=found.start() - len(statement) + word.start())
        yield setting


def _is_copy(value: str, name: str) -> bool:
    """Whether it only passes on a value of the same name, as `tiling.tileLength` does."""
    copied = _COPIED_VALUE.fullmatch(_CAST.sub(r"\1", value))
    if copied is None:
        return False
    source, target = (each.lower().replace("_", "") for each in (copied[1], name))
    return source.removeprefix("get") == target


def _find_end(code: str, start: int, in_template: bool) -> int:
    """Of the expression that starts there."""
    depth = angles = 0
    for sign in re.compile(r"<<|>=|<=|->|\w<|[][(){},;>]").finditer(code, start):
        text = sign[0]
        if text in ("(", "[", "{"):
            depth += 1
        elif text in (")", "]", "}"):
            depth -= 1
        elif depth == 0 and text[-1] == "<" and text != "<<":
            angles += 1
        elif depth == 0 and text == ">":
            if in_template and angles == 0:
                return sign.start()
            angles = max(angles - 1, 0)
        if depth < 0 or (depth == 0 and (text == ";" or (text == "," and angles == 0))):
            return sign.start()
    return start


def _split_list(code: str, start: int) -> list[tuple[int, int]]:
    """The items of a list in angle brackets, from just after the opening one."""
    items = []
    while (end := _find_end(code, start, in_template=True)) > start:
        items.append((start, end))
        if code[end] != ",":
            return items if code[end] == ">" else []
        start = end + 1
    return []


def _list_template_heads(code: str) -> Iterator[tuple[int, int]]:
    for found in _TEMPLATE.finditer(code):
        if parameters := _split_list(code, found.end()):
            yield found.end() - 1, parameters[-1][1]


def _find_template_arguments(name: str, code: str, codes: Mapping[str, str]) -> Iterator[Setting]:
    """The plain values that are passed for a template's parameter of that name."""
    for start, end in _list_template_heads(code):
        parameters = [code[left:right] for left, right in _split_list(code, start + 1)]
        names = [re.findall(r"\w+", each.partition("=")[0])[-1:] for each in parameters]
        template = _TEMPLATE_NAME.match(code, end + 1)
        if template and [name] in names:
            yield from _find_uses(template[1] or template[2], names.index([name]), codes)


def _find_uses(template: str, position: int, codes: Mapping[str, str]) -> Iterator[Setting]:
    for file, code in codes.items():
        for use in re.finditer(rf"\b{template}\s*<", code):
            for start, end in _split_list(code, use.end())[position : position + 1]:
                if _PLAIN_VALUE.fullmatch(_LITERAL.sub("0", code[start:end].strip())):
                    yield _make_setting(file, code, start, end, Standing.DECLARED)
