import pytest

from tiler.inputs import table
from tiler.inputs.table import Row, read_table
from tiler.ir.errors import InputError

KNOWN = ("seq", "head_dim", "BLOCK_M", "aPerLoop", "chip")
CLEAN = "name,seq,head_dim,BLOCK_M\nllama,32k,128,256\nqwen,4096,64,\n"
HEADER, BODY = CLEAN.split("\n", 1)
ROWS = [
    ({"seq": "32k", "head_dim": "128", "BLOCK_M": "256"}, {"name": "llama"}),
    ({"seq": "4096", "head_dim": "64"}, {"name": "qwen"}),
]

SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep-line": "sep=;\n" + CLEAN.replace(",", ";"),
    "unusual-sep-line": "sep=:\n" + CLEAN.replace(",", ":"),
    "spaces": CLEAN.replace(",", ", ").replace("128", "128 "),
    "header-words": "name, SEQ ,Head Dim,block m\n" + BODY,
    "header-options": "name,--seq,--head-dim,block-m\n" + BODY,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no-last-newline": CLEAN.rstrip(),
    "empty-rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": "Attention shapes,,,\n2025-01-31\n\n" + CLEAN,
    "title-with-a-column-name": "Shapes by model, seq, and more\n" + CLEAN,
    "title-with-another-separator": "Shapes, seq\n" + CLEAN.replace(",", ";"),
    "title-with-a-stray-quote": '"Long context\n' + CLEAN,
    "comments": f"# columns: name,seq,head_dim,BLOCK_M,chip\n{HEADER}\n# bert,512,64,\n{BODY}",
    "numpy-header": "# seq,head_dim,BLOCK_M,name\n32k,128,256,llama\n4096,64,,qwen\n",
    "code-fence": f"```csv\n{CLEAN}```\n",
    "trailing-columns": CLEAN.replace("\n", ",,\n"),
    "short-row": CLEAN.replace("64,", "64"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "wrapped-header": CLEAN.replace("head_dim", '"Head\nDim"'),
    "repeated-header": CLEAN.replace("qwen", f"\ufeff{HEADER}\nqwen"),
}

BROKEN = {
    "empty": ("", r"a\.csv: no header row"),
    "no-header": ("1,2\n3,4\n", r"a\.csv: no header row .* from: seq, head_dim, BLOCK_M"),
    "no-rows": ("Title\nseq,chip\n,\n", r"a\.csv:2: there are no rows below the header"),
    "column-twice": ("head_dim,seq,Head Dim\n1,2,3\n", r":1: columns 1 and 3 are both 'head_dim'"),
    "long-row": (
        "seq,chip,,\n4,096,910b,\n",
        r"a\.csv:2: the row has 3 cells but the header has 2",
    ),
    "open-quote": ('seq,name\n1,a\n2,"b\n3,c\n', r"a\.csv:3: cannot split .* Close every quoted"),
    "huge-cell": ("seq,name\n1," + "x" * 200_000, r"a\.csv:2: cannot split .* larger than"),
    "second-table": ("seq,chip\n1,a3\nchip,seq,head_dim\na3,1,2\n", r":3: .* from the one at .*:1"),
    "totals": (CLEAN + "Total,36864,192,256\n", r"a\.csv:4: this looks like a row of totals"),
    "gbk": ("seq,name\n1,模型\n".encode("gbk"), r"a\.csv:2: not UTF-8 text\. Save .* CSV UTF-8"),
    "utf-16": (CLEAN.encode("utf-16"), r"a\.csv:1: not UTF-8"),
    "xlsx": (b"PK\x03\x04\x14\x00", r"a\.csv: this is a workbook .* Save the sheet as CSV"),
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, known=KNOWN):
        (tmp_path / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table("a.csv", known)

    return read


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_saved_forms_read_alike(read, form):
    result = read(SAME_AS_CLEAN[form])
    assert set(result.columns) == {"name", "seq", "head_dim", "BLOCK_M"}
    assert [(row.values, row.extra) for row in result.rows] == ROWS


@pytest.mark.parametrize("form", BROKEN)
def test_broken_files_name_the_cause(read, form):
    content, message = BROKEN[form]
    with pytest.raises(InputError, match=message):
        read(content)


def test_place_is_the_line_a_row_starts_on(read):
    assert read('Title\n\nseq,Note\n1,"two\nlines, ""quoted"" "\n\n2,\n').rows == (
        Row("a.csv:4", {"seq": "1"}, {"Note": 'two\nlines, "quoted" '}),
        Row("a.csv:7", {"seq": "2"}, {"Note": ""}),
    )


def test_unnamed_and_repeated_extra_columns_are_kept(read):
    result = read(",note,A per loop,note\n0,x,8,y\n")
    assert result.columns == ("column 1", "note", "aPerLoop", "note (column 4)")
    assert result.rows[0].extra == {"column 1": "0", "note": "x", "note (column 4)": "y"}


def test_a_hash_label_is_not_a_comment(read):
    assert read("#,seq\n#1,512\n").rows == (Row("a.csv:2", {"seq": "512"}, {"#": "#1"}),)


def test_one_column(read):
    assert [row.values for row in read("seq\n1k\n2k\n").rows] == [{"seq": "1k"}, {"seq": "2k"}]


def test_exact_spelling_separates_names_that_differ_in_case(read):
    assert read("M,m\n1,2\n", known=("m", "M")).rows[0].values == {"M": "1", "m": "2"}


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"none\.csv: cannot read it \(No such file"):
        read_table(tmp_path / "none.csv", KNOWN)


def test_size_limit(read):
    with pytest.raises(InputError, match=r"a\.csv: larger than the limit of 128 MiB\. Split"):
        read(b"\n" * (table.MAX_BYTES + 1))
