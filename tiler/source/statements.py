"""Runs C++ statements. Both sides of an open branch are run, and their effects merged."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from tree_sitter import Node

from tiler.model.expr import Expr, apply, as_expr, ceil_div, maximum
from tiler.source.calls import Calls
from tiler.source.index import Variable, assigned, child, parts, text, variables
from tiler.source.state import NOTHING
from tiler.source.values import FALSE, TRUE, Cell, Given, Number, Object, Type

MAX_TURNS = 70
SHORT_LOOP = 300
"""Characters. A longer loop that allocates nothing is not run."""
_LOOPS = ("for_statement", "while_statement", "do_statement", "for_range_loop")
_DIRECTIONS = {"<": ("++", "+="), "<=": ("++", "+="), ">": ("--", "-="), ">=": ("--", "-=")}


class Machine(Calls):
    def execute(self, node: Node | None, flags: Sequence[Cell] = ()) -> None:
        """`flags` are the cells that `break` and `continue` clear."""
        if node is None:
            return
        self.state.step()
        match node.type:
            case "compound_statement" | "else_clause" | "ERROR" | "attributed_statement":
                self.frame.blocks.append({})
                self.sequence(parts(node), flags)
                self.frame.blocks.pop()
            case "declaration" | "type_definition":
                for variable in variables(node):
                    self.frame.blocks[-1][variable.name] = self.declared(variable)
            case "enum_specifier":
                value = as_expr(-1)
                for each in parts(child(node, "body")):
                    name, start = text(child(each, "name")), child(each, "value")
                    value = self.number(start).value if start else value + 1
                    self.frame.blocks[-1][name] = Cell(name, Number(value, 32))
            case "using_declaration" if "namespace" not in text(node).split():
                name, meant = self.split(parts(node)[-1])[1], self.evaluate(parts(node)[-1])
                if isinstance(meant, Number):
                    self.frame.blocks[-1][name] = Cell(name, meant)
            case "alias_declaration":
                name = text(child(node, "name"))
                self.frame.blocks[-1][name] = Cell(
                    name, self.as_type(self.evaluate(child(node, "type")))
                )
            case "if_statement" | "switch_statement":
                self.frame.blocks.append({})
                self.execute(child(child(node, "condition"), "initializer"))
                (self.branch if node.type == "if_statement" else self.switch)(node, flags)
                self.frame.blocks.pop()
            case "init_statement":
                self.sequence(parts(node), flags)
            case "labeled_statement":
                self.label(node)
                self.sequence(parts(node), flags)
            case "return_statement":
                self.state.assign(self.frame.result, self.evaluate(next(iter(parts(node)), None)))
                self.state.stop(self.frame.running)
            case "break_statement" | "continue_statement" if flags:
                self.state.stop(flags[node.type == "continue_statement"])
            case kind if kind in _LOOPS:
                self.frame.blocks.append({})
                self.loop(node)
                self.frame.blocks.pop()
            case "expression_statement":
                self.evaluate(next(iter(parts(node)), None))
            case kind if kind.endswith("_expression"):
                self.evaluate(node)
            case _:
                self.skip(node)

    def declared(self, variable: Variable) -> Cell:
        meant = self.variable(variable.value) if variable.indirect else None
        if meant and (isinstance(meant.value, Number) or (meant.type and meant.type.dtype)):
            return meant  # a reference or a pointer to a number is another name for it
        value, kind = self.initialised(variable)
        blank = variable.value is None and isinstance(value, Given) and kind and kind.dtype
        return Cell(variable.name, NOTHING if blank else value, kind)

    def branch(self, node: Node, flags: Sequence[Cell]) -> None:
        yes, no = (
            partial(self.execute, child(node, s), flags) for s in ("consequence", "alternative")
        )
        self.either(self.number(child(node, "condition")).truth, yes, no)

    def label(self, node: Node) -> None:
        """A `goto` is not taken, so what it may skip or repeat is not trusted."""
        for jump in _jumps_to(node):
            start, end = sorted((jump, node.start_byte))
            between = self.index.source.encode(errors="replace")[start:end].decode(errors="replace")
            self.forget(between)
            if self.index.resets(between) or (jump == end and self.index.allocates(between)):
                self.state.skipped[self.place(node)] = None

    def either(self, test: Expr, yes: partial[None], no: partial[None] | None = None) -> None:
        if test.names:
            self.state.branch(test, yes, no or (lambda: None))
        elif side := yes if test.at({}) else no:
            side()

    def going(self, flags: Sequence[Cell]) -> list[Expr]:
        return [self.state.number(cell.value).truth for cell in (self.frame.running, *flags)]

    def sequence(self, nodes: Sequence[Node], flags: Sequence[Cell]) -> None:
        for at, node in enumerate(nodes):
            before = self.going(flags)
            self.execute(node, flags)
            changed = [
                now for now, was in zip(self.going(flags), before, strict=True) if now is not was
            ]
            if changed:
                self.either(_all(changed), partial(self.resume, nodes[at + 1 :], flags))
                return

    def resume(self, nodes: Sequence[Node], flags: Sequence[Cell]) -> None:
        """On the paths that have not left."""
        for cell in (self.frame.running, *flags):
            self.state.assign(cell, Number(TRUE, 1))
        self.sequence(nodes, flags)

    def switch(self, node: Node, flags: Sequence[Cell]) -> None:
        value, cases = self.number(child(node, "condition")).value, parts(child(node, "body"))
        bodies = [[n for n in parts(case) if n != child(case, "value")] for case in cases]
        order = sorted(range(len(cases)), key=lambda at: child(cases[at], "value") is None)

        def attempt(turn: int) -> None:
            if turn < len(order):
                label = child(cases[order[turn]], "value")
                inner = [
                    Cell("break", Number(TRUE, 1)),
                    *(flags[1:] or [Cell("continue", Number(TRUE, 1))]),
                ]
                run = partial(
                    self.sequence, [n for body in bodies[order[turn] :] for n in body], inner
                )
                self.either(
                    value.eq(self.number(label).value) if label else TRUE,
                    run,
                    partial(attempt, turn + 1),
                )

        attempt(0)

    def loop(self, node: Node) -> None:
        """Runs the turns that are certain. What is left is run once, on unknown values."""
        self.execute(child(node, "initializer"))
        condition, body = child(node, "condition"), child(node, "body")
        allocates = self.index.allocates(text(node))
        test = self.state.number(self.opaque(node)).truth
        for turn in range(MAX_TURNS * (node.type != "for_range_loop")):
            first = node.type == "do_statement" and not turn
            test = TRUE if condition is None or first else self.number(condition).truth
            if not test.names and not test.at({}):
                return
            if test.names or not (first or allocates or len(text(node)) < SHORT_LOOP):
                break
            flags = _loop_flags()
            self.execute(body, flags)
            going = _all(self.going(flags[:1]))
            if not going.names and not going.at({}):
                return
            self.either(going, partial(self.execute, child(node, "update")))
            if going.names:
                test = going
                break
        times = self.turns_left(node) if allocates else None
        self.forget(text(node))
        if times is not None:
            with self.state.repeated(times):
                self.either(test, partial(self.execute, body, _loop_flags()))
            self.forget(text(node))
        elif "return" in text(body):
            self.state.assign(self.frame.result, self.opaque(node))
            self.either(
                self.state.number(self.state.unknown("returns", object())).truth,
                partial(self.state.stop, self.frame.running),
            )

    def turns_left(self, node: Node) -> Expr:
        """Of a `for` that counts up or down to a bound."""
        condition, update = child(node, "condition"), child(node, "update")
        op, step = text(child(condition, "operator")), text(child(update, "operator"))
        counter, bound = child(condition, "left"), child(condition, "right")
        if (
            step not in _DIRECTIONS.get(op, ())
            or assigned(text(update)) != {text(counter)}
            or assigned(text(child(node, "body"))) & {text(counter), text(bound)}
        ):
            return self.state.number(self.state.unknown("loop_count", node.id)).value
        low, high = (counter, bound) if op[0] == "<" else (bound, counter)
        left = self.number(high).value - self.number(low).value + int("=" in op)
        stride = self.number(child(update, "right")).value if "=" in step else 1
        return maximum(ceil_div(left, apply("nonzero", stride)), 0)

    def forget(self, source: str) -> None:
        """Every number that the code may assign becomes unknown."""
        own, *callees = self.index.with_callees(source)
        names = assigned(own) | self.index.lent(own)
        cells = [self.cell(name) for name in sorted(names)]
        cells += [cell for cell in self.state.fields.values() if cell.name in names]
        members = names.union(*map(assigned, callees), *map(self.index.lent, callees))
        objects = [
            self.frame.this,
            *(c.value for block in self.frame.blocks for c in block.values()),
        ]
        for owner in (each for each in objects if isinstance(each, Object)):
            inner = [
                c.value
                for c in owner.cells.values()
                if isinstance(c.value, Object) and not c.value.array
            ]
            cells += [
                c for each in (owner, *inner) for name, c in each.cells.items() if name in members
            ]
        for cell in dict.fromkeys(filter(None, cells)):
            if isinstance(cell.value, Object) and cell.value.array:
                cell.value.cells = {
                    n: c for n, c in cell.value.cells.items() if isinstance(c.value, Object)
                }
            elif not isinstance(cell.value, Object | Type):
                self.state.assign(cell, self.state.unknown(cell.name, object()))


def _jumps_to(label: Node) -> list[int]:
    """The offset of each `goto` that names it."""
    around = label
    while around.parent is not None and around.type != "function_definition":
        around = around.parent
    jump = rf"\bgoto\s+{re.escape(text(child(label, 'label')))}\b".encode()
    return [around.start_byte + found.start() for found in re.finditer(jump, around.text or b"")]


def _all(tests: Sequence[Expr]) -> Expr:
    result = TRUE
    for test in tests:
        result = result & test
    return result if result.names or result.at({}) else FALSE


def _loop_flags() -> list[Cell]:
    return [Cell(name, Number(TRUE, 1)) for name in ("break", "continue")]
