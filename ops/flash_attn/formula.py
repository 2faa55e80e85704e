"""O = softmax(Q Kᵀ / √D) V."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tiler import describe as d

from .cache import look_up_page

MOST_SCORES = 1 << 24
"""Held at a time."""


def split(whole: slice, length: int) -> Iterator[slice]:
    return (
        slice(at, min(at + length, whole.stop)) for at in range(whole.start, whole.stop, length)
    )


def read_cache(given: d.Inputs, name: str, batch: int, head: int, keys: slice, cols: slice) -> Any:
    """Those rows of K or V, for a query head."""
    key_head = head // (given.option("heads") // given.option("kv_heads"))
    tensor = given[name if name in given else "K"]
    if not (size := given.option("page_size")):
        return tensor[batch, key_head, keys, cols]
    pages = range(keys.start // size, (keys.stop - 1) // size + 1)
    places = (look_up_page(batch, page, given.option("batch")) for page in pages)
    rows = np.vstack([tensor[place, :, key_head, cols] for place in places])
    return rows[keys.start % size :][: keys.stop - keys.start]


def find_scores(given: d.Inputs, batch: int, head: int, rows: slice, keys: slice) -> Any:
    """Q Kᵀ / √D, with the hidden ones at `d.HIDDEN`."""
    lead = max(given.option("kv_seq") - given.option("seq"), 0)
    return _score(given, _Queries(batch, head, rows, given["Q"][batch, head, rows], lead), keys)


class _Queries(NamedTuple):
    batch: int
    head: int
    rows: slice
    values: Any
    lead: int


def _score(given: d.Inputs, queries: _Queries, keys: slice) -> Any:
    dim, rows = given.option("head_dim"), queries.rows
    q = queries.values / np.sqrt(dim)
    scores = np.empty((len(q), keys.stop - keys.start))
    for some in split(keys, 8192):
        columns = scores[:, some.start - keys.start : some.stop - keys.start]
        key = read_cache(given, "K", queries.batch, queries.head, some, slice(0, dim))
        np.matmul(q, key.T, out=columns)
    if "mask" in given:
        scores[given["mask"][rows, keys]] = d.HIDDEN
    window = given.option("window")
    if window or given.option("causal"):
        own = np.arange(rows.start, rows.stop)[:, None] + queries.lead
        positions = np.arange(keys.start, keys.stop)
        scores[positions > own] = d.HIDDEN
        if window:
            scores[positions <= own - window] = d.HIDDEN
    return scores


def _attend_rows(given: d.Inputs, queries: _Queries, length: int, cols: slice) -> Any:
    keys = slice(0, length)
    scores = _score(given, queries, keys)
    scores -= scores.max(axis=1, keepdims=True)
    p = np.exp(scores, out=scores)
    out = sum(
        p[:, some] @ read_cache(given, "V", queries.batch, queries.head, some, cols)
        for some in split(keys, 8192)
    )
    return out / p.sum(axis=1, keepdims=True)


def attend(given: d.Inputs, batches: slice, heads: slice, rows: slice, cols: slice) -> Any:
    if given.option("seq_lens") or given.option("kv_lens"):
        return np.vstack(list(_attend_packed(given, rows, cols)))
    length, results = given.option("kv_seq"), []
    lead = max(length - given.option("seq"), 0)
    for batch in range(batches.start, batches.stop):
        for head in range(heads.start, heads.stop):
            for some in split(rows, 1 + MOST_SCORES // length):
                queries = _Queries(batch, head, some, given["Q"][batch, head, some], lead)
                results.append(_attend_rows(given, queries, length, cols))
    return np.vstack(results)


def _attend_packed(given: d.Inputs, wanted: slice, cols: slice) -> Iterator[Any]:
    """Those rows of a batch with lists, as `batch.py` lays them out."""
    key_counts = (given.option("kv_lens") or given.option("seq_lens")).split()
    query_counts = (given.option("seq_lens") or "").split() or [given.option("seq")] * len(
        key_counts
    )
    start = 0
    for batch, (count, length) in enumerate(
        zip(map(int, query_counts), map(int, key_counts), strict=True)
    ):
        for head in range(given.option("heads") if length else 0):
            rows = slice(max(wanted.start - start, 0), min(wanted.stop - start, count))
            for some in split(rows, 1 + MOST_SCORES // length):
                values = given["Q"][0, 0, start + some.start : start + some.stop]
                queries = _Queries(batch, head, some, values, max(length - count, 0))
                yield _attend_rows(given, queries, length, cols)
            start += count


def sample_mask(numbers: Any, given: d.Inputs, rows: slice, keys: slice) -> Any:
    """Every row must have a softmax, so the first key that it may see is never hidden."""
    first = 0
    if window := given.option("window"):
        lead = given.option("kv_seq") - given.option("seq")
        first = np.maximum(np.arange(rows.start, rows.stop)[:, None] + lead + 1 - window, 0)
    return (numbers > 0.5) & (np.arange(keys.start, keys.stop) != first)


SAMPLES = {"Q": lambda numbers, *_: 4 * numbers, "mask": sample_mask}
FORMULA = d.Formula({"O": attend}, SAMPLES)
