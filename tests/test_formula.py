"""Expressions give what Python gives, on one point and on arrays, however large they grow."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiler.frontends.kernel_file.formula import Scope, Term
from tiler.ir.errors import InputError
from tiler.ir.expr import var
from tiler.ir.tape import Tape

FUNCTIONS = {
    "ceil_div": lambda a, b: -(-a // b),
    "align_up": lambda a, b: -(-a // b) * b,
    "align_down": lambda a, b: a // b * b,
    "next_pow2": lambda a: next(1 << n for n in range(9999) if 1 << n >= a),
}
FORMS = [
    *(f"({{}} {op} {{}})" for op in ("+", "-", "*", "//", "%", "<", ">=", "==", "and", "or")),
    *(f"{name}({{}}, {{}})" for name in ("min", "max", "ceil_div", "align_up", "align_down")),
    *("({} if {} else {})", "(not {})", "(-{})", "next_pow2({})", "({} < {} <= {})"),
    *("({} << {} % 70)", "({} >> {} % 70)"),
]
NUMBERS = [0, 1, 3, -7, 2**31, 2**59 + 1, -(2**59)]
TEXTS = st.recursive(
    st.sampled_from(["a", "b", "a", "b", "0", "5", "4294967296", str(2**64)]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner, inner),
    max_leaves=12,
)


def scope():
    names = Scope([])
    names.terms.update(a=Term(var("a")), b=Term(var("b")))
    return names


@settings(max_examples=300)
@given(TEXTS)
def test_agrees_with_python(text):
    names = scope()
    expr = names.number(text, "here")
    a, b = (each.ravel() for each in np.meshgrid(NUMBERS, NUMBERS))
    tape = Tape([expr, *(check.holds for check in names.checks)])
    results, *defined = (
        each.tolist() if isinstance(each, np.ndarray) else [each] * len(a)
        for each in tape.exactly({"a": a, "b": b})
    )
    for index, point in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
        values = dict(zip("ab", point, strict=True))
        try:
            expected = eval(text, {**FUNCTIONS, **values})
        except ZeroDivisionError:
            assert not all(each[index] for each in defined)
        else:
            assert all(each[index] for each in defined)
            assert results[index] == expr.at(values) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a / 2", "ceil_div"),
        ("a ** 2", "1 << n"),
        ("a && b", "`and`"),
        ("a ? 1 : 2", "if condition"),
        ("ceil_div(a", "quote it"),
        ("aa + 1", "Did you mean 'a'"),
        ("ceildiv(a, b)", "Did you mean 'ceil_div'"),
        ("min(a)", "2 or more"),
        ("a.real", "not allowed"),
        ("__import__('os')", "unknown function"),
        ("1.5 * a", "not allowed"),
        ("(" * 300 + "a" + ")" * 300, "cannot read"),
        ("-" * 100 + "a", "nested deeper"),
        ("a + " * 600 + "a", "2,000 characters"),
        (" * ".join("a" * 40), "1024 bits"),
    ],
)
def test_refusals_name_the_place_and_the_fix(text, words):
    with pytest.raises(InputError) as error:
        scope().number(text, "k.yaml:3")
    assert str(error.value).startswith("k.yaml:3: ")
    assert words in str(error.value)


def test_sizes_take_their_usual_suffixes():
    assert scope().number("192k - 1M // 4K", "here").value == 196608 - 256


def test_a_long_chain_of_names_costs_little():
    names = scope()
    names.define("x0", "a", "here")
    for n in range(1, 3000):
        names.define(f"x{n}", f"max(x{n - 1}, x{n - 1})", "here")
    assert names.number("x2999", "here").given({"a": var("b")}).at({"b": 7}) == 7
