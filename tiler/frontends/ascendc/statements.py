"""Runs C++ statements. Both sides of an open branch are run, and their effects merged."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from tiler.frontends.ascendc.arithmetic import FALSE, TRUE, Number, is_false
from tiler.frontends.ascendc.calls import Calls
from tiler.frontends.ascendc.declarations import (
    Alias,
    Enum,
    Variable,
    find_words,
    is_scoped,
    read_enumerators,
    read_variables,
)
from tiler.frontends.ascendc.index import split_path
from tiler.frontends.ascendc.syntax import Node, child, first_part, parts, text
from tiler.frontends.ascendc.values import Cell, Object, Pointer, Type, differs
from tiler.ir.expr import Expr

_LOOPS = ("for_statement", "while_statement", "do_statement")
_WITH_BLOCKS = ("compound_statement", "if_statement", "switch_statement", "else_clause", *_LOOPS)
_TYPES = ("struct_specifier", "class_specifier", "union_specifier", "enum_specifier")
_PASSED_OVER = ("static_assert_declaration", "attribute_declaration", "statement_identifier")


@dataclass(frozen=True)
class Exits:
    """Each cell is true until the statement that it is named after has run."""

    unbroken: Cell | None = None
    uncontinued: Cell | None = None


class Statements(Calls):
    @abstractmethod
    def loop(self, node: Node) -> None: ...

    def make_flag(self, name: str) -> Cell:
        return self.state.make_cell(name, Number(TRUE, 1))

    @contextmanager
    def open_block(self) -> Iterator[None]:
        frame, pipe = self.frame, self.pipe
        directives, owned, borrowed = frame.directives, frame.owned, frame.borrowed
        frame.blocks.append({})
        frame.owned = []
        yield
        for made in reversed(frame.owned):
            self.destroy(made)
        frame.blocks.pop()
        if self.pipe in frame.owned:
            self.pipe = pipe
        frame.directives, frame.owned, frame.borrowed = directives, owned, borrowed

    def execute(self, node: Node | None, exits: Exits = Exits()) -> None:
        if node is None or node.type in _PASSED_OVER:
            return
        self.state.take_steps()
        self.state.node = node
        if _is_misread(node):
            self.skip(node, "it could not be parsed", exits)
            return
        if self.state.is_hurried and self._may_pass_over(node):
            self.build.passed_over.add(self.state.find_place(node))
            self.skip(node, "the code is too long for all of it to be followed", exits)
            return
        match node.type:
            case "expression_statement":
                self.evaluate(first_part(node))
            case "declaration" if self._is_product(node):
                self.skip(node, "an expression looks like a declaration", exits)
            case "declaration" | "type_definition":
                self._declare(node)
            case "compound_statement" | "else_clause":
                with self.open_block():
                    self.run_sequence(list(filter(self._may_run, node.parts)), exits)
            case "init_statement" | "labeled_statement" | "attributed_statement":
                self.run_sequence(node.parts, exits)
            case "if_statement":
                with self.open_block():
                    self._run_if(node, exits)
            case "switch_statement":
                with self.open_block():
                    self._run_switch(node, exits)
            case kind if kind in _LOOPS:
                with self.open_block():
                    self.loop(node)
            case "return_statement":
                self._return(first_part(node))
            case "break_statement" if exits.unbroken:
                self.state.write(exits.unbroken, Number(FALSE, 1))
            case "continue_statement" if exits.uncontinued:
                self.state.write(exits.uncontinued, Number(FALSE, 1))
            case "alias_declaration":
                alias = Alias(text(child(node, "name")), node, (), type=child(node, "type"))
                self.frame.blocks[-1][alias.name] = self.make_alias(alias)
            case "using_declaration":
                self._run_using(node)
            case kind if kind in _TYPES:
                self._declare_type(node)
            case kind if kind.endswith("_expression"):
                self.evaluate(node)
            case _:
                self.skip(node, f"a {node.type.replace('_', ' ')} is not followed", exits)

    def _may_run(self, node: Node) -> bool:
        """False for a statement that is only for other tiling keys."""
        chain, key = self.index.read_chain(node), self.build.key
        if chain.rest is not None or key in chain.sides:
            return True
        self.build.keys_seen.update(chain.keys)
        return False

    def _may_pass_over(self, node: Node) -> bool:
        """A loop or a call that neither allocates nor resets."""
        inner = first_part(node) if node.type == "expression_statement" else node
        if inner is None or inner.type not in (*_LOOPS, "call_expression"):
            return False
        return not self.index.may_allocate(node.text) and not self.index.may_reset(node.text)

    def skip(self, node: Node, why: str, exits: Exits) -> None:
        """Gives up on a statement, which may also jump, or declare a name that hides another."""
        self.give_up(node, why)
        words = find_words(node.text)
        jumps = {"return": self.frame.running, "break": exits.unbroken}
        for word, cell in {**jumps, "continue": exits.uncontinued}.items():
            if word in words and cell is not None:
                self.state.write(cell, Number(self.state.make_test(word, why), 1))
        if "return" in words:
            self.state.forget(self.frame.result, why)
        if node.type in ("declaration", "ERROR", "namespace_alias_definition"):
            declared = (each.name for each in read_variables(node, local=True))
            for name in words if node.type == "ERROR" else (*declared, text(child(node, "name"))):
                self.frame.blocks[-1][name] = self.state.make_unknown_cell(name, why)

    def _is_product(self, declaration: Node) -> bool:
        """Whether it is `n * f(x);` or `n & f(x);`, where `n` is no type."""
        named, shape = child(declaration, "type"), declaration.declarator
        if named is None or not shape.indirect or shape.value or "identifier" not in named.type:
            return False
        cell = self.locate(named)
        return cell.type is not None or isinstance(cell.value, Number)

    def _declare(self, node: Node) -> None:
        block, named = self.frame.blocks[-1], child(node, "type")
        if named is not None and named.type in _TYPES and child(named, "body"):
            self._declare_type(named)
        for variable in read_variables(node, local=True):
            if isinstance(variable, Alias):
                block[variable.name] = self.make_alias(variable)
                continue
            cell = self._make_static(variable) if variable.static else self.initialise(variable)
            if variable.shape.unusual:  # every name in it may be one that it declares
                block |= dict.fromkeys(find_words(node.text.partition("=")[0]) - {"auto"}, cell)
            if isinstance(cell.value, Object) and not variable.shape.indirect:
                self.frame.owned.append(cell.value)
            block[variable.name] = cell

    def _make_static(self, variable: Variable) -> Cell:
        """A static local is initialised once. Only a constant that comes out alike is followed."""
        node, why = variable.node, "it is static, so it keeps its value between calls"
        if "constexpr" in node.qualifiers:
            return self.initialise(variable)
        first = self.statics.get((node, variable.name))
        if first and (self.index.may_allocate(node.text) or "TPipe" in node.text):
            self.state.decline(f"{variable.name} is static, and may be made only once")
            return first
        cell = self.initialise(variable)
        self.statics.setdefault((node, variable.name), cell)
        takes_argument = not self.frame.parameters.keys().isdisjoint(find_words(node.text))
        if not variable.constant:
            self.state.lose(cell, why)
        elif takes_argument or (first and differs(first.value, cell.value)):
            return self.state.make_unknown_cell(variable.name, why)
        return cell

    def _declare_type(self, node: Node) -> None:
        """An enum is followed. A class that is declared in a function is not."""
        block, name = self.frame.blocks[-1], text(child(node, "name"))
        if node.type != "enum_specifier":
            if self.index.may_allocate(node.text):
                self.state.decline("a class that is declared in a function may allocate")
            block[name] = self.hold(Type(name, unfollowed=True))
            return
        visible = {name: cell for each in self.frame.blocks for name, cell in each.items()}
        block[name] = self.hold(Type(name, enum=Enum(name, node, self.frame.space), outer=visible))
        for each in [] if is_scoped(node) else read_enumerators(node, self.frame.space, None):
            block[each.name] = self.hold(self.evaluate_enumerator(each), each.name)

    def _run_using(self, node: Node) -> None:
        path, view = split_path(node.parts[-1]), self.view_from(node)
        if "namespace" in node.text.split():
            self.frame.directives += (self.index.namespaces.find_space(path, view) or tuple(path),)
        elif self.index.functions.get(path[-1]):
            space = self.index.namespaces.find_space(path[:-1], view) or tuple(path[:-1])
            if self.frame.borrowed.get(path[-1], ("", *space)) != ("", *space):
                why = "it is taken from two namespaces"
                self.frame.blocks[-1][path[-1]] = self.state.make_unknown_cell(path[-1], why)
            self.frame.borrowed = {**self.frame.borrowed, path[-1]: ("", *space)}
        elif self.index.namespaces.find(path[:-1], path[-1], view):
            self.frame.blocks[-1][path[-1]] = self.locate(node.parts[-1])

    def _return(self, node: Node | None) -> None:
        frame = self.frame
        if node is not None:
            cell = self.locate(node)
            if frame.returns.reference:
                bound = self.bind_reference("result", cell, frame.returns, const=True)
                self.state.write(frame.result, Pointer(bound))
            elif cell.is_result and isinstance(cell.value, Object):
                self.state.write(frame.result, cell.value)
            else:
                value = self.convert(cell.name, self.state.read(cell), frame.returns)
                self.state.write(frame.result, value)
        self.state.write(frame.running, Number(FALSE, 1))

    def evaluate_condition(self, node: Node) -> Cell:
        """What is in the brackets of an `if`, a `switch` or a loop."""
        if node.type != "condition_clause":
            return self.locate(node)
        self.execute(child(node, "initializer"))
        value = node.parts[-1]
        if value.type != "declaration":
            return self.locate(value)
        why = "a condition that declares it is not followed"
        self.frame.blocks[-1][value.declarator.name] = cell = self.give_up(value, why)
        return cell

    def test_condition(self, node: Node) -> Expr:
        return self.test(self.state.read(self.evaluate_condition(node)))

    def _run_if(self, node: Node, exits: Exits) -> None:
        if (chain := self.index.read_chain(node)).sides:
            self.build.keys_seen.update(chain.keys)
            self._run_scoped(chain.sides.get(self.build.key, chain.rest), exits)
            return
        while True:  # a long chain of `else if` is walked, and does not nest calls
            self.state.node = node
            test = self.test_condition(node.roles["condition"])
            yes, no = child(node, "consequence"), first_part(child(node, "alternative"))
            if not is_false(test) or no is None or no.type != "if_statement" or _is_misread(no):
                break
            node = no
        run_yes, run_no = (partial(self._run_scoped, side, exits) for side in (yes, no))
        if test.names:
            self.state.branch(test, run_yes, run_no)
        elif is_false(test):
            run_no()
        else:
            run_yes()

    def _run_scoped(self, node: Node | None, exits: Exits) -> None:
        with self.open_block():
            self.execute(node, exits)

    def list_flags(self, exits: Exits) -> list[Cell]:
        return [cell for cell in (self.frame.running, exits.unbroken, exits.uncontinued) if cell]

    def run_sequence(self, nodes: Sequence[Node], exits: Exits) -> None:
        flags = self.list_flags(exits)
        for at, node in enumerate(nodes):
            before = [flag.value for flag in flags]
            if at and _is_misread(nodes[at - 1]) and not nodes[at - 1].text.endswith((";", "}")):
                self.skip(node, "what comes before it could not be parsed", exits)
            else:
                self.execute(node, exits)
            if any(flag.value is not old for flag, old in zip(flags, before, strict=True)):
                self.go_on(flags, partial(self.run_sequence, nodes[at + 1 :], exits))
                return

    def go_on(self, flags: Sequence[Cell], rest: partial[None]) -> None:
        """Runs the rest on the paths where no flag has been cleared."""
        going = TRUE
        for flag in flags:
            going &= self.test(flag.value)

        def resume() -> None:
            for flag in flags:
                if self.test(flag.value).names:
                    self.state.write(flag, Number(TRUE, 1))
            rest()

        self.state.run_if(going, resume)

    def _run_switch(self, node: Node, exits: Exits) -> None:
        value = self.state.read(self.evaluate_condition(node.roles["condition"]))
        cases = parts(child(node, "body"))
        if any(each.type != "case_statement" or _holds_label(each) for each in cases):
            self.skip(node, "its labels are not all at its top level", exits)
            return
        bodies = [[n for n in case.parts if n is not child(case, "value")] for case in cases]
        order = sorted(range(len(cases)), key=lambda at: child(cases[at], "value") is None)

        def run_from(at: int) -> None:
            inner = Exits(self.make_flag("break"), exits.uncontinued)
            with self.open_block():
                self.run_sequence([each for body in bodies[at:] for each in body], inner)

        def attempt(turn: int) -> None:
            for at in order[turn:]:
                turn += 1
                label = child(cases[at], "value")
                test = self.test(self.operate("==", value, self.evaluate(label))) if label else TRUE
                if test.names:
                    self.state.branch(test, partial(run_from, at), partial(attempt, turn))
                    return
                if not is_false(test):
                    run_from(at)
                    return

        attempt(0)


def _holds_label(node: Node) -> bool:
    """Whether a `case` of the switch around it lies inside it."""
    inner = (each for each in node.parts if each.type.endswith(("_statement", "_clause")))
    return any(
        each.type == "case_statement" or (each.type != "switch_statement" and _holds_label(each))
        for each in inner
    )


def _is_misread(node: Node) -> bool:
    """Whether it has a parse error, other than in a statement inside it."""
    if not node.broken:
        return False
    if node.type not in _WITH_BLOCKS:
        return True
    if node.type in ("compound_statement", "else_clause"):
        return False
    inner = ("consequence", "alternative", "body")
    return any(each.broken for role, each in node.children if role not in inner)
