"""A config's keys under their usual names, with a record of which were read."""

import json
import os
import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from tiler.inputs.files import read_text
from tiler.ir.errors import InputError

MOST_LAYERS = 10_000
_NESTED = ("llm_config", "text_config", "language_config", "thinker_config")


@cache
def load_families() -> dict[str, Any]:
    text = Path(__file__).with_name("families.yaml").read_text(encoding="utf-8")
    return dict(yaml.safe_load(text))


class Config:
    """The language model's own, if it is nested in another's."""

    def __init__(self, path: str) -> None:
        self.file = os.path.join(path, "config.json") if os.path.isdir(path) else path
        self.levels: list[dict[str, Any]] = []
        """From the outermost in."""
        level = _parse(self.file)
        while isinstance(level, dict):
            self.levels.append(level)
            level = next((level[key] for key in _NESTED if level.get(key)), None)
        if not self.levels:
            raise InputError(f"{self.file}:1: a model's config is a JSON object, with hidden_size.")
        self._own = self.levels[-1]
        self._read: set[str] = set()
        self.family = str(self.find_anywhere("model_type") or "").lower()
        self._defaults: dict[str, Any] = {}
        for patterns, defaults in load_families()["families"].items():
            if any(fnmatchcase(self.family, pattern) for pattern in patterns.split("|")):
                self._defaults |= defaults

    def find_anywhere(self, *names: str) -> Any:
        """For what an outer config may say of the whole model."""
        values = (level.get(name) for level in reversed(self.levels) for name in names)
        return next(filter(None, values), None)

    def spell(self, name: str) -> str:
        """As this config does. Every spelling then counts as read."""
        keys = (name, *load_families()["synonyms"].get(name, ()))
        self._read.update(keys)
        return next((key for key in keys if self._own.get(key) is not None), name)

    def get(self, name: str, default: Any = None) -> Any:
        value = self._own.get(self.spell(name))
        return self._defaults.get(name, default) if value is None else value

    def has_key_like(self, pattern: str) -> bool:
        return any(value and re.search(pattern, key) for key, value in self._own.items())

    def number(self, name: str, default: int | None = None) -> int:
        """A 0 in the config stands for the default, if there is one."""
        value = self.get(name)
        if isinstance(value, list) and value and all(each == value[0] for each in value):
            value = value[0]  # one for each layer
        if not value and default is not None:
            return default
        if value is None:
            raise InputError(f"{self.file}: the config has no {name}. Add it, or use --shapes.")
        if type(value) is not int or not 0 < value < 1 << 31:
            raise self.refuse(name, "must be one positive whole number")
        return value

    def list_by_layer(self, name: str, depth: int) -> list[Any] | None:
        """A list or a text with an entry for each layer. Any further ones are draft layers'."""
        value = self.get(name)
        if not value or not isinstance(value, list | str):
            return None
        if len(value) < depth:
            raise self.refuse(name, f"must have an entry for each of the {depth} layers")
        return list(value[:depth])

    def list_numbers(self, name: str) -> list[int]:
        value = self.get(name) or []
        if not isinstance(value, list) or any(type(each) is not int for each in value):
            raise self.refuse(name, "must be a list of whole numbers")
        return value

    def refuse(self, name: str, why: str) -> InputError:
        key, value = self.spell(name), json.dumps(self.get(name))
        shown = value if len(value) <= 60 else f"{value[:57]}..."
        return InputError(
            f"{self.file}: {key} {why}, and is {shown}. For a model that tiler cannot read, list "
            "its shapes with --shapes."
        )

    def refuse_unread(self) -> None:
        """Raises InputError for a key that may shape the model, and that nothing has read."""
        if part := self._defaults.get("unknown_part"):
            raise self.refuse("model_type", f"has {part}, which tiler cannot plan")
        structural, harmless = (
            re.compile(load_families()[kind], re.VERBOSE) for kind in ("structural", "harmless")
        )
        for key, value in self._own.items():
            is_unread = bool(value) and key not in self._read
            if is_unread and structural.search(key) and not harmless.search(key):
                raise self.refuse(key, "may change the layers in a way that tiler does not know")


def _parse(file: str) -> Any:
    try:
        return json.loads(read_text(file))
    except json.JSONDecodeError as error:
        raise InputError(f"{file}:{error.lineno}: invalid JSON: {error.msg}.") from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError(f"{file}: this JSON nests too deep, or has a huge number.") from None
