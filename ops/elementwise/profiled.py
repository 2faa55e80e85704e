"""Reads an elementwise kernel's shape from the tensors that the profiler recorded."""

import math
from collections.abc import Callable
from functools import partial

from tiler import describe as d

TYPES = {
    "add": ("Add", "AddV2", "Sub"),
    "mul": ("Mul",),
    "div": ("RealDiv", "Div"),
    "maximum": ("Maximum", "Minimum"),
    "scale": ("Muls", "Adds"),
    "gelu": ("Gelu", "GeluV2", "FastGelu"),
    "copy": ("TensorMove",),
    "cast": ("Cast",),
    "relu": ("Relu",),
    "exp": ("Exp",),
    "sigmoid": ("Sigmoid",),
}
"""The profiler's types that cost what each function does."""
BINARY = ("add", "mul", "div", "maximum")


def read(fn: str, call: d.Captured) -> d.Reading | str:
    out = call.outputs[0]
    operands = call.inputs[: 2 if fn in BINARY else 1]
    x, *others = sorted(operands, key=lambda each: each.elements != out.elements)
    if x.elements != out.elements:
        return "broadcasts every operand"
    y = next((each for each in others if each.elements > 1 or out.elements == 1), None)
    if fn in BINARY and y is None:
        fn = "scale"
    if fn == "cast" and out.dtype == x.dtype:
        fn = "copy"
    sizes = read_broadcast(y, out) if y else {"elements": out.elements}
    if sizes is None:
        return "broadcasts an operand that is neither a row nor a column"
    shape: d.Shape = {**sizes, "fn": fn, "dtype": x.dtype}
    for option, tensor in (("y_dtype", y), ("out_dtype", out)):
        if tensor and tensor.dtype != x.dtype:
            shape[option] = tensor.dtype
    return d.Reading([shape])


def read_broadcast(y: d.CapturedTensor, out: d.CapturedTensor) -> d.Shape | None:
    """The sizes, if y has all of the output's axes, its last ones or its first ones."""
    if y.elements == out.elements:
        return {"elements": out.elements}
    dims = (1,) * (len(out.dims) - len(y.dims)) + y.dims
    for cut in range(1, len(out.dims)):
        rows, cols = out.dims[:cut], out.dims[cut:]
        kinds = {(1,) * len(rows) + cols: "row", rows + (1,) * len(cols): "column"}
        if dims in kinds:
            return {"rows": math.prod(rows), "cols": math.prod(cols), "broadcast": kinds[dims]}
    return None


def read_adamw(grad_at: int, maximum_at: int, call: d.Captured) -> d.Reading | None:
    x, grad = call.input(0), call.input(grad_at)
    if grad.dims != x.dims:
        return None
    fn = "amsgrad" if x.dims and call.input(maximum_at).dims == x.dims else "adamw"
    shape: d.Shape = {"elements": x.elements, "fn": fn, "dtype": x.dtype}
    return d.Reading([shape if grad.dtype == x.dtype else shape | {"y_dtype": grad.dtype}])


READERS: dict[str, Callable[[d.Captured], d.Reading | str | None]] = {
    **{kind: partial(read, fn) for fn, kinds in TYPES.items() for kind in kinds},
    "ApplyAdamW": partial(read_adamw, 10, 11),
    "ApplyAdamWV2": partial(read_adamw, 3, 5),
}
