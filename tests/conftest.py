import os
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from tiler.cli.main import run

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process. Only the first argument is split at spaces."""

    def call(line, *more):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            run([*line.split(), *map(os.fspath, more)])
        return Result(stop.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture
def shared():
    """The reference data, which is no part of the repository."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return folder


@pytest.fixture
def write(tmp_path):
    """Saves text, less its common indent, in the test's own folder."""

    def save(text, name="kernel.yaml"):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return file

    return save
