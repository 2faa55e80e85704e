"""Runs the user's compiled code in a child process, with limits, a line in and a line out."""

import json
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

MEMORY_BYTES = 4 << 30
FILE_BYTES = 1 << 30
CPU_SECONDS = 3600


class ChildEndedError(Exception):
    """The process died, or had to be killed, before it answered."""


class ChildSilentError(ChildEndedError):
    """The process was killed because its answer took too long."""


def limit_command(command: Sequence[str], seconds: int, memory: int) -> list[str]:
    """The command under limits on CPU time, memory and file size, and with no core dump."""
    limits = (f"-t {seconds}", f"-d {memory >> 10}", f"-f {FILE_BYTES >> 9}", "-c 0")
    # Setting a limit fails only where a tighter one is already in force.
    script = "".join(f"ulimit {limit} 2>/dev/null; " for limit in limits) + 'exec "$@"'
    return ["/bin/sh", "-c", script, "sh", *command]


class Child:
    """A program that answers each line with one line of JSON. See `cpp/common/wire.h`.

    It works in an empty scratch folder. It starts when first asked, and again after it has ended.
    """

    def __init__(self, command: Sequence[str], variables: Mapping[str, int] | None = None) -> None:
        self._variables = {name: str(value) for name, value in (variables or {}).items()}
        self._command = limit_command(command, CPU_SECONDS, MEMORY_BYTES)
        self._process: subprocess.Popen[bytes] | None = None
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._unread = b""

    def ask(self, line: str, seconds: float) -> Any:
        """Raises ChildEndedError if no answer comes within that many seconds."""
        process = self._process or self._start()
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):  # reading tells how it ended
            process.stdin.write(line.encode() + b"\n")
            process.stdin.flush()
        parts = [self._unread]
        while b"\n" not in parts[-1]:
            if not select.select([process.stdout], [], [], seconds)[0]:
                self.close()
                raise ChildSilentError(f"it gave no answer in {seconds:g} s")
            parts.append(os.read(process.stdout.fileno(), 1 << 20))
            if not parts[-1]:
                with suppress(subprocess.TimeoutExpired):  # killing it would hide its own status
                    process.wait(timeout=2)
                raise ChildEndedError(_explain_status(self.close()))
        answer, _, self._unread = b"".join(parts).partition(b"\n")
        return json.loads(answer.decode(errors="replace"))

    def _start(self) -> subprocess.Popen[bytes]:
        self._folder = tempfile.TemporaryDirectory(prefix="tiler-")
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self._folder.name,
            env={**os.environ, **self._variables},
            start_new_session=True,
        )
        return self._process

    def close(self) -> int:
        """Ends it and whatever it started. Gives its exit status."""
        process, self._process, self._unread = self._process, None, b""
        if process is None or self._folder is None:
            return 0
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(BrokenPipeError), process:
            pass
        self._folder.cleanup()
        return process.wait()


def _explain_status(status: int) -> str:
    if status < 0:
        return f"it was ended by {signal.Signals(-status).name}"
    return f"it exited with status {status}"
