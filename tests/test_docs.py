"""The commands, Python, files and links that the docs show do work.

A page's blocks run in order, in a folder with a copy of `examples/`:

- `console`: each command must exit with 0, or with 1 if its comment starts with "fails". The lines
  below it must appear in its output, in that order. "..." marks lines that are left out.
- `diff`: is applied to the example that it names.
- `python`: is run.
- `yaml`: a whole plan, kernel, project or Triton file is an example's, or must pass `tiler check`.
"""

import re
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from conftest import ROOT
from problems import OPS

import tiler

ENGLISH, CHINESE = ROOT / "README.md", ROOT / "README.zh-CN.md"
MANUAL = sorted(ROOT.glob("docs/*.md"))
FAILS = re.compile("# (fails|失败)")
WHOLE_FILE = re.compile("^(op|buffers|project|triton):", re.MULTILINE)


class Command(NamedTuple):
    arguments: list[str]
    status: int
    shown: list[str]

    @property
    def needs_triton(self):
        return any("triton-ascend" in argument for argument in self.arguments)


def read(page):
    return page.read_text(encoding="utf-8")


def list_blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", read(page), re.DOTALL)


def parse_console(block):
    for text in re.split(r"(?m)^\$ tiler ", block.replace("\\\n", ""))[1:]:
        line, *output = text.splitlines()
        shown = [row for row in output if row not in ("...", "")]
        yield Command(shlex.split(line, comments=True), int(bool(FAILS.search(line))), shown)


def list_commands(page):
    consoles = [block for language, block in list_blocks(page) if language == "console"]
    return [command for block in consoles for command in parse_console(block)]


def list_links(page):
    return re.findall(r"\]\((?!http)([^)]+)\)", read(page))


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", read(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_example(block):
    return any(read(file).endswith(block) for file in ROOT.glob("examples/**/*.yaml"))


def run_command(cli, command):
    result = cli("", *command.arguments)
    assert result.status == command.status, (command.arguments, result.err)
    remaining = iter(result.out.splitlines())
    for row in command.shown:
        assert row in remaining, f"{shlex.join(command.arguments)} printed:\n{result.out}"


def apply_diff(block):
    """The diff is a file's name, then lines to remove and the lines that replace them."""
    name, *rows = block.splitlines(keepends=True)
    file = Path(name.removeprefix("--- ").strip())
    old, new = ("".join(row[1:] for row in rows if row[0] == sign) for sign in "-+")
    assert read(file).count(old) == 1
    file.write_text(read(file).replace(old, new), encoding="utf-8")


@pytest.fixture
def examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("examples")
@pytest.mark.parametrize("page", [ENGLISH, *MANUAL], ids=lambda page: page.name)
def test_page(page, cli):
    for language, block in list_blocks(page):
        if language == "console":
            for command in parse_console(block):
                if not command.needs_triton:
                    run_command(cli, command)
        elif language == "diff":
            apply_diff(block)
        elif language == "python":
            exec(block, {})
        elif language == "yaml" and WHOLE_FILE.search(block) and not is_example(block):
            Path("shown.yaml").write_text(block, encoding="utf-8")
            assert tiler.check("shown.yaml").findings == []


@pytest.mark.usefixtures("examples", "triton_extra")
def test_the_commands_that_need_triton(cli):
    for page in (ENGLISH, *MANUAL):
        for command in list_commands(page):
            if command.needs_triton:
                run_command(cli, command)


@pytest.mark.parametrize("page", [ENGLISH, CHINESE, *MANUAL], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_its_heading(page):
    for link in list_links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), link


def test_the_chinese_readme_has_the_examples_and_figures_of_the_english():
    def list_percentages(page):
        return sorted(re.findall(r"[\d.]+%", read(page)))

    assert list_commands(CHINESE) == list_commands(ENGLISH)
    assert list_percentages(CHINESE) == list_percentages(ENGLISH)


@pytest.mark.parametrize("readme", [ENGLISH, CHINESE], ids=lambda page: page.name)
def test_a_readme_names_every_page_and_operator(readme):
    assert {f"docs/{page.name}" for page in MANUAL} <= set(list_links(readme))
    assert [name for name in OPS if f"`{name}`" not in read(readme)] == []
