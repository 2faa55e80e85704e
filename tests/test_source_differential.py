"""The source reader's totals against those that g++ gives. benchmarks/reader.py draws far more."""

import shutil
from pathlib import Path

import pytest
from differential.compare import FAULTS, Outcome, compare
from differential.draw import draw_sample
from differential.written import read_samples

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
TRICKY = Path(__file__).parent / "differential/tricky.txt"


def list_faults(results):
    return [(sample.name, outcome.value) for sample, outcome in results if outcome in FAULTS]


def test_drawn_kernels_are_never_misjudged_and_mostly_exact(tmp_path):
    results = list(compare([draw_sample(seed) for seed in range(48)], tmp_path))
    assert list_faults(results) == []
    assert sum(outcome is Outcome.EXACT for _, outcome in results) >= len(results) * 2 // 3


def test_tricky_kernels_are_never_misjudged(tmp_path):
    results = list(compare(list(read_samples(TRICKY)), tmp_path))
    assert list_faults(results) == []
    assert sum(outcome is Outcome.EXACT for _, outcome in results) >= 15
