"""Lists tiler's public interface as plain data, for test_released.py to compare with a release's.

At a release, with its plan files in tests/released/COMMIT:

    python tests/interface.py tests/released/COMMIT
"""

import ast
import inspect
import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import tiler
import tiler.describe

BUILT_BY_USERS = {"Choice", "Flag", "Instruction", "Operator", "Reuse", "Size"}
"""Classes whose constructor is public. tiler itself makes the instances of the others."""
INTERNAL = {"basis", "headline"}
"""Attributes that only tiler's own modules may use."""


def list_parameters(function):
    """As a signature is written, without types, and with `=` for any default."""
    signature = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else 0)
        for each in signature.parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("=0", "=")


def list_members(cls):
    """Each public attribute, with its parameters if it is a method."""
    names = set()
    for base in cls.__mro__:
        if not base.__module__.startswith("tiler"):
            continue
        names.update(vars(base), inspect.get_annotations(base))
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base)))):
            assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if assigned and ast.unparse(node.value) == "self":
                names.add(node.attr)
    members = {}
    for name in sorted(names):
        member = getattr(cls, name, None)
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        if not name.startswith("_") and name not in INTERNAL:
            members[name] = list_parameters(member) if is_method else None
    return members


def list_python_names():
    """Every public name, with its parameters if users call it."""
    names = {}
    for module in (tiler, tiler.describe):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            called = inspect.isfunction(value) or name in BUILT_BY_USERS
            names[path] = list_parameters(value) if called else None
            if inspect.isclass(value):
                for member, parameters in list_members(value).items():
                    names[f"{path}.{member}"] = parameters
    return names


def find_flags(help_text):
    """The flags that head the lines of a command's help."""
    heads = re.findall(r"^ {2,4}(-[\w-]+(?:(?:, | / )-[\w-]+)*)", help_text, re.MULTILINE)
    return sorted({flag for head in heads for flag in re.findall(r"-[\w-]+", head)})


def find_options(operator):
    """The names that one operator of `tiler ops --json` takes."""
    kinds = ("sizes", "flags", "choices", "dtypes", "policies", "tiling")
    return {kind: sorted(operator[kind]) for kind in kinds}


def find_layout(header):
    """The name and then the fields of the TilingData in what `emit --as struct` prints."""
    name, body = re.search(r"^struct (\w+) \{(.*?)^\};", header, re.MULTILINE | re.DOTALL).groups()
    fields = re.sub(r"//.*", "", body).split(";")[:-1]
    return [name, *(" ".join(field.split()) for field in fields)]


def record(folder):
    def run(*arguments):
        command = [sys.executable, "-m", "tiler", *arguments]
        return subprocess.check_output(command, cwd=folder, text=True)

    commands = re.findall(r"^  (\w+)", run("--help").split("Commands:")[1], re.MULTILINE)
    plans = [file.name for file in sorted(folder.glob("saved-*.yaml"))]
    interface = {
        "python": list_python_names(),
        "flags": {name: find_flags(run(*name.split(), "--help")) for name in ["", *commands]},
        "operators": {op["name"]: find_options(op) for op in json.loads(run("ops", "--json"))},
        "chips": [chip["name"] for chip in json.loads(run("chips", "--json"))],
        "layouts": {
            plan: find_layout(run("emit", plan, "--as", "struct"))
            for plan in plans
            if "tiling_data:" in (folder / plan).read_text(encoding="utf-8")
        },
    }
    (folder / "interface.json").write_text(json.dumps(interface, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
