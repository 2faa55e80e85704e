"""Keeps answers on disk, each for as long as what it was made from stays the same."""

import hashlib
import json
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from tiler.frontends.dry_run.compiler import find_cache, hash_file, placing


def make_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps([_hash_own_code(), *parts]).encode()).hexdigest()[:32]


@cache
def _hash_own_code() -> list[str]:
    return [hash_file(str(file)) for file in sorted(Path(__file__).parent.glob("*.py"))]


def hash_variable(name: str) -> str:
    """A variable of the environment may hold a secret, so its value is never stored."""
    value = os.environ.get(name)
    return "" if value is None else hashlib.sha256(os.fsencode(value)).hexdigest()[:24]


def is_current(inputs: Mapping[str, Mapping[str, str]]) -> bool:
    """`inputs` has the hash of each of the `files` and `variables` that loading a kernel read."""
    return all(hash_file(file) == hashed for file, hashed in inputs["files"].items()) and all(
        hash_variable(name) == hashed for name, hashed in inputs["variables"].items()
    )


def load(key: str) -> Any:
    """None if nothing sound is kept."""
    try:
        return json.loads(_find_file(key).read_bytes())
    except (OSError, ValueError):
        return None


def save(key: str, data: object) -> None:
    with placing(_find_file(key)) as scratch:
        scratch.write_text(json.dumps(data))


def _find_file(key: str) -> Path:
    return find_cache() / "triton" / f"{key}.json"
