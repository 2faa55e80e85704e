"""Runs calls of the kernel's own functions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from tiler.frontends.ascendc.arithmetic import Number, is_false
from tiler.frontends.ascendc.declarations import (
    Class,
    Enum,
    Function,
    name_template_parameter,
    spell_signature,
)
from tiler.frontends.ascendc.frames import Frame
from tiler.frontends.ascendc.library import Library
from tiler.frontends.ascendc.namespaces import Viewpoint
from tiler.frontends.ascendc.overloads import deduce_arguments, select_best, select_roomy
from tiler.frontends.ascendc.syntax import Node, child, parts, text
from tiler.frontends.ascendc.values import (
    AUTO,
    UNSET,
    Braces,
    Cell,
    Closure,
    Input,
    Object,
    Pointer,
    Type,
    Value,
)

_CASTS = ("static_cast", "reinterpret_cast", "const_cast")


class Calls(Library):
    @abstractmethod
    def execute(self, node: Node | None) -> None: ...

    def call(self, node: Node) -> Cell:
        callee, nodes = node.parts[0], parts(child(node, "arguments"))
        if "..." in text(child(node, "arguments")) and any("pack" in n.type for n in nodes):
            return self.give_up(node, "a pack of arguments is not followed")
        if text(child(callee, "name")) in _CASTS and len(nodes) == 1:
            return self.cast(self.locate(nodes[0]), parts(child(callee, "arguments"))[0], node)
        if callee.type == "field_expression":
            owner = self.locate_owner(callee)
            scope, name, template = self.split(child(callee, "field"))
            return self._call_on(owner, self.find_class(scope), name, template or (), node)
        if "identifier" not in callee.type and callee.type != "template_function":
            return self._call_value(self.locate(callee), node)
        scope, name, template = self.split(callee)
        qualifier = self.find_qualifier(scope)
        if qualifier is not None:
            return self._call_in_class(self.as_type(qualifier), name, template, node)
        if not scope and (called := self._call_nearby(name, template, node)):
            return called
        spaces = [text(each) for each in scope] or self.frame.borrowed.get(name, ())
        return self._call_free(list(spaces), name, template, node)

    def _read_arguments(self, call: Node) -> list[Cell]:
        return [self.locate(node) for node in parts(child(call, "arguments"))]

    def _call_nearby(self, name: str, template: Sequence[Value] | None, node: Node) -> Cell | None:
        """A local lambda or type, or a method of the class whose code is running."""
        this = self.frame.this
        if this and not self.find_local(name):
            for cls in self.list_visible_classes(name):
                if name != cls.name and (name in cls.methods or name in cls.prototypes):
                    owner = Cell("this", this, Type("", cls=cls))
                    return self._call_on(owner, None, name, template or (), node)
        around = self.frame.cls
        while around and (around := around.owner):
            if name != around.name and name in around.methods and not self.find_local(name):
                return self.give_up(node, "a method of an outer class is not followed")
        nearby = self.find_nearby(name, template)
        return self._call_value(nearby, node) if nearby else None

    def _call_in_class(
        self, kind: Type, name: str, template: Sequence[Value] | None, node: Node
    ) -> Cell:
        """`kind::name(...)`: a base's method, a static one, or an inner type."""
        this = self.frame.this
        if this is None or kind.cls not in this.scopes:
            this = self.make_object(kind.name, kind)
        if any(name in cls.members for cls in this.list_family(kind.cls)):
            return self._call_value(self.find_static(kind, name, template), node)
        return self._call_on(self.hold(this, kind.name), kind.cls, name, template or (), node)

    def _call_free(
        self, scope: list[str], name: str, template: Sequence[Value] | None, node: Node
    ) -> Cell:
        found = self.index.namespaces.find(scope, name, self.view_from(node))
        functions = [each for each in found if isinstance(each, Function)]
        if not functions:
            meant = self.look_up(scope, name, template, node)
            is_type = isinstance(meant.value, Type) and (meant.value.code is not None or found)
            if found or is_type or isinstance(meant.value, Input) or name == "LocalTensor":
                return self._call_value(meant, node)
        arguments = self._read_arguments(node)
        if not scope:
            functions += self._find_by_arguments(name, arguments, functions)
        own = [each for each in functions if not self.index.find_file(each.node).startswith("<")]
        fitting = self._select(own, arguments, node) or self._select(functions, arguments, node)
        if fitting and len(fitting) >= self._count_declared(name, arguments, fitting):
            return self.call_one_of(fitting, None, arguments, template or ())
        return self.call_function(name, template or (), arguments, node)

    def _count_declared(
        self, name: str, arguments: Sequence[Cell], defined: Sequence[Function]
    ) -> int:
        """How many overloads may take these arguments, counting those that have no body here."""
        prototypes = (parts(p.declarator.parameters) for p in self.index.prototypes.get(name, ()))
        same_length = {text(p[0]) if p else "" for p in prototypes if len(p) == len(arguments)}
        every = self.index.select_callable(self.index.functions.get(name, ()), len(arguments))
        return len(defined) + max(len(same_length) - len(every), 0)

    def _find_by_arguments(
        self, name: str, arguments: Sequence[Cell], known: Sequence[Function]
    ) -> list[Function]:
        """C++ also looks in the namespaces of the arguments' classes."""
        values = (
            c.value.cell.value if isinstance(c.value, Pointer) else c.value for c in arguments
        )
        spaces = {cls.space for each in values if isinstance(each, Object) for cls in each.scopes}
        candidates = (each for each in self.index.functions.get(name, ()) if each.owner is None)
        # A value does not say which enum it is of, so any namespace may be that enum's.
        has_enum = any(isinstance(cell.value, Number) and cell.value.enum for cell in arguments)
        nearby = (f for f in candidates if f.space in spaces or (has_enum and self._takes_enum(f)))
        return [each for each in nearby if each not in known]

    def _takes_enum(self, function: Function) -> bool:
        """Whether a parameter is of an enum that is declared in the function's own namespace."""
        view = Viewpoint(function.space, function.node.start)
        names = (text(child(each, "type")) for each in function.parameters)
        found = (each for name in names for each in self.index.namespaces.find((), name, view))
        return any(isinstance(each, Enum) and each.space == function.space for each in found)

    def _select(
        self, functions: Sequence[Function], arguments: Sequence[Cell], call: Node
    ) -> list[Function]:
        """Those that the call may mean."""
        callee = call.parts[0]
        while inner := child(callee, "field") or (child(callee, "scope") and child(callee, "name")):
            callee = inner
        written = 0 if "..." in callee.text else len(parts(child(callee, "arguments")))
        if child(callee, "arguments"):  # even `f<>()` means a template
            written = max(written, 1)
        possible = select_roomy(written, self.index.select_callable(functions, len(arguments)))
        return select_best(self, possible, arguments)

    def _call_value(self, cell: Cell, node: Node) -> Cell:
        """A call of a lambda, of an object, or of a type."""
        value = self.state.read(cell)
        if isinstance(value, Object) and value.type.cls:
            return self._call_on(cell, None, "operator()", (), node)
        arguments = self._read_arguments(node)
        if isinstance(value, Closure):
            return self.invoke(value.function, value.this, arguments, closure=value)
        if isinstance(value, Type | Input):
            kind = self.as_type(value)
            if len(arguments) == 1 and not kind.cls:
                return self.cast(arguments[0], kind, node)
            made = self.convert(cell.name, Braces(tuple(arguments)), kind)
            self.destroy(made)
            return Cell(cell.name, made, kind, self.state.clock, is_result=True)
        is_tensor = bool(cell.type and cell.type.name.endswith("Tensor"))
        self.hand_over(cell.name, arguments, takes_values=is_tensor)
        return self.state.make_unknown_cell(cell.name, "what is called there was not followed")

    def _call_on(
        self, owner: Cell, start: Class | None, name: str, template: Sequence[Value], node: Node
    ) -> Cell:
        """A method. `start` is the class that qualifies its name, if one does."""
        this = self.open_object(owner) if owner.type and owner.type.cls else self.state.read(owner)
        if not isinstance(this, Object) or this.sizes:
            return self.call_method(owner, name, template, self._read_arguments(node), node)
        classes = this.list_family(start) if start else self.list_classes(owner, this)
        declarer = next((cls for cls in classes if cls.declares(name)), None)
        if declarer and name in declarer.members:
            return self._call_value(self.find_field(owner, name), node)
        if start is None and any(name in cls.virtual for cls in classes):
            if any(frame.constructing and frame.this is this for frame in self.frames):
                return self.give_up(node, "a constructor calls a virtual method")
            overriders = (cls for cls in this.list_family(this.type.cls) if name in cls.methods)
            seen, declarer = declarer, next(overriders, None)
            if seen and declarer and seen is not declarer and not _overrides(declarer, seen, name):
                self.state.lose_value(this, "which virtual method is meant is unclear")
                return self.give_up(node, "which virtual method is meant is unclear")
        arguments = self._read_arguments(node)
        if declarer:
            sources = this.list_family(declarer) if name in declarer.borrowed else [declarer]
            methods = [each for cls in sources for each in cls.methods.get(name, ())]
            is_whole = len(declarer.prototypes.get(name, ())) <= len(methods)
            fitting = self._select(methods, arguments, node)
            if fitting and (is_whole or len(fitting) == len(self._list_alike(declarer, fitting))):
                return self.call_one_of(fitting, this, arguments, template)
        return self.call_method(owner, name, template, arguments, node)

    def _list_alike(self, cls: Class, functions: Sequence[Function]) -> Sequence[object]:
        """The declarations that have as many parameters, or the functions if those are fewer."""
        lists = (parts(each.declarator.parameters) for each in cls.prototypes[functions[0].name])
        alike = [each for each in lists if len(each) == len(functions[0].parameters)]
        return alike if len(alike) > len(functions) else functions

    def call_one_of(
        self,
        functions: Sequence[Function],
        this: Object | None,
        arguments: Sequence[Cell],
        template: Sequence[Value] = (),
    ) -> Cell:
        """Overloads that the arguments do not tell apart are the sides of an open branch."""
        fitting = select_best(self, functions, arguments) or list(functions)
        first, *others = sorted(fitting, key=lambda function: function.specialised is None)
        if not others:
            return self.invoke(first, this, arguments, template)
        if this and first.owner and first.name == first.owner.name:
            why = f"which constructor of {first.name} is meant is unclear"
            self.hand_over(first.name, arguments, takes_values=False)
            self.state.lose_value(this, why)
            return self.hold(UNSET)
        test = self.test_specialisation(first, template)
        if test is None:
            why = f"which overload of {first.name} is meant is unclear"
            test = self.state.make_test(f"which_{first.name}", why)

        def run_first() -> Cell:
            return self.invoke(first, this, arguments, template)

        def run_another() -> Cell:
            return self.call_one_of(others, this, arguments, template)

        if not test.names:
            return run_another() if is_false(test) else run_first()
        return self.state.make_choice(test, *self.state.branch(test, run_first, run_another))

    def invoke(
        self,
        function: Function,
        this: Object | None,
        arguments: Sequence[Cell] | None,
        template: Sequence[Value] = (),
        closure: Closure | None = None,
    ) -> Cell:
        """Without `arguments`, they come from outside."""
        if why := self._explain_refusal(function):
            if self.index.may_allocate(function.source):
                message = f"{function.name} may allocate, and could not be followed: {why}"
                self.state.decline(message)
            for cell in arguments or ():
                self.state.note_fields(cell, function.source)
            self.hand_over_all(closure or this or UNSET, arguments or (), why)
            if self.state.hides_reset or self.index.may_reset(function.source):
                self.state.reset_perhaps(why)
            return self.state.make_unknown_cell(function.name, why)
        self.build.invoked.add(function)
        cls = closure.cls if closure else function.owner
        frame = Frame(function.space, [self._find_scope(function, this, closure)], this, cls)
        frame.result.born = frame.running.born = self.state.clock
        frame.directives = self.frame.directives if closure else ()
        frame.constructing = cls is not None and function.name == cls.name
        given = deduce_arguments(self, function, arguments or (), template)
        with self.inside(frame):
            self.state.node = function.node if arguments is None else self.state.node
            frame.blocks.append(self.bind(function.template, given, arguments is None))
            frame.parameters = self._bind_parameters(function, arguments)
            frame.blocks.append(frame.parameters)
            frame.returns = self._find_return_type(function)
            if this and frame.constructing:
                self.run_initialisers(this, function)
            self.execute(function.body)
            for node in (each for each in function.parameters if not each.declarator.indirect):
                if parameter := frame.parameters.get(node.declarator.name):
                    self.destroy(parameter.value)
        return self._take_result(function, frame)

    def hand_over_all(self, owner: Value, arguments: Sequence[Cell], why: str) -> None:
        self.state.lose_value(owner, why)
        for cell in arguments:
            self.state.lose(cell, why)

    def _explain_refusal(self, function: Function) -> str:
        """Why a function is not run, if it is not."""
        if self.too_deep:
            return "calls nest too deep"
        if function.variadic or any(each.declarator.unusual for each in function.parameters):
            return "it takes a pack, a function or an array by reference"
        if "goto" in function.words:
            return "it uses goto"
        if any(each.broken for each in function.node.parts if each is not function.body):
            return "its declaration could not be parsed"
        return ""

    def _find_scope(
        self, function: Function, this: Object | None, closure: Closure | None
    ) -> dict[str, Cell]:
        """The names that a function has besides its parameters."""
        if closure:
            return dict(closure.captured)
        if this is None or function.owner not in this.scopes:
            return {}
        scope = this.scopes[function.owner]
        if function.owner_template is None:
            return dict(scope)
        own_names = map(name_template_parameter, function.owner_template.parts)
        return dict(zip(own_names, scope.values(), strict=False))

    def _bind_parameters(
        self, function: Function, arguments: Sequence[Cell] | None
    ) -> dict[str, Cell]:
        cells: dict[str, Cell] = {}
        declared = self.index.find_defaults(function)
        for at, node in enumerate(function.parameters):
            if node.text == "void":
                continue
            shape, const = node.declarator, "const" in node.qualifiers
            as_pointer = replace(shape, pointers=shape.pointers + len(shape.sizes))
            kind = self.find_declared_type(child(node, "type"), as_pointer)
            if arguments is None:
                cells[shape.name] = self._receive_parameter(shape.name, kind, const)
                continue
            default = None if at < len(arguments) else child(declared[at], "default_value")
            given = self.locate(default) if default else arguments[at]
            cell = self.make_variable(shape.name, kind, given, const=const)
            cell.constant |= const and not kind.reference and not kind.target
            cells[shape.name] = cell
        return cells

    def _receive_parameter(self, name: str, kind: Type, const: bool) -> Cell:
        kind = replace(kind, reference=False)
        is_struct = not kind.dtype and not kind.enum and not kind.target
        value = self.receive(Input((name,), root=is_struct), kind, const)
        return Cell(name, value, kind, self.state.clock, constant=const and not kind.target)

    def _find_return_type(self, function: Function) -> Type:
        header = child(function.node, "declarator")
        trailing = next((n for n in parts(header) if n.type == "trailing_return_type"), None)
        if trailing is not None:
            return self.as_type(self.evaluate(trailing.parts[0]))
        named = child(function.node, "type")
        if named is None or "enable_if" in named.text:
            return self._find_enabled_type(named)
        return self.find_declared_type(named, function.node.declarator)

    def _find_enabled_type(self, node: Node | None) -> Type:
        """The `T` of `enable_if<test, T>`."""
        while node is not None and node.type != "template_type":
            inner = (each for each in node.parts if "enable_if" in each.text)
            node = next(inner, None)
        given = parts(child(node, "arguments"))
        return self.as_type(self.evaluate(given[1])) if len(given) > 1 else AUTO

    def _take_result(self, function: Function, frame: Frame) -> Cell:
        result = frame.result.value
        if frame.returns.reference and result is not UNSET:
            return self.follow(self.hold(result, function.name))
        if result is UNSET:
            return self.state.make_unknown_cell(function.name, "it returns no value")
        self.destroy(result)
        return Cell(function.name, result, frame.returns, self.state.clock, is_result=True)


def _overrides(derived: Class, base: Class, name: str) -> bool:
    """Whether their methods of that name are plainly the same ones, with no default arguments."""

    def list_declarations(cls: Class) -> list[Node]:
        return [*cls.prototypes.get(name, ()), *(each.node for each in cls.methods.get(name, ()))]

    ours, theirs = list_declarations(derived), list_declarations(base)
    if any("=" in text(each.declarator.parameters) for each in (*ours, *theirs)):
        return False
    return set(map(spell_signature, ours)) == set(map(spell_signature, theirs))
