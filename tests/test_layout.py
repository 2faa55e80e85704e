"""Imports point one way, and the engine knows no operator and no chip by name."""

import ast
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from problems import CHIPS, GPUS, OPS

ROOT = Path(__file__).parent.parent
FOLDERS = [
    *("ir", "sim", "checks", "interpret", "inputs", "frontends", "search", "scan", "measure"),
    *("emit", "report", "cli"),
]


@cache
def list_nodes(file):
    return list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))


def imports(file):
    """Every name that a file imports from tiler, inside functions too."""
    for node in list_nodes(file):
        if isinstance(node, ast.ImportFrom):
            assert not node.level or ROOT / "ops" in file.parents, f"a relative import in {file}"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name for name in names if name.split(".")[0] == "tiler")


def test_every_folder_has_its_place_in_the_order():
    assert {file.parent.name for file in ROOT.glob("tiler/*/*.py")} == set(FOLDERS)


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_imports_only_those_before_it(folder):
    allowed = tuple(f"tiler.{name}." for name in FOLDERS[: FOLDERS.index(folder) + 1])
    for file in (ROOT / "tiler" / folder).rglob("*.py"):
        assert [name for name in imports(file) if not name.startswith(allowed)] == [], file


def test_operators_import_only_the_describing_vocabulary():
    assert {name for file in ROOT.glob("ops/**/*.py") for name in imports(file)} == {
        "tiler.describe"
    }


def test_the_engine_names_no_operator_or_chip():
    for file in (ROOT / "tiler").rglob("*.py"):
        if file.parent.name != "models":  # it lists the operators that a transformer calls
            texts = {node.value for node in list_nodes(file) if isinstance(node, ast.Constant)}
            assert texts.isdisjoint({*OPS, *CHIPS, *GPUS}), file


def test_no_module_reaches_into_the_private_names_of_another():
    for file in [*ROOT.glob("tiler/**/*.py"), *ROOT.glob("ops/**/*.py")]:
        own, used = {"_replace", "_asdict"}, {name.rpartition(".")[2] for name in imports(file)}
        for node in list_nodes(file):
            if isinstance(node, ast.Attribute):
                is_own = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
                (own if is_own else used).add(node.attr)
            elif isinstance(node, ast.FunctionDef):
                own.add(node.name)
        private = {name for name in used if name.startswith("_") and not name.endswith("__")}
        assert private <= own, file


def test_a_word_of_the_glossary_names_one_type():
    source = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("tiler/**/*.py"))
    for word in ("Kernel", "Phase", "Given", "State", "Axis", "Span"):
        assert len(re.findall(rf"(?m)^(?:class {word}\b|{word}: TypeAlias)", source)) == 1, word


@pytest.mark.parametrize(
    "command",
    ["plan softmax --rows 8 --cols 8 --chip 910b", "check tests/released/a8f911e/add.yaml"],
)
def test_a_command_imports_no_heavy_library_that_it_does_not_need(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "tiler", *command.split()]
    log = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "numpy" in imported
    assert imported.isdisjoint({"optuna", "scipy", "tree_sitter"})
