"""A batch whose sequences differ in length, and its tasks, which only a list can give.

Q and O are packed: a sequence's heads follow each other, and then comes the next sequence. One
with no queries or no keys is padding, and has no rows there.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tiler import describe as d


class Lengths:
    """The numbers alone. `seq` stands for each sequence's queries, if there is no list of them."""

    def __init__(self, seq_lens: Sequence[int], kv_lens: Sequence[int]) -> None:
        self._queries = np.array(seq_lens, np.int64)
        self.keys = np.array(kv_lens or seq_lens, np.int64)

    def list_queries(self, seq: int) -> Any:
        return np.where(self.keys > 0, self._queries if len(self._queries) else seq, 0)

    def list_leads(self, seq: int) -> Any:
        return np.maximum(self.keys - self.list_queries(seq), 0)

    def list_first_keys(self, seq: int, window: int, unit: int) -> Any:
        """A window of 0 is none."""
        return _find_first_key(self.list_leads(seq), window, unit)

    def count_keys(self, seq: int, window: int, unit: int) -> int:
        """Those that some query sees."""
        reach = self.keys - self.list_first_keys(seq, window, unit)
        return int(reach[self.list_queries(seq) > 0].sum())

    def count_pairs(self, seq: int, is_causal: int, window: int) -> int:
        queries, leads = self.list_queries(seq), self.list_leads(seq)
        if not is_causal:
            return int((queries * self.keys).sum())
        most = np.minimum(self.keys, window) if window else self.keys
        short = np.maximum(most - 1 - leads, 0)
        after = np.maximum(short - queries, 0)
        return int((queries * most - (short * (short + 1) - after * (after + 1)) // 2).sum())

    def list_tasks(
        self, seq: int, is_causal: int, window: int, unit: int, pack: int, br: int, share: int
    ) -> dict[str, Any]:
        """For one pack of heads. With a `share` of 0, a task takes all the keys that it sees."""
        queries, leads = self.list_queries(seq), self.list_leads(seq)
        sequences, offsets, rows = d.cut_each(queries * pack, br)
        first = self.list_first_keys(seq, window, unit)[sequences]
        end = self.keys[sequences]
        if is_causal and not share:
            end = np.minimum(end, offsets + rows + leads[sequences])
            if pack == 1:
                first = _find_first_key(offsets + leads[sequences], window, unit)
        tiles, starts, keys = d.cut_each(end - first, share or end.max())
        sequences = sequences[tiles]
        return {
            "size": rows[tiles],
            "offset": offsets[tiles],
            "keys": keys,
            "first_key": first[tiles] + starts,
            "share": starts // max(share, 1),
            "sequence": sequences,
            "queries": queries[sequences],
            "lead": leads[sequences],
            "queries_before": (np.cumsum(queries) - queries)[sequences],
        }

    def list_merges(
        self, seq: int, window: int, unit: int, heads: int, rows: int, share: int
    ) -> dict[str, Any]:
        """Pieces of the output's rows, each with the number of shares that its sequence has."""
        all_rows = self.list_queries(seq) * heads
        sequences, offsets, sizes = d.cut_each(all_rows, rows)
        reach = self.keys - self.list_first_keys(seq, window, unit)
        return {
            "size": sizes,
            "offset": (np.cumsum(all_rows) - all_rows)[sequences] + offsets,
            "shares": -(-reach[sequences] // max(share, 1)),
        }


def _find_first_key(last_seen: Any, window: int, unit: int) -> Any:
    if not window:
        return np.zeros_like(last_seen)
    return np.maximum(last_seen + 1 - window, 0) // unit * unit


class Batch:
    """The same figures, as expressions."""

    def __init__(self, k: d.Builder) -> None:
        self.lengths = Lengths(k.lengths("seq_lens"), k.lengths("kv_lens"))
        self._seq = k.size("seq")

    def count_queries(self) -> d.Expr:
        return d.computed("queries", lambda seq: self.lengths.list_queries(seq).sum(), self._seq)

    def count_keys(self, window: d.Expr | None, unit: d.Expr) -> d.Expr:
        return d.computed("keys", self.lengths.count_keys, self._seq, or_zero(window), unit)

    def count_pairs(self, is_causal: bool, window: d.Expr | None) -> d.Expr:
        numbers = (self._seq, int(is_causal), or_zero(window))
        return 1.0 * d.computed("pairs", self.lengths.count_pairs, *numbers)

    def has_enough_keys(self) -> d.Expr:
        def count_short(seq: int) -> int:
            return int((self.lengths.list_queries(seq) > self.lengths.keys).sum())

        return d.computed("short sequences", count_short, self._seq).eq(0)


def or_zero(size: d.Expr | None) -> d.Expr:
    return d.as_expr(0) if size is None else size
