"""The functions: each as a plain formula, and as instructions."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tiler import describe as d

from . import adamw

GELU_SCALE, GELU_CUBE = -1.5957691216057308, 0.044715
MASKED = -1e4


class Function(NamedTuple):
    formula: Callable[..., Any]
    steps: tuple[tuple[Any, ...], ...]
    """Each is an opcode, its target and its operands, among `x`, `y`, `out` and the scratch `t`."""
    operand: str = ""
    """What its second input is, if it has one."""

    @property
    def uses_scratch(self) -> bool:
        """Such a function works in fp32."""
        return any("t" in step for step in self.steps)


_ONE_PLUS_EXP = (("exp", "t", "t"), ("adds", "t", "t", 1))
FUNCTIONS = {
    "add": Function(np.add, (("add", "out", "x", "y"),), "y"),
    "mul": Function(np.multiply, (("mul", "out", "x", "y"),), "y"),
    "div": Function(np.divide, (("div", "out", "x", "y"),), "y"),
    "maximum": Function(np.maximum, (("max", "out", "x", "y"),), "y"),
    "copy": Function(np.copy, ()),
    "cast": Function(np.copy, ()),
    "relu": Function(lambda x: np.maximum(x, 0), (("maxs", "out", "x", 0),)),
    "exp": Function(np.exp, (("exp", "out", "x"),)),
    "sigmoid": Function(
        lambda x: 1 / (1 + np.exp(-x)),
        (("muls", "t", "x", -1), *_ONE_PLUS_EXP, ("div", "out", 1, "t")),
    ),
    "gelu": Function(
        lambda x: x / (1 + np.exp(GELU_SCALE * (x + GELU_CUBE * x**3))),
        (
            ("mul", "t", "x", "x"),
            ("muls", "t", "t", GELU_SCALE * GELU_CUBE),
            ("adds", "t", "t", GELU_SCALE),
            ("mul", "t", "t", "x"),
            *_ONE_PLUS_EXP,
            ("div", "out", "x", "t"),
        ),
    ),
    "scale": Function(lambda x: x / 8, (("muls", "out", "x", 1 / 8),)),
    "mask": Function(
        lambda x, hidden: np.where(hidden > 0, MASKED, x),
        (("select", "out", "y", MASKED, "x"),),
        "mask",
    ),
}


def name_functions(chain: str) -> dict[str, Function]:
    """Each function, by the name of its second input or else by its position."""
    named: dict[str, Function] = {}
    for position, function in enumerate(map(FUNCTIONS.__getitem__, chain.split("+")), 1):
        name = function.operand
        named[name if name and name not in named else f"{name}{position}"] = function
    return named


def read_operand(given: d.Inputs, name: str, box: tuple[slice, ...]) -> Any:
    if given.option("broadcast") == "column":
        return given[name][box[0]][:, None]
    return given[name][box[-1]]


def find_out(given: d.Inputs, *box: slice) -> Any:
    """The box has a slice of the elements or, with a broadcast, of the rows and the columns."""
    if given.option("fn") in adamw.NAMES:
        return adamw.update(given, *box)["out"]
    values = given["x"][box]
    for name, function in name_functions(given.option("fn")).items():
        operands = [read_operand(given, name, box)] if function.operand else []
        values = function.formula(values, *operands)
    return values


def find_moment(name: str, given: d.Inputs, some: slice) -> Any:
    return adamw.update(given, some)[name]


FORMULA = d.Formula(
    {name: partial(find_moment, name) for name in adamw.UPDATED.values()} | {"out": find_out},
    samples=dict.fromkeys(("v", "v max"), lambda numbers, *_: np.abs(numbers)),
)
