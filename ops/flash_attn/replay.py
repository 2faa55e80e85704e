"""The kernel in NumPy, for `tiler verify`. Q and O are seen as one matrix of all heads' rows."""

from collections import deque
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from tiler import describe as d

from .kernel import CUBE_TILE, STAT_LANES

HIDDEN = -1e30
"""The score of a masked key."""


def replay(run: d.Replay) -> None:
    t, plain = run.data, Plain(run)
    kernel, deal = Attention(run, plain), partial(deal_blocks, run, t.pack, t.kvSplit)
    if t.kvSplit == 1:
        run.phase(deal, lambda w: {plain.o: plain.box(w)}, kernel.whole_task)
        return

    def share(part: d.Span, rows: d.Span) -> tuple[Any, Any]:
        start = part[0] * t.kvPerSplit
        return plain.attend(rows, (start, min(t.kvPerSplit, plain.kv_seq - start)))

    outputs = run.output("partial O", lambda part, rows, _: share(part, rows)[0])
    weights = run.output("log sums", lambda part, rows, _: share(part, rows)[1].repeat(STAT_LANES))

    def writes(w: Any) -> dict[d.Global, list[d.Span]]:
        rows = [(w.part, 1), (w.row, w.rows)]
        return {outputs: [*rows, (0, t.headDim)], weights: [*rows, (0, STAT_LANES)]}

    def part_task(w: Any) -> None:
        for row, out, log_sum in kernel.attend(w):
            outputs.write(out, (w.part, 1), (row, len(out)), (0, t.headDim))
            weights.write(log_sum.repeat(STAT_LANES), (w.part, 1), (row, len(out)), (0, STAT_LANES))

    def deal_merges(core: int) -> dict[str, Any]:
        rows = t.batch * t.heads * t.seq
        row = run.range(core * t.mergeRows, rows, cores * t.mergeRows)
        return {"row": row, "rows": np.minimum(t.mergeRows, rows - row)}

    def merge(w: Any) -> None:
        parts = run.buffer("ub", "PV" if run.buffer("ub", "PV") else "PV slice")
        log_sums = run.buffer("ub", "log sums")
        out = run.buffer("ub", "O sum").put(np.zeros((w.rows, t.headDim)), (16,))
        so_far = np.full((w.rows, 1), -np.inf)
        for part in range(t.kvSplit):
            weight = log_sums.put(weights.matrix((part, 1), (w.row, w.rows), (0, STAT_LANES)))[
                :, :1
            ]
            piece = parts.put(outputs.matrix((part, 1), *plain.box(w)), (16,))
            before, so_far = so_far, np.logaddexp(so_far, weight)
            out[...] = out * np.exp(before - so_far) + piece * np.exp(weight - so_far)
        plain.o.write(run.buffer("ub", "O slice").put(out, (16,)), *plain.box(w))

    cores = run.block_dim * run.chip.vectors_per_core
    run.phase(deal, writes, part_task)
    run.phase(deal_merges, lambda w: {plain.o: plain.box(w)}, merge, cores)


def deal_blocks(run: d.Replay, pack: int, parts: int, core: int) -> dict[str, Any]:
    t = run.data
    groups = t.batch * t.heads // pack
    if t.causal and parts == 1 and groups * t.qBlocks > t.usedCoreNum:
        pairs = -(-t.qBlocks // 2)  # a long block goes with a short one
        group, block = np.divmod(run.range(core, groups * pairs, t.usedCoreNum), pairs)
        other = t.qBlocks - 1 - block
        group, block = (
            np.append(group, group[other > block]),
            np.append(other, block[other > block]),
        )
        part = 0 * group
    else:
        task = run.range(core, groups * t.qBlocks * parts, t.usedCoreNum)
        group, block = np.divmod(task // parts, t.qBlocks)
        part = task % parts
    rows = np.where(block == t.qBlocks - 1, t.qTail, t.br)
    keys = (t.kvBlocks - 1) * t.bc + t.kvTail
    if parts > 1:
        keys = np.where(part == parts - 1, keys, t.kvPerSplit)
    elif t.causal:
        keys = np.minimum(keys, block * t.br + rows + max(t.kvSeq - t.seq, 0))
    row, head = group * pack * t.seq + block * t.br, group * pack // (t.heads // t.kvHeads)
    return {"row": row, "rows": rows, "head": head, "part": part, "keys": keys}


class Inputs:
    def __init__(self, run: d.Replay) -> None:
        self.run = run
        self.seq, self.kv_seq, self.dim = map(run.option, ("seq", "kv_seq", "head_dim"))
        self.q = run.input("Q", lambda values: 4 * values, axes=2)
        self.k, self.v = run.input("K", axes=3), run.input("V", axes=3)
        self.mask = run.input("mask", lambda values: values > 0.5) if run.option("mask") else None

    def box(self, w: Any) -> list[d.Span]:
        return [(w.row, w.rows), (0, self.run.data.headDim)]

    def hidden(self, rows: d.Span, keys: d.Span, causal: bool) -> Any:
        """The first key is never masked, so that every row has a softmax."""
        query, key = (rows[0] + np.arange(rows[1])) % self.seq, keys[0] + np.arange(keys[1])
        hidden = key > query[:, None] + max(self.kv_seq - self.seq, 0) if causal else np.False_
        if self.mask:
            first, last = int(query.min()), int(query.max())
            hidden = hidden | self.mask.read((first, last + 1 - first), keys)[query - first] & (
                key > 0
            )
        return hidden


class Plain(Inputs):
    def __init__(self, run: d.Replay) -> None:
        super().__init__(run)
        self.o = run.output("O", lambda rows, _: self.attend(rows, (0, self.kv_seq))[0], axes=2)

    def attend(self, rows: d.Span, keys: d.Span) -> tuple[Any, Any]:
        """The output over those keys, and the log of each row's sum."""
        per_key_head = self.run.option("heads") // self.run.option("kv_heads") * self.seq
        results, (row, end) = [], (rows[0], sum(rows))
        while row < end:
            head, chunks = (row // per_key_head, 1), self.run.pieces(*keys, 8192)
            some = (
                row,
                min(end - row, per_key_head - row % per_key_head, 1 + (1 << 24) // keys[1]),
            )
            q = self.q.read(some, (0, self.dim)) / np.sqrt(self.dim)
            s = np.hstack([q @ self.k.matrix(head, c, (0, self.dim)).copy().T for c in chunks])
            s = np.where(self.hidden(some, keys, self.run.option("causal")), HIDDEN, s)
            p = np.exp(s - (top := s.max(axis=1, keepdims=True)))
            out = sum(
                p[:, at - keys[0] :][:, :size]
                @ self.v.matrix(head, (at, size), (0, self.dim)).copy()
                for at, size in chunks
            )
            total = p.sum(axis=1, keepdims=True)
            results.append((out / total, top + np.log(total)))
            self.run.effort += keys[1] * (self.dim + 4 * some[1])
            row += some[1]
        return np.vstack([out for out, _ in results]), np.vstack([log for _, log in results])


class VectorCore:
    """One vector core's rows of a task, and its own UB."""

    def __init__(self, run: d.Replay, rows: d.Span, on_chip: bool) -> None:
        self.rows, t = rows, run.data
        names = ("S", "P slice", "PV") if on_chip else ("S slice", "S slice", "PV slice")
        self.s, self.p, self.pv = (run.buffer("ub", name) for name in names)
        self.mask, self.scratch = run.buffer("ub", "mask"), run.buffer("ub", "scratch")
        self.out = run.buffer("ub", "O sum").put(np.zeros((rows[1], t.headDim)), (16,))
        stats, lanes = run.buffer("ub", "row stats"), 1 if run.chip.vector.registers else STAT_LANES
        self.top, self.total, *self.factors = (
            stats.take(rows[1], lanes) for _ in range(2 + t.slots)
        )
        self.top[:], self.total[:] = -np.inf, 0


class Cube:
    """The cube unit of one task, with its buffers."""

    def __init__(self, run: d.Replay, in_l1: Iterable[str]) -> None:
        self.run, self.dim = run, run.data.headDim
        self.on_chip = run.chip.has_path("l0c", "ub") and run.chip.has_path("ub", "l1")
        self.depth = 256 // run.dtype.size
        self.units = (16, min(16, d.BLOCK_BYTES // run.dtype.size))
        self.left, self.right = run.buffer("l0a", "Q or P"), run.buffer("l0b", "K or V")
        self.result = run.buffer("l0c", "S or PV")
        self.l1 = {name: run.buffer("l1", name) for name in in_l1}

    def multiply(self, a: Any, b: Any, through: d.Slots | None = None) -> Any:
        """For one tile of columns. `through` is where pieces of `a` are loaded first."""
        results = []
        for row, rows in self.run.pieces(0, len(a), CUBE_TILE):
            c = self.result.put(np.zeros((rows, b.shape[1])), (16, 16))
            for at, depth in self.run.pieces(0, len(b), self.depth):
                piece = a[row : row + rows, at : at + depth]
                left = self.left.put(
                    through.put(piece, self.units) if through else piece, self.units
                )
                c += left @ self.right.put(b[at : at + depth], self.units[::-1])
            results.append(c.copy())
        return np.vstack(results)

    def by_keys(self, a: Any, tensor: d.Global, head: int, block: d.Span) -> Any:
        """a × the transpose of a block of the tensor."""
        tiles = (
            tensor.matrix((head, 1), keys, (0, self.dim))
            for keys in self.run.pieces(*block, CUBE_TILE)
        )
        return np.hstack([self.multiply(a, self.l1["K"].put(tile, (16, 16)).T) for tile in tiles])

    def by_values(
        self, a: Any, tensor: d.Global, head: int, block: d.Span, through: d.Slots | None
    ) -> Any:
        tiles = (
            tensor.matrix((head, 1), block, cols)
            for cols in self.run.pieces(0, self.dim, self.depth)
        )
        return np.hstack([self.multiply(a, self.l1["V"].put(t, (16, 16)), through) for t in tiles])


class Attention:
    def __init__(self, run: d.Replay, plain: Plain) -> None:
        self.run, self.t, self.plain = run, run.data, plain

    def whole_task(self, w: Any) -> None:
        slices = self.run.buffer("ub", "O slice")
        results = list(self.attend(w))
        out = np.vstack([slices.put(piece, (16,)).copy() for _, piece, _ in results])
        self.plain.o.write(out, *self.plain.box(w))

    def attend(self, w: Any) -> list[tuple[int, Any, Any]]:
        """For each slice of the task: its first row, its output, and the logs of its sums."""
        run, t = self.run, self.t
        self.cube = Cube(run, "QKVP")
        self.l1, self.on_chip = self.cube.l1, self.cube.on_chip
        self.rings = {name: run.buffer("gm", name) for name in ("S", "P", "PV")}
        halves = run.pieces(0, w.rows, -(-w.rows // run.chip.vectors_per_core))
        cores = [VectorCore(run, rows, self.on_chip) for rows in halves]
        q = self.l1["Q"].put(self.plain.q.read(*self.plain.box(w)), (16, 16))
        waiting: deque[tuple[int, d.Span, Any]] = deque()
        for turn, keys in enumerate(run.pieces(w.part * t.kvPerSplit, w.keys, t.bc)):
            s = self.cube.by_keys(q, self.plain.k, w.head, keys)
            s = s if self.on_chip else self.rings["S"].put(s)
            waiting.append((turn, keys, self.softmax(w, cores, turn, keys, s)))
            if len(waiting) == t.slots:
                self.update(w, cores, *waiting.popleft())
        for block in waiting:
            self.update(w, cores, *block)
        slices = []
        for core in cores:
            total = core.total[:, :1]
            out, log_sum = core.out / total, core.top[:, :1] + np.log(total)
            for at, rows in run.pieces(0, core.rows[1], t.updateRows):
                slices.append((w.row + core.rows[0] + at, out[at:][:rows], log_sum[at:][:rows]))
        return slices

    def softmax(self, w: Any, cores: list[VectorCore], turn: int, keys: d.Span, s: Any) -> Any:
        t = self.t
        p = (self.l1 if self.on_chip else self.rings)["P"].take(*s.shape, pad=(16, 16))
        for core in cores:
            first, count = core.rows
            mine = core.s.put(s[first:][:count]) if self.on_chip else s[first:][:count]
            for at, rows in self.run.pieces(0, count, t.vecRows):
                some = slice(at, at + rows)
                x = (mine[some] if self.on_chip else core.s.put(mine[some])) / np.sqrt(t.headDim)
                if t.causal or self.plain.mask:
                    hidden = self.plain.hidden((w.row + first + at, rows), keys, t.causal)
                    x = np.where(core.mask.put(hidden, (d.BLOCK_BYTES,)), HIDDEN, x)
                if not self.run.chip.vector.registers:
                    core.scratch.take(rows, d.REPEAT_BYTES // 4)
                top = np.maximum(core.top[some], x.max(axis=1, keepdims=True))
                factor = core.factors[turn % t.slots][some] = np.exp(core.top[some] - top)
                x = core.p.put(np.exp(x - top[:, :1]))
                core.top[some] = top
                core.total[some] = core.total[some] * factor + x.sum(axis=1, keepdims=True)
                p[first + at :][:rows] = x
        return p

    def update(self, w: Any, cores: list[VectorCore], turn: int, keys: d.Span, p: Any) -> None:
        t, through = self.t, None if self.on_chip else self.l1["P"]
        pv = self.cube.by_values(p, self.plain.v, w.head, keys, through)
        pv = pv if self.on_chip else self.rings["PV"].put(pv, (16,))
        for core in cores:
            first, count = core.rows
            for at, rows in self.run.pieces(0, count, count if self.on_chip else t.updateRows):
                some = slice(at, at + rows)
                core.out[some] *= core.factors[turn % t.slots][some, :1]
                core.out[some] += core.pv.put(pv[first:][some], (16,))
