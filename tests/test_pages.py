"""The HTML pages: what they say, and how Chromium shows them."""

import contextlib
import functools
import io
import json
import re
import shutil
from html.parser import HTMLParser

import pytest
from browser import DESKTOP, PHONE, Browser
from conftest import ROOT

import tiler
from tiler.cli.main import run
from tiler.search.exact import shortlist

MARKUP = '"></title></svg><script>document.body.remove()</script><img src=x>&amp;'
MATMUL = "matmul --m 4k --n 4k --k 4k"
COMMANDS = {
    "attention": "explain flash-attn --seq 32k --chip 910b",
    "pinned": f"explain {MATMUL} --chip 910b --set BLOCK_M=32",
    "vendor": "explain cross-entropy --rows 256 --vocab 1k --chip 950 --policy vendor",
    "gpu": f"tune {MATMUL} --chip a100 --trials 0",
    "study": "tune flash-attn --seq 2k --chip 910b --cache warm --trials 8 --pareto",
    "warned": "tune elementwise --elements 1M --chip 910b --set tile=16k --set depth=2 --trials 0",
    "sweep": "tune matmul --m 1k:2k:256 --n 4k --k 4k --chip 910b --trials 0",
    "fronts": "tune matmul --m 64,256,8k --n 1k --k 1k --chip 910b --trials 3 --pareto",
    "model": "tune --model examples/llama-8b.json --chip 910b --tokens 1 --trials 0",
    "project": "explain examples/scale_add",
    "tuned project": "tune examples/scale_add --trials 4",
}
TERMINAL_ONLY = {"key", "advice", "reached", "why", "compared", "bound", "error"}
"""Labels that a page words differently."""


class Page(HTMLParser):
    def __init__(self, file, screen=""):
        super().__init__()
        self.file, self.screen = file, screen
        self.tags, self.attributes, self.tips, self.text = set(), set(), [], ""
        self.feed(re.sub("(?s)<style>.*</style>", "", file.read_text(encoding="utf-8")))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(dict(attributes))
        self.tips += [value for name, value in attributes if name == "data-tip"]
        self.text += " "

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """Gives the page of one of COMMANDS, with what the terminal showed. Each is run once."""
    folder = tmp_path_factory.mktemp("pages")

    @functools.cache
    def make(name):
        if "project" in name and not shutil.which("g++"):
            pytest.skip("g++ is not installed")
        file, screen = folder / f"{name}.html", io.StringIO()
        words = [str(ROOT / w) if "/" in w else w for w in COMMANDS[name].split()]
        with contextlib.redirect_stdout(screen), pytest.raises(SystemExit) as stop:
            run([*words, "--html", str(file)])
        assert not stop.value.code
        return Page(file, screen.getvalue())

    return make


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with contextlib.closing(Browser(tmp_path_factory.mktemp("chromium"))) as opened:
        yield opened


def list_words(text):
    """With each figure whole, and `name=value` as two."""
    return set(re.findall(r"\w+(?:[.,]\d+)*%?", text.lower()))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_page_says_all_that_the_terminal_does(pages, name):
    page = pages(name)
    prose = re.sub(r"(?m)^\w+ +[█·LSROIB]+$|\b[LSROIB] (?=a |the )", "", page.screen)
    assert list_words(prose) - list_words(page.text) - TERMINAL_ONLY == set()
    assert page.attributes.isdisjoint({"src", "href"})


@pytest.mark.parametrize("name", COMMANDS)
def test_nothing_is_on_hover_alone(pages, name):
    page = pages(name)
    # A table gives the shortest and the longest of each step.
    tips = " ".join(re.sub(r", [\d,]+ cycles$", "", tip) for tip in page.tips)
    assert list_words(tips) - list_words(page.text) == set()


MEASURE = """
all('details').forEach(fold => fold.open = true);
var texts = all('.chart, .chart *, .key').filter(
    e => e.checkVisibility() && [...e.childNodes].some(node => node.nodeType == Node.TEXT_NODE));
var height = e => {
    var range = document.createRange();
    range.selectNodeContents(e);
    return Math.min(range.getBoundingClientRect().height, parseFloat(getComputedStyle(e).fontSize));
};
var ticks = all('.tick').map(e => e.getBoundingClientRect());
var meet = (a, b) => a != b && a.left < b.right && b.left < a.right
    && a.top < b.bottom && b.top < a.bottom;
({
    smallest: Math.min(...texts.map(height)) * visualViewport.scale,
    texts: texts.length,
    overlaps: ticks.filter(a => ticks.some(b => meet(a, b))).length,
    outside: ticks.filter(a => a.left < 0 || a.right > innerWidth).length,
    width: document.documentElement.scrollWidth,
    scrolling: all('.scroll').filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText),
    background: getComputedStyle(document.body).backgroundColor,
})
"""


@pytest.mark.parametrize("name", COMMANDS)
def test_a_page_can_be_read_on_a_phone_and_on_a_desktop(pages, browser, name):
    views = [(PHONE, "dark", "17, 21, 27")]
    if name in ("vendor", "study", "model", "project"):
        views.append((DESKTOP, "light", "255, 255, 255"))
    for width, scheme, background in views:
        browser.open(pages(name).file, width, scheme)
        seen = browser.evaluate(MEASURE)
        assert seen["texts"]
        assert seen["smallest"] >= 11
        assert (seen["overlaps"], seen["outside"], seen["scrolling"]) == (0, 0, [])
        assert seen["width"] <= width
        assert background in seen["background"]


@pytest.mark.parametrize(
    ("selector", "said"),
    [(".heat .golden", "Br=256 Bc=1024: "), (".dot", "TFLOPS at"), ("#memory [data-tip]", "byte")],
)
def test_a_tap_shows_values(pages, browser, selector, said):
    shown = f"getComputedStyle(all({selector!r})[0], '::after').content"
    browser.open(pages("attention").file)
    assert browser.evaluate(shown) == "none"
    browser.tap(selector)
    assert said in browser.evaluate(shown)


@pytest.mark.parametrize("pin", ["BLOCK_M=32", "BLOCK_K=64", "l1_depth=1"])
def test_advice_names_all_that_it_changes(cli, pin):
    explained = json.loads(cli(f"explain {MATMUL} --chip 910b --set {pin} --json").out)
    assert explained["tiling_changes"]
    for change in explained["tiling_changes"]:
        name, value = change["what"].split("=")
        tiling = {**explained["tiling"], name: value, **change["also"]}
        followed = tiler.plan("matmul", chip="910b", m="4k", n="4k", k="4k", tiling=tiling)
        assert followed.time_us == change["time_us"]


def test_what_else_changes_is_printed(cli, pages):
    also = "together with BLOCK_N=256 "
    assert also in pages("pinned").screen
    assert f"BLOCK_M=128, {also}" in pages("pinned").text
    assert (
        "together with" in cli(f"plan {MATMUL} --chip 910b --set BLOCK_M=64 --set BLOCK_N=64").out
    )


def test_the_vendors_tiling_is_not_golden(pages, browser):
    page, shape = pages("vendor"), {"chip": "950", "rows": 256, "vocab": "1k"}
    best = tiler.plan("cross-entropy", **shape).time_us
    vendor = tiler.plan("cross-entropy", **shape, policy="vendor").time_us
    assert f"predicted to take {1 - best / vendor:.0%} less time" in page.text
    assert "--policy best" in page.screen
    browser.open(page.file)
    assert browser.evaluate("all('.golden')[0].innerText") == f"★{best:.2f}"
    assert browser.evaluate("all('.yours').map(e => e.innerText)") == [f"yours {vendor:.2f}"]


def test_your_frame_holds_your_time_even_in_the_golden_cell(cli, browser, tmp_path):
    shape, file = "rms-norm --rows 4k --cols 4k --chip 910b", tmp_path / "page.html"
    golden = json.loads(cli(f"plan {shape} --json").out)["tiling"]
    pins = " ".join(f"--set {name}={value}" for name, value in (golden | {"cores": 8}).items())
    mine = json.loads(cli(f"explain {shape} {pins} --json --html", file).out)
    browser.open(file)
    assert browser.evaluate("all('.golden .yours')[0].innerText") == f"yours {mine['time_us']:.0f}"


def test_a_tune_page_has_the_warnings_cache_waves_and_bound(pages):
    assert "Warning UB needs" in pages("warned").text
    assert "warm cache" in pages("study").text
    assert re.search(r"cache=cold .* \w+-bound; \d+ tiles in \d+ waves", pages("sweep").text)


def test_an_even_sweep_has_even_axes_and_a_log_axis_says_so(pages, browser):
    assert "log scale" not in pages("sweep").text
    assert "m (log scale)" in pages("fronts").text
    browser.open(pages("sweep").file)
    places = browser.evaluate("all('.dot').map(e => parseFloat(e.style.left))")
    assert places == pytest.approx(
        [places[0] + n * (places[1] - places[0]) for n in range(5)], 1e-3
    )


@pytest.mark.parametrize("name", ["gpu", "sweep", "model"])
def test_with_no_trials_a_page_speaks_of_no_search(pages, name):
    assert not re.search("(?i)histor|drawn|hover|front", pages(name).text)


def test_a_gpus_memory_counts_every_block_on_an_sm(pages):
    plan = tiler.plan("matmul", chip="a100", m="4k", n="4k", k="4k")
    blocks, use = plan.figures["resident_blocks"], plan.memory["smem"]
    assert blocks > 1
    share = f"{blocks * use['used'] / use['capacity']:.0%}"
    assert f"SMEM {share}: " in pages("gpu").text
    assert f"{share} of its SMEM" in pages("gpu").screen


def test_the_heat_map_has_the_closest_rivals_and_little_that_is_illegal(pages):
    cells = [tip for tip in pages("attention").tips if tip.startswith("Br=")]
    assert 0 < sum("illegal" in cell for cell in cells) <= len(cells) / 3
    problem = tiler.plan("flash-attn", chip="910b", seq="32k").basis.problem
    for tiling, _ in shortlist(problem, 5):
        assert any(cell.startswith("Br={Br} Bc={Bc}: ".format(**tiling)) for cell in cells)


def test_a_cell_that_beats_the_star_says_why_in_plain_sight(pages, browser):
    marked = []
    for name in ("attention", "vendor"):
        browser.open(pages(name).file)
        marked.append(browser.evaluate("all('.heat')[0].innerText").count("†"))
        assert browser.evaluate("all('#tiles')[0].innerText").count("not chosen: ") == marked[-1]
    assert any(marked)


def test_no_dot_of_a_roofline_hides_another(pages, browser):
    browser.open(pages("vendor").file)
    charts = browser.evaluate(
        "all('#roofline .area').map(a => [...a.querySelectorAll('.dot')].map("
        "e => [e.offsetWidth, getComputedStyle(e).backgroundColor == 'rgba(0, 0, 0, 0)']))"
    )
    assert charts == [[[20, True], [10, False]]] * 2


def test_pipes_and_golden_are_explained(pages):
    assert "The golden tiling is what" in pages("attention").text
    for name in ("attention", "gpu", "project"):
        section = re.search('id="pipes".*?</section>', pages(name).file.read_text("utf-8"))[0]
        assert "loads from global memory" in section
        assert "></td>" not in section


def test_a_fronts_tilings_are_in_plain_sight(pages, browser):
    browser.open(pages("study").file)
    tips = browser.evaluate("all('#front-0-0 .dot').map(e => e.dataset.tip)")
    shown = browser.evaluate("all('#front-0-0')[0].innerText")
    assert len(tips) > 1
    assert all(tip.partition("KiB, ")[2] in shown for tip in tips)


@pytest.mark.parametrize("command", ["explain", "tune --trials 2"])
def test_users_text_stays_text(cli, write, tmp_path, command):
    kernel = (ROOT / "examples/add.yaml").read_text(encoding="utf-8")
    chip = write(f"extends: 910b\nname: '{MARKUP}'\n", "chip.yaml")
    file = tmp_path / "page.html"
    result = cli(command, write(kernel), "--chip", chip, "--html", file)
    assert result.status == 0, result.err
    page = Page(file)
    assert page.tags.isdisjoint({"script", "img"})
    assert MARKUP in page.text
