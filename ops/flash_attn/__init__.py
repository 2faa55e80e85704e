"""softmax(Q Kᵀ / √D) V, block by block, with a running max and sum for each row.

A task is Br query rows of one head. For each block of Bc keys the cube forms the scores S, the
vector units turn them into probabilities P, the cube multiplies P by V, and the vector units add
that to the running output. The chip's paths decide how S, P and P V get across.
"""

from tiler import describe as d

from . import catlass, profiled, profiled_serving, pto
from .formula import FORMULA
from .gpu import describe as describe_gpu
from .kernel import describe
from .sizes import imply_sizes, name_kind

OPERATOR = d.Operator(
    name="flash-attn",
    summary="Attention forward, with an online softmax",
    example="--seq 32768",
    sizes=(
        d.Size("seq", "queries per head"),
        d.Size("kv_seq", "keys per head", "seq"),
        d.Size("batch", "sequences", 1),
        d.Size("heads", "query heads", 32),
        d.Size("kv_heads", "key and value heads", "heads"),
        d.Size("head_dim", "elements per query", 128),
        d.Size("v_dim", "elements per value, if not as many as per query", optional=True),
        d.Size("page_size", "keys per page, if the cache is paged", optional=True),
        d.Size("window", "a query sees only so many keys, up to its own", optional=True),
    ),
    flags=(
        d.Flag("causal", "a query sees no later keys"),
        d.Flag("mask", "read a byte mask of seq x kv-seq, shared by all heads"),
        d.Flag("overlap_tasks", "no stall between tasks, where the vendor's kernels have one"),
        d.Flag("latent", "V is the first columns of K, as in DeepSeek's attention"),
    ),
    choices=(
        d.Lengths("seq_lens", "each sequence's queries: a file, or numbers apart by spaces"),
        d.Lengths("kv_lens", "each sequence's keys, if not as many as its queries"),
    ),
    imply=imply_sizes,
    kind=name_kind,
    dtypes=(d.FP16, d.BF16, d.FP32),
    describe=describe,
    describe_gpu=describe_gpu,
    formula=FORMULA,
    forms={"pto": pto.describe_form, "catlass": catlass.describe_form},
    triton=(("BLOCK_M", "Br"), ("BLOCK_N", "Bc")),
    profiled={
        "FlashAttentionScore": profiled.read_training,
        **dict.fromkeys(profiled.INFERENCE_TYPES, profiled.read_inference),
        **dict.fromkeys(profiled_serving.PAGED_TYPES, profiled_serving.read_paged),
        **dict.fromkeys(profiled_serving.LATENT_TYPES, profiled_serving.read_latent),
    },
)
