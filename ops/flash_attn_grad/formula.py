"""dQ = dS K, dK = dSᵀ Q and dV = Pᵀ dO, where P = exp(S - log sum) and
dS = P × (dO Vᵀ - Σ dO × O) / √D."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tiler import describe as d

from ..flash_attn.formula import SAMPLES, find_scores, split

STRIP = 2048
"""Rows or keys at a time."""


def differentiate(given: d.Inputs, batch: int, head: int, rows: slice, keys: slice) -> Any:
    """P and dS."""
    key_head = head // (given.option("heads") // given.option("kv_heads"))
    o, do = given["O"][batch, head, rows], given["dO"][batch, head, rows]
    log_sums = given["log sums"][batch, head, rows, :1]
    p = np.exp(find_scores(given, batch, head, rows, keys) - log_sums)
    dp = do @ given["V"][batch, key_head, keys].T
    return p, p * (dp - (do * o).sum(axis=1, keepdims=True)) / np.sqrt(given.option("head_dim"))


def find_dq(given: d.Inputs, batch: int, head: int, rows: slice) -> Any:
    key_head = head // (given.option("heads") // given.option("kv_heads"))
    return sum(
        differentiate(given, batch, head, rows, keys)[1] @ given["K"][batch, key_head, keys]
        for keys in split(slice(0, given.option("kv_seq")), STRIP)
    )


def find_dk_or_dv(is_dk: bool, given: d.Inputs, batch: int, key_head: int, keys: slice) -> Any:
    group, result = given.option("heads") // given.option("kv_heads"), 0
    for head in range(key_head * group, (key_head + 1) * group):
        for rows in split(slice(0, given.option("seq")), STRIP):
            p, ds = differentiate(given, batch, head, rows, keys)
            weights, values = (ds, given["Q"]) if is_dk else (p, given["dO"])
            result = result + weights.T @ values[batch, head, rows]
    return result


def find_box(
    find: Callable[..., Any],
    given: d.Inputs,
    batches: slice,
    heads: slice,
    rows: slice,
    cols: slice,
) -> Any:
    """`find` gives whole rows of one head."""
    return np.array(
        [
            find(given, batch, head, rows)[:, cols]
            for batch in range(batches.start, batches.stop)
            for head in range(heads.start, heads.stop)
        ]
    )


FORMULA = d.Formula(
    {
        "dQ": partial(find_box, find_dq),
        "dK": partial(find_box, partial(find_dk_or_dv, True)),
        "dV": partial(find_box, partial(find_dk_or_dv, False)),
    },
    SAMPLES,
)
