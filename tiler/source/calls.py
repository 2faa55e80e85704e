"""Runs C++ calls and constructors, and gives variables their first values."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence

from tree_sitter import Node

from tiler.model.expr import as_expr, signature
from tiler.source.allocate import allocate, is_allocator
from tiler.source.expressions import Expressions
from tiler.source.index import Class, Function, Variable, child, declarator, parts, text
from tiler.source.names import is_tiling
from tiler.source.overloads import Argument, best_fits, deduced_type, with_room_for
from tiler.source.state import NOTHING, Frame
from tiler.source.values import TRUE, Cell, Given, Number, Object, Type, Value

LAUNCH_VALUES = (
    "GetBlockNum",
    "GetBlockIdx",
    "GetSubBlockIdx",
    "GetSubBlockNum",
    "GetTaskRation",
    "GetTaskRatio",
)
_CASTS = ("static_cast", "reinterpret_cast", "const_cast")
_LISTS = ("initializer_list", "argument_list", "parameter_list")


class Calls(Expressions):
    @abstractmethod
    def execute(self, node: Node | None) -> None: ...

    def initialised(self, variable: Variable) -> tuple[Value, Type | None]:
        name, start = variable.name, variable.value
        if variable.type is None:  # an alias
            compound = variable.indirect or variable.array
            meant = Type(name) if compound else self.as_type(self.evaluate(start))
            return self.state.stored(name, meant, None), None
        kind = self.type(variable.type) or Type("")
        plain = None if variable.indirect else kind
        listed = start is not None and start.type in _LISTS
        nodes = [start] if start else []
        if listed:  # `T x(a)` is parsed as a function with a parameter of type `a`
            nodes = [
                child(n, "type") or n if n.type == "parameter_declaration" else n
                for n in parts(start)
            ]
        if variable.array:
            array = Object(name, kind, array=True)
            for at, node in enumerate(nodes):
                value = self.state.stored(name, self.evaluate(node), plain)
                array.cells[str(at)] = Cell(name, value, plain)
            return array, None
        if start is None and is_tiling(kind) and (variable.indirect or kind.cls is None):
            return Given((name,), root=True), None
        if plain and kind.code is None and kind.name != "auto" and (listed or not start):
            return self.construct(name, kind, nodes), kind if kind.cls else None
        if nodes:
            return self.state.stored(name, self.evaluate(nodes[0]), plain), plain
        if variable.indirect and kind.name in ("TBufPool", "TPipe"):
            return Object(name, kind), None
        blank = Number(as_expr(0), 32) if listed else self.state.unknown(name)
        return self.state.stored(name, blank, None), plain

    def construct(self, name: str, kind: Type, nodes: Sequence[Node]) -> Object:
        made = self.instance(name, kind)
        if kind.name == "TPipe" and len(self.frame.blocks) > 1:
            self.state.reset(self.state.pipe)
        if kind.cls is None or self.run_constructor(made, kind.cls, nodes):
            return made
        original = self.arguments(nodes)[0].value if len(nodes) == 1 else None
        if isinstance(original, Object) and original.type.cls is kind.cls:
            return original.copy()
        fields = (n for n, member in kind.cls.members.items() if not member.constant)
        for field, node in zip(fields, nodes, strict=False):
            if node.type == "initializer_pair":
                field, node = text(parts(node)[0]).lstrip("."), parts(node)[-1]
            if cell := self.member(made, field):
                self.state.assign(cell, self.state.stored(field, self.evaluate(node), cell.type))
        return made

    def run_constructor(self, this: Object, cls: Class, nodes: Sequence[Node]) -> bool:
        """Whether it has one of its own for these arguments."""
        if found := self.index.taking(cls.methods.get(cls.name, ()), len(nodes)):
            self.call_one_of(found, this, nodes)
        elif not self.too_deep:
            with self.inside(Frame(cls.space, [this.scopes.get(cls, {})], this, cls)):
                self.construct_parts(this, cls, {})
        return bool(found)

    def construct_parts(self, this: Object, cls: Class, listed: dict[str, list[Node]]) -> None:
        """Its bases and members. `listed` has the arguments in a constructor's initialiser list."""
        own = {name: nodes for name, nodes in listed.items() if self.member(this, name)}
        others = {
            self.as_type(self.lookup((), n)).cls: a for n, a in listed.items() if n not in own
        }
        if cls in others:  # it delegates to another of its constructors
            self.run_constructor(this, cls, others[cls])
            return
        for base in filter(None, map(self.type, cls.bases)):
            if base.cls and base.cls is not cls and base.cls in this.scopes:
                self.run_constructor(this, base.cls, others.get(base.cls, []))
        for name, member in cls.members.items():
            if name not in own and self.index.constructor_allocates(member):
                self.member(this, name)
        for name, nodes in own.items():
            cell = self.member(this, name)
            assert cell
            if isinstance(cell.value, Object) and cell.type and cell.type.cls:
                self.state.assign(cell, self.construct(name, cell.type, nodes))
            elif nodes:
                self.state.assign(cell, self.state.stored(name, self.evaluate(nodes[0]), cell.type))

    def call(self, node: Node) -> Value:
        callee, nodes = child(node, "function"), parts(child(node, "arguments"))
        owner: Value | None
        if callee is not None and callee.type == "field_expression":
            owner = self.evaluate(child(callee, "argument"))
            scope, name, template = self.split(child(callee, "field"))
        else:
            scope, name, template = self.split(callee)
            owner = self.owner(scope)
        if name in _CASTS and nodes and callee is not None:
            kind = next(iter(parts(child(callee, "arguments"))), None)
            return self.cast(self.evaluate(nodes[0]), kind, node)
        written = 0 if "..." in text(callee) else len(template or ())  # a pack may be empty
        if isinstance(owner, Type) and owner.cls:
            owner = self.instance(owner.name, owner)
        this = self.frame.this if owner is None and not scope else owner
        is_own = owner is None or text(child(callee, "argument")) == "this"
        start = self.class_named(scope) or (self.frame.cls if is_own else None)
        if owner is None and (cell := self.cell(name)) and isinstance(cell.value, Object):
            this, name, start = cell.value, "operator()", None
            if this.closure:
                return self.invoke(this.closure[0], this, self.arguments(nodes))
        if isinstance(this, Object):
            for cls in this.classes(start):
                if methods := self.index.taking(cls.methods.get(name, ()), len(nodes)):
                    return self.call_one_of(with_room_for(written, methods), this, nodes, template)
        if owner is None:
            free = (f for f in self.index.functions.get(name, ()) if f not in self.index.owners)
            found = self.index.taking(free, len(nodes))
            if near := self.index.nearest(found, [text(s) for s in scope], self.frame.space):
                return self.call_one_of(with_room_for(written, near), None, nodes, template)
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
        arguments = self.arguments(nodes)
        for each, (cell, value) in zip(nodes, arguments, strict=True):
            # A variable that still holds 0 may be there to take a result.
            blank = isinstance(value, Number) and not value.expr.names and not value.expr.at({})
            if cell and not isinstance(value, Object | Type) and (blank or text(each)[:1] == "&"):
                self.state.assign(cell, self.state.unknown(cell.name, object()))
        if any(is_allocator(each.value) for each in arguments):
            self.state.handed_over.setdefault(self.place(node), text(child(node, "function")))
        elif owner is None and self.index.allocates(text(child(node, "function")) + "("):
            self.state.skipped[self.place(node)] = None
        key = tuple(
            signature(v.expr) if isinstance(v, Number) else str(v)[:80] for _, v in arguments[:3]
        )
        return self.state.unknown(
            name if name.isidentifier() else "call",
            (text(child(node, "function")), key if owner is None else object()),
        )

    def arguments(self, nodes: Sequence[Node]) -> list[Argument]:
        return [Argument(self.variable(node), self.evaluate(node)) for node in nodes]

    def call_one_of(
        self,
        functions: Sequence[Function],
        this: Object | None,
        nodes: Sequence[Node],
        template: Sequence[Value] | None = None,
    ) -> Value:
        """Overloads that the arguments do not tell apart are the sides of an open branch."""
        arguments = self.arguments(nodes)
        fitting = best_fits(self, functions, arguments)
        fitting.sort(key=lambda function: function.specialised is None)

        def first_that_applies(first: Function, *others: Function) -> Value:
            def run() -> Value:
                return self.invoke(first, this, arguments, template)

            if not others:
                return run()
            test = self.matches(first, template or ())
            if test is None:
                test = self.state.number(self.state.unknown(f"which_{first.name}", object())).truth
            if not test.names:
                return run() if test.at({}) else first_that_applies(*others)
            sides = self.state.branch(test, run, lambda: first_that_applies(*others))
            return self.state.merged(test, *sides)

        return first_that_applies(*fitting)

    def invoke(
        self,
        function: Function,
        this: Object | None,
        arguments: Sequence[Argument] | None,
        template: Sequence[Value] | None = None,
    ) -> Value:
        """Without `arguments`, they are given from outside."""
        if self.too_deep:
            self.skip(child(function.node, "body"))
            return self.state.unknown(function.name, object())
        cls = self.index.owners.get(function)
        scope = dict(this.scopes.get(cls, {})) if this and cls else {}
        if this and this.closure:
            _, scope, this = this.closure
        with self.inside(Frame(function.space, [scope], this, cls)) as frame:
            if function.owner_template is not None:
                scope.update(self.bind(function.owner_template, [c.value for c in scope.values()]))
            bound = self.bind(function.template, template or (), free=arguments is None)
            frame.blocks.append(bound)
            frame.blocks.append(
                self.parameters(function, arguments, list(bound)[len(template or ()) :])
            )
            if this and cls and function.name == cls.name:
                self.construct_parts(this, cls, function.initialisers)
            self.execute(child(function.node, "body"))
            if frame.result.value is NOTHING:
                return self.state.unknown(function.name, object())
            if declarator(child(function.node, "declarator")).indirect:
                return frame.result.value
            return self.cast(frame.result.value, child(function.node, "type"), function.node)

    def parameters(
        self, function: Function, arguments: Sequence[Argument] | None, deduced: Sequence[str]
    ) -> dict[str, Cell]:
        """Also binds the template's parameters that are `deduced`."""
        cells: dict[str, Cell] = {}
        declared = self.index.as_declared(function)
        for at, node in enumerate(function.parameters):
            d, kind_name = declarator(child(node, "declarator")), text(child(node, "type"))
            if arguments is None:
                cell, value = (
                    None,
                    _from_outside(d.name, self.type(child(node, "type")), d.indirect),
                )
            elif at < len(arguments):
                cell, value = arguments[at]
            else:
                cell, value = None, self.evaluate(child(declared[at], "default_value"))
            if arguments is not None and kind_name in deduced:
                self.frame.blocks[-1][kind_name] = Cell(
                    kind_name, deduced_type(Argument(cell, value))
                )
            plain = None if d.indirect else self.type(child(node, "type"))
            if cell is None or not d.indirect or text(node).startswith("const"):
                cell = Cell(d.name, self.state.stored(d.name, value, plain), plain)
            cells[d.name] = cell
        return cells


def _from_outside(name: str, kind: Type | None, indirect: bool) -> Value:
    if kind and kind.name in ("TPipe", "TBufPool", "TQue", "TBuf", "TQueBind"):
        return Object(name, kind)
    return Given((name,), root=indirect or not (kind and kind.dtype))
