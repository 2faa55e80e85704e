import gc
import os
import shutil
import subprocess
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from quick import Quick

import tiler
from tiler.cli.main import run
from tiler.frontends.triton_file.toolchain import find_toolchain

ROOT = Path(__file__).parent.parent
WARNINGS = ("-Wall", "-Wextra", "-Werror", "-pedantic")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run the sample in tests/quick.py")


def pytest_configure(config):
    # As in the `tiler` command: most objects live long, so frequent collections only cost time.
    gc.set_threshold(100_000)
    if config.option.quick:
        config.pluginmanager.register(Quick())


def pytest_collection_finish():
    gc.freeze()


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def build_cache(tmp_path_factory):
    """One cache of compiled projects for the whole run, whose workers have folders side by side."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TILER_CACHE", str(folder / "builds"))
        yield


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
def triton_extra():
    """The tests' figures are those of the extra's own compiler."""
    try:
        version = find_toolchain().version
    except tiler.InputError as error:
        pytest.skip(str(error))
    if "1.2.0" not in version:
        pytest.skip(f"the figures are not those of {version}")


@pytest.fixture
def write(tmp_path):
    """Saves text, less its common indent, in the test's own folder."""

    def save(text, name="kernel.yaml"):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return file

    return save


@pytest.fixture
def cpp(tmp_path):
    """Compiles statements after headers in the test's folder, and gives what they print.

    The standard is C++11, with which CANN 8.1 builds hosts. Kernels are built as C++17.
    """
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")

    def compile_and_run(headers, statements="", standard=11):
        includes = "".join(f'#include "{name}"\n' for name in (*headers, "stdio.h"))
        (tmp_path / "use.cpp").write_text(f"{includes}int main() {{\n{statements}\n}}\n")
        flags = [f"-std=c++{standard}", *WARNINGS, f"-I{ROOT}/tests/cann"]
        subprocess.run(["g++", *flags, "use.cpp", "-o", "use"], cwd=tmp_path, check=True)
        return subprocess.check_output([tmp_path / "use"], text=True)

    return compile_and_run


TOP = """
#include "kernel_operator.h"
using namespace AscendC;
"""


@pytest.fixture
def check(write):
    """`body` runs in an entry function that has queues, buffers and TilingData `t`."""

    def run(body, before="", chip="910b", **values):
        entry = f"""{TOP}{before}
        extern "C" __global__ __aicore__ void entry(GM_ADDR x, GM_ADDR tiling) {{
            GET_TILING_DATA(t, tiling);
            TPipe pipe; TQue<QuePosition::VECIN, 1> q, r; TBuf<> a, b, many[4];
            {body}
        }}"""
        return tiler.check(write(entry, "kernel.cpp"), chip=chip, values=values)

    return run


def used(verdict, memory="ub"):
    assert [f.message for f in verdict.findings if f.rule == "unresolved"] == []
    return verdict.kernels[0].memory[memory]["used"]
