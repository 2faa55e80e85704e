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
from tiler.frontends.triton_file.missing import Argument, Missing, MissingError
from tiler.frontends.triton_file.records import OPTIONS, Launch, Parameter, Signature, Value
from tiler.frontends.triton_file.refusal import Text, suggest_fix, tidy_error
from tiler.frontends.triton_file.statements import (
    find_decorator_argument,
    list_jit_functions,
    list_names,
    list_touched,
)
from tiler.frontends.triton_file.usage import list_sides
from tiler.frontends.triton_file.widths import find_widths


def _suggest_globals(call: str, name: str = "NAME") -> str:
    """`call` is the function whose result is lacking, if that is known."""
    if call:
        return f"give what {call}() returns on your machine: `globals: {{{call}: VALUE}}`"
    return (
        f"give the name's value or the function's result, as in `globals: {{{name}: 0}}`, or add "
        "the module's folder to `include`"
    )


class KernelError(Exception):
    def __init__(self, reason: str, fix: str, place: tuple[str, int] | None = None) -> None:
        self.answer = {"reason": reason, "fix": fix, "place": place}


class LoadedKernel:
    def __init__(self, loader: Loader, function: Any) -> None:
        self._loader, self._function = loader, function
        self._functions: list[Any] = []
        """The kernel and the helpers that it may call."""
        self._missing: dict[str, Missing] = {}
        """The names that they use and that could not be loaded."""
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
                self._missing[name] = value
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
        configs, faults, remedy = [], "", ""
        try:
            for argument in find_decorator_argument(self._node, "autotune", "configs"):
                configs += [self._read_config(each) for each in self._source.evaluate(argument)]
        except (Exception, MissingError) as error:
            why, call = repr(error), ""
            if isinstance(error, MissingError):
                why, call = f"they need {error}", self._loader.find_call(error)
            remedy = _suggest_globals(call)
            configs, faults = [], f"The autotuner's configs could not be loaded: {why}."
        parameters = [
            # Where the default is a tl.constexpr, so is `has_default`.
            Parameter(each.name, each.is_constexpr, bool(each.has_default))
            for each in self._function.params
        ]
        trees = {each.__name__: each.parse().body[0] for each in self._functions}
        sides = sorted(list_sides(trees[self._function.__name__], trees))
        heuristics, widths = [*self._heuristics], find_widths(trees[self._function.__name__])
        return Signature(
            self._place[1], parameters, configs, heuristics, sides, faults, remedy, widths
        )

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
            texts = {n: Text(value) for n, value in constants.items() if isinstance(value, str)}
            raise self._explain(error, types | constants | texts) from None
        facts = {**vars(options), "hash": "tiler", "target": backend.target}
        module = ascend.make_ttir(module, facts, options)
        mlir = ascend.ttir_to_linalg(module, facts, options, named_ops=True)
        return {"mlir": mlir, "options": chosen}

    def _bind(self, launch: Launch) -> tuple[dict[str, str], dict[str, Any]]:
        """As a launch does it: only constexprs, None and the integer 1 become constants."""
        values = {name: _from_json(value) for name, value in launch.values.items()}
        for name, value in values.items():
            self._refuse_constant_name(name, value)
        values |= {name: Argument(name, type_name) for name, type_name in launch.types.items()}
        for each in self._function.params:
            if each.has_default and each.name not in self._heuristics:
                values.setdefault(each.name, _unwrap(each.default))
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

    def _refuse_constant_name(self, name: str, value: object) -> None:
        """As text it would equal no number, and the kernel would quietly take another branch."""
        if not isinstance(value, str) or value not in list_touched(self._source.tree):
            return
        if value.isupper() and type(number := _unwrap(self._source.look_up(value))) in (int, float):
            reason = f"{name} would get the text {value!r}, not the constant of that name"
            raise KernelError(reason, f"write its value: `{name}: {number}`", self._place)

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
        for argument, value in values.items():
            is_number = type(value) is Argument and not value.type_name.startswith("*")
            if is_number and why == f"needs {value.missing_because}":
                fix = f"give {argument} its number in place of {value.type_name}, or {fix}"
        raise KernelError(f"the heuristic for {name} {why}", fix, self._place)

    def _explain(self, error: BaseException, given: dict[str, Any]) -> KernelError:
        """Triton chains an error for each call, and the last in the user's code has the line."""
        place, said, own_line = self._place, "", 0
        link: BaseException | None = error
        while link:
            for function in self._functions:
                file = function.fn.__code__.co_filename
                if getattr(link, "src", None) == function.src and file in self._loader.sources:
                    line = getattr(getattr(link, "node", None), "lineno", 1)
                    place = file, _find_line(function) + line - 1
                    own_line = line if function is self._function else own_line
            if isinstance(link, MissingError):
                return KernelError(f"the kernel needs {link}", _suggest_globals(link.call), place)
            is_wrapper = hasattr(link, "error_message")
            said = (getattr(link, "error_message", "") if is_wrapper else _describe(link)) or said
            link = link.__cause__
        for name, missing in self._missing.items():
            if re.search(rf"\b{name} is not defined", said):
                fix = _suggest_globals(missing.missing_call, name)
                return KernelError(f"{name} needs {missing.missing_because}", fix, place)
        said = tidy_error(said or type(error).__name__)
        fix = suggest_fix(said, self._function.parse(), own_line, given)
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
        fix = _suggest_globals(function.missing_call)
        raise KernelError(f"{name} needs {function.missing_because}", fix)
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


def _unwrap(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def _to_json(value: Any) -> Value:
    value = _unwrap(value)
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
