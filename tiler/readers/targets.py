"""What a command is pointed at: an operator, a plan file, a kernel file, or a folder of those."""

import os
import re
from collections.abc import Collection, Iterator

from tiler.model.errors import InputError, unknown
from tiler.model.given import name_key
from tiler.readers.operators import is_operator, load_operator, operator_names
from tiler.readers.request import Request
from tiler.readers.yaml_file import MAX_FILE_BYTES, SUFFIXES, read_yaml

_MARKS = {"op", "tiling", "buffers", "chip", "chips"}
_PLAIN = "shape shapes params let free source require block_dim name copies accesses fields reserve"
_KEYS = {
    *_MARKS,
    *_PLAIN.split(),
    "tensors",
    "instructions",
    "splits",
    "work",
    "steps",
    "maximize",
    "format",
}
_ASCEND = re.compile(r"910|950|310|\b(a3|[ah]100)\b|\.(ya?ml|ini)|ascend", re.IGNORECASE)
_TOP_KEY = re.compile(rb"""(?m)^\W{0,4}?(?<![ -])["']?(\w+)["']?[ \t]*:""")


def open_target(target: str | os.PathLike[str]) -> Request:
    """The request that an operator's name, or a file, starts."""
    text = os.fspath(target)
    if isinstance(target, str) and is_operator(text):
        return Request(load_operator(text))
    if os.path.isfile(text) or os.sep in text or text.lower().endswith(SUFFIXES):
        return open_file(text)
    raise unknown("operator", text, operator_names())


def is_source(file: str) -> bool:
    return file.lower().endswith(
        (".h", ".hpp", ".hh", ".c", ".cc", ".cpp", ".cxx", ".asc", ".cce", ".inc")
    )


def open_file(file: str) -> Request:
    if is_source(file):
        raise InputError(
            f"{file}: only `tiler check` reads source. For other commands, name it as `source` in "
            "a kernel file."
        )
    return _read(read_yaml(file), file)


def open_if_ours(file: str) -> Request | None:
    """None for another program's YAML. One of ours that is broken is an error, never skipped."""
    try:
        data = read_yaml(file)
    except InputError:
        if _looks_ours(_broken_keys(file)):
            raise
        return None
    keys = _keys(data)
    if "chip" in keys and not _ASCEND.search(str(data.get("chip", "910"))):
        keys.remove("chip")  # other hardware has chips too
    return _read(data, file) if _looks_ours(keys) else None


def yaml_files(folder: str) -> Iterator[str]:
    """In order of name, leaving out hidden folders and virtual environments."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot read the folder: {error.strerror}.")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (os.path.normpath(os.path.join(parent, name)) for name in sorted(files))
        yield from (p for p in paths if p.lower().endswith(SUFFIXES) and os.path.isfile(p))


def _read(data: object, file: str) -> Request:
    from tiler.readers.kernel_file import read_kernel  # planning an operator need not load these
    from tiler.readers.plan_file import read_plan

    is_plan = not _keys(data).isdisjoint(("op", "tiling", "shape"))
    return (
        read_plan if is_plan and _keys(data).isdisjoint(("buffers", "source")) else read_kernel
    )(data, file)


def _keys(data: object) -> set[str]:
    return set(map(name_key, data)) if isinstance(data, dict) else set()


def _broken_keys(file: str) -> set[str]:
    """The words that start its lines, whatever its encoding."""
    try:
        with open(file, "rb") as stream:
            start = stream.read(MAX_FILE_BYTES).replace(b"\0", b"")
    except OSError:
        return _KEYS  # it cannot be ruled out
    return {name_key(word.decode()) for word in _TOP_KEY.findall(start)}


def _looks_ours(keys: Collection[str]) -> bool:
    ours = _KEYS.intersection(keys)
    return (len(ours) > 1 and not ours.isdisjoint(_MARKS)) or set(keys) == {"buffers"}
