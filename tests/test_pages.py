"""The HTML pages, as Chromium shows them."""

import shutil
import subprocess
import zlib
from html.parser import HTMLParser

import pytest
from conftest import ROOT

QUIET = (
    "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
    "--disable-background-networking --disable-component-update --disable-dev-shm-usage"
)
MARKUP = "</title></svg><script>document.body.remove()</script><img src=x>&amp;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.ids, self.text = set(), set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(dict(attributes))
        self.ids.add(dict(attributes).get("id"))

    def handle_data(self, data):
        self.text += f"{data}\n"


@pytest.fixture
def browser(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")

    def show(file, *options):
        own = f"--user-data-dir={tmp_path}/user"
        command = ["chromium", *QUIET.split(), own, *options, file.as_uri()]
        return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()

    return show


def corner(png):
    """The brightness of the first pixel, which no PNG filter changes."""
    data = png.read_bytes()
    start = data.index(b"IDAT") + 4
    return max(zlib.decompressobj().decompress(data[start:], 4)[1:])


def test_a_plans_page_is_whole_and_needs_nothing_else(cli, browser, tmp_path):
    file = tmp_path / "plan.html"
    cli("explain flash-attn --seq 4k --chip 910b --set Bc=128 --html", file)
    page = Page(browser(file, "--dump-dom"))
    assert {"compared", "advice", "memory", "timeline", "roofline", "waves", "tiles"} <= page.ids
    assert page.attributes.isdisjoint({"src", "href"})
    assert "is illegal: overflows" in page.text
    assert "1.00 × the golden time" in page.text

    light, dark = tmp_path / "light.png", tmp_path / "dark.png"
    browser(file, f"--screenshot={light}", "--blink-settings=preferredColorScheme=1")
    browser(file, f"--screenshot={dark}", "--blink-settings=preferredColorScheme=0")
    assert corner(dark) < 50 < 200 < corner(light)


def test_a_sweeps_page_has_its_times_histories_and_fronts(cli, browser, tmp_path):
    file = tmp_path / "sweep.html"
    cli("tune matmul --m 256,1k --n 1k --k 1k --chip 910b --trials 6 --pareto --html", file)
    page = Page(browser(file, "--dump-dom"))
    assert {"results-0", "history-0-1", "front-0-1"} <= page.ids
    assert "m=1024: " in page.text


@pytest.mark.parametrize("command", ["explain", "tune --trials 2"])
def test_users_text_stays_text(cli, browser, write, tmp_path, command):
    kernel = (ROOT / "examples/add.yaml").read_text(encoding="utf-8")
    chip = write(f"extends: 910b\nname: '{MARKUP}'\n", "chip.yaml")
    file = tmp_path / "page.html"
    result = cli(command, write(kernel), "--chip", chip, "--html", file)
    assert result.status == 0, result.err
    page = Page(browser(file, "--dump-dom"))
    assert page.tags.isdisjoint({"script", "img"})
    assert MARKUP in page.text
