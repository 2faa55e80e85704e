"""The C preprocessor, as far as kernels need it. Each line remembers where it came from."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from tiler.model.errors import InputError
from tiler.model.inputs import record_input

MAX_BYTES = 4 << 20
MAX_LINES = 300_000
MAX_INCLUDES = 64
MAX_EXPANSIONS = 200_000
INSTALLED_WITHIN = 6
"""Folders above a file."""
MAX_LINE = 1 << 20

_TEXT = r""""(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'"""
_COMMENT = re.compile(rf"//(?:(?<!\ufffd)\\\n|[^\n])*|/\*.*?\*/|({_TEXT})", re.DOTALL)
"""A backslash after a byte that is no UTF-8 is half of a GBK character, and joins no lines."""
_TOKEN = re.compile(rf"{_TEXT}|\d[\w.']*|\w+|##|\s+|.", re.DOTALL)
_WORD = re.compile(r"[A-Za-z_]\w*")
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(.*)", re.DOTALL)
_DEFINE = re.compile(r"(\w+)(?:\(([^)]*)\))?\s*(.*)", re.DOTALL)
ALLOCATION = re.compile(r"[.>]\s*(?:template\s+)?InitBuf(?:fer|Pool)\b")


@dataclass(frozen=True)
class Macro:
    params: tuple[str, ...] | None
    body: tuple[str, ...]


@dataclass
class _Branch:
    active: bool
    taken: bool
    undefined: frozenset[str]
    """The names that its conditions took for 0."""


@dataclass
class Unit:
    lines: list[str] = field(default_factory=list)
    places: list[tuple[str, int]] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """Headers that were not found."""
    skipped: list[str] = field(default_factory=list)
    """The lines of the main file that `#if` left out."""
    hidden: dict[str, None] = field(default_factory=dict)
    """Undefined macros for want of which an allocation was skipped."""
    zeroed: dict[str, None] = field(default_factory=dict)
    """Undefined macros whose values an `#if` in the main file uses."""
    written: list[str] = field(default_factory=list)
    """The lines of the main file that are kept, before macros are expanded."""


class Reached(Exception):
    """Another file has come to the point where it includes the main one."""


class _Unclosed(Exception):
    """A macro's arguments go on in the next line."""


@lru_cache(maxsize=512)
def _logical_lines(file: str, _modified: float) -> list[tuple[int, str]]:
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
            lines.append((start + blank, line.replace("\\\n", " ")))
        start += 1 + line.count("\n")
    return lines


class Preprocessor:
    def __init__(
        self,
        main: str,
        folders: Sequence[str],
        known: Mapping[str, str],
        holds: Callable[[str], bool],
        settled: re.Pattern[str],
    ) -> None:
        """`known` has the text for headers that are not found, by the end of their names. `holds`
        evaluates a condition on numbers. A `settled` name is rightly undefined."""
        self.unit, self.macros = Unit(), dict[str, Macro]()
        self._folders, self._known, self._holds, self._settled = (
            folders,
            dict(known),
            holds,
            settled,
        )
        self.main = main
        self._open: list[str] = []
        self._once: set[str] = set()
        self._expansions = 0

    def define(self, text: str) -> None:
        if found := _DEFINE.fullmatch(text.strip()):
            name, params, body = found.groups()
            names = (
                None if params is None else tuple(filter(None, map(str.strip, params.split(","))))
            )
            self.macros[name] = Macro(names, tuple(_TOKEN.findall(body)))

    def read_file(self, file: str) -> None:
        record_input(file)
        try:
            lines = _logical_lines(file, os.path.getmtime(file))
        except OSError as error:
            raise InputError(f"{file}: cannot read it ({error.strerror}).") from None
        self._open.append(file)
        try:
            self.read_lines(file, lines)
        finally:
            self._open.pop()

    def read_lines(self, file: str, lines: Sequence[tuple[int, str]]) -> None:
        branches: list[_Branch] = []
        pending, start = "", 0
        for number, line in lines:
            active = not branches or branches[-1].active
            if directive := _DIRECTIVE.fullmatch(line):
                self._directive(directive[1], directive[2], branches, file, number)
            elif active:
                pending, start = f"{pending} {line}", start or number
                try:
                    self.unit.lines.append(self.expand(pending, f"{file}:{start}"))
                except _Unclosed:
                    continue
                self.unit.places.append((file, start))
                self.unit.written += [pending] * (file == self.main)
                pending, start = "", 0
            else:
                self.unit.skipped += [line] * (file == self.main)
                if ALLOCATION.search(line):
                    closed = next(branch for branch in branches if not branch.active)
                    self.unit.hidden.update(dict.fromkeys(sorted(closed.undefined)))
        if len(self.unit.lines) > MAX_LINES:
            raise InputError(
                f"{file}:1: with its includes, more than the limit of {MAX_LINES:,} lines."
            )

    def _directive(
        self, name: str, rest: str, branches: list[_Branch], file: str, line: int
    ) -> None:
        active = not branches or branches[-1].active
        if name in ("if", "ifdef", "ifndef"):
            branches.append(_Branch(False, not active, frozenset()))
        if name in ("if", "ifdef", "ifndef", "elif", "else") and branches:
            branch, tests = branches[-1], {"ifdef": f"defined {rest}", "ifndef": f"!defined {rest}"}
            test = "1" if name == "else" else tests.get(name, rest)
            branch.active = not branch.taken and self._test(test, branch, f"{file}:{line}")
            branch.taken |= branch.active
        elif name == "endif" and branches:
            branches.pop()
        elif active and name == "define":
            self.define(rest)
        elif active and name == "undef":
            self.macros.pop(rest.strip(), None)
        elif active and name == "pragma" and rest.strip() == "once":
            self._once.add(os.path.realpath(file))
        elif active and name == "include":
            self._include(rest.strip().strip('"<>'), file)

    def _test(self, text: str, branch: _Branch, place: str) -> bool:
        asked = r"defined\s*(?:\(\s*(\w+)\s*\)|(\w+))"
        names = {a or b for a, b in re.findall(asked, text)} - self.macros.keys()
        text = re.sub(asked, lambda m: str(int((m[1] or m[2]) in self.macros)), text)
        text = re.sub(r"__has_include\s*\([^)]*\)", "0", text)
        try:
            text = self.expand(text, place)
        except _Unclosed:
            return False
        word = r"\b(?!true\b|false\b)[A-Za-z_]\w*"
        valued = [name for name in re.findall(word, text) if not self._settled.fullmatch(name)]
        if place.rpartition(":")[0] == self.main:
            self.unit.zeroed.update(dict.fromkeys(valued))
        names.update(valued)
        branch.undefined |= {name for name in names if not self._settled.fullmatch(name)}
        return self._holds(re.sub(rf"{word}(\s*\([^()]*\))?", "0", text))

    def _include(self, name: str, includer: str) -> None:
        folders = [
            *(os.path.dirname(each) for each in (includer, self.main, self._open[0])),
            *self._folders,
        ]
        paths = (os.path.normpath(os.path.join(folder, name)) for folder in folders)
        file = next(filter(os.path.isfile, paths), None) or _as_installed(name, includer)
        if file and os.path.realpath(file) == os.path.realpath(self.main):
            file = self.main
        if file is None:
            ending = next((end for end in self._known if name.endswith(end)), None)
            if ending is None:
                self.unit.missing.append(name)
            else:
                lines, self._known[ending] = self._known[ending].splitlines(), ""
                self.read_lines(f"<{ending}>", list(enumerate(lines, 1)))
        elif file == self.main and self._open[0] != file:
            raise Reached
        elif file not in self._open and os.path.realpath(file) not in self._once:
            self._count(includer)
            if len(self._open) > MAX_INCLUDES:
                raise InputError(f"{includer}:1: includes nest deeper than {MAX_INCLUDES}.")
            self.read_file(file)

    def _count(self, place: str, length: int = 0) -> None:
        self._expansions += 1
        if self._expansions > MAX_EXPANSIONS or length > MAX_LINE:
            raise InputError(
                f"{place}: macros and includes expand past the limit of {MAX_EXPANSIONS:,} uses."
            )

    def expand(self, text: str, place: str) -> str:
        if self.macros.keys().isdisjoint(_WORD.findall(text)):
            return text
        return "".join(self._expand(_TOKEN.findall(text), frozenset(), place))

    def _expand(self, tokens: list[str], inside: frozenset[str], place: str) -> list[str]:
        out, at = [], 0
        while at < len(tokens):
            token, at = tokens[at], at + 1
            macro = None if token in inside else self.macros.get(token)
            while (
                macro and macro.params is None and len(macro.body) == 1 and macro.body[0] != token
            ):
                alias = self.macros.get(macro.body[0])  # another name for a macro with arguments
                if alias is None or alias.params is None:
                    break
                token, macro = macro.body[0], alias
            arguments: list[list[str]] = []
            if macro and macro.params is not None:
                arguments, after = _arguments(tokens, at, partial_ok=bool(inside))
                macro, at = (macro, after) if arguments else (None, at)
            if macro is None:
                out.append(token)
                continue
            self._count(place, len(out))
            body = self._substituted(macro, arguments, inside, place)
            out += [" ", *self._expand(body, inside | {token}, place), " "]
        return out

    def _substituted(
        self, macro: Macro, arguments: list[list[str]], inside: frozenset[str], place: str
    ) -> list[str]:
        params = [name.removesuffix("...") or "__VA_ARGS__" for name in macro.params or ()]
        given = dict(zip(params, ("".join(each) for each in arguments), strict=False))
        if macro.params and macro.params[-1].endswith("..."):
            given[params[-1]] = ",".join(map("".join, arguments[len(params) - 1 :]))
        words = [token for token in macro.body if token.strip()]
        text, index = "", 0
        for token in macro.body:
            if not token.strip():
                text += " " * ("##" not in words[max(index - 1, 0) : index + 1])
                continue
            pasted = "##" in words[max(index - 1, 0) : index + 2]
            if token not in given:
                text += token * (token not in ("#", "##"))
            elif index and words[index - 1] == "#":
                text += '""'
            elif pasted:
                text = (
                    text + given[token].strip() if given[token].strip() else text.removesuffix(",")
                )
            else:
                text += "".join(self._expand(_TOKEN.findall(given[token]), inside | {""}, place))
            index += 1
        return _TOKEN.findall(text)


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


def _arguments(tokens: list[str], at: int, partial_ok: bool) -> tuple[list[list[str]], int]:
    """None if no bracket follows."""
    while at < len(tokens) and not tokens[at].strip():
        at += 1
    if tokens[at : at + 1] != ["("]:
        return [], at
    arguments: list[list[str]] = [[]]
    depth = 0
    for index in range(at + 1, len(tokens)):
        token = tokens[index]
        if token == ")" and not depth:
            return arguments, index + 1
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(token)
    if partial_ok or len(tokens) > 20_000:
        return [], at
    raise _Unclosed
