"""The kernel in NumPy, for `tiler verify`.

A task's rows of dQ are complete when it ends. For dK and dV, what it adds is checked.
"""

from collections import deque
from functools import partial
from typing import Any

import numpy as np

from tiler import describe as d

from ..flash_attn.kernel import CUBE_TILE, STAT_LANES
from ..flash_attn.replay import Cube, Inputs, deal_blocks
from .kernel import RUN


def replay(run: d.Replay) -> None:
    t, kernel = run.data, Backward(run)
    run.phase(partial(deal_blocks, run, 1, 1), lambda w: {kernel.dq: kernel.box(w)}, kernel.task)
    kv_elements = t.batch * t.kvHeads * t.kvSeq * t.headDim
    cast_phase(run, "dQ", t.qPerCore, t.batch * t.heads * t.seq * t.headDim)
    for name in ("dK", "dV"):
        cast_phase(run, name, t.kvPerCore, kv_elements)


def cast_phase(run: d.Replay, name: str, share: int, elements: int) -> None:
    sums = run.input(f"{name} sum", axes=1)
    out = run.output(name, sums.formula, axes=1)

    def deal(core: int) -> dict[str, Any]:
        stop = min((core + 1) * share, elements)
        start = run.range(core * share, stop, 64 * RUN)
        return {"start": start, "length": np.minimum(64 * RUN, stop - start)}

    def cast(w: Any) -> None:
        buffer = run.buffer("ub", "run")
        for span in run.pieces(w.start, w.length, RUN):
            out.write(buffer.put(sums.read(span)), span)

    cores = run.block_dim * run.chip.vectors_per_core
    run.phase(deal, lambda w: {out: [(w.start, w.length)]}, cast, cores)


class Backward(Inputs):
    def __init__(self, run: d.Replay) -> None:
        super().__init__(run)
        self.t = run.data
        self.o, self.do, self.log_sums = (run.input(n, axes=2) for n in ("O", "dO", "log sums"))
        self.dq = run.output("dQ sum", self.plain_dq, axes=2)
        self.dk, self.dv = run.sums("dK sum", axes=3), run.sums("dV sum", axes=3)

    def plain(self, rows: d.Span, keys: d.Span) -> tuple[Any, Any, Any]:
        """What one block adds to dQ, dK and dV."""
        whole, scale = (0, self.dim), self.dim**-0.5
        head = (rows[0] // self.seq // (self.run.option("heads") // self.run.option("kv_heads")), 1)
        q, o, do = (each.read(rows, whole).copy() for each in (self.q, self.o, self.do))
        key, value = (each.matrix(head, keys, whole).copy() for each in (self.k, self.v))
        p = np.exp(q @ key.T * scale - self.log_sums.read(rows, (0, 1)))
        p = np.where(self.hidden(rows, keys, self.run.option("causal")), 0, p)
        ds = p * (do @ value.T - (do * o).sum(axis=1, keepdims=True)) * scale
        return ds @ key, ds.T @ q, p.T @ do

    def plain_dq(self, rows: d.Span, _: d.Span) -> Any:
        return sum(self.plain(rows, keys)[0] for keys in self.run.pieces(0, self.kv_seq, 4096))

    def task(self, w: Any) -> None:
        run, t, cube = self.run, self.t, Cube(self.run, ("Q", "dO", "K", "V", "P or dS"))
        memories = ("ub", "ub", "l1", "l1") if cube.on_chip else ("gm",) * 4
        names = ("S", "dP", "P", "dS")
        blocks = {n: run.buffer(memory, n) for n, memory in zip(names, memories, strict=True)}
        q = cube.l1["Q"].put(self.q.read(*self.box(w)), (16, 16))
        do = cube.l1["dO"].put(self.do.read(*self.box(w)), (16, 16))
        dq = np.zeros(q.shape)
        waiting: deque[tuple[d.Span, Any, Any]] = deque()
        for keys in run.pieces(0, w.keys, t.bc):
            s, dp = cube.by_keys(q, self.k, w.head, keys), cube.by_keys(do, self.v, w.head, keys)
            waiting.append((keys, *self.differentiate(w, blocks, keys, s, dp, cube.on_chip)))
            if len(waiting) == t.slots:
                dq += self.add(w, cube, q, do, *waiting.popleft())
        for block in waiting:
            dq += self.add(w, cube, q, do, *block)
        self.dq.write(dq, *self.box(w))

    def differentiate(
        self, w: Any, blocks: dict[str, d.Slots], keys: d.Span, s: Any, dp: Any, on_chip: bool
    ) -> tuple[Any, Any]:
        run, t, scale = self.run, self.t, self.t.headDim**-0.5
        p, ds = (blocks[name].take(*s.shape, pad=(16, 16)) for name in ("P", "dS"))
        if not on_chip:
            s, dp = blocks["S"].put(s), blocks["dP"].put(dp)
        slices = {name: run.buffer("ub", name) for name in ("P slice", "dS slice", "mask")}
        for half in run.pieces(0, w.rows, -(-w.rows // run.chip.vectors_per_core)):
            stats, mine = run.buffer("ub", "row stats"), (w.row + half[0], half[1])
            log_sums = stats.put(self.log_sums.read(mine, (0, STAT_LANES)))[:, :1]
            products = self.do.read(mine, (0, t.headDim)) * self.o.read(mine, (0, t.headDim))
            row_sums = stats.put(products.sum(axis=1, keepdims=True), (STAT_LANES,))
            my_s, my_dp = s[half[0] :][: half[1]], dp[half[0] :][: half[1]]
            if on_chip:
                my_s, my_dp = blocks["S"].put(my_s), blocks["dP"].put(my_dp)
            for at, rows in run.pieces(0, half[1], t.vecRows):
                some = slice(at, at + rows)
                x = slices["P slice"].put(np.exp(my_s[some] * scale - log_sums[some]))
                if t.causal or self.mask:
                    hidden = self.hidden((mine[0] + at, rows), keys, t.causal)
                    x = np.where(slices["mask"].put(hidden, (d.BLOCK_BYTES,)), 0, x)
                p[half[0] :][some] = x
                ds[half[0] :][some] = slices["dS slice"].put(
                    x * (my_dp[some] - row_sums[some]) * scale
                )
        return p, ds

    def add(self, w: Any, cube: Cube, q: Any, do: Any, keys: d.Span, p: Any, ds: Any) -> Any:
        through = None if cube.on_chip else cube.l1["P or dS"]
        _, dk, dv = self.plain((w.row, w.rows), keys)
        columns = self.run.pieces(0, self.t.headDim, cube.depth)
        for sums, a, b, due in ((self.dv, p, do, dv), (self.dk, ds, q, dk)):
            added = np.hstack([cube.multiply(a.T, b[:, at:][:, :n], through) for at, n in columns])
            if staging := self.run.buffer("ub", "sum slice"):
                staging.take(16, min(self.t.headDim, CUBE_TILE, cube.depth), pad=(16,))
            sums.check_inside([(w.head, 1), keys, (0, self.t.headDim)])
            sums.compare(added[None], due[None], (w.head, keys[0], 0))
        return cube.by_values(ds, self.k, w.head, keys, through)
