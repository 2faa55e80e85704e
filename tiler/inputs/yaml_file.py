"""The one YAML reader: plain data that remembers its lines, or an error that names the place.

It builds the data from the parser's events rather than with PyYAML's constructors, so that
scalars mean what they look like (`no` and `16:1024:16` are text, `010` is ten) and the limits
below stop a hostile file before it costs time or stack.
"""

import os
import re
from typing import Any

import yaml

from tiler.inputs.files import read_text
from tiler.ir.errors import InputError

SUFFIXES = (".yaml", ".yml")
MAX_DEPTH = 64
MAX_VALUES = 200_000
"""Keys, scalars, lists and mappings in one file, counting each alias as all that it stands for."""
MAX_DIGITS = 40

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
    **dict.fromkeys((".inf", ".Inf", ".INF", "+.inf"), float("inf")),
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), float("-inf")),
}
# Underscores only group thousands: `32_768` is a number, while `910_9392` names a chip.
_NUMBER = re.compile(
    r"""[-+]?(?:
        (?P<decimal>[0-9]+|[0-9]{1,3}(?:_[0-9]{3})+)
      | (?P<hex>0x[0-9a-fA-F]+)
      | (?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?
    )""",
    re.VERBOSE,
)
FULL_WIDTH_COLON, FULL_WIDTH_COMMA = "\uff1a", "\uff0c"
_FULL_WIDTH = re.compile(r"(?m)^[\x20-\x22\x24-\x7e]*[\uff1a\uff0c]")
"""One of them after plain ASCII with no `#`, so neither in a comment nor in Chinese text."""


class YamlMap(dict[str, Any]):
    """A mapping that knows its own line and each key's. Keys are always text."""

    def __init__(self, file: str = "", line: int = 1) -> None:
        super().__init__()
        self.file = file
        self.line = line
        self.lines: dict[str, int] = {}

    def line_of(self, key: str) -> int:
        """The key's line or, if it is absent, the mapping's."""
        return self.lines.get(key, self.line)

    def place(self, key: str | None = None) -> str:
        """`file:line` of a key, or of the mapping itself."""
        return f"{self.file}:{self.line if key is None else self.line_of(key)}"


class YamlList(list[Any]):
    """A list that knows its own line and each item's."""

    def __init__(self, file: str = "", line: int = 1) -> None:
        super().__init__()
        self.file = file
        self.line = line
        self.lines: list[int] = []

    def line_of(self, index: int) -> int:
        return self.lines[index]

    def place(self, index: int | None = None) -> str:
        """`file:line` of an item, or of the list itself."""
        return f"{self.file}:{self.line if index is None else self.line_of(index)}"


def read_yaml(path: str | os.PathLike[str]) -> Any:
    """The file's one document: a YamlMap, a YamlList, a scalar, or None if it is empty."""
    file = os.fspath(path)
    if file.lower().endswith(".py"):
        raise InputError(f"{file}: this is Python, but a YAML file is needed here.")
    return parse_yaml(read_text(file), file)


def parse_yaml(text: str, file: str) -> Any:
    """As `read_yaml`, for text in hand. `file` is the name that errors give it."""
    try:
        data = _Builder(text, file).document()
    except yaml.MarkedYAMLError as error:
        _refuse_full_width(text, file)
        raise _syntax_error(error, text, file) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        problem = f"the control character U+{error.character:04X} is not allowed"
        raise InputError(f"{file}:{line}: {problem}. Is this UTF-8 text?") from None
    if isinstance(data, str):
        _refuse_full_width(text, file)
    return data


def _refuse_full_width(text: str, file: str) -> None:
    """An input method for Chinese types these signs, which to YAML are plain text."""
    if found := _FULL_WIDTH.search(text):
        line = text.count("\n", 0, found.end()) + 1
        raise full_width_error(f"{file}:{line}", found[0][-1]) from None


def full_width_error(place: str, sign: str) -> InputError:
    plain = {FULL_WIDTH_COLON: ":", FULL_WIDTH_COMMA: ","}[sign]
    return InputError(f"{place}: '{sign}' is a full-width sign. Type '{plain}' and a space.")


def _syntax_error(error: yaml.MarkedYAMLError, text: str, file: str) -> InputError:
    lines = text.splitlines() or [""]
    line = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
    if re.match(r" *\t", lines[line - 1]):
        return InputError(f"{file}:{line}: a tab indents this line. YAML needs spaces.")
    if "\xa0" in text:
        line = text.count("\n", 0, text.index("\xa0")) + 1
        return InputError(f"{file}:{line}: this line has a non-breaking space. Retype its spaces.")
    if lines[line - 1].startswith("```"):
        return InputError(f"{file}:{line}: this is a Markdown fence, not YAML. Delete the line.")
    context = ""
    if error.context and error.context_mark and error.context_mark.line + 1 < line:
        context = f" ({error.context} from line {error.context_mark.line + 1})"
    return InputError(f"{file}:{line}: invalid YAML: {error.problem}{context}.")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    """Turns one file's events into data."""

    def __init__(self, text: str, file: str) -> None:
        self.events = iter(yaml.parse(text, _LOADER))
        self.file = file
        self.values = 0
        self.deepest = 0
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        """Each anchor's data, how many values that holds, and how deep they nest."""

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                data = self.value(next(self.events), 0)
                if found is None:
                    found = data
                elif data is not None:
                    raise self.error(event, "a second document starts here. Keep one in a file.")
        return found

    def error(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self.file}:{_line(event)}: {problem}")

    def count(self, event: Any, values: int, depth: int) -> None:
        self.values += values
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise self.error(event, f"nested deeper than the limit of {MAX_DEPTH} levels.")
        if self.values > MAX_VALUES:
            problem = f"more than the limit of {MAX_VALUES:,} values, with aliases expanded."
            raise self.error(event, problem)

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, depth)
        if event.anchor is None:
            return self.node(event, depth)
        values, deepest = self.values, self.deepest
        self.deepest = depth
        data = self.node(event, depth)
        self.anchors[event.anchor] = (data, self.values - values, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return data

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            problem = f"*{event.anchor} refers to no complete &{event.anchor} above it."
            raise self.error(event, f"{problem} If it is text, quote it.")
        data, values, height = self.anchors[event.anchor]
        self.count(event, values, depth + height)
        return data

    def node(self, event: Any, depth: int) -> Any:
        self.count(event, 1, depth)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self.error(event, f"the tag {event.tag} is not supported. Quote it or drop it.")
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style or event.tag else self.plain_scalar(event)
        if isinstance(event, yaml.SequenceStartEvent):
            return self.sequence(event, depth + 1)
        return self.mapping(event, depth + 1)

    def plain_scalar(self, event: Any) -> object:
        text = event.value
        if text in _WORDS:
            return _WORDS[text]
        number = _NUMBER.fullmatch(text)
        if number is None:
            return text
        if number.lastgroup is None:
            return float(text)
        if len(text) > MAX_DIGITS:
            raise self.error(event, f"this number is longer than the limit of {MAX_DIGITS} digits.")
        return int(text, 16 if number["hex"] else 10)

    def sequence(self, start: Any, depth: int) -> YamlList:
        items = YamlList(self.file, _line(start))
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.append(self.value(event, depth))
            items.lines.append(_line(event))
        return items

    def mapping(self, start: Any, depth: int) -> YamlMap:
        entries = YamlMap(self.file, _line(start))
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self.error(event, "a key must be a name, not a list, mapping or alias.")
            key = event.value
            if key in entries:
                problem = f"the key {key!r} is repeated; it is also on line {entries.lines[key]}."
                raise self.error(event, problem)
            self.count(event, 1, depth)
            entries[key] = self.value(next(self.events), depth)
            entries.lines[key] = _line(event)
        return _merged(entries) if "<<" in entries else entries


def _merged(entries: YamlMap) -> YamlMap:
    """Fill in the keys that `<<: *anchor` brings and the mapping does not set itself."""
    place = entries.place("<<")
    others = entries.pop("<<")
    del entries.lines["<<"]
    for other in others if isinstance(others, list) else [others]:
        if not isinstance(other, YamlMap):
            raise InputError(f"{place}: '<<' takes a mapping or a list of mappings.")
        for key, value in other.items():
            entries.setdefault(key, value)
            entries.lines.setdefault(key, other.lines[key])
    return entries
