"""Laying out text for a terminal of 80 columns or a pipe."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from tiler.ir.words import printable

WIDTH = 80
LABEL = 12

Styled: TypeAlias = tuple[str, str]
"""Text, and its style on a terminal."""
Line: TypeAlias = list[Styled]


def show(lines: Iterable[Line]) -> None:
    if not sys.stdout.isatty():
        print("\n".join("".join(text for text, _ in line).rstrip() for line in lines))
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False, soft_wrap=True)
    for line in lines:
        console.print(Text.assemble(*line))


def section(label: str, rows: Iterable[str | Line], style: str = "bold") -> list[Line]:
    """Rows beside a label. Plain ones wrap."""
    lines: list[Line] = []
    for row in rows:
        wrapped = [row] if isinstance(row, list) else [[(t, "")] for t in wrap(row, WIDTH - LABEL)]
        for line in wrapped:
            lines.append([(("" if lines else label).ljust(LABEL), style), *line])
    return lines


def wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(text), width, break_on_hyphens=False)


def packed(items: Iterable[str], width: int = WIDTH - LABEL, gap: str = "  ") -> list[str]:
    """Lines of whole items."""
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(gap) + len(item) <= width:
            lines[-1] += gap + item
        else:
            lines.append(item)
    return lines


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Line]:
    """Columns that line up. A row may end early, and its last cell then runs on."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    sized = [row if len(row) == len(header) else row[:-1] for row in cells]
    widths = [max(len(r[i]) for r in sized if i < len(r)) for i in range(len(header))]
    texts = ["  ".join(map(str.ljust, row, widths)) for row in cells]
    return [[(text, "" if index else "bold")] for index, text in enumerate(texts)]
