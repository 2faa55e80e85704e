"""A host function for dynamic shapes. Its logic needs no vendor header."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tiler.checks.rules import all_checks
from tiler.emit import cpp
from tiler.emit.budgets import name_buffers
from tiler.emit.drop_in import find_drop_in
from tiler.emit.estimate import CppEstimate
from tiler.emit.formulas import Body, Code, write_helpers
from tiler.emit.struct import format_literal, write_definitions
from tiler.emit.tiling_func import write_tiling_func
from tiler.ir.check import Check
from tiler.ir.errors import InputError, NoTilingError
from tiler.ir.expr import Expr, as_expr, let, maximum, minimum, var, walk
from tiler.ir.fields import leaves
from tiler.ir.kernel import LARGEST_PARAM, Param, extent
from tiler.ir.problem import Problem
from tiler.ir.program import Buffer
from tiler.sim.memory import MemorySystem
from tiler.sim.simulator import launch_cycles

MOST_CORES = 1024
KEY_STEP = 10
"""The tiling key is this times the variant, plus the kernel's own key."""
_SHAPE, _PLATFORM = "const Shape& shape", "const Platform& platform"
_ARGUMENTS = f"{_SHAPE}, const Tiling& tiling, {_PLATFORM}"

_CONSTEXPR_FROM_14 = "#if __cplusplus >= 201402L\nconstexpr\n#else\ninline\n#endif"
"""In C++11 a constexpr function may hold only one statement."""
_CHOICES = """\
// The distinct values to try for one parameter.
struct Choices {
    int64_t values[%d];
    int count = 0;

    void Add(int64_t value)
    {
        for (int i = 0; i < count; ++i) {
            if (values[i] == value) return;
        }
        values[count++] = value;
    }
    const int64_t* begin() const { return values; }
    const int64_t* end() const { return values + count; }
};"""


@dataclass(frozen=True)
class Served:
    problem: Problem
    ranges: Mapping[str, tuple[int, int]]
    """The least and the most of each size."""
    variants: Sequence[Mapping[str, int]]
    """The parameters that are fixed before the kernel is compiled, pins included."""
    command: str


def write_host(served: Served) -> str:
    return _Host(served).code()


class _Host:
    def __init__(self, served: Served) -> None:
        self.served, self.problem, self.kernel = served, served.problem, served.problem.kernel
        self.struct = cpp.struct_name(self.problem)
        place = self.problem.operator.file and f"{self.problem.operator.file}:1"
        for name in (*served.ranges, *(param.name for param in self.kernel.params)):
            cpp.check_identifier(name, "parameter", place or "")
            if name in ("Shape", "Tiling"):
                raise InputError(f"{place}: the host code has a struct called {name}. Rename it.")
        self.open = [p for p in self.kernel.params if p.name not in served.variants[0]]
        self.known = {name: Code(f"shape.{name}", *ends) for name, ends in served.ranges.items()}
        for name in served.variants[0]:
            values = [variant[name] for variant in served.variants]
            self.known[name] = Code(f"tiling.{name}", min(values), max(values))
        self.known |= {
            "cube_cores": Code("platform.cubeCores", 1, MOST_CORES),
            "vector_cores": Code("platform.vectorCores", 1, MOST_CORES),
            "capacity(ub)": Code("platform.ubBytes", 1, LARGEST_PARAM),
        }
        for param in self.open:
            codes = [Body(self.known).code(_clip(param, c)) for c in param.choices]
            low, high = min(code.low for code in codes), max(code.high for code in codes)
            self.known[param.name] = Code(f"tiling.{param.name}", low, high)
        self.members: dict[Buffer, str] = {}
        self.key_step = KEY_STEP if len(served.variants) > 1 and not self.kernel.drop_in else 0
        self.names = {leaf.value: leaf.name for leaf in leaves(self.kernel.fields)}

    def start_body(self) -> Body:
        return Body(self.known, self.names)

    def code(self) -> str:
        problem, space = self.problem, cpp.namespace(self.problem, "host")
        estimate = list(self.write_estimate()) if self.kernel.phases else []
        functions = [
            *self.write_buffers(),
            self.write_is_legal(),
            *estimate,
            self.write_launch(),
            *self.write_chooser(),
        ]
        sections = [
            *write_definitions(problem, "initializer_list"),
            f"namespace {space} {{",
            *self.write_types(),
            write_helpers("\n".join(functions)),
            *functions,
            f"}}  // namespace {space}",
            write_tiling_func(problem, self.served.ranges, space),
        ]
        fixed = ", ".join(
            f"{n}={v}" for n, v in problem.shape.items() if n not in self.served.ranges and v
        )
        options = f" ({fixed})" if fixed else ""
        about = [
            f"Host tiling for {problem.operator.name} on {problem.chip.name}"
            f"{options}, with dynamic shapes. {self.kernel.structure}",
            "ChooseTiling needs no vendor header, so it can be tested anywhere. TilingFunc wraps "
            "it wherever CANN's headers are found, unless TILER_NO_CANN is defined. Attach that "
            "with AICore().SetTiling(optiling::TilingFunc).",
            find_drop_in(problem).claim,
        ]
        return cpp.write_header(cpp.write_heading(about, self.served.command), space, sections)

    def write_types(self) -> Iterator[str]:
        sizes = [
            (f"int64_t {name};", f"{low:,} to {high:,}" if low < high else f"{low:,}")
            for name, (low, high) in self.served.ranges.items()
        ]
        yield _write_struct("Shape", sizes)
        platform = [("cubeCores", ""), ("vectorCores", ""), ("ubBytes", "")]
        platform.append(("systemWorkspace", "bytes that the vendor's libraries ask for"))
        yield _write_struct("Platform", [(f"int64_t {name};", help) for name, help in platform])
        yield _write_struct("Tiling", [(f"int64_t {p.name};", p.help) for p in self.kernel.params])
        about_key = f"{KEY_STEP} x the index in kTilings + the kernel's own"
        yield _write_struct(
            "Launch",
            [
                (f"{self.struct} data;", ""),
                ("Tiling tiling;", ""),
                ("uint32_t blockDim;", ""),
                ("uint64_t tilingKey;", about_key if self.key_step else ""),
                ("uint64_t workspaceBytes;", "with the system's"),
            ],
        )
        table = [[str(v.get(p.name, 0)) for p in self.kernel.params] for v in self.served.variants]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        rows = [f"    {{{', '.join(map(str.rjust, row, widths))}}}," for row in table]
        later = ", ".join(param.name for param in self.open)
        comments = []
        if later:
            comments.append(cpp.comment(f"Chosen for each shape, and 0 here: {later}."))
        if self.kernel.params:
            comments.append(cpp.comment(", ".join(p.name for p in self.kernel.params)))
        yield "\n".join([*comments, "constexpr Tiling kTilings[] = {", *rows, "};"])

    def write_buffers(self) -> Iterator[str]:
        body = self.start_body()
        for buffer, name in name_buffers(self.kernel.buffers).items():
            name = name[0].lower() + name[1:]
            repeats = sum(other.rstrip("0123456789") == name for other in self.members.values())
            self.members[buffer] = f"{name}{repeats + 1}" if name in self.members.values() else name
        yield "struct Buffer {\n    int64_t slots;\n    int64_t bytes;  // of one slot\n};"
        yield _write_struct("Buffers", [(f"Buffer {name};", "") for name in self.members.values()])
        sizes = {name: (body(b.count), body(b.bytes)) for b, name in self.members.items()}
        body.add("Buffers buffers{};")
        for name, (slots, size) in sizes.items():
            body.add(f"buffers.{name}.slots = {slots};")
            body.add(f"buffers.{name}.bytes = {size};")
        body.add("return buffers;")
        function = body.function(f"Buffers BuffersOf({_ARGUMENTS})")
        yield f"// What the kernel passes to InitBuffer.\n{_CONSTEXPR_FROM_14}\n{function}"

    def start_body_with_totals(self) -> Body:
        """A function body that calls `BuffersOf`, and sums each memory's buffers only once."""
        known, bounds, named = dict(self.known), self.start_body(), {}
        for buffer, name in self.members.items():
            slots, size = f"buffers.{name}.slots", f"buffers.{name}.bytes"
            for text, code in (
                (slots, bounds.code(buffer.count)),
                (size, bounds.code(buffer.bytes)),
            ):
                known[text] = Code(text, code.low, code.high)
            named[buffer] = replace(buffer, count=var(slots), bytes=var(size))
        body = Body(known, self.names)
        body.add("const Buffers buffers = BuffersOf(shape, tiling, platform);", "buffers")
        for memory in self.kernel.memories:
            for phase, buffers in self.kernel.lifetimes(memory).items():
                used = let(f"{memory} {phase or ''} used", extent([named[b] for b in buffers]))
                body.alias(extent(buffers), body.code(used))
        return body

    def is_settled(self, check: Check) -> bool:
        """Whether the check depends only on parameters that are fixed before compiling."""
        platform = any(n.op == "let" and n.value in self.known for n in walk([check.holds]))
        return not platform and check.holds.names <= self.served.variants[0].keys()

    def refuse_if_hopeless(self, check: Check) -> None:
        """Raises NoTilingError if the check plainly fails for every shape in the range."""
        values = {name: int(code.low) for name, code in self.known.items()}
        values |= self.served.variants[0]
        decided = self.is_settled(check) or not self.start_body().code(check.holds).high
        if decided and not check.holds.at(values):
            breach = check.explain(values)
            prefix = f"{check.place}: " if check.place else ""
            raise NoTilingError(
                f"{prefix}no shape in the range is legal: {breach.message}.\nFix: {breach.fix}"
            )

    def write_is_legal(self) -> str:
        kernel, body = self.kernel, self.start_body_with_totals()
        tests: list[tuple[Expr, str]] = []
        for check in all_checks(kernel, self.problem.reserve):
            if check.severity == "error":
                self.refuse_if_hopeless(check)
            if not self.is_settled(check) and (
                check.severity == "error" or (not self.problem.pins and check.rule == "reserved")
            ):
                tests.append((check.holds, f"{check.rule}: {check.subject}"))
        if "ub" in kernel.memories:
            reserve = self.problem.reserve or kernel.reserves.get("ub", kernel.held_back)
            fits = kernel.used("ub") + reserve <= let("capacity(ub)", 0)
            tests.append((fits, "overflow: this platform's UB"))
        seen = {"true"}
        for holds, why in tests:
            if (text := body(holds)) not in seen:
                seen.add(text)
                body.remark(re.sub(r"(\w+) (= )?\{\1\}|\{(\w+)\}", r"\1\3", why))
                body.add_if(body(~holds), "return false;")
        body.add("return true;")
        return body.function(f"inline bool IsLegal({_ARGUMENTS})")

    def write_estimate(self) -> Iterator[str]:
        memory, total = MemorySystem(self.kernel, self.problem.cache), self.start_body()
        total.add(f"double cycles = {total(launch_cycles(self.kernel))};")
        functions: dict[str, str] = {}
        phases: list[str] = []
        for phase in self.kernel.phases:
            if (when := total(phase.when)) != "false":
                body, name = self.start_body(), f"Phase{len(phases) + 1}Cycles"
                estimate = CppEstimate(phase, self.kernel.chip, memory)
                body.add(f"return {body(estimate.build_cycles())};")
                functions |= estimate.functions
                phases.append(body.function(f"inline double {name}({_ARGUMENTS})"))
                total.add_if(when, f"cycles += {name}(shape, tiling, platform);")
        total.add("return cycles;")
        yield cpp.comment(
            "A rough model of the time, in cycles, which serves only to rank legal tilings. `miss` "
            "is the fraction of a tensor's bytes that miss L2, and `share` is a core's share of "
            "the chip's bandwidth, in cycles per byte."
        )
        yield from functions.values()
        yield from phases
        yield total.function(f"inline double EstimateCycles({_ARGUMENTS})")

    def write_launch(self) -> str:
        kernel, body = self.kernel, self.start_body()
        values = {leaf: body.code(leaf.value) for leaf in leaves(kernel.fields)}
        block_dim, key, workspace = map(
            body, (kernel.block_dim, kernel.tiling_key, kernel.workspace)
        )
        body.add("Launch launch{};")
        for leaf, code in values.items():
            if leaf.value.op != "const":
                text = f"static_cast<{leaf.type}>({code.text})"
                body.add(
                    f"launch.data.{leaf.name} = {code.text if code.type == leaf.type else text};"
                )
            elif leaf.value.value:
                body.add(f"launch.data.{leaf.name} = {format_literal(leaf.at({}), leaf.type)};")
        body.add("launch.tiling = tiling;")
        cast = block_dim if block_dim.isdecimal() else f"static_cast<uint32_t>({block_dim})"
        body.add(f"launch.blockDim = {cast};")
        body.add(f"launch.tilingKey = {key};")
        own = "" if workspace == "0" else f" + {workspace}"
        body.add(f"launch.workspaceBytes = platform.systemWorkspace{own};")
        body.add("return launch;")
        return body.function(f"inline Launch LaunchOf({_ARGUMENTS})")

    def write_chooser(self) -> Iterator[str]:
        lists = [self.write_choices(param) for param in self.open]
        if lists:
            yield _CHOICES % max(most for _, most in lists)
            yield from (function for function, _ in lists)
        limits = {f"shape.{name}": ends for name, ends in self.served.ranges.items()}
        limits |= {"platform.cubeCores": (1, MOST_CORES), "platform.vectorCores": (1, MOST_CORES)}
        limits["platform.ubBytes"] = (1, LARGEST_PARAM)
        body = self.start_body()
        for name, (low, high) in limits.items():
            body.add_if(
                f"{name} != {low}" if low == high else f"{name} < {low} || {name} > {high}",
                "return false;",
            )
        body.add("")
        body.add("bool found = false;")
        body.add("double best = 0;")
        body.add("for (const Tiling& planned : kTilings) {")
        body.indent += 4
        body.add("Tiling tiling = planned;")
        for param in self.open:
            body.add(f"for (int64_t value : {_name_lister(param)}(shape, tiling, platform)) {{")
            body.indent += 4
            body.add(f"tiling.{param.name} = value;")
        body.add("if (!IsLegal(shape, tiling, platform)) continue;")
        cost = "EstimateCycles(shape, tiling, platform)" if self.kernel.phases else "0"
        body.add(f"const double cycles = {cost};")
        body.add("if (found && cycles >= best) continue;")
        body.add("found = true;")
        body.add("best = cycles;")
        body.add("launch = LaunchOf(shape, tiling, platform);")
        if self.key_step:
            body.add(f"launch.tilingKey += {self.key_step} * (&planned - kTilings);")
        while body.indent > 4:
            body.indent -= 4
            body.add("}")
        body.add("return found;")
        yield "// False if the shape is out of range, or no tiling is legal on this platform.\n" + (
            body.function(f"inline bool ChooseTiling({_SHAPE}, {_PLATFORM}, Launch& launch)")
        )

    def write_choices(self, param: Param) -> tuple[str, int]:
        """The C++ function that lists a parameter's values, and how many there can be."""
        body, most = self.start_body(), 0
        adds = {}
        for choice in param.choices:
            numbers = next((node.value for node in walk([choice]) if node.op == "each"), ())
            adds[f"choices.Add({body(_clip(param, choice))});"] = numbers
        body.add("Choices choices;")
        for add, numbers in adds.items():
            most += max(len(numbers), 1)
            if numbers and "choice" in add.replace("choices", ""):
                body.add(f"for (int64_t choice : {{{', '.join(map(str, numbers))}}}) {{")
                body.add(f"    {add}")
                body.add("}")
            else:
                body.add(add)
        body.add("return choices;")
        return body.function(f"inline Choices {_name_lister(param)}({_ARGUMENTS})"), most


def _name_lister(param: Param) -> str:
    return f"{cpp.camel(param.name)}Choices"


def _clip(param: Param, choice: Expr) -> Expr:
    return minimum(maximum(choice, param.least), as_expr(param.most))


def _write_struct(name: str, members: list[tuple[str, str]]) -> str:
    return "\n".join([f"struct {name} {{", *(cpp.align_remarks(members) if members else ()), "};"])
