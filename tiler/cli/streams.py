"""Standard output that ends in a clear error when it cannot be written."""

import errno
import io
import os
import sys
from collections.abc import Callable
from typing import Any, TextIO

from tiler.ir.errors import TilerError

_FIXES = {
    errno.ENOSPC: "Free some disk space, or send it elsewhere.",
    errno.EPIPE: "The command that was reading it has ended.",
}


class OutputError(TilerError):
    """It is no OSError, so that no library takes it for its own and hides it."""


class _Watched(io.BufferedIOBase):
    """Passes bytes on until that fails once. After that, they are dropped."""

    def __init__(self, stream: TextIO, on_failure: Callable[[OSError], None]) -> None:
        # With `python -u` the stream has no buffer, and may then take only part of what it gets.
        raw = getattr(stream.buffer, "raw", stream.buffer)
        self._buffer = io.BufferedWriter(raw)
        self._stream = stream  # it would close the file if it were collected
        self._on_failure = on_failure

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._buffer.isatty()

    def fileno(self) -> int:
        return self._buffer.fileno()

    def write(self, data: Any) -> int:
        try:
            self._buffer.write(data)
            self._buffer.flush()
        except OSError as error:
            # Python tries the bytes that are left once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            self._on_failure(error)
        return len(data)


def _report(error: OSError) -> None:
    fix = _FIXES.get(error.errno or 0, "Send it elsewhere.")
    raise OutputError(f"cannot write to standard output ({error.strerror}). {fix}") from None


def _watch(stream: TextIO | None, on_failure: Callable[[OSError], None]) -> TextIO:
    if stream is None:  # it was closed before the start, so every write must fail
        stream = open(os.open(os.devnull, os.O_RDONLY), "w")  # noqa: SIM115
    watched: Any = _Watched(stream, on_failure)
    return io.TextIOWrapper(watched, encoding="utf-8", errors="replace", write_through=True)


def watch_streams() -> None:
    """Both become UTF-8. A failure of standard error is dropped: there is nowhere to report it."""
    sys.stdout = _watch(sys.stdout, _report)
    sys.stderr = _watch(sys.stderr, lambda error: None)
