"""Reads a project file: where the user's code is, and the shapes that it serves."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tiler.frontends.dry_run.commas import split_at_commas
from tiler.frontends.dry_run.project_keys import KEYS, LAUNCH_KEYS, LAUNCH_NEEDS, TENSOR_KEYS
from tiler.frontends.dry_run.records import Project
from tiler.inputs.entries import document, flag, items, keyed, pairs, rows
from tiler.inputs.recognise import is_project_folder
from tiler.inputs.request import load_chips
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, nearest
from tiler.ir.given import Given, find_name, name_key
from tiler.ir.sizes import parse_size

DEFAULT_SECONDS = 60
_TENSOR_OPTION = re.compile(r"\s*(\w+)\s*=\s*([\w.]+)\s*(?:\[(.*)\])?\s*")

TensorEntry = Mapping[str, Given]
"""A tensor's keys."""


@dataclass(frozen=True)
class ProjectFile:
    """What a file, or the command line, asks to be run."""

    file: str
    """The file, or the project's folder if there is none."""
    project: Project
    chip: Given | None = None
    op: str = ""
    params: tuple[Given, ...] = ()
    """A later value for a name overrides an earlier one."""
    rows: tuple[tuple[Given, ...], ...] = ()
    """Shapes that it serves, each on top of `params`."""
    lets: tuple[Given, ...] = ()
    tensors: tuple[TensorEntry, ...] = ()
    attrs: tuple[Given, ...] = ()
    free: tuple[Given, ...] = ()
    launch: Mapping[str, Given] = field(default_factory=dict)
    """Its keys, for a kernel that has no host function."""
    auto_sync: bool = True
    seconds: int = DEFAULT_SECONDS

    @property
    def names(self) -> list[str]:
        """Those of the params, in order."""
        in_rows = (given for row in self.rows for given in row)
        return list(dict.fromkeys(given.name for given in (*self.params, *in_rows)))

    def list_chips(self) -> list[Chip]:
        return load_chips(self.chip, self.file if os.path.isfile(self.file) else None)

    def set_values(self, values: Mapping[str, object]) -> "ProjectFile":
        """A copy with these params on top. A name that is new becomes a param."""
        names = self.names
        given = tuple(Given(find_name(n, names) or n, value) for n, value in values.items())
        set_rows = tuple((*row, *given) for row in self.rows)
        return replace(self, params=(*self.params, *given), rows=set_rows)

    def set_lets(self, values: Mapping[str, object]) -> "ProjectFile":
        lets = (each._replace(value=values.get(each.name, each.value)) for each in self.lets)
        return replace(self, lets=tuple(lets))

    def set_options(
        self, chip: object, tensors: Sequence[str], include: Sequence[str], define: Sequence[str]
    ) -> "ProjectFile":
        """A copy with `--chip`, `--tensor`, `-I` and `-D` on top.

        A tensor keeps the keys of the file that `--tensor` does not give, such as its role.
        """
        own = {str(entry["name"].value): entry for entry in self.tensors}
        typed = [_parse_tensor_option(text, own) for text in tensors]
        names = {entry["name"].value for entry in typed}
        kept = [entry for entry in self.tensors if entry["name"].value not in names]
        project = replace(
            self.project,
            include=(*map(os.path.abspath, include), *self.project.include),
            define=(*self.project.define, *define),
        )
        chosen = self.chip if chip is None else Given("chip", chip)
        return replace(self, project=project, chip=chosen, tensors=(*kept, *typed))


def open_project_folder(folder: str) -> ProjectFile:
    return ProjectFile(os.path.normpath(folder), Project(os.path.realpath(folder)))


def read_project_file(data: object, file: str) -> ProjectFile:
    keys = document(data, file, KEYS)
    if "project" not in keys and "launch" not in keys:
        raise InputError(
            f"{file}:1: `project` is blank or missing. Name the operator's folder, as in "
            "`project: .`."
        )
    folder = _find_folder(keys["project"]) if "project" in keys else os.path.dirname(file)
    project = Project(
        os.path.realpath(folder),
        tuple(os.path.realpath(_find_folder(each)) for each in items(keys.get("include"))),
        tuple(map(_read_define, items(keys.get("define")))),
    )
    if "launch" not in keys and not is_project_folder(project.folder):
        raise InputError(
            f"{keys['project'].place}: {folder} has no op_host folder. Name the folder that holds "
            "op_host/ and op_kernel/, or describe a kernel with no host under `launch`."
        )
    seconds = keys.get("seconds")
    return ProjectFile(
        file,
        project,
        keys.get("chip"),
        str(keys["op"].value) if "op" in keys else "",
        tuple(pairs(keys.get("params"))),
        rows(keys.get("shapes")),
        tuple(pairs(keys.get("let"))),
        tuple(map(_read_tensor, items(keys.get("tensors"), "a tensor"))),
        tuple(pairs(keys.get("attrs"))),
        tuple(pairs(keys.get("free"))),
        _read_launch(keys),
        auto_sync="auto_sync" not in keys or flag(keys, "auto_sync"),
        seconds=parse_size(seconds.value, seconds.label("")) if seconds else DEFAULT_SECONDS,
    )


def _read_define(given: Given) -> str:
    if isinstance(given.value, dict | list):
        raise InputError(f"{given.place}: write each macro as NAME=VALUE, as in `define: [N=8]`.")
    return str(given.value)


def _read_tensor(given: Given) -> TensorEntry:
    keys = map(name_key, given.value) if isinstance(given.value, dict) else ()
    if not any(nearest(key, TENSOR_KEYS, closeness=0.75) for key in keys):
        raise InputError(
            f"{given.place}: `tensors` is a list, with a line for each such as "
            "`- {name: x, dtype: fp16, shape: [rows, 1024]}`."
        )
    return keyed(given, TENSOR_KEYS, ("name",))


def _read_launch(keys: Mapping[str, Given]) -> dict[str, Given]:
    if "launch" not in keys:
        return {}
    for key in ("op", "attrs"):
        if key in keys:
            raise InputError(
                f"{keys[key].place}: `{key}` is for an OpDef, and a direct launch has none. "
                "Remove it, and give the kernel's numbers in `args`."
            )
    return keyed(keys["launch"], LAUNCH_KEYS, LAUNCH_NEEDS)


def _find_folder(given: Given) -> str:
    folder = os.path.normpath(given.path)
    if not os.path.isdir(folder):
        raise InputError(
            f"{given.place}: there is no folder {folder}. Its path starts from this file."
        )
    return folder


def _parse_tensor_option(text: str, own: Mapping[str, TensorEntry]) -> TensorEntry:
    found = _TENSOR_OPTION.fullmatch(unicodedata.normalize("NFKC", text))
    if found is None or re.search(r"(^|,)\s*,", found[3] or ""):
        raise InputError(f"--tensor {text}: write NAME=DTYPE[SIDES], as in 'x=fp16[rows,4096]'.")
    name = find_name(found[1], own) or found[1]
    entry: dict[str, object] = {"name": name, "dtype": found[2]}
    if found[3] is not None:
        entry["shape"] = split_at_commas(found[3])
    typed = {key: Given(key, value, f"--tensor {text}") for key, value in entry.items()}
    return {**own.get(name, {}), **typed}
