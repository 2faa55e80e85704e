"""Tells plan files and kernel files, even mistyped ones, from other programs' YAML."""

import os
import re
import unicodedata

from tiler.inputs.files import MAX_FILE_BYTES, read_bytes
from tiler.inputs.operators import is_operator
from tiler.ir.errors import nearest
from tiler.ir.given import name_key

SOURCE_SUFFIXES = (".h", ".hpp", ".hh", ".c", ".cc", ".cpp", ".cxx", ".asc", ".cce", ".inc")
PROJECT_FILE = "op.yaml"
"""What `tiler init` calls an operator project's file."""

_MARKS = {"op", "tiling", "buffers", "chip"}
"""Keys that few other programs use."""
_KEYS = {
    *_MARKS,
    *("shape", "shapes", "params", "let", "free", "source", "require", "block_dim", "name"),
    *("copies", "accesses", "fields", "reserve", "tensors", "instructions", "splits", "work"),
    *("steps", "maximize", "format"),
}
_OTHER_WORDS = {
    **dict.fromkeys(("src", "file", "kernel"), "source"),
    **dict.fromkeys(("operator", "operation", "op_name", "op_type"), "op"),
    **dict.fromkeys(("soc", "soc_version", "device", "npu", "target"), "chip"),
    **dict.fromkeys(("parameters", "args"), "params"),
    **dict.fromkeys(("buf", "bufs"), "buffers"),
}
_ASCEND = re.compile(r"910|950|310|\b(a3|[ah]100)\b|\.(ya?ml|ini)|ascend", re.IGNORECASE)
_KEY_LINE = re.compile(r"""(?m)^[^\w\s#-]{0,4}(\w+)["']?[ \t]*[:=](.*)""")
_ON_CHIP_BUFFER = re.compile(
    r"""\b(memory|position)["']?\s*:\s*["']?(ub|l0[abc]|vec(in|out|calc))\b""", re.IGNORECASE
)


def is_project_folder(path: str) -> bool:
    return os.path.isdir(os.path.join(path, "op_host"))


def read_loosely(file: str, count: int = MAX_FILE_BYTES) -> str:
    """Enough of its text to find keys in, whatever its encoding. Full-width signs become plain."""
    data = read_bytes(file, count).replace(b"\0", b"")
    return unicodedata.normalize("NFKC", data.decode(errors="replace"))


def looks_ours(text: str, data: object = None) -> bool:
    """`data` is what the text parses to, if it does. Without that, its lines are searched."""
    if _ON_CHIP_BUFFER.search(re.sub(r"(?m)^\s*#.*", "", text)):
        return True
    if _has_our_keys({key: value.strip() for key, value in _KEY_LINE.findall(text)}, data):
        return True
    # Several in a list, or each under a name, are not read. That must be said.
    inner = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return any(isinstance(each, dict) and _is_plan(each) for each in inner)


def _is_plan(mapping: dict[str, object]) -> bool:
    return "tiling" in mapping and is_operator(mapping.get("op", ""))


def _has_our_keys(in_lines: dict[str, str], data: object) -> bool:
    values = {name_key(key): value.partition(" #")[0] for key, value in in_lines.items()}
    if isinstance(data, dict):
        values |= {name_key(key): _as_text(value) for key, value in data.items()}
    if "chips" in values:
        values["chip"] = values.pop("chips")
    if "tensors" in values and values.keys() & {"project", "launch"}:
        return True
    if "triton" in values:
        names_kernel = "kernel" in values["triton"] and ".py" in values["triton"]
        if names_kernel or _ASCEND.search(values.get("chip", "")):
            return True
    other_hardware = bool(values.get("chip")) and not _ASCEND.search(values["chip"])
    exact = _KEYS.intersection(values) - ({"chip"} if other_hardware else set())
    if (len(exact) > 1 and exact & _MARKS) or set(values) == {"buffers"}:
        return True
    # A mistyped key counts only beside a value that shows the file to be about our matters.
    if other_hardware or len(values) > 2 * len(_KEYS):
        return False
    meant = {known: value for key, value in values.items() if (known := _guess_key(key))}
    all_ours = len(meant) == len(values)
    names_operator = is_operator(meant.get("op", "").strip("'\" "))
    names_source = meant.get("source", "").strip("'\" ").lower().endswith(SOURCE_SUFFIXES)
    if all_ours and (names_operator or names_source):
        return True
    if names_operator and meant.keys() & {"chip", "shape", "shapes", "tiling"}:
        return True
    if not _ASCEND.search(meant.get("chip", "")):
        return False
    if "project" in values and len(meant) > 1:
        return True
    return names_source or "buffers" in meant or ("chip" in values and all_ours and len(meant) > 1)


def _as_text(value: object) -> str:
    if (
        isinstance(value, dict) and "file" in value and "kernel" not in value
    ):  # the long form of `source`
        value = value["file"]
    return "" if value is None else str(value)


def _guess_key(key: str) -> str | None:
    if key in _KEYS:
        return key
    return _OTHER_WORDS.get(key) or nearest(key, sorted(_KEYS), closeness=0.75)
