"""Reads a matmul's shape from the tensors that the profiler recorded."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

from tiler import describe as d

from .precision import MX_SPAN

PLAIN_TYPES = ("MatMul", "MatMulV2", "MatMulV3", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
BLOCK_SPAN = 128
"""Of K and of N, where the weights have a scale for each block."""


class Extras(NamedTuple):
    """Where a kernel has each input besides A and B, among its inputs."""

    bias: int
    scale: int | None = None
    weight_scale: int | None = None
    """For weights that are scaled as they are widened."""
    token_scale: int | None = None
    offsets: tuple[int, ...] = ()

    def list_untimed(self, call: d.Captured) -> list[str]:
        has_offset = any(find_input(call, at) for at in self.offsets)
        return ["offsets (zero points) are not timed"] if has_offset else []


def find_input(call: d.Captured, index: int | None) -> d.CapturedTensor | None:
    tensor = None if index is None else call.input(index)
    return tensor if tensor and tensor.dims and tensor.elements > 0 else None


def read(extras: Extras, call: d.Captured) -> d.Reading | str | None:
    a, b, c = call.input(0), call.input(1), call.outputs[0]
    if min(len(unfold(each)) for each in (a, b, c)) < 2:
        return None
    batch, batch_a, batch_b = (math.prod(unfold(each)[:-2]) for each in (c, a, b))
    shapes: list[d.Shape] = []
    for layout in list_layouts(a, b, c):
        scales = read_scales(call, extras, layout, matrices=1)
        if isinstance(scales, str):
            return scales
        stacked = batch if batch_b == 1 and not layout["trans_a"] else 1
        sizes = {"m": int(layout["m"]) * stacked, "batch": batch // max(stacked, 1)}
        shapes.append({**layout, **sizes, **scales})
    if not shapes:
        return None
    assumed = extras.list_untimed(call)
    if len(shapes) > 1:
        assumed.append("the shapes allow several transposes: the slowest is taken")
    if a.is_nz or c.is_nz:
        assumed.append("an NZ A or C is timed as ND")
    if any(shape["batch"] not in (1, min(batch_a, batch_b)) for shape in shapes):
        assumed.append("an operand that the batch shares is timed as one for each product")
    return d.Reading(shapes, tuple(assumed))


def list_layouts(
    a: d.CapturedTensor, b: d.CapturedTensor, c: d.CapturedTensor
) -> Iterator[d.Shape]:
    """The sizes of one product, with each choice of transposes that the tensors allow."""
    of_a, of_b, of_c = unfold(a), unfold(b), unfold(c)
    for trans_a, trans_b in product((False, True), repeat=2):
        m, k_a = reversed(of_a[-2:]) if trans_a else of_a[-2:]
        k_b, n = reversed(of_b[-2:]) if trans_b else of_b[-2:]
        m, n = unpad((m, a), (of_c[-2], c)), unpad((n, b), (of_c[-1], c))
        k = unpad((k_a, a), (k_b, b))
        if m and n and k:
            yield {"m": m, "n": n, "k": k, "trans_a": trans_a, "trans_b": trans_b, "b_nz": b.is_nz}


def read_scales(call: d.Captured, extras: Extras, sizes: d.Shape, matrices: int) -> d.Shape | str:
    """The options for the dtypes, the scales and the bias, or why they are not modelled."""
    a, b, out = call.input(0).dtype, call.input(1).dtype, call.outputs[0].dtype
    shape: d.Shape = {"dtype": a, "bias": bool(find_input(call, extras.bias))}
    scale = find_input(call, extras.weight_scale) or find_input(call, extras.scale)
    if scale is None or out == "int32":
        if a != b:
            return "operands of different dtypes"
        return {**shape, "out_dtype": out} if out == "fp32" and a != out else shape
    n, depth, count = int(sizes["n"]), int(sizes["k"]), scale.elements // matrices
    blocks = math.ceil(n / BLOCK_SPAN) * math.ceil(depth / BLOCK_SPAN)
    if "e8m0" in scale.dtype:
        a, b = ("mxfp4" if "float4" in each else each.replace("fp8", "mxfp8") for each in (a, b))
        granularity = "mx"
    elif count in (1, n):
        granularity = "tensor" if count == 1 else "channel"
        if find_input(call, extras.token_scale):
            granularity = "token+channel"
    elif count and count % n == 0:
        granularity = f"group:{MX_SPAN * math.ceil(depth / (count // n) / MX_SPAN)}"
    elif count == blocks:
        granularity = f"group:{BLOCK_SPAN}"
    else:
        return "scales of a shape that is not modelled"
    return {**shape, "dtype": a, "weight_dtype": b, "out_dtype": out, "granularity": granularity}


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


READERS = {
    **dict.fromkeys(PLAIN_TYPES, partial(read, Extras(bias=2))),
    "QuantBatchMatmulV3": partial(read, Extras(bias=4, scale=2, token_scale=5, offsets=(3,))),
    "QuantBatchMatmulV4": partial(read, Extras(bias=2, scale=4, token_scale=3, offsets=(6, 7, 8))),
    "WeightQuantBatchMatmulV2": partial(read, Extras(bias=6, weight_scale=2, offsets=(3, 5))),
}
