"""Reads attention's shape from the tensors that the profiler recorded."""

from collections.abc import Iterator
from typing import NamedTuple

from tiler import describe as d

from .profiled_serving import find_table, read_packed, read_paged

INFERENCE_TYPES = ("PromptFlashAttention", "IncreFlashAttention", "FusedInferAttentionScore")
COMPRESSED_MASK = (2048, 2048)
"""The triangle that the vendor's attention takes in place of a causal mask of any size."""
MOST_HEADS = 256
HEAD_DIMS = (128, 64)
"""Tried in turn where only heads x head_dim is recorded."""


class Sizes(NamedTuple):
    batch: int
    heads: int
    seq: int
    kv_heads: int
    kv_seq: int
    head_dim: int


def read_inference(call: d.Captured) -> d.Reading | str | None:
    has_lengths = any(x.dtype == "int64" and x.dims for x in call.inputs[3:])
    return read(call, (), has_lengths)


def read_training(call: d.Captured) -> d.Reading | str | None:
    # Training keeps each row's softmax maximum as batch x heads x seq x 8, whatever the layout.
    tensors = (*call.outputs, *reversed(call.inputs[3:]))
    stats = next((x.dims for x in tensors if x.dtype == "fp32" and x.dims[-1:] == (8,)), ())
    return read(call, stats, has_lengths=False)


def read(call: d.Captured, stats: tuple[int, ...], has_lengths: bool) -> d.Reading | str | None:
    """`stats` are the dims of the softmax maxima, or empty if the kernel keeps none."""
    q, k, v, others = call.input(0), call.input(1), call.input(2), call.inputs[3:]
    if len(q.dims) not in (3, 4) or q.is_nz or k.is_nz:
        return None
    if q.dtype != k.dtype:
        return "operands of different dtypes"
    if find_table(call):
        return read_paged(call)
    narrow = not stats and len(q.dims) == 3 and q.dims[2] <= 2 * HEAD_DIMS[0]
    if narrow or len(stats) == 3:
        return read_packed(call)
    if k.dims[:-1] != v.dims[:-1]:
        return None
    if len(k.dims) != len(q.dims) or (stats and (len(stats) != 4 or min(stats) < 1)):
        return None
    layouts = [
        sizes
        for sizes in dict.fromkeys(list_layouts(q.dims, k.dims, stats))
        if sizes.heads % sizes.kv_heads == 0 and (not stats or sizes[:3] == stats[:3])
    ]
    layouts = [sizes for sizes in layouts if sizes.heads <= MOST_HEADS] or layouts
    if not layouts:
        return None

    masks = (x.dims for x in others if x.dtype in ("bool", "uint8", "int8") and len(x.dims) > 1)
    mask = next(masks, ())[-2:]
    shapes: list[d.Shape] = []
    for batch, heads, seq, kv_heads, kv_seq, dim in layouts:
        causal = mask == COMPRESSED_MASK and mask != (seq, kv_seq)
        shape: d.Shape = {"seq": seq, "kv_seq": kv_seq, "batch": batch, "heads": heads}
        shape |= {"kv_heads": kv_heads, "head_dim": dim, "dtype": q.dtype}
        if k.dims != v.dims:
            shape["v_dim"] = dim * v.dims[-1] // k.dims[-1]
        shapes.append(shape | {"causal": causal, "mask": bool(mask) and not causal})
    assumed = []
    if any(shape["mask"] for shape in shapes):
        assumed.append("a mask may be causal: it is taken to skip no work")
    if len(shapes) > 1:
        assumed.append("the shapes allow BNSD and BSND: the slower is taken")
    if len(q.dims) == 3 and not stats:
        assumed.append(f"head_dim is not recorded: {layouts[0].head_dim} is taken")
    if has_lengths:
        assumed.append("true lengths are not recorded: every key is taken to be used")
    known_work = not assumed
    if any(shape["causal"] for shape in shapes):
        assumed.append("the 2048 x 2048 mask is taken to be causal, not a narrower band")
    return d.Reading(shapes, tuple(assumed), known_work)


def list_layouts(q: tuple[int, ...], k: tuple[int, ...], stats: tuple[int, ...]) -> Iterator[Sizes]:
    """The sizes in each layout that the dims of Q and K could mean."""
    if len(q) == 4:
        for heads, seq in ((1, 2), (2, 1)):  # BNSD, BSND
            yield Sizes(q[0], q[heads], q[seq], k[heads], k[seq], q[3])
        return
    width, kv_width = q[2], k[2]
    dims = [width // stats[1]] if stats else HEAD_DIMS
    if dim := next((dim for dim in dims if dim and width % dim == kv_width % dim == 0), 0):
        for batch, seq in ((0, 1), (1, 0)) if stats else ((0, 1),):  # BSH, SBH
            if q[batch] == k[batch]:
                yield Sizes(q[batch], width // dim, q[seq], kv_width // dim, k[seq], dim)
