"""Prints expressions as C++ over `int64_t` and `double`.

It keeps bounds on every value. They show where C++'s `/` and `%` agree with Python's, which
conditions always hold, and that nothing overflows.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

from tiler.emit import cpp
from tiler.ir.errors import InputError
from tiler.ir.expr import COMPARISONS, SCALAR_OPS, Expr, Value, as_expr, signature

_ATOM = 9
_LOCALS = {"shape", "tiling", "platform", "launch", "buffers", "cycles", "choices", "choice"}
_LEVELS = {"+": 5, "-": 5, "*": 6, "/": 6, "%": 6}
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


def helpers_for(code: str) -> str:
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
    if isinstance(value, float):
        return Code(repr(float(f"{value:.6g}")), value, value, "double", _ATOM - (value < 0) * 5)
    return Code(str(value), value, value, "int", _ATOM - (value < 0) * 5)


def call(name: str, *args: Value) -> Expr:
    """A function that the caller defines, which gives a `double`. It can only be printed."""
    return Expr("call", tuple(map(as_expr, args)), name)


class Body:
    """The statements of one function. A named value is declared where it is first needed."""

    def __init__(self, known: Mapping[str, Code], names: Mapping[Expr, str] | None = None) -> None:
        """`known` has the variables, and any `let` to replace. `names` are for values with none."""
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
        self._lines.append((statement and cpp.wrapped(statement.lstrip(), indent), declares))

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
        """From now on, print it as that, and whatever is built like it."""
        if node.args:
            self._aliases.setdefault(signature(node), code)

    def text(self) -> str:
        """Without the declarations that nothing came to use."""
        kept: list[str] = []
        for line, name in reversed(self._lines):
            if not name or _uses("\n".join(kept), name):
                kept.append(line)
        return "\n".join(reversed(kept))

    def function(self, head: str) -> str:
        """Parameters that it does not use lose their names."""
        body = self.text()

        def parameter(found: re.Match[str]) -> str:
            return found[0] if _uses(body, found[1]) else found[2]

        head = re.sub(r" (\w+)([,)])", parameter, head)
        return f"{cpp.wrapped(head, 0)}\n{{\n{body}\n}}"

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
            return Code(f"{node.value}({', '.join(arg.text for arg in args)})", 0, 1e30, "double")
        return _checked(_operation(node.op, *args))

    def _declare(self, words: str, code: Code, real: bool = False) -> Code:
        """With `real`, as a double, so that products of it cannot overflow."""
        if re.fullmatch(r"-?[\w.]+", code.text) and not (real and code.type == "int64_t"):
            return code
        kind = "double" if real else _wide(code)
        if (kind, code.text) not in self._declared:
            stem = name = cpp.lower_camel(words)
            tries = 1
            while name in self._taken or not cpp.is_free(name):
                name = f"{stem if stem[0].isalpha() else 'value'}{(tries := tries + 1)}"
            self._taken.add(name)
            self._declared[kind, code.text] = name
            self.add(f"const {kind} {name} = {code.text};", name)
        return Code(self._declared[kind, code.text], code.low, code.high, kind)


def _uses(code: str, name: str) -> bool:
    return bool(re.search(rf"(?<![.\w]){name}\b", re.sub("//.*", "", code)))


def _wide(code: Code) -> str:
    return "int64_t" if code.type == "int" else code.type


def _checked(code: Code) -> Code:
    if code.type != "double" and max(-code.low, code.high) >= 1 << 63:
        raise TooWideError("the host function's arithmetic could pass 64 bits")
    return code


def _operation(op: str, a: Code, *others: Code) -> Code:
    if op == "ceil":  # only estimates round, and they need not
        return a
    if op == "nonzero":
        return (
            a
            if a.low > 0
            else Code(
                f"{a.within(5)} != 0 ? {a.within(1)} : 1", min(a.low, 1), max(a.high, 1), level=0
            )
        )
    if op == "where":
        yes, no = others
        text = f"{a.within(1)} ? {yes.within(3)} : {no.within(3 if no.level else 0)}"
        return Code(text, min(yes.low, no.low), max(yes.high, no.high), _common(yes, no), 0)
    if op in ("low_bit", "next_pow2"):
        return Code(f"{_CALLS[op]}({a.text})", int(a.low > 0), 2 * max(-a.low, a.high, 1))
    (b,) = others
    if op in ("&", "|", "^"):
        most = 2 * max(-a.low, a.high, -b.low, b.high)
        return Code(
            f"({a.within(_ATOM)} {op} {b.within(_ATOM)})", -most * (min(a.low, b.low) < 0), most
        )
    if op in ("and", "or"):
        decided = [side for side in (a, b) if side.low == side.high]
        if decided:
            return decided[0] if decided[0].low == (op == "or") else b if decided[0] is a else a
        level, sign = (2, "&&") if op == "and" else (1, "||")
        sides = (side.within(0 if side.level == level else 3) for side in (a, b))
        return Code(f" {sign} ".join(sides), 0, 1, "bool", level)
    return _comparison(op, a, b) if op in COMPARISONS else _arithmetic(op, *map(_checked, (a, b)))


def _common(a: Code, b: Code) -> str:
    return max(a.type, b.type, key=("bool", "int", "int64_t", "double").index)


def _comparison(op: str, a: Code, b: Code) -> Code:
    outcomes = {SCALAR_OPS[op](x, y) for x, y in ((a.low, b.high), (a.high, b.low))}
    if a.low <= b.high and b.low <= a.high:
        outcomes.add(SCALAR_OPS[op](0, 0))
    if a.text == b.text or len(outcomes) == 1:
        return number(SCALAR_OPS[op](0, 0) if a.text == b.text else outcomes.pop())
    if op == "==" and b.text == "false":
        if a.opposite:
            return Code(a.opposite, 0, 1, "bool", 3)
        return Code(f"!{a.within(_ATOM)}", 0, 1, "bool", 8)
    text, opposite = (f"{a.within(5)} {sign} {b.within(5)}" for sign in (op, _OPPOSITES[op]))
    return Code(text, 0, 1, "bool", 3, opposite)


def _arithmetic(op: str, a: Code, b: Code) -> Code:
    kind = "double" if op == "/" else _common(a, b)
    if op in ("min", "max") and (a.high <= b.low or b.high <= a.low or a.text == b.text):
        chosen = a if (a.high <= b.low) == (op == "min") else b
        if _wide(chosen) == _wide(replace(a, type=kind)) or chosen.text[0].isdigit():
            return chosen
    if (
        a.type == b.type == "int"
        and a.level > 3 < b.level
        and a.low == a.high
        and b.low == b.high
        and b.low
    ):
        return number(SCALAR_OPS[op](a.low, b.low))
    if op in ("+", "*") and a.text == ("0" if op == "+" else "1"):
        return b
    if b.text == ("0" if op in ("+", "-") else "1") and op in ("+", "-", "*", "//", "ceil_div"):
        return a
    low, high = _bounds(op, a, b)
    if op in ("//", "%") and a.low >= 0 and b.low > 0:
        op = "/" if op == "//" else op
    elif op not in ("+", "-", "*", "/"):
        return Code(
            f"{_CALLS[op]}({a.text}, {b.text})",
            low,
            high,
            kind if op in ("min", "max") else "int64_t",
        )
    elif kind == "double" and op == "/" and "double" not in (a.type, b.type):
        a = Code(f"static_cast<double>({a.text})", a.low, a.high, kind)
    elif kind == "int" and max(-low, high) >= 1 << 31:
        a, kind = Code(f"static_cast<int64_t>({a.text})", a.low, a.high), "int64_t"
    level = _LEVELS[op]
    return Code(f"{a.within(level)} {op} {b.within(level + 1)}", low, high, kind, level)


def _bounds(op: str, a: Code, b: Code) -> tuple[float, float]:
    size, unit = max(-a.low, a.high), max(-b.low, b.high)
    if op == "%":
        return (0, b.high - 1) if b.low > 0 else (-size - unit, size + unit)
    if op in ("align_up", "align_down"):
        if b.low <= 0 or b.low == b.high:
            exact = [SCALAR_OPS[op](end, unit or 1) for end in (a.low, a.high)]
            return (exact[0], exact[1]) if b.low > 0 else (-size - unit, size + unit)
        below = max(a.low - unit, 0) if a.low >= 0 else a.low - unit
        return (a.low, a.high + unit) if op == "align_up" else (below, a.high)
    if op in ("/", "//", "ceil_div") and b.low <= 0:
        return (-1e30, 1e30) if op == "/" else (-size, size)
    corners = [SCALAR_OPS[op](x, y) for x, y in product((a.low, a.high), (b.low, b.high))]
    return min(corners), max(corners)
