"""Drafts a Triton file from the source alone, with a blank for all that the source does not say."""

import ast
import json
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tiler.frontends.dry_run.project_keys import TO_FILL
from tiler.frontends.triton_file.launches import Arguments, list_launches
from tiler.frontends.triton_file.python_file import TILELANG, is_tilelang
from tiler.frontends.triton_file.records import OPTIONS
from tiler.frontends.triton_file.statements import (
    find_decorator_argument,
    list_jit_functions,
    list_names,
    list_touched,
)
from tiler.frontends.triton_file.usage import list_pointers, list_sides
from tiler.frontends.triton_file.values import find_type, looks_like_block
from tiler.frontends.triton_file.widths import find_widths
from tiler.inputs.chip_profile import bundled_chips
from tiler.inputs.files import read_text
from tiler.ir.errors import InputError

_MOST_REMARK = 50
Passed = dict[str, list[ast.expr | None]]
"""For each argument, what each launch passes, or None where it leaves it out."""


def find_usual_chip() -> str:
    return next(chip.aliases[0] for chip in bundled_chips() if chip.split and chip.aliases)


class Module:
    def __init__(self, file: str) -> None:
        text = read_text(file)
        try:
            self._tree = _parse(text, file)
        except (SyntaxError, ValueError) as error:
            line, said = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
            raise InputError(f"{file}:{line}: this is not valid Python: {said}.") from None
        if is_tilelang(text) and "triton" not in text:
            raise InputError(f"{file}: {TILELANG}")
        self.functions = {node.name: node for node in list_jit_functions(self._tree)}
        if not self.functions:
            raise InputError(
                f"{file}: it has no @triton.jit function at its top level. Name the file that "
                "defines the kernel."
            )
        self._importers = _find_importers(file)

    def list_kernels(self) -> list[str]:
        """The functions that are launched, or that no other calls and that return nothing."""
        called = {name for node in self.functions.values() for name in list_names(node)}
        kernels = [
            name
            for name, node in self.functions.items()
            if list(self._list_launches(name)) or not (name in called or _returns_value(node))
        ]
        return kernels or list(self.functions)

    def _list_launches(self, name: str) -> Iterator[Arguments]:
        """Those in this file, and in the files beside it that import the kernel."""
        names = [each.arg for each in self.functions[name].args.args]
        for tree in (self._tree, *self._importers.get(name, ())):
            yield from list_launches(tree, name, names)

    def write_starter(self, name: str, chip: str, source: str, include: Sequence[str]) -> str:
        kernel = self.functions[name]
        passed, supplied = self._list_passed(kernel), self._list_supplied(kernel)
        pointers, read = list_pointers(kernel, self.functions), self._list_read(kernel)
        defaults = dict(
            zip(reversed(kernel.args.args), reversed(kernel.args.defaults), strict=False)
        )
        args, params = [], []
        for parameter in kernel.args.args:
            if parameter.arg in supplied:
                continue
            given = [each or defaults.get(parameter) for each in passed[parameter.arg] or [None]]
            annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
            if "constexpr" in annotation:
                params.append(_write_entry(parameter.arg, _write_literals(given), given))
                continue
            value = find_type(annotation) if annotation.startswith("tl.") else None
            if len({ast.dump(each) for each in given if each}) == 1:
                value = value or _write_literals(given)
            is_pointer = parameter.arg in pointers or parameter.arg.lower().endswith("_ptr")
            blank = f'"*{TO_FILL}"' if is_pointer else None
            if parameter.arg in read and not is_pointer and not _write_literals(given):
                args.append(
                    f"  {_quote(parameter.arg)}: {TO_FILL}  # a number: a heuristic reads it"
                )
            else:
                args.append(_write_entry(parameter.arg, value, given, blank))
        for option in OPTIONS:
            if option not in supplied and any(given := passed.get(option, [])):
                params.append(_write_entry(option, _write_literals(given), given))
        lines = [
            f"chip: {_quote(chip)}",
            f"triton: {{file: {_quote(source)}, kernel: {_quote(name)}}}",
            *([f"include: [{', '.join(map(_quote, include))}]"] if include else []),
            'args:  # a pointer like "*fp16" or None; i32, i64 or fp32; 1 for a stride that is 1',
            *args,
        ]
        if params:
            lines += ["params:  # each a value, or a list of those that you serve", *params]
            lines.append("# Move any that follows from others to a line like: let: {HALF: N // 2}")
        if supplied:
            lines.append(f"# The kernel's decorators give: {', '.join(sorted(supplied))}")
        lines += self._suggest_free(kernel, supplied)
        return "\n".join(lines) + "\n"

    def _suggest_free(self, kernel: ast.FunctionDef, supplied: set[str]) -> list[str]:
        """An autotuned block comes first. One that must cover its width is not free to choose."""
        sides, widths = list_sides(kernel, self.functions), find_widths(kernel)
        own = [each.arg for each in kernel.args.args if each.arg in sides]
        blocks = [
            name
            for name in own
            if (not widths[name].must_cover if name in widths else looks_like_block(name))
        ]
        if not blocks:
            return []
        block = min(blocks, key=lambda name: name not in supplied)
        lines = ["# For tiler plan:", f"# free: {{{block}: {{min: 16, max: 32768, step: 16}}}}"]
        if len(own) > 1:
            lines.append("# If that counts long rows, give it {min: 1, max: 64} instead.")
        return lines

    def _list_passed(self, kernel: ast.FunctionDef) -> Passed:
        launches = list(self._list_launches(kernel.name))
        names = [*(each.arg for each in kernel.args.args), *OPTIONS]
        return {name: [given.get(name) for given in launches] for name in names}

    def _follow_decorator(self, kernel: ast.FunctionDef, word: str, key: str) -> Iterator[ast.AST]:
        """Every node of its first argument, and of the top-level statements that this uses."""
        nodes: list[ast.AST] = [*find_decorator_argument(kernel, word, key)]
        seen: set[str] = set()
        while names := {name for node in nodes for name in list_names(node)} - seen:
            seen |= names
            nodes += [each for each in self._tree.body if names.intersection(list_touched(each))]
        return (inner for outer in nodes for inner in ast.walk(outer))

    def _list_read(self, kernel: ast.FunctionDef) -> set[object]:
        """The arguments that its heuristics read, other than to compare them with None."""
        nodes = list(self._follow_decorator(kernel, "heuristics", "values"))
        tested = [
            node.left
            for node in nodes
            if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot)
        ]
        return {
            node.slice.value
            for node in nodes
            if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant)
            if node not in tested
        }

    def _list_supplied(self, kernel: ast.FunctionDef) -> set[str]:
        """The arguments that are keys in its autotuner's configs, or in its heuristics."""
        nodes = [
            *self._follow_decorator(kernel, "autotune", "configs"),
            *self._follow_decorator(kernel, "heuristics", "values"),
        ]
        keys: set[object] = set()
        for node in nodes:
            match node:
                case ast.Dict():
                    keys.update(key.value for key in node.keys if isinstance(key, ast.Constant))
                case ast.Call(func=ast.Name(id="dict")):
                    keys.update(each.arg for each in node.keywords)
        return {each.arg for each in kernel.args.args if each.arg in keys}


def _parse(text: str, file: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text, file)


def _find_importers(file: str) -> dict[str, list[ast.Module]]:
    """For each name, the files in the same folder that import it from this one."""
    found: dict[str, list[ast.Module]] = {}
    stem = Path(file).stem
    for other in sorted(filter(os.path.isfile, Path(file).parent.glob("*.py"))):
        with suppress(InputError, SyntaxError, ValueError):
            if f"{stem} import" not in (text := read_text(str(other))):
                continue
            for node in ast.walk(tree := _parse(text, str(other))):
                if isinstance(node, ast.ImportFrom) and _is_module(node.module or "", file):
                    for alias in node.names:
                        found.setdefault(alias.name, []).append(tree)
    return found


def _is_module(dotted: str, file: str) -> bool:
    parts = tuple(dotted.split("."))
    return Path(file).absolute().with_suffix("").parts[-len(parts) :] == parts


def _returns_value(function: ast.FunctionDef) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))


def _write_literals(given: Sequence[ast.expr | None]) -> str | None:
    """What the launches pass, if there are some and each passes a plain constant."""
    texts = []
    for node in given:
        try:
            value = ast.literal_eval(node or "")
        except (ValueError, SyntaxError, TypeError):
            return None
        if value is not None and not isinstance(value, int | float):
            return None
        texts.append(str(value).lower() if isinstance(value, bool) else str(value))
    texts = list(dict.fromkeys(texts))
    return f"[{', '.join(texts)}]" if len(texts) > 1 else next(iter(texts), None)


def _write_entry(
    name: str, value: str | None, given: Sequence[ast.expr | None], blank: str | None = None
) -> str:
    """Beside a blank stands what the launches pass."""
    if value:
        return f"  {_quote(name)}: {value}"
    texts = dict.fromkeys(_describe(each) for each in given if each)
    remark = "; ".join(text for text in texts if text not in (name, ""))
    remark = "".join(filter(str.isprintable, remark))
    if len(remark) > _MOST_REMARK:
        remark = f"{remark[: _MOST_REMARK - 3]}..."
    return f"  {_quote(name)}: {blank or TO_FILL}" + (f"  # {remark}" if remark else "")


def _describe(passed: ast.expr) -> str:
    """Of a tensor that is made on the spot, only the dtype matters."""
    keywords = passed.keywords if isinstance(passed, ast.Call) else []
    return ast.unparse(next((each for each in keywords if each.arg == "dtype"), passed))


def _quote(text: str) -> str:
    is_plain = re.fullmatch(r"[\w./][\w./-]*", text) and not re.fullmatch(r"[\d_.]+|null", text)
    return text if is_plain else json.dumps(text, ensure_ascii=False)
