"""Evaluates casts and `sizeof`, and binds references."""

from __future__ import annotations

import re
from abc import abstractmethod
from dataclasses import replace

from tiler.frontends.ascendc.arithmetic import (
    Number,
)
from tiler.frontends.ascendc.operators import Operators
from tiler.frontends.ascendc.state import BY_HAND, DESCRIBE
from tiler.frontends.ascendc.syntax import (
    ON_CHIP,
    Node,
    child,
    first_part,
    name_after,
)
from tiler.frontends.ascendc.values import (
    NULL,
    UNSET,
    Braces,
    Cell,
    Input,
    Object,
    Pointer,
    Type,
    Unknown,
    Value,
    find_type_of,
    measure_dtype,
)
from tiler.ir.expr import as_expr


class Casts(Operators):
    @abstractmethod
    def give_up(self, node: Node, why: str) -> Cell: ...

    @abstractmethod
    def destroy(self, value: Value) -> None: ...

    def cast(self, cell: Cell, to: Node | Type, node: Node) -> Cell:
        meant = to if isinstance(to, Type) else self.evaluate(child(to, "type") or to)
        if not isinstance(meant, Type | Input | Unknown):
            return self.give_up(node, "brackets round a value look like a cast")
        kind = to if isinstance(to, Type) else self.as_type(self.evaluate(to))
        value, name = self.state.read(cell), name_after(node)
        if isinstance(to, Node) and ON_CHIP in to.qualifiers and self._is_formula(value):
            self.state.decline(f"not analysed: {BY_HAND}", DESCRIBE, node)
        if kind.reference:
            return self.bind_reference(name, cell, kind, const=kind.const)
        if kind.name == "void":
            return self.hold(UNSET)
        return self._make_temporary(name, value, kind)

    def _make_temporary(self, name: str, value: Value, kind: Type) -> Cell:
        made = self.convert(name, value, kind)
        self.destroy(made)
        return self.state.make_cell(name, made, kind)

    def _is_formula(self, value: Value) -> bool:
        """Whether it is a number that does not come from a tensor's own address."""
        if not isinstance(value, Number) or value is NULL:
            return False
        return all(self.state.symbols[name].kind != "unknown" for name in value.expr.names)

    def bind_reference(self, name: str, cell: Cell, kind: Type, const: bool) -> Cell:
        """The cell that a reference of that type stands for."""
        value, plain = self.state.read(cell), replace(kind, reference=False)
        if kind.unfollowed:
            self.state.lose(cell, "it is bound to a type that is not followed")
            return self.state.make_unknown_cell(name, "its type is not followed")
        if isinstance(value, Object) and kind.cls in value.scopes:
            return Cell(cell.name, value, plain, cell.born, cell.constant, array=cell.array)
        if isinstance(value, Input) and self.may_convert(value, kind):
            return self._make_temporary(name, value, plain)
        if isinstance(value, Input) and kind.cls and not (cell.type and cell.type.cls):
            cell.type = plain  # the struct of a TilingData is learnt from its first use
            return cell
        is_temporary = cell.type is None and not cell.lost and not isinstance(value, Object)
        if isinstance(value, Braces) or (kind.cls and isinstance(value, Number | Pointer | Object)):
            return self._make_temporary(name, value, plain)
        held = find_type_of(value) if isinstance(value, Number) else cell.type
        if kind.dtype and (held is None or held.dtype is not kind.dtype):
            if not const and not is_temporary and held and held.dtype:
                self.state.lose(cell, "it is bound to a reference of another type")
            if const or is_temporary:
                copy = self.state.make_cell(name, self.store(name, value, plain), plain)
                if not is_temporary and not (held and held.dtype):
                    cell.doubles += (copy,)
                return copy
        return cell

    def compute_sizeof(self, node: Node) -> Value:
        """`sizeof` of a dtype, of a pointer, or of a plain variable of either."""
        operand = child(node, "type") or child(node, "value")
        while operand is not None and operand.type == "parenthesized_expression":
            operand = first_part(operand)
        kind = None
        if (
            operand is not None
            and "..." not in node.text
            and not re.search(r"[+=(]|-(?!>)", operand.text)
        ):
            is_array_type = operand.type == "type_descriptor" and operand.declarator.sizes
            kind = None if is_array_type else self._find_measured_type(self.locate(operand))
        if kind is not None and kind.target:
            return Number(as_expr(8), 64, signed=False)
        if kind is None or kind.code is None:
            why = "only the size of a dtype or a pointer is worked out"
            return self.state.make_unknown(f"sizeof_{name_after(node)}", why)
        return Number(measure_dtype(kind), 64, signed=False)

    def _find_measured_type(self, cell: Cell) -> Type | None:
        value = cell.value
        if cell.type is not None:
            return None if isinstance(value, Object) else cell.type
        if isinstance(value, Type | Input) or (isinstance(value, Unknown) and not cell.lost):
            return self.as_type(value)
        return None
