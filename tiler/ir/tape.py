"""Expressions flattened for fast evaluation, on numbers or on arrays of candidates."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from tiler.ir.expr import LONGEST_SHIFT, SCALAR_OPS, Expr, Value, as_expr, walk
from tiler.ir.ranges import bound_magnitude

Operation: TypeAlias = tuple[int, str, tuple[int, ...]]
"""The slot of its result, its name, and the slots of its operands."""
_ROOM = 1 << 62


def _where(test: Any, yes: Any, no: Any) -> Any:
    if isinstance(test, np.ndarray):
        return np.where(test, yes, no)
    return yes if test else no


def _next_pow2(value: Any) -> Any:
    below, shift = np.maximum(value, 1) - 1, 1
    while np.any(lower := below >> shift):
        below, shift = below | lower, 2 * shift
    return below + 1


_ARRAY_OPS: dict[str, Callable[..., Any]] = {
    **SCALAR_OPS,
    "min": np.minimum,
    "max": np.maximum,
    "ceil": np.ceil,
    "where": _where,
    "next_pow2": _next_pow2,
    "nonzero": lambda a: _where(a == 0, 1, a),
    "<<": lambda a, b: a << np.minimum(np.maximum(b, 0), LONGEST_SHIFT),
}


def _magnitude(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return max(-int(value.min()), int(value.max()))
    return abs(int(value))


def _unbounded(op: str, operands: list[Any]) -> Any:
    """With Python's integers, and back to machine ones if the result allows."""
    result = np.frompyfunc(SCALAR_OPS[op], len(operands), 1)(
        *(np.asarray(operand, object) for operand in operands)
    )
    if all(type(each) is bool for each in result.flat):
        return result.astype(bool)
    return result.astype(np.int64) if _magnitude(result) < _ROOM else result


class Tape:
    """Evaluates several expressions together, and what they share only once."""

    def __init__(self, outputs: Iterable[Value]) -> None:
        self._start: list[Any] = []
        self._inputs: list[tuple[int, str]] = []
        self._code: list[Operation] = []
        slots: dict[object, int] = {}
        seen: dict[Expr, int] = {}
        roots = [as_expr(output) for output in outputs]
        for node in walk(roots):
            if node.op == "let":
                seen[node] = seen[node.args[0]]
                continue
            args = tuple(map(seen.__getitem__, node.args))
            key = (node.op, args or (type(node.value), node.value))
            if (slot := slots.get(key)) is None:
                slot = slots[key] = self._append(node, args)
            seen[node] = slot
        self._outputs = [seen[root] for root in roots]
        self.length, self.outputs = len(self._code), len(roots)
        self.names = tuple(name for _, name in self._inputs)

    def _append(self, node: Expr, args: tuple[int, ...]) -> int:
        index = len(self._start)
        self._start.append(np.array(node.value)[:, None] if node.op == "each" else node.value)
        if node.op == "var":
            self._inputs.append((index, node.value))
        elif args:
            self._code.append((index, node.op, args))
        return index

    @cached_property
    def _for_arrays(self) -> tuple[list[Operation], list[int]]:
        """The code and the outputs, where each result replaces one that is no longer needed, so
        that few arrays stay alive."""
        last_use = {arg: index for index, _, args in self._code for arg in args}
        for output in self._outputs:
            last_use.pop(output, None)
        places: dict[int, int] = {}
        free: list[int] = []
        code = []
        for index, op, args in self._code:
            operands = tuple([places.get(arg, arg) for arg in args])
            free += [places[a] for a in set(args) if a in places and last_use.get(a) == index]
            places[index] = free.pop() if free else index
            code.append((places[index], op, operands))
        return code, [places.get(output, output) for output in self._outputs]

    def export(self) -> tuple[list[Any], list[tuple[int, str]], list[Operation], list[int]]:
        """For another evaluator: the slots' first values, the inputs, the code and the outputs."""
        return self._start, self._inputs, self._code, self._outputs

    def __call__(self, values: Mapping[str, Any]) -> list[Any]:
        """Exact results, for plain numbers."""
        return self._run(values, SCALAR_OPS, self._code, self._outputs)

    def on_arrays(self, values: Mapping[str, Any]) -> list[Any]:
        """Results for any mix of numbers and arrays that broadcast together."""
        return self._run(values, _ARRAY_OPS, *self._for_arrays)

    def exactly(self, values: Mapping[str, Any]) -> list[Any]:
        """As `on_arrays`, for whole numbers, and no result wraps around."""
        slots = self._start.copy()
        for index, name in self._inputs:
            slots[index] = values[name]
        code, outputs = self._for_arrays
        sizes = [0 if slot is None else _magnitude(slot) for slot in slots]
        for index, op, args in code:
            operands = [slots[arg] for arg in args]
            if np.ndarray not in map(type, operands):
                slots[index] = SCALAR_OPS[op](*operands)
                sizes[index] = abs(slots[index])
                continue
            size = bound_magnitude(op, *[sizes[arg] for arg in args])
            if size >= _ROOM:
                size = bound_magnitude(op, *map(_magnitude, operands))
            slots[index] = _ARRAY_OPS[op](*operands) if size < _ROOM else _unbounded(op, operands)
            sizes[index] = size if size < _ROOM else _magnitude(slots[index])
        return [slots[index] for index in outputs]

    def _run(
        self,
        values: Mapping[str, Any],
        ops: dict[str, Callable[..., Any]],
        code: list[Operation],
        outputs: list[int],
    ) -> list[Any]:
        slots = self._start.copy()
        for index, name in self._inputs:
            slots[index] = values[name]
        for index, op, args in code:
            if len(args) == 2:
                slots[index] = ops[op](slots[args[0]], slots[args[1]])
            elif len(args) == 3:
                slots[index] = ops[op](slots[args[0]], slots[args[1]], slots[args[2]])
            else:
                slots[index] = ops[op](*[slots[arg] for arg in args])
        return [slots[index] for index in outputs]
