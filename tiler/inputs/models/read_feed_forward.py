"""Which layers have experts, and the sizes of the feed-forward blocks."""

from tiler.inputs.models.config import Config
from tiler.inputs.models.feed_forward import Dense, Experts


def list_sparse_layers(config: Config, depth: int) -> list[bool]:
    """For each layer, whether it has experts. The most explicit key decides."""
    first, step = config.number("first_k_dense_replace", 0), config.number("decoder_sparse_step", 1)
    last = config.get("moe_layer_end_index", -1)
    dense, listed = config.list_numbers("mlp_only_layers"), config.list_numbers("moe_layers")
    flags = config.list_by_layer("moe_layer_freq", depth)
    words = config.list_by_layer("mlp_layer_types", depth)
    if not config.get("enable_moe_block", True) or config.number("num_experts", 0) < 2:
        for unused in ("num_experts_per_tok", "moe_intermediate_size", "num_experts"):
            config.get(unused)
        return [False] * depth
    if words:
        if not all(word in ("dense", "sparse", "moe") for word in words):
            raise config.refuse("mlp_layer_types", "has a kind of layer that tiler does not know")
        return [word != "dense" for word in words]
    if flags or listed:
        return [bool(flags[at]) if flags else at in listed for at in range(depth)]
    every = config.number("moe_layer_freq", 1)
    end = last + 1 if type(last) is int and last >= 0 else depth
    return [
        first <= at < end and at not in dense and (at + 1) % step == 0 and at % every == 0
        for at in range(depth)
    ]


def _make_dense(config: Config, width: int) -> Dense:
    activation = str(config.get("hidden_act", "")).lower()
    is_gated = config.get("gated_mlp", activation in ("silu", "swish") or "glu" in activation)
    return Dense(width, bool(is_gated), "relu" if "relu" in activation else "gelu")


def _read_usual_width(config: Config) -> int:
    return config.number("intermediate_size", 4 * config.number("hidden_size"))


def read_dense(config: Config) -> Dense:
    return _make_dense(config, config.number("dense_intermediate_size", _read_usual_width(config)))


def read_experts(config: Config) -> Experts:
    config.get("dense_intermediate_size")  # it may have no dense layer to use that
    width = config.number("moe_intermediate_size", _read_usual_width(config))
    shared = config.number(
        "shared_expert_intermediate_size", width * config.number("n_shared_experts", 0)
    )
    count, active = config.number("num_experts"), config.number("num_experts_per_tok")
    if active > count:
        raise config.refuse("num_experts_per_tok", f"must be at most the {count} experts")
    return Experts(
        count,
        active,
        _make_dense(config, width),
        _make_dense(config, shared) if shared else None,
        config.number("moe_latent_size", 0),
    )
