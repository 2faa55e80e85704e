"""`pytest --quick`, which `make quick` runs: one case of each test, and no outside program.

- Of a parametrised test, only the first case runs. With the mark `each_operator`, the first case
  of each `op` does.
- Tests marked `slow` are left out. Mark a test so if its first case takes 1.5 s of CPU or more.
- Tests that need the Triton extra or a database are left out, and a test is skipped as soon as it
  looks for a compiler or a browser.
"""

import shutil

import pytest

PROGRAMS = {"c++", "g++", "clang++", "chromium"}
FIXTURES = {"triton_extra", "database"}


def select_quick(items):
    first_cases = {}
    for item in items:
        if not item.get_closest_marker("slow") and FIXTURES.isdisjoint(item.fixturenames):
            op = item.callspec.params["op"] if item.get_closest_marker("each_operator") else None
            first_cases.setdefault((item.path, item.originalname, op), item)
    return list(first_cases.values())


class Quick:
    """The plug-in."""

    def pytest_configure(self, config):
        which = shutil.which

        def find_or_skip(program, *args, **kwargs):
            if program in PROGRAMS:
                pytest.skip(f"--quick runs no {program}", allow_module_level=True)
            return which(program, *args, **kwargs)

        patch = pytest.MonkeyPatch()
        patch.setattr(shutil, "which", find_or_skip)
        patch.delenv("CXX", raising=False)
        config.add_cleanup(patch.undo)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config, items):
        kept = select_quick(items)
        config.hook.pytest_deselected(items=list(set(items) - set(kept)))
        items[:] = kept
