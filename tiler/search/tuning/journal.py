"""Opens Optuna's journal file, and mends a record that a crash or a full disk has cut short."""

import json
import os

from optuna.storages.journal import JournalFileBackend, JournalFileSymlinkLock, JournalStorage

from tiler.inputs.files import write_file
from tiler.ir.errors import InputError
from tiler.ir.words import plural, warn

_RECORD_START = b'{"op_code"'
"""Within a record's strings the quotes are escaped, so this marks nothing else."""


def open_journal(file: str) -> JournalStorage:
    if os.path.exists(file):
        with open(file, "rb+") as stream:
            if not _starts_record(stream.read(len(_RECORD_START))):
                raise InputError(f"--storage: {file} is no Optuna journal. Name a new file.")
    lock = _MendingLock(file)
    backend = JournalFileBackend(file, lock)
    lock.acquire()
    try:
        _mend(file)
    finally:
        lock.release()
    try:
        return JournalStorage(backend)
    except (ValueError, KeyError, TypeError, AssertionError):
        raise InputError(f"--storage: {file} is damaged. Name a new file.") from None


class _MendingLock(JournalFileSymlinkLock):
    """Whoever holds it may append, so the journal must then end with a whole line."""

    def __init__(self, file: str) -> None:
        self._file = file
        # The lock is a link to this path, which must therefore resolve from any folder.
        path = os.path.realpath(file)
        if os.path.exists(f"{path}.lock") and not os.path.islink(f"{path}.lock"):
            raise InputError(
                f"--storage: the lock of {file} would replace {path}.lock. Name another file."
            )
        super().__init__(path, grace_period=5)  # a killed process leaves its lock behind

    def acquire(self) -> bool:
        super().acquire()
        try:
            with open(self._file, "rb") as stream:
                stream.seek(max(os.path.getsize(self._file) - 1, 0))
                last_byte = stream.read()
            if last_byte not in (b"", b"\n"):
                _mend(self._file)
        except BaseException:
            self.release()
            raise
        return True


def _mend(file: str) -> None:
    """Keeps every whole record, even one that was appended to a torn one."""
    with open(file, "rb") as stream:
        data = stream.read()
    lines = data.split(b"\n")
    kept, torn = [], []
    for number, line in enumerate(lines, 1):
        if _is_record(line):
            kept.append(line)
            continue
        before, *rests = line.split(_RECORD_START)
        pieces = [before, *(_RECORD_START + rest for rest in rests)]
        pieces = [text for piece in pieces if (text := piece.strip(b"\0 \r"))]
        broken = [piece for piece in pieces if not _is_record(piece)]
        # Later records may count on one that was whole when they were written.
        followed = bool(pieces) and not _is_record(pieces[-1]) and any(lines[number:])
        if followed or not all(map(_starts_record, broken)):
            raise InputError(
                f"--storage: {file}:{number}: this line is damaged. Keep only the lines above "
                "it, or name a new file."
            )
        kept += [piece for piece in pieces if piece not in broken]
        torn += [number for _ in broken]
    mended = b"".join(line + b"\n" for line in kept)
    if mended == data:
        return
    if data.startswith(mended):
        os.truncate(file, len(mended))  # this works on a full disk too
    else:
        write_file(file, mended)
    if torn:
        warn(
            f"{file}:{torn[0]}: dropped {plural(len(torn), 'half-written record')}, "
            f"and kept {plural(len(kept), 'whole one')}."
        )


def _starts_record(text: bytes) -> bool:
    """It may have been cut anywhere, even within its first word."""
    return _RECORD_START.startswith(text[: len(_RECORD_START)])


def _is_record(text: bytes) -> bool:
    if not text.startswith(_RECORD_START):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
