"""A knob's name is found where the source gives it its value, and a patch changes only that."""

import subprocess

import pytest

from tiler.frontends.dry_run.definitions import blank_comments, find_settings
from tiler.frontends.dry_run.edits import Edit, apply_edits, write_diff


def find_surest(source, name="N"):
    settings = find_settings(name, {"a.cpp": blank_comments(source)})
    surest = min((each.standing for each in settings), default=None)
    return [source[each.start : each.end] for each in settings if each.standing == surest]


@pytest.mark.parametrize(
    ("source", "values"),
    [
        ("#define N 256 // elements\n#define NN 1", ["256"]),
        ("#define N (2 * \\\r\n 128)\r\nint a;", ["(2 * \\\r\n 128)"]),
        ("#define N(x) x\n#define GUARD_N\n", []),
        ("constexpr uint32_t M = 1, N = 8 * 1024, K = 2;", ["8 * 1024"]),
        ("static const int N{4U};", ["4U"]),
        ("enum { M = 1, N = 2 };", ["2"]),
        ("auto N = std::min<int, long>(a, b) << 2;", ["std::min<int, long>(a, b) << 2"]),
        ("int N = a < b ? a : b;", ["a < b ? a : b"]),
        ('// N = 1;\n/* int N = 2; */ log("N = 3;"); if (N == 4) {}', []),
        ("int N = 256; if (N > total) N = total;", ["256"]),
        ("int N = 0; N = ub / 6;", ["ub / 6"]),
        ("int N = 256; void Init() { const int N = tiling->N; this->N = N; }", ["256"]),
        ("int N = 256; int f() { int N = static_cast<int>(t.get_N()); }", ["256"]),
        ("template <typename T, int N = 2> class K {}; K<half> k;", ["2"]),
        ("template <class T, int N> class K {}; K<P<a, b>, 512> k; K<T, N> again;", ["512"]),
        ("template <int M, int N> void Run() {} void f() { Run<1, 2>(); }", ["2"]),
        ("const int N = 1;\nnamespace other { const int N = 2; }", ["1", "2"]),
        ("struct N { int a; }; return N{1};", []),
    ],
)
def test_the_surest_places_are_found(source, values):
    assert find_surest(source) == values


@pytest.mark.parametrize(
    ("value", "number", "spelt"),
    [("256", 256, "9"), ("0x100UL", 256, "9UL"), ("(8 * 1'024)", 8192, "9"), ("ub / 2", None, "9")],
)
def test_a_value_is_read_and_its_suffix_kept(value, number, spelt):
    (setting,) = find_settings("N", {"a.cpp": f"const auto N = {value};"})
    assert (setting.number, setting.spell(9)) == (number, spelt)


@pytest.mark.parametrize("name", ["plain.cpp", "核 a.cpp"])
@pytest.mark.parametrize(
    "before", [b"// top\nN = 1;\n", b"\xef\xbb\xbf// \xb7\xd6\x0c\r\nN = 1;\r\n", b"N = 1;"]
)
def test_git_applies_the_diff_and_no_other_byte_changes(tmp_path, name, before):
    file = tmp_path / name
    file.write_bytes(before)
    at = before.decode(errors="surrogateescape").index("1;")
    diff = write_diff(apply_edits([Edit(str(file), at, at + 1, "22")]), str(tmp_path))
    patch = diff.encode(errors="surrogateescape")
    subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True, capture_output=True)
    assert file.read_bytes() == before.replace(b"1;", b"22;")
