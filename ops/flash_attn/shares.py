"""Where several tasks share a tile's keys: each writes a partial output, and a last phase merges
them."""

from tiler import describe as d

from .batch import or_zero
from .common import STAT_LANES
from .sizes import Sizes
from .task import Task
from .vector import FACTORS, TOP, TOTAL, Op, Softmax, Unpriced
from .work import Work


class Partials:
    def __init__(self, k: d.Builder, sizes: Sizes, work: Work) -> None:
        self.k, self.sizes, self.dim, self.kv_split = k, sizes, sizes.v_dim, work.kv_split
        self.all_rows = sizes.all_rows
        parts = (d.where(work.kv_split > 1, work.kv_split, 0), self.all_rows)
        self.outputs = k.tensor("partial O", "workspace", d.FP32, (*parts, sizes.v_dim))
        self.weights = k.tensor("log sums", "workspace", d.FP32, (*parts, STAT_LANES))

    def store(self, task: Task, share: d.Expr, softmax: Softmax) -> None:
        """The output over one share of the keys, and the log of its sum, to weigh it by."""
        k = self.k
        with k.cut(task.mine, softmax.update_rows) as rows:
            out, weight = softmax.running.tile()[rows.inner], softmax.stats.tile()[rows.inner]
            top, total = (softmax.stats.slot(each)[rows.inner] for each in (TOP, TOTAL))
            k.vector(
                Op("div", out, out, total[:, :1]),
                Op("ln", total, total, over=rows.size * STAT_LANES),
                Unpriced("add", weight, total, top),
            )
            k.move(out[:, : self.dim], self.outputs[share, rows])
            k.move(weight, self.weights[share, rows])

    def merge(self, softmax: Softmax, landing: d.Buffer, output: d.Tensor, share: d.Expr) -> d.Expr:
        """Gives the rows of a merging task. Partial outputs, each over a `share` of keys, are
        loaded into `landing`."""
        k, is_split = self.k, self.kv_split > 1
        cores = k.kernel.block_dim * k.chip.vectors_per_core
        most = d.minimum(softmax.update_rows, d.ceil_div(self.all_rows, cores))
        rows, shares = self._cut_rows(most, share)
        weights = k.buffer("log sums", "ub", d.FP32, (softmax.update_rows, STAT_LANES), 2, is_split)
        with k.phase(rows, cores=cores, when=is_split):
            softmax.start(rows.size)
            with k.cut(shares, 1) as one:
                part, weight = landing.tile()[: rows.size], weights.tile()[: rows.size]
                k.move(self.weights[one.start, rows], weight)
                k.move(self.outputs[one.start, rows], part[:, : self.dim])
                k.vector(*_add_part(softmax, rows.size, part, weight))
            softmax.store(rows.range, d.Range(d.as_expr(0), rows.size), output)
        return most

    def _cut_rows(self, most: d.Expr, share: d.Expr) -> tuple[d.Axis, d.Expr]:
        """Also gives how many shares a task's rows have."""
        sizes = self.sizes
        if sizes.lists is None:
            return self.k.tiles(self.all_rows, most), self.kv_split
        numbers = (sizes.seq, or_zero(sizes.window), sizes.unit, sizes.heads, most, share)
        rows, column = self.k.listed(sizes.lists.lengths.list_merges, numbers, ["shares"])
        return rows, column("shares")


def _add_part(softmax: Softmax, rows: d.Expr, part: d.View, weights: d.View) -> list[Op]:
    """The online softmax again, with each part's log sum as its score."""
    top, total, factor = (softmax.stats.slot(each)[:rows, :1] for each in (TOP, TOTAL, FACTORS))
    weight, new_top, running = weights[:, :1], weights[:, 1:2], softmax.running.slot()[:rows]
    lanes = rows * STAT_LANES
    return [
        Op("max", new_top, top, weight, over=lanes),
        Unpriced("sub", factor, top, new_top),
        Unpriced("sub", weight, weight, new_top),
        Unpriced("copy", top, new_top),
        Op("exp", factor, factor, over=lanes),
        Op("exp", weight, weight, over=lanes),
        Unpriced("mul", total, total, factor),
        Op("add", total, total, weight, over=lanes),
        Op("muls", running, running, factor),
        Op("muls", part, part, weight),
        Op("add", running, running, part, by_row=True),
    ]
