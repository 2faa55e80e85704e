"""From a profiled kernel's type and tensors to one of tiler's operators and its shape."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TypeAlias

from tiler.measure.profiler import Call, Operand

Shape: TypeAlias = dict[str, int | str | bool]

COMPRESSED_MASK = (2048, 2048)
"""The triangle that the vendor's attention takes in place of a causal mask of any size."""
MOST_HEADS = 256
HEAD_DIMS = (128, 64)
"""Tried in turn where only heads x head_dim is recorded."""
NZ = "FRACTAL_NZ"
FUNCTIONS = {
    **dict.fromkeys(("Add", "AddV2", "Sub"), "add"),
    **dict.fromkeys(("Maximum", "Minimum"), "maximum"),
    **dict.fromkeys(("Muls", "Adds"), "scale"),
    **dict.fromkeys(("Gelu", "GeluV2"), "gelu"),
    **{"Mul": "mul", "TensorMove": "copy", "Relu": "relu", "Exp": "exp", "Sigmoid": "sigmoid"},
}
_BINARY = ("add", "mul", "maximum")
_UNEXPECTED = "tensors that do not fit the operator"
_PACKED = "packed or paged sequences, whose lengths are not recorded"


@dataclass(frozen=True)
class Match:
    op: str
    shapes: list[Shape]
    """Every reading that the profile allows. The slowest claims the least gain."""
    assumed: tuple[str, ...] = ()
    known_work: bool = True
    """False if the kernel may have done much less than any of `shapes` says."""


def match(call: Call) -> Match | str:
    """The operator that does what the kernel did, or why there is none."""
    if call.core in ("HCCL", "COMMUNICATION") or call.type.lower().startswith("hcom"):
        return "communication"
    if call.core.replace("_", "") == "AICPU":
        return "runs on the AI CPU"
    reader = _READERS.get(call.type.lower())
    if reader is None:
        return "tiler has no such operator"
    if call.stand_alone:
        return "uses the stand-alone vector cores, which are not modelled"
    if not call.time_us:
        return "no duration is recorded"
    if not call.inputs or not call.outputs:
        return "no shapes are recorded"
    if not call.inputs[0].dtype:
        return "no dtypes are recorded"
    if any(side < 1 for operand in call.inputs[:2] for side in operand.dims):
        return "an empty tensor, or one of unknown size"
    return reader(call)


def _input(call: Call, index: int) -> Operand:
    return call.inputs[index] if index < len(call.inputs) else Operand()


def _sides(operand: Operand) -> tuple[int, ...]:
    """Batch sides, rows and columns. Those of an NZ tensor are padded."""
    if operand.layout != NZ:
        return operand.dims
    if len(operand.dims) < 4:
        return ()
    *batch, across, down, rows, cols = operand.dims
    return (*batch, down * rows, across * cols)


def _agreed(*sides: tuple[int, Operand]) -> int:
    """The one size that these sides have before padding, or 0."""
    size = min(side for side, _ in sides)
    fits = (side - size < (max(of.dims[-2:]) if of.layout == NZ else 1) for side, of in sides)
    return size if all(fits) else 0


def _matmul(call: Call) -> Match | str:
    a, b, c = call.inputs[0], _input(call, 1), call.outputs[0]
    of_a, of_b, of_c = _sides(a), _sides(b), _sides(c)
    if min(map(len, (of_a, of_b, of_c))) < 2:
        return _UNEXPECTED
    if a.dtype != b.dtype:
        return "operands of different dtypes"
    batch, batch_a, batch_b = (math.prod(sides[:-2]) for sides in (of_c, of_a, of_b))
    shapes: list[Shape] = []
    for trans_a, trans_b in product((False, True), repeat=2):
        m, k_a = of_a[-2:][:: -1 if trans_a else 1]
        k_b, n = of_b[-2:][:: -1 if trans_b else 1]
        m, n = _agreed((m, a), (of_c[-2], c)), _agreed((n, b), (of_c[-1], c))
        if m and n and (k := _agreed((k_a, a), (k_b, b))):
            stacked = batch if batch_b == 1 and not trans_a else 1
            shape: Shape = {"m": m * stacked, "n": n, "k": k, "batch": batch // max(stacked, 1)}
            shape |= {"dtype": a.dtype, "trans_a": trans_a, "trans_b": trans_b}
            shapes.append(shape | {"b_nz": b.layout == NZ, "bias": bool(_input(call, 2).dims)})
    if not shapes:
        return _UNEXPECTED
    assumed = {
        "the shapes allow several transposes: the slowest is taken": len(shapes) > 1,
        "an NZ A or C is timed as ND": NZ in (a.layout, c.layout),
        "an operand that the batch shares is timed as one for each product": any(
            shape["batch"] not in (1, min(batch_a, batch_b)) for shape in shapes
        ),
    }
    return Match("matmul", shapes, tuple(text for text, holds in assumed.items() if holds))


def _layouts(q: Operand, k: Operand, stats: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """Batch, heads, seq, kv_heads, kv_seq and head_dim, in each layout that could be meant."""
    if len(q.dims) == 4:
        for heads, seq in ((1, 2), (2, 1)):  # BNSD, BSND
            yield q.dims[0], q.dims[heads], q.dims[seq], k.dims[heads], k.dims[seq], q.dims[3]
        return
    width, kv_width = q.dims[2], k.dims[2]
    dims = [width // stats[1]] if stats else HEAD_DIMS
    if dim := next((dim for dim in dims if dim and width % dim == kv_width % dim == 0), 0):
        for batch, seq in ((0, 1), (1, 0)) if stats else ((0, 1),):  # BSH, SBH
            if q.dims[batch] == k.dims[batch]:
                yield q.dims[batch], width // dim, q.dims[seq], kv_width // dim, k.dims[seq], dim


def _attention(op: str, training: bool, call: Call) -> Match | str:
    q, k, v = (_input(call, index) for index in range(3))
    others = call.inputs[3:]
    if len(q.dims) not in (3, 4) or NZ in (q.layout, k.layout):
        return _UNEXPECTED
    if q.dtype != k.dtype:
        return "operands of different dtypes"
    if k.dims != v.dims:
        return "keys and values of different sizes"
    # Training keeps each row's softmax maximum as batch x heads x seq x 8, whatever the layout.
    kept = (x.dims for x in (*call.outputs, *others[::-1]) if x.dtype == "fp32")
    stats = next((dims for dims in kept if dims[-1:] == (8,)), ()) if training else ()
    paged = any(x.dtype == "int32" and len(x.dims) == 2 for x in others)
    narrow = not stats and len(q.dims) == 3 and q.dims[2] <= 2 * HEAD_DIMS[0]
    if paged or narrow or len(stats) == 3:
        return _PACKED
    if len(k.dims) != len(q.dims) or (stats and (len(stats) != 4 or min(stats) < 1)):
        return _UNEXPECTED
    layouts = [
        sizes
        for sizes in dict.fromkeys(_layouts(q, k, stats))
        if sizes[1] % sizes[3] == 0 and (not stats or sizes[:3] == stats[:3])
    ]
    layouts = [sizes for sizes in layouts if sizes[1] <= MOST_HEADS] or layouts
    if not layouts:
        return _UNEXPECTED

    masks = (x.dims for x in others if x.dtype in ("bool", "uint8", "int8") and len(x.dims) > 1)
    mask = next(masks, ())[-2:]
    shapes: list[Shape] = []
    for batch, heads, seq, kv_heads, kv_seq, dim in layouts:
        causal = mask == COMPRESSED_MASK != (seq, kv_seq)
        shape: Shape = {"seq": seq, "kv_seq": kv_seq, "batch": batch, "heads": heads}
        shape |= {"kv_heads": kv_heads, "head_dim": dim, "dtype": q.dtype}
        shapes.append(shape | {"causal": causal, "mask": bool(mask) and not causal})
    doubts = {
        "a mask may be causal: it is taken to skip no work": any(s["mask"] for s in shapes),
        "the shapes allow BNSD and BSND: the slower is taken": len(shapes) > 1,
        f"head_dim is not recorded: {layouts[0][5]} is taken": len(q.dims) == 3 and not stats,
        "true lengths are not recorded: every key is taken to be used": not training
        and any(x.dtype == "int64" and x.dims for x in others),
    }
    assumed = [text for text, holds in doubts.items() if holds]
    if any(shape["causal"] for shape in shapes):
        assumed.append("the 2048 x 2048 mask is taken to be causal, not a narrower band")
    return Match(op, shapes, tuple(assumed), not any(doubts.values()))


def _softmax(fused: bool, call: Call) -> Match | str:
    x = call.inputs[0]
    if not x.dims or x.layout == NZ:
        return _UNEXPECTED
    shape: Shape = {"rows": math.prod(x.dims[:-1]), "cols": x.dims[-1], "dtype": x.dtype}
    if fused:
        mask = _input(call, 1)
        shared = ("a mask that rows share is timed as one of full size",)
        shape |= {"scale": True, "mask": bool(mask.dims)}
        return Match("softmax", [shape], shared if mask.dims not in ((), x.dims) else ())
    return Match("softmax", [shape], ("the axis is not recorded: the last is taken",))


def _rms_norm(call: Call) -> Match | str:
    x, gamma = call.inputs[0], _input(call, 1)
    if not gamma.dims or x.elements % gamma.elements:
        return _UNEXPECTED
    shape: Shape = {"rows": x.elements // gamma.elements, "cols": gamma.elements, "dtype": x.dtype}
    return Match("rms-norm", [shape])


def _elementwise(fn: str, call: Call) -> Match | str:
    out = call.outputs[0]
    operands = call.inputs[: 2 if fn in _BINARY else 1]
    whole = [x for x in operands if x.elements == out.elements]
    if not whole or any(x.elements not in (1, out.elements) for x in operands):
        return "broadcasts an operand"
    if any(x.dtype != out.dtype for x in whole):
        return "operands of different dtypes"
    if fn in _BINARY and len(whole) == 1:
        fn = "scale"
    return Match("elementwise", [{"elements": out.elements, "fn": fn, "dtype": out.dtype}])


def _embedding_grad(call: Call) -> Match | str:
    grad, indices, table = call.inputs[0], _input(call, 1), call.outputs[0]
    if len(table.dims) != 2 or grad.elements != indices.elements * table.dims[1]:
        return _UNEXPECTED
    vocab, dim = table.dims
    shape: Shape = {"indices": indices.elements, "vocab": vocab, "dim": dim, "dtype": grad.dtype}
    assumed = ("indices are not recorded: they are taken to be distinct",)
    return Match("embedding-grad", [shape], assumed, known_work=False)


def _cross_entropy(call: Call) -> Match | str:
    rows, logits = call.inputs[0].elements, _input(call, 5)
    if not logits.dims:
        return Match("cross-entropy", [{"rows": rows, "no_logits": True}])
    if logits.elements != rows * logits.dims[-1]:
        return _UNEXPECTED
    return Match("cross-entropy", [{"rows": rows, "vocab": logits.dims[-1], "dtype": logits.dtype}])


_Reader: TypeAlias = Callable[[Call], Match | str]
_TYPES: dict[str, _Reader] = {
    "MatMul MatMulV2 MatMulV3 BatchMatMul BatchMatMulV2 BatchMatMulV3": _matmul,
    "FlashAttentionScore": partial(_attention, "flash-attn", True),
    "FlashAttentionScoreGrad": partial(_attention, "flash-attn-grad", True),
    "PromptFlashAttention IncreFlashAttention FusedInferAttentionScore": partial(
        _attention, "flash-attn", False
    ),
    "Softmax SoftmaxV2": partial(_softmax, False),
    "ScaledMaskedSoftmax ScaledMaskedSoftmaxV2": partial(_softmax, True),
    "RmsNorm": _rms_norm,
    "EmbeddingDenseGrad EmbeddingDenseGradV2": _embedding_grad,
    "FusedCrossEntropyLossWithMaxSum": _cross_entropy,
    **{name: partial(_elementwise, fn) for name, fn in FUNCTIONS.items()},
}
_READERS = {name.lower(): reader for names, reader in _TYPES.items() for name in names.split()}
