"""Attention's sizes, and what its options make of them."""

from collections.abc import Mapping

from tiler import describe as d

from .batch import Batch

SERVING_OPTIONS = ("v_dim", "latent", "page_size", "window", "seq_lens", "kv_lens")
LARGEST_PIECE = 128
"""Of the keys that one copy takes from a page."""

SERVING_OPTIONS = ("v_dim", "latent", "page_size", "window", "seq_lens", "kv_lens")


def imply_sizes(lists: Mapping[str, tuple[int, ...]]) -> dict[str, int]:
    """With lists, `seq` and `kv_seq` are the longest."""
    keys = lists.get("kv_lens") or lists["seq_lens"]
    queries = lists.get("seq_lens")
    if queries is None:
        return {"batch": len(keys), "kv_seq": max(keys)}
    if len(queries) != len(keys):
        raise d.InputError(
            f"--seq-lens has {len(queries):,} lengths and --kv-lens {len(keys):,}. Give each "
            "sequence one in both."
        )
    if not any(map(min, queries, keys)):
        raise d.InputError("no sequence has both queries and keys. Check --seq-lens and --kv-lens.")
    return {"batch": len(keys), "seq": max(queries), "kv_seq": max(keys)}


def name_kind(shape: d.Shape) -> str:
    """The kernels of inference servers have their error measured apart."""
    return "serving" if any(map(shape.get, SERVING_OPTIONS)) else ""


class Sizes:
    def __init__(self, k: d.Builder) -> None:
        names = ("seq", "kv_seq", "batch", "heads", "kv_heads", "head_dim")
        self.seq, self.kv_seq, self.batch, self.heads, self.kv_heads, self.dim = map(k.size, names)
        self.wide = d.let("padded_dim", d.align_up(self.dim, 16))
        self.v_dim, self.v_wide = self.dim, self.wide
        if k.has("v_dim"):
            self.v_dim = k.size("v_dim")
            self.v_wide = d.let("padded_v_dim", d.align_up(self.v_dim, 16))
        self.page = k.size("page_size") if k.has("page_size") else None
        self.window = k.size("window") if k.has("window") else None
        self.is_causal = k.flag("causal") or self.window is not None
        self.lead = d.maximum(self.kv_seq - self.seq, 0)
        """Causally, query q sees the keys up to q + lead."""
        self.unit = d.as_expr(16) if self.page is None else self.page
        """A task's keys start at a multiple of this."""
        self.first_key = self.find_first_key(0)
        """No query sees an earlier one."""
        self.reach = self.kv_seq if self.window is None else self.kv_seq - self.first_key
        self.lists = Batch(k) if k.has("seq_lens") or k.has("kv_lens") else None
        self._require_sense(k)

    def find_first_key(self, query: d.Value) -> d.Expr:
        if self.window is None:
            return d.as_expr(0)
        return d.align_down(d.maximum(query + self.lead + 1 - self.window, 0), self.unit)

    def _require_sense(self, k: d.Builder) -> None:
        k.require(
            (self.heads % self.kv_heads).eq(0),
            "--heads {heads} is not a multiple of --kv-heads {kv_heads}",
            "each key head must serve a whole number of query heads",
        )
        if k.has("latent") and k.has("v_dim"):
            k.require(
                self.v_dim <= self.dim,
                "--v-dim {v_dim} is more than --head-dim {head_dim}",
                "with --latent, V is the first columns of K, as in --head-dim 576 --v-dim 512",
            )
        if self.page is not None:
            divides = (d.as_expr(LARGEST_PIECE) % self.page).eq(0) & (self.page >= 16)
            k.require(
                divides | (self.page % LARGEST_PIECE).eq(0),
                "--page-size {page_size} would put a page's end inside a tile of keys",
                f"give 16, 32, 64 or a multiple of {LARGEST_PIECE}",
            )
        if self.window is not None:
            k.require(
                self.lists.has_enough_keys() if self.lists else self.kv_seq >= self.seq,
                "--window needs as many keys as queries, or some query would see none",
                "count the queries' own keys in --kv-seq or --kv-lens",
            )
        if self.lists and k.flag("mask"):
            raise d.InputError(
                "--mask is one mask for all sequences, so they need one length. Leave out --mask, "
                "or the lists; --causal and --window go with both."
            )

    def count_pairs(self) -> d.Expr:
        """Of a query and a key that it sees, in one head of the whole batch."""
        if self.lists:
            return self.lists.count_pairs(self.is_causal, self.window)
        if self.window is not None:
            short = d.maximum(self.window - 1 - self.lead, 0)  # of the first query's window
            after = d.maximum(short - self.seq, 0)
            missing = 0.5 * short * (short + 1) - 0.5 * after * (after + 1)
            return (1.0 * self.seq * self.window - missing) * self.batch
        pairs = 1.0 * self.seq * self.kv_seq
        if self.is_causal:
            triangle = d.minimum(self.seq, self.kv_seq)
            pairs = pairs - 0.5 * triangle * (triangle - 1)
        return pairs * self.batch

    @property
    def all_rows(self) -> d.Expr:
        """Of Q and of O."""
        if self.lists:
            return self.heads * self.lists.count_queries()
        return self.batch * self.heads * self.seq
