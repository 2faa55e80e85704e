"""The gradients of attention, with S and P recomputed block by block rather than stored.

A task is Br query rows of one head. For each block of Bc keys the cube forms S = Q Kᵀ and
dP = dO Vᵀ, the vector units make P and dS of them, and the cube adds Pᵀ dO, dSᵀ Q and dS K to fp32
sums of dV, dK and dQ. A phase before clears those sums, and one after casts them.
"""

from tiler import describe as d

from .. import flash_attn
from ..flash_attn.profiled import read_training
from ..flash_attn.sizes import SERVING_OPTIONS
from .formula import FORMULA
from .kernel import Backward

OPERATOR = d.Operator(
    name="flash-attn-grad",
    summary="Attention backward, with recomputation",
    example="--seq 8192 --causal",
    sizes=tuple(each for each in flash_attn.OPERATOR.sizes if each.name not in SERVING_OPTIONS),
    flags=tuple(each for each in flash_attn.OPERATOR.flags if each.name not in SERVING_OPTIONS),
    dtypes=flash_attn.OPERATOR.dtypes,
    describe=lambda k: Backward(k).describe(),
    formula=FORMULA,
    profiled={"FlashAttentionScoreGrad": read_training},
)
