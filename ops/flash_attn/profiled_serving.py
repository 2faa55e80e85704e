"""Reads paged and packed attention from a profile, which does not record the true lengths."""

from tiler import describe as d

PAGED_TYPES = ("PagedAttention", "PagedAttentionMaskNdKernel", "PagedAttentionOperation")
LATENT_TYPES = ("MLAKernel", "MultiLatentAttention", "MultiLatentAttentionOperation")
ROTARY_DIM = 64
_NO_LENGTHS = "packed or paged sequences, whose lengths are not recorded"


def find_table(call: d.Captured) -> tuple[int, ...]:
    """The block table's dims: sequences, and pages for each."""
    return next((x.dims for x in call.inputs[3:] if x.dtype == "int32" and len(x.dims) == 2), ())


def read_latent(call: d.Captured) -> d.Reading | str | None:
    """Its inputs start with Q, Q's rotary part, the cache and the cache's rotary part."""
    q, rotary, cache = call.input(0), call.input(1), call.input(2)
    reordered = d.Captured((q, cache, cache, rotary, *call.inputs[4:]), call.outputs)
    return read_paged(reordered)


def read_paged(call: d.Captured) -> d.Reading | str | None:
    q, k, v, table = call.input(0), call.input(1), call.input(2), find_table(call)
    if q.dtype != k.dtype:
        return "operands of different dtypes"
    if not table or len(q.dims) not in (3, 4) or len(k.dims) not in (3, 4) or k.is_nz:
        return _NO_LENGTHS
    (batch, most_pages), pages, dim = table, k.dims[0], q.dims[-1]
    if q.dims[0] != batch and len(q.dims) == 4:
        return None
    page = max(k.dims[1:3]) if len(k.dims) == 4 else k.dims[1]
    if len(q.dims) == 4:
        heads, seq = max(q.dims[1:3]), min(q.dims[1:3])
    elif q.dims[1] == 1 and len(k.dims) == 3 and dim > 256:  # BSH, with one query
        heads, seq, dim = dim // 128, 1, 128
    else:
        heads, seq = q.dims[1], -(-q.dims[0] // batch)
    kv_heads = k.elements // (pages * page * dim)
    if not kv_heads or heads % kv_heads:
        return None
    keys = max(min(most_pages, pages // batch), 1) * page
    shape: d.Shape = {"seq": seq, "kv_seq": max(keys, seq), "batch": batch, "heads": heads}
    shape |= {"kv_heads": kv_heads, "head_dim": dim, "page_size": page, "dtype": q.dtype}
    shape["causal"] = seq > 1
    v_dim = v.elements // (pages * page * kv_heads)
    if any(x.dims == (*q.dims[:-1], ROTARY_DIM) and x.dtype == q.dtype for x in call.inputs[3:]):
        shape |= {"head_dim": dim + ROTARY_DIM, "v_dim": v_dim, "latent": k.dims == v.dims}
    elif v_dim != dim:
        shape["v_dim"] = v_dim
    assumed = "true lengths are not recorded: each sequence is taken to fill its row of the table"
    return d.Reading([shape], (assumed,), known_work=False)


def read_packed(call: d.Captured) -> d.Reading | str | None:
    """Q is tokens x heads x head_dim. Only the number of sequences is recorded."""
    q, k, v, others = call.input(0), call.input(1), call.input(2), call.inputs[3:]
    batch = next((x.dims[0] for x in others if x.dtype == "int64" and len(x.dims) == 1), 0)
    if not batch or len(k.dims) != 3 or len(v.dims) != 3:
        return _NO_LENGTHS
    (queries, heads, dim), (keys, kv_heads, _) = q.dims, k.dims
    if heads % kv_heads:
        return None
    has_mask = any(x.dtype in ("bool", "uint8", "int8") and len(x.dims) > 1 for x in others)
    shape: d.Shape = {"seq": -(-queries // batch), "kv_seq": -(-keys // batch), "batch": batch}
    shape |= {"heads": heads, "kv_heads": kv_heads, "head_dim": dim, "dtype": q.dtype}
    shape |= {"causal": has_mask, **({"v_dim": v.dims[2]} if v.dims[2] != dim else {})}
    assumed = ["the mask is taken to be causal"] if has_mask else []
    if batch > 1:
        assumed.append("true lengths are not recorded: the sequences are taken to be equally long")
    return d.Reading([shape], tuple(assumed), known_work=batch == 1)
