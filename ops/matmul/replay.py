"""The kernel in NumPy, for `tiler verify`."""

from typing import Any

import numpy as np

from tiler import describe as d

from .kernel import SLICE


def replay(run: d.Replay) -> None:
    Matmul(run)


class Matmul:
    def __init__(self, run: d.Replay) -> None:
        self.run, self.t = run, run.data
        self.a, self.b = run.input("A"), run.input("B")
        self.bias = run.input("bias") if run.option("bias") else None
        if self.t.splitK == 1:
            self.target = run.output("C", lambda b, m, n: self.product(b, m, n, 0, run.option("k")))
            run.phase(self.deal, self.writes, self.multiply)
            return
        self.target = run.output("partial sums", self.partial_product)
        self.c = run.output("C", self.run_of_c, axes=1)
        run.phase(self.deal, self.writes, self.multiply)
        cores = run.block_dim * run.chip.vectors_per_core
        run.phase(self.deal_sums, lambda w: {self.c: [(w.start, w.length)]}, self.add, cores)

    def left(self, batch: int, rows: d.Span, ks: d.Span) -> Any:
        if self.run.option("trans_a"):
            return self.a.matrix((batch, 1), ks, rows).T
        return self.a.matrix((batch, 1), rows, ks)

    def right(self, batch: int, ks: d.Span, cols: d.Span) -> Any:
        if self.run.option("trans_b"):
            return self.b.matrix((batch, 1), cols, ks).T
        return self.b.matrix((batch, 1), ks, cols)

    # The plain formula

    def product(self, batch: d.Span, rows: d.Span, cols: d.Span, start: int, stop: int) -> Any:
        result = np.zeros((rows[1], cols[1]))
        for ks in self.run.pieces(start, stop - start, 2048):
            result += self.left(batch[0], rows, ks).copy() @ self.right(batch[0], ks, cols).copy()
            self.run.effort += ks[1] * (rows[1] + cols[1])
        return result + (self.bias.read(cols) if self.bias and not start else 0)

    def partial_product(self, part: d.Span, batch: d.Span, rows: d.Span, cols: d.Span) -> Any:
        start, share = part[0] * self.t.kPerSplit, self.t.kPerSplit
        return self.product(batch, rows, cols, start, min(start + share, self.run.option("k")))

    def run_of_c(self, span: d.Span) -> Any:
        depth = self.run.option("k")
        return np.concatenate([self.product(*box, 0, depth).ravel() for box in self.boxes(*span)])

    def boxes(self, start: int, length: int) -> list[tuple[d.Span, d.Span, d.Span]]:
        """A run of C's elements, as boxes of whole rows and parts of rows."""
        m, n, boxes = self.run.option("m"), self.run.option("n"), []
        while length:
            batch, row, col = start // (m * n), start // n % m, start % n
            rows = 1 if col else max(1, min(length // n, m - row))
            cols = min(length, n - col)
            boxes.append(((batch, 1), (row, rows), (col, cols)))
            start, length = start + rows * cols, length - rows * cols
        return boxes

    # The kernel

    def deal(self, core: int) -> dict[str, Any]:
        t = self.t
        task = self.run.range(core, t.batch * t.mTiles * t.nTiles * t.splitK, t.usedCoreNum)
        tile, part = np.divmod(task, t.splitK)
        batch, tile = np.divmod(tile, t.mTiles * t.nTiles)
        band, in_band = np.divmod(tile, t.swizzle * t.nTiles)
        col, row = np.divmod(in_band, np.minimum(t.swizzle, t.mTiles - band * t.swizzle))
        row += band * t.swizzle
        return {
            "batch": batch,
            "part": part,
            "row": row * t.blockM,
            "rows": np.where(row == t.mTiles - 1, t.mTail, t.blockM),
            "col": col * t.blockN,
            "cols": np.where(col == t.nTiles - 1, t.nTail, t.blockN),
            "depth": np.where(part == t.splitK - 1, t.kTail, t.kPerSplit),
        }

    def box(self, w: Any) -> list[d.Span]:
        return [(w.part, 1)] * (self.t.splitK > 1) + [
            (w.batch, 1),
            (w.row, w.rows),
            (w.col, w.cols),
        ]

    def writes(self, w: Any) -> dict[d.Global, list[d.Span]]:
        return {self.target: self.box(w)}

    def multiply(self, w: Any) -> None:
        run, t, start = self.run, self.t, w.part * self.t.kPerSplit
        a_l1, b_l1 = run.buffer("l1", "A"), run.buffer("l1", "B")
        a_l0, b_l0 = run.buffer("l0a", "A"), run.buffer("l0b", "B")
        c = run.buffer("l0c", "C").put(np.zeros((w.rows, w.cols)), (16, 16))
        if self.bias and not w.part:
            bias = self.bias.read((w.col, w.cols))
            for memory in ("l1", "bias") if "bias" in run.chip.memories else ("ub",):
                bias = run.buffer(memory, "bias").put(bias)
            c += bias
        unit = min(16, d.BLOCK_BYTES // run.dtype.size)
        for at, length in run.pieces(0, w.depth, min(t.blockKa, t.blockKb)):
            if at % t.blockKa == 0:
                ks = (start + at, min(t.blockKa, w.depth - at))
                a = a_l1.put(self.left(w.batch, (w.row, w.rows), ks), (16, unit))
            if at % t.blockKb == 0:
                ks = (start + at, min(t.blockKb, w.depth - at))
                b = b_l1.put(self.right(w.batch, ks, (w.col, w.cols)), (unit, 16))
            for k0, depth in run.pieces(at, length, t.l0K):
                left = a_l0.put(a[:, k0 % t.blockKa :][:, :depth], (16, unit))
                c += left @ b_l0.put(b[k0 % t.blockKb :][:depth], (unit, 16))
        if not run.chip.has_path("l0c", "gm"):
            staging = run.buffer("ub", "C")
            for row, rows in run.pieces(0, w.rows, 16):
                c[row : row + rows] = staging.put(c[row : row + rows], (16, 16))
        self.target.write(c, *self.box(w))

    def deal_sums(self, core: int) -> dict[str, Any]:
        t = self.t
        stop = min((core + 1) * t.sumsPerCore, t.batch * t.M * t.N)
        start = self.run.range(core * t.sumsPerCore, stop, SLICE)
        return {"start": start, "length": np.minimum(SLICE, stop - start)}

    def add(self, w: Any) -> None:
        total = self.run.buffer("ub", "sum").put(np.zeros(w.length))
        parts, boxes = self.run.buffer("ub", "partial sum"), self.boxes(w.start, w.length)
        for part in range(self.t.splitK):
            pieces = [self.target.read((part, 1), *box).ravel() for box in boxes]
            total += parts.put(np.concatenate(pieces))
        self.c.write(total, (w.start, w.length))
