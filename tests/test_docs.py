"""The commands, Python and files that the docs show do work."""

import re
import shlex
import shutil

import pytest
from conftest import ROOT

import tiler

PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, cli, tmp_path, monkeypatch, request):
    if page.name == "triton.md":
        request.getfixturevalue("triton_extra")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "console":
            for shown in re.split(r"(?m)^\$ tiler ", block.replace("\\\n", ""))[1:]:
                line, *output = shown.splitlines()
                result = cli("", *shlex.split(line, comments=True))
                assert result.status == ("# fails" in line), (line, result.err)
                assert set(output) - {"..."} <= set(result.out.splitlines()), line
        elif language == "python":
            exec(block, {})
        elif language == "yaml" and re.search(r"^(op|buffers|project):", block, re.MULTILINE):
            (tmp_path / "shown.yaml").write_text(block, encoding="utf-8")
            assert tiler.check("shown.yaml").findings == []
