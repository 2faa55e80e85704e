"""Write an output file whole or not at all, so that a build never picks up half of one."""

import errno
import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from tiler.model.errors import InputError

_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}
_FIXES = {
    errno.ENOENT: "Create its folder first, or choose another path.",
    errno.EISDIR: "Give the name of a file, not of a folder.",
    errno.EACCES: "Make the file and its folder writable, or choose another path.",
    errno.ENOSPC: "Free some disk space, or choose another path.",
}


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


def check_writable(file: str, inputs: Iterable[str] = ()) -> None:
    if any(os.path.realpath(file) == os.path.realpath(each) for each in inputs):
        raise InputError(f"{file}: it is also an input. Choose another path for the output.")
    folder = os.path.dirname(file) or "."
    if os.path.isdir(file) or not os.path.isdir(folder):
        raise _cannot_write(file, errno.EISDIR if os.path.isdir(file) else errno.ENOENT)
    if not os.access(file if os.path.exists(file) else folder, os.W_OK):
        raise _cannot_write(file, errno.EACCES)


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
