"""The TilingData header in the convention of `BEGIN_TILING_DATA_DEF`."""

from collections.abc import Iterator, Sequence

from tiler.emit import cpp
from tiler.emit.budgets import write_constants
from tiler.emit.drop_in import find_drop_in
from tiler.emit.struct import format_literal, has_tcube, structs
from tiler.ir.errors import InputError
from tiler.ir.fields import TCUBE, Field, layout_of
from tiler.ir.plan import Plan

_BASE_MEMBERS = ("data_ptr", "data_size", "class_name", "field_info", "struct_size")
"""With the `_` that the macros add, these would hide members of the vendor's base class."""
_ARRAY_LOCALS = ("offset", "err_t")
"""The setter of an array declares these, beside a parameter with the field's name."""
_INHERITED = (
    *("saveBufferPtr", "inited_data_ptr", "FieldHandler", "InitData", "GeLogError", "SetDataPtr"),
    *("SaveToBuffer", "GetDataSize", "CheckAlignAndGenPlaceHolder"),
)
"""A nested struct is a member under its plain name, so it would hide these."""
_NO_PARENTHESES = str.maketrans("()", "[]")
"""CANN 8.1's build takes a field from its line's first ( to its last ), even in a comment."""


def write_macro_header(plan: Plan) -> str:
    problem = plan.basis.problem
    name, space = cpp.struct_name(problem), cpp.namespace(problem, "macro")
    fields = problem.kernel.fields
    op_type = problem.kernel.drop_in or cpp.op_type(problem)
    includes = ['#include "register/tilingdata_base.h"']
    if has_tcube(problem):
        includes.append('#include "tiling/tiling_api.h"')
    sections = ["#include <cstdint>", "\n".join(includes), "namespace optiling {"]
    for struct, members in structs(problem).items():
        owner = op_type if struct == name else f"{struct}Op"
        rows = [(_define_field(f, members), f.help.translate(_NO_PARENTHESES)) for f in members]
        lines = [
            f"BEGIN_TILING_DATA_DEF({struct})",
            *cpp.align_remarks(rows),
            "END_TILING_DATA_DEF",
            "",
            f"REGISTER_TILING_DATA_CLASS({owner}, {struct})",
        ]
        sections.append("\n".join(lines))
    inner = cpp.namespace(problem, "plan")
    setters = [f"    {line}" for line in _write_setters(fields, "tiling", plan)]
    sections += [
        f"namespace {inner} {{",
        "// Sets the planned values. Then call SaveToBuffer, and SetDataSize with GetDataSize().\n"
        + "\n".join([f"inline void Fill({name}& tiling)", "{", *setters, "}"]),
        f"constexpr uint32_t kTilingDataBytes = {layout_of(fields, 'macro').size};",
        *write_constants(plan),
        f"}}  // namespace {inner}\n}}  // namespace optiling",
    ]
    about = f"TilingData for {plan.op} on {plan.chip}. {problem.kernel.structure}"
    usage = (
        f"This is for op_host; the build makes the kernel's copy. It is registered for the "
        f"operator type {op_type}."
    )
    paragraphs = [about, usage, find_drop_in(problem).claim, *cpp.list_remarks(plan)]
    top = cpp.write_heading(paragraphs, cpp.write_plan_command(plan, "macro"))
    return cpp.write_header(top, space, sections)


def _define_field(field: Field, siblings: Sequence[Field]) -> str:
    """The macros end in their own semicolon, and C++11 with -pedantic rejects a second."""
    taken = {
        *_BASE_MEMBERS,
        *(f"{f.name}{end}" for f in siblings for end in ("_offset", "_reserve_buf")),
    }
    if field.items:
        taken.update(_ARRAY_LOCALS)
    if field.members:
        taken.update(_INHERITED)
    if field.name.endswith(("PH", "_")) or field.name in taken:
        raise InputError(
            f"{field.place}: the vendor's macros make names like {field.name} for their own use. "
            "Rename the field, or emit a plain struct."
        )
    if field.members:
        return f"TILING_DATA_FIELD_DEF_STRUCT({field.type}, {field.name})"
    if field.items:
        return f"TILING_DATA_FIELD_DEF_ARR({field.type}, {len(field.items)}, {field.name})"
    return f"TILING_DATA_FIELD_DEF({field.type}, {field.name})"


def _write_setters(
    fields: Sequence[Field], owner: str, plan: Plan, zeros: bool = True
) -> Iterator[str]:
    for field in fields:
        value = field.at(plan.basis.values)
        if field.members:
            yield from _write_setters(
                field.members, f"{owner}.{field.name}", plan, field.type != TCUBE
            )
        elif field.items:
            yield "{"
            yield cpp.wrap(f"{field.type} values[] = {format_literal(value, field.type)};")
            yield f"    {owner}.set_{field.name}(values);"
            yield "}"
        elif value or zeros:
            yield f"{owner}.set_{field.name}({format_literal(value, field.type)});"
