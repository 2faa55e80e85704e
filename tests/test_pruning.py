"""The cache of builds loses what has not been used for a month, and nothing else."""

import os
import time

from tiler.frontends.dry_run.pruning import DAY_SECONDS, prune_cache

OLD, USED = "a" * 24, "b" * 24


def make(file, read_days_ago, written_days_ago=100):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch()
    os.utime(file, tuple(time.time() - n * DAY_SECONDS for n in (read_days_ago, written_days_ago)))
    return file


def test_only_unused_builds_go(tmp_path):
    unused = [f"objects/{OLD}.o", f"objects/{OLD}.json", f"linked/{OLD}", f"text/{OLD}/a/b.h"]
    others = ["objects/mine.o", f"other/{OLD}", f"text/{USED}/stand_ins.h"]
    gone = [make(tmp_path / name, 31) for name in unused]
    kept = [make(tmp_path / name, 31) for name in others]
    kept += [make(tmp_path / n, 29) for n in (f"linked/{USED}", f"text/{USED}/stand_ins.h.gch")]
    prune_cache(tmp_path)
    assert [file for file in gone + kept if file.exists()] == kept


def test_it_looks_once_a_day(tmp_path):
    make(tmp_path / "objects" / "pruned", 0.5, 0.5)
    old = make(tmp_path / "linked" / OLD, 31)
    prune_cache(tmp_path)
    assert old.exists()
    make(tmp_path / "objects" / "pruned", 2, 2)
    prune_cache(tmp_path)
    assert not old.exists()
