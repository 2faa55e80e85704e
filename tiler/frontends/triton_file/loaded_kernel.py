"""A kernel in the child process: its signature, and its lowering to MLIR."""

import ast
import inspect
import os
import re
from typing import Any

import triton
import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.ascend import compiler as ascend
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from tiler.frontends.triton_file.loader import ABSENT, Loader
from tiler.frontends.triton_file.missing import Missing, MissingError
from tiler.frontends.triton_file.records import OPTIONS, Launch, Parameter, Signature, Value
from tiler.frontends.triton_file.statements import (
    find_decorator_argument,
    list_jit_functions,
    list_names,
)
from tiler.frontends.triton_file.usage import list_sides

GLOBALS_FIX = (
    "give the name's value or the function's result, as in `globals: {NAME: 0}`, or add the "
    "module's folder to `include`"
)


class KernelError(Exception):
    def __init__(self, reason: str, fix: str, place: tuple[str, int] | None = None) -> None:
        self.answer = {"reason": reason, "fix": fix, "place": place}


class LoadedKernel:
    def __init__(self, loader: Loader, function: Any) -> None:
        self._loader, self._function = loader, function
        self._functions: list[Any] = []
        """The kernel and the helpers that it may call."""
        self._missing: dict[str, str] = {}
        """The names that they use and that could not be loaded, each with what it needs."""
        self._fill_globals(function)
        self._source = loader.open(function.fn.__code__.co_filename)
        self._node = next(
            (
                node
                for node in list_jit_functions(self._source.tree)
                if node.lineno == _find_line(function)
            ),
            function.parse().body[0],
        )
        self._place = self._source.file, _find_line(function)
        self._heuristics = self._load_heuristics()

    def _fill_globals(self, function: Any) -> None:
        """Triton copies a function's globals, so all that it may use must be there beforehand."""
        if any(function is each for each in self._functions):
            return
        self._functions.append(function)
        source = self._loader.sources.get(function.fn.__code__.co_filename)
        if source is None:  # one of Triton's own
            return
        tree = function.parse()
        scope: dict[str, Any] = {"__annotations__": _list_constexprs(source.tree)}
        for name in sorted(list_names(tree) - set(function.arg_names)):
            value = source.look_up(name)
            if isinstance(value, Missing):
                self._missing[name] = value.missing_because
            elif value is not ABSENT:
                scope[name] = tl.constexpr(value) if name in self._loader.given else value
        function.__globals__ = scope
        for node in ast.walk(tree):
            if isinstance(helper := _follow_attributes(node, scope), triton.JITFunction):
                self._fill_globals(helper)

    def _load_heuristics(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for argument in find_decorator_argument(self._node, "heuristics", "values"):
            try:
                found |= self._source.evaluate(argument)
            except (Exception, MissingError):
                continue  # the file is then asked for those values
        return found

    def describe(self) -> Signature:
        configs, faults = [], ""
        try:
            for argument in find_decorator_argument(self._node, "autotune", "configs"):
                configs += [self._read_config(each) for each in self._source.evaluate(argument)]
        except (Exception, MissingError) as error:
            why = f"they need {error}" if isinstance(error, MissingError) else repr(error)
            configs, faults = [], f"The autotuner's configs could not be loaded: {why}."
        parameters = [
            Parameter(each.name, each.is_constexpr, each.has_default)
            for each in self._function.params
        ]
        trees = {each.__name__: each.parse().body[0] for each in self._functions}
        sides = sorted(list_sides(trees[self._function.__name__], trees))
        return Signature(self._place[1], parameters, configs, [*self._heuristics], sides, faults)

    def _read_config(self, config: Any) -> dict[str, Value]:
        plain = triton.Config({})
        options = {
            name: getattr(config, name)
            for name in OPTIONS
            if getattr(config, name, None) != getattr(plain, name, None)
        }
        return {name: _to_json(value) for name, value in {**options, **config.kwargs}.items()}

    def lower(self, launch: Launch, target: str) -> dict[str, Any]:
        """Its `mlir`, and the `options` for the compiler."""
        types, constants = self._bind(launch)
        chosen = {**launch.options, **(getattr(self._function, "bishengir_option", None) or {})}
        backend = ascend.AscendBackend(GPUTarget("npu", target, 0))
        options, context = backend.parse_options(chosen), ir.context()
        ir.load_dialects(context)
        backend.load_dialects(context)
        try:
            module = ASTSource(self._function, types, constants).make_ir(
                options, backend.get_codegen_implementation(), backend.get_module_map(), context
            )
        except (Exception, MissingError) as error:
            raise self._explain(error) from None
        facts = {**vars(options), "hash": "tiler", "target": backend.target}
        module = ascend.make_ttir(module, facts, options)
        mlir = ascend.ttir_to_linalg(module, facts, options, named_ops=True)
        return {"mlir": mlir, "options": chosen}

    def _bind(self, launch: Launch) -> tuple[dict[str, str], dict[str, Any]]:
        """As a launch does it: only constexprs, None and the integer 1 become constants."""
        values = {name: _from_json(value) for name, value in launch.values.items()}
        values |= {name: Missing(f"the value of {name}") for name in launch.types}
        for each in self._function.params:
            if each.has_default and each.name not in self._heuristics:
                values.setdefault(each.name, each.default)
        for name, rule in self._heuristics.items():
            if name not in values:
                values[name] = self._apply_heuristic(name, rule, values)
        types, constants = {}, {}
        for each in self._function.params:
            value = values[each.name]
            is_one = type(value) is int and value == 1 and not each.do_not_specialize
            if each.name in launch.types:
                types[each.name] = launch.types[each.name]
            elif each.is_constexpr or value is None or is_one:
                constants[each.name] = value
            else:
                types[each.name] = getattr(each, "annotation_type", "") or _find_type(value)
        return types, constants

    def _apply_heuristic(self, name: str, rule: Any, values: dict[str, Any]) -> Any:
        try:
            value = rule(values)
            if not isinstance(value, Missing):
                return value
            why = f"needs {value.missing_because}"
        except MissingError as error:
            why = f"needs {error}"
        except Exception as error:
            why = f"raised {error!r}"
        fix = f"fill in `params: {{{name}: VALUE}}`"
        raise KernelError(f"the heuristic for {name} {why}", fix, self._place)

    def _explain(self, error: BaseException) -> KernelError:
        """Triton chains an error for each call, and the last in the user's code has the line."""
        place, said = self._place, ""
        link: BaseException | None = error
        while link:
            for function in self._functions:
                file = function.fn.__code__.co_filename
                if getattr(link, "src", None) == function.src and file in self._loader.sources:
                    line = getattr(getattr(link, "node", None), "lineno", 1)
                    place = file, _find_line(function) + line - 1
            if isinstance(link, MissingError):
                return KernelError(f"the kernel needs {link}", GLOBALS_FIX, place)
            is_wrapper = hasattr(link, "error_message")
            said = (getattr(link, "error_message", "") if is_wrapper else _describe(link)) or said
            link = link.__cause__
        for name, reason in self._missing.items():
            if re.search(rf"\b{name} is not defined", said):
                fix = GLOBALS_FIX.replace("NAME", name)
                return KernelError(f"{name} needs {reason}", fix, place)
        said = " ".join((said or type(error).__name__).split())[:300]
        fix = "check the types and the constexprs that this line uses"
        return KernelError(f"Triton refuses this line: {said}", fix, place)


def load_kernel(loader: Loader, file: str, name: str) -> LoadedKernel | None:
    """None if the file has no such name."""
    try:
        function = loader.open(file).look_up(name)
    except (SyntaxError, ValueError) as error:
        place = file, getattr(error, "lineno", None) or 1
        reason = f"this is not valid Python: {getattr(error, 'msg', error)}"
        raise KernelError(reason, "correct it", place) from None
    if function is ABSENT:
        return None
    if isinstance(function, Missing):
        raise KernelError(f"{name} needs {function.missing_because}", GLOBALS_FIX)
    if not isinstance(function, triton.JITFunction):
        reason = f"{name} of {os.path.basename(file)} is no @triton.jit function"
        raise KernelError(reason, "name the kernel itself, not what launches it")
    return LoadedKernel(loader, function)


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _find_line(function: Any) -> int:
    """That of its `def`."""
    lines, first = inspect.getsourcelines(function.fn)
    return first + next(i for i, line in enumerate(lines) if line.lstrip().startswith("def "))


def _list_constexprs(tree: ast.Module) -> dict[str, str]:
    return {
        node.target.id: "constexpr"
        for node in ast.walk(tree)
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
        if "constexpr" in ast.unparse(node.annotation)
    }


def _follow_attributes(node: ast.AST, scope: dict[str, Any]) -> Any:
    """The value of a name, or of `module.name`."""
    if isinstance(node, ast.Attribute):
        module = _follow_attributes(node.value, scope)
        return getattr(module, node.attr, None) if inspect.ismodule(module) else None
    return scope.get(node.id) if isinstance(node, ast.Name) else None


def _find_type(value: object) -> str:
    if isinstance(value, bool):
        return "i1"
    if isinstance(value, int):
        return "i32" if -(1 << 31) <= value < 1 << 31 else "i64"
    return "fp32"


def _to_json(value: Any) -> Value:
    value = getattr(value, "value", value) if isinstance(value, tl.constexpr) else value
    if isinstance(value, tl.dtype):
        return f"tl.{value.name}"
    if value is None or isinstance(value, int | float | str):
        return value
    raise TypeError(f"a config holds a {type(value).__name__}")


def _from_json(value: Value) -> Any:
    """`tl.float32` and `tl.fp32` stand for that dtype."""
    if not isinstance(value, str) or not value.startswith("tl."):
        return value
    name = value.removeprefix("tl.")
    if isinstance(dtype := getattr(tl, name, None), tl.dtype):
        return dtype
    try:
        return tl.str_to_ty(name)
    except LookupError:
        raise KernelError(f"{value} is no dtype", "write it like tl.float32") from None
