"""Runs C++ statements and calls. Both sides of an open branch are run, and their effects merged."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tree_sitter import Node

from tiler.model.expr import Expr, apply, as_expr, ceil_div, maximum, signature
from tiler.source.allocate import allocate
from tiler.source.expressions import Expressions
from tiler.source.index import (
    Class,
    Function,
    Variable,
    assigned,
    child,
    declarator,
    parts,
    text,
    variables,
)
from tiler.source.names import is_tiling
from tiler.source.state import NOTHING, Frame
from tiler.source.values import FALSE, TRUE, Cell, Given, Number, Object, Type, Value

MAX_TURNS = 70
LAUNCH_VALUES = (
    "GetBlockNum",
    "GetBlockIdx",
    "GetSubBlockIdx",
    "GetSubBlockNum",
    "GetTaskRation",
    "GetTaskRatio",
)
_CASTS = ("static_cast", "reinterpret_cast", "const_cast")
_LOOPS = ("for_statement", "while_statement", "do_statement", "for_range_loop")


class Machine(Expressions):
    # Declarations

    def initialised(self, variable: Variable) -> tuple[Value, Type | None]:
        name, start = variable.name, variable.value
        if variable.type is None:  # an alias
            return self.state.stored(name, self.as_type(self.evaluate(start)), None), None
        kind = self.type(variable.type) or Type("")
        listed = start is not None and start.type in (
            "initializer_list",
            "argument_list",
            "parameter_list",
        )
        nodes = (
            [
                child(n, "type") or n if n.type == "parameter_declaration" else n
                for n in parts(start)
            ]
            if listed
            else [start]
            if start
            else []
        )
        if variable.array:
            array = Object(name, kind, array=True)
            for at, node in enumerate(nodes):
                array.cells[str(at)] = Cell(
                    name, self.state.stored(name, self.evaluate(node), kind), kind
                )
            return array, None
        if start is None and is_tiling(kind) and (variable.indirect or kind.cls is None):
            return Given((name,), root=True), None
        if (
            kind.code is None
            and kind.name != "auto"
            and (listed or not start)
            and not variable.indirect
        ):
            return self.construct(name, kind, nodes), None
        if not nodes:
            if variable.indirect and kind.name in ("TBufPool", "TPipe"):
                return Object(name, kind), None
            blank = Number(as_expr(0), 32) if listed else self.state.unknown(name)
            return self.state.stored(name, blank, None), kind if not variable.indirect else None
        plain = None if variable.indirect else kind
        return self.state.stored(name, self.evaluate(nodes[0]), plain), plain

    def construct(self, name: str, kind: Type, nodes: Sequence[Node]) -> Object:
        made = self.instance(name, kind)
        if kind.name == "TPipe" and len(self.frame.blocks) > 1:
            self.state.pipe.reset(self.state.reached)
        if kind.cls and (
            constructor := self.overload(kind.cls.methods.get(kind.cls.name, ()), nodes)
        ):
            self.invoke(constructor, made, nodes)
        elif kind.cls:
            fields = (n for n, member in kind.cls.members.items() if not member.constant)
            for field, node in zip(fields, nodes, strict=False):
                if node.type == "initializer_pair":
                    field, node = text(parts(node)[0]).lstrip("."), parts(node)[-1]
                if cell := self.member(made, field):
                    self.state.assign(
                        cell, self.state.stored(field, self.evaluate(node), cell.type)
                    )
        return made

    # Calls

    def call(self, node: Node) -> Value:
        callee, nodes = child(node, "function"), parts(child(node, "arguments"))
        owner: Value | None
        scope: list[Node] = []
        if callee is not None and callee.type == "field_expression":
            owner = self.evaluate(child(callee, "argument"))
            scope, name, arguments = self.split(child(callee, "field"))
        else:
            scope, name, arguments = self.split(callee)
            owner = self.owner(scope)
        if name in _CASTS and nodes and callee is not None:
            return self.cast(self.evaluate(nodes[0]), parts(child(callee, "arguments"))[0], node)
        if isinstance(owner, Type) and owner.cls:
            owner = self.instance(owner.name, owner)
        this = self.frame.this if owner is None and not scope else owner
        if isinstance(this, Object):
            # A qualified call goes to that base, and not to the method that hides it.
            named = [self.evaluate(each) for each in scope[-1:]]
            bases = [each.cls for each in named if isinstance(each, Type) and each.cls]
            for cls in (*bases, *this.scopes):
                if cls in this.scopes and (
                    method := self.overload(cls.methods.get(name, ()), nodes, cls)
                ):
                    return self.invoke(method, this, nodes, arguments)
        if owner is None:
            free = (f for f in self.index.functions.get(name, ()) if f not in self.index.owners)
            near = self.index.nearest(
                [f for f in free if self.overload([f], nodes)],
                [text(s) for s in scope],
                self.frame.space,
            )
            if near:
                return self.invoke(near[0], None, nodes, arguments)
        elif allocate(self, owner, name, nodes, node):
            return Number(TRUE, 1)
        return self.unseen(node, name, nodes, owner)

    def unseen(self, node: Node, name: str, nodes: Sequence[Node], owner: Value | None) -> Value:
        """A call of something with no definition here: a conversion, or else an unknown value."""
        if name in LAUNCH_VALUES:
            return Given((name,), "launch")
        if owner is None and not isinstance(
            kind := self.evaluate(child(node, "function")), Given | Number | Object
        ):
            if kind.cls:
                return self.construct(name, kind, nodes)
            if kind.code is not None and len(nodes) == 1:
                return self.cast(self.evaluate(nodes[0]), kind, node)
        if isinstance(owner, Given) and name.startswith("get_") and not nodes:
            return self.field(owner, name.removeprefix("get_"))
        values = [self.evaluate(each) for each in nodes]
        for each in (each for each in nodes if text(each).startswith("&")):
            if (cell := self.target(each)) and not isinstance(cell.value, Object):
                self.state.assign(cell, self.state.unknown(cell.name, object()))
        key = (
            tuple(signature(v.expr) if isinstance(v, Number) else str(v)[:80] for v in values[:3])
            if owner is None
            else object()
        )
        return self.state.unknown(
            name if name.isidentifier() else "call", (text(child(node, "function")), key)
        )

    def overload(
        self, functions: Sequence[Function], nodes: Sequence[Node], cls: Class | None = None
    ) -> Function | None:
        for function in functions:
            declared = self._declared(function, cls)
            needed = sum(
                each.type == "parameter_declaration" and text(each) != "void" for each in declared
            )
            if needed <= len(nodes) <= len(declared):
                return function
        return None

    def _declared(self, function: Function, cls: Class | None) -> Sequence[Node]:
        """Its parameters, where their defaults are written."""
        first = cls.defaults.get(function.name, ()) if cls else ()
        return first if len(first) == len(function.parameters) else function.parameters

    def invoke(
        self,
        function: Function,
        this: Object | None,
        nodes: Sequence[Node] | None,
        arguments: Sequence[Value] | None = None,
    ) -> Value:
        """Without `nodes`, its arguments are given from outside."""
        if self.too_deep:
            return self.state.unknown(function.name, object())
        cls = self.index.owners.get(function)
        given = [
            (
                self.target(node)
                if "identifier" in node.type or node.type == "field_expression"
                else None,
                self.evaluate(node),
            )
            for node in nodes or ()
        ]
        scope = dict(this.scopes.get(cls, {})) if this and cls else {}
        with self.inside(Frame(function.space, [scope], this, cls)) as frame:
            if function.owner_template is not None:
                scope.update(
                    self.bind(function.owner_template, [cell.value for cell in scope.values()])
                )
            frame.blocks.append(self.bind(function.template, arguments or (), free=nodes is None))
            deduced = list(frame.blocks[-1])[len(arguments or ()) :] if nodes is not None else []
            local: dict[str, Cell] = {}
            for at, (node, first) in enumerate(
                zip(function.parameters, self._declared(function, cls), strict=True)
            ):
                d, kind_name = declarator(child(node, "declarator")), text(child(node, "type"))
                cell, value = (
                    given[at]
                    if at < len(given)
                    else (
                        None,
                        self.evaluate(child(first, "default_value")) if nodes is not None else None,
                    )
                )
                if kind_name in deduced and value is not None:
                    frame.blocks[-1][kind_name] = Cell(kind_name, self.deduce(cell, value))
                kind = self.type(child(node, "type"))
                if value is None:
                    value = self.from_outside(d.name, kind, d.indirect)
                by_reference = cell and d.indirect and not text(node).startswith("const")
                plain = None if d.indirect else kind
                local[d.name] = (
                    cell
                    if cell and by_reference
                    else Cell(d.name, self.state.stored(d.name, value, plain), plain)
                )
            frame.blocks.append(local)
            self.initialise_members(function, this)
            self.execute(child(function.node, "body"))
            if frame.result.value is NOTHING:
                return self.state.unknown(function.name, object())
            returned = (
                child(function.node, "type")
                if not declarator(child(function.node, "declarator")).indirect
                else None
            )
            return self.cast(frame.result.value, returned, function.node)

    def deduce(self, cell: Cell | None, value: Value) -> Type:
        if isinstance(value, Number):
            name = "bool" if value.bits == 1 else f"{'u' * (not value.signed)}int{value.bits}_t"
            return self.as_type(self.lookup((), name))
        return (
            cell.type
            if cell and cell.type
            else value.type
            if isinstance(value, Object)
            else Type("auto")
        )

    def from_outside(self, name: str, kind: Type | None, indirect: bool) -> Value:
        if kind and kind.name in ("TPipe", "TBufPool", "TQue", "TBuf", "TQueBind"):
            return Object(name, kind)
        return Given((name,), root=indirect or not (kind and kind.dtype))

    def initialise_members(self, function: Function, this: Object | None) -> None:
        lists = (each for each in parts(function.node) if each.type == "field_initializer_list")
        for item in (item for each in lists for item in parts(each) if this):
            assert this
            name, nodes = text(parts(item)[0]).partition("<")[0], parts(parts(item)[-1])
            if (cell := self.member(this, name)) is None:
                base = self.type(parts(item)[0])
                for cls in (c for c in this.scopes if c.name == name or (base and c is base.cls)):
                    if constructor := self.overload(cls.methods.get(cls.name, ()), nodes):
                        self.invoke(constructor, this, nodes)
                        break
            elif (
                isinstance(cell.value, Object)
                and cell.value.type.cls
                and self.overload(
                    cell.value.type.cls.methods.get(cell.value.type.cls.name, ()), nodes
                )
            ):
                self.state.assign(cell, self.construct(name, cell.value.type, nodes))
            elif nodes:
                self.state.assign(cell, self.state.stored(name, self.evaluate(nodes[0]), cell.type))

    # Statements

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
                    self.frame.blocks[-1][variable.name] = Cell(
                        variable.name, *self.declared(variable)
                    )
            case "alias_declaration":
                name = text(child(node, "name"))
                self.frame.blocks[-1][name] = Cell(
                    name, self.as_type(self.evaluate(child(node, "type")))
                )
            case "if_statement":
                sides = (
                    partial(self.execute, child(node, side), flags)
                    for side in ("consequence", "alternative")
                )
                self.either(self.number(child(node, "condition")).truth, *sides)
            case "switch_statement":
                self.switch(node, flags)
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

    def declared(self, variable: Variable) -> tuple[Value, Type | None]:
        value, kind = self.initialised(variable)
        return (
            NOTHING
            if variable.value is None and isinstance(value, Given) and kind and kind.dtype
            else value
        ), kind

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
            if test.names or not (first or allocates or len(text(node)) < 300):
                break
            flags = [Cell(name, Number(TRUE, 1)) for name in ("break", "continue")]
            self.execute(body, flags)
            going = _all(self.going(flags[:1]))
            if going.names:
                break
            if not going.at({}):
                return
            self.evaluate(child(node, "update"))
        times = (
            self.turns_left(node) if allocates and not self.index.resets(text(node)) else as_expr(1)
        )
        self.forget(node)
        if allocates:
            around, self.state.times = self.state.times, self.state.times * times
            flags = [Cell(name, Number(TRUE, 1)) for name in ("break", "continue")]
            self.either(test, partial(self.execute, body, flags))
            self.state.times = around
            self.forget(node)
        elif "return" in text(body):
            self.state.assign(self.frame.result, self.opaque(node))
            self.either(
                self.state.number(self.state.unknown("returns", object())).truth,
                partial(self.state.stop, self.frame.running),
            )

    def turns_left(self, node: Node) -> Expr:
        """Of `for (...; i < n; i++)` and `i += step`."""
        condition, update = child(node, "condition"), child(node, "update")
        op, step = text(child(condition, "operator")), text(child(update, "operator"))
        if (
            op in ("<", "<=")
            and step in ("++", "+=")
            and text(child(condition, "left")) in text(update)
        ):
            left = (
                self.number(child(condition, "right")).value
                - self.number(child(condition, "left")).value
            )
            stride = self.number(child(update, "right")).value if step == "+=" else 1
            return maximum(ceil_div(left + int(op == "<="), apply("nonzero", stride)), 0)
        return self.state.number(self.state.unknown("loop_count", node.id)).value

    def forget(self, node: Node) -> None:
        """Every number that the code may assign becomes unknown."""
        own, *callees = self.index.with_callees(text(node))
        cells = [self.cell(name) for name in sorted(assigned(own))]
        members = assigned(own).union(*map(assigned, callees))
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


def _all(tests: Sequence[Expr]) -> Expr:
    result = TRUE
    for test in tests:
        result = result & test
    return result if result.names or result.at({}) else FALSE
