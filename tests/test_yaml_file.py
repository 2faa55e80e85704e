import contextlib
import math
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tiler.inputs import yaml_file
from tiler.inputs.files import MAX_FILE_BYTES
from tiler.inputs.yaml_file import MAX_DEPTH, parse_yaml, read_yaml
from tiler.ir.errors import InputError


@pytest.fixture(params=["c", "python"])
def _either_parser(request, monkeypatch):
    """PyYAML may be installed without libyaml."""
    if request.param == "python":
        monkeypatch.setattr(yaml_file, "_LOADER", yaml.BaseLoader)


@pytest.mark.usefixtures("_either_parser")
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((text, text) for text in ("no", "on", "y", "1:30", "16:1024:16", "2026-01-02", "32k")),
        *((text, text) for text in ("910_9392", "910_93", "1.2.3", "e3", "=", "٣")),
        ("010", 10),
        ("-7", -7),
        ("32_768", 32768),
        ("0x200", 512),
        ("1e3", 1000.0),
        (".5", 0.5),
        ("-.inf", -math.inf),
        ("True", True),
        ("false", False),
        ("~", None),
        ("", None),
        ("'12'", "12"),
        ('"null"', "null"),
        ("!!str 12", "12"),
        (">-\n  12", "12"),
    ],
)
def test_scalars_mean_what_they_look_like(written, expected):
    value = parse_yaml(f"key: {written}\n", "f.yaml")["key"]
    assert (value, type(value)) == (expected, type(expected))


def test_keys_are_text():
    assert list(parse_yaml("950: a\ntrue: b\nnull: c\n", "f.yaml")) == ["950", "true", "null"]


def test_data_knows_its_lines():
    data = parse_yaml("# note\nop: add\nbuffers:\n  - x\n\n  - name: y\n    size: 2\n", "f.yaml")
    assert data == {"op": "add", "buffers": ["x", {"name": "y", "size": 2}]}
    assert (data.line, data.lines) == (2, {"op": 2, "buffers": 3})
    assert data["buffers"].lines == [4, 6]
    assert data["buffers"].place(1) == "f.yaml:6"
    assert data["buffers"][1].place("size") == "f.yaml:7"
    assert data["buffers"][1].place("absent") == "f.yaml:6"


def test_aliases_and_merges():
    data = parse_yaml("a: &base {x: 1, y: 2}\nb:\n  y: 3\n  <<: *base\nc: *base\n", "f.yaml")
    assert data["b"] == {"x": 1, "y": 3}
    assert data["b"].lines == {"x": 1, "y": 3}
    assert data["c"] == {"x": 1, "y": 2}


@pytest.mark.parametrize("text", ["", "# only a comment\n", "---\n"])
def test_empty_file_is_none(text):
    assert parse_yaml(text, "f.yaml") is None


def test_document_markers():
    assert parse_yaml("---\na: 1\n---\n", "f.yaml") == {"a": 1}


@pytest.mark.usefixtures("_either_parser")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", "3: the key 'a' is repeated; it is also on line 1"),
        ("a:\n\tb: 1\n", "2: a tab indents"),
        ("a: [1, 2\nb: 3\n", "2: invalid YAML"),
        ("a: 'open\n", "1: invalid YAML"),
        ("a: 1\n---\nb: 2\n", "2: a second document"),
        ("a: *nowhere\n", "1: *nowhere refers to no"),
        ("a: &loop [*loop]\n", "1: *loop refers to no"),
        ("a: !!python/name:os.getcwd ''\n", "1: the tag"),
        ("[1, 2]: a\n", "1: a key must be a name"),
        ("a: 1\n<<: 2\n", "2: '<<' takes a mapping"),
        ("é: 1\nb: \0\n", "2: the control character U+0000"),
        ("a: " + "9" * 5000, "1: this number is longer than the limit"),
        ("[" * 100 + "]" * 100, f"1: nested deeper than the limit of {MAX_DEPTH}"),
        ("[" * 100_000, "1: "),  # some builds of libyaml stop this first, in their own words
    ],
    ids=lambda text: text[:24],
)
def test_errors_name_the_line(text, message):
    with pytest.raises(InputError, match="^" + re.escape(f"f.yaml:{message}")):
        parse_yaml(text, "f.yaml")


@pytest.mark.parametrize(("copies", "message"), [(9, "200,000 values"), (1, "nested deeper")])
def test_aliases_count_as_what_they_stand_for(copies, message):
    lines = [f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * copies)}]" for i in range(100)]
    with pytest.raises(InputError, match=message):
        parse_yaml("\n".join(["a0: &a0 x", *lines]), "f.yaml")


def test_file_saved_on_windows(tmp_path):
    path = tmp_path / "f.yaml"
    path.write_bytes("\ufeffa: 1\r\nb: 昇腾\r\n".encode())
    data = read_yaml(path)
    assert data == {"a": 1, "b": "昇腾"}
    assert data.place("b") == f"{path}:2"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 昇腾\n".encode("gbk"), ":2: this is not UTF-8"),
        ("a: 1\n".encode("utf-16"), ":1: this is not UTF-8"),
        (b"#" * (MAX_FILE_BYTES + 1), ": the file is larger than the limit of 1 MiB"),
    ],
    ids=["gbk", "utf-16", "large"],
)
def test_unreadable_content(tmp_path, content, message):
    path = tmp_path / "f.yaml"
    path.write_bytes(content)
    with pytest.raises(InputError, match=re.escape(f"{path}{message}")):
        read_yaml(path)


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match=r"gone\.yaml: cannot read the file: no such file"):
        read_yaml(tmp_path / "gone.yaml")
    with pytest.raises(InputError, match="this is a folder"):
        read_yaml(tmp_path)


PIECES = [*"[]{},:-?&*!|>'\"#%\t\n a1.\\", ": ", "- ", "\n  ", "<<", "---\n", "&a ", "*a", "\x85"]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_text_gives_data_or_an_input_error(text):
    with contextlib.suppress(InputError):
        parse_yaml(text, "f.yaml")
