"""Defines and expands the preprocessor's macros."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tiler.ir.errors import InputError

MAX_EXPANSIONS = 200_000
MAX_LINE = 1 << 20

TEXT = r""""(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'"""
_TOKEN = re.compile(rf"{TEXT}|\d[\w.']*|\w+|##|\s+|.", re.DOTALL)
_WORD = re.compile(r"[A-Za-z_]\w*")
_DEFINE = re.compile(r"(\w+)(?:\(([^)]*)\))?\s*(.*)", re.DOTALL)


@dataclass(frozen=True)
class Macro:
    params: tuple[str, ...] | None
    body: tuple[str, ...]


class Unclosed(Exception):
    """A macro's arguments go on in the next line."""


class Macros:
    def __init__(self) -> None:
        self.defined: dict[str, Macro] = {}
        self.expanded: set[str] = set()
        """The macros in the text that was last expanded, and in their bodies."""
        self._expansions = 0

    def define(self, text: str) -> None:
        if found := _DEFINE.fullmatch(text.strip()):
            name, params, body = found.groups()
            names = (
                None if params is None else tuple(filter(None, map(str.strip, params.split(","))))
            )
            self.defined[name] = Macro(names, tuple(_TOKEN.findall(body)))

    def count_use(self, place: str, length: int = 0) -> None:
        self._expansions += 1
        if self._expansions > MAX_EXPANSIONS or length > MAX_LINE:
            raise InputError(
                f"{place}: macros and includes expand past the limit of {MAX_EXPANSIONS:,} uses."
            )

    def expand(self, text: str, place: str) -> str:
        self.expanded.clear()
        if self.defined.keys().isdisjoint(_WORD.findall(text)):
            return text
        return "".join(self._expand(_TOKEN.findall(text), frozenset(), place))

    def _expand(self, tokens: list[str], inside: frozenset[str], place: str) -> list[str]:
        out, at = [], 0
        while at < len(tokens):
            token, at = tokens[at], at + 1
            macro = None if token in inside else self.defined.get(token)
            while (
                macro and macro.params is None and len(macro.body) == 1 and macro.body[0] != token
            ):
                alias = self.defined.get(macro.body[0])  # another name for a macro with arguments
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
            self.count_use(place, len(out))
            self.expanded.add(token)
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


def _arguments(tokens: list[str], at: int, partial_ok: bool) -> tuple[list[list[str]], int]:
    """None if no bracket follows."""
    while at < len(tokens) and not tokens[at].strip():
        at += 1
    if at == len(tokens) and not partial_ok:
        raise Unclosed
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
    raise Unclosed
