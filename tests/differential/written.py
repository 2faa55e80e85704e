"""Reads kernels that were written by hand, from a file such as tricky.txt."""

from collections.abc import Iterator
from pathlib import Path

from differential.compare import ENTRY, Sample

VALUES = {"rows": 100_000, "tile": 50_000, "turns": 3, "mode": 1, "tiling_key": 1}
_START = "GET_TILING_DATA(t, tiling); TPipe pipe; TBuf<> a, b; uint32_t n = 32;"


def read_samples(file: Path) -> Iterator[Sample]:
    """Each is named after its line, and the file's first lines say how one is written."""
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if not line or line.startswith("//"):
            continue
        name = f"line{number}"
        code = line.replace("@", f"_{name}").replace("\\n", "\n")
        code = code.replace("TAKE(", "pipe.InitBuffer(a, ")
        outside, _, body = code.rpartition(" ::: ")
        entry = ENTRY.format(name=name, body=f"{_START}\n{body}")
        if outside.startswith("HEADER "):
            yield Sample(name, outside.removeprefix("HEADER ") + "\n", VALUES, caller=entry)
        else:
            yield Sample(name, f"{outside}\n{entry}", VALUES)
