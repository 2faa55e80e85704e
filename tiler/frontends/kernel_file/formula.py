"""Reads the expressions of a kernel file: Python's integer syntax, parsed and never run."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, reduce

from tiler.ir.check import Breach, Check
from tiler.ir.dtypes import DType, find_dtype
from tiler.ir.errors import InputError, unknown
from tiler.ir.expr import LONGEST_SHIFT, Expr, apply, as_expr, let, where
from tiler.ir.ranges import bound_magnitude

MAX_LENGTH = 2000
MAX_DEPTH = 60
MAX_BITS = 1024
"""For the largest value that an expression could take, with every parameter at 2^32."""

_ARITHMETIC: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*"},
    **{ast.FloorDiv: "//", ast.Mod: "%", ast.LShift: "<<", ast.RShift: ">>"},
}
_COMPARISONS: dict[type, str] = {
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.Eq: "==", ast.NotEq: "!="},
}
_DIVISIONS = ("//", "%", "ceil_div", "align_up", "align_down")
_ARGUMENTS = {"ceil_div": 2, "align_up": 2, "align_down": 2, "next_pow2": 1, "sizeof": 1}
_HINTS = {
    "/": "Write // to round down, or ceil_div(a, b) to round up",
    "**": "Write a * a, or 1 << n",
    "&&": "Write `and`",
    "||": "Write `or`",
    "?": "Write `a if condition else b`",
    "×": "Write *",
}
_SUFFIXED = re.compile(r"\b(\d+)([kKMG])\b")
_TRUE = as_expr(True)


@dataclass(frozen=True)
class Term:
    expr: Expr
    largest: int = 1 << 32
    is_condition: bool = False

    @property
    def number(self) -> Expr:
        return where(self.expr, 1, 0) if self.is_condition else self.expr

    @property
    def condition(self) -> Expr:
        return self.expr if self.is_condition else apply("!=", self.expr, 0)


class Scope:
    """The names that expressions may use, and the checks that their divisions call for."""

    def __init__(self, checks: list[Check]) -> None:
        self.terms: dict[str, Term] = {}
        self.dtypes: dict[str, DType] = {}
        self.used: set[str] = set()
        """The names that something has referred to."""
        self.queries: dict[str, Callable[[str, str], Expr]] = {}
        """Functions of a memory's name, which also take the place that asks."""
        self.checks = checks
        self.reached = _TRUE
        """Where the part being read applies. Elsewhere it may divide by zero."""

    def term(self, value: object, place: str) -> Term:
        if isinstance(value, int):
            return Term(as_expr(value), abs(value), isinstance(value, bool))
        if isinstance(value, float) and value.is_integer():
            return self.term(int(value), place)
        if not isinstance(value, str):
            what = "nothing" if value is None else str(value)[:40]
            raise InputError(
                f"{place}: expected a whole number or an expression, but found {what}."
            )
        text = " ".join(re.sub("#.*", "", value).split())
        return _Reader(self, text, place).read(_syntax(text, place), self.reached, 0)

    def number(self, value: object, place: str) -> Expr:
        return self.term(value, place).number

    def condition(self, value: object, place: str) -> Expr:
        return self.term(value, place).condition

    def define(self, name: str, value: object, place: str) -> None:
        term = self.term(value, place)
        self.terms[name] = replace(term, expr=let(name, term.expr))

    def dtype(self, name: object, place: str) -> DType:
        self.used.add(str(name))
        dtype = self.dtypes.get(str(name)) or find_dtype(name)
        if dtype is None:
            common = ("fp16", "bf16", "fp32", "fp8", "int8", "int16", "int32", "int64", "uint8")
            raise unknown("dtype", name, (*self.dtypes, *common), place)
        return dtype


def _syntax(text: str, place: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise InputError(f"{place}: an expression may have at most {MAX_LENGTH:,} characters.")
    tree = _tree(text)
    if tree is None:
        hints = [hint for sign, hint in _HINTS.items() if sign in text.replace("//", "")]
        if text.count("(") != text.count(")"):
            hints.insert(0, "Close its brackets; inside [...] or {...}, quote it if it has a comma")
        raise InputError(f"{place}: cannot read `{text[:80]}`. {next(iter(hints), _SYNTAX)}.")
    return tree


_SYNTAX = "Use names, whole numbers, + - * // % <<, comparisons, and, or, not, and `a if c else b`"


@lru_cache(maxsize=1024)
def _tree(text: str) -> ast.expr | None:
    plain = _SUFFIXED.sub(lambda m: f"({m[1]} << {10 * ('kMG'.find(m[2]) + 1 or 1)})", text)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return ast.parse(plain, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@dataclass
class _Reader:
    scope: Scope
    text: str
    place: str

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: in `{self.text[:80]}`: {problem}.")

    def read(self, node: ast.expr, reached: Expr, depth: int) -> Term:
        if depth > MAX_DEPTH:
            raise self.error(f"nested deeper than the limit of {MAX_DEPTH}. Name a part in `let`")

        def read(child: ast.expr, when: Expr = _TRUE) -> Term:
            return self.read(child, reached & when, depth + 1)

        match node:
            case ast.Constant(value=int() as value):
                return self.bounded(Term(as_expr(value), abs(value), isinstance(value, bool)))
            case ast.Name(id=name):
                return self.name(name)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return self.operate(_ARITHMETIC[type(op)], reached, read(left), read(right))
            case ast.UnaryOp(ast.Not(), operand):
                return Term(~read(operand).condition, 1, True)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as op, operand):
                sign = "-" if isinstance(op, ast.USub) else "+"
                return self.operate(sign, reached, Term(as_expr(0), 0), read(operand))
            case ast.IfExp(test, body, orelse):
                when = read(test).condition
                return _choose(when, read(body, when), read(orelse, ~when))
            case ast.BoolOp(op, [first, *others]):
                term = read(first)
                for other in others:
                    goes_on = term.condition if isinstance(op, ast.And) else ~term.condition
                    term = _logical(isinstance(op, ast.And), term, read(other, goes_on))
                return term
            case ast.Compare(left, ops, rights) if all(type(op) in _COMPARISONS for op in ops):
                holds, sides = _TRUE, [self.side(left, read, _TRUE)]
                for relation, right in zip(ops, rights, strict=True):
                    sides.append(self.side(right, read, holds))
                    holds = holds & self.compare(_COMPARISONS[type(relation)], *sides[-2:])
                return Term(holds, 1, True)
            case ast.Call(ast.Name(id=name), args, []):
                return self.call(name, args, reached, read)
        hints = (hint for sign, hint in _HINTS.items() if sign in self.text.replace("//", ""))
        raise self.error(f"`{ast.unparse(node)[:40]}` is not allowed. {next(hints, _SYNTAX)}")

    def name(self, name: str) -> Term:
        if name in self.scope.terms:
            self.scope.used.add(name)
            return self.scope.terms[name]
        if name in ("true", "false"):
            return Term(as_expr(name == "true"), 1, True)
        if name in self.scope.dtypes:
            raise self.error(f"{name} is a dtype. Write sizeof({name}) for its bytes")
        raise unknown("name", name, self.scope.terms, self.place)

    def side(self, node: ast.expr, read: Callable[..., Term], when: Expr) -> Term | DType:
        name = node.id if isinstance(node, ast.Name) and node.id not in self.scope.terms else ""
        return self.scope.dtypes.get(name) or find_dtype(name) or read(node, when)

    def compare(self, op: str, left: Term | DType, right: Term | DType) -> Expr:
        if isinstance(left, Term) and isinstance(right, Term):
            return apply(op, left.number, right.number)
        if isinstance(left, Term) or isinstance(right, Term) or op not in ("==", "!="):
            raise self.error("a dtype can only be compared with another, by == or !=")
        return as_expr((left is right) == (op == "=="))

    def call(
        self, name: str, args: list[ast.expr], reached: Expr, read: Callable[..., Term]
    ) -> Term:
        counts = {**_ARGUMENTS, **dict.fromkeys(self.scope.queries, 1)}
        if name not in (*counts, "min", "max"):
            raise unknown("function", name, ("min", "max", *counts), self.place)
        if len(args) != counts.get(name, max(len(args), 2)):
            count = counts.get(name, "2 or more")
            raise self.error(f"{name} takes {count} argument{'s' * (count != 1)}")
        word = (
            ast.unparse(args[0]).strip("'")
            if name == "sizeof" or name in self.scope.queries
            else ""
        )
        if name == "sizeof":
            size = self.scope.dtype(word, self.place).size
            return Term(as_expr(size), size)
        if name in self.scope.queries:
            return Term(let(f"{name}({word})", self.scope.queries[name](word, self.place)))
        terms = [read(arg) for arg in args]
        if len(terms) == 1:
            return self.operate(name, reached, *terms)
        return reduce(lambda a, b: self.operate(name, reached, a, b), terms)

    def operate(self, op: str, reached: Expr, *terms: Term) -> Term:
        if op == ">>":
            power = self.operate("<<", reached, Term(as_expr(1), 1), terms[1])
            return Term(terms[0].number // power.number, terms[0].largest)
        numbers = [term.number for term in terms]
        if op in _DIVISIONS:
            self.guard(reached, apply("!=", numbers[1], 0), "divides by zero")
            numbers[1] = apply("nonzero", numbers[1])
        elif op == "<<":
            in_range = (numbers[1] >= 0) & (numbers[1] <= LONGEST_SHIFT)
            self.guard(reached, in_range, f"shifts by less than 0 or more than {LONGEST_SHIFT}")
        largest = bound_magnitude(op, *(term.largest for term in terms))
        return self.bounded(Term(apply(op, *numbers), largest))

    def bounded(self, term: Term) -> Term:
        if term.largest.bit_length() > MAX_BITS:
            raise self.error(f"its value could pass the limit of {MAX_BITS} bits")
        return term

    def guard(self, reached: Expr, holds: Expr, fault: str) -> None:
        if holds.op != "const" or not holds.value:
            breach = Breach(f"`{self.text}` {fault}", "guard it, as in `a // b if b > 0 else 0`")
            check = Check("unresolved", "undefined", holds | ~reached, lambda _: breach, self.place)
            self.scope.checks.append(replace(check, topic="undefined"))


def _choose(test: Expr, yes: Term, no: Term) -> Term:
    both = yes.is_condition and no.is_condition
    sides = (yes.expr, no.expr) if both else (yes.number, no.number)
    return Term(where(test, *sides), max(yes.largest, no.largest), both)


def _logical(is_and: bool, left: Term, right: Term) -> Term:
    """As in Python, `and` and `or` between numbers give one of the numbers."""
    if left.is_condition and right.is_condition:
        return Term(apply("and" if is_and else "or", left.expr, right.expr), 1, True)
    return _choose(left.condition, *((right, left) if is_and else (left, right)))
