"""Reads a user's text file, and writes a file whole or not at all."""

import errno
import os
import stat
from contextlib import suppress

from tiler.ir.errors import InputError
from tiler.ir.opened import record_input

MAX_FILE_BYTES = 1 << 20
_STREAMS = {
    **dict.fromkeys(("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"), 1),
    **dict.fromkeys(("/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"), 2),
}
_FIXES = {
    errno.ENOENT: "Create its folder first, or choose another path.",
    errno.EISDIR: "Give the name of a file, not of a folder.",
    errno.EACCES: "Make the file and its folder writable, or choose another path.",
    errno.ENOSPC: "Free some disk space, or choose another path.",
}


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a UTF-8 file of at most MAX_FILE_BYTES."""
    file = os.fspath(path)
    record_input(file)
    if os.path.isdir(file):
        raise InputError(f"{file}: this is a folder. Name a file in it.")
    try:
        data = read_bytes(file, MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise InputError(f"{file}: cannot read the file: {reason.lower()}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{file}: the file is larger than the limit of 1 MiB.")
    return decode_text(data, file, "this is not UTF-8 text. Save it as UTF-8.")


def read_bytes(file: str, most: int) -> bytes:
    with open(file, "rb") as stream:
        return stream.read(most)


def decode_text(data: bytes, file: str, complaint: str) -> str:
    """UTF-8, with or without a byte order mark. Anything else gets `complaint`, at its line."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file}:{line}: {complaint}") from None


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace `path` with `content`; text is written as UTF-8 with its line ends unchanged.

    An existing file keeps its mode, and a symlink stays a link. Devices and pipes cannot be
    replaced, so they are written to directly.
    """
    file = os.fspath(path)
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    try:
        mode = _mode(file)
        if file in _STREAMS:  # by descriptor: the shell may have pointed it at a log file
            with open(_STREAMS[file], "wb", closefd=False) as stream:
                stream.write(data)
        elif not os.path.basename(file) or (mode is not None and not stat.S_ISREG(mode)):
            with open(file, "wb") as stream:
                stream.write(data)
        else:
            _replace(os.path.realpath(file), data, mode)
    except OSError as error:
        raise _cannot_write(file, error.errno or 0) from None


def is_stream(file: str) -> bool:
    return file in _STREAMS


def check_writable(file: str) -> None:
    """Raises the InputError that `write_file` would, as far as that can be told beforehand."""
    if is_stream(file):
        return
    if os.path.isdir(file) or not os.path.basename(file):
        raise _cannot_write(file, errno.EISDIR)
    folder = os.path.dirname(os.path.realpath(file))
    if os.path.isfile(file):
        needed = [file, folder]  # it is replaced by a new file beside it
    elif os.path.exists(file):
        needed = [file]
    elif os.path.isdir(folder):
        needed = [folder]
    else:
        raise _cannot_write(file, errno.ENOENT)
    if not all(os.access(each, os.W_OK) for each in needed):
        raise _cannot_write(file, errno.EACCES)


def path_from(file: str, target: str) -> str:
    """How `file` must name `target`. From a folder behind a link, `..` leads to its real parent."""
    start, folder = (os.path.realpath(os.path.dirname(each)) for each in (file, target))
    path = os.path.relpath(os.path.join(folder, os.path.basename(target)), start)
    return path if os.path.dirname(path) else os.path.join(".", path)


def make_folder(folder: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise _cannot_write(folder, error.errno or 0) from None


def _cannot_write(file: str, code: int) -> InputError:
    fix = _FIXES.get(code, "Choose another path.")
    return InputError(f"{file}: cannot write it ({os.strerror(code)}). {fix}")


def _mode(file: str) -> int | None:
    try:
        return os.stat(file).st_mode
    except FileNotFoundError:
        return None


def _replace(target: str, data: bytes, mode: int | None) -> None:
    temporary = os.path.join(os.path.dirname(target), f".tiler-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as stream:  # unlike tempfile, this honours the umask
            if mode is not None:
                os.chmod(temporary, stat.S_IMODE(mode))
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
