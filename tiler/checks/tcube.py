"""The rules of the vendor's Matmul library for a TCubeTiling.

The library's manual has more, about `singleCoreM` and the like. The vendor's own MatMulV3 breaks
those, so they are left out.
"""

from collections.abc import Iterator, Mapping

from tiler.checks.capacity import memory_title
from tiler.checks.limits import multiple, within
from tiler.ir.check import Breach, Check, Values
from tiler.ir.chip import BLOCK_BYTES, FRACTAL_ROWS, Chip
from tiler.ir.dtypes import DType
from tiler.ir.expr import Expr, align_up, maximum, minimum

_POSITIVE = (
    *("singleCoreM", "singleCoreN", "singleCoreK", "baseM", "baseN", "baseK"),
    *("depthA1", "depthB1", "stepM", "stepN", "stepKa", "stepKb"),
)
ACCUMULATOR_BYTES = 4
LOCAL_WORKSPACE_ARCHS = (1001, 2002)
"""There the kernel hands the library a piece of UB, and the library asserts on `transLength`."""


def check_tcube(
    t: Mapping[str, Expr], chip: Chip, dtype: DType, trans_a: bool, trans_b: bool, place: str = ""
) -> Iterator[Check]:
    def holds(test: Expr, fault: str, fix: str) -> Check:
        def explain(values: Values) -> Breach:
            return Breach(fault.format(**{name: t[name].at(values) for name in t}), fix)

        return Check("require", fault, test, explain, place)

    yield within("block-dim", "usedCoreNum", t["usedCoreNum"], 1, chip.cores, place)
    yield from (within("limit", name, t[name], 1, None, place) for name in _POSITIVE)
    yield from (within("limit", name, t[name], 1, 2, place) for name in ("dbL0A", "dbL0B", "dbL0C"))
    if chip.arch in LOCAL_WORKSPACE_ARCHS:
        yield within("limit", "transLength", t["transLength"], 1, None, place)

    m, n, k, c0 = t["baseM"], t["baseN"], t["baseK"], BLOCK_BYTES // dtype.size
    yield multiple("baseM", m, FRACTAL_ROWS, place)
    yield multiple("baseN", n, FRACTAL_ROWS, place)
    yield multiple("baseK", k, c0 if trans_b and not trans_a else FRACTAL_ROWS, place)

    bias = t["isBias"] * n * ACCUMULATOR_BYTES
    tiles = align_up(m, c0 if trans_a else 1) * t["depthA1"]
    tiles = tiles + align_up(n, 1 if trans_b else c0) * t["depthB1"]
    needs = {
        "l0a": m * k * dtype.size * t["dbL0A"],
        "l0b": n * k * dtype.size * t["dbL0B"],
        "l0c": m * n * ACCUMULATOR_BYTES * t["dbL0C"],
        "l1": tiles * k * dtype.size + bias,
        "bias": bias,
    }
    for memory, need in needs.items():
        if memory in chip.memories:
            what = f"the TCubeTiling's need of {memory_title(memory)}, in bytes,"
            yield within("overflow", what, need, None, chip.memories[memory].capacity, place)

    for depth, step, step_k in (("depthA1", "stepM", "stepKa"), ("depthB1", "stepN", "stepKb")):
        one = t[step] * t[step_k]
        yield holds(
            t[depth].eq(one) | t[depth].eq(2 * one),
            f"{depth} {{{depth}}} is not once or twice {step} {{{step}}} × {step_k} {{{step_k}}}",
            "hold one or two loads in L1",
        )
        yield holds(
            t[step].eq(1) | (t[step_k] * k >= t["singleCoreK"]),
            f"{step} is {{{step}}}, but L1 does not hold all of singleCoreK {{singleCoreK}}",
            f"make {step} 1",
        )
    steps = t["stepKa"], t["stepKb"]
    yield holds(
        (maximum(*steps) % maximum(minimum(*steps), 1)).eq(0),
        "neither of stepKa {stepKa} and stepKb {stepKb} divides the other",
        "make one a multiple of the other",
    )
