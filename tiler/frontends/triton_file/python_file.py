"""Says what to do with a Python file that is given where a YAML file belongs."""

import re
import shlex
from contextlib import suppress

from tiler.inputs.recognise import read_loosely

TILELANG = (
    "tiler reads no TileLang. List the kernel's `alloc_ub` and `alloc_L1` buffers in a kernel "
    "file (see docs/kernel-files.md), or give the Ascend C that it generates to `tiler check`."
)


def is_tilelang(text: str) -> bool:
    return bool(re.search(r"(?m)^\s*(import|from)\s+tilelang\b", text))


def advise_on_python(file: str) -> str | None:
    """None if it holds neither Triton nor TileLang."""
    with suppress(OSError, ValueError):
        text = read_loosely(file)
        if re.search(r"(?m)^\s*@(\w+\.)?jit\b", text) and "triton" in text:
            return (
                "a Triton kernel is checked through a YAML file that gives its types. Write one "
                f"for each kernel with: tiler init {shlex.quote(file)}"
            )
        if is_tilelang(text):
            return TILELANG
    return None
