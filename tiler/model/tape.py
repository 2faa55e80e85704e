"""Expressions flattened for fast evaluation, on numbers or on arrays of candidates."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from tiler.model.expr import SCALAR_OPS, Expr, Value, as_expr


def _where(test: Any, yes: Any, no: Any) -> Any:
    if isinstance(test, np.ndarray):
        return np.where(test, yes, no)
    return yes if test else no


_ARRAY_OPS: dict[str, Callable[..., Any]] = {
    **SCALAR_OPS,
    "min": np.minimum,
    "max": np.maximum,
    "ceil": np.ceil,
    "ceil_div": lambda a, b: (a + (b - 1)) // b,
    "align_up": lambda a, b: (a + (b - 1)) // b * b,
    "where": _where,
}


class Tape:
    """Evaluates several expressions together, and what they share only once."""

    def __init__(self, outputs: Iterable[Value]) -> None:
        self._start: list[Any] = []
        self._inputs: list[tuple[int, str]] = []
        self._code: list[tuple[int, str, tuple[int, ...]]] = []
        slots: dict[object, int] = {}
        seen: dict[Expr, int] = {}

        def slot(node: Expr) -> int:
            if node not in seen:
                args = tuple(map(slot, node.args))
                key = (node.op, args, type(node.value), node.value)
                if key not in slots:
                    slots[key] = self._append(node, args)
                seen[node] = slots[key]
            return seen[node]

        self._outputs = [slot(as_expr(output)) for output in outputs]
        self.names = tuple(name for _, name in self._inputs)

    def _append(self, node: Expr, args: tuple[int, ...]) -> int:
        index = len(self._start)
        self._start.append(np.array(node.value)[:, None] if node.op == "each" else node.value)
        if node.op == "var":
            self._inputs.append((index, node.value))
        elif args:
            self._code.append((index, node.op, args))
        return index

    def __call__(self, values: Mapping[str, Any]) -> list[Any]:
        """Exact results, for plain numbers."""
        return self._run(values, SCALAR_OPS)

    def on_arrays(self, values: Mapping[str, Any]) -> list[Any]:
        """Results for any mix of numbers and arrays that broadcast together."""
        return self._run(values, _ARRAY_OPS)

    def _run(self, values: Mapping[str, Any], ops: dict[str, Callable[..., Any]]) -> list[Any]:
        slots = self._start.copy()
        for index, name in self._inputs:
            slots[index] = values[name]
        for index, op, args in self._code:
            if len(args) == 2:
                slots[index] = ops[op](slots[args[0]], slots[args[1]])
            else:
                slots[index] = ops[op](*[slots[arg] for arg in args])
        return [slots[index] for index in self._outputs]
