"""Weights that are narrower than A: the vector cores widen each load of B on its way into L1."""

from tiler import describe as d

from .precision import MX
from .work import Task, Work, find_groups, select_one

ROWS = (1, 2, 4, 8, 16, 32, 64, 128)
SLOTS = 2


class Widening:
    """A slice is some of a load's rows as B stores them: values of K, or columns if transposed."""

    def __init__(self, k: d.Builder, work: Work, block_kb: d.Expr) -> None:
        self.k, self.work, self.precision = k, work, work.precision
        wide, span = work.precision.a, work.precision.span
        self.span = span if work.precision.scales_weights else 0
        """The values of K that share a scale here, or 0."""
        height, length = (work.block_n, block_kb) if work.trans_b else (block_kb, work.block_n)
        share = d.ceil_div(height, k.chip.vectors_per_core)
        fitting = d.where(d.each(ROWS) < 2 * share, d.each(ROWS), 1)
        self.rows = k.param(
            "widen_rows", "rows of B per vector slice", "inner", [fitting], keep=1, upto=share
        )
        if self.span and not work.trans_b:
            k.require(
                (self.rows % span).eq(0) | (d.as_expr(span) % self.rows).eq(0),
                f"slices of widen_rows {{widen_rows}} do not keep to groups of {span}",
                f"make it a multiple or a divisor of {span}",
            )
        sides = (self.rows, length)
        self.narrow = k.buffer("B slice", "ub", work.precision.b, sides, SLOTS)
        self.wide = k.buffer("wide B slice", "ub", wide, sides, SLOTS)
        self.between: d.Buffer | None = None
        """For a dtype that the vector unit reaches only by way of another."""
        if wide is d.INT8:
            self.between = k.temporary("B in fp16", d.FP16, sides, SLOTS)
        elif wide.name in k.chip.vector.cast_only:
            self.between = k.temporary("B in fp32", d.FP32, sides)
        self.ring = None
        if not k.chip.has_path("ub", "l1"):
            self.ring = k.ring("wide B", wide, (block_kb, work.block_n), SLOTS)
        if work.precision.scales_weights:
            self.declare_scales(length)

    def declare_scales(self, length: d.Expr) -> None:
        k, work, precision = self.k, self.work, self.precision
        dtype = d.UINT8 if precision.b in MX else (self.between or self.wide).dtype
        if precision.granularity == "tensor":
            self.scales = work.declare_per_matrix(k, "B scales", dtype, 1, 1)
            return
        self.scales = work.declare_per_matrix(
            k, "B scales", dtype, self.count_groups(work.depth), work.n
        )
        sides: tuple[d.Value, d.Value] = (self.count_groups(self.rows), length)
        if work.trans_b:
            sides = (self.rows, self.count_groups(length))
        self.scale_slices = k.buffer("B scales", "ub", dtype, sides, SLOTS)

    def count_groups(self, depth: d.Expr) -> d.Value:
        return d.ceil_div(depth, self.span) if self.span else 1

    def load(self, task: Task, ks: d.Range, stored: d.View, target: d.View) -> None:
        """`stored` is that part of B in its tensor, and `target` is its K × N place in L1."""
        k, trans_b = self.k, self.work.trans_b
        landing = self.ring.tile()[: ks.size, : task.cols.size] if self.ring else target
        factor = None
        if self.precision.scales_weights and self.precision.granularity == "tensor":
            factor = k.read(self.scales[task.matrix, 0, 0])
        down, across = (task.cols, ks) if trans_b else (ks, task.cols)
        mine = k.lane_share(down, 1 if trans_b else self.span or 1)
        with k.cut(mine, self.rows) as some:
            narrow, wide = self.narrow.tile(), self.wide.tile()
            whole = slice(some.size), slice(across.size)
            here = some.within(down)
            k.move(stored[here], narrow[whole], joined=True if k.flag("b_nz") else None)
            if factor is not None or not self.precision.scales_weights:
                self.widen(narrow[whole], wide[whole], factor)
            elif trans_b:
                self.widen_columns(task, ks, some, narrow[whole], wide[whole])
            else:
                self.widen_rows(task, some, narrow[whole], wide[whole])
            k.move(wide[whole], (landing.T if trans_b else landing)[here])
        if self.ring:
            k.move(landing, target)

    def widen_rows(self, task: Task, ks: d.Range, narrow: d.View, wide: d.View) -> None:
        k = self.k
        groups = find_groups(ks, self.span) if self.span else select_one(0)
        scales = self.scale_slices.tile()[: groups.size, : task.cols.size]
        k.move(self.scales[task.matrix, groups, task.cols], scales)
        if not self.span:
            self.widen(narrow, wide, scales[0])
            return
        with k.cut(ks.size, self.span) as group:
            self.widen(narrow[group], wide[group], scales[group.start // self.span])

    def widen_columns(
        self, task: Task, ks: d.Range, cols: d.Range, narrow: d.View, wide: d.View
    ) -> None:
        k = self.k
        groups = find_groups(ks, self.span) if self.span else select_one(0)
        scales = self.scale_slices.tile()[: cols.size, : groups.size]
        k.move(self.scales[task.matrix, groups, cols], scales.T)
        if not self.span:
            self.widen(narrow, wide, scales)
            return
        with k.cut(ks.size, self.span) as group:
            own = scales[:, select_one(group.start // self.span)]
            self.widen(narrow[:, group], wide[:, group], own)

    def widen(self, narrow: d.View, wide: d.View, scales: d.View | d.Expr | None) -> None:
        rows, length = wide.shape
        halved = d.ceil_div(rows * length, 2)  # a repeat casts twice as many 16-bit values
        values = self.between.slot()[:rows, :length] if self.between else wide
        if values.dtype is d.FP32:
            ops = [d.Op("cast", wide, narrow, over=halved), d.Op("cast", values, wide)]
        else:
            ops = [d.Op("cast", values, narrow, over=halved)]
        if scales is not None:
            ops.append(
                d.Op("mul" if isinstance(scales, d.View) else "muls", values, values, scales)
            )
        if self.between:
            ops.append(d.Op("cast", wide, values, over=None if values.dtype is d.FP32 else halved))
        self.k.vector(*ops)

    def declare_fields(self) -> None:
        self.k.fields("uint32_t", widenRows=(self.rows, "rows of B per vector slice"))

    def tell_structure(self) -> str:
        route = "through two slots in the workspace" if self.ring else "straight into L1"
        return f"The vector units widen each load of B, widenRows at a time, and pass it {route}."
