"""Prints expressions as C++ over `int64_t` and `double`.

It keeps bounds on every value. They show where C++'s `/` and `%` agree with Python's, which
conditions always hold, and that nothing overflows.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tiler.emit import cpp
from tiler.ir.errors import InputError
from tiler.ir.expr import COMPARISONS, SCALAR_OPS, Expr, Value, as_expr, signature
from tiler.ir.ranges import UNBOUNDED, bound_result

_CHOICE, _OR, _AND, _COMPARISON, _NEGATIVE, _SUM, _PRODUCT, _NOT, _ATOM = range(9)
"""How tightly a piece of C++ binds, from loosest to tightest."""
_LOCALS = {"shape", "tiling", "platform", "launch", "buffers", "cycles", "choices", "choice"}
_LEVELS = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "%": _PRODUCT}
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_CALLS = {
    **{"min": "Min", "max": "Max", "ceil_div": "CeilDiv", "//": "FloorDiv", "%": "Mod"},
    **{"align_up": "AlignUp", "align_down": "AlignDown", "low_bit": "LowBit"},
    **{"next_pow2": "NextPow2", "<<": "Shift"},
}
_TWO = "constexpr int64_t {}(int64_t a, int64_t b)"
_MIXED = "template <class A, class B>\nconstexpr auto {}(A a, B b) -> decltype(a + b)"
HELPERS = {
    "Min": _MIXED.format("Min") + " { return a < b ? a : b; }",
    "Max": _MIXED.format("Max") + " { return a < b ? b : a; }",
    "FloorDiv": _TWO.format("FloorDiv")
    + "\n{\n    return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));\n}",
    "Mod": _TWO.format("Mod") + " { return a - FloorDiv(a, b) * b; }",
    "CeilDiv": _TWO.format("CeilDiv") + " { return -FloorDiv(-a, b); }",
    "AlignUp": _TWO.format("AlignUp") + " { return CeilDiv(a, b) * b; }",
    "AlignDown": _TWO.format("AlignDown") + " { return FloorDiv(a, b) * b; }",
    "Shift": _TWO.format("Shift") + " { return b > 0 && a != 0 ? a * (int64_t{1} << b) : a; }",
    "LowBit": "constexpr int64_t LowBit(int64_t a) { return a & -a; }",
    "NextPow2": "constexpr int64_t NextPow2(int64_t a) "
    "{ return a > 1 ? 2 * NextPow2((a + 1) / 2) : 1; }",
}


class TooWideError(InputError):
    """Over the given ranges, some value could pass the 64 bits that C++ computes with."""


def write_helpers(code: str) -> str:
    used: list[str] = []
    for name, definition in reversed(HELPERS.items()):
        if re.search(rf"\b{name}\(", "\n".join([code, *used])):
            used.insert(0, definition)
    return "\n".join(used)


@dataclass(frozen=True)
class Code:
    """C++ text, and bounds on its value."""

    text: str
    low: float
    high: float
    type: str = "int64_t"
    """Or `int` for literals, `double` or `bool`."""
    level: int = _ATOM
    opposite: str = ""
    """Of a comparison."""

    def within(self, level: int) -> str:
        return f"({self.text})" if self.level < level else self.text


def number(value: int | float) -> Code:
    if isinstance(value, bool):
        return Code(str(value).lower(), value, value, "bool")
    level = _NEGATIVE if value < 0 else _ATOM
    if isinstance(value, float):
        return Code(repr(float(f"{value:.6g}")), value, value, "double", level)
    return Code(str(value), value, value, "int", level)


def call(name: str, *args: Value) -> Expr:
    """A function that the caller defines, which gives a `double`. It can only be printed."""
    return Expr("call", tuple(map(as_expr, args)), name)


class Body:
    """The statements of one function. A named value is declared where it is first needed."""

    def __init__(self, known: Mapping[str, Code], names: Mapping[Expr, str] | None = None) -> None:
        """`known` gives the C++ for each variable, and for any `let` that it should replace.

        `names` suggests a name for values that have none.
        """
        self._known = dict(known)
        self._names = {signature(node): name for node, name in (names or {}).items() if node.args}
        self._printed: dict[Expr, Code] = {}
        self._aliases: dict[int, Code] = {}
        self._declared: dict[tuple[str, str], str] = {}
        self._taken = {re.split(r"\W", code.text)[0] for code in known.values()} | _LOCALS
        self._lines: list[tuple[str, str]] = []
        self.indent = 4

    def add(self, statement: str, declares: str = "") -> None:
        indent = self.indent + len(statement) - len(statement.lstrip())
        self._lines.append((statement and cpp.wrap(statement.lstrip(), indent), declares))

    def add_if(self, condition: str, statement: str) -> None:
        line = statement if condition == "true" else f"if ({condition}) {statement}"
        if self.indent + len(line) <= cpp.WIDTH:
            self.add(line)
        else:
            for part in (f"if ({condition}) {{", f"    {statement}", "}"):
                self.add(part)

    def remark(self, text: str) -> None:
        self._lines.append((cpp.comment(text, " " * self.indent + "//"), ""))

    def alias(self, node: Expr, code: Code) -> None:
        """From now on, print `code` for this node and for every node that is built like it."""
        if node.args:
            self._aliases.setdefault(signature(node), code)

    def text(self) -> str:
        """The statements, less the declarations that nothing uses."""
        kept: list[str] = []
        for line, name in reversed(self._lines):
            if not name or _uses("\n".join(kept), name):
                kept.append(line)
        return "\n".join(reversed(kept))

    def function(self, head: str) -> str:
        """The whole function. Unused parameters lose their names, to avoid a warning."""
        body = self.text()

        def parameter(found: re.Match[str]) -> str:
            return found[0] if _uses(body, found[1]) else found[2]

        head = re.sub(r" (\w+)([,)])", parameter, head)
        return f"{cpp.wrap(head, 0)}\n{{\n{body}\n}}"

    def __call__(self, value: Value) -> str:
        return self.code(as_expr(value)).text

    def code(self, node: Expr) -> Code:
        if self._aliases and (alias := self._aliases.get(signature(node))):
            return alias
        if node not in self._printed:
            code = self._print(node)
            if node.op != "let" and self._names and (name := self._names.get(signature(node))):
                code = self._declare(name, code)
            self._printed[node] = code
        return self._printed[node]

    def _print(self, node: Expr) -> Code:
        if node.op == "var" or (node.op == "let" and node.value in self._known):
            return self._known[node.value]
        if node.op == "each":
            return Code("choice", min(node.value), max(node.value))
        if node.op == "const":
            return number(node.value)
        if node.op == "shown":
            return self.code(node.args[1])
        first = self.code(node.args[0])
        if node.op == "let":
            return self._declare(node.value, first, real=node.args[0].op == "ceil")
        if node.op == "where" and first.low == first.high:
            return self.code(node.args[1 if first.low else 2])
        args = [self.code(arg) for arg in node.args]
        if node.op == "call":
            return Code(
                f"{node.value}({', '.join(arg.text for arg in args)})", 0, UNBOUNDED, "double"
            )
        return _check_width(_print_operation(node.op, *args))

    def _declare(self, words: str, code: Code, real: bool = False) -> Code:
        """Names a value. With `real` it is a double, so that products of it cannot overflow."""
        if re.fullmatch(r"-?[\w.]+", code.text) and not (real and code.type == "int64_t"):
            return code
        kind = "double" if real else _widen(code.type)
        if (kind, code.text) not in self._declared:
            stem = name = cpp.lower_camel(words)
            tries = 1
            while name in self._taken or not cpp.is_free(name):
                tries += 1
                name = f"{stem if stem[0].isalpha() else 'value'}{tries}"
            self._taken.add(name)
            self._declared[kind, code.text] = name
            self.add(f"const {kind} {name} = {code.text};", name)
        return Code(self._declared[kind, code.text], code.low, code.high, kind)


def _uses(code: str, name: str) -> bool:
    return bool(re.search(rf"(?<![.\w]){name}\b", re.sub("//.*", "", code)))


def _widen(kind: str) -> str:
    return "int64_t" if kind == "int" else kind


def _check_width(code: Code) -> Code:
    if code.type != "double" and max(-code.low, code.high) >= 1 << 63:
        raise TooWideError("the host function's arithmetic could pass 64 bits")
    return code


def _print_operation(op: str, *args: Code) -> Code:
    a = args[0]
    if op == "ceil":  # only estimates round, and they need not
        return a
    if op in ("and", "or"):
        return _print_logic(op, *args)
    low, high = bound_result(op, *((arg.low, arg.high) for arg in args))
    if op == "nonzero":
        text = f"{a.within(_SUM)} != 0 ? {a.within(_OR)} : 1"
        return a if a.low > 0 else Code(text, low, high, level=_CHOICE)
    if op == "where":
        _, yes, no = args
        otherwise = no.text if no.level == _CHOICE else no.within(_COMPARISON)
        text = f"{a.within(_OR)} ? {yes.within(_COMPARISON)} : {otherwise}"
        return Code(text, low, high, _find_common_type(yes, no), _CHOICE)
    if op in ("low_bit", "next_pow2"):
        return Code(f"{_CALLS[op]}({a.text})", low, high)
    b = args[1]
    if op in ("&", "|", "^"):
        return Code(f"({a.within(_ATOM)} {op} {b.within(_ATOM)})", low, high)
    if op in COMPARISONS:
        return number(bool(low)) if low == high else _print_comparison(op, a, b)
    return _print_arithmetic(op, _check_width(a), _check_width(b), low, high)


def _find_common_type(a: Code, b: Code) -> str:
    return max(a.type, b.type, key=("bool", "int", "int64_t", "double").index)


def _print_logic(op: str, a: Code, b: Code) -> Code:
    for side, other in ((a, b), (b, a)):
        if side.low == side.high:
            decides = side.low == (op == "or")
            return side if decides else other
    level, sign = (_AND, "&&") if op == "and" else (_OR, "||")
    sides = (side.text if side.level == level else side.within(_COMPARISON) for side in (a, b))
    return Code(f" {sign} ".join(sides), 0, 1, "bool", level)


def _print_comparison(op: str, a: Code, b: Code) -> Code:
    if a.text == b.text:
        return number(SCALAR_OPS[op](0, 0))
    if op == "==" and b.text == "false":
        if a.opposite:
            return Code(a.opposite, 0, 1, "bool", _COMPARISON)
        return Code(f"!{a.within(_ATOM)}", 0, 1, "bool", _NOT)
    text, opposite = (f"{a.within(_SUM)} {sign} {b.within(_SUM)}" for sign in (op, _OPPOSITES[op]))
    return Code(text, 0, 1, "bool", _COMPARISON, opposite)


def _print_arithmetic(op: str, a: Code, b: Code, low: float, high: float) -> Code:
    kind = "double" if op == "/" else _find_common_type(a, b)
    if simpler := _simplify(op, a, b, kind):
        return simpler
    if op in ("//", "%") and a.low >= 0 and b.low > 0:  # C++ rounds these as Python does
        op = "/" if op == "//" else op
    elif op not in ("+", "-", "*", "/"):
        text = f"{_CALLS[op]}({a.text}, {b.text})"
        return Code(text, low, high, kind if op in ("min", "max") else "int64_t")
    elif op == "/" and "double" not in (a.type, b.type):
        a = Code(f"static_cast<double>({a.text})", a.low, a.high, kind)
    elif kind == "int" and max(-low, high) >= 1 << 31:
        a, kind = Code(f"static_cast<int64_t>({a.text})", a.low, a.high), "int64_t"
    level = _LEVELS[op]
    return Code(f"{a.within(level)} {op} {b.within(level + 1)}", low, high, kind, level)


def _simplify(op: str, a: Code, b: Code, kind: str) -> Code | None:
    """An operand or a number, where that is all that the result comes to."""
    if op in ("min", "max") and (a.high <= b.low or b.high <= a.low or a.text == b.text):
        chosen = a if (a.high <= b.low) == (op == "min") else b
        if _widen(chosen.type) == _widen(kind) or chosen.text[0].isdigit():
            return chosen
    if _is_literal(a) and _is_literal(b) and b.low:
        return number(SCALAR_OPS[op](a.low, b.low))
    if (op, a.text) in (("+", "0"), ("*", "1")):
        return b
    if (op, b.text) in (("+", "0"), ("-", "0"), ("*", "1"), ("//", "1"), ("ceil_div", "1")):
        return a
    return None


def _is_literal(code: Code) -> bool:
    return code.type == "int" and code.level > _COMPARISON and code.low == code.high
