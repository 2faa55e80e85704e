"""Loads single names from Python files, running only the statements that they need.

It runs the user's code, so only the child process uses it. A module's globals start empty. Python
then looks for a name in the module's builtins, and those run the statements that bind it.
"""

import __future__

import ast
import builtins
import copy
import importlib
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from tiler.frontends.dry_run.compiler import hash_file
from tiler.frontends.triton_file.missing import Missing, MissingError, make_missing_module
from tiler.frontends.triton_file.statements import find_jit, list_touched, split_imports

NEVER_IMPORTED = ("torch", "torch_npu")
_IMPORTED_WHOLE = {*sys.stdlib_module_names, "triton", "numpy", "packaging"}
_KNOWN_IMPORTS: dict[str, Callable[[], object]] = {
    "triton": lambda: importlib.import_module("triton"),
    "tl": lambda: importlib.import_module("triton.language"),
    "tldevice": lambda: importlib.import_module("triton.language.extra.cann.libdevice"),
    "HAS_TRITON": lambda: True,
    "is_torch_npu_available": lambda: lambda *args, **keywords: True,
}
"""Projects import these from modules that first look for a device."""
_REPOSITORY_MARKS = (".git", "pyproject.toml", "setup.py")
_END = (sys.maxsize, 0)
ABSENT: Any = object()


class Loader:
    """Looks for modules in the kernel's repository, in `include`, and among those installed."""

    def __init__(self, file: str, include: Sequence[str], given: dict[str, Any]) -> None:
        self.given = given
        """The file's `globals`, which stand for top-level names in every module."""
        self.files: dict[str, str] = {}
        """The hash of each file that was read, or looked for."""
        self.sources: dict[str, Source] = {}
        self._folders = list(Path(file).parents)
        self._roots = [*_list_roots(self._folders), *include, *sys.path]

    def open(self, file: str) -> "Source":
        if file not in self.sources:
            self.files[file] = hash_file(file)
            self.sources[file] = Source(self, file)
        return self.sources[file]

    def find(self, folders: Sequence[str], dotted: str) -> ModuleType | None:
        paths = [os.path.join(folder, *filter(None, dotted.split("."))) for folder in folders]
        for path in paths:
            for file in [os.path.join(path, "__init__.py"), f"{path}.py"][: 2 if dotted else 1]:
                if os.path.isfile(file):
                    return self.open(file).module
                self.files[file] = ""
        for path in filter(os.path.isdir, paths):  # a package with no __init__.py
            return self.open(os.path.join(path, "__init__.py")).module
        return None

    def find_call(self, error: MissingError) -> str:
        """The outermost of the user's functions that could not give its result, if any."""
        for frame, _ in traceback.walk_tb(error.__traceback__):
            source, name = self.sources.get(frame.f_code.co_filename), frame.f_code.co_name
            for node in source.tree.body if source else ():
                if isinstance(node, ast.FunctionDef) and node.name == name:
                    return name
        return error.call

    def import_module(self, name: str, is_optional: bool) -> ModuleType:
        top = name.partition(".")[0]
        if top in NEVER_IMPORTED:
            return make_missing_module(name, f"{top}, which tiler does not import")
        if top in _IMPORTED_WHOLE:
            return importlib.import_module(name)
        own = [str(each.parent) for each in self._folders if each.name == top]  # its own package
        if module := self.find([*own, *self._roots], name):
            return module
        if is_optional:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return make_missing_module(name, f"the module {name}, which was not found")


def _list_roots(folders: Sequence[Path]) -> list[str]:
    """Of the folders above a file, nearest first, those that its imports may start from.

    Those are the ones in its repository that are no packages. With no repository, it is the first.
    """
    plain = [each for each in folders if not (each / "__init__.py").is_file()]
    top = next((f for f in folders if any((f / mark).exists() for mark in _REPOSITORY_MARKS)), None)
    roots = (
        [*(each for each in plain if each.is_relative_to(top)), top / "src"] if top else plain[:1]
    )
    return [str(each) for each in (*roots, folders[0])]


class _Builtins(dict[str, Any]):
    def __init__(self, source: "Source") -> None:
        super().__init__(__import__=source.run_import)
        self._source = source

    def __missing__(self, name: str) -> Any:
        value = self._source.look_up(name)
        return vars(builtins)[name] if value is ABSENT else value


class Source:
    """One Python file."""

    def __init__(self, loader: Loader, file: str) -> None:
        self.loader, self.file = loader, file
        self.tree = ast.Module([], [])
        if os.path.isfile(file):
            with open(file, "rb") as stream:
                self.tree = ast.parse(stream.read(), file)
        self._body = split_imports(self.tree.body)
        self._touched: dict[ast.stmt, set[str]] = {}
        self._bound: dict[ast.stmt, dict[str, Any]] = {}
        """What each statement that has run has bound."""
        self._tests: dict[ast.If, Any] = {}
        self._running: list[ast.stmt] = []
        self.module = ModuleType(os.path.splitext(os.path.basename(file))[0])
        vars(self.module).update(
            __file__=file, __builtins__=_Builtins(self), __getattr__=self._get_attribute
        )

    def look_up(self, name: str) -> Any:
        """Its value as the statement that is running sees it, or else at the end of the file."""
        if name in self.loader.given:
            return self._give(name)
        before = _END
        if self._running:
            statement = self._running[-1]
            if name in self._bound.get(statement, ()):
                return self._bound[statement][name]
            before = statement.lineno, statement.col_offset
        value = self._follow(self._body, name, before, ABSENT)
        if value is ABSENT and name not in vars(builtins) and not name.startswith("_"):
            return self._find_in_star_imports(name, before)
        return value

    def _give(self, name: str) -> Any:
        """Where the name is called, the value that the file gives is what the call returns."""
        value = self.loader.given[name]
        calls = (node for node in ast.walk(self.tree) if isinstance(node, ast.Call))
        if any(ast.unparse(call.func) == name for call in calls):
            return lambda *args, **keywords: value
        return value

    def _follow(self, body: list[ast.stmt], name: str, before: tuple[int, int], value: Any) -> Any:
        for statement in body:
            if (statement.lineno, statement.col_offset) >= before:
                break
            if statement not in self._touched:
                self._touched[statement] = set(list_touched(statement))
            if name not in self._touched[statement]:
                continue
            if not isinstance(statement, ast.If):
                value = self._run(statement).get(name, value)
            elif isinstance(taken := self._test(statement), Missing):
                value = taken
            else:
                branch = statement.body if taken else statement.orelse
                value = self._follow(branch, name, before, value)
        return value

    def _find_in_star_imports(self, name: str, before: tuple[int, int]) -> Any:
        for node in reversed(self._body):
            is_star = isinstance(node, ast.ImportFrom) and node.names[0].name == "*"
            if is_star and (node.lineno, node.col_offset) < before:
                assert isinstance(node, ast.ImportFrom)
                self._running.append(node)  # so that two modules may import each other
                try:
                    module = self.run_import(node.module or "", fromlist=["*"], level=node.level)
                    if (value := getattr(module, name, ABSENT)) is not ABSENT:
                        return value
                finally:
                    self._running.pop()
        return ABSENT

    def _test(self, statement: ast.If) -> Any:
        if statement not in self._tests:
            self._running.append(statement)
            try:
                self._tests[statement] = bool(self.evaluate(statement.test))
            except (Exception, MissingError) as error:
                self._tests[statement] = self._explain(statement, error)
            finally:
                self._running.pop()
        return self._tests[statement]

    def evaluate(self, expression: ast.expr) -> Any:
        return eval(compile(ast.Expression(expression), self.file, "eval"), vars(self.module))

    def _run(self, statement: ast.stmt) -> dict[str, Any]:
        """Once. If it fails, its names become Missing, which matters only if they are used."""
        if statement not in self._bound:
            bound = self._bound[statement] = {}
            tree = ast.Module([_drop_launch_decorators(statement)], [])
            self._running.append(statement)
            try:
                code = compile(tree, self.file, "exec", __future__.annotations.compiler_flag)
                exec(code, vars(self.module), bound)
            except (Exception, MissingError, SystemExit) as error:
                missing = self._explain(statement, error)
                bound.update(dict.fromkeys(self._touched[statement], missing))
            finally:
                self._running.pop()
        return self._bound[statement]

    def _explain(self, statement: ast.stmt, error: BaseException) -> Missing:
        place = f"{os.path.basename(self.file)}:{statement.lineno}"
        if isinstance(statement, ast.If):
            place = f"`{ast.unparse(statement.test)[:80]}` at {place}"
        if isinstance(error, MissingError):
            return Missing(f"{place}, which needs {error}", call=self.loader.find_call(error))
        return Missing(f"{place}, which raised {type(error).__name__}: {error}")

    def _get_attribute(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        if (value := self.look_up(name)) is not ABSENT:
            return value
        is_package = os.path.basename(self.file) == "__init__.py"
        if is_package and (module := self.loader.find([os.path.dirname(self.file)], name)):
            return module
        if (own := self.look_up("__getattr__")) is not ABSENT:
            return own(name)
        raise AttributeError(f"{self.file} has no {name}")

    def run_import(
        self,
        name: str,
        globals: object = None,
        locals: object = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """This module's `__import__`."""
        if not level and name.partition(".")[0] in _IMPORTED_WHOLE:
            return builtins.__import__(name, fromlist=fromlist or ())
        names = ModuleType(name)
        for each in fromlist or ():
            if each in _KNOWN_IMPORTS:
                setattr(names, each, _KNOWN_IMPORTS[each]())
        if fromlist and all(hasattr(names, each) for each in fromlist):
            return names
        module = self._find_module(name, level)
        if not fromlist:
            return self._find_module(name.partition(".")[0], level)
        vars(names)["__getattr__"] = lambda each: getattr(module, each)
        return names

    def _find_module(self, name: str, level: int) -> ModuleType:
        if not level:
            in_try = bool(self._running) and isinstance(self._running[-1], ast.Try)
            return self.loader.import_module(name, in_try)
        folder = self.file
        for _ in range(level):
            folder = os.path.dirname(folder)
        if module := self.loader.find([folder], name):
            return module
        raise ModuleNotFoundError(f"No module named {'.' * level + name!r}")


def _drop_launch_decorators(statement: ast.stmt) -> ast.stmt:
    """Those above `triton.jit`, such as an autotuner, only launch the kernel, and need a device."""
    statement = copy.deepcopy(statement)
    for node in ast.walk(statement):
        if isinstance(node, ast.FunctionDef) and (index := find_jit(node)):
            node.decorator_list = node.decorator_list[index:]
    return statement
