"""A closed formula for a kernel's time, with which host code chooses a tiling at run time.

It takes the simulator's step costs, but no schedule. Every tile has the mean size. A core takes as
long as its busiest pipe or buffer, plus one pass through all the other steps to fill and drain.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from tiler.emit import cpp
from tiler.emit.formulas import Body, Code, call
from tiler.ir import expr as e
from tiler.ir.expr import Expr, Value
from tiler.ir.kernel import Kernel
from tiler.ir.program import Buffer, Compute, Copy, Loop, Phase, Step, Tensor, unit_of
from tiler.sim.costs import miss_name, share_name, step_cycles
from tiler.sim.memory import MemorySystem
from tiler.sim.wiring import Wiring

_LARGEST = """\
constexpr double Largest(double only) { return only; }
template <class... Rest>
constexpr double Largest(double first, double second, Rest... rest)
{
    return Largest(first < second ? second : first, rest...);
}"""


@dataclass(frozen=True)
class _Run:
    """A step of a task, with its sizes."""

    step: Step
    sizes: Mapping[str, Value]
    times: Expr
    """On the busiest core."""
    issuers: int


class Estimate:
    def __init__(self, kernel: Kernel, cache: str) -> None:
        self._kernel, self._chip = kernel, kernel.chip
        self._memory = MemorySystem(kernel, cache)
        self.functions = {"Largest": _LARGEST}
        """The C++ functions that the formulas call."""

    def phase_cycles(self, phase: Phase) -> Expr:
        wiring = Wiring(phase, self._chip)
        tasks = e.let("tasks", phase.tasks)
        cores = e.let("busy cores", e.maximum(e.minimum(phase.cores, tasks), 1))
        waves = e.let("waves", e.ceil_div(tasks, cores))
        sizes: dict[str, Value] = {}
        for axis in phase.axes:
            whole = e.minimum(axis.extent, axis.whole[1])
            mean = e.where(waves > 1, e.ceil_div(axis.extent, axis.count), whole)
            sizes[axis.size.value] = size = e.let(f"{_about(axis.extent)} per task", mean)
            if axis.start is not None:  # tasks that grow are dealt in mirrored pairs
                last = e.maximum(axis.extent - size, 0)
                sizes[axis.start.value] = e.let("start", e.where(waves > 1, last // 2, last))
                waves = e.let("turns", e.where(waves > 1, 2 * e.ceil_div(tasks, 2 * cores), 1))
        runs = list(
            self._runs(phase.body, sizes, e.let("task runs", e.apply("ceil", waves)), wiring)
        )

        moved: dict[Tensor, Expr] = {}
        for run in runs:
            if isinstance(run.step, Copy) and (tensor := run.step.tensor):
                size = (run.step.rows * run.step.row_bytes).given(run.sizes)
                moved[tensor] = moved.get(tensor, 0) + run.times * size * run.issuers
        moved = {
            tensor: e.let(f"{tensor.name} bytes", size * tasks / waves)
            for tensor, size in moved.items()
        }
        misses = {
            tensor: e.let(
                f"{tensor.name} miss", e.minimum(self._memory.miss_bytes(tensor) / size, 1.0)
            )
            for tensor, size in moved.items()
        }
        costs = [e.let(_title(run.step), self._cycles(run, misses, cores)) for run in runs]

        loads = []
        for index, pipe in enumerate(wiring.pipes):
            mine = [
                (run, cost)
                for run, cost in zip(runs, costs, strict=True)
                if wiring.pipe_of(run.step) == index
            ]
            work = e.total((run.times - 1) * cost for run, cost in mine)
            loads.append(e.let(f"{pipe} cycles", work))
        for buffer in dict.fromkeys(tile.buffer for run in runs for tile in run.step.tiles):
            loads += self._held(buffer, list(zip(runs, costs, strict=True)))
        latency = sum(map(self._latency, {run.step for run in runs}))
        core = e.let("one pass", e.total(costs) + latency)
        l2 = e.let("l2 floor", e.total(moved.values()) / self._memory.l2_rate)
        missed = e.total(moved[tensor] * miss for tensor, miss in misses.items())
        memory = e.let("memory floor", missed / self._memory.memory_rate)
        return e.maximum(core + call("Largest", *loads), l2, memory)

    def _runs(
        self, body: list[Step | Loop], sizes: dict[str, Value], times: Expr, wiring: Wiring
    ) -> Iterator[_Run]:
        for node in body:
            if isinstance(node, Loop):
                extent, name = node.extent.given(sizes), _about(node.tile)
                trips = e.let(f"{name} trips", e.ceil_div(extent, node.tile.given(sizes)))
                inner = {**sizes, node.size.value: e.let(f"{name} mean", e.ceil_div(extent, trips))}
                runs = e.let(f"{name} runs", e.apply("ceil", times * trips))
                yield from self._runs(node.body + node.late, inner, runs, wiring)
            else:
                many = wiring.two_cores and unit_of(node) == "vector"
                yield _Run(node, sizes, times, self._chip.vectors_per_core if many else 1)

    def _latency(self, step: Step) -> int:
        return self._chip.path(*step.route).latency if isinstance(step, Copy) else 0

    def _held(self, buffer: Buffer, costs: list[tuple[_Run, Expr]]) -> list[Expr]:
        """A slot is held while it is filled and used, so its slots limit the pace too."""
        uses = [(run, cost) for run, cost in costs if buffer in (t.buffer for t in run.step.tiles)]
        if not any(self._latency(run.step) for run, _ in uses):
            return []
        held = e.total((r.times - 1) * (cost + self._latency(r.step)) for r, cost in uses)
        return [e.let(f"{buffer.memory} {buffer.name} held", held / e.maximum(buffer.count, 1))]

    def _cycles(self, run: _Run, misses: Mapping[Tensor, Expr], cores: Expr) -> Expr:
        step = run.step
        if not isinstance(step, Copy) or step.tensor is None:
            return step_cycles(step, self._chip, run.issuers).given(run.sizes)
        name = cpp.camel(" to ".join(step.route)) + ("RowsCycles" if step.strides else "Cycles")
        if name not in self.functions:
            self.functions[name] = self._copy_function(name, step, step.tensor)
        rows, length = step.rows.given(run.sizes), step.row_bytes.given(run.sizes)
        sizes = [rows * length]
        if step.strides:
            grains = (e.apply("low_bit", stride.given(run.sizes)) for stride in step.strides)
            sizes = [rows, length, e.minimum(*grains)]
        return call(name, *sizes, misses[step.tensor], cores * run.issuers)

    def _copy_function(self, name: str, copy: Copy, tensor: Tensor) -> str:
        rows, stride, miss = e.var("rows"), e.var("stride"), e.var("miss")
        general = replace(copy, rows=e.as_expr(1), row_bytes=e.var("bytes"))
        if copy.strides:
            general = replace(general, rows=rows, strides=(stride,))
        shares = self._memory.variables({tensor: miss}, e.var("cores"))
        shares = {
            miss_name(tensor): miss,
            share_name(tensor): e.let("share", shares[share_name(tensor)]),
        }
        numbers = ("rows", "bytes", "stride") if copy.strides else ("bytes",)
        known = {each: Code(each, 1, 1 << 31) for each in (*numbers, "cores")}
        body = Body({**known, "miss": Code("miss", 0, 1, "double")})
        body.add(f"return {body(step_cycles(general, self._chip, 1).given(shares))};")
        taken = ", ".join(f"int64_t {each}" for each in numbers)
        return body.function(f"inline double {name}({taken}, double miss, int64_t cores)")


def _about(size: Expr) -> str:
    """A word for a loop or an axis."""
    return str(size.value) if size.op in ("var", "let") and size.value[0] != "_" else "piece"


def _title(step: Step) -> str:
    if isinstance(step, Copy):
        return f"{step.tiles[0].buffer.name} to {step.route[1]}"
    return "vector step" if isinstance(step, Compute) else type(step).__name__
