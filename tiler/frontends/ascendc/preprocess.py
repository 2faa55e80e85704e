"""The C preprocessor, as far as kernels need it. Each line remembers where it came from."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import read_literal
from tiler.frontends.ascendc.macros import TEXT, Macros, Unclosed
from tiler.ir.errors import InputError
from tiler.ir.opened import record_input

MAX_BYTES = 4 << 20
MAX_LINES = 300_000
MAX_INCLUDES = 64
INSTALLED_WITHIN = 6
"""Folders above a file."""

_COMMENT = re.compile(rf"//(?:(?<!\ufffd)\\\n|[^\n])*|/\*.*?\*/|({TEXT})", re.DOTALL)
"""A backslash after a byte that is no UTF-8 is half of a GBK character, and joins no lines."""
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(.*)", re.DOTALL)
_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_HAS_INCLUDE = re.compile(r"""__has_include\s*\(\s*["<]([^">]*)[">]\s*\)""")
_NAME = r"\b(?!(?:true|false|and|or|not)\b)[A-Za-z_]\w*"
_KEY = "TILING_KEY_VAR"
_ALWAYS_DEFINED = (_KEY, "__has_include")


@dataclass
class Conditional:
    """From an `#if` to its `#endif`."""

    place: str
    active: bool
    taken: bool
    undefined: dict[str, None] = field(default_factory=dict)
    """The macros that it asks for, and that a -D might have defined."""
    guessed: dict[str, None] = field(default_factory=dict)
    """Those of them that it cannot do without: it uses their values, or each build sets them."""
    left_out: list[str] = field(default_factory=list)


@dataclass
class Unit:
    lines: list[str] = field(default_factory=list)
    places: list[tuple[str, int]] = field(default_factory=list)
    files: dict[str, None] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    """The headers that were not found and are not CANN's, each with the place that includes it."""
    conditionals: list[Conditional] = field(default_factory=list)
    tested: set[str] = field(default_factory=set)
    """Every macro that an `#if` names."""
    keys: set[int] = field(default_factory=set)
    """The tiling keys that an `#if` tells apart."""
    refused: dict[str, str] = field(default_factory=dict)
    """By place, each directive that could not be followed or that stops the build, in words."""


class Reached(Exception):
    """Another file has come to the point where it includes the main one."""


@lru_cache(maxsize=512)
def _logical_lines(file: str, _stamp: object) -> list[tuple[int, str]]:
    with open(file, "rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{file}:1: larger than the limit of {MAX_BYTES >> 20} MiB.")
    if b"\0" in data:
        raise InputError(f"{file}:1: it is UTF-16, or no text at all. Save it as UTF-8.")
    text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", errors="replace"))
    text = re.sub(r"\\[ \t]+\n", "\\\\\n", text)
    text = _COMMENT.sub(lambda found: found[1] or " " + "\\\n" * found[0].count("\n"), text)
    lines, start = [], 1
    for line in re.split(r"(?<!\\)\n", text):
        if line.strip("\\\n \t"):
            blank = line[: len(line) - len(line.lstrip("\\\n \t"))].count("\n")
            lines.append((start + blank, line.replace("\\\n", "")))
        start += 1 + line.count("\n")
    return lines


def stamp_file(file: str) -> tuple[int, int]:
    """Changes when the file does."""
    status = os.stat(file)
    return status.st_mtime_ns, status.st_size


class Preprocessor:
    def __init__(
        self,
        main: str,
        folders: Sequence[str],
        key: int | None,
        decide: Callable[[str], bool | None],
    ) -> None:
        """`key` is the tiling key, or None for one that the file does not name. `decide` evaluates
        a condition on numbers, or gives None."""
        self.unit, self.macros = Unit(), Macros()
        self.main = main
        self._folders, self._key, self._decide = folders, key, decide
        self._stand_ins = dict(toolkit.HEADERS)
        self._open: list[str] = []
        self._once: set[str] = set()

    def read_file(self, file: str) -> None:
        record_input(file)
        try:
            lines = _logical_lines(file, stamp_file(file))
        except OSError as error:
            raise InputError(f"{file}: cannot read it ({error.strerror}).") from None
        self.unit.files[file] = None
        self._open.append(file)
        try:
            self.read_lines(file, lines)
        finally:
            self._open.pop()

    def read_lines(self, file: str, lines: Sequence[tuple[int, str]]) -> None:
        nested: list[Conditional] = []
        pending, start = "", 0
        for number, line in lines:
            closed = next((each for each in nested if not each.active), None)
            if directive := _DIRECTIVE.fullmatch(line):
                name, rest, place = directive[1], directive[2].strip(), f"{file}:{number}"
                if name.startswith(("if", "el", "endif")):
                    self._branch(name, rest, nested, place)
                elif closed:
                    closed.left_out.append(line)
                else:
                    self._obey(name, rest, file, place)
            elif closed:
                closed.left_out.append(line)
            else:
                pending, start = f"{pending} {line}", start or number
                try:
                    self.unit.lines.append(self.macros.expand(pending, f"{file}:{start}"))
                except Unclosed:
                    continue
                self.unit.places.append((file, start))
                pending, start = "", 0
        if nested:
            raise InputError(f"{nested[-1].place}: this #if has no #endif. Add one.")
        if pending:
            raise InputError(f"{file}:{start}: a macro's bracket is never closed. Add a `)`.")
        if len(self.unit.lines) > MAX_LINES:
            raise InputError(
                f"{file}:1: with its includes, more than the limit of {MAX_LINES:,} lines."
            )

    def _branch(self, name: str, rest: str, nested: list[Conditional], place: str) -> None:
        if name.startswith("if"):
            is_live = all(each.active for each in nested)
            nested.append(Conditional(place, active=False, taken=not is_live))
            self.unit.conditionals.append(nested[-1])
        if not nested:
            raise InputError(f"{place}: this #{name} has no #if. Remove it, or add one.")
        if name == "endif":
            nested.pop()
            return
        if name.endswith("def"):
            negation = "!" if name.endswith("ndef") else ""
            rest = f"{negation}defined({''.join(rest.split()[:1])})"
        current = nested[-1]
        current.active = not current.taken and (name == "else" or self._test(rest, current, place))
        current.taken |= current.active

    def _obey(self, name: str, rest: str, file: str, place: str) -> None:
        if name == "define":
            self.macros.define(rest)
        elif name == "undef":
            self.macros.defined.pop(rest, None)
        elif name == "pragma" and rest == "once":
            self._once.add(os.path.realpath(file))
        elif name in ("include", "include_next"):
            spelled = rest if rest.startswith(('"', "<")) else self._expand(rest, place).strip()
            self._include(spelled.strip('"<> '), file, place)
        elif name == "error":
            self.unit.refused[place] = f"the build stops here: #error {rest}"
        elif name == "pragma" and rest.startswith("pop_macro"):
            self.unit.refused[place] = "#pragma pop_macro is not followed"

    def _expand(self, text: str, place: str) -> str:
        try:
            return self.macros.expand(text, place)
        except Unclosed:
            return text

    def _test(self, text: str, conditional: Conditional, place: str) -> bool:
        def answer_defined(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            self.unit.tested.add(name)
            if name in self.macros.defined or name in _ALWAYS_DEFINED:
                return "1"
            _note_undefined(conditional, name, bool(toolkit.PER_DTYPE.fullmatch(name)))
            return "0"

        def answer_has_include(found: re.Match[str]) -> str:
            if self._find(found[1], place.rpartition(":")[0]):
                return "1"
            if toolkit.VENDOR_HEADER.search(found[1]):
                return "1"
            self.unit.missing.setdefault(found[1], place)
            return "0"

        text = _DEFINED.sub(answer_defined, _HAS_INCLUDE.sub(answer_has_include, text))
        self.unit.tested.update(re.findall(_NAME, text))
        text = _DEFINED.sub(answer_defined, self._expand(text, place))
        self.unit.tested |= self.macros.expanded
        text = self._fill_in_key(text.replace("tiling_key_is__", f"{_KEY} == "), place)
        for name in re.findall(_NAME, text):
            self.unit.tested.add(name)
            _note_undefined(conditional, name, needed=True)
        text = re.sub(rf"{_NAME}(\s*\([^()]*\))?", "0", text)
        holds = self._decide(re.sub(r"\b(\d\w*)(?<![lL])\b", r"\1L", text))
        if holds is None:
            self.unit.refused[place] = "this #if could not be evaluated"
        return bool(holds)

    def _fill_in_key(self, text: str, place: str) -> str:
        """Also notes the keys that the condition tells apart."""
        if _KEY not in text:
            return text
        self.unit.tested.add(_KEY)
        if re.search(r"[-+*/%^~]|<<|>>|(?<!&)&(?!&)", text):
            self.unit.refused[place] = "this #if computes with the tiling key"
        for number in filter(None, map(read_literal, re.findall(r"\b\d\w*", text))):
            key = number.expr.value % (1 << 64)
            self.unit.keys |= {key, key + 1, max(key - 1, 0)} if re.search("[<>]", text) else {key}
        return text.replace(_KEY, "(-1)" if self._key is None else f"{self._key}UL")

    def _find(self, name: str, includer: str) -> str | None:
        beside = (os.path.dirname(each) for each in (includer, self.main, *self._open[:1]))
        paths = (os.path.normpath(os.path.join(each, name)) for each in (*beside, *self._folders))
        return next(filter(os.path.isfile, paths), None) or _as_installed(name, includer)

    def _include(self, name: str, includer: str, place: str) -> None:
        file = self._find(name, includer)
        if file and os.path.realpath(file) == os.path.realpath(self.main):
            file = self.main
        if file is None:
            self._stand_in_for(name, place)
        elif file == self.main and self._open[0] != file:
            raise Reached
        elif file not in self._open and os.path.realpath(file) not in self._once:
            self.macros.count_use(includer)
            if len(self._open) > MAX_INCLUDES:
                raise InputError(f"{includer}:1: includes nest deeper than {MAX_INCLUDES}.")
            self.read_file(file)

    def _stand_in_for(self, name: str, place: str) -> None:
        ending = next((end for end in self._stand_ins if name.endswith(end)), None)
        if ending is not None:
            lines, self._stand_ins[ending] = self._stand_ins[ending].splitlines(), ""
            self.read_lines(f"<{ending}>", list(enumerate(lines, 1)))
        if not toolkit.VENDOR_HEADER.search(name):
            self.unit.missing.setdefault(name, place)


def _note_undefined(conditional: Conditional, name: str, needed: bool) -> None:
    if not toolkit.SETTLED.fullmatch(name):
        conditional.undefined[name] = None
        if needed:
            conditional.guessed[name] = None


@lru_cache(maxsize=4096)
def _as_installed(name: str, includer: str) -> str | None:
    """An operator project installs each `OP/op_kernel` as `OP`, side by side, and its kernels
    include each other by those paths."""
    owner, _, rest = name.lstrip("./").partition("/")
    folder = os.path.abspath(includer)
    for _ in range(INSTALLED_WITHIN * bool(rest and name.startswith("../"))):
        folder = os.path.dirname(folder)
        inside = glob.escape(os.path.join(owner, "op_kernel", rest))
        for pattern in (inside, os.path.join("*", inside)):
            if found := sorted(glob.glob(os.path.join(glob.escape(folder), pattern))):
                return found[0]
    return None
