import random
from inspect import signature

import pytest

from tiler.ir.expr import SCALAR_OPS
from tiler.ir.ranges import bound_magnitude, bound_result

OPERANDS = {"ceil": 1, "sqrt": 1, "min": 2, "max": 2}
"""Of the built-in functions, which have no signature to ask."""
DIVISIONS = ("/", "//", "%", "ceil_div", "align_up", "align_down")


@pytest.mark.parametrize("op", [op for op in SCALAR_OPS if op != "listed"])
def test_every_result_lies_within_its_bounds(op):
    rng = random.Random(op)
    count = OPERANDS.get(op) or len(signature(SCALAR_OPS[op]).parameters)
    for _ in range(500):
        drawn = [sorted(rng.choices(range(-12, 20), k=3)) for _ in range(count)]
        values = [value for _, value, _ in drawn]
        if (op in DIVISIONS and values[1] == 0) or (op == "sqrt" and values[0] < 0):
            continue
        result = SCALAR_OPS[op](*values)
        low, high = bound_result(op, *((least, most) for least, _, most in drawn))
        assert low <= result <= high, drawn
        assert abs(result) <= bound_magnitude(op, *map(abs, values)), values
