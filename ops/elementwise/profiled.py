"""Reads an elementwise kernel's shape from the tensors that the profiler recorded."""

from functools import partial

from tiler import describe as d

TYPES = {
    "add": ("Add", "AddV2", "Sub"),
    "mul": ("Mul",),
    "maximum": ("Maximum", "Minimum"),
    "scale": ("Muls", "Adds"),
    "gelu": ("Gelu", "GeluV2"),
    "copy": ("TensorMove",),
    "relu": ("Relu",),
    "exp": ("Exp",),
    "sigmoid": ("Sigmoid",),
}
"""The profiler's types that cost what each function does."""
BINARY = ("add", "mul", "maximum")


def read(fn: str, call: d.Captured) -> d.Reading | str:
    out = call.outputs[0]
    operands = call.inputs[: 2 if fn in BINARY else 1]
    whole = [x for x in operands if x.elements == out.elements]
    if not whole or any(x.elements not in (1, out.elements) for x in operands):
        return "broadcasts an operand"
    if any(x.dtype != out.dtype for x in whole):
        return "operands of different dtypes"
    if fn in BINARY and len(whole) == 1:
        fn = "scale"
    return d.Reading([{"elements": out.elements, "fn": fn, "dtype": out.dtype}])


READERS = {kind: partial(read, fn) for fn, kinds in TYPES.items() for kind in kinds}
