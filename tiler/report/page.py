"""A self-contained HTML page with inline SVG. All text is escaped unless it is `Markup`."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from tiler.ir.words import printable

WIDTH = 920
COLOURS = 8
STYLE = """
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --soft: #59636e; --rule: #d8dee4;
  --well: #eff2f5; --gold: #9a6700; --c0: #2f74d0; --c1: #d9730d; --c2: #2a9160; --c3: #9455d3;
  --c4: #0f93a5; --c5: #cf4a6b; --c6: #85801c; --c7: #6e7b8b }
@media (prefers-color-scheme: dark) { :root { --page: #11151b; --ink: #e6edf3; --soft: #9ba6b2;
  --rule: #343c46; --well: #1e242d; --gold: #f2c14e; --c0: #5c9ded; --c1: #eb9a45; --c2: #4cb885;
  --c3: #b489e8; --c4: #45bccb; --c5: #e87c97; --c6: #bdb74a; --c7: #909cab } }
body { background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif;
  max-width: 920px; margin: 0 auto; padding: 16px 20px 40px; overflow-wrap: anywhere }
h1 { font-size: 24px; margin: 8px 0 } h3 { font-size: 15px; margin: 14px 0 2px }
h2 { font-size: 18px; margin: 26px 0 4px; padding-top: 12px; border-top: 1px solid var(--rule) }
p, ul { margin: 4px 0 } .note { color: var(--soft); font-size: 13px }
table { border-collapse: collapse; margin: 8px 0; font-size: 14px }
th, td { text-align: left; padding: 2px 24px 2px 0; border-bottom: 1px solid var(--rule);
  overflow-wrap: normal }
svg { display: block; width: 100%; height: auto; font-size: 12px }
text { fill: var(--ink); pointer-events: none } text.soft { fill: var(--soft) }
text.on { fill: var(--page) } text.dark { fill: #11151b } text.light { fill: #fff }
.grid { stroke: var(--rule) } .limit { stroke: var(--ink); stroke-dasharray: 3 2 }
.well, .idle { fill: var(--well); background: var(--well) }
.line { fill: none; stroke: var(--c); stroke-width: 2 } .fill { fill: var(--c) }
.faint { opacity: .45 } .ring { fill: none; stroke: var(--ink); stroke-width: 3 }
.ring.golden { stroke: var(--gold) } .ring.yours { stroke-dasharray: 5 3 }
rect:has(title):hover, circle:hover { stroke: var(--ink); stroke-width: 1.5 }
.key { margin-right: 16px; font-size: 13px; display: inline-block }
.key i { display: inline-block; width: 11px; height: 11px; margin-right: 5px; background: var(--c) }
.key i.idle { background: var(--well); outline: 1px solid var(--rule) }
""" + "".join(f".c{n} {{ --c: var(--c{n}) }}\n" for n in range(COLOURS))


def join(parts: Iterable[str]) -> Markup:
    return Markup().join(part if isinstance(part, Markup) else printable(part) for part in parts)


def tag(name: str, /, *children: str, **attributes: str | float) -> Markup:
    """`class_` stands for `class`, and `text_anchor` for `text-anchor`."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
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


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", tag("tr", *(tag("th", cell) for cell in header)), *body)


def colour(index: int) -> str:
    return f"c{index % COLOURS}"


def legend(keys: Iterable[tuple[str, str]]) -> Markup:
    """Each name with its class."""
    return tag("p", *(tag("span", tag("i", class_=c), name, class_="key") for name, c in keys))


def svg(title: str, height: float, shapes: Iterable[str]) -> Markup:
    return tag("svg", *shapes, viewBox=f"0 0 {WIDTH} {height:g}", role="img", aria_label=title)


def box(x: float, y: float, width: float, height: float, hover: str, **more: str) -> Markup:
    title = [tag("title", hover)] if hover else []
    return tag("rect", *title, x=x, y=y, width=width, height=height, **more)


def label(x: float, y: float, text: str, anchor: str = "start", style: str = "") -> Markup:
    """`y` is the middle of the text."""
    return tag("text", text, x=x, y=y + 4, text_anchor=anchor, class_=style)
