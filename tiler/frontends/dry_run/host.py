"""Builds a project's host code, and runs its tiling function."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from itertools import islice
from typing import Any

from tiler.frontends.dry_run import sources
from tiler.frontends.dry_run.child import Child, ChildEndedError, ChildSilentError
from tiler.frontends.dry_run.host_calls import write_call
from tiler.frontends.dry_run.host_definition import choose_op, make_definition
from tiler.frontends.dry_run.host_keys import Instance, find_instance, write_key_source
from tiler.frontends.dry_run.host_library import ANSWER_SECONDS, HostLibrary, demangle
from tiler.frontends.dry_run.kernel_entry import name_in_snake_case
from tiler.frontends.dry_run.places import find_place
from tiler.frontends.dry_run.records import (
    Call,
    Definition,
    Place,
    Project,
    Remark,
    Rewrite,
    Tiling,
)
from tiler.frontends.dry_run.socs import list_platform_entries, name_soc
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError

_OP_DEF = re.compile(r"\bOP_ADD\s*\(|\bOpDef\b|_OPDEF\w*\(")
_LOG_PREFIX = re.compile(r"^\[.*?OpName:\[.*?\]")
"""The line, thread and operator that a project's own log macros put first."""
_INFERENCE = re.compile(r"\bInfer(?:Shape|DataType)\w*Context\b|\bIMPL_OP_INFERSHAPE\b")
_TILING = re.compile(r"\bTilingContext\b|\bIMPL_OP_OPTILING\b|_TILING_TEMPLATE")
_REGISTRATION = re.compile(r"\bIMPL_OP|REGISTER|\bSetTiling\b")


class Host:
    """One operator's host code, built for one chip."""

    def __init__(self, library: HostLibrary, chip: Chip, op: Any, registered: Any) -> None:
        self.definition = make_definition(registered, op, name_soc(chip))
        self._library, self._chip = library, chip
        self.declarations = registered["declarations"]
        self._child: Child | None = None
        self._figures: tuple[int | None, int | None] = (None, None)
        self._missing: dict[str, Remark] = {}
        self._op = op
        self._variables: Mapping[str, int] = {}
        self._edited: dict[object, Host] = {}

    @property
    def read(self) -> tuple[str, ...]:
        """The user's files that were compiled or included."""
        return self._library.read

    def vary(self, rewrite: Rewrite) -> "Host":
        """Another host, with the rewrite's texts and variables. Raises BuildError."""
        texts = rewrite.select_texts(self.read)
        if texts and texts not in self._edited:
            library = self._library.edit(dict(texts))
            registered = _describe(library, self._chip)
            self._edited[texts] = Host(library, self._chip, self._op, registered)
        varied = copy(self._edited[texts] if texts else self)
        varied._child, varied._variables = None, rewrite.variables
        return varied

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child = None

    def run(self, call: Call, ub_bytes: int | None = None, cores: int | None = None) -> Tiling:
        """`ub_bytes` and `cores` take the place of the chip's UB capacity and count of AI Cores.

        A change in either starts the host anew, since it may have kept the old figure.
        """
        if not self.definition.infers_shapes:
            self._require_shapes(call)
        if self._child is None or self._figures != (ub_bytes, cores):
            self.close()
            self._figures = (ub_bytes, cores)
            platform = list_platform_entries(self._chip, ub_bytes, cores)
            program = [self._library.runner, self._library.path, self.definition.name]
            self._child = Child([*program, *platform], self._variables)
        try:
            answer = self._child.ask(write_call(call, self.definition), ANSWER_SECONDS)
        except ChildEndedError as error:
            message = f"the host does not return: {error}"
            topic = "endless" if isinstance(error, ChildSilentError) else ""
            return Tiling("failed", remarks=(Remark("crash", "error", None, message, topic=topic),))
        if self._library.opens_libraries:
            answer["unmodelled"] = [*answer.get("unmodelled", ()), "dlopen"]
        if "tiling" in answer:
            tiling = self._read_tiling(answer["tiling"], call)
            return tiling if len(answer) == 1 else self._add_notes(tiling, answer)
        if "refusal" in answer:
            return self._add_notes(_read_refusal(answer["refusal"]), answer)
        self.close()  # the run was cut short, and may have left anything behind
        if "missing" not in answer:
            return self._add_notes(Tiling("failed"), answer)
        symbol = answer["missing"]
        if symbol not in self._missing:
            place = find_place(self._library.path, answer.get("stack", ()))
            if self._library.supply(symbol):
                self.declarations = _describe(self._library, self._chip)["declarations"]
                return self.run(call, ub_bytes, cores)
            self._missing[symbol] = self._report_missing(symbol, place)
        return Tiling("failed", remarks=(self._missing[symbol],))

    def _require_shapes(self, call: Call) -> None:
        for port, tensors in zip(self.definition.outputs, call.outputs, strict=False):
            if any(tensor.shape is None for tensor in tensors):
                raise InputError(
                    f"{self.definition.name} has no InferShape that compiles. Give the output "
                    f"{port.name} a shape."
                )

    def _read_tiling(self, fields: Any, call: Call) -> Tiling:
        key, encoded_by, block_dim, workspace, data, flat_shapes = fields
        each_shape = map(tuple, flat_shapes)
        shapes = tuple([tuple(islice(each_shape, len(tensors))) for tensors in call.outputs])
        tiling = Tiling("ok", "", None, key, block_dim, workspace, bytes.fromhex(data), shapes)
        declaration = next((each for each in self.declarations if each["of_kernel"]), None)
        if declaration is None and encoded_by >= 0:
            declaration = self.declarations[encoded_by]
        if declaration is None:
            return tiling
        return _add_instance(tiling, find_instance(declaration, key, call))

    def _add_notes(self, tiling: Tiling, answer: Any) -> Tiling:
        remarks = []
        for each in answer.get("remarks", ()):
            place = find_place(self._library.path, each["stack"])
            message, fix, topic = each["message"], each["fix"], each["topic"]
            severity = "error" if each["error"] else "warning"
            remarks.append(Remark(each["rule"], severity, place, message, fix, topic=topic))
        inputs = self.definition.inputs
        return tiling._replace(
            remarks=(*dict.fromkeys(remarks), *tiling.remarks),
            unmodelled=(*answer.get("unmodelled", ()), *tiling.unmodelled),
            read_zeros=tuple(inputs[at].name for at in answer.get("read_zeros", ())),
        )

    def _report_missing(self, symbol: str, place: Place | None) -> Remark:
        name = demangle([symbol])[0].partition("(")[0].replace("vtable for", "a method of")
        error = self._library.explain_missing(symbol)
        if error is None:
            message = f"the host calls {name}, which neither the project nor a stand-in defines"
            fix = "Put the source that defines it in op_host/, or beside the header that names it."
            return Remark("unresolved", "error", place, message, fix)
        at = error.find_user_place()
        where = f"{at.file}:{at.line}: " if at else ""
        message = f"the host calls {name}, whose source does not compile: {where}{error.message}"
        return Remark("unresolved", "error", place, message)


def _read_refusal(logged: Any) -> Tiling:
    if logged is None:
        return Tiling("refused")
    text, file, line = logged
    text = _LOG_PREFIX.sub("", text).strip().strip('"')
    return Tiling("refused", text, Place(os.path.normpath(file), line))


def _add_instance(tiling: Tiling, instance: Instance) -> Tiling:
    if instance.problem:
        message = f"no kernel is built for tiling key {tiling.key}: {instance.problem}"
        fix = "Select these arguments in ASCENDC_TPL_SEL, or have the host choose others."
        remark = Remark("crash", "error", None, message, fix)
        tiling = tiling._replace(outcome="failed", remarks=(remark,))
    return tiling._replace(
        template=instance.arguments,
        template_struct=instance.struct,
        template_kernel_type=instance.kernel_type,
        unmodelled=() if instance.confirmed else ("ASCENDC_TPL_SEL",),
    )


def _describe(library: HostLibrary, chip: Chip) -> Any:
    return library.describe(list_platform_entries(chip, None, None))


def _list_matching(files: Iterable[str], pattern: re.Pattern[str]) -> list[str]:
    return [file for file in files if pattern.search(sources.read_code(file))]


def read_definition(project: Project, chip: Chip, op: str = "") -> Definition:
    """The OpDef alone, without the TilingData and InferShape that other files register."""
    library = HostLibrary(project, chip)
    library.add(_require_op_defs(project, sources.list_host_sources(project)))
    library.link(search=False)
    registered = _describe(library, chip)
    return make_definition(registered, choose_op(registered, project.folder, op), name_soc(chip))


def _require_op_defs(project: Project, files: Sequence[str]) -> list[str]:
    found = _list_matching(files, _OP_DEF)
    if not found:
        choose_op({"ops": []}, project.folder, "")
    return found


def build_host(project: Project, chip: Chip, op: str = "") -> Host:
    """Raises BuildError if the code does not compile or load. `op` names one of several OpDefs."""
    files = sources.list_host_sources(project)
    op_defs = _require_op_defs(project, files)
    own = [file for file in files if not sources.is_for_other_chip(file, chip)]
    optional = [file for file in own if file not in op_defs and _is_optional(file, chip)]
    needed = [file for file in files if file in op_defs or (file in own and file not in optional)]
    library = HostLibrary(project, chip)
    library.add(needed, optional)
    library.link()
    registered = _describe(library, chip)
    chosen = choose_op(registered, project.folder, op)
    definition = make_definition(registered, chosen, name_soc(chip))

    # What the folder's files for this chip do not register may be in a file that chips share.
    others = [*(file for file in files if file not in own), *sources.list_family_sources(project)]
    needed, optional = [], []
    if not _has_tiling(registered, definition):
        needed = _list_registering(others, "OPTILING", definition)[:1]
        if not needed:  # an operator and its gradient may share one file
            siblings = sources.walk_sibling_sources(project)
            needed = _list_registering(siblings, "OPTILING", definition)[:1]
    if not definition.infers_shapes:
        optional = _list_registering(others, "INFERSHAPE", definition)[:1]
    kernel_names = [definition.kernel_file, name_in_snake_case(definition.name)]
    header = sources.find_key_header(project, chip, kernel_names)
    if header:
        optional.append(write_key_source(header))
    if needed or optional:
        library.add(needed, optional)
        library.link()
        registered = _describe(library, chip)
    if not _has_tiling(registered, definition):
        raise InputError(
            f"{definition.place.file}:{definition.place.line}: {definition.name} has no tiling "
            f"function. Attach one with IMPL_OP_OPTILING({definition.name}).Tiling(...), or with "
            "AICore().SetTiling(...) in the OpDef."
        )
    return Host(library, chip, chosen, registered)


def _is_optional(file: str, chip: Chip) -> bool:
    """Whether the host may go on if it does not compile. A call into it is then `unresolved`."""
    code = sources.read_code(file)
    if _INFERENCE.search(code) and not _TILING.search(code):
        return True
    return sources.includes_other_chip(file, chip) and not _REGISTRATION.search(code)


def _has_tiling(registered: Any, definition: Definition) -> bool:
    return bool(registered["implementations"].get(definition.name, {}).get("tiles"))


def _list_registering(files: Iterable[str], what: str, definition: Definition) -> list[str]:
    return _list_matching(files, re.compile(rf"IMPL_OP(_{what})?\s*\(\s*{definition.name}\s*\)"))
