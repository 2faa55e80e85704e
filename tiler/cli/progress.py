"""Shows the progress of a long run on standard error: a bar on a terminal, and lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tiler.ir.progress import listening

_BAR_WIDTH = 24
_TERMINAL_SECONDS = 0.1
_LOG_SECONDS = 20


@contextmanager
def showing_progress() -> Iterator[None]:
    on_terminal = sys.stderr.isatty()
    interval = _TERMINAL_SECONDS if on_terminal else _LOG_SECONDS
    due = time.monotonic() + (0 if on_terminal else interval)
    has_drawn = False

    def show(label: str, done: int, total: int) -> None:
        nonlocal due, has_drawn
        if time.monotonic() < due and not (on_terminal and done == 0):
            return
        due = time.monotonic() + interval
        text = f"{label}: {done:,} of {total:,}"
        if on_terminal:
            filled = _BAR_WIDTH * done // max(total, 1)
            has_drawn = True
            sys.stderr.write(f"\r{'█' * filled}{'░' * (_BAR_WIDTH - filled)} {text}\x1b[K")
            sys.stderr.flush()
        else:
            print(text, file=sys.stderr)

    try:
        with listening(show):
            yield
    finally:
        if has_drawn:
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()
