"""Matches a project file's tensors and attributes to the OpDef, and makes the `Call` of a point."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tiler.frontends.dry_run.points import Formulas, Series, parse_float
from tiler.frontends.dry_run.project_file import ProjectFile
from tiler.frontends.dry_run.project_keys import TO_FILL
from tiler.frontends.dry_run.records import Attribute, AttrValue, Call, Definition, Port
from tiler.frontends.dry_run.tensor_forms import TensorForm
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError, unknown
from tiler.ir.given import Given, find_name

_Maker = Callable[[Sequence[int]], AttrValue]


class CallForm:
    """The operator's call, at any point of one series."""

    def __init__(
        self, file: ProjectFile, series: Series, definition: Definition, chip: Chip
    ) -> None:
        self._file, self._definition = file, definition
        self.formulas = Formulas(file, series, chip)
        self.ports = (*definition.inputs, *definition.outputs)
        self.forms = self._match_tensors()
        """For each of `ports`."""
        self.combination = self._find_combination()
        """Which of the OpDef's columns of dtypes it is, or None if the OpDef has no such column."""
        self._asked = [
            " ".join(filter(None, (port.name, form.dtype, form.format)))
            for port, forms in zip(self.ports, self.forms, strict=True)
            for form in forms
            if form.dtype or form.format
        ]
        for port, forms in zip(self.ports, self.forms, strict=True):
            for form in forms:
                form.dtype = form.dtype or self.find_dtype(port)
                form.format = form.format or self.find_format(port)
        given = self._match_attributes()
        self._attributes = [self._read_attribute(each, given) for each in definition.attributes]

    def make(self, numbers: Mapping[str, int]) -> Call:
        results = self.formulas.evaluate(numbers)
        tensors = tuple(
            [tuple([each for form in forms for each in form.make(results)]) for forms in self.forms]
        )
        inputs = len(self._definition.inputs)
        attributes = tuple([make(results) for make in self._attributes])
        return Call(tensors[:inputs], tensors[inputs:], attributes)

    def find_dtype(self, port: Port) -> str:
        return port.dtypes[self.combination or 0] if port.dtypes else "fp32"

    def find_format(self, port: Port) -> str:
        return port.formats[self.combination or 0] if port.formats else "ND"

    def describe_refusal(self) -> str:
        """For a series whose `combination` is None."""
        asked = ", ".join(dict.fromkeys(self._asked))
        return f"the OpDef has no combination of dtypes and formats with {asked}"

    def _match_tensors(self) -> list[list[TensorForm]]:
        names = [port.name for port in self.ports]
        by_name: dict[str, list[TensorForm]] = {}
        for entry in self._file.tensors:
            name = find_name(entry["name"].value, set(names))
            if name is None:
                kind = f"tensor of {self._definition.name}"
                raise unknown(kind, entry["name"].value, names, entry["name"].place)
            form = TensorForm(entry, self.formulas)
            if form.role:
                raise InputError(f"{form.place}: the OpDef gives {name} its role. Remove `role`.")
            is_list = self.ports[names.index(name)].kind == "dynamic"
            if not is_list and (name in by_name or "count" in entry):
                raise InputError(f"{form.place}: {name} is one tensor, and no list. Give it once.")
            by_name.setdefault(name, []).append(form)
        for port in self._definition.inputs:
            forms = by_name.get(port.name, [])
            if not all(form.has_shape for form in forms) or (port.kind == "required" and not forms):
                raise self._ask_for(port, forms, "is an input")
        for port in self._definition.outputs:
            if port.name not in by_name and port.kind == "required":
                entry = {"name": Given("name", port.name, f"{self._file.file}:1")}
                by_name[port.name] = [TensorForm(entry, self.formulas)]
            forms = by_name.get(port.name, [])
            if not self._definition.infers_shapes and not all(form.has_shape for form in forms):
                raise self._ask_for(port, forms, "is an output, and there is no InferShape")
        return [by_name.get(name, []) for name in names]

    def _ask_for(self, port: Port, forms: Sequence[TensorForm], why: str) -> InputError:
        place = forms[0].place if forms else f"{self._file.file}:1"
        dtype = port.dtypes[0] if port.dtypes else "fp16"
        return InputError(
            f"{place}: {port.name} needs a shape, since it {why}. Add it to `tensors`, as in "
            f"{{name: {port.name}, dtype: {dtype}, shape: [rows, 1024]}}, or with "
            f"--tensor '{port.name}={dtype}[rows,1024]'."
        )

    def _find_combination(self) -> int | None:
        """The first that fits. Where a format is not given, ND comes before the others."""
        columns = list(range(max((len(port.dtypes) for port in self.ports), default=0) or 1))
        for port, forms in zip(self.ports, self.forms, strict=True):
            for form in forms:
                if form.dtype and port.dtypes:
                    columns = [at for at in columns if port.dtypes[at] == form.dtype]
                if form.format and port.formats:
                    columns = [at for at in columns if port.formats[at] in (form.format, "ND")]

        def count_special(column: int) -> int:
            return sum(port.formats[column] != "ND" for port in self.ports if port.formats)

        return min(columns, key=count_special, default=None)

    def _match_attributes(self) -> dict[str, Given]:
        """A param with an attribute's name gives it its values, so that `--set` reaches it."""
        names = [attribute.name for attribute in self._definition.attributes]
        found = {}
        for given in self._file.attrs:
            name = find_name(given.name, names)
            if name is None:
                raise unknown(
                    f"attribute of {self._definition.name}", given.name, names, given.place
                )
            found[name] = given
        for param in self._file.params:
            name = find_name(param.name, names)
            if name and (name not in found or not param.place):
                found[name] = Given(name, param.name, param.place or f"--set {param.name}")
        return found

    def _read_attribute(self, attribute: Attribute, found: Mapping[str, Given]) -> _Maker:
        given = found.get(attribute.name)
        if given is not None and given.value not in (None, TO_FILL):
            return self._read_value(attribute.kind, given.value, given)
        default = attribute.default
        if default is None:
            place = given.place if given else f"{self._file.file}:1"
            raise InputError(
                f"{place}: the attribute {attribute.name} ({attribute.kind.replace('_', ' of ')}) "
                f"has no default. Give it a value in `attrs`, or with --set {attribute.name}=..."
            )
        return lambda _: default

    def _read_value(self, kind: str, value: Any, given: Given) -> _Maker:
        if kind.startswith("list_"):
            items = value if isinstance(value, list) else [value]
            makers = [self._read_value(kind.removeprefix("list_"), each, given) for each in items]
            return lambda results: tuple([make(results) for make in makers])
        value = self.formulas.find_word(value)
        if isinstance(value, list | dict):
            raise InputError(
                f"{given.place}: {given.name} takes one {kind}. To check several, list them in "
                "`params` instead."
            )
        if kind == "string":
            return lambda _: str(value)
        if kind == "float" and (number := parse_float(value)) is not None:
            return lambda _: number
        if str(value).lower() in ("true", "false"):
            value = str(value).lower()
        at = self.formulas.add(value, given.place)
        convert: Any = {"bool": bool, "int": int, "float": float}[kind]
        return lambda results: convert(results[at])
