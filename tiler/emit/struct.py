"""The plain TilingData header: the struct, its planned values, and the sizes of the buffers."""

from collections.abc import Iterator, Sequence
from typing import Any

from tiler.emit import cpp, cube_struct
from tiler.emit.budgets import write_constants
from tiler.emit.drop_in import find_drop_in
from tiler.ir.errors import InputError
from tiler.ir.fields import TCUBE, Field, layout_of
from tiler.ir.plan import Plan
from tiler.ir.problem import Problem

_NAMESPACES = ("AscendC", "ge", "gert", "optiling", "platform_ascendc")


def write_struct_header(plan: Plan) -> str:
    problem = plan.basis.problem
    name, space = cpp.struct_name(problem), cpp.namespace(problem, "plan")
    about = f"TilingData for {plan.op} on {plan.chip}. {problem.kernel.structure}"
    usage = f"Host and kernel both include this; the kernel calls REGISTER_TILING_DEFAULT({name})."
    constant = "TILER_CONSTANT" if has_tcube(problem) else "constexpr"
    sections = [
        *write_definitions(problem),
        cube_struct.FILLER if has_tcube(problem) else "",
        f"namespace {space} {{",
        "\n".join(
            [
                f"{constant} {name} kTilingData = {{",
                *_write_values(problem.kernel.fields, plan),
                "};",
            ]
        ),
        *write_constants(plan),
        f"}}  // namespace {space}",
    ]
    paragraphs = [about, usage, find_drop_in(problem).claim, *cpp.list_remarks(plan)]
    top = cpp.write_heading(paragraphs, cpp.write_plan_command(plan, "struct"))
    return cpp.write_header(top, space, sections)


def structs(problem: Problem) -> dict[str, Sequence[Field]]:
    """The user's structs, each before those that hold it. Refuses names that C++ rejects."""
    if not problem.kernel.fields:
        raise InputError(
            f"{problem.operator.file}:1: there is no TilingData to emit. List its `fields`, as in: "
            "fields: {tileLength: {type: uint32_t, value: tile}}"
        )
    found: dict[str, Sequence[Field]] = {}

    def add(name: str, fields: Sequence[Field], place: str) -> None:
        if name in _NAMESPACES:
            raise InputError(f"{place}: {name} is a namespace in CANN. Rename the struct.")
        for field in fields:
            cpp.check_identifier(field.name, "field", field.place)
            if field.members and field.type != TCUBE:
                add(
                    cpp.check_identifier(field.type, "struct", field.place),
                    field.members,
                    field.place,
                )
        if list(map(_declare_member, found.setdefault(name, fields))) != list(
            map(_declare_member, fields)
        ):
            raise InputError(f"{place}: two different structs are called {name}. Rename one.")

    add(cpp.struct_name(problem), problem.kernel.fields, f"{problem.operator.file}:1")
    for field in (field for fields in found.values() for field in fields):
        if field.name in (*found, TCUBE):
            raise InputError(f"{field.place}: {field.name} is also a struct's name. Rename one.")
    return found


def has_tcube(problem: Problem) -> bool:
    return any(field.type == TCUBE for fields in structs(problem).values() for field in fields)


def write_definitions(problem: Problem, *includes: str) -> Iterator[str]:
    """The includes and the structs.

    The structs have their own guard, so that one file can include the headers of several plans.
    """
    vendor = f"\n\n{cube_struct.INCLUDE}" if has_tcube(problem) else ""
    yield "\n".join(f"#include <{name}>" for name in ("cstddef", "cstdint", *includes)) + vendor
    guard = f"TILER_{cpp.namespace(problem, 'tiling_data').upper()}"
    yield f"#ifndef {guard}\n#define {guard}"
    for name, fields in structs(problem).items():
        members = cpp.align_remarks([(_declare_member(field), field.help) for field in fields])
        yield "\n".join([f"struct {name} {{", *members, "};"])
    yield f"#endif  // {guard}"
    for name, fields in structs(problem).items():
        layout = layout_of(fields, "plain")
        # Where all members are alike, the size and the last one's place fix the rest.
        mixed = len({field.type for field in fields}) > 1
        places = [f"offsetof({name}, {f.name}) == {layout.offsets[f.name]}" for f in fields[1:]]
        tests = [
            f"sizeof({name}) == {layout.size}",
            *(places if mixed and len(places) < 8 else places[-1:]),
        ]
        yield "\n".join(cpp.static_assert(test, "the layout has changed") for test in tests)


def _declare_member(field: Field) -> str:
    kind = cube_struct.PLAIN_TCUBE if field.type == TCUBE else field.type
    length = f"[{len(field.items)}]" if field.items else ""
    return f"{kind} {field.name}{length};"


def format_literal(value: Any, kind: str) -> str:
    if isinstance(value, list):
        return f"{{{', '.join(format_literal(item, kind) for item in value)}}}"
    if kind == "float":
        return f"{value!r}f" if abs(value) > 1e-45 else "0.0f"
    if kind == "bool":
        return "true" if value else "false"
    if value == -(1 << 63):
        return "INT64_MIN"
    return f"{value}U" if value >= 1 << 63 else str(value)


def _write_values(fields: Sequence[Field], plan: Plan, indent: int = 4) -> list[str]:
    lines: list[str] = []
    numbers = {
        f: format_literal(f.at(plan.basis.values), f.type) + "," for f in fields if not f.members
    }
    width = max((len(text) for text in numbers.values() if len(text) < 24), default=0)
    for field in fields:
        opening, closing = ("TILER_CUBE_TILING(", ")") if field.type == TCUBE else ("{", "}")
        lines.append(f"{'':{indent}}{numbers.get(field, opening):<{width}}  // {field.name}")
        if field.members:
            lines += [*_write_values(field.members, plan, indent + 4), f"{'':{indent}}{closing},"]
    return lines
