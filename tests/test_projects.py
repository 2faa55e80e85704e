"""`tiler check` runs an operator project's host and kernel, and finds where they disagree."""

import json

import pytest
import yaml
from conftest import ROOT

import tiler

EXAMPLE = ROOT / "examples" / "scale_add"
PAIRS = sorted(each.parent.name for each in ROOT.parent.glob("shared/checks/projects/*/bad"))
STEPS_AROUND = 24


def narrow_ranges(file, point):
    """Each range of the file, cut to the values near the point."""
    values = {}
    for name, served in yaml.safe_load(file.read_text(encoding="utf-8"))["params"].items():
        if isinstance(served, dict):
            step = served.get("step", 1)
            least = max(served["min"], point[name] - STEPS_AROUND * step)
            most = min(served["max"], point[name] + STEPS_AROUND * step)
            values[name] = range(least, most + 1, step)
    return values


@pytest.mark.parametrize("name", PAIRS or ["none"])
def test_a_faulty_project_fails_at_the_stated_point_and_its_fix_passes(shared, name):
    folder = shared / "checks" / "projects" / name
    expected = json.loads((folder / "expect.json").read_text(encoding="utf-8"))
    rules = expected["rule"] if isinstance(expected["rule"], list) else [expected["rule"]]
    values = narrow_ranges(folder / "bad" / "op.yaml", expected["first"])
    first = tiler.check(folder / "bad" / "op.yaml", values=values).findings[0]
    assert (first.severity, first.values) == ("error", expected["first"])
    assert first.rule in rules
    if "bytes" in expected:
        assert f"needs {expected['bytes']:,} B" in first.message
    good = tiler.check(folder / "good" / "op.yaml", values=values)
    assert good.ok, good.findings
    assert good.kernels[0].memory


@pytest.mark.parametrize("name", ["t1", "t2"])
def test_a_slow_project_is_still_correct(shared, name):
    assert tiler.check(shared / "checks" / "projects" / name / "op.yaml", strict=True).ok


def test_the_example_passes():
    verdict = tiler.check(EXAMPLE, strict=True)
    assert verdict.findings == []
    assert verdict.kernels[0].points == 10
    assert verdict.kernels[0].memory["ub"]["used"] == 3 * 512 * 4
