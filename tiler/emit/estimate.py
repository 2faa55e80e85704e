"""The simulator's closed formula, with the parts that repeat written once as C++ functions."""

from collections.abc import Mapping
from dataclasses import replace

from tiler.emit import cpp
from tiler.emit.formulas import Body, Code, call
from tiler.ir import expr as e
from tiler.ir.chip import Chip
from tiler.ir.expr import Expr, Value
from tiler.ir.program import Copy, Phase, Tensor
from tiler.sim.costs import miss_name, price_step, share_name
from tiler.sim.estimate import Estimate
from tiler.sim.memory import MemorySystem
from tiler.sim.wiring import Op

_LARGEST = """\
constexpr double Largest(double only) { return only; }
template <class... Rest>
constexpr double Largest(double first, double second, Rest... rest)
{
    return Largest(first < second ? second : first, rest...);
}"""


class CppEstimate(Estimate):
    def __init__(self, phase: Phase, chip: Chip, memory: MemorySystem) -> None:
        super().__init__(phase, chip, memory)
        self._chip = chip
        self.functions = {"Largest": _LARGEST}
        """The C++ functions that the formula calls, by name."""

    def take_largest(self, *values: Expr) -> Expr:
        return call("Largest", *values)

    def price(self, op: Op, sizes: Mapping[str, Value]) -> Expr:
        copy, tensor = op.step, op.tensor
        if not isinstance(copy, Copy) or tensor is None:
            return super().price(op, sizes)
        name = cpp.camel(" to ".join(copy.route))
        if copy.atomic:
            name += "Atomic"
        if op.drains:
            name += "Drained"
        name += "RowsCycles" if copy.strides else "Cycles"
        if name not in self.functions:
            self.functions[name] = self._write_copy_function(name, copy, tensor, op.drains)
        rows, length = copy.rows.given(sizes), copy.row_bytes.given(sizes)
        numbers = [rows * length]
        if copy.strides:
            strides = [stride.given(sizes) for stride in copy.strides]
            grain = e.minimum(*(e.apply("low_bit", stride) for stride in strides))
            numbers = [rows, length, strides[0], grain]
        share = e.let(f"{tensor.name} share", self.shares[share_name(tensor)])
        return call(name, *numbers, self.shares[miss_name(tensor)], share * op.issuers)

    def _write_copy_function(self, name: str, copy: Copy, tensor: Tensor, drains: bool) -> str:
        general = replace(copy, rows=e.as_expr(1), row_bytes=e.var("bytes"))
        numbers = ["bytes"]
        if copy.strides:
            general = replace(
                general, rows=e.var("rows"), strides=(e.var("pitch"), e.var("stride"))
            )
            numbers = ["rows", "bytes", "pitch", "stride"]
        known = {each: Code(each, 1, 1 << 31) for each in numbers}
        known[miss_name(tensor)] = Code("miss", 0, 1, "double")
        known[share_name(tensor)] = Code("share", 0, 1e30, "double")
        body = Body(known)
        body.add(f"return {body(price_step(general, self._chip, 1, drains=drains))};")
        taken = ", ".join(f"int64_t {each}" for each in numbers)
        return body.function(f"inline double {name}({taken}, double miss, double share)")
