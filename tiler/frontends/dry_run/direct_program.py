"""A kernel that is launched directly: the project file takes the place of a host."""

import os
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from copy import copy

from tiler.frontends.dry_run import direct_entry
from tiler.frontends.dry_run.compiler import BuildError
from tiler.frontends.dry_run.direct_entry import Declared
from tiler.frontends.dry_run.direct_source import copy_device_source
from tiler.frontends.dry_run.kernel_library import KernelCode
from tiler.frontends.dry_run.launch_form import LaunchForm
from tiler.frontends.dry_run.points import Series
from tiler.frontends.dry_run.project_file import ProjectFile
from tiler.frontends.dry_run.records import (
    Argument,
    Launch,
    Launching,
    Place,
    Prepared,
    Region,
    RegionList,
    Remark,
    Rewrite,
    Role,
    Variant,
    Workspace,
)
from tiler.frontends.dry_run.tensor_forms import TensorForm, count_bytes
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, unknown
from tiler.ir.given import line_of
from tiler.ir.words import plural

MOST_BUILDS = 64
_NUMBER = struct.Struct("<qd")
"""As `tiler::Given`: its low 64 bits, and its nearest double."""
_ROLES = {"": Role.UNDECLARED, "input": Role.INPUT, "output": Role.OUTPUT}
_SYSTEM_WORKSPACE_WORDS = ("__kfc_workspace__", "GetUserWorkspace", "GetSysWorkSpacePtr")
"""With one of these, the start of the workspace is the system's, as it is for an operator."""
_UNRESOLVED_TEMPLATE = re.compile("overloaded function|no matches converting|unable to deduce")


class DirectProgram:
    def __init__(self, file: ProjectFile, chip: Chip) -> None:
        self._file, self._chip = file, chip
        self.kernel_file = _find_source(file)
        source = copy_device_source(self.kernel_file, file.project, {})
        self.name = str(file.launch["kernel"].value).partition("<")[0].strip()
        self.host_files: Sequence[str] = ()
        self.kernel_files = source.read
        self._edited: dict[object, KernelCode] = {}
        self.code = KernelCode(source.file, source.project, chip)
        self._kernels = direct_entry.list_kernels(self.code.preprocess(Variant()))
        self._forms: dict[Series, tuple[LaunchForm, Declared]] = {}
        self._variants: dict[Variant, tuple[LaunchForm, Declared]] = {}

    def vary(self, rewrite: Rewrite) -> "DirectProgram":
        varied, texts = copy(self), rewrite.select_texts(self.kernel_files)
        if texts and texts not in self._edited:
            source = copy_device_source(self.kernel_file, self._file.project, dict(texts))
            self._edited[texts] = KernelCode(source.file, source.project, self._chip)
        varied.code = self._edited[texts] if texts else self.code
        if rewrite.lets:
            varied._file, varied._forms, varied._variants = (
                self._file.set_lets(rewrite.lets),
                {},
                {},
            )
        return varied

    def close(self) -> None:
        """There is no host to stop."""

    def list_used_params(self) -> set[str]:
        return {name for form, _ in self._forms.values() for name in form.formulas.used}

    def prepare(self, series: Series, numbers: Mapping[str, int]) -> Prepared:
        if series not in self._forms:
            form = LaunchForm(self._file, series, self._chip)
            self._forms[series] = form, self._find_kernel(form)
        form, declared = self._forms[series]
        results = form.formulas.evaluate(numbers)
        blocks, most = int(results[form.block_dim]), self._chip.limits.block_dim
        if not 1 <= blocks <= most:
            file, line = line_of(self._file.launch["block_dim"].place)
            place = Place(os.path.abspath(file), line)
            message, fix = f"the block dim is {blocks:,}", f"keep it from 1 to {most:,}"
            return Prepared(None, (Remark("block-dim", "error", place, message, fix),))
        data = b"".join(map(_pack_number, form.list_numbers(results)))
        arguments = (
            *(self._make_argument(tensor, results) for tensor in form.tensors),
            *[Region("the struct", Role.CONSTANT, 0, b"")] * form.structs,
            Region("the launch's numbers", Role.CONSTANT, len(data), data),
        )
        variant = self._find_variant(form, declared, results)
        return Prepared(Launch(variant, blocks, arguments, 0, data, declared.launching))

    def _find_kernel(self, form: LaunchForm) -> Declared:
        launch, name = self._file.launch, form.name.rpartition("::")[2]
        if not self._kernels:
            raise InputError(
                f"{launch['file'].place}: {launch['file'].value} has no __global__ function for "
                f"{self._chip.name}. Name the kernel's file, or put a macro it needs in `define`."
            )
        if name not in self._kernels:
            raise unknown("kernel", name, self._kernels, launch["kernel"].place)
        names = self._kernels[name].parameters
        if len(names) != len(form.arguments):
            raise InputError(
                f"{launch.get('args', launch['kernel']).place}: {name} takes "
                f"{plural(len(names), 'argument')} ({', '.join(names)}), and `args` has "
                f"{len(form.arguments)}."
            )
        return self._kernels[name]

    def _make_argument(self, form: TensorForm, results: Sequence[int]) -> Argument:
        is_partial = form.is_partial or form.role == "workspace"
        role = Role.PARTLY_WRITTEN if is_partial else _ROLES[form.role]
        tensors = form.make(results)
        shapes = tuple(tensor.shape or () for tensor in tensors)
        regions = [
            Region(form.name, role, count_bytes(tensor.dtype, shape), tensor.data)
            for tensor, shape in zip(tensors, shapes, strict=True)
        ]
        if form.is_list:
            named = (each._replace(name=f"{form.name}[{n}]") for n, each in enumerate(regions))
            return RegionList(form.name, tuple(named), shapes)
        if form.role == "workspace" and any(map(self.code.mentions, _SYSTEM_WORKSPACE_WORDS)):
            return Workspace(regions[0].size)
        return regions[0]

    def _find_variant(
        self, form: LaunchForm, declared: Declared, results: Sequence[int]
    ) -> Variant:
        """Its `template` is the kernel's whole name, and then all else that its call spells out."""
        leaves = (leaf for _, leaf in direct_entry.list_leaves(form, declared))
        spelt = (each.text for each in (*form.arguments, *leaves))
        has_cube = declared.launching != Launching.VECTOR and self.code.may_use_cube
        variant = Variant(template=(form.spell_kernel(results), *spelt), has_cube=has_cube)
        self._variants.setdefault(variant, (form, declared))
        if len(self._variants) > MOST_BUILDS:
            raise InputError(
                f"{self._file.launch['kernel'].place}: each value of a template argument needs a "
                f"build of its own, and the limit is {MOST_BUILDS}. List fewer values."
            )
        return variant

    def build(self, variant: Variant) -> tuple[str, ...]:
        place = self._file.launch["kernel"].place
        form, declared = self._variants[variant]
        call = direct_entry.write_call(self.code.file, variant.template[0], place, form, declared)
        try:
            return self.code.build(call, variant)
        except BuildError as error:
            if "TILER_TILING" in error.message:
                raise InputError(
                    f"{place}: GET_TILING_DATA needs the struct's type. Give it in `args`, as in "
                    "{type: AddTilingData, length: n}."
                ) from None
            at = error.find_user_place()
            if at is None or at.file != os.path.abspath(self._file.file):
                raise
            raise InputError(f"{self._file.file}:{at.line}: {_explain_call(error)}.") from None

    def read_fields(self, launch: Launch) -> dict[str, int | float]:
        fields: dict[str, int | float] = {"block_dim": launch.blocks}
        numbers = list(_unpack_numbers(launch.data))
        for name, leaf in direct_entry.list_leaves(*self._variants[launch.variant]):
            if leaf.kind == "number":
                fields[name] = numbers[leaf.position]
        return fields


def _find_source(file: ProjectFile) -> str:
    given = file.launch["file"]
    path = os.path.normpath(os.path.join(file.project.folder, str(given.value)))
    if not os.path.isfile(path):
        raise InputError(f"{given.place}: there is no file {path}.")
    return path


def _explain_call(error: BuildError) -> str:
    _, is_ours, advice = error.message.partition("tiler: ")
    if is_ours:
        return advice.strip('"')
    if "tilerEntry" in error.message or _UNRESOLVED_TEMPLATE.search(error.message):
        return f"give the kernel all its template arguments, as in add<T, 256> ({error.message})"
    return f"the launch does not compile: {error.message}"


def _pack_number(number: int | float) -> bytes:
    if isinstance(number, float) and not number.is_integer():
        return _NUMBER.pack(0, number)
    low = (int(number) + (1 << 63)) % (1 << 64) - (1 << 63)
    return _NUMBER.pack(low, max(-1e308, min(number, 1e308)))


def _unpack_numbers(data: bytes) -> Iterator[int | float]:
    for low, nearest in _NUMBER.iter_unpack(data):
        yield low if float(low) == nearest else nearest
