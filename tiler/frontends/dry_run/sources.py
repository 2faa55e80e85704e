"""Finds a project's host sources, and the files of its repository that they rely on."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tiler.frontends.dry_run.records import Project
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError

_SHARED_HEADERS = ("common/inc", "common/include", "utils/inc")
_SHARED_HOST_HEADERS = ("common/inc/op_host", "common/stub/op_tiling")
_NOT_HOST = re.compile(
    r"op_api|op_graph|op_kernel\w*|framework|tests?|ut|examples|docs|build|third_party|\..*"
    r"|(aclnn|test|fallback)_.*|.*_(plugin|fallback)\.\w+"
)
_ARCH_MARKS = {
    2002: ("arch20", "arch31", "ascend310p"),
    2201: ("arch22", "arch32", "ascend910b", "ascend910_93"),
    3510: ("arch35", "regbase", "v35", "ascend950", "ascend910_95"),
}
"""How the names of a chip's own files and folders say so."""
_MARK = re.compile(r"arch\d\d|regbase|\b(?:v35|ascend\d\w+)(?=/)")
_INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


def read_code(file: str) -> str:
    """A source's text without its comments. It is empty if the file cannot be read."""
    try:
        return _COMMENT.sub("", Path(file).read_text(encoding="utf-8", errors="replace"))
    except OSError:
        return ""


def find_root(folder: str) -> str:
    """The repository that an operator is in, or else its own folder."""
    root = Path(folder)
    for each in (Path(folder), *Path(folder).parents):
        if os.path.exists(each / ".git"):
            return str(each)
        if any(os.path.isdir(each / shared) for shared in _SHARED_HEADERS):
            root = each
    return str(root)


def _list_levels(folder: str) -> list[Path]:
    """The folder, and each that holds it as far as the root."""
    root = Path(find_root(folder))
    return [each for each in (Path(folder), *Path(folder).parents) if each.is_relative_to(root)]


def list_include_folders(project: Project) -> list[str]:
    """Where a host source's includes are looked for, nearest first."""
    folders = [Path(project.folder, name) for name in ("op_host", "op_kernel")]
    for level in _list_levels(project.folder):
        folders += [level, *(level / name for name in (*_SHARED_HEADERS, *_SHARED_HOST_HEADERS))]
    folders += _list_family_folders(project)
    return [*project.include, *(str(folder) for folder in folders if os.path.isdir(folder))]


def walk_sources(folder: str | Path) -> Iterator[str]:
    """The sources under a folder that may belong to a host."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _NOT_HOST.fullmatch(name))
        for name in sorted(files):
            if name.endswith((".cpp", ".cc", ".cxx")) and not _NOT_HOST.fullmatch(name):
                yield os.path.join(parent, name)


def list_host_sources(project: Project) -> list[str]:
    folder = os.path.join(project.folder, "op_host")
    if not os.path.isdir(folder):
        raise InputError(
            f"{project.folder} has no op_host folder. Name the folder that holds the operator's "
            "op_host/ and op_kernel/."
        )
    return [file for file in walk_sources(folder) if not _is_framework_call(read_code(file))]


def _is_framework_call(code: str) -> bool:
    """Whether it is the `aclnn` function that launches the operator, which no dry run calls."""
    return "opdev/" in code and "TilingContext" not in code


def _list_marks(file: str) -> list[str]:
    """The chips that a file's path names, from its op_host or op_kernel folder on."""
    parts = re.split(r"/op_(?:host|kernel)/", file)
    return _MARK.findall(parts[-1] if len(parts) > 1 else os.path.basename(file))


def is_for_chip(file: str, chip: Chip) -> bool:
    """Whether its path names this chip, as in `arch35/` or `x_tiling_arch22.cpp`."""
    return any(mark in _ARCH_MARKS.get(chip.arch, ()) for mark in _list_marks(file))


def is_for_other_chip(file: str, chip: Chip) -> bool:
    return bool(_list_marks(file)) and not is_for_chip(file, chip)


def includes_other_chip(file: str, chip: Chip) -> bool:
    """Whether it includes a header whose path names another chip."""
    paths = (f"/op_host/{name}" for name in _INCLUDE.findall(read_code(file)))
    return any(is_for_other_chip(path, chip) for path in paths)


def _list_family_folders(project: Project) -> list[Path]:
    """The host folders that an operator shares with its siblings, like `norm_common/op_host`."""
    if find_root(project.folder) == project.folder:
        return []
    parent = Path(project.folder).parent
    return sorted([*parent.glob("*common/op_host"), *parent.glob("*utils/op_host")])


def list_family_sources(project: Project) -> list[str]:
    return [file for folder in _list_family_folders(project) for file in walk_sources(folder)]


def walk_sibling_sources(project: Project) -> Iterator[str]:
    """The host sources of the operators beside this one, if they are in one repository."""
    if find_root(project.folder) != project.folder:
        for folder in sorted(Path(project.folder).parent.glob("*/op_host")):
            if folder.parent != Path(project.folder):
                yield from walk_sources(folder)


def list_nearby_sources(project: Project, headers: Iterable[str]) -> list[str]:
    """The sources that may define what these headers declare: those beside them, then shared."""
    folders = [Path(project.folder, "op_host")]
    levels = _list_levels(project.folder)
    for header in map(Path, headers):
        host = next((each for each in header.parents if each.name == "op_host"), header.parent)
        if host not in levels and "op_kernel" not in host.parts:
            folders.append(host)
    folders += [level / name for level in levels for name in ("common/src", "common/stub")]
    files = [file for folder in dict.fromkeys(folders) for file in walk_sources(folder)]
    return list(dict.fromkeys(files))


def find_key_header(project: Project, chip: Chip, kernel_names: Iterable[str]) -> str | None:
    """The file with `ASCENDC_TPL_ARGS_DECL` that the kernel for this chip includes."""
    kernels = sorted(Path(project.folder, "op_kernel").rglob("*.cpp"))
    kernels = [file for file in kernels if not is_for_other_chip(str(file), chip)]
    kernels.sort(key=lambda file: not is_for_chip(str(file), chip))
    named = [file for name in kernel_names for file in kernels if file.stem == name]
    waiting = [str(file) for file in named[:1] or kernels]
    folders = list_include_folders(project)
    found = []
    for file in waiting:  # it grows
        code = read_code(file)
        if "ASCENDC_TPL_ARGS_DECL" in code:
            found.append(file)
        for name in _INCLUDE.findall(code):
            paths = (os.path.join(folder, name) for folder in (os.path.dirname(file), *folders))
            header = os.path.normpath(next(filter(os.path.isfile, paths), file))
            if header not in waiting and not is_for_other_chip(header, chip):
                waiting.append(header)
    return max(found, key=lambda file: is_for_chip(file, chip), default=None)
