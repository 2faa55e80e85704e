"""A journal that was cut short loses only its half-written record."""

import json
import os

import pytest

from tiler.search.tuning.journal import open_journal

TUNE = "tune matmul --m 256 --n 256 --k 256 --chip 910b --json"


@pytest.fixture
def journal(cli, tmp_path):
    cli(f"{TUNE} --trials 3 --storage", tmp_path / "log")
    return tmp_path / "log"


@pytest.mark.parametrize("tail", [b'{"op', b'{"op_code":6,"wor', b'{"op_code":6,"wor\n', b"\0" * 9])
def test_whole_records_outlive_a_torn_one(cli, journal, tail):
    whole = journal.read_bytes()
    journal.write_bytes(whole + tail)
    status, out, err = cli(f"{TUNE} --trials 4 --storage", journal)
    assert (status, json.loads(out)["trials"]) == (0, 4)
    assert ("dropped 1 half-written record" in err) == tail.startswith(b"{")
    assert journal.read_bytes().startswith(whole)
    assert cli(f"{TUNE} --trials 4 --storage", journal).err == ""


@pytest.mark.parametrize("length", [4, 150, -1, -20])
def test_a_study_resumes_wherever_it_was_cut(cli, journal, length):
    data = journal.read_bytes()[:length]
    journal.write_bytes(data)
    status, out, _ = cli(f"{TUNE} --trials 3 --storage", journal)
    assert (status, json.loads(out)["trials"]) == (0, 3)
    assert journal.read_bytes().startswith(data.rpartition(b"\n")[0])


def test_a_record_that_was_appended_to_a_torn_one_is_kept(journal):
    whole = journal.read_bytes()
    *lines, last = whole.splitlines(keepends=True)
    journal.write_bytes(b"".join([*lines, last[:30], last]))
    open_journal(str(journal))
    assert journal.read_bytes() == whole


def test_a_worker_outlives_another_that_dies_while_writing(journal):
    storage = open_journal(str(journal))
    with journal.open("ab") as stream:
        stream.write(b'{"op_code":6,"wor')
    storage.set_study_user_attr(0, "after", 1)
    assert open_journal(str(journal)).get_study_user_attrs(0)["after"] == 1


def test_damage_in_the_middle_is_named_and_left_alone(cli, journal):
    lines = journal.read_bytes().splitlines(keepends=True)
    lines[2] = lines[2][:30] + b"\n"
    journal.write_bytes(b"".join(lines))
    status, _, err = cli(f"{TUNE} --trials 4 --storage", journal)
    assert (status, "log:3: this line is damaged" in err) == (2, True)
    assert journal.read_bytes() == b"".join(lines)


def test_the_lock_takes_no_file_of_the_users(cli, write, tmp_path):
    lock = write("mine", "poetry.lock")
    assert cli(f"{TUNE} --trials 1 --storage", tmp_path / "poetry").status == 2
    assert (os.listdir(tmp_path), lock.read_text()) == (["poetry.lock"], "mine")
