"""An operator project: its host makes each launch, as the framework would pass it on."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy

from tiler.frontends.dry_run import kernel_entry, tiling_values
from tiler.frontends.dry_run.calls import CallForm
from tiler.frontends.dry_run.compiler import BuildError
from tiler.frontends.dry_run.element_types import BY_CODE, ELEMENT_TYPES, FORMATS
from tiler.frontends.dry_run.host import build_host
from tiler.frontends.dry_run.kernel_library import KernelCode
from tiler.frontends.dry_run.points import Series
from tiler.frontends.dry_run.project_file import ProjectFile
from tiler.frontends.dry_run.records import (
    Argument,
    Call,
    Launch,
    Launching,
    Prepared,
    Region,
    RegionList,
    Remark,
    Rewrite,
    Role,
    SameAs,
    TemplateArgument,
    Tiling,
    Variant,
    Workspace,
)
from tiler.frontends.dry_run.socs import name_soc
from tiler.frontends.dry_run.tensor_forms import MOST_TENSOR_BYTES, count_bytes
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError

_LAUNCHINGS = {
    **dict.fromkeys((0, 4), Launching.VECTOR),
    **dict.fromkeys((1, 5), Launching.CUBE),
    **{6: Launching.ONE_TO_ONE, 7: Launching.ONE_TO_TWO},
}
"""By the value of `ASCENDC_TPL_AIV_ONLY` and its like."""
_SHAPE_BYTES = 72
"""A kernel that decides an output's shape writes its rank and eight sides."""
_HARMLESS_HELPERS = ("ASCENDC_TPL_SEL", "SoftMaxTilingFunc", "SoftMaxGradTilingFunc")
"""What a host may leave unmodelled with no effect on any size."""


class OperatorProgram:
    def __init__(self, file: ProjectFile, chip: Chip) -> None:
        self._file, self._chip = file, chip
        self.host = build_host(file.project, chip, file.op)
        self._definition = definition = self.host.definition
        self._other_chip: tuple[Remark, ...] = ()
        if definition.socs and name_soc(chip) not in definition.socs:
            message = f"the OpDef is for {', '.join(definition.socs)}, and not {name_soc(chip)}"
            fix = "name one of those chips, or add this one with AddConfig"
            self._other_chip = (Remark("unchecked", "warning", definition.place, message, fix),)
        self.kernel_file = kernel_entry.find_kernel_file(file.project, definition, chip)
        self.code = KernelCode(self.kernel_file, file.project, chip)
        self._forms: dict[Series, CallForm] = {}
        self._variants: dict[object, Variant] = {}
        self._rewrite = Rewrite()
        self.name = definition.name

    @property
    def host_files(self) -> Sequence[str]:
        return self.host.read

    @property
    def kernel_files(self) -> Sequence[str]:
        return list(self.code.texts)

    def vary(self, rewrite: Rewrite) -> "OperatorProgram":
        varied = copy(self)
        varied._rewrite = rewrite
        varied.host, varied.code = self.host.vary(rewrite), self.code.vary(rewrite)
        varied._definition = varied.host.definition
        if rewrite.lets:
            varied._file, varied._forms, varied._variants = (
                self._file.set_lets(rewrite.lets),
                {},
                {},
            )
        return varied

    def close(self) -> None:
        self.host.close()

    def list_used_params(self) -> set[str]:
        return {name for form in self._forms.values() for name in form.formulas.used}

    def prepare(self, series: Series, numbers: Mapping[str, int]) -> Prepared:
        if series not in self._forms:
            self._forms[series] = CallForm(self._file, series, self._definition, self._chip)
        form = self._forms[series]
        if form.combination is None:
            refusal = Remark("", "", self._definition.place, form.describe_refusal())
            return Prepared(None, refusal=refusal)
        call = form.make(numbers)
        tiling = self.host.run(call, self._rewrite.ub_bytes, self._rewrite.cores)
        remarks = (*self._other_chip, *tiling.remarks, *_note_gaps(tiling))
        if tiling.outcome == "refused":
            return Prepared(None, remarks, Remark("", "", tiling.refused_at, tiling.refusal))
        if tiling.outcome == "failed":
            return Prepared(None, remarks)
        if fault := self._check_launch(tiling) or self._check_outputs(call, tiling):
            return Prepared(None, (*remarks, fault))
        kernel_type = tiling.template_kernel_type
        launch = Launch(
            self._find_variant(form, tiling),
            tiling.block_dim,
            tuple(self._list_arguments(form, call, tiling)),
            tiling.key,
            tiling.data,
            Launching.INFERRED if kernel_type is None else _LAUNCHINGS[kernel_type],
        )
        return Prepared(launch, remarks)

    def _check_launch(self, tiling: Tiling) -> Remark | None:
        most = self._chip.limits.block_dim
        if not 1 <= tiling.block_dim <= most:
            message = f"the host sets a block dim of {tiling.block_dim:,}"
            fix = f"call SetBlockDim with 1 to {most:,}, for empty and tiny tensors too"
            return Remark("block-dim", "error", None, message, fix)
        if not 0 <= tiling.workspace <= MOST_TENSOR_BYTES:
            message = f"the host asks for a workspace of {tiling.workspace % (1 << 64):,} B"
            fix = "look for a size that has wrapped"
            return Remark("limit", "error", None, message, fix, topic="workspace")
        if any(min(shape, default=0) < 0 for each in tiling.output_shapes for shape in each):
            raise InputError(
                f"{self._file.file}:1: InferShape leaves a side of an output unknown. Give each "
                "output its largest shape in `tensors`."
            )
        return None

    def _check_outputs(self, call: Call, tiling: Tiling) -> Remark | None:
        """The shapes that the user gives are held to the limit before the host runs."""
        outputs = zip(self._definition.outputs, call.outputs, tiling.output_shapes, strict=True)
        for port, tensors, shapes in outputs:
            for tensor, shape in zip(tensors, shapes, strict=True):
                if (size := count_bytes(tensor.dtype, shape)) > MOST_TENSOR_BYTES:
                    message = (
                        f"InferShape gives {port.name} {size:,} B, and a dry run takes at most "
                        f"{MOST_TENSOR_BYTES:,} B"
                    )
                    return Remark(
                        "unresolved",
                        "error",
                        None,
                        message,
                        "check smaller shapes",
                        topic="output size",
                    )
        return None

    def _list_arguments(self, form: CallForm, call: Call, tiling: Tiling) -> Iterator[Argument]:
        inputs = [port.name for port in self._definition.inputs]
        outputs = [port.name for port in self._definition.outputs]
        shapes = [[each.shape or () for each in tensors] for tensors in call.inputs]
        shapes += map(list, tiling.output_shapes)
        for at, tensors in enumerate((*call.inputs, *call.outputs)):
            port, is_output = form.ports[at], at >= len(inputs)
            if is_output and port.name in inputs:
                yield SameAs(inputs.index(port.name))
                continue
            role = Role.OUTPUT if is_output else Role.INPUT
            is_partial = port.partly_written or any(each.is_partial for each in form.forms[at])
            if is_partial if is_output else port.name in outputs:
                role = Role.PARTLY_WRITTEN
            regions = [
                Region(
                    _name_tensor(port.name, tensor.shape, shape),
                    role,
                    count_bytes(tensor.dtype, shape),
                    tensor.data,
                )
                for tensor, shape in zip(tensors, shapes[at], strict=True)
            ]
            if port.kind == "dynamic":
                named = [r._replace(name=f"{r.name}[{n}]") for n, r in enumerate(regions)]
                yield RegionList(port.name, tuple(named), tuple(shapes[at]))
            else:
                yield regions[0] if regions else None
        if self._takes_output_shapes(self._find_variant(form, tiling)):
            yield Region("the outputs' shapes", Role.PARTLY_WRITTEN, _SHAPE_BYTES * len(outputs))
        yield Workspace(tiling.workspace)
        yield Region("the TilingData", Role.CONSTANT, len(tiling.data), tiling.data)

    def _takes_output_shapes(self, variant: Variant) -> bool:
        if not any(port.partly_written for port in self._definition.outputs):
            return False
        try:
            entry = kernel_entry.find_entry(self.code.preprocess(variant), self._definition)
        except BuildError:
            return False  # `build` reports it
        return entry.parameters == self._count_parameters() + 1

    def _count_parameters(self) -> int:
        return len(self._definition.inputs) + len(self._definition.outputs) + 2

    def _find_variant(self, form: CallForm, tiling: Tiling) -> Variant:
        known_by = (form, tiling.key, tiling.template)
        if known_by not in self._variants:
            self._variants[known_by] = self.make_variant(form.combination or 0, tiling)
        return self._variants[known_by]

    def make_variant(self, combination: int, tiling: Tiling) -> Variant:
        """Only the macros that the kernel mentions count, so that one build may serve many keys."""
        definition = self._definition
        macros = {"TILING_KEY_VAR": f"{tiling.key}UL"}
        for port in (*definition.outputs, *definition.inputs):
            name = port.name.upper()
            if port.dtypes and (element := ELEMENT_TYPES.get(port.dtypes[combination])):
                macros[f"DTYPE_{name}"] = element.cpp
                macros[f"ORIG_DTYPE_{name}"] = str(element.code)
            if port.formats and port.formats[combination] in FORMATS:
                macros[f"FORMAT_{name}"] = str(FORMATS[port.formats[combination]])
        pasted = tuple(each for each in ("DTYPE_", "ORIG_DTYPE_") if self.code.mentions(each))
        registered = definition.registered
        needs_cube = _LAUNCHINGS.get(tiling.template_kernel_type or 0) != Launching.VECTOR
        return Variant(
            tuple(
                f"{name}={value}"
                for name, value in macros.items()
                if self.code.mentions(name) or name.startswith(pasted)
            ),
            tuple(map(_spell_argument, tiling.template)),
            registered.get(f"{definition.name}_{tiling.key}")
            or registered.get(definition.name, ""),
            tiling.template_struct,
            has_cube=self._chip.split and (needs_cube or self.code.may_use_cube),
        )

    def _write_wrapper(self, variant: Variant) -> str:
        code = self.code.preprocess(variant)
        entry = kernel_entry.find_entry(code, self._definition)
        needed = self._count_parameters()
        if entry.parameters != needed + self._takes_output_shapes(variant):
            raise BuildError(
                f"{entry.name} takes {entry.parameters} arguments, and the framework passes "
                f"{needed}: the OpDef's inputs and outputs, the workspace and the TilingData"
            )
        return kernel_entry.write_wrapper(self.code.compiled_file, code, self._definition, variant)

    def build(self, variant: Variant) -> tuple[str, ...]:
        return self.code.build(self._write_wrapper(variant), variant)

    def read_fields(self, launch: Launch) -> dict[str, int | float]:
        structs = dict(self._definition.structs)
        try:
            names = kernel_entry.list_struct_names(
                self.code.preprocess(launch.variant), launch.variant
            )
            if not all(name in structs for name in names):
                wrapper = self._write_wrapper(launch.variant)
                described = self.code.compile_with_types(wrapper, launch.variant)
                structs |= tiling_values.read_structs(described, names)
        except BuildError:
            names = [launch.variant.struct]
        fields = tiling_values.unpack(launch.data, names, structs)
        return {"tiling_key": launch.key, "block_dim": launch.blocks, **fields}


def _name_tensor(name: str, given: Sequence[int] | None, shape: Sequence[int]) -> str:
    """An InferShape that sets no shape leaves a scalar, which the user would not expect."""
    return f"{name} (a scalar, by InferShape)" if given is None and not shape else name


def _spell_argument(argument: TemplateArgument) -> str:
    if argument.kind == "datatype" and argument.value in BY_CODE:
        return BY_CODE[argument.value].cpp
    return str(bool(argument.value)).lower() if argument.kind == "bool" else str(argument.value)


def _note_gaps(tiling: Tiling) -> Sequence[Remark]:
    """What the host's answer rests on, and tiler does not know."""
    remarks = [Remark("note", "", None, name, topic="host zeros") for name in tiling.read_zeros]
    for name in tiling.unmodelled:
        if name in _HARMLESS_HELPERS:
            remarks.append(Remark("note", "", None, name, topic="left out"))
        else:
            message = f"the host calls {name}, whose answer only CANN knows; sizes may rest on it"
            fix = "the other findings here follow from a guessed answer; confirm them on a device"
            remarks.append(Remark("unresolved", "error", None, message, fix, topic=name))
    return remarks
