"""Which kind of mixer each layer has, and its sizes."""

from collections.abc import Sequence
from dataclasses import replace

from tiler.inputs.models.config import Config, load_families
from tiler.inputs.models.forward import Block
from tiler.inputs.models.mixers import (
    Attention,
    CompressedAttention,
    Indexer,
    LatentAttention,
    Recurrence,
)

_INDEXED_RATIO = 4
"""Only the layers that compress by this have an indexer."""


def list_kinds(config: Config, depth: int) -> list[str]:
    """For each layer, a key of `layer_kinds` in families.yaml. The most explicit key decides."""
    window = config.number("sliding_window", 0) if config.get("use_sliding_window", True) else 0
    config.get("sliding_window")
    first_windowed = config.number("max_window_layers", 0)
    pattern = config.get("sliding_window_pattern")
    interval = config.number("full_attention_interval", 0)
    is_windowed = config.list_by_layer("hybrid_layer_pattern", depth)
    if words := config.list_by_layer("layer_types", depth):
        return _name_kinds(config, "layer_types", words)
    if set(map(str, config.list_by_layer("attn_type_list", depth) or [1])) != {"1"}:
        raise config.refuse("attn_type_list", "has a kind of attention that tiler does not know")
    if is_windowed:
        return ["window" if each else "full" for each in is_windowed]
    if interval:
        return _end_runs_with_full("linear", interval, depth)
    if config.number("attention_chunk_size", 0) and not window:
        rotates = config.list_by_layer("no_rope_layers", depth)
        every = config.number("no_rope_layer_interval", depth + 1)
        by_list = ["chunked" if each else "full" for each in rotates or ()]
        return by_list or _end_runs_with_full("chunked", every, depth)
    if window and isinstance(pattern, str):
        return _name_kinds(config, "sliding_window_pattern", list(pattern * depth)[:depth])
    if window and pattern:
        return _end_runs_with_full("window", config.number("sliding_window_pattern"), depth)
    return ["window" if window and at >= first_windowed else "full" for at in range(depth)]


def _end_runs_with_full(kind: str, every: int, depth: int) -> list[str]:
    return [kind if (at + 1) % every else "full" for at in range(depth)]


def _name_kinds(config: Config, key: str, words: Sequence[object]) -> list[str]:
    kinds = {word: kind for kind, its in load_families()["layer_kinds"].items() for word in its}
    for word in words:
        if str(word) not in kinds:
            raise config.refuse(key, f"has {word!r}, a kind of layer that tiler does not know")
    return [kinds[str(word)] for word in words]


def read_mixer(config: Config, kind: str, layer: int) -> Block:
    if kind == "mamba" or (kind == "linear" and config.get("mamba_num_heads")):
        return _read_mamba(config)
    if kind == "linear":
        return _read_linear(config)
    if ratios := config.list_numbers("compress_ratios"):
        return _read_compressed(config, ratios[min(layer, len(ratios) - 1)])
    if config.get("kv_lora_rank"):
        if kind not in ("full", "sparse"):
            raise config.refuse("kv_lora_rank", "is not known together with a window")
        return _read_latent(config)
    return replace(_read_attention(config, kind), indexer=_read_block_indexer(config, kind, layer))


def _read_attention(config: Config, kind: str) -> Attention:
    def choose(name: str, default: int | None, for_full: str) -> int:
        """Some families give windowed layers, or the others, sizes of their own."""
        own = (config.number(for_full, 0) if for_full else 0, config.number(f"swa_{name}", 0))
        return own[kind == "window"] or config.number(name, default)

    heads = choose("num_attention_heads", None, "")
    is_single = config.get("multi_query") and not config.get("new_decoder_architecture")
    kv_heads = choose("num_key_value_heads", heads, "num_global_key_value_heads")
    dim = choose("head_dim", config.number("hidden_size") // heads, "global_head_dim")
    if config.get("multi_query_attention") is False:
        kv_heads = heads
    if heads % kv_heads:
        raise config.refuse("num_key_value_heads", f"must divide the {heads} heads")
    windows = {"window": "sliding_window", "chunked": "attention_chunk_size"}
    return Attention(
        heads,
        1 if is_single else kv_heads,
        dim,
        choose("v_head_dim", dim, ""),
        _count_rotated(config, dim),
        window=config.number(windows[kind]) if kind in windows else 0,
        is_chunked=kind == "chunked",
        is_causal=not config.get("encoder"),
        has_gate=bool(config.get("attn_output_gate")),
        has_qk_norm=bool(config.get("use_qk_norm")),
        keys_are_values=bool(config.get("attention_k_eq_v")) and kind == "full",
    )


def _count_rotated(config: Config, dim: int) -> int:
    if not config.get("rotary", config.has_key_like("rope_|rotary")):
        return 0
    parameters = config.get("rope_parameters")
    nested = parameters.get("partial_rotary_factor") if isinstance(parameters, dict) else None
    share = config.get("partial_rotary_factor") or config.get("rotary_pct") or nested
    part = int(dim * share) if isinstance(share, float) and 0 < share < 1 else dim
    return config.number("rotary_dim", part) // 2 * 2


def _read_indexer(config: Config, source: int) -> Indexer:
    heads, dim, kept = map(config.number, ("index_n_heads", "index_head_dim", "index_topk"))
    return Indexer(heads, dim, source, kept)


def _read_block_indexer(config: Config, kind: str, layer: int) -> Indexer | None:
    """Of attention that reads only the best blocks of keys."""
    sparse = config.get("sparse_attention_config")
    if kind == "sparse" and not sparse:
        raise config.refuse("layer_types", "has sparse attention, whose sizes tiler cannot find")
    try:
        if (
            not sparse
            or not sparse["use_sparse_attention"]
            or not sparse["sparse_attention_freq"][layer]
        ):
            return None
        names = ("num_index_heads", "index_dim", "topk_blocks", "block_size")
        heads, dim, blocks, size = (int(sparse[f"sparse_{name}"]) for name in names)
    except (LookupError, TypeError, ValueError):
        raise config.refuse(
            "sparse_attention_config", "is in a form that tiler does not know"
        ) from None
    return Indexer(heads, dim, config.number("hidden_size"), blocks * size, weighs_heads=False)


def _read_latent(config: Config) -> LatentAttention:
    for repeated in ("num_key_value_heads", "head_dim", "qk_head_dim"):  # they follow from the rest
        config.get(repeated)
    q_rank = config.number("q_lora_rank", 0)
    names = ("kv_lora_rank", "qk_nope_head_dim", "qk_rope_head_dim", "v_head_dim")
    kv_rank, plain, rotary, v_dim = map(config.number, names)
    source = q_rank or config.number("hidden_size")
    indexer = _read_indexer(config, source) if config.get("index_topk") else None
    heads = config.number("num_attention_heads")
    return LatentAttention(heads, q_rank, kv_rank, plain, rotary, v_dim, indexer)


def _read_compressed(config: Config, ratio: int) -> CompressedAttention:
    if config.number("num_key_value_heads") != 1:
        raise config.refuse("num_key_value_heads", "must be 1 with compress_ratios")
    names = ("num_attention_heads", "head_dim", "qk_rope_head_dim", "q_lora_rank", "o_lora_rank")
    heads, dim, rotary, q_rank, o_rank = map(config.number, names)
    groups, window = config.number("o_groups"), config.number("sliding_window")
    indexer = _read_indexer(config, q_rank) if ratio == _INDEXED_RATIO else None
    return CompressedAttention(heads, dim, rotary, q_rank, o_rank, groups, window, ratio, indexer)


def _read_mamba(config: Config) -> Recurrence:
    """Mamba 2: one projection gives the input, its gate, B, C and the step of each head."""
    names = ("mamba_num_heads", "mamba_head_dim", "n_groups", "ssm_state_size")
    heads, dim, groups, state = map(config.number, names)
    return Recurrence("Mamba", heads, 2 * heads * dim + 2 * groups * state + heads, heads * dim)


def _read_linear(config: Config) -> Recurrence:
    """A gated delta rule: Q and K, V and its gate, and two values for each head."""
    if not config.get("linear_num_value_heads"):
        raise config.refuse("layer_types", "has linear attention, whose sizes tiler cannot find")
    keys = config.number("linear_num_key_heads") * config.number("linear_key_head_dim")
    heads = config.number("linear_num_value_heads")
    values = heads * config.number("linear_value_head_dim")
    return Recurrence("linear attention", heads, 2 * keys + 2 * values + 2 * heads, values)
