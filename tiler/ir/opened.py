"""Remembers which files a command has read, so that it never writes over one of them.

Every reader calls `record_input` with each path that it opens. A reader with a cache calls it
outside the cache, so that a file counts however often it was read before.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_recordings: list[dict[str, None]] = []


def record_input(path: str | os.PathLike[str]) -> None:
    """Note that the running command reads this file. Outside a command, nothing is kept."""
    for paths in _recordings:
        paths[os.fspath(path)] = None


def recorded_inputs() -> list[str]:
    """The paths that the running command has read so far, as it named them."""
    return list(_recordings[-1]) if _recordings else []


@contextmanager
def recording_inputs() -> Iterator[None]:
    """Surrounds one command."""
    _recordings.append({})
    try:
        yield
    finally:
        _recordings.pop()
