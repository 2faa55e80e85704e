"""O = softmax(Q Kᵀ / √D) V."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tiler import describe as d

MOST_SCORES = 1 << 24
"""Held at a time."""


def split(whole: slice, length: int) -> Iterator[slice]:
    return (
        slice(at, min(at + length, whole.stop)) for at in range(whole.start, whole.stop, length)
    )


def find_scores(given: d.Inputs, batch: int, head: int, rows: slice, keys: slice) -> Any:
    """Q Kᵀ / √D, with the hidden ones at `d.HIDDEN`."""
    key_head = head // (given.option("heads") // given.option("kv_heads"))
    q = given["Q"][batch, head, rows] / np.sqrt(given.option("head_dim"))
    scores = np.empty((len(q), keys.stop - keys.start))
    for some in split(keys, 8192):
        columns = scores[:, some.start - keys.start : some.stop - keys.start]
        np.matmul(q, given["K"][batch, key_head, some].T, out=columns)
    if "mask" in given:
        scores[given["mask"][rows, keys]] = d.HIDDEN
    if given.option("causal"):
        lead = max(given.option("kv_seq") - given.option("seq"), 0)
        last_seen = np.arange(rows.start, rows.stop)[:, None] + lead
        scores[np.arange(keys.start, keys.stop) > last_seen] = d.HIDDEN
    return scores


def attend(given: d.Inputs, batches: slice, heads: slice, rows: slice, cols: slice) -> Any:
    keys, results = slice(0, given.option("kv_seq")), []
    for batch in range(batches.start, batches.stop):
        for head in range(heads.start, heads.stop):
            key_head = head // (given.option("heads") // given.option("kv_heads"))
            for some in split(rows, 1 + MOST_SCORES // keys.stop):
                scores = find_scores(given, batch, head, some, keys)
                scores -= scores.max(axis=1, keepdims=True)
                p = np.exp(scores, out=scores)
                out = sum(p[:, k] @ given["V"][batch, key_head, k, cols] for k in split(keys, 8192))
                results.append(out / p.sum(axis=1, keepdims=True))
    return np.vstack(results)


def sample_mask(numbers: Any, _given: d.Inputs, _rows: slice, keys: slice) -> Any:
    """The first key is never hidden, so that every row has a softmax."""
    return (numbers > 0.5) & (np.arange(keys.start, keys.stop) > 0)


SAMPLES = {"Q": lambda numbers, *_: 4 * numbers, "mask": sample_mask}
FORMULA = d.Formula({"O": attend}, SAMPLES)
