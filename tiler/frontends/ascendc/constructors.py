"""Gives variables their first values, and builds objects."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import Number
from tiler.frontends.ascendc.declarations import Class, Function, Variable
from tiler.frontends.ascendc.events import Declined
from tiler.frontends.ascendc.expressions import Expressions
from tiler.frontends.ascendc.frames import Frame
from tiler.frontends.ascendc.state import BY_HAND, DESCRIBE
from tiler.frontends.ascendc.syntax import ON_CHIP, Node
from tiler.frontends.ascendc.values import (
    AUTO,
    NULL,
    UNSET,
    Braces,
    Cell,
    Input,
    Object,
    Type,
    Value,
)

MOST_ELEMENTS = 64
"""A longer array of objects is not constructed."""
NOTHING = Braces(())
_TAKES_MEMORY = ("TPipe", "LocalMemAllocator")


def is_tiling(kind: Type) -> bool:
    return "tiling" in (kind.target or kind).name.lower()


class Constructors(Expressions):
    @abstractmethod
    def call_one_of(
        self,
        functions: Sequence[Function],
        this: Object | None,
        arguments: Sequence[Cell],
        template: Sequence[Value] = (),
    ) -> Cell: ...

    @abstractmethod
    def hand_over(self, name: str, arguments: Sequence[Cell], takes_values: bool) -> None: ...

    def initialise(self, variable: Variable) -> Cell:
        name, shape = variable.name, variable.shape
        if ON_CHIP in variable.node.qualifiers and shape.sizes and not shape.pointers:
            self.state.decline("not analysed: it declares arrays in UB", DESCRIBE)
        start = shape.value or shape.parameters
        listed = self._read_list(start)
        if shape.unusual or (start is not None and start.type == "parameter_list" and not listed):
            return self.give_up(variable.node, "its declaration is not followed")
        given = listed or (self.locate(start) if start else None)
        kind = self.find_declared_type(variable.type, shape)
        const = not variable.node.qualifiers.isdisjoint(("const", "constexpr"))
        cell = self.make_variable(name, kind, given, self.find_sizes(variable), const)
        if variable.constant and not kind.reference:
            _make_constant(cell)
        return cell

    def _read_list(self, node: Node | None) -> Braces | None:
        if node is None or node.type not in ("initializer_list", "argument_list", "parameter_list"):
            return None
        nodes = node.as_arguments if node.type == "parameter_list" else node.parts
        return None if nodes is None else self.read_braces(nodes)

    def make_variable(
        self,
        name: str,
        kind: Type,
        given: Cell | Braces | None,
        sizes: tuple[int | None, ...] = (),
        const: bool = False,
    ) -> Cell:
        """A variable, a parameter or a member, from what initialises it."""
        if isinstance(given, Braces) and kind.reference and len(given.cells) == 1:
            given = given.cells[0]
        if isinstance(given, Braces):
            given = self.hold(given)
        if sizes:
            start = self.state.read(given) if given else None
            return self.state.make_cell(name, self._make_array(name, kind, sizes, start), kind)
        if given is None:
            return self.state.make_cell(name, self._make_default(name, kind), kind)
        if kind.reference:
            return self.bind_reference(name, given, kind, const)
        value = self.state.read(given)
        if kind.name == "auto" and isinstance(value, Braces) and len(value.cells) == 1:
            given = value.cells[0]
            value = self.state.read(given)
        if isinstance(value, Object) and given.is_result and kind.cls in (None, value.type.cls):
            return self.state.make_cell(name, value, value.type)  # it was built in place
        if isinstance(value, Object) and value.sizes:
            given = self.hold(value)  # its type is to be a pointer's, and not an element's
        value = self.store(name, value, kind)
        if kind.name == "auto":
            return self.state.make_cell(name, value, self.deduce_type(given, value))
        return self.state.make_cell(name, value, kind)

    def _make_default(self, name: str, kind: Type) -> Value:
        """The value of a variable that has no initialiser."""
        if kind.cls is None and is_tiling(kind):
            return self.receive(Input((name,), root=True), kind, constant=False)
        if kind.cls or kind.name in toolkit.ALLOCATORS or kind.unfollowed:
            return self._construct(name, kind, NOTHING)
        if kind.name in toolkit.PLACING_BY_HAND:
            self.state.decline(f"not analysed: {BY_HAND}", DESCRIBE)
        return self.override(name, UNSET)

    def _make_array(
        self, name: str, kind: Type, sizes: tuple[int | None, ...], start: Value | None
    ) -> Object:
        array = Object(name, kind, self.state.clock, sizes=sizes)
        cells = start.cells if isinstance(start, Braces) else ()
        is_nested = kind.cls is not None or len(sizes) > 1
        is_regular = not is_nested or all(isinstance(c.value, Braces | Object) for c in cells)
        if start is not None and (not isinstance(start, Braces) or start.names or not is_regular):
            self._abandon(array, start, "its initialiser is not followed")
            return array
        count = len(cells) if sizes[0] is None and cells else sizes[0]
        if count is None or count > MOST_ELEMENTS:
            if kind.cls:
                self._abandon(array, start or UNSET, "the array's length is unknown or long")
                return array
            count = len(cells)
            if start is not None:
                array.origin = self.state.make_unknown(name, "the array is long")
        for at in range(count if start is not None or kind.cls else 0):
            given = cells[at] if at < len(cells) else None if start is None else NOTHING
            cell = self.make_variable(f"{name}_{at}", kind, given, sizes[1:])
            cell.array = array
            array.cells[str(at)] = cell
        return array

    def _abandon(self, made: Object, start: Value, why: str) -> None:
        if self.index.may_allocate(made.type.name):
            self.state.decline(f"a {made.type.name} may allocate when it is made, and {why}")
        self.state.lose_value(made, why)
        for cell in start.cells if isinstance(start, Braces) else ():
            self.state.lose(cell, why)

    def construct(self, name: str, kind: Type, arguments: Braces) -> Value:
        """As `T name(arguments)` or `T name{arguments}` does."""
        made = self._construct(name, kind, arguments)
        if isinstance(made, Object):
            self._zero(made)
        return made

    def _zero(self, made: Object) -> None:
        """Brackets leave no member unset, unless the class has a constructor of its own."""
        cls = made.type.cls
        if made.origin is not UNSET or (cls and not made.sizes and cls.methods.get(cls.name)):
            return
        if made.sizes and not cls and made.type.name not in toolkit.ALLOCATORS:
            made.origin = self.state.make_unknown(made.name, "its zeros are not followed")
        for each in made.scopes:
            for member in each.fields:
                self.find_member(made, member.name, [each])
        for cell in (cell for key, cell in made.cells.items() if key not in made.references):
            kind = cell.type or AUTO
            if isinstance(cell.value, Object):
                self._zero(cell.value)
            elif cell.value is UNSET and (kind.code is not None or kind.target or kind.enum):
                cell.value = self.convert(cell.name, NULL, kind) if kind.dtype else NULL

    def _construct(self, name: str, kind: Type, arguments: Braces) -> Value:
        cells = arguments.cells
        only = self.state.read(cells[0]) if len(cells) == 1 and not arguments.names else None
        if kind.cls is None:
            return self._construct_unseen(name, kind, arguments, only)
        if isinstance(only, Object) and kind.cls in only.scopes:
            return self.copy_object(name, only, kind)
        if isinstance(only, Input) and only.root and not kind.cls.methods.get(kind.cls.name):
            return only
        made = self.make_object(name, kind)
        if self.too_deep:
            self._abandon(made, arguments, "calls nest too deep")
        else:
            self.run_constructor(made, kind.cls, arguments)
        return made

    def _construct_unseen(
        self, name: str, kind: Type, arguments: Braces, only: Value | None
    ) -> Value:
        """An object of the vendor's, or of a class that was not found."""
        places = kind.name == "LocalTensor" and (
            len(arguments.cells) > 1 or isinstance(only, Number)
        )
        if places or kind.name in toolkit.PLACING_BY_HAND:
            self.state.decline(f"not analysed: {BY_HAND}", DESCRIBE)
        elif kind.name in toolkit.ALLOCATORS and only is None:
            made = Object(name, kind, self.state.clock)
            if kind.name == "TPipe":
                self.start_pipe(made)
            return made
        elif only is not None and kind.name in (*toolkit.TENSORS, *toolkit.ALLOCATORS):
            return self.convert(name, only, kind)
        if kind.unfollowed:
            self.refuse_unseen_object(kind.name)
        self.hand_over(kind.name, arguments.cells, takes_values=not kind.unfollowed)
        return self.state.make_unknown(name, f"the class {kind.name} is not followed")

    @abstractmethod
    def start_pipe(self, pipe: Object) -> None: ...

    def run_constructor(self, this: Object, cls: Class, arguments: Braces) -> None:
        own = cls.methods.get(cls.name, [])
        if any("initializer_list" in node.text for each in own for node in each.parameters):
            self._abandon(this, arguments, "a constructor takes an initializer_list")
            return
        if found := self.index.select_callable(own, len(arguments.cells)):
            self.call_one_of(found, this, arguments.cells)
            return
        if arguments.cells and (own or cls.bases or cls.prototypes.get(cls.name)):
            self._abandon(this, arguments, "its constructor was not found")
            return
        if len(cls.prototypes.get(cls.name, ())) > len(own):
            self.warn_undefined(cls.name)
        names = arguments.names or [each.name for each in cls.fields]
        listed: dict[str, Cell | Braces] = dict(zip(names, arguments.cells, strict=False))
        with self.inside(Frame(cls.space, [this.scopes[cls]], this, cls)):
            if not arguments.names and self._omits_braces(cls, arguments.cells):
                self._abandon(this, arguments, "its list leaves out inner braces")
            else:
                self._construct_parts(this, cls, listed, {})

    def warn_undefined(self, name: str) -> None:
        """For a function of the kernel's own, which may allocate from `GetTPipePtr()`."""
        message = f"{name} is declared, but its code was not found"
        fix = "check the file that includes its definition"
        state = self.state
        state.events.append(Declined(message, fix, state.reached, state.find_place(), "warning"))

    def _omits_braces(self, cls: Class, cells: Sequence[Cell]) -> bool:
        """Whether the list may run on into an inner array or struct, as in `S s{1, 2, 3}`."""
        for member, cell in zip(cls.fields, cells, strict=False):
            if member.shape.sizes and not isinstance(cell.value, Braces):
                return True
            is_number = isinstance(cell.value, Number)
            if is_number and self.find_declared_type(member.type, member.shape).cls:
                return True
        return len(cells) > len(cls.fields)

    def run_initialisers(self, this: Object, constructor: Function) -> None:
        """What a constructor does before its body."""
        cls = constructor.owner
        assert cls
        members: dict[str, list[Node]] = {}
        bases: dict[Class | None, list[Node]] = {}
        for named, nodes in constructor.initialisers:
            if named.text in (each.name for each in cls.fields):
                members[named.text] = nodes
            else:
                bases[self.as_type(self.evaluate(named)).cls] = nodes
        if cls in bases:  # it delegates to another constructor
            self.run_constructor(this, cls, self.read_braces(bases[cls]))
            return
        if None in bases:
            self.hand_over(f"a base of {cls.name}", self.read_braces(bases[None]).cells, False)
        if bases.keys() - {None, *(base for base, _ in this.bases[cls])}:
            self._abandon(this, NOTHING, "a virtual base is not followed")
        self._construct_parts(this, cls, members, bases)

    def _construct_parts(
        self,
        this: Object,
        cls: Class,
        members: dict[str, list[Node]] | dict[str, Cell | Braces],
        bases: dict[Class | None, list[Node]],
    ) -> None:
        """Its bases and then its members, in the order that they are declared."""
        for base, _ in this.bases[cls]:
            self.run_constructor(this, base, self.read_braces(bases.get(base, ())))
        for member in cls.fields:
            listed = members.get(member.name)
            given = self.read_braces(listed) if isinstance(listed, list) else listed
            with self.inside(Frame(cls.space, [this.scopes[cls]], this, cls)):
                self.state.node = member.node
                self._construct_member(this, cls, member, given)

    def _construct_member(
        self, this: Object, cls: Class, member: Variable, given: Cell | Braces | None
    ) -> None:
        if member.overlaps or member.shape.unusual:
            for cell in given.cells if isinstance(given, Braces) else filter(None, [given]):
                self.state.lose(cell, "a union or a bit-field is given it")
            return
        kind = self.find_declared_type(member.type, member.shape)
        needs_making = kind.cls or kind.unfollowed or is_tiling(kind) or kind.name in _TAKES_MEMORY
        if given is None and member.shape.value is None and not needs_making:
            return  # it is made when it is first used
        if given is None:
            cell = self.initialise(member)
        else:
            const = "const" in member.node.qualifiers
            cell = self.make_variable(member.name, kind, given, self.find_sizes(member), const)
        key = self.name_field(this, cls, member.name)
        if early := this.cells.get(key):
            for each in (early, cell):
                self.state.lose(each, "it is used before it is initialised")
        if kind.reference:
            this.references |= {key}
        else:
            cell.born = this.born
        this.cells[key] = cell
        if this.lost:
            self.state.lose(cell, this.lost.why)

    def destroy(self, value: Value) -> None:
        """Stands in for the destructors of an object whose life ends, which are not run."""
        if not isinstance(value, Object):
            return
        for cls in value.scopes:
            for destructor in cls.methods.get(f"~{cls.name}", ()):
                if destructor.body and destructor.body.parts:
                    with self.inside(Frame(cls.space, [value.scopes[cls]], value, cls)):
                        self.give_up(destructor.body, "a destructor is not followed")
        for key, cell in list(value.cells.items()):
            if key not in value.references:
                self.destroy(cell.value)


def _make_constant(cell: Cell) -> None:
    cell.constant = True
    if isinstance(cell.value, Object) and not any(
        "mutable" in c.node.text for c in cell.value.scopes
    ):
        cell.value.constant = True
        for key, part in cell.value.cells.items():
            if key not in cell.value.references:
                _make_constant(part)
