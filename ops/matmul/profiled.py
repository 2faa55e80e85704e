"""Reads a matmul's shape from the tensors that the profiler recorded."""

import math
from itertools import product

from tiler import describe as d

TYPES = ("MatMul", "MatMulV2", "MatMulV3", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")


def read(call: d.Captured) -> d.Reading | str | None:
    a, b, c = call.input(0), call.input(1), call.outputs[0]
    of_a, of_b, of_c = unfold(a), unfold(b), unfold(c)
    if min(map(len, (of_a, of_b, of_c))) < 2:
        return None
    if a.dtype != b.dtype:
        return "operands of different dtypes"
    batch, batch_a, batch_b = (math.prod(sides[:-2]) for sides in (of_c, of_a, of_b))
    shapes: list[d.Shape] = []
    for trans_a, trans_b in product((False, True), repeat=2):
        m, k_a = reversed(of_a[-2:]) if trans_a else of_a[-2:]
        k_b, n = reversed(of_b[-2:]) if trans_b else of_b[-2:]
        m, n = unpad((m, a), (of_c[-2], c)), unpad((n, b), (of_c[-1], c))
        k = unpad((k_a, a), (k_b, b))
        if m and n and k:
            stacked = batch if batch_b == 1 and not trans_a else 1
            shape: d.Shape = {"m": m * stacked, "n": n, "k": k, "batch": batch // max(stacked, 1)}
            shape |= {"dtype": a.dtype, "trans_a": trans_a, "trans_b": trans_b}
            shapes.append(shape | {"b_nz": b.is_nz, "bias": bool(call.input(2).dims)})
    if not shapes:
        return None
    assumed = []
    if len(shapes) > 1:
        assumed.append("the shapes allow several transposes: the slowest is taken")
    if a.is_nz or c.is_nz:
        assumed.append("an NZ A or C is timed as ND")
    if any(shape["batch"] not in (1, min(batch_a, batch_b)) for shape in shapes):
        assumed.append("an operand that the batch shares is timed as one for each product")
    return d.Reading(shapes, tuple(assumed))


def unfold(tensor: d.CapturedTensor) -> tuple[int, ...]:
    """Batch sides, rows and columns. Those of an NZ tensor are padded."""
    if not tensor.is_nz:
        return tensor.dims
    if len(tensor.dims) < 4:
        return ()
    *batch, across, down, rows, cols = tensor.dims
    return (*batch, down * rows, across * cols)


def unpad(*sides: tuple[int, d.CapturedTensor]) -> int:
    """The size that these tensors' sides share before NZ padding, or 0 if they disagree."""
    size = min(side for side, _ in sides)
    for side, tensor in sides:
        unit = max(tensor.dims[-2:]) if tensor.is_nz else 1
        if side - size >= unit:
            return 0
    return size
