import errno
import os
import stat

import pytest

from tiler.inputs.files import write_file
from tiler.ir.errors import InputError


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "tiling.h"
    path.write_text("the old, longer content")
    return path


@pytest.mark.parametrize(
    ("content", "expected"), [("2 × Br\n", b"2 \xc3\x97 Br\n"), (b"\0\xff\r\n", b"\0\xff\r\n")]
)
def test_replaces_the_whole_file(old, content, expected):
    write_file(old, content)
    assert old.read_bytes() == expected
    assert list(old.parent.iterdir()) == [old]


def test_new_file_follows_the_umask(tmp_path):
    before = os.umask(0o027)
    try:
        write_file(tmp_path / "new.h", "x")
    finally:
        os.umask(before)
    assert stat.S_IMODE((tmp_path / "new.h").stat().st_mode) == 0o640


def test_keeps_the_mode(old):
    old.chmod(0o750)
    write_file(old, "x")
    assert stat.S_IMODE(old.stat().st_mode) == 0o750


@pytest.mark.parametrize("target", ["tiling.h", "not-yet-there.h"])
def test_follows_a_symlink(old, target):
    link = old.with_name("link.h")
    link.symlink_to(target)
    write_file(link, "x")
    assert link.is_symlink()
    assert old.with_name(target).read_text() == "x"


def test_a_failed_write_leaves_the_old_file(old, monkeypatch):
    def disk_full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(InputError, match=r"tiling\.h: cannot write it .* Free some disk space"):
        write_file(old, "x")
    assert old.read_text() == "the old, longer content"
    assert list(old.parent.iterdir()) == [old]


def test_writes_into_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_file(pipe, "x")
        assert reader.read() == b"x"
    assert pipe.is_fifo()


def test_standard_output_redirected_to_a_file_is_appended_to(capfd):
    os.write(1, b"before ")
    write_file("/dev/stdout", "x")
    assert capfd.readouterr().out == "before x"


@pytest.mark.parametrize(
    ("name", "fix"),
    [("none/a.h", "Create its folder"), (".", "name of a file"), ("none/", "name of a file")],
)
def test_errors_name_the_path_and_the_fix(tmp_path, monkeypatch, name, fix):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"^{name}: cannot write it .*{fix}"):
        write_file(name, "x")
    assert not list(tmp_path.iterdir())
