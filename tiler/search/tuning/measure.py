"""Times a tiling with the user's command."""

import json
import math
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from tiler.ir.plan import Plan
from tiler.search.tuning.settings import Settings

TAIL_BYTES = 1 << 16
_UNITS = {"ns": 1e-3, "us": 1.0, "µs": 1.0, "μs": 1.0, "ms": 1e3, "s": 1e6}
_TIME = re.compile(
    r"(?:time(?:_(?P<named>ns|us|ms|s))?\s*[:=]?\s*)?(?P<number>[\d.]+(?:e[-+]?\d+)?)\s*(?P<unit>[nuµμm]?s)?"
)


class TrialError(Exception):
    """This tiling got no time. The study goes on."""


def take_measurement(
    plan: Plan, settings: Settings, stopping: Callable[[], bool], texts: Mapping[str, str]
) -> float:
    """By the user's command or function."""
    how = settings.measure
    if isinstance(how, str):
        return measure(how, plan, settings.timeout, stopping, texts)
    assert how is not None
    try:
        return parse_time(repr(float(how(plan))))
    except Exception as error:
        raise TrialError(f"the function failed: {error!r}") from None


def measure(
    command: str,
    plan: Plan,
    timeout: float,
    stopping: Callable[[], bool],
    texts: Mapping[str, str] | None = None,
) -> float:
    """Microseconds. The shell gets the command as typed, and the tiling only through variables.

    Each of `texts` is saved in a file, whose path is in the variable of that name.
    """
    with tempfile.TemporaryDirectory(prefix="tiler-") as folder:
        file, out, err = (Path(folder, name) for name in ("plan.json", "out", "err"))
        file.write_text(json.dumps(plan.to_dict(), indent=2), encoding="utf-8")
        paths = {"TILER_PLAN": str(file)}
        for name, text in (texts or {}).items():
            paths[name] = os.path.join(folder, name.lower())
            Path(paths[name]).write_bytes(text.encode(errors="surrogateescape"))
        # Files, since a child that outlives the command would hold a pipe open.
        with out.open("wb") as stdout, err.open("wb") as stderr:
            process = subprocess.Popen(
                command,
                shell=True,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env={**os.environ, **_variables(plan), **paths},
                start_new_session=True,
            )
        status = _wait(process, timeout, stopping)
        if status:
            how = f"exited with {status}" if status > 0 else f"was killed by signal {-status}"
            said = _last_line(err) or _last_line(out)
            raise TrialError(f"the command {how}{f': {said[:200]}' if said else ''}")
        return parse_time(_last_line(out))


def _variables(plan: Plan) -> dict[str, str]:
    values = {"OP": plan.op, "CHIP": plan.chip, "BLOCK_DIM": plan.block_dim}
    named = {**plan.shape, **plan.basis.values, **plan.tiling}
    values |= {name.upper(): value for name, value in named.items()} | named
    return {f"TILER_{n}": str(int(v) if isinstance(v, bool) else v) for n, v in values.items()}


def _wait(process: subprocess.Popen[bytes], timeout: float, stopping: Callable[[], bool]) -> int:
    """However it ends, all that the command started ends with it."""
    deadline = time.monotonic() + timeout
    try:
        while not stopping():
            with suppress(subprocess.TimeoutExpired):
                return process.wait(0.05)
            if time.monotonic() > deadline:
                raise TrialError(f"the command took more than {timeout:g} s (see --timeout)")
        raise KeyboardInterrupt
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _last_line(file: Path) -> str:
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - TAIL_BYTES, 0))
        lines = stream.read().decode(errors="replace").strip().splitlines()
    return lines[-1].strip() if lines else ""


def parse_time(line: str) -> float:
    """`12.5`, `12.5 us`, `time_ms=0.0125` or `{"time_us": 12.5}`."""
    time_us = math.nan
    with suppress(ValueError, KeyError, TypeError, RecursionError, OverflowError):
        if match := _TIME.fullmatch(line.lower()):
            time_us = float(match["number"]) * _UNITS[match["unit"] or match["named"] or "us"]
        else:
            time_us = float(str(json.loads(line)["time_us"]))
    if not 0 < time_us < math.inf:
        raise TrialError(
            f"the command's last line must be a time, such as `12.5 us`, not {line[:80]!r}"
        )
    return time_us
