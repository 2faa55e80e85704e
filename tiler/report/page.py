"""The parts of a self-contained HTML page. All text is escaped unless it is `Markup`.

A tip only repeats what the page also has as text, in a table if nowhere else.
"""

from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from tiler.ir.words import printable
from tiler.report.page_style import COLOURS, STYLE

_SHORT = 14
"""A table's cell of up to so many characters is kept on one line."""


def join(parts: Iterable[str]) -> Markup:
    return Markup().join(part if isinstance(part, Markup) else printable(part) for part in parts)


def tag(name: str, /, *children: str, **attributes: str | float) -> Markup:
    """`class_` stands for `class`, and `data_tip` for `data-tip`."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
        if value != ""
    )
    return Markup(f"<{name}{listed}>{join(children)}</{name}>")


def _attribute(value: str | float) -> str:
    return join([value]) if isinstance(value, str) else f"{round(value, 2):g}"


def document(title: str, body: Iterable[str]) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        f"{tag('title', title)}<style>{STYLE}</style></head>\n"
        f"{tag('body', tag('h1', title), *body)}</html>\n"
    )


def part(name: str, title: str, *children: str) -> Markup:
    return tag("section", tag("h2", title), *children, id=name)


def note(text: str) -> Markup:
    return tag("p", text, class_="note")


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def draw_list(texts: Iterable[str]) -> Markup:
    return tag("ul", *(tag("li", text) for text in texts))


def facts(rows: Mapping[str, Iterable[str]]) -> Markup:
    """Texts beside their labels, as `text.section` prints them. A label with none is left out."""
    items = []
    for label, texts in rows.items():
        if values := [tag("dd", text) for text in texts if text]:
            items += [tag("dt", label, class_="warn" if label == "Warning" else ""), *values]
    return tag("dl", *items)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """A row's cells past the header's each get a line below it, which suits a long tiling."""
    width = len(header)

    def draw_row(row: Sequence[str]) -> Markup:
        cells = (tag("td", c, class_=_classify_cell(c)) for c in row[:width])
        below = (tag("td", text, class_="below", colspan=width + 1) for text in row[width:] if text)
        return tag("tbody", tag("tr", *cells), *(tag("tr", cell) for cell in below))

    head = tag("tbody", tag("tr", *(tag("th", cell) for cell in header)))
    return tag("div", tag("table", head, *map(draw_row, rows)), class_="scroll")


def _classify_cell(text: str) -> str:
    return "short" if len(text) <= _SHORT else "long"


def fold(title: str, *children: str) -> Markup:
    """What opens on a click or a tap."""
    return tag("details", tag("summary", title), *children)


def colour(index: int) -> str:
    return f"c{index % COLOURS}"


def legend(keys: Iterable[tuple[str, str]]) -> Markup:
    """Each name with its class."""
    return tag("p", *(tag("span", tag("i", class_=c), name, class_="key") for name, c in keys))


def tip(text: str) -> dict[str, str]:
    """The attributes that make an element show a text on hover or on a tap."""
    return {"data_tip": text, "tabindex": "-1"} if text else {}


def percent(share: float) -> str:
    return f"{round(100 * share, 3):g}%"


def box(
    start: float, width: float, style: str, hint: str = "", words: Sequence[str] = ()
) -> Markup:
    """A part of a bar, in shares of its length. It shows as many of the words as fit."""
    place = f"left:{percent(start)};width:{percent(width)}"
    spans = (tag("span", word) for word in words)
    return tag("div", *spans, class_=f"box {style}", style=place, **tip(hint))


def bars(rows: Iterable[tuple[str, Iterable[str]]], style: str = "") -> Markup:
    """A chart with a name and a bar of boxes on each row."""
    cells = (
        cell
        for name, boxes in rows
        for cell in (tag("div", name), tag("div", *boxes, class_=f"track {style}"))
    )
    return tag("div", *cells, class_="chart bars")
