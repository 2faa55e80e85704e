"""Gives a description's expressions their values, as the kernel would get them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from tiler.ir.expr import Expr, Value, apply, as_expr, signature
from tiler.ir.kernel import Kernel
from tiler.ir.tape import Tape


class Binding:
    """A kernel knows its shape and tiling only through TilingData. So wherever a step uses the
    formula of a field, it gets that field's value, which a plan file may have changed."""

    def __init__(
        self, kernel: Kernel, values: Mapping[str, Any], changes: Mapping[str, Any]
    ) -> None:
        self.values = values
        self.fields_read: set[str] = set()
        self._bound: dict[Expr, Expr] = {}
        self._fields: dict[int, tuple[str, Any]] = {}
        if changes:
            # The tensors keep their true shapes, so no run can vouch for a field that is a side.
            given = (each for each in kernel.tensors if each.role != "workspace")
            sides = {signature(side) for each in given for side in each.shape}
            formulas = [each for each in kernel.fields if each.value.names]
            formulas = [each for each in formulas if signature(each.value) not in sides]
            for field in sorted(formulas, key=lambda field: field.name in changes):
                value = changes.get(field.name, field.at(values))
                self._fields[signature(field.value)] = field.name, value

    def bind(self, value: Value) -> Expr:
        """With only the variables of tasks and loops left in it."""
        node = as_expr(value)
        if node not in self._bound:
            self._bound[node] = self._bind(node)
        return self._bound[node]

    def _bind(self, node: Expr) -> Expr:
        if self._fields and node.names and (field := self._fields.get(signature(node))):
            self.fields_read.add(field[0])
            return as_expr(field[1])
        if node.op == "var":
            return as_expr(self.values[node.value]) if node.value in self.values else node
        if node.op == "let":
            return self.bind(node.args[0])
        if not node.args:
            return node
        return apply(node.op, *map(self.bind, node.args))

    def number(self, value: Value) -> Any:
        return self.bind(value).at({})

    def compile(self, values: Iterable[Value]) -> Tape:
        return Tape(map(self.bind, values))
