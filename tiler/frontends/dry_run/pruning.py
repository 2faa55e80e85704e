"""Deletes builds that have not been used for a month, so that the cache does not grow for ever."""

import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

DAY_SECONDS = 24 * 3600
KEPT_DAYS = 30
_FOLDERS = ("objects", "linked", "text")
_OWN_NAME = re.compile(r"[0-9a-f]{24}(\.o|\.json)?")
"""The cache may be a folder that has other things in it."""


def prune_cache(cache: Path) -> None:
    """It looks at most once a day. Whatever is deleted is built again when it is next needed."""
    stamp, now = cache / "objects" / "pruned", time.time()
    with suppress(OSError):  # the cache is new or read-only, or another run is pruning it
        if stamp.exists() and now - stamp.stat().st_mtime < DAY_SECONDS:
            return
        stamp.touch()
        for entry in (each for name in _FOLDERS for each in (cache / name).glob("*")):
            is_own = _OWN_NAME.fullmatch(entry.name)
            if not is_own or now - _find_last_use(entry) < KEPT_DAYS * DAY_SECONDS:
                continue
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def _find_last_use(entry: Path) -> float:
    """The files of a folder belong together, as a header does with its precompiled form."""
    files = [each for each in entry.rglob("*") if each.is_file()] or [entry]
    return max(max(status.st_atime, status.st_mtime) for status in map(Path.stat, files))
