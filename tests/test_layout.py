"""Imports point one way, and the engine knows no operator and no chip by name."""

import ast
from pathlib import Path

import pytest
from problems import CHIPS, GPUS, OPS

ROOT = Path(__file__).parent.parent
LAYERS = {"ir": 2, "sim": 2, "cli": 3}
OTHERS = 2


def imports(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("tiler"):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", sorted(p.parent.name for p in ROOT.glob("tiler/*/__init__.py")))
def test_imports_point_down(folder):
    for file in (ROOT / "tiler" / folder).rglob("*.py"):
        for name in imports(file):
            assert LAYERS.get(name.split(".")[1], OTHERS) <= LAYERS.get(folder, OTHERS), file


def test_operators_import_only_the_describing_vocabulary():
    assert {name for file in ROOT.glob("ops/**/*.py") for name in imports(file)} == {
        "tiler.describe"
    }


def test_the_engine_names_no_operator_or_chip():
    for folder in ("ir", "sim", "checks", "search"):
        for file in (ROOT / "tiler" / folder).rglob("*.py"):
            nodes = ast.walk(ast.parse(file.read_text(encoding="utf-8")))
            texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
            assert texts.isdisjoint({*OPS, *CHIPS, *GPUS}), file


def test_no_module_reaches_into_the_private_names_of_another():
    for file in [*ROOT.glob("tiler/**/*.py"), *ROOT.glob("ops/**/*.py")]:
        own, used = {"_replace", "_asdict"}, {name.rpartition(".")[2] for name in imports(file)}
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Attribute):
                is_own = ast.unparse(node.value) in ("self", "cls")
                (own if is_own else used).add(node.attr)
            elif isinstance(node, ast.FunctionDef):
                own.add(node.name)
        private = {name for name in used if name.startswith("_") and not name.endswith("__")}
        assert private <= own, file
