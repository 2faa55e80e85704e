"""Fused cross-entropy, given each row's max, sum and predicted logit.

loss = log(sum) - predicted, and softmax = exp(logits - max) / sum. The buffers and the TilingData
are those of the vendor's FusedCrossEntropyLossWithMaxSum kernel for register-based vector units.
"""

from tiler import describe as d

from .kernel import describe
from .replay import replay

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
    replay=replay,
    policies=("best", "vendor"),
)
