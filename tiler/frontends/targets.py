"""What a command is pointed at: an operator, or a plan, kernel, project or Triton file."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from tiler.frontends.triton_file.python_file import advise_on_python
from tiler.frontends.triton_file.reader import TritonFile, read_triton_file
from tiler.inputs.operators import is_operator, load_operator, operator_names
from tiler.inputs.recognise import (
    PROJECT_FILE,
    SOURCE_SUFFIXES,
    is_project_folder,
    looks_ours,
    read_loosely,
)
from tiler.inputs.request import Request
from tiler.inputs.yaml_file import SUFFIXES, read_yaml
from tiler.ir.errors import InputError, nearest, unknown
from tiler.ir.given import name_key

if TYPE_CHECKING:
    from tiler.frontends.dry_run.project_file import ProjectFile

_PYTHON = (
    "tiler reads no Python here. Describe the kernel's buffers in a kernel file (YAML), or give "
    "its Ascend C source to `tiler check`. An operator written with tiler.describe is installed "
    "as a plug-in, and goes by its name."
)
_WHERE_IT_BELONGS = {
    **dict.fromkeys((".py", ".pyi", ".ipynb"), _PYTHON),
    **dict.fromkeys((".cu", ".cuh"), "tiler reads no CUDA. Describe it in a kernel file (YAML)."),
    **dict.fromkeys((".csv", ".tsv"), "give a table to --shapes, or to `tiler validate`."),
    ".ini": "give a CANN .ini file to --chip.",
}


def open_target(target: str | os.PathLike[str]) -> Request:
    """The request that an operator's name, or a file, starts."""
    return _require_request(open_any_target(target), os.fspath(target))


def open_any_target(
    target: str | os.PathLike[str], has_tensors: bool = False
) -> Request | ProjectFile | TritonFile:
    """A project's folder stands for its project file. With tensors given, it needs none."""
    text = os.fspath(target)
    is_project = is_project_folder(text)
    if isinstance(target, str) and is_operator(text):
        return Request(load_operator(text))
    if os.path.isfile(inside := os.path.join(text, PROJECT_FILE)):
        return open_any_file(inside)
    if is_project and has_tensors:
        from tiler.frontends.dry_run.project_file import open_project_folder

        return open_project_folder(text)
    if is_project:
        raise InputError(
            f"{text} is an operator project, and its shapes are not given. Run `tiler init "
            f"{text}`, or give them, as in: --tensor 'x=fp16[8,4096]'"
        )
    if os.path.isfile(text) or os.sep in text or text.lower().endswith((*SUFFIXES, ".py")):
        return open_any_file(text)
    raise unknown("operator", text, operator_names())


def is_source(file: str) -> bool:
    return file.lower().endswith(SOURCE_SUFFIXES)


def refuse_triton(opened: Request | ProjectFile | TritonFile) -> Request | ProjectFile:
    if isinstance(opened, TritonFile):
        raise InputError(
            f"{opened.file}: this is a Triton kernel, which `tiler check`, `plan` and `emit` take. "
            "Its compiler gives memory, and no times."
        )
    return opened


def _require_request(opened: Request | ProjectFile | TritonFile, file: str) -> Request:
    opened = refuse_triton(opened)
    if not isinstance(opened, Request):
        raise refuse_project(file)
    return opened


def refuse_project(file: str) -> InputError:
    return InputError(
        f"{file}: this is a project, which `tiler check`, `plan`, `explain` and `tune` take."
    )


def open_triton_file(file: str) -> TritonFile:
    opened = open_any_file(file)
    if not isinstance(opened, TritonFile):
        raise InputError(f"{file}: it names no Triton kernel. Write one with: tiler init FILE.py")
    return opened


def open_any_file(file: str) -> Request | ProjectFile | TritonFile:
    if is_source(file):
        raise InputError(
            f"{file}: only `tiler check` reads source. For other commands, name it as `source` in "
            "a kernel file."
        )
    if file.lower().endswith(".py") and (advice := advise_on_python(file)):
        raise InputError(f"{file}: {advice}")
    advice = _WHERE_IT_BELONGS.get(os.path.splitext(file)[1].lower())
    if advice:
        raise InputError(f"{file}: this is no plan file or kernel file: {advice}")
    return _read(read_yaml(file), file)


def open_if_ours(file: str) -> Request | ProjectFile | TritonFile | None:
    """None for another program's YAML. One of ours that is broken is an error, never skipped."""
    try:
        data = read_yaml(file)
    except InputError:
        if _may_be_ours(file):
            raise
        return None
    return _read(data, file) if _may_be_ours(file, data) else None


def _may_be_ours(file: str, data: object = None) -> bool:
    try:
        return looks_ours(read_loosely(file), data)
    except OSError:
        return True  # it cannot be ruled out


def _read(data: object, file: str) -> Request | ProjectFile | TritonFile:
    # Planning a built-in operator does not load these.
    from tiler.frontends.kernel_file.reader import read_kernel
    from tiler.inputs.plan_file import read_plan

    keys = _keys(data)
    if _names_triton(keys):
        return read_triton_file(data, file)
    if _names_project(keys):
        from tiler.frontends.dry_run.project_file import read_project_file

        return read_project_file(data, file)
    if keys.isdisjoint(("buffers", "source")):
        if "extends" in keys and "op" not in keys:
            raise InputError(f"{file}: this is a chip profile. Give it to --chip.")
        if keys & {"op", "tiling", "shape"}:
            return read_plan(data, file, read_kernel)
    return read_kernel(data, file)


def _names_triton(keys: set[str]) -> bool:
    """Beside `args`, a mistyped `triton` counts too, so that the error is about that key."""
    if "triton" in keys:
        return True
    return "args" in keys and any(nearest(key, ("triton",), closeness=0.6) for key in keys)


def _names_project(keys: set[str]) -> bool:
    """A mistyped `project` counts too, so that the error is about that key."""
    if not keys.isdisjoint(("buffers", "source", "tiling")):
        return False
    if "tensors" in keys and keys <= {"tensors", "chip", "params", "shapes", "let"}:
        return True  # only `project` is missing
    return any(key == "attrs" or nearest(key, ("project", "launch"), closeness=0.8) for key in keys)


def _keys(data: object) -> set[str]:
    return set(map(name_key, data)) if isinstance(data, dict) else set()
