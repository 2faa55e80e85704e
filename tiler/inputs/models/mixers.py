"""The blocks that mix tokens: attention of each kind, and recurrences."""

from dataclasses import dataclass

from tiler.inputs.models.forward import Forward


@dataclass(frozen=True)
class Indexer:
    """Picks the keys that sparse attention reads."""

    heads: int
    dim: int
    source: int
    """The width that its queries are made from."""
    kept: int
    """With no more keys than this, all are read."""
    weighs_heads: bool = True

    def add_to(self, forward: Forward) -> bool:
        """Gives whether the attention after it is dense at this length."""
        forward.project("index_q", self.heads * self.dim, self.source, "attention")
        forward.project("index_k", self.dim + self.heads * self.weighs_heads, forward.hidden)
        if forward.serving.kv_seq > self.kept:
            forward.leave_out("sparse attention")
        return forward.serving.kv_seq <= self.kept


@dataclass(frozen=True)
class Attention:
    heads: int
    kv_heads: int
    dim: int
    v_dim: int
    rotary: int
    """How much of a head is rotated."""
    window: int = 0
    is_chunked: bool = False
    is_causal: bool = True
    has_gate: bool = False
    has_qk_norm: bool = False
    keys_are_values: bool = False
    """One projection makes both."""
    indexer: Indexer | None = None

    @property
    def title(self) -> str:
        kind = f"chunks of {self.window:,}" if self.is_chunked else f"window {self.window:,}"
        widths = f"{self.dim}/{self.v_dim}" if self.v_dim != self.dim else self.dim
        details = [f"{self.heads} heads of {widths}", f"{self.kv_heads} for keys"]
        details += [kind] * bool(self.window) + ["output gate"] * self.has_gate
        return f"{'sparse ' * bool(self.indexer)}attention: {', '.join(details)}"

    def add_to(self, forward: Forward) -> None:
        serving, hidden = forward.serving, forward.hidden
        heads = serving.share("num_attention_heads", self.heads)
        keys = (
            1 if self.kv_heads < serving.tp else serving.share("num_key_value_heads", self.kv_heads)
        )
        width = (heads + keys) * self.dim + heads * self.v_dim * self.has_gate
        forward.project(
            "qkv", width + keys * self.v_dim * (not self.keys_are_values), hidden, "attention"
        )
        if self.has_qk_norm:
            forward.normalise("qk_norm", self.dim, heads + keys)
        forward.rotate(heads + keys, self.rotary)
        if self.indexer is None or self.indexer.add_to(forward):
            self._attend(forward, heads, keys)
        if self.has_gate:
            forward.map_elements("output_gate", "sigmoid+mul", serving.rows * heads * self.v_dim)
        forward.project("o", hidden, heads * self.v_dim, "attention")

    def _attend(self, forward: Forward, heads: int, keys: int) -> None:
        shape = {"heads": heads, "kv_heads": keys, "head_dim": self.dim, "causal": self.is_causal}
        if self.v_dim != self.dim:
            shape["v_dim"] = self.v_dim
        if not self.window or (self.is_chunked and forward.serving.kv_seq <= self.window):
            forward.attend("attention", **shape)
            return
        if self.is_chunked:
            forward.remarks[
                "chunks are planned as a window of that length, which has more work"
            ] = None
        forward.attend("window_attention", **shape, window=self.window)


@dataclass(frozen=True)
class LatentAttention:
    """Keys and values are made from one short vector a token, which is all that is cached."""

    heads: int
    q_rank: int
    kv_rank: int
    plain: int
    rotary: int
    v_dim: int
    indexer: Indexer | None = None

    @property
    def title(self) -> str:
        cached = f"{self.kv_rank} + {self.rotary} cached"
        return f"{'sparse ' * bool(self.indexer)}latent attention: {self.heads} heads, {cached}"

    def add_to(self, forward: Forward) -> None:
        serving, hidden = forward.serving, forward.hidden
        heads = serving.share("num_attention_heads", self.heads)
        if self.q_rank:
            forward.project("q_a", self.q_rank, hidden, "attention")
            forward.normalise("q_norm", self.q_rank)
        forward.project("q", heads * (self.plain + self.rotary), self.q_rank or hidden, "attention")
        forward.project("kv_a", self.kv_rank + self.rotary, hidden, "attention")
        forward.normalise("kv_norm", self.kv_rank)
        forward.rotate(heads + 1, self.rotary)
        is_dense = self.indexer is None or self.indexer.add_to(forward)
        if serving.is_decoding:  # kv_b is absorbed into the queries and the output
            forward.project("q_absorb", self.kv_rank, self.plain, batch=heads)
            shape = {"kv_heads": 1, "head_dim": self.kv_rank + self.rotary, "v_dim": self.kv_rank}
        else:
            width, all_keys = heads * (self.plain + self.v_dim), serving.batch * serving.kv_seq
            forward.project("kv_b", width, self.kv_rank, "attention", m=all_keys)
            shape = {"kv_heads": heads, "head_dim": self.plain + self.rotary, "v_dim": self.v_dim}
        if is_dense:
            forward.attend(
                "attention", heads=heads, **shape, latent=serving.is_decoding, causal=True
            )
        if serving.is_decoding:
            forward.project("v_absorb", self.v_dim, self.kv_rank, batch=heads)
        forward.project("o", hidden, heads * self.v_dim, "attention")


@dataclass(frozen=True)
class CompressedAttention:
    """One head of keys, which are the values too: a window of them, and summaries of the rest."""

    heads: int
    dim: int
    rotary: int
    q_rank: int
    o_rank: int
    o_groups: int
    window: int
    ratio: int
    """Of tokens to summaries. With 0, there is only the window."""
    indexer: Indexer | None = None

    @property
    def title(self) -> str:
        kind = f"compressed {self.ratio} to 1" if self.ratio else f"window {self.window:,}"
        return f"low-rank attention: {self.heads} heads of {self.dim}, {kind}"

    def add_to(self, forward: Forward) -> None:
        serving, hidden = forward.serving, forward.hidden
        heads = serving.share("num_attention_heads", self.heads)
        groups = serving.share("o_groups", self.o_groups)
        forward.project("q_a", self.q_rank, hidden, "attention")
        forward.normalise("q_norm", self.q_rank)
        forward.project("q", heads * self.dim, self.q_rank, "attention")
        forward.project("kv", self.dim, hidden, "attention")
        forward.rotate(heads + 1, self.rotary)
        if self.indexer:  # its summaries overlap, so each projection is twice as wide
            forward.project(
                "index_q", self.indexer.heads * self.indexer.dim, self.q_rank, "attention"
            )
            forward.project(
                "compress", 4 * (self.dim + self.indexer.dim) + self.indexer.heads, hidden
            )
        elif self.ratio:
            forward.project("compress", 2 * self.dim, hidden)
        if self.ratio:
            forward.leave_out("compressed attention")
        else:
            shape = {"heads": heads, "kv_heads": 1, "head_dim": self.dim, "window": self.window}
            forward.attend("window_attention", **shape, latent=True, causal=True)
        forward.project("o_a", self.o_rank, heads // groups * self.dim, batch=groups)
        forward.project("o", hidden, groups * self.o_rank, "attention")


@dataclass(frozen=True)
class Recurrence:
    """Mamba or linear attention. tiler plans the projections on either side of it."""

    kind: str
    heads: int
    in_width: int
    out_width: int

    @property
    def title(self) -> str:
        return f"{self.kind}: {self.heads} heads, {self.out_width:,} wide"

    def add_to(self, forward: Forward) -> None:
        serving, name = forward.serving, self.kind.lower().split()[0]
        forward.project(f"{name}_in", -(-self.in_width // serving.tp), forward.hidden, "mixer")
        forward.leave_out(self.kind)
        mine = serving.share(f"{self.kind}'s width", self.out_width)
        forward.project(f"{name}_out", forward.hidden, mine, "mixer")
