"""One file or folder in ops/ adds an operator, and no other file changes."""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from tiler.emit.forms import emitted
from tiler.inputs.operators import load_operator
from tiler.inputs.request import Request

ROOT = Path(__file__).parent.parent
OPERATOR = """
from tiler import describe as d

from .elementwise import OPERATOR as ELEMENTWISE


def read_profiled(call):
    return d.Reading([{"elements": call.input(0).elements}])


def describe_form(problem):
    def write(values):
        return d.Header(["For Acme."], [[(f"constexpr int TILE = {values['tile']};", "")]])

    return d.LibraryForm("Acme", {"tile": [768]}, {}, write)


OPERATOR = d.Operator(
    name="twice",
    summary="Adds two tensors",
    example="--elements 1M",
    sizes=ELEMENTWISE.sizes,
    flags=(),
    choices=ELEMENTWISE.choices,
    dtypes=(d.FP16,),
    describe=ELEMENTWISE.describe,
    profiled={"Twice": read_profiled},
    forms={"acme": describe_form},
)
"""
CAPTURE = """\
Name,Type,Duration(us),Input Shapes,Input Data Types,Output Shapes
aclnnTwice,Twice,500,4096,FLOAT16,4096
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The unpacked wheel of a copy of the project that has one more file and one more folder."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in ("tiler", "ops", "chips"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    (source / "ops/twice.py").write_text(OPERATOR, encoding="utf-8")
    (source / "ops/thrice").mkdir()
    in_folder = OPERATOR.replace("from .", "from ..").replace("wice", "hrice")
    (source / "ops/thrice/__init__.py").write_text(in_folder, encoding="utf-8")
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    return site


def run_tiler(site, line):
    command = [sys.executable, "-m", "tiler", *line.split()]
    return subprocess.check_output(command, cwd=site, text=True)


def test_the_wheel_holds_every_file(installed):
    for folder, target in (("tiler", "tiler"), ("ops", "tiler/ops"), ("chips", "tiler/chips")):
        for file in (ROOT / folder).rglob("*"):
            if file.is_file() and file.suffix not in (".pyc", ".so"):
                assert (installed / target / file.relative_to(ROOT / folder)).is_file()


def test_a_new_folder_plans(installed):
    plan = json.loads(run_tiler(installed, "plan thrice --elements 1M --chip 910b --json"))
    assert plan["op"] == "thrice"


def test_a_new_file_brings_its_profiler_names(installed):
    (installed / "kernel_details.csv").write_text(CAPTURE, encoding="utf-8")
    result = json.loads(run_tiler(installed, "validate kernel_details.csv --chip 910b --json"))
    assert [(k["op"], k["shape"]["elements"]) for k in result["kernels"]] == [("twice", 4096)]


def test_a_new_file_brings_its_library_forms(installed):
    header = run_tiler(installed, "emit twice --elements 1M --chip 910b --as acme")
    assert "constexpr int TILE = 768;" in header


def test_an_operator_may_name_the_form_of_another():
    matmul = load_operator("matmul")
    borrower = replace(matmul, forms={}, libraries=("catlass",))
    shape = {"m": 256, "n": 256, "k": 256}
    own, borrowed = (
        emitted(Request(operator).overridden("910b", shape), "catlass", "plain", 1)
        for operator in (matmul, borrower)
    )
    assert "L1TileShape" in own
    assert borrowed == own
