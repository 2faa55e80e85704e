"""Binds templates' parameters, picks their specialisations, and compares types."""

from __future__ import annotations

from collections.abc import Sequence

from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.arithmetic import TRUE, Number, is_false
from tiler.frontends.ascendc.declarations import (
    Alias,
    Class,
    Enum,
    Named,
    is_type_parameter,
    name_template_parameter,
)
from tiler.frontends.ascendc.frames import Frame, Frames
from tiler.frontends.ascendc.syntax import Node, child, parts
from tiler.frontends.ascendc.values import (
    LOOSE,
    Cell,
    Input,
    Type,
    Value,
    encode_dtype,
)
from tiler.ir.dtypes import find_dtype
from tiler.ir.expr import Expr, as_expr

_SAME = ("is_same", "is_same_v", "IsSameType", "IsSame")
_CONDITIONAL = ("conditional", "conditional_t", "Conditional")


class Templates(Frames):
    def choose_version(self, found: Sequence[Named], arguments: Sequence[Value]) -> Named | None:
        """The specialisation for these arguments, or else the one general definition."""
        for each in (each for each in found if each.specialised):
            test = self.test_specialisation(each, arguments)
            if test is None or test.names:
                return None
            if not is_false(test):
                return each
        general = [each for each in found if not each.specialised]
        if any(isinstance(each, Class | Enum) for each in general):  # as in `typedef struct A A`
            general = [each for each in general if not isinstance(each, Alias)]
        spellings = {each.node.text for each in general}
        return general[-1] if len(spellings) == 1 else None

    def test_specialisation(self, version: Named, arguments: Sequence[Value]) -> Expr | None:
        """Whether it is the full specialisation for these arguments, if that can be told."""
        wanted = parts(version.specialised)
        if not wanted or parts(version.template) or len(wanted) != len(arguments):
            return None
        with self.inside(Frame(version.space)):
            values = [self.evaluate(each) for each in wanted]
        test = TRUE
        for one, other in zip(values, arguments, strict=True):
            if isinstance(one, Number):
                test &= one.value.eq(self.state.as_number(other).value)
            else:
                test &= self.test_same_type(self.as_type(one), self.as_type(other))
        return test

    def apply_trait(self, name: str, arguments: Sequence[Value]) -> Value | None:
        if name in _SAME and len(arguments) == 2:
            return Number(self.test_same_type(*map(self.as_type, arguments)), 1)
        if name in _CONDITIONAL and len(arguments) == 3:
            test = self.state.as_number(arguments[0]).truth
            yes, no = map(self.as_type, arguments[1:])
            if test.names:
                return self.state.merge(test, yes, no)
            return no if is_false(test) else yes
        return None

    def test_same_type(self, a: Type, b: Type) -> Expr:
        def guess() -> Expr:
            return self.state.make_test("is_same", "these two types are not told apart")

        if (a.const, a.reference) != (b.const, b.reference) or LOOSE in (a, b):
            return guess()
        if a.code is not None and b.code is not None:
            same = TRUE if a.code is b.code else a.code.eq(b.code)
            has_namesakes = any(_shares_its_dtype(each) for each in (a, b))
            return same & guess() if has_namesakes and a.name != b.name else same
        if a.name == b.name:
            is_plain = a.cls is b.cls and not (a.arguments or b.arguments or a.target or b.target)
            return TRUE if is_plain else guess()
        is_sure = all(each.dtype or each.cls or each.name in toolkit.KNOWN_TYPES for each in (a, b))
        if is_sure or a.name in toolkit.POSITIONS or b.name in toolkit.POSITIONS:
            return as_expr(False)
        one, other = (a, b) if b.code is None else (b, a)
        if one.code is not None and other.name in toolkit.KNOWN_TYPES:
            return as_expr(False)  # a type that the user gives is one of tiler's dtypes
        return guess()

    def bind(
        self,
        template: Node | None,
        arguments: Sequence[Value | None],
        from_outside: bool = False,
    ) -> dict[str, Cell]:
        """A template's parameters. An argument of None was neither given nor deduced."""
        cells: dict[str, Cell] = {}
        self.frame.blocks.append(cells)
        for at, node in enumerate(parts(template)):
            name = name_template_parameter(node)
            value = arguments[at] if at < len(arguments) else None
            default = child(node, "default_type") or child(node, "default_value")
            if "variadic" in node.type:
                value = self.state.make_unknown(name, "it is a pack of template arguments")
            elif value is None and from_outside:
                value = Input((name,))
            elif value is None and default is not None:
                value = self.evaluate(default)
            elif value is None:
                value = self.state.make_unknown(name, "this template argument was not deduced")
            if is_type_parameter(node):
                value = self.override(name, self.as_type(value))
            else:
                value = self.store(name, value, self.as_type(self.evaluate(child(node, "type"))))
            cells[name] = Cell(name, value, constant=True)
        self.frame.blocks.pop()
        return cells


def _shares_its_dtype(kind: Type) -> bool:
    """Whether C++ has another type that tiler codes alike: the fp8 formats, `char`, `long long`."""
    fp8 = find_dtype("fp8")
    assert fp8
    is_fp8 = kind.code is not None and kind.code.value == encode_dtype(fp8)
    return is_fp8 or kind.name == "char" or "long long" in kind.name
