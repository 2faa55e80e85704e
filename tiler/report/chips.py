"""The chips as a table, and one chip's constants with their sources, as plain text or JSON."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any
from unicodedata import east_asian_width

from tiler.inputs.chip_settings import constants
from tiler.ir.chip import Chip

WIDTH = 80

_KEY_WIDTH = 19
_VALUE_WIDTH = 13
_UNITS = (
    "Sizes are bytes, rates are bytes per cycle, and costs are cycles, unless the key names "
    "a unit. Memories are per core."
)
_SHOWN = ("ub", "l1", "l0c", "smem")
_UNCITED = ("assumed:", "fitted:")


def chip_json(chip: Chip) -> dict[str, Any]:
    """The chip's fields, nested as in a profile, and what follows from them."""
    return {**asdict(chip), "vector_cores": chip.vector_cores, "peak_tflops": _peak_tflops(chip)}


def chip_table(chips: Sequence[Chip], others: Sequence[Chip] = ()) -> str:
    """One row for each of `chips`, and just the names of `others`."""
    rows = [
        ["", "cube", "vector", "", "UB", "L1", "L0C", "SMEM", "L2", "memory", "fp16"],
        ["chip", "units", "units", "MHz", "KiB", "KiB", "KiB", "KiB", "MiB", "TB/s", "TFLOPS"],
        *map(_make_row, chips),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    ]
    aliases = ", ".join(f"{alias}={chip.name}" for chip in chips for alias in chip.aliases)
    lines += ["", *_wrap("Other names: ", aliases)]
    if others:
        lines += _wrap("Other parts: ", ", ".join(chip.name for chip in others))
        lines += ["", "Run 'tiler chips --all' for a row on each of those parts."]
    return "\n".join([*lines, "Run 'tiler chips CHIP' for every constant and its source."])


def chip_details(chip: Chip) -> str:
    """Every constant, in its group, with a citation's number and a note or an assumption."""
    peaks = ", ".join(f"{dtype} {peak:g}" for dtype, peak in _peak_tflops(chip).items())
    lines = _wrap(
        "", chip.title if chip.name in chip.title.split() else f"{chip.name}: {chip.title}"
    )
    if chip.file:
        lines += _wrap("Read from ", chip.file)
    if peaks:
        lines += _wrap("Cube peak, TFLOPS: ", peaks)
    lines += _wrap("", _UNITS)

    citations: dict[str, int] = {}
    ordered = sorted(constants(chip), key=lambda each: "." in each[0])
    for group, members in groupby(ordered, lambda each: each[0].rpartition(".")[0]):
        lines += ["", group or "(top level)"]
        for key, value in members:
            source = _numbered(chip.sources.get(key, ""), citations)
            lines += _show_constant(key.rpartition(".")[2], _show(value), source)
    lines += ["", "sources"]
    for citation, number in citations.items():
        lines += _wrap(f"  [{number}] ".ljust(7), citation)
    return "\n".join(lines)


def _peak_tflops(chip: Chip) -> dict[str, float]:
    return {dtype: round(chip.peak_flops(dtype) / 1e12, 1) for dtype in chip.cube.cycles}


def _make_row(chip: Chip) -> list[str]:
    return [
        chip.name,
        str(chip.cores),
        str(chip.vector_cores),
        f"{chip.clock_mhz:g}",
        *(f"{m.capacity / 1024:g}" if m else "-" for m in map(chip.memories.get, _SHOWN)),
        f"{chip.bandwidth.l2_bytes / 2**20:g}",
        f"{chip.bandwidth.memory_tbps:.2f}",
        f"{_peak_tflops(chip)['fp16']:.1f}",
    ]


def _show(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        return ", ".join(value) or "none"
    if isinstance(value, int) and value >= 10_000:
        return f"{value:,}"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _numbered(source: str, citations: dict[str, int]) -> str:
    """`[3] a note` for `a citation; a note`. Adds the citation to `citations` if it is new."""
    if not source or source.startswith(_UNCITED):
        return source
    citation, _, note = source.partition("; ")
    return f"[{citations.setdefault(citation, len(citations) + 1)}] {note}"


def _show_constant(name: str, value: str, source: str) -> list[str]:
    label = f"  {name}".ljust(_KEY_WIDTH)
    if len(value) <= _VALUE_WIDTH:
        return _wrap(f"{label}{value:>{_VALUE_WIDTH}}  ", source)
    return _wrap(label, value) + _wrap(" " * (_KEY_WIDTH + _VALUE_WIDTH + 2), source)


def _wrap(label: str, text: str) -> list[str]:
    """`text` hanging beside `label`. Control characters in a user's text become spaces."""
    text = "".join(c if c.isprintable() else " " for c in text)
    wide = sum(east_asian_width(c) == "W" for c in text)
    width = max(WIDTH - len(label) - wide, (WIDTH - len(label)) // 2)
    first, *rest = textwrap.wrap(text, width, break_on_hyphens=False) or [""]
    return [(label + first).rstrip(), *(" " * len(label) + line for line in rest)]
