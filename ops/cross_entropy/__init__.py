"""Fused cross-entropy, given each row's max, sum and predicted logit.

loss = log(sum) - predicted, and softmax = exp(logits - max) / sum. The buffers and the TilingData
are those of the vendor's FusedCrossEntropyLossWithMaxSum kernel for register-based vector units.
"""

from tiler import describe as d

from .drop_in import INPUTS, VENDOR_TYPE, describe_drop_in
from .formula import FORMULA
from .kernel import describe


def read_profiled(call: d.Captured) -> d.Reading | None:
    rows, logits = call.input(INPUTS["max"]).elements, call.input(INPUTS["logits"])
    if not logits.dims:
        return d.Reading([{"rows": rows, "no_logits": True}])
    if logits.elements != rows * logits.dims[-1]:
        return None
    return d.Reading([{"rows": rows, "vocab": logits.dims[-1], "dtype": logits.dtype}])


OPERATOR = d.Operator(
    name="cross-entropy",
    summary="Fused loss and softmax from each row's max and sum",
    example="--rows 4M --vocab 1",
    sizes=(
        d.Size("rows", "tokens"),
        d.Size("vocab", "columns of the logits", unless="no_logits"),
    ),
    flags=(d.Flag("no_logits", "compute the loss alone"),),
    dtypes=(d.FP16, d.BF16, d.FP32),
    describe=describe,
    formula=FORMULA,
    policies=("best", "vendor"),
    profiled={VENDOR_TYPE: read_profiled},
    drop_in=describe_drop_in,
)
