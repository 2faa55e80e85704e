"""The matmul and attention shapes in one forward pass of a Hugging Face transformer."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tiler.inputs.files import read_text
from tiler.ir.dtypes import find_dtype
from tiler.ir.errors import InputError

OPERATORS = ("matmul", "flash-attn")

_SYNONYMS = {
    "hidden_size": ("n_embd", "d_model", "dim", "n_embed"),
    "num_attention_heads": ("n_head", "n_heads", "num_heads"),
    "num_key_value_heads": ("num_kv_heads", "n_kv_heads", "multi_query_group_num"),
    "num_hidden_layers": ("n_layer", "n_layers", "num_layers"),
    "head_dim": ("kv_channels", "d_kv"),
    "intermediate_size": ("ffn_hidden_size", "ffn_dim", "n_inner", "d_ff", "hidden_dim"),
    "vocab_size": ("padded_vocab_size",),
    "num_experts": ("num_local_experts", "n_routed_experts"),
}
_NESTED = ("llm_config", "text_config", "language_config", "thinker_config")
_GATED_FAMILIES = ("gemma", "chatglm", "qwen", "llama")
_ENCODERS = ("bert", "vit", "electra", "mpnet", "deberta")


@dataclass(frozen=True)
class Layer:
    name: str
    op: str
    shape: dict[str, Any]
    calls: int


class Transformer:
    """`parallel` is the tensor parallelism: the shapes are those on one device."""

    def __init__(self, path: str, parallel: int) -> None:
        self.file = os.path.join(path, "config.json") if os.path.isdir(path) else path
        text = read_text(self.file)
        try:
            config = json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(f"{self.file}:{error.lineno}: invalid JSON: {error.msg}.") from None
        except (RecursionError, ValueError):
            raise InputError(
                f"{self.file}: this JSON nests too deep, or has a huge number."
            ) from None
        dtype = None
        while isinstance(config, dict):
            dtype = config.get("dtype") or config.get("torch_dtype") or dtype
            self.config: dict[str, Any] = config
            config = next((config[key] for key in _NESTED if config.get(key)), None)
        if not hasattr(self, "config"):
            raise InputError(f"{self.file}:1: a model's config is a JSON object, with hidden_size.")
        if self.config.get("is_encoder_decoder"):
            raise InputError(f"{self.file}: for an encoder-decoder, list the shapes with --shapes.")
        self.dtype = str(find_dtype(dtype) or "fp16")
        self.parallel = parallel
        self.family = str(self.config.get("model_type", "")).lower()

    def number(self, name: str, default: int | None = None) -> int:
        keys = (key for key in (name, *_SYNONYMS.get(name, ())) if self.config.get(key))
        key = next(keys, None)
        if key is None and default is None:
            raise InputError(f"{self.file}: the config has no {name}. Add it, or use --shapes.")
        value = default if key is None else self.config[key]
        if type(value) is not int or value < 0:
            raise InputError(f"{self.file}: {key} must be a positive whole number, not {value!r}.")
        return value

    def share(self, what: str, whole: int) -> int:
        if whole % self.parallel:
            raise InputError(f"--tp {self.parallel} does not divide the {whole:,} of {what}.")
        return whole // self.parallel

    def layers(self, tokens: int) -> Iterator[Layer]:
        """For one sequence of so many tokens. Weights are stored as `nn.Linear` has them."""
        hidden, depth = self.number("hidden_size"), self.number("num_hidden_layers")
        causal = not any(family in self.family for family in _ENCODERS)
        projections, attention = self.attention(hidden)
        products = [(name, tokens, n, k, depth) for name, n, k in projections]
        products += self.feed_forward(tokens, hidden, depth)
        if causal and (vocab := self.number("vocab_size", 0)):
            products.append(("lm_head", tokens, -(-vocab // self.parallel), hidden, 1))
        for name, m, n, k, calls in products:
            if calls:
                shape = {"m": m, "n": n, "k": k, "dtype": self.dtype, "trans_b": True}
                yield Layer(name, "matmul", shape, calls)
        shape = {"seq": tokens, **attention, "dtype": self.dtype, "causal": causal}
        yield Layer("attention", "flash-attn", shape, depth)

    def attention(self, hidden: int) -> tuple[list[tuple[str, int, int]], dict[str, int]]:
        every = self.number("num_attention_heads")
        heads = self.share("num_attention_heads", every)
        if rank := self.number("kv_lora_rank", 0):  # latent attention
            plain, rotary, value = map(
                self.number, ("qk_nope_head_dim", "qk_rope_head_dim", "v_head_dim")
            )
            q_rank = self.number("q_lora_rank", 0)
            return [
                *([("q_a", q_rank, hidden)] if q_rank else []),
                ("q", heads * (plain + rotary), q_rank or hidden),
                ("kv_a", rank + rotary, hidden),
                ("kv_b", heads * (plain + value), rank),
                ("o", hidden, heads * value),
            ], {"heads": heads, "kv_heads": heads, "head_dim": plain + rotary}
        dim = self.number("head_dim", hidden // every)
        single = self.config.get("multi_query") and not self.config.get("new_decoder_architecture")
        keys = 1 if single else self.number("num_key_value_heads", every)
        keys = 1 if keys < self.parallel else self.share("num_key_value_heads", keys)
        projections = [("qkv", (heads + 2 * keys) * dim, hidden), ("o", hidden, heads * dim)]
        return projections, {"heads": heads, "kv_heads": keys, "head_dim": dim}

    def feed_forward(
        self, tokens: int, hidden: int, depth: int
    ) -> list[tuple[str, int, int, int, int]]:
        """Tokens are taken to spread evenly over the experts."""
        activation = str(self.config.get("hidden_act", "")).lower()
        gated = activation in ("silu", "swish") or "glu" in activation
        gated = gated or self.family.startswith(_GATED_FAMILIES)

        def block(
            name: str, rows: int, width: int, calls: int
        ) -> list[tuple[str, int, int, int, int]]:
            mine = self.share("the feed-forward width", width) if calls else 0
            up = (f"{name}{'gate_up' if gated else 'up'}", rows, mine * (1 + gated), hidden, calls)
            return [up, (f"{name}down", rows, hidden, mine, calls)]

        width = self.number("intermediate_size", 4 * hidden)
        if not (experts := self.number("num_experts", 0)):
            return block("", tokens, width, depth)
        dense = min(depth, self.number("first_k_dense_replace", 0))
        sparse, each = depth - dense, self.number("moe_intermediate_size", width)
        routed = tokens * self.number("num_experts_per_tok")
        active = min(experts, routed)
        shared = self.number(
            "shared_expert_intermediate_size", each * self.number("n_shared_experts", 0)
        )
        return [
            *block("", tokens, width, dense),
            ("router", tokens, experts, hidden, sparse),
            *block("expert_", -(-routed // active), each, sparse * active),
            *block("shared_", tokens, shared, sparse if shared else 0),
        ]
